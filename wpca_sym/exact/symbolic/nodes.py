"""How an object that keeps a model's parameters behaves in SymPy's tools."""

from fractions import Fraction
from functools import partial
from typing import Any

import sympy
from sympy import Expr, Piecewise, Symbol
from sympy.printing.precedence import PRECEDENCE, precedence

from wpca_sym._algebra.conversion import Importable, exact_floats
from wpca_sym._algebra.expansions import EPSILON, Expansion, point_near_zero, series_of, small
from wpca_sym._algebra.largest_root import LargestRoot, refuse_to_decompose
from wpca_sym.exact.symbolic.forms import Form
from wpca_sym.exact.symbolic.integrals import stop_endless_quadrature
from wpca_sym.exact.symbolic.lambdifying import code_for_engines
from wpca_sym.exact.symbolic.sides import expand_form, expansion_variable, formula_near, may_forget_the_side
from wpca_sym.exact.symbolic_case import SymbolicCase


class OfParameters(Importable):
    """What a SymPy object needs in order to stand for its `formula`. Its first argument is the parameters."""

    func: Any

    @property
    def case(self) -> SymbolicCase:
        return SymbolicCase.from_tuple(self.args[0])

    @property
    def formula(self) -> Any:
        raise NotImplementedError

    def doit(self, **hints: Any) -> Any:
        """The plain SymPy formula, which holds where every symbolic entry of the model is positive."""
        return self if expansion_variable() is not None else self.formula

    def _eval_subs(self, old: Any, new: Any) -> Any:
        stop_endless_quadrature()
        parameters = self.args[0].subs(old, exact_floats(new))
        try:
            return self if parameters == self.args[0] else self.func(parameters, *self.args[1:])
        except ValueError:
            if expansion_variable() is not None:
                return sympy.nan
            raise

    def _eval_simplify(self, **options: Any) -> Any:
        if expansion_variable() is not None:
            return self
        formula = self.formula
        if not (formula.is_Piecewise and formula.has(LargestRoot)):
            return sympy.simplify(formula, **options)
        # SymPy would try to solve the condition, and recurse without end.
        pieces = ((sympy.simplify(value, **options), condition) for value, condition in formula.args)
        return Piecewise(*pieces, evaluate=False)

    def _print_formula(self, printer: Any) -> Any:
        return printer._print(self.formula)

    _sympystr = _latex = _pretty = _print_formula
    _ccode = _julia = _octave = _print_formula

    def _pythoncode(self, printer: Any) -> str:
        return code_for_engines(printer, "in_floats", self.case, *self._request)

    def _mpmathcode(self, printer: Any) -> str:
        return code_for_engines(printer, "in_mpmath", self.case, *self._request)

    _numpycode = _pythoncode

    @property
    def _request(self) -> tuple[Any, ...]:
        """What `lambdify` asks the engines for: a field's name or a weight's place, and any steps."""
        raise NotImplementedError


class AtPoint(sympy.Function):
    """A `Lambda` at a point. Gruntz's algorithm takes only functions with its symbol in one argument."""

    is_real = True

    @property
    def value(self) -> Expr:
        return self.args[0].expr.xreplace({self.args[0].variables[0]: self.args[1]})

    def _eval_subs(self, old: Any, new: Any) -> Expr | None:
        """SymPy tries the end point, which is no model, and means the limit."""
        return self.value.as_leading_term(old, cdir=1).subs(old, 0) if new == 0 and self.has(old) else None

    def _eval_nseries(self, x: Symbol, n: int, logx: Any, cdir: Any = 0) -> Expr:
        return self.value._eval_nseries(x, n, logx, cdir)

    def _eval_as_leading_term(self, x: Symbol, logx: Any, cdir: Any) -> Expr:
        return self.value.as_leading_term(x, logx=logx, cdir=cdir)


class Quantity(OfParameters, Expr):
    is_commutative = True
    is_real = True
    is_number = False
    is_Function = True  # `solve` takes any other object for a constant

    @property
    def precedence(self) -> int:
        return precedence(self.formula)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        if exp is not None:
            return rf"\left({printer.doprint(self.formula)}\right)^{{{exp}}}"
        # SymPy prints x - self as a minus sign and then self, which it does not know to be a sum.
        return printer.parenthesize(self.formula, PRECEDENCE["Add"])

    def doit(self, **hints: Any) -> Expr:
        """The series of a power needs to see that a result is constant near the point."""
        if (x := expansion_variable(of_limit=False)) in self.free_symbols:
            near = self._formula_near(x, self._side(x, 0))
            return self if near is None or near.has(EPSILON) else near
        return super().doit(**hints)

    def _subs(self, old: Any, new: Any, **hints: Any) -> Expr:
        """Functions take the value at 0 for the limit, but a result can jump where a group vanishes.

        `_eval_subs` would be too late to refuse that, since its answers are cached.
        """
        refuse_to_decompose(self, old, new)
        value = super()._subs(old, new, **hints)
        if new != 0 or value in (self, sympy.nan) or expansion_variable(of_limit=False) != old:
            return value
        if any(entry.subs(old, 0) == 0 for entry in self._at_rest(self.case).positive()):
            near = self.as_leading_term(old).subs(old, 0)
            if near != value and (near.is_infinite or not (near - value).equals(0)):
                raise ValueError("the result jumps at this point; put its own series in its place")
        return value

    def _eval_evalf(self, prec: int) -> Expr:
        # A substitution such as λ = 0 can settle the value while symbols remain.
        return self if self.formula.free_symbols else self.formula.evalf(prec // 3 + 2)

    def _eval_expand_basic(self, **hints: Any) -> Expr:
        if expansion_variable() is not None:
            return self._to_cancel()
        return self if self.formula.is_Piecewise else self.formula.expand(**hints)

    def as_numer_denom(self) -> tuple[Expr, Expr]:
        return (self, sympy.S.One) if (opened := self._to_cancel()) is self else opened.as_numer_denom()

    def _to_cancel(self) -> Expr:
        """A result that is constant in a series cancels against another's terms only in their own form."""
        x = expansion_variable()  # for which SymPy may have put in a dummy
        if x is None or any(symbol == x or symbol.is_Dummy for symbol in self.free_symbols):
            return self
        return self._expansion(x, 1).in_powers_of(x, 1)

    def _eval_nseries(self, x: Symbol, n: int, logx: Any, cdir: Any = 0) -> Expr:
        side = self._side(x, cdir)
        return series_of(partial(self._expansion, x, side), x, n, side)

    def _eval_as_leading_term(self, x: Symbol, logx: Any, cdir: Any) -> Expr:
        side = self._side(x, cdir)
        return self._expansion(x, side).in_powers_of(x, side)

    def _side(self, x: Symbol, cdir: Any) -> Any:
        """SymPy leaves the side out of some of its own steps. It is then one on which there is a model."""
        if may_forget_the_side() and (cdir == -1 or self._has_kink(x)):
            raise ValueError("the side matters")  # `limit` then turns to Gruntz's algorithm, which keeps it
        return cdir or (1 if self._is_valid(x, 1) else -1)

    def _is_valid(self, x: Symbol, side: int) -> bool:
        return point_near_zero((), self._at_rest(self.case.replaced(small(x, side))).positive()) is not None

    def _has_kink(self, x: Symbol) -> bool:
        if not (self._is_valid(x, 1) and self._is_valid(x, -1)):
            return False
        right, left = (self._formula_near(x, side) for side in (1, -1))
        return right is None or left is None or right.has(EPSILON) != left.has(EPSILON)

    def _eval_rewrite_as_tractable(self, *_: Any, limitvar: Any = None, **hints: Any) -> Expr:
        """`limit` comes here when leading terms have failed, and has swallowed the reason."""
        if limitvar not in self.free_symbols:
            return self
        near_limit = self.xreplace({limitvar: 1 / limitvar})
        near_limit._expansion(limitvar, 1)  # raises that reason
        near = near_limit._formula_near(limitvar, 1)
        if near is not None and not near.has(LargestRoot, sympy.Max):
            return near.xreplace({EPSILON: 1 / limitvar})
        inner = sympy.Dummy(positive=True)
        return AtPoint(sympy.Lambda(inner, self.xreplace({limitvar: inner})), limitvar)

    def _formula_near(self, x: Symbol, direction: Any) -> Expr | None:
        case = self.case.replaced(small(x, direction))
        return formula_near(self._form_of(case, radicals=False), self._at_rest(case).positive())

    def _expansion(self, x: Symbol, direction: Any, order: Any = None) -> Expansion:
        case = self.case.replaced(small(x, direction))
        positive = self._at_rest(case).positive()
        expansion = expand_form(self._form_of(case, radicals=False), positive, order)
        at_zero = (entry.subs(EPSILON, 0) for entry in positive)
        if 0 in expansion.terms and all(entry.is_number and entry.is_positive for entry in at_zero):
            # A long number has many forms, and SymPy sees a constant term cancel only against the same one.
            value = self.subs(x, 0)
            return (
                expansion
                if value is sympy.nan
                else expansion._replace(terms=expansion.terms | {Fraction(0): value})
            )
        return expansion

    def _at_rest(self, case: SymbolicCase) -> SymbolicCase:
        return case

    def _form_of(self, case: SymbolicCase, *, radicals: bool = True) -> Form:
        raise NotImplementedError

    @property
    def formula(self) -> Expr:
        return self._form_of(self.case).expression()
