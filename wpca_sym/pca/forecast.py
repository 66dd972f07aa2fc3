"""The predictions and the model check of a fit to complete data."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wpca_sym.pca.check import Diagnostics, ModelCheck, check_model
from wpca_sym.pca.noise.model import TELLING_CELLS
from wpca_sym.pca.recovery import Evidence, Recovery
from wpca_sym.pca.samples import Array
from wpca_sym.pca.weighting import sample_weights
from wpca_sym.weights import NAMED, OPTIMAL, UNIFORM

if TYPE_CHECKING:
    from wpca_sym.pca.theory import Noise


class Forecast(NamedTuple):
    """The fit's recovery, that of each named weighting, and whether the model behind them holds."""

    recovery: Recovery
    by_weighting: dict[str, Array]
    check: ModelCheck


def make_forecast(
    evidence: Evidence,
    plain: Evidence | None,
    noise: "Noise",
    count: int,
    weighting: str,
    weights: Array | None,
) -> Forecast:
    """For `count` components found with these weights, or with optimal ones if they are None.

    `plain` has the eigenvectors under those weights, or else those of plain PCA. It is None if the model
    foresees them. So a fit's column for plain PCA is worked out just as plain PCA works out its own.
    """
    rank, check = len(evidence.values), check_model(_diagnostics(evidence, noise, count, weights))
    if plain is None:
        recovery, measured = evidence.recovery(weights, count), None
    else:
        measured = np.array(plain.recovery(plain.mean_weights, count))  # both kinds of recovery, 2 × count
        is_telling = noise.extent.freedom * noise.extent.dimension >= TELLING_CELLS
        if is_telling and check.passed and noise.by_column.min() == 1:
            measured[:, rank:] = 0  # what is left is even noise, which favours no direction
        # Beyond its signal the optimal fit follows plain PCA, as to a column on a larger scale than the rest.
        known = evidence.recovery(None, count) if weights is None else measured
        recovery = Recovery(*np.where(np.arange(count) < rank, known, measured))
    by_weighting = {}
    for name, rule in NAMED.items():
        if name == weighting or (rule == OPTIMAL and weights is None):
            by_weighting[name] = recovery.component
        elif rule == UNIFORM and measured is not None and weights is None:
            by_weighting[name] = measured[0]
        else:
            other = None if rule == OPTIMAL else sample_weights(rule, noise.trusted, noise.extent.shares)
            by_weighting[name] = evidence.recovery(other, count).component
    return Forecast(recovery, by_weighting, check)


def _diagnostics(evidence: Evidence, noise: "Noise", count: int, weights: Array | None) -> Diagnostics:
    extent, rank, observed = evidence.extent, len(evidence.values), evidence.observed
    scores, gains, variances = np.empty((0, len(observed))), np.empty((0, 1)), np.empty(0)
    if rank:
        scores, _, _, gains, variances = evidence.signals
    return Diagnostics(
        # Weights that the user chose are obeyed, even for rows that the optimal fit would leave out.
        shares=extent.shares if weights is None else np.where(weights > 0, 1 / extent.copies, extent.shares),
        assumed=evidence.assumed,
        observed=observed if max(count, rank) < min(extent.dimension, extent.freedom) else None,
        freedom=max(extent.dimension - rank, 1),
        scores=scores[:count],
        score_noise=gains[:count] * observed,
        signal_variances=variances[:count],
        is_given=noise.is_given,
        is_complex=extent.is_complex,
        leftover_fault=noise.doubt,
        further_components=int(np.count_nonzero(variances[count:])),
        limited_rows=0 if noise.is_given else int(np.count_nonzero(noise.trusted > noise.variances)),
        labels=noise.labels,
    )
