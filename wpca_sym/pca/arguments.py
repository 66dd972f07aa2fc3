"""Read the arguments of a fit, naming the entry at fault. Rows and columns count from 0."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np

from wpca_sym._support.arrays import as_floats, first_index, read_array
from wpca_sym._support.scalars import describe
from wpca_sym.pca.products import Array
from wpca_sym.pca.samples import Samples, Units, is_dask
from wpca_sym.weights import WEIGHTINGS

FIT_WEIGHTINGS = (*WEIGHTINGS, "likelihood")
"""The names that `weighted_pca` takes as its `weighting`."""

_MISSING = "is missing (NaN); fill it or leave the row out"


def read_samples(X: Any) -> Samples:
    """X as a table of numbers, without a copy if it is one already. Its entries may still be NaN."""
    if hasattr(X, "tocsr"):
        raise TypeError("X is sparse, and the model needs dense data; pass X.toarray()")
    array = _read_dask(X) if is_dask(X) else _read_in_memory(X)
    if array.ndim != 2:
        raise ValueError(f"X must be a table with a row for each sample, but its shape is {array.shape}")
    if array.dtype.kind not in "biufc":
        array = _read_cells(np.asarray(array))
    if array.dtype.kind == "c":
        return Samples(array, Units(np.dtype(np.complex64 if array.dtype.itemsize == 8 else np.complex128)))
    is_single = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    return Samples(array, Units(np.dtype(np.float32 if is_single else np.float64)))


def spot_unusable(samples: Samples) -> tuple[int, int, str] | None:
    """The row and column of the first entry that is not finite, and what is wrong with it."""
    finite = samples.joined(lambda block: np.isfinite(block).all(axis=1))
    if finite.all():
        return None
    row = int(np.argmin(finite))
    cells = samples.rows(row)
    column = int(np.argmin(np.isfinite(cells)))
    return row, column, _MISSING if np.isnan(cells[column]) else "is infinite"


def check_finite(samples: Samples) -> None:
    if spot := spot_unusable(samples):
        _refuse_cell(*spot)


def read_count(n_components: Any, shape: tuple[int, int]) -> int | None:
    """The number of components to find, or None for "auto". A share of the variance needs them all."""
    if shape[0] < 2 or shape[1] < 1:
        raise ValueError(f"X has {shape[0]} sample(s) and {shape[1]} feature(s), and needs at least 2 and 1")
    if isinstance(n_components, str) and n_components == "auto":
        return None
    if n_components is None or is_share(n_components):
        return min(shape)
    if not isinstance(n_components, Integral) or isinstance(n_components, bool):
        raise ValueError(
            f"n_components: {describe(n_components)} is not a whole number, a share below 1, or 'auto'"
        )
    if not 1 <= int(n_components) <= min(shape):
        raise ValueError(
            f"n_components={n_components} must be from 1 to {min(shape)}, "
            f"because X has {shape[0]} sample(s) and {shape[1]} feature(s)"
        )
    return int(n_components)


def is_share(n_components: Any) -> bool:
    return isinstance(n_components, Real) and 0 < float(n_components) < 1


def read_weighting(weighting: Any, weights: Any, rows: int) -> str | Array:
    """The name of the weighting, or the explicit weights, which take its place."""
    if not isinstance(weighting, str):
        raise TypeError("weighting takes a name; pass numbers as weights=")
    if weighting not in FIT_WEIGHTINGS:
        raise ValueError(f"weighting: {describe(weighting)} is not known; use {', '.join(FIT_WEIGHTINGS)}")
    if weights is None:
        return weighting
    array = read_each(weights, "weights", rows, "sample")
    if not array.any():
        raise ValueError("weights are all zero")
    return array


def read_each(value: Any, name: str, count: int, owner: str) -> Array:
    """A non-negative float for each of `count` owners. A lone number serves them all."""
    array = as_floats(read_array(value, name), name)
    if array.ndim == 0:
        return np.full(count, array)
    _check_length(array, name, count, owner)
    return array


def read_groups(noise_groups: Any, rows: int) -> Array:
    """Labels of any kind as numbers from 0."""
    labels = np.asarray(noise_groups)
    _check_length(labels, "noise_groups", rows, "sample")
    missing = np.vectorize(_is_missing, otypes=[bool])(labels) if labels.dtype == object else labels != labels
    if missing.any():
        raise ValueError(f"noise_groups (row {np.argmax(missing)}): the label is missing")
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)[1]
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])


def _check_length(array: Array, name: str, count: int, owner: str) -> None:
    if array.shape != (count,):
        raise ValueError(
            f"{name} has shape {array.shape}, but needs one entry for each {owner}: {count} in all"
        )


def _read_dask(X: Any) -> Any:
    return X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X


def _read_in_memory(X: Any) -> Array:
    if isinstance(X, np.ma.MaskedArray) and X.ndim == 2 and np.ma.is_masked(X):
        row, column = first_index(X.mask)
        _refuse_cell(row, column, "is masked; fill it or leave the row out")
    try:
        return np.asarray(X)
    except ValueError:
        raise ValueError("X has rows of different lengths") from None


def _read_cells(cells: Array) -> Array:
    """Numbers held as objects or as text."""
    if cells.dtype.kind not in "OUS":
        raise TypeError(f"X holds {cells.dtype}, not numbers")
    is_complex = cells.dtype == object and any(
        isinstance(cell, complex | np.complexfloating) for cell in cells.flat
    )
    number: Callable[[Any], Any] = complex if is_complex else float
    try:
        return cells.astype(number)  # type: ignore[call-overload]
    except (TypeError, ValueError, OverflowError):
        for (row, column), cell in np.ndenumerate(cells):
            if _is_missing(cell):
                _refuse_cell(row, column, _MISSING)
            try:
                number(cell)
            except TypeError as error:
                _refuse_cell(row, column, f"is not a number: {error}", TypeError)
            except (ValueError, OverflowError):
                _refuse_cell(row, column, f"is {describe(cell)}, which is not a finite number")
        raise


def _is_missing(cell: Any) -> bool:
    """None, NaN, or pandas's NA, which is neither equal nor unequal to itself."""
    unequal = cell != cell
    return (
        cell is None
        or unequal is True
        or unequal is np.True_
        or (unequal is cell and not isinstance(cell, bool | np.bool_))
    )


def _refuse_cell(row: int, column: int, fault: str, kind: type[Exception] = ValueError) -> NoReturn:
    raise kind(f"X (row {row}, column {column}) {fault}") from None
