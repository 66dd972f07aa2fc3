"""Read the points at which a spectrum is evaluated. Unlike a model's numbers, they may have any sign."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import Numbers, as_printed, first_index, locate
from wpca_sym._support.scalars import SYMBOLIC, as_exact, describe, is_symbolic, read_scalar


def float_points(values: Numbers, name: str, kind: type) -> NDArray[Any]:
    """An array of `float` or `complex`. Infinite points are valid."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" + "c" * (kind is complex):
        array = exact_points(values, name, kind, symbols=False)
    points = as_printed(array).astype(kind)
    if (is_nan := np.isnan(points)).any():
        raise ValueError(f"{locate(name, first_index(is_nan))}: nan is not a number")
    return points


def exact_points(values: Numbers, name: str, kind: type, *, symbols: bool) -> NDArray[Any]:
    """An array of SymPy expressions, in which a float is the decimal that it prints as."""
    array = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    points = np.empty(array.shape, dtype=object)
    for index in np.ndindex(array.shape):
        try:
            points[index] = _exact(array[index], kind, symbols)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{locate(name, index)}: {describe(array[index])} {error}") from None
    return points


def _exact(value: Any, kind: type, symbols: bool) -> Any:
    import sympy

    from wpca_sym._algebra.conversion import exact_floats

    if is_symbolic(value):
        if not symbols:
            raise TypeError(SYMBOLIC.replace("wpca_sym.exact", "exact=True"))
        return exact_floats(value)
    if isinstance(value, sympy.Expr):
        real, imaginary = value.as_real_imag() if value.has(sympy.I) else (value, 0)
    else:
        real, imaginary = getattr(value, "real", value), getattr(value, "imag", 0)
    if imaginary != 0 and kind is not complex:
        raise TypeError("is complex")
    return sympy.S(_signed(real)) + sympy.I * sympy.S(_signed(imaginary))


def _signed(value: Any) -> Any:
    if isinstance(value, str) and value.strip().startswith("-"):
        return -as_exact(read_scalar(value.strip()[1:]))
    if hasattr(value, "man_exp") and value < 0:
        return -read_scalar(value.context.fneg(value, exact=True))
    with suppress(ValueError):
        return as_exact(read_scalar(value))
    return -as_exact(read_scalar(value if isinstance(value, str) else -value))
