"""Eigenvectors from one growing subspace that all the weightings share: a block Davidson method.

With an orthonormal basis V and the covariances Cᵢ = Σ wᵢ (y − mean)(y − mean)ᴴ, each step does this:

1. Rayleigh-Ritz: choose the pairs (θ, u) from the small matrices Vᴴ Cᵢ V.
2. Form the residuals r = (I − V Vᴴ) Cᵢ u, in one pass over X, and stop if all are small.
3. If the basis is full, restart it from the leading Ritz vectors and those of the step before ("GD+k").
4. Add the residuals to V, and find the samples' scores on them in a second pass.

Every sample's scores are kept, so a further weighting costs no pass over X.
"""

import math

import numpy as np

from wpca_sym.pca.eigen.frames import ROUGH, Eigenpairs, Eigenproblem, orthonormal, ranked
from wpca_sym.pca.eigen.space import WhitenedSpace
from wpca_sym.pca.samples import Array, Samples, Scaling, squared, squared_norms

_MAX_STEPS = 5000
_NOISE_TOLERANCE = 4e-3  # puts an eigenvalue of the bulk well within its Tracy-Widom spread


def basis_size(count: int) -> int:
    """The smallest basis that finds `count` components at a fair pace."""
    return 6 * count + 10


def solve(space: WhitenedSpace, mean: Array, weights: Array, problem: Eigenproblem) -> Eigenpairs:
    """The eigenpairs of the covariances with each row of `weights`."""
    count = len(problem.matrix_of)
    basis = _Basis(space, mean, weights, basis_size(count))
    if problem.start is not None:
        basis.extend(problem.start[: 2 * count])
    rng = np.random.default_rng(0)
    while basis.size < count:
        basis.extend(rng.standard_normal((count - basis.size, len(mean))))
    traces = (weights @ space.norms)[problem.matrix_of]
    previous = np.empty((0, basis.size))
    for _ in range(_MAX_STEPS):
        values, chosen = problem.choose(basis.matrices, problem.matrix_of)
        unit = abs(values[0]) or 1.0  # squares of the residuals themselves could overflow
        residuals = basis.residuals(chosen, problem.matrix_of) / unit
        noise = max(traces[0] - squared(mean).sum() - values.sum(), 0)
        allowed = _allowed_residuals(problem, values, noise, space.samples.shape) / unit
        rounding = 16 * space.samples.epsilon * np.sqrt(traces / unit + 1)
        unconverged = np.sqrt(squared_norms(residuals)) > np.maximum(allowed, rounding)
        if not unconverged[: problem.wanted].any():
            if problem.spare:
                values, chosen = problem.answer(basis.matrices)
            return Eigenpairs(values, chosen @ basis.vectors)
        if basis.size + count > basis.capacity:
            following = ranked(basis.matrices[-1], count, basis.capacity // 2 - count).vectors
            previous = np.pad(previous, [(0, 0), (0, basis.size - previous.shape[1])])
            kept = orthonormal(np.vstack([chosen, following, previous]))
            basis.restart(kept)
            chosen = chosen @ kept.conj().T
        previous = chosen
        basis.extend(residuals[unconverged])
    raise np.linalg.LinAlgError(f"the components did not converge in {_MAX_STEPS} steps")


def _allowed_residuals(problem: Eigenproblem, values: Array, noise: float, shape: tuple[int, int]) -> Array:
    """The residual at which each vector has converged. `noise` is the variance outside all of them."""
    # Relative to its level, the Marchenko-Pastur bulk is about this wide. In a narrow one, even a random
    # vector has a small residual.
    bulk_width = min(3 * math.sqrt(min(shape) / max(shape)), 1)
    if problem.tolerance == ROUGH:
        # The true component has the residual √(θ × noise / n), and a hundredth of that is lost in it.
        allowed = np.sqrt(np.abs(values)) * math.sqrt(noise / shape[0]) / 100
    else:
        allowed = bulk_width * problem.tolerance * values
    return np.where(values < problem.noise_limit, bulk_width * _NOISE_TOLERANCE * values, allowed)


class _Basis:
    """Orthonormal `vectors`, the centred samples' scores on them, and each covariance projected on them."""

    def __init__(self, space: WhitenedSpace, mean: Array, weights: Array, capacity: int) -> None:
        samples = space.samples
        self._space, self._mean = space, mean
        self._weights = weights.astype(np.finfo(samples.dtype).dtype, copy=False)
        self.size, self.capacity = 0, capacity
        self._vectors = np.empty((capacity, samples.shape[1]), samples.dtype)
        self._scores = np.empty((capacity, samples.shape[0]), samples.dtype)
        self.matrices = np.empty((len(weights), 0, 0), samples.double)

    @property
    def vectors(self) -> Array:
        return self._vectors[: self.size]

    def residuals(self, coefficients: Array, matrix_of: Array) -> Array:
        """The part of each Ritz vector's product with its covariance that lies outside the subspace."""
        scores = coefficients.astype(self._scores.dtype).conj() @ self._scores[: self.size]
        for row, index in zip(scores, matrix_of, strict=True):
            row *= self._weights[index]
        weighted = scores.conj()
        return self._outside(self._space.combine(weighted) - weighted.sum(axis=1)[:, None] * self._mean)

    def extend(self, vectors: Array) -> None:
        """Add the new directions among these, orthonormalised through their Gram matrix ("SVQB")."""
        for _ in range(2):
            lengths = np.sqrt(squared_norms(vectors))
            vectors = self._outside(vectors / np.where(lengths > 0, lengths, 1)[:, None])
            values, mixtures = np.linalg.eigh(vectors @ vectors.conj().T)
            independent = values > 1e-10
            vectors = (mixtures[:, independent] / np.sqrt(values[independent])).conj().T @ vectors
            if values.min(initial=1) > 0.05:  # too little cancelled to need a second round
                break
        old = self.size
        self.size += len(vectors)
        added, scores = self.vectors[old:], self._scores[: self.size]
        added[...] = vectors
        np.subtract(self._space.scores(added), (added.conj() @ self._mean)[:, None], out=scores[old:])

        def new_rows(block: Array, weights: Array) -> Array:
            conjugates = block.conj()
            return np.array([(row * block.T[old:]) @ conjugates for row in weights])

        rows = Samples(scores.T, Scaling(scores.dtype), self._space.samples.threads).total(
            new_rows, self._weights
        )
        border = rows[:, :, :old].conj().mT
        self.matrices = np.concatenate([np.concatenate([self.matrices, border], axis=2), rows], axis=1)

    def restart(self, kept: Array) -> None:
        """Keep only these orthonormal mixtures of the vectors."""
        self.matrices = kept.conj() @ self.matrices @ kept.T
        kept = kept.astype(self._scores.dtype)
        self._vectors[: len(kept)] = kept @ self.vectors
        self._scores[: len(kept)] = kept.conj() @ self._scores[: self.size]
        self.size = len(kept)

    def _outside(self, vectors: Array) -> Array:
        return vectors - (vectors @ self.vectors.conj().T) @ self.vectors
