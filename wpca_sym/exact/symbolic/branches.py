"""Choose the formula that each result follows on one side of a point.

Put x = x₀ ± ε, or x = ±1/ε at infinity, for a small positive ε. A result is one formula where its margin is
positive and another elsewhere. For all small enough ε the margin has the sign of its leading term, so that
term settles which formula holds. A `Piecewise`, `Max`, `Min` or `Abs` is settled in the same way.

If the leading term's sign depends on other symbols, both signs are followed, and each gives a `Branch`.
"""

from typing import NamedTuple

import sympy
from sympy import Basic, Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from wpca_sym._algebra.expansions import EPSILON, expand
from wpca_sym._algebra.generic_points import undecided_part
from wpca_sym._algebra.largest_root import LargestRoot

Approach = dict[Symbol, Expr]
"""The variable, and its value in terms of ε."""


class StandsForFormula:
    """A node of an expression that holds a model, and has a formula for it."""

    def formula_along(self, approach: Approach) -> Basic:
        """The formula, with its condition if it has one. The variable may be left in it."""
        raise NotImplementedError

    def positive_along(self, approach: Approach) -> tuple[Expr, ...]:
        """The entries that must be positive for that formula to hold, in terms of ε."""
        raise NotImplementedError


class Branch(NamedTuple):
    """A formula in ε without cases, which holds for small ε under a condition on the other symbols."""

    formula: Expr
    positive: tuple[Expr, ...]
    condition: Boolean


def approach_to(x: Symbol, point: Expr, side: int) -> Approach:
    """From above for a side of 1, and from below for −1. Infinity has only one side."""
    if point.is_infinite:
        return {x: sympy.sign(point) / EPSILON}
    return {x: point + side * EPSILON}


def positive_entries(expression: Basic, approach: Approach) -> tuple[Expr, ...]:
    """What must be positive for every model and root in the expression to be valid."""
    entries: list[Expr] = []
    for part in sympy.preorder_traversal(expression):
        if isinstance(part, StandsForFormula):
            entries += part.positive_along(approach)
        elif isinstance(part, LargestRoot):
            masses, poles, _ = part.args
            entries += [entry.xreplace(approach) for entry in (*masses, *poles) if entry.free_symbols]
    return tuple(dict.fromkeys(entries))


def branches(expression: Expr, approach: Approach) -> list[Branch]:
    """Just one, unless other symbols decide a side."""
    positive = positive_entries(expression, approach)

    def under(signs: dict[Expr, int]) -> list[Branch]:
        try:
            formula = _Chooser(approach, positive, signs).choose(expression)
        except _UnknownSign as unknown:
            [value] = unknown.args
            return under(signs | {value: 1}) + under(signs | {value: -1})
        return [Branch(formula, positive, sympy.And(*map(_has_sign, signs, signs.values())))]

    return under({})


def only_branch(found: list[Branch]) -> Branch:
    if len(found) > 1:
        raise NotImplementedError(
            f"the side of the threshold depends on whether {found[0].condition}; "
            "substitute numbers there first"
        )
    return found[0]


def _has_sign(value: Expr, sign: int) -> Boolean:
    return sympy.Gt(value, 0) if sign > 0 else sympy.Lt(value, 0)


class _UnknownSign(Exception):
    """The sign of this expression in the other symbols is needed."""


class _Chooser(NamedTuple):
    approach: Approach
    positive: tuple[Expr, ...]
    assumed_signs: dict[Expr, int]

    def choose(self, part: Basic) -> Basic:
        """The part in terms of ε, with each of its cases and conditions settled."""
        if isinstance(part, StandsForFormula):
            return self.choose(part.formula_along(self.approach))
        if isinstance(part, sympy.Piecewise):
            return next((self.choose(value) for value, holds in part.args if self.choose(holds)), sympy.nan)
        if isinstance(part, Relational):
            return part.func(self._sign(self.choose(part.lhs) - self.choose(part.rhs)), 0)
        if isinstance(part, sympy.Abs) and not part.has(sympy.I):
            inner = self.choose(part.args[0])
            return inner * self._sign(inner)
        if isinstance(part, sympy.Min):
            return -sympy.Max(*(-self.choose(value) for value in part.args), evaluate=False)
        if not part.args or part.is_number:
            return self.approach.get(part, part)
        arguments = tuple(map(self.choose, part.args))
        return part if arguments == part.args else part.func(*arguments)

    def _sign(self, value: Expr) -> int:
        leading = sympy.Add(*expand(value, self.positive).terms.values())
        rest = undecided_part(leading, self.positive)
        if rest.is_number:
            return int(rest)
        if rest in self.assumed_signs:
            return self.assumed_signs[rest]
        if -rest in self.assumed_signs:
            return -self.assumed_signs[-rest]
        raise _UnknownSign(rest)
