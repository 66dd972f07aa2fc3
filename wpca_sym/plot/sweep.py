"""Recovery against the weights, in theory and in simulation."""

from typing import TYPE_CHECKING

import numpy as np

from wpca_sym._support.arrays import Floats
from wpca_sym._support.scalars import Scalar, read_choice
from wpca_sym.finite.floats import QUARTILE_LIMITS, by_formula
from wpca_sym.finite.prediction import read_dimension, read_parts
from wpca_sym.finite.result import QUANTITIES as PREDICTED
from wpca_sym.finite.result import Answer
from wpca_sym.finite.simulated import GAUSSIANS
from wpca_sym.model import Model
from wpca_sym.plot.style import BLACK, LABELS, NAVY, SKY, WEIGHTING_STYLES, Style
from wpca_sym.simulation.design import read_components
from wpca_sym.simulation.results import Simulation, check_quantity
from wpca_sym.weights import Given

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS = {"cleanest": "D", "uniform": "s", "inverse_variance": "^", "optimal": "o"}


def sweep_weights(model: Model, points: int = 21, *, component: int = 0) -> Floats:
    """Rows of weights that give the noisiest group a share p·w of 0 to 1, in even steps, with Σ p w = 1.

    The other groups keep their optimal ratios for `component`, so the sweep passes through its optimum.

    >>> model = Model.from_counts(dimension=5, counts=[1, 4], noise_variances=[1, 4], signal_variance=16)
    >>> sweep_weights(model, 3).tolist()
    [[5.0, 0.0], [2.5, 0.625], [0.0, 1.25]]
    """
    return _weights_at(one_component(model, component), np.linspace(0, 1, points))


def weight_sweep(
    ax: "Axes",
    model: Model,
    simulation: Simulation | None = None,
    *,
    component: int = 0,
    quantity: str = "component_recovery",
    dimension: Scalar | None = None,
    distribution: str | None = None,
) -> "Axes":
    """Draw the theory along `sweep_weights`, and mark the named weightings.

    Args:
        simulation: a run of the model on `sweep_weights`, whose mean and interquartile band are added.
        component: the position in the model's `signal_variance`.
        quantity: component_recovery, score_recovery or eigenvalue.
        dimension: add the mean and quartiles that the formulas of `finite` predict at this size, wherever
            they hold. They do not cover the scores. By default it is that of a Gaussian simulation.
        distribution: "gaussian" or "complex_gaussian", for that prediction. By default the simulation's.

    >>> from matplotlib.figure import Figure
    >>> model = Model.from_counts(dimension=5, counts=[1, 4], noise_variances=[1, 4], signal_variance=16)
    >>> weight_sweep(Figure().subplots(), model, dimension=1000).get_legend_handles_labels()[1][:3]
    ['Predicted mean', 'Predicted quartiles', 'Theory']
    """
    from wpca_sym import fast  # here, so that the other plots need not load Numba

    check_quantity(quantity)
    single = one_component(model, component)
    # The curve can turn sharply at either end, where these points crowd.
    shares = np.sin(np.linspace(0, np.pi / 2, 401)) ** 2
    theory = getattr(fast.predict(single, _weights_at(single, shares)), quantity)
    if simulation is not None:
        _draw_simulation(ax, model, simulation, component, quantity)
        distribution = distribution or simulation.distribution
        if dimension is None and distribution in GAUSSIANS and quantity in PREDICTED:
            dimension = simulation.dimension
    if dimension is not None:
        _draw_prediction(ax, model, shares, component, quantity, dimension, distribution or "gaussian")
    is_alone = simulation is None and dimension is None
    ax.plot(shares, theory, color=BLACK, linestyle="-" if is_alone else "--", lw=1.1, label="Theory")
    for name, marker in _MARKERS.items():
        prediction = fast.predict(single, name)
        style: Style = WEIGHTING_STYLES[name] | {"linestyle": "", "marker": marker, "markersize": 5}
        share = float(_shares(single, prediction.weights))
        ax.plot(share, getattr(prediction, quantity), **style, zorder=3, clip_on=False)
        if name == "optimal":
            ax.axvline(share, color=style["color"], linewidth=0.6, zorder=1)
    ax.set(xlim=(0, 1), xlabel="Share of the weight on the noisiest group", ylabel=LABELS[quantity])
    return ax


def one_component(model: Model, component: int) -> Model:
    """The model of one of the components that a model lists."""
    signal_variances = read_components(model)
    if component not in range(signal_variances.size):
        raise ValueError(f"component must be from 0 to {signal_variances.size - 1}, not {component!r}")
    return model.replace(signal_variance=signal_variances[component])


def _draw_simulation(ax: "Axes", model: Model, simulation: Simulation, component: int, quantity: str) -> None:
    single = one_component(model, component)
    if simulation.model != model or simulation.weights.ndim != 3:
        raise ValueError("simulation must be a sweep of the same model")
    if simulation.extension:
        raise ValueError(
            "simulation has uneven columns, signal gains or gaps, which this plot's theory lacks"
        )
    _, proportions, _, _ = model.floats()
    weights = simulation.weights[:, component]
    shares, totals = _shares(single, weights), weights @ proportions
    if not np.allclose(weights * proportions / totals[:, None], _weights_at(single, shares) * proportions):
        raise ValueError(f"simulation must use the weights of sweep_weights(model, component={component})")
    summary, order = simulation.summary(quantity), np.argsort(shares)
    lower, mean, upper = (
        (values[:, component] / (totals if quantity == "eigenvalue" else 1))[order]
        for values in (summary.lower_quartile, summary.mean, summary.upper_quartile)
    )
    ax.fill_between(shares[order], lower, upper, color=SKY, alpha=0.35, lw=0, label="Interquartile range")
    ax.plot(shares[order], mean, color=SKY, linewidth=2, label="Simulation mean")


def _draw_prediction(
    ax: "Axes",
    model: Model,
    shares: Floats,
    component: int,
    quantity: str,
    dimension: Scalar,
    distribution: str,
) -> None:
    read_choice(
        quantity, "quantity", PREDICTED, "has no prediction at a finite size; use {}, or a simulation"
    )
    size, parts = read_dimension(dimension, np.size(model.signal_variance)), read_parts(distribution)
    curves = np.full((len(shares), 3), np.nan)
    for row, weights in zip(curves, _weights_at(one_component(model, component), shares), strict=True):
        entry = by_formula(model, Given(weights), size, parts, component, QUARTILE_LIMITS)
        if isinstance(entry, Answer) and entry.quantiles:
            row[:] = getattr(entry, quantity), *entry.quantiles(np.array([0.25, 0.75]), quantity)
    if np.isfinite(curves).any():
        ax.plot(shares, curves[:, 0], color=NAVY, lw=1, label="Predicted mean")
        ax.plot(
            shares, curves[:, 1:], color=NAVY, lw=0.8, linestyle=":", label=["Predicted quartiles", "_upper"]
        )


def _noisiest(model: Model) -> int:
    _, proportions, noise_variances, _ = model.floats()
    if np.count_nonzero(proportions) < 2:
        raise ValueError("a sweep of weights needs at least two non-empty groups")
    return int(np.argmax(np.where(proportions > 0, noise_variances, -1)))


def _shares(model: Model, weights: Floats) -> Floats:
    _, proportions, _, _ = model.floats()
    return (weights * proportions)[..., _noisiest(model)] / (weights @ proportions)


def _weights_at(model: Model, shares: Floats) -> Floats:
    from wpca_sym import fast

    _, proportions, _, _ = model.floats()
    is_noisiest = np.arange(model.groups) == _noisiest(model)
    others = np.where(is_noisiest | (proportions == 0), 0, fast.predict(model, "optimal").weights)
    ends = np.array([others, is_noisiest])
    return np.column_stack([1 - shares, shares]) @ (ends / (ends @ proportions)[:, None])
