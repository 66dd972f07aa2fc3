"""The description of a data set that every engine takes."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import (
    Floats,
    Numbers,
    as_floats,
    as_printed,
    first_index,
    is_narrow,
    locate,
    read_array,
    read_numbers,
)
from wpca_sym._support.quantiles import Distribution, fingerprint, read_quantiles
from wpca_sym._support.scalars import as_exact, describe, is_symbolic, read_whole

if TYPE_CHECKING:
    from sympy import Expr

PROPORTION_TOLERANCE = 1e-6
PARAMETERS = ("samples_per_dimension", "proportions", "noise_variances", "signal_variance")
MAX_SAMPLES = 10**7
"""In a model that has a group for each sample."""

_RATIOS = frozenset(PARAMETERS[:2])


class _Counts(NamedTuple):
    """The sizes that `from_counts` was given, and c and the proportions rounded to floats."""

    dimension: float | Floats
    counts: Floats
    rounded: tuple[float | Floats, Floats]


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Model:
    """Groups of samples that share a signal and differ in noise.

    Groups lie along the last axis of `proportions` and `noise_variances`. All other axes broadcast, so
    `signal_variance=[25, 16]` is two components. Numbers may be ints, floats, Fractions, Decimals,
    strings such as "1/5", or NumPy, mpmath and SymPy numbers. The model keeps read-only copies.

    Args:
        samples_per_dimension: c = n/d, which must be positive.
        proportions: each group's share of the samples. They must sum to 1 within 1e-6.
        noise_variances: each group's noise variance σ², for one coordinate.
        signal_variance: the component's variance θ².

    >>> groups = {"proportions": [0.2, 0.8], "noise_variances": [1, 4]}
    >>> Model(samples_per_dimension=1, **groups, signal_variance=[25, 16]).shape
    (2,)
    """

    samples_per_dimension: Any
    proportions: NDArray[Any]
    noise_variances: NDArray[Any]
    signal_variance: Any

    _shape: tuple[int, ...] = field(init=False)
    # Where the groups came from, if not from the plain constructor.
    _counts: _Counts | None = field(default=None, init=False)
    _distribution: Distribution | None = field(default=None, init=False)

    def __init__(
        self,
        *,
        samples_per_dimension: Numbers,
        proportions: Numbers,
        noise_variances: Numbers,
        signal_variance: Numbers,
    ) -> None:
        vars(self).update(
            samples_per_dimension=read_numbers(samples_per_dimension, "samples_per_dimension"),
            proportions=read_array(proportions, "proportions", grouped=True),
            noise_variances=read_array(noise_variances, "noise_variances", grouped=True),
            signal_variance=read_numbers(signal_variance, "signal_variance"),
        )
        _check_positive(self.samples_per_dimension, "samples_per_dimension")
        self.check_groups(self.noise_variances, "noise_variances")
        check_sum(self.proportions, "proportions")
        vars(self)["_shape"] = broadcast_rows(
            samples_per_dimension=getattr(self.samples_per_dimension, "shape", ()),
            proportions=self.proportions.shape[:-1],
            noise_variances=self.noise_variances.shape[:-1],
            signal_variance=getattr(self.signal_variance, "shape", ()),
        )

    @classmethod
    def from_counts(
        cls, *, dimension: Numbers, counts: Numbers, noise_variances: Numbers, signal_variance: Numbers
    ) -> Self:
        """The model of `counts[l]` samples in group l, each of length `dimension`. The ratios are exact.

        >>> groups = {"counts": [20, 80], "noise_variances": [1, 4]}
        >>> Model.from_counts(dimension=30, **groups, signal_variance=16).samples_per_dimension
        Fraction(10, 3)
        """
        dimension, counts = read_numbers(dimension, "dimension"), read_array(counts, "counts", grouped=True)
        _check_positive(dimension, "dimension")
        broadcast_rows(dimension=np.shape(dimension), counts=counts.shape[:-1])
        others = {"noise_variances": noise_variances, "signal_variance": signal_variance}
        ratios = _float_ratios(dimension, counts)
        if ratios is None:
            return cls(**_exact_ratios(dimension, counts), **others)
        # Fractions take hundreds of times longer than a float prediction. So the model is checked in floats,
        # and `__getattr__` fills in the two exact fields when they are first read.
        model = cls(**ratios, **others)
        rounded = vars(model).pop("samples_per_dimension"), vars(model).pop("proportions")
        vars(model)["_counts"] = _Counts(dimension, counts, rounded)
        return model

    @classmethod
    def from_distribution(
        cls, *, dimension: Numbers, samples: int, noise_variance: Distribution, signal_variance: Numbers
    ) -> Self:
        """The model in which each sample is a group, with the noise variance at its own quantile.

        Sample j of n, counted from 0, has the quantile (j + ½)/n. The largest variance then grows with n as
        it does in data, which matters because plain PCA's recovery can depend on it alone. The model
        remembers the distribution: another size has its own quantiles, and simulations draw from it.

        Args:
            dimension: the length of a sample.
            samples: their number, up to ten million.
            noise_variance: a SciPy distribution of the variances, with its parameters set.
            signal_variance: the component's variance.

        >>> from scipy.stats import uniform
        >>> noise = uniform(0, 8)
        >>> model = Model.from_distribution(dimension=2, samples=4, noise_variance=noise, signal_variance=9)
        >>> model.noise_variances
        array([1., 3., 5., 7.])
        """
        samples = read_whole(samples, "samples", 1, MAX_SAMPLES)
        model = cls.from_counts(
            dimension=dimension,
            counts=np.ones(samples),
            noise_variances=read_quantiles(noise_variance, (np.arange(samples) + 0.5) / samples),
            signal_variance=signal_variance,
        )
        vars(model)["_distribution"] = noise_variance
        return model

    @property
    def noise_distribution(self) -> Distribution | None:
        """What `from_distribution` was given, or None for a model of fixed groups."""
        return self._distribution

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch, which is () for one set of parameters."""
        return self._shape

    @property
    def groups(self) -> int:
        """The number of groups."""
        return self._ratios()[1].shape[-1]

    def replace(self, **changes: Numbers) -> Self:
        """A model with some parameters changed.

        A distribution stays unless the groups are replaced. A new c then gives it the nearest whole number
        of samples at the same dimension.
        """
        if self._distribution is None or changes.keys() - {"samples_per_dimension", "signal_variance"}:
            return self._rebuild(**changes)()
        ratio = changes.pop("samples_per_dimension", None)
        model = self._rebuild(**changes)()
        vars(model)["_distribution"] = self._distribution
        return model.resized(samples_per_dimension=ratio)

    def resized(
        self, *, dimension: Numbers | None = None, samples_per_dimension: Numbers | None = None
    ) -> Self:
        """The model for data of another size. Fixed groups are the same at every dimension."""
        ratio = samples_per_dimension
        if self.noise_distribution is None:
            return self if ratio is None else self.replace(samples_per_dimension=ratio)
        if dimension is None and ratio is None:
            return self
        if dimension is None:
            dimension = self._counts.dimension if self._counts else self.groups / self.floats()[0]
        if ratio is None:
            ratio = self.floats()[0]
        c = as_floats(read_numbers(ratio, "samples_per_dimension"), "samples_per_dimension")
        d = as_floats(read_numbers(dimension, "dimension"), "dimension")
        if c.ndim or d.ndim:
            raise ValueError("a distribution has other groups at each size: give one size, not a batch")
        return self.from_distribution(
            dimension=dimension,
            samples=int(c * d + 0.5),
            noise_variance=self.noise_distribution,
            signal_variance=self.signal_variance,
        )

    def floats(self) -> tuple[Floats, ...]:
        """The four parameters in order, each rounded to a read-only float64 array of its own shape."""
        return self._floats

    def as_printed(self) -> Self:
        """The model with narrow floats widened as they print, so that float32's 0.1 stays 0.1."""
        given = zip(PARAMETERS, (*self._ratios(), self.noise_variances, self.signal_variance), strict=True)
        changes = {name: as_printed(numbers) for name, numbers in given if is_narrow(numbers)}
        return self.replace(**changes) if changes else self

    def has_samples(self) -> NDArray[np.bool_]:
        """Which groups are not empty."""
        return self._ratios()[1] != 0

    def check_groups(self, array: np.ndarray, name: str) -> None:
        """Raise unless the last axis of `array` has one entry for each group."""
        if array.shape[-1] != self.groups and self.noise_distribution is not None:
            raise ValueError(
                f"{name} has length {array.shape[-1]}, but at this size the distribution has "
                f"{self.groups:,} samples; weights that suit every size are a name or a function"
            )
        if array.shape[-1] != self.groups:
            raise ValueError(
                f"{name} has length {array.shape[-1]} but proportions has length {self.groups}: "
                "both need one entry for each group, along the last axis"
            )

    def _ratios(self) -> tuple[Numbers, np.ndarray]:
        """c and the proportions, in floats where that spares building fractions."""
        return self._counts.rounded if self._counts else (self.samples_per_dimension, self.proportions)

    @cached_property
    def _floats(self) -> tuple[Floats, ...]:
        ratio, proportions = self._ratios()
        return (
            as_floats(ratio, "samples_per_dimension"),
            as_floats(proportions, "proportions", grouped=True),
            as_floats(self.noise_variances, "noise_variances", grouped=True),
            as_floats(self.signal_variance, "signal_variance"),
        )

    def _rebuild(self, **changes: Numbers) -> partial[Self]:
        """The call that builds this model again with these changes, from its counts if they still apply."""
        arguments = {
            "noise_variances": self.noise_variances,
            "signal_variance": self.signal_variance,
        } | changes
        if self._counts and _RATIOS.isdisjoint(changes):
            dimension, counts, _ = self._counts
            return partial(self.from_counts, dimension=dimension, counts=counts, **arguments)
        kept = {name: getattr(self, name) for name in _RATIOS.difference(changes)}
        return partial(type(self), **kept, **arguments)

    if not TYPE_CHECKING:  # a type checker would accept any attribute

        def __getattr__(self, name: str) -> object:
            if name not in _RATIOS or self._counts is None:
                raise AttributeError(f"'Model' object has no attribute {name!r}")
            vars(self).update(_exact_ratios(self._counts.dimension, self._counts.counts))
            return vars(self)[name]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Model)
            and all(np.array_equal(getattr(self, name), getattr(other, name)) for name in PARAMETERS)
            and fingerprint(self.noise_distribution) == fingerprint(other.noise_distribution)
        )

    def __hash__(self) -> int:
        return hash(tuple(tuple(np.ravel(getattr(self, name)).tolist()) for name in PARAMETERS))

    def __reduce__(self) -> tuple[object, ...]:
        # Unpickled arrays are writable, so go through the constructor.
        return self._rebuild(), (), {"_distribution": self.noise_distribution}

    def __repr__(self) -> str:
        listed = (f"{name}={_show(getattr(self, name))}" for name in PARAMETERS)
        origin = "" if self.noise_distribution is None else " from a distribution"
        return f"Model({', '.join(listed)}){origin}"


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise TypeError(f"model: {describe(model)} is a {type(model).__name__}, not a wpca_sym.Model")


def broadcast_rows(**shapes: tuple[int, ...]) -> tuple[int, ...]:
    """The batch shape of named arguments, given their shapes without the group axis."""
    if not any(shapes.values()):
        return ()
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items() if shape)
        raise ValueError(f"these batch shapes do not broadcast: {listed}") from None


def _float_ratios(dimension: float | np.ndarray, counts: np.ndarray) -> dict[str, Numbers] | None:
    """They are correctly rounded for whole numbers. Anything but float64s of moderate size gives None."""
    if not np.asarray(dimension).dtype == counts.dtype == np.float64:
        return None
    try:
        with np.errstate(all="raise"):
            # `sum` is slow along a short axis, and only `sum` is accurate along a long one.
            total = np.einsum("...g->...", counts) if counts.shape[-1] < 16 else counts.sum(axis=-1)
            if not 0 < total.min(initial=1) <= total.max(initial=1) < 2**53:
                return None
            return {"samples_per_dimension": total / dimension, "proportions": counts / total[..., None]}
    except FloatingPointError:
        return None


def _exact_ratios(dimension: Numbers, counts: np.ndarray) -> dict[str, Numbers]:
    divide = np.frompyfunc(cache(lambda top, bottom: as_exact(top) / as_exact(bottom)), 2, 1)
    total = np.frompyfunc(cache(as_exact), 1, 1)(counts).sum(axis=-1, initial=Fraction(0))
    _check_positive(total, "the sum of counts")
    ratios = divide(total, dimension), divide(counts, np.expand_dims(total, -1))
    for ratio in ratios:
        if isinstance(ratio, np.ndarray):
            ratio.setflags(write=False)
    return dict(zip(PARAMETERS[:2], ratios, strict=True))


def _show(number: object) -> str:
    if isinstance(number, np.ndarray):
        return np.array2string(number, separator=", ", formatter={"all": _show})
    text = describe(number).removesuffix(".0")
    return repr(text) if isinstance(number, Fraction) and not text.isdigit() else text


def _check_positive(numbers: Numbers, name: str) -> None:
    is_zero = numbers == 0
    if is_zero is not False and np.any(is_zero):
        raise ValueError(f"{locate(name, first_index(is_zero))}: 0 is not positive")


def check_sum(proportions: np.ndarray, name: str) -> None:
    if proportions.dtype == object:
        totals: Any = np.asarray(proportions.sum(axis=-1))
        suspects = list(totals.flat)
    elif proportions.ndim == 1 and len(proportions) < 100:
        totals = sum(proportions.tolist())
        suspects = [totals]
    else:
        # `sum` is slow along a short axis, and after `@` the BLAS threads spin on the kernel's cores.
        totals = np.einsum("...g->...", proportions, dtype=np.float64)
        suspects = [totals.min(initial=1), totals.max(initial=1)]
    if any(map(_is_far_from_one, suspects)):
        row = first_index(np.vectorize(_is_far_from_one, otypes=[bool])(totals))
        raise ValueError(
            f"{locate(name, row)} must sum to 1, not {describe(np.asarray(totals)[row])}; "
            "divide group sizes or percentages by their sum"
        )


def _is_far_from_one(total: "Expr") -> bool:
    if is_symbolic(total):
        total = total.cancel()
        if is_symbolic(total):
            return False
    return not 1 - PROPORTION_TOLERANCE <= total <= 1 + PROPORTION_TOLERANCE
