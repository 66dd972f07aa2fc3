"""A first look at X: safe units to compute in, the cells that are missing, and the columns that vary.

Covariances are formed as Σ w y yᴴ − mean meanᴴ, which cancels if the mean is large beside the spread, and
overflows or underflows in extreme units. So a few pilot rows give a robust origin and a power of two to scale
by, and say whether float32 is precise enough. One pass over X then checks every row.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.arguments import refuse_infinite
from wpca_sym.pca.samples import Array, Samples, Scaling, SparseSamples, squared_norms

_PILOT_ROWS = 31  # their median is near the data whatever a few wild rows hold
_SINGLE_PRECISION_RANGE = 300  # of variances, over which float32 resolves the weak components


class Survey(NamedTuple):
    """What is known of the samples before any fit.

    Attributes:
        samples: X, in units where squares neither overflow nor cancel.
        checksums, norms, gaps: see `fingerprints`.
        median: the median of a few samples in those units, or zero without centring.
        varying: marks the columns that are not constant.
    """

    samples: Samples
    checksums: Array
    norms: Array
    gaps: Array
    median: Array
    varying: Array

    @property
    def dimension(self) -> int:
        return max(int(np.count_nonzero(self.varying)), 1)


def survey(raw: Samples, weights: Array | None, count: int | None, center: bool) -> Survey:
    """`weights` says which rows will matter, and `count` how many components, if that is known."""
    rows, columns = raw.shape
    pilot_rows = int(np.clip(2**15 // columns, 9, _PILOT_ROWS))  # for 200 × 30,000, sorting 31 takes too long
    pilot = raw.rows(spread_rows(rows, min(pilot_rows, rows), weights))
    median = _column_medians(pilot)
    pilot = np.where(np.isnan(pilot), median, pilot)
    origin = median if center else np.zeros_like(median)
    scaling = _choose_scaling(pilot, origin, can_shift=not isinstance(raw, SparseSamples))
    candidates = [raw.seen_in(scaling).in_double()]
    if raw.dtype != raw.double and _suits_single_precision(scaling.convert(pilot), count):
        candidates.insert(0, raw.seen_in(scaling))
    for samples in candidates:
        checksums, norms, gaps = fingerprints(samples)
        if norms.max() < np.finfo(samples.dtype).max ** 0.75:  # which leaves room for sums of them
            return Survey(
                samples, checksums, norms, gaps, samples.scaling.convert(origin), _varying(raw, pilot, median)
            )
    refuse_infinite(raw)
    raise ValueError(f"X (row {np.argmax(norms)}) is too large beside the others to be squared")


def fingerprints(samples: Samples) -> Array:
    """Three rows: a sum that tells samples apart, their squared lengths, and their numbers of missing cells.

    Missing cells count as 0 in the first two.
    """
    probe = np.cos(np.arange(1.0, samples.shape[1] + 1) ** 2)
    if not isinstance(samples, SparseSamples):
        return samples.joined(partial(_fingerprints, probe.astype(samples.dtype)))
    missing = np.flatnonzero(np.isnan(samples.array.data))
    gaps = np.diff(np.searchsorted(missing, samples.array.indptr))
    if len(missing):
        samples = replace(samples, array=samples.array.copy())
        samples.array.data[missing] = 0
    with np.errstate(over="ignore", invalid="ignore"):
        norms = samples.norms(np.ones(len(probe)))
        return np.array([samples.scores(probe[None])[0].real, norms, gaps], float)


def spread_rows(rows: int, count: int, weights: Array | None = None) -> Array:
    """One row from each of `count` strata of equal weight.

    The golden ratio places it within its stratum, so that rows which alternate between sources are all met.
    """
    positions = (np.arange(count) + np.arange(1, count + 1) * 0.6180339887 % 1) / count
    if weights is None:
        return (positions * rows).astype(int)
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, positions * cumulative[-1])


def is_constant(block: Array) -> Array:
    """Marks the rows with one value in several cells, and no other."""
    suspects = np.flatnonzero(~(np.abs(block[:, 0] - block[:, -1]) > 0))
    constant = np.zeros(len(block), bool)
    if len(suspects):
        rows = block[suspects]
        matches = rows == np.fmax.reduce(rows, axis=1)[:, None]
        constant[suspects] = (matches | np.isnan(rows)).all(axis=1) & (matches.sum(axis=1) > 1)
    return constant


def _fingerprints(probe: Array, block: Array) -> Array:
    measures = np.zeros((3, len(block)))
    with np.errstate(over="ignore", invalid="ignore"):
        measures[1] = squared_norms(block)
        if np.isnan(measures[1].max()):
            missing = np.isnan(block)
            block = np.where(missing, 0, block)
            measures[1:] = squared_norms(block), missing.sum(axis=1)
        measures[0] = (block @ probe).real
    return measures


def _column_medians(pilot: Array) -> Array:
    """One of the middle cells that are not missing, or 0. Unlike `nanmedian`, it is quick on wide rows."""
    present = np.count_nonzero(~np.isnan(pilot), axis=0)
    medians = np.sort(pilot, axis=0)[present // 2, np.arange(pilot.shape[1])]  # NaN comes last
    return np.where(present > 0, medians, 0)


def _choose_scaling(pilot: Array, origin: Array, *, can_shift: bool) -> Scaling:
    """A shift or a scale copies each block, so neither is used unless digits or the range are at stake."""
    limits = np.finfo(pilot.dtype)
    with np.errstate(all="ignore"):  # entries that are not finite are reported later
        deviations = np.abs(pilot - origin).max(axis=1)
    offset = float(np.abs(origin).max())
    sizes = sorted(size for size in deviations.tolist() if size > 0)
    spread = sizes[len(sizes) // 4] if sizes else 0.0
    exponent = math.frexp(spread or offset)[1]
    is_extreme = abs(exponent) >= limits.maxexp // 8
    scale = 2.0 ** min(-exponent, limits.maxexp - 1) if is_extreme else 1.0
    is_near = offset <= spread * (50 if limits.bits == 64 else 1)  # float64 can spare log₁₀ 50² digits
    return Scaling(pilot.dtype, origin if can_shift and not is_near else None, scale)


def _suits_single_precision(pilot: Array, count: int | None) -> bool:
    """Whether a few rows show all the variances that matter to lie close together.

    Then float32 is as good, and fits 30,000 × 200 in 0.7 of the time.
    """
    if (count or 0) >= len(pilot) or not np.isfinite(pilot).all():
        return False
    values = np.linalg.svdvals(pilot.astype(np.promote_types(pilot.dtype, float))) ** 2
    # Centred rows lose one dimension, if they are no more than the columns.
    weakest = values[max(len(values) - 2, 0)] if pilot.shape[1] >= len(pilot) else values[-1]
    return bool(values[0] / len(pilot) < _SINGLE_PRECISION_RANGE * weakest / max(pilot.shape))


def _varying(raw: Samples, pilot: Array, median: Array) -> Array:
    """Only columns in which most pilot cells are equal need a pass over X. Constant rows do not count."""
    varying = 2 * np.count_nonzero(pilot == median, axis=0) <= len(pilot)
    if isinstance(raw, SparseSamples):
        filled = np.zeros(len(median), bool)
        filled[raw.array.indices] = True
        return filled & ((median == 0) | (pilot != median).any(axis=0))
    suspects = np.flatnonzero(~varying)

    def changes(block: Array) -> Array:
        cells = block[:, suspects]
        differs = (cells != median[suspects]) & ~np.isnan(cells)
        return differs[~is_constant(block)].sum(axis=0)

    if len(suspects):
        varying[suspects] = raw.total(changes) != 0
    return varying
