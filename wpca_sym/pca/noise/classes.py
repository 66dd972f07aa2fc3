"""The signal's covariance within its subspace, under weights that no clean sample can dominate.

A score has the variance λ + v, so within that subspace a sample without noise is worth little more than any
other. The efficient estimate of entry (i, k) of the signal's covariance is

    Σ a_i a_k (s_i s_k − v δ_ik) / Σ a_i a_k,        a_i = 1/(λ_i + v),

with sums over the samples. Its eigenvectors order the components, and it is the yardstick for rows that only
look clean. Samples of about equal noise share their a, so the sums are kept for each such class.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.eigen.frames import Eigenpairs, ranked
from wpca_sym.pca.noise.bulk import Extent, Outlook, outlook
from wpca_sym.pca.samples import Array, Samples, Scaling

CLASS_RATIO = 1.5  # between the noise variances of neighbouring classes


class ScoreClasses(NamedTuple):
    """The samples in classes of about equal noise: their number, mean variance, Σ s and Σ s sᴴ.

    `variances` are those that the weights follow. Where they have a floor, the true `noise` is less.
    """

    counts: Array
    variances: Array
    sums: Array
    moments: Array
    noise: Array

    @classmethod
    def of(cls, scores: Array, variances: Array, shares: Array, noise: Array) -> "ScoreClasses":
        logs = np.log(np.maximum(variances, np.finfo(float).tiny))
        labels = ((logs - logs.min()) / math.log(CLASS_RATIO)).astype(np.intp)
        counts = np.bincount(labels, shares)
        occupied = counts > 0
        variances, noise = (
            np.bincount(labels, shares * v)[occupied] / counts[occupied] for v in (variances, noise)
        )
        labels = np.maximum(occupied.cumsum() - 1, 0).astype(np.uint16).take(labels)
        moments = Samples(scores.T, Scaling(scores.dtype)).moments(shares, labels, len(noise))
        return cls(counts[occupied], variances, moments[:, -1], moments[:, :-1], noise)

    def scaled(self, factors: Array) -> "ScoreClasses":
        """With each score times a factor, of which there is a row for each class or one for all."""
        moments = self.moments * factors[..., :, None] * factors[..., None, :]
        return self._replace(sums=self.sums * factors, moments=moments)

    def outlook(self, extent: Extent, weights: Array, signals: Array) -> Outlook:
        """What the theory expects of components that were found with these weights for the classes."""
        return outlook(replace(extent, shares=self.counts), weights, self.noise, signals[:, None])

    def median(self, values: Array) -> float:
        order = np.argsort(values)
        return float(values[order[np.searchsorted(self.counts[order].cumsum(), self.counts.sum() / 2)]])

    def typical_signal(self) -> float:
        energies = np.einsum("cii->c", self.moments).real / (self.counts * self.sums.shape[1])
        return self.median(energies)

    def signal(self, amplitudes: Array, center: bool) -> tuple[Array, Array, Array]:
        """The covariance less the noise, the mean and the noise, with the weights aᵢ aₖ for entry (i, k)."""
        mean = center * (amplitudes * self.sums).sum(axis=0) / (self.counts @ amplitudes)
        weighted = self.counts[:, None] * amplitudes
        totals, sums = weighted.T @ amplitudes, (self.sums * amplitudes).T @ amplitudes * mean.conj()
        products = np.einsum("ci,ck,cik->ik", amplitudes, amplitudes, self.moments) - sums - sums.conj().T
        noise = self.noise @ (weighted * amplitudes) / totals.diagonal()
        return products / totals + np.outer(mean, mean.conj()) - np.diag(noise), mean, noise

    def bounded(self, signals: Array) -> Array:
        """The amplitudes 1/(λ + v), scaled to at most 1."""
        return (signals + self.variances[0]) / (signals + self.variances[:, None])


def ordered(classes: ScoreClasses, unseen: Array, least: float, center: bool) -> tuple[Eigenpairs, Array]:
    """The signal variances with their mixtures of the scores, and the scores' mean.

    `unseen` is the variance that each component misses by being off the truth. No weights are tuned for a
    signal below `least`.
    """
    signals, mixtures = np.full(len(unseen), classes.typical_signal()), np.eye(len(unseen))
    for _ in range(3):  # the weights hardly change after the second step
        back = mixtures.conj()
        turned = classes._replace(sums=classes.sums @ back.T, moments=back @ classes.moments @ mixtures.T)
        matrix, mean, _ = turned.signal(classes.bounded(np.maximum(signals, least)), center)
        signals, turn = ranked(matrix + (back * unseen) @ mixtures.T)
        mean, mixtures = mean @ mixtures, turn @ mixtures
    return Eigenpairs(signals, mixtures), mean


def may_take_over(variances: Array) -> bool:
    """Whether the cleanest sample has the weight of six typical ones."""
    return bool(np.count_nonzero(variances > 6 * variances.min()) * 2 > len(variances))


def variance_floor(classes: ScoreClasses, center: bool) -> float:
    """The least floor under the variances with which inverse-variance weights see the signal that all see.

    Stuck, muted or interpolated rows look clean because they vary in few directions, if any. Once they hold
    the weight, the scores' covariance is no longer that of the other samples.
    """
    rank, median = classes.sums.shape[1], classes.median(classes.variances)
    common, _, noise = classes.signal(classes.bounded(np.full(rank, classes.typical_signal() or 1)), center)
    values, vectors = ranked(common)
    whitening = vectors.conj() / np.sqrt(np.maximum(values, 1e-12 * abs(values[0])) + noise[0])[:, None]
    for floor in classes.variances[classes.variances < median]:
        weights = floor / np.maximum(classes.variances, floor)
        matrix = classes.signal(np.outer(np.sqrt(weights), np.ones(rank)), center)[0]
        ratios = 1 + np.linalg.eigvalsh(whitening @ (matrix - common) @ whitening.conj().T)
        scatter = math.sqrt(classes.counts @ weights**2) / (classes.counts @ weights)
        # Twice the spread of a Wishart matrix's eigenvalues, and a fifth for data that are not Gaussian.
        tolerance = math.exp(0.2 + 2 * (math.sqrt(rank) + 2) * scatter)
        if 1 / tolerance < ratios[0] and ratios[-1] < tolerance:
            return float(floor) if floor > classes.variances[0] else 0.0
    return median
