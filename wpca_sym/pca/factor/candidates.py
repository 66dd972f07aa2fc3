"""Start new factors from the leading eigenvectors of what a model leaves. See `model` for the symbols.

The weighted residuals P e are the gradient of the likelihood in a new factor. Scale them by row and by
column, so that pure noise has the variance 1. With γ = d/n, a component of variance λ over √γ then shows

    the eigenvalue  (1 + λ)(1 + γ/λ),   and a vector with the squared cosine  r = (1 − γ/λ²)/(1 + γ/λ).

So each eigenpair gives loadings with the squared length λ r, whose variances add up to λ (1 − r).
"""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from wpca_sym.pca.eigen.frames import ROUGH, leading
from wpca_sym.pca.factor.cells import Block
from wpca_sym.pca.factor.model import FactorModel
from wpca_sym.pca.factor.pattern import mean_precisions
from wpca_sym.pca.samples import Array, squared

if TYPE_CHECKING:
    from wpca_sym.pca.factor.search import Fitted


def with_candidates(fitted: "Fitted", count: int) -> FactorModel:
    """The model with up to `count` more factors."""
    search, model = fitted.search, fitted.model
    extent, shares, pattern = search.variances.extent, search.shares, search.variances.pattern
    column_precisions = pattern.column_cells / pattern.shares.sum() / fitted.column_noise  # gaps count as 0
    kernel = partial(_scaled_gradient, column_precisions)
    covariance = search.cells.covariance(model, kernel, shares, center=False)
    values, vectors = covariance.solve(leading(count, ROUGH, noise_limit=np.inf))
    rest = (covariance.total_variance - values.sum()) / max(extent.dimension - model.rank - count, 1)
    noise = np.clip(rest, 0.05, 1)  # the variances so far have held the candidates too

    gamma = extent.dimension / extent.count
    excess, faintest = values / noise - 1 - gamma, 2.1 * math.sqrt(gamma)
    # Signal that is not yet fitted widens the bulk, and a false spare takes many steps to fade.
    widening = min(0.05 + excess.sum() / extent.dimension, 0.3)
    is_spare = np.arange(len(excess)) >= (search.wanted or count)
    is_clear = excess > faintest + widening * is_spare
    if not model.rank and is_clear[0]:  # then the faint ones can wait for the next round
        excess, vectors = excess[is_clear], vectors[is_clear]
    excess = np.maximum(excess, faintest)
    signals = (excess + np.sqrt(excess**2 - 4 * gamma)) / 2
    recovery = (1 - gamma / signals**2) / (1 + gamma / signals)

    row_precision = np.average(model.gains / fitted.row_variances, weights=shares)
    loadings = np.sqrt(np.outer(signals * recovery * noise / row_precision, 1 / column_precisions)) * vectors
    priors = squared(loadings) @ (1 / model.scales) / recovery / extent.dimension + 1e-300
    added = model.rank + np.arange(len(priors))
    grown = model.transformed(np.eye(model.rank + len(added), model.rank, dtype=loadings.dtype))
    grown.loadings[added] = loadings
    grown.covariances[:, added, added] = np.outer(model.scales, priors * (1 - recovery))
    rows = model.rows * noise if search.cells.given is None else model.rows
    return grown._replace(priors=np.append(model.priors, priors), rows=rows, jitter=model.jitter * noise)


def _scaled_gradient(column_precisions: Array, block: Block) -> Array:
    scaled = block.precisions * block.residuals
    scaled *= column_precisions**-0.5
    scaled *= mean_precisions(block.precisions, block.cells)[:, None] ** -0.5
    return scaled
