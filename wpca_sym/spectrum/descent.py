"""Find the root of x C(x) = target in the upper half plane, in arrays of floats or of long numbers.

This is path following. Each point of the upper half plane has exactly one such root. So the search starts far
above the target, where the root is about target − Σ c p a, and lowers the height in steps. A step is kept
only if it stays in that half plane on both sides of the equation, so it can never stray to another root. Each
point keeps a ratio of its next height to its last, which falls after a kept step, and else rises.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The share of the height that a step keeps. Newton's most cautious step can fail only through rounding.
_BOLDEST, _MOST_CAUTIOUS = 1e-200, 0.92


def descend(
    function: Callable[[NDArray], tuple[NDArray, NDArray]],
    targets: NDArray,
    *,
    noise_mass: Any,
    radius: Any,
    tolerance: Any,
    i: Any = 1j,
    imaginary: Callable[[NDArray], NDArray] = np.imag,
    midpoints: Callable[[NDArray], NDArray] = np.asarray,
) -> NDArray:
    """The roots for targets that are off by the relative `tolerance`, or by the rounding of `function`.

    Args:
        function: gives x C(x) and its slope A(x).
        targets: points on or above the real line.
        noise_mass: Σ c p a, which is x C(x) − x far from the poles.
        radius: at least √(Σ c p a²). Further than that from every pole, A has no root.
        i, imaginary: the number type's imaginary unit, and what gives the imaginary parts of an array.
        midpoints: drops the radii of balls, which would only pile up in a search.
    """
    heights = np.full(len(targets), 2 * radius)
    x = targets + heights * i - noise_mass
    roots, places, ratios = x.copy(), np.arange(len(x)), np.full(len(x), 0.5)
    values, slopes = map(midpoints, function(x))
    curvatures = np.zeros_like(x)  # the second derivative over the first, from the last kept step
    while len(places):
        lower = heights * ratios
        aims = targets + lower * i
        # Newton's step alone would creep towards an edge, where the slope vanishes. A parabola does not.
        steps = (aims - values) / slopes
        steps = 2 * steps / (1 + np.sqrt(1 + 2 * steps * curvatures))
        trials = midpoints(x + steps)
        trial_values, trial_slopes = map(midpoints, function(trials))
        kept = (imaginary(trials) > 0) & (4 * abs(trial_values - aims) <= lower) & (lower < heights)
        has_stalled = (ratios == _MOST_CAUTIOUS) & (curvatures == 0)
        curvatures = np.where(kept, midpoints((1 - slopes / trial_slopes) / steps), 0)
        for old, new in ((x, trials), (values, trial_values), (slopes, trial_slopes), (heights, lower)):
            np.copyto(old, new, where=kept)
        done = np.where(kept, heights <= tolerance * (abs(targets) + abs(x * slopes)), has_stalled)
        ratios = (ratios ** np.where(kept, 1.6, 0.5)).clip(_BOLDEST, _MOST_CAUTIOUS)
        if done.any():
            roots[places[done]] = x[done]
            state = (places, targets, x, values, slopes, curvatures, heights, ratios)
            places, targets, x, values, slopes, curvatures, heights, ratios = (
                array[~done] for array in state
            )
    return roots
