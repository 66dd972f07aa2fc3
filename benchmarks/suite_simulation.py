"""Simulation and figures."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from timeit import timeit

import numpy as np
from matplotlib.figure import Figure
from scipy.sparse.linalg import svds
from threadpoolctl import threadpool_limits

from benchmarks.harness import Command, Row, compare, peak_bytes, seconds, within
from wpca_sym import Model, plot
from wpca_sym.simulation import draw, simulate

SVDS = "dense draw and svds"
ENTRIES = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "rademacher": lambda rng, shape: rng.integers(2, size=shape, dtype=np.int8) * 2.0 - 1,
    "uniform": lambda rng, shape: rng.uniform(-(3**0.5), 3**0.5, shape),
    "student_t": lambda rng, shape: rng.standard_t(5, shape) * 0.6**0.5,
}


def dense_draw(model, dimension, rng, distribution="gaussian"):
    groups = np.repeat([0, 1], [dimension // 5, dimension - dimension // 5])
    truth = np.linalg.qr(rng.standard_normal((dimension, 2))).Q.T
    data = ENTRIES[distribution](rng, (dimension, dimension))
    data *= np.sqrt(model.noise_variances)[groups, None]
    data += ENTRIES[distribution](rng, (dimension, 2)) * np.sqrt(model.signal_variance) @ truth
    return data, truth, groups


def dense_trials(model, sweep, dimension, rng, distribution="gaussian", trials=1):
    """The usual way, with the fastest solver of svds at a loose tolerance."""
    for _ in range(trials):
        data, truth, groups = dense_draw(model, dimension, rng, distribution)
        applied = np.ones(2)
        for roots in np.sqrt(sweep):
            data *= (roots / applied)[groups, None]
            applied = roots
            _, _, estimates = svds(data, 2, tol=1e-6, solver="propack", maxiter=500, rng=rng)
            np.square(estimates @ truth.T)


def uneven_trials(model, weights, dimension, rng, trials, *, column_variances, signal_gains, observed):
    """The same for whitened columns, with signal gains and gaps."""
    groups = np.repeat([0, 1], [dimension // 5, dimension - dimension // 5])
    levels = np.repeat(np.sqrt(column_variances), dimension // 2)
    for _ in range(trials):
        truth = np.linalg.qr(rng.standard_normal((dimension, 2))).Q.T
        scores = rng.standard_normal((dimension, 2)) * np.sqrt(signal_gains)[groups, None]
        data = rng.standard_normal((dimension, dimension))
        data *= np.sqrt(model.noise_variances)[groups, None]
        data += scores * np.sqrt(model.signal_variance) @ (truth / levels)
        data *= rng.random(data.shape) < np.array(observed)[groups, None]
        data *= np.sqrt(weights)[groups, None]
        estimates = svds(data, 2, tol=1e-6, solver="propack", maxiter=500, rng=rng)[2] * levels
        np.square(estimates @ truth.T) / np.square(estimates).sum(axis=1, keepdims=True)


def best_seconds(baseline, *, slow=False):
    """NumPy's and SciPy's BLAS threads compete in svds, so that it can be far faster on one."""
    with threadpool_limits(1):
        alone = timeit(baseline, number=1) if slow else seconds(baseline)
    return min(alone, timeit(baseline, number=1))


def once(name, work, limit):
    """For work of several seconds, which the earlier rows have warmed up."""
    time_taken = timeit(work, number=1)
    return Row(name, time_taken, target=f"under {limit:g} s", met=time_taken < limit)


def run(rng: np.random.Generator) -> Iterator[Row]:
    model = Model(
        samples_per_dimension=1,
        proportions=[0.2, 0.8],
        noise_variances=[1, 4] * rng.uniform(0.9, 1.1, 2),
        signal_variance=[25, 16] * rng.uniform(0.9, 1.1, 2),
    )
    seed = int(rng.integers(2**32))
    yield from gaussian_rows(model, rng, seed)
    yield from dense_rows(model, rng, seed)
    yield from plot_rows(model)
    yield from command_rows(model, seed)


def gaussian_rows(model, rng, seed):
    weights = 1 / model.noise_variances
    trials = partial(simulate, model, weights, seed=seed)
    for dimension, target in [(100, 2), (1000, 2), (10_000, 2000)]:
        baseline = best_seconds(
            partial(dense_trials, model, [weights], dimension, rng), slow=dimension > 1000
        )
        ours = partial(trials, dimension=dimension, trials=500)
        yield compare(
            f"500 trials, n = d = {dimension:,}", ours, f"500 × {SVDS}", 500 * baseline, target=target
        )
    one = partial(trials, dimension=10_000, trials=1)
    yield compare("One trial alone, n = d = 10,000", one, SVDS, baseline, target=2000)

    row = within("500 trials, n = d = 1e12", partial(trials, dimension=1e12, trials=500))
    growth = row.peak_bytes / peak_bytes(partial(trials, dimension=10_000, trials=500))
    yield replace(
        row, baseline="memory at 10,000", result=f"{growth:.2g}×", target="under 2×", met=growth < 2
    )

    sweep = partial(simulate, model, plot.sweep_weights(model), dimension=10_000, trials=500, seed=seed)
    yield once("The talk's experiment: 500 trials, 21 weights, n = d = 10,000", sweep, limit=15)

    weak = model.replace(signal_variance=model.signal_variance * [1, 0.05])
    below = partial(simulate, weak, weights, seed=seed, trials=1)
    baseline = best_seconds(partial(dense_trials, weak, [weights], 1000, rng))
    yield compare(
        "One trial below the threshold, n = d = 1,000", partial(below, dimension=1000), SVDS, baseline
    )
    for dimension in (10_000, 1_000_000):
        yield within(
            f"One trial below the threshold, n = d = {dimension:,}", partial(below, dimension=dimension)
        )


def dense_rows(model, rng, seed):
    single, sweep = [1 / model.noise_variances], plot.sweep_weights(model, 23)[1:-1]
    for distribution, dimension, weights, trials in [
        ("rademacher", 100, single, 200),
        ("rademacher", 1000, single, 20),
        ("rademacher", 3200, single, 3),
        ("rademacher", 1000, sweep, 3),
        ("uniform", 1000, single, 20),
        ("student_t", 1000, single, 10),
    ]:
        options = {"dimension": dimension, "trials": trials, "distribution": distribution}
        yield compare(
            f"{trials} `{distribution}` trials, n = d = {dimension:,}, {len(weights)} weighting(s)",
            partial(simulate, model, weights, seed=seed, **options),
            SVDS,
            best_seconds(partial(dense_trials, model, weights, rng=rng, **options)),
        )
    uneven = {"column_variances": [0.25, 1.75], "signal_gains": [1, 2], "observed": [0.9, 0.7]}
    yield compare(
        "20 trials with whitened columns, signal gains and gaps, n = d = 1,000",
        partial(simulate, model, single, dimension=1000, trials=20, seed=seed, whiten=True, **uneven),
        SVDS,
        best_seconds(partial(uneven_trials, model, single[0], 1000, rng, 20, **uneven)),
    )
    for dimension in (100, 1000, 3200):
        ours = partial(draw, model, dimension=dimension, seed=seed)
        baseline = partial(dense_draw, model, dimension, rng)
        yield compare(f"`draw`, n = d = {dimension:,}", ours, "NumPy by hand", baseline, target=None)


def plot_rows(model):
    signals = np.geomspace(1, 100, 1000)
    plots = {
        "samples": partial(plot.samples, model=model, dimension=1000),
        "weight_sweep": partial(plot.weight_sweep, model=model),
        "weighting_curves": partial(
            plot.weighting_curves, model=model.replace(signal_variance=signals), against=signals
        ),
        "noise_map": partial(plot.noise_map, model=model, weights="optimal"),
    }
    for name, function in plots.items():
        yield within(f"`plot.{name}`", lambda function=function: function(Figure().subplots()))


def command_rows(model, seed):
    arguments = [
        "simulate",
        "--samples-per-dimension=1",
        "--proportions=1/5,4/5",
        f"--noise-variances={model.noise_variances.tolist()}",
        f"--signal-variance={model.signal_variance.tolist()}",
        "--dimension=10000",
        f"--seed={seed}",
    ]
    for trials in (1, 500, 5000):
        yield within(f"`wpca-sym simulate`, {trials:,} trial(s)", Command([*arguments, f"--trials={trials}"]))
    with tempfile.TemporaryDirectory() as folder:
        yield once("`wpca-sym figures`", Command(["figures", folder, f"--seed={seed}"]), limit=60)
