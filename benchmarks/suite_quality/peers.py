"""Other ways to fill gaps. Each takes X with NaNs and a number of components, and estimates every cell."""

import warnings

import numpy as np
from sklearn.decomposition import FactorAnalysis
from sklearn.utils.extmath import randomized_svd

FILLING_ROUNDS = 20
VBPCA_ITERATIONS = 200


def hide(rng, X, share=0.15):
    """A random share of the seen cells. No row or column loses all that it has."""
    seen = ~np.isnan(X)
    hidden = seen & (rng.random(X.shape) < share)
    hidden &= (seen & ~hidden).any(axis=1, keepdims=True)
    return hidden & (seen & ~hidden).any(axis=0)


def error_on(hidden, estimate, X):
    return np.sqrt(np.mean((estimate - X)[hidden] ** 2))


def filled_by_pca(X, count):
    """Start from the column means, then replace the gaps by the rank-`count` approximation, over and over."""
    gaps = np.isnan(X)
    filled = np.where(gaps, np.nanmean(X, axis=0), X)
    for _ in range(FILLING_ROUNDS):
        mean = filled.mean(axis=0)
        left, values, right = randomized_svd(filled - mean, count, n_iter=2, random_state=0)
        filled = np.where(gaps, mean + left * values @ right, X)
    return filled


def factor_analysis(X, count):
    """scikit-learn's model of PCA-filled data, then each row's conditional mean given its seen cells."""
    with warnings.catch_warnings(action="ignore"):
        model = FactorAnalysis(count, max_iter=200).fit(filled_by_pca(X, count))
    loadings, estimate = model.components_, np.empty_like(X)
    for index, row in enumerate(X - model.mean_):
        seen = ~np.isnan(row)
        weighted = loadings[:, seen] / model.noise_variance_[seen]
        scores = np.linalg.solve(np.eye(count) + weighted @ loadings[:, seen].T, weighted @ row[seen])
        estimate[index] = model.mean_ + scores @ loadings
    return estimate


def vbpca(X, count):
    """vbpca-py. Its priors suit numbers near 1, so X is centred and divided by one scale."""
    from vbpca_py import VBPCA

    mean = np.nanmean(X, axis=0)
    scale = np.nanstd(X - mean)
    model = VBPCA(count, maxiters=VBPCA_ITERATIONS, random_state=0, num_cpu=1)
    with warnings.catch_warnings(action="ignore"):
        model.fit((X - mean) / scale)
    return mean + scale * (model.mean_ + model.scores_ @ model.components_)
