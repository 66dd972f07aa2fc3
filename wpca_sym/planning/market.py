"""Sources of samples with their prices, and the greedy purchase that is best for one recovery R.

Under optimal weights each sample adds a fixed value, which depends on R, and the recovery is at least R
once the values add up to 1. For one R, buying is therefore a fractional knapsack.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from wpca_sym import engines
from wpca_sym._support.arrays import as_floats, as_printed, read_array
from wpca_sym.model import Model
from wpca_sym.planning import common
from wpca_sym.planning.common import Floats
from wpca_sym.weights import OPTIMAL


@dataclass(frozen=True)
class Market:
    """Amounts are samples per dimension. With a dimension, `available` is a whole number of samples."""

    signal_variance: float
    noise_variances: Floats
    costs: Floats
    available: Floats
    dimension: int | None

    @classmethod
    def read(
        cls, signal_variance: Any, noise_variances: Any, costs: Any, available: Any, dimension: Any
    ) -> Self:
        variances = _read_list(noise_variances, "noise_variances")
        prices = _read_list(costs, "costs")
        limits = np.full(len(variances), np.inf) if available is None else _read_limits(available)
        for name, values in [("costs", prices), ("available", limits)]:
            if len(values) != len(variances):
                raise ValueError(
                    f"{name} has length {len(values)} but noise_variances has length {len(variances)}: "
                    "both need one entry for each source"
                )
        if dimension := common.read_dimension(dimension):
            limits = common.round_down(limits * dimension) / dimension
        signal = common.read_float(signal_variance, "signal_variance")
        return cls(signal, variances, prices, limits, dimension)

    @property
    def noise_free(self) -> Any:
        """Which sources have noise-free samples to offer."""
        return (self.noise_variances == 0) & (self.available > 0)

    def values(self, recovery: float) -> Floats:
        return common.sample_values(self.noise_variances, self.signal_variance, recovery)

    def ranking(self, recovery: float) -> Any:
        """The sources that have samples, by value for money, and the cleaner first among equals."""
        values = self.values(min(recovery, common.BELOW_ONE))
        order = np.lexsort((self.noise_variances, np.where(self.costs > 0, self.costs / values, 0)))
        return order[self.available[order] > 0]

    def fill(self, order: Any, sizes: Floats, capacity: float) -> Floats:
        """Take all of each source in turn, until amounts × sizes add up to `capacity`."""
        sizes, limits = sizes[order], self.available[order]
        used = np.cumsum(np.where(sizes > 0, sizes * limits, 0))
        room = capacity - np.concatenate([[0], used])[:-1]
        fits = np.where(room > capacity * common.ROUNDING, room / sizes, 0)
        amounts = np.zeros(len(self.costs))
        amounts[order] = np.minimum(fits, limits)
        return amounts

    def cost(self, amounts: Floats) -> float:
        return float(amounts @ self.costs)

    def predict(self, amounts: Floats) -> tuple[float, Floats]:
        """The optimal recovery and weights of a purchase."""
        if not (total := amounts.sum()):
            return 0.0, np.zeros(len(amounts))
        model = Model(
            samples_per_dimension=total,
            proportions=amounts / total,
            noise_variances=np.where(amounts > 0, self.noise_variances, 0),  # so that the rest get no weight
            signal_variance=self.signal_variance,
        )
        prediction = engines.predict(model, OPTIMAL)
        return prediction.component_recovery, prediction.weights


def _read_list(value: Any, name: str) -> Floats:
    array = as_floats(as_printed(read_array(value, name, grouped=True)), name, grouped=True)
    if array.ndim != 1 or not array.size:
        raise ValueError(f"{name} must be a list with one number for each source, not of shape {array.shape}")
    return array


def _read_limits(available: Any) -> Floats:
    entries = np.array(available, dtype=object, ndmin=1)
    unlimited = np.vectorize(_is_unlimited, otypes=[bool])(entries)
    return np.where(unlimited, np.inf, _read_list(np.where(unlimited, 0, entries).tolist(), "available"))


def _is_unlimited(entry: Any) -> bool:
    return entry.lower() == "inf" if isinstance(entry, str) else entry is None or entry == math.inf
