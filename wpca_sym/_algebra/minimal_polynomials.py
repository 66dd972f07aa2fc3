"""The minimal polynomial of y = top(θ)/bottom(θ), where θ is a root of an irreducible `modulus`.

Up to a constant, the resultant Res(modulus, y bottom − top) is the product of y − top(θᵢ)/bottom(θᵢ) over all
the roots θᵢ. That is a power of the minimal polynomial, which is therefore its square-free part. Degrees 1
and 2 have a far quicker test: a linear relation among 1, y and y², modulo the modulus.
"""

from itertools import pairwise

from flint import fmpq, fmpq_poly, fmpz, fmpz_mat, fmpz_poly, nmod_mat, nmod_poly

MAX_WORK = 3 * 10**9
"""A bound on degree² × bits of a resultant, which keeps a minimal polynomial within about a minute."""

_PRIME = 2**61 - 1


def primitive(polynomial: fmpq_poly | fmpz_poly) -> fmpz_poly:
    """The multiple with coprime integer coefficients that leads with a positive one."""
    integral = fmpq_poly(polynomial).numer()
    content = integral.content()
    return integral // (content if integral.leading_coefficient() > 0 else -content)


def low_degree_polynomial(top: fmpz_poly, bottom: fmpz_poly, modulus: fmpz_poly) -> fmpz_poly | None:
    """The minimal polynomial of top/bottom at a root of the irreducible `modulus`, if of degree 1 or 2."""
    # Remainders over the rationals grow very long. What is independent modulo a prime is so without it.
    n, d, image = (nmod_poly(polynomial, _PRIME) for polynomial in (top, bottom, modulus))
    if image.degree() == modulus.degree() > 2:
        powers = [d * d % image, n * d % image, n * n % image]
        if nmod_mat([[power[at] for at in range(image.degree())] for power in powers], _PRIME).rank() == 3:
            return None
    n, d = fmpq_poly(top) % modulus, fmpq_poly(bottom) % modulus
    return _relation([d, n]) or _relation([d * d % modulus, n * d % modulus, n * n % modulus])


def resultant_bits(top: fmpz_poly, bottom: fmpz_poly, modulus: fmpz_poly) -> int:
    """About how long the resultant's coefficients are, before their common factor is removed."""
    degree, height = max(top.degree(), bottom.degree()), max(top.height_bits(), bottom.height_bits())
    return modulus.degree() * height + degree * modulus.height_bits()


def minimal_polynomial(top: fmpz_poly, bottom: fmpz_poly, modulus: fmpz_poly) -> fmpz_poly:
    """Of top/bottom at a root of the irreducible `modulus`.

    Interpolating from integer resultants is far quicker than one resultant in two variables.
    """
    degree, top_degree = modulus.degree(), max(top.degree(), bottom.degree())
    if degree * top_degree * resultant_bits(top, bottom, modulus) > MAX_WORK:
        raise ValueError(
            f"this exact number has degree {degree} and coefficients of about "
            f"{resultant_bits(top, bottom, modulus) * 3 // 10:,} digits, which is past the size limit; "
            "use fewer groups or shorter numbers, or wpca_sym.precise"
        )
    values = []
    for y in range(degree + 1):
        factor = y * bottom - top
        # The resultant carries one leading coefficient for each degree, and this y may have lost some.
        values.append(
            modulus.resultant(factor) * modulus.leading_coefficient() ** (top_degree - factor.degree())
        )
    product = primitive(_interpolate(values))
    return primitive(product // product.gcd(product.derivative()))


def _relation(powers: list[fmpq_poly]) -> fmpz_poly | None:
    """The integer coefficients of a combination of these polynomials that vanishes, if there is one."""
    rows = range(max(power.length() for power in powers))
    kernel, nullity = fmpz_mat([[power.numer()[row] for power in powers] for row in rows]).nullspace()
    if not nullity:
        return None
    return primitive(fmpz_poly([kernel[column, 0] * power.denom() for column, power in enumerate(powers)]))


def _interpolate(values: list[fmpz]) -> fmpq_poly:
    """The polynomial with these values at 0, 1, 2 ..., by Newton's forward differences."""
    differences = []
    while values:
        differences.append(values[0])
        values = [after - before for before, after in pairwise(values)]
    polynomial = fmpq_poly(0)
    for order, difference in reversed(list(enumerate(differences))):
        polynomial = polynomial * fmpq_poly([-order, 1]) * fmpq(1, order + 1) + difference
    return polynomial
