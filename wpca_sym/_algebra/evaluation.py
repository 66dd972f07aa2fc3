"""Proven digits of a SymPy constant, however much it cancels."""

from collections.abc import Iterator
from typing import Any

import sympy
from flint import arb
from sympy import Expr, Float

from wpca_sym._algebra.balls import precision, to_ball, to_mpf
from wpca_sym._algebra.conversion import Importable, as_code
from wpca_sym._support.scalars import describe

MAX_CANCELLED_BITS = 2**16


class Guarded(Importable, Expr):
    """A constant that is too long or cancels too much for `sympy.N`, and so evaluates itself, with proof."""

    is_commutative = True
    is_number = True
    is_real = True

    def ball(self) -> Any:
        return to_ball(self.args[0])

    def _eval_evalf(self, prec: int) -> Float:
        return to_float(self.args[0], prec)

    def _sympystr(self, printer: Any) -> str:
        return f"({sympy.sstr(self.args[0], order='none')})"  # sorting the terms would evaluate each

    _pythoncode = _numpycode = _mpmathcode = as_code

    def _latex(self, printer: Any) -> str:
        return rf"\left({sympy.latex(self.args[0], order='none')}\right)"


def tightening_balls(constant: Expr, bits: int = 0) -> Iterator[arb]:
    """Enclosures at a precision that starts above `bits`, and doubles until it is far above."""
    # Precisions are powers of two, so that the many that SymPy asks for share their cached roots.
    working_bits = max(256, 1 << bits.bit_length())
    while working_bits <= 2 * (bits + MAX_CANCELLED_BITS):
        with precision(working_bits):
            enclosure = to_ball(constant)
        yield enclosure
        working_bits *= 2


def to_float(constant: Expr, bits: int) -> Float:
    """The constant with this many proven bits."""
    for enclosure in tightening_balls(constant, bits):
        if enclosure.rel_accuracy_bits() > bits + 4:
            return Float(to_mpf(enclosure, bits), precision=bits)
    raise unsettled(constant)


def unsettled(constant: Expr) -> ValueError:
    return ValueError(
        f"{describe(constant)} cancels more than {MAX_CANCELLED_BITS:,} bits, which is the limit: its "
        "constants may hide an exact 0, so simplify them or give them as fractions"
    )
