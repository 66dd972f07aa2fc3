"""Merge the terms of a sum of partial fractions that share a pole."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any


def merge_poles(
    terms: Iterable[Sequence[Any]], key: Callable[[Any], Hashable] = lambda pole: pole
) -> list[tuple[Any, ...]]:
    """Each term is a pole and some amounts, which are added up where the poles have the same `key`."""
    merged: dict[Hashable, tuple[Any, ...]] = {}
    for pole, *amounts in terms:
        if (known := merged.get(label := key(pole))) is None:
            merged[label] = (pole, *amounts)
        else:
            merged[label] = (known[0], *(old + new for old, new in zip(known[1:], amounts, strict=True)))
    return list(merged.values())
