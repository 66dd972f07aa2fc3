"""Eigenvectors from the whole d × d covariances, which is the quickest way for few columns.

One pass sums y yᴴ within classes of samples that have about the same noise. Every weighting that is
constant on the classes is then a sum of those matrices. One that is nearly constant starts from that sum,
and a few cheap passes correct it.
"""

import numpy as np

from wpca_sym.pca.eigen.frames import Eigenpairs, Eigenproblem, distance
from wpca_sym.pca.eigen.space import WhitenedSpace
from wpca_sym.pca.samples import Array, Samples

_MAX_CLASSES = 24
_NEARLY_CONSTANT = 0.15  # the share of the weight that the classes may misplace
_NARROW = 1.03  # the mean of a class's variances over their harmonic mean
_MAX_CORRECTIONS = 8
_ROWS_FOR_CORRECTIONS = 25  # for each column; with fewer, a pass for each weighting is quicker


class ClassMoments:
    def __init__(self, samples: Samples, weights: Array, variances: Array | None) -> None:
        """Prepare for weightings that are `weights` times a function of `variances`."""
        self._samples, self._weights = samples, weights
        self._labels = None if variances is None else _classify(variances, samples.shape)
        self._masses = self._by_class(weights)
        self._moments = samples.moments(weights, self._labels, len(self._masses))
        self.mean = self._moments[:, -1].sum(axis=0)
        self.diagonal = np.einsum("cii->i", self._moments[:, :-1]).real

    def nearest(self, weights: Array) -> Array:
        """The closest weights that the classes hold exactly, unless those are not close."""
        if self._labels is None:
            return weights
        factors, misfit = self._fit(weights)
        return self._weights * factors.take(self._labels) if misfit <= _NEARLY_CONSTANT else weights

    def on(self, vectors: Array, mean: Array, variances: Array, shares: Array) -> tuple[Array, ...] | None:
        """See `WeightedCovariance.by_class`."""
        if self._labels is None:
            return None
        counts, totals = (self._by_class(values) for values in (shares, self._weights * variances))
        kept = (self._masses > 0) & (counts > 0)
        noise = totals[kept] / self._masses[kept]
        if (
            not np.array_equal(kept, counts > 0)
            or (self._by_class(shares * variances)[kept] > _NARROW * noise * counts[kept]).any()
        ):
            return None
        moments = self._moments[kept] / self._masses[kept, None, None]
        sums = (moments[:, -1] - mean) @ vectors.conj().T
        products = np.array([vectors.conj() @ _centred(each, mean) @ vectors.T for each in moments])
        return counts[kept], noise, sums * counts[kept, None], products * counts[kept, None, None]

    def covariance(self, weights: Array, mean: Array) -> Array:
        factors, misfit = self._fit(weights)
        return self._exact(weights, mean) if misfit else self._combined(factors, mean)

    def solve(self, space: WhitenedSpace, mean: Array, weights: Array, problem: Eigenproblem) -> Eigenpairs:
        """`mean` is not stretched."""
        whitening = np.multiply.outer(space.whitening, space.whitening)
        factors, misfits = zip(*map(self._fit, weights), strict=True)
        if max(misfits) <= (0 if self._labels is None else _NEARLY_CONSTANT):
            matrices = np.array([self._combined(row, mean) * whitening for row in factors])
            pairs = problem.answer(matrices)
            if not any(misfits):
                return pairs
            last_change = 1.0  # the first correction shrinks the error by about its own size
            for _ in range(_MAX_CORRECTIONS):
                images = self._images(pairs.vectors * space.whitening, weights, problem.matrix_of, mean)
                _correct(matrices, problem.matrix_of, pairs.vectors, images * space.whitening)
                before, pairs = pairs, problem.answer(matrices)
                wanted = np.flatnonzero((pairs.values >= problem.noise_limit)[: problem.wanted])
                change = distance(before.vectors[wanted], pairs.vectors[wanted])
                # Errors fall by a steady factor, so the next change is about change² / last_change.
                if change**2 <= max(problem.tolerance, 16 * self._samples.epsilon) * max(last_change, change):
                    return pairs
                last_change = change
        return problem.answer(np.array([self.covariance(row, mean) * whitening for row in weights]))

    def _by_class(self, weights: Array) -> Array:
        return weights.sum(keepdims=True) if self._labels is None else np.bincount(self._labels, weights)

    def _fit(self, weights: Array) -> tuple[Array, float]:
        """The factor for each class that comes closest to `weights`, and the share of weight it misplaces."""
        if np.may_share_memory(weights, self._weights):
            return np.ones(len(self._masses)), 0.0
        factors = self._by_class(weights) / np.where(self._masses > 0, self._masses, 1)
        fitted = self._weights * (factors if self._labels is None else factors.take(self._labels))
        errors = np.abs(fitted - weights, out=fitted)
        return factors, 0.0 if (errors <= 1e-11 * weights).all() else float(errors.sum())

    def _combined(self, factors: Array, mean: Array) -> Array:
        return _centred((factors @ self._moments.reshape(len(factors), -1)).reshape(-1, len(mean)), mean)

    def _exact(self, weights: Array, mean: Array) -> Array:
        return _centred(self._samples.moments(weights, None, 1)[0], mean)

    def _images(self, vectors: Array, weights: Array, matrix_of: Array, mean: Array) -> Array:
        """Σ w (y − mean)(y − mean)ᴴ u for each vector u with its owner's weights, in one pass."""
        columns = vectors.conj().T.astype(self._samples.dtype, order="C")
        offsets = (mean @ columns)[:, None].astype(columns.dtype)

        def sums(block: Array, part: Array) -> Array:
            scores = np.subtract((block @ columns).T, offsets, order="C").conj()
            scores *= part[matrix_of]
            return np.column_stack([scores @ block, scores.sum(axis=1)])

        totals = self._samples.total(sums, weights)
        return totals[:, :-1] - totals[:, -1:] * mean


def _correct(matrices: Array, matrix_of: Array, vectors: Array, images: Array) -> None:
    """Change each matrix as little as makes it exact on its own vectors."""
    for owner, matrix in enumerate(matrices):
        own = vectors[matrix_of == owner].T
        errors = images[matrix_of == owner].T - matrix @ own
        half = (errors - own @ (own.conj().T @ errors) / 2) @ own.conj().T
        matrix += half + half.conj().T


def _classify(variances: Array, shape: tuple[int, int]) -> Array | None:
    """A class for each value if they are few, and else classes of equal width on a logarithmic scale."""
    limit = min(max(shape[0] // (20 * shape[1]), 2**17 // shape[1] ** 2, 2), _MAX_CLASSES)  # small beside X
    values = np.unique(variances[:: len(variances) // 1000 + 1])
    if len(values) <= limit:
        labels = np.searchsorted(values[:-1], variances)
        if (values[labels] == variances).all():
            return labels.astype(np.uint8)
    if len(variances) < _ROWS_FOR_CORRECTIONS * shape[1]:
        return None
    logs = np.log(np.maximum(variances, np.finfo(float).tiny))
    logs -= logs.min()
    return np.minimum(logs * (limit / (logs.max() or 1)), limit - 1).astype(np.uint8)


def _centred(moments: Array, mean: Array) -> Array:
    """Σ w (y − mean)(y − mean)ᴴ, for weights that sum to 1."""
    own_mean = moments[-1]
    sides = np.array([own_mean, own_mean - mean])
    return moments[:-1] - (sides.T * [1, -1]) @ sides.conj()
