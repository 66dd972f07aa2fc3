"""The `weights` argument: a named weighting, a function of the noise variance, or a weight for each group."""

import math
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from operator import eq, ge, gt, le, lt
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from wpca_sym import formulas
from wpca_sym._support.arrays import Floats, Numbers, as_floats, first_index, locate, read_array
from wpca_sym._support.scalars import as_exact, as_float, describe, is_symbolic, read_choice, read_scalar
from wpca_sym.formulas import Number
from wpca_sym.model import Model, broadcast_rows, check_model

_ZERO, _ONE = Fraction(0), Fraction(1)
_FAILURES = ArithmeticError, AttributeError, LookupError, TypeError, ValueError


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

    def formula(self, noise_variance: Number, reference_variance: Number, signal_variance: Number) -> Any:
        """A group's weight, relative to that of a group with the reference variance."""
        raise NotImplementedError

    def weight(self, noise_variance: Any, signal_variance: Any) -> Any:
        """The formula in exact numbers or symbols, with no reference in it."""
        return self.formula(noise_variance, _ONE, signal_variance)

    def in_exact_numbers(
        self, proportions: Sequence[Any], variances: Sequence[Any], signal: Any
    ) -> list[Any]:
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
            weights = np.broadcast_to(self.formula(v, least, signals), v.shape)
            if self.prefers_noise_free:
                weights = np.where((least > 0) & (v > 0), weights, (p > 0) & (v == least))
            # An empty group can be so much cleaner than the rest that its weight overflows.
            weights = np.minimum(weights, sys.float_info.max)
            if not (total := np.einsum("...g,...g->...", p, weights)).all():
                raise ValueError(f"weights: the {self.name} puts no weight on any non-empty group")
            return np.minimum(weights / total[..., None], sys.float_info.max)


class _Uniform(Weighting):
    name = "uniform"
    prefers_noise_free = False

    def formula(self, noise_variance: Number, reference_variance: Number, signal_variance: Number) -> Any:
        return 1.0

    def weight(self, noise_variance: Any, signal_variance: Any) -> Any:
        return _ONE


class _InverseVariance(Weighting):
    name = "inverse_variance"

    def formula(self, noise_variance: Number, reference_variance: Number, signal_variance: Number) -> Any:
        return formulas.inverse_variance_weight(noise_variance, reference_variance)


class _Optimal(Weighting):
    name = "optimal"
    follows_signal = True

    def formula(self, noise_variance: Number, reference_variance: Number, signal_variance: Number) -> Any:
        return formulas.optimal_weight(noise_variance, reference_variance, signal_variance)

    def weight(self, noise_variance: Any, signal_variance: Any) -> Any:
        return super().weight(noise_variance, signal_variance) / (signal_variance + 1)


class _Cleanest(Weighting):
    name = "cleanest"

    def formula(self, noise_variance: Number, reference_variance: Number, signal_variance: Number) -> Any:
        return noise_variance == reference_variance

    def in_exact_numbers(
        self, proportions: Sequence[Any], variances: Sequence[Any], signal: Any
    ) -> list[Any]:
        groups = list(zip(proportions, variances, strict=True))
        present = [v for p, v in groups if p != 0]
        least = _ZERO if 0 in present else present[0]
        try:
            for variance in present if least != 0 else ():
                least = variance if _comparable(variance - least) < 0 else least
        except TypeError:
            raise ValueError(
                "weights: 'cleanest' needs the order of noise_variances, which their symbols or constants "
                "leave open; give weights of 0 and 1 instead"
            ) from None
        return [_ONE if p != 0 and _comparable(v - least) == 0 else _ZERO for p, v in groups]


def _as_written(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda self, other: compare(float(self) if isinstance(other, float) else Fraction(self), other)


class _Variance(Fraction):
    """What the user's function gets, so that v <= 0.3 holds for 3/10 although the float 0.3 is smaller."""

    __lt__, __le__, __eq__, __ge__, __gt__ = map(_as_written, (lt, le, eq, ge, gt))
    __hash__ = Fraction.__hash__


@dataclass(frozen=True)
class OfVariance(Weighting):
    """The user's function of the noise variance, which may take arrays, fractions, symbols or only floats."""

    function: Callable[[Any], Any]
    name = "function"

    @property
    def prefers_noise_free(self) -> bool:
        try:
            weight = self._in_floats(0.0)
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

    def formula(self, noise_variance: Any, reference_variance: Any, signal_variance: Number) -> Any:
        has_formula = (noise_variance > 0) & (reference_variance > 0) | (not self.prefers_noise_free)
        variances, weights = noise_variance[has_formula], np.zeros(noise_variance.shape)
        if (found := self._on_array(variances)) is None:
            found = np.array([as_float(self._checked(self._in_floats(v), v)) for v in variances.tolist()])
        weights[has_formula] = found
        if not (is_valid := (weights >= 0) & (weights < np.inf)).all():
            index = first_index(~is_valid)
            self._checked(weights[index], noise_variance[index])
        return weights

    def weight(self, noise_variance: Any, signal_variance: Any) -> Any:
        try:
            is_fraction = isinstance(noise_variance, Fraction)
            weight = read_scalar(self.function(_Variance(noise_variance) if is_fraction else noise_variance))
        except _FAILURES as error:
            if not is_symbolic(noise_variance):
                weight = self._checked(self._in_floats(float(noise_variance)), noise_variance)
            elif isinstance(error, ValueError):
                weight = self._checked(self.function(noise_variance), noise_variance)
            else:
                raise _needs_formula() from None
        if isinstance(weight, _Variance):
            return Fraction(weight)
        # v**-0.5 rounds even a fraction, but its formula gives every digit.
        if isinstance(weight, float):
            with suppress(TypeError):
                if math.isclose(exact := self._formula(noise_variance), weight, rel_tol=1e-12):
                    return read_scalar(exact)
        return as_exact(weight)

    def in_symbols(self, variances: Sequence[Any]) -> "OfVariance":
        """The same rule as a `sympy.Lambda`. A test such as v == 0 would hide a branch from that."""
        symbolic = OfVariance(self._formula)
        pairs = (
            (symbolic.weight(v, 1), self.weight(v, 1)) for v in variances if v != 0 and not is_symbolic(v)
        )
        is_same = (one == other or (is_symbolic(one) and (one - other).equals(0)) for one, other in pairs)
        if symbolic.prefers_noise_free != self.prefers_noise_free or not all(is_same):
            raise _needs_formula()
        return symbolic

    @cached_property
    def _formula(self) -> Any:
        import sympy

        from wpca_sym._algebra.conversion import exact_floats

        variance = sympy.Symbol("noise_variance")
        try:
            return sympy.Lambda(variance, exact_floats(sympy.sympify(self.function(variance), strict=True)))
        except _FAILURES:
            raise _needs_formula() from None

    def _in_floats(self, variance: float) -> Any:
        with np.errstate(all="ignore"):
            return self.function(np.float64(variance))

    def _on_array(self, variances: Floats) -> Floats | None:
        """The weights, if the function takes an array and gives real numbers."""
        with suppress(*_FAILURES), np.errstate(all="ignore"):
            weights = self.function(variances.copy())
            if isinstance(weights, np.ndarray | np.generic | int | float) and np.can_cast(
                np.asarray(weights).dtype, np.longdouble
            ):
                return np.broadcast_to(weights, variances.shape)
        return None

    def _checked(self, weight: Any, variance: Any) -> Any:
        try:
            return read_scalar(weight)
        except (TypeError, ValueError) as error:
            gives = f"the function gives {describe(weight)} for the noise variance {describe(variance)}"
            raise ValueError(f"weights: {gives}, which {error}") from None


@dataclass(frozen=True)
class Given(Weighting):
    """One weight for each group: an array that has been read, or a tuple of exact numbers for one set."""

    values: Any
    name = "given"
    is_scaled = prefers_noise_free = False

    def in_exact_numbers(
        self, proportions: Sequence[Any], variances: Sequence[Any], signal: Any
    ) -> list[Any]:
        return list(map(as_exact, self.values))

    def in_floats(self, proportions: ArrayLike, variances: ArrayLike, signal: ArrayLike) -> Floats:
        return as_floats(self.values, "weights", grouped=True)


Weights: TypeAlias = str | Callable[[Any], Any] | Numbers | Weighting
"""A weighting's name, a function of the noise variance, or weights with groups along the last axis."""

UNIFORM, INVERSE_VARIANCE, OPTIMAL, CLEANEST = _Uniform(), _InverseVariance(), _Optimal(), _Cleanest()
NAMED = {weighting.name: weighting for weighting in (UNIFORM, INVERSE_VARIANCE, OPTIMAL, CLEANEST)}
WEIGHTINGS = tuple(NAMED)


def read_weighting(weights: Weights, name: str = "weights") -> Weighting:
    """What the user passed as the argument `name`, as an object."""
    if isinstance(weights, str):
        complaint = "is not a known weighting; use {}, or one number for each group"
        return NAMED[read_choice(weights, name, NAMED, complaint)]
    if isinstance(weights, Weighting):
        return weights
    if callable(weights) and not getattr(weights, "is_Symbol", False):
        (rule := OfVariance(weights)).check()
        return rule
    return Given(read_array(weights, name, grouped=True))


def read_weights(model: Model, weights: Weights, *, check: bool = True) -> tuple[Weighting, tuple[int, ...]]:
    """The weighting, and the batch shape that it has together with the model.

    Without `check`, a row may still put no weight on any group.
    """
    check_model(model)
    weighting, shape = read_weighting(weights), model.shape
    if not isinstance(weighting, Given):
        return weighting, shape
    values = weighting.values
    model.check_groups(values, "weights")
    if values.ndim > 1:
        shape = broadcast_rows(model=shape, weights=values.shape[:-1])
    if check and not values.all() and 0 not in shape:
        unweighted = ~np.any((values != 0) & model.has_samples(), axis=-1)
        if unweighted.any():
            row = first_index(np.broadcast_to(unweighted, shape))
            listed = ", ".join(map(describe, np.broadcast_to(values, (*shape, model.groups))[row][:10]))
            raise ValueError(f"{locate('weights', row)}: [{listed}] puts no weight on any non-empty group")
    return weighting, shape


def _needs_formula() -> TypeError:
    return TypeError(
        "weights: formulas need a function that takes a symbol; "
        "write it with + - * / ** and SymPy's functions, or give one weight for each group"
    )


def _comparable(difference: Any) -> Any:
    """A constant as a number of its sign. SymPy's == misses that (1 + √2)² is 3 + 2√2, and its < can err."""
    if not getattr(difference, "is_number", False) or difference.is_Rational:
        return difference
    from wpca_sym._algebra.zeros import is_zero, sign

    return sign(difference, lambda constant: is_zero(constant) or constant.equals(0))
