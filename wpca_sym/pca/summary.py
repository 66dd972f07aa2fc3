"""Turn the fit of complete data into a `Solution`. Its predictions and denoiser are made on first use."""

from functools import partial

import numpy as np

from wpca_sym.formulas import unwhitened_recovery
from wpca_sym.pca.components import ComponentFit
from wpca_sym.pca.forecast import make_forecast
from wpca_sym.pca.noise.bulk import outlook
from wpca_sym.pca.noise.columns import with_floor
from wpca_sym.pca.noise.model import FittedNoise
from wpca_sym.pca.posterior import Denoiser
from wpca_sym.pca.samples import Array, squared
from wpca_sym.pca.solution import Solution
from wpca_sym.pca.task import Task


def summarise(task: Task, fit: ComponentFit, noise: FittedNoise) -> Solution:
    covariance, predictor = fit.covariance, None
    if task.predict and fit.estimator:
        weights = covariance.weights if fit.tuned_for is None else None
        known = (fit.estimator, fit.plain_estimator, noise)
        predictor = partial(make_forecast, *known, weighting=task.weighting_name, weights=weights)
    return Solution(
        extent=noise.extent,
        components=fit.vectors,
        signals=fit.signals,
        explained=fit.explained,
        total_variance=covariance.total_variance,
        mean=covariance.mean,
        mean_weights=covariance.weights,
        variances=noise.variances,
        column_noise=noise.column_noise,
        weighted_as=noise.assumed,
        tuned_for=fit.tuned_for,
        bulk_variances=noise.variances,
        bulk_shift=0.0,
        predictor=predictor,
        denoiser=partial(_denoiser, fit.centre),
    )


def _denoiser(centre: Array, fit: Solution) -> Denoiser:
    """A component whose squared cosine with the truth is r shows the variance λ r. The rest is its error."""
    extent, columns = fit.extent, with_floor(fit.column_noise)[0]
    precisions = squared(fit.components) @ (1 / columns)
    recovery, deflation = outlook(extent, fit.weights, fit.variances, (fit.signals * precisions)[:, None])
    shown = fit.signals * unwhitened_recovery(recovery, precisions)
    kept = shown > 0
    return Denoiser(
        mean=centre,
        mean_errors=extent.center * (fit.mean_weights**2 * extent.copies) @ fit.variances * columns,
        loadings=(np.sqrt(shown)[:, None] * fit.components)[kept],
        loading_errors=np.outer(np.maximum(fit.signals - shown, 0)[kept], columns / columns.sum()),
        column_noise=columns,
        jitter=0.0,
        variances=fit.variances,
        gains=np.ones(len(fit.variances)),
        deflation=deflation[kept],
    )
