"""The named weightings, and weights that are given for each group.

A weighting answers in two kinds of number: `in_floats` for whole batches, and `in_exact_numbers` for one set.
Where its formula is infinite without noise, it takes the limit: noise-free groups share all the weight.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from wpca_sym import formulas
from wpca_sym._support.arrays import Floats, as_floats
from wpca_sym._support.scalars import Exact, as_exact
from wpca_sym.formulas import Number

if TYPE_CHECKING:
    from sympy import Expr

_ZERO, _ONE = Fraction(0), Fraction(1)


@dataclass(frozen=True)
class Weighting:
    """A rule for the weights of groups. A named one is a subclass with a `name` and a `formula`."""

    name: ClassVar[str]
    is_scaled: ClassVar[bool] = True
    """Whether its weights are divided by W = Σ p w. The exact engines do that last, since W is long."""
    follows_signal: ClassVar[bool] = False

    @property
    def prefers_noise_free(self) -> bool:
        """Whether its formula is infinite without noise. Noise-free groups then get all the weight."""
        return True

    def formula(self, noise_variance: Number, reference_variance: Number, signal_variance: Number) -> Number:
        """A group's weight, relative to that of a group with the reference variance."""
        raise NotImplementedError

    def weight(self, noise_variance: Exact, signal_variance: Exact) -> Exact:
        """The formula in exact numbers or symbols, with no reference in it."""
        return self.formula(noise_variance, _ONE, signal_variance)

    def in_exact_numbers(
        self, proportions: Sequence[Exact], variances: Sequence[Exact], signal: Exact
    ) -> list[Exact]:
        """The weights of one set, before they are scaled. Symbols count as positive."""
        groups = list(zip(proportions, variances, strict=True))
        if self.prefers_noise_free and any(p != 0 and v == 0 for p, v in groups):
            return [_ONE if p != 0 and v == 0 else _ZERO for p, v in groups]
        return [_ZERO if v == 0 and self.prefers_noise_free else self.weight(v, signal) for v in variances]

    def in_floats(self, proportions: ArrayLike, variances: ArrayLike, signal: ArrayLike) -> Floats:
        """The weights as they are used, with groups along the last axis. `signal` has no such axis."""
        p, v, signals = np.broadcast_arrays(proportions, variances, np.expand_dims(signal, -1))
        least = np.where(p > 0, v, np.inf).min(axis=-1, keepdims=True)
        with np.errstate(all="ignore"):
            weights = np.broadcast_to(np.asarray(self.formula(v, least, signals)), v.shape)
            if self.prefers_noise_free:
                weights = np.where((least > 0) & (v > 0), weights, (p > 0) & (v == least))
            # An empty group can be so much cleaner than the rest that its weight overflows.
            weights = np.minimum(weights, sys.float_info.max)
            total = np.einsum("...g,...g->...", p, weights)
            if not total.all():
                raise ValueError(f"weights: the {self.name} puts no weight on any non-empty group")
            return np.minimum(weights / total[..., None], sys.float_info.max)


class _Uniform(Weighting):
    name = "uniform"
    prefers_noise_free = False

    def formula(self, noise_variance: Number, reference_variance: Number, signal_variance: Number) -> Number:
        return 1.0

    def weight(self, noise_variance: Exact, signal_variance: Exact) -> Exact:
        return _ONE


class _InverseVariance(Weighting):
    name = "inverse_variance"

    def formula(self, noise_variance: Number, reference_variance: Number, signal_variance: Number) -> Number:
        return formulas.inverse_variance_weight(noise_variance, reference_variance)


class _Optimal(Weighting):
    name = "optimal"
    follows_signal = True

    def formula(self, noise_variance: Number, reference_variance: Number, signal_variance: Number) -> Number:
        return formulas.optimal_weight(noise_variance, reference_variance, signal_variance)

    def weight(self, noise_variance: Exact, signal_variance: Exact) -> Exact:
        return super().weight(noise_variance, signal_variance) / (signal_variance + 1)


class _Cleanest(Weighting):
    name = "cleanest"

    def formula(self, noise_variance: Number, reference_variance: Number, signal_variance: Number) -> Number:
        return noise_variance == reference_variance

    def in_exact_numbers(
        self, proportions: Sequence[Exact], variances: Sequence[Exact], signal: Exact
    ) -> list[Exact]:
        groups = list(zip(proportions, variances, strict=True))
        present = [v for p, v in groups if p != 0]
        least = _ZERO if 0 in present else present[0]
        try:
            for variance in present:
                if least != 0 and _comparable(variance - least) < 0:
                    least = variance
        except TypeError:
            raise ValueError(
                "weights: 'cleanest' needs the order of noise_variances, which their symbols or constants "
                "leave open; give weights of 0 and 1 instead"
            ) from None
        return [_ONE if p != 0 and _comparable(v - least) == 0 else _ZERO for p, v in groups]


@dataclass(frozen=True)
class Given(Weighting):
    """One weight for each group: an array that has been read, or a tuple of exact numbers for one set."""

    values: Any
    name = "given"
    is_scaled = prefers_noise_free = False

    def in_exact_numbers(
        self, proportions: Sequence[Exact], variances: Sequence[Exact], signal: Exact
    ) -> list[Exact]:
        return list(map(as_exact, self.values))

    def in_floats(self, proportions: ArrayLike, variances: ArrayLike, signal: ArrayLike) -> Floats:
        return as_floats(self.values, "weights", grouped=True)


UNIFORM, INVERSE_VARIANCE, OPTIMAL, CLEANEST = _Uniform(), _InverseVariance(), _Optimal(), _Cleanest()
NAMED = {weighting.name: weighting for weighting in (UNIFORM, INVERSE_VARIANCE, OPTIMAL, CLEANEST)}
WEIGHTINGS = tuple(NAMED)


def _comparable(difference: "Expr") -> "Expr":
    """A constant as a number of its sign. SymPy's == misses that (1 + √2)² is 3 + 2√2, and its < can err."""
    if not getattr(difference, "is_number", False) or difference.is_Rational:
        return difference
    from wpca_sym._algebra.zeros import is_zero, sign

    return sign(difference, lambda constant: is_zero(constant) or constant.equals(0))
