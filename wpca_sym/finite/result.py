"""What `finite.predict` returns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import Floats, Numbers, as_floats, first_index, locate, read_numbers
from wpca_sym._support.display import Result, format_value
from wpca_sym._support.scalars import describe, read_choice
from wpca_sym.results import Value

QUANTITIES = ("component_recovery", "eigenvalue")


class Answer(NamedTuple):
    """One component's entry in each field."""

    component_recovery: Any
    component_recovery_std: Any
    eigenvalue: Any
    eigenvalue_std: Any
    overlaps: Any
    trials: int
    quantiles: Callable[[Floats, str], Floats] | None


@dataclass(frozen=True, repr=False, eq=False)
class FinitePrediction(Result):
    """What data sets of one size give. Each field has shape (components,), or (sweep, components).

    Attributes:
        component_recovery: the mean squared cosine between the true and the estimated component.
        component_recovery_std: its standard deviation from one data set to the next.
        eigenvalue: the component's eigenvalue of the weighted covariance.
        eigenvalue_std: its standard deviation.
        overlaps: with one more axis; [..., i, j] is the mean squared cosine of estimate i and true
            component j. Off the diagonal, this is the leak between components.
        trials: how many simulated data sets are behind each entry, or 0 where the formulas gave it.
    """

    _digits = 6

    component_recovery: Value
    component_recovery_std: Value
    eigenvalue: Value
    eigenvalue_std: Value
    overlaps: Value
    trials: NDArray[np.int64]

    @classmethod
    def of(cls, answers: Sequence[Answer], shape: tuple[int, ...], dtype: type) -> Self:
        *numbers, overlaps, trials, quantiles = zip(*answers, strict=True)
        arrays: list[Any] = [np.array(column, dtype).reshape(shape) for column in numbers]
        arrays += [np.array(overlaps, dtype).reshape(*shape, -1), np.array(trials).reshape(shape)]
        result = cls(*arrays)
        result.__dict__["_quantiles"] = quantiles
        return result

    @property
    def simulated(self) -> NDArray[np.bool_]:
        """Where the formulas do not hold, so that the figures come from the simulator."""
        return self.trials > 0

    def quantile(self, probability: Numbers, quantity: str = "component_recovery") -> Floats:
        """The component_recovery or eigenvalue that this share of data sets falls below, in floats.

        The axes of `probability` come first.
        """
        read_choice(quantity, "quantity", QUANTITIES)
        shares = read_probability(probability, "probability")
        if None in (quantiles := self.__dict__["_quantiles"]):
            raise TypeError("quantiles need numbers, and this prediction has symbols")
        columns = [quantile(shares, quantity) for quantile in quantiles]
        return np.stack(columns, axis=-1).reshape(shares.shape + self.trials.shape)

    def _rows(self) -> Iterator[tuple[str, str]]:
        yield from (row for row in super()._rows() if row[0] != "trials")
        if self.simulated.any():
            yield "trials", f"{format_value(self.trials, 0)}: simulated where the formulas do not hold"


def read_probability(value: Numbers, name: str) -> Floats:
    shares = as_floats(read_numbers(value, name), name)
    if (outside := (shares <= 0) | (shares >= 1)).any():
        row = first_index(outside)
        raise ValueError(f"{locate(name, row)}: {describe(shares[row])} is not between 0 and 1; 95% is 0.95")
    return shares
