"""Numbers into and out of SymPy."""

from fractions import Fraction

import mpmath
import sympy
from flint import fmpq
from sympy import Basic, Expr, Float
from sympy.printing.printer import Printer

from wpca_sym._support.scalars import as_exact, read_scalar


class Importable:
    """A SymPy class of this package, whose `srepr` says where it lives, so that `sympify` reads it back."""

    args: tuple[Basic, ...]

    def _sympyrepr(self, printer: Printer) -> str:
        return as_import(type(self), ", ".join(map(printer._print, self.args)))


def as_import(kind: type, arguments: str) -> str:
    return f"__import__('pkgutil').resolve_name('{kind.__module__}:{kind.__qualname__}')({arguments})"


def to_sympy(number: int | Fraction | Expr) -> Expr:
    """A number of a Case, which is never text."""
    return sympy.sympify(number, strict=True)


def exact_floats(expression: Basic) -> Basic:
    """The expression with each float read as `Model` reads it: a float64 as the decimal it prints as."""
    return expression.xreplace(
        {
            number: sympy.sign(number) * to_sympy(as_exact(read_scalar(abs(number))))
            for number in expression.atoms(Float)
        }
    )


def as_rational(number: fmpq) -> sympy.Rational:
    """From FLINT's fraction."""
    return sympy.Rational.from_coprime_ints(int(number.p), int(number.q))


def as_code(constant: Expr, printer: Printer) -> str:
    """For `lambdify`: its digits, enough for a float and for mpmath's current precision."""
    return f"({printer._print(constant.evalf(max(17, mpmath.mp.dps)))})"
