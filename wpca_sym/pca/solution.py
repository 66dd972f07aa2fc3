"""The result of either method of fitting, in the survey's units. What it implies is found on first use."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wpca_sym.pca.forecast import Forecast
from wpca_sym.pca.noise.bulk import Bulk, Extent
from wpca_sym.pca.posterior import Denoiser
from wpca_sym.pca.samples import Array, squared
from wpca_sym.pca.weighting import optimal_weights


@dataclass(eq=False)
class Solution:
    """A fit of k components. It holds no reference to X, and can be pickled.

    Attributes:
        components, signals, explained: orthonormal rows, each with its signal variance and its whole
            variance.
        mean, mean_weights, total_variance: the weights sum to 1, and the variances are taken with them.
        variances, column_noise: the noise variance of a cell is its row's times its column's.
        weighted_as: the variance of the complete row that each row is weighted as.
        tuned_for: the signal variance in each component's optimal weights, or None for the mean's weights.
        bulk_variances, bulk_shift: the noise that each row adds to `explained`, and what gaps add to all of
            it.
        predictor: makes the forecast for so many components. It is None without predictions, and after use.
        denoiser: makes the denoiser of a solution.
    """

    extent: Extent
    components: Array
    signals: Array
    explained: Array
    total_variance: float
    mean: Array
    mean_weights: Array
    variances: Array
    column_noise: Array
    weighted_as: Array
    tuned_for: Array | None
    bulk_variances: Array
    bulk_shift: float
    predictor: Callable[[int], Forecast] | None
    denoiser: Callable[["Solution"], Denoiser]

    @cached_property
    def forecast(self) -> Forecast:
        if self.predictor is None:
            raise ValueError("this fit was made with predict=False; fit again without it")
        forecast = self.predictor(len(self.signals))
        self.predictor = None  # it holds several numbers for each row and component
        return forecast

    @property
    def has_predictions(self) -> bool:
        return self.predictor is not None or "forecast" in vars(self)

    @property
    def weights(self) -> Array:
        """A row for each component, or one for all."""
        if self.tuned_for is None:
            return self.mean_weights[None]
        return optimal_weights(self.weighted_as, self.extent.shares, self.tuned_for)

    @property
    def unbiased(self) -> float:
        """n/(n − 1) if a mean is subtracted, for the n samples that have weight."""
        rows = int(np.count_nonzero(self.mean_weights))
        return rows / max(rows - self.extent.center, 1)

    @cached_property
    def bulk_edge(self) -> float:
        return Bulk(self.extent, self.mean_weights, self.bulk_variances).edge + self.bulk_shift

    @property
    def explained_ratios(self) -> Array:
        return self.explained / (max(self.total_variance, self.explained.sum()) or 1)

    def likelihood_model(self) -> Denoiser:
        """The denoiser, plus the components that lie in the noise, with the variance they seem to have.

        Held-out data do not show that variance, so their likelihood falls if too many components are kept.
        """
        model, in_noise = self.denoiser(self), self.signals == 0
        level = self.mean_weights @ self.bulk_variances / self.unbiased + self.bulk_shift
        noise_along = level / (squared(self.components) @ (1 / model.column_noise))
        claims = np.sqrt(np.maximum(self.explained - noise_along, 0))[:, None] * self.components
        return model._replace(loadings=np.vstack([model.loadings, claims[in_noise]]))

    def explaining(self, share: float) -> "Solution":
        """With only the first components that explain more than this share of the variance."""
        kept = slice(int(np.searchsorted(self.explained_ratios.cumsum(), share, "right")) + 1)
        return replace(
            self,
            components=self.components[kept],
            signals=self.signals[kept],
            explained=self.explained[kept],
            tuned_for=None if self.tuned_for is None else self.tuned_for[kept],
        )
