"""Check the options that the checks, the strategies and the vectors share."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import DTypeLike

from wpca_sym._support.scalars import describe, read_choice, read_whole

Names = str | Iterable[str] | None
"""One name or several. None leaves the choice to the check."""
Progress = Callable[[int, int], None] | None
"""Called with the work done and its total."""

REAL_TYPES = ("float64", "float32")
DATA_TYPES = (*REAL_TYPES, "complex128", "complex64")
MAX_CASES = 1_000_000

_DOUBLE_TOLERANCE, _SINGLE_TOLERANCE = 1e-9, 1e-4
_INPUT_SHARE = 1e-3
_LEAST_INPUT_ULPS = 4


def read_names(kind: str, names: Names, known: Sequence[str]) -> list[str]:
    """One or more known names, without repeats. None means all."""
    if names is None:
        return list(known)
    chosen = [names] if isinstance(names, str) else list(names)
    if not chosen:
        raise ValueError(f"{kind}s is empty")
    complaint = f"is not a known {kind}; use {{}}"
    return list(dict.fromkeys(read_choice(name, f"{kind}s", known, complaint) for name in chosen))


def read_cases(cases_per_region: object) -> int:
    return read_whole(cases_per_region, "cases_per_region", 1, MAX_CASES)


def read_dtype(dtype: DTypeLike, known: Sequence[str] = REAL_TYPES) -> np.dtype[np.floating]:
    with suppress(TypeError):
        dtype = np.dtype(dtype).name
    return np.dtype(read_choice(dtype, "dtype", known))


def is_single(dtype: np.dtype[np.floating]) -> bool:
    return np.finfo(dtype).bits == 32


def read_tolerance(tolerance: object, dtype: np.dtype[np.floating]) -> float:
    if tolerance is None:
        return _SINGLE_TOLERANCE if is_single(dtype) else _DOUBLE_TOLERANCE
    if not isinstance(tolerance, float | int | np.floating) or not 0 < tolerance < 1:
        raise ValueError(f"tolerance: {describe(tolerance)} is not a number between 0 and 1")
    return float(tolerance)


def input_error(tolerance: float, dtype: np.dtype[np.floating]) -> float:
    """The relative change of its inputs that sound code may amount to: 1e-12 by default in float64."""
    return max(tolerance * _INPUT_SHARE, _LEAST_INPUT_ULPS * float(np.finfo(dtype).eps))


def region_stream(seed: object, region: str) -> np.random.Generator:
    """A region's cases do not depend on which other regions are chosen."""
    return np.random.default_rng([read_whole(seed, "seed", 0), *region.encode()])
