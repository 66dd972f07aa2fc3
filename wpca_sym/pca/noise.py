"""Estimate noise variances from what the components leave unexplained.

Plain residuals collapse: a sample that captures a component has none, so its weight takes over. Three
things prevent that. The first weights come from distances to the median, residuals are corrected for each
sample's pull on the fit, and no variance is believed that fewer samples show than the fit could match.
"""

import math
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.bulk import Bulk, Design
from wpca_sym.pca.frames import Eigenpairs
from wpca_sym.pca.samples import Array, squared_norms
from wpca_sym.pca.solver import ROUGH, Solver
from wpca_sym.pca.weighting import inverse_variance_weights

_MAX_ROUNDS = 15
_WILD_RATIO = 30
_MIXTURE_STEPS = 20


class Residuals(NamedTuple):
    """Each sample's squared distance from the fit, and its leverage, from 0 to 1, on that fit."""

    squares: Array
    leverages: Array


class NoiseEstimator(NamedTuple):
    """Estimates a variance for each group in `labels`, or for each sample if that is None.

    Attributes:
        distinct: one row of each distinct value.
    """

    solver: Solver
    design: Design
    labels: Array | None
    distinct: Array | slice

    def estimate(self, median: Array, count: int | None) -> Array:
        """Alternate between the variances and at most `count` inverse-variance weighted components."""
        solver, design = self.solver, self.design
        most = max(min(int(design.freedom), design.dimension, solver.samples.shape[1]) - 1, 0)
        distances = _residuals(solver, median, Eigenpairs(np.empty(0), np.empty((0, len(median))))).squares
        variances = self._pooled(distances, np.ones(len(distances)), 0, _typical(distances))
        rank = -1
        for _ in range(_MAX_ROUNDS):
            solver.center_on(
                inverse_variance_weights(variances, design.shares), None if self.labels is None else variances
            )
            bulk = Bulk(design, solver.weights, variances)
            if count is None:
                pairs = clear_of(bulk.limit, solver, most, rank)
            else:
                pairs = solver.leading(min(count, most), ROUGH)
            signals = bulk.signal_variances(pairs.values)
            last_rank, rank = rank, int(np.count_nonzero(signals))
            if last_rank < 0 and count is not None:
                # Distances hold the signal too, which can hide it. So the first round takes it on trust.
                rank = max(rank, min(int(np.count_nonzero(pairs.values)), (most + 1) // 2))
            noise_to_signal = (solver.weights @ variances) / signals[signals > 0]
            residuals = residuals_of(solver, Eigenpairs(pairs.values[:rank], pairs.vectors[:rank]))
            before, variances = variances, self.from_residuals(residuals, rank, noise_to_signal)
            changes = np.abs(np.log(variances / before))
            if changes.mean() < 0.02 and changes.max() < 0.5 and (rank == last_rank or rank == count):
                break
        return variances

    def from_residuals(self, residuals: Residuals, rank: int, noise_to_signal: Array) -> Array:
        """The variances, after a fit of `rank` components. Those past `noise_to_signal` are at the threshold."""
        design, shares = self.design, self.design.shares
        left = np.maximum(1 - residuals.leverages / np.where(shares > 0, shares, 1), 1e-6)
        # A fit absorbs the share h of a sample's noise, but a sample that steers it keeps only (1 − h)².
        usual = 1 - min(3 * (rank + design.center) / design.count, 0.5)
        kept = left * np.minimum(left / usual, 1)
        variances = self._pooled(residuals.squares, kept, rank, self.solver.total_variance())
        # Weak components lean towards the noise, and so absorb more of it than their share.
        absorbed = design.dimension * noise_to_signal.sum()
        absorbed += (rank - len(noise_to_signal)) * math.sqrt(design.dimension * design.freedom)
        freedom = max(design.dimension - rank, 1) * max(design.freedom - rank, 1)
        level = shares @ (residuals.squares / variances) / max(freedom - absorbed, freedom / 2)
        return variances * level if 0.25 < level < 4 else variances

    def _pooled(self, squares: Array, kept: Array, rank: int, total_variance: float) -> Array:
        design = self.design
        freedom = max(design.dimension - rank, 1)
        resolution = (
            self.solver.samples.epsilon**1.5 * total_variance / freedom or np.finfo(float).tiny ** 0.25
        )
        own = np.maximum(squares / (kept * freedom), resolution)
        if self.labels is None:
            own = self._credible(own, rank)
            return _shrunk(own, design.shares, freedom * (1 + design.is_complex))
        labels, shares = self.labels, design.shares + 1e-9  # a group may have only rows that do not count
        credible = self._credible(own, rank)
        typical = np.exp(np.bincount(labels, shares * np.log(credible)) / np.bincount(labels, shares))
        # A sample that could make a component by itself does not belong to its group.
        edge = (1 + math.sqrt(design.count / design.dimension)) ** 2
        wild = own > max(_WILD_RATIO, edge) * typical[labels]
        masses = np.where(wild, 0, shares * kept)
        pooled = np.bincount(labels, masses * own) / np.bincount(labels, masses)
        return self._credible(np.where(wild, own, pooled[labels]), rank)

    def _credible(self, variances: Array, rank: int) -> Array:
        """A mean and `rank` components can match rank + 1 samples exactly, so one more has to agree."""
        candidates = variances[self.distinct]
        position = min(rank + 1, (len(candidates) - 1) // 2)
        return np.maximum(variances, np.partition(candidates, position)[position])


def clear_of(limit: float, solver: Solver, most: int, expected: int = 0) -> Eigenpairs:
    """The eigenpairs with eigenvalues above `limit`, up to `most` of them."""
    count = max(expected + 1, 4)
    while (pairs := solver.leading(min(count, most), ROUGH)).values.min(
        initial=math.inf
    ) > limit and count < most:
        count *= 2
    clear = pairs.values > limit
    return Eigenpairs(pairs.values[clear], pairs.vectors[clear])


def residuals_of(solver: Solver, pairs: Eigenpairs) -> Residuals:
    """The residuals of the solver's mean and these eigenpairs of its covariance."""
    squares, pulls = _residuals(solver, solver.mean, pairs)
    return Residuals(squares, solver.weights * (solver.center + pulls))


def _residuals(solver: Solver, mean: Array, pairs: Eigenpairs) -> Residuals:
    samples = solver.samples
    mean, vectors = mean.astype(samples.dtype), pairs.vectors.astype(samples.dtype)
    probes = np.vstack([vectors, mean]).conj()
    offsets = (probes @ mean)[:, None]
    factors = np.array([np.ones(len(vectors)), 1 / pairs.values])
    cancelled = 1000 * samples.epsilon

    def measure(block: Array, norms: Array) -> Array:
        scores = probes @ block.T
        scores -= offsets
        measures = factors @ (scores[:-1] * scores[:-1].conj()).real
        measures[0] = norms - 2 * scores[-1].real - offsets[-1].real - measures[0]
        if (measures[0] < cancelled * norms).any():
            measures[0] = squared_norms(block - mean - scores[:-1].T @ vectors)
        return measures

    return Residuals(*samples.joined(measure, solver.norms))


def _typical(values: Array) -> float:
    positive = values[values > 0]
    return float(np.partition(positive, len(positive) // 10)[len(positive) // 10]) if len(positive) else 0.0


def _shrunk(estimates: Array, shares: Array, freedom: int) -> Array:
    """Each variance's posterior mean, under a prior fitted to all the χ² estimates.

    With few columns the estimates scatter widely even where the noise is equal, and weights that follow the
    scatter do worse than none. The prior lives on a grid of logarithms, and is fitted by a few EM steps.
    """
    step = max(math.sqrt(2 / freedom) / 2, 0.02)
    positions = np.log(estimates)
    positions -= positions.min()
    positions /= step
    cells = positions.astype(np.intp)
    positions -= cells
    upper = np.bincount(cells, shares * positions)
    counts = np.append(np.bincount(cells, shares) - upper, 0) + np.append(0, upper)
    occupied = np.flatnonzero(counts > 1e-9)
    ratios = np.exp(np.minimum(step * (occupied[:, None] - occupied), 300))  # estimate over truth
    likelihoods = np.exp(freedom / 2 * (np.log(ratios + 1e-300) - ratios + 1))
    prior = observed = counts[occupied]
    for _ in range(_MIXTURE_STEPS):
        prior = prior * ((observed / (likelihoods @ prior)) @ likelihoods)
    corrections = np.ones(len(counts))
    corrections[occupied] = (likelihoods / (ratios + 1e-300)) @ prior / (likelihoods @ prior)
    logs = np.log(corrections)
    return estimates * np.exp(logs[cells] + positions * np.diff(logs)[cells])
