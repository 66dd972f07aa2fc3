"""Estimate noise variances from what the components leave unexplained.

Plain residuals collapse: a sample that captures a component has none, so its weight takes over. Three
things prevent that. The first weights come from distances to the median, residuals are corrected for each
sample's pull on the fit, and no variance is believed that fewer samples show than the fit could match.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.bulk import Bulk, Design
from wpca_sym.pca.frames import Eigenpairs, rough
from wpca_sym.pca.products import Array, dots, squared_norms
from wpca_sym.pca.solver import Solver
from wpca_sym.pca.weighting import inverse_variance_weights

MOST_SIGNAL = 0.8
"""The share of the dimensions that signal is believed to fill, unless the caller counts more."""

_USUAL_ROUNDS = 4
_MAX_ROUNDS = 15
_WHOLE_SPECTRUM = 100  # eigenvalues
_WILD_RATIO = 30
_FLAT = 0.01
_MIXTURE_STEPS = 20
_LEAST_VARIANCE = 1e-75


class Residuals(NamedTuple):
    """Each sample's squared length off the components and along them, and its leverage on them."""

    squares: Array
    fitted: Array
    leverages: Array


@dataclass
class NoiseEstimator:
    """Estimates a variance for each group in `labels`, or for each sample if that is None.

    Attributes:
        design: afterwards, it gives no share to samples that turned out to be flat.
        distinct: marks one row of each distinct value.
    """

    solver: Solver
    design: Design
    labels: Array | None
    distinct: Array

    def estimate(self, median: Array, count: int | None) -> Array:
        """Alternate between the variances and at most `count` inverse-variance weighted components."""
        solver, design = self.solver, self.design
        settled = min(0.02, 0.3 / math.sqrt(design.dimension))
        distances = _measure(solver, median, Eigenpairs(np.empty(0), np.empty((0, len(median)))))[0]
        variances = self._pooled(distances, np.ones(len(distances)), 0, _typical(distances))
        variances = self._credible(variances, 0)
        last_rank, solver.rounds = -1, _USUAL_ROUNDS
        for _ in range(_MAX_ROUNDS):
            pairs, signals = self._components(variances, count, last_rank)
            residuals = residuals_of(solver, pairs)
            rank, mean_noise = len(pairs.values), solver.weights @ variances
            fitted_noise = variances * ((pairs.values.sum() - signals.sum()) / mean_noise)
            flat = self._flat_samples(residuals, 4 * signals.sum() + fitted_noise)
            if flat is not None and rank <= last_rank:
                self.design = replace(design, shares=np.where(flat, 0, design.shares))
                self.distinct = self.distinct & ~flat
                return self.estimate(median, count)
            before, variances = variances, self.from_residuals(residuals, rank, mean_noise / signals)
            changes = np.abs(np.log(variances / before))
            is_settled = changes.mean() < settled and changes.max() < 25 * settled
            if is_settled and flat is None and rank in (last_rank, count):
                break
            last_rank = rank
        solver.rounds = 0
        return variances

    def from_residuals(self, residuals: Residuals, rank: int, noise_to_signal: Array) -> Array:
        """The variances after a fit of `rank` components, of which the clear ones have these v̄/λ."""
        design, shares = self.design, self.design.shares
        copies = 1 / np.where(shares > 0, shares, 1)
        beside_mean = np.maximum(1 - design.center * self.solver.weights * copies, 1e-6)
        kept = np.maximum(beside_mean - residuals.leverages * copies, 1e-6)
        # A fit absorbs the share h of a sample's noise, but one that steers a component keeps only (1 − h)².
        usual = 1 - min(3 * rank / design.count, 0.5)
        kept *= np.minimum(kept / (beside_mean * usual), 1)
        # Weak components lean towards the noise, and so absorb more of it than their share.
        absorbed = design.dimension * noise_to_signal.sum()
        absorbed += (rank - len(noise_to_signal)) * math.sqrt(design.dimension * design.freedom)
        freedom = max(design.freedom - rank, 1)
        kept *= max(freedom - absorbed / max(design.dimension - rank, 1), freedom / 2) / (shares @ kept)
        return self._credible(self._pooled(residuals.squares, kept, rank, self.solver.total_variance()), rank)

    def _components(self, variances: Array, count: int | None, last_rank: int) -> tuple[Eigenpairs, Array]:
        """The components to subtract, and the signal variances of those that stand clear of the noise."""
        solver, design = self.solver, self.design
        most = min(int(design.freedom), design.dimension, solver.samples.shape[1]) - 1
        weights = inverse_variance_weights(variances, design.shares)
        solver.center_on(weights, None if self.labels is None else self.labels + 1.0)
        bulk = Bulk(design, weights, variances)
        is_first = last_rank < 0
        if count is None and not (is_first and most < _WHOLE_SPECTRUM):
            pairs = clear_of(bulk.limit, solver, most, last_rank)
        else:
            pairs = solver.leading(min(count or most, most), rough(bulk.limit))
        signals = bulk.signal_variances(pairs.values[pairs.values > bulk.limit])
        rank = len(signals)
        # Distances hold the signal too and can hide it, so the first round looks for a gap in the spectrum,
        # and takes a count on trust.
        if is_first:
            trusted = min(int(np.count_nonzero(pairs.values)), (most + 1) // 2) if count else 0
            gaps = self._gaps(pairs.values, bulk.limit / (weights @ variances))
            if count is None or count > most:
                # Dependent columns make a late gap too, after the noise, so only the first run counts.
                in_first_run = gaps - np.arange(len(gaps)) == gaps[:1]
                gaps = gaps[in_first_run & (gaps <= MOST_SIGNAL * (most + 1))]
            rank = max(rank, trusted, *gaps.tolist())
        return Eigenpairs(pairs.values[:rank], pairs.vectors[:rank]), signals

    def _gaps(self, values: Array, limit_over_level: float) -> Array:
        """The ranks whose eigenvalues are twice the limit of the most noise that the later ones allow."""
        design, ranks = self.design, np.arange(1, len(values) + 1)
        freedom = (design.dimension - ranks) * (design.freedom - ranks)
        levels = (self.solver.total_variance() - np.cumsum(values)) * design.count / freedom
        # A χ² falls this far short of its mean less than once in 100, by Chernoff's bound.
        exponents = 2 * math.log(100) / freedom
        levels *= np.exp(exponents + np.sqrt(2 * exponents))
        return ranks[values > 2 * limit_over_level * np.maximum(levels, 0)]

    def _flat_samples(self, residuals: Residuals, ample: Array) -> Array | None:
        """Stuck or muted sensors have neither noise nor signal, so they pass for clean and take the weight.

        That shows when most samples reach further along the components than the weighted fit allows for.
        """
        if 2 * np.count_nonzero((residuals.fitted > ample) & self.distinct) < self.distinct.sum():
            return None
        flat = residuals.squares + residuals.fitted < _FLAT * np.median(residuals.fitted[self.distinct])
        return flat if (self.distinct & flat).any() and (self.distinct & ~flat).sum() >= 3 else None

    def _pooled(self, squares: Array, kept: Array, rank: int, total_variance: float) -> Array:
        design = self.design
        freedom = max(design.dimension - rank, 1)
        resolution = self.solver.samples.epsilon**1.5 * total_variance / freedom or _LEAST_VARIANCE
        own = np.maximum(squares / (kept * freedom), resolution)
        if self.labels is None:
            return _shrunk(own, design.shares, freedom * (1 + design.is_complex))
        labels, shares = self.labels, design.shares + 1e-9  # a group may have only rows that do not count
        logs = np.log(self._credible(own, rank))
        typical = np.exp(np.bincount(labels, shares * logs) / np.bincount(labels, shares))
        # A sample that could make a component by itself does not belong to its group.
        edge = (1 + math.sqrt(design.count / design.dimension)) ** 2
        wild = own > max(_WILD_RATIO, edge) * typical[labels]
        masses = np.where(wild, 0, shares * kept)
        return np.where(wild, own, (np.bincount(labels, masses * own) / np.bincount(labels, masses))[labels])

    def _credible(self, variances: Array, rank: int) -> Array:
        """A mean and `rank` components can match rank + 1 samples exactly, so one more has to come close."""
        candidates = variances[self.distinct]
        position = min(rank + 1, len(candidates) // 2)
        return np.maximum(variances, np.partition(candidates, position)[position] / 2)


def clear_of(limit: float, solver: Solver, most: int, expected: int = 0) -> Eigenpairs:
    """The eigenpairs with eigenvalues above `limit`, up to `most` of them."""
    count = max(expected + 1, 4)
    while True:
        pairs = solver.leading(min(count, most), rough(limit))
        clear = pairs.values > limit
        if count >= most or not clear.all():
            return Eigenpairs(pairs.values[clear], pairs.vectors[clear])
        count *= 2


def residuals_of(solver: Solver, pairs: Eigenpairs) -> Residuals:
    """The residuals of the solver's mean and these eigenpairs of its covariance."""
    squares, fitted, pulls = _measure(solver, solver.mean, pairs)
    return Residuals(squares, fitted, solver.weights * pulls)


def _measure(solver: Solver, mean: Array, pairs: Eigenpairs) -> Array:
    """Three rows: the squared residuals, Σ |score|², and Σ |score|² / eigenvalue."""
    samples = solver.samples
    mean, vectors = mean.astype(samples.dtype), pairs.vectors.astype(samples.dtype)
    probes = np.vstack([vectors, mean]).conj()
    offsets = (probes @ mean)[:, None]
    factors = np.array([np.ones(len(vectors)), np.ones(len(vectors)), 1 / pairs.values])
    cancelled = 1000 * samples.epsilon

    def measure(block: Array, norms: Array) -> Array:
        scores = dots(probes, block)
        scores -= offsets
        measures = factors @ (scores[:-1] * scores[:-1].conj()).real
        measures[0] = norms - 2 * scores[-1].real - offsets[-1].real - measures[0]
        if (measures[0] < cancelled * norms).any():
            measures[0] = squared_norms(block - mean - scores[:-1].T @ vectors)
        return measures

    return samples.joined(measure, solver.norms)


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
