"""One step of the factor model's fit, which is one pass over X. The symbols are those of `model`.

1. Each row's scores are regressed on the loadings, by equations (1) and (2).
2. Each column's loadings and mean are regressed on the scores, by the same equations.
3. The scores' mean and covariance are moved into the loadings (parameter expansion), and the factors are
   turned until the loadings are uncorrelated. Steps 1 and 2 alone would take very long to do either.
4. Each factor's prior variance ρ becomes the mean of (|w|² + V)/t over the columns (empirical Bayes).

The pass also sums the squared residuals, from which `variances` estimates the noise. Their degrees of freedom
are the cells, less what the scores take, Σ P wᵀ S w, and less what the loadings take, Σ P zᵀ V z.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.factor.cells import Block, Cells
from wpca_sym.pca.factor.model import FactorModel, diagonals, outer_products, posterior, weighted_sums
from wpca_sym.pca.factor.stacks import hermitian_sums
from wpca_sym.pca.samples import Array


class RowSums(NamedTuple):
    """For each row, sums over its cells with the residuals e.

    Attributes:
        squares, leverages: Σ P |e|², and Σ P zᵀ V z.
        jitter_terms: Σ P² |e|², Σ P and Σ P², or nothing unless variances are given.
        scores, score_variances, reactions: r × n, with z and the diagonals of S and of Σ P V.
    """

    squares: Array
    leverages: Array
    jitter_terms: Array
    scores: Array
    score_variances: Array
    reactions: Array


class ColumnSums(NamedTuple):
    """For each column, sums over its cells, each with its row's share. A last score of 1 stands for the mean.

    Attributes:
        squares, information, reaction, gradient: Σ P |e|², Σ P z zᵀ, Σ P S and Σ P z e. In the first, each
            row is divided by its own mean P |e|².
        score_covariance: Σ S/g, which is the same for all columns.
    """

    squares: Array
    information: Array
    reaction: Array
    gradient: Array
    score_covariance: Array


def gather(cells: Cells, model: FactorModel, shares: Array, center: bool) -> tuple[RowSums, ColumnSums]:
    """Step 1, and the sums that the other steps need."""
    rank, size, width = model.rank, model.rank + 1, len(model.mean)
    totals, by_row = cells.map_reduce(model, partial(_block_sums, center, cells.given is not None), shares)
    scores, variances, reactions, rest = np.split(by_row, [rank, 2 * rank, 3 * rank])
    rows = RowSums(rest[0].real, rest[1].real, rest[2:].real, scores, variances.real, reactions.real)
    covariance, by_column = np.split(totals, [rank**2])
    ends = np.cumsum([size**2, rank**2, size])
    information, reaction, gradient, squares = np.split(by_column.reshape(width, -1), ends, axis=1)
    information = information.reshape(width, size, size)
    reaction = np.pad(reaction.reshape(width, rank, rank), [(0, 0), (0, 1), (0, 1)])  # the 1 is certain
    return rows, ColumnSums(
        squares[:, 0].real, information, reaction, gradient, covariance.reshape(rank, rank)
    )


def _block_sums(center: bool, is_given: bool, block: Block, shares: Array) -> tuple[Array, Array]:
    (count, rank), precisions = block.scores.shape, block.precisions
    design = np.column_stack([block.scores, np.full(count, center)])
    products = outer_products(design)
    weighted = precisions * block.residuals
    squares = (weighted * block.residuals.conj()).real

    row_squares = np.einsum("jk->j", squares)
    leverages = np.einsum("jab,jab->j", products.conj(), block.reaction)
    by_row = [block.scores.T, diagonals(block.covariances).T, diagonals(block.reaction).T[:-1]]
    by_row += [row_squares, leverages]
    if is_given:
        by_row += [np.vecdot(squares, precisions), precisions.sum(axis=1), np.vecdot(precisions, precisions)]

    # The rows' variances are about to absorb their misfits. If the columns' did too, the two would oscillate.
    fitted = rank - diagonals(block.covariances).sum(axis=1) / block.gains
    misfits = np.maximum(row_squares, 1e-100) / np.maximum(block.cells - fitted, 0.01)
    counted = precisions.T if (shares == 1).all() else precisions.T * shares
    matrices = hermitian_sums(counted, products, block.covariances.conj())
    by_column = [
        *(stack.reshape(len(counted), -1) for stack in matrices),
        weighted.T @ (design.conj() * shares[:, None]),
        shares / misfits @ squares,
    ]
    covariance = weighted_sums((shares / block.gains)[None], block.covariances)
    return np.append(covariance, np.column_stack(by_column)), np.vstack(by_row)


def regressed(model: FactorModel, sums: ColumnSums, cells: Array, center: bool) -> FactorModel:
    """Step 2. The mean has a flat prior, or without centring stays 0."""
    flat = (
        1e-12 * np.median(sums.information[:, -1, -1].real * model.scales) or 1
    )  # it only keeps a column without weight solvable
    priors = np.append(1 / model.priors, flat) / model.scales[:, None]
    targets = sums.gradient + np.einsum("kab,bk->ka", sums.information[:, :, :-1], model.loadings)
    means, covariances = posterior(sums.information, priors, sums.reaction, targets, cells)
    covariances[:, -1, -1] *= center
    return model._replace(mean=model.mean + means[:, -1], loadings=means[:, :-1].T, covariances=covariances)


def score_moments(scores: Array, weights: Array, center: bool) -> tuple[Array, Array]:
    """The weighted mean and covariance of the scores' posterior means."""
    weights = weights / weights.sum()
    mean = center * (scores @ weights)
    centred = scores - mean[:, None]
    return mean, (centred * weights) @ centred.conj().T


def matrix_root(covariance: Array) -> Array:
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.sqrt(np.maximum(values, 1e-14 * values[-1:]))) @ vectors.conj().T


def standardised(
    model: FactorModel, scores: Array, spread: Array, shares: Array, center: bool
) -> FactorModel:
    """The first half of step 3, which brings the mean of (z zᴴ + S)/g to I. `spread` is Σ share S/g.

    Rows only correct the share of a score that they show, so the step is lengthened by up to two to match.
    """
    weights, identity = shares / model.gains, np.eye(model.rank)
    mean, covariance = score_moments(scores, weights, center)
    excess = (covariance * weights.sum() + spread) / shares.sum() - identity
    shown = np.maximum(1 - spread.diagonal().real / shares.sum(), 0.5)
    root = matrix_root(identity + excess / np.sqrt(np.outer(shown, shown)))
    return model._replace(mean=model.mean + mean @ model.loadings).transformed(root.T)


def principal_axes(model: FactorModel) -> tuple[Array, Array]:
    """The turn of step 3, and Σ (|w|² + V)/t for each factor after it, largest first."""
    moments = (model.loadings / model.scales) @ model.loadings.conj().T
    moments += np.tensordot(1 / model.scales, model.covariances[:, :-1, :-1], 1)
    values, vectors = np.linalg.eigh(moments)
    return vectors.conj().T[::-1], np.maximum(values[::-1], 1e-14 * values[-1:])


def evidence(model: FactorModel, score_variances: Array, shares: Array, is_complex: bool) -> Array:
    """For each factor, the logarithm of how much likelier it makes the data.

    It is the Bethe free energy of the cavity equations. Each score and each loading whose posterior variance
    is the share q of its prior's adds (1/q − q)/2 + log q, or half of that if the data are real.
    """

    def terms(shrinkages: Array) -> Array:
        q = np.clip(shrinkages, 1e-100, 1)
        return (1 / q - q) / 2 + np.log(q)

    of_scores = terms(score_variances / model.gains) @ shares
    of_loadings = terms(diagonals(model.covariances)[:, :-1] / np.outer(model.scales, model.priors))
    return (of_scores + of_loadings.sum(axis=0)) / (1 if is_complex else 2)
