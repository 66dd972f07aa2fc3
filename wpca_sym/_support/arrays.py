"""Read an argument as a read-only array of non-negative numbers, naming the entry at fault if it is not."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wpca_sym._support.containers import unpack
from wpca_sym._support.scalars import SYMBOLIC, Scalar, as_float, describe, is_symbolic, read_scalar
from wpca_sym._support.threads import map_ranges

Numbers: TypeAlias = Scalar | ArrayLike | Sequence[Any]
"""One number of any kind, or an array or nested lists of them."""
Floats: TypeAlias = NDArray[np.float64]

_LARGEST_EXACT_INTEGER = 2**53
_SHORT = 64
_COPY_SIZE = 2**20
_FLOAT64 = np.dtype(np.float64)
_INFINITY_BITS = np.float64(np.inf).view(np.uint64)


def read_array(value: object, name: str, *, grouped: bool = False) -> NDArray[Any]:
    """Copy `value` into a float array where that loses nothing, and else into an object array.

    `grouped` says that the last axis runs over groups. A lone number is then one group.
    """
    array = np.array(value, np.float64) if _is_plain_list(value) else _read_any(value, name, grouped)
    array.setflags(write=False)
    return array


def read_numbers(value: Any, name: str) -> Any:
    """Like `read_array`, but a lone number stays a scalar."""
    if _is_plain(value):
        return float(value)
    array = read_array(value, name)
    if array.ndim:
        return array
    return array.item() if array.dtype == np.float64 else array[()]


def as_floats(numbers: object, name: str, *, grouped: bool = False) -> NDArray[np.float64]:
    """The nearest float64 values of numbers that have been read, as a read-only array."""
    array = np.asarray(numbers)
    if array.dtype != _FLOAT64:
        array = (map_entries(as_float, array, name, grouped) if array.dtype == object else array).astype(
            _FLOAT64
        )
    if array is not numbers:
        array.setflags(write=False)
    return array


def is_narrow(numbers: object) -> bool:
    return isinstance(numbers, np.ndarray | np.floating) and numbers.dtype in (np.float16, np.float32)


def as_printed(numbers: Any) -> Any:
    """Narrow floats as the float64s that print alike, so that float32's 0.1 stays 0.1. Others are kept."""
    return numbers.astype(str).astype(_FLOAT64) if is_narrow(numbers) else numbers


def refuse_symbols(numbers: object, name: str, complaint: str = SYMBOLIC) -> None:
    if type(numbers) is not float and (array := np.asarray(numbers)).dtype == object:
        for number in filter(is_symbolic, array.flat):
            raise TypeError(f"{name}: {describe(number)} {complaint}")


def locate(name: str, index: tuple[int, ...], *, grouped: bool = False) -> str:
    """Say where an entry is, as in 'weights (row 3, group 1)'. Positions count from 0."""
    row = index[:-1] if grouped else index
    places = [f"row {row[0] if len(row) == 1 else row}"] if row else []
    if grouped:
        places.append(f"group {index[-1]}")
    return f"{name} ({', '.join(places)})" if places else name


def first_index(mask: ArrayLike) -> tuple[int, ...]:
    return tuple(int(position) for position in np.unravel_index(np.argmax(mask), np.shape(mask)))


def _is_plain(value: object) -> bool:
    if isinstance(value, float):
        return 0 <= value < math.inf
    return type(value) is int and 0 <= value <= _LARGEST_EXACT_INTEGER


def _is_plain_list(value: Any) -> bool:
    """NumPy's checks take microseconds each, which is more than a whole fast prediction."""
    if type(value) is np.ndarray and value.ndim == 1 and len(value) <= _SHORT and value.dtype == np.float64:
        value = value.tolist()
    return type(value) in (list, tuple) and all(map(_is_plain, value))


def _copy_if_valid(floats: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Valid floats have the bit patterns below infinity's, so one pass checks both ends of the range."""
    copy = np.empty(floats.shape)

    def copy_rows(start: int, stop: int) -> bool:
        copy[start:stop] = floats[start:stop]
        return copy[start:stop].view(np.uint64).max(initial=0) < _INFINITY_BITS

    rows = max(1, _COPY_SIZE * len(floats) // max(1, floats.size))
    return copy if all(map_ranges(copy_rows, len(floats), rows)) else None


def _read_any(value: Any, name: str, grouped: bool) -> NDArray[Any]:
    contents = unpack(value, name)
    if contents.mask is not None:
        raise ValueError(f"{name} has masked entries; fill them or leave them out")
    value = contents.values
    is_floats = type(value) is np.ndarray and value.ndim and value.dtype == _FLOAT64
    if is_floats and (copy := _copy_if_valid(value)) is not None:
        return copy
    try:
        array = np.array(value, order="C", ndmin=int(grouped))
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths: {describe(value)}") from None
    if array.dtype.kind in "biuf" and array.itemsize <= 8:
        lowest, highest = float(array.min(initial=0)), float(array.max(initial=0))
        if not (lowest >= 0 and highest < math.inf):
            index = first_index(~((array >= 0) & (array < math.inf)))
            _apply(read_scalar, array, index, name, grouped)
        if array.dtype.kind == "f" and (hasattr(value, "dtype") or highest < _LARGEST_EXACT_INTEGER):
            return array
        if highest < _LARGEST_EXACT_INTEGER:
            return array.astype(np.float64)
    # Go back to the input: NumPy's common type may have rounded an integer, or turned a float into text.
    return map_entries(read_scalar, np.array(value, dtype=object, ndmin=int(grouped)), name, grouped)


def map_entries(
    function: Callable[[Any], Any], array: NDArray[Any], name: str, grouped: bool = False
) -> NDArray[Any]:
    """An object array of the results. An error gains the name and the place of its entry."""
    mapped = np.empty(array.shape, dtype=object)
    for index in np.ndindex(array.shape):
        mapped[index] = _apply(function, array, index, name, grouped)
    return mapped


def _apply(
    function: Callable[[Any], Any], array: NDArray[Any], index: tuple[int, ...], name: str, grouped: bool
) -> Any:
    try:
        return function(array[index])
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{locate(name, index, grouped=grouped)}: {describe(array[index])} {error}") from None
