"""Take an array-like apart into its values, mask, unit and labels. `np.asarray` would keep only the values.

No library is imported for this: if an argument belongs to one, that library is loaded already.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BARE_TYPES = {float, int, bool, complex, str, np.float64, np.ndarray}


@dataclass(frozen=True, eq=False)
class Contents:
    """What an array-like holds.

    Attributes:
        values: an array of any library, or whatever was given if there was nothing to take off it.
        mask: True where an entry is masked, or None if none is.
        unit: an astropy or pint unit.
        rows, columns: the labels along each axis.
        frame: the data frame that held all this.
    """

    values: Any
    mask: NDArray[np.bool_] | None = None
    unit: Any = None
    rows: Any = None
    columns: Any = None
    frame: Any = None

    def filled(self, fill: float) -> Any:
        """The values, with `fill` in the masked entries."""
        if self.mask is None:
            return self.values
        values = np.asarray(self.values)
        return np.where(self.mask, fill, values if values.dtype.kind in "biufc" else values.astype(object))

    def take(self, order: NDArray[np.intp], axis: int) -> "Contents":
        """The values and the mask in another order, and so without their labels."""
        mask = None if self.mask is None else self.mask.take(order, axis)
        return Contents(np.take(self.values, order, axis), mask, self.unit)

    def like(self, table: Any) -> Any:
        """A table of the same shape, as the same kind of data frame if this was one."""
        if self.frame is None:
            return table
        if self.rows is None:
            return type(self.frame)(table, schema=self.columns, orient="row")
        return type(self.frame)(table, self.rows, self.columns)


def unpack(value: Any, name: str) -> Contents:
    """Wrappers may be nested, as in a list of masked quantities. A Dask data frame is loaded whole."""
    if isinstance(value, Contents):
        return value
    if isinstance(value, list | tuple):
        return _unpack_entries(value, name)
    if _is_a(value, "dask.dataframe", "DataFrame", "Series"):
        return unpack(value.compute(), name)
    if _is_a(value, "pandas", "DataFrame"):
        return Contents(_pandas_cells(value), rows=value.index, columns=value.columns, frame=value)
    if _is_a(value, "pandas", "Series"):
        return Contents(np.asarray(value), rows=value.index)
    if _is_a(value, "polars", "DataFrame"):
        return Contents(value.to_numpy(), columns=value.columns, frame=value)
    if _is_a(value, "polars", "Series"):
        return Contents(value.to_numpy())
    if _is_a(value, "pyarrow", "Table", "RecordBatch"):
        return Contents(np.asarray(value), columns=value.column_names)
    if _is_a(value, "pint", "Quantity"):
        return replace(unpack(value.magnitude, name), unit=value.units)
    if _is_a(value, "astropy.utils.masked", "Masked"):
        return _with_mask(unpack(value.unmasked, name), value.mask)
    if _is_a(value, "astropy.table", "Column", "MaskedColumn"):
        return replace(unpack(value.data, name), unit=value.unit)
    if _is_a(value, "astropy.units", "Quantity"):
        return Contents(value.view(np.ndarray), unit=value.unit)
    if _is_a(value, "astropy.nddata", "NDData"):
        return _with_mask(replace(unpack(value.data, name), unit=value.unit), value.mask)
    if _is_a(value, "numpy.ma", "MaskedArray"):
        return _with_mask(unpack(value.data, name), value.mask)
    return Contents(value)


def as_variances(given: Contents, unit: Any, name: str) -> Contents:
    """Variances in the square of the data's unit. If either has no unit, they are taken to agree."""
    if given.unit is None or unit is None:
        return given
    try:
        step = unpack(1 * unit - 1 * unit, name).unit  # differs from the unit for magnitudes and for °C
        factor = float(1 * given.unit / (1 * step) ** 2)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} is in '{given.unit}', which does not convert to the square of X's unit, '{unit}'"
        ) from None
    return (
        given
        if factor == 1
        else replace(given, values=np.multiply(given.values, np.float64(factor)), unit=step**2)
    )


def _is_a(value: object, module: str, *classes: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and any(isinstance(value, getattr(loaded, each, ())) for each in classes)


def _with_mask(contents: Contents, mask: Any) -> Contents:
    if mask is None or np.asarray(mask).dtype.names or not np.any(mask):  # records are refused later
        return contents
    return replace(contents, mask=np.broadcast_to(np.asarray(mask, bool), np.shape(contents.values)))


def _pandas_cells(frame: Any) -> NDArray[Any]:
    """Nullable columns of numbers would otherwise become objects, which are slow to read."""
    dtypes = set(frame.dtypes)
    is_nullable = not all(isinstance(dtype, np.dtype) for dtype in dtypes)
    if is_nullable and all(dtype.kind in "biuf" for dtype in dtypes):
        is_single = all(dtype.type is np.float32 for dtype in dtypes)
        return frame.to_numpy(np.float32 if is_single else float, na_value=np.nan)
    return np.asarray(frame)


def _unpack_entries(entries: Sequence[Any], name: str) -> Contents:
    if set(map(type, entries)) <= _BARE_TYPES:
        return Contents(entries)
    parts = [unpack(entry, name) for entry in entries]
    units = list({part.unit: None for part in parts if part.unit is not None})
    if len(units) > 1:
        raise ValueError(f"{name} has entries in '{units[0]}' and in '{units[1]}'; convert them to one unit")
    contents = Contents([part.values for part in parts], unit=units[0] if units else None)
    if all(part.mask is None for part in parts):
        return contents
    if len(shapes := {np.shape(part.values) for part in parts}) > 1:
        raise ValueError(f"{name} has rows of different lengths")
    clear = np.zeros(shapes.pop(), bool)
    return replace(contents, mask=np.array([clear if part.mask is None else part.mask for part in parts]))
