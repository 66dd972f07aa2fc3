"""The resultant Res(modulus, y bottom − top) as a polynomial in y, from its images modulo primes.

Let θ₁ … θₙ be the roots of the modulus, and uᵢ = top(θᵢ)/bottom(θᵢ). The resultant is an integer times
∏ (y − uᵢ). Modulo a prime, u is a polynomial in θ, and the product takes two steps:

1. The power sums sₖ = Σ uᵢᵏ are the traces of uᵏ. With r ≈ √n, each uᵏ is a "baby step" uⁱ times a "giant
   step" uʲʳ. So 2√n products of polynomials and one product of matrices give all the traces.
2. Newton's identities say that ∏ (1 − uᵢ z) = exp(−Σ sₖ zᵏ/k).

The Chinese remainder theorem joins the images. Hadamard's inequality says how many primes are enough.
"""

import math
from itertools import count, islice

from flint import fmpz, fmpz_poly, nmod, nmod_mat, nmod_poly

_PRIME_BITS = 62


def resultant_bits(top: fmpz_poly, bottom: fmpz_poly, modulus: fmpz_poly) -> int:
    """A bound on the length of the resultant's coefficients, since it bounds its values where |y| = 1."""
    degree = max(top.degree(), bottom.degree())
    factor_bits = max(_norm_bits(top), _norm_bits(bottom)) + 1
    return modulus.degree() * factor_bits + degree * _norm_bits(modulus)


def resultant(top: fmpz_poly, bottom: fmpz_poly, modulus: fmpz_poly) -> fmpz_poly:
    """The bottom must share no root with the modulus."""
    primes = (odd for odd in count(2**_PRIME_BITS + 1, 2) if fmpz(odd).is_prime())
    images = filter(None, (_image(top, bottom, modulus, prime) for prime in primes))
    enough = resultant_bits(top, bottom, modulus) // _PRIME_BITS + 1
    residues, product = _join(list(islice(images, enough)))
    return fmpz_poly([residue - product if 2 * residue > product else residue for residue in residues])


def _norm_bits(polynomial: fmpz_poly) -> int:
    """The Euclidean norm of its coefficients is below 2 to this power."""
    return (sum(c * c for c in polynomial.coeffs()).bit_length() + 1) // 2


def _image(top: fmpz_poly, bottom: fmpz_poly, modulus: fmpz_poly, prime: int) -> nmod_poly | None:
    """The resultant modulo a prime, unless that divides the leading coefficient of it or of the modulus."""
    image, divisor = nmod_poly(modulus, prime), nmod_poly(bottom, prime)
    if image.degree() < modulus.degree() or (norm := image.resultant(divisor)) == 0:
        return None
    _, inverse, _ = (divisor % image).xgcd(image)
    monic = _with_power_sums(_power_sums(nmod_poly(top, prime) * inverse % image, image))
    # A resultant carries one leading coefficient of the modulus for each degree of its other polynomial.
    missing_degrees = max(top.degree(), bottom.degree()) - divisor.degree()
    return monic * norm * image.leading_coefficient() ** missing_degrees


def _join(images: list[nmod_poly]) -> tuple[list[fmpz], fmpz]:
    """Their coefficients modulo the product of their primes, and that product."""
    if len(images) == 1:
        return [fmpz(int(c)) for c in images[0].coeffs()], fmpz(images[0].modulus())
    (first, p), (second, q) = _join(images[::2]), _join(images[1::2])
    inverse = pow(p, -1, q)
    return [a + p * ((b - a) * inverse % q) for a, b in zip(first, second, strict=True)], p * q


def _power_sums(u: nmod_poly, modulus: nmod_poly) -> list[nmod]:
    """Step 1: s₁ … sₙ."""
    n = modulus.degree()
    steps = math.isqrt(n) + 1
    babies = [u]
    while len(babies) < steps:
        babies.append(babies[-1] * u % modulus)
    giants = [modulus.derivative()]
    while len(giants) * steps < n:
        giants.append(giants[-1] * babies[-1] % modulus)
    # For any g, the expansion of (g modulus′ mod modulus)/modulus in 1/x has the traces of g, g θ, g θ² ...
    reciprocal = modulus.reverse().inverse_series_trunc(n)
    traces = [giant.reverse(n - 1).mul_low(reciprocal, n) for giant in giants]
    sums = _matrix(traces, n) * _matrix(babies, n).transpose()
    return sums.entries()[:n]


def _matrix(rows: list[nmod_poly], width: int) -> nmod_mat:
    return nmod_mat([row.coeffs() + [0] * (width - row.length()) for row in rows], rows[0].modulus())


def _with_power_sums(sums: list[nmod]) -> nmod_poly:
    """Step 2: the monic polynomial with these power sums. Newton's method finds the exponential."""
    n, prime = len(sums), sums[0].modulus()
    series, product, length = nmod_poly(sums, prime), nmod_poly([1], prime), 1
    while length <= n:
        length = min(2 * length, n + 1)
        error = product.derivative().mul_low(product.inverse_series_trunc(length), length) + series
        product -= product.mul_low(error.truncate(length).integral(), length)
    return product.reverse(n)
