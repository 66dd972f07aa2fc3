import math
from fractions import Fraction

import sympy
from flint import fmpq, fmpz_poly
from hypothesis import given
from hypothesis import strategies as st

from wpca_sym._algebra.isolation import real_root_brackets

x = fmpz_poly([0, 1])
roots = st.builds(
    lambda centre, offset, exponent: centre + offset * Fraction(10) ** exponent,
    st.integers(-2, 3),
    st.integers(-9, 9),
    st.integers(-300, 300) | st.integers(-1, 1),
)


def brackets(polynomial, bits):
    return real_root_brackets(tuple(map(int, polynomial.coeffs())), bits)


@given(st.sets(roots, max_size=6), st.sets(roots, max_size=3), st.integers(0, 200))
def test_known_roots_among_complex_pairs_near_the_axis(real, centres, closeness):
    factors = [root.denominator * x - root.numerator for root in real]
    factors += [(10**closeness * (root.denominator * x - root.numerator)) ** 2 + 1 for root in centres]
    found = brackets(math.prod(factors, start=fmpz_poly(1)), 60)
    for (low, high), root in zip(found, sorted(real), strict=True):
        assert low <= fmpq(root.numerator, root.denominator) <= high
        assert (high - low) * 2**60 <= abs(low)


@given(st.lists(st.integers(-30, 30), min_size=1, max_size=12))
def test_the_count_matches_sturm(coefficients):
    polynomial = sympy.Poly([1, *coefficients], sympy.Symbol("x")).sqf_part()
    same = fmpz_poly([int(coefficient) for coefficient in reversed(polynomial.all_coeffs())])
    found = brackets(same, 60)
    assert len(found) == polynomial.count_roots()
    assert all(same(low) * same(high) <= 0 for low, high in found)
