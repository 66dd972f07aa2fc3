"""Prove an identity between sums over groups, or give its residual.

Each sum becomes a variable. What is known of those variables is a set of polynomial equations: the given
relations, and those that linearity adds. The identity holds if it reduces to 0 on every branch of their
solutions.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple, TypeAlias

import sympy

from wpca_sym._algebra.rational_functions import Field, Polynomial, Ratio, as_radical
from wpca_sym._support.scalars import describe
from wpca_sym.exact.identities.elimination import Branch, EliminationTooLong, Signs, apply_rules, solve
from wpca_sym.exact.identities.linearity import equations_between_sums
from wpca_sym.exact.identities.sums import (
    GroupSum,
    GroupSymbol,
    check_count,
    expand_sums,
    read_expression,
    varies,
)
from wpca_sym.formulas import Number

Relations: TypeAlias = sympy.Basic | Iterable[sympy.Basic] | Mapping[sympy.Basic, Number]

_CONTRADICTION = (
    "given: the relations contradict each other or the symbols' signs, or make a denominator zero"
)
_MAX_SHOWN = 1000
_MAX_RETRIES = 3


class IdentityError(ValueError):
    """An identity that does not follow from the given relations.

    Attributes:
        residual: left − right, simplified with the relations.
        where: expressions that vanish in the special case that fails, if the relations allow several cases.
    """

    def __init__(self, residual: sympy.Expr, where: tuple[sympy.Expr, ...] = ()) -> None:
        super().__init__(residual, where)
        self.residual, self.where = residual, where

    def __str__(self) -> str:
        case = " where " + " and ".join(f"{zero} = 0" for zero in self.where) if self.where else ""
        text = f"the identity does not follow{case}: left - right = {self.residual}"
        return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}... (see .residual)"


class _Problem(NamedTuple):
    field: Field
    goal: Ratio
    positive: list[Ratio]
    nonzero: list[Ratio]


def check_identity(left: Number, right: Number = 0, *, given: Relations = ()) -> bool:
    """Prove that left = right for every number of groups, wherever no denominator vanishes in any group.

    Args:
        left, right: SymPy expressions, which may contain `GroupSum` and symbols from `per_group`.
        given: the relations to assume: a list of `Eq`, `Ne`, `>` and `<`, or a dict of equal sides such as
            `{GroupSum(p): 1}`. A relation with a group symbol outside any sum holds in every group.

    Returns:
        True.

    Raises:
        IdentityError: if the identity does not follow. It holds the residual.
        ValueError: if the relations contradict each other, or the problem passes a size limit.

    >>> from wpca_sym.exact import per_group
    >>> p, v = per_group("p v")
    >>> check_identity(GroupSum(p * (v + 1)), GroupSum(p * v) + 1, given={GroupSum(p): 1})
    True
    """
    # The sides stay apart, because SymPy would cancel what they share before it has been looked at.
    stated = [
        ("goal", read_expression(left, "left"), read_expression(right, "right")),
        *_read_relations(given),
    ]
    _check_contents(sympy.Tuple(*(side for _, *sides in stated for side in sides)))
    expanded = {side: expand_sums(side) for _, *sides in stated for side in sides}
    sums = sympy.Tuple(*expanded.values()).atoms(GroupSum)
    check_count(len(sums))
    field = Field([*expanded.values(), *sums, *(each.summand for each in sums)])

    def read(kind: str) -> list[Ratio]:
        return [field.read(expanded[a]) - field.read(expanded[b]) for each, a, b in stated if each == kind]

    (goal,) = read("goal")
    positive = read(">") + [field.read(g) for g in field.generators if g.is_positive]
    positive += [-field.read(g) for g in field.generators if g.is_negative]
    nonzero = read("!=") + positive + [field.read(g) for g in field.generators if g.is_zero is False]
    if not all(nonzero):
        raise ValueError(_CONTRADICTION)

    positive += [first + second for first, second in combinations(read(">"), 2)]

    zeros = read("==")
    # Elimination can miss even this where several relations hold in every group. It still runs, as far as
    # its limit allows, to notice a contradiction.
    is_multiple = any(zero and not divmod(goal.numerator, zero.numerator)[1] for zero in zeros)
    problem = _Problem(field, goal - goal if is_multiple else goal, positive, nonzero)
    try:
        if not _prove(problem, zeros, (), _MAX_RETRIES):
            raise ValueError(_CONTRADICTION)
    except EliminationTooLong:
        if not is_multiple:
            raise
    return True


def _prove(problem: _Problem, zeros: list[Ratio], where: tuple[Polynomial, ...], retries: int) -> bool:
    """Raise unless the goal vanishes with the zeros. Return whether they can all vanish at once."""
    field, goal, positive, nonzero = problem
    possible = False
    settled: list[list[Polynomial]] = []
    for branch in solve(_all_that_is_known(field, zeros, nonzero)):
        if any(_is_not_positive(apply_rules(branch.rules, value), branch.signs) for value in positive):
            continue
        if not (residual := apply_rules(branch.rules, goal)):
            possible = True
            continue
        if not zeros and _is_limit_of_other_cases(field, branch):
            continue
        # In a special case of the constants more summands may be dependent, so start again from it.
        special = [zero for zero in branch.special if not varies(field.write(Ratio(zero)))]
        if not special or not retries:
            cases = tuple(field.write(Ratio(zero)) for zero in (*where, *branch.special))
            raise IdentityError(field.write(residual), cases)
        if special not in settled:
            possible |= _prove(problem, [*zeros, *map(Ratio, special)], (*where, *special), retries - 1)
            settled.append(special)
    return possible


def _is_limit_of_other_cases(field: Field, branch: Branch) -> bool:
    """Without relations, a rational identity that holds for almost all constants holds for the rest."""
    if not all(isinstance(generator, sympy.Symbol | GroupSum) for generator in field.generators):
        return False
    conditions = (field.write(Ratio(zero)) for zero in branch.special)
    return any(
        condition.free_symbols and not condition.has(GroupSum, GroupSymbol) for condition in conditions
    )


def _all_that_is_known(field: Field, zeros: list[Ratio], nonzero: list[Ratio]) -> Branch:
    for generator in field.generators:
        if radical := as_radical(generator):
            zeros = [*zeros, field.read(generator) ** radical[1] - field.read(radical[0])]
    summands = {g: field.read(g.summand) for g in field.generators if isinstance(g, GroupSum)}
    relations = [zero.numerator for zero in zeros]
    known = Branch(Signs(field), relations).excluding([*field.divisors, *(x.numerator for x in nonzero)])
    # What is found for the inner sums simplifies the summands of the outer ones.
    for depth in sorted(set(map(_depth, summands))):
        sums = [each for each in summands if _depth(each) <= depth]
        variables = [field.read(each).numerator for each in sums]
        found = equations_between_sums(field, variables, [summands[each] for each in sums], known)
        known = replace(known, equations=[*known.equations, *found])
    return known


def _depth(total: GroupSum) -> int:
    return 1 + max(map(_depth, total.summand.atoms(GroupSum)), default=0)


def _is_not_positive(value: Ratio, signs: Signs) -> bool:
    return not value or signs.strict(value.numerator) * signs.strict(value.denominator) < 0


def _read_relations(given: object) -> Iterable[tuple[str, sympy.Expr, sympy.Expr]]:
    """Each relation as "==", "!=" or ">", and its two sides."""
    if isinstance(given, Mapping):
        for left, right in given.items():
            yield "==", read_expression(left, "a key of given"), read_expression(right, "a value of given")
        return
    for relation in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if isinstance(relation, sympy.Eq | sympy.Ne):
            left, right = (read_expression(side, "a side of a relation") for side in relation.args)
            yield relation.rel_op, left, right
        elif isinstance(relation, sympy.Gt | sympy.Lt):
            yield ">", relation.gts, relation.lts
        elif relation is sympy.false:
            raise ValueError(_CONTRADICTION)
        elif relation is not sympy.true:
            problem = f"given: {describe(relation)} is not an Eq, Ne, > or < of SymPy expressions"
            if isinstance(relation, bool):
                problem += "; Python's == compares forms, so write sympy.Eq(a, b)"
            raise TypeError(problem)


def _check_contents(everything: sympy.Basic) -> None:
    if floats := everything.atoms(sympy.Float):
        raise ValueError(f"{float(min(floats))} is a float, which proves nothing; use sympy.Rational")
    if everything.has(sympy.Indexed):
        raise TypeError("an indexed symbol would count as a constant; use per_group for what varies by group")
    names = Counter(s.name for s in everything.atoms(sympy.Symbol) if type(s) in (sympy.Symbol, GroupSymbol))
    if repeated := [name for name, count in names.items() if count > 1]:
        raise ValueError(
            f"two different symbols are called {repeated[0]}: they differ in their assumptions, "
            "or only one is from per_group"
        )
