"""The groups that carry noise, in SymPy numbers, and what follows from them by algebra alone."""

from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import sympy
from flint import acb, acb_poly, arb
from sympy import Expr, Poly, Symbol

from wpca_sym import formulas
from wpca_sym._algebra.algebraic import Algebraic
from wpca_sym._algebra.balls import refine, to_ball, to_flint
from wpca_sym._algebra.conversion import to_sympy
from wpca_sym._algebra.poles import merge_poles
from wpca_sym._algebra.real_root import roots_of
from wpca_sym._algebra.secular_polynomials import integer_numerator, numerator, numerator_coefficients
from wpca_sym._algebra.zeros import is_zero, sign
from wpca_sym._support.scalars import is_symbolic
from wpca_sym.cases import Case

MAX_POLES = 100
MAX_DIGITS = 20_000
"""In the poles and their sizes together."""
MAX_RESULT_DIGITS = 200_000


class Turn(NamedTuple):
    """A real root of A. It is an edge, unless it is double: there two pieces touch."""

    root: Algebraic
    eigenvalue: Algebraic
    is_edge: bool


def terms_of(sizes: Any, poles: Any) -> list[formulas.Term]:
    return [formulas.term(1, size, pole, 0, 1) for size, pole in zip(sizes, poles, strict=True)]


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

    def eigenvalue(self, x: Any, convert: Any) -> Any:
        """At a point x, in the number type that `convert` returns."""
        terms = terms_of(map(convert, self.sizes), map(convert, self.poles))
        return formulas.eigenvalue(x, formulas.Point(x, terms, 1).C, convert(1 / self.unit))

    def check_power(self, power: int, subject: str) -> None:
        """Refuse a result that has this power of the model's numbers in it, if it would be too long."""
        if (digits := power * _digits(*self.poles, self.unit)) > MAX_RESULT_DIGITS:
            raise ValueError(
                f"{subject} would have numbers of about {digits:,} digits, and the limit is "
                f"{MAX_RESULT_DIGITS:,}; use fewer groups or shorter numbers"
            )

    def polynomial(self, x: Symbol, z: Symbol) -> Poly:
        """The numerator of x C(x) − c z."""
        if taken := {x.name, z.name} & {
            s.name for s in sympy.Tuple(*self.poles, *self.sizes, self.unit).free_symbols
        }:
            raise ValueError(
                f"the model already has a symbol named {min(taken)}; pass other symbols as x and z"
            )
        self.check_power(len(self.poles), "the polynomial")
        masses = [-term.noise_mass for term in terms_of(self.sizes, self.poles)]
        top, bottom = numerator(masses, self.poles, 1, x, self.scale), Poly(1, x)
        for pole in self.poles:
            bottom *= Poly(x - self.scale * pole, x)
        return Poly(x, x, z) * top - Poly(self.samples_per_dimension * z, x, z) * bottom

    def level(self, x: arb) -> Expr | None:
        """The distribution at a positive eigenvalue outside the bulk, if its root is tight enough."""
        distances = [x, *(x - to_flint(pole) for pole in self.poles)]
        if any(distance.contains(0) for distance in distances):
            return None
        above = (size for size, distance in zip(self.sizes, distances[1:], strict=True) if distance < 0)
        return 1 - sympy.Add(*above) if x > 0 else sympy.S.Zero

    @cached_property
    def turns(self) -> list[Turn]:
        """In ascending order, for rational numbers."""
        _, factors = integer_numerator(self._edge_masses, self.poles, 2).factor()
        turns = [
            Turn(
                Algebraic(factor, lambda x, _: x, place),
                Algebraic(factor, self.eigenvalue, place),
                power == 1,
            )
            for factor, power in factors
            for place in range(len(roots_of(factor, 256)))
        ]

        def in_proven_order(bits: int) -> list[Turn] | None:
            ordered = sorted(turns, key=lambda turn: turn.root.ball(bits).mid())
            balls = (turn.root.ball(bits) for turn in ordered)
            return ordered if all(left < right for left, right in pairwise(balls)) else None

        return refine(in_proven_order)

    def edge_roots(self, bits: int) -> list[arb] | None:
        """The roots at which A changes sign, in ascending order, or None if this precision is too low."""
        if self.is_rational:
            return [turn.root.ball(bits) for turn in self.turns if turn.is_edge]
        masses, poles = ([acb(to_ball(x)) for x in numbers] for numbers in (self._edge_masses, self.poles))
        try:
            roots = acb_poly(numerator_coefficients(masses, poles, 2, acb(1))).roots(
                arb(2) ** (-bits // 2), bits
            )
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
