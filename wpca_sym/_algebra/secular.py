"""Prove where Σ mass/(t + gap)^power equals 1, which is the equation of α (power 2) and of β (power 1).

t is the distance from the largest pole, and a gap is a pole's distance below that one. Call the sum S(t).

1. S^(−1/power) is concave and rising, so Newton's method on it rises to the root from any lower bound.
2. Each further Newton step doubles the correct bits, and runs at just the precision that it needs.
3. One interval Newton step proves the result: if guess − (S(guess) − 1)/S′(region) lies inside the region,
   it contains a root.

Only the last step needs to be right: the steps before it merely supply its guess.
"""

from collections.abc import Iterator, Sequence
from operator import mul
from typing import NamedTuple

from flint import arb

from wpca_sym._algebra.balls import precision

_FIRST_BITS = 64
_SETTLED = arb(2) ** -33
_ZERO, _ONE = arb(0), arb(1)  # mixing an int with a ball takes longer than the arithmetic
_MAX_STEPS = 200


class Equation(NamedTuple):
    """Positive masses and their gaps. The first gap is 0."""

    masses: list[arb]
    gaps: list[arb]
    power: int

    def at(self, t: arb) -> tuple[arb, Iterator[arb]]:
        """The sum, and the terms of minus its slope over `power`, which are worked out when they are read.

        A caller can so read them at a lower precision. One division serves for both.
        """
        nearness = [_ONE / (t + gap) for gap in self.gaps]
        summands = list(map(mul, self.masses, nearness if self.power == 1 else map(mul, nearness, nearness)))
        return sum(summands, _ZERO), map(mul, summands, nearness)

    def linearised(self, total: arb) -> arb:
        """The sum to the power 1/power, whose reciprocal is linear in t if there is one pole."""
        return total if self.power == 1 else total.sqrt()


def gaps_below(descending_poles: Sequence[arb]) -> list[arb]:
    return [arb(0)] + [descending_poles[0] - pole for pole in descending_poles[1:]]


def enclose_root(equation: Equation, bits: int, guard_bits: int) -> arb:
    """A ball around the root, of about `bits` bits less what the problem's conditioning costs.

    The ball is indeterminate if the conditioning costs more than `guard_bits`.
    """
    guess_bits = bits // 2 + 4
    return _prove(equation, _approximate(equation, guess_bits + 4, guard_bits), guess_bits, bits, guard_bits)


def _approximate(equation: Equation, bits: int, guard_bits: int) -> arb:
    """A guess with about this many correct bits, by one Newton step from a guess with half as many."""
    if bits <= _FIRST_BITS:
        with precision(_FIRST_BITS + guard_bits):
            return _newton_from_below(equation)
    half = bits // 2 + 4
    t = _approximate(equation, half, guard_bits)
    with precision(bits + guard_bits):
        total, slopes = equation.at(t)
        with precision(half + guard_bits):
            step = (total - _ONE) / (equation.power * sum(slopes, _ZERO))
        return (t + step).mid()


def _newton_from_below(equation: Equation) -> arb:
    """A first guess, with about 64 correct bits."""
    masses, gaps, _ = equation
    total_mass = sum(masses, _ZERO)
    ceiling = equation.linearised(total_mass)
    mean_gap = sum(map(mul, masses, gaps), _ZERO) / total_mass
    t = max(equation.linearised(masses[0]).mid(), (ceiling - mean_gap).lower())  # the second by Jensen
    for _ in range(_MAX_STEPS):
        total, slopes = equation.at(t)
        step = total * (equation.linearised(total) - _ONE) / sum(slopes, _ZERO)
        t = (t + step).mid()
        if not step > t * _SETTLED:
            break
        # Beside a vanishing group Newton gains under a bit a step, so also bisect the exponent.
        if 4 * step > t:
            middle = (t * ceiling).sqrt().mid()
            if equation.at(middle)[0] > 1:
                t = middle
            else:
                ceiling = middle
    return t


def _prove(equation: Equation, guess: arb, guess_bits: int, bits: int, guard_bits: int) -> arb:
    """One interval Newton step. If it maps a region into itself, its image contains the root."""
    with precision(bits):
        region = guess + guess * arb(0, (1, -guess_bits))
        # With no gap under −guess/2, no distance changes by more than this factor within the region.
        stretch, least_gap = arb(1, (1, 1 - guess_bits)), guess / -2
        total, slopes = equation.at(guess)
        with precision(guess_bits + guard_bits):
            slope = equation.power * sum(slopes, _ZERO) / stretch ** (equation.power + 1)
            step = (total - _ONE) / slope
        image = guess + step
        right_of_poles = guess > _ZERO and all(gap > least_gap for gap in equation.gaps)
        return image if right_of_poles and region.contains_interior(image) else arb.nan()
