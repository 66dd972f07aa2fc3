"""The quality of the default fit, on real data and against a known truth.

Each of `PARTS` also runs alone, as in `python -m benchmarks quality.filling`. `real_data` says which sets are
used, and how to add more.
"""

from collections.abc import Iterator
from importlib import import_module

from benchmarks.harness import Row

PARTS = ("halves", "filling", "one_gap", "alarms", "model", "hard")


def run(rng) -> Iterator[Row]:
    for part in PARTS:
        yield from import_module(f"{__name__}.{part}").run(rng)
