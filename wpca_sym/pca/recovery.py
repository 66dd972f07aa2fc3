"""How close each component is to the one that unlimited data of the same kind would give.

Row j has the weight w_j, with Σ w = 1, and the score s_ij on component i of the K that were computed.
A component errs in two ways, and its squared cosine with the truth is r_i / (1 + Σ_k t_ik).

Mixing. Sampling error in the scores' covariance turns component i towards k, by the squared tangent

    t_ik = σ²/(g² − ρ σ²), at most 1,    σ² = Σ_j w_j² |s_ij|² |s_kj|²,    g = Σ_j w_j (|s_ij|² − |s_kj|²).

That is first-order perturbation. The term in ρ undoes the widening of the gap g by the error itself.

Leakage. It also leans out of the span of the K, with which it keeps the squared cosine r_i.

- If the leftover is noise, r_i is the paper's limit (`outlook`) for rows that each carry the signal and the
  noise that they show.
- If not, as in most real data, the same perturbation is summed over the eigenvalues μ of the leftover.
  For a component of variance x, and rows whose leftovers have the squared lengths l_j,

      r = D/(D + L),    D = 1 + T G(x),    L = −x T G′(x),
      T = Σ_j w_j² |s_ij|² l_j / x,    G(x) = Σ μ/(x − μ) / Σ μ.

  In high dimensions part of each score is the row's pull on the fit, so σ² is divided by D + L too.
  The μ are not computed. G is that of the Marchenko-Pastur law with their mean, which ends at the K-th
  eigenvalue. With its ends a and b, G = 4/(√(x − a) + √(x − b))² and G′ = −G/√((x − a)(x − b)).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wpca_sym.formulas import unwhitened_recovery
from wpca_sym.pca.eigen.frames import ranked
from wpca_sym.pca.eigen.space import Projection
from wpca_sym.pca.noise.bulk import Bulk, Extent, outlook
from wpca_sym.pca.noise.rows import residual_variances
from wpca_sym.pca.noise.serial import serial_correlation
from wpca_sym.pca.samples import Array, squared
from wpca_sym.pca.weighting import optimal_weights

_ONE_SAMPLE = (0.6, 0.8)  # a row's shares of a component, between which that becomes the row's alone
_REPULSION = 1.5  # ρ. It is 2 on average for Gaussian data, and split halves of real data favour 1


class Recovery(NamedTuple):
    """For each component, its squared cosine with the true one and with the true leading subspace."""

    component: Array
    subspace: Array


class Signals(NamedTuple):
    """What each sample shows of each component under the model, as if it had taken no part in the fit.

    Attributes:
        scores: its score.
        posterior_means, posterior_variances: those of its true score, given that.
        gains: for each component, the noise in a score over the sample's noise variance.
        variances: each component's signal variance.
    """

    scores: Array
    posterior_means: Array
    posterior_variances: Array
    gains: Array
    variances: Array


@dataclass(frozen=True)
class RecoveryEstimator:
    """Predicts recovery from the `projection` of the rows on K eigenvectors, with the eigenvalues `values`.

    Attributes:
        assumed: the noise variances that weights follow. The predictions measure the noise for themselves.
        tuned_for: the signal variance of each eigenvector's weights, or None if all have `mean_weights`.
        turn: gives the scores on the components from those on the eigenvectors.
        leaves_noise: whether the leftover is taken for noise. If not, K is some more than the count.
    """

    extent: Extent
    assumed: Array
    projection: Projection
    values: Array
    mean_weights: Array
    tuned_for: Array | None
    turn: Array
    leaves_noise: bool = True

    def recovery(self, weights: Array | None, count: int) -> Recovery:
        """The first `count` components' under these weights, or under optimal ones if they are None."""
        # m samples span no more than m directions, less the mean's.
        span = round(self.extent.shares[slice(None) if weights is None else weights > 0].sum())
        shown = min(count, len(self.values), span - self.extent.center)
        if shown <= 0:
            return Recovery(np.zeros(count), np.zeros(count))
        method = self._by_theorem if self.leaves_noise else self._by_data
        return mixed(*method(weights, shown), count)

    @cached_property
    def weights(self) -> Array:
        if self.tuned_for is None or not len(self.values):
            return self.mean_weights[None]
        return optimal_weights(self.assumed, self.extent.shares, self.tuned_for)

    @cached_property
    def observed(self) -> Array:
        """Each sample's noise variance, by its residual."""
        if len(self.values) >= self.extent.freedom:  # the fit has matched every sample
            return self.assumed
        corrected = residual_variances(self.projection, self.values, self.weights, self.extent)
        raw = self.projection.leftovers / max(self.extent.dimension - len(self.values), 1)
        # A very clean sample in wide data steers the fit, so its residual says little of its variance.
        steers = corrected > 4 * raw
        return np.where(steers, np.clip(self.assumed, np.minimum(raw, corrected), corrected), corrected)

    @cached_property
    def signals(self) -> Signals:
        extent, spikes = self.extent, self._spikes()
        recovery, deflation = outlook(extent, self.weights, self.observed, spikes[:, None])
        scores = self.turn @ (self.projection.scores * np.where(spikes[:, None] > 0, deflation, 1))
        overlaps = squared(self.turn)
        gains, variances = overlaps.sum(axis=1)[:, None], overlaps @ spikes
        noise = gains * self.observed
        # The scores show the share r of each signal variance. That part is measured again, with weights that
        # a few very clean samples cannot dominate, as they do where the variances spread over decades.
        amplitudes = _amplitudes(variances, gains * self.assumed)
        if extent.center:
            scores -= _row_means(scores, amplitudes * extent.shares)[:, None]
        seen = _row_means(squared(scores) - noise, amplitudes**2 * extent.shares)
        seen = np.maximum(seen, 0) * (variances > 0)
        variances = seen + overlaps @ (spikes * (1 - recovery))
        totals = np.maximum(seen[:, None] + noise, np.finfo(float).tiny)
        means = scores * (np.sqrt(variances) * np.sqrt(seen))[:, None] / totals
        return Signals(scores, means, variances[:, None] * (noise / totals), gains, variances)

    def _spikes(self) -> Array:
        """The signal variance behind each eigenvalue, or 0 for one that lies in the noise."""
        extent, spikes = self.extent, np.empty(len(self.values))
        tunings = np.zeros(len(spikes)) if self.tuned_for is None else self.tuned_for
        # Centring takes from each sample its share of the mean, which is much if only a few are clean.
        kept = np.maximum(1 - extent.center * self.mean_weights * extent.copies, 0)
        for tuning in set(tunings.tolist()):
            alike = tunings == tuning
            bulk = Bulk(
                extent, self.weights[alike.argmax()] * kept * extent.count / extent.freedom, self.observed
            )
            spikes[alike] = bulk.signal_variances(self.values[alike]) * (self.values[alike] > bulk.edge)
        return spikes

    def _by_theorem(self, weights: Array | None, shown: int) -> tuple[Array, Array]:
        """r and t, if the leftover is noise."""
        extent = self.extent
        _, means, spreads, gains, variances = self.signals
        if weights is None:
            amplitudes = _amplitudes(variances, gains * self.assumed)
            weights = optimal_weights(self.assumed, extent.shares, variances[:shown] / gains[:shown, 0])
        else:  # these weights have their own mean and their own order
            amplitudes = np.sqrt(weights * extent.copies)[None]
            means = means - extent.center * (means @ weights)[:, None]
            variances, turn = ranked((means * weights) @ means.conj().T + np.diag(spreads @ weights))
            means, spreads, gains = turn.conj() @ means, squared(turn) @ spreads, squared(turn) @ gains
        energies = squared(means) + spreads
        inside = outlook(extent, weights, self.observed, energies[:shown] / gains[:shown]).recovery
        energies = energies + gains * self.observed
        # Sorted groups make one score follow its neighbours, which says nothing of the other scores.
        lagged = _lag_one(_unit_rows(means)) if extent.correlation else np.zeros(len(means))
        inflation = _inflation(np.outer(lagged, lagged))
        tangents = squared_tangents(amplitudes, energies, variances[:, None], extent.shares, inflation)
        return unwhitened_recovery(inside, 1 / gains[:shown, 0]), tangents

    def _by_data(self, weights: Array | None, shown: int) -> tuple[Array, Array]:
        """r and t, whatever the leftover is."""
        extent, is_optimal = self.extent, weights is None
        scores, leftovers = self.projection
        weights = self.mean_weights if weights is None else weights
        scores = scores - extent.center * (scores @ weights)[:, None]
        values, turn = ranked((scores * weights) @ scores.conj().T)
        scores = (self.turn if is_optimal else turn.conj()) @ scores
        energies = squared(scores)
        lagged = _autocorrelations((scores * np.sqrt(weights))[:, extent.copies == 1])  # copies count already
        inflation = _inflation(np.outer(lagged, lagged))  # the last score stands in for the leftover
        variances = energies @ weights
        amplitudes = (
            _amplitudes(variances, self.assumed) if is_optimal else np.sqrt(weights * extent.copies)[None]
        )
        inside = _support(energies * amplitudes**2, variances, extent.shares)[:shown]
        rest = min(extent.dimension, extent.freedom) - len(values)
        if rest > 0:
            parts = weights * leftovers
            # Under other weights than the fit's, an outlier's leftover can be the largest eigenvalue.
            top = np.clip(values[-1], parts.max(), parts.sum())
            errors = energies[:shown] @ (weights * extent.copies * parts) * inflation[:shown, -1]
            D, L = _leftover_terms(variances[:shown], errors, min(parts.sum() / rest, top), top)
            inside *= np.nan_to_num(D / (D + L))
            inflation[:shown] /= np.fmax(D + L, 1)[:, None]
        return inside, squared_tangents(amplitudes, energies, energies, extent.shares, inflation)


def mixed(inside: Array, tangents: Array, count: int) -> Recovery:
    """From each squared cosine with the subspace and `squared_tangents`. Any further components get 0."""
    component, subspace = np.zeros((2, count))
    shown = min(count, len(inside))
    component[:shown] = inside[:shown] / tangents[:shown].sum(axis=1)
    subspace[:shown] = component[:shown] * tangents[:shown, :count].sum(axis=1)
    return Recovery(component, np.minimum(subspace, 1))


def squared_tangents(
    amplitudes: Array, energies: Array, variances: Array, shares: Array, inflation: Array | float = 1
) -> Array:
    """How far each of k components leans towards each other one: t as k × k, with 1 on the diagonal.

    A component that has the squared cosine r with the subspace has r / (the sum of its row) with the truth.

    Args:
        amplitudes: k × n. Row j has the weight a_ij a_lj in the covariance of scores i and l.
        energies: k × n, the expected square of each score, noise included. It must be finite.
        variances: the signal variances, as k × 1, or k × n if each row has its own.
        shares: how much each row counts as an independent sample.
        inflation: a factor on σ², as for correlated rows. One number, or k × k.
    """
    unit = variances.max(initial=0) or 1.0
    spreads = amplitudes**2 * (energies / unit)
    moments = (amplitudes * shares * (variances / unit)) @ amplitudes.T
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        gaps = (moments - moments.T) ** 2 / ((spreads * shares) @ spreads.T * inflation)
    return 1 / np.fmax(gaps - _REPULSION, 1)


def _leftover_terms(x: Array, errors: Array, mean: float, top: float) -> tuple[Array, Array]:
    """D and L, or NaN for an x within the leftover's eigenvalues, of this mean and top. `errors` is x T."""
    bottom = max(2 * np.sqrt(mean) - np.sqrt(top), 0) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        far, near = np.sqrt(x - bottom), np.sqrt(x - top)
        G = 4 / (far + near) ** 2
        gaps = np.maximum(far * near, np.sqrt(errors))  # as in t, no gap counts as less than its error
        return 1 + errors / x * G, errors * G / gaps


def _support(energies: Array, variances: Array, shares: Array) -> Array:
    """From 1 down to 0 for a component that one outlier makes, and for the later ones that it displaces.

    Perturbation takes such a component for exact, since no other row disturbs it. One huge school district
    among ordinary ones is an example.
    """
    largest = (energies * (shares > 0)).max(axis=1) / np.maximum(energies @ shares, 1e-300)
    overtakes = np.triu(variances > (variances * (1 - largest))[:, None], 1)  # k would pass i without the row
    displaced = overtakes | np.diag(overtakes.any(axis=1))
    return np.where(displaced, np.interp(largest, _ONE_SAMPLE, (1, 0))[:, None], 1).min(axis=0)


def _autocorrelations(scores: Array) -> Array:
    """Each score's correlation from row to row, if the rows are a time series and not just sorted."""
    units = _unit_rows(scores)
    is_series = serial_correlation(units[:, :10_000].T) != 0  # so many rows are enough to tell
    return _lag_one(units) * is_series


def _unit_rows(scores: Array) -> Array:
    return scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-300)


def _lag_one(units: Array) -> Array:
    return np.vecdot(units[:, :-1], units[:, 1:]).real


def _inflation(product: Array) -> Array:
    """Bartlett's factor in the variance of a covariance, from the product of the two autocorrelations."""
    return (1 + product) / (1 - product)


def _amplitudes(signals: Array, noise: Array) -> Array:
    """1/(λ + v), scaled to at most 1. The optimal fit orders its components with products of these."""
    totals = np.maximum(signals[:, None] + noise, np.finfo(float).tiny)
    return totals.min(axis=1, keepdims=True) / totals


def _row_means(values: Array, weights: Array) -> Array:
    return np.vecdot(weights, values) / weights.sum(axis=1)
