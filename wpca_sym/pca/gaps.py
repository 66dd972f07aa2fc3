"""Missing cells and a variance for each cell: fit the factor model by EM, and stand complete data in.

A stand-in row is the row's expected signal, plus its residuals weighted by their precisions. Its noise is
that of a complete row with a variance for the row times one for the column, so the ordinary steps apply. And
its weighted eigenvectors solve the likelihood equations of the cells as they are.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from wpca_sym.pca.cells import least_variances
from wpca_sym.pca.eigen.covariance import WeightedCovariance
from wpca_sym.pca.eigen.frames import Eigenpairs
from wpca_sym.pca.eigen.space import Space
from wpca_sym.pca.factors import (
    CellReader,
    Factors,
    expectations,
    maximised,
    plain_stand_in,
    presence,
    stand_in,
    standardised,
)
from wpca_sym.pca.noise.bulk import Bulk, Extent
from wpca_sym.pca.noise.columns import can_tell_columns, shrunk_columns, with_floor
from wpca_sym.pca.noise.model import LOOK_AHEAD, NoiseModel, limit_trust, with_rank
from wpca_sym.pca.noise.rows import pooled_variances
from wpca_sym.pca.samples import Array, Samples, Scaling, squared
from wpca_sym.pca.survey import Survey, spread_rows
from wpca_sym.pca.weighting import sample_weights
from wpca_sym.weights import INVERSE_VARIANCE

_MAX_STAGES = 5  # each may change the number of factors
_MAX_STEPS = 30  # three to five are usual
_MOST_FACTORS = 32  # a step costs their square; later components come from the stand-in data alone
_SETTLED = 0.03  # the squared change in the factors, over their squared standard error
_RAREST = 0.2  # of the mean column's cells: the few rows of a rarer one cannot stand in for all
_LARGE_SHIFT = 1  # in the logarithm of a column's noise; it changes the rows' variances in turn
_CROWDED = 1.5  # between columns, beyond which a row's stand-in no longer has one variance
_LEAST_NOISE = 1e-12  # of the data's variance, so that the precisions stay finite


class EmptyColumnError(ValueError):
    """Its argument is the column's position."""

    def __str__(self) -> str:
        return f"X (column {self.args[0]}) is empty: each cell is missing or has no weight; leave it out"


class Completion(NamedTuple):
    """The stand-in data and their noise, and the variances of the rows and columns as they were measured.

    `fractions` has the share of each row's cells that count. `with_equal_cells` makes the stand-ins for
    plain weightings, in which all of a row's cells that are there count alike, given each row's weight
    times its variance. If the gaps are crowded in some rows and columns, the stand-ins' noise is even only
    under inverse-variance weights, so no others can look for components or check the model.
    """

    space: Space
    model: NoiseModel
    variances: Array
    column_noise: Array
    fractions: Array
    with_equal_cells: Callable[[Array], Space]
    is_crowded: bool


@dataclass(frozen=True)
class GapSearch:
    """`given` has a variance for each sample or each cell in the units of X, or is None."""

    found: Survey
    extent: Extent
    given: Any
    labels: Array | None
    count: int | None
    by_column: bool

    def run(self) -> Completion:
        (rows, columns), extent = self.found.samples.shape, self.extent
        start = np.full(rows, self._size), np.ones(columns)
        if self.given is not None:
            start = least_variances(self.found.samples, self.given, (self.count or 0) + LOOK_AHEAD)
        factors = Factors(self.found.median, np.empty((0, columns)), *start, *np.ones((3, columns)))
        for _ in range(_MAX_STAGES):
            factors, precisions, extent = self._climb(factors, extent)
            done = self._completion(factors, precisions, extent)
            model, rank = done.model, done.model.rank
            if self.count and not model.is_credible:  # what passes for noise may be signal that is wanted
                rank = max(rank, min(self.count, int(min(extent.freedom, extent.dimension)) // 2))
            rank = min(rank, _MOST_FACTORS, int(np.count_nonzero(model.pairs.values)))
            if rank == len(factors.loadings) and model.extent.count == extent.count:
                break
            extent, covariance = model.extent, model.covariance
            values, vectors = replace(model, rank=rank).clear
            signals = Bulk(extent, covariance.weights, model.own).signal_variances(values)
            loadings = np.sqrt(signals)[:, None] * vectors / covariance.space.stretch
            factors = factors._replace(mean=covariance.mean / covariance.space.stretch, loadings=loadings)
        return done

    @property
    def _size(self) -> float:
        """The variance of a typical cell, signal and all."""
        norms = self.found.norms[self.found.norms > 0]
        return float(np.median(norms)) / len(self.found.median) if len(norms) else 1.0

    @cached_property
    def _floor(self) -> float:
        """It follows the median cell, since every row may have a wild one with a variance to match."""
        samples = self.found.samples.in_double()
        squares = squared(samples.rows(spread_rows(samples.shape[0], 9)) - self.found.median)
        return _LEAST_NOISE * (float(np.median(squares[squares > 0])) if (squares > 0).any() else self._size)

    def _reader(self, factors: Factors) -> CellReader:
        return CellReader(factors._replace(rows=np.empty(0)), self.found.samples.scaling.scale, self._floor)

    def _by_row(self, factors: Factors) -> list[Any]:
        return [factors.rows] if self.given is None else [factors.rows, self.given.T]

    def _mapped(self, kernel: Any, factors: Factors) -> Space:
        source = self.found.samples.in_double()
        array = source.mapped(kernel, source.shape[1], source.dtype, *self._by_row(factors), spill=True)
        samples = Samples(array, Scaling(source.dtype), source.threads)
        return Space(samples, samples.norms(np.ones(source.shape[1])), self.extent.center)

    def _with_equal_cells(self, factors: Factors, noise: Array) -> Space:
        loads = self.found.samples.total(lambda block, part: part @ presence(block), noise).real
        crowding = np.maximum(loads / (loads.mean() or 1), _RAREST)
        return self._mapped(partial(plain_stand_in, self._reader(factors), crowding), factors)

    def _climb(self, factors: Factors, extent: Extent) -> tuple[Factors, Array, Extent]:
        """EM steps. They also give each row's number of cells and precision, and drop empty rows."""
        samples, rank = self.found.samples.in_double(), len(factors.loadings)
        for step in range(_MAX_STEPS):
            kernel = partial(expectations, self._reader(factors))
            totals, by_row = samples.gathered(kernel, extent.shares, *self._by_row(factors))
            doubt, sums = totals[: rank**2], totals[rank**2 :].reshape(-1, samples.shape[1])
            (cells, levels, precisions, squares, freedom), scores = by_row[:5].real, by_row[5:]
            (seen, spread, load, leftovers), rest = sums[:4].real, sums[4:].T
            if not cells.all():
                extent = replace(extent, shares=extent.shares * (cells > 0))
            if extent.count < 2:
                raise ValueError("X needs at least 2 samples with a cell that is not missing")
            if (empty := np.flatnonzero(seen <= 0)).size:
                raise EmptyColumnError(int(empty[0]))
            before, products = factors, rest[:, : (rank + 1) ** 2].reshape(-1, rank + 1, rank + 1)
            doubts = rest[:, (rank + 1) * (rank + 2) :].reshape(len(rest), rank, rank)
            products[:, :rank, :rank] += doubts
            targets = rest[:, (rank + 1) ** 2 : (rank + 1) * (rank + 2)]
            coverage, crowding = np.maximum(seen / seen.mean(), _RAREST), load / spread
            spread = spread * coverage / seen
            factors = maximised(factors, products, targets, extent.center)._replace(
                spread=spread / spread.mean(), coverage=coverage, crowding=crowding / crowding.mean()
            )
            if self.given is None:
                rows = self._row_variances(factors, scores, squares, freedom, extent)
                absorbed = np.einsum("ak,kab,bk->k", before.loadings.conj(), doubts, before.loadings).real
                freedom = np.maximum(seen - absorbed - rank - extent.center, 1)
                columns = None
                if self.by_column and can_tell_columns(extent.dimension, rank) and (rank or step):
                    columns = shrunk_columns(
                        leftovers / freedom, self.found.varying, freedom * (1 + extent.is_complex)
                    )
                columns = np.ones(len(seen)) if columns is None else with_floor(columns)[0]
                precisions = precisions * factors.rows / rows
                factors = factors._replace(rows=rows, columns=columns)
            if rank:
                factors = standardised(
                    factors, scores, doubt.reshape(rank, rank) / extent.shares.sum(), extent
                )
            moves = np.vstack([factors.loadings - before.loadings, factors.mean - before.mean]).T
            change = np.einsum("ka,kab,kb->", moves.conj(), products, moves).real / moves.size
            # Without factors there is nothing to climb, but uneven columns need the rows' variances first.
            shifts = (
                coverage / before.coverage * (factors.columns / before.columns if self.given is None else 1)
            )
            is_ready = np.ptp(np.log(shifts)) < _LARGE_SHIFT and (step or self.given is not None)
            if change < _SETTLED if rank else is_ready:
                break
        return factors, np.array([cells, levels, precisions]), extent

    def _row_variances(
        self, factors: Factors, scores: Array, squares: Array, freedom: Array, extent: Extent
    ) -> Array:
        rank, weights = len(scores), extent.shares / factors.rows
        design = np.vstack([scores, np.ones(len(weights))])[: rank + extent.center]
        pulls = np.linalg.pinv((design * weights) @ design.conj().T, hermitian=True) @ design
        kept = np.maximum(1 - np.vecdot(design.T, pulls.T).real * weights * extent.copies, 1e-3)
        kept *= np.minimum(kept / (1 - min(3 * (rank + 1) / extent.count, 0.5)), 1)
        own = np.maximum(squares / (kept * np.maximum(freedom, 1e-3)), _LEAST_NOISE * self._size)
        # A row that the factors can match says nothing of its noise, and must not pass for clean.
        is_telling = (freedom >= 1) & (extent.shares > 0)
        if is_telling.any():
            own = np.where(freedom >= 1, own, np.maximum(own, np.median(own[is_telling])))
        return pooled_variances(own, np.maximum(freedom, 1), self.labels, extent, rank)

    def _completion(self, factors: Factors, by_row: Array, extent: Extent) -> Completion:
        plain = self._mapped(partial(stand_in, self._reader(factors)), factors)
        (cells, levels, precisions), varying = by_row, self.found.varying | ~self.found.varying.any()
        noise = factors.crowding / factors.spread
        noise /= (unit := noise[varying].mean())
        space = plain if np.ptp(noise) < 1e-9 else plain.evened(noise)
        variances = unit / np.where(cells > 0, precisions, precisions[cells > 0].min())
        values, vectors = _as_eigenpairs(factors.loadings * space.stretch)
        projection = space.project(factors.mean * space.stretch, vectors)
        values = values + (1 + extent.dimension / extent.freedom) / np.average(
            1 / variances, weights=extent.shares
        )
        weights = sample_weights(INVERSE_VARIANCE, variances, extent.shares)
        own, trusted = projection.leftovers / max(extent.dimension - len(values), 1), variances
        if self.given is None:
            trusted, extent = limit_trust(projection, values, variances, extent)
            weights = sample_weights(INVERSE_VARIANCE, trusted, extent.shares)
        covariance = WeightedCovariance(space, weights, max(len(values), self.count or 0) + 1, trusted)
        start = Eigenpairs(values, vectors)
        model = NoiseModel(
            covariance, extent, variances, trusted, own, space.column_noise, start, len(values)
        )
        model = with_rank(model, Bulk(extent, weights, own), self.count, by_column=self.given is None)
        # A row with few cells can point in few directions, so its length alone understates its reach.
        model = replace(model, own=np.maximum(own, variances))
        fractions, columns, rows = cells / len(noise), factors.columns, factors.rows
        if self.given is not None:
            columns, rows = factors.coverage / factors.spread, 1 / np.where(cells > 0, levels, 1)
        mantissas, exponents = np.frexp(rows * columns.mean())
        measured = np.ldexp(mantissas.round(9), exponents)  # so that equal variances tie
        columns = np.ones(len(noise)) if np.ptp(columns) < 1e-6 * columns.max() else columns / columns.mean()
        measured[cells == 0] = np.inf
        is_crowded = bool(factors.crowding.max() > _CROWDED * factors.crowding.min())
        alike = partial(self._with_equal_cells, factors)
        return Completion(plain, model, measured, columns, fractions, alike, is_crowded)


def _as_eigenpairs(loadings: Array) -> Eigenpairs:
    _, lengths, vectors = np.linalg.svd(loadings, full_matrices=False)
    return Eigenpairs(lengths**2, vectors)
