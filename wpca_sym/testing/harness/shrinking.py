"""Simplify a failing case, by trying simpler ones for as long as they fail too.

Hypothesis shrinks only cases that it drew itself. What it draws depends on its version, on the loaded
profile and on the constants in the user's modules, and it keeps a cache on disk, so the checks do this.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

Subject = TypeVar("Subject")
Evidence = TypeVar("Evidence")

_MAX_TRIES = 2000


def shrink(
    case: Subject,
    evidence: Evidence,
    stages: Sequence[Callable[[Subject], Iterator[Subject]]],
    fails: Callable[[Subject], Evidence | None],
) -> Evidence:
    """The evidence of the simplest failing case found.

    Each stage yields simpler cases, and runs only when those before it find nothing. `fails` gives None
    for a pass.
    """
    stage = tries = 0
    while stage < len(stages):
        position, start = 0, case
        candidates = stages[stage](case)
        while tries < _MAX_TRIES and (candidate := next(candidates, None)) is not None:
            tries += 1
            if (found := fails(candidate)) is None:
                position += 1
            else:  # what has just passed will mostly pass again, so go on from the same place
                case, evidence = candidate, found
                candidates = islice(stages[stage](case), position, None)
        stage = stage + 1 if case is start else 0
    return evidence
