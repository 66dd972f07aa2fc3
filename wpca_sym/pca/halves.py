"""`cross_check`: test a fit on the data themselves, with no model of their noise.

The rows are split at random, and each half is fitted. That gives two tests.

1. Agreement. If components u and u′ have the recoveries r and r′, and independent errors, then
   |⟨u, u′⟩|² ≈ r r′. The left side is measured, and the two fits predict the right side.
2. Held-out error. Some cells of one half are hidden, and the other half's fit estimates them from the rest
   of their rows. Plain PCA does the same, as probabilistic PCA (Tipping and Bishop, 1999).

Neither test can see an error that the halves share, such as a bias in every row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wpca_sym._support.containers import Contents, as_variances, unpack
from wpca_sym._support.display import Result
from wpca_sym.pca import arguments
from wpca_sym.pca.arguments import DataMatrix, FitWeighting
from wpca_sym.pca.fitting import weighted_pca
from wpca_sym.pca.result import Fit
from wpca_sym.pca.samples import Array

_MOST_CELLS = 2**25  # the halves are dense copies, so larger data give a random sample of their rows
_HIDDEN_SHARE = 0.15


@dataclass(frozen=True, repr=False, eq=False)
class CrossCheck(Result):
    """The result of `cross_check`. Its figures are for fits of `rows_per_half` rows, and more rows do better.

    Attributes:
        rows_per_half: the mean number of rows in a half.
        measured_agreement: for each component, the mean squared cosine between the two halves' estimates.
            Its square root is about the recovery of one half's.
        predicted_agreement: what the fits expect it to be: the product of their `predicted_recovery`.
        plain_pca_agreement: the measured agreement of plain PCA's components.
        held_out_error: the root-mean-square error of `denoise` on hidden cells, their own noise included.
            It is None if the fit has no components.
        plain_pca_error: plain PCA's error on the same cells.
    """

    rows_per_half: int
    measured_agreement: Array
    predicted_agreement: Array
    plain_pca_agreement: Array
    held_out_error: float | None
    plain_pca_error: float | None

    _digits = 4


def cross_check(
    X: DataMatrix,
    n_components: int | float | str | None,
    weighting: FitWeighting = "optimal",
    *,
    noise_variance: DataMatrix | None = None,
    noise_groups: ArrayLike | None = None,
    signal_variance: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    center: bool = True,
    progress: Callable[[int, int], None] | None = None,
    splits: int = 8,
    seed: int | np.random.Generator | None = 0,
) -> CrossCheck:
    """Fit random halves of the rows, to measure what `weighted_pca` predicts and compare it with plain PCA.

    The arguments are those of `weighted_pca`. With "auto" or a share, all of X sets the count for the halves.
    Copies of a row stay in one half. Beyond 2²⁵ cells, the halves come from a random sample of the rows.

    Args:
        splits: how many random splits to average. Each costs four fits of half the rows.
        seed: sets the splits and the hidden cells.

    >>> rng = np.random.default_rng(0)
    >>> noise = rng.normal(size=(1000, 20)) * np.repeat([1, 3], 500)[:, None]
    >>> check = cross_check(noise + rng.normal(size=(1000, 1)), 1)
    >>> check.measured_agreement.round(1), check.predicted_agreement.round(1)
    (array([1.]), array([1.]))
    """
    from scipy.linalg import norm  # NumPy's overflows on large numbers

    if not isinstance(splits, int | np.integer) or splits < 1:
        raise ValueError(f"splits must be a whole number from 1, not {splits!r}")
    contents: Any = unpack(X, "X")
    if signal_variance is not None:  # the halves are bare numbers
        signal_variance = as_variances(
            unpack(signal_variance, "signal_variance"), contents.unit, "signal_variance"
        ).filled(np.nan)
    shared: dict[str, Any] = {"weighting": weighting, "signal_variance": signal_variance, "center": center}
    by_row: dict[str, Any] = {
        "noise_variance": noise_variance,
        "noise_groups": noise_groups,
        "weights": weights,
    }
    count = len(weighted_pca(contents, n_components, predict=False, **shared, **by_row).components)
    rng = np.random.default_rng(seed)
    table, by_row = _dense_rows(rng, contents, **by_row)
    if not count:
        return CrossCheck(len(table) // 2, np.empty(0), np.empty(0), np.empty(0), None, None)

    copies, agreements, misses = _label_copies(table), [], []
    for done in range(splits):
        halves = _split(rng, copies, count)
        columns = np.all([~np.isnan(table[rows]).all(axis=0) for rows in halves], axis=0)  # seen in both
        parts = [table[np.ix_(rows, columns)] for rows in halves]
        given: list[dict[str, Any]] = [
            {name: _cut(values, rows, columns) for name, values in by_row.items()} for rows in halves
        ]
        try:
            fits = [weighted_pca(parts[i], count, **shared, **given[i]) for i in (0, 1)]
            plain = [weighted_pca(part, count, "uniform", center=center, predict=False) for part in parts]
        except ValueError as error:
            raise ValueError(f"half of the rows are too few to cross-check this fit: {error}") from error
        predicted = fits[0].predicted_recovery * fits[1].predicted_recovery
        agreements.append([_agreement(*fits), predicted, _agreement(*plain)])
        for fitted, tested in (0, 1), (1, 0):
            variances = given[tested].get("noise_variance")
            misses.append(_hidden_misses(rng, fits[fitted], plain[fitted], parts[tested], variances))
        if progress:
            progress(done + 1, splits)

    measured, predicted, plain_measured = np.mean(agreements, axis=0)
    error_of_fit, error_of_plain = (float(norm(each)) / len(each) ** 0.5 for each in np.hstack(misses))
    return CrossCheck(len(table) // 2, measured, predicted, plain_measured, error_of_fit, error_of_plain)


def _dense_rows(
    rng: np.random.Generator, X: Contents, noise_variance: Any, noise_groups: Any, weights: Any
) -> tuple[Array, dict[str, Array]]:
    """The rows that have any weight, with NaN in the cells that have none, and those rows' arguments."""
    samples = arguments.read_samples(X)
    size, width = samples.shape
    rows = np.sort(rng.permutation(size)[: max(_MOST_CELLS // width, 1)])
    table, by_row = samples.rows(rows), {}
    if noise_groups is not None:
        by_row["noise_groups"] = arguments.read_groups(noise_groups, X, size)[rows]
    if noise_variance is not None:
        by_row["noise_variance"] = np.asarray(arguments.read_noise(noise_variance, X, samples)[rows])
        table = np.where(np.isinf(by_row["noise_variance"]).reshape(len(rows), -1), np.nan, table)
    used = ~np.isnan(table).all(axis=1)
    if weights is not None:
        by_row["weights"] = arguments.read_weights(weights, X, size)[rows]
        used &= by_row["weights"] > 0
    return table[used], {name: values[used] for name, values in by_row.items()}


def _label_copies(table: Array) -> Array:
    """A number for each row, which its copies share."""
    labels: dict[bytes, int] = {}
    return np.array([labels.setdefault(row.tobytes(), len(labels)) for row in table])


def _split(rng: np.random.Generator, copies: Array, count: int) -> list[Array]:
    """The rows of two random halves, each in order. Copies on both sides would agree on their noise."""
    distinct = copies.max() + 1
    if distinct // 2 <= count:
        raise ValueError(
            f"a cross-check of {count} component(s) needs {2 * count + 2} distinct rows, but has {distinct}"
        )
    is_first = rng.permutation(distinct)[copies] < distinct // 2
    return [np.flatnonzero(is_first), np.flatnonzero(~is_first)]


def _cut(values: Array, rows: Array, columns: Array) -> Array:
    """The part of an argument that belongs to these rows, or to their cells in these columns."""
    return values[rows] if values.ndim == 1 else values[np.ix_(rows, columns)]


def _agreement(first: Fit, second: Fit) -> Array:
    return np.abs(np.vecdot(first.components, second.components)) ** 2


def _hidden_misses(
    rng: np.random.Generator, fit: Fit, plain: Fit, table: Array, variances: Array | None
) -> Array:
    """Hide cells of up to 1,000 new rows. Returns the fit's errors on them, above plain PCA's."""
    rows = rng.permutation(len(table))[:1000]
    table = table[rows]
    seen = np.flatnonzero(~np.isnan(table))
    hidden = rng.choice(seen, int(np.ceil(_HIDDEN_SHARE * len(seen))), replace=False)
    gappy = table.copy()
    gappy.flat[hidden] = np.nan
    estimates = fit.denoise(gappy, None if variances is None else variances[rows]), _plain_fill(plain, gappy)
    return np.array([np.take(estimate - table, hidden) for estimate in estimates])


def _plain_fill(plain: Fit, gappy: Array) -> Array:
    """Each row's conditional mean given its seen cells, if all the variance left over is equal noise."""
    count, dimension = plain.components.shape
    shares = plain.explained_variance_ratio  # only ratios of variances matter here
    noise = max((1 - shares.sum()) / max(dimension - count, 1), 1e-12)  # the floor keeps the solve regular
    loadings = np.sqrt(np.maximum(shares - noise, 0), dtype=float)[:, None] * plain.components
    scores = []
    for row in gappy - plain.mean:
        seen = ~np.isnan(row)
        part = loadings[:, seen]
        scores.append(np.linalg.solve(part.conj() @ part.T + noise * np.eye(count), part.conj() @ row[seen]))
    return plain.mean + np.array(scores) @ loadings
