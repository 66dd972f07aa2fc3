"""The fit of data with gaps or with a variance for each cell, step by step, in the survey's units.

1. Fit the factor model with some factors to spare, and a variance for each row and each column.
2. Decide whether it is credible: whether a few factors leave only noise.
3. Keep a model with no more factors than components, to fill the gaps. If the first was not credible or has
   too many, that one is fitted anew, with little trust in the rows and columns that look clean.
4. If the model is not credible, as with most real data, a noisy column may be signal that is wanted. That
   model then only fills the gaps, and the components are those of the filled table (`filled`).
5. Otherwise they are the model's own. A plain weighting has a fit with its own weights and one noise level.
   So has plain PCA, to compare with, if the model cannot foresee it.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wpca_sym.pca.factor.cells import Cells
from wpca_sym.pca.factor.filled import fit_filled
from wpca_sym.pca.factor.model import FactorModel
from wpca_sym.pca.factor.pattern import read_pattern
from wpca_sym.pca.factor.recovery import components_of
from wpca_sym.pca.factor.search import Fitted, Search
from wpca_sym.pca.factor.summary import row_weights, summarise
from wpca_sym.pca.factor.variances import CAUTIOUS, TRUSTING, Floors, VarianceRule
from wpca_sym.pca.noise.bulk import Extent
from wpca_sym.pca.noise.classes import ScoreClasses, may_take_over, variance_floor
from wpca_sym.pca.noise.copies import independent_shares
from wpca_sym.pca.noise.model import SPARE
from wpca_sym.pca.noise.serial import serial_correlation
from wpca_sym.pca.samples import Array, squared
from wpca_sym.pca.solution import Solution
from wpca_sym.pca.survey import spread_rows
from wpca_sym.pca.task import Task
from wpca_sym.weights import OPTIMAL, UNIFORM

_MOST_FACTORS = 32  # a step costs their cube. A count may ask for three times as many


def fit_factors(task: Task, progress: Callable[[int, int], None]) -> Solution:
    progress(1, 5)
    search = _first_search(task)
    fitted = search.run() if task.given is not None else _without_stuck_rows(search.run())
    fitted = _allowing_for_correlation(fitted, recount=task.count is None)
    rank, extent = fitted.model.rank, search.variances.extent
    count = task.count or rank

    # Smooth spectra keep a fit moving, and its rank is then no evidence. Across a weak link any fit is slow.
    has_ended = fitted.has_settled or len(search.variances.pattern.links) > 0
    is_flat = has_ended and (rank < search.most or rank == extent.dimension - 1)
    is_credible = task.given is not None or (is_flat and 0 < rank <= extent.few_components)
    has_even_noise = is_flat and np.ptp(fitted.model.columns) == 0

    progress(2, 5)
    search = replace(fitted.search, wanted=count, most=min(count + SPARE, search.most))
    filler = fitted
    if count and task.given is None and (rank > count or not is_credible):
        cautious = replace(search.variances, floors=CAUTIOUS)
        filler = replace(search, variances=cautious, most=min(count, search.most)).run()
    elif rank > count:
        filler = search.settled(fitted.model.keeping(slice(count)))

    progress(3, 5)
    if count and not (is_credible or (has_even_noise and rank >= count)):
        return fit_filled(replace(task, count=count), filler)

    plain = None
    if task.rule != OPTIMAL:
        plain = _plain_search(search, row_weights(fitted, task, task.rule)).run()
    elif task.predict and count and not has_even_noise:
        plain = _plain_search(search, row_weights(fitted, task, UNIFORM)).run()
    progress(4, 5)
    fault = "" if is_flat else "its eigenvalues trail off, and do not level out"
    return summarise(task, count, fitted, plain, filler, is_foreseen=has_even_noise, fault=fault)


def _first_search(task: Task) -> Search:
    found, samples = task.found, task.found.samples.in_double()
    (rows, _), dimension = samples.shape, found.dimension
    # The median cell sets the scale, since every row may have a wild one with a variance to match.
    squares = squared(samples.rows(spread_rows(rows, 9)) - found.median)
    size = float(np.median(squares[squares > 0])) if (squares > 0).any() else 1.0
    least, wanted = 1e-12 * size, task.count if task.count != min(samples.shape) else None

    cells = Cells(samples)
    if task.given is not None:
        cells = Cells.with_variances(samples, task.given, least, few=(wanted or 0) + 2 * SPARE)
    shares, repeats = independent_shares(task.raw, found)
    pattern = read_pattern(cells, shares, found.varying)
    extent = Extent(pattern.shares, dimension, task.center, samples.dtype.kind == "c", repeats)

    start = FactorModel.without_factors(found.median.astype(samples.dtype), np.ones(rows))
    start = start._replace(rows=start.rows * size) if task.given is None else start._replace(jitter=size)
    most = min(wanted + SPARE, 3 * _MOST_FACTORS) if wanted else _MOST_FACTORS
    most = int(min(most, max(dimension - 1, 1), extent.freedom - 1))
    variances = VarianceRule(extent, pattern, task.labels, found.varying, least, TRUSTING)
    return Search(cells, variances, extent.shares, start, wanted, most)


def _plain_search(search: Search, weights: Array) -> Search:
    """Every cell that is there has its row's weight. The shares add up to the effective number of rows."""
    rule, ones = search.variances, np.ones(len(weights))
    pattern = rule.pattern._replace(rows=ones, columns=np.ones(len(rule.varying)))
    start = search.start._replace(rows=search.start.rows * (search.start.jitter or 1), jitter=0.0)
    variances = replace(rule, pattern=pattern, floors=Floors(None, None))
    shares = weights / (weights**2 @ rule.extent.copies)
    return Search(Cells(search.cells.samples), variances, shares, start, search.wanted, search.most)


def _without_stuck_rows(fitted: Fitted) -> Fitted:
    """Stuck, blank or interpolated rows look clean, but do not share the others' signal. Fit without them.

    The test is that for complete data, on each row's scores without their shrinkage.
    """
    search, variances = fitted.search, fitted.row_variances
    rule = search.variances
    if not (fitted.model.rank and may_take_over(variances)):
        return fitted
    found = components_of(fitted)
    noise = variances * rule.extent.dimension / np.maximum(rule.pattern.row_cells, 1)
    classes = ScoreClasses.of(found.scores / found.reliabilities, variances, search.shares, noise)
    shares = np.where(variances < variance_floor(classes, rule.extent.center) / 10, 0, search.shares)
    if shares.sum() < 2.5 or np.array_equal(shares, search.shares):
        return fitted
    pattern = read_pattern(search.cells, shares, rule.varying)
    rule = replace(rule, extent=replace(rule.extent, shares=shares), pattern=pattern)
    return replace(search, variances=rule, shares=shares).run()


def _allowing_for_correlation(fitted: Fitted, *, recount: bool) -> Fitted:
    """Measure the noise's correlation ρ from row to row. With `recount`, drop the factors that it could make.

    Its slowest part has (1 + ρ)/(1 − ρ) times the mean variance, so a factor has to stand with that many
    times fewer rows. Such factors hide some of the correlation, so it is measured again once they have gone.
    """
    search = fitted.search
    some = np.flatnonzero(search.shares == 1)[: 2**14 // len(fitted.model.mean) + 12]  # copies do not count
    while True:
        model = fitted.model
        signal = model.mean + fitted.by_row.scores[:, some].T @ model.loadings
        rho = serial_correlation((search.cells.samples.rows(some) - signal) / np.sqrt(model.columns))
        if not (rho and recount):
            break
        fewer = replace(search, shares=search.shares * (1 - abs(rho)) / (1 + abs(rho)))
        if (thinned := fewer.settled(model).model).rank == model.rank:
            break
        fitted = search.settled(thinned)
    variances = replace(search.variances, extent=replace(search.variances.extent, correlation=rho))
    return fitted._replace(search=replace(search, variances=variances))
