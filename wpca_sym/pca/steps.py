"""The method for complete data, step by step, as docs/fitting.md gives it.

Row j is a mean, plus components with the variances λ_i, plus noise of variance v_j s_k in column k.
Everything is in the survey's units: X as `survey` has shifted and scaled it.

1. Noise. Take v as given, or estimate v and s (`noise.search`).
2. Departures. Allow for noise that is correlated across rows, and for quiet rows without signal.
3. Count. Find the eigenvalues that stand clear of the noise, and the λ behind each.
4. Subspace. Component i is the i-th eigenvector under the weights 1/(v (λ_i + v)).
5. Order. Turn the components within their span, by the covariance of their scores.
6. Safeguard. If the data are not a few components and noise, move towards plain PCA (`safeguard`).

Across these modules, an eigenvalue is "clear" if it exceeds the largest that noise alone would give, and the
"leftover" is the residual after the components. It is "flat" if its eigenvalues look like those of noise.
"Recovery" is a component's squared cosine with the truth, which `recovery` predicts on first use.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wpca_sym.pca.components import ComponentFit, detected_signals, optimal_fit
from wpca_sym.pca.eigen.frames import FINE
from wpca_sym.pca.noise.blanks import find_blanks
from wpca_sym.pca.noise.bulk import Extent
from wpca_sym.pca.noise.model import FittedNoise, NoiseModel, given_noise
from wpca_sym.pca.noise.search import NoiseSearch
from wpca_sym.pca.noise.serial import with_correlation
from wpca_sym.pca.plain import fit_in_one_solve, plain_fit
from wpca_sym.pca.safeguard import held_to_plain_pca, predicts_other_weights
from wpca_sym.pca.solution import Solution
from wpca_sym.pca.summary import summarise
from wpca_sym.pca.task import Task
from wpca_sym.weights import OPTIMAL

_STEPS = 5


def fit_steps(task: Task, progress: Callable[[int, int], None]) -> Solution:
    progress(1, _STEPS)
    fit, noise = fit_in_one_solve(task) or _fit_in_steps(task, progress)
    return summarise(task, fit, noise)


def _fit_in_steps(task: Task, progress: Callable[[int, int], None]) -> tuple[ComponentFit, FittedNoise]:
    # Steps 1 to 3.
    is_optimal = task.rule == OPTIMAL
    model = _noise_model(task, task.count, by_column=is_optimal or task.count is None)
    signals = detected_signals(model, task.count)
    count, fault = task.count or len(signals), ""
    progress(2, _STEPS)

    # Whitened columns turn PCA into factor analysis. That is right only if the model explains the data.
    is_explained = is_optimal and model.is_low_rank and len(signals) > 0
    if model.column_noise is not None and count and not is_explained:
        model = _noise_model(task, count, by_column=False)
        signals = detected_signals(model, count)
        if task.count is None and model.is_flat and len(signals) < count:
            count = len(signals)
        else:
            fault = "it differs between the columns, which were fitted as they stand"
    if not model.is_flat:
        fault = "its eigenvalues trail off, and do not level out"
    columns = np.ones(task.raw.shape[1]) if model.column_noise is None else model.column_noise
    noise = FittedNoise(
        model.extent, columns, model.variances, model.assumed, task.given is not None, fault, task.labels
    )
    progress(3, _STEPS)

    # Steps 4 and 5.
    fit = optimal_fit(task, model, signals, count)
    progress(4, _STEPS)

    if is_optimal:  # step 6
        return held_to_plain_pca(task, model, noise, signals, fit)

    # Any other weighting gives its own eigenvectors, with the signal variances of the optimal fit.
    weights = task.plain_weights(model.assumed, model.extent.shares)
    predict = task.predict and not predicts_other_weights(task, model, noise)
    plain = plain_fit(task.space, weights, count, noise, FINE, predict=predict)
    return plain._replace(
        signals=fit.signals, estimator=fit.estimator, plain_estimator=plain.estimator
    ), noise


def _noise_model(task: Task, count: int | None, *, by_column: bool) -> NoiseModel:
    """Steps 1 and 2. Each departure that the first model shows changes the extent, and it is fitted again."""

    def fitted(extent: Extent) -> NoiseModel:
        if task.variances is not None:
            return given_noise(task.space, extent, task.variances, count)
        search = NoiseSearch(task.space, extent, task.labels, task.found.varying, count, by_column)
        return search.run(task.found.median)

    extent = task.extent
    model = fitted(extent)
    serial = with_correlation(model.extent, model.covariance, model.clear, model.variances)
    if serial.correlation:
        extent = replace(extent, correlation=serial.correlation, score_correlation=serial.score_correlation)
        model = fitted(extent)
    blanks = find_blanks(model)
    if blanks is None:
        return model
    if blanks.are_apart:
        return fitted(replace(extent, least_variance=blanks.usual_variance))
    return fitted(replace(extent, shares=np.where(blanks.rows, 0, extent.shares)))
