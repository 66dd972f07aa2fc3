"""The named regions of data matrices and sample weights, built to break weighted PCA.

Like the models' regions, they are built from chosen integers, and those nearer to 0 give simpler cases.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from wpca_sym._support.scalars import read_choice
from wpca_sym.testing.harness.calls import Arguments
from wpca_sym.testing.harness.options import DATA_TYPES, Names, is_single, read_dtype, read_names

Matrix = NDArray[Any]
"""Real or complex floats."""
ChooseOne = Callable[[int, int], int]
"""Given (low, high), an integer from low to high."""

WEIGHT_KINDS = ("real", "whole", "equal")
_BEYOND_RANK, _ALL_COMPONENTS = "beyond_rank", "all_components"
_MOST_REPEATS = 200
_MOST_COMPONENTS = 4
_DECIMALS = (1, 2, 3, 6, 16)


@dataclass(frozen=True, eq=False)
class DrawnData:
    """Samples in the rows of `X`, a weight for each, a number of components, and the name of their region."""

    X: Matrix
    weights: NDArray[np.floating]
    n_components: int
    region: str

    def arguments(self) -> Arguments:
        """The keyword arguments of a routine under test. The arrays are copies."""
        return {"X": self.X.copy(), "weights": self.weights.copy(), "n_components": self.n_components}

    def centred(self, center: bool) -> Matrix:
        """The rows less their weighted mean, in double precision."""
        X = widened(self.X)
        if not center:
            return X
        X = X - X[self.weights.argmax()]  # exact, where an offset dwarfs the spread
        return X - np.average(X, axis=0, weights=widened(self.weights))

    def scaled(self, center: bool) -> Matrix:
        """Rows whose right singular vectors are the components."""
        weights = widened(self.weights)
        return np.sqrt(weights / weights.sum())[:, None] * self.centred(center)

    def clear_components(self, center: bool) -> int:
        """How many eigenvalues stand well above the rounding of the largest."""
        variances = np.linalg.svd(self.scaled(center), compute_uv=False) ** 2
        return int(np.sum(variances > variances[0] * float(np.finfo(self.X.dtype).eps) ** (1 / 3)))

    def most_components(self, center: bool) -> int:
        """Iterative solvers refuse min(n, d), and a null vector is a test of its own: each has a region."""
        clear = self.clear_components(center)
        most = min(self.X.shape) - (self.region != _ALL_COMPONENTS)
        if clear and self.region in (_BEYOND_RANK, _ALL_COMPONENTS):
            return most
        return min(most, clear)


def widened(array: Matrix) -> Matrix:
    return array.astype(np.result_type(array, np.float64))


@dataclass(frozen=True)
class DataOptions:
    """What a routine can take."""

    dtype: np.dtype[np.floating]
    weights: str
    center: bool

    def build(self, region: str, choose: ChooseOne) -> DrawnData:
        source = Source(choose, self)
        X, weights = _DEFINITIONS[region](source)
        case = DrawnData(X.astype(self.dtype), source.allowed(weights), 1, region)
        most = case.most_components(self.center)
        if region == _BEYOND_RANK:
            most = min(most, case.clear_components(self.center) + choose(1, 2))
        elif region != _ALL_COMPONENTS:
            most = 1 + choose(0, 11) % max(min(most, _MOST_COMPONENTS), 1)
        return replace(case, n_components=most)

    def sample(self, region: str, count: int, rng: np.random.Generator) -> Iterator[DrawnData]:
        for _ in range(count):
            yield self.build(region, lambda low, high: int(rng.integers(low, high, endpoint=True)))

    def regions(self, names: Names) -> list[str]:
        """Check the user's choice. With no regions named, take all that such weights can serve."""
        chosen = read_names("region", names, DATA_REGIONS)
        unserved = {"real": (), "whole": ("wide_weights",), "equal": ("wide_weights", "zero_weights")}
        for name in unserved[self.weights]:
            if names is not None and name in chosen:
                raise ValueError(f"the region {name} cannot be built with {self.weights} weights")
        return [name for name in chosen if name not in unserved[self.weights]]


def read_data_options(dtype: DTypeLike, weights: str, center: bool) -> DataOptions:
    return DataOptions(
        read_dtype(dtype, DATA_TYPES), read_choice(weights, "weights", WEIGHT_KINDS), bool(center)
    )


@dataclass(frozen=True)
class Source:
    """Sizes and scales are chosen one by one. The entries come from one chosen seed."""

    choose: ChooseOne
    options: DataOptions

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.choose(0, 2**32 - 1))

    @cached_property
    def decimals(self) -> int:
        return _DECIMALS[self.choose(0, len(_DECIMALS) - 1)]

    def decades(self, double: tuple[int, int], single: tuple[int, int]) -> int:
        """An exponent from the range that suits the precision."""
        return self.choose(*(single if is_single(self.options.dtype) else double))

    def normal(self, *shape: int) -> Matrix:
        real = self.rng.normal(size=shape)
        return real + 1j * self.rng.normal(size=shape) if self.options.dtype.kind == "c" else real

    def samples(self, rows: int, columns: int) -> Matrix:
        """Correlated columns, about a mean of the same size."""
        axes = min(rows, columns)
        spread = self.normal(rows, axes) * np.geomspace(3, 0.5, axes) @ self.frame(columns, axes).T
        return np.round(spread + 2 * self.normal(columns), self.decimals)

    def frame(self, rows: int, columns: int) -> Matrix:
        return np.linalg.qr(self.normal(rows, columns)).Q

    def weights(self, rows: int) -> NDArray[np.floating]:
        return self.allowed(np.round(10 ** self.rng.uniform(-1, 1, rows), self.decimals))

    def allowed(self, weights: NDArray[np.floating]) -> NDArray[np.floating]:
        """The nearest weights of the kind and the type that the routine takes."""
        if self.options.weights != "real":
            weights = np.minimum(np.ceil(weights), _MOST_REPEATS if self.options.weights == "whole" else 1)
        return weights.astype(np.finfo(self.options.dtype).dtype)


WeightedRows = tuple[Matrix, NDArray[np.floating]]


def _shaped(source: Source, rows: int, columns: int) -> WeightedRows:
    return source.samples(rows, columns), source.weights(rows)


def ordinary(source: Source) -> WeightedRows:
    columns = source.choose(2, 6)
    return _shaped(source, columns + source.choose(2, 12), columns)


def large_offset(source: Source) -> WeightedRows:
    X, weights = ordinary(source)
    return X + np.round(source.normal(X.shape[1]), 1) * 10.0 ** source.decades((3, 9), (1, 4)), weights


def extreme_units(source: Source) -> WeightedRows:
    """The square of an eigenvalue still fits the type, so that plain formulas do not overflow."""
    X, weights = ordinary(source)
    data_unit, weight_unit = source.decades((-50, 50), (-6, 6)), source.decades((-30, 30), (-3, 3))
    return X * 10.0**data_unit, weights * 10.0 ** (weight_unit * (source.options.weights == "real"))


def mixed_units(source: Source) -> WeightedRows:
    X, weights = ordinary(source)
    span = source.decades((1, 8), (1, 3))
    return X * 10.0 ** source.rng.integers(-span, span, X.shape[1], endpoint=True), weights


def zero_weights(source: Source) -> WeightedRows:
    """The rows without weight hold outliers, as masked rows do."""
    X, weights = ordinary(source)
    masked = source.normal(source.choose(1, 6), X.shape[1]) * 10.0 ** source.decades((0, 4), (0, 1))
    places = source.rng.integers(0, len(X), len(masked), endpoint=True)
    return np.insert(X, places, np.round(masked, source.decimals), axis=0), np.insert(weights, places, 0)


def wide_weights(source: Source) -> WeightedRows:
    """As under inverse-variance weights, the lighter rows may be the larger."""
    X, weights = ordinary(source)
    exponents = np.linspace(0, source.decades((1, 6), (1, 2)), len(X)).round()
    scales = 10.0 ** source.rng.permutation(exponents)
    return X * scales[:, None] ** source.choose(0, 1), weights / scales**2


def dominant_row(source: Source) -> WeightedRows:
    X, weights = ordinary(source)
    row, decades = source.rng.integers(len(X)), source.decades((2, 12), (2, 4))
    if source.choose(0, 1):
        X[row] *= 10.0 ** (decades // 2)
    else:
        weights[row] *= 10.0**decades
    return X, weights


def tall(source: Source) -> WeightedRows:
    return _shaped(source, source.choose(60, 700), source.choose(2, 5))


def wide(source: Source) -> WeightedRows:
    return _shaped(source, source.choose(2, 6), source.choose(7, 600))


def large(source: Source) -> WeightedRows:
    """Too large for a few extra random directions, or a few Krylov steps, to span everything."""
    return _shaped(source, source.choose(30, 80), source.choose(30, 60))


def low_rank(source: Source) -> WeightedRows:
    """Small whole numbers, so that the rank is exact. Some columns are constant and some rows repeat."""
    columns = source.choose(3, 7)
    rows, rank = columns + source.choose(0, 9), source.choose(1, columns - 2)
    scores, loadings = np.round(2 * source.normal(rows, rank)), np.round(2 * source.normal(rank, columns))
    scores[:2, 0], loadings[0, 0], loadings[1:, 0] = (1, -1), 1, 0  # so that some variance is sure
    loadings[:, -1] *= source.choose(0, 1)
    X = scores @ loadings + source.options.center * np.round(source.normal(columns))
    return X, source.weights(rows)


def close_eigenvalues(source: Source) -> WeightedRows:
    """Two or more neighbouring eigenvalues differ by a small share, or by rounding alone."""
    X, weights = ordinary(source)
    (rows, columns), roots = X.shape, np.sqrt(widened(weights))[:, None]
    first = source.choose(0, 1) % (columns - 1)
    cluster = slice(first, first + source.choose(2, 3))
    gap, variances = 10.0 ** -source.decades((2, 17), (2, 8)), 0.4 ** np.arange(columns)
    variances[cluster] = variances[first] * (1 - gap * np.arange(len(variances[cluster])))
    scores = np.linalg.qr(np.hstack([roots, source.normal(rows, columns)])).Q[:, 1:]
    return scores / roots * np.sqrt(rows * variances) @ source.frame(columns, columns), weights


_DEFINITIONS: dict[str, Callable[[Source], WeightedRows]] = {
    "ordinary": ordinary,
    "large_offset": large_offset,
    "extreme_units": extreme_units,
    "mixed_units": mixed_units,
    "zero_weights": zero_weights,
    "wide_weights": wide_weights,
    "dominant_row": dominant_row,
    "close_eigenvalues": close_eigenvalues,
    "low_rank": low_rank,
    _BEYOND_RANK: low_rank,
    _ALL_COMPONENTS: ordinary,
    "tall": tall,
    "wide": wide,
    "large": large,
}
DATA_REGIONS = tuple(_DEFINITIONS)
"""The names of the regions of `check_pca`."""
