"""Proven bounds on a number."""

import decimal
from dataclasses import dataclass
from fractions import Fraction
from numbers import Rational
from typing import Any, Self

from flint import arb
from mpmath import mpf

from wpca_sym._algebra.balls import precision, to_mpf


@dataclass(frozen=True, repr=False)
class Enclosure:
    """Two `mpmath.mpf` numbers with `lower <= true value <= upper`.

    `x in enclosure` is decided exactly, for an int, a float, a Fraction, or an mpmath or SymPy number.
    """

    lower: mpf
    upper: mpf

    @classmethod
    def around(cls, ball: arb, bits: int) -> Self:
        with precision(bits):
            return cls(to_mpf(ball.lower(), bits, "f"), to_mpf(ball.upper(), bits, "c"))

    def __contains__(self, number: Any) -> bool:
        if getattr(number, "is_number", False):  # mpmath would first round it to its own precision
            import sympy

            from wpca_sym._algebra.zeros import sign

            value = sympy.Rational(number) if number.is_Float else number
            lower, upper = (sympy.Rational(_as_fraction(end)) for end in (self.lower, self.upper))
            return sign(value - lower) >= 0 and sign(upper - value) >= 0
        if isinstance(number, Rational | decimal.Decimal):
            return _as_fraction(self.lower) <= Fraction(number) <= _as_fraction(self.upper)
        return bool(self.lower <= number <= self.upper)

    def to_text(self, digits: int) -> str:
        """The bounds as decimals that are rounded outwards, so that they still hold."""
        lower = _rounded(self.lower, digits, decimal.ROUND_FLOOR)
        upper = _rounded(self.upper, digits, decimal.ROUND_CEILING)
        return f"[{lower:g}, {upper:g}]"

    def __repr__(self) -> str:
        bits = max(end.man.bit_length() for end in (self.lower, self.upper))
        return f"Enclosure{self.to_text(max(15, bits * 3 // 10))}"


def _as_fraction(number: mpf) -> Fraction:
    mantissa, exponent = number.man_exp
    return (-1 if number < 0 else 1) * abs(int(mantissa)) * Fraction(2) ** int(exponent)


def _rounded(number: mpf, digits: int, rounding: str) -> decimal.Decimal:
    ratio = _as_fraction(number)
    return decimal.Context(prec=digits, rounding=rounding).divide(ratio.numerator, ratio.denominator)
