"""The predictions and the model check of a fit to complete data.

This only gathers them: `recovery` has the equations of the predictions, and `check` has the tests.
"""

from typing import NamedTuple

import numpy as np

from wpca_sym.pca.check import Diagnostics, ModelCheck, check_model
from wpca_sym.pca.noise.model import ENOUGH_CELLS, FittedNoise
from wpca_sym.pca.recovery import Recovery, RecoveryEstimator
from wpca_sym.pca.samples import Array
from wpca_sym.pca.weighting import sample_weights
from wpca_sym.weights import NAMED, OPTIMAL, UNIFORM


class Forecast(NamedTuple):
    """The fit's recovery, that of each named weighting, and whether the model behind them holds."""

    recovery: Recovery
    by_weighting: dict[str, Array]
    check: ModelCheck


def make_forecast(
    estimator: RecoveryEstimator,
    plain: RecoveryEstimator | None,
    noise: FittedNoise,
    count: int,
    weighting: str,
    weights: Array | None,
) -> Forecast:
    """For `count` components found with these weights, or with optimal ones if they are None.

    `estimator` predicts any weighting from the optimal fit, by the model. Where the model cannot be relied on
    for that, `plain` comes from an actual fit: with these weights, or with uniform ones if they are None.
    So the recovery that an optimal fit quotes for plain PCA is the one that plain PCA quotes for itself.
    """
    rank = len(estimator.values)
    check = check_model(_diagnostics(estimator, noise, count, weights))
    if plain is None:
        recovery, measured = estimator.recovery(weights, count), None
    else:
        measured = np.array(plain.recovery(plain.mean_weights, count))  # both kinds of recovery, 2 × count
        is_large_enough = noise.extent.freedom * noise.extent.dimension >= ENOUGH_CELLS
        if is_large_enough and check.passed and noise.column_noise.min() == 1:
            measured[:, rank:] = 0  # what is left is even noise, which favours no direction
        # Beyond its signal the optimal fit follows plain PCA, as to a column on a larger scale than the rest.
        known = estimator.recovery(None, count) if weights is None else measured
        recovery = Recovery(*np.where(np.arange(count) < rank, known, measured))
    by_weighting = {}
    for name, rule in NAMED.items():
        if name == weighting or (rule == OPTIMAL and weights is None):
            by_weighting[name] = recovery.component
        elif rule == UNIFORM and measured is not None and weights is None:
            by_weighting[name] = measured[0]
        else:
            other = None if rule == OPTIMAL else sample_weights(rule, noise.assumed, noise.extent.shares)
            by_weighting[name] = estimator.recovery(other, count).component
    return Forecast(recovery, by_weighting, check)


def _diagnostics(
    estimator: RecoveryEstimator, noise: FittedNoise, count: int, weights: Array | None
) -> Diagnostics:
    extent, rank, observed = estimator.extent, len(estimator.values), estimator.observed
    scores, gains, variances = np.empty((0, len(observed))), np.empty((0, 1)), np.empty(0)
    if rank:
        scores, _, _, gains, variances = estimator.signals
    assumed = estimator.assumed if noise.is_given else noise.variances
    return Diagnostics(
        # Weights that the user chose are obeyed, even for rows that the optimal fit would leave out.
        shares=extent.shares if weights is None else np.where(weights > 0, 1 / extent.copies, extent.shares),
        assumed=assumed,
        observed=observed if max(count, rank) < min(extent.dimension, extent.freedom) else None,
        freedom=max(extent.dimension - rank, 1),
        scores=scores[:count],
        score_noise=gains[:count] * observed,
        usual_noise=gains[:count] * assumed,
        signal_variances=variances[:count],
        is_given=noise.is_given,
        is_complex=extent.is_complex,
        leftover_fault=noise.leftover_fault,
        further_components=int(np.count_nonzero(variances[count:])),
        limited_rows=0 if noise.is_given else int(np.count_nonzero(noise.assumed > noise.variances)),
        labels=noise.labels,
    )
