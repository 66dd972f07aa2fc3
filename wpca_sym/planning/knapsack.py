"""Whole numbers of items that best fit in a capacity, or most cheaply cover it, by branch and bound.

The bound is Dantzig's: take the remaining items whole in order of gain for size, and split the first that
does not fit. `scipy.optimize.milp` finds the same optima for a few items, but takes seconds for a thousand.
"""

import math
from bisect import bisect_right

import numpy as np

from wpca_sym.planning.common import Floats

# Sources of nearly equal value for money can need exponentially many steps. Then the best so far stands.
_SPARE_STEPS = 5000


def pack(gains: Floats, sizes: Floats, limits: Floats, capacity: float) -> Floats:
    """The counts with the most gain whose sizes, all positive, add up to at most `capacity`."""
    return _search(gains, sizes, np.minimum(limits, capacity // sizes), capacity, covering=False)


def cover(costs: Floats, sizes: Floats, limits: Floats, capacity: float) -> Floats:
    """The cheapest counts whose sizes, all positive, add up to at least `capacity`, or else the limits."""
    sizes = np.minimum(sizes, capacity)
    return _search(-costs, sizes, np.minimum(limits, np.ceil(capacity / sizes)), capacity, covering=True)


def _search(gains: Floats, sizes: Floats, limits: Floats, capacity: float, *, covering: bool) -> Floats:
    """Depth first, by gain for size and from the largest counts down, so the greedy answer comes first."""
    order = np.argsort(-gains / sizes, kind="stable")
    order = order[limits[order] > 0]
    gain, size, limit = (array[order].tolist() for array in (gains, sizes, limits))
    size_before, gain_before = (
        [0.0, *np.cumsum(array[order] * limits[order]).tolist()] for array in (sizes, gains)
    )

    def bound(first: int, room: float) -> float:
        """The gain from the items from `first` on, if they could be split."""
        filled = size_before[first] + room
        split = bisect_right(size_before, filled) - 1
        whole = gain_before[split] - gain_before[first]
        if split < len(size):
            return whole + gain[split] * ((filled - size_before[split]) / size[split])
        return -math.inf if covering and filled > size_before[-1] else whole

    def most(item: int, room: float) -> float:
        return min(limit[item], -(-room // size[item]) if covering else room // size[item])

    best, best_counts = -math.inf, limit if covering else []
    # Each entry is an item's count, with the room and the gain before that item.
    path = [(most(0, capacity), capacity, 0.0)] if size else []
    for _ in range(len(size) + _SPARE_STEPS):
        if not path:
            break
        item, (count, room, total) = len(path) - 1, path[-1]
        room, total = room - count * size[item], total + count * gain[item]
        if room <= 0 or (not covering and item + 1 == len(size)):
            if total > best:
                best, best_counts = total, [entry[0] for entry in path]
            if room > 0:
                path.pop()
        elif item + 1 < len(size) and total + bound(item + 1, room) > best:
            path.append((most(item + 1, room), room, total))
            continue
        else:
            path.pop()  # fewer of this item would have a bound no higher
        while path and path[-1][0] == 0:
            path.pop()
        if path:
            path[-1] = (path[-1][0] - 1, *path[-1][1:])
    counts = np.zeros(len(sizes))
    counts[order[: len(best_counts)]] = best_counts
    return counts
