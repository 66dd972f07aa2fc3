"""Ball arithmetic from FLINT: a ball is a midpoint and a radius, and always contains the true value.

Every proof by numbers in this package has one form, which is `refine`. Compute in balls, and if they come
out too wide to answer the question, compute again with more bits. So rounding can delay an answer, but never
change it.
"""

import math
import os
import threading
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import flint
import mpmath
from flint import acb, arb, fmpq

from wpca_sym._algebra.arithmetic import power
from wpca_sym._algebra.isolation import real_root_brackets
from wpca_sym._support.scalars import SYMBOLIC, describe, is_symbolic

if TYPE_CHECKING:
    from sympy import Expr

T = TypeVar("T")

_TRIGONOMETRIC = {"sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"}
_FUNCTIONS = {"exp", "log", "erf", "gamma", *_TRIGONOMETRIC}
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


class Unsettled(ValueError):
    """No allowed precision answered a question."""


def refine(
    compute: Callable[[int], T | None],
    bits: int = 128,
    max_guard_bits: float = math.inf,
    subject: object = "this case",
) -> T:
    """The first result of `compute` that is not None, with 32, 128, 512 ... guard bits on top of `bits`.

    Args:
        compute: is given the working precision, and runs at it.
        max_guard_bits: needed unless enough bits are sure to settle it. An exact 0 may never be.
        subject: a phrase or a number, for the message of `Unsettled`.
    """
    guard_bits = 32
    while guard_bits <= max_guard_bits:
        with precision(bits + guard_bits):
            result = compute(bits + guard_bits)
        if result is not None:
            return result
        guard_bits *= 4
    name = subject if isinstance(subject, str) else describe(subject)
    raise Unsettled(
        f"{guard_bits // 4:,} extra bits, which is the limit, did not settle {name}: constants may hide an "
        "exact 0, so simplify them or give them as fractions"
    )


def are_tight(balls: Iterable[arb | acb], bits: int) -> bool:
    """Whether each has a relative radius under 2^-bits. An exact 0 has."""
    return all(ball.is_finite() and ball.rel_accuracy_bits() > bits for ball in balls)


def sign_of(ball: arb) -> int | None:
    """1 or −1, or None if the ball contains 0."""
    if ball > 0:
        return 1
    return -1 if ball < 0 else None


def place_among(ball: arb, candidates: Iterable[arb]) -> int | None:
    """The index of the candidate that the ball meets, or None unless there is just one."""
    places = [place for place, candidate in enumerate(candidates) if candidate.overlaps(ball)]
    return places[0] if len(places) == 1 else None


def bits_for(digits: int) -> int:
    """With 16 to spare, which make it rare that the last printed digit is rounded the wrong way."""
    return math.ceil(digits * math.log2(10)) + 16


def to_flint(number: "int | Fraction | Expr") -> fmpq | arb:
    """A rational as an exact fmpq, and a SymPy constant as a ball at the current precision."""
    if isinstance(number, Fraction | int) or number.is_Rational:
        return fmpq(number.numerator, number.denominator)
    if is_symbolic(number):
        raise TypeError(f"{describe(number)} {SYMBOLIC}")
    return evaluate(number, _enclose_part)


def to_ball(number: "int | Fraction | Expr") -> arb:
    return arb(to_flint(number))


def evaluate(formula: "Expr", leaf: Callable[["Expr"], T]) -> T:
    """Do a SymPy formula's sums, products and whole powers on what `leaf` gives for its other parts."""
    known: dict[Expr, Any] = {}

    def value(part: "Expr") -> Any:
        if part not in known:
            if part.is_Add:
                known[part] = sum(map(value, part.args))
            elif part.is_Mul:
                known[part] = math.prod(map(value, part.args))
            elif part.is_Pow and part.exp.is_Integer:
                known[part] = power(value(part.base), int(part.exp))
            else:
                known[part] = leaf(part)
        return known[part]

    return value(formula)


@lru_cache(maxsize=64)
def real_roots(coefficients: tuple[int, ...], bits: int) -> list[arb]:
    """Balls around the real roots, ascending, of a square-free polynomial given from x⁰ up."""
    brackets = real_root_brackets(coefficients, bits)
    with precision(bits + 4):
        return [arb(low).union(arb(high)) for low, high in brackets]


def to_mpf(ball: arb, bits: int, rounding: str = "n") -> mpmath.mpf:
    """The midpoint as an mpmath number of `bits` bits, whatever mpmath's own precision is."""
    mantissa, exponent = ball.mid().man_exp()
    return mpmath.mpf((int(mantissa), int(exponent)), prec=bits, rounding=rounding)


def _enclose_part(part: "Expr") -> arb:
    name = type(part).__name__
    if part.is_Rational:
        return to_ball(part)
    if name in _CONSTANTS:
        return _CONSTANTS[name]()
    if hasattr(part, "ball"):  # one of this package's own expressions
        return part.ball()
    if hasattr(part, "eval_rational") and part.is_real:  # a CRootOf
        return real_roots(tuple(map(int, reversed(part.poly.all_coeffs()))), flint.ctx.prec)[part.index]
    if part.is_Pow:
        return to_ball(part.base) ** to_ball(part.exp)
    if name in _FUNCTIONS:
        return getattr(to_ball(part.args[0]), name)()
    raise TypeError(f"cannot prove digits of {describe(part)}; give it as a decimal or a fraction")
