"""Where the gaps lie: how many cells each row and column has, and how well the columns are tied together.

Two columns are compared only through the rows that have both. If the columns fall into sets that no row
joins, each set's loadings can be turned by themselves at no loss, and the components are not determined.

Sets that few cells join are found as in spectral clustering. Divide the 0/1 table of the cells that are there
by the roots of its row and column sums. Its first singular value is 1. Each further one that is close to 1
has a vector φ over the columns that changes sign across such a weak link.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.arguments import ColumnsError
from wpca_sym.pca.factor.cells import Block, Cells
from wpca_sym.pca.factor.model import FactorModel
from wpca_sym.pca.samples import Array
from wpca_sym.pca.survey import spread_rows


class Pattern(NamedTuple):
    """What is known of the cells before any fit.

    Attributes:
        shares: how much each row counts as an independent sample, which is 0 for an empty one.
        is_empty: marks the rows without a cell.
        row_cells, column_cells: how many cells each has. Constant columns hold no noise, and are not counted.
        rows, columns: their product stands for the given variances, as a harmonic mean. Without any it is 1.
        mean_variances: the plain mean of each row's given variances, over `rows`.
        links: a row φ for each weak link.
    """

    shares: Array
    is_empty: Array
    row_cells: Array
    column_cells: Array
    rows: Array
    columns: Array
    mean_variances: Array
    links: Array


def read_pattern(cells: Cells, shares: Array, varying: Array) -> Pattern:
    count, width = cells.samples.shape
    model = FactorModel.without_factors(np.zeros(width, cells.samples.dtype), np.ones(count))
    columns = np.ones(width)
    for _ in range(2 if np.ndim(cells.given) == 2 else 1):  # rows and columns take turns
        (column_cells, precisions), by_row = cells.map_reduce(
            model, partial(_tally, columns, varying), shares
        )
        if (empty := np.flatnonzero(column_cells == 0)).size:
            fault = "is empty or has no weight; leave it" if len(empty) == 1 else "are empty; leave them"
            raise ColumnsError(f"{{}} {fault} out", empty)
        columns = column_cells / precisions
    row_cells, levels, mean_variances = by_row[:3]
    seen = by_row[3:].T.astype(np.uint32, order="C").view(np.uint8)
    is_filled = np.count_nonzero(seen, axis=1) > 0
    if np.count_nonzero(is_filled) < 2:
        raise ValueError("X needs at least 2 samples with a cell that is not missing")
    _refuse_separate_sets(seen[is_filled], width)
    pilot = seen[is_filled][spread_rows(is_filled.sum(), min(is_filled.sum(), 2**17 // width + 30))]
    links = _weak_links(np.unpackbits(pilot, axis=1, count=width).astype(float))
    mantissas, exponents = np.frexp(columns.mean() / levels)
    rows, columns = np.ldexp(mantissas.round(9), exponents), columns / columns.mean()  # equal variances tie
    return Pattern(
        shares * is_filled, ~is_filled, row_cells, column_cells, rows, columns, mean_variances / rows, links
    )


def mean_precisions(precisions: Array, cells: Array) -> Array:
    """The mean over the cells that each row has, or 1 for an empty row."""
    means = precisions.sum(axis=1) / np.maximum(cells, 1)
    return np.where(means > 0, means, 1)


def _tally(columns: Array, varying: Array, block: Block, shares: Array) -> tuple[Array, Array]:
    seen = block.precisions > 0
    levels = mean_precisions(block.precisions * columns, block.cells)
    variances = mean_precisions(seen / np.maximum(block.precisions, 1e-250), block.cells)
    votes = shares + 1e-9  # a column may be seen only in rows that do not count
    by_column = np.array([votes @ seen, votes / levels @ block.precisions])
    # Results by row are floats, and each can carry 32 marks.
    marks = np.packbits(np.pad(seen, [(0, 0), (0, -len(columns) % 32)]), axis=1).view(np.uint32)
    return by_column, np.vstack([np.count_nonzero(seen & varying, axis=1), levels, variances, marks.T])


def _refuse_separate_sets(seen: Array, width: int) -> None:
    """`seen` has a bit for each cell."""
    reached = seen[0]
    while True:
        joined = np.bitwise_or.reduce(seen[(seen & reached).any(axis=1)])
        if np.array_equal(joined, reached):
            break
        reached = joined
    inside = np.unpackbits(reached, count=width).astype(bool)
    if not inside.all():
        fault = "no row joins {} to {}, so their components cannot be matched; fit each set by itself"
        raise ColumnsError(fault, np.flatnonzero(inside), np.flatnonzero(~inside))


def _weak_links(seen: Array) -> Array:
    """Up to four vectors φ whose squared singular value is over a half, by subspace iteration."""
    roots = np.sqrt(np.maximum(seen.sum(axis=0), 1))
    table = seen / roots / np.sqrt(seen.sum(axis=1, keepdims=True))
    basis = np.column_stack([roots, np.random.default_rng(0).standard_normal((len(roots), 6))])
    for _ in range(4):
        basis = np.linalg.qr(table.T @ (table @ basis)).Q
    _, values, turn = np.linalg.svd(table @ basis, full_matrices=False)
    return (turn @ basis.T / roots)[1:5][values[1:5] ** 2 > 0.5]
