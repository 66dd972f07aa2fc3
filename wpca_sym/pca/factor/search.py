"""Fit the factor model, and let the data choose how many factors it has.

Candidates for factors come from the leading eigenvectors of what the model leaves. There are more of them
than needed, since growing from one factor ends in poor optima. Steps then run until the loadings settle, and
a factor is dropped if its evidence fades on the way, or ends small. That repeats until a round gains no
factor.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from wpca_sym.pca.eigen.frames import ROUGH, leading
from wpca_sym.pca.factor.cells import Block, Cells
from wpca_sym.pca.factor.model import FactorModel
from wpca_sym.pca.factor.pattern import mean_precisions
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
_MAX_STEPS = 30  # five or so are usual. Across a weak link four times as many are allowed


class Fitted(NamedTuple):
    """A model, the search that found it, and the sums of a pass under it."""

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
        has_loud_rows: whether a row that varies much starts with much signal, as a large country or a bright
            patch should. Otherwise it starts as noise.
    """

    cells: Cells
    variances: VarianceRule
    shares: Array
    start: FactorModel
    wanted: int | None
    most: int
    has_loud_rows: bool = False

    def run(self) -> Fitted:
        fitted = self.settled(self.start)
        model = fitted.model._replace(scales=fitted.model.columns)  # without factors, s is the whole variance
        if self.has_loud_rows:
            model = model._replace(gains=np.minimum(model.rows / np.median(model.rows), 1e8))
        while model.rank < self.most:
            size = self.most if self.wanted else min(max(2 * model.rank, model.rank + 6), self.most)
            fitted = self.settled(self._with_candidates(model, size - model.rank))
            has_gained, model = fitted.model.rank > model.rank, fitted.model
            if not has_gained or model.rank == self.wanted:
                break
        return self._merged(fitted) if len(self.variances.pattern.links) else fitted

    def settled(self, model: FactorModel) -> Fitted:
        """Take steps until nothing changes, and drop the factors that fade."""
        extent, pattern, shares = self.variances.extent, self.variances.pattern, self.shares
        last_evidence, last_loadings, last_rows = np.full(model.rank, np.inf), model.loadings, model.rows
        momentum = 0
        steps = _MAX_STEPS * (4 if len(pattern.links) else 1)
        for step in range(steps):
            by_row, by_column = gather(self.cells, model, shares, extent.center)
            # The rows pulled on the loadings with the precisions that they had a step ago.
            by_row = by_row._replace(leverages=by_row.leverages * model.rows / last_rows)
            new = regressed(model, by_column, extent.center)
            support = evidence(new, by_row.score_variances, shares, extent.is_complex)
            new = standardised(
                new, by_row.scores, by_column.score_covariance, shares / model.gains, extent.center
            )
            new = self.variances.updated(new, by_row, by_column, shares)
            misfits = by_row.squares * model.rows / new.rows / np.maximum(pattern.row_cells, 1)
            new = new._replace(misfits=np.minimum(misfits, 2))

            shift = np.log(new.rows / model.rows).var() + np.log(new.columns / model.columns).var()
            shift += np.average(np.log((new.jitter + pattern.rows) / (model.jitter + pattern.rows)) ** 2)
            is_steady = step > 0 and (abs(support - last_evidence) < _SETTLED * np.maximum(support, 10)).all()
            is_settled = (
                is_steady and _has_stopped(model, new, by_column) and shift < (0.01 if model.rank else 0.3)
            )
            if step == steps - 1 or (is_settled and support.min(initial=np.inf) >= _LEAST_EVIDENCE):
                break
            is_ending = is_settled or step == steps - 2
            fades = support < (_LEAST_EVIDENCE if is_ending else np.minimum(last_evidence, 1))
            fades &= step > 0

            # Nesterov's momentum, restarted on a turn, carries the loadings across weak links.
            drift = new.loadings - last_loadings
            is_straight = np.vdot(new.loadings - model.loadings, drift / new.scales).real > 0
            momentum = momentum + 1 if is_straight and shift < 1e-3 and len(pattern.links) else 0
            ahead = new.loadings + max(momentum - 1, 0) / (momentum + 2) * drift

            turn, strengths = principal_axes(new.keeping(~fades))
            turn = turn @ np.eye(model.rank)[~fades]
            last_evidence, last_loadings, last_rows = squared(turn) @ support, turn @ new.loadings, model.rows
            model = new._replace(loadings=ahead, priors=strengths / extent.dimension).transformed(turn)
        return Fitted(self, model, by_row, by_column, is_settled)

    def _merged(self, fitted: Fitted) -> Fitted:
        """Two instruments that share few columns can each get a copy of one factor, and the copies merge slowly.

        So drop the least certain factor and settle. If it was real, it comes back as a candidate.
        """
        while fitted.model.rank:
            model = fitted.model
            known = (
                squared(model.loadings)
                @ (1 / model.scales)
                / (model.priors * self.variances.extent.dimension)
            )
            if known.min() > 0.7:
                break
            without = self.settled(model.keeping(known > known.min())).model
            trial = self.settled(self._with_candidates(without, 1))
            if trial.model.rank >= model.rank:
                break
            fitted = trial
        return fitted

    def _with_candidates(self, model: FactorModel, count: int) -> FactorModel:
        """Add the leading eigenvectors of P e, scaled by row and by column so that pure noise has variance 1.

        A component of variance λ then has the eigenvalue (1 + λ)(1 + γ/λ), for γ = d/n, and its vector has
        the squared cosine (1 − γ/λ²)/(1 + γ/λ) with the truth. That gives its loadings and their variances.
        """
        extent, shares = self.variances.extent, self.shares
        (precisions, loads), levels = self.cells.map_reduce(model, _column_precisions, shares)
        loads = np.maximum(loads / shares.sum(), 1e-100)
        covariance = self.cells.covariance(model, partial(_scaled_residuals, loads), shares, center=False)
        values, vectors = covariance.solve(leading(count, ROUGH, noise_limit=np.inf))
        left = (covariance.total_variance - values.sum()) / max(extent.dimension - model.rank - count, 1)
        level = np.clip(left, 1e-6, 1)  # the noise so far has held the candidates too

        gamma = extent.dimension / extent.count
        excess = np.maximum(values / level - 1 - gamma, 2.1 * math.sqrt(gamma))  # just above the threshold
        signals = (excess + np.sqrt(excess**2 - 4 * gamma)) / 2
        recovery = (1 - gamma / signals**2) / (1 + gamma / signals)
        units = np.sqrt(loads * shares.sum() * (shares @ levels)) / np.maximum(precisions, 1e-300)
        lengths = np.sqrt(signals * recovery * level / np.average(model.gains, weights=shares * levels))
        loadings = lengths[:, None] * vectors * units
        priors = squared(loadings) @ (1 / model.scales) / recovery / extent.dimension + 1e-300

        grown = model.transformed(np.eye(model.rank + count, model.rank, dtype=loadings.dtype))
        added = np.arange(model.rank, model.rank + count)
        grown.loadings[added] = loadings
        grown.covariances[:, added, added] = np.outer(model.scales, priors * (1 - recovery))
        rows = model.rows * level if self.cells.given is None else model.rows
        return grown._replace(priors=np.append(model.priors, priors), rows=rows, jitter=model.jitter * level)


def _has_stopped(old: FactorModel, new: FactorModel, sums: ColumnSums) -> bool:
    """Whether the loadings moved by little beside their standard errors, or by no more than rounding."""
    moves = new.loadings - old.loadings
    change = np.einsum("ak,kab,bk->", moves.conj(), sums.information[:, :-1, :-1], moves).real
    return change <= _SETTLED * moves.size or squared(moves).sum() < 1e-12 * squared(new.loadings).sum()


def _column_precisions(block: Block, shares: Array) -> tuple[Array, Array]:
    levels = mean_precisions(block.precisions, block.cells)
    return np.array([shares, shares / levels]) @ block.precisions, levels


def _scaled_residuals(loads: Array, block: Block) -> Array:
    scaled = block.precisions * block.residuals
    scaled *= np.outer(mean_precisions(block.precisions, block.cells) ** -0.5, loads**-0.5)
    return scaled
