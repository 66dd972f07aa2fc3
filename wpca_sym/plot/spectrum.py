"""The eigenvalues of a fit, against those that its noise is predicted to make."""

from typing import TYPE_CHECKING

import numpy as np

from wpca_sym.plot.style import BLUE, GREY, LABELS, RED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from wpca_sym.pca import Fit
    from wpca_sym.pca.arguments import DataMatrix
    from wpca_sym.pca.samples import Array

_FURTHER_EIGENVALUES = 15
_HISTOGRAM_SIZES = range(20, 2001)  # fewer eigenvalues make no histogram, and more take too long to find
_SIDE = 0.3  # the histogram's share of the width


def spectrum(
    ax: "Axes", fit: "Fit", X: "DataMatrix | None" = None, noise_variance: "DataMatrix | None" = None
) -> "Axes":
    """Plot each component's explained variance and the predicted bulk edge.

    With the data `X` of the fit, and any variances of its cells, the next 15 eigenvalues of the weighted
    covariance are shown too. At the side is a histogram of all the rest, under their predicted density.
    """
    values, above = fit.explained_variance, fit.above_threshold
    count = len(values)
    ranks = np.arange(1, count + 1)
    if above.any():
        ax.plot(ranks[above], values[above], "o", color=BLUE, markersize=4, label="Above the threshold")
    if not above.all():
        ax.plot(ranks[~above], values[~above], "o", color=BLUE, mfc="none", ms=4, label="Below the threshold")
    ax.axhline(fit.bulk_edge, color=RED, linestyle="--", linewidth=1, label="Predicted bulk edge")
    if values.max(initial=0) > 10 * fit.bulk_edge > 0:
        ax.set_yscale("log", nonpositive="mask")
    ax.locator_params(axis="x", integer=True)
    if X is not None:
        _plot_the_rest(ax, fit, *_with_even_noise(fit, X, noise_variance))
    ax.set(xlabel="Component", ylabel=LABELS["eigenvalue"])
    ax.legend()
    return ax


def _with_even_noise(
    fit: "Fit", X: "DataMatrix", noise_variance: "DataMatrix | None"
) -> tuple["DataMatrix", "Array", float]:
    """Complete samples like those behind `explained_variance`, their noise variances, and a shift.

    Each is its signal plus its residuals, scaled to the noise of its row. A gap has no residual, so the noise
    that it lacks is added to every eigenvalue, as it is to `bulk_edge`.
    """
    by_cell = noise_variance is not None and np.ndim(noise_variance) == 2
    is_empty = np.isinf(fit.noise_variance)
    if not (by_cell or fit.missing_cells or fit.column_noise.min() < 1 or is_empty.any()):
        return X, fit.noise_variance, 0.0
    from wpca_sym.pca.arguments import read_noise, read_samples

    samples = read_samples(X)
    cells, signal = samples.rows(slice(None)), np.asarray(fit.denoise(X, noise_variance))
    by_row = np.where(is_empty, 0, fit.noise_variance)
    usual, actual = np.ones(1), fit.column_noise
    if by_cell:
        usual, actual = by_row[:, None], np.asarray(read_noise(noise_variance, X, samples), float)
    seen = np.isfinite(cells) & np.isfinite(actual) & ~is_empty[:, None]
    ratios = np.divide(usual, actual, out=np.zeros(cells.shape), where=seen & (actual > 0))
    residuals = np.where(seen, cells - signal, 0) * np.sqrt(ratios)
    fractions = seen.mean(axis=1)
    shift = np.average(by_row * (1 - fractions), weights=fit.mean_weights)
    return signal + residuals, np.where(is_empty, np.inf, by_row * fractions), float(shift)


def _plot_the_rest(ax: "Axes", fit: "Fit", X: "DataMatrix", variances: "Array", shift: float) -> None:
    from wpca_sym.model import Model
    from wpca_sym.pca import weighted_pca
    from wpca_sym.spectrum import noise_spectrum

    weights, count, center = fit.mean_weights, len(fit.components), bool(fit.mean.any())
    rows, columns = int(np.count_nonzero(weights)), len(fit.mean)
    size = min(len(weights), columns)
    wanted = size if size in _HISTOGRAM_SIZES else min(count + _FURTHER_EIGENVALUES, size)
    # With both variances given, nothing is estimated.
    whole = weighted_pca(
        X, wanted, weights=weights, noise_variance=variances, signal_variance=0, center=center, predict=False
    )
    shown = whole.explained_variance[count : count + _FURTHER_EIGENVALUES] + shift
    if len(shown):
        ax.plot(np.arange(len(shown)) + count + 1, shown, ".", color=GREY, label="Not kept")
    bulk = whole.explained_variance[np.count_nonzero(fit.above_threshold) : rows - center]
    bulk = bulk[bulk > 0]
    if size not in _HISTOGRAM_SIZES or len(bulk) < _HISTOGRAM_SIZES.start // 2 or not whole.bulk_edge:
        return
    counted = weights > 0
    model = Model(
        samples_per_dimension=(rows - center) / columns,
        proportions=np.full(rows, 1 / rows),
        noise_variances=variances[counted],
        signal_variance=0.0,
    )
    law = noise_spectrum(model, weights[counted] / weights[counted].mean())
    side = ax.inset_axes((1 - _SIDE, 0, _SIDE, 1), sharey=ax)
    side.set_axis_off()
    edges = np.histogram_bin_edges(bulk[bulk <= 2 * whole.bulk_edge], int(2 * len(bulk) ** (1 / 3)) + 3)
    heights = np.histogram(bulk, edges)[0] / (columns * np.diff(edges))
    side.stairs(heights, edges + shift, orientation="horizontal", fill=True, color=GREY, alpha=0.5)
    points = np.linspace(max(law.edges[0], edges[0] / 2), law.edges[-1], 300)
    side.plot(law.pdf(points), points + shift, color=RED, linewidth=1, label="Predicted density")
    ax.plot([], [], color=RED, linewidth=1, label="Predicted density")
    side.set_xlim(1.3 * heights.max() or 1, 0)
    last = count + len(shown) + 0.5
    ax.set_xlim(0, last / (1 - _SIDE))
    ax.set_xticks([tick for tick in ax.get_xticks() if 1 <= tick <= last])
