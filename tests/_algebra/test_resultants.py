"""The resultant from its images modulo primes, against FLINT's integer resultants."""

import random

import pytest
import sympy
from flint import fmpz_poly

from wpca_sym._algebra.resultants import resultant, resultant_bits

FIRST_PRIME = sympy.nextprime(2**62)


def assert_is_resultant(top, bottom, modulus):
    found = resultant(top, bottom, modulus)
    assert found.degree() == modulus.degree()
    assert found.height_bits() <= resultant_bits(top, bottom, modulus)
    for y in range(1, modulus.degree() + 2):
        factor = y * bottom - top
        lost_degrees = max(top.degree(), bottom.degree()) - factor.degree()
        assert found(y) == modulus.resultant(factor) * modulus.leading_coefficient() ** lost_degrees


@pytest.mark.parametrize("degree", [1, 2, 3, 4, 8, 9, 15, 16, 17])
@pytest.mark.parametrize("others", [(1, 0), (0, 3), (7, 7), (20, 19)], ids=str)
@pytest.mark.parametrize("size", [9, 10**30])
def test_random_polynomials(degree, others, size):
    rng = random.Random(degree)
    top, bottom, modulus = (
        fmpz_poly([rng.choice([-1, 1]) * rng.randint(1, size) for _ in range(n + 1)])
        for n in (*others, degree)
    )
    assert_is_resultant(top, bottom, modulus)


@pytest.mark.parametrize(
    ("top", "bottom", "modulus"),
    [
        ([1, 2], [3, 1], [1, 0, 1, FIRST_PRIME]),
        ([1, 2], [FIRST_PRIME], [1, 0, 1, 5]),
        ([1, 2], [0, 1], [FIRST_PRIME, 0, 1, 5]),
        ([1, 2], [3, 1, FIRST_PRIME], [1, 0, 1, 5]),
        ([0, FIRST_PRIME], [3, 1], [1, 0, 1, 5]),
        ([0, 1], [1], [-FIRST_PRIME, 0, 0, 1]),
        ([0, 0, 1], [1], [1, 0, -10, 0, 1]),
    ],
)
def test_an_unlucky_prime_or_a_repeated_root(top, bottom, modulus):
    assert_is_resultant(*map(fmpz_poly, (top, bottom, modulus)))
