"""One component well below the threshold, whose estimate is then the noise's own leading eigenvector."""

import math
from functools import partial

import numpy as np

from wpca_sym import formulas
from wpca_sym._algebra.secular_floats import largest_root
from wpca_sym._support.arrays import Floats
from wpca_sym.finite.edge_law import tracy_widom_quantile
from wpca_sym.finite.result import Answer
from wpca_sym.model import Model
from wpca_sym.weights import Weighting

MAX_STRAIN = 0.13
"""The range over which α scatters, as a share of its distance from a pole and from each component's β."""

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


def _quantile(
    recovery: float, edge: float, width: float, parts: int, shares: Floats, quantity: str
) -> Floats:
    from scipy.special import gammaincinv

    if quantity == "eigenvalue":
        return edge + width * tracy_widom_quantile(shares, parts)
    return recovery * gammaincinv(parts / 2, shares) * 2 / parts
