"""Name the user's mistake, by making each known mistake ourselves until our results match theirs.

A mistake in the inputs or the method needs new reference values, which is the costly step. A mistake in
the outputs, such as a cosine for its square, is undone by a cheap repair. So the search has two levels:

    for each candidate, a set of mistakes:
        for each sample of the user's results:
            predict what code with those mistakes would give
            keep the repairs under which the sample agrees with that
        if a repair is left, the candidate and that repair are the explanation

Every choice is labelled with its cause, in words for the user. The empty cause marks a right choice.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import TypeVar

Mistake = TypeVar("Mistake")
Repair = TypeVar("Repair")
Sample = TypeVar("Sample")
Predicted = TypeVar("Predicted")


def combinations(*families: Iterable[tuple[str, Mistake]]) -> list[Sequence[tuple[str, Mistake]]]:
    """Candidates with one choice from each family, those with the fewest mistakes first."""
    return sorted(product(*families), key=lambda chosen: sum(bool(cause) for cause, _ in chosen))


def explain(
    samples: Sequence[Sample],
    candidates: Iterable[Sequence[tuple[str, Mistake]]],
    predict: Callable[[Sample, list[Mistake]], Predicted],
    repairs: Mapping[str, Repair],
    agrees: Callable[[Sample, Repair, Predicted], bool],
) -> list[str] | None:
    """The causes of the first explanation that fits every sample, or None if there is none."""
    for candidate in candidates:
        left = list(repairs)
        for sample in samples:
            try:
                predicted = predict(sample, [mistake for _, mistake in candidate])
            except (ValueError, ZeroDivisionError):  # a mistake took an input out of range
                break
            left = [cause for cause in left if agrees(sample, repairs[cause], predicted)]
            if not left:
                break
        else:
            causes = [cause for cause, _ in candidate] + left[:1]
            return [cause for cause in causes if cause]
    return None
