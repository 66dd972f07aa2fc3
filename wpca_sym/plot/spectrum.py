"""The eigenvalues of a fit, against where the noise is predicted to end."""

from typing import TYPE_CHECKING, Any

import numpy as np

from wpca_sym.plot.style import BLUE, GREY, LABELS, RED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from wpca_sym.pca import Fit

_FURTHER_EIGENVALUES = 15


def spectrum(ax: "Axes", fit: "Fit", X: Any = None) -> "Axes":
    """Plot each component's explained variance and the predicted bulk edge.

    With the data `X` of the fit, the next 15 eigenvalues of the weighted covariance are shown too.
    """
    from wpca_sym.pca import weighted_pca

    values, above = fit.explained_variance, fit.above_threshold
    count = len(values)
    ranks = np.arange(1, count + 1)
    if above.any():
        ax.plot(ranks[above], values[above], "o", color=BLUE, markersize=4, label="Above the threshold")
    if not above.all():
        ax.plot(ranks[~above], values[~above], "o", color=BLUE, mfc="none", ms=4, label="Below the threshold")
    if X is not None:
        longer = weighted_pca(
            X,
            min(count + _FURTHER_EIGENVALUES, len(fit.mean), len(fit.noise_variance)),
            weights=fit.mean_weights,
            noise_variance=0,  # with both variances given, nothing is estimated
            signal_variance=0,
            center=bool(fit.mean.any()),
        )
        values = longer.explained_variance
        if len(values) > count:
            ax.plot(np.arange(count, len(values)) + 1, values[count:], ".", color=GREY, label="Not kept")
    ax.axhline(fit.bulk_edge, color=RED, linestyle="--", linewidth=1, label="Predicted bulk edge")
    if values.max(initial=0) > 10 * fit.bulk_edge > 0:
        ax.set_yscale("log", nonpositive="mask")
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Component", ylabel=LABELS["eigenvalue"])
    ax.legend()
    return ax
