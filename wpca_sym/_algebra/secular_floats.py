"""Solve Σ mass/(x − pole)^power = 1 right of its poles in NumPy, for work that must not load Numba.

As in `secular`, the unknown is t, the distance from the largest pole. Each term alone equals 1 at its radius
mass^(1/power) from its pole, so the root lies at least that far right of every pole.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Beside a vanishing mass a step gains under a bit, and floats span this many.
_MAX_STEPS = 2100
# Convergence is quadratic, so the error after such a step is below rounding.
_SETTLED = 1e-10


def largest_root(
    masses: ArrayLike, poles: ArrayLike, power: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The root, and its distance from each pole, which keeps its digits where the root rounds onto one.

    Terms lie along the last axis. A pole without mass counts as 0, and with no mass at all the root is 0.
    """
    radii = np.asarray(masses, dtype=float) ** (1 / power)
    poles = np.where(radii > 0, poles, 0.0)
    top = poles.max(axis=-1, keepdims=True)
    gaps = top - poles
    # Newton's method on the sum to the power −1/power, which is concave, rises from this lower bound.
    t = (radii - gaps).max(axis=-1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        for _ in range(_MAX_STEPS):
            distances = t + gaps
            terms = (radii / distances) ** power
            total = terms.sum(axis=-1, keepdims=True)
            step = total * (total ** (1 / power) - 1) / (terms / distances).sum(axis=-1, keepdims=True)
            t = t + np.fmax(step, 0)
            if not (step > _SETTLED * t).any():
                break
    return (top + t)[..., 0][()], t + gaps
