"""The loop that every check runs: draw seeded cases, tally their outcomes, and shrink one that fails.

A check brings three things: a sampler for each region, a judge of a case, and simpler versions of a case.

Hypothesis shrinks only cases that it drew itself. What it draws depends on its version, on the loaded
profile and on the constants in the user's modules, and it keeps a cache on disk, so the checks do this.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from heapq import nlargest
from itertools import islice
from typing import Protocol, TypeVar

import numpy as np

from wpca_sym._support.arrays import Floats
from wpca_sym.testing.harness.options import Progress, read_cases, region_stream
from wpca_sym.testing.harness.report import AccuracyReport, Errors, Failure

Case = TypeVar("Case")
Problems = dict[str, str]
"""A sentence for each wrong output of one case, by the output's name. It is empty for a pass."""

_MAX_TRIES = 2000
_KEPT_FAILURES = 25
_REPORTED_REGIONS = 5


class Outcome(Protocol):
    """The judged results of one or more cases from one region."""

    @property
    def region(self) -> str: ...

    def errors(self) -> Iterable[Errors]: ...

    def severity(self) -> Floats:
        """For each case, 0 for a pass, and larger for a worse failure."""

    def failure(self, row: int) -> Failure: ...


Judged = TypeVar("Judged", bound=Outcome)


def draw_cases(
    samplers: Mapping[str, Callable[[int, np.random.Generator], Iterable[Case]]],
    cases_per_region: int,
    seed: int,
    progress: Progress,
    size: Callable[[Case], int] = lambda case: 1,
) -> Iterator[Case]:
    """The cases of each region in turn. Where a sampler yields batches, `size` counts the cases in one."""
    count, done = read_cases(cases_per_region), 0
    for region, sample in samplers.items():
        for case in sample(count, region_stream(seed, region)):
            yield case
            done += size(case)
            if progress:
                progress(done, count * len(samplers))


def tally(outcomes: Iterable[Judged]) -> tuple[AccuracyReport, list[Judged]]:
    """A report without notes, and the worst outcomes of the first region that fails, worst first.

    Of the other outcomes only the errors are kept, so a long run does not hold all its data.
    """
    cases = failures = 0
    errors: list[Errors] = []
    worst: dict[str, list[Judged]] = {}
    for outcome in outcomes:
        severity = outcome.severity()
        cases += len(severity)
        failures += int(np.count_nonzero(severity))
        errors += outcome.errors()
        if severity.any():
            failing = [*worst.get(outcome.region, []), outcome]
            worst[outcome.region] = nlargest(_KEPT_FAILURES, failing, key=lambda each: each.severity().max())
    shown = [first.failure(int(first.severity().argmax())) for first, *_ in worst.values()]
    report = AccuracyReport(cases, failures, shown[:_REPORTED_REGIONS], [], errors)
    return report, next(iter(worst.values()), [])


def shrink(
    case: Case,
    problems: Problems,
    stages: Sequence[Callable[[Case], Iterator[Case]]],
    judge: Callable[[Case], Problems],
) -> tuple[Case, Problems]:
    """The simplest failing case that a greedy search finds, and its problems.

    Each stage yields simpler cases, and runs only when those before it find nothing. A simpler case is
    taken only if an output that was wrong at the start is still wrong, so the search stays with one bug.
    """
    wrong_outputs = set(problems)
    stage = tries = 0
    while stage < len(stages):
        position, start = 0, case
        candidates = stages[stage](case)
        while tries < _MAX_TRIES and (candidate := next(candidates, None)) is not None:
            tries += 1
            found = judge(candidate)
            if wrong_outputs.isdisjoint(found):
                position += 1
            else:  # what has just passed will mostly pass again, so go on from the same place
                case, problems = candidate, found
                candidates = islice(stages[stage](case), position, None)
        stage = stage + 1 if case is start else 0
    return case, problems
