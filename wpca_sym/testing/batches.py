"""The inputs of many cases with the same number of groups, as arrays."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wpca_sym.model import Model

BATCH_GROUPS = 20_000
"""The cases times the groups of the largest batch, which keeps its work in the cache."""


class Batch(NamedTuple):
    """Every array has one row for each case, and either one column or one for each group."""

    samples_per_dimension: NDArray[Any]
    proportions: NDArray[Any]
    noise_variances: NDArray[Any]
    signal_variance: NDArray[Any]
    weights: NDArray[Any]

    @property
    def rows(self) -> int:
        return len(self.proportions)

    @property
    def groups(self) -> int:
        return self.proportions.shape[1]

    def take(self, rows: Any) -> "Batch":
        return Batch._make(array[rows] for array in self)

    def binary(self) -> "Batch":
        """Floats as the Fractions that they hold, because `precise` reads a float as a decimal."""
        return Batch._make(np.frompyfunc(Fraction, 1, 1)(array) for array in self)

    def model(self) -> Model:
        return Model(
            samples_per_dimension=self.samples_per_dimension[:, 0],
            proportions=self.proportions,
            noise_variances=self.noise_variances,
            signal_variance=self.signal_variance[:, 0],
        )

    def arguments(self, row: int) -> dict[str, Any]:
        """One case as keyword arguments. The arrays are copies, so a function may change them."""
        return {
            name: array[row].copy() if name in GROUPED_INPUTS else array.item(row, 0)
            for name, array in zip(INPUTS, self, strict=True)
        }


INPUTS = Batch._fields
GROUPED_INPUTS = ("proportions", "noise_variances", "weights")
