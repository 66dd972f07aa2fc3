"""Data from the model, and weighted PCA done the slow and obvious way."""

from typing import NamedTuple

import numpy as np

# One shape for each method: whole covariances, a Krylov subspace, and the span of the rows.
TALL, SQUARE, WIDE = (1500, 30), (450, 420), (50, 800)
SHAPES = [TALL, SQUARE, WIDE]


class Data(NamedTuple):
    X: np.ndarray
    components: np.ndarray
    noise: np.ndarray
    signals: np.ndarray
    signal: np.ndarray

    def recovery(self, fit):
        """Each component's squared cosine with the true one, or 0 if it was not found."""
        found = fit.components[: len(self.components)]
        cosines = np.abs(np.vecdot(found, self.components[: len(found)])) ** 2
        return np.pad(cosines, (0, len(self.components) - len(found)))

    def overlap(self, fit):
        """The mean squared cosine between the true and the fitted subspace."""
        fitted = fit.components[:, : self.components.shape[1]]
        return np.sum(np.abs(fitted.conj() @ self.components.T) ** 2) / len(self.components)


def draw(shape, signals=(60, 30, 15), noise="two", *, columns_noise=1.0, is_complex=False, seed=0):
    """Signals grow with d/n, so that they stay above the threshold in wide data."""
    rng = np.random.default_rng(seed)
    rows, columns = shape

    def normal(*size):
        real = rng.standard_normal(size)
        return (real + 1j * rng.standard_normal(size)) / 2**0.5 if is_complex else real

    if isinstance(noise, str):
        noise = np.where(np.arange(rows) % 4, 4.0, 0.5) if noise == "two" else rng.lognormal(size=rows)
    signals = np.array(signals, float) * max(1, columns / rows / 2)
    components = np.linalg.qr(normal(columns, len(signals))).Q.T
    signal = normal(rows, len(signals)) * signals**0.5 @ components
    return Data(
        signal + normal(*shape) * (noise[:, None] * columns_noise) ** 0.5, components, noise, signals, signal
    )


def dense_eigenpairs(X, weights, mean):
    """All eigenvalues and eigenvectors of the weighted covariance, from one SVD."""
    _, singular_values, vectors = np.linalg.svd((X - mean) * (weights / weights.sum())[:, None] ** 0.5, False)
    return singular_values**2, vectors


def dense_optimal(X, noise, signals, center=True):
    mean = np.average(X, axis=0, weights=1 / noise) if center else 0
    vectors = [
        dense_eigenpairs(X, 1 / (noise * (signal + noise)), mean)[1][i] for i, signal in enumerate(signals)
    ]
    return np.linalg.qr(np.transpose(vectors)).Q.T


def largest_sine(first, second):
    return np.linalg.norm(second - np.vecdot(first, second)[:, None] * first, axis=1).max()


def subspace_sine(first, second):
    """The sine of the largest angle between the spans of two sets of orthonormal vectors."""
    return np.linalg.norm(second - second @ first.conj().T @ first, 2)


def assert_orthonormal(vectors, tolerance=1e-12):
    np.testing.assert_allclose(vectors @ vectors.conj().T, np.eye(len(vectors)), atol=tolerance)
