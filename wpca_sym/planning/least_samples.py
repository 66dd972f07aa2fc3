"""The least c from which a target stays met: in long numbers for one set, and in floats for a batch."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import gmpy2
import numpy as np

from wpca_sym import engines
from wpca_sym.model import Model
from wpca_sym.planning.common import Floats, sample_values
from wpca_sym.planning.descent import descend, mass_and_reach
from wpca_sym.weights import INVERSE_VARIANCE, OPTIMAL, Given, Weighting

# No product of inputs within this factor of 1 overflows, or underflows where it matters.
_FLOAT_RANGE = 1e40
_BITS, _TOLERANCE = 160, 2.0**-70
# A recovery that only touches the target still meets it, so the descent aims this share lower.
_CLEARANCE = gmpy2.mpq(1, 2**120)


def least_samples(model: Model, weighting: Weighting, recovery: Floats, shape: tuple[int, ...]) -> Floats:
    """For what `engines.read` returns. The result is infinite where no c is enough."""
    _, proportions, variances, signal = model.floats()
    if not shape and engines.is_small(shape, model.groups):
        return np.array(_in_long_numbers(proportions, variances, signal, weighting, recovery))

    weights = np.ones(1) if weighting == OPTIMAL else weighting.in_floats(proportions, variances, signal)
    p, v, w = (
        np.broadcast_to(grouped, (*shape, model.groups)).reshape(-1, model.groups)
        for grouped in (proportions, variances, weights)
    )
    signal, recovery = (np.broadcast_to(each, shape).ravel() for each in (signal, recovery))
    if weighting == OPTIMAL:
        needed = _in_closed_form(p, v, signal, recovery)
    else:
        from wpca_sym.planning.float_descent import descend_rows

        needed = descend_rows(p, v, w, signal, recovery, one_pole=weighting == INVERSE_VARIANCE)
    for inputs in (p, v, w, signal):
        needed[np.nonzero((inputs > _FLOAT_RANGE) | ((inputs > 0) & (inputs < 1 / _FLOAT_RANGE)))[0]] = np.nan
    for row in np.flatnonzero(np.isnan(needed)):
        own = weighting if weighting.is_scaled else Given(w[row])
        needed[row] = _in_long_numbers(p[row], v[row], signal[row], own, recovery[row])
    return needed.reshape(shape)


def _in_closed_form(p: Floats, v: Floats, signal: Floats, recovery: Floats) -> Floats:
    """Under optimal weights, the samples' values must add up to 1."""
    values = np.where(p > 0, sample_values(v, signal[:, None], recovery[:, None]), 0)
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / np.einsum("rg,rg->r", p, values)


def _in_long_numbers(
    proportions: Floats, variances: Floats, signal_variance: Any, weighting: Weighting, recovery: Any
) -> float:
    """The gaps are exact, and nothing can overflow."""
    p, v = _rationals(proportions.tolist()), _rationals(variances.tolist())
    signal, target = _rationals([signal_variance.item(), recovery.item()])
    w = _rationals(weighting.in_exact_numbers(p, v, signal))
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


def _rationals(numbers: Iterable[Any]) -> list[Any]:
    """A float as it prints, and a constant such as √2 as its nearest float."""
    return [gmpy2.mpq(x if isinstance(x, Fraction | gmpy2.mpq) else repr(float(x))) for x in numbers]
