"""Refuse work that would not fit in memory, before the system has to kill the process."""

import math
import os

BYTES_PER_ENTRY = 100
"""The most that a trial needs for each entry it holds: complex, with room to grow, and with copies."""


def memory_limit() -> float:
    """Half of the machine's memory, in bytes. Windows needs no limit, since it never overcommits."""
    return (
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2 if hasattr(os, "sysconf") else math.inf
    )


def check_memory(needed: float, subject: str, remedy: str) -> None:
    if needed > (limit := memory_limit()):
        raise MemoryError(
            f"{subject} would need {needed / 1e9:.3g} GB, but the limit is {limit / 1e9:.3g} GB, "
            f"half of this machine's memory: {remedy}"
        )
