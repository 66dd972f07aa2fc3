"""Each sample's noise variance, from what the components leave of it.

With r components in d dimensions, a residual gives the χ² estimate |e|²/(d − r). Used as it stands, that
collapses: a sample that captures a component has no residual, so its weight takes over. So the estimate is

1. corrected for the sample's leverage h = w Σ_i |score_i|²/μ_i, as in regression;
2. pooled, within the user's groups or else by empirical Bayes over all samples;
3. kept above half of the (r + 2)-th least, since a mean and r components can match r + 1 samples exactly.
"""

import math

import numpy as np

from wpca_sym.pca.eigen.space import Projection
from wpca_sym.pca.noise.bulk import Extent
from wpca_sym.pca.samples import Array, squared


def residual_variances(projection: Projection, values: Array, weights: Array, extent: Extent) -> Array:
    """Each sample's estimate from its own residual, after a fit with these eigenvalues and weights.

    `weights` has one row, or a row for each component.
    """
    rank, dimension = len(values), max(extent.dimension - len(values), 1)
    observed = np.maximum(projection.leftovers, 0) / dimension
    beside_mean = np.maximum(1 - extent.center * weights[0] * extent.copies, 1e-6)
    if not rank:
        return observed / beside_mean
    leverages = (1 / values) @ (squared(projection.scores) * weights)
    kept = np.maximum(beside_mean - leverages * extent.copies, 1e-6)
    # A fit absorbs the share h of a sample's noise, but one that steers a component keeps only (1 − h)².
    kept *= np.minimum(kept / (beside_mean * (1 - min(3 * rank / extent.count, 0.5))), 1)
    # Weak components lean towards the noise, and so absorb more of it than their share.
    level, ratio = weights[-1] @ observed, extent.dimension / extent.freedom
    signals = np.maximum(values - level * (1 + ratio), level * math.sqrt(ratio))
    absorbed = extent.dimension / dimension * np.sum(level / signals) if level else 0
    freedom = max(extent.freedom - rank, 1)
    return observed / (kept * (max(freedom - absorbed, freedom / 2) / (extent.shares @ kept)))


def pooled_variances(
    observed: Array, freedom: int | Array, labels: Array | None, extent: Extent, rank: int, power: int = 1
) -> Array:
    """Positive χ² estimates with `freedom` dimensions, pooled within groups or else over similar samples.

    Without groups, each is the posterior mean of the variance, or with the `power` −1 that of the precision.
    """
    if labels is None:
        shrunk = _shrunk(observed, extent.shares, freedom * (1 + extent.is_complex), power)
        return _floored(shrunk, extent, rank)
    shares = extent.shares * freedom + 1e-9  # a group may have only rows that do not count
    logs = np.log(_floored(observed, extent, rank))
    typical = np.exp(np.bincount(labels, shares * logs) / np.bincount(labels, shares))
    # A sample that could make a component by itself, with 30 times the variance or more, leaves its group.
    edge = (1 + math.sqrt(extent.count / extent.dimension)) ** 2
    wild = observed > max(30, edge) * typical[labels]
    shares[wild] = 0
    means = np.bincount(labels, shares * observed) / np.bincount(labels, shares)
    return _floored(np.where(wild, observed, means[labels]), extent, rank)


def are_far_out(observed: Array, given: Array) -> Array:
    """Marks the rows whose variance, beside the given one, is ten times what nine rows in ten stay under."""
    pilot = slice(None, None, len(given) // 1000 + 1)
    excess = np.sort(observed[pilot] - given[pilot])
    expected = given + max(excess[len(excess) // 2], 1e-100)
    usual = np.sort(observed[pilot] / expected[pilot])[len(excess) * 9 // 10]
    return observed / (10 * max(usual, 1)) > expected


def _floored(variances: Array, extent: Extent, rank: int) -> Array:
    """A mean and `rank` components can match rank + 1 samples exactly, so one more has to come close."""
    votes = extent.shares if extent.repeats is None else (extent.shares > 0) / extent.repeats
    needed = min(rank + 2, round(votes.sum()) // 2 + 1)
    if votes.min() == 1:
        return np.maximum(variances, np.partition(variances, needed - 1)[needed - 1] / 2)
    order = np.argsort(variances)
    position = np.searchsorted(votes[order].cumsum(), needed - 1e-6)
    return np.maximum(variances, variances[order[min(position, len(order) - 1)]] / 2)


def _shrunk(estimates: Array, shares: Array, freedom: int | Array, power: int) -> Array:
    """Each variance's posterior power mean, under a prior fitted to all the χ² estimates.

    With few columns the estimates scatter widely even where the noise is equal, and weights that follow the
    scatter do worse than none. The prior lives on a grid of logarithms, and is fitted by a few EM steps.
    """
    step = max(math.sqrt(0.5 / np.max(freedom)), 0.02)
    positions = np.log(estimates)
    positions -= positions.min()
    positions /= step
    cells = positions.astype(np.intp)
    positions -= cells
    width, kinds = int(cells.max()) + 2, np.array([freedom])
    if np.ndim(freedom):  # a grid for each number of dimensions, to within 20%
        ranks, kind_of = np.unique(np.round(2 * np.log2(freedom)), return_inverse=True)
        cells, kinds = cells + width * kind_of, 2 ** (ranks / 2)
    shares = shares + 1e-6
    upper = np.bincount(cells, shares * positions, width * len(kinds))
    counts = np.bincount(cells, shares, len(upper)) - upper
    counts[1:] += upper[:-1]
    occupied = np.flatnonzero(counts > 0)
    prior = counts.reshape(-1, width).sum(axis=0)
    support = np.flatnonzero(prior > 0)
    logs = np.clip(step * (occupied[:, None] % width - support), -300, 300)  # of estimate over truth
    ratios = np.exp(logs)
    likelihoods = np.exp(kinds[occupied // width, None] / 2 * (logs - ratios + 1))
    prior, observed = prior[support], counts[occupied]
    for _ in range(20):  # stopping early keeps the prior smooth
        prior *= (observed / (likelihoods @ prior)) @ likelihoods
    corrections = np.zeros(len(counts))
    corrections[occupied] = np.log((likelihoods / ratios**power) @ prior / (likelihoods @ prior)) / power
    return estimates * np.exp(corrections.take(cells) + positions * np.diff(corrections).take(cells))
