"""From the noise to the components: steps 3 to 5 of the method in `steps`.

- `detected_signals` inverts each clear eigenvalue for its signal variance λ. It then looks for fainter
  components under the weights that suit the least λ that any weights can show.
- `_subspace` takes vector i as the i-th eigenvector under the weights 1/(v (λ_i + v)).
- `_ordered` turns those vectors within their span, by the covariance of their scores.
- `_unwhitened` takes them from the whitened columns back to the columns as they stand.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import (
    FINE,
    ROUGH,
    Eigenpairs,
    Eigenproblem,
    by_likelihood,
    leading,
    orthonormal,
    ranked,
)
from wpca_sym.pca.eigen.space import Projection, WhitenedSpace
from wpca_sym.pca.noise.bulk import Bulk
from wpca_sym.pca.noise.classes import ordered
from wpca_sym.pca.noise.model import SPARE, NoiseModel
from wpca_sym.pca.noise.rank import count_above, leading_while
from wpca_sym.pca.recovery import RecoveryEstimator
from wpca_sym.pca.samples import Array
from wpca_sym.pca.task import Task
from wpca_sym.pca.weighting import in_few_steps, likelihood_amplitudes, optimal_weights

# How many weightings the components share, by whether the variances are given. Each costs a covariance, and
# finer steps would be lost in the error of estimated variances.
_MOST_WEIGHTINGS = {True: 16, False: 6}
_COSTLY_CELLS = 10**8  # with more, digits far inside the sampling error take seconds


class ComponentFit(NamedTuple):
    """Orthonormal components, each with its signal variance or 0.

    Attributes:
        explained: the weighted variance of the data along each, noise included.
        covariance: that of the data, with the mean and the weights that it was taken with.
        estimator: predicts their recovery, if predictions are wanted.
        tuned_for: the signal variance of each one's weights, or None if all use the weights of the mean.
        centre: the mean of the signal, which a few clean samples cannot pull aside.
        plain_estimator: the same for plain eigenvectors, if their recovery is measured from a fit of them.
    """

    vectors: Array
    signals: Array
    explained: Array
    covariance: WeightedCovariance
    estimator: RecoveryEstimator | None
    centre: Array
    tuned_for: Array | None = None
    plain_estimator: RecoveryEstimator | None = None


def detected_signals(model: NoiseModel, count: int | None) -> Array:
    """The signal variances of the components that any weights show, looking for up to `count` faint ones."""
    covariance, extent = model.covariance, model.extent
    signals = Bulk(extent, covariance.weights, model.variances).signal_variances(model.clear.values)
    most = count or min(*covariance.space.samples.shape, int(extent.dimension) // 2)
    wanted = range(model.rank + 1, most)
    if wanted.start > wanted.stop or not model.is_flat:
        return signals
    faintest = np.array([extent.faintest_signal(model.assumed)])
    weights = covariance.affordable(optimal_weights(model.assumed, extent.shares, faintest)[0])
    if np.abs(weights - covariance.weights).sum() < 0.1:  # they would show the same
        return signals
    # Weights that follow the samples' residuals favour those whose noise happens to be small, so the bulk
    # is made of those same residuals.
    bulk = Bulk(extent, weights, model.observed, fixed_lengths=model.observed is not model.assumed)
    pairs, rank = leading_while(
        count_above(bulk.limit), covariance, bulk.limit, model.pairs.vectors, wanted, weights[None]
    )
    return np.minimum.accumulate(np.append(signals, bulk.signal_variances(pairs.values[model.rank : rank])))


def optimal_fit(task: Task, model: NoiseModel, signals: Array, count: int) -> ComponentFit:
    """Each component's own weights find the subspace, and weights that no sample dominates order it.

    `signals` has the variances of the clear components, which may be more or fewer than `count`.
    """
    covariance, space = model.covariance, model.covariance.space
    shown = len(signals) if model.is_flat else count
    signals, tuned_for = _tuning(task, model, signals, count)
    values, vectors = _subspace(task, model, tuned_for, len(signals), count)
    rank = int(np.count_nonzero(values[: len(signals)]))
    clear = vectors[:rank]
    project = cache(partial(space.project, covariance.mean, clear))
    inside, offset = _ordered(model, clear, project, signals[:rank], tuned_for[:rank])
    outside, turn = _unwhitened(Eigenpairs(inside.values, inside.vectors @ clear), space)

    components = np.vstack([outside.vectors, vectors[rank:]])[:count]
    unwhitened = covariance.seen_in(task.space)
    if count > rank and space.column_noise is not None:
        components = completed(outside.vectors, unwhitened.solve(leading(count, ROUGH, noise_limit=np.inf)))
    estimator = None
    if task.predict:
        leaves_noise = task.given is not None or not model.may_hide_signal
        estimator = RecoveryEstimator(
            model.extent,
            model.assumed,
            project(),
            values[:rank],
            covariance.weights,
            tuned_for[:rank],
            turn @ inside.vectors.conj(),
            leaves_noise,
        )
    signals = np.append(np.maximum(outside.values[:shown], 0), np.zeros(count))[:count]
    centre = (covariance.mean + offset @ clear) / space.whitening
    return ComponentFit(
        components,
        signals,
        unwhitened.variances(components),
        unwhitened,
        estimator,
        centre,
        tuned_for[:count],
    )


def _tuning(task: Task, model: NoiseModel, signals: Array, count: int) -> tuple[Array, Array]:
    """The λ of the vectors that step 5 orders, and the λ in the weights of step 4.

    Where weaker components may hide in the leftover, some spare vectors are found and ordered too.
    """
    if task.signals is not None:
        return signals[:count], task.signals
    # A component with no sign of a signal gets the weights that would show the faintest one.
    has_spares = (model.may_hide_signal and task.given is None) or not model.is_flat
    size = min(count + SPARE, *model.covariance.space.samples.shape) if has_spares and count else count
    unseen = np.full(max(size - len(signals), 0), model.extent.faintest_signal(model.assumed))
    tuned_for = np.minimum.accumulate(np.append(signals, unseen))
    if has_spares:  # then all are ordered, their recovery is measured, and none is taken for faint
        signals, tuned_for = tuned_for, np.maximum(tuned_for, signals[-1] if len(signals) else 0)
    if not model.is_flat:  # there is no bulk for a faint component to be lifted out of
        return signals, np.full(len(tuned_for), 1e9 * np.median(model.assumed))  # so the weights are 1/v
    tuned_for[count:] = tuned_for[count - 1 : count]  # spare components need no weights of their own
    steps = _MOST_WEIGHTINGS[task.given is not None]
    is_coarse = task.given is None or len(set(tuned_for.tolist())) > steps
    if is_coarse and tuned_for.all() and not task.climbs:
        tuned_for = in_few_steps(model.assumed, model.extent.shares, tuned_for, steps)
    return signals, tuned_for


def _subspace(task: Task, model: NoiseModel, tuned_for: Array, clear: int, count: int) -> Eigenpairs:
    """Vector i is the i-th eigenvector under its own weights. Only the clear and wanted ones are refined."""
    covariance, noise = model.covariance, (model.assumed, model.extent.shares)
    is_given = task.given is not None
    is_exact = task.climbs or (is_given and math.prod(task.raw.shape) < _COSTLY_CELLS)
    follows_signal = model.assumed.min() not in (0, model.assumed.max()) and (
        model.is_flat or task.signals is not None
    )
    # Vectors with the same λ share one set of weights, and `owners` says which set each has.
    _, firsts, owners = np.unique(-tuned_for * follows_signal, return_index=True, return_inverse=True)
    weights = optimal_weights(*noise, tuned_for[firsts]) if follows_signal else covariance.weights[None]
    problem = Eigenproblem(owners, FINE if is_exact else ROUGH, start=model.pairs.vectors)
    if task.climbs and len(firsts) > 1:
        problem = problem._replace(
            choose=partial(by_likelihood, likelihood_amplitudes(*noise, tuned_for[firsts]))
        )
    elif task.signals is None and len(owners):
        if follows_signal and not is_exact:
            weights = np.array([covariance.affordable(row) for row in weights])
        problem = problem._replace(wanted=count if is_given else None)
        if clear < count:
            limit = Bulk(model.extent, weights[-1], model.observed).limit
            problem = problem._replace(noise_limit=np.where(np.arange(len(owners)) < clear, 0, limit))
    values, vectors = covariance.solve(problem, weights)
    return Eigenpairs(values, orthonormal(vectors))


def _ordered(
    model: NoiseModel, vectors: Array, project: Callable[[], Projection], signals: Array, tuned_for: Array
) -> tuple[Eigenpairs, Array]:
    """The eigenpairs of the signal's covariance in the basis `vectors`, and the mean of the scores."""
    if not len(signals) or model.assumed.min() == model.assumed.max():
        return Eigenpairs(signals, np.eye(len(signals))), np.zeros(len(signals))
    classes = model.score_classes(vectors, project)
    weights = optimal_weights(classes.variances, classes.counts, tuned_for)
    expected = classes.outlook(model.extent, weights, signals)
    least = min(signals[-1], classes.median(classes.variances) or np.inf) / 2
    unseen = signals * (1 - expected.recovery)
    return ordered(classes.scaled(expected.deflation.T), unseen, least, model.extent.center)


def _unwhitened(pairs: Eigenpairs, space: WhitenedSpace) -> tuple[Eigenpairs, Array]:
    """The same signal in the columns as they stand, and the matrix that turns the old scores into the new."""
    if space.column_noise is None or not len(pairs.values):
        return pairs, np.eye(len(pairs.values))
    basis, triangle = np.linalg.qr((pairs.vectors / space.whitening).T)
    values, mixtures = ranked((triangle * np.maximum(pairs.values, 0)) @ triangle.conj().T)
    return Eigenpairs(values, mixtures @ basis.T), mixtures.conj() @ triangle


def completed(vectors: Array, pairs: Eigenpairs) -> Array:
    """Extend the vectors to as many as `pairs` has, by its leading directions orthogonal to them."""
    count = len(pairs.values)
    if len(vectors) >= count:
        return vectors[:count]
    loadings = np.sqrt(pairs.values)[:, None] * (pairs.vectors - pairs.vectors @ vectors.conj().T @ vectors)
    return orthonormal(np.vstack([vectors, np.linalg.svd(loadings, full_matrices=False).Vh])[:count])
