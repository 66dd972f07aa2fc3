"""`weighted_pca` as a scikit-learn transformer."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from wpca_sym._support.containers import unpack
from wpca_sym._support.extras import require
from wpca_sym.pca import weighted_pca
from wpca_sym.pca.arguments import DataMatrix, FitWeighting
from wpca_sym.pca.samples import Array, is_dask

require("sklearn", extra="sklearn")

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin  # noqa: E402
from sklearn.utils import Tags  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, validate_data  # noqa: E402


class WeightedPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """PCA that weights each sample by its noise, and predicts how well it recovers each component.

    Args:
        n_components: how many components to keep. "auto" keeps those that stand clear of the noise, a share
            such as 0.9 keeps enough to explain that much of the variance, and None keeps all.
        weighting: "optimal", "inverse_variance", "uniform", "cleanest", "likelihood", or a function of the
            noise variance.
        signal_variance: each component's variance, largest first. By default they are estimated.
        center: whether to subtract a weighted mean.
        whiten: whether to divide the scores by the root of `explained_variance_`.
        with_predictions: whether to prepare the predicted recovery, which can cost a pass over X.

    Attributes:
        components_, mean_, explained_variance_, explained_variance_ratio_, singular_values_: as in
            scikit-learn's PCA, with the samples weighted.
        n_components_, n_samples_, n_features_in_, feature_names_in_: as in scikit-learn's PCA.
        noise_variance_: each training sample's noise variance, as given or estimated.
        column_noise_: each column's factor on that variance.
        signal_variance_: each component's variance without the noise.
        fit_: the whole `wpca_sym.pca.Fit`, which also compares the weightings and checks the model.

    >>> X = np.random.default_rng(0).normal(size=(500, 10)) + np.linspace(-3, 3, 500)[:, None]
    >>> X[0, 0] = np.nan
    >>> WeightedPCA("auto").fit_transform(X).shape
    (500, 1)
    """

    # A pipeline calls `fit_transform`, for which scikit-learn wants `fit` and `transform` to ask alike.
    __metadata_request__fit: ClassVar = {"noise_variance": True}
    __metadata_request__transform: ClassVar = {"noise_variance": True}
    __metadata_request__score: ClassVar = {"noise_variance": True}

    def __init__(
        self,
        n_components: int | float | str | None = None,
        weighting: FitWeighting = "optimal",
        *,
        signal_variance: ArrayLike | None = None,
        center: bool = True,
        whiten: bool = False,
        with_predictions: bool = True,
    ) -> None:
        self.n_components = n_components
        self.weighting = weighting
        self.signal_variance = signal_variance
        self.center = center
        self.whiten = whiten
        self.with_predictions = with_predictions

    def fit(
        self,
        X: DataMatrix,
        y: object = None,
        *,
        noise_variance: DataMatrix | None = None,
        noise_groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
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
            predict=self.with_predictions,
        )
        self.n_components_ = self._n_features_out = len(fit.components)
        self.n_samples_ = len(fit.noise_variance)
        self.components_ = fit.components
        self.mean_ = fit.mean
        self.noise_variance_ = fit.noise_variance
        self.column_noise_ = fit.column_noise
        self.signal_variance_ = fit.signal_variance
        self.explained_variance_ = fit.explained_variance
        self.explained_variance_ratio_ = fit.explained_variance_ratio
        self.singular_values_ = np.sqrt(fit.explained_variance) * (self.n_samples_ - bool(self.center)) ** 0.5
        return self

    @property
    def predicted_recovery_(self) -> Array:
        """The predicted squared cosine between each component and the true one."""
        check_is_fitted(self)
        try:
            return self.fit_.predicted_recovery
        except ValueError:  # scikit-learn looks through the fitted attributes with `hasattr`
            raise AttributeError("predicted_recovery_ needs a fit with with_predictions=True") from None

    def fit_transform(self, X: DataMatrix, y: object = None, **known: DataMatrix | None) -> Array:
        """Fit with the arguments of `fit`, and give the scores that `transform(X)` then gives."""
        return self.fit(X, y, **known).transform(X)

    def transform(self, X: DataMatrix, noise_variance: DataMatrix | None = None) -> Array:
        """The scores of the rows of X. Gaps, and cells whose variance is infinite, are filled first."""
        check_is_fitted(self)
        scores = self.fit_.transform(self._validated(X, reset=False), noise_variance)
        return scores / self._spreads().astype(scores.dtype) if self.whiten else scores

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The points that have the scores X."""
        check_is_fitted(self)
        scores: Any = X if is_dask(X) else np.asarray(unpack(X, "X").filled(np.nan))
        is_whitened = self.whiten and scores.shape[-1:] == (self.n_components_,)
        return self.fit_.inverse_transform(scores * self._spreads() if is_whitened else scores)

    def denoise(
        self, X: DataMatrix, noise_variance: DataMatrix | None = None, *, return_std: bool = False
    ) -> Array | tuple[Array, Array]:
        """The best estimate of each sample's signal, with the gaps filled. See `wpca_sym.pca.Fit.denoise`."""
        check_is_fitted(self)
        table = self._validated(X, reset=False)
        return self.fit_.denoise(table, noise_variance, return_std=return_std)  # type: ignore[call-overload]

    def score_samples(self, X: DataMatrix, noise_variance: DataMatrix | None = None) -> Array:
        """The log-likelihood of each sample. Its noise variance is unknown unless it is given."""
        check_is_fitted(self)
        return self.fit_.score_samples(self._validated(X, reset=False), noise_variance)

    def score(self, X: DataMatrix, y: object = None, noise_variance: DataMatrix | None = None) -> float:
        """The mean log-likelihood of the samples."""
        return float(self.score_samples(X, noise_variance).mean())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _spreads(self) -> Array:
        """A component without variance is left as it is."""
        variances = self.explained_variance_
        return np.sqrt(np.where(variances > 0, variances, 1)).astype(self.components_.dtype)

    def _validated(self, X: Any, *, reset: bool) -> Any:
        """Leave the cells to `weighted_pca`, whose errors name the row and column."""
        contents = unpack(X, "X")
        values = contents.values
        if not (is_dask(values) or isinstance(values, np.memmap)):  # check_array would load these whole
            values = check_array(
                values, accept_sparse="csr", dtype=None, ensure_all_finite=False, estimator=self
            )
        elif values.dtype.kind == "c":
            raise ValueError("Complex data not supported; wpca_sym.pca.weighted_pca takes it")
        validate_data(
            self, values if contents.frame is None else contents.frame, reset=reset, skip_check_array=True
        )
        return replace(contents, values=values)
