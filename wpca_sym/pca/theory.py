"""Turn the fit of complete data into a `Solution`, whose predictions and denoiser come from the paper's theory."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wpca_sym.pca.forecast import make_forecast
from wpca_sym.pca.noise.bulk import Extent, outlook
from wpca_sym.pca.noise.columns import with_floor
from wpca_sym.pca.posterior import Denoiser
from wpca_sym.pca.recovery import unevened_recovery
from wpca_sym.pca.samples import Array, squared
from wpca_sym.pca.solution import Solution

if TYPE_CHECKING:
    from wpca_sym.pca.components import Frame
    from wpca_sym.pca.task import Task


class Noise(NamedTuple):
    """The noise of the samples in a fit.

    Attributes:
        by_column, variances: each column's factor, and the variance of each row's cells.
        trusted: the same as the weights take them.
        doubt: why the leftover is not independent noise, if the fit has seen a reason.
        labels: each row's noise group, if there are groups.
    """

    extent: Extent
    by_column: Array
    variances: Array
    trusted: Array
    is_given: bool
    doubt: str = ""
    labels: Array | None = None


def as_solution(task: "Task", frame: "Frame", noise: Noise) -> Solution:
    covariance, predictor = frame.covariance, None
    if task.predict and frame.evidence:
        weights = covariance.weights if frame.tuned_for is None else None
        known = (frame.evidence, frame.rival, noise)
        predictor = partial(make_forecast, *known, weighting=task.weighting_name, weights=weights)
    return Solution(
        extent=noise.extent,
        components=frame.vectors,
        signals=frame.signals,
        explained=frame.explained,
        total_variance=covariance.total_variance,
        mean=covariance.mean,
        mean_weights=covariance.weights,
        variances=noise.variances,
        column_noise=noise.by_column,
        weighted_as=noise.trusted,
        tuned_for=frame.tuned_for,
        bulk_variances=noise.variances,
        bulk_shift=0.0,
        predictor=predictor,
        denoiser=partial(_denoiser, frame.centre),
    )


def _denoiser(centre: Array, fit: Solution) -> Denoiser:
    """A component with the recovery r shows the variance λ r. The rest is the error of its loadings."""
    extent, columns = fit.extent, with_floor(fit.column_noise)[0]
    noise_along = 1 / (squared(fit.components) @ (1 / columns))
    recovery, deflation = outlook(extent, fit.weights, fit.variances, (fit.signals / noise_along)[:, None])
    shown = fit.signals * unevened_recovery(recovery, noise_along)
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
