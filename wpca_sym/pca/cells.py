"""Given variances beside gaps: the cells that they hide, and how far a very precise one is believed."""

from functools import partial
from typing import Any

import numpy as np

from wpca_sym.pca.samples import Array, Samples, Scaling
from wpca_sym.pca.survey import spread_rows

_PILOT_CELLS = 2**15
_ENOUGH_CELLS = 8  # so many precise cells do make a clean row
_MOST_PRECISION = 20  # over the row's good cells; a few cells beyond it would pass for a whole clean row


def without_weightless(samples: Samples, variances: Any) -> Samples:
    """X with NaN wherever a cell's variance is infinite, since such cells often hold a wild fill value."""
    if np.ndim(variances) != 2 or not samples.shape[0]:
        return samples

    def hides(block: Array, cells: Array) -> Array:
        return np.array([np.count_nonzero((np.inf == cells.T) & (block == block))])

    def hidden(block: Array, cells: Array) -> Array:
        return np.where(np.inf == cells.T, np.nan, block)

    if variances.max() < np.inf or not samples.total(hides, variances.T)[0]:
        return samples
    array = samples.mapped(hidden, samples.shape[1], samples.dtype, variances.T, spill=True)
    return Samples(array, samples.scaling, samples.threads)


def least_variances(samples: Samples, given: Any, few: int) -> tuple[Array, Array]:
    """A factor for each row and each column, whose product is the least variance that a cell counts for.

    Up to `few` noise-free rows cannot settle the components, so they count as the cleanest of the others.
    """
    (count, width), columns, share = samples.shape, np.ones(samples.shape[1]), 1.0
    if given.ndim == 2:
        pilot = np.asarray(given[spread_rows(count, min(max(_PILOT_CELLS // width, 31), count))], float)
        columns = _good_levels(pilot.T, _good_levels(pilot, columns))
        columns[np.isinf(columns)] = 1
        columns = np.minimum(columns, np.median(columns) or 1)  # a huge variance may only flag the gaps
        cells = Samples(given, Scaling(np.dtype(float)), samples.threads)
        given, share = (
            cells.joined(partial(_good_levels, units=columns, most=_ENOUGH_CELLS)),
            1 / _MOST_PRECISION,
        )
    rows, is_free = samples.scaling.convert_variances(given) * share, given == 0
    if is_free.sum() <= few and not is_free.all():
        rows[is_free] = rows[~is_free].min() / share
    return rows, columns


def _good_levels(variances: Array, units: Array, most: int | None = None) -> Array:
    """Each row's lower quartile in these units, with at most `most` cells below. Zeros are a last resort."""
    with np.errstate(all="ignore"):
        ordered = np.sort(variances / units, axis=1)
    zeros, finite = np.count_nonzero(ordered == 0, axis=1), np.count_nonzero(ordered < np.inf, axis=1)
    places = np.where(finite > zeros, zeros + np.clip((finite - zeros) // 4, 0, most), 0)
    return np.fmin(ordered[np.arange(len(ordered)), places], np.inf)
