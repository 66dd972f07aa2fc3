"""Expand a formula in a small positive ε as a Puiseux series, through any `LargestRoot` in it.

Sums, products and powers are those of truncated series, and a function is composed with its Taylor series.
A root x of Σ mᵢ/(x − aᵢ)ᵏ = 1, whose masses and poles are series, takes two steps, as in the Newton–Puiseux
method:

1. Its distance from the largest pole is d εˢ to leading order, where s is one of the exponents of mᵢ^(1/k).
   Try each, smallest first, until the leading terms can sum to 1. That equation gives d.
2. d is a simple root, so Newton's method on series finds the other terms.

If cancellation leaves too few terms, the work is repeated with more. If a coefficient lies outside the
present field, it is repeated in a larger one.
"""

import math
from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import sympy
from sympy import Expr, Symbol

from wpca_sym._algebra.coefficient_fields import field_of
from wpca_sym._algebra.generic_points import generic_points, undecided_part
from wpca_sym._algebra.largest_root import LargestRoot
from wpca_sym._algebra.puiseux import Exponent, Puiseux, TooShort
from wpca_sym._algebra.rational_functions import TooLarge

MAX_SPAN = 24
"""A series goes this many orders beyond the leading terms that it is built from."""

EPSILON = sympy.Dummy("epsilon", positive=True)
_TINY = sympy.Float("1e-100", 1000)
"""A float, because the exact value of an entry such as 4^(1/ε) would never be finished."""

_STEPS = (sympy.floor, sympy.ceiling, sympy.frac, sympy.sign, sympy.Heaviside)
"""Functions whose Taylor series need not describe them."""


class Expansion(NamedTuple):
    """Σ coefficient × ε^exponent + O(ε^order), by rising exponent."""

    terms: dict[Fraction, Expr]
    order: Exponent

    def in_powers_of(self, x: Symbol, direction: int) -> Expr:
        """With x for ε, or −x where SymPy's `cdir` says that x is negative."""
        side = sympy.Integer(-1 if direction == -1 else 1)
        return sympy.Add(*(c / side ** sympy.S(e) * x ** sympy.S(e) for e, c in self.terms.items()))

    def with_remainder(self, x: Symbol, direction: int) -> Expr:
        """What SymPy's `_eval_nseries` returns."""
        remainder = 0 if self.order == math.inf else sympy.Order(x ** sympy.S(self.order), x)
        return self.in_powers_of(x, direction) + remainder


class NoPowerSeries(NotImplementedError):
    """The formula has a logarithm or an exponential of ε that no Puiseux series describes."""


def expand(formula: Expr, positive: tuple[Expr, ...], order: Exponent | None = None) -> Expansion:
    """The terms in `EPSILON` below `order`, or else the leading one. `positive` holds for small ε.

    Raises `NotImplementedError` where there is no such series, or it is out of reach.
    """
    # Roots take one form only where SymPy knows which symbols are positive.
    at_zero = (value.subs(EPSILON, 0).as_coeff_Mul() for value in positive)
    known = {symbol: _positive(symbol) for factor, symbol in at_zero if symbol.is_Symbol and factor > 0}
    assumed, *conditions = sympy.Tuple(formula, *positive).xreplace(known)
    terms, reached = _expand(assumed, tuple(conditions), order)
    given = {assumed_positive: symbol for symbol, assumed_positive in known.items()}
    return Expansion({exponent: value.xreplace(given) for exponent, value in terms.items()}, reached)


@lru_cache(maxsize=256)
def _positive(symbol: Symbol) -> Symbol:
    return sympy.Dummy(symbol.name, positive=True)


@lru_cache(maxsize=128)
def _expand(formula: Expr, positive: tuple[Expr, ...], order: Exponent | None) -> Expansion:
    symbols = sympy.Tuple(formula, *positive).free_symbols - {EPSILON}
    if (point := point_near_zero(symbols, positive)) is None:
        raise NotImplementedError("the model is not valid on that side of the point: an entry is negative")
    parts = list(sympy.ordered(symbols))
    span = 1 if order is None else max(1, math.ceil(order))
    while span <= MAX_SPAN:
        try:
            expander = _Expander(parts, point, positive, span)
            series = expander.series(formula)
            if order is None and series.least < math.inf:
                exponent, lead = series.lead
                return Expansion({exponent: expander.write(lead)}, math.inf)
            if order is None or series.order >= order:
                terms = {e: expander.write(c) for e, c in series.terms.items() if order is None or e < order}
                terms = {e: c for e, c in terms.items() if not expander.vanishes(series.terms[e])}
                is_whole = series.order == math.inf and len(terms) == len(series.terms)
                return Expansion(terms, math.inf if order is None or is_whole else order)
            span += math.ceil(order - series.order)
        except _NewPart as new:
            parts.append(new.args[0])
        except TooShort:
            span *= 2
        except TooLarge as error:
            raise NotImplementedError(f"{error}; substitute numbers for some symbols first") from None
    raise NotImplementedError(
        f"this needs more than {MAX_SPAN} orders of a series, which is the limit; the expression may be "
        "identically 0"
    )


def point_near_zero(symbols: Collection[Symbol], positive: tuple[Expr, ...]) -> dict[Symbol, Expr] | None:
    """Generic values of the other symbols for which `positive` holds at a tiny ε, if there are any."""
    near = sympy.Tuple(*positive).xreplace({EPSILON: _TINY})
    return next(generic_points({*symbols, *near.free_symbols}, near), None)


def small(x: Symbol, direction: int) -> dict[Symbol, Expr]:
    return {x: -EPSILON if direction == -1 else EPSILON}


class _NewPart(Exception):
    """A coefficient lies outside the field, so the work starts again in a larger one."""


class _Expander:
    def __init__(
        self, parts: list[Expr], point: dict[Symbol, Expr], positive: Sequence[Expr], span: int
    ) -> None:
        self.span, self._parts, self._positive = span, parts, positive
        self._field = field_of(parts, point)
        self.vanishes = self._field.vanishes
        self._known: dict[Expr, Puiseux] = {}

    def write(self, coefficient: Any) -> Expr:
        value = self._field.write(coefficient)
        return value.xreplace({root: root.in_radicals() for root in value.atoms(LargestRoot)})

    def series(self, formula: Expr) -> Puiseux:
        if formula not in self._known:
            self._known[formula] = self._translate(formula)
        return self._known[formula]

    def _translate(self, formula: Expr) -> Puiseux:
        if formula.is_Add:
            return reduce(Puiseux.__add__, map(self.series, formula.args))
        if formula.is_Mul:
            return reduce(Puiseux.__mul__, map(self.series, formula.args))
        if formula.is_Pow and formula.exp.is_Integer:
            return self.series(formula.base) ** int(formula.exp)
        if formula == EPSILON:
            return self._monomial(sympy.S.One, Fraction(1))
        if not formula.has(EPSILON) and not isinstance(formula, LargestRoot):
            return self._monomial(formula, Fraction(0))
        if isinstance(formula, LargestRoot):
            masses, poles, power = formula.args
            return self._root(list(map(self.series, masses)), list(map(self.series, poles)), int(power))
        if isinstance(formula, sympy.Max):
            return self._largest(list(map(self.series, formula.args)))
        return self._composed(formula) if formula.has(LargestRoot, sympy.Max) else self._by_sympy(formula)

    def _composed(self, function: Expr) -> Puiseux:
        """f(g₀ + h) by Taylor's series in h. A power is taken as leadʳ (1 + h)ʳ."""
        moving = [argument for argument in function.args if argument.has(EPSILON)]
        if len(moving) > 1 or not (function.is_Pow or isinstance(function, sympy.Function)):
            raise NoPowerSeries(f"{function.func.__name__} of a root has no series in rational powers")
        [argument] = moving
        inner, one = self.series(argument), self.series(sympy.S.One)
        if function.is_Pow and function.exp.is_Rational:
            exponent, lead = inner.lead
            factor = self._monomial(
                self._field.write(lead) ** function.exp, exponent * Fraction(str(function.exp))
            )
            rest = inner * Puiseux(self, [(exponent, lead)]) ** -1 - one
            return factor * self._taylor((1 + EPSILON) ** function.exp, rest)
        if inner.order <= 0 and not inner.terms:
            raise TooShort
        if inner.least < 0:
            raise NoPowerSeries(
                f"{function.func.__name__} of an unbounded root has no series in rational powers"
            )
        constant = Puiseux(self, [inner.lead] if inner.least == 0 else [])
        centre = self._field.write(constant.lead[1]) if constant.terms else sympy.S.Zero
        return self._taylor(function.xreplace({argument: centre + EPSILON}), inner - constant)

    def _taylor(self, function: Expr, step: Puiseux) -> Puiseux:
        """Taylor's series about 0 of a function of ε, with a series that tends to 0 in place of ε."""
        count = 1 if step.least == math.inf else math.ceil(self.span / step.least) + 1
        total, power = Puiseux(self, [], count * step.least), self.series(sympy.S.One)
        for k in range(count):
            coefficient = function.subs(EPSILON, 0) / math.factorial(k)
            if function.has(*_STEPS) or coefficient.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo):
                raise NoPowerSeries(f"{function} has no series in rational powers of a small epsilon")
            total += self.series(coefficient) * power
            function, power = function.diff(EPSILON), power * step
        return total

    def _monomial(self, coefficient: Expr, exponent: Fraction) -> Puiseux:
        if not coefficient.is_Rational and coefficient not in self._parts:
            raise _NewPart(coefficient)
        return Puiseux(self, [(exponent, self._field.read(coefficient))])

    def _by_sympy(self, function: Expr) -> Puiseux:
        """A square root, or a function in one of the model's entries."""
        try:
            least = function.leadterm(EPSILON)[1]
            series = function.series(EPSILON, 0, max(0, math.ceil(least + self.span)))
        except (TypeError, ValueError, NotImplementedError, sympy.PoleError):
            series = function
        total = Puiseux(self, [], Fraction(str(series.getn())) if series.getO() else math.inf)
        for term in sympy.Add.make_args(sympy.expand_mul(series.removeO(), deep=False)):
            coefficient, exponent = term.as_coeff_exponent(EPSILON)
            if coefficient.has(EPSILON) or not exponent.is_Rational:
                raise NoPowerSeries(f"{function} has no series in rational powers of a small epsilon")
            total += self.series(coefficient) * self._monomial(sympy.S.One, Fraction(str(exponent)))
        return total

    def _sign(self, value: Expr) -> int:
        if not (rest := undecided_part(value, self._positive)).is_number:
            raise NotImplementedError(
                f"the series depends on the sign of {rest}; substitute numbers there first"
            )
        return int(rest)

    def _largest(self, values: list[Puiseux]) -> Puiseux:
        def larger(first: Puiseux, second: Puiseux) -> Puiseux:
            if not (gap := second - first).terms:
                return first + gap
            return second if self._sign(self.write(gap.lead[1])) > 0 else first

        return reduce(larger, values)

    def _root(self, masses: list[Puiseux], poles: list[Puiseux], power: int) -> Puiseux:
        """Newton's method, from a leading term that is a simple root of a leading equation."""
        scales = [mass.lead[0] / power for mass in masses]
        # Unless some pole outlasts its mass, the poles' order, which symbols may hide, does not matter.
        is_plain = all(
            pole.least > min(scales) or pole.least == scale == min(scales)
            for pole, scale in zip(poles, scales, strict=True)
        )
        base = Puiseux(self, []) if is_plain else self._largest(poles)
        gaps = [Puiseux(self, []) if pole is base else base - pole for pole in poles]
        if is_plain:
            distance = self._leading_root(
                *self._leading_terms(masses, poles, power, min(scales)), power, min(scales)
            )
        else:
            distance = self._distance_from_largest_pole(masses, gaps, power)
        one, factor = (self.series(sympy.Rational(1, n)) for n in (1, power))
        while True:
            inverses = [(distance + gap) ** -1 for gap in gaps]
            terms = [mass * inverse**power for mass, inverse in zip(masses, inverses, strict=True)]
            slope = reduce(Puiseux.__add__, map(Puiseux.__mul__, terms, inverses))
            step = (reduce(Puiseux.__add__, terms) - one) * slope**-1 * factor
            if step.least >= min(step.order, distance.least + self.span):
                return base + Puiseux(self, distance.terms.items(), step.least)
            distance = Puiseux(self, (distance + step).terms.items())

    def _distance_from_largest_pole(self, masses: list[Puiseux], gaps: list[Puiseux], power: int) -> Puiseux:
        """Step 1. A term that has levelled off at mass/gapᵏ leaves that much less `room` below 1."""
        room = sympy.S.One
        for scale in sorted({mass.lead[0] / power for mass in masses}):
            leads, offsets = self._leading_terms(masses, gaps, power, scale)
            if 0 not in offsets:
                left = room - sum(lead / offset**power for lead, offset in zip(leads, offsets, strict=True))
                if (side := self._sign(left)) > 0:
                    room = left
                    continue
                if side == 0:
                    break
            shift = sum(offsets)  # a LargestRoot takes no negative poles
            poles, leads = [shift - offset for offset in offsets], [lead / room for lead in leads]
            return self._leading_root(leads, poles, power, scale) - self.series(
                sympy.S(shift)
            ) * self._monomial(sympy.S.One, scale)
        raise NotImplementedError("the root meets the pole of a vanishing group exactly at this point")

    def _leading_terms(
        self, masses: list[Puiseux], offsets: list[Puiseux], power: int, scale: Fraction
    ) -> tuple[list[Expr], list[Expr]]:
        """The leading mass and offset of each term that is of size 1 at a distance of ε^scale."""
        if any(offset.order <= scale for offset in offsets if not offset.terms):
            raise TooShort
        terms = [
            (m, o)
            for m, o in zip(masses, offsets, strict=True)
            if m.least == scale * power and o.least >= scale
        ]
        write = self._field.write
        return (
            [write(mass.lead[1]) for mass, _ in terms],
            [write(offset.lead[1]) if offset.least == scale else sympy.S.Zero for _, offset in terms],
        )

    def _leading_root(self, masses: list[Expr], poles: list[Expr], power: int, scale: Fraction) -> Puiseux:
        return self._monomial(LargestRoot(masses, poles, power), scale)
