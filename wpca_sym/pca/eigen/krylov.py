"""Eigenvectors from one growing subspace that all the weightings share: a block Davidson method.

It keeps every sample's scores on the basis, so each weighting is projected without reading X. A step reads X
twice, to add the residuals of all the components at once.
"""

import math

import numpy as np

from wpca_sym.pca.eigen.frames import ROUGH, Eigenpairs, Eigenproblem, orthonormal, ranked
from wpca_sym.pca.eigen.space import WhitenedSpace
from wpca_sym.pca.samples import Array, Samples, Scaling, squared, squared_norms

_MAX_STEPS = 5000
_SAMPLING_SHARE = 0.01  # of the residual that the true component has, which is all that a rough one needs
_NOISE_TOLERANCE = 4e-3  # puts an eigenvalue of the bulk well within its Tracy-Widom spread


def least_capacity(count: int) -> int:
    """The smallest basis that finds `count` components at a fair pace."""
    return 6 * count + 10


def solve(
    space: WhitenedSpace, mean: Array, weights: Array, problem: Eigenproblem, steps: int | None
) -> Eigenpairs | None:
    """Refine the chosen vectors, or give up after `steps`."""
    samples, matrix_of, count = space.samples, problem.matrix_of, len(problem.matrix_of)
    basis = _Basis(space, mean, count)
    if problem.start is not None:
        basis.extend(problem.start[: 2 * count])
    rng = np.random.default_rng(0)
    while basis.size < count:
        basis.extend(rng.standard_normal((count - basis.size, samples.shape[1])))
    # In a narrow bulk even a random vector has a small residual.
    bulk_width = min(3 * math.sqrt(min(samples.shape) / max(samples.shape)), 1)
    trace = (weights @ space.norms)[matrix_of]
    weights = weights.astype(np.finfo(samples.dtype).dtype, copy=False)
    blends, blended = _in_few_rows(weights)
    matrices, previous = np.tensordot(blends, basis.projected(blended, 0), 1), np.empty((0, basis.size))
    for _ in range(steps or _MAX_STEPS):
        values, chosen = problem.choose(matrices, matrix_of)
        residuals = basis.residuals(chosen, weights if len(weights) in (1, count) else weights[matrix_of])
        unit = abs(values[0]) or 1.0  # squares of the residuals themselves could overflow
        residuals /= unit
        sizes = problem.tolerance * values
        if problem.tolerance == ROUGH:
            leftover = max(trace[0] - squared(mean).sum() - values.sum(), 0)
            sizes = (
                _SAMPLING_SHARE
                * np.sqrt(np.abs(values))
                * math.sqrt(leftover / samples.shape[0])
                / bulk_width
            )
        allowed = bulk_width * np.where(values < problem.noise_limit, _NOISE_TOLERANCE * values, sizes)
        rounding = 16 * samples.epsilon * np.sqrt(trace / unit + 1)
        unsettled = np.sqrt(squared_norms(residuals)) > np.maximum(allowed / unit, rounding)
        if not unsettled[: problem.wanted].any():
            values, chosen = problem.answer(matrices) if problem.spare else (values, chosen)
            return Eigenpairs(values, chosen @ basis.vectors[: basis.size])
        if basis.size + count > len(basis.vectors):
            following = ranked(matrices[-1], count, len(basis.vectors) // 2 - count).vectors
            previous = np.hstack([previous, np.zeros((len(previous), basis.size - previous.shape[1]))])
            kept = orthonormal(np.vstack([chosen, following, previous]))
            basis.shrink(kept)
            matrices, chosen = kept.conj() @ matrices @ kept.T, chosen @ kept.conj().T
        previous, known = chosen, basis.size
        basis.extend(residuals[unsettled])
        matrices = _bordered(matrices, np.tensordot(blends, basis.projected(blended, known), 1))
    if steps is None:
        raise np.linalg.LinAlgError(f"the components did not converge in {_MAX_STEPS} steps")
    return None


class _Basis:
    """Orthonormal vectors, and the centred samples' scores on them, in room that is small beside X."""

    def __init__(self, space: WhitenedSpace, mean: Array, count: int) -> None:
        self._space, self._mean, self.size = space, mean, 0
        (rows, columns), least = space.samples.shape, least_capacity(count)
        affordable = space.samples.array.size // (10 * (rows + columns))
        capacity = min(max(least, min(affordable, 2 * least)), columns)
        self.vectors, self._scores = (np.empty((capacity, n), space.samples.dtype) for n in (columns, rows))

    def residuals(self, coefficients: Array, weights: Array) -> Array:
        """The part of each vector's product with its covariance that lies outside the subspace."""
        weighted = coefficients.astype(self._scores.dtype).conj() @ self._scores[: self.size]
        weighted *= weights
        weighted = weighted.conj()
        return self._outside(self._space.combine(weighted) - weighted.sum(axis=1)[:, None] * self._mean)

    def extend(self, vectors: Array) -> None:
        for _ in range(2):
            lengths = np.sqrt(squared_norms(vectors))
            vectors = self._outside(vectors / np.where(lengths > 0, lengths, 1)[:, None])
            values, mixtures = np.linalg.eigh(vectors @ vectors.conj().T)
            independent = values > 1e-10
            vectors = (mixtures[:, independent] / np.sqrt(values[independent])).conj().T @ vectors
            if values.min(initial=1) > 0.05:  # too little cancelled to need a second round
                break
        new = slice(self.size, self.size + len(vectors))
        self.vectors[new] = vectors
        offsets = (self.vectors[new].conj() @ self._mean)[:, None]
        np.subtract(
            self._space.scores(self.vectors[new]), offsets, out=self._scores[new], casting="same_kind"
        )
        self.size = new.stop

    def shrink(self, kept: Array) -> None:
        kept = kept.astype(self._scores.dtype)
        for array, mixtures in ((self.vectors, kept), (self._scores, kept.conj())):
            for part in np.array_split(array, 8, axis=1):  # in parts, to need little more memory
                part[: len(kept)] = mixtures @ part[: self.size]
        self.size = len(kept)

    def projected(self, weights: Array, start: int) -> Array:
        """Each covariance on the basis, from row `start` on."""

        def rows(block: Array, part: Array) -> Array:
            conjugates = block.conj()
            return np.array([(row * block.T[start:]) @ conjugates for row in part])

        scores = self._scores[: self.size].T
        return Samples(scores, Scaling(scores.dtype), self._space.samples.threads).total(rows, weights)

    def _outside(self, vectors: Array) -> Array:
        basis = self.vectors[: self.size]
        return vectors - (vectors @ basis.conj().T) @ basis


def _in_few_rows(weights: Array) -> tuple[Array, Array]:
    """Two factors of the weights. With a few noise levels, all weightings are sums of as many of them."""
    if len(weights) < 3:
        return np.eye(len(weights)), weights
    ratios = np.divide(weights, weights[0], out=np.zeros(weights.shape), where=weights[0] > 0)
    blends, sizes, _ = np.linalg.svd(np.transpose(np.linalg.qr(ratios.T, "r")))
    blends = blends[:, sizes > 100 * np.finfo(weights.dtype).eps * sizes[0]]
    return blends, (blends.T @ weights).astype(weights.dtype)


def _bordered(matrices: Array, rows: Array) -> Array:
    known, size = matrices.shape[-1], rows.shape[-1]
    grown = np.empty((len(matrices), size, size), matrices.dtype)
    grown[:, :known, :known] = matrices
    grown[:, :, known:] = rows.conj().transpose(0, 2, 1)
    grown[:, known:] = rows
    return grown
