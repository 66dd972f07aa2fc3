"""What misjudged variances cost."""

from typing import TYPE_CHECKING

import numpy as np

from wpca_sym.model import Model
from wpca_sym.planning import wrong_guess
from wpca_sym.plot.style import BLACK, COLORS
from wpca_sym.plot.sweep import one_component

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = 201


def wrong_guess_loss(ax: "Axes", model: Model, *, component: int = 0, factor: float = 10) -> "Axes":
    """Draw the recovery lost as each variance in turn is misjudged, by up to `factor` either way.

    There is one curve for the signal variance, and one for each of the six largest groups that have noise.

    >>> from matplotlib.figure import Figure
    >>> model = Model.from_counts(dimension=5, counts=[1, 4], noise_variances=[1, 4], signal_variance=16)
    >>> len(wrong_guess_loss(Figure().subplots(), model).lines)
    3
    """
    if not 1 < factor < np.inf:
        raise ValueError(f"factor: {factor} is not a finite number above 1")
    single = one_component(model, component)
    _, proportions, variances, signal = single.floats()
    factors = np.geomspace(1 / factor, factor, _POINTS)
    loss = wrong_guess(single, guessed_signal_variance=signal * factors).loss
    ax.plot(factors, loss, color=BLACK, linestyle="--", label="Signal variance")

    noisy = np.flatnonzero((proportions > 0) & (variances > 0))
    largest = np.sort(noisy[np.argsort(-proportions[noisy], kind="stable")[: len(COLORS)]])
    for group, color in zip(largest, COLORS, strict=False):
        guesses = np.tile(variances, (_POINTS, 1))
        guesses[:, group] *= factors
        loss = wrong_guess(single, guessed_noise_variances=guesses).loss
        ax.plot(factors, loss, color=color, label=f"Noise variance $\\sigma_{{{group + 1}}}^2$")
    ax.set(xscale="log", xlabel="Guessed variance / true variance", ylabel="Component recovery lost")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.margins(x=0)
    ax.legend()
    return ax
