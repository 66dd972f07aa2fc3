"""The phase transition as one polynomial in a model's symbols.

On the threshold α = β, so A and B have a common root, and the resultant of their numerators is 0. It is also
0 where smaller roots meet. So a factor is kept only if, on some line through a generic model, one of its
zeros is a valid model with α = β.
"""

import math
from itertools import cycle, islice

import numpy as np
import sympy
from flint import fmpq_poly
from sympy import Expr, Poly, Symbol

from wpca_sym._algebra.balls import to_flint
from wpca_sym._algebra.generic_points import generic_points
from wpca_sym._algebra.minimal_polynomials import primitive
from wpca_sym._algebra.rational_functions import Field, Polynomial, irreducible_factors
from wpca_sym._algebra.real_root import roots_of
from wpca_sym._algebra.secular_floats import largest_root
from wpca_sym.exact.symbolic.forms import Derivation
from wpca_sym.exact.symbolic_case import SymbolicCase

_MAX_POLES = {1: 40, 2: 16, 3: 8, 4: 5, 5: 4}
"""For each number of symbols, as many as keep the resultant and its factors within seconds. Then 3."""

_X = sympy.Dummy("x")
_TRIES = 60
_TIE = 1e-9


def threshold_polynomial(case: SymbolicCase) -> Poly:
    symbols = case.relevant_to("beta").symbols()
    if not symbols:
        raise ValueError("a threshold polynomial needs a symbol in the model; exact.threshold takes numbers")
    field = Field([_X, *case.entries()])
    for part in field.generators:
        if part.free_symbols and part not in (_X, *case.symbols()):
            raise ValueError(f"{part} is no rational function of symbols; use a symbol in its place")
    factors = (
        irreducible_factors(_vanishing_on_threshold(case, field))
        if case.has_noise() and case.signal_variance
        else []
    )
    true = (factor for factor in factors if _meets_threshold(factor, case, field))
    product = math.prod(true, start=field.context.constant(1))
    polynomial = Poly(field.expanded(product), *symbols).clear_denoms(convert=True)[1].primitive()[1]
    point = next(generic_points(case.symbols(), case.positive()), None)
    if polynomial.is_ground or point is None:
        return polynomial
    is_above = _distance_ratio(case, point) > 1
    return polynomial if bool(polynomial.as_expr().xreplace(point) > 0) == is_above else -polynomial


def zero_on_threshold(case: SymbolicCase) -> Expr:
    """An expression that is 0 on the threshold, and perhaps elsewhere. The entries need not be rational."""
    if not case.has_noise() or case.signal_variance == 0:
        return sympy.S.One
    # With a symbol for each entry, SymPy cannot merge 4^x · 4^x into a part that the field lacks.
    explicit = case if case.is_optimal else case.with_weights(case.weights)
    names = {entry: sympy.Dummy() for entry in explicit.entries() if not entry.is_rational_function()}
    rational = SymbolicCase.from_tuple(explicit.as_tuple().xreplace(names))
    field = Field([_X, *rational.entries()])
    factors = irreducible_factors(_vanishing_on_threshold(rational, field))  # so that zeros are simple
    return sympy.Mul(*map(field.expanded, factors)).xreplace({name: entry for entry, name in names.items()})


def _vanishing_on_threshold(case: SymbolicCase, field: Field) -> Polynomial:
    """The numerator of a margin without roots, or else the resultant of A's and B's numerators."""
    derivation = Derivation(case)
    if case.is_optimal or len(derivation.levels) == 1:
        return field.read(derivation.finish(derivation.margin()).expression()).numerator
    terms = [level.term(case.samples_per_dimension, case.signal_variance) for level in derivation.levels]
    x, place = field.read(_X), field.generators.index(_X)

    def numerator(masses: list[tuple[Expr, Expr]], power: int) -> Polynomial:
        total = x * 0 + 1
        for mass, pole in masses:
            total -= field.read(mass) / (x - field.read(pole)) ** power
        return total.numerator

    A = numerator([(term.edge_mass, term.pole) for term in terms], 2)
    B = numerator([(term.signal_mass, term.pole) for term in terms], 1)
    poles, symbols = len(terms), len(case.symbols())
    if poles > (limit := _MAX_POLES.get(symbols, 3)):
        raise ValueError(
            f"the threshold polynomial in {symbols} symbols takes at most {limit} distinct poles, not "
            f"{poles}; put numbers in place of some symbols"
        )
    return A.resultant(B, place)


def _meets_threshold(factor: Polynomial, case: SymbolicCase, field: Field) -> bool:
    """Whether it vanishes on the threshold of some valid model, sought along lines through generic ones."""
    degrees = dict(zip(field.generators, factor.degrees(), strict=False))
    symbols = [part for part, degree in degrees.items() if degree > 0 and part.free_symbols]
    points = islice(
        cycle(generic_points(case.symbols(), case.positive())), _TRIES if len(case.symbols()) > 1 else 1
    )
    for point, symbol in zip(points, cycle(symbols), strict=False):
        fixed = {other: value for other, value in point.items() if other != symbol}
        values = {
            place: to_flint(sympy.Rational(part.xreplace(fixed).evalf(40)))
            for place, part in enumerate(field.generators)
            if part not in (symbol, _X)
        }
        place = field.generators.index(symbol)
        terms = {int(powers[place]): number for powers, number in factor.subs(values).terms()}
        line = fmpq_poly([terms.get(power, 0) for power in range(max(terms, default=0) + 1)])
        roots = (root for part, _ in primitive(line).factor()[1] for root in roots_of(part, 64))
        candidates = ({**fixed, symbol: sympy.Rational(float(root))} for root in roots)
        if any(abs(_distance_ratio(case, candidate) - 1) < _TIE for candidate in candidates):
            return True
    return False


def _distance_ratio(case: SymbolicCase, point: dict[Symbol, Expr]) -> float:
    """Of β and α from the largest pole, or NaN where the point makes no model."""
    if not all(entry.xreplace(point).is_positive for entry in case.positive()):
        return math.nan
    poles, edge_masses, signal_masses, _ = np.array(case.replaced(point).terms(float)).T
    from_alpha, from_beta = (
        largest_root(masses, poles, k)[1][poles.argmax()]
        for masses, k in ((edge_masses, 2), (signal_masses, 1))
    )
    return from_beta / from_alpha
