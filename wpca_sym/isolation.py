"""Rational brackets around the real roots of a square-free integer polynomial.

FLINT's own root finder works on all the complex roots at once, and takes minutes when two of them agree
to a few hundred digits. A's polynomial has such a pair beside the pole of every light group.
"""

from functools import lru_cache

from flint import fmpq, fmpz, fmpz_poly


def real_root_brackets(coefficients: tuple[int, ...], bits: int) -> list[tuple[fmpq, fmpq]]:
    """In ascending order, each with a relative width under 2^-bits. The coefficients start from x⁰."""
    polynomial = fmpz_poly(list(coefficients))
    return [_refine(polynomial, low, high, bits) for low, high in isolate(coefficients)]


@lru_cache(maxsize=64)
def isolate(coefficients: tuple[int, ...]) -> list[tuple[fmpq, fmpq]]:
    import sympy

    polynomial = sympy.Poly(coefficients[::-1], sympy.Dummy(), domain="ZZ")
    return [(fmpq(a.p, a.q), fmpq(b.p, b.q)) for a, b in polynomial.intervals(sqf=True, fast=True)]


def _refine(polynomial: fmpz_poly, low: fmpq, high: fmpq, bits: int) -> tuple[fmpq, fmpq]:
    """Abbott's method: the secant picks one of 2^gain equal parts, and each right pick doubles the gain."""
    for end in (low, high) if low < high else ():
        if polynomial(end) == 0:  # a neighbouring rational root, which has its own bracket
            polynomial //= fmpz_poly([-end.p, end.q])
    at_low, at_high, gain = polynomial(low), polynomial(high), 1
    while (high - low) * 2**bits > min(abs(low), abs(high)):
        width = (high - low) / 2**gain
        start = low + width * _secant_part(at_low, at_high, gain)
        for point in (start, start + width):
            if low < point < high:
                value = polynomial(point)
                if value == 0:
                    return point, point
                if (value > 0) == (at_low > 0):
                    low, at_low = point, value
                else:
                    high, at_high = point, value
        gain = min(2 * gain, bits // 2 + 2) if high - low == width else max(1, gain // 2)
    return low, high


def _secant_part(at_low: fmpq, at_high: fmpq, gain: int) -> fmpz:
    left, right = abs(at_low.p) * at_high.q, abs(at_high.p) * at_low.q
    return (left << gain) // (left + right)
