"""The largest eigenvalue near the threshold, after Bloemendal and Virág, arXiv:1011.1877.

On the scale of the noise bulk's edge, it lies below x with probability F(x, w), where w falls from +∞ without
a signal, through 0 on the threshold, to −∞. With ν real parts in each number,

    ∂F/∂x + (2/ν) ∂²F/∂w² + (x − w²) ∂F/∂w = 0.

F(x, +∞) is the law of Tracy and Widom.
"""

import math
from functools import cache

import numpy as np

from wpca_sym._support.arrays import Floats

_LEVELS = np.linspace(12, -8, 1001)
_ANGLES = np.linspace(0, math.pi, 801)  # w = −cot(angle)


def tracy_widom_quantile(probability: float | Floats, parts: int) -> Floats:
    return np.asarray(np.interp(probability, _table(parts)[::-1, -1], _LEVELS[::-1]))


def chance_above(levels: Floats, w: Floats, parts: int) -> Floats:
    """1 − F at each level and w."""
    from scipy.ndimage import map_coordinates

    places = [(levels - _LEVELS[0]) / (_LEVELS[1] - _LEVELS[0]), np.arctan2(1, -w) / _ANGLES[1]]
    places[0] = np.clip(places[0], 0, len(_LEVELS) - 1)
    below = map_coordinates(_table(parts), np.reshape(places, (2, -1)), order=1, mode="nearest")
    return np.clip(1 - below, 0, 1).reshape(np.shape(w))


@cache
def _table(parts: int) -> Floats:
    """F at each level and angle, by Crank–Nicolson steps down from a level at which it is Gaussian."""
    from scipy.linalg import solve_banded
    from scipy.special import ndtr

    angles, spacing, step = _ANGLES[1:], _ANGLES[1], _LEVELS[0] - _LEVELS[1]
    sines, depths = np.sin(angles) ** 2, np.maximum(1 / np.tan(angles), 1e-9)
    diffusion = 2 / parts * sines**2 / spacing**2
    table = np.zeros((len(_LEVELS), len(_ANGLES)))
    table[0, 1:] = ndtr((_LEVELS[0] - depths**2) / np.sqrt(4 / parts * depths))
    for row, level in enumerate(_LEVELS[1:] + step / 2):
        drift = ((level + 2 / parts * np.sin(2 * angles)) * sines - (1 - sines)) / (2 * spacing)
        lower, middle, upper = diffusion - drift, -2 * diffusion, diffusion + drift
        lower[-1], middle[-1] = -2 * drift[-1], 2 * drift[-1]  # nothing flows back from w = +∞
        bands = -step / 2 * np.array([np.roll(upper, 1), middle, np.roll(lower, -1)])
        bands[1] += 1
        table[row + 1, 1:] = 2 * solve_banded((1, 1), bands, table[row, 1:]) - table[row, 1:]
    return table
