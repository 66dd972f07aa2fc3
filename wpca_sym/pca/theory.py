"""The model behind a fit, in the units it was computed in. What it implies is worked out on first use."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.forecast import Forecast, make_forecast
from wpca_sym.pca.noise.bulk import Bulk, Extent, outlook
from wpca_sym.pca.noise.columns import with_floor
from wpca_sym.pca.posterior import NoisePrior, SignalModel
from wpca_sym.pca.recovery import Evidence, unevened_recovery
from wpca_sym.pca.samples import Array, Scaling, squared
from wpca_sym.pca.weighting import optimal_weights

_SAME_ROW = 64  # roundings within which the fingerprints of a row agree


class Noise(NamedTuple):
    """The noise of the samples in a fit.

    Attributes:
        by_column, variances: each column's factor, and the variance of each row's cells.
        trusted: the same as the weights take them.
        doubt: why the leftover is not independent noise, if the fit has seen a reason.
        labels: each row's noise group, if there are groups.
    """

    extent: Extent
    by_column: Array
    variances: Array
    trusted: Array
    is_given: bool
    doubt: str = ""
    labels: Array | None = None


@dataclass(eq=False)
class Theory:
    """`prints` has the samples' fingerprints. The `evidence` is let go once the forecast has been made."""

    scaling: Scaling
    noise: Noise
    components: Array
    signals: Array
    explained: Array
    centre: Array
    mean_weights: Array
    tuned_for: Array | None
    weighting: str
    prints: Array
    evidence: Evidence | None
    rival: Evidence | None

    @property
    def weights(self) -> Array:
        if self.tuned_for is None:
            return self.mean_weights[None]
        return optimal_weights(self.noise.trusted, self.noise.extent.shares, self.tuned_for)

    @cached_property
    def forecast(self) -> Forecast:
        if (evidence := self.evidence) is None:
            raise ValueError("this fit was made with predict=False; fit again without it")
        weights = self.mean_weights if self.tuned_for is None else None
        made = make_forecast(evidence, self.rival, self.noise, len(self.signals), self.weighting, weights)
        self.evidence = self.rival = None
        return made

    @property
    def unbiased(self) -> float:
        """n/(n − 1) if a mean is subtracted, for the n samples that have weight."""
        rows = int(np.count_nonzero(self.mean_weights))
        return rows / max(rows - self.noise.extent.center, 1)

    @cached_property
    def bulk(self) -> Bulk:
        return Bulk(self.noise.extent, self.mean_weights, self.noise.variances)

    def signal_model(self, *, with_surplus: bool = False) -> tuple[SignalModel, Array]:
        """The signal that the components can show, and the deflation of the scores of the fit's samples.

        `with_surplus` gives components in the noise the variance that they claim, which held-out data refute.
        """
        noise = self.noise
        columns = with_floor(noise.by_column)[0]
        gains = 1 / (squared(self.components) @ (1 / columns))
        recovery, deflation = outlook(
            noise.extent, self.weights, noise.variances, (self.signals / gains)[:, None]
        )
        seen = self.signals * unevened_recovery(recovery, gains)
        if with_surplus:
            seen = np.where(seen > 0, seen, np.maximum(self.explained - gains * self.bulk.level, 0))
        loadings = np.sqrt(seen)[:, None] * self.components
        prior = NoisePrior.of(noise.variances[noise.extent.shares > 0])
        model = SignalModel(self._shrunk_centre(), loadings[seen > 0], columns, prior, self.scaling.scale)
        return model, deflation[seen > 0]

    def _shrunk_centre(self) -> Array:
        """The mean has noise of its own in every column, so James and Stein pull it towards its average.

        That matters only if it is nearly constant, as where the columns were centred or the true mean is 0.
        """
        if not self.noise.extent.center:
            return self.centre
        origin = 0 if self.scaling.origin is None else self.scaling.origin
        deviations = self.centre + (origin - np.mean(origin)) * self.scaling.scale - self.centre.mean()
        deviations = deviations - deviations @ self.components.conj().T @ self.components
        freedom = max(self.noise.extent.dimension - len(self.components) - 3, 0)
        error = (
            freedom
            * (self.mean_weights * self.noise.extent.copies * self.mean_weights)
            @ self.noise.variances
        )
        return self.centre - deviations * (error / max(squared(deviations).sum(), error, 1e-300))

    def find(self, prints: Array) -> Array:
        """For each of these fingerprints, the sample of the fit that has it, or −1."""
        order = np.argsort(self.prints[0])
        margin = _SAME_ROW * np.finfo(self.scaling.dtype).eps * np.sqrt(prints[1])
        ordered = self.prints[0, order]
        rows = order[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, prints[0])]
        errors = np.abs(self.prints[:, rows] - prints[:2])
        return np.where((errors[0] <= margin) & (errors[1] <= margin * np.sqrt(prints[1])), rows, -1)
