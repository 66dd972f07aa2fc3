"""What a fit returns."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from wpca_sym._support.containers import Contents, unpack
from wpca_sym._support.display import Result
from wpca_sym.pca.arguments import DataMatrix, is_by_cell, read_noise, read_samples, refuse_infinite
from wpca_sym.pca.check import ModelCheck
from wpca_sym.pca.factor.cells import without_weightless
from wpca_sym.pca.hidden import HiddenCells
from wpca_sym.pca.labels import label_order
from wpca_sym.pca.posterior import Posterior
from wpca_sym.pca.samples import Array, Kernel, Samples, Scaling, SparseSamples, is_dask
from wpca_sym.pca.solution import Solution
from wpca_sym.pca.survey import fingerprints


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
    _solution: Solution = field(kw_only=True)
    _scaling: Scaling = field(kw_only=True)
    _fingerprints: Array = field(kw_only=True)
    _columns: list[Any] | None = field(kw_only=True)
    _unit: Any = field(kw_only=True)
    _hidden: HiddenCells | None = field(kw_only=True)

    _digits = 4

    @property
    def predicted_recovery(self) -> Array:
        """Each component's expected squared cosine with the one that unlimited such data would give."""
        return self._solution.forecast.recovery.component

    @property
    def predicted_subspace_recovery(self) -> Array:
        """The expected share of each component that lies in the true leading subspace of k dimensions."""
        return self._solution.forecast.recovery.subspace

    @property
    def recovery_by_weighting(self) -> dict[str, Array]:
        """`predicted_recovery` under each named weighting. "uniform" is plain PCA."""
        return self._solution.forecast.by_weighting

    @property
    def model_check(self) -> ModelCheck:
        """Whether the data look as the model assumes. Print it for the findings in words."""
        return self._solution.forecast.check

    @property
    def above_threshold(self) -> Array:
        """Whether each component is expected to hold any signal. If not, it is a direction of the noise."""
        return (self._solution.signals > 0) & (
            not self._solution.has_predictions or self.predicted_recovery > 0
        )

    @property
    def mean_weights(self) -> Array:
        """Each sample's weight in the mean, averaging 1. For optimal weighting it is the inverse variance."""
        return self._solution.mean_weights * len(self.noise_variance)

    @property
    def weights(self) -> Array:
        """k × n: each sample's weight for each component, averaging 1."""
        return self._solution.weights * np.full((len(self.components), 1), len(self.noise_variance))

    @property
    def bulk_edge(self) -> float:
        """The largest `explained_variance` that noise alone would produce, in the limit of large data."""
        edge = self._solution.bulk_edge * self._solution.unbiased
        return float(self._scaling.restore_variances(np.float64(edge)))

    def transform(self, X: DataMatrix, noise_variance: DataMatrix | None = None) -> Array:
        """The scores of the rows of X, n × k, with any gaps filled first. A Dask array gives a Dask array.

        `noise_variance` is as in `denoise`. A cell whose variance is infinite counts as a gap.

        >>> from wpca_sym.pca import weighted_pca
        >>> weighted_pca([[0, 0], [3, 4], [6, 8]], 1, "uniform").transform([[9, 12]]).round(6)
        array([[10.]])
        """
        samples, given = self._read(unpack(X, "X"), noise_variance)
        dtype, count = self._dtype(samples), len(self.components)
        if not is_dask(samples.array) and samples.shape[0] and not is_by_cell(given):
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
        model, by_row = self._prepared(samples, given)
        scaling, mean, columns = self._scaling, self.mean, self.components.conj().T

        def project(block: Array, *parts: Array) -> Array:
            return (scaling.restore(model.filled(block, *parts)) - mean) @ columns

        return self._scaled(samples).mapped(project, count, dtype, *by_row)

    def inverse_transform(self, scores: ArrayLike) -> Array:
        """The points that have these scores, n × d."""
        array: Any = scores if is_dask(scores) else np.asarray(unpack(scores, "scores").filled(np.nan))
        if array.shape[-1:] != (count := len(self.components),):
            raise ValueError(f"scores has shape {array.shape}, but the fit has {count} components")
        return array @ self.components + self.mean

    @overload
    def denoise(
        self, X: DataMatrix, noise_variance: DataMatrix | None = None, *, return_std: Literal[False] = False
    ) -> Array: ...

    @overload
    def denoise(
        self, X: DataMatrix, noise_variance: DataMatrix | None = None, *, return_std: Literal[True]
    ) -> tuple[Array, Array]: ...

    def denoise(
        self, X: DataMatrix, noise_variance: DataMatrix | None = None, *, return_std: bool = False
    ) -> Array | tuple[Array, Array]:
        """The best estimate of each sample's signal, with the gaps filled. A data frame gives a data frame.

        Each score is shrunk for that sample's own noise. Rows that took part in the fit are recognised by
        their values, and corrected for their pull on it.

        Args:
            noise_variance: one for each sample or each cell. By default a row of the fit keeps its variance,
                and a new row's is estimated from its residual.
            return_std: whether to give each cell's standard error too. It is that of the signal, so a new
                measurement of the cell would add its own noise.

        >>> from wpca_sym.pca import weighted_pca
        >>> fit = weighted_pca([[0, 0], [1, 2], [2, 4], [3, 6]], 1)
        >>> fit.denoise([[5, float("nan")]]).round(3)
        array([[ 5., 10.]])
        """
        contents = unpack(X, "X")
        samples, given = self._read(contents, noise_variance)
        posterior, by_row = self._prepared(samples, given)
        order = label_order(self._columns, contents.columns, "X")
        dtype, width, scaling = self._dtype(samples), len(self.mean), self._scaling

        def table(kernel: Kernel, dtype: DTypeLike) -> Array:
            cells = self._scaled(samples).mapped(kernel, width, dtype, *by_row, spill=True)
            return contents.like(cells if order is None else cells[:, np.argsort(order)])

        signal = table(lambda *parts: scaling.restore(posterior.signal(*parts)), dtype)
        return (signal, table(posterior.standard_errors, np.finfo(dtype).dtype)) if return_std else signal

    def score_samples(self, X: DataMatrix, noise_variance: DataMatrix | None = None) -> Array:
        """The log-likelihood of each sample's cells under the fitted model. Use it on held-out samples."""
        samples, given = self._read(unpack(X, "X"), noise_variance)
        model, by_row = self._prepared(samples, given, as_new=True)
        return self._scaled(samples).joined(model.log_density, *by_row) if samples.shape[0] else np.empty(0)

    def as_dict(self) -> dict[str, Any]:
        """The fields and the predictions by name."""
        fields = {name: value for name, value in super().as_dict().items() if not name.startswith("_")}
        predictions = ["predicted_recovery", "predicted_subspace_recovery"] * self._solution.has_predictions
        return fields | {name: getattr(self, name) for name in (*predictions, "above_threshold", "bulk_edge")}

    def _read(self, X: Contents, noise_variance: DataMatrix | None) -> tuple[Samples, Any]:
        """The cells that count and any variances, with their columns in the order of the fit."""
        if X.unit is None:
            X = replace(X, unit=self._unit)
        if self._unit is not None and str(X.unit) != str(self._unit):
            raise ValueError(f"X is in '{X.unit}', but the fit is in '{self._unit}'; convert X to that")
        samples = read_samples(X)
        if samples.shape[1] != len(self.mean):
            raise ValueError(f"X has {samples.shape[1]} columns, but the fit has {len(self.mean)}")
        given: Any = None if noise_variance is None else read_noise(noise_variance, X, samples)
        if (order := label_order(self._columns, X.columns, "X")) is not None:
            samples = replace(samples, array=samples.array[:, order])
            given = given[:, order] if is_by_cell(given) else given
        if self._hidden is not None and samples.shape[0] and not is_by_cell(given):
            return self._hidden.as_gaps(samples), given
        return without_weightless(samples, given), given

    def _dtype(self, samples: Samples) -> Any:
        return np.result_type(samples.dtype, np.complex64 if self.mean.dtype.kind == "c" else np.float32)

    def _scaled(self, samples: Samples) -> Samples:
        scaling = self._scaling
        return Samples(samples.array, scaling._replace(dtype=np.result_type(samples.double, scaling.dtype)))

    def _prepared(self, samples: Samples, given: Any, *, as_new: bool = False) -> tuple[Posterior, list[Any]]:
        """The kernels, and what they take for each row."""
        solution, rows = self._solution, np.full(samples.shape[0], -1)
        if len(rows):
            prints = fingerprints(self._scaled(samples))
            if not np.isfinite(prints).all():
                refuse_infinite(samples)
            rows = rows if as_new else self._find(prints)
        model, is_known = solution.likelihood_model() if as_new else solution.denoiser(solution), rows >= 0
        posterior = Posterior.of(model, solution.extent.shares > 0, self._scaling, solution.extent.center)
        variances, gains = np.where(is_known, [model.variances[rows], model.gains[rows]], np.nan)
        by_row = [gains, np.where(is_known, model.deflation[:, rows], 1)]
        if given is None:
            return posterior, [variances, *by_row]
        if given.ndim == 2:
            return posterior, [np.ones(len(rows)), *by_row, given.T]
        return posterior, [self._scaling.convert_variances(given) + model.jitter, *by_row]

    def _find(self, prints: Array) -> Array:
        """For each of these fingerprints, the sample of the fit that has it to within 64 roundings, or −1."""
        order = np.argsort(self._fingerprints[0])
        margin = 64 * np.finfo(self._scaling.dtype).eps * np.sqrt(prints[1])
        ordered = self._fingerprints[0, order]
        rows = order[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, prints[0])]
        errors = np.abs(self._fingerprints[:, rows] - prints[:2])
        return np.where((errors[0] <= margin) & (errors[1] <= margin * np.sqrt(prints[1])), rows, -1)
