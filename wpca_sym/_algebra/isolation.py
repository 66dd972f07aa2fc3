"""Rational brackets around the real roots of a square-free integer polynomial.

By Descartes' rule, a polynomial whose coefficients change sign once has one positive root, and with no change
it has none. Vincent's method splits y > 0 into y > 1 and y < 1 until every piece is of those two kinds, and
maps each back onto y > 0. Abbott's quadratic interval refinement then narrows each bracket. Only exact signs
move a bracket's ends, so it never loses its root.

FLINT's own root finder works on all the complex roots at once, and takes minutes when two of them agree
to a few hundred digits. A's polynomial has such a pair beside the pole of every light group. SymPy's
isolation uses the method here, but takes ten seconds at degree 200.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from flint import fmpq, fmpz, fmpz_poly

Bracket = tuple[fmpq, fmpq]


def real_root_brackets(coefficients: tuple[int, ...], bits: int) -> list[Bracket]:
    """In ascending order, each with a relative width under 2^-bits. The coefficients start from x⁰."""
    polynomial = fmpz_poly(list(coefficients))
    return [_refine(polynomial, low, high, bits) for low, high in isolate(coefficients)]


@lru_cache(maxsize=64)
def isolate(coefficients: tuple[int, ...]) -> list[Bracket]:
    """One bracket for each root. Its ends are not roots, unless they are equal."""
    zero = [(fmpq(0), fmpq(0))] if coefficients[0] == 0 else []
    rest = coefficients[len(zero) :]
    mirrored = [-coefficient if power % 2 else coefficient for power, coefficient in enumerate(rest)]
    negative = [(-high, -low) for low, high in _positive_roots(mirrored)]
    return sorted([*negative, *zero, *_positive_roots(rest)])


def _positive_roots(coefficients: Sequence[int | fmpz]) -> Iterator[Bracket]:
    """Vincent's continued fractions. Each pending polynomial is in y > 0, where x = (a y + b)/(c y + d)."""
    pending = [(list(coefficients), 1, 0, 0, 1)]
    while pending:
        terms, a, b, c, d = pending.pop()
        signs = [term > 0 for term in terms if term]
        changes = sum(left != right for left, right in pairwise(signs))
        if changes == 0:
            continue
        exponent = _exponent_below_roots(terms)
        if changes == 1:
            ends = fmpq(2) ** exponent, fmpq(2) ** -_exponent_below_roots(terms[::-1])
            low, high = sorted((a * y + b) / (c * y + d) for y in ends)
            yield low, high
            continue
        if exponent > 0:  # no root lies below 2^exponent, so make that the unit
            terms = [term << (exponent * power) for power, term in enumerate(terms)]
            a, c = a << exponent, c << exponent
        above_one = _shifted(terms)
        at_one = int(above_one[0] == 0)
        if at_one:
            yield fmpq(a + b, c + d), fmpq(a + b, c + d)
        pending.append((above_one[at_one:], a, a + b, c, c + d))
        if exponent < 0:  # roots below 1 are possible, and y → 1/(1 + y) finds them
            pending.append((_shifted(terms[::-1])[at_one:], b, a + b, d, c + d))


def _shifted(terms: list[int | fmpz]) -> list[fmpz]:
    """The coefficients after y → y + 1."""
    return fmpz_poly(terms)(fmpz_poly([1, 1])).coeffs()


def _exponent_below_roots(terms: list[int | fmpz]) -> int:
    """A k such that, up to y = 2^k, each term against the constant's sign is outweighed by a lower one."""
    bits = np.array([term.bit_length() for term in terms])
    against = np.array([(term > 0) != (terms[0] > 0) for term in terms]) & (bits > 0)
    negative, positive = np.flatnonzero(against)[:, None], np.flatnonzero(~against & (bits > 0))
    # One term may have to outweigh all the others, and a bit length hides up to one more bit.
    margins = bits[positive] - bits[negative] - len(negative).bit_length() - 1
    exponents = margins // np.maximum(negative - positive, 1)
    return int(np.where(positive < negative, exponents, exponents.min()).max(axis=1).min())


def _refine(polynomial: fmpz_poly, low: fmpq, high: fmpq, bits: int) -> Bracket:
    """Abbott's method: the secant picks one of 2^gain equal parts, and each right pick doubles the gain."""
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
