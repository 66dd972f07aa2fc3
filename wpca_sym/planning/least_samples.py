"""The least c from which a target stays met: in long numbers for one set, and in floats for a batch."""

import math
from collections.abc import Iterable
from typing import Any

import gmpy2
import numpy as np

import wpca_sym
from wpca_sym._support.arrays import as_floats
from wpca_sym.model import Model
from wpca_sym.planning.common import Floats, sample_values
from wpca_sym.planning.descent import descend, mass_and_reach
from wpca_sym.weights import relative_weights

# With more groups than this, even one set is much quicker in floats.
_FEW_GROUPS = 16
# No product of inputs within this factor of 1 overflows, or underflows where it matters.
_FLOAT_RANGE = 1e40
_BITS, _TOLERANCE = 160, 2.0**-70
# A recovery that only touches the target still meets it, so the descent aims this share lower.
_CLEARANCE = gmpy2.mpq(1, 2**120)


def least_samples(model: Model, weights: Any, recovery: Floats, shape: tuple[int, ...]) -> Floats:
    """For weights that have been read. The result is infinite where no c is enough."""
    _, proportions, variances, signal = model.floats()
    name = weights if isinstance(weights, str) else None
    numbers = np.ones(1) if name else as_floats(weights, "weights", grouped=True)
    if not shape and model.groups <= _FEW_GROUPS:
        return np.array(_in_long_numbers(proportions, variances, name or numbers, signal, recovery))

    if name not in (None, "optimal"):
        numbers = wpca_sym.fast.threshold(model, weights).weights
    p, v, w = (
        np.broadcast_to(grouped, (*shape, model.groups)).reshape(-1, model.groups)
        for grouped in (proportions, variances, numbers)
    )
    signal, recovery = (np.broadcast_to(each, shape).ravel() for each in (signal, recovery))
    if name == "optimal":
        needed = _in_closed_form(p, v, signal, recovery)
    else:
        from wpca_sym.planning.float_descent import descend_rows

        needed = descend_rows(p, v, w, signal, recovery, one_pole=name == "inverse_variance")
    for inputs in (p, v, w, signal):
        needed[np.nonzero((inputs > _FLOAT_RANGE) | ((inputs > 0) & (inputs < 1 / _FLOAT_RANGE)))[0]] = np.nan
    for row in np.flatnonzero(np.isnan(needed)):
        needed[row] = _in_long_numbers(p[row], v[row], name or w[row], signal[row], recovery[row])
    return needed.reshape(shape)


def _in_closed_form(p: Floats, v: Floats, signal: Floats, recovery: Floats) -> Floats:
    """Under optimal weights, the samples' values must add up to 1."""
    values = np.where(p > 0, sample_values(v, signal[:, None], recovery[:, None]), 0)
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / np.einsum("rg,rg->r", p, values)


def _in_long_numbers(
    proportions: Floats, variances: Floats, weights: Any, signal_variance: Any, recovery: Any
) -> float:
    """The gaps are exact, and nothing can overflow."""
    p, v = _decimals(proportions.tolist()), _decimals(variances.tolist())
    signal, target = _decimals([signal_variance.item(), recovery.item()])
    w = relative_weights(weights, p, v, signal) if isinstance(weights, str) else _decimals(weights.tolist())
    groups = [group for group in zip(p, v, w, strict=True) if group[0] and group[2]]
    poles = [variance * weight for _, variance, weight in groups]
    top = max(poles)
    if not signal or (top and target == 1):
        return math.inf
    if not top:
        return 0.0
    with gmpy2.context(precision=_BITS):
        # Whatever is computed from these two becomes a long float as well.
        signal, target = gmpy2.mpfr(signal), gmpy2.mpfr(target - target * _CLEARANCE)
        masses, reaches = zip(*(mass_and_reach(*group, signal, target) for group in groups), strict=True)
        gaps = [gmpy2.mpfr(top - pole) for pole in poles]
        return float(descend(gaps, masses, reaches, gmpy2.sqrt, _TOLERANCE, -math.inf))


def _decimals(floats: Iterable[float]) -> list[Any]:
    """As in the exact engines, 0.1 is 1/10."""
    return [gmpy2.mpq(repr(number)) for number in floats]
