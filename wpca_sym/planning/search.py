"""Search for the least whole number of samples that reaches a goal."""

import math
from collections.abc import Callable

Surplus = Callable[[int], float]
"""By how much a number of samples passes the goal, or NaN if that is not known."""

FIRST_STEP = 1.2
MOST_SAMPLES = 1e300
_STRAIGHT = 0.05  # over this share of the samples, a straight line is as good as more simulations


def least_count(surplus: Surplus, start: int, fewest: int, is_simulated: Callable[[int], bool]) -> float:
    """Bracket the crossing in growing steps, then close in on it. An unknown surplus counts as too little."""
    low = high = start
    step = FIRST_STEP
    while not surplus(high) >= 0:
        if high > MOST_SAMPLES / step:
            return math.inf
        low, high, step = high, math.ceil(high * step), min(step**1.5, 1e9)
    while surplus(low) >= 0:
        if low == fewest:
            return low
        low, high, step = max(fewest, math.floor(low / step)), low, min(step**1.5, 1e9)
    while high - low > max(1, _STRAIGHT * high * is_simulated(high)):
        middle = max(math.isqrt(low * high), low + 1)
        low, high = (low, middle) if surplus(middle) >= 0 else (middle, high)
    if high == low + 1:
        return high
    return low + math.ceil((high - low) * surplus(low) / (surplus(low) - surplus(high)))
