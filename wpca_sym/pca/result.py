"""What a fit returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wpca_sym._support.display import Result
from wpca_sym.pca.arguments import (
    DataMatrix,
    is_by_cell,
    label_order,
    read_noise,
    read_samples,
    refuse_infinite,
)
from wpca_sym.pca.cells import without_weightless
from wpca_sym.pca.check import ModelCheck
from wpca_sym.pca.samples import Array, Samples, Scaling, SparseSamples, is_dask
from wpca_sym.pca.survey import fingerprints
from wpca_sym.pca.theory import Theory


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Result):
    """The result of `weighted_pca`, for k components of n samples in d dimensions.

    Attributes:
        weighting: the name of the weighting, or "function" or "explicit".
        components: k × d, with orthonormal rows. The largest entry of each is real and positive.
        mean: the weighted mean, or zeros without centring.
        signal_variance: each component's θ². An estimate is 0 where the component cannot be told from noise.
        noise_variance: each sample's σ², as given or estimated. It is infinite for an empty row. With a
            variance for each cell, it is about their harmonic mean.
        column_noise: each column's factor on that variance, averaging 1.
        explained_variance: the variance along each component, noise included, weighted as the mean is.
        explained_variance_ratio: its share of the total.
        missing_cells: how many cells of X were missing, or had an infinite variance.
    """

    weighting: str
    components: Array
    mean: Array
    signal_variance: Array
    noise_variance: Array
    column_noise: Array
    explained_variance: Array
    explained_variance_ratio: Array
    missing_cells: int
    _theory: Theory = field(kw_only=True)
    _columns: list[Any] | None = field(kw_only=True)

    _digits = 4

    @property
    def predicted_recovery(self) -> Array:
        """Each component's expected squared cosine with the one that unlimited such data would give."""
        return self._theory.forecast.recovery.component

    @property
    def predicted_subspace_recovery(self) -> Array:
        """The expected share of each component that lies in the true leading subspace of k dimensions."""
        return self._theory.forecast.recovery.subspace

    @property
    def recovery_by_weighting(self) -> dict[str, Array]:
        """`predicted_recovery` under each named weighting. "uniform" is plain PCA."""
        return self._theory.forecast.by_weighting

    @property
    def model_check(self) -> ModelCheck:
        """Whether the data look as the model assumes. Print it for the findings in words."""
        return self._theory.forecast.check

    @property
    def above_threshold(self) -> Array:
        """Whether each component is expected to hold any signal. If not, it is a direction of the noise."""
        return (self._theory.signals > 0) & (not self._has_predictions or self.predicted_recovery > 0)

    @property
    def mean_weights(self) -> Array:
        """Each sample's weight in the mean, averaging 1. For optimal weighting it is the inverse variance."""
        return self._theory.mean_weights * len(self.noise_variance)

    @property
    def weights(self) -> Array:
        """k × n: each sample's weight for each component, averaging 1."""
        return self._theory.weights * np.full((len(self.components), 1), len(self.noise_variance))

    @property
    def bulk_edge(self) -> float:
        """The largest `explained_variance` that noise alone would produce, in the limit of large data."""
        theory = self._theory
        edge = theory.bulk.edge * theory.unbiased
        return float(theory.scaling.restore_variances(np.float64(max(edge, 0))))

    def transform(self, X: DataMatrix, noise_variance: DataMatrix | None = None) -> Array:
        """The scores of the rows of X, n × k, with any gaps filled first. A Dask array gives a Dask array.

        `noise_variance` is as in `denoise`. A cell whose variance is infinite counts as a gap.

        >>> from wpca_sym.pca import weighted_pca
        >>> weighted_pca([[0, 0], [3, 4], [6, 8]], 1, "uniform").transform([[9, 12]]).round(6)
        array([[10.]])
        """
        samples = self._read(X)
        dtype, count = self._dtype(samples), len(self.components)
        if not is_dask(X) and samples.shape[0] and not is_by_cell(noise_variance):
            origin = None if isinstance(samples, SparseSamples) else self.mean
            with np.errstate(invalid="ignore"):
                scores = (
                    samples.seen_in(Scaling(np.result_type(dtype, self.mean), origin))
                    .scores(self.components)
                    .T
                )
            if count and np.isfinite(scores).all():
                offsets = self.components.conj() @ self.mean if origin is None else 0
                return (scores - offsets).astype(dtype, copy=False)
        samples, model, by_row = self._prepared(X, samples, noise_variance)
        scaling, mean, columns = self._theory.scaling, self.mean, self.components.conj().T

        def project(block: Array, *parts: Array) -> Array:
            return (scaling.restore(model.filled(block, *parts)) - mean) @ columns

        return self._scaled(samples).mapped(project, count, dtype, *by_row)

    def inverse_transform(self, scores: ArrayLike) -> Array:
        """The points that have these scores, n × d."""
        array: Any = scores if is_dask(scores) else np.asarray(scores)
        if array.shape[-1:] != (count := len(self.components),):
            raise ValueError(f"scores has shape {array.shape}, but the fit has {count} components")
        return array @ self.components + self.mean

    def denoise(self, X: DataMatrix, noise_variance: DataMatrix | None = None) -> Array:
        """The best estimate of each sample's signal, with the gaps filled. A data frame gives a data frame.

        Each score is shrunk for that sample's own noise. Rows that took part in the fit are recognised by
        their values, and corrected for their pull on it.

        Args:
            noise_variance: one for each sample or each cell. By default a row of the fit keeps its variance,
                and a new row's is estimated from its residual.

        >>> from wpca_sym.pca import weighted_pca
        >>> fit = weighted_pca([[0, 0], [1, 2], [2, 4], [3, 6]], 1)
        >>> fit.denoise([[5, float("nan")]]).round(3)
        array([[ 5., 10.]])
        """
        samples, scaling = self._read(X), self._theory.scaling
        samples, model, by_row = self._prepared(X, samples, noise_variance)
        signal = self._scaled(samples).mapped(
            lambda *parts: scaling.restore(model.signal(*parts)),
            len(self.mean),
            self._dtype(samples),
            *by_row,
            spill=True,
        )
        frame: Any = X
        if not hasattr(frame, "iloc"):
            return signal
        order = self._column_order(frame)
        return type(frame)(
            signal if order is None else signal[:, np.argsort(order)], frame.index, frame.columns
        )

    def score_samples(self, X: DataMatrix, noise_variance: DataMatrix | None = None) -> Array:
        """The log-likelihood of each sample's cells under the fitted model. Use it on held-out samples."""
        samples = self._read(X)
        samples, model, by_row = self._prepared(X, samples, noise_variance, as_new=True)
        return (
            self._scaled(samples).joined(model.log_density, *by_row[1:]) if samples.shape[0] else np.empty(0)
        )

    def as_dict(self) -> dict[str, Any]:
        """The fields and the predictions by name."""
        fields = {name: value for name, value in super().as_dict().items() if not name.startswith("_")}
        predictions = ["predicted_recovery", "predicted_subspace_recovery"] * self._has_predictions
        return fields | {name: getattr(self, name) for name in (*predictions, "above_threshold", "bulk_edge")}

    @property
    def _has_predictions(self) -> bool:
        return self._theory.evidence is not None or "forecast" in vars(self._theory)

    def _column_order(self, X: Any) -> Array | None:
        is_labelled = self._columns is not None and hasattr(X, "iloc") and X.ndim == 2
        return label_order(self._columns, X.columns, "X") if is_labelled else None

    def _in_order(self, X: Any) -> Any:
        return X if (order := self._column_order(X)) is None else X.take(order, axis=1)

    def _read(self, X: DataMatrix) -> Samples:
        samples = read_samples(self._in_order(X))
        if samples.shape[1] != len(self.mean):
            raise ValueError(f"X has {samples.shape[1]} columns, but the fit has {len(self.mean)}")
        return samples

    def _dtype(self, samples: Samples) -> Any:
        return np.result_type(samples.dtype, np.complex64 if self.mean.dtype.kind == "c" else np.float32)

    def _scaled(self, samples: Samples) -> Samples:
        scaling = self._theory.scaling
        return Samples(samples.array, scaling._replace(dtype=np.result_type(samples.double, scaling.dtype)))

    def _prepared(
        self, X: Any, samples: Samples, noise_variance: Any, *, as_new: bool = False
    ) -> tuple[Samples, Any, list[Any]]:
        """The cells that count, the signal model, and each row's deflation, variance and cells' variances."""
        theory, rows, given = self._theory, np.full(samples.shape[0], -1), noise_variance
        if is_by_cell(given) and not hasattr(given, "iloc") and (order := self._column_order(X)) is not None:
            given = np.asanyarray(given)[:, order]
        if given is not None:
            given = read_noise(given, self._in_order(X), samples)
            samples = without_weightless(samples, given)
        model, deflation = theory.signal_model(with_surplus=as_new)
        if len(rows):
            prints = fingerprints(self._scaled(samples))
            if not np.isfinite(prints).all():
                refuse_infinite(samples)
            rows = rows if as_new else theory.find(prints)
        known = np.where(rows >= 0, deflation[:, rows], 1)
        if given is None:
            return samples, model, [known, np.where(rows >= 0, theory.noise.variances[rows], np.nan)]
        if given.ndim == 2:
            return samples, model, [known, np.ones(len(rows)), given.T]
        return samples, model, [known, given * theory.scaling.scale * theory.scaling.scale]
