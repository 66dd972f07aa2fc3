"""Prove where Σ mass/(t + gap)^power equals 1, which is the equation of α (power 2) and of β (power 1).

t is the distance from the largest pole, and a gap is a pole's distance below that one. Only the last
step needs to be right: the steps before it merely supply its guess.
"""

from collections.abc import Iterator, Sequence
from operator import mul
from typing import NamedTuple

from flint import arb

from wpca_sym._algebra.balls import precision

_CLIMB_BITS = 64
_SETTLED = arb(2) ** -33
_ZERO, _ONE = arb(0), arb(1)  # mixing an int with a ball takes longer than the arithmetic
_MAX_CLIMB_STEPS = 200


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
    """Each Newton step doubles the correct bits, so only the last one runs at this precision."""
    if bits <= _CLIMB_BITS:
        with precision(_CLIMB_BITS + guard_bits):
            return _climb(equation)
    half = bits // 2 + 4
    t = _approximate(equation, half, guard_bits)
    with precision(bits + guard_bits):
        total, descents = equation.at(t)
        with precision(half + guard_bits):
            step = (total - _ONE) / (equation.power * sum(descents, _ZERO))
        return (t + step).mid()


def _climb(equation: Equation) -> arb:
    """Newton on the sum to the power −1/power, which is concave, so it rises from a lower bound."""
    masses, gaps, _ = equation
    total_mass = sum(masses, _ZERO)
    ceiling = equation.linearised(total_mass)
    mean_gap = sum(map(mul, masses, gaps), _ZERO) / total_mass
    t = max(equation.linearised(masses[0]).mid(), (ceiling - mean_gap).lower())  # the second by Jensen
    for _ in range(_MAX_CLIMB_STEPS):
        total, descents = equation.at(t)
        step = total * (equation.linearised(total) - _ONE) / sum(descents, _ZERO)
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
        total, descents = equation.at(guess)
        with precision(guess_bits + guard_bits):
            descent = equation.power * sum(descents, _ZERO) / stretch ** (equation.power + 1)
            step = (total - _ONE) / descent
        image = guess + step
        right_of_poles = guess > _ZERO and all(gap > least_gap for gap in equation.gaps)
        return image if right_of_poles and region.contains_interior(image) else arb.nan()
