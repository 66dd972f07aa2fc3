"""Simplify a failing case by moving its integer choices towards 0.

Hypothesis shrinks only cases that it drew itself. What it draws depends on its version, on the loaded
profile and on the constants in the user's modules, and it keeps a cache on disk, so the checks do this.
"""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from wpca_sym.testing.batches import Batch
from wpca_sym.testing.builders import Builder, Choices

Evidence = TypeVar("Evidence")

_MAX_TRIES = 2000


def shrink(
    builder: Builder,
    choices: Choices,
    row: int,
    evidence: Evidence,
    fails: Callable[[Batch], Evidence | None],
) -> Evidence:
    """The evidence of the simplest case found. `fails` takes a batch of one, and gives None for a pass."""
    search = _Search(builder, Choices(choices.shared[[row]], choices.grouped[[row]]), evidence, fails)
    while search.drop_groups() | search.lower(bisect=False) or search.lower(bisect=True):
        pass
    return search.evidence


class _Search(Generic[Evidence]):
    def __init__(
        self, builder: Builder, best: Choices, evidence: Evidence, fails: Callable[[Batch], Evidence | None]
    ) -> None:
        self.builder, self.best, self.evidence, self.fails = builder, best, evidence, fails
        self.tries = 0

    def drop_groups(self) -> bool:
        groups = self.best.grouped.shape[1]
        for group in reversed(range(groups)):
            if self.best.grouped.shape[1] > self.builder.groups[0]:
                self._adopt(self.best._replace(grouped=np.delete(self.best.grouped, group, axis=1)))
        return self.best.grouped.shape[1] < groups

    def lower(self, *, bisect: bool) -> bool:
        """Try each choice at its simplest, or else search for the failing value nearest to that."""
        changed = False
        for part, ranges in enumerate((self.builder.shared_ranges, self.builder.grouped_ranges)):
            for index in np.ndindex(self.best[part].shape):
                start = failing = int(self.best[part][index])
                passing = int(np.clip(0, *ranges[index[-1]]))
                if not bisect and failing != passing:
                    self._adopt(self._changed(part, index, passing))
                while bisect and abs(failing - passing) > 1:
                    middle = (failing + passing) // 2
                    adopted = self._adopt(self._changed(part, index, middle))
                    failing, passing = (middle, passing) if adopted else (failing, middle)
                changed |= self.best[part][index] != start
        return bool(changed)

    def _changed(self, part: int, index: tuple[int, ...], value: int) -> Choices:
        candidate = Choices(self.best.shared.copy(), self.best.grouped.copy())
        candidate[part][index] = value
        return candidate

    def _adopt(self, candidate: Choices) -> bool:
        self.tries += 1
        evidence = self.fails(self.builder.build(candidate)) if self.tries <= _MAX_TRIES else None
        if evidence is not None:
            self.best, self.evidence = candidate, evidence
        return evidence is not None
