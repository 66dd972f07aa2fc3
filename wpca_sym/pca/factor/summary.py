"""Turn the fitted factor models into a `Solution`: components, weights, predictions and a denoiser."""

from collections.abc import Callable
from functools import partial

import numpy as np

from wpca_sym.pca.check import Diagnostics, check_model
from wpca_sym.pca.components import completed
from wpca_sym.pca.eigen.frames import ROUGH, leading
from wpca_sym.pca.factor.cells import Block
from wpca_sym.pca.factor.model import FactorModel, diagonals
from wpca_sym.pca.factor.pattern import mean_precisions
from wpca_sym.pca.factor.recovery import Components, components_of
from wpca_sym.pca.factor.search import Fitted
from wpca_sym.pca.factor.variances import TRUSTING
from wpca_sym.pca.forecast import Forecast
from wpca_sym.pca.noise.bulk import Extent
from wpca_sym.pca.posterior import Denoiser
from wpca_sym.pca.samples import Array, squared
from wpca_sym.pca.solution import Solution
from wpca_sym.pca.task import Task
from wpca_sym.pca.weighting import normalised, sample_weights
from wpca_sym.weights import NAMED, OPTIMAL, UNIFORM, Given, OfVariance, Weighting


def row_weights(fitted: Fitted, task: Task, rule: Weighting) -> Array:
    """The weight of each row's cells under a plain weighting, summing to 1."""
    pattern = fitted.search.variances.pattern
    variances = fitted.row_variances if task.given is None else fitted.model.rows * pattern.rows
    if isinstance(rule, Given) or rule == UNIFORM:
        weights = (rule.values if isinstance(rule, Given) else 1.0) * ~pattern.is_empty
    else:
        restore = task.found.samples.scaling.restore_variances
        weights = sample_weights(
            rule, restore(variances) if isinstance(rule, OfVariance) else variances, pattern.shares
        )
    if not weights.any():
        raise ValueError("weights are zero for every sample that is not empty")
    return normalised(weights)


def summarise(
    task: Task,
    count: int,
    best: Fitted,
    plain: Fitted | None,
    filler: Fitted,
    *,
    is_foreseen: bool,
    fault: str,
) -> Solution:
    """`best` has optimal weights, `plain` has the task's own or else uniform ones, and `filler` denoises.

    With `is_foreseen`, the recovery under plain weights is predicted from `best`. `fault` goes to the check.
    """
    rule = best.search.variances
    extent, is_optimal = rule.extent, task.rule == OPTIMAL
    fractions = np.maximum(rule.pattern.row_cells, 1) / extent.dimension
    optimal, measured = components_of(best), plain and components_of(plain)
    source, chosen = (plain, measured) if plain and measured and not is_optimal else (best, optimal)
    cell_weights = extent.shares / best.row_variances if is_optimal else source.search.shares
    weights = normalised(cell_weights * fractions)

    # Filled rows have no noise in their gaps, and less signal, so the variance that they lack is added.
    filled = source.search.cells.covariance(
        source.model, partial(_filled, _by_column(source)), weights, task.center
    )
    vectors = chosen.vectors[:count]
    if len(vectors) < count:
        vectors = completed(vectors, filled.solve(leading(count, ROUGH, noise_limit=np.inf)))
    variances, columns = best.row_variances, best.column_noise
    missing = weights @ (variances * (1 - fractions))
    # The share 1 − f of a score comes from the gaps, and has the posterior variance (1 − f)² S.
    unknown = _padded(chosen.uncertainties @ (weights * (1 - fractions) ** 2), count)
    explained = filled.variances(vectors) + unknown + missing * squared(vectors) @ columns

    predictor = None
    if task.predict:
        named = {name: row_weights(best, task, each) for name, each in NAMED.items() if each != OPTIMAL}
        named = {name: normalised(each * fractions) for name, each in named.items()}
        named |= {} if is_optimal else {task.weighting_name: weights}
        noise = np.array([variances, variances * rule.pattern.mean_variances]) / fractions
        diagnostics = _diagnostics(best, optimal, task, fault)
        measured = None if is_foreseen else measured
        predictor = partial(
            _forecast, extent, optimal, measured, named, noise, diagnostics, task.weighting_name
        )
    signals = _padded(optimal.signals, count)
    return Solution(
        extent=extent,
        components=vectors,
        signals=signals,
        explained=explained,
        total_variance=filled.total_variance + unknown.sum() + missing * extent.dimension,
        mean=filled.mean,
        mean_weights=weights,
        variances=np.where(
            rule.pattern.is_empty, np.inf, variances if task.given is None else rule.pattern.rows
        ),
        column_noise=columns,
        weighted_as=best.row_variances / fractions,
        tuned_for=signals if is_optimal else None,
        bulk_variances=variances * fractions,
        bulk_shift=float(missing),
        predictor=predictor,
        denoiser=denoiser_of(filler),
    )


def _by_column(fitted: Fitted) -> FactorModel:
    return fitted.model.without_rows()._replace(columns=fitted.column_noise)


def _filled(model: FactorModel, block: Block) -> Array:
    """The signal, and each residual scaled to the usual noise of its row and column, which is 0 in a gap."""
    relative = block.precisions * model.columns
    relative /= mean_precisions(relative, block.cells)[:, None]
    return model.mean + block.scores @ model.loadings + block.residuals * np.sqrt(relative)


def _padded(values: Array, count: int) -> Array:
    return np.append(values, np.zeros(count))[:count]


def _observed_variances(fitted: Fitted) -> tuple[Array, Array]:
    """The variance that each row's residual shows, and its degrees of freedom."""
    freedom = fitted.search.variances.row_freedom(fitted.model, fitted.by_row)
    return fitted.row_variances * fitted.by_row.squares / freedom, freedom


def _shown_variances(fitted: Fitted) -> Array:
    """Each row's noise variance, without the higher floor that its weight may have."""
    rule = fitted.search.variances
    if rule.floors == TRUSTING:
        return fitted.row_variances
    return rule.pooled(*_observed_variances(fitted), fitted.model.rank, 1e-3)


def _diagnostics(best: Fitted, optimal: Components, task: Task, fault: str) -> Diagnostics:
    rule, (observed, freedom) = best.search.variances, _observed_variances(best)
    score_noise = optimal.uncertainties / optimal.reliabilities
    return Diagnostics(
        shares=rule.extent.shares,
        assumed=best.row_variances if task.given is None else rule.pattern.rows,
        observed=observed,
        freedom=np.maximum(freedom, 1),
        scores=optimal.scores / optimal.reliabilities,
        score_noise=score_noise,
        usual_noise=score_noise,
        signal_variances=optimal.signals,
        is_given=task.given is not None,
        is_complex=rule.extent.is_complex,
        leftover_fault=fault,
        labels=task.labels,
    )


def _forecast(
    extent: Extent,
    optimal: Components,
    measured: Components | None,
    weights: dict[str, Array],
    noise: Array,
    diagnostics: Diagnostics,
    weighting: str,
    count: int,
) -> Forecast:
    """`measured` belongs to the fit's own plain weighting, or else to plain PCA."""
    recoveries = {name: optimal.foreseen(extent, each, noise, count) for name, each in weights.items()}
    recoveries[OPTIMAL.name] = optimal.recovery(extent, count)
    if measured:
        recoveries[weighting if weighting in weights else UNIFORM.name] = measured.recovery(extent, count)
    diagnostics = diagnostics._replace(
        observed=diagnostics.observed if count < min(extent.dimension, extent.freedom) else None,
        scores=diagnostics.scores[:count],
        score_noise=diagnostics.score_noise[:count],
        usual_noise=diagnostics.usual_noise[:count],
        signal_variances=optimal.signals[:count],
        further_components=len(optimal.signals[count:]),
    )
    own = recoveries.get(weighting, recoveries[OPTIMAL.name])
    return Forecast(own, {name: recoveries[name].component for name in NAMED}, check_model(diagnostics))


def denoiser_of(fitted: Fitted) -> Callable[[Solution], Denoiser]:
    model, by_row = fitted.model, fitted.by_row
    unit = np.average(model.gains, weights=fitted.search.shares)
    errors = diagonals(model.covariances).T
    full = Denoiser(
        mean=model.mean,
        mean_errors=errors[-1],
        loadings=model.loadings * np.sqrt(unit),
        loading_errors=errors[:-1] * unit,
        column_noise=fitted.column_noise,
        jitter=model.jitter,
        variances=_shown_variances(fitted),
        gains=model.gains / unit,
        deflation=1 / (1 + by_row.reactions * by_row.score_variances),
    )
    return partial(_denoiser, full)


def _denoiser(full: Denoiser, fit: Solution) -> Denoiser:
    """With no more factors than the fit has components."""
    count = len(fit.components)
    return full._replace(
        loadings=full.loadings[:count],
        loading_errors=full.loading_errors[:count],
        deflation=full.deflation[:count],
    )
