"""The last c at which the recovery under fixed weights rises to a target R.

Let t be β's distance from the largest pole, and d = t + gap its distance from a group's pole a = w v.
With the group's mass p w λ, B(β) = 0 gives c = 1/Σ mass/d, which grows with t. The recovery is at least R
exactly where

    G(t) = Σ (mass/d) (1 − break_even/d) ≥ 0,    break_even = a (v/λ + R)/(1 − R).

G can change sign many times, so a bracket could hold the wrong root. The descent starts at the largest
break-even distance, beyond which every term is positive. Each step goes to the root of a parabola that
touches G and lies under it, so it converges as fast as Newton's method and cannot pass a crossing.

Arrays have a row for each group and a column for each set. They hold floats, or gmpy2's long numbers.
"""

import math
from fractions import Fraction
from numbers import Rational

import gmpy2
import numpy as np

from wpca_sym._support.arrays import Floats
from wpca_sym._support.scalars import as_rational
from wpca_sym.cases import Case

# About six steps are usual. Only a recovery that is both level and straight at the target takes this many.
_MAX_STEPS = 20_000
_BITS, _LONG_TOLERANCE = 160, 2.0**-70
# A recovery that only touches the target still meets it, so long numbers aim this share lower.
_CLEARANCE = Fraction(1, 2**120)

_FLOAT_TOLERANCE = 2.0**-51
# Rounding moves a crossing by about 1e-15 over its slope.
_LEAST_SLOPE = 1e-3
# Where β is nearer than this share to two poles, the rounding of their gap would show.
_LEAST_DISTANCE = 1e-3


def in_long_numbers(case: Case, target: Fraction) -> float:
    """For one set, whose own c is not used. The gaps are exact, and nothing can overflow."""
    if case.signal_variance == 0 or (target == 1 and case.has_noise()):
        return math.inf
    if not case.has_noise():
        return 0.0
    groups = [
        [gmpy2.mpq(x if isinstance(x, Rational) else as_rational(x)) for x in group]
        for group in case.weighted_groups()
    ]
    p, v, w = np.array(groups, dtype=object).T[..., None]
    with gmpy2.context(precision=_BITS):
        # Whatever is computed from these two becomes a long float as well.
        signal, recovery = gmpy2.mpfr(case.signal_variance), gmpy2.mpfr(target * (1 - _CLEARANCE))
        return _descend(*_terms(p, v, w, signal, recovery), _LONG_TOLERANCE, -math.inf).item()


@np.errstate(all="ignore")
def in_floats(p: Floats, v: Floats, w: Floats, signal: Floats, recovery: Floats, *, one_pole: bool) -> Floats:
    """For each column, or NaN where floats could give it only roughly.

    `one_pole` says that the weights were rounded from some that make all poles equal.
    """
    w = np.where(p > 0, w, 0)
    v = np.where(w > 0, v, 0)
    gaps, masses, break_evens = _terms(p, v, w, signal, recovery)
    if one_pole:
        gaps[:] = 0
    needed = _descend(gaps, masses, break_evens, _FLOAT_TOLERANCE, _LEAST_SLOPE)
    if not one_pole:
        # B(β) = 0 puts β at least c × mass from each pole.
        least_t = np.max(masses * needed - gaps, axis=0)
        is_near = (masses > 0) & (least_t + gaps < _LEAST_DISTANCE * w * v)
        needed[is_near.sum(axis=0) > 1] = np.nan
    needed[(signal == 0) | (recovery == 1)] = np.inf
    needed[(signal > 0) & ~v.any(axis=0)] = 0
    return needed


def _terms(
    p: Floats, v: Floats, w: Floats, signal: Floats, recovery: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each group's gap, mass and break-even distance."""
    poles = w * v
    return poles.max(axis=0) - poles, p * w * signal, poles * (v / signal + recovery) / (1 - recovery)


def _descend(
    gaps: Floats, masses: Floats, break_evens: Floats, tolerance: float, least_slope: float
) -> Floats:
    """The c of each last crossing, or NaN if G is ever near 0 with a slope in log c under `least_slope`."""
    t = break_evens.max(axis=0)
    needed, pending = np.empty(len(t)), np.arange(len(t))
    for _ in range(_MAX_STEPS):
        distances = t + gaps
        nearness, gain = t / distances, masses / distances
        loss = gain * (break_evens / distances)
        # For k ≥ 0, G(t/(1 + k)) ≥ total (surplus + rise k − bend k²), and 1/c is about total (1 + growth k).
        total = gain.sum(axis=0)
        surplus = (gain - loss).sum(axis=0) / total
        growth = _dot(gain, nearness) / total
        rise = growth - 2 * _dot(loss, nearness) / total
        bend = (_dot(gain, nearness, gaps / distances) + _dot(loss, nearness, nearness)) / total
        # The parabola's slope at its positive root, and that root, in whichever form does not cancel.
        slope = abs(rise * rise + 4 * surplus * bend) ** 0.5
        k = np.where(rise < 0, 2 * surplus / (slope - rise), (slope + rise) / (2 * bend))

        is_steep = slope > least_slope * growth
        needed[pending] = np.where(is_steep, 1 / total, np.nan)
        t = t / (1 + k)
        moving = np.flatnonzero(is_steep & (k > tolerance))
        if not moving.size:
            break
        if moving.size < pending.size:
            pending, t = pending[moving], t[moving]
            gaps, masses, break_evens = (array.take(moving, axis=1) for array in (gaps, masses, break_evens))
    return needed


def _dot(*factors: Floats) -> Floats:
    """The sum of the product over the groups, without storing the product."""
    return np.einsum(",".join(["gs"] * len(factors)) + "->s", *factors)
