"""The descent on rows of floats, which count at their binary values. Importing this module loads Numba."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from wpca_sym._support import jit
from wpca_sym.planning import descent
from wpca_sym.planning.common import Floats

_TOLERANCE = 2.0**-51
# Rounding moves a crossing by about 1e-15 over its slope.
_LEAST_SLOPE = 1e-3

_descend = jit.stage(descent.descend)


def descend_rows(
    p: Floats, v: Floats, w: Floats, signal: Floats, recovery: Floats, *, one_pole: bool
) -> Floats:
    """The last crossing of each row, or NaN where the recovery is too level there for floats.

    `one_pole` says that the weights were rounded from some that make all poles equal.
    """
    w = np.where(p > 0, w, 0)
    v = np.where(w > 0, v, 0)
    with np.errstate(all="ignore"):
        masses, reaches = descent.mass_and_reach(p, v, w, signal[:, None], recovery[:, None])
        needed = _descend_each(np.zeros_like(w) if one_pole else _gaps(w, v), masses, reaches)
    needed[(signal == 0) | (recovery == 1)] = np.inf
    needed[(signal > 0) & ~v.any(axis=1)] = 0
    return needed


def _gaps(w: Floats, v: Floats) -> Floats:
    """From exact products, by Dekker's method. A strong signal puts β nearer a pole than its rounding."""
    poles = w * v
    (w_high, w_low), (v_high, v_low) = _halves(w), _halves(v)
    errors = w_high * v_high - poles + w_high * v_low + w_low * v_high + w_low * v_low
    top = poles.max(axis=1, keepdims=True)
    top_error = np.where(poles == top, errors, -np.inf).max(axis=1, keepdims=True)
    return (top - poles) + (top_error - errors)


def _halves(numbers: Floats) -> tuple[Floats, Floats]:
    spread = numbers * (2**27 + 1)
    high = spread - (spread - numbers)
    return high, numbers - high


def _compile(source: str) -> Any:
    def descend_each(gaps: Floats, masses: Floats, reaches: Floats) -> Floats:
        source  # noqa: B018  (being in the closure makes it part of the cache key)
        needed = np.empty(len(gaps))
        for row in range(len(gaps)):
            needed[row] = _descend(gaps[row], masses[row], reaches[row], math.sqrt, _TOLERANCE, _LEAST_SLOPE)
        return needed

    return jit.kernel(descend_each)


_descend_each = _compile(Path(descent.__file__).read_text(encoding="utf-8"))
