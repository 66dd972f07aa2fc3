"""Find the sign of a constant, and prove that one is exactly 0, which no precision can.

The constant is a rational function of its parts. A part that is a root obeys a polynomial relation with the
parts inside it, so the relations form a triangular system. Any other part, such as π, is a free variable, so
what is proved holds whatever its value. To prove that the numerator P vanishes:

1. Reduce P by each relation. If nothing is left, P = 0.
2. That can fail when a relation is reducible. Then eliminate the outermost root from x − P by a resultant,
   which gives a polynomial N(x) with the value of P among its roots.
3. Write N(x) = xᵏ M(x), proving that the low coefficients vanish in the same way, with one root fewer.
4. If a ball shows that M(P) ≠ 0, then Pᵏ = 0.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cmp_to_key, reduce
from itertools import dropwhile

import sympy
from flint import arb, arb_poly
from sympy import Expr

from wpca_sym._algebra.balls import precision, sign_of, to_ball
from wpca_sym._algebra.evaluation import settle
from wpca_sym._algebra.number_fields import OutOfReach, atom_polynomial
from wpca_sym._algebra.rational_functions import (
    Field,
    Polynomial,
    Rule,
    TooLarge,
    as_radical,
    collect,
    enclose,
    irreducible_factors,
)

MAX_WORK = 2 * 10**7
"""A bound on the bits of a resultant times its steps, which keeps each within seconds."""

_BITS = 4096
_X = sympy.Dummy("x")


def is_zero(constant: Expr) -> bool | None:
    """None where neither is proved: the algebra may be too long, or need that sin² + cos² = 1."""
    with precision(_BITS):
        if abs(to_ball(constant)) > 0:
            return False
    with suppress(TooLarge):
        tower = _Tower(constant)
        if tower.vanishes(tower.field.read(constant).numerator, tower.rules):
            return True
    return None


def sign(constant: Expr, vanishes: Callable[[Expr], bool | None] = is_zero) -> int:
    """1, 0 or −1, with proof. SymPy's own comparisons can be wrong where a constant cancels."""
    is_exactly_zero = cache(lambda: vanishes(constant))

    def proven_sign(ball: arb) -> int | None:
        if sign_of(ball) is None and is_exactly_zero():
            return 0
        return sign_of(ball)

    return settle(constant, proven_sign)


def extreme(kind: type[Expr], values: Sequence[Expr]) -> Expr:
    """`sympy.Max` or `sympy.Min` of the values, with the constants among them compared by `sign`."""

    def compare(first: Expr, second: Expr) -> int:
        return sign(first - second)

    symbolic = [value for value in values if not value.is_number]
    constants = [value for value in values if value.is_number]
    constants.sort(key=cmp_to_key(compare), reverse=kind is sympy.Max)
    return kind(*symbolic, *constants[:1], evaluate=False)


class _Tower:
    """The parts of a constant, with a rule for each root. The outermost root comes first."""

    def __init__(self, constant: Expr) -> None:
        relations = dict(_relations(constant, set()))
        self.field = Field([_X, constant, *relations.values()])
        self.x = self.field.generators.index(_X)
        self.rules: list[Rule] = []
        self._ball_of = cache(lambda variable: to_ball(self.field.generators[variable]))
        for variable, part in enumerate(self.field.generators):
            if part in relations:
                variables = list(self.field.context.gens())
                variables[self.x] = variables[variable]
                relation = self.field.read(relations[part]).numerator.compose(*variables)
                self.rules.insert(0, self._lowest_rule(relation, variable))

    def vanishes(self, polynomial: Polynomial, rules: list[Rule]) -> bool:
        """Whether the rules prove that it is 0."""
        for rule in rules:
            polynomial = rule.remainder(polynomial).numerator
        if polynomial.is_zero():
            return True
        rules = list(dropwhile(lambda rule: not polynomial.degrees()[rule.variable], rules))
        if not rules or not self._may_vanish(polynomial):
            return False
        polynomial = self._vanishing_part(polynomial)
        norm = _eliminated(self.field.context.gen(self.x) - polynomial, rules[0])
        terms = {powers[self.x]: term for powers, term in collect(norm, [self.x]).items()}
        coefficients = (terms.get(power, norm * 0) for power in range(norm.degrees()[self.x] + 1))
        cofactor = list(dropwhile(lambda term: self.vanishes(term, rules[1:]), coefficients))
        with precision(_BITS):
            return abs(arb_poly(list(map(self._ball, cofactor)))(self._ball(polynomial))) > 0

    def _lowest_rule(self, relation: Polynomial, variable: int) -> Rule:
        """A relation may show a factor only once the roots inside it are eliminated."""
        rule = Rule(self._vanishing_part(relation), variable)
        with suppress(TooLarge):
            norm = Rule(self._vanishing_part(reduce(_eliminated, self.rules, rule.equation)), variable)
            if 0 < norm.degree < rule.degree and not self._may_vanish(norm.lead):
                return norm
        return rule

    def _vanishing_part(self, polynomial: Polynomial) -> Polynomial:
        """For a polynomial that may vanish, the product of the factors that may."""
        factors = irreducible_factors(polynomial)
        if len(factors) > 1:
            factors = list(filter(self._may_vanish, factors))
        return math.prod(factors, start=polynomial**0)

    def _may_vanish(self, polynomial: Polynomial) -> bool:
        with precision(_BITS):
            return not abs(self._ball(polynomial)) > 0

    def _ball(self, polynomial: Polynomial) -> arb:
        return enclose(polynomial, self._ball_of)


def _relations(constant: Expr, seen: set[Expr]) -> Iterator[tuple[Expr, Expr]]:
    """Each root in the constant, at any depth, with a function of x that vanishes at it."""
    for part in Field([constant]).generators:
        if part not in seen:
            seen.add(part)
            if (relation := _relation(part)) is not None:
                yield part, relation
                yield from _relations(relation, seen)


def _relation(part: Expr) -> Expr | None:
    if hasattr(part, "ball"):  # one of this package's own expressions
        return part.function(_X)
    if radical := as_radical(part):
        return _X ** radical[1] - radical[0]
    with suppress(OutOfReach):
        return atom_polynomial(part).as_expr(_X)
    return None


def _eliminated(polynomial: Polynomial, rule: Rule) -> Polynomial:
    """A polynomial without the rule's variable, which vanishes wherever this one and the rule do."""
    degree = polynomial.degrees()[rule.variable]
    if degree <= 0:
        return polynomial
    sizes = zip(_sizes(polynomial), _sizes(rule.equation), strict=True)
    bounds = [rule.degree * first + degree * second + 1 for first, second in sizes]
    if math.prod(bounds) // bounds[rule.variable] * min(degree, rule.degree) > MAX_WORK:
        raise TooLarge
    return polynomial.resultant(rule.equation, rule.variable)


def _sizes(polynomial: Polynomial) -> list[int]:
    """Its degree in each variable, and the bits of its longest coefficient."""
    return [*polynomial.degrees(), max(number.height_bits() for number in polynomial.coeffs())]
