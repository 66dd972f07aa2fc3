"""The default fit on data from the model."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row, at_most
from wpca_sym import Model, denoising
from wpca_sym.pca import weighted_pca


def draw(rng, signals, rows, columns):
    """`rows` and `columns` have the factors of each cell's noise variance."""
    components = np.linalg.qr(rng.standard_normal((len(columns), max(len(signals), 1)))).Q.T[: len(signals)]
    signal = rng.standard_normal((len(rows), len(signals))) * np.sqrt(signals) @ components
    return signal + rng.standard_normal(signal.shape) * np.sqrt(np.outer(rows, columns)), signal, components


def predictions(rng) -> Iterator[Row]:
    for name, signals, limit in [("distinct", [16, 6, 2.5], 0.02), ("close", [10, 9, 8], 0.1)]:
        errors = []
        for _ in range(200):
            X, _, components = draw(rng, signals, np.tile([0.5, 2], 250), np.ones(100))
            fit = weighted_pca(X, 3)
            errors.append(fit.predicted_recovery - np.vecdot(fit.components, components) ** 2)
        yield at_most(
            f"Largest bias of the prediction, {name} signals", np.abs(np.mean(errors, 0)).max(), limit
        )


def counts(rng) -> Iterator[Row]:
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


def denoised(rng) -> Iterator[Row]:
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


def coverage(rng) -> Iterator[Row]:
    for missing in (0, 0.3):
        covered = {}
        for _ in range(10):
            X, signal, _ = draw(rng, [16, 6, 2.5], np.tile([0.5, 2], 500), np.ones(100))
            gaps = rng.random(X.shape) < missing
            X[gaps] = np.nan
            estimate, std = weighted_pca(X[:500], 3).denoise(X, return_std=True)
            inside = np.abs(estimate - signal) <= 1.96 * std
            cells = {"the fit's own rows": inside[:500], "new rows": inside[500:], "the gaps": inside[gaps]}
            cells |= {"clean rows": inside[::2], "noisy rows": inside[1::2]}  # one std cannot suit both
            for name, each in cells.items():
                covered.setdefault(name, []).extend(each.ravel())
        for name in filter(covered.get, covered):
            share = np.mean(covered[name])
            yield Row(
                f"Coverage of 95% intervals in {name}, {missing:.0%} missing",
                result=f"{share:.1%}",
                target="92% to 97%",
                met=0.92 <= share <= 0.97,
            )


def run(rng) -> Iterator[Row]:
    for family in (predictions, counts, denoised, coverage):
        yield from family(rng)
