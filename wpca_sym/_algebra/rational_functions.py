"""Rational functions on FLINT's polynomials, and their translation from and to SymPy.

A `Ratio` is always in lowest terms, so it is 0 exactly when its numerator is. A `Field` reads an expression
as a `Ratio` by making each part that is no sum, product or whole power into a variable: √x + π/x becomes
(g₀ g₁ + g₂)/g₀. That forgets relations such as g₁² = g₀, which a `Rule` puts back, by pseudo-division.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import reduce
from operator import mul, sub
from typing import NamedTuple, TypeAlias

import sympy
from flint import arb, fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from wpca_sym._algebra.arithmetic import Arithmetic, power
from wpca_sym._algebra.balls import to_flint
from wpca_sym._algebra.conversion import as_rational

Polynomial: TypeAlias = fmpq_mpoly

MAX_DEGREE = 1000
MAX_TERM_PRODUCTS = 2_000_000
_MAX_FACTORED_TERMS = 300


class TooLarge(ValueError):
    """The algebra would pass a size limit."""


def multiply(first: Polynomial, second: Polynomial) -> Polynomial:
    if len(first) * len(second) > MAX_TERM_PRODUCTS:
        raise TooLarge(
            f"the expression is too large: multiplying it out passes the limit of {MAX_TERM_PRODUCTS:,} terms"
        )
    return first * second


def irreducible_factors(polynomial: Polynomial) -> list[Polynomial]:
    """The distinct monic factors."""
    return [factor / factor.leading_coefficient() for factor, _ in polynomial.factor()[1]]


def collect(polynomial: Polynomial, variables: Collection[int]) -> dict[tuple[int, ...], Polynomial]:
    """The coefficient of each monomial in `variables`. A key has an exponent for every variable."""
    chosen = [index in variables for index in range(polynomial.context().nvars())]
    groups: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = defaultdict(dict)
    for exponents, coefficient in polynomial.terms():
        exponents = tuple(map(int, exponents))
        key = tuple(map(mul, exponents, chosen))
        groups[key][tuple(map(sub, exponents, key))] = coefficient
    return {key: polynomial.context().from_dict(terms) for key, terms in groups.items()}


def enclose(polynomial: Polynomial, ball_of: Callable[[int], arb]) -> arb:
    """The polynomial's value, given a ball for the variable at each index."""
    terms = (
        number * math.prod(ball_of(variable) ** int(n) for variable, n in enumerate(exponents) if n)
        for exponents, number in polynomial.terms()
    )
    return sum(terms, arb(0))


class Ratio(Arithmetic):
    """A ratio of polynomials in lowest terms, whose denominator is monic. They may also be `fmpq_poly`."""

    __slots__ = ("denominator", "numerator")

    def __init__(self, numerator: Polynomial, denominator: Polynomial | None = None) -> None:
        if denominator is None:
            denominator = numerator**0
        elif not denominator.is_one():
            common = numerator.gcd(denominator) * denominator.leading_coefficient()
            numerator, denominator = numerator / common, denominator / common
        self.numerator, self.denominator = numerator, denominator

    def __bool__(self) -> bool:
        return not self.numerator.is_zero()

    def __add__(self, other: "Ratio | int | fmpq") -> "Ratio":
        if not isinstance(other, Ratio):
            return Ratio(self.numerator + other * self.denominator, self.denominator)
        if self.denominator == other.denominator:
            return Ratio(self.numerator + other.numerator, self.denominator)
        (first, second), denominator = over_one_denominator([self, other])
        return Ratio(first + second, denominator)

    def __mul__(self, other: "Ratio | int | fmpq") -> "Ratio":
        if not isinstance(other, Ratio):
            return Ratio(self.numerator * other, self.denominator)
        return Ratio(multiply(self.numerator, other.numerator), multiply(self.denominator, other.denominator))

    def __truediv__(self, other: "Ratio | int | fmpq") -> "Ratio":
        if not other:
            raise ValueError("the expression divides by zero")
        if not isinstance(other, Ratio):
            return Ratio(self.numerator / other, self.denominator)
        return Ratio(multiply(self.numerator, other.denominator), multiply(self.denominator, other.numerator))

    def __pow__(self, exponent: int) -> "Ratio":
        if abs(exponent) > MAX_DEGREE:
            raise TooLarge(f"the expression is too large: exponents are limited to {MAX_DEGREE}")
        return power(self, exponent)


def over_one_denominator(ratios: Sequence[Ratio]) -> tuple[list[Polynomial], Polynomial]:
    """The numerators over the least common denominator, and that denominator."""
    common = reduce(lambda a, b: multiply(a, b / a.gcd(b)), (each.denominator for each in ratios))
    return [multiply(each.numerator, common / each.denominator) for each in ratios], common


class Rule(NamedTuple):
    """An equation that lowers the degree in one variable, wherever its leading coefficient is not zero."""

    equation: Polynomial
    variable: int

    @property
    def degree(self) -> int:
        return int(self.equation.degrees()[self.variable])

    @property
    def lead(self) -> Polynomial:
        return self.equation // self.power(self.degree)

    def power(self, degree: int) -> Polynomial:
        return self.equation.context().gen(self.variable) ** degree

    def remainder(self, polynomial: Polynomial) -> Ratio:
        """What the polynomial equals under this rule: its pseudo-remainder, over a power of the lead."""
        own_degree, lead = self.degree, self.lead
        scale = polynomial.context().constant(1)
        while (degree := polynomial.degrees()[self.variable]) >= own_degree:
            top = polynomial // self.power(degree) * self.power(degree - own_degree)
            polynomial = multiply(lead, polynomial) - multiply(top, self.equation)
            scale = multiply(scale, lead)
        return Ratio(polynomial, scale)


class Field:
    """The rational functions of whatever in some expressions is not a sum, product or whole power.

    Attributes:
        generators: those parts, the simplest first. Each is an independent variable.
        divisors: every polynomial that `read` has divided by.
    """

    def __init__(self, expressions: Iterable[sympy.Expr]) -> None:
        found: set[sympy.Expr] = set()
        seen: set[sympy.Expr] = set()
        pending = list(expressions)
        while pending:
            expression = pending.pop()
            if expression.is_Rational or expression in seen:
                continue
            if expression in (sympy.nan, sympy.oo, -sympy.oo, sympy.zoo):
                raise ValueError("the expression divides by zero or is not finite")
            seen.add(expression)
            if expression.is_Add:
                pending.extend(expression.args)
            elif powers := _as_powers(expression):
                pending.extend(base for base, _ in powers)
            else:
                found.add(expression)
                if radical := as_radical(expression):
                    pending.append(radical[0])
        self.generators = list(sympy.ordered(found))
        self.context = fmpq_mpoly_ctx.get(("x", max(len(found), 1)), "lex")
        self.divisors: list[Polynomial] = []
        self._known = dict(zip(self.generators, map(Ratio, self.context.gens()), strict=False))

    def read(self, expression: sympy.Expr) -> Ratio:
        if expression not in self._known:
            self._known[expression] = self._translate(expression)
        return self._known[expression]

    def write(self, ratio: Ratio) -> sympy.Expr:
        """The SymPy form, factored unless it is long."""
        above, below = self._factors(ratio.numerator), self._factors(ratio.denominator)
        return sympy.Mul(*above, *(1 / factor for factor in below))

    def monomial(self, exponents: Sequence[int]) -> sympy.Expr:
        return sympy.Mul(*(g ** int(e) for g, e in zip(self.generators, exponents, strict=False) if e))

    def _translate(self, expression: sympy.Expr) -> Ratio:
        if expression.is_Rational:
            return Ratio(self.context.constant(to_flint(expression)))
        if expression.is_Add:
            return reduce(Ratio.__add__, map(self.read, expression.args))
        powers = [(self.read(base), exponent) for base, exponent in _as_powers(expression)]
        self.divisors += [base.numerator for base, exponent in powers if exponent < 0]
        return reduce(Ratio.__mul__, (base**exponent for base, exponent in powers))

    def _factors(self, polynomial: Polynomial) -> list[sympy.Expr]:
        if len(polynomial) > _MAX_FACTORED_TERMS:
            return [self.expanded(polynomial)]
        content, factors = polynomial.factor()
        return [as_rational(content), *(self.expanded(factor) ** int(n) for factor, n in factors)]

    def expanded(self, polynomial: Polynomial) -> sympy.Expr:
        return sympy.Add(*(as_rational(number) * self.monomial(key) for key, number in polynomial.terms()))


def as_radical(generator: sympy.Expr) -> tuple[sympy.Expr, int] | None:
    """The radicand and the index, if the generator is a root such as √x or i."""
    base, exponent = generator.as_base_exp()
    return (base, int(exponent.q)) if exponent.is_Rational and not exponent.is_Integer else None


def _as_powers(expression: sympy.Expr) -> list[tuple[sympy.Expr, int]]:
    """Simpler bases with whole exponents whose product is the expression, or [] for a generator."""
    if expression.is_Mul:
        return [(factor, 1) for factor in expression.args]
    base, exponent = expression.as_base_exp()
    # The laws of exponents fail at 0: x**(k - 1) is defined there for k = 2, and x**k / x is not.
    if exponent == 1 or not (exponent.is_Rational or base.is_zero is False):
        return []
    if exponent.is_Add:
        return [(base**part, 1) for part in exponent.args]
    whole = int(exponent.as_coeff_Mul(rational=True)[0].p)
    return [] if whole == 1 else [(base ** (exponent / whole), whole)]
