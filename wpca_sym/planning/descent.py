"""The last c at which the recovery under fixed weights rises to a target R, in floats.

The recovery exceeds R exactly when a noisier model is above its threshold. That model has the same poles
and signal masses, with noise variances v′ = (v + R λ)/(1 − R), weights w v/v′, and c p v′/v samples per
dimension in each group. Its c λ_c grows with c, so from any c that is high enough, repeating
c ← c λ_c/λ falls to the last crossing and cannot step over it.
"""

from typing import Any

import numpy as np

import wpca_sym
from wpca_sym.arrays import as_floats
from wpca_sym.cases import single_case
from wpca_sym.model import Model
from wpca_sym.planning.common import Floats
from wpca_sym.scalars import as_exact

# Each step halves the error, unless the recovery is nearly level at the target. Then `exact` decides.
_MAX_STEPS = 5000
_SETTLED = 1 - 2.0**-51
# For one set of up to this many groups, the exact answer is also the quicker one.
_FEW_GROUPS = 6
# Rounding the weights splits equal poles, which costs about 1e-16/√c, so tiny answers are redone exactly.
_LEAST_IN_FLOATS, _EXACT_GROUPS = 1e-8, 20


def least_samples(model: Model, weights: Any, recovery: Floats, shape: tuple[int, ...]) -> Floats:
    _, proportions, variances, signal = model.floats()
    if not shape and model.groups <= _FEW_GROUPS:
        numbers = weights if isinstance(weights, str) else as_floats(weights, "weights", grouped=True)
        return np.array(_exactly(proportions, variances, numbers, signal.item(), recovery.item()))
    p, v, w = (
        np.broadcast_to(grouped, (*shape, model.groups)).reshape(-1, model.groups)
        for grouped in (proportions, variances, wpca_sym.fast.threshold(model, weights).weights)
    )
    signal, recovery = (np.broadcast_to(numbers, shape).ravel() for numbers in (signal, recovery))
    needed = _descend(p, v, w, signal[:, None], recovery[:, None])
    if model.groups <= _EXACT_GROUPS:
        needed[needed < _LEAST_IN_FLOATS] = np.nan
    for row in np.flatnonzero(np.isnan(needed)):
        own_weights = weights if isinstance(weights, str) else w[row]
        needed[row] = _exactly(p[row], v[row], own_weights, signal[row], recovery[row])
    return needed.reshape(shape)


def _descend(p: Floats, v: Floats, w: Floats, signal: Floats, recovery: Floats) -> Floats:
    """One row for each set. Rows that have no crossing, overflow or do not settle are NaN."""
    with np.errstate(all="ignore"):
        v = np.where((p > 0) & (w > 0), v / signal, 0)
        inflation = np.where(v > 0, (v + recovery) / ((1 - recovery) * v), 1)
        p, v, w = p * inflation, v * inflation, w / inflation
        growth = p.sum(axis=1)
        p /= growth[:, None]
        # Right of every a (1 + v′), each group's own term says that the target is met.
        samples = np.max(w * v * (1 + v), axis=1) / np.sum(p * w, axis=1)
    settled = np.full(len(samples), np.nan)
    rows = np.flatnonzero((samples > 0) & (samples < np.inf))
    for _ in range(_MAX_STEPS):
        if not rows.size:
            break
        noisier = Model(
            samples_per_dimension=samples[rows],
            proportions=p[rows],
            noise_variances=v[rows],
            signal_variance=1,
        )
        shrinkage = wpca_sym.fast.threshold(noisier, w[rows]).critical_signal_variance
        samples[rows] *= shrinkage
        done = rows[shrinkage >= _SETTLED]
        settled[done] = samples[done] / growth[done]
        rows = rows[(shrinkage < _SETTLED) & (samples[rows] > 0)]
    return settled


def _exactly(p: Floats, v: Floats, weights: Any, signal: float, recovery: float) -> float:
    from wpca_sym.planning.crossings import crossings

    case = single_case(
        Model(samples_per_dimension=1, proportions=p, noise_variances=v, signal_variance=signal), weights
    )
    # Touching a positive target still meets it, but touching the threshold recovers nothing.
    found = [
        crossing for crossing in crossings(case, as_exact(recovery)) if crossing.changes_side or recovery == 0
    ]
    if found:
        return float(found[-1].estimate())
    return np.inf if signal == 0 or case.has_noise() else 0.0
