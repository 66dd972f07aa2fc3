"""What the samples of a model look like."""

from typing import TYPE_CHECKING

import numpy as np

from wpca_sym.model import Model
from wpca_sym.plot.style import BLACK, COLORS
from wpca_sym.simulation import draw

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def samples(ax: "Axes", model: Model, *, dimension: int, seed: int | None = None) -> "Axes":
    """Draw a data set, and scatter it by group along its first true component and one direction across.

    >>> from matplotlib.figure import Figure
    >>> model = Model.from_counts(dimension=5, counts=[1, 4], noise_variances=[1, 4], signal_variance=16)
    >>> [len(group.get_offsets()) for group in samples(Figure().subplots(), model, dimension=100).collections]
    [20, 80]
    """
    dataset = draw(model, dimension=dimension, seed=seed)
    along = dataset.components[0]
    if len(along) < 2:
        raise ValueError("a scatter of samples needs a dimension of at least 2")
    plane = np.linalg.qr(np.column_stack([along, np.ones_like(along)])).Q
    x, y = (dataset.data @ plane).T
    _, proportions, noise_variances, _ = model.floats()
    for position, group in enumerate(sorted(set(dataset.groups), key=noise_variances.__getitem__)):
        kept = dataset.groups == group
        label = f"{100 * proportions[group]:.3g}% at $\\sigma^2$ = {noise_variances[group]:.3g}"
        color = COLORS[position % len(COLORS)]
        ax.scatter(x[kept], y[kept], s=6, color=color, alpha=0.75, lw=0, label=label, zorder=-position)
    ax.axhline(0, color=BLACK, linewidth=0.6)
    ax.set(xlabel="Along the true component", ylabel="Across it", aspect="equal")
    return ax
