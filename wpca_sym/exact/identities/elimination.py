"""Triangular decomposition of polynomial equations, by pseudo-division with case splitting.

An equation f = L xᵈ + g is a rule that lowers the degree in x of every other polynomial, wherever L ≠ 0. So

    zeros(f, others) = zeros(f, others mod f; L ≠ 0)  ∪  zeros(L, g, others)

and an equation that factors splits likewise, into a branch for each factor. Every solution lies on some
branch, so a goal that each branch's rules reduce to 0 vanishes on all solutions. The converse can fail.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from wpca_sym._algebra.rational_functions import Field, Polynomial, Ratio, Rule, TooLarge, irreducible_factors

MAX_WORK = 20_000_000
_STEP_WORK = 10_000


class EliminationTooLong(TooLarge):
    """Elimination has passed its limit of work."""


def apply_rules(rules: Iterable[Rule], value: Ratio) -> Ratio:
    for rule in rules:
        if max(value.numerator.degrees()[rule.variable], value.denominator.degrees()[rule.variable]) > 0:
            value = rule.remainder(value.numerator) / rule.remainder(value.denominator)
    return value


class Signs:
    """The signs that follow at sight from the assumptions on a field's generators."""

    def __init__(self, field: Field) -> None:
        self._flags = [(g.is_positive, g.is_nonnegative, g.is_real) for g in field.generators]

    def strict(self, polynomial: Polynomial) -> int:
        """1 or -1 if the polynomial always has that sign, and otherwise 0."""
        signs, strict = set(), False
        for exponents, coefficient in polynomial.terms():
            powers = [(e, *flags) for e, flags in zip(exponents, self._flags, strict=False) if e]
            if not all(nonnegative or (real and e % 2 == 0) for e, _, nonnegative, real in powers):
                return 0
            signs.add(1 if coefficient > 0 else -1)
            strict = strict or all(positive for _, positive, _, _ in powers)
        return signs.pop() if strict and len(signs) == 1 else 0


@dataclass(frozen=True)
class Branch:
    """Part of the solutions: where the rules and the equations hold, and nothing in `nonzero` vanishes."""

    signs: Signs
    equations: Sequence[Polynomial] = ()
    nonzero: Sequence[Polynomial] = ()
    rules: tuple[Rule, ...] = ()
    special: tuple[Polynomial, ...] = ()
    """What vanishes on this branch but not on all."""

    def excluding(self, polynomials: Iterable[Polynomial]) -> Self:
        """The part of the branch where none of these vanish."""
        nonzero = list(self.nonzero)
        for polynomial in polynomials:
            nonzero += [factor for factor in irreducible_factors(polynomial) if factor not in nonzero]
        return replace(self, nonzero=nonzero)

    def possibly_zero_factors(self, polynomial: Polynomial) -> list[Polynomial]:
        """The factors that may vanish."""
        factors = irreducible_factors(polynomial)
        return [factor for factor in factors if factor not in self.nonzero and not self.signs.strict(factor)]

    def best_rule(self, equations: Iterable[Polynomial], variables: Collection[int]) -> tuple[Rule, bool]:
        """The rule of least degree in the most complex variable, and whether its lead is never zero."""
        ranked = sorted(
            (
                ((degree, -variable, len(equation)), Rule(equation, variable))
                for equation in equations
                for variable, degree in enumerate(equation.degrees())
                if degree > 0 and variable in variables
            ),
            key=lambda pair: pair[0],
        )
        safe = next((rule for _, rule in ranked if not self.possibly_zero_factors(rule.lead)), None)
        return safe or ranked[0][1], safe is not None


def solve(start: Branch) -> Iterator[Branch]:
    """Branches without equations that cover `start`. The most general comes first."""
    pending: list[tuple[Branch, int | None]] = [(start, None)]
    work = 0
    while pending:
        branch, variable = pending.pop()
        work += _STEP_WORK + sum(map(_work, [*branch.equations, *branch.nonzero]))
        _check_work(work)
        if branch.equations:
            pending += reversed(list(_step(branch, variable)))
        else:
            yield branch


def _work(polynomial: Polynomial) -> int:
    """A rough cost of factoring and dividing by it."""
    return len(polynomial) ** 2 * int(polynomial.total_degree())


def _check_work(work: int) -> None:
    if work > MAX_WORK:
        raise EliminationTooLong(
            f"the relations are too tangled: solving them passes the limit of {MAX_WORK:,} operations on "
            "terms; give only those that are needed, or substitute some by hand"
        )


def _step(branch: Branch, variable: int | None) -> Iterator[tuple[Branch, int | None]]:
    """Simpler branches that cover this one, each with the variable that it must go on with.

    Staying with a variable until a single equation has it is Euclid's algorithm, so the steps end.
    """
    equations = [equation for equation in branch.equations if not equation.is_zero()]
    if any(equation.is_constant() for equation in equations):
        return
    if not equations:
        yield replace(branch, equations=()), None
        return
    degrees = [0 if variable is None else equation.degrees()[variable] for equation in equations]
    if variable is not None and any(degrees):
        least = min(filter(None, degrees))
        rule, safe = branch.best_rule(
            [e for e, d in zip(equations, degrees, strict=True) if d == least], [variable]
        )
    else:
        rule, safe = branch.best_rule(equations, range(equations[0].context().nvars()))
    others = [equation for equation in equations if equation is not rule.equation]

    factors = branch.possibly_zero_factors(rule.equation)
    if len(factors) != 1 or factors[0].total_degree() < rule.equation.total_degree():
        for factor in factors:
            special = (*branch.special, factor) if len(factors) > 1 else branch.special
            yield replace(branch, equations=[factor, *others], special=special), variable
        return
    yield from _use(rule, others, branch.excluding([rule.lead]))
    if not safe:
        lower = rule.equation - rule.lead * rule.power(rule.degree)
        special = (*branch.special, rule.lead)
        yield replace(branch, equations=[rule.lead, lower, *others], special=special), rule.variable


def _use(rule: Rule, others: list[Polynomial], branch: Branch) -> Iterator[tuple[Branch, int | None]]:
    def has_variable(polynomial: Polynomial) -> bool:
        return polynomial.degrees()[rule.variable] > 0

    def reduced(polynomial: Polynomial) -> Polynomial:
        result = rule.remainder(polynomial).numerator if has_variable(polynomial) else polynomial
        _check_work(_work(result))
        return result

    others = list(map(reduced, others))
    if any(map(has_variable, others)):
        yield replace(branch, equations=[rule.equation, *others]), rule.variable
        return
    changed = list(map(reduced, filter(has_variable, branch.nonzero)))
    if not any(polynomial.is_zero() for polynomial in changed):
        kept = [polynomial for polynomial in branch.nonzero if not has_variable(polynomial)]
        yield (
            replace(branch, equations=others, nonzero=kept, rules=(*branch.rules, rule)).excluding(changed),
            None,
        )
