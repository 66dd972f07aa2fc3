"""From the noise to the components: see the faint ones, find their subspace, and order them within it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import (
    FINE,
    ROUGH,
    Eigenpairs,
    Question,
    by_likelihood,
    leading,
    orthonormal,
    ranked,
)
from wpca_sym.pca.eigen.space import Projection, Space
from wpca_sym.pca.noise.bulk import Bulk, outlook
from wpca_sym.pca.noise.classes import ScoreClasses, ordered
from wpca_sym.pca.noise.model import SPARE, NoiseModel
from wpca_sym.pca.noise.rank import count_above, leading_while
from wpca_sym.pca.recovery import Evidence
from wpca_sym.pca.samples import Array
from wpca_sym.pca.theory import Noise
from wpca_sym.pca.weighting import in_few_steps, likelihood_amplitudes, optimal_weights

_MOST_WEIGHTINGS = 16
_ESTIMATED_WEIGHTINGS = 6  # finer steps would be lost in the error of the variances
_ALIKE = 0.05  # weightings that place less than this share of the weight differently see the same


class Frame(NamedTuple):
    """Orthonormal components, each with its signal variance or 0.

    Attributes:
        covariance: gives their mean and its weights.
        tuned_for: the signal variance of each one's weights, or None if all use the weights of the mean.
        centre: the mean of the signal, which a few clean samples cannot pull aside.
        amplified: the variance that stand-ins for missing cells add in every direction.
        rival: the evidence of plain PCA, if the model cannot be trusted to foresee it.
    """

    vectors: Array
    signals: Array
    explained: Array
    covariance: WeightedCovariance
    evidence: Evidence | None
    centre: Array
    tuned_for: Array | None = None
    amplified: float = 0.0
    rival: Evidence | None = None


def detected(model: NoiseModel, count: int | None) -> Eigenpairs:
    """The signal variances and rough vectors of the components that any weights show."""
    covariance, extent, (values, vectors) = model.covariance, model.extent, model.pairs.first(model.rank)
    bulk, most = Bulk(extent, covariance.weights, model.variances), min(covariance.space.samples.shape)
    signals = bulk.signal_variances(values)
    wanted = range(model.rank + 1, count or min(most, int(extent.dimension) // 2))
    if wanted.start > wanted.stop or not model.is_flat:
        return Eigenpairs(signals, vectors)
    faintest = np.array([extent.faintest_signal(model.trusted)])
    weights = covariance.affordable(optimal_weights(model.trusted, extent.shares, faintest)[0])
    if np.abs(weights - covariance.weights).sum() < 2 * _ALIKE:
        return Eigenpairs(signals, vectors)
    # Weights that follow the samples' residuals favour those whose noise happens to be small, so the bulk
    # is made of those same residuals.
    bulk = Bulk(extent, weights, model.own, are_own=model.own is not model.trusted)
    pairs, rank = leading_while(
        count_above(bulk.limit), covariance, bulk.limit, model.pairs.vectors, wanted, weights[None]
    )
    if rank <= model.rank:
        return Eigenpairs(signals, vectors)
    faint = bulk.signal_variances(pairs.values[model.rank : rank])
    return Eigenpairs(np.minimum.accumulate(np.append(signals, faint)), pairs.vectors[:rank])


def plain_frame(
    space: Space, weights: Array, count: int, noise: Noise, tolerance: float, *, predict: bool
) -> Frame:
    """The eigenvectors of one weighted covariance. Its evidence takes none of them for noise."""
    covariance = WeightedCovariance(space, weights, count)
    spare = min(SPARE, min(space.samples.shape) - count) * predict
    values, vectors = covariance.solve(leading(count, tolerance, spare=spare))
    evidence, rank = None, int(np.count_nonzero(values))
    if predict:
        project = cache(partial(space.project, covariance.mean, vectors[:rank]))
        shares = np.where(weights > 0, np.where(noise.extent.shares > 0, noise.extent.shares, 1), 0)
        extent = replace(noise.extent, shares=shares)
        evidence = Evidence(extent, noise.trusted, projection, values[:rank], weights, None, np.eye(rank))
    return Frame(vectors[:count], np.zeros(count), values[:count], covariance, evidence, covariance.mean)


def losses(frame: Frame, rival: Frame, count: int) -> tuple[float, float]:
    """How much worse `count` components of `frame` fit the median sample and all samples, as logarithms.

    Each sample is judged as if it had taken no part in either fit.
    """
    assert frame.evidence and rival.evidence
    (ours, _), (theirs, leverages) = (
        frame.evidence.held_out_errors(count),
        rival.evidence.held_out_errors(count),
    )
    theirs = np.where(
        leverages > 0.5, np.maximum(ours, theirs), theirs
    )  # these made a component for themselves
    shares = frame.evidence.extent.shares
    middle = slice(2 * len(ours) // 5, len(ours) - 2 * len(ours) // 5)
    return np.log(np.sort(ours)[middle] / np.sort(theirs)[middle]).mean(), np.log(
        shares @ ours / (shares @ theirs)
    )


def optimal_frame(
    model: NoiseModel,
    found: Eigenpairs,
    plain: Space,
    count: int,
    given_signals: Array | None,
    *,
    is_estimated: bool,
    climbs: bool,
    predict: bool,
) -> Frame:
    """Each component's own weights find the subspace, and weights that no sample dominates order it."""
    covariance, extent, space = model.covariance, model.extent, model.covariance.space
    clear, noise = len(found.values), (model.trusted, extent.shares)
    if given_signals is not None:
        found, tuned_for = found.first(count), given_signals
    elif is_estimated and not model.is_credible:
        # What passes for noise may be weaker signal, so later components are ordered and judged as well.
        later = max(min(max(count, clear) + SPARE, *space.samples.shape) - clear, 0)
        faint = extent.faintest_signal(model.trusted)
        found = found._replace(values=np.minimum.accumulate(np.append(found.values, np.full(later, faint))))
        tuned_for = found.values if model.is_flat else np.full(len(found.values), found.values[0])
        tuned_for = np.append(tuned_for[:clear], np.full(later, tuned_for[max(clear - 1, 0)]))
    else:  # a component with no sign of a signal gets the weights that would show the faintest one
        unseen = np.full(max(count - clear, 0), extent.faintest_signal(model.trusted))
        tuned_for = np.minimum.accumulate(np.append(found.values, unseen))
        if 0 < count < clear and not is_estimated:  # spare components need no weights of their own
            tuned_for[count:] = tuned_for[count - 1]
    rank = len(found.values)
    if not climbs and tuned_for.all() and (is_estimated or len(set(tuned_for.tolist())) > _MOST_WEIGHTINGS):
        tuned_for = in_few_steps(
            *noise, tuned_for, _ESTIMATED_WEIGHTINGS if is_estimated else _MOST_WEIGHTINGS
        )
    is_even = model.trusted.min() in (0, model.trusted.max())  # then the weights do not follow the signal
    _, firsts, owners = np.unique(-tuned_for * (not is_even), return_index=True, return_inverse=True)
    weights = optimal_weights(*noise, tuned_for[firsts])
    question = Question(owners, ROUGH if is_estimated and not climbs else FINE, start=model.pairs.vectors)
    if climbs and len(firsts) > 1:
        question = question._replace(
            choose=partial(by_likelihood, likelihood_amplitudes(*noise, tuned_for[firsts]))
        )
    elif is_estimated and len(weights):
        weights = np.array([covariance.affordable(row) for row in weights])
    if len(tuned_for) > clear and given_signals is None and not climbs and model.is_flat:
        limit = Bulk(extent, weights[-1], model.own).limit
        question = question._replace(noise_limit=np.where(np.arange(len(owners)) < clear, 0, limit))
    elif len(owners) > count and not is_estimated:
        question = question._replace(noise_limit=np.where(np.arange(len(owners)) < count, 0, np.inf))
    values, vectors = covariance.solve(question, weights)
    vectors = orthonormal(vectors)
    rank = int(np.count_nonzero(values[:rank]))
    project = cache(partial(space.project, covariance.mean, vectors[:rank]))

    inside, centre = _ordered(model, vectors[:rank], project, found.values[:rank], tuned_for[:rank])
    outside, turn = _unevened(Eigenpairs(inside.values, inside.vectors @ vectors[:rank]), space)
    if space.column_noise is None:
        components = np.vstack([outside.vectors, vectors[rank:]])[:count]
    elif count > rank:
        rest = covariance.seen_in(plain).solve(leading(count, ROUGH, noise_limit=np.inf))
        components = _completed(outside.vectors, rest)
    else:
        components = outside.vectors[:count]
    evidence, turn = None, turn @ inside.vectors.conj()
    if predict or (is_estimated and not model.is_credible):
        evidence = Evidence(
            extent, model.trusted, project(), values[:rank], covariance.weights, tuned_for[:rank], turn
        )
    signals = np.append(np.maximum(outside.values[: clear if model.is_flat else rank], 0), np.zeros(count))[
        :count
    ]
    centre = (covariance.mean + centre @ vectors[:rank]) / space.stretch
    covariance = covariance.seen_in(plain)
    return Frame(
        components, signals, covariance.variances(components), covariance, evidence, centre, tuned_for[:count]
    )


def _ordered(
    model: NoiseModel, vectors: Array, project: Callable[[], Projection], signals: Array, tuned_for: Array
) -> tuple[Eigenpairs, Array]:
    if not len(signals) or model.trusted.min() == model.trusted.max():
        return Eigenpairs(signals, np.eye(len(signals))), np.zeros(len(signals))
    summed = model.covariance.by_class(vectors, model.extent.shares)
    classes = (
        ScoreClasses(*summed)
        if summed
        else ScoreClasses.of(project().scores, model.trusted, model.extent.shares)
    )
    weights = optimal_weights(classes.variances, classes.counts, tuned_for)
    expected = outlook(
        replace(model.extent, shares=classes.counts), weights, classes.variances, signals[:, None]
    )
    least = min(signals[-1], classes.median(classes.variances) or np.inf) / 2
    unseen = signals * (1 - expected.recovery)
    return ordered(classes.scaled(expected.deflation.T), unseen, least, model.extent.center)


def _unevened(pairs: Eigenpairs, space: Space) -> tuple[Eigenpairs, Array]:
    """The same signal in the columns as they stand, and the matrix that turns the old scores into the new."""
    if space.column_noise is None or not len(pairs.values):
        return pairs, np.eye(len(pairs.values))
    basis, triangle = np.linalg.qr((pairs.vectors / space.stretch).T)
    values, mixtures = ranked((triangle * np.maximum(pairs.values, 0)) @ triangle.conj().T)
    return Eigenpairs(values, mixtures @ basis.T), mixtures.conj() @ triangle


def _completed(vectors: Array, pairs: Eigenpairs) -> Array:
    """The vectors, and then the largest directions of the eigenpairs beside them, as many as those in all."""
    count = len(pairs.values)
    if len(vectors) >= count:
        return vectors[:count]
    loadings = np.sqrt(pairs.values)[:, None] * (pairs.vectors - pairs.vectors @ vectors.conj().T @ vectors)
    return orthonormal(np.vstack([vectors, np.linalg.svd(loadings, full_matrices=False).Vh])[:count])
