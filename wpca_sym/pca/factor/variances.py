"""Estimate the factor model's variances from the residuals of a step. The symbols are those of `model`.

Each of v_j, s_k and g_j is a sum of squares over its degrees of freedom, pooled with the others of its kind
by empirical Bayes. Given variances stand, but for two repairs: a row that misses the fit by far is weighted
down, and if the precise cells miss by more than they claim, a jitter τ is added to every variance. Counts
that are taken as their own variances need that, since the low ones look precise.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from wpca_sym.pca.factor.model import FactorModel
from wpca_sym.pca.factor.pattern import Pattern
from wpca_sym.pca.factor.step import ColumnSums, RowSums
from wpca_sym.pca.noise.bulk import STANDARD_ERRORS, Extent
from wpca_sym.pca.noise.columns import can_tell_columns, shrunk_columns
from wpca_sym.pca.noise.rows import are_far_out, pooled_variances
from wpca_sym.pca.samples import Array, squared


class Floors(NamedTuple):
    """The least v and s, over their medians. None makes all rows, or all columns, alike.

    A noisy column's s is divided by up to `discount`. With few factors, a survey's one wide-ranging column
    would otherwise be written off as noise, though its cells hold most of the error in the filled gaps.
    """

    rows: float | None
    columns: float | None
    discount: float = 1


TRUSTING = Floors(rows=1e-3, columns=0.03)  # rare events in a quieter column would pass for wild rows
CAUTIOUS = Floors(rows=1, columns=0.5, discount=3)


@dataclass(frozen=True)
class VarianceRule:
    """How the variances are estimated.

    Attributes:
        labels: each row's noise group, if there are groups.
        varying: marks the columns that are not constant.
        least: no v is smaller, so that data without noise keep finite precisions.
    """

    extent: Extent
    pattern: Pattern
    labels: Array | None
    varying: Array
    least: float
    floors: Floors

    def row_freedom(self, model: FactorModel, sums: RowSums) -> Array:
        fitted = model.rank - sums.score_variances.sum(axis=0) / model.gains
        return _freedom(self.pattern.row_cells, fitted, sums.leverages)

    def column_misfits(self, model: FactorModel, sums: ColumnSums) -> tuple[Array, Array]:
        """Each column's mean P |e|² over that of all, and its degrees of freedom."""
        fitted = np.einsum("kab,kba->k", sums.information, model.covariances).real
        taken = np.einsum("ak,kab,bk->k", model.loadings.conj(), sums.reaction[:, :-1, :-1], model.loadings)
        freedom = np.maximum(_freedom(self.pattern.column_cells, fitted, taken.real), 1)
        overall = sums.squares.sum() / (freedom @ self.varying or 1)
        return sums.squares / freedom / (overall or 1), freedom

    def updated(
        self, model: FactorModel, by_row: RowSums, by_column: ColumnSums, shares: Array
    ) -> FactorModel:
        freedom = self.row_freedom(model, by_row)
        observed = model.rows * by_row.squares / freedom
        if self.floors.rows is None:
            common = np.average(observed, weights=shares * freedom)
            return model._replace(rows=np.full(len(shares), max(common, self.least)))
        if len(by_row.jitter_terms):
            model = self._repaired(model, by_row, observed, freedom)
        else:
            model = model._replace(rows=self.pooled(observed, freedom, model.rank, self.floors.rows))
            model = self._with_columns(model, by_column)
        return model._replace(gains=_gains(by_row, model.gains, shares)) if model.rank else model

    def pooled(self, observed: Array, freedom: Array, rank: int, floor: float) -> Array:
        """v, from the variance that each row's residual shows."""
        shares = self.extent.shares
        # In coarse ratings most rows may be nearly the same, and the median would collapse with them.
        median = (np.quantile(observed[shares > 0], [0.5, 0.8]) * [1, 0.1]).max()
        # A row that the factors can match says nothing of its noise, and must not pass for clean. If this
        # floor came in a step, rows of two or three cells would cross it back and forth without end.
        observed = np.maximum(observed, np.maximum(np.clip(2 - freedom, floor, 1) * median, self.least))
        # In a dozen cells, the mean variance would make clean rows look noisy, and hide a faint factor.
        rows = pooled_variances(observed, np.maximum(freedom, 1), self.labels, self.extent, rank, power=-1)
        # Noise that is 2% too high on average would swallow a faint factor.
        return rows * np.average(observed / rows, weights=shares * freedom)

    def _repaired(self, model: FactorModel, sums: RowSums, observed: Array, freedom: Array) -> FactorModel:
        """τ takes one step of Fisher scoring, towards Σ P² |e|² = Σ P for unfitted residuals."""
        is_wild = are_far_out(observed, np.ones(len(observed))) & (freedom >= 1)
        was_tame = model.rows == 1
        votes = self.extent.shares * ~is_wild * was_tame
        weighted_squares, precisions, information = sums.jitter_terms
        excess = weighted_squares - precisions * freedom / np.maximum(self.pattern.row_cells, 1)
        precision = votes @ information or 1  # τ's standard error is √(2/this)
        jitter = model.jitter + votes @ excess / precision
        is_needed = jitter > STANDARD_ERRORS * np.sqrt(2 / precision)
        return model._replace(rows=np.where(is_wild, observed, 1), jitter=jitter * is_needed)

    def _with_columns(self, model: FactorModel, sums: ColumnSums) -> FactorModel:
        """s has the geometric mean 1, and v takes up the rest."""
        varying = self.varying
        if self.floors.columns is None or not can_tell_columns(self.extent.dimension, model.rank):
            return model
        misfits, freedom = self.column_misfits(model, sums)
        observed = model.columns * misfits
        columns = shrunk_columns(observed, varying, freedom * (1 + self.extent.is_complex))
        if columns is None:
            return model._replace(columns=np.ones(len(varying)))
        columns = np.maximum(columns / np.median(columns[varying]), self.floors.columns)
        columns /= np.clip(columns**0.3, 1, self.floors.discount)
        columns /= np.exp(np.log(columns[varying]).mean())
        level = np.average(observed / columns, weights=freedom * varying)
        return model._replace(rows=model.rows * level, columns=columns)


def _freedom(cells: Array, fitted: Array, taken: Array) -> Array:
    """The cells, less what their own side has `fitted`, and less the share that the other has `taken`."""
    return np.maximum(cells - fitted, 0.01) * np.maximum(1 - taken / np.maximum(cells, 1), 0.1)


def _gains(sums: RowSums, gains: Array, shares: Array) -> Array:
    """g, under an inverse-gamma prior fitted to the moments of the logarithms, as in Smyth's limma."""
    # A row with a small g is judged as if it had the usual one, or a blank could not show that it is blank.
    precisions = 1 / sums.score_variances - 1 / gains + 1 / np.maximum(gains, 1)
    scores = sums.scores / (sums.score_variances * precisions)
    fitted = (1 - 1 / (precisions * np.maximum(gains, 1))).sum(axis=0)
    shapes = np.maximum(fitted, 0.5) / 2  # of each estimate's gamma law
    observed = squared(scores).sum(axis=0) / (2 * shapes)
    observed = np.maximum(observed, 0.03 * np.median(observed[shares > 0]) or 1)  # a row may be the mean
    logs = np.log(observed * shapes) - digamma(shapes)
    errors = 1 / shapes**2 + 1 / (shapes + 0.5)  # the trigamma function, nearly
    centre = np.average(logs, weights=shares / errors)
    spread = np.clip(np.average((logs - centre) ** 2 - errors, weights=shares / errors), 1e-9, 6)
    gains = (observed * shapes + np.exp(centre - spread / 2) / spread) / (shapes + 1 / spread)
    return gains / np.exp(np.average(np.log(gains), weights=shares))
