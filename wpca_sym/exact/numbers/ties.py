"""Decide whether α = β for algebraic constants, by the common divisor of the numerators of A and B."""

import sympy
from flint import nmod, nmod_poly

from wpca_sym import formulas
from wpca_sym._algebra.arithmetic import horner
from wpca_sym._algebra.number_fields import Element, NumberField, OutOfReach, as_rational_polynomial
from wpca_sym._algebra.poles import merge_poles
from wpca_sym._algebra.secular_polynomials import numerator_coefficients

MAX_WORK = 400
"""A bound on the field's degree times the number of poles, past which Euclid's algorithm takes minutes."""


def roots_coincide(terms: list[formulas.Term]) -> bool:
    """For terms with positive signal masses. Raises `OutOfReach` outside a modest number field.

    B's roots are real and simple, and β is the only one right of the largest pole. So a monic divisor of
    B's numerator is negative at that pole exactly when β is among its roots.
    """
    field = NumberField(number for term in terms for number in term)
    # Constants of different form may be equal.
    merged = merge_poles((list(map(field.element, term)) for term in terms), lambda a: str(a.polynomial))
    exact_terms = list(map(formulas.Term._make, merged))
    poles = [term.pole for term in exact_terms]

    def is_positive(number: Element) -> bool:
        return bool(number) and field.algebraic(number).is_positive()

    top = poles[0]
    for pole in poles[1:]:
        top = pole if is_positive(pole - top) else top
    one = field.element(sympy.S.One)
    A = numerator_coefficients([term.edge_mass for term in exact_terms], poles, 2, one)
    B = numerator_coefficients([term.signal_mass for term in exact_terms], poles, 1, one)

    if _are_coprime_modulo_a_prime(A, B):
        return False
    work = field.modulus.degree() * len(poles)
    if work > MAX_WORK:
        raise OutOfReach(f"its poles times its constants' degree is {work:,}, and the limit is {MAX_WORK}")
    return is_positive(-horner(_monic_gcd(A, B), top))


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


def _monic_gcd(first: list[Element], second: list[Element]) -> list[Element]:
    """Euclid's algorithm, on coefficients from x⁰ up."""
    one, other = as_rational_polynomial(first), as_rational_polynomial(second)
    if one and other:  # FLINT's own is far quicker, but takes only rationals
        return [Element(coefficient, first[0].modulus) for coefficient in one.gcd(other).coeffs()]
    while second:
        scale = 1 / second[-1]
        second, remainder = [coefficient * scale for coefficient in second], list(first)
        while remainder and (len(remainder) >= len(second) or not remainder[-1]):
            if leading := remainder.pop():
                for place, coefficient in enumerate(second[:-1], len(remainder) + 1 - len(second)):
                    remainder[place] -= leading * coefficient
        first, second = second, remainder
    return first
