"""How each weighting responds as the data change."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from wpca_sym._support.scalars import describe
from wpca_sym.model import Model, check_model
from wpca_sym.plot.style import LABELS, WEIGHTING_STYLES
from wpca_sym.plot.sweep import one_component
from wpca_sym.simulation.results import check_quantity
from wpca_sym.weights import Weights

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.contour import QuadContourSet

_LEVELS = np.linspace(0, 1, 11)
_GRID_POINTS = 301


def weighting_curves(
    ax: "Axes",
    model: Model,
    against: ArrayLike,
    *,
    weightings: Sequence[str] = ("uniform", "inverse_variance", "optimal"),
    quantity: str = "component_recovery",
) -> "Axes":
    """Draw one curve for each named weighting. `model` is a batch with one row for each x in `against`.

    >>> from matplotlib.figure import Figure
    >>> signals = np.linspace(0, 10, 200)
    >>> batch = Model.from_counts(dimension=5, counts=[1, 4], noise_variances=[1, 4], signal_variance=signals)
    >>> [line.get_label() for line in weighting_curves(Figure().subplots(), batch, signals).lines]
    ['Unweighted', 'Inverse variance', 'Optimal']
    """
    from wpca_sym import fast  # here, so that the other plots need not load Numba

    check_model(model)
    check_quantity(quantity)
    for name in weightings:
        if not isinstance(name, str) or name not in WEIGHTING_STYLES:
            raise ValueError(
                f"weightings: {describe(name)} is not a known weighting; "
                f"give a list of names from {', '.join(WEIGHTING_STYLES)}"
            )
    if len(model.shape) != 1 or model.shape != np.shape(against):
        raise ValueError(
            "model must be a batch with one row for each value of against, "
            f"but their shapes are {model.shape} and {np.shape(against)}"
        )
    for name in weightings:
        ax.plot(against, getattr(fast.predict(model, name), quantity), **WEIGHTING_STYLES[name])
    ax.set_ylabel(LABELS[quantity])
    ax.margins(x=0)
    return ax


def noise_map(
    ax: "Axes",
    model: Model,
    weights: Weights,
    *,
    component: int = 0,
    groups: tuple[int, int] = (0, 1),
    lines: str | None = None,
) -> "QuadContourSet":
    """Map the component recovery as two groups' noise variances each run from 0 to the model's value.

    Args:
        weights: a named weighting, which follows the variances, or fixed weights.
        lines: a colour, to draw contour lines in place of filled bands.

    Returns:
        The contours, to pass to `Figure.colorbar` or `Axes.clabel`.

    >>> from matplotlib.figure import Figure
    >>> model = Model.from_counts(dimension=5, counts=[1, 4], noise_variances=[1, 4], signal_variance=16)
    >>> figure = Figure()
    >>> scale = figure.colorbar(noise_map(figure.subplots(), model, "optimal"), label="Recovery")
    """
    from wpca_sym import fast

    single = one_component(model, component)
    _, _, noise_variances, _ = single.floats()
    if len(groups) != 2 or len(set(groups) & set(np.flatnonzero(noise_variances))) != 2:
        raise ValueError(f"groups must be two of the model's groups that have noise, not {groups}")
    x, y = (np.linspace(0, noise_variances[group], _GRID_POINTS) for group in groups)
    recovery = np.empty((len(y), len(x)))
    row = np.tile(noise_variances, (len(x), 1))
    row[:, groups[0]] = x
    for position, variance in enumerate(y):  # a row at a time, so that many groups need little memory
        row[:, groups[1]] = variance
        recovery[position] = fast.predict(
            single.replace(noise_variances=row), weights, absolute_tolerance=1e-12
        ).component_recovery
    ax.set_xlabel(f"Noise variance $\\sigma_{{{groups[0] + 1}}}^2$")
    ax.set_ylabel(f"Noise variance $\\sigma_{{{groups[1] + 1}}}^2$")
    ax.set_box_aspect(1)
    if lines is None:
        return ax.contourf(x, y, recovery, levels=_LEVELS, cmap="viridis")
    return ax.contour(x, y, recovery, levels=_LEVELS[1:-1], colors=lines, linewidths=0.9)
