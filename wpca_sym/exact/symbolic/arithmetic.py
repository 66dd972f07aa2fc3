"""Arithmetic on results, which gives one node.

SymPy hands a whole series, limit or integral only to the outermost node of an expression. So the sum, product
or power of a result is a `Combination`, which holds the plain expression and takes on the whole task.
`in_results` gives the plain expression back.
"""

from collections.abc import Callable

import sympy
from sympy import Add, Basic, Expr, Mul, Pow, Symbol
from sympy.printing.precedence import PRECEDENCE, precedence
from sympy.printing.printer import Printer

from wpca_sym._algebra.conversion import Importable
from wpca_sym._algebra.largest_root import LargestRoot, refuse_to_decompose
from wpca_sym.exact.symbolic.branches import (
    Approach,
)
from wpca_sym.exact.symbolic.hooks import SeriesHooks, as_one_piecewise
from wpca_sym.exact.symbolic.integrals import IntegralOfResult


def in_results(expression: Basic) -> Basic:
    """The plain SymPy expression, with the results as its leaves and no `Combination` around them."""
    while nodes := expression.atoms(Combination):
        expression = expression.xreplace({node: node.expression for node in nodes})
    return expression


def integral_of(expression: Expr, *limits: object) -> Expr:
    """The integral of an expression in results, with the arguments of `sympy.Integral`.

    Its `evalf` splits the range at the threshold, even for a result inside a function such as `sin`.
    """
    return sympy.Integral(Combination(expression), *limits)


def _operator(build: Callable[[Expr, Expr], Expr]) -> Callable[[Expr, object], Expr]:
    def method(self: Expr, other: object) -> Expr:
        try:
            operand = sympy.sympify(other, strict=True)
        except sympy.SympifyError:
            return NotImplemented
        if not isinstance(operand, Expr) or operand.is_Matrix or operand.is_Order:
            return build(self, operand) if isinstance(operand, sympy.Order) else NotImplemented
        return Combination(build(in_results(self), in_results(operand)))

    return method


class ResultExpr(SeriesHooks):
    """A result, or arithmetic on results."""

    is_commutative = True
    is_number = False
    is_Function = True  # `solve` takes any other object for a constant

    _op_priority = Expr._op_priority + 0.005  # above scalars, and below matrices
    __add__ = __radd__ = _operator(Add)
    __mul__ = __rmul__ = _operator(Mul)
    __sub__ = _operator(lambda a, b: Add(a, Mul(-1, b)))
    __rsub__ = _operator(lambda a, b: Add(b, Mul(-1, a)))
    __truediv__ = _operator(lambda a, b: Mul(a, Pow(b, -1)))
    __rtruediv__ = _operator(lambda a, b: Mul(b, Pow(a, -1)))
    __pow__ = _operator(Pow)
    __rpow__ = _operator(lambda a, b: Pow(b, a))

    def __neg__(self) -> Expr:
        return self * -1

    def _subs(self, old: Basic, new: Basic, **hints: object) -> Expr:
        refuse_to_decompose(self, old, new)
        return super()._subs(old, new, **hints)


class Combination(Importable, ResultExpr):
    """Arithmetic on results, as one node. It prints and evaluates as its `expression`."""

    def __new__(cls, expression: Expr) -> Expr:
        expression = in_results(sympy.sympify(expression, strict=True))
        if isinstance(expression, ResultExpr) or not expression.has(ResultExpr):
            return expression
        return Expr.__new__(cls, expression)

    @property
    def expression(self) -> Expr:
        """The plain sum, product or power, with the results as its leaves."""
        return self.args[0]

    @property
    def formula(self) -> Expr:
        return self.expression.xreplace({node: node.formula for node in self.expression.atoms(ResultExpr)})

    def formula_along(self, approach: Approach) -> Expr:
        return self.expression

    def positive_along(self, approach: Approach) -> tuple[Expr, ...]:
        return ()  # the results in it give their own

    def doit(self, **hints: object) -> Expr:
        return as_one_piecewise(self.expression.doit(**hints))

    def _eval_simplify(self, **options: object) -> Expr:
        results = self.expression.atoms(ResultExpr)
        formula = self.expression.xreplace({node: node._eval_simplify(**options) for node in results})
        # SymPy would try to solve a condition on a root, and recurse without end.
        if formula.has(sympy.Piecewise) and formula.has(LargestRoot):
            return formula
        return sympy.simplify(formula, **options)

    def leadterm(self, x: Symbol, logx: Expr | None = None, cdir: int = 0) -> tuple[Expr, Expr]:
        if any(node.has(x) for node in self.expression.atoms(ResultExpr)):
            return super().leadterm(x, logx, cdir)
        return self.expression.leadterm(x, logx, cdir)  # the results are mere constants

    def _eval_power(self, exponent: Expr) -> Expr:
        return Combination(Pow(self.expression, exponent))

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return Combination(self.expression.diff(symbol))

    def _eval_evalf(self, prec: int) -> Expr | None:
        value = self.expression._eval_evalf(prec)
        return None if value is None else Combination(value)

    def _eval_is_extended_real(self) -> bool | None:
        return self.expression.is_extended_real

    def _eval_is_finite(self) -> bool | None:
        return self.expression.is_finite

    def _eval_Integral(self, *limits: object, **assumptions: object) -> Expr:
        if all(hasattr(node, "zero_at_breaks") for node in self.expression.atoms(ResultExpr)):
            return IntegralOfResult(self, *limits, **assumptions)
        return sympy.Integral(self.expression, *limits, **assumptions)

    def zero_at_breaks(self, x: Symbol) -> list[Expr]:
        return [zero for node in self.expression.atoms(ResultExpr) for zero in node.zero_at_breaks(x)]

    @property
    def has_antiderivative(self) -> bool:
        return all(node.has_antiderivative for node in self.expression.atoms(ResultExpr))

    @property
    def precedence(self) -> int:
        return min(precedence(self.expression), PRECEDENCE["Mul"])

    def _print_expression(self, printer: Printer) -> str:
        return printer._print(self.expression)

    _sympystr = _pretty = _ccode = _julia = _octave = _print_expression
    _pythoncode = _numpycode = _mpmathcode = _print_expression

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        text = printer._print(self.expression)
        if exp is not None:
            return rf"\left({text}\right)^{{{exp}}}"
        # SymPy would not bracket this node as a factor of a product that it prints.
        is_nested = printer._print_level > 1
        return rf"\left({text}\right)" if is_nested and self.precedence < PRECEDENCE["Mul"] else text
