"""The description of a data set that every engine takes."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import (
    Floats,
    Numbers,
    as_floats,
    as_printed,
    first_index,
    locate,
    read_array,
    read_numbers,
)
from wpca_sym._support.quantiles import Distribution, fingerprint, read_quantiles
from wpca_sym._support.scalars import as_exact, describe, is_symbolic, read_whole

PROPORTION_TOLERANCE = 1e-6
PARAMETERS = ("samples_per_dimension", "proportions", "noise_variances", "signal_variance")
MAX_SAMPLES = 10**7
"""In a model that has a group for each sample."""

_RATIOS = PARAMETERS[:2]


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

    def __init__(
        self,
        *,
        samples_per_dimension: Numbers,
        proportions: Numbers,
        noise_variances: Numbers,
        signal_variance: Numbers,
    ) -> None:
        state = self.__dict__
        state["samples_per_dimension"] = read_numbers(samples_per_dimension, "samples_per_dimension")
        state["proportions"] = read_array(proportions, "proportions", grouped=True)
        state["noise_variances"] = read_array(noise_variances, "noise_variances", grouped=True)
        state["signal_variance"] = read_numbers(signal_variance, "signal_variance")
        _check_positive(self.samples_per_dimension, "samples_per_dimension")
        self.check_groups(self.noise_variances, "noise_variances")
        _check_sum(self.proportions)
        state["_shape"] = broadcast_rows(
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
        if (ratios := _float_ratios(dimension, counts)) is None:
            return cls(**_exact_ratios(dimension, counts), **others)
        # Fractions take hundreds of times longer than a float prediction, so they wait until they are read.
        model = cls(**ratios, **others)
        state = model.__dict__
        state["_rounded"] = {name: state.pop(name) for name in ratios}
        state["_counts"] = {"dimension": dimension, "counts": counts}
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
        model.__dict__["_distribution"] = noise_variance
        return model

    @property
    def noise_distribution(self) -> Distribution | None:
        """What `from_distribution` was given, or None for a model of fixed groups."""
        return self.__dict__.get("_distribution")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch, which is () for one set of parameters."""
        return self.__dict__["_shape"]

    @property
    def groups(self) -> int:
        """The number of groups."""
        return self._stored("proportions").shape[-1]

    def replace(self, **changes: Numbers) -> Self:
        """A model with some parameters changed.

        A distribution stays unless the groups are replaced. A new c then gives it the nearest whole number
        of samples at the same dimension.
        """
        if self.noise_distribution is None or changes.keys() - {"samples_per_dimension", "signal_variance"}:
            return self._constructor(changes)(**changes)
        ratio = changes.pop("samples_per_dimension", None)
        model = self._constructor()(**changes)
        model.__dict__["_distribution"] = self.noise_distribution
        return model if ratio is None else model.resized(samples_per_dimension=ratio)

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
            dimension = self.groups / self.floats()[0]
            if "_counts" in self.__dict__:  # as it was given, with no rounding
                dimension = self.__dict__["_counts"]["dimension"]
        sizes = {
            "samples_per_dimension": self.floats()[0] if ratio is None else ratio,
            "dimension": dimension,
        }
        c, d = (as_floats(read_numbers(size, name), name) for name, size in sizes.items())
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
        if "_floats" not in self.__dict__:
            self.__dict__["_floats"] = (
                as_floats(self._stored("samples_per_dimension"), "samples_per_dimension"),
                as_floats(self._stored("proportions"), "proportions", grouped=True),
                as_floats(self.noise_variances, "noise_variances", grouped=True),
                as_floats(self.signal_variance, "signal_variance"),
            )
        return self.__dict__["_floats"]

    def as_printed(self) -> Self:
        """The model with narrow floats widened as they print, so that float32's 0.1 stays 0.1."""
        given = {name: self._stored(name) for name in PARAMETERS}
        changes = {
            name: wide for name, numbers in given.items() if (wide := as_printed(numbers)) is not numbers
        }
        return self.replace(**changes) if changes else self

    def has_samples(self) -> NDArray[np.bool_]:
        """Which groups are not empty."""
        return self._stored("proportions") != 0

    def check_groups(self, array: NDArray[Any], name: str) -> None:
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

    def _stored(self, name: str) -> Any:
        """A parameter, in floats if it is a ratio of counts."""
        state = self.__dict__
        return state["_rounded"][name] if name in _RATIOS and "_rounded" in state else state[name]

    def _constructor(self, changed: Collection[str] = ()) -> Callable[..., Self]:
        """What builds this model again, given new values for some parameters."""
        if "_counts" in self.__dict__ and not any(name in changed for name in _RATIOS):
            others = {"noise_variances": self.noise_variances, "signal_variance": self.signal_variance}
            return partial(self.from_counts, **self.__dict__["_counts"], **others)
        return partial(
            type(self), **{name: getattr(self, name) for name in PARAMETERS if name not in changed}
        )

    if not TYPE_CHECKING:  # a type checker would accept any attribute

        def __getattr__(self, name: str) -> Any:
            if name not in _RATIOS or "_counts" not in self.__dict__:
                raise AttributeError(f"'Model' object has no attribute {name!r}")
            self.__dict__.update(_exact_ratios(**self.__dict__["_counts"]))
            return self.__dict__[name]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Model)
            and all(np.array_equal(getattr(self, name), getattr(other, name)) for name in PARAMETERS)
            and fingerprint(self.noise_distribution) == fingerprint(other.noise_distribution)
        )

    def __hash__(self) -> int:
        return hash(tuple(tuple(np.ravel(getattr(self, name)).tolist()) for name in PARAMETERS))

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickled arrays are writable, so go through the constructor.
        return self._constructor(), (), {"_distribution": self.noise_distribution}

    def __repr__(self) -> str:
        listed = (f"{name}={_show(getattr(self, name))}" for name in PARAMETERS)
        origin = "" if self.noise_distribution is None else " from a distribution"
        return f"Model({', '.join(listed)}){origin}"


def check_model(model: Any) -> None:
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


def _float_ratios(dimension: Any, counts: NDArray[Any]) -> dict[str, Any] | None:
    """They are correctly rounded for whole numbers. Anything but float64s of moderate size gives None."""
    if not np.asarray(dimension).dtype == counts.dtype == np.float64:
        return None
    try:
        with np.errstate(all="raise"):
            # `sum` is slow along a short axis, and only `sum` is accurate along a long one.
            total = np.einsum("...g->...", counts) if counts.shape[-1] < 16 else counts.sum(axis=-1)
            if not 0 < total.min(initial=1) <= total.max(initial=1) < 2**53:
                return None
            return dict(zip(_RATIOS, (total / dimension, counts / total[..., None]), strict=True))
    except FloatingPointError:
        return None


def _exact_ratios(dimension: Any, counts: NDArray[Any]) -> dict[str, Any]:
    divide = np.frompyfunc(cache(lambda top, bottom: as_exact(top) / as_exact(bottom)), 2, 1)
    total = np.frompyfunc(cache(as_exact), 1, 1)(counts).sum(axis=-1, initial=Fraction(0))
    _check_positive(total, "the sum of counts")
    ratios = divide(total, dimension), divide(counts, np.expand_dims(total, -1))
    for ratio in ratios:
        if isinstance(ratio, np.ndarray):
            ratio.setflags(write=False)
    return dict(zip(_RATIOS, ratios, strict=True))


def _show(number: Any) -> str:
    if isinstance(number, np.ndarray):
        return np.array2string(number, separator=", ", formatter={"all": _show})
    text = describe(number).removesuffix(".0")
    return repr(text) if isinstance(number, Fraction) and not text.isdigit() else text


def _check_positive(numbers: Any, name: str) -> None:
    is_zero = numbers == 0
    if is_zero is not False and np.any(is_zero):
        raise ValueError(f"{locate(name, first_index(is_zero))}: 0 is not positive")


def _check_sum(proportions: NDArray[Any]) -> None:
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
            f"{locate('proportions', row)} must sum to 1, not {describe(np.asarray(totals)[row])}; "
            "divide group sizes or percentages by their sum"
        )


def _is_far_from_one(total: Any) -> bool:
    if is_symbolic(total):
        total = total.cancel()
        if is_symbolic(total):
            return False
    return not 1 - PROPORTION_TOLERANCE <= total <= 1 + PROPORTION_TOLERANCE
