"""Settle the noise: each row's variance, each column's, and how many components stand clear of it."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import ROUGH, Eigenpairs, leading
from wpca_sym.pca.eigen.space import Projection, Space
from wpca_sym.pca.noise.bulk import Bulk, Extent
from wpca_sym.pca.noise.classes import ScoreClasses, least_trusted, may_take_over
from wpca_sym.pca.noise.columns import can_tell_columns, leftover_by_column, shrunk_columns, with_floor
from wpca_sym.pca.noise.rank import count_above, count_against_leftover, leading_while
from wpca_sym.pca.noise.rows import own_variances, pooled_variances
from wpca_sym.pca.samples import Array, is_dask
from wpca_sym.pca.survey import spread_rows
from wpca_sym.pca.weighting import normalised, sample_weights
from wpca_sym.weights import INVERSE_VARIANCE

SPARE = 4
"""How many components beyond those wanted are looked at, since the last wanted one may mix with them."""

_MAX_ROUNDS = 6
_ROUNDS_WITHOUT_NOISE = 2  # if the leftover is not noise, more rounds only favour the rows that fit
_COLUMN_STEPS = 3  # in each round; they need no pass over X if it has few columns
_WHOLE_SPECTRUM = 32  # with so few dimensions, equal components may fill most of them
_SETTLED = 0.04  # the weighted mean change in the logarithms of the variances
_TOO_CLEAN = 10  # rows this far below the trusted variance are not samples of the same thing
_NEARLY_FLAT = 1.1  # leaves room for the error in the columns' noise
_PILOT_ROWS = 2000
_TELLING_CELLS = 3000
_LEAST_VARIANCE = 1e-75


@dataclass(frozen=True)
class NoiseModel:
    """The noise, and the inverse-variance weighted fit that goes with it.

    Attributes:
        variances: each sample's noise variance, as given or estimated.
        trusted: the same as the weights take them, with a floor under those that look too clean.
        own: the same from each sample's own residual, which is what it adds to the bulk.
        column_noise: each column's noise, averaging 1, or None if they are equal.
        pairs: eigenpairs of the covariance in its evened space, of which `rank` stand clear.
        is_flat: whether the eigenvalues after those are noise, and do not just trail off.
    """

    covariance: WeightedCovariance
    extent: Extent
    variances: Array
    trusted: Array
    own: Array
    column_noise: Array | None
    pairs: Eigenpairs
    rank: int
    is_flat: bool

    @property
    def room(self) -> float:
        """The most components that count as few. Many rows make the test of the leftover sharper."""
        rows, columns = self.extent.freedom, self.extent.dimension
        return columns / 4 if rows >= 20 * columns else min(rows, columns) / 10

    @property
    def is_credible(self) -> bool:
        """Whether a few components leave only noise, in data that could have shown otherwise."""
        cells = self.extent.freedom * self.extent.dimension
        return self.is_flat and self.rank <= self.room and cells >= _TELLING_CELLS


def given_noise(space: Space, extent: Extent, variances: Array, count: int | None) -> NoiseModel:
    trusted = usable_variances(space, extent, variances, count)
    weights = sample_weights(INVERSE_VARIANCE, trusted, extent.shares)
    covariance = WeightedCovariance(space, weights, count or SPARE, trusted)
    limit, most = Bulk(extent, weights, trusted).limit, min(space.samples.shape)
    if count is None:
        pairs, rank = leading_while(count_above(limit), covariance, limit, None, range(SPARE, most))
    else:
        pairs = covariance.solve(leading(count, ROUGH, noise_limit=limit, spare=min(SPARE, most - count)))
        rank = count_above(limit)(pairs)
    return NoiseModel(covariance, extent, variances, trusted, trusted, space.column_noise, pairs, rank, True)


def usable_variances(space: Space, extent: Extent, variances: Array, count: int | None) -> Array:
    """Noise-free samples take all the weight, which is only of use if they span the components."""
    noisy = variances > 0
    if noisy.all() or not noisy.any():
        return variances
    span = int(np.count_nonzero(~noisy)) - extent.center
    if span >= (count or 1):
        covariance = WeightedCovariance(space, normalised(1.0 - noisy), count or SPARE)
        wanted = range(count or SPARE, count or min(span, space.samples.shape[1]))
        rank = leading_while(count_above(0), covariance, 0, None, wanted)[1]
        if rank == count or (count is None and 0 < rank < span):
            return variances
    return np.maximum(variances, variances[noisy].min())


@dataclass(frozen=True)
class NoiseSearch:
    """Estimates a variance for each group in `labels`, or for each sample if that is None.

    Attributes:
        space: the samples, with their columns as they stand.
        varying: marks the columns that are not constant.
        count: how many components are wanted, if that is known.
    """

    space: Space
    extent: Extent
    labels: Array | None
    varying: Array
    count: int | None

    def run(self, median: Array, *, by_column: bool) -> NoiseModel:
        """The first weights come from distances to the median. Very many rows start from a fit of some."""
        rows, columns = self.space.samples.shape
        size = max(_PILOT_ROWS, 10 * columns)
        if rows < 4 * size or self.extent.shares[(some := spread_rows(rows, size))].sum() < size / 4:
            projection = self.space.project(median, np.empty((0, columns)))
            start = self._fitted(None, projection, np.empty(0), np.zeros(rows), by_column=by_column)
            return self.refined(start, by_column=by_column)
        array = self.space.samples.array[some]
        samples = replace(self.space.samples, array=array.compute() if is_dask(array) else array)
        pilot = replace(
            self,
            space=Space(samples, self.space.norms[some], self.space.center),
            extent=self.extent.subset(some),
            labels=None if self.labels is None else np.unique(self.labels[some], return_inverse=True)[1],
        ).run(median, by_column=by_column)
        space, extent = self._evened(pilot.column_noise, self.extent)
        pairs = pilot.pairs.first(pilot.rank)
        projection = space.project(pilot.covariance.mean, pairs.vectors)
        start = replace(pilot, extent=extent, covariance=pilot.covariance.seen_in(space))
        model = self._fitted(start, projection, pairs.values, np.zeros(rows), by_column=by_column)
        is_confirmed = model.rank == pilot.rank and (model.column_noise is None) == (
            pilot.column_noise is None
        )
        return model if is_confirmed else self.refined(model, by_column=by_column)

    def refined(self, model: NoiseModel, *, by_column: bool) -> NoiseModel:
        """Alternate between the variances and the inverse-variance weighted components."""
        for done in range(1, _MAX_ROUNDS + 1):
            covariance, pairs = model.covariance, model.pairs.first(model.rank)
            projection = covariance.space.project(covariance.mean, pairs.vectors)
            last, model = model, self._fitted(model, projection, pairs.values, covariance.weights, by_column)
            if model is last or (done >= _ROUNDS_WITHOUT_NOISE and not model.is_flat):
                break
        return model

    def _fitted(
        self, last: NoiseModel | None, projection: Projection, values: Array, weights: Array, by_column: bool
    ) -> NoiseModel:
        """New variances from a fit with `weights`, and their components, or `last` if little would change."""
        extent, space = (last.extent, last.covariance.space) if last else (self.extent, self.space)
        own, variances = self.variances(projection, values, weights, extent)
        trusted, extent = limit_trust(projection, values, variances, extent)
        weights_were_used = weights.any()
        if last and weights_were_used and extent.count == last.extent.count:
            changes = np.abs(np.log(trusted / last.trusted))
            if weights @ changes < _SETTLED and changes[extent.shares > 0].max() < math.log(2):
                return last
        rank = len(values)
        weights = sample_weights(INVERSE_VARIANCE, trusted, extent.shares)
        covariance = WeightedCovariance(
            space, weights, max(rank, self.count or 0) + 1, trusted if last else None
        )
        empty = Eigenpairs(np.empty(0), np.empty((0, space.samples.shape[1])))
        column_noise, pairs = (last.column_noise, last.pairs) if last else (None, empty)
        model = NoiseModel(covariance, extent, variances, trusted, own, column_noise, pairs, rank, True)
        if by_column and last is None:
            bulk = Bulk(extent, weights, own, are_own=True)
            even = with_rank(model, bulk, self.count, by_column=True)
            if not self._may_even(even) or self._column_noise(even) is None:
                return even
            # From equal columns, the noisiest would become components and stay.
            model = self._with_columns(replace(model, pairs=even.pairs), self._column_noise(model))
        if by_column and last and column_noise is None and weights_were_used:
            even = self._with_components(model, by_column=False)
            if even.rank <= rank:  # the columns were found equal beside these components
                return even
        by_column = by_column and self._may_even(model)
        return self._with_components(model, by_column=by_column)

    def variances(
        self, projection: Projection, values: Array, weights: Array, extent: Extent
    ) -> tuple[Array, Array]:
        """Each sample's own estimate, and the pooled one."""
        freedom = max(round(extent.dimension) - len(values), 1)
        own = own_variances(projection, values, weights[None], extent)
        size = values.sum() if len(values) else _low_decile(projection.leftovers)
        own = np.maximum(own, self.space.samples.epsilon**1.5 * size / freedom or _LEAST_VARIANCE)
        if self.labels is not None:  # a sample counts for the noise that the fit has left in it
            return own, pooled_variances(
                own, projection.leftovers / own + 1e-9, self.labels, extent, len(values)
            )
        return own, pooled_variances(own, freedom, self.labels, extent, len(values))

    def _with_components(self, model: NoiseModel, *, by_column: bool) -> NoiseModel:
        """Alternate between the components and the columns' noise, under the same weights."""
        bulk = Bulk(model.extent, model.covariance.weights, model.own, are_own=True)
        for step in range(_COLUMN_STEPS + 1):
            model = with_rank(model, bulk, self.count, by_column=by_column)
            if not by_column or step == _COLUMN_STEPS:
                break
            by_column = self._may_even(model)
            noise = self._column_noise(model) if by_column else None
            if self._is_like(model, noise):
                break
            model = self._with_columns(model, noise)
        return model

    def _may_even(self, model: NoiseModel) -> bool:
        """With a count, the columns' noise is of use only if the model may yet turn out to be credible."""
        is_hopeless = self.count is not None and model.rank > min(
            2 * model.room, 2 * (self.count + SPARE) - 1
        )
        return can_tell_columns(self.extent.dimension, model.rank) and not is_hopeless

    def _column_noise(self, model: NoiseModel) -> Array | None:
        covariance, extent = model.covariance, model.extent
        variances = covariance.column_variances
        left = leftover_by_column(covariance, extent, model.pairs.first(model.rank))
        if left.sum() < self.space.samples.epsilon**0.75 * variances.sum():
            return None
        noise = covariance.weights * model.variances
        freedom = 1 / (normalised(noise) ** 2 @ extent.copies) - model.rank - extent.center
        return shrunk_columns(left, self.varying, freedom * (1 + extent.is_complex))

    def _is_like(self, model: NoiseModel, noise: Array | None) -> bool:
        """Whether the columns' noise has changed by less than its standard error."""
        if noise is None or model.column_noise is None:
            return noise is model.column_noise
        changes = np.log(with_floor(noise)[0] / with_floor(model.column_noise)[0])
        return bool(changes.var() < 1 / model.extent.count)

    def _with_columns(self, model: NoiseModel, noise: Array | None) -> NoiseModel:
        space, extent = self._evened(noise, model.extent)
        start = model.pairs._replace(
            vectors=model.pairs.vectors * (space.stretch / model.covariance.space.stretch)
        )
        return replace(
            model, covariance=model.covariance.seen_in(space), extent=extent, column_noise=noise, pairs=start
        )

    def _evened(self, noise: Array | None, extent: Extent) -> tuple[Space, Extent]:
        if noise is None:
            return self.space, replace(extent, dimension=self.extent.dimension)
        floored, lost = with_floor(noise)
        return self.space.evened(floored), replace(extent, dimension=max(self.extent.dimension - lost, 1))


def with_rank(model: NoiseModel, bulk: Bulk, count: int | None, *, by_column: bool) -> NoiseModel:
    """The model with the eigenpairs of its covariance that stand clear, looking some way past `count`."""
    covariance, extent = model.covariance, model.extent
    size = min(int(extent.freedom), math.ceil(extent.dimension))
    most = min(size - 1, size if count is None else 2 * (count + SPARE))
    first = size if size <= _WHOLE_SPECTRUM else max(model.rank, count or SPARE) + 1
    counter = partial(count_against_leftover, covariance, extent, bulk, most, count or model.rank, by_column)
    pairs, rank = leading_while(counter, covariance, bulk.limit, model.pairs.vectors, range(first, most + 1))
    freedom = max(extent.dimension - rank, 0.5) * max(extent.freedom - rank, 0.5) / extent.freedom
    level = max(covariance.total_variance - pairs.values[:rank].sum(), 0) / freedom
    is_flat = bool(
        pairs.values[rank] * bulk.level <= (_NEARLY_FLAT if rank < most else 1) * bulk.limit * level
    )
    return replace(model, pairs=pairs, rank=rank, is_flat=is_flat)


def limit_trust(
    projection: Projection, values: Array, variances: Array, extent: Extent
) -> tuple[Array, Extent]:
    """The variances with a floor under those that look too clean. Rows far below it no longer count."""
    if not (len(values) and may_take_over(variances)):
        return variances, extent
    # The scores of samples in the fit are inflated, under inverse-variance weights all by the same factor.
    excess = extent.dimension / (extent.shares @ (1 / variances)) / values
    classes = ScoreClasses.of(projection.scores, variances, extent.shares)
    floor = least_trusted(classes.scaled(np.maximum(1 - excess, 0.1)), extent.center)
    shares = np.where(variances < floor / _TOO_CLEAN, 0, extent.shares)
    return np.maximum(variances, floor), replace(extent, shares=shares) if shares.sum() > 2.5 else extent


def _low_decile(values: Array) -> float:
    positive = values[values > 0]
    return float(np.partition(positive, len(positive) // 10)[len(positive) // 10]) if len(positive) else 0.0
