"""Intervals whose two ends are exact Arb numbers, each rounded outwards.

A ball is too coarse for a wide range: it cannot hold [0, 1] without negative numbers, and the reciprocal of
[0.1, 1.9] as a ball contains 0. Here an end may also be 0 or infinite, which stands for a limit.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from flint import arb

from wpca_sym._algebra.secular import Equation, enclose_root, gaps_below

BITS = 96
ZERO, ONE, INFINITY = arb(0), arb(1), arb.pos_inf()
_HUGE = arb(2) ** 200  # any finite number is a lower bound of 1/0


class Interval(NamedTuple):
    low: arb
    high: arb

    def is_finite(self) -> bool:
        return self.low.is_finite() and self.high.is_finite()


EVERYTHING = Interval(-INFINITY, INFINITY)


def between(low: arb, high: arb) -> Interval:
    """From the bottom of one ball to the top of another. An undefined end gives the whole line."""
    if low.is_nan() or high.is_nan():
        return EVERYTHING
    return Interval(low.lower(), high.upper())


def add(x: Interval, y: Interval) -> Interval:
    return Interval((x.low + y.low).lower(), (x.high + y.high).upper())


def negate(x: Interval) -> Interval:
    return Interval(-x.high, -x.low)


def multiply(x: Interval, y: Interval) -> Interval:
    (a, b), (c, d) = x, y
    if a > ZERO and c > ZERO:
        return Interval((a * c).lower(), (b * d).upper())
    products = [a * c, a * d, b * c, b * d]
    if not (x.is_finite() and y.is_finite()):
        if a == b == ZERO or c == d == ZERO:
            return EVERYTHING  # 0 × ∞ could be any limit
        products = [ZERO if product.is_nan() else product for product in products]
    return Interval(min(map(arb.lower, products)), max(map(arb.upper, products)))


def reciprocal(x: Interval) -> Interval:
    """A low end of 0 is approached from above."""
    if x.low > ZERO or x.high < ZERO:
        return between(ONE / x.high, ONE / x.low)
    if x.low == ZERO:
        return Interval((ONE / x.high).lower() if x.high > ZERO else _HUGE, INFINITY)
    return EVERYTHING


def square(x: Interval) -> Interval:
    low, high = multiply(x, x)
    return Interval(max(low, ZERO), high)


def maximum(x: Interval, y: Interval) -> Interval:
    return Interval(max(x.low, y.low), max(x.high, y.high))


def step(x: Interval) -> Interval:
    """1 for positive numbers, 0 for negative ones, and anything between at 0."""
    return Interval(ONE if x.low > ZERO else ZERO, ZERO if x.high < ZERO else ONE)


def intersect(x: Interval, y: Interval) -> Interval:
    return Interval(max(x.low, y.low), min(x.high, y.high))


def rising(function: Callable[[arb], arb], x: Interval) -> Interval:
    return between(function(x.low), function(x.high))


def through_ball(function: Callable[[arb], arb], x: Interval) -> Interval:
    ball = function(x.low.union(x.high))
    return between(ball, ball)


def distance(power: int, x: Interval, mass: Interval) -> Interval:
    """x is a root's distance from a pole. A term is at most 1, so x ≥ mass^(1/power) if there is any mass."""
    if not mass.low > ZERO:
        return x
    return Interval(max(x.low, mass.low.root(power).lower()), x.high)


def largest_root(power: int, scale: Interval, *terms: Interval) -> Interval:
    """Of scale × Σ mass/(x − pole)^power = 1, for masses and then poles. It rises with each of them."""
    masses, poles = terms[: len(terms) // 2], terms[len(terms) // 2 :]
    lowest = _root(power, scale.low, [mass.low for mass in masses], [pole.low for pole in poles])
    highest = _root(power, scale.high, [mass.high for mass in masses], [pole.high for pole in poles])
    return Interval(lowest.low, highest.high)


def _root(power: int, scale: arb, masses: Sequence[arb], poles: Sequence[arb]) -> Interval:
    present = [(pole, mass) for pole, mass in zip(poles, masses, strict=True) if mass > ZERO]
    if not present:
        return Interval(min(poles), max(poles))
    present.sort(reverse=True)
    top = present[0][0]
    if not scale > ZERO:
        return Interval(top, top)
    gaps = gaps_below([pole for pole, _ in present])
    offset = enclose_root(Equation([scale * mass for _, mass in present], gaps, power), BITS, 32)
    return between(top + offset, top + offset) if offset.is_finite() else Interval(top, INFINITY)
