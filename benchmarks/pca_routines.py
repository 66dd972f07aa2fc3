"""Weighted PCA by other libraries and by our fit, each as `testing.check_pca` calls it."""

from functools import partial
from unittest import mock

import numpy as np
import scipy.linalg
from sklearn.decomposition import PCA
from sklearn.utils import check_array
from statsmodels.stats.weightstats import DescrStatsW

from wpca_sym.pca import weighted_pca


def with_our_fit(*, X, weights, n_components):
    fit = weighted_pca(X, n_components, weights=weights)
    return fit.components, fit.explained_variance


def _leading(covariance, count):
    values, vectors = np.linalg.eigh(covariance)
    return vectors.T[::-1][:count], values[::-1][:count]


def with_numpy(*, X, weights, n_components):
    return _leading(np.cov(X, rowvar=False, aweights=weights), n_components)


def with_statsmodels(*, X, weights, n_components):
    return _leading(DescrStatsW(X, weights=weights).cov, n_components)


def with_sklearn(*, X, weights, n_components, solver):
    fit = PCA(n_components, svd_solver=solver, random_state=0).fit(X.repeat(weights.astype(int), axis=0))
    return fit.components_, fit.explained_variance_


def with_wpca(*, X, weights, n_components):
    """Its weights are 1/σ for each cell. SciPy and scikit-learn have renamed two keywords that it uses."""
    import wpca

    def renamed_check(array, force_all_finite=True):
        return check_array(array, ensure_all_finite=force_all_finite)

    def renamed_eigh(matrix, eigvals):
        return scipy.linalg.eigh(matrix, subset_by_index=eigvals)

    with (
        mock.patch("wpca.utils.check_array", renamed_check),
        mock.patch("wpca.wpca.linalg", mock.Mock(eigh=renamed_eigh)),
    ):
        fit = wpca.WPCA(n_components).fit(X, weights=np.sqrt(weights)[:, None] * np.ones_like(X))
    return fit.components_, fit.explained_variance_


ROUTINES = {
    "`weighted_pca`": (with_our_fit, "real"),
    "`numpy.cov` and `eigh`": (with_numpy, "real"),
    "statsmodels' `DescrStatsW` and `eigh`": (with_statsmodels, "real"),
    **{
        f"scikit-learn's `PCA`, `{solver}`": (partial(with_sklearn, solver=solver), "whole")
        for solver in ("full", "arpack", "randomized", "covariance_eigh", "auto")
    },
    "`wpca.WPCA`": (with_wpca, "real"),
    "`wpca.WPCA`, equal weights": (with_wpca, "equal"),
}
"""By label, the routine and the kind of weights that it is given."""
