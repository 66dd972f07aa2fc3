"""The least c from which a target stays met: in long numbers for one set, and in floats for a batch."""

from fractions import Fraction

import gmpy2
import numpy as np

from wpca_sym import engines
from wpca_sym._support.arrays import Floats
from wpca_sym._support.scalars import as_exact
from wpca_sym._support.threads import map_ranges
from wpca_sym.cases import Case
from wpca_sym.model import Model
from wpca_sym.planning import descent
from wpca_sym.planning.common import sample_values
from wpca_sym.weights import INVERSE_VARIANCE, OPTIMAL, Given, OfVariance, Weighting

# No product of inputs within this factor of 1 overflows, or underflows where it matters.
_FLOAT_RANGE = 1e40
# Sets × groups for one task, whose arrays then stay in the processor's cache.
_TASK_SIZE = 2**15


def least_samples(model: Model, weighting: Weighting, recovery: Floats, shape: tuple[int, ...]) -> Floats:
    """For what `engines.read` returns. The result is infinite where no c is enough."""
    _, proportions, variances, signal = model.floats()
    if not shape and engines.is_small(shape, model.groups):
        return np.array(_one_set(proportions, variances, signal, weighting, recovery))

    weights = np.ones(1) if weighting == OPTIMAL else weighting.in_floats(proportions, variances, signal)
    p, v, w = (
        np.broadcast_to(grouped, (*shape, model.groups)).reshape(-1, model.groups)
        for grouped in (proportions, variances, weights)
    )
    signal, recovery = (np.broadcast_to(each, shape).ravel() for each in (signal, recovery))

    def descend(start: int, stop: int) -> Floats:
        columns = (np.ascontiguousarray(array[start:stop].T) for array in (p, v, w, signal, recovery))
        return descent.in_floats(*columns, one_pole=weighting == INVERSE_VARIANCE)

    if weighting == OPTIMAL:
        needed = _in_closed_form(p, v, signal, recovery)
    else:
        needed = np.concatenate(map_ranges(descend, len(p), max(1, _TASK_SIZE // model.groups)))
    for inputs in (p, v, w, signal):
        is_extreme = (inputs > _FLOAT_RANGE) | ((inputs > 0) & (inputs < 1 / _FLOAT_RANGE))
        needed[np.nonzero(is_extreme)[0]] = np.nan
    for row in np.flatnonzero(np.isnan(needed)):
        own = weighting if weighting.is_scaled else Given(w[row])
        needed[row] = _one_set(p[row], v[row], signal[row], own, recovery[row])
    return needed.reshape(shape)


def _in_closed_form(p: Floats, v: Floats, signal: Floats, recovery: Floats) -> Floats:
    """Under optimal weights, the samples' values must add up to 1."""
    values = np.where(p > 0, sample_values(v, signal[:, None], recovery[:, None]), 0)
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / np.einsum("rg,rg->r", p, values)


def _one_set(p: Floats, v: Floats, signal: Floats, weighting: Weighting, recovery: Floats) -> float:
    """Each float counts as the decimal that it prints as."""
    # gmpy2's rationals are quicker, but a user's function must get Fractions, as it does in the engines.
    rational = Fraction if isinstance(weighting, OfVariance) else gmpy2.mpq
    proportions, variances = (tuple(rational(repr(x)) for x in array.tolist()) for array in (p, v))
    case = Case(Fraction(1), proportions, variances, rational(repr(signal.item())), weighting)
    return descent.in_long_numbers(case, as_exact(recovery.item()))
