"""Fits with one set of weights: the plain eigenvectors of one weighted covariance."""

from dataclasses import replace

import numpy as np

from wpca_sym.pca.components import Frame
from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import FINE, Eigenpairs, leading
from wpca_sym.pca.eigen.space import WhitenedSpace
from wpca_sym.pca.noise.bulk import Bulk
from wpca_sym.pca.noise.model import SPARE, usable_variances
from wpca_sym.pca.noise.search import NoiseSearch
from wpca_sym.pca.recovery import Evidence
from wpca_sym.pca.samples import Array, squared
from wpca_sym.pca.task import Task
from wpca_sym.pca.theory import Noise
from wpca_sym.weights import INVERSE_VARIANCE, OPTIMAL, UNIFORM, Given


def plain_frame(
    space: WhitenedSpace, weights: Array, count: int, noise: Noise, tolerance: float, *, predict: bool
) -> Frame:
    """It has no signal variances, and its evidence takes none of the eigenvectors for noise."""
    covariance = WeightedCovariance(space, weights, count)
    values, vectors = _with_spares(covariance, count, tolerance, predict)
    evidence, rank = None, int(np.count_nonzero(values))
    if predict:
        projection = space.project(covariance.mean, vectors[:rank])
        extent = replace(noise.extent, shares=(weights > 0) / noise.extent.copies)
        evidence = Evidence(extent, noise.trusted, projection, values[:rank], weights, None, np.eye(rank))
    return Frame(vectors[:count], np.zeros(count), values[:count], covariance, evidence, covariance.mean)


def read_off(task: Task) -> tuple[Frame, Noise] | None:
    """With weights that are known at the start, one solve is the whole fit if it shows every component."""
    count, is_given, rule = task.count, task.given is not None, task.rule
    if count is None or rule == OPTIMAL or not (is_given or rule == UNIFORM or isinstance(rule, Given)):
        return None
    space, extent = task.space, task.extent(with_copies=False)
    if not is_given and (10 * count > extent.freedom or 2 * count > extent.dimension):
        return None  # too little is left to measure the noise by
    variances = trusted = np.empty(0)
    if is_given:
        variances = space.samples.scaling.convert_variances(task.given)
        trusted = usable_variances(space, extent, variances, count)
    weights = task.plain_weights(trusted, extent.shares)
    covariance = WeightedCovariance(space, weights, count)
    values, vectors = _with_spares(covariance, count, FINE, task.predict)
    projection = None
    if not is_given:
        projection = space.project(covariance.mean, vectors[:count])
        if not values[count - 1] or (weights * (1 / values[:count] @ squared(projection.scores))).max() > 0.5:
            return None  # a wild sample has made a component
        search = NoiseSearch(space, extent, task.labels, task.found.varying, count)
        variances = trusted = search.variances(projection, values[:count], weights, extent)[1]
    bulk = Bulk(extent, weights, variances)
    rank, evidence = int(np.count_nonzero(values > bulk.limit)), None
    if rank < count and rule != INVERSE_VARIANCE and task.signals is None:
        return None  # better weights may show the rest
    if task.predict:
        if projection is None or rank != count:
            projection = space.project(covariance.mean, vectors[:rank])
        evidence = Evidence(extent, trusted, projection, values[:rank], weights, None, np.eye(rank))
    signals = bulk.signal_variances(values[:count]) * (np.arange(count) < rank)
    frame = Frame(vectors[:count], signals, values[:count], covariance, evidence, covariance.mean)
    return frame, Noise(extent, np.ones(len(covariance.mean)), variances, trusted, is_given)


def _with_spares(covariance: WeightedCovariance, count: int, tolerance: float, predict: bool) -> Eigenpairs:
    spare = min(SPARE, min(covariance.space.samples.shape) - count) * predict
    return covariance.solve(leading(count, tolerance, spare=spare))
