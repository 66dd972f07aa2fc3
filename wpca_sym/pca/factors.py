"""The steps of EM for a Gaussian factor model with a precision for each cell, on blocks of rows."""

from typing import NamedTuple

import numpy as np

from wpca_sym.pca.eigen.frames import ranked
from wpca_sym.pca.noise.bulk import Extent
from wpca_sym.pca.samples import Array, squared


class Factors(NamedTuple):
    """A cell is mean + scores @ loadings, with the variance rows × columns, or a larger one that is given.

    Each beside the other columns', `spread` is a column's total precision, `coverage` its number of cells,
    and `crowding` the noise that its stand-ins gain because rows with few cells have theirs in it.
    """

    mean: Array
    loadings: Array
    rows: Array
    columns: Array
    spread: Array
    coverage: Array
    crowding: Array


class CellReader(NamedTuple):
    """X is multiplied by `scale`. No given variance counts as less than `floor`, or than rows × columns."""

    factors: Factors
    scale: float
    floor: float

    def read(self, block: Array, rows: Array, given: Array | None = None) -> tuple[Array, ...]:
        """The cells' precisions, the rows' expected scores and their covariances, and the residuals."""
        mean, loadings, _, columns, *_ = self.factors
        deviations = np.subtract(block, mean, order="C")
        if given is None:
            precisions = np.multiply.outer(1 / rows, 1 / columns)
        else:
            precisions = np.empty(block.shape)
            with np.errstate(over="ignore"):
                np.multiply(np.atleast_2d(given).T, np.float64(self.scale), out=precisions)
                precisions *= self.scale
                np.fmax(precisions, np.multiply.outer(rows, columns), out=precisions)
            np.reciprocal(np.fmax(precisions, self.floor, out=precisions), out=precisions)
        seen = deviations == deviations
        precisions *= seen
        # A NaN times 0 stays NaN, but its bits do not, and this is several times as fast as choosing.
        deviations.view(np.int64).reshape(*seen.shape, -1)[...] *= seen[..., None]
        doubts = np.linalg.inv(_steadied(grams(precisions, loadings)) + np.eye(len(loadings)))
        scores = np.einsum("jab,jb->ja", doubts, (precisions * deviations) @ loadings.conj().T)
        return precisions, scores, doubts, deviations, scores @ loadings


def grams(precisions: Array, vectors: Array) -> Array:
    """For each row of precisions, the inner products of the vectors in that metric."""
    count, length = vectors.shape
    pairs = (vectors.conj()[:, None] * vectors).reshape(count**2, length)
    return (precisions @ pairs.T).reshape(len(precisions), count, count)


def _steadied(matrices: Array) -> Array:
    """One cell may be so precise that rounding hides the others, and leaves these singular."""
    return matrices * (1 + 1e-13 * np.eye(matrices.shape[-1]))


def expectations(
    reader: CellReader, block: Array, shares: Array, rows: Array, *given: Array
) -> tuple[Array, Array]:
    """What an M step needs for each column, and what the noise needs for each row."""
    precisions, scores, doubts, deviations, signal = reader.read(block, rows, *given)
    factors, (count, rank) = reader.factors, scores.shape
    design = np.column_stack([scores, np.ones(count)])
    products = (design.conj()[:, :, None] * design[:, None]).reshape(count, -1)
    seen = np.sign(precisions)
    misfits = squared(deviations - signal)
    misfits *= precisions
    means, cells = precisions @ (1 / factors.spread) / len(factors.spread), seen.sum(axis=1)
    # A row's level among the cells that it has; were the gaps counted, the spread might never settle.
    levels = np.array([precisions @ (factors.coverage / factors.spread) / np.maximum(cells, 1), means])
    votes = shares + 1e-9  # a column may be seen only in rows that do not count
    by_column = [
        votes @ seen,
        votes / np.where(levels > 0, levels, 1) @ precisions,
        votes @ misfits * factors.columns,
        (products.T * votes) @ precisions,
        (design.conj().T * votes) @ (precisions * deviations),
        (doubts.reshape(count, rank**2).T * votes) @ precisions,
    ]
    freedom = cells - rank + np.einsum("jaa->j", doubts).real
    totals = np.append(votes * (cells > 0) @ doubts.reshape(count, rank**2), np.vstack(by_column))
    return totals, np.vstack(
        [cells, *levels, misfits.sum(axis=1) * (1 if given else rows), freedom, scores.T]
    )


def maximised(factors: Factors, products: Array, targets: Array, center: bool) -> Factors:
    """Each column's weighted regression on the scores."""
    rank = len(factors.loadings)
    size = rank + center
    solution = np.linalg.solve(_steadied(products[:, :size, :size]), targets[:, :size, None])[..., 0].T
    return factors._replace(loadings=solution[:rank], mean=factors.mean + solution[rank:].sum(axis=0))


def standardised(factors: Factors, scores: Array, doubt: Array, extent: Extent) -> Factors:
    """Move the scores' mean and covariance into the factors, which EM alone takes many steps to do."""
    weights = extent.shares / extent.shares.sum()
    mean = extent.center * (scores @ weights)
    centred = scores - mean[:, None]
    values, vectors = ranked((centred * weights) @ centred.conj().T + doubt)
    root = (vectors.conj().T * np.sqrt(np.maximum(values, 0))) @ vectors
    return factors._replace(mean=factors.mean + mean @ factors.loadings, loadings=root @ factors.loadings)


def stand_in(reader: CellReader, block: Array, *by_row: Array) -> Array:
    """The expected signal, plus each residual times its precision over its row's and its column's."""
    precisions, _, _, deviations, signal = reader.read(block, *by_row)
    precisions /= reader.factors.spread
    means = precisions.mean(axis=1, keepdims=True)
    precisions /= np.where(means > 0, means, 1)
    return reader.factors.mean + signal + precisions * (deviations - signal)


def plain_stand_in(reader: CellReader, crowding: Array, block: Array, *by_row: Array) -> Array:
    """The same, with one precision for all the cells that are there, and no column noisier for the gaps."""
    *_, deviations, signal = reader.read(block, *by_row)
    return reader.factors.mean + signal + presence(block) / np.sqrt(crowding) * (deviations - signal)


def presence(block: Array) -> Array:
    """0 for a missing cell, and for the others whatever makes their row average 1."""
    seen = block == block
    return seen / np.maximum(seen.mean(axis=1, keepdims=True), 1e-9)
