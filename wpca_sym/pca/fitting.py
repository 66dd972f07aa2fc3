"""`weighted_pca`: read the arguments, move to safe units, fit, and move back."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wpca_sym._support.containers import Contents, unpack
from wpca_sym._support.threads import Threads, borrowed_threads
from wpca_sym.pca import arguments
from wpca_sym.pca.arguments import DataMatrix, FitWeighting
from wpca_sym.pca.eigen.frames import with_fixed_signs
from wpca_sym.pca.factor.cells import without_weightless
from wpca_sym.pca.factor.steps import fit_factors
from wpca_sym.pca.few_gaps import has_few_gaps, with_gaps_filled
from wpca_sym.pca.hidden import HiddenCells
from wpca_sym.pca.result import Fit
from wpca_sym.pca.samples import Array, is_dask
from wpca_sym.pca.solution import Solution
from wpca_sym.pca.steps import fit_steps
from wpca_sym.pca.survey import survey
from wpca_sym.pca.task import Task
from wpca_sym.pca.weighting import normalised, sample_weights
from wpca_sym.weights import INVERSE_VARIANCE, UNIFORM, Given, Weighting

_FEW_COLUMNS, _FEW_CELLS = 64, 2**19  # so small a fit is over before threads have been arranged


def weighted_pca(
    X: DataMatrix,
    n_components: int | float | str | None,
    weighting: FitWeighting = "optimal",
    *,
    noise_variance: DataMatrix | None = None,
    noise_groups: ArrayLike | None = None,
    signal_variance: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    center: bool = True,
    predict: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> Fit:
    """Find the principal components of samples with unequal noise, and predict how good each one is.

    With neither `noise_variance` nor `noise_groups`, every sample's noise variance is estimated.

    Args:
        X: real or complex samples, one in each row: an array, a data frame, a memory-mapped array, a SciPy
            sparse matrix or a Dask array. NaN, masked and NA cells are missing. X is never changed, and
            float32 gives float32.
        n_components: how many components to find. "auto" keeps those that stand clear of the noise, which
            may be none. None keeps min(n, d), and a share such as 0.9 keeps the first of those that explain
            more than that share of the variance.
        weighting: "optimal", "inverse_variance", "uniform", "cleanest", a function of the noise variance, or
            "likelihood", which climbs the Gaussian likelihood from the optimally weighted subspace.
        noise_variance: σ² for one coordinate: one number for all, one for each sample, or one for each cell
            in the shape of X. Infinity or a mask means no weight. A unit is converted to that of X².
        noise_groups: a label for each sample. One noise variance is estimated for each label.
        signal_variance: each component's variance θ², largest first, or one number for all. By default they
            are estimated, without the upward bias of eigenvalues in high dimensions.
        weights: a covariance weight for each sample, in place of `weighting`. They act like 1/σ², not 1/σ.
        center: whether to subtract a weighted mean.
        predict: whether to prepare the predictions and the model check, which can cost a pass over X.
        progress: is told how many steps are done, and of how many.

    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> noise = rng.normal(size=(1000, 20)) * np.repeat([1, 3], 500)[:, None]
    >>> fit = weighted_pca(noise + rng.normal(size=(1000, 1)), "auto")
    >>> fit.signal_variance.round(), fit.predicted_recovery.round(2)
    (array([18.]), array([1.]))
    """
    table = unpack(X, "X")
    raw = arguments.read_samples(table)
    rows, columns = raw.shape
    count = arguments.read_count(n_components, raw.shape)
    rule = arguments.read_rule(weighting, weights, table, rows)
    if noise_variance is not None and noise_groups is not None:
        raise ValueError(
            "give noise_variance or noise_groups, not both: groups are for estimating the variances"
        )
    given = None if noise_variance is None else arguments.read_noise(noise_variance, table, raw)
    labels = None if noise_groups is None else arguments.read_groups(noise_groups, table, rows)
    signals = (
        None
        if signal_variance is None
        else arguments.read_signals(signal_variance, table, count, n_components)
    )
    is_small = columns <= _FEW_COLUMNS and rows * columns < _FEW_CELLS
    with nullcontext(Threads()) if is_small or is_dask(raw.array) else borrowed_threads() as threads:
        whole = replace(raw, threads=threads)
        raw = without_weightless(whole, given)
        hidden = None if raw is whole else HiddenCells.of(whole, given)
        found = survey(raw, _foreseen_weights(rule, given), count, bool(center))
        missing_cells = int(found.gaps.sum())
        if has_few_gaps(found.gaps, columns) and not arguments.is_by_cell(given):
            raw = with_gaps_filled(raw, found.gaps, partial(_filler, count, center))
            found = survey(raw, _foreseen_weights(rule, given), count, bool(center))
        if signals is not None:
            signals = found.samples.scaling.convert_variances(signals)
        task = Task(
            raw=raw,
            found=found,
            count=count,
            rule=rule,
            climbs=weights is None and weighting == "likelihood",
            given=given,
            labels=labels,
            signals=signals,
            center=bool(center),
            predict=bool(predict),
        )
        report = progress or (lambda done, total: None)
        if arguments.is_by_cell(given) or found.gaps.any():
            solution = fit_factors(task, report)
        else:
            solution = fit_steps(task, report)
        if arguments.is_share(n_components):
            solution = solution.explaining(float(n_components))  # type: ignore[arg-type]
        return _result(task, solution, missing_cells, table, hidden)


def _filler(count: int | None, center: bool, complete: DataMatrix, with_gaps: DataMatrix) -> Array:
    """Some more components than are wanted give the best guess at a cell."""
    size = min(min(count or 0, 50) + 10, min(np.shape(complete)) - 1) or 1
    return weighted_pca(complete, size, center=center, predict=False).denoise(with_gaps)


def _foreseen_weights(rule: Weighting, given: Any) -> Array | None:
    if isinstance(rule, Given):
        return normalised(rule.values)
    if rule == UNIFORM or np.ndim(given) != 1:
        return None
    return sample_weights(INVERSE_VARIANCE, given, np.ones(len(given)))


def _result(
    task: Task, solution: Solution, missing_cells: int, X: Contents, hidden: HiddenCells | None
) -> Fit:
    """The fit in the units of X."""
    scaling = task.found.samples.scaling
    components = np.ascontiguousarray(with_fixed_signs(solution.components), task.raw.dtype)
    signals = solution.signals if task.signals is None else task.signals
    solution = replace(solution, components=components, signals=signals)
    if solution.has_predictions and len(components) > 20:
        _ = solution.forecast  # which lets go of every sample's scores
    variances = task.given
    if variances is None or np.ndim(variances) != 1:
        variances = scaling.restore_variances(solution.variances)
    return Fit(
        weighting=task.weighting_name,
        components=components,
        mean=scaling.restore(solution.mean).astype(task.raw.dtype),
        signal_variance=scaling.restore_variances(signals),
        noise_variance=variances,
        column_noise=solution.column_noise,
        explained_variance=scaling.restore_variances(solution.explained * solution.unbiased),
        explained_variance_ratio=solution.explained_ratios,
        missing_cells=missing_cells,
        _solution=solution,
        _scaling=scaling,
        _fingerprints=np.array([task.found.checksums, task.found.norms]),
        _columns=None if X.columns is None else list(X.columns),
        _unit=X.unit,
        _hidden=hidden,
    )
