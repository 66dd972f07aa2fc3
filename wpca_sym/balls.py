"""Ball arithmetic from FLINT: a ball is a midpoint and a radius, and always contains the true value."""

import math
import os
import threading
from fractions import Fraction
from functools import lru_cache
from typing import Any

import flint
import mpmath
from flint import arb, fmpq

from wpca_sym.isolation import real_root_brackets
from wpca_sym.scalars import SYMBOLIC, describe, is_symbolic

_FUNCTIONS = {
    "exp",
    "log",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "erf",
    "gamma",
}
_CONSTANTS = {
    "Pi": arb.pi,
    "Exp1": arb.const_e,
    "EulerGamma": arb.const_euler,
    "Catalan": arb.const_catalan,
    "GoldenRatio": lambda: (1 + arb(5).sqrt()) / 2,
}

# FLINT's precision is process-wide. It holds the GIL while it works, so taking turns costs nothing.
_turn = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_turn.acquire, after_in_parent=_turn.release, after_in_child=_turn.release)


class precision:
    """A block in which this thread alone computes with balls, to this many bits."""

    def __init__(self, bits: int) -> None:
        self.bits = bits

    def __enter__(self) -> None:
        _turn.acquire()
        self.outer_bits = flint.ctx.prec
        flint.ctx.prec = self.bits

    def __exit__(self, *exception: object) -> None:
        flint.ctx.prec = self.outer_bits
        _turn.release()


def to_flint(number: Any) -> Any:
    """A rational as an exact fmpq, and a SymPy constant as a ball at the current precision."""
    if isinstance(number, Fraction) or number.is_Rational:
        return fmpq(number.numerator, number.denominator)
    if is_symbolic(number):
        raise TypeError(f"{describe(number)} {SYMBOLIC}")
    name = type(number).__name__
    if name in _CONSTANTS:
        return _CONSTANTS[name]()
    if hasattr(number, "eval_rational") and number.is_real:  # a CRootOf
        return real_roots(tuple(map(int, reversed(number.poly.all_coeffs()))), flint.ctx.prec)[number.index]
    if name not in {"Add", "Mul", "Pow", *_FUNCTIONS}:
        raise TypeError(f"cannot prove digits of {describe(number)}; give it as a decimal or a fraction")
    operands = [arb(to_flint(operand)) for operand in number.args]
    if name == "Add":
        return sum(operands)
    if name == "Mul":
        return math.prod(operands)
    if name == "Pow":
        return operands[0] ** operands[1]
    return getattr(operands[0], name)()


@lru_cache(maxsize=64)
def real_roots(coefficients: tuple[int, ...], bits: int) -> list[arb]:
    """Balls around the real roots, ascending, of a square-free polynomial given from x⁰ up."""
    brackets = real_root_brackets(coefficients, bits)
    with precision(bits + 4):
        return [arb(low).union(arb(high)) for low, high in brackets]


def to_mpf(ball: arb, bits: int, rounding: str = "n") -> Any:
    """The midpoint as an mpmath number of `bits` bits, whatever mpmath's own precision is."""
    mantissa, exponent = ball.mid().man_exp()
    return mpmath.mpf((int(mantissa), int(exponent)), prec=bits, rounding=rounding)
