"""A claim as comparisons joined by "all" and "any", and the region that it speaks of.

Negations are pushed into the comparisons. One that is undefined at a point, as at a pole, neither holds nor
fails there. So `Implies(r > 0, 1/r >= 1)` can be proved, and `1/r >= 1` alone cannot.
"""

import operator
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple, TypeAlias

import sympy
from sympy import Basic, Expr, Rational, Symbol, oo
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom, BooleanFunction

from wpca_sym._algebra.conversion import exact_floats
from wpca_sym._algebra.zeros import sign
from wpca_sym._support.scalars import describe
from wpca_sym.bounds.ranges import Ranges, read_ranges
from wpca_sym.exact.symbolic.arithmetic import in_results
from wpca_sym.exact.symbolic.expressions import AboveThreshold, SymbolicOutput
from wpca_sym.exact.symbolic.nodes import OfParameters
from wpca_sym.exact.symbolic_case import SymbolicCase
from wpca_sym.weights import CLEANEST

Point: TypeAlias = dict[Symbol, Rational]

ZERO = sympy.S.Zero
_RELATIONS = {">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
_SIGNS = {"positive": ">", "nonnegative": ">=", "negative": "<", "nonpositive": "<=", "nonzero": "!="}


class Comparison(NamedTuple):
    """Two sides, with one of >, >=, == and != between them."""

    left: Expr
    relation: str
    right: Expr = ZERO

    @classmethod
    def of(cls, left: Expr, relation: str, right: Expr = ZERO) -> "Comparison":
        """It also takes < and <=."""
        return cls(right, relation.replace("<", ">"), left) if "<" in relation else cls(left, relation, right)

    @property
    def difference(self) -> Expr:
        """Unevaluated, so that a pole on both sides does not cancel."""
        return sympy.Add(self.left, sympy.Mul(-1, self.right, evaluate=False), evaluate=False)

    def comparisons(self) -> Iterator["Comparison"]:
        yield self

    def negated(self) -> "Comparison":
        opposite = {">": ">=", ">=": ">", "==": "!=", "!=": "=="}
        return Comparison(self.right, opposite[self.relation], self.left)

    def at(self, values: Point) -> "Comparison":
        results = {result: result.subs(values) for result in self.difference.atoms(OfParameters)}
        changes = {**values, **results}
        return Comparison(self.left.xreplace(changes), self.relation, self.right.xreplace(changes))

    def holds(self, point: Point) -> bool | None:
        """In exact arithmetic. None if it is undefined, or too close to tell."""
        try:
            left, _, right = self.at(point)
            sign(left)  # raises unless it is real, which the difference might hide
            return _RELATIONS[self.relation](sign(left - right), 0)
        except (ArithmeticError, TypeError, ValueError):
            return None


class Junction(NamedTuple):
    """That all of the parts hold, or that any does."""

    needs_all: bool
    parts: tuple["Claim", ...]

    def comparisons(self) -> Iterator[Comparison]:
        for part in self.parts:
            yield from part.comparisons()

    def negated(self) -> "Junction":
        return Junction(not self.needs_all, tuple(part.negated() for part in self.parts))

    def at(self, values: Point) -> "Junction":
        return Junction(self.needs_all, tuple(part.at(values) for part in self.parts))

    def holds(self, point: Point) -> bool | None:
        """It fails only where every part is defined, since SymPy's `subs` would raise elsewhere."""
        truths = [part.holds(point) for part in self.parts]
        if (all if self.needs_all else any)(truths):
            return True
        return None if None in truths else False


Claim: TypeAlias = Comparison | Junction


def read_claim(claim: object) -> Claim:
    if isinstance(claim, BooleanAtom):
        return Junction(bool(claim), ())
    if isinstance(claim, AboveThreshold):
        return Comparison(SymbolicOutput.of(claim.case, "component_recovery"), ">")
    if isinstance(claim, Relational) and all(isinstance(side, Expr) for side in claim.args):
        left, right = (exact_floats(in_results(side)) for side in claim.args)
        return Comparison.of(left, claim.rel_op, right)
    if isinstance(claim, sympy.Not):
        return read_claim(claim.args[0]).negated()
    if isinstance(claim, sympy.Implies):
        return Junction(False, (read_claim(claim.args[0]).negated(), read_claim(claim.args[1])))
    if isinstance(claim, sympy.And | sympy.Or):
        return Junction(isinstance(claim, sympy.And), tuple(map(read_claim, claim.args)))
    shown = type(claim).__name__ if isinstance(claim, BooleanFunction) else describe(claim)
    hint = "; write an equation as Eq(a, b), since == compares forms" if isinstance(claim, bool) else ""
    raise TypeError(f"claim: {shown} is not a SymPy inequality, or an And, Or, Not or Implies of them{hint}")


def models_in(claim: Claim) -> list[SymbolicCase]:
    """The cases of its results, without the steps of derivatives."""
    results = sympy.Tuple(*(each.difference for each in claim.comparisons())).atoms(OfParameters)
    return list(dict.fromkeys(result._at_rest(result.case) for result in sympy.ordered(results)))


def needs_of(case: SymbolicCase) -> list[Comparison]:
    """Where its formulas hold: the entries with symbols are positive, and "cleanest" meets no new tie."""
    needs = [Comparison(entry, ">") for entry in case.positive()]
    if case.weighting == CLEANEST:
        gaps = (first - second for first, second in combinations(case.noise_variances, 2))
        needs += [Comparison(gap, "!=") for gap in gaps if gap.free_symbols]
    return needs


class Problem(NamedTuple):
    """That the claim holds at each point of the `ranges` that meets the `conditions`."""

    claim: Claim
    ranges: Mapping[Symbol, tuple[Expr, Expr]]
    """For every symbol, with infinite ends where none were given."""
    conditions: tuple[Comparison, ...]

    @classmethod
    def read(cls, statement: Basic, ranges: Ranges | None) -> "Problem":
        claim = read_claim(statement)
        # SymPy may have settled the claim as it was written, and so have dropped its symbols.
        given = {} if isinstance(statement, BooleanAtom) else read_ranges(statement, ranges)
        entries = [entry for case in models_in(claim) for entry in _symbolic_entries(case)]
        # Z3's time depends on the symbols' order, so it follows their places in the models, not their names.
        symbols = (symbol for part in (*entries, statement) for symbol in sympy.ordered(part.free_symbols))
        box = {symbol: given.get(symbol, (-oo, oo)) for symbol in symbols}

        conditions = []
        for symbol, (low, high) in box.items():
            if not isinstance(symbol, Symbol) or symbol.is_real is False:
                raise ValueError(f"claim: {symbol} is not a plain symbol for a real number")
            ends = [(">=", low), ("<=", high)]
            ends += [(relation, ZERO) for name, relation in _SIGNS.items() if symbol.assumptions0.get(name)]
            conditions += [Comparison.of(symbol, relation, end) for relation, end in ends if end.is_finite]
        conditions += [Comparison(entry, ">=" if _may_be_zero(entry, box) else ">") for entry in entries]
        return cls(claim, box, tuple(dict.fromkeys(conditions)))

    @property
    def region(self) -> Junction:
        return Junction(True, self.conditions)

    def contains(self, point: Point) -> bool:
        """It also checks assumptions that no inequality states, such as that a symbol is whole."""
        fits = all(sympy.check_assumptions(value, symbol) for symbol, value in point.items())
        return fits and self.region.holds(point) is True

    def split(self) -> tuple["Problem", list[tuple[Point, "Problem"]]]:
        """Take off each end of a range at which a model's formulas fail, as at an empty group.

        Returns the rest, and for each such end the problem that a substitution leaves.
        """
        needs = [need.left for case in models_in(self.claim) for need in needs_of(case)]
        rest, faces = self, []
        for symbol, ends in self.ranges.items():
            for end in ends:
                if not any(_vanishes(need, symbol, end) for need in needs):
                    continue
                conditions = tuple(condition.at({symbol: end}) for condition in rest.conditions)
                if not any(each.difference.is_number and each.holds({}) is False for each in conditions):
                    others = {other: self.ranges[other] for other in self.ranges if other != symbol}
                    faces.append(({symbol: end}, Problem(self.claim.at({symbol: end}), others, conditions)))
                rest = rest._replace(conditions=(*rest.conditions, Comparison(symbol, "!=", end)))
        return rest, faces


def _symbolic_entries(case: SymbolicCase) -> list[Expr]:
    if sympy.cancel(total := sympy.Add(*case.proportions)).free_symbols:
        raise ValueError(f"claim: the proportions sum to {total}; write the last as 1 minus the rest")
    entries = [case.samples_per_dimension, case.signal_variance, *case.proportions, *case.noise_variances]
    return [entry for entry in (*entries, *case.given_weights) if entry.free_symbols]


def _may_be_zero(entry: Expr, box: Mapping[Symbol, tuple[Expr, Expr]]) -> bool:
    """An entry is positive, unless the ranges that were given for all its symbols include a zero."""
    ranges = {symbol: box[symbol] for symbol in entry.free_symbols}
    ends = [(symbol, end) for symbol in ranges for end in ranges[symbol]]
    if (-oo, oo) in ranges.values():
        return False
    return all(end.is_finite for _, end in ends) or any(_vanishes(entry, *each) for each in ends)


def _vanishes(entry: Expr, symbol: Symbol, end: Expr) -> bool:
    return end.is_finite and sympy.expand(entry.xreplace({symbol: end})) == 0
