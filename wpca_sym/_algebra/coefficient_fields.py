"""The fields in which the coefficients of a series are worked out. Each can tell whether one is 0."""

from collections.abc import Sequence
from functools import cache

from sympy import Expr, Symbol

from wpca_sym._algebra.balls import precision, to_ball
from wpca_sym._algebra.number_fields import Element, NumberField, OutOfReach
from wpca_sym._algebra.rational_functions import Field, Ratio, enclose

_BITS = 4096
_MAX_JOINED_DEGREE = 12
"""Past this, writing out a number in several roots takes minutes, so each root is kept as a symbol."""


def field_of(parts: Sequence[Expr], point: dict[Symbol, Expr]) -> "InNumbers | InSymbols":
    """A field that holds the parts. `point` gives generic values for their symbols."""
    try:
        return InSymbols(parts, point) if any(part.free_symbols for part in parts) else InNumbers(parts)
    except OutOfReach:
        return InSymbols(parts, point)


class InNumbers:
    """Algebraic numbers, in which 0 has one form."""

    def __init__(self, parts: Sequence[Expr]) -> None:
        self._field = NumberField(parts, _MAX_JOINED_DEGREE)
        self.read = self._field.element

    def write(self, coefficient: Element) -> Expr:
        return self._field.algebraic(coefficient).to_sympy()

    def vanishes(self, coefficient: Element) -> bool:
        return not coefficient


class InSymbols:
    """Rational functions of symbols, constants and roots. Only a value shows the relations between them."""

    def __init__(self, parts: Sequence[Expr], point: dict[Symbol, Expr]) -> None:
        self._field = Field(parts)
        self.read = self._field.read
        self._value = cache(lambda place, bits: to_ball(self._field.generators[place].xreplace(point)))

    def write(self, coefficient: Ratio) -> Expr:
        return self._field.write(coefficient)

    def vanishes(self, coefficient: Ratio) -> bool:
        """Whether it cancels in over a thousand digits at the generic point."""
        polynomial = coefficient.numerator
        degrees = zip(self._field.generators, polynomial.degrees(), strict=False)
        if all(part.is_Symbol for part, degree in degrees if degree > 0):
            return polynomial.is_zero()
        # Long coefficients can cancel by chance in several times their own length.
        height = max(number.height_bits() for number in polynomial.coeffs())
        bits = _BITS << (4 * height // _BITS).bit_length()
        with precision(bits):
            return enclose(polynomial, lambda place: self._value(place, bits)).contains(0)
