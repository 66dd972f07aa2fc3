"""Fit the factor model, and let the data choose how many factors it has.

Candidates for factors come from the leading eigenvectors of what the model leaves. Several come at
once, since growing one by one ends in poor optima. Steps then run until the loadings settle, and
a factor is dropped if its evidence fades on the way, or ends small. That repeats until a round gains no
factor.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.factor.candidates import with_candidates
from wpca_sym.pca.factor.cells import Block, Cells
from wpca_sym.pca.factor.model import FactorModel
from wpca_sym.pca.factor.step import (
    ColumnSums,
    RowSums,
    evidence,
    gather,
    principal_axes,
    regressed,
    standardised,
)
from wpca_sym.pca.factor.variances import VarianceRule
from wpca_sym.pca.samples import Array, squared

_LEAST_EVIDENCE = 4  # which pure noise reaches less than once in 100 tries
_SETTLED = 0.03  # of a squared standard error in the loadings, and of itself in each factor's evidence
_STILL = 1e-4  # a mean squared change in the logarithms of the variances
_MAX_STEPS = 30  # five or so are usual. Across a weak link four times as many are allowed


class Fitted(NamedTuple):
    """A model, the search that found it, and the sums of a pass under it. It may have run out of steps."""

    search: "Search"
    model: FactorModel
    by_row: RowSums
    by_column: ColumnSums
    has_settled: bool

    @property
    def row_variances(self) -> Array:
        """A cell's noise variance is about its row's times its column's, which average 1."""
        model, pattern = self.model, self.search.variances.pattern
        return model.rows * model.columns.mean() * (pattern.rows + model.jitter)

    @property
    def column_noise(self) -> Array:
        columns = self.model.columns * self.search.variances.pattern.columns
        return columns / columns.mean() if np.ptp(columns) > 1e-6 * columns.max() else np.ones(len(columns))


@dataclass(frozen=True)
class Search:
    """A fit to make.

    Attributes:
        shares: how much each row counts.
        start: a model without factors.
        wanted, most: it stops looking for more factors if it has just those that are wanted, or the most.
    """

    cells: Cells
    variances: VarianceRule
    shares: Array
    start: FactorModel
    wanted: int | None
    most: int

    def run(self) -> Fitted:
        fitted = self.settled(self.start)
        # Without factors, s and v are the whole variances. A row that varies much starts with much signal,
        # as a large country or a bright patch should, and a quiet blank with little.
        logs = np.log(fitted.row_variances)
        logs = np.clip(logs - np.median(logs), -18, 18)
        gains = np.exp(logs - np.average(logs, weights=self.shares))
        fitted = fitted._replace(model=fitted.model._replace(scales=fitted.model.columns, gains=gains))
        while (rank := fitted.model.rank) < self.most:
            size = self.most if self.wanted else min(max(2 * rank, rank + 6), self.most)
            fitted = self.settled(with_candidates(fitted, size - rank))
            if fitted.model.rank <= rank or fitted.model.rank == self.wanted:
                break
        return self._pruned(fitted)

    def settled(self, model: FactorModel) -> Fitted:
        """Take steps until nothing changes, and drop the factors that fade."""
        extent, has_links = self.variances.extent, len(self.variances.pattern.links) > 0
        steps, momentum = _MAX_STEPS * (4 if has_links else 1), 0
        last_evidence, last_loadings, last_rows = np.full(model.rank, np.inf), model.loadings, model.rows
        for step in range(steps):
            fitted, new, support = self._step(model, last_rows)
            shift = self._variance_shift(model, new)
            is_steady = (abs(support - last_evidence) < _SETTLED * np.maximum(support, 10)).all()
            is_calm = shift < (0.01 if model.rank else 0.3)  # without factors, it is only a start
            has_settled = step > 0 and is_steady and is_calm and _has_stopped(model, new, fitted.by_column)
            if step == steps - 1 or (has_settled and (support >= _LEAST_EVIDENCE).all()):
                break

            # On the way, a factor goes only if its evidence is falling and too small. While the variances
            # still move it may rise again, so then it has to be nearly gone.
            bar = np.minimum(last_evidence, _LEAST_EVIDENCE if shift < _STILL else 1)
            is_ending = has_settled or step == steps - 2
            kept = (support >= (_LEAST_EVIDENCE if is_ending else bar)) | (step == 0)
            turn, strengths = principal_axes(new.keeping(kept))
            turn = turn @ np.eye(model.rank)[kept]

            # Nesterov's momentum, restarted on a turn, carries the loadings across weak links.
            drift = new.loadings - last_loadings
            is_straight = np.vdot(new.loadings - model.loadings, drift / new.scales).real > 0
            momentum = momentum + 1 if has_links and is_straight and shift < 1e-3 else 0
            ahead = new.loadings + max(momentum - 1, 0) / (momentum + 2) * drift

            last_evidence, last_loadings, last_rows = squared(turn) @ support, turn @ new.loadings, model.rows
            model = new._replace(loadings=ahead, priors=strengths / extent.dimension).transformed(turn)
        return fitted._replace(has_settled=has_settled)

    def _step(self, model: FactorModel, last_rows: Array) -> tuple[Fitted, FactorModel, Array]:
        """The sums under a model, the next model before its turn, and each factor's evidence."""
        rule, shares, center = self.variances, self.shares, self.variances.extent.center
        by_row, by_column = gather(self.cells, model, shares, center)
        # The rows pulled on the loadings with the variances that they had a step ago.
        by_row = by_row._replace(leverages=by_row.leverages * model.rows / last_rows)
        new = regressed(model, by_column, rule.pattern.column_cells, center)
        support = evidence(new, by_row.score_variances, shares, rule.extent.is_complex)
        new = rule.updated(new, by_row, by_column, shares)
        new = standardised(new, by_row.scores, by_column.score_covariance, shares, center)
        return Fitted(self, model, by_row, by_column, has_settled=False), new, support

    def _variance_shift(self, old: FactorModel, new: FactorModel) -> float:
        """The mean squared change in the logarithms of the noise variances."""
        given = self.variances.pattern.rows
        of_jitter = np.mean(np.log((given + new.jitter) / (given + old.jitter)) ** 2)
        return np.log(new.rows / old.rows).var() + np.log(new.columns / old.columns).var() + of_jitter

    def _pruned(self, fitted: Fitted) -> Fitted:
        """Two kinds of false factor never fade, since they fit the data as well as the truth does.

        Instruments that share few columns can each get a copy of one factor, which knows only half of its
        loadings. And a factor can stand in for the noise of one column, whose s then collapses (a Heywood
        case). So the least known factor goes, unless the likelihood falls by more than its d loadings cost.
        """
        while fitted.model.rank:
            model = fitted.model
            known, usual = model.known_shares, np.median(model.columns)
            has_collapsed = (model.columns < 0.05 * usual) & self.variances.varying
            may_be_copy = len(self.variances.pattern.links) and known.min() < 0.7
            if not (may_be_copy or has_collapsed.any()):
                break
            smaller = model.keeping(np.arange(model.rank) != known.argmin())
            trial = self.settled(smaller._replace(columns=np.where(has_collapsed, usual, model.columns)))
            loss = self._log_likelihood(model) - self._log_likelihood(trial.model)
            if loss > len(model.mean):
                break
            fitted = trial
        return fitted

    def _log_likelihood(self, model: FactorModel) -> float:
        total, _ = self.cells.map_reduce(model, _deviance, self.shares)
        return -float(total) / (1 if self.variances.extent.is_complex else 2)


def _deviance(block: Block, shares: Array) -> tuple[Array, tuple[()]]:
    """Σ P |e|² − Σ log P + |z|²/g − log det(S/g), which has the scores integrated out."""
    precisions, gains = block.precisions, block.gains
    of_cells = precisions * squared(block.residuals) - np.log(np.where(precisions > 0, precisions, 1))
    shrinkage = np.linalg.slogdet(block.covariances / gains[:, None, None]).logabsdet
    return shares @ (of_cells.sum(axis=1) + squared(block.scores).sum(axis=1) / gains - shrinkage), ()


def _has_stopped(old: FactorModel, new: FactorModel, sums: ColumnSums) -> bool:
    """Whether the loadings moved by little beside their standard errors, or by no more than rounding."""
    moves = new.loadings - old.loadings
    change = np.einsum("ak,kab,bk->", moves.conj(), sums.information[:, :-1, :-1], moves).real
    return change <= _SETTLED * moves.size or squared(moves).sum() < 1e-12 * squared(new.loadings).sum()
