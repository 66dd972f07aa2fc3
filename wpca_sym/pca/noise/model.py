"""The noise of a fit: each row's variance, each column's, and how many components stand clear of it.

Cell (j, k) has the noise variance v_j s_k. Once the columns are divided by √s and the rows have the weights
1/v, the noise is the same everywhere. Its eigenvalues then form a known bulk, and those beyond it are the
components. The weights use a floor under v wherever a few rows would otherwise decide the fit.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import ROUGH, Eigenpairs, leading
from wpca_sym.pca.eigen.space import Projection, WhitenedSpace
from wpca_sym.pca.noise.bulk import Bulk, Extent
from wpca_sym.pca.noise.classes import ScoreClasses, may_take_over, variance_floor
from wpca_sym.pca.noise.rank import LeftoverTest, count_above, leading_while
from wpca_sym.pca.samples import Array
from wpca_sym.pca.weighting import normalised, sample_weights
from wpca_sym.weights import INVERSE_VARIANCE

SPARE = 4
"""How many components beyond those wanted are looked at, since the last wanted one may mix with them."""
LOOK_AHEAD = 2 * SPARE
"""How many beyond them are taken out before the noise is measured, if they stand clear."""

ENOUGH_CELLS = 3000  # a smaller table passes for a few components and noise too easily


@dataclass(frozen=True)
class NoiseModel:
    """The noise, and the inverse-variance weighted fit that goes with it.

    Attributes:
        variances: each sample's noise variance, as given or estimated.
        assumed: the same as the weights assume them, with a floor under those that look too clean.
        observed: the same from each sample's own residual, which is what it adds to the bulk.
        column_noise: each column's noise, averaging 1, or None if they are equal.
        pairs: eigenpairs of the covariance in its whitened space, of which `rank` stand clear.
        is_flat: whether the eigenvalues after those are noise, and do not just trail off.
    """

    covariance: WeightedCovariance
    extent: Extent
    variances: Array
    assumed: Array
    observed: Array
    column_noise: Array | None
    pairs: Eigenpairs
    rank: int
    is_flat: bool = True

    @property
    def clear(self) -> Eigenpairs:
        return Eigenpairs(self.pairs.values[: self.rank], self.pairs.vectors[: self.rank])

    def score_classes(
        self, vectors: Array, projection: Callable[[], Projection] | None = None
    ) -> ScoreClasses:
        """The scores on orthonormal vectors. `projection` gives them, if the caller needs them anyway."""
        covariance, shares = self.covariance, self.extent.shares
        summed = covariance.by_class(vectors, shares)
        if summed and np.array_equal(self.assumed, self.variances):
            counts, variances, sums, moments = summed
            return ScoreClasses(counts, variances, sums, moments, variances)
        scores = (projection() if projection else covariance.space.project(covariance.mean, vectors)).scores
        return ScoreClasses.of(scores, self.assumed, shares, self.variances)

    @property
    def may_hide_signal(self) -> bool:
        """Whether the eigenvalues after the clear ones may belong to weaker components."""
        return not self.is_flat or self.extent.freedom * self.extent.dimension < ENOUGH_CELLS / 2.5

    @property
    def is_low_rank(self) -> bool:
        """Whether a few components leave only noise, in data that could have shown otherwise."""
        cells = self.extent.freedom * self.extent.dimension
        return self.is_flat and self.rank <= self.extent.few_components and cells >= ENOUGH_CELLS


class FittedNoise(NamedTuple):
    """What a finished fit keeps of its `NoiseModel`, whose names it shares. It holds no reference to X.

    Attributes:
        column_noise: all ones if the columns are equal.
        is_given: whether the user gave the variances.
        leftover_fault: why the residuals are not independent noise, if the fit has seen a reason.
        labels: each row's noise group, if there are groups.
    """

    extent: Extent
    column_noise: Array
    variances: Array
    assumed: Array
    is_given: bool
    leftover_fault: str = ""
    labels: Array | None = None


def given_noise(space: WhitenedSpace, extent: Extent, variances: Array, count: int | None) -> NoiseModel:
    assumed = _without_dominant(usable_variances(space, extent, variances, count), extent, count or SPARE)
    assumed = np.maximum(assumed, extent.least_variance)
    weights = sample_weights(INVERSE_VARIANCE, assumed, extent.shares)
    covariance = WeightedCovariance(space, weights, count or SPARE, assumed)
    limit, most = Bulk(extent, weights, assumed).limit, min(space.samples.shape)
    if count is None:
        pairs, rank = leading_while(count_above(limit), covariance, limit, None, range(SPARE, most))
    else:
        pairs = covariance.solve(leading(count, ROUGH, noise_limit=limit, spare=min(SPARE, most - count)))
        rank = count_above(limit)(pairs)
    return NoiseModel(covariance, extent, variances, assumed, assumed, space.column_noise, pairs, rank)


def usable_variances(space: WhitenedSpace, extent: Extent, variances: Array, count: int | None) -> Array:
    """The variances, with zeros raised to the least positive one unless those rows span the components.

    Noise-free rows take all the weight, so the others could not supply a direction that they lack.
    """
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


def _without_dominant(variances: Array, extent: Extent, count: int) -> Array:
    """Samples that are too few to show `count` components each get at most the weight of all the others.

    Otherwise one reference measurement with a tiny variance would set the signal variances by itself.
    """
    counted = variances[extent.shares > 0]
    if len(counted) < 10 * count or not 0 < 2 * count * counted.min() < counted.max():
        return variances
    others = np.partition(counted, count + 1)[count + 1 :]
    return np.maximum(variances, others[0] / np.sum(others[0] / others))


def with_rank(model: NoiseModel, bulk: Bulk, count: int | None, *, by_column: bool) -> NoiseModel:
    """The model with the eigenpairs of its covariance that stand clear, looking some way past `count`."""
    covariance, extent = model.covariance, model.extent
    size = min(int(extent.freedom), math.ceil(extent.dimension))
    most = min(size - 1, size if count is None else count + LOOK_AHEAD)
    # In few dimensions equal components may fill most of the space, which only the whole spectrum shows.
    first = size if size <= 32 else max(model.rank, count or SPARE) + 1
    # Equal columns are the simpler account, if they need no more components than are wanted.
    unquestioned = size
    if by_column:
        unquestioned = count if count and model.column_noise is None else 0
    counter = LeftoverTest(covariance, extent, bulk, most, count or model.rank, unquestioned).count_clear
    pairs, rank = leading_while(counter, covariance, bulk.limit, model.pairs.vectors, range(first, most + 1))
    freedom = max(extent.dimension - rank, 0.5) * max(extent.freedom - rank, 0.5) / extent.freedom
    level = max(covariance.total_variance - pairs.values[:rank].sum(), 0) / freedom
    # The tenth leaves room for the error in the columns' noise.
    is_flat = bool(pairs.values[rank] <= (1.1 if rank < most else 1) * bulk.limit_over_level * level)
    rest = pairs.values[rank:]
    if is_flat and len(pairs.values) == size and rest.any():
        # With few eigenvalues, their whole spread tells more than the first does.
        width = math.sqrt(bulk.limit_over_level * size / extent.dimension) - 1
        is_flat = bool(rest.var() <= 2 * (width * rest.mean()) ** 2)
    return replace(model, pairs=pairs, rank=rank, is_flat=is_flat)


def with_variance_floor(
    projection: Projection, values: Array, variances: Array, extent: Extent
) -> tuple[Array, Extent]:
    """The variances with a floor under those that look too clean. Rows under a tenth of it do not count."""
    if not (len(values) and may_take_over(variances)):
        return variances, extent
    # The scores of samples in the fit are inflated, under inverse-variance weights all by the same factor.
    excess = extent.dimension / (extent.shares @ (1 / variances)) / values
    classes = ScoreClasses.of(projection.scores, variances, extent.shares, variances)
    floor = variance_floor(classes.scaled(np.maximum(1 - excess, 0.1)), extent.center)
    shares = np.where(variances < floor / 10, 0, extent.shares)
    if shares.sum() > 2.5:  # at least three rows must be left
        extent = replace(extent, shares=shares)
    return np.maximum(variances, floor), extent
