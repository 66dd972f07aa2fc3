"""Time a piece of work beside its baseline, in the same run, and measure its peak memory."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Work = Callable[[], object]

_MIN_SAMPLE_SECONDS = 0.02
_BUDGET_SECONDS = 1.0
_MAX_SAMPLES = 7

# A child's peak includes its parent's size at the fork, so a small process has to be the parent.
_PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


@dataclass(frozen=True)
class Row:
    """One line of the report. `met` is None where there is no target."""

    work: str
    seconds: float | None = None
    peak_bytes: int | None = None
    baseline: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Command:
    """A `wpca-sym` command line, run in a new process."""

    arguments: list[str]
    status: int = 0

    @property
    def line(self) -> list[str]:
        return [str(Path(sys.executable).with_name("wpca-sym")), *self.arguments]

    def __call__(self) -> None:
        done = subprocess.run(self.line, capture_output=True, text=True)
        if done.returncode != self.status:
            raise RuntimeError(f"{self.arguments} exited with {done.returncode}: {done.stderr}")


def seconds(work: Work) -> float:
    """The best time of one call. The first call warms up, and counts only if it uses the whole budget."""
    first = _sample(work, 1)
    if first > 5 * _BUDGET_SECONDS:
        return first
    samples = [_sample(work, 1)]
    calls = max(1, int(_MIN_SAMPLE_SECONDS / samples[0]))
    while len(samples) < _MAX_SAMPLES and sum(samples) * calls < _BUDGET_SECONDS:
        samples.append(_sample(work, calls))
    return min(samples)


def peak_bytes(work: Work) -> int:
    """A command's peak resident size, or the most that a call allocates through Python and NumPy."""
    if isinstance(work, Command):
        return int(subprocess.check_output([sys.executable, "-c", _PEAK_OF_CHILD, *work.line]))
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def compare(
    name: str, ours: Work, baseline_name: str, baseline: Work | float, *, target: float | None = 2
) -> Row:
    """How many times faster `ours` is. A baseline may be a time that this run has already measured."""
    time_taken = seconds(ours)
    ratio = (seconds(baseline) if callable(baseline) else baseline) / time_taken
    shown = f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.2g}×" if ratio < 10 else f"{ratio:.0f}×"
    if target is None:
        return Row(name, time_taken, peak_bytes(ours), baseline_name, shown)
    return Row(name, time_taken, peak_bytes(ours), baseline_name, shown, f"{target:,g}×", ratio >= target)


def within(name: str, ours: Work, *, limit: float | None = None) -> Row:
    """The time of work that has no baseline, against a limit in seconds if it has one."""
    time_taken = seconds(ours)
    if limit is None:
        return Row(name, time_taken, peak_bytes(ours))
    return Row(name, time_taken, peak_bytes(ours), target=f"under {limit:g} s", met=time_taken < limit)


def at_most(name: str, value: float, limit: float, baseline: str = "") -> Row:
    return Row(name, baseline=baseline, result=f"{value:.3f}", target=f"at most {limit}", met=value <= limit)


def at_least(name: str, value: float, limit: float) -> Row:
    return Row(name, result=f"{value:.3f}", target=f"at least {limit}", met=value >= limit)


def _sample(work: Work, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls
