"""An algebraic number, held as a formula in a real root θ of an irreducible polynomial.

The formula is a function that uses only + − * /, so it runs in whichever number type a question needs:

- on a ball around θ, it gives digits and signs;
- on the rational function x, it gives top(θ)/bottom(θ), and from that the minimal polynomial;
- on θ as a SymPy number, it gives an expression, for when the minimal polynomial is too long to print.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy
from flint import arb, fmpq, fmpq_poly, fmpz_poly
from sympy import Expr

from wpca_sym._algebra import minimal_polynomials
from wpca_sym._algebra.balls import place_among, precision, refine, sign_of, to_flint
from wpca_sym._algebra.rational_functions import Ratio
from wpca_sym._algebra.real_root import RealRoot, roots_of
from wpca_sym._algebra.resultants import resultant_bits

Formula = Callable[[Any, Callable[[Expr], Any]], Any]
"""A function of the root, and of a function that turns SymPy rationals into the root's number type."""

# sympy.N makes up for some cancellation, but gives up on deep or nested cancellation without saying so.
_MAX_CANCELLED_BITS = 40
_SHORT_BITS = 2500
# SymPy tries to factor a radicand at each use, which takes seconds for longer ones.
_MAX_RADICAND_BITS = 1500


@dataclass(frozen=True)
class Algebraic:
    """The value of `formula` at a real root, by default the largest, of the irreducible `modulus`."""

    modulus: fmpz_poly
    formula: Formula
    place: int = -1

    @classmethod
    def root(cls, modulus: fmpz_poly, place: int = -1) -> "Algebraic":
        """The root itself. Its place counts the real roots in ascending order."""
        return cls(modulus, lambda root, _: root, place)

    @classmethod
    def rational(cls, value: Expr) -> "Algebraic":
        return cls.root(fmpz_poly([-value.p, value.q]))

    def ball(self, bits: int) -> arb:
        """An enclosure, from one of the root that has `bits` bits."""
        with precision(bits):
            return self.formula(+roots_of(self.modulus, bits)[self.place], to_flint)

    def is_positive(self) -> bool:
        """For a number that is known not to be 0."""
        return refine(lambda bits: sign_of(self.ball(bits))) > 0

    @cached_property
    def minimal_polynomial(self) -> fmpz_poly:
        return self._low_degree_polynomial or minimal_polynomials.minimal_polynomial(
            *self._quotient, self.modulus
        )

    @property
    def has_low_degree(self) -> bool:
        return bool(self._low_degree_polynomial)

    @property
    def is_short(self) -> bool:
        """Whether its own polynomial is short enough to print."""
        return self.has_low_degree or resultant_bits(*self._quotient, self.modulus) <= _SHORT_BITS

    def to_sympy(self) -> Expr:
        """A rational, a square root, or the root of its own polynomial. A long one stays a formula."""
        if not self.is_short and is_safe_to_round(self.ball(256)):
            root = RealRoot.of(self.modulus, self.place % len(roots_of(self.modulus, 256)))
            return self.formula(root, lambda number: number)
        polynomial = self.minimal_polynomial
        if polynomial.degree() == 1:
            return sympy.Rational(int(-polynomial[0]), int(polynomial[1]))
        if polynomial.degree() == 2:
            # Every quadratic in one field has the same radicand, apart from a square, which may be long.
            radicand = min(_discriminant(p) for p in (polynomial, self.modulus) if p.degree() == 2)
            if radicand.bit_length() <= _MAX_RADICAND_BITS:
                larger = self._exceeds(fmpq(-polynomial[1], 2 * polynomial[2]))
                with suppress(ValueError):  # SymPy 1.14's sqrt raises on two long factors that nearly agree
                    return _quadratic_root(polynomial, radicand, larger=larger)
        return RealRoot.of(polynomial, self._index())

    @cached_property
    def _quotient(self) -> tuple[fmpz_poly, fmpz_poly]:
        """The formula as top(θ)/bottom(θ), in coprime integer polynomials."""
        ratio = self.formula(Ratio(fmpq_poly([0, 1])), to_flint)
        top, bottom = ratio.numerator, ratio.denominator
        scale = top.denom().lcm(bottom.denom())
        return (top * scale).numer(), (bottom * scale).numer()

    @cached_property
    def _low_degree_polynomial(self) -> fmpz_poly | None:
        return minimal_polynomials.low_degree_polynomial(*self._quotient, self.modulus)

    def _exceeds(self, bound: fmpq) -> bool:
        return Algebraic(
            self.modulus, lambda root, convert: self.formula(root, convert) - bound, self.place
        ).is_positive()

    def _index(self) -> int:
        """Its place among the real roots of its minimal polynomial, which is often not the last."""
        return refine(lambda bits: place_among(self.ball(bits), roots_of(self.minimal_polynomial, bits)))


def is_safe_to_round(ball_from_256_bits: arb) -> bool:
    """Whether the formula that gave this ball cancels so little that `sympy.N` can be trusted with it."""
    return ball_from_256_bits.rel_accuracy_bits() > 256 - _MAX_CANCELLED_BITS


def _discriminant(quadratic: fmpz_poly) -> int:
    return int(quadratic[1] ** 2 - 4 * quadratic[2] * quadratic[0])


def _quadratic_root(polynomial: fmpz_poly, radicand: int, *, larger: bool) -> Expr:
    """centre ± offset, or the product of the roots over the other root where that sum would cancel."""
    constant, linear, leading = map(int, polynomial.coeffs())
    centre, product = sympy.Rational(-linear, 2 * leading), sympy.Rational(constant, leading)
    multiple = sympy.Rational(math.isqrt(_discriminant(polynomial) * radicand), 2 * leading * radicand)
    offset = sympy.sqrt(radicand) * (multiple if larger else -multiple)
    has_opposite_signs = larger != (linear < 0)
    if has_opposite_signs and abs(product) * 2**_MAX_CANCELLED_BITS < centre**2:
        return product / (centre - offset)
    return centre + offset
