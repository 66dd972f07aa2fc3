"""How an object that keeps a model's parameters behaves in SymPy's tools."""

import sympy
from sympy import Basic, Expr, Piecewise, Symbol
from sympy.printing.precedence import PRECEDENCE, precedence
from sympy.printing.printer import Printer

from wpca_sym._algebra.conversion import Importable, exact_floats
from wpca_sym._algebra.largest_root import USE_OUR_OWN, LargestRoot
from wpca_sym.exact.symbolic.arithmetic import ResultExpr
from wpca_sym.exact.symbolic.branches import Approach, StandsForFormula
from wpca_sym.exact.symbolic.forms import Form
from wpca_sym.exact.symbolic.hooks import as_one_piecewise
from wpca_sym.exact.symbolic.lambdifying import code_for_engines
from wpca_sym.exact.symbolic_case import SymbolicCase


class OfParameters(Importable, StandsForFormula):
    """What a SymPy object needs in order to stand for its `formula`. Its first argument is the parameters."""

    func: type[Basic]

    @property
    def case(self) -> SymbolicCase:
        return SymbolicCase.from_tuple(self.args[0])

    @property
    def formula(self) -> Basic:
        raise NotImplementedError

    def formula_along(self, approach: Approach) -> Basic:
        return self.formula

    def positive_along(self, approach: Approach) -> tuple[Expr, ...]:
        return self._at_rest(self.case.replaced(approach)).positive()

    def _at_rest(self, case: SymbolicCase) -> SymbolicCase:
        """The case without the steps of a derivative."""
        return case

    def doit(self, **hints: object) -> Basic:
        """The plain SymPy formula, which holds where every symbolic entry of the model is positive."""
        return as_one_piecewise(self.formula)

    def _eval_subs(self, old: Basic, new: Basic) -> Basic:
        parameters = self.args[0].subs(old, exact_floats(new))
        if parameters.has(sympy.zoo):  # as when one of SymPy's functions tries the end point of a series
            raise ValueError(f"an entry of the model is not finite here; to approach it, {USE_OUR_OWN}")
        return self if parameters == self.args[0] else self.func(parameters, *self.args[1:])

    def _eval_simplify(self, **options: object) -> Basic:
        formula = self.formula
        if not (formula.is_Piecewise and formula.has(LargestRoot)):
            return sympy.simplify(formula, **options)
        # SymPy would try to solve the condition, and recurse without end.
        pieces = ((sympy.simplify(value, **options), condition) for value, condition in formula.args)
        return Piecewise(*pieces, evaluate=False)

    def _print_formula(self, printer: Printer) -> str:
        return printer._print(self.formula)

    _sympystr = _latex = _pretty = _print_formula
    _ccode = _julia = _octave = _print_formula

    def _pythoncode(self, printer: Printer) -> str:
        return code_for_engines(printer, "in_floats", self.case, *self._request)

    def _mpmathcode(self, printer: Printer) -> str:
        return code_for_engines(printer, "in_mpmath", self.case, *self._request)

    _numpycode = _pythoncode

    @property
    def _request(self) -> tuple[str | int | Symbol, ...]:
        """What `lambdify` asks the engines for: a field's name or a weight's place, and any steps."""
        raise NotImplementedError


class Quantity(OfParameters, ResultExpr):
    """A result that is a number once its symbols are."""

    @property
    def precedence(self) -> int:
        return precedence(self.formula)

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        if exp is not None:
            return rf"\left({printer.doprint(self.formula)}\right)^{{{exp}}}"
        # SymPy prints x - self as a minus sign and then self, which it does not know to be a sum.
        return printer.parenthesize(self.formula, PRECEDENCE["Add"])

    def _eval_evalf(self, prec: int) -> Expr:
        # A substitution such as λ = 0 can settle the value while symbols remain.
        return self if self.formula.free_symbols else self.formula.evalf(prec // 3 + 2)

    def _eval_expand_basic(self, **hints: object) -> Expr:
        return self if self.formula.is_Piecewise else self.formula.expand(**hints)

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return self.formula.diff(symbol)


class OfForm(Quantity):
    """A real quantity whose formula is derived as a `Form`."""

    is_real = True

    def _form_of(self, case: SymbolicCase, *, radicals: bool = True) -> Form:
        raise NotImplementedError

    @property
    def formula(self) -> Expr:
        return self._form_of(self.case).expression()

    def formula_along(self, approach: Approach) -> Expr:
        form = self._form_of(self.case.replaced(approach), radicals=False)
        if form.result.has(sympy.nan):
            raise NotImplementedError("this derivative does not exist near the point")
        return form.expression()
