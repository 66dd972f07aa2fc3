"""Search for the least whole number of samples that reaches a goal."""

import math
from collections.abc import Callable

Surplus = Callable[[int], float]
"""By how much a number of samples passes the goal, or NaN if unknown, which counts as too little."""

MOST_SAMPLES = 1e300
_FIRST_STEP = 1.2


def least_count(surplus: Surplus, start: int, fewest: int) -> float:
    """Bracket the crossing, then bisect."""
    low, high = bracket(surplus, start, fewest)
    if high is None:
        return math.inf
    while high - low > 1:
        middle = max(math.isqrt(low * high), low + 1)
        low, high = (low, middle) if surplus(middle) >= 0 else (middle, high)
    return high


def bracket(surplus: Surplus, start: int, fewest: int) -> tuple[int, int | None]:
    """Too few samples and enough, found in growing steps. Both are `fewest` if that is enough."""
    low = high = start
    step = _FIRST_STEP
    while not surplus(high) >= 0:
        if high > MOST_SAMPLES / step:
            return high, None
        low, high, step = high, math.ceil(high * step), min(step**1.5, 1e9)
    while surplus(low) >= 0:
        if low == fewest:
            return low, low
        low, high, step = max(fewest, math.floor(low / step)), low, min(step**1.5, 1e9)
    return low, high
