"""Count the eigenvalues that stand clear of noise whose level is unknown."""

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
"""The share of the dimensions that a cliff alone can show to be signal. A later one is dependent columns."""

_NOTHING = 1e-12  # of the variance: a late cliff down to this is made by dependent columns
_NEARLY_LEVEL = 1.2  # times the limit
_BEYOND_DOUBT = 1.5  # times the limit
_BEYOND_CHANCE = 5  # times the expected share off the axes
_LEAST_CLIFF = 3  # eigenvalues of real data often fall by half from one to the next
_LAST_CLIFF = 100  # before a single eigenvalue, which cannot show that it is level


def leading_while(
    count_clear: Callable[[Eigenpairs], int],
    covariance: WeightedCovariance,
    limit: float,
    start: Array | None,
    wanted: range,
    weights: Array | None = None,
) -> tuple[Eigenpairs, int]:
    """Solve for more and more eigenpairs, within `wanted`, until one is not clear. Also say how many are."""
    count = min(wanted.start, wanted.stop)
    while True:
        pairs = covariance.solve(leading(count, ROUGH, noise_limit=limit, start=start), weights)
        if (rank := count_clear(pairs)) < count or count == wanted.stop:
            return pairs, rank
        if count > 64 and wanted.stop > 2 * count:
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
    """Holds each eigenvalue against the noise that the earlier ones leave. `bulk` gives its shape.

    Attributes:
        expected: a cliff at this rank is believed however late it comes.
        on_trust: if more stand clear, they may be noisy columns, and have to show that they are not.
    """

    covariance: WeightedCovariance
    extent: Extent
    bulk: Bulk
    most: int
    expected: int
    on_trust: int

    def count_clear(self, pairs: Eigenpairs) -> int:
        extent, values, ranks = self.extent, pairs.values, np.arange(len(pairs.values) + 1)
        samples, reach = np.maximum(extent.freedom - ranks, 0.5), self.bulk.limit / (self.bulk.level or 1)
        cells = samples * np.maximum(extent.dimension - ranks, 0.5)
        left = np.maximum(self.covariance.total_variance - np.append(0, values.cumsum()), 0)
        limits = reach * left * extent.freedom / cells
        # The residuals behind `bulk` may hold signal, and the noise have another shape: a narrow pass waits.
        rank = _first_false(values > np.clip(self.bulk.limit, limits[:-1], _BEYOND_DOUBT * limits[:-1]))
        if rank > self.on_trust:  # a noisy column is not a component, even before it is evened
            first = Eigenpairs(values[:rank], pairs.vectors[:rank])
            along = _noise_along(self.covariance, extent, first) * extent.freedom / samples[:rank]
            if extent.correlation:  # `along` holds the signal too, so a wide bulk would cover it
                reach = (1 + math.sqrt(extent.dimension / extent.freedom)) ** 2
            rank -= _first_false((first.values <= reach * along)[::-1])
        # Eigenvalues that trail off leave no noise to measure, so half of the directions are kept for that.
        rank = min(rank, self.most, max(int(min(extent.freedom, extent.dimension) / 2), 1))
        exponents = 2 * math.log(100) / cells[1:]  # a χ² rarely falls further short of its mean
        later_limits = limits[1:] * np.exp(exponents + np.sqrt(2 * exponents))
        return self._up_to_cliff(rank, pairs, left, limits, later_limits)

    def _up_to_cliff(
        self, rank: int, pairs: Eigenpairs, left: Array, limits: Array, later_limits: Array
    ) -> int:
        """A cliff shows where the noise begins, also after equal components that fill most of the space."""
        values, following = pairs.values, np.append(pairs.values[1:], 0)
        ranks, size = np.arange(1, len(values) + 1), min(self.extent.freedom, self.extent.dimension)
        heights = np.maximum(_LAST_CLIFF ** (1 / np.maximum(size - ranks, 1)), _LEAST_CLIFF)
        is_steep = values > heights * np.maximum(later_limits, following)
        is_level = following <= np.maximum(_NEARLY_LEVEL * limits[1:], _NOTHING * left[0])
        is_reached = (ranks <= _first_false(values > limits[:-1])) & (left[1:] > _NOTHING * left[0])
        is_likely = is_reached | (ranks <= MOST_SIGNAL * size) | (ranks == self.expected)
        cliffs = ranks[
            is_steep & (is_level | (2 * ranks <= size)) & is_likely & (rank <= ranks) & (ranks <= self.most)
        ]
        first_run = cliffs[cliffs - np.arange(len(cliffs)) == cliffs[:1]]
        if not len(first_run) or (cliff := int(first_run[-1])) == rank:
            return rank
        # Noisy columns make a cliff too, but their span leaves the axes only by chance.
        leverages = squared(pairs.vectors[:cliff]).sum(axis=0)
        chance = limits[cliff] * np.sum(1 / values[:cliff]) * self.extent.dimension / self.extent.freedom
        return (
            rank if cliff > self.on_trust and leverages @ (1 - leverages) < _BEYOND_CHANCE * chance else cliff
        )


def _noise_along(covariance: WeightedCovariance, extent: Extent, pairs: Eigenpairs) -> Array:
    """The variance along each vector, if what the earlier ones leave were independent between columns."""
    shares = squared(pairs.vectors)
    explained = pairs.values[:, None] * shares
    left = covariance.column_variances * covariance.space.whitening**2 - explained.cumsum(axis=0) + explained
    free = 1 - empty_shares(extent, covariance.space) - shares.cumsum(axis=0) + shares
    return np.vecdot(shares, left / np.maximum(free, 1e-3))


def _first_false(marks: Array) -> int:
    return int(np.append(marks, False).argmin())
