"""Eigenvectors from the whole d × d covariances, which is the quickest way for few columns.

One pass sums M_c = Σ w y yᴴ within each class c of samples that have about the same noise. A weighting that
is w times a factor f_c in each class then has the second moment Σ f_c M_c, with no further pass.

Other weightings start from the nearest such matrix A. A pass finds the true products C U with its
eigenvectors U, and the least Hermitian change makes A U = C U, as in the Powell-symmetric-Broyden update:

    A ← A + E Uᴴ + U Eᴴ − U (Uᴴ E) Uᴴ,  where E = C U − A U.

Two such passes are usual. For 100,000 × 50 with a variance for each row, that is twice as fast as summing
each covariance.
"""

import numpy as np

from wpca_sym.pca.eigen.frames import Eigenpairs, Eigenproblem, distance
from wpca_sym.pca.samples import Array, Samples

_MAX_CLASSES = 24
_MAX_MISPLACED = 0.15  # the share of the weight; with more, the classes may show other leading vectors
_MAX_CORRECTIONS = 8


class ClassMoments:
    """The moments M_c, with the `mean` and the `diagonal` of their sum. Nothing here is whitened."""

    def __init__(self, samples: Samples, weights: Array, variances: Array | None) -> None:
        """Prepare for weightings that are `weights` times a function of `variances`."""
        self._samples, self._weights = samples, weights
        self._labels, self._levels = _classify(variances, samples.shape)
        self._masses = np.bincount(self._labels, weights)
        self._moments = samples.moments(weights, self._labels, len(self._masses))
        self.mean = self._moments[:, -1].sum(axis=0)
        self.diagonal = np.einsum("cii->i", self._moments[:, :-1]).real

    def nearest(self, weights: Array) -> Array:
        """The closest weights that the classes hold exactly, unless those are not close."""
        factors, misplaced = self._fit(weights)
        return self._weights * factors.take(self._labels) if misplaced <= _MAX_MISPLACED else weights

    def score_moments(self, vectors: Array, mean: Array, shares: Array) -> tuple[Array, ...] | None:
        """See `WeightedCovariance.by_class`."""
        if self._levels is None:
            return None
        counts = np.bincount(self._labels, shares)
        if not (counts.all() and self._masses.all()):
            return None
        moments = self._moments / self._masses[:, None, None]
        sums = (moments[:, -1] - mean) @ vectors.conj().T
        products = np.array([vectors.conj() @ _centred(each, mean) @ vectors.T for each in moments])
        return counts, self._levels, sums * counts[:, None], products * counts[:, None, None]

    def covariance(self, weights: Array, mean: Array) -> Array:
        factors, misplaced = self._fit(weights)
        if misplaced:
            return _centred(self._samples.moments(weights, np.zeros(len(weights), np.uint8), 1)[0], mean)
        return self._combined(factors, mean)

    def solve(
        self, whitening: Array | float, mean: Array, weights: Array, problem: Eigenproblem
    ) -> Eigenpairs:
        """The eigenpairs of the whitened covariances with each row of `weights`."""
        both_sides = np.multiply.outer(whitening, whitening)
        factors, misplaced = zip(*map(self._fit, weights), strict=True)
        # Each correction decomposes the matrices again. For 40 components of 3,000 × 300, that would take
        # three times as long as summing each covariance.
        rows, columns = self._samples.shape
        if max(misplaced) <= (_MAX_MISPLACED if rows >= 25 * columns else 0):
            matrices = np.array([self._combined(row, mean) * both_sides for row in factors])
            pairs = problem.answer(matrices)
            if not any(misplaced):
                return pairs
            tolerance = max(problem.tolerance, 16 * self._samples.epsilon)
            last_change = 1.0  # the first correction shrinks the error by about its own size
            for _ in range(_MAX_CORRECTIONS):
                vectors = pairs.vectors[: len(problem.matrix_of)]
                products = self._products(vectors * whitening, weights, problem.matrix_of, mean)
                _correct(matrices, problem.matrix_of, vectors, products * whitening)
                pairs = problem.answer(matrices)
                is_signal = pairs.values[: len(vectors)] >= problem.noise_limit
                wanted = np.flatnonzero(is_signal[: problem.wanted])
                change = distance(vectors[wanted], pairs.vectors[wanted])
                # Errors fall by a steady factor, so the next change is about change² / last_change.
                if change**2 <= tolerance * max(last_change, change):
                    return pairs
                last_change = change
        return problem.answer(np.array([self.covariance(row, mean) * both_sides for row in weights]))

    def _fit(self, weights: Array) -> tuple[Array, float]:
        """The factor for each class that comes closest to `weights`, and the share of weight it misplaces."""
        if np.may_share_memory(weights, self._weights):
            return np.ones(len(self._masses)), 0.0
        factors = np.bincount(self._labels, weights) / np.where(self._masses > 0, self._masses, 1)
        errors = np.abs(self._weights * factors.take(self._labels) - weights)
        is_rounding = (errors <= 1e-11 * weights).all()
        return factors, 0.0 if is_rounding else float(errors.sum())

    def _combined(self, factors: Array, mean: Array) -> Array:
        return _centred(np.tensordot(factors, self._moments, 1), mean)

    def _products(self, vectors: Array, weights: Array, matrix_of: Array, mean: Array) -> Array:
        """C u = Σ w (y − mean)(y − mean)ᴴ u for each vector u with its own weights, in one pass."""
        columns = vectors.conj().T.astype(self._samples.dtype, order="C")
        offsets = (mean @ columns)[:, None].astype(columns.dtype)

        def sums(block: Array, part: Array) -> Array:
            scores = np.subtract((block @ columns).T, offsets, order="C").conj()
            scores *= part[matrix_of]
            return np.column_stack([scores @ block, scores.sum(axis=1)])

        totals = self._samples.total(sums, weights)
        return totals[:, :-1] - totals[:, -1:] * mean


def _correct(matrices: Array, matrix_of: Array, vectors: Array, products: Array) -> None:
    """Change each matrix as little as makes it exact on its own vectors."""
    for index, matrix in enumerate(matrices):
        own = vectors[matrix_of == index].T
        errors = products[matrix_of == index].T - matrix @ own
        half = (errors - own @ (own.conj().T @ errors) / 2) @ own.conj().T
        matrix += half + half.conj().T


def _classify(variances: Array | None, shape: tuple[int, int]) -> tuple[Array, Array | None]:
    """Each sample's class, and the classes' variances if there are so few that each has its own.

    Otherwise the classes have equal widths on a logarithmic scale.
    """
    rows, columns = shape
    if variances is None:
        return np.zeros(rows, np.uint8), None
    # The moments take at most a twentieth of the memory of X, or else a megabyte.
    limit = min(max(rows // (20 * columns), 2**17 // columns**2, 2), _MAX_CLASSES)
    levels = np.unique(variances[:: rows // 1000 + 1])  # sorting them all would cost more than a pass
    if len(levels) <= limit:
        labels = np.searchsorted(levels[:-1], variances)
        if (levels[labels] == variances).all():
            return labels.astype(np.uint8), levels
    logs = np.log(np.maximum(variances, np.finfo(float).tiny))
    logs -= logs.min()
    return np.minimum(logs * (limit / (logs.max() or 1)), limit - 1).astype(np.uint8), None


def _centred(moments: Array, mean: Array) -> Array:
    """Σ w (y − mean)(y − mean)ᴴ, for weights that sum to 1."""
    own_mean = moments[-1]
    sides = np.array([own_mean, own_mean - mean])
    return moments[:-1] - (sides.T * [1, -1]) @ sides.conj()
