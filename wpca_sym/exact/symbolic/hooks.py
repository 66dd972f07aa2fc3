"""Make `sympy.series` and `sympy.limit` right for results, through subclass hooks.

SymPy hands a whole task to the outermost node of an expression, and to the nodes inside it only small steps,
from which it may leave out the side. So arithmetic on results gives one node, a `Combination`, which does the
whole task by the method of `limits.py`.

Inside one of SymPy's own functions, as in sin(recovery), a result is not outermost. SymPy then takes the
value at the point for the limit, and may forget the side. So a result refuses where it jumps or has a kink.
"""

from fractions import Fraction

import sympy
from sympy import Basic, Expr, Pow, Symbol

from wpca_sym._algebra.conversion import Importable
from wpca_sym._algebra.expansions import EPSILON, Expansion, expand, point_near_zero
from wpca_sym._algebra.largest_root import USE_OUR_OWN, LargestRoot
from wpca_sym.exact.symbolic.branches import (
    Approach,
    StandsForFormula,
    approach_to,
    branches,
    only_branch,
    positive_entries,
)
from wpca_sym.exact.symbolic.limits import expand_branches, limit_of, series_of

_ZERO = sympy.S.Zero


class SideMatters(ValueError):
    """`sympy.limit` turns to Gruntz's algorithm on a `ValueError`, and that keeps the side."""


class SeriesHooks(StandsForFormula, Expr):
    """An expression that stands for a formula with cases."""

    # What SymPy calls on the outermost node.

    def series(
        self,
        x: Symbol | None = None,
        x0: Expr | float = 0,
        n: int | None = 6,
        dir: str = "+",
        logx: Expr | None = None,
        cdir: int = 0,
    ) -> Expr:
        if n is None or logx is not None or cdir:
            return super().series(x, x0, n, dir, logx, cdir)
        return series_of(self, x, x0, n, dir)

    def is_meromorphic(self, x: Symbol, a: Expr) -> None:
        """`limit` asks this first. With no answer it goes on to `leadterm`."""

    def leadterm(self, x: Symbol, logx: Expr | None = None, cdir: int = 0) -> tuple[Expr, Expr]:
        side = cdir or self._only_side(x, cdir)
        terms = self._expansion(x, side).terms
        exponent = min(terms, default=Fraction(0))
        return terms.get(exponent, _ZERO) / sympy.S(side) ** sympy.S(exponent), sympy.S(exponent)

    # What SymPy's functions call on their argument.

    def _eval_is_meromorphic(self, x: Symbol, a: Expr) -> bool | None:
        """In `limit`, a function asks this before it takes the value at the point."""
        return self._check_continuous(x, a) or None

    def limit(self, x: Symbol, xlim: Expr | float, dir: str = "+") -> Expr:
        """In `series`, a function calls this before it takes the value at the point."""
        self._check_continuous(x, sympy.S(xlim))
        return limit_of(self, x, xlim, str(dir))

    def _eval_nseries(self, x: Symbol, n: int, logx: Expr | None, cdir: int = 0) -> Expr:
        side = self._only_side(x, cdir)
        return self._expansion(x, side, Fraction(str(n))).with_remainder(x, side)

    def _eval_as_leading_term(self, x: Symbol, logx: Expr | None, cdir: int) -> Expr:
        side = self._only_side(x, cdir)
        return self._expansion(x, side).in_powers_of(x, side)

    def _eval_rewrite(self, rule: object, args: tuple[Basic, ...], **hints: Symbol) -> Expr | None:
        """Gruntz's algorithm starts by asking for a "tractable" form, as `limitvar` tends to infinity."""
        x = hints.get("limitvar")
        if rule != "tractable" or x is None or x not in self.free_symbols:
            return None
        try:
            branch = only_branch(branches(self, approach_to(x, sympy.oo, 1)))
            if not branch.formula.has(LargestRoot, sympy.Max):
                return branch.formula.xreplace({EPSILON: 1 / x})
            expand(branch.formula, branch.positive)  # Gruntz's algorithm would hide why there is no series
        except NotImplementedError as error:
            raise NotImplementedError(f"{error}; {USE_OUR_OWN}") from None
        inner = sympy.Dummy(positive=True)
        return AtPoint(sympy.Lambda(inner, self.xreplace({x: inner})), x)

    def _expansion(self, x: Symbol, side: int, order: Fraction | None = None) -> Expansion:
        """The terms below `order` at x = 0, or else the leading one."""
        found = branches(self, approach_to(x, _ZERO, side))
        if order is not None:
            return expand_branches(found, order)
        branch = only_branch(found)
        return expand(branch.formula, branch.positive)

    def _valid_sides(self, x: Symbol, point: Expr) -> list[int]:
        entries = {side: positive_entries(self, approach_to(x, point, side)) for side in (1, -1)}
        return [side for side in entries if point_near_zero((), entries[side]) is not None]

    def _only_side(self, x: Symbol, cdir: int) -> int:
        """The side of 0 to expand on. SymPy may have lost `cdir`, so the two sides must not differ."""
        sides = self._valid_sides(x, _ZERO)
        if len(sides) == 1:
            return cdir or sides[0]
        right, left = (branches(self, approach_to(x, _ZERO, side))[0].formula for side in (1, -1))
        if right != left.xreplace({EPSILON: -EPSILON}):
            raise SideMatters(f"a result inside a function has a kink at this point; {USE_OUR_OWN}")
        return cdir or 1

    def _check_continuous(self, x: Symbol, point: Expr) -> bool:
        """Refuse a jump, which needs an entry that tends to 0. Returns whether all entries stay positive."""
        if point.is_infinite:
            return False
        entries = sympy.Tuple(*positive_entries(self, {x: point + EPSILON}))
        if 0 not in entries.subs(EPSILON, 0):
            return all(entry.is_meromorphic(EPSILON, _ZERO) for entry in entries)
        try:
            value = self.subs(x, point)
        except ValueError:  # there is no model at the point, so SymPy cannot take its value either
            return False
        for side in self._valid_sides(x, point):
            near = limit_of(self, x, point, "+" if side > 0 else "-")
            if value is not sympy.nan and near != value and not (near - value).doit().equals(0):
                raise NotImplementedError(f"a result inside a function jumps at this point; {USE_OUR_OWN}")
        return False


class AtPoint(sympy.Function):
    """A `Lambda` at a point. Gruntz's algorithm takes only functions with its symbol in one argument."""

    is_real = True

    @property
    def value(self) -> SeriesHooks:
        function, point = self.args
        return function.expr.xreplace({function.variables[0]: point})

    def _eval_subs(self, old: Basic, new: Basic) -> Expr | None:
        """SymPy tries the end point, which is no model, and means the limit."""
        return limit_of(self.value, old, 0) if new == 0 and self.has(old) else None

    def _eval_nseries(self, x: Symbol, n: int, logx: Expr | None, cdir: int = 0) -> Expr:
        return self.value._expansion(x, 1, Fraction(str(n))).with_remainder(x, 1)

    def _eval_as_leading_term(self, x: Symbol, logx: Expr | None, cdir: int) -> Expr:
        return self.value._expansion(x, 1).in_powers_of(x, 1)


class Piecewise(Importable, SeriesHooks, sympy.Piecewise):
    """The formula that `doit()` returns, on which `Limit.doit` then works.

    SymPy's own `Piecewise` would use the piece that holds at the point, which need not hold beside it.
    Its printers know a subclass only if that has the same name.
    """

    def formula_along(self, approach: Approach) -> Expr:
        return sympy.Piecewise(*self.args, evaluate=False)

    def positive_along(self, approach: Approach) -> tuple[Expr, ...]:
        """It has no model, but its square roots must be real."""
        roots = (power for power in self.atoms(Pow) if power.exp.is_Rational and power.exp.q > 1)
        return tuple(root.base.xreplace(approach) for root in sympy.ordered(roots) if root.free_symbols)


def as_one_piecewise(formula: Basic) -> Basic:
    """With all its cases outermost, where SymPy's hooks reach them."""
    pieces = formula.args if formula.is_Piecewise else [formula]
    if any(piece.has(sympy.Piecewise) for piece in pieces):  # folding is slow, even with nothing to fold
        formula = sympy.piecewise_fold(formula, evaluate=False)
    return Piecewise(*formula.args, evaluate=False) if formula.is_Piecewise else formula
