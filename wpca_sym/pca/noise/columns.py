"""Each column's noise s, relative to the others': the uniquenesses of factor analysis.

With eigenpairs (μ_i, u_i) of the whitened covariance S, column k keeps (S_kk − Σ μ_i u_ik²)/(1 − Σ u_ik²) of
its variance. That is a χ² estimate, so its logarithm has a known error. The columns count as equal unless
their logarithms spread by more than that, and are else shrunk towards their mean by empirical Bayes.
"""

import math

import numpy as np

from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import Eigenpairs, orthonormal
from wpca_sym.pca.eigen.space import WhitenedSpace
from wpca_sym.pca.noise.bulk import Extent
from wpca_sym.pca.samples import Array, squared

_QUIETEST = 0.03  # of the median column: rare events in a quieter one would pass for wild samples


def can_tell_columns(dimension: float, rank: int) -> bool:
    """Whether the covariance has more entries than the components and the columns' noise have unknowns."""
    return (dimension - rank) ** 2 > dimension + rank


def empty_shares(extent: Extent, space: WhitenedSpace) -> Array | float:
    """The share of each whitened column that lies in directions without noise, as where it is there twice."""
    if extent.cancelling is None:
        return 0.0
    return squared(orthonormal(extent.cancelling / space.whitening)).sum(axis=0)


def leftover_by_column(covariance: WeightedCovariance, extent: Extent, pairs: Eigenpairs) -> Array:
    """The noise that the columns' variances leave beside these eigenpairs of the whitened covariance."""
    variances, noise = covariance.column_variances, covariance.space.whitening**-2
    shares = squared(pairs.vectors)
    leverages = shares.sum(axis=0) + empty_shares(extent, covariance.space)
    left = np.maximum(variances / noise - pairs.values @ shares, 0) / np.maximum(1 - leverages, 1e-3)
    # In few columns, a residual also holds much of the others' noise, through the scores.
    if leverages.any():
        borrowed = np.minimum(leverages, 0.5)
        left = np.maximum(left - borrowed * (leverages @ left) / leverages.sum(), left / 4) / (1 - borrowed)
    return left * noise


def shrunk_columns(estimates: Array, varying: Array, freedom: float | Array) -> Array | None:
    """χ² estimates pulled towards each other and averaging 1, or None if they might all be equal."""
    typical = np.median(estimates[varying]) if varying.sum() > 1 else 0
    if not typical:
        return None
    logs = np.log(np.maximum(estimates[varying] / typical, 1e-12))
    freedom = np.broadcast_to(np.maximum(freedom, 1), varying.shape)[varying]
    errors = 2 / freedom + 2 / freedom**2
    logs += 1 / freedom
    logs -= np.average(logs, weights=freedom)
    scatter, size = logs**2 / errors, len(logs) - 1
    # They spread by three standard errors (Wilson and Hilferty), or a noisy one stands out by five.
    is_spread = np.cbrt(scatter.sum() / size) > 1 + 3 * math.sqrt(2 / (9 * size))
    if not (is_spread or scatter[logs > 0].max(initial=0) > 5**2):
        return None
    spread = max(np.mean(logs**2 - errors), 0)
    noise = np.zeros(len(estimates))
    noise[varying] = np.exp(logs - logs * errors / (errors + spread))
    return noise / noise[varying].mean()


def with_floor(column_noise: Array) -> tuple[Array, float]:
    """The noise to whiten the columns by, and how many dimensions' worth of noise that leaves out."""
    varying = column_noise > 0
    floored = np.maximum(column_noise, _QUIETEST * np.median(column_noise[varying]))
    return floored, float(np.sum(1 - column_noise[varying] / floored[varying]))
