"""The last c at which the recovery under fixed weights rises to a target R, for one set of parameters.

Let d = t + gap be β's distance from a group's pole. B(β) = 0 gives c = 1/Σ mass/d, which grows with t, and
the recovery is at least R exactly where

    G(t) = Σ (mass/d) (1 − reach/d) ≥ 0.

G can change sign many times, so a bracket could hold the wrong root. The descent starts beyond every reach.
Each step goes to the root of a parabola that touches G and lies under it, so it converges as fast as
Newton's method and cannot pass a crossing.

This is plain arithmetic: it runs as it is on long numbers, and Numba compiles it for batches of floats.
"""

import math
from typing import Any

from wpca_sym import formulas

# About six steps are usual. Only a recovery that is both level and straight at the target takes this many.
_MAX_STEPS = 20_000


def mass_and_reach(proportion: Any, variance: Any, weight: Any, signal: Any, recovery: Any) -> Any:
    """A group's part in G, for a positive signal and a recovery below 1."""
    term = formulas.term(1, proportion, variance, signal, weight)
    return term.signal_mass, term.pole * (variance / signal + recovery) / (1 - recovery)


def descend(gaps: Any, masses: Any, reaches: Any, sqrt: Any, tolerance: float, least_slope: float) -> Any:
    """The c of the last crossing. Some group must have a gap of 0 and a positive reach.

    The result is NaN if G is ever near 0 while its relative slope against log c is under `least_slope`.
    """
    t = max(reaches)
    for _ in range(_MAX_STEPS):
        # For k ≥ 0, G(t/(1 + k)) ≥ surplus + rise k − bend k², and Σ mass/d is about total + growth k.
        total = growth = surplus = rise = bend = 0 * t
        for group in range(len(gaps)):
            distance = t + gaps[group]
            nearness, gain = t / distance, masses[group] / distance
            loss = gain * (reaches[group] / distance)
            total += gain
            growth += gain * nearness
            surplus += gain - loss
            rise += (gain - loss - loss) * nearness
            bend += (gain * (gaps[group] / distance) + loss * nearness) * nearness
        surplus, rise, bend = surplus / total, rise / total, bend / total
        slope = sqrt(abs(rise * rise + 4 * surplus * bend))
        if not slope > least_slope * growth / total:
            return math.nan
        k = 2 * surplus / (slope - rise) if rise < 0 else (slope + rise) / (2 * bend)
        if not k > tolerance:
            break
        t /= 1 + k
    return 1 / total
