"""A first look at X: safe units to compute in, and the rows and columns that carry no noise of their own."""

import math
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.arguments import check_finite
from wpca_sym.pca.products import Array
from wpca_sym.pca.samples import Samples, Units

_PILOT_ENTRIES = 2**15


class Survey(NamedTuple):
    """What is known of the samples before any fit.

    Attributes:
        samples: X, in units where squares neither overflow nor cancel.
        norms: each sample's squared length in those units.
        median: the median of a few samples in those units, or zero without centring.
        dimension: how many columns vary.
        pilot: those few samples, as they stand in X.
    """

    samples: Samples
    norms: Array
    median: Array
    dimension: int
    pilot: Array


def survey(raw: Samples, weights: Array | None, center: bool) -> Survey:
    """`weights` says which rows will matter, if that is known."""
    rows, columns = raw.shape
    pilot = raw.rows(spread_rows(rows, min(max(_PILOT_ENTRIES // columns, 9), 31, rows), weights))
    median = np.sort(pilot, axis=0)[len(pilot) // 2]
    origin = median if center else np.zeros_like(median)
    samples = raw.seen_in(_choose_units(pilot, origin))
    norms = samples.norms()
    if not _is_safe(norms):
        check_finite(raw)
        samples = samples.in_double()
        norms = samples.norms()
        if not _is_safe(norms):
            raise ValueError(f"X (row {np.argmax(norms)}) is too large beside the others to be squared")
    dimension = _count_varying_columns(raw, pilot, median)
    return Survey(samples, norms.astype(float), samples.units.convert(origin), dimension, pilot)


def independent_shares(raw: Samples, found: Survey) -> tuple[Array, Array]:
    """How much each row counts as a sample with noise of its own, and a mark on one row of each value.

    Noise never repeats, so m copies of a row count 1/m each, and a constant row, such as a dead sensor's,
    does not count. Left in, they fit perfectly and take all the weight. In coarse data rows repeat by
    chance, and all count.
    """
    probe = np.random.default_rng(0).standard_normal(raw.shape[1])
    # A dot product for each row: a matrix product may round equal rows differently.
    prints = found.samples.in_double().joined(lambda block: np.vecdot(probe, np.ascontiguousarray(block)))
    _, copy_of, copies = np.unique(prints, return_inverse=True, return_counts=True)
    rows, chosen = np.arange(len(prints)), np.empty(len(copies), np.intp)
    chosen[copy_of] = rows  # return_index would need a stable sort, which takes five times as long
    distinct = chosen[copy_of] == rows
    shares = np.where(raw.joined(_is_constant), 0, 1 / copies[copy_of])
    if shares.min() == 1 or shares.sum() < 2.5 or _repeats_by_chance(found.pilot, len(copies)):
        return np.ones(len(shares)), distinct
    return shares, distinct & (shares > 0)


def spread_rows(rows: int, count: int, weights: Array | None = None) -> Array:
    """Their steps are uneven, so that rows which alternate between sources are all met."""
    positions = (np.arange(count) + np.arange(1, count + 1) * 0.6180339887 % 1) / count
    if weights is None:
        return (positions * rows).astype(int)
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, positions * cumulative[-1])


def _choose_units(pilot: Array, origin: Array) -> Units:
    limits = np.finfo(pilot.dtype)
    with np.errstate(all="ignore"):  # entries that are not finite are reported later
        deviations = np.abs(pilot - origin).max(axis=1)
    offset = float(np.abs(origin).max())
    sizes = sorted(size for size in deviations.tolist() if size > 0)
    spread = sizes[len(sizes) // 4] if sizes else 0.0
    exponent = math.frexp(spread or offset)[1]
    scale = 1.0 if abs(exponent) < limits.maxexp // 8 else 2.0 ** min(-exponent, limits.maxexp - 1)
    is_near = offset <= spread * (50 if limits.bits == 64 else 1)
    return Units(pilot.dtype, None if is_near else origin, scale)


def _is_safe(norms: Array) -> bool:
    return bool(norms.max() < np.finfo(norms.dtype).max ** 0.75)


def _is_constant(block: Array) -> Array:
    constant = (block[:, 0] == block[:, -1]) & (block.shape[1] > 1)
    if constant.any():
        constant[constant] = (block[constant] == block[constant, :1]).all(axis=1)
    return constant


def _count_varying_columns(raw: Samples, pilot: Array, median: Array) -> int:
    suspects = np.flatnonzero(2 * (pilot == median).sum(axis=0) > len(pilot))
    if not len(suspects):
        return raw.shape[1]
    changes = raw.total(
        lambda block: (block[:, suspects] != median[suspects])[~_is_constant(block)].sum(axis=0)
    )
    return max(raw.shape[1] - int(np.count_nonzero(changes == 0)), 1)


def _repeats_by_chance(pilot: Array, count: int) -> bool:
    """Whether two of `count` rows might agree in every column, given how often single entries do."""
    matches = pilot[1:] == pilot[:-1]
    matches = matches[~matches.all(axis=1)]
    rates = (matches.sum(axis=0) + 0.1) / (len(matches) + 0.1)
    return bool(len(matches) and np.log(rates).sum() + 2 * math.log(count) > math.log(1e-6))
