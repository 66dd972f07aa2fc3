"""Hard inputs with a known truth: patterns of gaps, counts, blanks, correlated rows and extreme variances.

Each figure is a mean over `DRAWS` draws, and a rank must be right in all of them.
"""

from collections.abc import Iterator

import numpy as np
from scipy import signal as filters
from scipy import sparse

from benchmarks.harness import Row, at_least, at_most, seconds
from benchmarks.suite_quality.model import draw
from wpca_sym.pca import weighted_pca

DRAWS = 3
SIGNALS = [20, 8, 3]


def even(rng, rows, columns, signals=SIGNALS):
    return draw(rng, signals, np.ones(rows), np.ones(columns))


def recovery(fit, components):
    return np.vecdot(fit.components, components) ** 2


def overlap(found, components):
    return np.sum((found @ components.T) ** 2) / len(components)


def against_truth(name, cases, signals=SIGNALS) -> Row:
    """Each case has X, the true components, and the fit's other arguments."""
    ranks, variances, errors = [], [], []
    for X, components, options in cases:
        fit = weighted_pca(X, len(signals), **options)
        ranks.append(len(weighted_pca(X, "auto", **options).components))
        variances.append(fit.signal_variance / signals - 1)
        errors.append(fit.predicted_recovery - recovery(fit, components))
    variance, error = (np.abs(np.mean(each, axis=0)).max() for each in (variances, errors))
    return Row(
        f"{name}: ranks, and errors of variances and predictions",
        result=f"{ranks}, {100 * variance:.3g}%, {error:.3f}",
        target=f"{len(signals)}, 15%, 0.06",
        met=set(ranks) == {len(signals)} and variance <= 0.15 and error <= 0.06,
    )


def refusal(name, word, work) -> Row:
    """`word` should be in the message."""
    try:
        work()
    except (ValueError, MemoryError) as error:
        is_clear = isinstance(error, ValueError) and word in str(error)
        return Row(name, result=f"{type(error).__name__}: {str(error)[:60]}…", target="refused", met=is_clear)
    return Row(name, result="fitted", target="refused", met=False)


def patterns_of_gaps(rng) -> Iterator[Row]:
    rows, columns = np.ogrid[:2000, :100]
    starts = rows % 130 - 30
    for name, seen in {
        "85% of the rows have only 15 of 100 columns": (rows < 300) | (columns < 15),
        "Two instruments share 20 of 100 columns": np.where(rows % 2, columns < 60, columns >= 40),
        "A sliding window of a third of the columns": (starts <= columns) & (columns < starts + 33),
        "A dozen cells in each row": rng.random((2000, 100)).argsort(axis=1) < 12,
    }.items():
        sets = (even(rng, *seen.shape) for _ in range(DRAWS))
        yield against_truth(name, ((np.where(seen, X, np.nan), truth, {}) for X, _, truth in sets))

    apart = np.where(rows % 2, columns < 50, columns >= 50)
    gappy = np.where(apart, even(rng, 2000, 100)[0], np.nan)
    yield refusal("Two instruments share no column", "column", lambda: weighted_pca(gappy, 3))
    errors = []
    for _ in range(4 * DRAWS):  # the outcome varies widely
        X, _, components = even(rng, 2000, 100)
        fit = weighted_pca(np.where(apart | (columns == 50), X, np.nan), 3)
        errors.append(fit.predicted_recovery - recovery(fit, components))
    yield at_most("They share one column: error of the prediction", np.abs(np.mean(errors, 0)).max(), 0.2)


def two_columns(rng) -> Iterator[Row]:
    changes = []
    for _ in range(DRAWS):
        X, _, _ = even(rng, 600, 2, [20])
        before = weighted_pca(X, 1).signal_variance[0]
        X[0, 0] = np.nan
        changes.append(abs(weighted_pca(X, 1).signal_variance[0] - before) / 20)
    yield at_most("One NaN in 600 × 2: change of the signal variance", np.mean(changes), 0.05)


def counts(rng) -> Iterator[Row]:
    def poisson(mean, rows, columns):
        """The rates vary along two components, and a few of them are close to 0."""
        _, signal, components = even(rng, rows, columns, [columns / 8] * 2)
        rates = mean * np.maximum(1 + signal, 0.005)
        return rng.poisson(rates).astype(float), rates, components

    overlaps, ratios, changes = [], [], []
    for _ in range(DRAWS):
        X, rates, components = poisson(0.2, 2000, 100)
        fit = weighted_pca(X, "auto", noise_variance=rates)
        overlaps.append(overlap(fit.components, components))
        ratios.append(np.linalg.norm(fit.denoise(X, rates) - rates) / np.linalg.norm(X - rates))

        X, _, _ = poisson(10, 600, 50)
        X = np.maximum(X, 1)
        X.flat[rng.choice(X.size, 2)] = 0
        raw, floored = (
            weighted_pca(X, 2, noise_variance=each).signal_variance for each in (X, np.maximum(X, 1))
        )
        changes.append(np.abs(raw / floored - 1).max())
    yield at_least("Poisson counts of mean 0.2, true variances: overlap", np.mean(overlaps), 0.9)
    yield at_most("The same: error after `denoise`", np.mean(ratios), 0.333, "the raw counts")
    yield at_most(
        "Counts as their own variances, two of them 0: change", np.mean(changes), 0.05, "a floor of 1"
    )


def blanks(rng) -> Iterator[Row]:
    losses = []
    for _ in range(DRAWS):
        X, _, components = even(rng, 600, 50, [8, 4])
        X[:310] = 0.1 * rng.standard_normal((310, 50))
        plain = np.linalg.svd(X - X.mean(axis=0), False).Vh[:2]
        losses.append(overlap(plain, components) - overlap(weighted_pca(X, 2).components, components))
    yield at_most("310 of 600 rows are quiet blanks: overlap lost", np.mean(losses), 0.01, "plain PCA")


def correlated_rows(rng) -> Iterator[Row]:
    def case(correlation):
        X, signal, components = even(rng, 2500, 100, [8, 3])
        noise = filters.lfilter([(1 - correlation**2) ** 0.5], [1, -correlation], X - signal, axis=0)
        return signal + noise, components, {}

    for correlation in (0.5, 0.9):
        cases = (case(correlation) for _ in range(DRAWS))
        yield against_truth(f"Noise with a correlation of {correlation} from row to row", cases, [8, 3])


def given_variances(rng) -> Iterator[Row]:
    def case(fault):
        noise = np.tile([0.5, 2.0], 500)
        X, signal, components = draw(rng, SIGNALS, noise, np.ones(100))
        if fault == "every row four times":
            return np.tile(X, (4, 1)), components, {"noise_variance": np.tile(noise, 4)}
        if fault == "one cell of 1e37":
            X[0, 0] = 1e37
            return X, components, {"noise_variance": noise}
        X[0], noise[0] = signal[0], 1e-12
        return X, components, {"noise_variance": noise, "center": False}

    for fault in ("every row four times", "one cell of 1e37", "one of 1e-12 and no centring"):
        yield against_truth(f"Given variances, {fault}", (case(fault) for _ in range(DRAWS)))
    X, _, _ = draw(rng, SIGNALS, rng.lognormal(size=1000), np.ones(100))
    yield refusal('`"cleanest"` with estimated variances', "cleanest", lambda: weighted_pca(X, 3, "cleanest"))


def sparse_input(rng) -> Iterator[Row]:
    X = sparse.random_array((10_000, 2_000), density=0.01, format="csr", rng=rng)
    gappy = X.copy()
    gappy.data[0] = np.nan
    ratio = seconds(lambda: weighted_pca(gappy, 3)) / seconds(lambda: weighted_pca(X, 3))
    yield at_most("Sparse input with one NaN: time", ratio, 2, "without the NaN")
    huge = sparse.random_array((60_000, 50_000), density=1e-4, format="csr", rng=rng)
    yield refusal("Sparse input with 50,000 columns and no count", "count", lambda: weighted_pca(huge, None))


def run(rng) -> Iterator[Row]:
    for family in (
        patterns_of_gaps,
        two_columns,
        counts,
        blanks,
        correlated_rows,
        given_variances,
        sparse_input,
    ):
        yield from family(rng)
