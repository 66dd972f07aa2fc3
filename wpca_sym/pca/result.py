"""What a fit returns. The predictions are worked out on first use, from the variances alone."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wpca_sym.model import Model
from wpca_sym.pca.arguments import check_finite, read_samples
from wpca_sym.pca.bulk import Bulk, Design
from wpca_sym.pca.products import Array
from wpca_sym.pca.samples import Units, is_dask
from wpca_sym.pca.weighting import cleanest_weights, optimal_weights
from wpca_sym.results import Result
from wpca_sym.weights import WEIGHTINGS

_FEW_GROUPS = 32


class Theory(NamedTuple):
    """The fitted model, in units where X is multiplied by `scale`."""

    design: Design
    noise: Array
    signals: Array
    mean_weights: Array
    tuned_for: Array | None
    scale: float

    def in_units_of_x(self, variances: Any) -> Any:
        with np.errstate(over="ignore"):
            return variances / self.scale / self.scale

    def recovery(self, weighting: str) -> Array:
        """Each component's predicted recovery under a named weighting, or else under `mean_weights`."""
        recoveries, visible = np.zeros(len(self.signals)), self.signals > 0
        shares = self.design.shares
        counted = shares > 0
        is_named = weighting in WEIGHTINGS
        # The limit knows only proportions, but m samples span no more than m directions, less the mean's.
        weights = cleanest_weights(self.noise, shares) if weighting == "cleanest" else self.mean_weights
        if weighting == "cleanest" or not is_named:
            visible[max(round(shares[weights > 0].sum()) - self.design.center, 0) :] = False
        if not visible.any():
            return recoveries
        if is_named:  # the cap changes nothing, but keeps a wild sample from needing high precision
            kinds = np.minimum(self.noise[counted], 1e25 * (self.signals[0] + self.noise[counted].min()))
        else:  # as complex numbers, pairs of a variance and a weight sort quickly
            kinds = self.noise[counted] + 1j * self.mean_weights[counted] / shares[counted]
        groups, labels = np.unique(kinds, return_inverse=True)
        model = Model(
            samples_per_dimension=self.design.count / self.design.dimension,
            proportions=np.bincount(labels, shares[counted]) / shares.sum(),
            noise_variances=groups.real,
            signal_variance=self.signals[visible],
        )
        prediction = _engine(model).predict(model, weighting if is_named else groups.imag)
        recoveries[visible] = prediction.component_recovery
        return recoveries


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Result):
    """The result of `weighted_pca`, for k components of n samples in d dimensions.

    Attributes:
        weighting: the name of the weighting, or "explicit".
        components: k × d, with orthonormal rows. The largest entry of each is real and positive.
        mean: the weighted mean, or zeros without centring.
        signal_variance: each component's θ². An estimate is 0 where the component cannot be told from noise.
        noise_variance: each sample's σ², as given or estimated.
        explained_variance: the variance along each component, noise included, weighted as the mean is.
        explained_variance_ratio: its share of the total.
    """

    weighting: str
    components: Array
    mean: Array
    signal_variance: Array
    noise_variance: Array
    explained_variance: Array
    explained_variance_ratio: Array
    _theory: Theory = field(kw_only=True)

    _digits = 4

    @cached_property
    def predicted_recovery(self) -> Array:
        """The predicted squared cosine between each component and the true one, under the weighting used."""
        return self._theory.recovery("optimal" if self.weighting == "likelihood" else self.weighting)

    @cached_property
    def recovery_by_weighting(self) -> dict[str, Array]:
        """The same prediction under each named weighting. "uniform" is plain PCA."""
        return {name: self._theory.recovery(name) for name in WEIGHTINGS}

    @property
    def above_threshold(self) -> Array:
        """Whether each component is expected to hold any signal. If not, it is a direction of the noise."""
        return self.predicted_recovery > 0

    @property
    def mean_weights(self) -> Array:
        """Each sample's weight in the mean, averaging 1. For optimal weighting it is the inverse variance."""
        return self._theory.mean_weights * len(self.noise_variance)

    @property
    def weights(self) -> Array:
        """k × n: each sample's weight for each component, averaging 1."""
        theory = self._theory
        if theory.tuned_for is None:
            return np.tile(self.mean_weights, (len(self.components), 1))
        return optimal_weights(theory.noise, theory.design.shares, theory.tuned_for) * len(theory.noise)

    @cached_property
    def bulk_edge(self) -> float:
        """The largest `explained_variance` that noise alone would produce, in the limit of large data."""
        theory, rows = self._theory, len(self.noise_variance)
        edge = Bulk(theory.design, theory.mean_weights, theory.noise).edge
        return float(theory.in_units_of_x(np.float64(edge * rows / (rows - theory.design.center))))

    def transform(self, X: Any) -> Any:
        """The scores of the rows of X, n × k. A Dask array gives a Dask array."""
        samples = read_samples(X)
        if samples.shape[1] != len(self.mean):
            raise ValueError(f"X has {samples.shape[1]} columns, but the fit has {len(self.mean)}")
        dtype = np.result_type(samples.dtype, np.complex64 if self.mean.dtype.kind == "c" else np.float32)
        if is_dask(X):
            return ((samples.array - self.mean) @ self.components.conj().T).astype(dtype)
        if not samples.shape[0]:
            return np.empty((0, len(self.components)), dtype)
        with np.errstate(invalid="ignore"):
            scores = samples.seen_in(Units(np.result_type(dtype, self.mean), self.mean)).scores(
                self.components
            )
        if not (scores.size and np.isfinite(scores).all()):
            check_finite(samples)
        return scores.T.astype(dtype, copy=False)

    def inverse_transform(self, scores: Any) -> Any:
        """The points that have these scores, n × d."""
        scores = scores if is_dask(scores) else np.asarray(scores)
        if scores.shape[-1:] != (len(self.components),):
            raise ValueError(
                f"scores has shape {scores.shape}, but the fit has {len(self.components)} components"
            )
        return scores @ self.components + self.mean

    def as_dict(self) -> dict[str, Any]:
        """The fields and the predictions by name."""
        fields = {name: value for name, value in super().as_dict().items() if name != "_theory"}
        return fields | {
            name: getattr(self, name) for name in ("predicted_recovery", "above_threshold", "bulk_edge")
        }


def explaining(fit: Fit, share: Any) -> Fit:
    """The fit with only as many components as explain more than this share of the variance."""
    count = int(np.searchsorted(np.cumsum(fit.explained_variance_ratio), float(share), side="right")) + 1
    theory = fit._theory
    tuned_for = None if theory.tuned_for is None else theory.tuned_for[:count]
    names = ("components", "signal_variance", "explained_variance", "explained_variance_ratio")
    return replace(
        fit,
        **{name: getattr(fit, name)[:count].copy() for name in names},
        _theory=theory._replace(signals=theory.signals[:count], tuned_for=tuned_for),
    )


def _engine(model: Model) -> Any:
    """With few groups `precise` has finished long before Numba has loaded."""
    if model.groups <= _FEW_GROUPS:
        from wpca_sym import precise

        return precise
    from wpca_sym import fast

    return fast
