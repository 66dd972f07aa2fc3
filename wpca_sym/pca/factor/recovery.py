"""The components of a fitted factor model, and how close each is to the truth. See `model` for the symbols.

With L Lᴴ the scores' covariance, the signal has the covariance Wᵀ L Lᴴ conj(W), and the components are the
singular vectors of Lᵀ W. One with the singular value σ, and the loadings' variances V along it, has

    the signal variance  λ = σ² + Σ_k V_k,   and the squared cosine  σ²/λ  with the true subspace.

Two things lower that. V takes the residuals to be as large as P says, so it is scaled by what they show, as
in a sandwich estimate. And V takes each column alone, while across a weak link all the columns of one set can
err together: `link_variances` adds that. Close components also mix, as `pca.recovery` describes.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.factor.cells import Block
from wpca_sym.pca.factor.model import FactorModel, diagonals, outer_products, weighted_sums
from wpca_sym.pca.factor.search import Fitted, Search
from wpca_sym.pca.factor.step import matrix_root, score_moments
from wpca_sym.pca.noise.bulk import Extent, outlook
from wpca_sym.pca.recovery import Recovery, mixed, squared_tangents
from wpca_sym.pca.samples import Array, squared
from wpca_sym.pca.weighting import optimal_weights


class Components(NamedTuple):
    """The r components of a model, and what each of the n rows shows of them.

    Attributes:
        vectors, signals: orthonormal rows, and their λ.
        inside: each one's squared cosine with the true subspace.
        scores, uncertainties: r × n, the posterior means and variances of the scores.
        reliabilities: r × n, the share of a score's prior variance that the row's cells explain.
        weights: of each row in the fit, beside its copies.
        gains: each row's signal variances, over `signals`.
    """

    vectors: Array
    signals: Array
    inside: Array
    scores: Array
    uncertainties: Array
    reliabilities: Array
    weights: Array
    gains: Array

    def recovery(self, extent: Extent, count: int) -> Recovery:
        amplitudes = self.reliabilities * np.sqrt(self.weights)
        energies, signals = squared(self.scores / self.reliabilities), np.outer(self.signals, self.gains)
        return mixed(self.inside, squared_tangents(amplitudes, energies, signals, extent.shares), count)

    def foreseen(self, extent: Extent, weights: Array, noise: Array, count: int) -> Recovery:
        """Under other weights: `inside`, times the paper's recovery for them over that for optimal weights.

        The theorem is for complete rows. `noise` has two variances for each row to stand for: one if each
        cell is weighted by its own precision, and one if its cells count alike.
        """
        signals, (best, variances) = self.signals[:, None], noise
        optimal = outlook(extent, optimal_weights(best, extent.shares, self.signals), best, signals).recovery
        inside = self.inside * np.minimum(outlook(extent, weights, variances, signals).recovery, optimal)
        inside /= np.maximum(optimal, 1e-300)
        inside[max(round(extent.shares[weights > 0].sum()) - extent.center, 0) :] = 0  # beyond the rows' span
        amplitudes = np.sqrt(weights * extent.copies)[None]
        tangents = squared_tangents(amplitudes, signals + variances, signals, extent.shares)
        return mixed(inside, tangents, count)


def components_of(fitted: Fitted) -> Components:
    model, by_row, shares = fitted.model, fitted.by_row, fitted.search.shares
    extent, noise = fitted.search.variances.extent, fitted.row_variances
    # A row counts by its squared reliability, g λ/(g λ + v) for a typical λ. So neither very noisy rows nor
    # quiet blanks decide the scores' covariance.
    typical = np.median(np.linalg.svdvals(model.loadings) ** 2) if model.rank else 0
    noise = noise / (model.gains * np.average(model.gains, weights=shares))
    weights = shares * ((typical + noise.min()) / (typical + noise)) ** 2
    mean, root = _score_covariance(fitted, weights)

    left, lengths, vectors = np.linalg.svd(root.T @ model.loadings, full_matrices=False)
    turn = left.conj().T @ root.T
    errors = diagonals(model.transformed(turn).covariances)[:, :-1]
    signals = lengths**2 + errors.sum(axis=0)

    onto = vectors.conj() @ model.loadings.T
    scores = onto @ (by_row.scores - mean[:, None])
    uncertainties = squared(onto) @ by_row.score_variances
    priors = np.outer(squared(onto).sum(axis=1), model.gains)
    reliabilities = np.maximum(1 - uncertainties / np.maximum(priors, 1e-300), 1e-9)

    # Even a link that says nothing leaves half of a component right, on average.
    linked = np.minimum(squared(turn) @ link_variances(fitted.search, model), signals)
    inside = lengths**2 / np.maximum(lengths**2 + _sandwich(fitted, scores, errors) + linked, 1e-300)

    order = np.argsort(-signals)
    unordered = (vectors, signals, inside, scores, uncertainties, reliabilities)
    gains = model.gains / np.average(model.gains, weights=weights)
    return Components._make([*(array[order] for array in unordered), weights * extent.copies, gains])


def _score_covariance(fitted: Fitted, weights: Array) -> tuple[Array, Array]:
    """The scores' mean, and L. All of each S counts, since a pattern of gaps correlates their errors."""
    mean, covariance = score_moments(fitted.by_row.scores, weights, fitted.search.variances.extent.center)
    spread, _ = fitted.search.cells.map_reduce(fitted.model, _summed_covariances, weights / weights.sum())
    return mean, matrix_root(covariance + spread)


def _summed_covariances(block: Block, weights: Array) -> tuple[Array, tuple[()]]:
    return np.tensordot(weights, block.covariances, 1), ()


def _sandwich(fitted: Fitted, scores: Array, errors: Array) -> Array:
    """Σ_k V_k for each component, times three factors that are 1 if the model holds.

    They are the misfit P |e|² of the columns, weighted by V; that of the rows, weighted by the information
    P |score|² that each gives; and Bartlett's factor for the correlation from one row to the next.
    """
    rule, model, shares = fitted.search.variances, fitted.model, fitted.search.shares
    of_columns = rule.column_misfits(model, fitted.by_column)[0] @ errors
    information = squared(scores) * shares * rule.pattern.row_cells / fitted.row_variances
    misfits = shares * rule.extent.copies * fitted.by_row.squares / rule.row_freedom(model, fitted.by_row)
    of_rows = information @ misfits / np.maximum(information.sum(axis=1), 1e-300)
    lagged = np.vecdot(scores[:, :-1], scores[:, 1:]).real / np.maximum(squared(scores).sum(axis=1), 1e-300)
    product = rule.extent.correlation * lagged
    return of_columns * of_rows * (1 + product) / (1 - product)


def link_variances(search: Search, model: FactorModel) -> Array:
    """The squared error that weak links add to each factor's loadings w.

    Across a link φ they can move by b = φ w, since the scores on each side can move against them. With known
    scores the rows have the information D = Σ_j g_j bᵀ P_j b on that move, which is what V has counted. Free
    scores take T (Wᵀ P_j W)⁻¹ Tᵀ from each row's, for T = bᵀ P_j W, and leave F. So |b|² (1/F − 1/D) is
    added.
    """
    links = search.variances.pattern.links
    if not (len(links) and model.rank):
        return np.zeros(model.rank)
    moves = (links[:, None] * model.loadings).reshape(-1, len(model.mean))
    kernel = partial(_link_information, moves, model.loadings)
    known, absorbed = search.cells.map_reduce(model, kernel, search.shares)[0] + 1e-300
    added = squared(moves).sum(axis=1) * (1 / np.maximum(known - absorbed, 1e-10 * known) - 1 / known)
    return added.reshape(len(links), -1).sum(axis=0) * np.average(model.gains, weights=search.shares)


def _link_information(moves: Array, loadings: Array, block: Block, shares: Array) -> tuple[Array, tuple[()]]:
    known = block.precisions @ squared(moves).T
    coupling = weighted_sums(block.precisions, loadings.T.conj()[:, :, None] * moves.T[:, None])
    information = weighted_sums(block.precisions, outer_products(loadings.T))
    information += 1e-6 * np.eye(len(loadings)) / block.gains[:, None, None]  # a row may have too few cells
    absorbed = np.vecdot(coupling.mT, np.linalg.solve(information, coupling).mT).real
    return shares * block.gains @ np.array([known, absorbed]), ()
