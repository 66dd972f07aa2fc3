"""How close each component is to the one that unlimited data of the same kind would give.

A component errs in two ways. It leans out of the subspace of the clear components, by what the theory gives
for samples that each carry the signal and the noise that they show. And it mixes with its neighbours inside,
by the sampling error of the scores' covariance over the gap between their variances.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.eigen.frames import ranked
from wpca_sym.pca.eigen.space import Projection
from wpca_sym.pca.noise.bulk import Bulk, Extent, outlook
from wpca_sym.pca.noise.rows import own_variances
from wpca_sym.pca.samples import Array, squared
from wpca_sym.pca.weighting import optimal_weights

_ONE_SAMPLE = (0.6, 0.99)  # the shares of a component between which it becomes that of a single sample
_REPULSION = 2  # close eigenvalues push each other apart, by this many squared errors in the squared gap


class Recovery(NamedTuple):
    """For each component, its squared cosine with the true one and with the true leading subspace."""

    component: Array
    subspace: Array


class Signals(NamedTuple):
    """What each sample shows of each component, as if it had taken no part in the fit.

    Attributes:
        scores: its score.
        means, doubts: the mean and the variance of its true score, given that.
        gains: for each component, the noise in a score over the sample's noise variance.
        variances: each component's signal variance.
    """

    scores: Array
    means: Array
    doubts: Array
    gains: Array
    variances: Array


@dataclass(frozen=True)
class Evidence:
    """The samples on the clear eigenvectors of a fit.

    Attributes:
        trusted: the noise variances that weights follow. The predictions measure the noise for themselves.
        tuned_for: the signal variance of each eigenvector's weights, or None if all have `mean_weights`.
        turn: gives the scores on the components from those on the eigenvectors.
    """

    extent: Extent
    trusted: Array
    projection: Projection
    values: Array
    mean_weights: Array
    tuned_for: Array | None
    turn: Array

    @cached_property
    def weights(self) -> Array:
        if self.tuned_for is None or not len(self.values):
            return self.mean_weights[None]
        return optimal_weights(self.trusted, self.extent.shares, self.tuned_for)

    @cached_property
    def own(self) -> Array:
        """Each sample's noise variance, by its residual."""
        if len(self.values) >= self.extent.freedom:  # the fit has matched every sample
            return self.trusted
        own = own_variances(self.projection, self.values, self.weights, self.extent)
        raw = self.projection.leftovers / max(self.extent.dimension - len(self.values), 1)
        # The residual of a sample that steers the fit says little.
        return np.where(own > 4 * raw, np.clip(self.trusted, np.minimum(raw, own), own), own)

    @cached_property
    def signals(self) -> Signals:
        extent, own, first = self.extent, self.own, np.empty(len(self.values))
        tunings = np.zeros(len(first)) if self.tuned_for is None else self.tuned_for
        # Centring takes from each sample its share of the mean, which is all of it for a dominant one.
        left = (
            np.maximum(1 - extent.center * self.mean_weights * extent.copies, 0)
            * extent.count
            / extent.freedom
        )
        for tuning in set(tunings.tolist()):
            alike = tunings == tuning
            bulk = Bulk(extent, self.weights[alike.argmax()] * left, own)
            first[alike] = bulk.signal_variances(self.values[alike]) * (self.values[alike] > bulk.edge)
        recovery, deflation = outlook(extent, self.weights, own, first[:, None])
        scores = self.turn @ (self.projection.scores * np.where(first[:, None] > 0, deflation, 1))
        mixing = squared(self.turn)
        gains, variances = mixing.sum(axis=1)[:, None], mixing @ first
        noise = gains * own
        bounded = _bounded(variances, gains * self.trusted)
        if extent.center:
            scores -= (np.vecdot(bounded, scores * extent.shares) / (bounded @ extent.shares))[:, None]
        bounded *= bounded * extent.shares
        seen = np.vecdot(bounded, squared(scores) - noise) / bounded.sum(axis=1)
        seen = np.maximum(seen, mixing @ (first * recovery) / 2) * (variances > 0)
        variances = seen + mixing @ (first * (1 - recovery))
        totals = np.maximum(seen[:, None] + noise, np.finfo(float).tiny)
        means = scores * (np.sqrt(variances) * np.sqrt(seen))[:, None] / totals
        return Signals(scores, means, variances[:, None] * (noise / totals), gains, variances)

    def recovery(self, weights: Array | None, count: int) -> Recovery:
        """The first `count` components' under these weights, or under optimal ones if they are None."""
        component, subspace = np.zeros((2, count))
        # m samples span no more than m directions, less the mean's.
        span = round(self.extent.shares[slice(None) if weights is None else weights > 0].sum())
        if (shown := min(count, len(self.values), span - self.extent.center)) <= 0:
            return Recovery(component, subspace)
        extent, (_, means, doubts, gains, variances) = self.extent, self.signals
        if weights is None:
            amplitudes = _bounded(variances, gains * self.trusted)
            weights = optimal_weights(self.trusted, extent.shares, variances[:shown] / gains[:shown, 0])
        else:  # these weights have their own mean and their own order
            amplitudes = np.sqrt(weights * extent.copies)[None]
            means = means - extent.center * (means @ weights)[:, None]
            variances, mixtures = ranked((means * weights) @ means.conj().T + np.diag(doubts @ weights))
            means, doubts, gains = (
                mixtures.conj() @ means,
                squared(mixtures) @ doubts,
                squared(mixtures) @ gains,
            )
        energies = squared(means) + doubts
        inside = outlook(extent, weights, self.own, energies[:shown] / gains[:shown]).recovery
        inside = unevened_recovery(inside, gains[:shown, 0])
        inside *= _support(energies * amplitudes**2, variances, self.own @ weights.T, extent)[:shown]
        mixing = squared_tangents(amplitudes, energies + gains * self.own, variances, extent.shares)[:shown]
        component[:shown] = inside / mixing.sum(axis=1)
        subspace[:shown] = component[:shown] * mixing[:, :count].sum(axis=1)
        return Recovery(component, np.minimum(subspace, 1))


def unevened_recovery(recovery: Array, gains: Array) -> Array:
    """The recovery in the columns as they stand, where a component has `gains` times the mean noise."""
    return recovery * gains / np.maximum(recovery * gains + (1 - recovery), np.finfo(float).tiny)


def _bounded(signals: Array, noise: Array) -> Array:
    """1/(λ + v), scaled to at most 1."""
    totals = np.maximum(signals[:, None] + noise, np.finfo(float).tiny)
    return totals.min(axis=1, keepdims=True) / totals


def _support(energies: Array, variances: Array, noise: Array, extent: Extent) -> Array:
    """From 1 down to 0 for a component that one wild sample makes, and the later ones that it displaces."""
    shares = (energies * (extent.shares > 0)).max(axis=1) / np.maximum(energies @ extent.shares, 1e-300)
    needs_it = variances * (1 - shares) < np.append(variances[1:], np.max(noise))
    return np.minimum.accumulate(np.where(needs_it, np.interp(shares, _ONE_SAMPLE, (1, 0)), 1))


def squared_tangents(amplitudes: Array, energies: Array, variances: Array, shares: Array) -> Array:
    """How far each of k components leans towards each other one, as k × k, with 1 on the diagonal.

    A component that has the squared cosine r with the subspace has r / (the sum of its row) with the truth.

    Args:
        amplitudes: k × n. Row j has the weight a_ij a_lj in the covariance of scores i and l.
        energies: k × n, the expected square of each score, noise included. It must be finite.
        variances: the k signal variances.
        shares: how much each row counts as an independent sample.
    """
    unit = variances[0] or 1.0
    spreads = amplitudes**2 * (energies / unit)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        errors = (spreads * shares) @ spreads.T / ((amplitudes * shares) @ amplitudes.T) ** 2
        gaps = (np.subtract.outer(variances, variances) / unit) ** 2 / errors
    return 1 / np.fmax(gaps - _REPULSION, 1)
