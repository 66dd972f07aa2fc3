"""Eigenvectors from the whole d × d covariances, which is the quickest way for few columns.

One pass sums y yᴴ within classes of samples that have about the same noise. Every weighting that is
constant on the classes is then a sum of those matrices. One that is nearly constant starts from that sum,
and a few cheap passes correct it.
"""

import numpy as np

from wpca_sym.pca.frames import Accuracy, Chooser, Eigenpairs, distance
from wpca_sym.pca.products import Array
from wpca_sym.pca.samples import Samples

_MAX_CLASSES = 24
_NEARLY_CONSTANT = 0.15
_MAX_CORRECTIONS = 8
_ROWS_FOR_CORRECTIONS = 25  # for each column; with fewer, a pass for each weighting is quicker


class Dense:
    def __init__(self, samples: Samples, weights: Array, variances: Array | None) -> None:
        """Prepare for weightings that are `weights` times a function of `variances`."""
        self._samples, self._weights = samples, weights
        self._labels = None if variances is None else _classify(variances, samples.shape)
        self._masses = self._by_class(weights)
        self._moments = samples.moments(weights, self._labels, len(self._masses))

    def mean(self) -> Array:
        """The mean under the weights that it was prepared with."""
        return self._moments[:, -1].sum(axis=0)

    def covers(self, weights: Array) -> bool:
        """Whether the covariance with these weights is known without another pass."""
        return self._fit(weights)[1] == 0

    def covariance(self, weights: Array, mean: Array) -> Array:
        factors, misfit = self._fit(weights)
        return self._exact(weights, mean) if misfit else self._combined(factors, mean)

    def solve(
        self, weights: Array, owners: Array, mean: Array, choose: Chooser, accuracy: Accuracy
    ) -> Eigenpairs:
        if self._labels is None and len(weights) > 1:
            return choose(np.array([self._exact(row, mean) for row in weights]), owners)
        factors, misfits = zip(*map(self._fit, weights), strict=True)
        if max(misfits) <= (0 if self._labels is None else _NEARLY_CONSTANT):
            matrices = np.array([self._combined(row, mean) for row in factors])
            pairs = choose(matrices, owners)
            if not any(misfits):
                return pairs
            last_change = 1.0  # the first correction shrinks the error by about its own size
            for _ in range(_MAX_CORRECTIONS):
                self._correct(matrices, weights, owners, mean, pairs.vectors)
                before, pairs = pairs, choose(matrices, owners)
                wanted = pairs.values >= accuracy.noise_limit
                change = distance(before.vectors[wanted], pairs.vectors[wanted])
                # Errors fall by a steady factor, so the next change is about change² / last_change.
                if change**2 <= accuracy.tolerance * max(last_change, change):
                    return pairs
                last_change = change
        return choose(np.array([self.covariance(row, mean) for row in weights]), owners)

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

    def _correct(self, matrices: Array, weights: Array, owners: Array, mean: Array, vectors: Array) -> None:
        """Change each matrix as little as makes it exact on its own vectors."""
        images = self._samples.images(vectors, weights, owners, mean)
        for owner, matrix in enumerate(matrices):
            own = vectors[owners == owner].T
            errors = images[owners == owner].T - matrix @ own
            half = (errors - own @ (own.conj().T @ errors) / 2) @ own.conj().T
            matrix += half + half.conj().T


def class_limit(shape: tuple[int, int]) -> int:
    """How many d × d matrices are small beside X."""
    return min(max(shape[0] // (20 * shape[1]), 2**17 // shape[1] ** 2, 2), _MAX_CLASSES)


def shares_one_pass(variances: Array, shape: tuple[int, int]) -> bool:
    """Whether one pass looks like serving every weighting that is a function of `variances`."""
    return shape[0] >= _ROWS_FOR_CORRECTIONS * shape[1] or len(_some_values(variances)) <= class_limit(shape)


def _some_values(variances: Array) -> Array:
    return np.unique(variances[:: len(variances) // 1000 + 1])


def _classify(variances: Array, shape: tuple[int, int]) -> Array | None:
    """A class for each value if they are few, and else classes of equal width on a logarithmic scale."""
    limit = class_limit(shape)
    values = _some_values(variances)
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
