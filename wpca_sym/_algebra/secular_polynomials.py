"""The numerator of 1 − Σ mass/(x − pole)^power, which is A for the power 2 and B for the power 1.

One term is taken in at a time. With d = (x − pole)^power, top/bottom − mass/d is
(top d − mass bottom)/(bottom d). If the poles are distinct and no mass is 0, that stays in lowest terms.
"""

from collections.abc import Iterable
from typing import Any

import sympy
from flint import fmpq, fmpq_poly, fmpz_poly
from sympy import Expr, Poly, S, Symbol

from wpca_sym._algebra.balls import to_flint
from wpca_sym._algebra.minimal_polynomials import primitive
from wpca_sym._algebra.poles import merge_poles
from wpca_sym._support.scalars import is_symbolic

MAX_EXPANSION = 700
"""A bound on poles² × symbols, counting the poles with symbols, for an expanded polynomial."""


def numerator(masses: list[Expr], poles: list[Expr], power: int, x: Symbol, scale: Expr = S.One) -> Poly:
    """In lowest terms, with its roots multiplied by `scale`, which comes last because it can be very long.

    Poles that differ only in form merge here, in the domain.
    """
    _check_expansion([scale * pole for pole in poles])
    numbers = [scale, *masses, *poles]
    # SymPy finds no number field for a RealRoot.
    extension = not any(number.has(sympy.CRootOf) for number in numbers)
    domain, (factor, *elements) = sympy.construct_domain(numbers, field=True, extension=extension or None)
    terms = zip(elements[len(masses) :], elements[: len(masses)], strict=True)
    merged = dict(merge_poles(term for term in terms if term[1]))
    coefficients = numerator_coefficients(list(merged.values()), list(merged), power, domain.one)
    return Poly([number * factor**k for k, number in enumerate(reversed(coefficients))], x, domain=domain)


def integer_numerator(masses: Iterable[Expr], poles: Iterable[Expr], power: int) -> fmpz_poly:
    """In lowest terms, for rational masses and distinct rational poles."""
    terms = {to_flint(pole): to_flint(mass) for mass, pole in zip(masses, poles, strict=True) if mass}
    return primitive(fmpq_poly(numerator_coefficients(list(terms.values()), list(terms), power, fmpq(1))))


def numerator_coefficients(masses: list[Any], poles: list[Any], power: int, one: Any) -> list[Any]:
    """From x⁰ up, in the number type of `one`."""
    zero = one - one

    def times_distance(coefficients: list[Any], pole: Any) -> list[Any]:
        for _ in range(power):
            pairs = zip([zero, *coefficients], [*coefficients, zero], strict=True)
            coefficients = [shifted - pole * kept for shifted, kept in pairs]
        return coefficients

    top = bottom = [one]
    for mass, pole in zip(masses, poles, strict=True):
        pairs = zip(times_distance(top, pole), bottom + [zero] * power, strict=True)
        top, bottom = [first - mass * second for first, second in pairs], times_distance(bottom, pole)
    return top


def _check_expansion(poles: list[Expr]) -> None:
    symbolic = list(filter(is_symbolic, poles))
    symbols = set().union(*(pole.free_symbols for pole in symbolic))
    # Every step on fractions needs a greatest common divisor.
    has_fractions = any(is_symbolic(sympy.denom(pole)) for pole in symbolic)
    limit = MAX_EXPANSION // 28 if has_fractions else MAX_EXPANSION
    if len(symbolic) ** 2 * len(symbols) > limit:
        raise ValueError(
            f"{len(symbolic)} poles in {len(symbols)} symbols are too many to expand: the limit on "
            f"poles² × symbols is {limit}; exact.rational_functions and exact.closed_form take more"
        )
