"""`weighted_pca`: read the arguments, move to safe units, fit, and move back."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wpca_sym._support.threads import Threads, borrowed_threads
from wpca_sym.pca import arguments
from wpca_sym.pca.arguments import DataMatrix, FitWeighting, in_order_of
from wpca_sym.pca.cells import without_weightless
from wpca_sym.pca.components import Frame
from wpca_sym.pca.eigen.frames import with_fixed_signs
from wpca_sym.pca.result import Fit
from wpca_sym.pca.samples import Array, is_dask
from wpca_sym.pca.steps import fit_steps
from wpca_sym.pca.survey import survey
from wpca_sym.pca.task import Task
from wpca_sym.pca.theory import Noise, Theory
from wpca_sym.pca.weighting import normalised, sample_weights
from wpca_sym.weights import INVERSE_VARIANCE, UNIFORM, Given, Weighting

_FEW_COLUMNS, _FEW_CELLS = 64, 2**19  # so small a fit is over before threads have been arranged
_MOST_SCORES_KEPT = 24  # for each sample; with more, predicting at once keeps the result small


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
            in the shape of X. Infinity means no weight.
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
    raw = arguments.read_samples(X)
    rows, columns = raw.shape
    count = arguments.read_count(n_components, raw.shape)
    rule = arguments.read_rule(weighting, in_order_of(X, weights, "weights"), rows)
    if noise_variance is not None and noise_groups is not None:
        raise ValueError(
            "give noise_variance or noise_groups, not both: groups are for estimating the variances"
        )
    given = None if noise_variance is None else arguments.read_noise(noise_variance, X, raw)
    labels = (
        None
        if noise_groups is None
        else arguments.read_groups(in_order_of(X, noise_groups, "noise_groups"), rows)
    )
    signals = (
        None if signal_variance is None else arguments.read_signals(signal_variance, count, n_components)
    )
    is_small = columns <= _FEW_COLUMNS and rows * columns < _FEW_CELLS
    with nullcontext(Threads()) if is_small or is_dask(raw.array) else borrowed_threads() as threads:
        raw = without_weightless(replace(raw, threads=threads), given)
        found = survey(raw, _foreseen_weights(rule, given), count, bool(center))
        if arguments.is_by_cell(given) or found.gaps.any():
            raise NotImplementedError("gaps and cell variances")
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
        frame, noise = fit_steps(task, progress or (lambda done, total: None))
        return _result(task, frame, noise, n_components if arguments.is_share(n_components) else None, X)


def _foreseen_weights(rule: Weighting, given: Any) -> Array | None:
    if isinstance(rule, Given):
        return normalised(rule.values)
    if rule == UNIFORM or np.ndim(given) != 1:
        return None
    return sample_weights(INVERSE_VARIANCE, given, np.ones(len(given)))


def _result(task: Task, frame: Frame, noise: Noise, share: Any, X: Any) -> Fit:
    """The fit in the units of X, cut to the components that explain more than `share` of the variance."""
    scaling, covariance = task.found.samples.scaling, frame.covariance
    explained = frame.explained
    ratios = explained / (max(covariance.total_variance, explained.sum()) or 1)
    kept = slice(None if share is None else int(np.searchsorted(ratios.cumsum(), float(share), "right")) + 1)
    components = np.ascontiguousarray(with_fixed_signs(frame.vectors[kept]), task.raw.dtype)
    signals = (frame.signals if task.signals is None else task.signals)[kept]
    name = "likelihood" if task.climbs else "explicit" if isinstance(task.rule, Given) else task.rule.name
    theory = Theory(
        scaling=scaling,
        noise=noise,
        components=components,
        signals=signals,
        explained=frame.explained[kept],
        centre=frame.centre,
        mean_weights=covariance.weights,
        tuned_for=None if frame.tuned_for is None else frame.tuned_for[kept],
        weighting=name,
        prints=np.array([task.found.checksums, task.found.norms]),
        evidence=frame.evidence if task.predict else None,
        rival=frame.rival if task.predict else None,
    )
    if theory.evidence and len(theory.evidence.values) > _MOST_SCORES_KEPT:
        _ = theory.forecast
    return Fit(
        weighting=name,
        components=components,
        mean=scaling.restore(covariance.mean).astype(task.raw.dtype),
        signal_variance=scaling.restore_variances(signals),
        noise_variance=task.given if np.ndim(task.given) == 1 else scaling.restore_variances(noise.variances),
        column_noise=noise.by_column,
        explained_variance=scaling.restore_variances(explained[kept] * theory.unbiased),
        explained_variance_ratio=ratios[kept],
        missing_cells=int(task.found.gaps.sum()),
        _theory=theory,
        _columns=list(X.columns) if hasattr(X, "iloc") else None,
    )
