"""The predictions and the model check of a fit to complete data."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wpca_sym.pca.check import Diagnostics, ModelCheck, check_model
from wpca_sym.pca.recovery import Evidence, Recovery
from wpca_sym.pca.samples import Array, squared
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
    rival: Evidence | None,
    noise: "Noise",
    count: int,
    weighting: str,
    weights: Array | None,
) -> Forecast:
    """For `count` components found with these weights, or with optimal ones if they are None."""
    own = evidence.recovery(None, count) if weights is None else (rival or evidence).recovery(weights, count)
    by_weighting = {}
    for name, rule in NAMED.items():
        if name == weighting or (rule == OPTIMAL and weights is None):
            by_weighting[name] = own.component
        elif rule == UNIFORM and rival and weights is None:
            by_weighting[name] = rival.recovery(rival.mean_weights, count).component
        else:
            other = None if rule == OPTIMAL else sample_weights(rule, noise.trusted, noise.extent.shares)
            by_weighting[name] = evidence.recovery(other, count).component
    return Forecast(own, by_weighting, check_model(_diagnostics(evidence, noise, count)))


def _diagnostics(evidence: Evidence, noise: "Noise", count: int) -> Diagnostics:
    extent, rank, observed = evidence.extent, len(evidence.values), evidence.own
    has_residuals = max(count, rank) < min(extent.dimension, extent.freedom)
    if not has_residuals and rank >= 4:  # with fewer, the weaker half is mostly signal
        weaker = squared(evidence.projection.scores[rank // 2 :]).mean(axis=0)
    else:
        weaker = None
    scores = score_noise = np.empty((0, len(observed)))
    variances = np.empty(0)
    if rank:
        scores, _, _, gains, variances = evidence.signals
        score_noise = gains * observed
    return Diagnostics(
        shares=extent.shares,
        assumed=evidence.trusted,
        observed=observed if has_residuals else None,
        freedom=max(extent.dimension - rank, 1),
        scores=scores[:count],
        score_noise=score_noise[:count],
        signal_variances=variances[:count],
        is_given=noise.is_given,
        is_complex=extent.is_complex,
        leftover_fault=noise.doubt,
        further_components=int(np.count_nonzero(variances[count:])),
        limited_rows=0 if noise.is_given else int(np.count_nonzero(noise.trusted > noise.variances)),
        weak_energies=weaker,
    )
