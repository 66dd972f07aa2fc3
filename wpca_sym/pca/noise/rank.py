"""Count the eigenvalues that stand clear of noise whose level is unknown.

The test is sequential. If the first r of the eigenvalues μ are signal, the others give the noise level

    v_r = n (trace − μ_1 − … − μ_r) / ((n − r)(d − r)),

and μ_(r+1) is signal too if it exceeds v_r times the ratio of the bulk's limit to its mean. Two kinds of data
need more. A noisy column passes that test, so an eigenvalue is also held against the variance that
independent columns would give along its vector. And where signal fills most of a few columns, v_0 is mostly
signal, so a steep drop to level eigenvalues counts by itself, as in a scree plot.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import ROUGH, Eigenpairs, leading
from wpca_sym.pca.noise.bulk import Bulk, Extent
from wpca_sym.pca.noise.columns import empty_shares
from wpca_sym.pca.samples import Array, Samples, SparseSamples, squared

MOST_SIGNAL = 0.8
"""The share of the dimensions that a drop alone can show to be signal. A later one is dependent columns."""

_LEAST_DROP = 3  # eigenvalues of real data often fall by half from one to the next
_LAST_DROP = 100  # before a single eigenvalue, which cannot show that it is level


def leading_while(
    count_clear: Callable[[Eigenpairs], int],
    covariance: WeightedCovariance,
    limit: float,
    start: Array | None,
    wanted: range,
    weights: Array | None = None,
) -> tuple[Eigenpairs, int]:
    """Solve for more and more eigenpairs, within `wanted`, until one is not clear. Also say how many are.

    The first count is `wanted.start`, and the last may be `wanted.stop` itself.
    """
    count = min(wanted.start, wanted.stop)
    while True:
        problem = leading(count, ROUGH, noise_limit=limit, start=start)
        pairs = covariance.solve(problem, weights, is_counting=True)
        if (rank := count_clear(pairs)) < count or count == wanted.stop:
            return pairs, rank
        if count > 64 and wanted.stop > 2 * count:  # as in word counts, which have no end of components
            refuse_all_of_sparse(covariance.space.samples)
        count, start = min(2 * count + 1, wanted.stop), pairs.vectors


def refuse_all_of_sparse(samples: Samples) -> None:
    """Components are dense, so a large sparse matrix cannot have nearly all of them."""
    rows, columns = samples.shape
    if isinstance(samples, SparseSamples) and min(rows, columns) * columns > 2**26:  # half a gigabyte
        raise ValueError(
            f"X is sparse, and finding up to {min(rows, columns):,} components of {columns:,} columns "
            "would take too much memory; give a count, such as n_components=20"
        )


def count_above(limit: float) -> Callable[[Eigenpairs], int]:
    return lambda pairs: int(np.count_nonzero(pairs.values > limit))


class LeftoverTest(NamedTuple):
    """The sequential test. `bulk` gives the shape of the noise's spectrum, and the eigenvalues its level.

    Attributes:
        most: the largest rank to return.
        expected: a drop at this rank is believed however late it comes.
        unquestioned: if more stand clear, they have to show that they are not noisy columns.
    """

    covariance: WeightedCovariance
    extent: Extent
    bulk: Bulk
    most: int
    expected: int
    unquestioned: int

    def count_clear(self, pairs: Eigenpairs) -> int:
        extent, values, ranks = self.extent, pairs.values, np.arange(len(pairs.values) + 1)
        samples = np.maximum(extent.freedom - ranks, 0.5)
        cells = samples * np.maximum(extent.dimension - ranks, 0.5)
        left = np.maximum(self.covariance.total_variance - np.append(0, values.cumsum()), 0)
        limits = self.bulk.limit_over_level * left * extent.freedom / cells
        # While the rows' residuals hold signal, the bulk's shape is unsure, and tables of a few correlated
        # measurements would gain a component in each round. So a narrow pass has to beat the bulk itself.
        rank = _first_false(values > np.clip(self.bulk.limit, limits[:-1], 1.5 * limits[:-1]))
        if rank > self.unquestioned:
            first = Eigenpairs(values[:rank], pairs.vectors[:rank])
            along = _noise_along(self.covariance, extent, first) * extent.freedom / samples[:rank]
            ratio = self.bulk.limit_over_level
            if extent.correlation:  # `along` holds the signal too, so a wide bulk would cover it
                ratio = (1 + math.sqrt(extent.dimension / extent.freedom)) ** 2
            rank -= _first_false((first.values <= ratio * along)[::-1])
        # Eigenvalues that trail off leave no noise to measure, so half of the directions are kept for that.
        rank = min(rank, self.most, max(int(min(extent.freedom, extent.dimension) / 2), 1))
        return self._up_to_drop(rank, pairs, left, limits, cells)

    def _up_to_drop(self, rank: int, pairs: Eigenpairs, left: Array, limits: Array, cells: Array) -> int:
        """The rank before the first steep drop from `rank` on, or `rank` itself if there is none."""
        values, following = pairs.values, np.append(pairs.values[1:], 0)
        ranks, size = np.arange(1, len(values) + 1), min(self.extent.freedom, self.extent.dimension)
        exponents = 2 * math.log(100) / cells[1:]  # a χ² falls further short of its mean once in 100
        noise = np.maximum(limits[1:] * np.exp(exponents + np.sqrt(2 * exponents)), following)
        is_steep = values > noise * np.maximum(_LAST_DROP ** (1 / np.maximum(size - ranks, 1)), _LEAST_DROP)
        rounding = 1e-12 * left[0]
        is_level = following <= np.maximum(1.2 * limits[1:], rounding)  # with room for error in the weights
        is_reached = (ranks <= _first_false(values > limits[:-1])) & (left[1:] > rounding)
        is_likely = is_reached | (ranks <= MOST_SIGNAL * size) | (ranks == self.expected)
        is_allowed = (rank <= ranks) & (ranks <= self.most)
        drops = ranks[is_steep & (is_level | (2 * ranks <= size)) & is_likely & is_allowed]
        # Of drops at consecutive ranks, the last ends the signal.
        first_run = drops[drops - np.arange(len(drops)) == drops[:1]]
        if not len(first_run):
            return rank
        drop = int(first_run[-1])
        if drop > max(rank, self.unquestioned):
            # Columns on a larger scale make a drop too, but their span leaves the axes only by chance.
            leverages = squared(pairs.vectors[:drop]).sum(axis=0)
            chance = limits[drop] * np.sum(1 / values[:drop]) * self.extent.dimension / self.extent.freedom
            if leverages @ (1 - leverages) < 5 * chance:
                return rank
        return drop


def _noise_along(covariance: WeightedCovariance, extent: Extent, pairs: Eigenpairs) -> Array:
    """The variance along each vector, if what the earlier ones leave were independent between columns."""
    shares = squared(pairs.vectors)
    explained = pairs.values[:, None] * shares
    left = covariance.column_variances * covariance.space.whitening**2 - explained.cumsum(axis=0) + explained
    free = 1 - empty_shares(extent, covariance.space) - shares.cumsum(axis=0) + shares
    return np.vecdot(shares, left / np.maximum(free, 1e-3))


def _first_false(marks: Array) -> int:
    return int(np.append(marks, False).argmin())
