"""The inputs of many cases with the same number of groups, as arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wpca_sym._support.arrays import Floats
from wpca_sym.model import PARAMETERS, Model
from wpca_sym.testing.harness.calls import Arguments
from wpca_sym.weights import OfVariance, Weighting

INPUTS = (*PARAMETERS, "weights")
GROUPED_INPUTS = ("proportions", "noise_variances", "weights")
FLOAT64 = np.dtype(np.float64)

BATCH_GROUPS = 20_000
"""The cases times the groups of the largest batch, which keeps its work in the cache."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Every array has one row for each case, and either one column or one for each group.

    Attributes:
        weighting: the rule that the code under test must apply itself. `weights` then holds its values,
            rounded, and None means that they are given.
        dtype: the type in which that code works. The arrays stay in float64, but for rational cases, whose
            arrays hold Fractions and go through the same arithmetic.
    """

    samples_per_dimension: Floats
    proportions: Floats
    noise_variances: Floats
    signal_variance: Floats
    weights: Floats
    weighting: Weighting | None = None
    dtype: np.dtype[np.floating] = FLOAT64

    @property
    def rows(self) -> int:
        return len(self.proportions)

    @property
    def groups(self) -> int:
        return self.proportions.shape[1]

    @property
    def arrays(self) -> list[Floats]:
        return [getattr(self, name) for name in INPUTS]

    def replace(self, **changes: Any) -> "Batch":
        """A weighting's values follow the changes."""
        batch = replace(self, **changes)
        if batch.weighting is None:
            return batch
        _, proportions, variances, signal, _ = (array.astype(np.float64) for array in batch.arrays)
        return replace(batch, weights=batch.weighting.in_floats(proportions, variances, signal[:, 0]))

    def map(self, change: Callable[[Floats], Floats]) -> "Batch":
        changed: Arguments = {name: change(getattr(self, name)) for name in INPUTS}
        return replace(self, **changed)

    def take(self, rows: ArrayLike) -> "Batch":
        return self.map(lambda array: array[np.asarray(rows)])

    def binary(self) -> "Batch":
        """Floats as the Fractions that they hold, because `precise` reads a float as a decimal."""
        return self.map(np.frompyfunc(Fraction, 1, 1))

    def held_in(self, dtype: np.dtype[np.floating], weighting: Weighting | None) -> "Batch":
        """The nearest cases that this type can hold, under this weighting."""
        batch = self if dtype == FLOAT64 else self.map(lambda array: array.astype(dtype).astype(np.float64))
        return batch.replace(dtype=dtype, weighting=weighting)

    def model(self) -> Model:
        return Model(
            samples_per_dimension=self.samples_per_dimension[:, 0],
            proportions=self.proportions,
            noise_variances=self.noise_variances,
            signal_variance=self.signal_variance[:, 0],
        )

    def arguments(self, row: int) -> Arguments:
        """One case as keyword arguments. The arrays are copies, so a function may change them."""
        single = self.dtype != FLOAT64
        arguments = {}
        for name, array in zip(INPUTS, self.arrays, strict=True):
            entries = array[row].astype(self.dtype if single else array.dtype)
            number = entries[0] if single else entries.item(0)  # Python has no float32 of its own
            arguments[name] = entries if name in GROUPED_INPUTS else number
        if rule := self.weighting:
            arguments["weights"] = rule.function if isinstance(rule, OfVariance) else rule.name
        return arguments
