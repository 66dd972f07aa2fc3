"""Decide whether α = β exactly, which no precision can."""

import zlib

import sympy
from flint import fmpq_poly, nmod, nmod_poly
from sympy import Expr

from wpca_sym import formulas
from wpca_sym.exact.evaluation import to_float
from wpca_sym.exact.number_fields import (
    Element,
    NumberField,
    OutOfReach,
    is_algebraic_atom,
    numerator_coefficients,
)

MAX_WORK = 400
"""A bound on the field's degree times the number of poles, past which Euclid's algorithm takes minutes."""

_STAND_IN_DENOMINATOR = 2**127 - 1


def roots_coincide(terms: list[formulas.Term]) -> bool:
    """For terms in constants, with positive signal masses.

    B's roots are real and simple, and β is the only one right of the largest pole. So a monic divisor of
    B's numerator is negative at that pole exactly when β is among its roots.
    """
    terms = [formulas.Term(*map(_with_stand_ins, term)) for term in terms]
    field = NumberField(number for term in terms for number in term)
    exact_terms = _merged([formulas.Term(*map(field.element, term)) for term in terms])
    poles = [term.pole for term in exact_terms]

    def is_positive(number: Element) -> bool:
        return bool(number) and field.algebraic(number).is_positive()

    top = poles[0]
    for pole in poles[1:]:
        top = pole if is_positive(pole - top) else top
    A = numerator_coefficients([term.edge_mass for term in exact_terms], poles, 2)
    B = numerator_coefficients([term.signal_mass for term in exact_terms], poles, 1)

    if _are_coprime_modulo_a_prime(A, B):
        return False
    # A long critical signal variance is a formula in α itself, and then there is nothing to search for.
    theta = field.element(field.theta)
    if not _value(A, theta) and is_positive(theta - top):
        return not _value(B, theta)
    if (work := field.modulus.degree() * len(poles)) > MAX_WORK:
        raise OutOfReach(
            f"this case may be exactly on the threshold, but its groups times its constants' degree is "
            f"{work:,}, and the limit for deciding that is {MAX_WORK}; give the constants as fractions"
        )
    return is_positive(_value(_monic_gcd(A, B), top) * -1)


def _with_stand_ins(constant: Expr) -> Expr:
    """Put a nearby fraction, with a huge prime denominator, in place of each constant such as π.

    No polynomial vanishes at such a constant, so a tie holds for all values near it, or only at a few
    algebraic ones that are not the constant.
    """
    if constant.is_Rational:
        return constant
    if isinstance(constant, sympy.exp) and constant.exp.is_Rational:
        return _with_stand_ins(sympy.E) ** constant.exp
    is_root = (constant.is_Pow and constant.exp.is_Rational) or hasattr(constant, "ball")
    if is_root or isinstance(constant, sympy.Add | sympy.Mul | sympy.Tuple):
        return constant.func(*map(_with_stand_ins, constant.args))
    if is_algebraic_atom(constant):
        return constant
    offset = 1 + zlib.crc32(str(constant).encode())  # so that constants which nearly agree stay different
    return sympy.Rational(to_float(constant, 128)) * (1 + sympy.Rational(offset, _STAND_IN_DENOMINATOR))


def _merged(terms: list[formulas.Term]) -> list[formulas.Term]:
    """One term for each pole, since constants of different form may be equal."""
    by_pole: dict[tuple, formulas.Term] = {}
    for term in terms:
        key = tuple(term.pole.polynomial.coeffs())
        masses = by_pole.get(key, (0, 0, 0, 0))[1:]
        by_pole[key] = formulas.Term(
            term.pole, *(new + old for new, old in zip(term[1:], masses, strict=True))
        )
    return list(by_pole.values())


def _are_coprime_modulo_a_prime(first: list[Element], second: list[Element]) -> bool:
    """A quick proof that two monic polynomials share no root, with θ sent to a root modulo the prime."""
    polynomials = [first[0].modulus, *(coefficient.polynomial for coefficient in (*first, *second))]
    prime = 2**62
    while True:
        prime = sympy.nextprime(prime)
        if any(polynomial.denom() % prime == 0 for polynomial in polynomials):
            continue
        modulus, *images = (nmod_poly(p.numer(), prime) * (1 / nmod(p.denom(), prime)) for p in polynomials)
        if modulus.degree() == polynomials[0].degree() and (roots := modulus.roots()):
            values = [image(roots[0][0]) for image in images]
            return nmod_poly(values[: len(first)], prime).gcd(nmod_poly(values[len(first) :], prime)) == 1


def _value(coefficients: list[Element], x: Element) -> Element:
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def _monic_gcd(first: list[Element], second: list[Element]) -> list[Element]:
    modulus = first[0].modulus
    if modulus.degree() == 1:  # FLINT's own is far quicker, but takes only rationals
        one, other = (fmpq_poly([c.polynomial[0] for c in coefficients]) for coefficients in (first, second))
        return [Element(coefficient, modulus) for coefficient in one.gcd(other).coeffs()]
    while second:
        scale = 1 / second[-1]
        second, remainder = [coefficient * scale for coefficient in second], list(first)
        while remainder and (len(remainder) >= len(second) or not remainder[-1]):
            if leading := remainder.pop():
                for place, coefficient in enumerate(second[:-1], len(remainder) + 1 - len(second)):
                    remainder[place] -= leading * coefficient
        first, second = second, remainder
    return first
