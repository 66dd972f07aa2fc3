"""One component well below the threshold, whose estimate is then the noise's own leading eigenvector.

Its eigenvalue follows the law in `edge`. Its overlap with each true component is of order 1/d: a χ² variable
whose mean grows as 1/(1 − strength)², where the strength is that signal variance over the critical one.
"""

import math
from functools import partial

import numpy as np

from wpca_sym._support.arrays import Floats
from wpca_sym._support.quantiles import read_quantiles
from wpca_sym.finite.edge import Edge, noise_edge
from wpca_sym.finite.result import Answer
from wpca_sym.finite.simulated import Draws
from wpca_sym.model import Model
from wpca_sym.weights import UNIFORM, Weighting

MAX_SCATTER = 0.13
"""The range over which α scatters, as a share of its distance from a pole and from each component's β."""
MAX_STRENGTH, MAX_CROWDING = 0.7, 0.02
"""Beside a sample that takes over: the signal over the critical one, and the other samples' c Σ p b²."""

_EVEN_SHARES = (np.arange(2000) + 0.5) / 2000


def below_threshold(
    model: Model, weighting: Weighting, dimension: int, parts: int, place: int
) -> Answer | None:
    """None unless this component is well below the threshold, and all others are well above it."""
    ratio, proportions, variances, signals = model.floats()
    signals = signals.ravel()
    weights = np.where(proportions > 0, weighting.in_floats(proportions, variances, signals[place]), 0)
    samples = ratio * proportions
    edge = noise_edge(ratio, samples, variances, weights, dimension, parts)
    with np.errstate(all="ignore"):
        noise, drives = edge.poles / edge.distances, samples * edge.gains / edge.distances
        strengths = signals * drives.sum()
        strength_scatter = edge.alpha / edge.sharpness * (drives / edge.distances).sum() / drives.sum()
        is_clear = edge.window <= MAX_SCATTER and strength_scatter / abs(1 - strengths).min() <= MAX_SCATTER
    if not is_clear or np.flatnonzero(strengths < 1).tolist() != [place]:
        return None
    # This is `FirstOrder.leak` on the threshold.
    overlaps = (1 + strengths * (drives @ noise) / drives.sum()) / (1 - strengths) ** 2 / dimension
    # In the edge's own unit, so that no square overflows.
    eigenvalues = edge.quantile(_EVEN_SHARES, parts) / edge.unit
    return Answer(
        component_recovery=overlaps[place],
        component_recovery_std=overlaps[place] * math.sqrt(2 / parts),
        eigenvalue=eigenvalues.mean() * edge.unit,
        eigenvalue_std=eigenvalues.std() * edge.unit,
        overlaps=overlaps,
        trials=0,
        quantiles=partial(_quantile, overlaps[place], edge, parts),
    )


def taken_over(model: Model, weighting: Weighting, dimension: int, parts: int, place: int) -> Answer | None:
    """Plain PCA on a distribution, or None unless the noisiest sample takes over in nearly all data sets.

    That sample's variance v then stands for α. The estimate is the sample itself, with its part along the
    true component magnified by 1/(1 − strength). Results are averaged over the law of v.
    """
    ratio, _, variances, signals = model.floats()
    if model.noise_distribution is None or weighting != UNIFORM or signals.size > 1:
        return None
    largest = read_quantiles(model.noise_distribution, _EVEN_SHARES ** (1 / model.groups))
    rest = variances[variances < 0.9 * largest[0]]
    near_largest = model.groups - len(rest)
    if (near_largest + np.sum((rest / (largest[0] - rest)) ** 2)) / dimension > MAX_CROWDING:
        return None
    # v Σ 1/(v − each other variance) is nearly straight in 1/v, so a few values of v are enough.
    nodes = np.linspace(1 / largest[-1], 1 / largest[0], 20)
    sums = np.interp(1 / largest, nodes, [np.sum(1 / (1 - node * rest)) for node in nodes])
    strengths = signals.item() / largest * sums / dimension
    if strengths[0] > MAX_STRENGTH:
        return None
    means = (1 + signals.item() / largest) / (1 - strengths) ** 2 / dimension
    eigenvalues = largest / ratio * (1 + (sums - len(rest)) / dimension)
    squares = np.random.default_rng(0).chisquare(parts, (20, len(means))) / parts
    return Answer(
        component_recovery=means.mean(),
        component_recovery_std=math.sqrt(means.var() + np.mean(means**2) * 2 / parts),
        eigenvalue=eigenvalues.mean(),
        eigenvalue_std=eigenvalues.std(),
        overlaps=[means.mean()],
        trials=0,
        quantiles=Draws(means * squares, eigenvalues).quantile,
    )


def _quantile(recovery: float, edge: Edge, parts: int, shares: Floats, quantity: str) -> Floats:
    from scipy.special import gammaincinv

    if quantity == "eigenvalue":
        return edge.quantile(shares, parts)
    return recovery * gammaincinv(parts / 2, shares) * 2 / parts
