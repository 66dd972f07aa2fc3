"""Weighted PCA as users write it: sound routines, and one with a switch for each planted bug."""

import numpy as np


def _centred(X, weights, center):
    return X - np.average(X, axis=0, weights=weights) if center else X


def by_svd(*, X, weights, n_components, center=True):
    roots = np.sqrt(weights)[:, None]
    # Scaling before subtracting is less accurate, but still backward stable.
    rows = roots * X - center * roots * np.average(X, axis=0, weights=weights)
    return np.linalg.svd(rows, full_matrices=False).Vh[:n_components]


def by_covariance(*, X, weights, n_components, center=True):
    Y = _centred(X, weights, center)
    return np.linalg.eigh(Y.T * weights @ Y.conj()).eigenvectors.T[::-1][:n_components]


def by_gram_matrix(*, X, weights, n_components, center=True):
    """One step of subspace iteration and a QR complete the basis beyond the rank."""
    Z = np.sqrt(weights)[:, None] * _centred(X, weights, center)
    scores = np.linalg.eigh(Z @ Z.conj().T).eigenvectors[:, ::-1][:, :n_components]
    return np.linalg.qr(Z.T @ scores.conj()).Q.T


SOUND = [by_svd, by_covariance, by_gram_matrix]


def planted(*, X, weights, n_components, bug):
    k, w = n_components, weights
    if bug == "samples in columns":
        X, w = X.T, np.ones(X.shape[1])
    if bug == "the paper's layout":
        return by_svd(X=X.T, weights=w, n_components=k).T
    X = {
        "single precision": lambda: X.astype(np.float32),
        "standardised": lambda: X / (X.std(axis=0) + 1e-300),
        "first 64 rows": lambda: X * (np.arange(len(X)) < 64)[:, None],
        "first 100 columns": lambda: X * (np.arange(X.shape[1]) < 100),
    }.get(bug, lambda: X)()
    w = {
        "w for its root everywhere": lambda: w**2,
        "weights ignored": lambda: np.ones_like(w),
        "weights inverted": lambda: 1 / np.where(w > 0, w, np.inf),
        "zero weights replaced": lambda: np.where(w > 0, w, 1e-6),
        "absolute weight floor": lambda: np.where(w > 0, np.maximum(w, 1e-20), 0),
        "light rows dropped": lambda: w * (w > 1e-9 * w.max()),
    }.get(bug, lambda: w)()
    mean = {
        "unweighted mean": X.mean(axis=0),
        "unweighted mean and w for its root": X.mean(axis=0),
        "no centring": 0,
        "weighted before centring": 0,
        "mean over n": w @ X / len(X),
        "mean of each sample": X.mean(axis=1, keepdims=True),
    }.get(bug, w @ X / w.sum())
    power = {"w for its root": 1, "unweighted mean and w for its root": 1, "root for w": 0.25}.get(bug, 0.5)
    Z = w[:, None] ** power * (X - mean)
    if bug == "weighted before centring":
        Z = Z - Z.mean(axis=0)
    C = X.T * w @ X.conj() - w.sum() * np.outer(mean, mean.conj()) if bug == "one pass" else Z.T @ Z.conj()
    if bug == "small entries cut":
        C = C * (abs(C) > 1e-30)
    if bug == "power iteration":
        vectors = np.linalg.qr(np.random.default_rng(0).normal(size=(len(C), k))).Q
        for _ in range(300):
            vectors = np.linalg.qr(C @ vectors).Q
        return vectors.T
    if bug == "sketch":
        basis = np.linalg.qr(C @ np.random.default_rng(0).normal(size=(len(C), k + 10))).Q
        return (basis @ np.linalg.eigh(basis.T @ C @ basis).eigenvectors).T[::-1][:k]
    if bug == "divided by singular values":
        values, scores = np.linalg.eigh(Z @ Z.T)
        return (scores.T @ Z / np.sqrt(values)[:, None])[::-1][:k]
    values, vectors = np.linalg.eigh(C)
    right = vectors.T[::-1][:k]
    return {
        "smallest first": vectors.T[:k],
        "leading ones ascending": vectors.T[-k:],
        "unsorted": np.roll(right, 1, axis=0),
        "components in columns": right.T,
        "rows of the eigenvectors": vectors[:, ::-1][:k],
        "loadings": right * np.sqrt(abs(values[::-1][:k, None])),
        "conjugated": right.conj(),
        "off by 1e-8": right + 1e-8 * np.roll(right, 1, axis=1),
    }.get(bug, right)


DIAGNOSED_BUGS = {
    "w for its root": ["multiplied by w where sqrt(w) is meant"],
    "w for its root everywhere": ["multiplied by w where sqrt(w) is meant"],
    "root for w": ["sqrt(w) where w is meant"],
    "weights ignored": ["ignores the weights"],
    "weights inverted": ["weights are inverted"],
    "unweighted mean": ["mean is unweighted"],
    "unweighted mean and w for its root": ["weights are squared", "mean is unweighted"],
    "no centring": ["not centred"],
    "weighted before centring": ["weighted first and centred afterwards"],
    "mean over n": ["mean is divided by n"],
    "mean of each sample": ["rows for columns: each sample's own mean"],
    "samples in columns": ["rows for columns: the samples"],
    "the paper's layout": ["rows for columns: the samples"],
    "components in columns": ["rows for columns: the components"],
    "rows of the eigenvectors": ["rows for columns: rows of the matrix"],
    "smallest first": ["ascending order"],
    "leading ones ascending": ["ascending order"],
    "unsorted": ["not sorted"],
    "loadings": ["not scaled to length 1"],
    "one pass": ["cancellation from centring after the product"],
    "single precision": ["single precision"],
    "off by 1e-8": ["a few digits only"],
    "zero weights replaced": ["rows of weight 0"],
    "absolute weight floor": ["absolute threshold"],
    "small entries cut": ["absolute threshold"],
}
OTHER_BUGS = [
    "standardised",
    "first 64 rows",
    "first 100 columns",
    "light rows dropped",
    "power iteration",
    "sketch",
    "divided by singular values",
]
