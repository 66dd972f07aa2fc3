"""Count the eigenvalues that stand clear of noise whose level is unknown."""

import math
from collections.abc import Callable

import numpy as np

from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import ROUGH, Eigenpairs, leading
from wpca_sym.pca.noise.bulk import Bulk, Extent
from wpca_sym.pca.noise.columns import empty_shares
from wpca_sym.pca.samples import Array, squared

MOST_SIGNAL = 0.8
"""The share of the dimensions that a cliff alone can show to be signal. A later one is dependent columns."""

_NOTHING = 1e-12  # of the variance: a late cliff down to this is made by dependent columns
_NEARLY_LEVEL = 1.2  # times the limit
_BEYOND_DOUBT = 1.5  # times the limit
_BEYOND_CHANCE = 5  # times the expected share off the axes
_LEAST_CLIFF = 3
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
        count, start = min(2 * count + 1, wanted.stop), pairs.vectors


def count_above(limit: float) -> Callable[[Eigenpairs], int]:
    return lambda pairs: int(np.count_nonzero(pairs.values > limit))


def count_against_leftover(
    covariance: WeightedCovariance,
    extent: Extent,
    bulk: Bulk,
    most: int,
    expected: int,
    on_trust: int,
    pairs: Eigenpairs,
) -> int:
    """Each eigenvalue is held against the noise that the earlier ones leave. `bulk` gives its shape.

    A cliff at the `expected` rank is believed however late it comes. If more than `on_trust` stand
    clear, they may be noisy columns, and have to show that they are not.
    """
    values, ranks, reach = pairs.values, np.arange(len(pairs.values) + 1), bulk.limit / (bulk.level or 1)
    samples, dimensions = np.maximum(extent.freedom - ranks, 0.5), np.maximum(extent.dimension - ranks, 0.5)
    left = np.maximum(covariance.total_variance - np.append(0, values.cumsum()), 0)
    limits = reach * left * extent.freedom / (samples * dimensions)
    # The residuals behind `bulk` may hold signal, and the noise have another shape. So a narrow pass waits.
    rank = _first_false(values > np.clip(bulk.limit, limits[:-1], _BEYOND_DOUBT * limits[:-1]))
    if rank > on_trust:  # a noisy column is not a component, even before it is evened
        first = Eigenpairs(values[:rank], pairs.vectors[:rank])
        along = _noise_along(covariance, extent, first) * extent.freedom / samples[:rank]
        rank -= _first_false((first.values <= reach * along)[::-1])
    # Eigenvalues that trail off leave no noise to measure, so half of the directions are kept for that,
    # unless a cliff shows where the noise begins. A cliff also shows equal components that fill the space.
    size = min(extent.freedom, extent.dimension)
    rank = min(rank, most, max(int(size / 2), 1))
    exponents = 2 * math.log(100) / (samples * dimensions)[1:]  # a χ² rarely falls further short of its mean
    after = np.maximum(limits[1:] * np.exp(exponents + np.sqrt(2 * exponents)), np.append(values[1:], 0))
    heights = np.maximum(_LAST_CLIFF ** (1 / np.maximum(size - ranks[1:], 1)), _LEAST_CLIFF)
    is_level = np.append(values[1:], 0) <= np.maximum(_NEARLY_LEVEL * limits[1:], _NOTHING * left[0])
    cliffs = ranks[1:][(values > heights * after) & (is_level | (2 * ranks[1:] <= size))]
    cliffs = cliffs[(rank <= cliffs) & (cliffs <= most)]
    is_reached = (cliffs <= _first_false(values > limits[:-1])) & (left[cliffs] > _NOTHING * left[0])
    cliffs = cliffs[is_reached | (cliffs <= MOST_SIGNAL * size) | (cliffs == expected)]
    first_run = cliffs[cliffs - np.arange(len(cliffs)) == cliffs[:1]]
    if not len(first_run) or (cliff := int(first_run[-1])) == rank:
        return rank
    # Noisy columns make a cliff too, but their span leaves the axes only by chance.
    leverages = squared(pairs.vectors[:cliff]).sum(axis=0)
    chance = limits[cliff] * np.sum(1 / values[:cliff]) * extent.dimension / extent.freedom
    return rank if cliff > on_trust and leverages @ (1 - leverages) < _BEYOND_CHANCE * chance else cliff


def _noise_along(covariance: WeightedCovariance, extent: Extent, pairs: Eigenpairs) -> Array:
    """The variance along each vector, if what the earlier ones leave were independent between columns."""
    shares = squared(pairs.vectors)
    explained = pairs.values[:, None] * shares
    left = covariance.column_variances * covariance.space.stretch**2 - explained.cumsum(axis=0) + explained
    free = 1 - empty_shares(extent, covariance.space) - shares.cumsum(axis=0) + shares
    return np.vecdot(shares, left / np.maximum(free, 1e-3))


def _first_false(marks: Array) -> int:
    return int(np.append(marks, False).argmin())
