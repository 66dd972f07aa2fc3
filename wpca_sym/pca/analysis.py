"""The statistics of a fit: which variances to believe, and which weights each component gets.

Everything here is in the solver's units.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.bulk import Bulk, Design
from wpca_sym.pca.frames import Chooser, Eigenpairs, by_likelihood, by_rank, orthonormal
from wpca_sym.pca.noise import NoiseEstimator, clear_of, residuals_of
from wpca_sym.pca.samples import Array, Samples
from wpca_sym.pca.solver import FINE, ROUGH, Solver
from wpca_sym.pca.survey import Survey, independent_shares
from wpca_sym.pca.weighting import (
    cleanest_weights,
    faintest_signal,
    inverse_variance_weights,
    likelihood_amplitudes,
    normalised,
    optimal_weights,
)


class Components(NamedTuple):
    """Orthonormal vectors, and the mean and variances under `mean_weights`.

    `tuned_for` has the signal variance behind each vector's optimal weights, or is None if all share those.
    """

    vectors: Array
    mean: Array
    mean_weights: Array
    variances: Array
    total_variance: float
    tuned_for: Array | None = None


@dataclass
class Analysis:
    """`count`, `noise` and `signals` are None until `run` has estimated them."""

    raw: Samples
    found: Survey
    solver: Solver
    design: Design
    labels: Array | None
    count: int | None
    noise: Array | None
    signals: Array | None

    def run(self, weighting: str | Array) -> tuple[Components, Array, Array]:
        """The components, the noise variances and the signal variances."""
        if isinstance(weighting, str) and weighting != "uniform":
            return self._with_named_weights(weighting)
        weights = normalised(self.design.shares if isinstance(weighting, str) else weighting)
        components = None
        if self.count is not None:
            self.solver.center_on(weights)
            pairs = self.solver.leading(self.count)
            components = self._described(pairs)
            if (estimates := self._read_off(pairs)) is not None:
                return components, *estimates
        noise = self._settle_noise()
        signals = self._settle_signals(noise, ROUGH)[0]
        if components is None:
            self.solver.center_on(weights)
            components = self._described(self.solver.leading(len(signals)))
        return components, noise, signals

    def _with_named_weights(self, name: str) -> tuple[Components, Array, Array]:
        noise = self._settle_noise()
        if name == "inverse_variance" or noise.min() in (0, noise.max()):
            signals, pairs = self._settle_signals(noise, FINE)
            return self._described(pairs or self.solver.leading(len(signals))), noise, signals
        signals = self._settle_signals(noise, ROUGH, more_weightings=True)[0]
        if name == "cleanest" or not len(signals):
            self.solver.center_on(
                cleanest_weights(noise, self.design.shares) if len(signals) else self.solver.weights
            )
            return self._described(self.solver.leading(len(signals))), noise, signals
        pairs, tuned_for = self._optimal(name, noise, signals)
        if self.signals is None and not signals.all():
            # Optimal weights can bring out a component that inverse-variance weights leave in the bulk.
            weights = optimal_weights(noise, self.design.shares, tuned_for[-1:])[0]
            faint = Bulk(self.design, weights, noise).signal_variances(pairs.values[signals == 0])
            if faint.any():
                signals[signals == 0] = faint
                signals = np.minimum.accumulate(signals)
                pairs, tuned_for = self._optimal(name, noise, signals)
        vectors = orthonormal(pairs.vectors)
        components = self._described(Eigenpairs(self.solver.variances(vectors), vectors))
        return components._replace(tuned_for=tuned_for), noise, signals

    def _optimal(self, name: str, noise: Array, signals: Array) -> tuple[Eigenpairs, Array]:
        """A component with no sign of a signal gets the weights that would show the faintest one."""
        tuned_for = np.where(signals > 0, signals, faintest_signal(self.design, noise))
        distinct, owners = np.unique(-tuned_for, return_inverse=True)
        choose: Chooser = by_rank
        if name == "likelihood":
            choose = partial(by_likelihood, likelihood_amplitudes(noise, self.design.shares, -distinct))
        return self.solver.solve(
            optimal_weights(noise, self.design.shares, -distinct), owners, choose
        ), tuned_for

    def _described(self, pairs: Eigenpairs) -> Components:
        solver = self.solver
        return Components(pairs.vectors, solver.mean, solver.weights, pairs.values, solver.total_variance())

    def _read_off(self, pairs: Eigenpairs) -> tuple[Array, Array] | None:
        """The variances from a fit with the caller's weights, if it shows every component. That saves a second."""
        design, noise, rank = self.design, self.noise, len(pairs.values)
        if noise is None:
            if not pairs.values.all() or 2 * rank > min(design.freedom, design.dimension):
                return None
            residuals = residuals_of(self.solver, pairs)
            if residuals.leverages.max() > 0.5:
                return None
            level = self.solver.weights @ residuals.squares / design.dimension
            estimator = NoiseEstimator(self.solver, design, self.labels, slice(None))
            noise = estimator.from_residuals(residuals, rank, level / pairs.values)
        if self.signals is not None:
            return noise, self.signals
        signals = Bulk(design, self.solver.weights, noise).signal_variances(pairs.values)
        return (noise, signals) if signals.all() else None

    def _settle_noise(self) -> Array:
        if self.noise is None:
            shares, distinct = independent_shares(self.raw, self.found)
            self.design = self.design._replace(shares=shares)
            estimator = NoiseEstimator(self.solver, self.design, self.labels, distinct)
            return estimator.estimate(self.found.median, self.count)
        noisy = self.noise > 0
        if noisy.any() and not noisy.all() and not self._noise_free_samples_suffice(~noisy):
            return np.maximum(self.noise, self.noise[noisy].min())
        return self.noise

    def _noise_free_samples_suffice(self, noise_free: Array) -> bool:
        """They take all the weight, which is only of use if they span the components."""
        span = int(np.count_nonzero(noise_free)) - self.design.center
        self.solver.center_on(normalised(noise_free.astype(float)))
        if self.count is not None:
            return span >= self.count and bool(self.solver.leading(self.count, ROUGH).values.all())
        return 0 < len(clear_of(0, self.solver, min(span, self.solver.samples.shape[1])).values) < span

    def _settle_signals(
        self, noise: Array, tolerance: float, more_weightings: bool = False
    ) -> tuple[Array, Eigenpairs | None]:
        """Centre with inverse-variance weights, whose eigenpairs give the signal variances if none are known."""
        solver = self.solver
        solver.center_on(
            inverse_variance_weights(noise, self.design.shares), noise if more_weightings else None
        )
        if self.signals is not None:
            return self.signals, None
        bulk = Bulk(self.design, solver.weights, noise)
        if self.count is None:
            return bulk.signal_variances(clear_of(bulk.limit, solver, min(solver.samples.shape)).values), None
        pairs = solver.leading(self.count, tolerance)
        return bulk.signal_variances(pairs.values), pairs
