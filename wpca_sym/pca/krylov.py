"""Eigenvectors from one growing subspace that all the weightings share: a block Davidson method.

It keeps every sample's scores on the basis, so a new weighting is projected without reading X. Each step
reads X twice, to add the residuals of all the components at once.
"""

import math

import numpy as np

from wpca_sym.pca.frames import Accuracy, Chooser, Eigenpairs, ranked
from wpca_sym.pca.products import Array, squared_norms
from wpca_sym.pca.qr import orthonormal
from wpca_sym.pca.samples import Samples, Units

_MAX_STEPS = 5000
_NOISE_TOLERANCE = 4e-3


def least_capacity(count: int) -> int:
    """The smallest basis that finds `count` components at a fair pace."""
    return 6 * count + 10


class Krylov:
    def __init__(self, samples: Samples, norms: Array) -> None:
        self._samples, self._norms = samples, norms
        self._rng = np.random.default_rng(0)
        self._size = 0
        self._basis = np.empty((0, samples.shape[1]), samples.dtype)
        self._scores = np.empty((0, samples.shape[0]), samples.dtype)
        self._mean = np.zeros(samples.shape[1], samples.double)

    def solve(
        self, weights: Array, owners: Array, mean: Array, choose: Chooser, accuracy: Accuracy, budget: float
    ) -> Eigenpairs | None:
        """Refine the chosen vectors, or give up once that looks like taking over `budget` more steps."""
        count = len(owners)
        self._start(count, mean)
        # In a narrow bulk even a random vector has a small residual.
        bulk_width = min(3 * math.sqrt(min(self._samples.shape) / max(self._samples.shape)), 1)
        trace = (weights @ self._norms)[owners]
        weights = weights.astype(np.finfo(self._samples.dtype).dtype, copy=False)
        matrices = self._projected(weights, 0)
        previous, last_excess = np.empty((0, self._size)), math.inf
        for step in range(_MAX_STEPS):
            values, chosen = choose(matrices, owners)
            residuals = self._residuals(chosen, weights if len(weights) in (1, count) else weights[owners])
            unit = abs(values[0]) or 1.0  # squares of the residuals themselves could overflow
            residuals /= unit
            tolerances = bulk_width * np.where(
                values < accuracy.noise_limit, _NOISE_TOLERANCE, accuracy.tolerance
            )
            rounding = 8 * self._samples.epsilon * np.sqrt(trace / unit + 1)
            excess = np.sqrt(squared_norms(residuals)) / np.maximum(tolerances * values / unit, rounding)
            if excess.max() <= 1:
                return Eigenpairs(values, chosen @ self._basis[: self._size])
            pace = max(math.log(last_excess / excess.max()), 0.01) if step > budget / 3 else math.inf
            if math.log(excess.max()) > budget * pace:
                return None
            last_excess = excess.max()
            if self._size + count > len(self._basis):
                following = ranked(matrices[-1], count, len(self._basis) // 2 - count).vectors
                previous = np.hstack([previous, np.zeros((len(previous), self._size - previous.shape[1]))])
                kept = orthonormal(np.vstack([chosen, following, previous]))
                self._shrink(kept)
                matrices, chosen = kept.conj() @ matrices @ kept.T, chosen @ kept.conj().T
            previous, known = chosen, self._size
            self._extend(residuals[excess > 1])
            matrices = _bordered(matrices, self._projected(weights, known))
        raise np.linalg.LinAlgError(f"the components did not converge in {_MAX_STEPS} steps")

    def variances(self, weights: Array, vectors: Array) -> Array:
        """The weighted variance along vectors that lie in the subspace."""
        coefficients = (vectors.conj() @ self._basis[: self._size].T).astype(self._samples.dtype)
        return np.abs(coefficients @ self._scores[: self._size]) ** 2 @ weights

    def _start(self, count: int, mean: Array) -> None:
        rows, columns = self._samples.shape
        size = self._size
        affordable = rows * columns // (10 * (rows + columns))
        capacity = min(max(least_capacity(count), min(affordable, 2 * least_capacity(count))), columns)
        if capacity > len(self._basis):
            basis, scores = self._basis[:size], self._scores[:size]
            self._basis, self._scores = (
                np.empty((capacity, length), basis.dtype) for length in (columns, rows)
            )
            self._basis[:size], self._scores[:size] = basis, scores
        if mean is not self._mean:
            self._scores[:size] -= (self._basis[:size].conj() @ (mean - self._mean))[:, None]
            self._mean = mean
        if (missing := count - size) > 0:
            self._extend(self._rng.standard_normal((missing, columns)))

    def _residuals(self, coefficients: Array, weights: Array) -> Array:
        """The part of each vector's product with its covariance that lies outside the subspace."""
        weighted = coefficients.astype(self._samples.dtype).conj() @ self._scores[: self._size]
        weighted *= weights
        weighted = weighted.conj()
        return self._outside(self._samples.combine(weighted) - weighted.sum(axis=1)[:, None] * self._mean)

    def _outside(self, vectors: Array) -> Array:
        basis = self._basis[: self._size]
        return vectors - (vectors @ basis.conj().T) @ basis

    def _extend(self, vectors: Array) -> None:
        for _ in range(2):
            lengths = np.sqrt(squared_norms(vectors))
            vectors = self._outside(vectors / np.where(lengths > 0, lengths, 1)[:, None])
            values, mixtures = np.linalg.eigh(vectors @ vectors.conj().T)
            independent = values > 1e-10
            vectors = (mixtures[:, independent] / np.sqrt(values[independent])).conj().T @ vectors
            if values.min(initial=1) > 0.05:  # too little cancelled to need a second round
                break
        new = slice(self._size, self._size + len(vectors))
        self._basis[new] = vectors
        offsets = (self._basis[new].conj() @ self._mean)[:, None]
        np.subtract(
            self._samples.scores(self._basis[new]), offsets, out=self._scores[new], casting="same_kind"
        )
        self._size = new.stop

    def _shrink(self, kept: Array) -> None:
        kept = kept.astype(self._samples.dtype)
        for array, mixtures in ((self._basis, kept), (self._scores, kept.conj())):
            for part in np.array_split(array, 8, axis=1):  # in parts, to need little more memory
                part[: len(kept)] = mixtures @ part[: self._size]
        self._size = len(kept)

    def _projected(self, weights: Array, start: int) -> Array:
        """Each covariance on the basis, from row `start` on."""

        def rows(block: Array, part: Array) -> Array:
            conjugates = block.conj()
            return np.array([(row * block.T[start:]) @ conjugates for row in part])

        scores = Samples(self._scores[: self._size].T, Units(self._samples.dtype), self._samples.threads)
        return scores.total(rows, weights)


def _bordered(matrices: Array, rows: Array) -> Array:
    known, size = matrices.shape[-1], rows.shape[-1]
    grown = np.empty((len(matrices), size, size), matrices.dtype)
    grown[:, :known, :known] = matrices
    grown[:, :, known:] = rows.conj().transpose(0, 2, 1)
    grown[:, known:] = rows
    return grown
