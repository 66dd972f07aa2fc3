"""The descent on rows of floats. Importing this module loads Numba."""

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
# Where β is nearer than this share to two poles, the rounding of their gap would show.
_LEAST_DISTANCE = 1e-3

_descend = jit.stage(descent.descend)


def descend_rows(
    p: Floats, v: Floats, w: Floats, signal: Floats, recovery: Floats, *, one_pole: bool
) -> Floats:
    """The last crossing of each row, or NaN where floats could give it only roughly.

    `one_pole` says that the weights were rounded from some that make all poles equal.
    """
    w = np.where(p > 0, w, 0)
    v = np.where(w > 0, v, 0)
    with np.errstate(all="ignore"):
        masses, reaches = descent.mass_and_reach(p, v, w, signal[:, None], recovery[:, None])
        poles = w * v
        gaps = np.zeros_like(w) if one_pole else poles.max(axis=1, keepdims=True) - poles
        needed = _descend_each(gaps, masses, reaches)
        if not one_pole:
            # B(β) = 0 puts β at least c × mass from each pole.
            beyond = np.max(masses * needed[:, None] - gaps, axis=1, keepdims=True)
            is_near = (masses > 0) & (beyond + gaps < _LEAST_DISTANCE * poles)
            needed[is_near.sum(axis=1) > 1] = np.nan
    needed[(signal == 0) | (recovery == 1)] = np.inf
    needed[(signal > 0) & ~v.any(axis=1)] = 0
    return needed


def _compile(source: str) -> Any:
    def descend_each(gaps: Floats, masses: Floats, reaches: Floats) -> Floats:
        source  # noqa: B018  (being in the closure makes it part of the cache key)
        needed = np.empty(len(gaps))
        for row in range(len(gaps)):
            needed[row] = _descend(gaps[row], masses[row], reaches[row], math.sqrt, _TOLERANCE, _LEAST_SLOPE)
        return needed

    return jit.kernel(descend_each)


_descend_each = _compile(Path(descent.__file__).read_text(encoding="utf-8"))
