"""The description of a data set that every engine takes."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import Numbers, as_floats, first_index, locate, read_array, read_numbers
from wpca_sym._support.scalars import as_exact, describe, is_symbolic

PROPORTION_TOLERANCE = 1e-6
PARAMETERS = ("samples_per_dimension", "proportions", "noise_variances", "signal_variance")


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
    def from_counts(cls, *, dimension: Any, counts: Any, noise_variances: Any, signal_variance: Any) -> Self:
        """The model of `counts[l]` samples in group l, each of length `dimension`. The ratios are exact."""
        exactly = np.frompyfunc(as_exact, 1, 1)
        dimension = exactly(read_numbers(dimension, "dimension"))
        counts = exactly(read_array(counts, "counts", grouped=True))
        total = counts.sum(axis=-1, initial=Fraction(0))
        _check_positive(dimension, "dimension")
        _check_positive(total, "the sum of counts")
        broadcast_rows(dimension=np.shape(dimension), counts=counts.shape[:-1])
        return cls(
            samples_per_dimension=total / dimension,
            proportions=counts / np.expand_dims(total, -1),
            noise_variances=noise_variances,
            signal_variance=signal_variance,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch, which is () for one set of parameters."""
        return self.__dict__["_shape"]

    @property
    def groups(self) -> int:
        """The number of groups."""
        return self.proportions.shape[-1]

    def replace(self, **changes: Any) -> Self:
        """A model with some parameters changed."""
        return replace(self, **changes)

    def floats(self) -> tuple[NDArray[np.float64], ...]:
        """The four parameters in order, each rounded to a read-only float64 array of its own shape."""
        if "_floats" not in self.__dict__:
            self.__dict__["_floats"] = (
                as_floats(self.samples_per_dimension, "samples_per_dimension"),
                as_floats(self.proportions, "proportions", grouped=True),
                as_floats(self.noise_variances, "noise_variances", grouped=True),
                as_floats(self.signal_variance, "signal_variance"),
            )
        return self.__dict__["_floats"]

    def check_groups(self, array: NDArray[Any], name: str) -> None:
        """Raise unless the last axis of `array` has one entry for each group."""
        if array.shape[-1] != self.proportions.shape[-1]:
            raise ValueError(
                f"{name} has length {array.shape[-1]} but proportions has length {self.groups}: "
                "both need one entry for each group, along the last axis"
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in PARAMETERS
        )

    def __hash__(self) -> int:
        return hash(tuple(tuple(np.ravel(getattr(self, name)).tolist()) for name in PARAMETERS))

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickled arrays are writable, so go through the constructor.
        return partial(type(self), **{name: getattr(self, name) for name in PARAMETERS}), ()

    def __repr__(self) -> str:
        listed = (f"{name}={_show(getattr(self, name))}" for name in PARAMETERS)
        return f"Model({', '.join(listed)})"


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
