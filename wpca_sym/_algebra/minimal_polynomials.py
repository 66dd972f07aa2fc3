"""The minimal polynomial of y = top(θ)/bottom(θ), where θ is a root of an irreducible `modulus`.

Up to a constant, the resultant Res(modulus, y bottom − top) is the product of y − top(θᵢ)/bottom(θᵢ) over all
the roots θᵢ. That is a power of the minimal polynomial, which is therefore its square-free part. Degrees 1
and 2 have a far quicker test: a linear relation among 1, y and y², modulo the modulus.
"""

from flint import fmpq_poly, fmpz_mat, fmpz_poly, nmod_mat, nmod_poly

from wpca_sym._algebra.resultants import resultant, resultant_bits

MAX_WORK = 3 * 10**9
"""A bound on a resultant's bits × the microseconds for each prime, which keeps it within about a minute."""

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


def minimal_polynomial(top: fmpz_poly, bottom: fmpz_poly, modulus: fmpz_poly) -> fmpz_poly:
    """Of top/bottom at a root of the irreducible `modulus`."""
    degree, bits = modulus.degree(), resultant_bits(top, bottom, modulus)
    input_bits = sum(each.length() * each.height_bits() for each in (top, bottom, modulus))
    if bits * (degree**1.5 + input_bits / 12_000) > MAX_WORK:
        raise ValueError(
            f"this exact number has degree {degree} and coefficients of about {bits * 3 // 10:,} digits, "
            "which is past the size limit; use fewer groups or shorter numbers, or wpca_sym.precise"
        )
    product = primitive(resultant(top, bottom, modulus))
    return primitive(product // product.gcd(product.derivative()))


def _relation(powers: list[fmpq_poly]) -> fmpz_poly | None:
    """The integer coefficients of a combination of these polynomials that vanishes, if there is one."""
    rows = range(max(power.length() for power in powers))
    kernel, nullity = fmpz_mat([[power.numer()[row] for power in powers] for row in rows]).nullspace()
    if not nullity:
        return None
    return primitive(fmpz_poly([kernel[column, 0] * power.denom() for column, power in enumerate(powers)]))
