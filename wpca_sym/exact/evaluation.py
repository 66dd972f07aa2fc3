"""Run a SymPy formula in another number type."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from flint import arb
from sympy import Expr, Float

from wpca_sym.balls import precision, to_flint, to_mpf
from wpca_sym.scalars import describe

MAX_CANCELLED_BITS = 2**16


def evaluate(formula: Expr, leaf: Callable[[Expr], Any]) -> Any:
    """Do the formula's sums, products and whole powers on what `leaf` gives for its other parts."""
    known: dict[Expr, Any] = {}

    def value(part: Expr) -> Any:
        if part not in known:
            if part.is_Add:
                known[part] = sum(map(value, part.args))
            elif part.is_Mul:
                known[part] = math.prod(map(value, part.args))
            elif part.is_Pow and part.exp.is_Integer:
                known[part] = _power(value(part.base), int(part.exp))
            else:
                known[part] = leaf(part)
        return known[part]

    return value(formula)


def ball(constant: Expr) -> arb:
    """An enclosure at the current precision. A part with its own `ball` method is asked for it."""

    def leaf(part: Expr) -> arb:
        if part.is_Pow:
            return ball(part.base) ** ball(part.exp)
        return part.ball() if hasattr(part, "ball") else arb(to_flint(part))

    return evaluate(constant, leaf)


def tightening_balls(constant: Expr, bits: int = 0) -> Iterator[arb]:
    """Enclosures at a precision that starts above `bits`, and doubles until it is far above."""
    # Precisions are powers of two, so that the many that SymPy asks for share their cached roots.
    working_bits = max(256, 1 << bits.bit_length())
    while working_bits <= 2 * (bits + MAX_CANCELLED_BITS):
        with precision(working_bits):
            enclosure = ball(constant)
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


def _power(base: Any, exponent: int) -> Any:
    """By squaring, because FLINT's own power of a ball around 0 is NaN."""
    if exponent < 0:
        return 1 / _power(base, -exponent)
    if exponent == 1:
        return base
    half = _power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half
