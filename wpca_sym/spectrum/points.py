"""Read the points at which a spectrum is evaluated. Unlike a model's numbers, they may have any sign."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import Numbers, as_printed, first_index, locate, map_entries
from wpca_sym._support.scalars import as_exact, as_float, describe, is_symbolic, read_scalar


def float_points(values: Numbers, name: str, kind: type) -> NDArray:
    """An array of `float` or `complex`. Infinite floats are valid."""

    def read(value: object) -> complex:
        real, imaginary = _parts(value, kind, as_float)
        return complex(real, imaginary) if kind is complex else real

    array = _as_array(values, name)
    if array.dtype.kind not in ("biufc" if kind is complex else "biuf"):
        array = map_entries(read, _as_array(values, name, object), name)
    points = as_printed(array).astype(kind)
    if (is_nan := np.isnan(points)).any():
        raise ValueError(f"{locate(name, first_index(is_nan))}: nan is not a number")
    return points


def exact_points(values: Numbers, name: str, kind: type, *, symbols: bool) -> NDArray:
    """An array of SymPy expressions, in which a float is the decimal that it prints as."""
    import sympy

    from wpca_sym._algebra.conversion import exact_floats, to_sympy

    def read(value: object) -> sympy.Expr:
        if symbols and is_symbolic(value):
            return exact_floats(value)
        real, imaginary = _parts(value, kind, lambda number: to_sympy(as_exact(number)))
        return real + sympy.I * imaginary

    return map_entries(read, _as_array(values, name, None if hasattr(values, "dtype") else object), name)


def _as_array(values: Numbers, name: str, dtype: type | None = None) -> NDArray:
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; fill them or leave them out")
    try:
        return np.asarray(values, dtype)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths: {describe(values)}") from None


def _parts(value: Any, kind: type, convert: Callable[[Any], Any]) -> list[Any]:
    if is_symbolic(value):
        raise TypeError("is symbolic, which needs exact=True")
    if hasattr(value, "as_real_imag") and not value.is_real:
        parts = value.as_real_imag()
    else:
        parts = getattr(value, "real", value), getattr(value, "imag", 0)
    if parts[1] != 0 and kind is not complex:
        raise TypeError("is complex")
    return [sign * convert(size) for sign, size in map(_signed, parts)]


def _signed(value: Any) -> tuple[int, Any]:
    with suppress(ValueError):
        return 1, read_scalar(value)
    if isinstance(value, str):
        return -1, read_scalar(value.strip().removeprefix("-"))
    # mpmath's own minus would round.
    return -1, read_scalar(value.context.fneg(value, exact=True) if hasattr(value, "man_exp") else -value)
