"""Share a long loop among the cores. The work must release the GIL, as NumPy and the kernel do."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Part = TypeVar("Part")


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ranges(work: Callable[[int, int], Part], length: int, step: int) -> list[Part]:
    """`work(start, stop)` on consecutive ranges of `step`, which together cover `length`."""
    bounds = [*range(0, length, step), length]
    if len(bounds) <= 2:
        return [work(0, length)]
    # A pool for each call leaves no threads behind for a forked child to miss.
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, bounds[:-1], bounds[1:]))
