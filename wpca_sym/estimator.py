"""`weighted_pca` as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.extras import require
from wpca_sym.pca import weighted_pca
from wpca_sym.pca.samples import is_dask

require("sklearn", extra="sklearn")

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, validate_data  # noqa: E402


class WeightedPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """PCA that weights each sample by its noise, and predicts how well it recovers each component.

    Args:
        n_components: how many components to keep. "auto" keeps those that stand clear of the noise, a share
            such as 0.9 keeps enough to explain that much of the variance, and None keeps all.
        weighting: "optimal", "inverse_variance", "uniform", "cleanest" or "likelihood".
        signal_variance: each component's variance, largest first. By default they are estimated.
        center: whether to subtract a weighted mean.

    Attributes:
        components_, mean_, explained_variance_, explained_variance_ratio_, singular_values_: as in
            scikit-learn's PCA, with the samples weighted.
        n_components_, n_samples_, n_features_in_, feature_names_in_: as in scikit-learn's PCA.
        noise_variance_: each training sample's noise variance, as given or estimated.
        signal_variance_: each component's variance without the noise.
        fit_: the whole `wpca_sym.pca.Fit`, which also compares the weightings.
    """

    def __init__(
        self,
        n_components: int | float | str | None = None,
        weighting: str = "optimal",
        *,
        signal_variance: Any = None,
        center: bool = True,
    ) -> None:
        self.n_components = n_components
        self.weighting = weighting
        self.signal_variance = signal_variance
        self.center = center

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        noise_variance: Any = None,
        noise_groups: Any = None,
        weights: Any = None,
    ) -> Self:
        """Fit the components. `y` is ignored, and the other arguments are those of `weighted_pca`."""
        self.fit_ = fit = weighted_pca(
            self._validated(X, reset=True),
            self.n_components,
            self.weighting,
            noise_variance=noise_variance,
            noise_groups=noise_groups,
            signal_variance=self.signal_variance,
            weights=weights,
            center=self.center,
        )
        self.n_components_ = self._n_features_out = len(fit.components)
        self.n_samples_ = len(fit.noise_variance)
        self.components_ = fit.components
        self.mean_ = fit.mean
        self.noise_variance_ = fit.noise_variance
        self.signal_variance_ = fit.signal_variance
        self.explained_variance_ = fit.explained_variance
        self.explained_variance_ratio_ = fit.explained_variance_ratio
        self.singular_values_ = np.sqrt(fit.explained_variance) * (self.n_samples_ - bool(self.center)) ** 0.5
        return self

    @property
    def predicted_recovery_(self) -> NDArray[np.float64]:
        """The predicted squared cosine between each component and the true one."""
        check_is_fitted(self)
        return self.fit_.predicted_recovery

    def transform(self, X: Any) -> Any:
        """The scores of the rows of X."""
        check_is_fitted(self)
        return self.fit_.transform(self._validated(X, reset=False))

    def inverse_transform(self, X: Any) -> Any:
        """The points that have the scores X."""
        check_is_fitted(self)
        return self.fit_.inverse_transform(X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _validated(self, X: Any, *, reset: bool) -> Any:
        """Leave the cells to `weighted_pca`, whose errors name the row and column."""
        # check_array would load a Dask array whole, and drop a mask.
        is_special = is_dask(X) or isinstance(X, np.ma.MaskedArray)
        if is_special and X.dtype.kind == "c":
            raise ValueError("Complex data not supported; wpca_sym.pca.weighted_pca takes it")
        array = X if is_special else check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return array
