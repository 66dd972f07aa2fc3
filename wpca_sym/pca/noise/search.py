"""Estimate the noise of complete data, by alternating between the variances and the components.

It starts from each row's squared distance to the median, and then repeats until the weights settle:

1. Find the clear eigenpairs of the covariance with the weights 1/v (`with_rank`).
2. Estimate the columns' noise from what those leave of its diagonal. If the columns differ, whiten them and
   find the eigenpairs again, as principal-axis factoring does.
3. Estimate each row's v from its residual, and pool the estimates.

To save time, tall data make the rounds on some of their rows, and wide data in the span of their rows.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from wpca_sym.pca.eigen.covariance import WeightedCovariance, method_for
from wpca_sym.pca.eigen.frames import Eigenpairs
from wpca_sym.pca.eigen.space import Projection, WhitenedSpace
from wpca_sym.pca.noise.bulk import Bulk, Extent
from wpca_sym.pca.noise.columns import can_tell_columns, leftover_by_column, shrunk_columns, with_floor
from wpca_sym.pca.noise.model import LOOK_AHEAD, NoiseModel, with_rank, with_variance_floor
from wpca_sym.pca.noise.rows import pooled_variances, residual_variances
from wpca_sym.pca.samples import Array, is_dask
from wpca_sym.pca.survey import spread_rows
from wpca_sym.pca.weighting import normalised, sample_weights
from wpca_sym.weights import INVERSE_VARIANCE

_MAX_ROUNDS = 6  # two or three are usual; noise-free rows take the most
_SETTLED = 0.04  # the weighted mean change in the logarithms of the variances


@dataclass(frozen=True)
class NoiseSearch:
    """Estimates a variance for each group in `labels`, or for each sample if that is None.

    Attributes:
        space: the samples, with their columns as they stand.
        varying: marks the columns that are not constant.
        count: how many components are wanted, if that is known.
        by_column: whether the columns may differ in noise.
    """

    space: WhitenedSpace
    extent: Extent
    labels: Array | None
    varying: Array
    count: int | None
    by_column: bool = False

    def run(self, median: Array) -> NoiseModel:
        """The first weights come from distances to the median."""
        rows, columns = self.space.samples.shape
        size = max(2000, 10 * columns)  # so many rows show every component that matters to a residual
        if rows >= 4 * size:
            some = spread_rows(rows, size)
            if self.extent.shares[some].sum() > size / 4:
                return self._from_pilot(self._on_rows(some).run(median))
        distances = self.space.project(median, np.empty((0, columns)))
        is_wide = method_for(self.space.samples, self.count or 1) == "rows"
        if is_wide:  # with equal columns, all the rounds can be made in the span of the rows
            inner = replace(self, space=self.space.in_span(), by_column=False)
            start = inner._refined(inner._ranked(inner._weighted(distances)))
            covariance = WeightedCovariance(
                self.space, start.covariance.weights, start.rank + 1, start.assumed
            )
            start = replace(start, covariance=covariance, pairs=Eigenpairs.none(columns))
        else:
            start = self._weighted(distances)
        equal_columns = self._ranked(start)
        if not self._may_whiten(equal_columns) or self._column_noise(equal_columns) is None:
            return equal_columns if is_wide else self._refined(equal_columns)
        # From equal columns, the noisiest would become components and stay.
        start = self._with_columns(
            replace(equal_columns, rank=0), self._column_noise(replace(equal_columns, rank=0))
        )
        return self._refined(self._with_components(start))

    def variances(
        self, projection: Projection, values: Array, weights: Array, extent: Extent
    ) -> tuple[Array, Array]:
        """Each sample's own estimate after a fit with these eigenvalues and weights, and the pooled one."""
        rank, freedom = len(values), max(round(extent.dimension) - len(values), 1)
        size = values.sum() if rank else _low_decile(projection.leftovers)
        least = self.space.samples.epsilon**1.5 * size / freedom or 1e-75  # so that weights stay finite
        observed = np.maximum(residual_variances(projection, values, weights[None], extent), least)
        # In a group, a sample counts for the noise that the fit has left in it.
        votes = freedom if self.labels is None else projection.leftovers / observed + 1e-9
        return observed, pooled_variances(observed, votes, self.labels, extent, rank)

    def _on_rows(self, rows: Array) -> "NoiseSearch":
        array = self.space.samples.array[rows]
        samples = replace(self.space.samples, array=array.compute() if is_dask(array) else array)
        labels = None if self.labels is None else np.unique(self.labels[rows], return_inverse=True)[1]
        space = WhitenedSpace(samples, self.space.norms[rows], self.space.center)
        return replace(self, space=space, extent=self.extent.subset(rows), labels=labels)

    def _from_pilot(self, pilot: NoiseModel) -> NoiseModel:
        """One round on all the rows is enough, unless it shows more than some of them did."""
        space, extent = self._whitened(pilot.column_noise, self.extent)
        projection = space.project(pilot.covariance.mean, pilot.clear.vectors)
        start = replace(pilot, extent=extent, covariance=pilot.covariance.seen_in(space))
        model = self._with_components(self._weighted(projection, start))
        is_same = model.rank == pilot.rank and (model.column_noise is None) == (pilot.column_noise is None)
        return model if is_same else self._refined(model)

    def _refined(self, model: NoiseModel) -> NoiseModel:
        for done in range(_MAX_ROUNDS):
            # If the leftover is signal, as in most spectra, more rounds only favour the rows that fit.
            if done >= 2 and not model.is_flat:
                break
            projection = model.covariance.space.project(model.covariance.mean, model.clear.vectors)
            weighted = self._weighted(projection, model, model.covariance.weights)
            if weighted is model:  # the weights have settled
                break
            model = self._with_components(weighted)
        return model

    def _weighted(
        self, projection: Projection, last: NoiseModel | None = None, used: Array | None = None
    ) -> NoiseModel:
        """New variances and weights from the residuals of `last`, or that itself if they would hardly change.

        `used` has the weights that these samples had in it, if any.
        """
        extent, space = (last.extent, last.covariance.space) if last else (self.extent, self.space)
        pairs, rank = (last.pairs, last.rank) if last else (Eigenpairs.none(space.samples.shape[1]), 0)
        pulls = np.zeros(len(extent.shares)) if used is None else used
        observed, variances = self.variances(projection, pairs.values[:rank], pulls, extent)
        assumed, extent = with_variance_floor(projection, pairs.values[:rank], variances, extent)
        assumed = np.maximum(assumed, extent.least_variance)
        if last and used is not None and extent.count == last.extent.count:
            changes = np.abs(np.log(assumed / last.assumed))
            if used @ changes < _SETTLED and changes[extent.shares > 0].max() < math.log(2):
                return last
        weights = sample_weights(INVERSE_VARIANCE, assumed, extent.shares)
        covariance = WeightedCovariance(
            space, weights, max(rank, self.count or 0) + 1, assumed if last else None
        )
        return NoiseModel(
            covariance, extent, variances, assumed, observed, last.column_noise if last else None, pairs, rank
        )

    def _ranked(self, model: NoiseModel, bulk: Bulk | None = None) -> NoiseModel:
        return with_rank(model, bulk or _observed_bulk(model), self.count, by_column=self._may_whiten(model))

    def _with_components(self, model: NoiseModel) -> NoiseModel:
        """Alternate between the components and the columns' noise, under the same weights."""
        bulk = _observed_bulk(model)
        for _ in range(3):  # the next round goes on from there
            model = self._ranked(model, bulk)
            noise = self._column_noise(model) if self._may_whiten(model) else None
            if _are_alike(noise, model.column_noise, model.extent.count):
                return model
            model = self._with_columns(model, noise)
        return self._ranked(model, bulk)

    def _may_whiten(self, model: NoiseModel) -> bool:
        """With a count, the columns' noise is of use only if the model may yet turn out to be of low rank."""
        is_hopeless = self.count and (
            model.rank > 2 * model.extent.few_components or model.rank >= self.count + LOOK_AHEAD
        )
        return self.by_column and can_tell_columns(self.extent.dimension, model.rank) and not is_hopeless

    def _column_noise(self, model: NoiseModel) -> Array | None:
        covariance, extent = model.covariance, model.extent
        left = leftover_by_column(covariance, extent, model.clear)
        if left.sum() < self.space.samples.epsilon**0.75 * covariance.column_variances.sum():
            return None  # it is rounding
        samples = 1 / (normalised(covariance.weights * model.variances) ** 2 @ extent.copies)
        samples *= (1 - extent.correlation**2) / (1 + extent.correlation**2)
        return shrunk_columns(
            left, self.varying, (samples - model.rank - extent.center) * (1 + extent.is_complex)
        )

    def _with_columns(self, model: NoiseModel, noise: Array | None) -> NoiseModel:
        space, extent = self._whitened(noise, model.extent)
        pairs = model.pairs._replace(
            vectors=model.pairs.vectors * space.whitening / model.covariance.space.whitening
        )
        covariance = model.covariance.seen_in(space)
        return replace(model, covariance=covariance, extent=extent, column_noise=noise, pairs=pairs)

    def _whitened(self, noise: Array | None, extent: Extent) -> tuple[WhitenedSpace, Extent]:
        if noise is None:
            return self.space, replace(extent, dimension=self.extent.dimension)
        floored, lost = with_floor(noise)
        return self.space.whitened(floored), replace(extent, dimension=max(self.extent.dimension - lost, 1))


def _observed_bulk(model: NoiseModel) -> Bulk:
    return Bulk(model.extent, model.covariance.weights, model.observed, fixed_lengths=True)


def _are_alike(first: Array | None, second: Array | None, samples: float) -> bool:
    """Whether two estimates of the columns' noise differ by less than their standard error."""
    if first is None or second is None:
        return first is second
    return bool(np.log(with_floor(first)[0] / with_floor(second)[0]).var() < 1 / samples)


def _low_decile(values: Array) -> float:
    positive = values[values > 0]
    return float(np.partition(positive, len(positive) // 10)[len(positive) // 10]) if len(positive) else 0.0
