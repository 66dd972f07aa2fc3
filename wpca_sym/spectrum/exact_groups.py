"""The groups that carry noise, in SymPy numbers, and what follows from them by algebra alone."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

import sympy
from flint import acb, acb_poly, arb
from sympy import Expr, Poly, Symbol

from wpca_sym import formulas
from wpca_sym._algebra.algebraic import Algebraic
from wpca_sym._algebra.balls import precision, refine, to_ball, to_flint
from wpca_sym._algebra.conversion import to_sympy
from wpca_sym._algebra.poles import merge_poles
from wpca_sym._algebra.real_root import roots_of
from wpca_sym._algebra.secular_polynomials import integer_numerator, numerator, numerator_coefficients
from wpca_sym._algebra.zeros import is_zero, sign
from wpca_sym._support.scalars import is_symbolic
from wpca_sym.cases import Case
from wpca_sym.spectrum.equations import terms_of
from wpca_sym.spectrum.upper_root import enclose_root

T = TypeVar("T", bound=formulas.Number)

MAX_POLES = 100
MAX_DIGITS = 20_000
"""In the poles and their sizes together."""
MAX_RESULT_DIGITS = 200_000


class CriticalPoint(NamedTuple):
    """A real root of A, the slope of x C(x). It gives an edge, unless it is double, where pieces touch."""

    root: Algebraic
    eigenvalue: Algebraic
    is_edge: bool


class ExactGroups:
    """Distinct positive poles with their sizes c p. The weights are not scaled, so z is `unit` × x C(x)."""

    def __init__(self, case: Case) -> None:
        self.case, c = case, case.samples_per_dimension
        merged = merge_poles((w * v, c * p) for p, v, w in case.weighted_groups() if v != 0)
        if len(merged) > MAX_POLES:
            raise ValueError(
                f"digits, exact results and polynomials take at most {MAX_POLES} groups with distinct "
                f"weight × noise variance, not {len(merged):,}; floats take any number"
            )
        self.poles, self.sizes = ([to_sympy(group[column]) for group in merged] for column in (0, 1))
        self.samples_per_dimension, self.scale = to_sympy(c), case.weight_scale(to_sympy)
        self.unit = self.scale / self.samples_per_dimension
        numbers = sympy.Tuple(*self.poles, *self.sizes)
        if (digits := _digits(*numbers)) > MAX_DIGITS:
            raise ValueError(
                f"this model's fractions have about {digits:,} digits in all, and the limit for its "
                f"spectrum is {MAX_DIGITS:,}; use shorter numbers, or floats"
            )
        self.is_rational = all(number.is_Rational for number in (*numbers, self.unit))
        spare = sympy.cancel(1 - sympy.Add(*self.sizes))
        self.spare = sympy.S.Zero if not is_symbolic(spare) and is_zero(spare) else spare
        """1 − Σ c p, the share of the dimensions that the noisy samples cannot fill."""

    @cached_property
    def mass_at_zero(self) -> Expr:
        if is_symbolic(self.spare):
            return sympy.Max(0, self.spare)
        return self.spare if sign(self.spare) > 0 else sympy.S.Zero

    @property
    def density_at_zero(self) -> Expr:
        """The bulk starts at 0, with a density like 1/√z, just if the noisy samples equal the dimensions."""
        return sympy.Piecewise((sympy.oo, sympy.Eq(self.spare, 0)), (0, True))

    def numbers(self, convert: Callable[[Expr], T]) -> tuple[list[T], list[T], T]:
        """The sizes, the poles and the unit, in another number type."""
        return list(map(convert, self.sizes)), list(map(convert, self.poles)), convert(self.unit)

    def eigenvalue(self, x: T, convert: Callable[[Expr], T]) -> T:
        """At a point x, in the number type that `convert` returns."""
        terms = terms_of(map(convert, self.sizes), map(convert, self.poles))
        return formulas.eigenvalue(x, formulas.Point(x, terms, 1).C, convert(1 / self.unit))

    def root(self, z: acb) -> acb:
        """The x of an eigenvalue on or above the real line, or NaN if the precision is too low."""
        sizes, poles, unit = self.numbers(to_ball)
        return enclose_root(sizes, poles, z / unit) if poles else z / unit

    def check_power(self, power: int, subject: str) -> None:
        """Refuse a result that has this power of the model's numbers in it, if it would be too long."""
        if (digits := power * _digits(*self.poles, self.unit)) > MAX_RESULT_DIGITS:
            raise ValueError(
                f"{subject} would have numbers of about {digits:,} digits, and the limit is "
                f"{MAX_RESULT_DIGITS:,}; use fewer groups or shorter numbers"
            )

    def polynomial(self, x: Symbol, z: Symbol) -> Poly:
        """The numerator of x C(x) − c z."""
        symbols = sympy.Tuple(*self.poles, *self.sizes, self.unit).free_symbols
        if taken := {x.name, z.name} & {symbol.name for symbol in symbols}:
            raise ValueError(
                f"the model already has a symbol named {min(taken)}; pass other symbols as x and z"
            )
        self.check_power(len(self.poles), "the polynomial")
        masses = [-term.noise_mass for term in terms_of(self.sizes, self.poles)]
        top, bottom = numerator(masses, self.poles, 1, x, self.scale), Poly(1, x)
        for pole in self.poles:
            bottom *= Poly(x - self.scale * pole, x)
        return Poly(x, x, z) * top - Poly(self.samples_per_dimension * z, x, z) * bottom

    def plateau(self, x: arb) -> Expr | None:
        """The distribution at the eigenvalue of a real root x, or None if x may be on either side of a pole.

        The eigenvalues above a gap are those of the groups whose poles lie above x.
        """
        distances = [x - to_flint(pole) for pole in self.poles]
        if any(distance.contains(0) for distance in (x, *distances)):
            return None
        above = (size for size, distance in zip(self.sizes, distances, strict=True) if distance < 0)
        return 1 - sympy.Add(*above) if x > 0 else sympy.S.Zero

    @cached_property
    def critical_points(self) -> list[CriticalPoint]:
        """In ascending order, for rational numbers."""
        _, factors = integer_numerator(self._edge_masses, self.poles, 2).factor()
        points = [
            CriticalPoint(
                Algebraic.root(factor, place), Algebraic(factor, self.eigenvalue, place), power == 1
            )
            for factor, power in factors
            for place in range(len(roots_of(factor, 256)))
        ]

        def in_proven_order(bits: int) -> list[CriticalPoint] | None:
            ordered = sorted(points, key=lambda point: point.root.ball(bits).mid())
            balls = (point.root.ball(bits) for point in ordered)
            return ordered if all(left < right for left, right in pairwise(balls)) else None

        return refine(in_proven_order)

    def critical_point_at(self, z: Expr) -> CriticalPoint | None:
        """The one that has this eigenvalue. Its root is multiple, so no precision would enclose it."""
        if not (self.is_rational and z.is_real):
            return None
        with precision(256):
            ball = to_ball(z)
        close = (point for point in self.critical_points if point.eigenvalue.ball(256).overlaps(ball))
        return next((point for point in close if is_zero(point.eigenvalue.to_sympy() - z)), None)

    def edge_roots(self, bits: int) -> list[arb] | None:
        """The roots at which A changes sign, in ascending order, or None if this precision is too low."""
        if self.is_rational:
            return [point.root.ball(bits) for point in self.critical_points if point.is_edge]
        masses, poles = ([acb(to_ball(x)) for x in numbers] for numbers in (self._edge_masses, self.poles))
        A = acb_poly(numerator_coefficients(masses, poles, 2, acb(1)))
        try:
            roots = A.roots(arb(2) ** (-bits // 2), bits)
        except ValueError:
            return None
        real = [root for root in roots if root.imag.contains(0)]
        # A root's conjugate is a root too, so it is real if its mirror image meets no other.
        if any(sum(root.conjugate().overlaps(other) for other in roots) > 1 for root in real):
            return None
        found = sorted((root.real for root in real), key=arb.mid)
        return [arb(0), *found[1:]] if self.spare == 0 else found

    @property
    def _edge_masses(self) -> list[Expr]:
        return [term.edge_mass for term in terms_of(self.sizes, self.poles)]


def _digits(*numbers: Expr) -> int:
    rationals = sympy.Tuple(*numbers).atoms(sympy.Rational)
    return sum(number.p.bit_length() + number.q.bit_length() for number in rationals) * 3 // 10
