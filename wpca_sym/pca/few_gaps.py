"""Fill a few scattered gaps from the complete rows, so that nearly complete data are fitted as complete.

That fit is many times as fast and keeps a sparse matrix sparse, and a lost cell then changes next to nothing.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from wpca_sym.pca.samples import Array, Samples, SparseSamples
from wpca_sym.pca.survey import spread_rows


def has_few_gaps(gaps: Array, columns: int) -> bool:
    """Whether at most one row in 50 has gaps, in at most one column in 50. One cell in 21 rows is few."""
    rows, with_gaps = len(gaps), np.count_nonzero(gaps)
    return bool(rows > 20 and 0 < with_gaps <= max(rows / 50, 1) and gaps.max() <= max(columns / 50, 1))


def with_gaps_filled(samples: Samples, gaps: Array, fill: Callable[[Any, Any], Array]) -> Samples:
    """`fill` is given up to 2,000 complete rows and the rows with gaps, and returns its guess at those."""
    complete, array = np.flatnonzero(gaps == 0), samples.array
    if len(complete) > 2000:
        complete = complete[spread_rows(len(complete), 2000)]
    guesses = np.asarray(fill(array[complete], array[np.flatnonzero(gaps)]))
    places = np.cumsum(gaps > 0) - 1  # of each row among the guesses
    if not isinstance(samples, SparseSamples):
        filled = samples.mapped(
            partial(_filled, guesses), samples.shape[1], samples.dtype, places, spill=True
        )
        return replace(samples, array=filled)
    filled, missing = array.copy(), np.flatnonzero(np.isnan(array.data))
    rows = np.searchsorted(array.indptr, missing, "right") - 1
    filled.data[missing] = guesses[places[rows], array.indices[missing]]
    return replace(samples, array=filled)


def _filled(guesses: Array, block: Array, places: Array) -> Array:
    missing = np.isnan(block)
    return np.where(missing, guesses[places], block) if missing.any() else block
