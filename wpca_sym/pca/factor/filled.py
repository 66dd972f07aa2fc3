"""The components of data that are not a few factors and noise: those of the table with its gaps filled.

The factor model with a variance for each column is the best at filling gaps, but its components are those of
factor analysis. One with equal columns would give those of PCA, but it extrapolates wildly into the gaps of a
column on a far larger scale than the rest. So the first fills the gaps, and the method for complete data does
the rest. That takes the filled cells for exact. So each variance gains the posterior variance of the gaps,
and each prediction loses the error that the factor model sees in its component: all of it if half of the
cells are missing, and less in proportion.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from wpca_sym.pca.factor.cells import Block
from wpca_sym.pca.factor.model import FactorModel, weighted_sums
from wpca_sym.pca.factor.recovery import link_variances
from wpca_sym.pca.factor.search import Fitted
from wpca_sym.pca.factor.summary import denoiser_of
from wpca_sym.pca.forecast import Forecast
from wpca_sym.pca.recovery import Recovery
from wpca_sym.pca.samples import Array, Samples, Scaling, squared
from wpca_sym.pca.solution import Solution
from wpca_sym.pca.steps import fit_steps
from wpca_sym.pca.task import Task
from wpca_sym.pca.weighting import normalised


def fit_filled(task: Task, filler: Fitted) -> Solution:
    cells, is_empty = filler.search.cells, filler.search.variances.pattern.is_empty
    scaling = cells.samples.scaling
    table = cells.mapped(filler.model, partial(_filled, filler.model.without_rows(), scaling))
    raw = Samples(table, Scaling(scaling.dtype), cells.samples.threads)
    samples = raw.seen_in(scaling)
    found = task.found._replace(samples=samples, norms=samples.norms(np.ones(raw.shape[1])))
    solution = fit_steps(replace(task, raw=raw, found=found), lambda done, total: None)

    if not solution.mean_weights[~is_empty].any():
        raise ValueError("weights are zero for every sample that is not empty")
    missing = task.found.gaps[~is_empty].mean() / raw.shape[1]
    certain = 1 - (1 - _certainty(filler)) * min(2 * missing, 1)
    predictor = solution.predictor and partial(_discounted, solution.predictor, certain)
    weights, count = normalised(solution.mean_weights * ~is_empty), len(solution.components)
    kernel = partial(_unseen_variances, filler.model.loadings, filler.model.columns, solution.components)
    signal, noise = cells.map_reduce(filler.model, kernel, weights, filler.model.rows)[0]
    return replace(
        solution,
        signals=np.minimum.accumulate(solution.signals + signal[:count] * (solution.signals > 0)),
        explained=solution.explained + signal[:count] + noise[:count],
        total_variance=solution.total_variance + signal[-1] + noise[-1],
        bulk_shift=noise[-1] / raw.shape[1],
        mean_weights=weights,
        variances=np.where(is_empty, np.inf, solution.variances),
        predictor=predictor,
        denoiser=denoiser_of(filler),
    )


def _certainty(fitted: Fitted) -> Array:
    """Each factor's squared cosine with the true subspace, with the columns in their own scales."""
    linked = link_variances(fitted.search, fitted.model) / (
        squared(fitted.model.loadings).sum(axis=1) + 1e-300
    )
    return fitted.model.known_shares / (1 + np.minimum(linked, 1))


def _filled(model: FactorModel, scaling: Scaling, block: Block) -> Array:
    """In the units of X."""
    return scaling.restore(
        model.mean + block.scores @ model.loadings + block.residuals * (block.precisions > 0)
    )


def _unseen_variances(
    loadings: Array, columns: Array, components: Array, block: Block, weights: Array, rows: Array
) -> tuple[Array, tuple[()]]:
    """What the filled cells lack along each component, and last in all: Wᵀ S W of signal, and their noise."""
    gaps = (block.precisions == 0).astype(float)
    reach = weighted_sums(gaps, components.T.conj()[:, :, None] * loadings.T[:, None])
    signal = weights @ np.vecdot(reach, reach @ block.covariances.conj()).real
    by_column = weighted_sums(gaps.T * weights, block.covariances)
    all_signal = np.einsum("ak,kab,bk->", loadings, by_column, loadings.conj()).real
    noise = (weights * rows) @ gaps * columns
    return np.array([[*signal, all_signal], [*squared(components) @ noise, noise.sum()]]), ()


def _discounted(predictor: Callable[[int], Forecast], certain: Array, count: int) -> Forecast:
    (component, subspace), by_weighting, check = predictor(count)
    shares = np.append(certain, np.ones(count))[:count]
    by_weighting = {name: recovery * shares for name, recovery in by_weighting.items()}
    return Forecast(Recovery(component * shares, subspace * shares), by_weighting, check)
