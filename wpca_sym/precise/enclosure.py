"""Proven bounds on a number."""

import decimal
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import mpmath
from flint import arb

from wpca_sym._algebra.balls import precision, to_mpf


@dataclass(frozen=True, repr=False)
class Enclosure:
    """Two `mpmath.mpf` numbers with `lower <= true value <= upper`.

    `x in enclosure` is decided exactly, for an int, a float, a Fraction or an mpmath number.
    """

    lower: Any
    upper: Any

    @classmethod
    def around(cls, ball: arb, bits: int) -> Self:
        with precision(bits):
            return cls(to_mpf(ball.lower(), bits, "f"), to_mpf(ball.upper(), bits, "c"))

    def __contains__(self, number: Any) -> bool:
        if isinstance(number, Fraction):
            lower, upper = (
                mpmath.fmul(end, number.denominator, exact=True) for end in (self.lower, self.upper)
            )
            return lower <= number.numerator <= upper
        return bool(self.lower <= number <= self.upper)

    def to_text(self, digits: int) -> str:
        """The bounds as decimals that are rounded outwards, so that they still hold."""
        lower = _rounded(self.lower, digits, decimal.ROUND_FLOOR)
        upper = _rounded(self.upper, digits, decimal.ROUND_CEILING)
        return f"[{lower:g}, {upper:g}]"

    def __repr__(self) -> str:
        bits = max(end.man.bit_length() for end in (self.lower, self.upper))
        return f"Enclosure{self.to_text(max(15, bits * 3 // 10))}"


def _rounded(number: Any, digits: int, rounding: str) -> decimal.Decimal:
    mantissa, exponent = number.man_exp
    ratio = int(mantissa) * Fraction(2) ** exponent
    return decimal.Context(prec=digits, rounding=rounding).divide(ratio.numerator, ratio.denominator)
