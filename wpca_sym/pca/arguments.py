"""Read the arguments of a fit, naming the entry at fault. Rows and columns count from 0."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike

from wpca_sym._support.arrays import as_floats, first_index, read_array
from wpca_sym._support.containers import Contents, as_variances, unpack
from wpca_sym._support.scalars import describe, read_choice
from wpca_sym.pca.labels import in_order_of
from wpca_sym.pca.samples import Array, Samples, Scaling, SparseSamples, is_dask, is_sparse
from wpca_sym.weights import OPTIMAL, WEIGHTINGS, Given, Weighting, read_weighting

if TYPE_CHECKING:
    from pandas import DataFrame
    from scipy.sparse import sparray

FIT_WEIGHTINGS = (*WEIGHTINGS, "likelihood")
"""The names that `weighted_pca` takes as its `weighting`."""

DataMatrix: TypeAlias = Union[ArrayLike, "DataFrame", "sparray"]
"""Samples in rows: an array, a data frame, a memory map, a SciPy sparse matrix or a Dask array."""

FitWeighting: TypeAlias = str | Callable[[Any], Any]
"""A name in `FIT_WEIGHTINGS`, or a function of the noise variance."""


class ColumnsError(ValueError):
    """Its arguments are a message with a {} for each set of columns, and then the positions in each set."""

    def __str__(self) -> str:
        return f"X: {self.naming(str)}"

    def naming(self, name: Callable[[int], str]) -> str:
        """The message, with the columns called by these names."""

        def listed(positions: Array) -> str:
            names = ", ".join(name(position) for position in positions[:5].tolist())
            more = f" and {len(positions) - 5:,} more" if len(positions) > 5 else ""
            return f"columns {names}{more}" if len(positions) > 1 else f"column {names}"

        return self.args[0].format(*map(listed, self.args[1:]))


def read_samples(X: DataMatrix | Contents, name: str = "X", masked: float = np.nan) -> Samples:
    """X as a table of numbers, without a copy if it is one already. Missing cells are NaN."""
    array = _read_table(unpack(X, name), masked, name)
    if array.dtype.names:
        raise TypeError(f"{name} holds records; stack its columns into one array")
    if array.ndim != 2:
        raise ValueError(f"{name} must be a table with a row for each sample, but its shape is {array.shape}")
    if array.dtype.kind not in "biufc":
        array = _read_cells(np.asarray(array), name)
    is_single = array.dtype.kind in "fc" and array.dtype.itemsize <= (8 if array.dtype.kind == "c" else 4)
    dtype = np.dtype(("Ff" if is_single else "Dd")[array.dtype.kind != "c"])
    return (SparseSamples if is_sparse(array) else Samples)(array, Scaling(dtype))


def refuse_infinite(samples: Samples) -> None:
    if (infinite := samples.joined(lambda block: np.isinf(block).any(axis=1))).any():
        row = int(np.argmax(infinite))
        _refuse_cell("X", row, int(np.argmax(np.isinf(samples.rows([row])))), "is infinite")


def is_by_cell(noise_variance: Any) -> bool:
    return np.ndim(noise_variance) >= 2


def read_noise(noise_variance: Any, X: DataMatrix | Contents, samples: Samples) -> Any:
    """A variance for each sample, or else for each cell, which may be infinite and is not copied."""
    rows, X = samples.shape[0], unpack(X, "X")
    contents = as_variances(in_order_of(X, noise_variance, "noise_variance"), X.unit, "noise_variance")
    given = contents.filled(np.inf)
    if not is_by_cell(given):
        if np.asarray(given).dtype.kind != "f" or not np.isposinf(given).any():
            return read_each(given, "noise_variance", rows, "sample")
        read_each(np.where(np.isposinf(given), 0, given), "noise_variance", rows, "sample")
        given = np.broadcast_to(np.reshape(given, (-1, 1)), samples.shape)
    cells = read_samples(given, "noise_variance", np.inf).array
    if cells.shape != samples.shape or cells.dtype.kind == "c" or is_sparse(cells):
        raise ValueError(
            f"noise_variance has shape {cells.shape}, but needs one real entry for each sample, "
            f"{rows} in all, or a dense table in the shape of X, {samples.shape}"
        )

    def unusable(block: Array, variances: Array) -> Array:
        return ~(variances.T >= 0) & ~np.isnan(block)

    if rows and (faulty := samples.joined(lambda *parts: unusable(*parts).any(axis=1), cells.T)).any():
        row = int(np.argmax(faulty))
        variances = np.asarray(cells[[row]])
        _, column = first_index(unusable(samples.rows([row]), variances.T))
        fault = f"is {variances[0, column]}; give a variance of 0 or more, or infinity for no weight"
        _refuse_cell("noise_variance", row, column, fault)
    return cells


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


def read_rule(weighting: FitWeighting, weights: Any, X: Contents, rows: int) -> Weighting:
    """The weighting, or the explicit weights, which take its place. "likelihood" starts from optimal ones."""
    if isinstance(weighting, str):
        read_choice(weighting, "weighting", FIT_WEIGHTINGS, "is not known; use {}")
    elif not callable(weighting):
        raise TypeError(
            "weighting takes a name or a function of the noise variance; pass numbers as weights="
        )
    if weights is None:
        return OPTIMAL if weighting == "likelihood" else read_weighting(weighting, "weighting")
    array = read_weights(weights, X, rows)
    if not array.any():
        raise ValueError("weights are all zero")
    return Given(array)


def read_weights(weights: Any, X: Contents, rows: int) -> Array:
    return read_each(in_order_of(X, weights, "weights"), "weights", rows, "sample")


def read_signals(signal_variance: Any, X: Contents, count: int | None, n_components: Any) -> Array:
    if count is None or is_share(n_components):
        raise ValueError(f"signal_variance needs a number of components, not n_components={n_components!r}")
    given = as_variances(unpack(signal_variance, "signal_variance"), X.unit, "signal_variance")
    signals = read_each(given, "signal_variance", count, "component")
    if (np.diff(signals) > 0).any():
        raise ValueError("signal_variance must be in the order of the components, largest first")
    return signals


def read_each(value: Any, name: str, count: int, owner: str) -> Array:
    """A non-negative float for each of `count` owners. A lone number serves them all."""
    array = as_floats(read_array(value, name), name)
    if array.ndim == 0:
        return np.full(count, array)
    _check_length(array, name, count, owner)
    return array


def read_groups(noise_groups: Any, X: Contents, rows: int) -> Array:
    """Labels of any kind as numbers from 0."""
    labels = np.asarray(in_order_of(X, noise_groups, "noise_groups").filled(np.nan))
    _check_length(labels, "noise_groups", rows, "sample")
    missing = _are_missing(labels) if labels.dtype == object else labels != labels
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


def _read_table(contents: Contents, masked: float, name: str) -> Any:
    table = contents.filled(masked)
    if is_dask(table):
        return _read_dask(table, masked)
    if is_sparse(table):
        return _read_sparse(table)
    try:
        return table if type(table) is np.memmap else np.asarray(table)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths") from None


def _read_dask(X: Any, masked: float) -> Any:
    if type(X._meta) is not np.ndarray:
        dtype = np.promote_types(X.dtype, np.float32)
        X = X.map_blocks(_dense_chunk, masked, dtype, meta=np.empty((0,) * X.ndim, dtype))
    return X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X


def _dense_chunk(chunk: Any, masked: float, dtype: Any) -> Array:
    dense = chunk.todense() if hasattr(chunk, "todense") else chunk
    return np.asarray(unpack(dense, "X").filled(masked), dtype)


def _read_sparse(X: Any) -> Any:
    from scipy.sparse import csr_array

    if not (array := csr_array(X)).has_canonical_format:
        array = array.copy()
        array.sum_duplicates()
    return array


def _read_cells(cells: Array, name: str) -> Array:
    """Numbers held as objects or as text."""
    if cells.dtype.kind not in "OUS":
        raise TypeError(f"{name} holds {cells.dtype}, not numbers")
    is_complex = False
    if cells.dtype == object:
        is_complex = any(isinstance(cell, complex | np.complexfloating) for cell in cells.flat)
        cells = np.where(_are_missing(cells), np.nan, cells)
    number: Callable[[Any], Any] = complex if is_complex else float
    try:
        return cells.astype(number)  # type: ignore[call-overload]
    except (TypeError, ValueError, OverflowError):
        for (row, column), cell in np.ndenumerate(cells):
            try:
                number(cell)
            except TypeError as error:
                _refuse_cell(name, row, column, f"is not a number: {error}", TypeError)
            except (ValueError, OverflowError):
                _refuse_cell(name, row, column, f"is {describe(cell)}, which is not a finite number")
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


_are_missing = np.vectorize(_is_missing, otypes=[bool])


def _refuse_cell(
    name: str, row: int, column: int, fault: str, kind: type[Exception] = ValueError
) -> NoReturn:
    raise kind(f"{name} (row {row}, column {column}) {fault}") from None
