"""The quality of the default fit, on real data and under the model.

`real_data` says which sets are used, and how to add more.
"""

import warnings
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row
from benchmarks.real_data import real_sets
from wpca_sym import Model, denoising
from wpca_sym.pca import weighted_pca

COUNT = 5
SPLITS = 16
HIDDEN_CELL_TARGETS = {"Quasar spectra": 0.93, "Air quality": 0.85}


def at_most(work, value, limit, baseline="") -> Row:
    return Row(work, baseline=baseline, result=f"{value:.3f}", target=f"at most {limit}", met=value <= limit)


def plain_pca(X):
    return X.mean(axis=0), np.linalg.svd(X - X.mean(axis=0), full_matrices=False).Vh


def median_error(X, mean, components):
    return np.median(np.sum((X - mean - (X - mean) @ components.T @ components) ** 2, axis=1))


def split_halves(rng, X):
    """The errors of our prediction and of plain PCA's, and the held-out errors at few and many components.

    The components of two halves agree to the product of their recoveries, so its root is one fit's.
    """
    size = min(len(X) // 2, X.shape[1], 80)
    count, outcomes, ratios = min(COUNT, size // 2), [], []
    for _ in range(SPLITS):
        halves = np.array_split(rng.permutation(X), 2)
        fits, plain = [weighted_pca(half, count) for half in halves], [plain_pca(half) for half in halves]
        outcomes.append(
            [
                np.vecdot(fits[0].components, fits[1].components) ** 2,
                fits[0].predicted_recovery * fits[1].predicted_recovery,
                np.vecdot(plain[0][1][:count], plain[1][1][:count]) ** 2,
                fits[0].recovery_by_weighting["uniform"] * fits[1].recovery_by_weighting["uniform"],
            ]
        )
        ratios.append(
            [
                median_error(halves[1], fit.mean, fit.components)
                / median_error(halves[1], plain[0][0], plain[0][1][: len(fit.components)])
                for fit in (fits[0], weighted_pca(halves[0], 3 * size // 4, predict=False))
            ]
        )
    roots = np.sqrt(np.mean(outcomes, axis=0))
    return *np.abs(roots[1::2] - roots[::2]).mean(axis=1), *np.median(ratios, axis=0)


def hidden_cells(rng, name, X) -> Row:
    from statsmodels.multivariate.pca import PCA

    ratios = []
    for _ in range(3):
        hidden = rng.random(X.shape) < 0.15
        gappy = np.where(hidden, np.nan, X)
        with warnings.catch_warnings(action="ignore"):
            theirs = PCA(gappy, COUNT, standardize=False, normalize=False, missing="fill-em").projection
        ours = weighted_pca(gappy, COUNT).denoise(gappy)
        ratios.append(np.linalg.norm((ours - X)[hidden]) / np.linalg.norm((theirs - X)[hidden]))
    return at_most(
        f"{name}: error on hidden cells", np.mean(ratios), HIDDEN_CELL_TARGETS[name], "statsmodels"
    )


def real_data(rng) -> Iterator[Row]:
    errors = []
    for name, X in real_sets():
        own, plain, few, many = split_halves(rng, X)
        errors.append([own, plain])
        label = "{}, {:,} × {:,}".format(name, *X.shape)
        yield at_most(f"{label}: error of the prediction", own, 0.12, "split halves")
        limit = 0.9 if name == "Quasar spectra" else 1.03
        yield Row(
            f"{name}: median held-out error, few and many components",
            baseline="plain PCA",
            result=f"{few:.2f}, {many:.2f}",
            target=f"at most {limit}, 1.03",
            met=few <= limit and many <= 1.03,
        )
        if name in HIDDEN_CELL_TARGETS:
            yield hidden_cells(rng, name, X)
    own, plain = np.mean(errors, axis=0)
    yield at_most(f"Mean error of the prediction, {len(errors)} sets", own, 0.06, "split halves")
    yield at_most("The same for plain PCA's column", plain, 0.08, "split halves")


def draw(rng, signals, rows, columns):
    """`rows` and `columns` have the factors of each cell's noise variance."""
    components = np.linalg.qr(rng.standard_normal((len(columns), max(len(signals), 1)))).Q.T[: len(signals)]
    signal = rng.standard_normal((len(rows), len(signals))) * np.sqrt(signals) @ components
    return signal + rng.standard_normal(signal.shape) * np.sqrt(np.outer(rows, columns)), signal, components


def under_the_model(rng) -> Iterator[Row]:
    for name, signals, limit in [("distinct", [16, 6, 2.5], 0.02), ("close", [10, 9, 8], 0.1)]:
        errors = []
        for _ in range(200):
            X, _, components = draw(rng, signals, np.tile([0.5, 2], 250), np.ones(100))
            fit = weighted_pca(X, 3)
            errors.append(fit.predicted_recovery - np.vecdot(fit.components, components) ** 2)
        yield at_most(
            f"Largest bias of the prediction, {name} signals", np.abs(np.mean(errors, 0)).max(), limit
        )
    for name, spreads in [("rows", (1, 0)), ("columns", (0, 0.5)), ("rows and columns", (1, 0.5))]:
        sets = (
            draw(rng, [], rng.lognormal(0, spreads[0], 1000), rng.lognormal(0, spreads[1], 50))
            for _ in range(400)
        )
        found = np.mean([len(weighted_pca(X, "auto").components) > 0 for X, _, _ in sets])
        yield at_most(f"Components found in pure noise with unequal {name}", found, 0.02)
    sets = (draw(rng, [0.83], np.repeat([1, 9], [500, 4500]), np.ones(100)) for _ in range(100))
    yield at_most(
        "Components of recovery 0.6 missed",
        np.mean([not len(weighted_pca(s[0], "auto").components) for s in sets]),
        0.2,
    )

    noise, errors = np.tile([1, 4], 1000), []
    for _ in range(30):
        X, signal, _ = draw(rng, [5], noise, np.ones(500))
        errors.append(
            np.sum((weighted_pca(X[:1000], 1).denoise(X) - signal) ** 2, axis=1).reshape(2, -1).mean(axis=1)
        )
    model = Model(samples_per_dimension=2, proportions=[0.5, 0.5], noise_variances=[1, 4], signal_variance=5)
    ratios = np.mean(errors, axis=0) / np.mean(denoising.predict(model, "optimal").error)
    for name, ratio in zip(("the fit's own", "new"), ratios, strict=True):
        yield at_most(f"Error of `denoise` on {name} samples", ratio, 1.03, "`denoising.predict`")


def run(rng) -> Iterator[Row]:
    yield from real_data(rng)
    yield from under_the_model(rng)
