"""Keep the fit from doing worse than plain PCA on data that are not a few components and noise.

There a small residual may only mean that a row suits the components, and weights that follow it fit the other
rows worse. The test is each row's error had it been left out, which is about |e|²/(1 − h)² for the residual e
and the leverage h. While that error is larger than in plain PCA, for the median row or by far in the sum, the
variances get a higher floor, which brings the weights closer to equal.
"""

from dataclasses import replace

import numpy as np

from wpca_sym.pca.components import ComponentFit, optimal_fit
from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import ROUGH
from wpca_sym.pca.noise.model import FittedNoise, NoiseModel
from wpca_sym.pca.plain import plain_fit
from wpca_sym.pca.samples import Array, squared
from wpca_sym.pca.task import Task
from wpca_sym.pca.weighting import optimal_weights, sample_weights
from wpca_sym.weights import INVERSE_VARIANCE

_FLOORS = (0.5, 0.9, 1)  # quantiles of the variances; the last gives plain PCA
_MOST_LOSS, _MOST_TOTAL_LOSS = 0.002, 0.1  # beside plain PCA, in the median row's error and in the sum


def held_to_plain_pca(
    task: Task, model: NoiseModel, noise: FittedNoise, signals: Array, fit: ComponentFit
) -> tuple[ComponentFit, FittedNoise]:
    """The fit with the lowest floor that passes, and with plain PCA's estimator if the forecast needs it."""
    count, everyone = len(fit.vectors), np.ones(len(model.assumed))
    needs_test = not (noise.is_given or model.is_low_rank)
    needs_plain = needs_test or (task.predict and not predicts_other_weights(task, model, noise))
    if not (count and needs_plain):
        return fit, noise

    plain = plain_fit(task.space, everyone / len(everyone), count, noise, ROUGH, predict=task.predict)
    # All the components leave no error, so then only the clear ones are tested.
    tested = count if count < min(model.extent.freedom, model.extent.dimension) else model.rank
    floors = _FLOORS if needs_test and tested else ()
    for quantile in floors:
        allowed = _allowed_losses(model, tested, has_groups=noise.labels is not None)
        if np.less_equal(_losses(fit, plain, noise, tested), allowed).all():
            break
        assumed = np.maximum(model.assumed, np.quantile(model.assumed, quantile))
        extent = model.extent if quantile < 1 else replace(model.extent, shares=everyone)
        weights = sample_weights(INVERSE_VARIANCE, assumed, extent.shares)
        covariance = WeightedCovariance(task.space, weights, count, assumed)
        floored = replace(model, covariance=covariance, extent=extent, assumed=assumed)
        fit = optimal_fit(task, floored, signals, count)
        noise = noise._replace(extent=extent, assumed=assumed)
    return fit._replace(plain_estimator=plain.estimator), noise


def predicts_other_weights(task: Task, model: NoiseModel, noise: FittedNoise) -> bool:
    """Whether the model can predict a fit under other weights. If not, that fit is made and measured."""
    if task.given is None:
        return model.is_low_rank and model.column_noise is None and not noise.leftover_fault
    # Signal may lie beyond the count, or hide under error bars that are too large.
    leftover = model.covariance.total_variance - model.clear.values.sum()
    expected = (model.extent.dimension - model.rank) * (model.covariance.weights @ model.variances)
    return model.rank <= (task.count or model.extent.few_components) and 1.5 * leftover >= expected


def _allowed_losses(model: NoiseModel, count: int, *, has_groups: bool) -> tuple[float, float]:
    """The bounds on the two numbers of `_losses`."""
    extent = model.extent
    is_level = 2 * count <= min(extent.freedom, extent.dimension) and not model.may_hide_signal
    if is_level or has_groups:
        # A level leftover speaks for the model, and a row cannot choose its group by suiting the components.
        # So only a loss of two standard errors counts against the weights.
        return _MOST_LOSS + 0.7 / extent.count**0.5, np.inf
    # Leaving a row out does not undo its weight, which flatters the fit if there are many components.
    leverage = count / (extent.count + 1)
    return _MOST_LOSS - 0.1 * leverage / (1 - leverage) ** 2, _MOST_TOTAL_LOSS


def _losses(fit: ComponentFit, plain: ComponentFit, noise: FittedNoise, count: int) -> tuple[float, float]:
    """How much worse `count` components fit the middle fifth of the rows and all rows, as logarithms."""
    ours, _ = _held_out_errors(fit, noise, count)
    theirs, leverages = _held_out_errors(plain, noise, count)
    # An outlier that steers plain PCA, as a faulty air sensor does, is no evidence for it.
    steers = leverages > np.clip(10 * leverages.mean(), 0.02, 0.5)
    theirs = np.where(steers, np.maximum(ours, theirs), theirs)
    counted = noise.extent.shares > 0  # blanks would vote for whichever mean is nearer to theirs
    ours, theirs, shares = ours[counted], theirs[counted], noise.extent.shares[counted]
    middle = slice(2 * len(ours) // 5, len(ours) - 2 * len(ours) // 5)
    median = np.log(np.sort(ours)[middle] / np.sort(theirs)[middle]).mean()
    return median, np.log(shares @ ours / (shares @ theirs))


def _held_out_errors(fit: ComponentFit, noise: FittedNoise, count: int) -> tuple[Array, Array]:
    """Each row's squared distance from the components had it taken no part, and its leverage on them."""
    covariance, weights = fit.covariance, fit.covariance.weights
    scores, leftovers = covariance.space.project(covariance.mean, fit.vectors[:count])
    if fit.tuned_for is not None:
        weights = optimal_weights(noise.assumed, noise.extent.shares, fit.tuned_for[:count])
    pulls = weights * squared(scores)
    leverages = (pulls / np.maximum(pulls.sum(axis=1, keepdims=True), 1e-300)).sum(axis=0)
    kept = np.maximum(1 - leverages - covariance.space.center * covariance.weights, 0.05)
    return leftovers / kept**2 + 1e-12 * np.median(covariance.space.norms) + 1e-300, leverages
