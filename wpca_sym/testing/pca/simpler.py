"""Smaller and rounder versions of a data matrix, for shrinking."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wpca_sym.testing.inputs.matrices import DrawnData, Matrix, widened

_DIGITS = (1, 2, 3, 4, 6, 8, 10, 12)
_FEW_ENTRIES = 60


def smaller(case: DrawnData) -> Iterator[DrawnData]:
    rows, columns = case.X.shape
    for count in range(1, case.n_components):
        yield replace(case, n_components=count)
    for dropped in _stretches(rows):
        yield replace(case, X=np.delete(case.X, dropped, axis=0), weights=np.delete(case.weights, dropped))
    for dropped in _stretches(columns):
        yield replace(case, X=np.delete(case.X, dropped, axis=1))


def rounder(case: DrawnData) -> Iterator[DrawnData]:
    """Whole arrays first, and then single entries if there are few."""
    for name, plain in (("weights", 1), ("X", 0)):
        array = getattr(case, name)
        versions = [np.full_like(array, plain), *(_rounded(array, digits) for digits in _DIGITS)]
        masks = list(np.eye(array.size, dtype=bool)) if array.size <= _FEW_ENTRIES else []
        for mask in (np.ones(array.size, bool), *masks):
            for version in versions:
                changed = np.where(mask.reshape(array.shape), version, array)
                if np.array_equal(changed, array):
                    break
                yield replace(case, X=changed) if name == "X" else replace(case, weights=changed)


def _stretches(length: int) -> Iterator[slice]:
    """Halves, then quarters, and so on. Two entries always stay, since one makes no PCA."""
    size = length // 2
    while size:
        if length - size >= 2:
            yield from (slice(start, start + size) for start in range(0, length, size))
        size //= 2


def _rounded(array: Matrix, digits: int) -> Matrix:
    parts = np.ascontiguousarray(widened(array)).view(np.float64)
    rounded = np.array([float(f"{part:.{digits}g}") for part in parts.flat])
    return rounded.view(widened(array).dtype).reshape(array.shape).astype(array.dtype)
