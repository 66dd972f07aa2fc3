"""One component well below the threshold, whose estimate is then the noise's own leading eigenvector."""

import math
from functools import partial

import numpy as np

from wpca_sym import formulas
from wpca_sym._algebra.secular_floats import largest_root
from wpca_sym._support.arrays import Floats
from wpca_sym._support.quantiles import read_quantiles
from wpca_sym.finite.edge_law import tracy_widom_quantile
from wpca_sym.finite.result import Answer
from wpca_sym.finite.simulated import Draws
from wpca_sym.model import Model
from wpca_sym.weights import UNIFORM, Weighting

MAX_STRAIN = 0.13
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
    with np.errstate(all="ignore"):
        samples, unit = ratio * proportions, (weights * variances).max()
        poles = weights * variances / unit
        alpha, distances = largest_root(samples * poles**2, poles, 2)
        noise, drives = poles / distances, samples * weights / unit / distances
        strengths = signals * drives.sum()  # in units of the critical signal variance
        sharpness = np.cbrt((1 + samples @ noise**3) * dimension)
        window = alpha / distances.min() / sharpness
        strain = alpha * (drives / distances).sum() / drives.sum() / sharpness / abs(1 - strengths).min()
    if not (window <= MAX_STRAIN and strain <= MAX_STRAIN) or np.flatnonzero(strengths < 1).tolist() != [
        place
    ]:
        return None
    # This is `FirstOrder.leak` on the threshold.
    overlaps = (1 + strengths * (drives @ noise) / drives.sum()) / (1 - strengths) ** 2 / dimension
    edge = formulas.eigenvalue(alpha, 1 + samples @ noise, ratio) * unit
    width = alpha / ratio * sharpness / dimension * unit
    levels = tracy_widom_quantile(_EVEN_SHARES, parts)
    return Answer(
        component_recovery=overlaps[place],
        component_recovery_std=overlaps[place] * math.sqrt(2 / parts),
        eigenvalue=edge + width * levels.mean(),
        eigenvalue_std=width * levels.std(),
        overlaps=overlaps,
        trials=0,
        quantiles=partial(_quantile, overlaps[place], edge, width, parts),
    )


def taken_over(model: Model, weighting: Weighting, dimension: int, parts: int, place: int) -> Answer | None:
    """Plain PCA on a distribution, or None unless the noisiest sample takes over in nearly all data sets.

    That sample's variance v then stands for α. The estimate is the sample itself, with its part along the
    true component magnified by 1/(1 − strength). Results are averaged over the law of v.
    """
    ratio, _, variances, signals = model.floats()
    if model.noise_distribution is None or weighting != UNIFORM or signals.size > 1:
        return None
    wildest = read_quantiles(model.noise_distribution, _EVEN_SHARES ** (1 / model.groups))
    rest = variances[variances < 0.9 * wildest[0]]
    rivals = model.groups - len(rest)
    if (rivals + np.sum((rest / (wildest[0] - rest)) ** 2)) / dimension > MAX_CROWDING:
        return None
    # v Σ 1/(v − each other variance) is nearly straight in 1/v, so a few values of v are enough.
    nodes = np.linspace(1 / wildest[-1], 1 / wildest[0], 20)
    sums = np.interp(1 / wildest, nodes, [np.sum(1 / (1 - node * rest)) for node in nodes])
    strengths = signals.item() / wildest * sums / dimension
    if strengths[0] > MAX_STRENGTH:
        return None
    means = (1 + signals.item() / wildest) / (1 - strengths) ** 2 / dimension
    eigenvalues = wildest / ratio * (1 + (sums - len(rest)) / dimension)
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


def _quantile(
    recovery: float, edge: float, width: float, parts: int, shares: Floats, quantity: str
) -> Floats:
    from scipy.special import gammaincinv

    if quantity == "eigenvalue":
        return edge + width * tracy_widom_quantile(shares, parts)
    return recovery * gammaincinv(parts / 2, shares) * 2 / parts
