"""Check the options that the checks, the strategies and the vectors share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from wpca_sym._support.scalars import as_exact, describe, read_scalar, read_whole
from wpca_sym.testing.reference import RESULTS
from wpca_sym.testing.regions import BOUNDED

DEFAULT_TOLERANCE = 1e-9
DEFAULT_CASES = 200
MAX_CASES = 1_000_000
MAX_GROUPS = 1000
_BOUND_EXPONENT = 75


def read_names(kind: str, names: str | Iterable[str] | None, known: Sequence[str]) -> list[str]:
    """One or more known names, without repeats. None means all."""
    chosen = known if names is None else [names] if isinstance(names, str) else list(names)
    if not chosen:
        raise ValueError(f"{kind}s is empty")
    for name in chosen:
        if name not in known:
            raise ValueError(f"{kind}s: {describe(name)} is not a known {kind}; use {', '.join(known)}")
    return list(dict.fromkeys(chosen))


def read_outputs(names: str | Iterable[str] | None) -> list[str]:
    """Names of results, in the order of a file's columns."""
    return sorted(read_names("output", names, RESULTS), key=RESULTS.index)


def read_cases(cases_per_region: Any) -> int:
    return read_whole(cases_per_region, "cases_per_region", 1, MAX_CASES)


def read_tolerance(tolerance: Any) -> float:
    if not isinstance(tolerance, float | int | np.floating) or not 0 < tolerance < 1:
        raise ValueError(f"tolerance: {describe(tolerance)} is not a number between 0 and 1")
    return float(tolerance)


def read_bounds(name: str, pair: Any) -> tuple[Any, Any]:
    """A pair (lowest, highest), or one number for both."""
    if name not in (*BOUNDED, "groups"):
        raise TypeError(f"{name} is not an option; bounds can be set on groups, {', '.join(BOUNDED)}")
    try:
        low, high = (as_exact(read_scalar(end)) for end in (pair if np.ndim(pair) else (pair, pair)))
    except (TypeError, ValueError):
        raise ValueError(f"{name}: {describe(pair)} is not a pair of positive bounds") from None
    if name == "groups":
        if not (1 <= low <= high <= MAX_GROUPS and low % 1 == high % 1 == 0):
            raise ValueError(f"groups: {describe(pair)} must be whole and in order, from 1 to {MAX_GROUPS:,}")
        return int(low), int(high)
    if not (low * 10**_BOUND_EXPONENT >= 1 and low <= high <= 10**_BOUND_EXPONENT):
        raise ValueError(
            f"{name}: {describe(pair)} must be in order, from 1e-{_BOUND_EXPONENT} to 1e+{_BOUND_EXPONENT}"
        )
    return low, high
