"""Passes over the cells of X with their precisions P and their rows' scores, a block of rows at a time.

A given variance is obeyed down to a floor, a twentieth of its row's median. A few exact
cells would otherwise pin the scores and the loadings to each other, and the fit could not move.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.space import WhitenedSpace
from wpca_sym.pca.factor.model import FactorModel, outer_products, posterior
from wpca_sym.pca.factor.stacks import hermitian_sums
from wpca_sym.pca.samples import Array, Kernel, Samples, Scaling
from wpca_sym.pca.survey import spread_rows

_MOST_PRECISION = 20


class Block(NamedTuple):
    """Some rows of X under a model. The symbols are those of `model`.

    Attributes:
        precisions, residuals: P and x − μ − zᵀw. In a gap P is 0, and the residual has no meaning.
        scores, covariances, gains: z, S and g for each row.
        reaction: Σ_k P_jk V_k for each row, with the mean last.
        cells: how many of each row's cells are there.
    """

    precisions: Array
    residuals: Array
    scores: Array
    covariances: Array
    gains: Array
    reaction: Array
    cells: Array


@dataclass(frozen=True)
class Cells:
    """X, and any variances that were given for it.

    Attributes:
        given: a variance for each row or each cell, in the units of X.
        row_floor, column_floor: their product is the least variance of a cell, in the units of `samples`.
    """

    samples: Samples
    given: Any = None
    row_floor: Array | None = None
    column_floor: Array | None = None

    @classmethod
    def with_variances(cls, samples: Samples, given: Any, least: float, few: int) -> "Cells":
        """No variance counts as under `least`. Up to `few` noise-free rows count as the cleanest others."""
        rows, columns = _floors(samples, given) if given.ndim == 2 else (given, np.ones(samples.shape[1]))
        rows = samples.scaling.convert_variances(rows)
        is_noise_free = rows == 0
        if is_noise_free.sum() <= few and not is_noise_free.all():  # too few to settle the components
            rows[is_noise_free] = rows[~is_noise_free].min()
        return cls(samples, given, np.maximum(rows, least / columns.min()), columns)

    def map_reduce(
        self, model: FactorModel, kernel: Callable[..., Any], *per_row: Array
    ) -> tuple[Array, Array]:
        """`Samples.map_reduce`, for a kernel that takes a `Block`."""
        # A block holds a matrix for each row, and adds to one for each column, which many rows must repay.
        height = max(2**17 // (self.samples.shape[1] + model.rank**2), min((model.rank + 6) ** 2, 256))
        reader = self._reader(model, kernel)
        return self.samples.map_reduce(reader, *self._by_row(model), *per_row, height=height)

    def mapped(self, model: FactorModel, kernel: Kernel) -> Any:
        """`Samples.mapped`, for a kernel that takes a `Block`."""
        source, reader = self.samples, self._reader(model, kernel)
        return source.mapped(reader, source.shape[1], source.dtype, *self._by_row(model), spill=True)

    def covariance(
        self, model: FactorModel, kernel: Kernel, weights: Array, center: bool
    ) -> WeightedCovariance:
        """The covariance of the rows that `mapped` gives."""
        source, width = self.samples, self.samples.shape[1]
        array = self.mapped(model, kernel)
        samples = Samples(array, Scaling(source.dtype), source.threads)
        space = WhitenedSpace(samples, samples.norms(np.ones(width)), center)
        return WeightedCovariance(space, weights / weights.sum(), model.rank + 1)

    def _reader(self, model: FactorModel, kernel: Callable[..., Any]) -> Callable[..., Any]:
        products, scale = outer_products(model.loadings.T), self.samples.scaling.scale
        return partial(_read, kernel, model.without_rows(), products, self.column_floor, scale)

    def _by_row(self, model: FactorModel) -> list[Any]:
        if self.given is None:
            return [model.rows, model.gains, *np.empty((2, 0, len(model.rows)))]
        return [model.rows, model.gains, self.row_floor, self.given.T]


def _read(
    kernel: Callable[..., Any],
    model: FactorModel,
    products: Array,
    column_floor: Array | None,
    scale: float,
    values: Array,
    rows: Array,
    gains: Array,
    row_floor: Array,
    given: Array,
    *parts: Array,
) -> Any:
    if column_floor is None:
        precisions = np.multiply.outer(1 / rows, 1 / model.columns)
    else:
        variances, given = np.multiply.outer(row_floor, column_floor), np.atleast_2d(given).T
        with np.errstate(over="ignore"):
            np.fmax(variances, given if scale == 1 else given * np.float64(scale) * scale, out=variances)
        variances += model.jitter
        precisions = np.divide(1 / rows[:, None], variances, out=variances)
    deviations = np.subtract(values, model.mean, order="C")
    seen = deviations == deviations
    precisions *= seen
    # A NaN times 0 stays NaN, but the bits of a double do not, and this is several times as fast as choosing.
    deviations.view(np.int64).reshape(*seen.shape, -1)[...] *= seen[..., None]

    cells = seen.sum(axis=1, dtype=np.int32)
    information, reaction = hermitian_sums(precisions, products, model.covariances.conj())
    targets = (precisions * deviations) @ model.loadings.conj().T
    scores, covariances = posterior(information, 1 / gains[:, None], reaction[:, :-1, :-1], targets, cells)
    deviations -= scores @ model.loadings
    return kernel(Block(precisions, deviations, scores, covariances, gains, reaction, cells), *parts)


def without_weightless(samples: Samples, variances: Any) -> Samples:
    """X with NaN wherever a cell's variance is infinite, since such cells often hold a wild fill value."""
    if np.ndim(variances) != 2 or not samples.shape[0] or variances.max() < np.inf:
        return samples

    def count_hidden(block: Array, cells: Array) -> Array:
        return np.sum(np.isposinf(cells.T) & (block == block))

    def hide(block: Array, cells: Array) -> Array:
        return np.where(np.isposinf(cells.T), np.nan, block)

    if not samples.total(count_hidden, variances.T):
        return samples
    array = samples.mapped(hide, samples.shape[1], samples.dtype, variances.T, spill=True)
    return Samples(array, samples.scaling, samples.threads)


def _floors(samples: Samples, given: Any) -> tuple[Array, Array]:
    """A factor for each row and each column, whose product is the least variance that a cell counts for."""
    count, width = samples.shape
    pilot = np.asarray(given[spread_rows(count, min(count, 100))], float)
    columns = _good_levels(pilot.T, _good_levels(pilot, np.ones(width))[0])[0]
    columns[~np.isfinite(columns) | (columns == 0)] = 1
    columns = np.minimum(columns / np.median(columns), 1)  # a huge variance may only flag the gaps
    table = Samples(given, Scaling(np.dtype(float)), samples.threads)
    good, least = table.joined(partial(_good_levels, units=columns))
    return np.maximum(
        good / _MOST_PRECISION, least
    ), columns  # a variance of 0 becomes the row's least positive one


def _good_levels(variances: Array, units: Array) -> Array:
    """In these units, each row's median variance and its least one. Zeros count only if all are zero.

    Huge variances may flag most of a row's cells, so a median over 1,000 times the ninth least gives way to
    it.
    """
    with np.errstate(all="ignore"):
        ordered = np.sort(variances / units, axis=1)
        zeros = np.count_nonzero(ordered == 0, axis=1)
        positive = np.count_nonzero(ordered < np.inf, axis=1) - zeros
        first = np.where(positive > 0, zeros, 0)
        places = np.array([first + positive // 2, first + np.minimum(positive // 4, 8), first])
        median, ninth, least = np.fmin(ordered[np.arange(len(ordered)), places], np.inf)
        return np.array([np.where(median > 1000 * ninth, ninth, median), least])
