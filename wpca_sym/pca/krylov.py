"""Eigenvectors from one growing subspace that all the weightings share: a block Davidson method.

It keeps every sample's scores on the basis, so a new weighting is projected without reading X. Each step
reads X twice, to add the residuals of all the components at once.
"""

import math

import numpy as np

from wpca_sym.pca.frames import Chooser, Eigenpairs, orthonormal, ranked
from wpca_sym.pca.samples import Array, Samples, Units, squared_norms

_SPARE_VECTORS = 3
_MAX_STEPS = 5000


def least_capacity(count: int) -> int:
    """The smallest basis that finds `count` components at a fair pace."""
    return 5 * (count + _SPARE_VECTORS)


class Krylov:
    def __init__(self, samples: Samples, norms: Array) -> None:
        self._samples, self._norms = samples, norms
        self._rng = np.random.default_rng(0)
        self._size = 0
        self._basis = np.empty((0, samples.shape[1]), samples.dtype)
        self._scores = np.empty((0, samples.shape[0]), samples.dtype)
        self._mean = np.zeros(samples.shape[1], samples.double)

    def solve(
        self, weights: Array, owners: Array, mean: Array, choose: Chooser, tolerance: float, budget: float
    ) -> Eigenpairs | None:
        """Bring each residual under `tolerance` times its eigenvalue, or give up if that needs `budget` more steps."""
        count = len(owners)
        width = count + _SPARE_VECTORS
        self._start(count, mean)
        trace = (weights @ self._norms)[owners]
        weights = weights.astype(np.finfo(self._samples.dtype).dtype, copy=False)
        matrices = self._projected(weights, 0)
        previous, last_excess = np.empty((0, self._size)), math.inf
        for step in range(_MAX_STEPS):
            values, chosen = choose(matrices, owners)
            following = ranked(matrices[-1], count, min(2 * width, self._size)).vectors
            candidates = np.vstack([chosen, following[:_SPARE_VECTORS]])
            residuals = self._residuals(candidates, weights[np.append(owners, [-1] * _SPARE_VECTORS)])
            rounding = 8 * self._samples.epsilon * np.sqrt(trace * abs(values[0]))
            allowed = np.maximum(tolerance * values, rounding + np.finfo(float).tiny)
            excess = np.sqrt(squared_norms(residuals[:count])) / allowed
            if excess.max() <= 1:
                return Eigenpairs(values, chosen @ self._basis[: self._size])
            if step >= 3 and math.log(excess.max()) > budget * max(
                math.log(last_excess / excess.max()), 0.01
            ):
                return None
            last_excess = excess.max()
            if self._size + width > len(self._basis):
                previous = np.pad(previous, ((0, 0), (0, self._size - previous.shape[1])))
                kept = orthonormal(np.vstack([chosen, following, previous]))
                self._shrink(kept)
                matrices, chosen = kept.conj() @ matrices @ kept.T, chosen @ kept.conj().T
            previous, known = chosen, self._size
            self._extend(residuals[np.append(excess > 1, [True] * _SPARE_VECTORS)])
            matrices = _bordered(matrices, self._projected(weights, known))
        raise np.linalg.LinAlgError(f"the components did not converge in {_MAX_STEPS} steps")

    def variances(self, weights: Array, vectors: Array) -> Array:
        """The weighted variance along vectors that lie in the subspace."""
        coefficients = (vectors.conj() @ self._basis[: self._size].T).astype(self._samples.dtype)
        return np.abs(coefficients @ self._scores[: self._size]) ** 2 @ weights

    def _start(self, count: int, mean: Array) -> None:
        rows, columns = self._samples.shape
        size = self._size
        affordable = rows * columns // (6 * (rows + columns))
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
        if (missing := count + _SPARE_VECTORS - size) > 0:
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
            return (part[:, None] * block.T[start:]).reshape(-1, len(block)) @ block.conj()

        scores = Samples(self._scores[: self._size].T, Units(self._samples.dtype), self._samples.threads)
        return scores.total(rows, weights).reshape(len(weights), -1, self._size)


def _bordered(matrices: Array, rows: Array) -> Array:
    known, size = matrices.shape[-1], rows.shape[-1]
    grown = np.empty((len(matrices), size, size), matrices.dtype)
    grown[:, :known, :known] = matrices
    grown[:, :, known:] = rows.conj().transpose(0, 2, 1)
    grown[:, known:] = rows
    return grown
