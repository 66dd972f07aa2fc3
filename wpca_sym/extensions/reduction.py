"""Studies with even columns, which are the paper's model in other units, so that `engines` can solve them.

A group with the signal variance g λ, the noise variance v and the weight w adds the same to the weighted
covariance as one with λ, v/g and w g.
"""

import numpy as np

from wpca_sym import engines
from wpca_sym.extensions.nested import NEAR_TIE, Limits
from wpca_sym.extensions.study import Study
from wpca_sym.model import Model


def obstacle(study: Study, weights: np.ndarray) -> str | None:
    """What keeps a study, as it is fitted, from being reduced."""
    if (study.s != study.s[..., :1]).any():
        return "uneven columns that are not whitened"
    if ((study.g == 0) & (study.p * weights * study.v != 0)).any():
        return "a weighted group with noise and no signal"
    return None


def solve(study: Study, weights: np.ndarray, *, digits: int | None = None, exact: bool = False) -> Limits:
    """In floats, the recovery is NaN so near the threshold that the rounding of v/g matters."""
    model = Model(
        samples_per_dimension=study.c[..., 0],
        proportions=study.p,
        noise_variances=study.v * study.s[..., :1] / np.where(study.g != 0, study.g, 1),
        signal_variance=study.signal[..., 0],
    )
    weights = weights * study.g
    prediction = engines.predict(model, weights, digits=digits, exact=exact)
    edge = engines.threshold(model, weights, digits=digits, exact=exact).bulk_edge
    recovery = prediction.component_recovery
    if study.v.dtype != object:
        is_near = abs(prediction.beta - prediction.alpha) < NEAR_TIE * prediction.alpha
        recovery = np.where(is_near, np.nan, recovery)
    return Limits._make(map(np.asarray, (recovery, prediction.eigenvalue, edge, prediction.above_threshold)))
