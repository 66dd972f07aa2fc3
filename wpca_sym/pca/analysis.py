"""The statistics of a fit: which variances to believe, and which weights each component gets.

Everything here is in the solver's units.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from wpca_sym.pca import frames
from wpca_sym.pca.bulk import Bulk, Design
from wpca_sym.pca.frames import FINE, Eigenpairs, rough
from wpca_sym.pca.noise import NoiseEstimator, clear_of, residuals_of
from wpca_sym.pca.products import Array
from wpca_sym.pca.qr import orthonormal
from wpca_sym.pca.samples import Samples
from wpca_sym.pca.solver import Solver
from wpca_sym.pca.survey import Survey, independent_shares
from wpca_sym.pca.weighting import (
    cleanest_weights,
    faintest_signal,
    inverse_variance_weights,
    likelihood_amplitudes,
    normalised,
    optimal_weights,
    with_few_values,
)


class Outcome(NamedTuple):
    """Orthonormal vectors, with the variances and the mean under `mean_weights`, and the model behind them.

    `tuned_for` has the signal variance of each vector's weights, or is None if all use `mean_weights`.
    """

    variances: Array
    vectors: Array
    total_variance: float
    mean: Array
    mean_weights: Array
    noise: Array
    signals: Array
    tuned_for: Array | None = None


@dataclass
class Analysis:
    """`count`, `noise` and `signals` are None where `run` has to estimate them."""

    raw: Samples
    found: Survey
    solver: Solver
    design: Design
    labels: Array | None
    count: int | None
    noise: Array | None
    signals: Array | None

    def run(self, weighting: str | Array) -> Outcome:
        if not isinstance(weighting, str):
            return self._with_fixed_weights(normalised(weighting))
        if weighting == "uniform":
            return self._with_fixed_weights(normalised(self.design.shares))
        noise = self._settle_noise()
        # With one noise level, or with noise-free samples, the remaining weightings all coincide.
        if weighting == "inverse_variance" or noise.min() in (0, noise.max()):
            signals, pairs = self._settle_signals(noise, is_final=True)
            return self._outcome(pairs or self.solver.leading(len(signals)), noise, signals)
        signals = self._settle_signals(noise, is_final=False)[0]
        if weighting == "cleanest":
            self.solver.center_on(cleanest_weights(noise, self.design.shares))
        if weighting == "cleanest" or not len(signals):
            return self._outcome(self.solver.leading(len(signals)), noise, signals)
        return self._with_optimal_weights(noise, signals, by_likelihood=weighting == "likelihood")

    def _with_fixed_weights(self, weights: Array) -> Outcome:
        outcome = None
        if self.count is not None:
            self.solver.center_on(weights)
            pairs = self.solver.leading(self.count)
            if (variances := self._read_off(pairs)) is not None:
                return self._outcome(pairs, *variances)
            outcome = self._outcome(pairs, np.empty(0), np.empty(0))
            # What the solver holds is centred on a mean that a wild sample may have dragged far away.
            self.solver = Solver(self.solver.samples, self.solver.norms, self.solver.center)
        noise = self._settle_noise()
        signals = self._settle_signals(noise, is_final=False)[0]
        if outcome is not None:
            return outcome._replace(noise=noise, signals=signals)
        self.solver.center_on(weights)
        return self._outcome(self.solver.leading(len(signals)), noise, signals)

    def _with_optimal_weights(self, noise: Array, signals: Array, *, by_likelihood: bool) -> Outcome:
        # A component with no sign of a signal gets the weights that would show the faintest one.
        shares, unseen = self.design.shares, signals == 0
        tuned_for = np.minimum.accumulate(np.where(unseen, faintest_signal(self.design, noise), signals))
        if not by_likelihood:
            tuned_for = with_few_values(noise, shares, tuned_for)
        _, firsts, owners = np.unique(-tuned_for, return_index=True, return_inverse=True)
        weights = optimal_weights(noise, shares, tuned_for[firsts])
        bulk = (
            Bulk(self.design, weights[owners[-1]], noise) if unseen.any() and self.signals is None else None
        )
        if by_likelihood:
            amplitudes = likelihood_amplitudes(noise, shares, tuned_for[firsts])
            pairs = self.solver.solve(weights, owners, partial(frames.by_likelihood, amplitudes))
        else:
            accuracy = FINE._replace(noise_limit=bulk.limit * unseen) if bulk else FINE
            pairs = self.solver.solve(weights, owners, frames.by_rank, accuracy)
        # Those weights can bring out a component that inverse-variance weights leave in the bulk.
        # Weights that follow each sample's own residual would bring one out of pure noise.
        if bulk and (self.noise is not None or self.labels is not None):
            revised = np.minimum.accumulate(signals + bulk.signal_variances(pairs.values * unseen))
            if revised[unseen].any():
                return self._with_optimal_weights(noise, revised, by_likelihood=by_likelihood)
        vectors = orthonormal(pairs.vectors)
        outcome = self._outcome(Eigenpairs(self.solver.variances(vectors), vectors), noise, signals)
        return outcome._replace(tuned_for=tuned_for)

    def _outcome(self, pairs: Eigenpairs, noise: Array, signals: Array) -> Outcome:
        solver = self.solver
        return Outcome(*pairs, solver.total_variance(), solver.mean, solver.weights, noise, signals)

    def _read_off(self, pairs: Eigenpairs) -> tuple[Array, Array] | None:
        """The variances from a fit with the caller's weights, if it shows every component."""
        design, noise, rank = self.design, self.noise, len(pairs.values)
        if noise is None:
            if not pairs.values.all() or 20 * rank > design.freedom or 2 * rank > design.dimension:
                return None
            residuals = residuals_of(self.solver, pairs)
            if residuals.leverages.max() > 0.5:
                return None
            level = self.solver.weights @ residuals.squares / design.dimension
            estimator = NoiseEstimator(self.solver, design, self.labels, design.shares > 0)
            noise = estimator.from_residuals(residuals, rank, level / pairs.values)
        if self.signals is not None:
            return noise, self.signals
        signals = Bulk(design, self.solver.weights, noise).signal_variances(pairs.values)
        return (noise, signals) if signals.all() else None

    def _settle_noise(self) -> Array:
        if self.noise is None:
            shares, distinct = independent_shares(self.raw, self.found)
            estimator = NoiseEstimator(
                self.solver, replace(self.design, shares=shares), self.labels, distinct
            )
            noise = estimator.estimate(self.found.median, self.count)
            self.design = estimator.design
            return noise
        noisy = self.noise > 0
        if noisy.any() and not noisy.all() and not self._noise_free_samples_suffice(~noisy):
            return np.maximum(self.noise, self.noise[noisy].min())
        return self.noise

    def _noise_free_samples_suffice(self, noise_free: Array) -> bool:
        """They take all the weight, which is only of use if they span the components."""
        span = int(np.count_nonzero(noise_free)) - self.design.center
        self.solver.center_on(normalised(noise_free.astype(float)))
        if self.count is not None:
            return span >= self.count and bool(self.solver.leading(self.count, rough()).values.all())
        return 0 < len(clear_of(0, self.solver, min(span, self.solver.samples.shape[1])).values) < span

    def _settle_signals(self, noise: Array, *, is_final: bool) -> tuple[Array, Eigenpairs | None]:
        """Centre with inverse-variance weights, whose eigenvalues give any unknown signal variances.

        `is_final` says that those weights are also the ones for the components.
        """
        solver = self.solver
        solver.center_on(inverse_variance_weights(noise, self.design.shares), None if is_final else noise)
        if self.signals is not None:
            return self.signals, None
        bulk = Bulk(self.design, solver.weights, noise)
        if self.count is None:
            return bulk.signal_variances(clear_of(bulk.limit, solver, min(solver.samples.shape)).values), None
        pairs = solver.leading(self.count, FINE if is_final else rough(bulk.limit))
        return bulk.signal_variances(pairs.values), pairs
