"""`weighted_pca`: read the arguments, move to safe units, fit, and move back."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from wpca_sym._support.threads import Threads, borrowed_threads
from wpca_sym.pca.analysis import Analysis
from wpca_sym.pca.arguments import is_share, read_count, read_each, read_groups, read_samples, read_weighting
from wpca_sym.pca.bulk import Design
from wpca_sym.pca.dependence import noisy_dimension
from wpca_sym.pca.frames import with_fixed_signs
from wpca_sym.pca.products import Array
from wpca_sym.pca.qr import orthonormal
from wpca_sym.pca.result import Fit, Theory, explaining
from wpca_sym.pca.samples import Samples, is_dask
from wpca_sym.pca.solver import Solver
from wpca_sym.pca.survey import survey
from wpca_sym.pca.weighting import inverse_variance_weights, normalised
from wpca_sym.pca.wide import RowSpace, TooWideError, is_wide

_FEW_COLUMNS = 64


def weighted_pca(
    X: Any,
    n_components: int | float | str | None,
    weighting: str = "optimal",
    *,
    noise_variance: Any = None,
    noise_groups: Any = None,
    signal_variance: Any = None,
    weights: Any = None,
    center: bool = True,
) -> Fit:
    """Find the principal components of samples with unequal noise, and predict how good each one is.

    With neither `noise_variance` nor `noise_groups`, every sample's noise variance is estimated.

    Args:
        X: real or complex samples, one in each row: an array, a data frame, a memory-mapped array or a Dask
            array. It is never changed, and float32 gives float32.
        n_components: how many components to find. "auto" keeps those that stand clear of the noise, which
            may be none. None keeps min(n, d), and a share such as 0.9 keeps the first of those that explain
            more than that share of the variance.
        weighting: "optimal", "inverse_variance", "uniform", "cleanest", or "likelihood", which climbs the
            Gaussian likelihood from the optimally weighted fit.
        noise_variance: each sample's noise variance σ² for one coordinate, or one number for all.
        noise_groups: a label for each sample. One noise variance is estimated for each label.
        signal_variance: each component's variance θ², largest first, or one number for all. By default they
            are estimated, without the upward bias of eigenvalues in high dimensions.
        weights: a covariance weight for each sample, in place of `weighting`. They act like 1/σ², not 1/σ.
        center: whether to subtract a weighted mean.
    """
    raw = read_samples(X)
    rows, columns = raw.shape
    count = read_count(n_components, raw.shape)
    chosen = read_weighting(weighting, weights, rows)
    if noise_variance is not None and noise_groups is not None:
        raise ValueError(
            "give noise_variance or noise_groups, not both: groups are for estimating the variances"
        )
    noise = None if noise_variance is None else read_each(noise_variance, "noise_variance", rows, "sample")
    labels = None if noise_groups is None else read_groups(noise_groups, rows)
    signals = None if signal_variance is None else _read_signals(signal_variance, count, n_components)
    is_small = columns <= _FEW_COLUMNS and rows * columns < 2**19
    with nullcontext(Threads()) if is_small or is_dask(raw.array) else borrowed_threads() as threads:
        fit = partial(
            _fit, replace(raw, threads=threads), count, chosen, noise, labels, signals, bool(center)
        )
        try:
            result = fit(in_row_space=is_wide(raw.shape, count or 1))
        except TooWideError:
            result = fit(in_row_space=True)
    return explaining(result, n_components) if is_share(n_components) else result


def _read_signals(signal_variance: Any, count: int | None, n_components: Any) -> Array:
    if count is None or is_share(n_components):
        raise ValueError(f"signal_variance needs a number of components, not n_components={n_components!r}")
    signals = read_each(signal_variance, "signal_variance", count, "component")
    if (np.diff(signals) > 0).any():
        raise ValueError("signal_variance must be in the order of the components, largest first")
    return signals


def _fit(
    raw: Samples,
    count: int | None,
    weighting: str | Array,
    noise: Array | None,
    labels: Array | None,
    signals: Array | None,
    center: bool,
    *,
    in_row_space: bool,
) -> Fit:
    shares = np.ones(raw.shape[0])
    if isinstance(weighting, str):
        found = survey(raw, None if noise is None else inverse_variance_weights(noise, shares), center)
    else:
        found = survey(raw, normalised(weighting), center)
    dimension = noisy_dimension(found, count) if noise is None else found.dimension
    samples, norms, scale = found.samples, found.norms, found.samples.units.scale
    span = RowSpace(samples) if in_row_space else None
    if span is not None:
        samples, norms, found = (
            span.coordinates,
            span.norms,
            found._replace(median=span.project(found.median)),
        )
    design = Design(shares, dimension, center, raw.dtype.kind == "c")
    noise, signals = (None if given is None else _in_units(given, scale) for given in (noise, signals))
    analysis = Analysis(raw, found, Solver(samples, norms, center), design, labels, count, noise, signals)
    outcome = analysis.run(weighting)

    vectors, mean = outcome.vectors, outcome.mean
    if span is not None:
        lifted = span.lift(np.vstack([vectors, mean]))
        vectors, mean = lifted[:-1], lifted[-1]
    origin = found.samples.units.origin
    theory = Theory(
        analysis.design, outcome.noise, outcome.signals, outcome.mean_weights, outcome.tuned_for, scale
    )
    unbiased = raw.shape[0] / (raw.shape[0] - center)
    return Fit(
        weighting=weighting if isinstance(weighting, str) else "explicit",
        components=np.ascontiguousarray(with_fixed_signs(orthonormal(vectors)), raw.dtype),
        mean=(mean / scale + (0 if origin is None else origin)).astype(raw.dtype),
        signal_variance=theory.in_units_of_x(outcome.signals),
        noise_variance=theory.in_units_of_x(outcome.noise if noise is None else noise),
        explained_variance=theory.in_units_of_x(outcome.variances * unbiased),
        explained_variance_ratio=outcome.variances / (outcome.total_variance or 1),
        _theory=theory,
    )


def _in_units(variances: Array, scale: float) -> Array:
    with np.errstate(over="ignore"):
        return np.minimum(variances * scale * scale, 1e250)
