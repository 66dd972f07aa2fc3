"""The user's function of the noise variance, as a weighting.

Nothing is known of the function but that it takes a float. So each engine first offers it the argument that
suits that engine: an array for speed, a fraction for exactness, or a symbol for a formula. `_offer` makes all
those calls. If the function declines, it is called on one float, and an error then is its own.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from operator import eq, ge, gt, le, lt
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from wpca_sym._support.arrays import Floats, first_index
from wpca_sym._support.scalars import Exact, as_exact, as_float, describe, is_symbolic, read_scalar
from wpca_sym.formulas import Number
from wpca_sym.weights.rules import Weighting

if TYPE_CHECKING:
    from sympy import Expr, Lambda

WeightFunction: TypeAlias = Callable[[Any], Any]

# What a function raises for an argument of a kind that it was not written for.
_FAILURES = ArithmeticError, AttributeError, LookupError, TypeError, ValueError
_NEEDS_FORMULA = (
    "weights: formulas need a function that takes a symbol; "
    "write it with + - * / ** and SymPy's functions, or give one weight for each group"
)


def _as_written(compare: Callable[..., bool]) -> Callable[[Fraction, object], bool]:
    return lambda self, other: compare(float(self) if isinstance(other, float) else Fraction(self), other)


class _Variance(Fraction):
    """What the user's function gets, so that v <= 0.3 holds for 3/10 although the float 0.3 is smaller."""

    __lt__, __le__, __eq__, __ge__, __gt__ = map(_as_written, (lt, le, eq, ge, gt))
    __hash__ = Fraction.__hash__


@dataclass(frozen=True)
class OfVariance(Weighting):
    """Each group's weight is `function` of its noise variance."""

    function: WeightFunction
    name = "function"

    @property
    def prefers_noise_free(self) -> bool:
        try:
            weight = self._call(np.float64(0))
            if hasattr(weight, "free_symbols"):
                weight = self._from_above(weight)
            if is_symbolic(weight):
                return any(atom.is_infinite for atom in weight.atoms())
            # 0/0 could stand for any limit, so it is refused where a group is free of noise.
            return math.isinf(abs(weight))
        except _FAILURES as error:
            return isinstance(error, ArithmeticError | ValueError)

    def check(self) -> None:
        """Only some engines pass arrays, so a function that mixes their entries would give two answers."""
        pair = np.array([0.5, 3.0])
        together, first, second = (self._on_array(variances) for variances in (pair, pair[:1], pair[1:]))
        if together is None or first is None or second is None:
            return
        if not np.allclose(together, np.r_[first, second], rtol=1e-6, atol=0, equal_nan=True):
            raise ValueError(
                "weights: the function must give each noise variance its weight whatever the others are; "
                "the weights are scaled for you"
            )

    def formula(self, noise_variance: Any, reference_variance: Any, signal_variance: Number) -> Floats:
        # `in_floats` takes the limit for the other groups.
        has_formula = (noise_variance > 0) & (reference_variance > 0) | (not self.prefers_noise_free)
        variances, weights = noise_variance[has_formula], np.zeros(noise_variance.shape)
        found = self._on_array(variances)
        weights[has_formula] = [as_float(self._on_float(v)) for v in variances] if found is None else found
        is_valid = (weights >= 0) & (weights < np.inf)
        if not is_valid.all():
            index = first_index(~is_valid)
            _read_weight(weights[index], noise_variance[index])  # raises
        return weights

    def weight(self, noise_variance: Exact, signal_variance: Exact) -> Exact:
        if is_symbolic(noise_variance):
            weight = self._offer(noise_variance)
            if weight is None:
                raise TypeError(_NEEDS_FORMULA)
            return as_exact(_read_weight(weight, noise_variance))
        argument = _Variance(noise_variance) if isinstance(noise_variance, Fraction) else noise_variance
        try:
            weight = read_scalar(self._offer(argument))
        except (TypeError, ValueError):
            weight = self._on_float(noise_variance)
        # v**-0.5 rounds even a fraction, but its formula gives every digit.
        if isinstance(weight, float):
            with suppress(TypeError):
                exact = self._formula(noise_variance)
                if math.isclose(exact, weight, rel_tol=1e-12):
                    return read_scalar(exact)
        return as_exact(weight)

    def in_symbols(self, variances: Sequence[Exact]) -> "OfVariance":
        """The same rule as a `sympy.Lambda`.

        A symbol takes just one branch of a test such as v == 0, so the two are compared where they are used.
        """
        symbolic, unused_signal = OfVariance(self._formula), Fraction(1)
        if symbolic.prefers_noise_free != self.prefers_noise_free:
            raise TypeError(_NEEDS_FORMULA)
        for v in variances:
            if v == 0 or is_symbolic(v):
                continue
            if not _agree(symbolic.weight(v, unused_signal), self.weight(v, unused_signal)):
                raise TypeError(_NEEDS_FORMULA)
        return symbolic

    @cached_property
    def _formula(self) -> "Lambda":
        import sympy

        from wpca_sym._algebra.conversion import exact_floats

        variance = sympy.Symbol("noise_variance")
        try:
            return sympy.Lambda(variance, exact_floats(sympy.sympify(self._offer(variance), strict=True)))
        except _FAILURES:
            raise TypeError(_NEEDS_FORMULA) from None

    def _from_above(self, at_zero: "Expr") -> "Expr":
        """SymPy's 1/0 has no sign, so that 1/0 + 1/0 is NaN. A float's is +∞, as it is here."""
        import sympy

        if not at_zero.has(sympy.nan):
            return at_zero
        precision = sympy.Dummy(positive=True)
        return self._formula(1 / precision).xreplace({precision: sympy.oo})

    def _call(self, variance: object) -> Any:
        with np.errstate(all="ignore"):
            return self.function(variance)

    def _offer(self, variance: object) -> object:
        """The function's value, or None if it does not take this kind of argument."""
        with suppress(*_FAILURES):
            return self._call(variance)
        return None

    def _on_float(self, variance: "float | Exact") -> "float | Exact":
        return _read_weight(self._call(np.float64(float(variance))), variance)

    def _on_array(self, variances: Floats) -> Floats | None:
        """The weights, if the function takes an array and gives a real number for each entry."""
        weights = self._offer(variances.copy())
        is_numeric = isinstance(weights, np.ndarray | np.generic | int | float)
        with suppress(ValueError):  # another shape
            if is_numeric and np.can_cast(np.asarray(weights).dtype, np.longdouble):
                return np.broadcast_to(np.asarray(weights), variances.shape)
        return None


def _read_weight(weight: object, variance: object) -> "float | Exact":
    try:
        return read_scalar(weight)
    except (TypeError, ValueError) as error:
        gives = f"the function gives {describe(weight)} for the noise variance {describe(variance)}"
        raise ValueError(f"weights: {gives}, which {error}") from None


def _agree(first: "Expr", second: "Expr") -> bool:
    return first == second or (is_symbolic(first) and (first - second).equals(0))
