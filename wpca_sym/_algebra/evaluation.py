"""Proven digits of a SymPy constant, however much it cancels."""

from collections.abc import Callable
from typing import TypeVar

import sympy
from flint import arb
from sympy import Expr, Float
from sympy.printing.printer import Printer

from wpca_sym._algebra.balls import are_tight, refine, to_ball, to_mpf
from wpca_sym._algebra.conversion import Importable, as_code

T = TypeVar("T")

MAX_CANCELLED_BITS = 2**17


class Guarded(Importable, Expr):
    """A constant that is too long or cancels too much for `sympy.N`, and so evaluates itself, with proof."""

    is_commutative = True
    is_number = True
    is_real = True

    def ball(self) -> arb:
        return to_ball(self.args[0])

    def function(self, x: Expr) -> Expr:
        """The function of x whose root this is, as for a `LargestRoot`."""
        return x - self.args[0]

    def _eval_evalf(self, prec: int) -> Float:
        return to_float(self.args[0], prec)

    def _sympystr(self, printer: Printer) -> str:
        return f"({sympy.sstr(self.args[0], order='none')})"  # sorting the terms would evaluate each

    _pythoncode = _numpycode = _mpmathcode = as_code

    def _latex(self, printer: Printer) -> str:
        return rf"\left({sympy.latex(self.args[0], order='none')}\right)"


def settle(constant: Expr, question: Callable[[arb], T | None], bits: int = 0) -> T:
    """The first answer other than None, for ever tighter balls around the constant of over `bits` bits."""
    # SymPy asks for many precisions that differ slightly. Rounded up, they share their cached roots.
    rounded_bits = max(128, 1 << bits.bit_length())
    return refine(lambda _: question(to_ball(constant)), rounded_bits, MAX_CANCELLED_BITS, constant)


def to_float(constant: Expr, bits: int) -> Float:
    """The constant with this many proven bits."""
    tight = settle(constant, lambda ball: ball if are_tight([ball], bits + 4) else None, bits)
    return Float(to_mpf(tight, bits), precision=bits)
