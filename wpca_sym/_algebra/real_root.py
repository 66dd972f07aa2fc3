"""A real root of an integer polynomial, as a SymPy number."""

from functools import cache

import sympy
from flint import arb, fmpz_poly
from sympy import CRootOf, Expr, Float, cacheit
from sympy.printing.pretty.stringpict import prettyForm
from sympy.printing.printer import Printer

from wpca_sym._algebra.balls import real_roots, to_mpf
from wpca_sym._algebra.conversion import Importable, as_code

X = sympy.Symbol("x")
# SymPy's series would take a root in x for a function of the user's own x.
_BOUND = sympy.Dummy("x")


class RealRoot(Importable, CRootOf):
    """A real `CRootOf` of an irreducible polynomial, which is built at once and evaluates with proof.

    SymPy's own constructor factors the coefficients, which can hang, and its evaluation stops at an
    absolute tolerance, which loses tiny roots.
    """

    is_real = True
    is_algebraic = True
    is_irrational = True

    def __new__(cls, polynomial: Expr | sympy.Poly, index: int) -> "RealRoot":
        root = Expr.__new__(cls)
        coefficients = sympy.Poly(polynomial).all_coeffs()
        root.poly, root.index = _kind_of_polynomial()(coefficients, _BOUND, domain="ZZ"), int(index)
        return root

    @classmethod
    def of(cls, polynomial: fmpz_poly, index: int) -> "RealRoot":
        return cls(to_poly(polynomial), index)

    @cacheit  # SymPy evaluates a root whenever it sorts terms
    def _eval_evalf(self, prec: int, **options: object) -> Float:
        ball = roots_of(fmpz_poly([int(c) for c in reversed(self.poly.all_coeffs())]), prec + 8)[self.index]
        return Float(to_mpf(ball, prec), precision=prec)

    def _eval_Eq(self, other: Expr) -> bool | None:
        """SymPy would call it different from its own `CRootOf` for the same root."""
        if isinstance(other, CRootOf):
            return (self.index, self.poly.monic().all_coeffs()) == (
                other.index,
                other.poly.monic().all_coeffs(),
            )
        return None

    def _sympystr(self, printer: Printer) -> str:
        return f"CRootOf({sympy.sstr(self.poly.as_expr(X), order='lex')}, {self.index})"

    def _pretty(self, printer: Printer) -> prettyForm:
        return printer._print(sympy.Function("CRootOf")(self.poly.as_expr(X), self.index))

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        polynomial = sympy.latex(self.poly.as_expr(X), order="lex")
        return rf"\operatorname{{CRootOf}} {{\left({polynomial}, {self.index}\right)}}" + (
            f"^{{{exp}}}" if exp else ""
        )

    _pythoncode = _numpycode = _mpmathcode = as_code


@cache
def _kind_of_polynomial() -> type:
    """Versions of SymPy differ in the kind of polynomial that a root has, so ask one of its own."""
    return type(CRootOf(X**3 - X - 1, 0).poly)


def roots_of(polynomial: fmpz_poly, bits: int) -> list[arb]:
    """The real roots in ascending order, to at least `bits` bits."""
    # SymPy asks for many precisions that differ slightly. Rounding them up lets one answer serve all.
    return real_roots(tuple(map(int, polynomial.coeffs())), max(256, 1 << (bits - 1).bit_length()))


def to_poly(polynomial: fmpz_poly, x: sympy.Symbol = X) -> sympy.Poly:
    return sympy.Poly([int(coefficient) for coefficient in reversed(polynomial.coeffs())], x, domain="ZZ")
