"""The nested equations as they are defined, with x outside, bisection, and differences for the derivatives.

It imports nothing from the package.
"""

from fractions import Fraction

import gmpy2

BITS = 220


def predict(c, p, v, signal, w, q, s, e, g=None, o=None):
    """The recovery, the eigenvalue and the edge, to about 35 digits. There must be weighted noise."""
    with gmpy2.context(precision=BITS):
        ones = [1] * len(p)
        (c, signal), p, v, w, q, s, e, g, o = (
            [gmpy2.mpfr(gmpy2.mpq(Fraction(str(number)))) for number in numbers]
            for numbers in ([c, signal], p, v, w, q, s, e, g or ones, o or ones)
        )
        groups = [
            (c * p, w * v * o, w * signal * g * o**2)
            for p, v, w, g, o in zip(p, v, w, g, o, strict=True)
            if p
        ]
        columns = [column for column in zip(q, s, e, strict=True) if column[0]]
        return [Fraction(*value.as_integer_ratio()) for value in _solve(c, groups, columns)]


def _solve(c, groups, columns):
    def at(x):
        T = sum(n * a / (x - a) for n, a, _ in groups)
        y = _newton(lambda y: [(q * s / (y - s), y - s) for q, s, _ in columns], T, columns)
        E = sum(e / (y - s) for _, s, e in columns)
        P = sum(n * (a / (x - a)) ** 2 for n, a, _ in groups)
        Q = sum(q * (s / (y - s)) ** 2 for q, s, _ in columns)
        B = 1 - sum(n * mass / (x - a) for n, a, mass in groups) * E / T
        return {"T": T, "E": E, "A": T**2 - P * Q, "B": B, "z": x * y * T / c}

    top = max(a for _, a, _ in groups)
    alpha = _bisect(lambda x: at(x)["A"], top)
    edge = at(alpha)["z"]
    if at(alpha)["B"] >= 0:
        return gmpy2.mpfr(0), edge, edge
    beta = _bisect(lambda x: at(x)["B"], alpha)
    step = (beta - top) * gmpy2.exp2(-BITS // 3)
    here, left, right = at(beta), at(beta - step), at(beta + step)
    recovery = c * here["E"] * (right["z"] - left["z"]) / (beta * here["T"] * (right["B"] - left["B"]))
    return recovery, here["z"], edge


def _newton(terms, target, columns):
    """The sum is convex and falls, so Newton's method rises to the root from its left."""
    y = max(s + q * s / target for q, s, _ in columns)
    while True:
        parts = terms(y)
        step = (sum(part for part, _ in parts) - target) / sum(part / distance for part, distance in parts)
        y += step
        if step < y * gmpy2.exp2(10 - BITS):
            return y


def _bisect(function, low):
    """The root of a function that is negative just above `low`, and then positive."""
    high = 2 * low
    while function(high) < 0:
        high *= 2
    for _ in range(150):
        middle = (low + high) / 2
        low, high = (middle, high) if function(middle) < 0 else (low, middle)
    return high
