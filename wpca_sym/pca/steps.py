"""The statistics of a fit, step by step. Everything here is in the survey's units."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.components import Frame, detected, optimal_frame
from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import FINE, ROUGH
from wpca_sym.pca.eigen.space import WhitenedSpace
from wpca_sym.pca.noise.blanks import find_blanks
from wpca_sym.pca.noise.bulk import Extent
from wpca_sym.pca.noise.model import NoiseModel, given_noise
from wpca_sym.pca.noise.search import NoiseSearch
from wpca_sym.pca.noise.serial import with_correlation
from wpca_sym.pca.plain import plain_frame, read_off
from wpca_sym.pca.samples import Array, squared
from wpca_sym.pca.task import Task
from wpca_sym.pca.theory import Noise
from wpca_sym.pca.weighting import normalised, optimal_weights, sample_weights
from wpca_sym.weights import INVERSE_VARIANCE, OPTIMAL

_STEPS = 5
_FLOORS = (0.5, 0.9, 1)  # quantiles of the variances; the last gives plain PCA
_MOST_LOSS, _MOST_TOTAL_LOSS = 0.002, 0.1  # beside plain PCA, in the median sample's error and in the sum
_OPTIMISM = 0.1  # leaving one out flatters uneven weights, the more so the larger the mean leverage
_STEERING = 10  # times the mean leverage
_CHANCE = 0.7  # over √n, about two standard errors of the first


class Settled(NamedTuple):
    """The noise, the complete samples that it describes, and the signal variances that stand clear of it."""

    model: NoiseModel
    space: WhitenedSpace
    noise: Noise
    signals: Array


def fit_steps(task: Task, progress: Callable[[int, int], None]) -> tuple[Frame, Noise]:
    progress(1, _STEPS)
    if whole := read_off(task):
        return whole
    extent = task.extent
    settled = _settle_noise(task, extent, by_column=task.rule == OPTIMAL or task.count is None)
    progress(2, _STEPS)
    settled, count = _uneven_only_if_credible(task, extent, settled)
    progress(3, _STEPS)
    frame = optimal_frame(task, settled.model, settled.space, settled.signals, count)
    progress(4, _STEPS)
    if task.rule != OPTIMAL:
        return _with_plain_weights(task, settled, frame), settled.noise
    return _held_to_plain_pca(task, settled, frame)


def _settle_noise(task: Task, extent: Extent, *, by_column: bool) -> Settled:
    """Believe or estimate the noise, and count the components against it."""
    space, is_given = task.space, task.given is not None
    model = _noise_model(task, extent, by_column)
    serial = with_correlation(model.extent, model.covariance, model.clear, model.variances)
    if serial.correlation:
        extent = replace(extent, correlation=serial.correlation, score_correlation=serial.score_correlation)
        model = _noise_model(task, extent, by_column)
    if blanks := find_blanks(model):
        if blanks.are_apart:
            extent = replace(extent, least_variance=blanks.usual_variance)
        else:
            extent = replace(extent, shares=np.where(blanks.rows, 0, extent.shares))
        model = _noise_model(task, extent, by_column)
    columns = np.ones(space.samples.shape[1]) if model.column_noise is None else model.column_noise
    doubt = "" if model.is_flat else "its eigenvalues trail off, and do not level out"
    noise = Noise(model.extent, columns, model.variances, model.trusted, is_given, doubt, task.labels)
    return Settled(model, space, noise, detected(model, task.count))


def _noise_model(task: Task, extent: Extent, by_column: bool) -> NoiseModel:
    if task.variances is not None:
        return given_noise(task.space, extent, task.variances, task.count)
    search = NoiseSearch(task.space, extent, task.labels, task.found.varying, task.count, by_column)
    return search.run(task.found.median)


def _uneven_only_if_credible(task: Task, extent: Extent, settled: Settled) -> tuple[Settled, int]:
    """What passes for a column's noise may be signal that is wanted, unless the model explains the data."""
    count = task.count or len(settled.signals)
    is_sound = task.rule == OPTIMAL and settled.model.is_credible and len(settled.signals)
    if is_sound or not count or settled.noise.is_given or settled.noise.by_column.min() == 1:
        return settled, count
    even = _settle_noise(replace(task, count=count), extent, by_column=False)
    if not task.count and even.model.is_flat and len(even.signals) < count:
        return even, len(even.signals)
    doubt = even.noise.doubt or "it differs between the columns, which were fitted as they stand"
    return even._replace(noise=even.noise._replace(doubt=doubt)), count


def _foresees(task: Task, model: NoiseModel) -> bool:
    """Whether the model can predict a fit under other weights. If not, that fit is made and measured."""
    if task.given is None:
        return model.is_credible and model.column_noise is None
    # Signal may lie beyond the count, or hide under error bars that are too large.
    leftover = model.covariance.total_variance - model.clear.values.sum()
    expected = (model.extent.dimension - model.rank) * (model.covariance.weights @ model.variances)
    return model.rank <= (task.count or model.room) and 1.5 * leftover >= expected


def _held_to_plain_pca(task: Task, settled: Settled, frame: Frame) -> tuple[Frame, Noise]:
    """Where the model is in doubt, trust clean samples less until the rest fit as well as in plain PCA."""
    model, space, noise, signals = settled
    count, everyone = len(frame.vectors), np.ones(len(noise.trusted))
    is_doubted = not (noise.is_given or model.is_credible)
    if not count or not (is_doubted or (task.predict and not _foresees(task, model))):
        return frame, noise
    alike = normalised(everyone)
    rival = plain_frame(space, alike, count, noise, ROUGH, predict=task.predict)
    size = min(model.extent.freedom, model.extent.dimension)
    judged = count if count < size else model.rank
    # A flat leftover speaks for a model of few components, so only a loss beyond chance counts against it.
    chance = _CHANCE / model.extent.count**0.5 if 2 * judged <= size and not model.may_hide_signal else 0
    leverage = judged / (model.extent.count + 1)
    optimism = _OPTIMISM * leverage / (1 - leverage) ** 2
    allowed = (_MOST_LOSS + chance, np.inf) if chance else (_MOST_LOSS - optimism, _MOST_TOTAL_LOSS)
    for quantile in _FLOORS if is_doubted and judged else ():
        if np.less_equal(_losses(frame, rival, noise, judged), allowed).all():
            break
        trusted = np.maximum(model.trusted, np.quantile(model.trusted, quantile))
        extent = model.extent if quantile < 1 else replace(model.extent, shares=everyone)
        weights = sample_weights(INVERSE_VARIANCE, trusted, extent.shares)
        covariance = WeightedCovariance(space, weights, count, trusted)
        limited = replace(model, covariance=covariance, extent=extent, trusted=trusted)
        frame = optimal_frame(task, limited, space, signals, count)
        noise = noise._replace(extent=extent, trusted=trusted)
    return frame._replace(rival=rival.evidence), noise


def _losses(frame: Frame, rival: Frame, noise: Noise, count: int) -> tuple[float, float]:
    """How much worse `count` components fit the median sample and all samples, as logarithms."""
    (ours, _), (theirs, leverages) = (_held_out_errors(each, noise, count) for each in (frame, rival))
    # A sample that steers the rival is no witness for it.
    steers = leverages > np.clip(_STEERING * leverages.mean(), 0.02, 0.5)
    theirs = np.where(steers, np.maximum(ours, theirs), theirs)
    shares, middle = noise.extent.shares, slice(2 * len(ours) // 5, len(ours) - 2 * len(ours) // 5)
    median = np.log(np.sort(ours)[middle] / np.sort(theirs)[middle]).mean()
    return median, np.log(shares @ ours / (shares @ theirs))


def _held_out_errors(frame: Frame, noise: Noise, count: int) -> tuple[Array, Array]:
    """Each sample's squared distance from the components had it taken no part, and its leverage on them."""
    covariance, weights = frame.covariance, frame.covariance.weights
    scores, leftovers = covariance.space.project(covariance.mean, frame.vectors[:count])
    if frame.tuned_for is not None:
        weights = optimal_weights(noise.trusted, noise.extent.shares, frame.tuned_for[:count])
    pulls = weights * squared(scores)
    leverages = (pulls / np.maximum(pulls.sum(axis=1, keepdims=True), 1e-300)).sum(axis=0)
    kept = np.maximum(1 - leverages - covariance.space.center * covariance.weights, 0.05)
    return leftovers / kept**2 + 1e-12 * np.median(covariance.space.norms) + 1e-300, leverages


def _with_plain_weights(task: Task, settled: Settled, frame: Frame) -> Frame:
    """The eigenvectors of one weighted covariance, with the signals and the evidence of the optimal fit."""
    model, space, noise, _ = settled
    weights = task.plain_weights(noise.trusted, noise.extent.shares)
    predict = task.predict and not _foresees(task, model)
    plain = plain_frame(space, weights, len(frame.signals), noise, FINE, predict=predict)
    return plain._replace(signals=frame.signals, evidence=frame.evidence, rival=plain.evidence)
