"""Fits with one set of weights: the plain eigenvectors of one weighted covariance.

If the weights do not depend on an estimate, `fit_in_one_solve` solves first and measures the noise from the
residuals. That is several times as quick as `steps`, to which it leaves the harder cases by returning None.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from wpca_sym.pca.components import ComponentFit
from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import FINE, Eigenpairs, leading
from wpca_sym.pca.eigen.space import Projection, WhitenedSpace
from wpca_sym.pca.noise.bulk import Bulk
from wpca_sym.pca.noise.model import SPARE, FittedNoise, usable_variances
from wpca_sym.pca.noise.search import NoiseSearch
from wpca_sym.pca.noise.serial import with_correlation
from wpca_sym.pca.recovery import RecoveryEstimator
from wpca_sym.pca.samples import Array, squared
from wpca_sym.pca.task import Task
from wpca_sym.weights import INVERSE_VARIANCE, OPTIMAL, UNIFORM, Given


def plain_fit(
    space: WhitenedSpace, weights: Array, count: int, noise: FittedNoise, tolerance: float, *, predict: bool
) -> ComponentFit:
    """The leading eigenvectors under these weights. Their signal variances are 0."""
    covariance = WeightedCovariance(space, weights, count)
    values, vectors = _with_spares(covariance, count, tolerance, predict)
    estimator = None
    if predict:
        estimator = _model_free_estimator(
            noise, weights, values, space.project(covariance.mean, vectors[values > 0])
        )
    return ComponentFit(
        vectors[:count], np.zeros(count), values[:count], covariance, estimator, covariance.mean
    )


def fit_in_one_solve(task: Task) -> tuple[ComponentFit, FittedNoise] | None:
    """With weights that are known at the start, one solve is the whole fit if it shows every component."""
    count, is_given, rule = task.count, task.given is not None, task.rule
    if count is None or rule == OPTIMAL or not (is_given or rule == UNIFORM or isinstance(rule, Given)):
        return None
    space, extent = task.space, task.extent
    if not is_given and (10 * count > extent.freedom or 2 * count > extent.dimension):
        return None  # too little is left to measure the noise by
    variances = assumed = np.empty(0)
    if task.variances is not None:
        variances = task.variances
        assumed = usable_variances(space, extent, variances, count)
    weights = task.plain_weights(assumed, extent.shares)
    covariance = WeightedCovariance(space, weights, count)
    values, vectors = _with_spares(covariance, count, FINE, task.predict)
    project = cache(partial(space.project, covariance.mean, vectors[values > 0]))
    if not is_given:
        projection = project().first(count)
        if not values[count - 1]:
            return None  # the data span fewer directions than are wanted
        leverages = weights * (1 / values[:count] @ squared(projection.scores))
        if leverages.max() > 0.5:
            return None  # a wild sample has made a component
        search = NoiseSearch(space, extent, task.labels, task.found.varying, count)
        variances = assumed = search.variances(projection, values[:count], weights, extent)[1]
    extent = with_correlation(extent, covariance, Eigenpairs(values, vectors), variances)
    bulk = Bulk(extent, weights, variances)
    rank = int(np.count_nonzero(values > bulk.limit))
    if rank < count and rule != INVERSE_VARIANCE and task.signals is None:
        return None  # better weights may show the rest
    noise = FittedNoise(
        extent, np.ones(len(covariance.mean)), variances, assumed, is_given, labels=task.labels
    )
    estimator = plain = None
    if task.predict:
        estimator = RecoveryEstimator(
            extent, assumed, project().first(rank), values[:rank], weights, None, np.eye(rank)
        )
        plain = _model_free_estimator(noise, weights, values, project())
    signals = bulk.signal_variances(values[:count]) * (np.arange(count) < rank)
    fit = ComponentFit(
        vectors[:count],
        signals,
        values[:count],
        covariance,
        estimator,
        covariance.mean,
        plain_estimator=plain,
    )
    return fit, noise


def _model_free_estimator(
    noise: FittedNoise, weights: Array, values: Array, projection: Projection
) -> RecoveryEstimator:
    """It takes none of the eigenvectors for noise, and counts every row that has weight."""
    extent = replace(noise.extent, shares=(weights > 0) / noise.extent.copies)
    rank = len(projection.scores)
    return RecoveryEstimator(
        extent, noise.assumed, projection, values[:rank], weights, None, np.eye(rank), leaves_noise=False
    )


def _with_spares(covariance: WeightedCovariance, count: int, tolerance: float, predict: bool) -> Eigenpairs:
    spare = min(SPARE, min(covariance.space.samples.shape) - count) * predict
    return covariance.solve(leading(count, tolerance, spare=spare))
