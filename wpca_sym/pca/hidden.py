"""Remember which cells had an infinite variance, for when X comes again without its variances.

Such cells often hold a wild number. A row of the fit is recognised by a hash of its cells. In a new row, only
a fill value can be: one that makes up a tenth of some column's hidden cells, and never had any weight.
"""

from typing import Any, NamedTuple

import numpy as np

from wpca_sym.pca.samples import Array, Samples

_PILOT_CELLS = 2**22  # fill values are looked for in this many


class HiddenCells(NamedTuple):
    """The sorted hashes of the rows that had hidden cells, a bit for each of their cells, and fill values."""

    hashes: Array
    bits: Array
    fill_values: Array

    @classmethod
    def of(cls, samples: Samples, variances: Any) -> "HiddenCells":
        """At least one cell must be hidden."""
        hashes = samples.joined(_hashes)
        bits = samples.joined(lambda *parts: np.packbits(_is_hidden(*parts), axis=1).T, variances.T).T
        has_hidden = bits.any(axis=1)
        pilot = np.flatnonzero(has_hidden)[: _PILOT_CELLS // samples.shape[1] + 2]
        common = _common_values(samples.rows(pilot), np.asarray(variances[pilot]))

        def have_weight(block: Array, cells: Array) -> Array:
            return np.isin(common, block[np.isin(block, common) & np.isfinite(cells.T)]).astype(int)

        rows = np.flatnonzero(~np.isin(hashes, hashes[~has_hidden]))
        rows = rows[np.argsort(hashes[rows])]
        return cls(hashes[rows], bits[rows], common[samples.total(have_weight, variances.T) == 0])

    def as_gaps(self, samples: Samples) -> Samples:
        """The samples, with NaN in the cells that are known to have no weight."""
        array = samples.mapped(self._hide, samples.shape[1], samples.dtype, spill=True)
        return Samples(array, samples.scaling, samples.threads)

    def _hide(self, block: Array) -> Array:
        hidden, hashes = np.isin(block, self.fill_values), _hashes(block)
        is_known = np.isin(hashes, self.hashes)
        bits = self.bits[np.searchsorted(self.hashes, hashes[is_known])]
        hidden[is_known] = np.unpackbits(bits, axis=1, count=block.shape[1])
        return np.where(hidden, np.nan, block)


def _is_hidden(block: Array, cells: Array) -> Array:
    return np.isposinf(cells.T) & ~np.isnan(block)


def _hashes(block: Array) -> Array:
    """Exact, since beside a huge fill value the rest of a row would be lost in any sum of floats."""
    doubles = np.ascontiguousarray(block, np.promote_types(block.dtype, np.float64))
    words = np.where(np.isnan(doubles), np.nan, doubles).view(np.uint32)
    return words @ np.random.default_rng(0).integers(2**63, size=words.shape[1])


def _common_values(table: Array, variances: Array) -> Array:
    common = []
    for column, hidden in zip(table.T, _is_hidden(table, variances.T).T, strict=True):
        values, counts = np.unique(column[hidden], return_counts=True)
        common.append(values[counts >= max(2, hidden.sum() / 10)])
    return np.unique(np.concatenate(common))
