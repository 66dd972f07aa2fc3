"""The noise spectrum, denoising and distributions of noise.

freealg is compared only if it is installed.
"""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy import stats
from scipy.sparse.linalg import svds

from benchmarks.baselines import with_find_root
from benchmarks.harness import Command, Row, compare, within
from wpca_sym import Model, denoising, fast, spectrum
from wpca_sym.simulation import draw, simulate

POINTS = 10_000


def random_model(rng, groups, c):
    return Model(
        samples_per_dimension=c,
        proportions=rng.dirichlet(np.full(groups, 3)),
        noise_variances=10 ** rng.uniform(-0.7, 0.7, groups),
        signal_variance=16,
    )


def density(model, z, weights="uniform"):
    return spectrum.noise_spectrum(model, weights).pdf(z)


def density_by_matrices(model, z):
    """The roots of x C(x) = c z are the eigenvalues of an arrowhead matrix."""
    c, p, a, _ = model.floats()
    matrices = np.zeros((len(z), len(a) + 1, len(a) + 1))
    matrices[:, 1:, 1:] = np.diag(a)
    matrices[:, 0, 0], matrices[:, 0, 1:], matrices[:, 1:, 0] = c * (z - p @ a), -c * p * a, a
    return (-c / np.linalg.eigvals(matrices)).imag.max(axis=1) / np.pi


def densities(rng) -> Iterator[Row]:
    for groups in (2, 10):
        model = random_model(rng, groups, 10 ** rng.uniform(-0.5, 1))
        c, p, v, _ = model.floats()
        z = np.linspace(0, 1.02 * spectrum.noise_spectrum(model, "uniform").edges[-1], POINTS + 1)[1:]
        name, ours = f"Density at {POINTS:,} points, {groups} groups", partial(density, model, z)
        if find_spec("freealg"):
            from freealg.distributions import CompoundFreePoisson

            peer = CompoundFreePoisson(t=v / c, w=p, lam=float(c))
            yield compare(name, ours, "freealg", partial(peer.density, z), target=50)
        matrices = partial(density_by_matrices, model, z)
        np.testing.assert_allclose(matrices(), ours(), atol=1e-8)
        yield compare(name, ours, "A small matrix for each point", matrices, target=10 if groups == 10 else 2)
        found, proven = (
            ours(),
            spectrum.noise_spectrum(model, "uniform", digits=20).pdf(z[::10]).astype(float),
        )
        error = abs(found[::10] - proven).max() / found.max()
        work = f"Its largest error over the peak, at every tenth point, {groups} groups"
        yield Row(work, baseline="Proven digits", result=f"{error:.0e}", target="1e-12", met=error < 1e-12)


def denoising_errors(rng, dimension=1000, trials=40) -> Iterator[Row]:
    """Each group's scores are scaled to their nominal variance, whose scatter would need far more draws."""
    worst = 0.0
    for c, signal, weights in [(0.5, 25, "optimal"), (1, 16, "uniform"), (2, 8, "optimal"), (2, 4, [1, 0.1])]:
        model = Model(
            samples_per_dimension=c, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=signal
        )
        best, used = denoising.predict(model, weights), fast.predict(model, weights).weights
        errors = np.zeros((2, 2))
        for _ in range(trials):
            fitted, new = (draw(model, dimension=dimension, seed=int(rng.integers(2**32))) for _ in range(2))
            groups, truth, sets = fitted.groups, fitted.components[0], []
            for data in (fitted, new):
                scores = np.sqrt(signal) * data.scores[:, 0]
                noise = data.data - np.outer(scores, data.components[0])
                scores /= np.sqrt(np.bincount(groups, data.scores[:, 0] ** 2) / np.bincount(groups))[groups]
                sets.append((noise + np.outer(scores, truth), scores))
            (component,) = svds(np.sqrt(used[groups, None]) * sets[0][0], 1, rng=0)[2]
            for row, (X, scores), factors in zip(
                errors, sets, (best.fitted_shrinkage, best.shrinkage), strict=True
            ):
                shrunk = factors[groups] * (X @ component)
                squares = scores**2 - 2 * scores * shrunk * (component @ truth) + shrunk**2
                row += np.bincount(groups, squares) / np.bincount(groups) / trials
        worst = max(worst, abs(best.error / errors - 1).max())
    yield Row(
        "Denoising error, worst of 4 models and 2 groups, for fitted and new samples",
        baseline=f"{trials} dense draws at d = {dimension:,}",
        result=f"{worst:.1%} off",
        target="3%",
        met=worst < 0.03,
    )


def batches(rng, rows=100_000) -> Iterator[Row]:
    counts, dimension = rng.integers(100, 1000, (rows, 3)), rng.integers(50, 500, rows)
    rest = {"noise_variances": rng.uniform(1, 5, (rows, 3)), "signal_variance": 9.0}
    total = counts.sum(axis=1)
    floats = {"samples_per_dimension": total / dimension, "proportions": counts / total[:, None], **rest}
    yield compare(
        f"`Model.from_counts` and `fast.predict`, {rows:,} rows",
        lambda: fast.predict(Model.from_counts(dimension=dimension, counts=counts, **rest), "optimal"),
        "The same model from floats",
        lambda: fast.predict(Model(**floats), "optimal"),
        target=0.33,
    )
    model, weights = Model(**floats), 1 / rest["noise_variances"] ** 1.5
    yield compare(
        f"`denoising.predict`, {rows:,} rows",
        lambda: denoising.predict(model, weights),
        "`find_root`, for the recovery alone",
        lambda: with_find_root(**floats, weights=weights),
    )


def distributions() -> Iterator[Row]:
    def log_normal(dimension, samples):
        sizes = {"dimension": dimension, "samples": samples}
        return Model.from_distribution(**sizes, noise_variance=stats.lognorm(1), signal_variance=9)

    large, z = log_normal(250_000, 10**6), np.linspace(0, 10, POINTS)
    yield within(f"Edges and density at {POINTS:,} points, a million groups", lambda: density(large, z))
    for dimension, samples in [(500, 2000), (10_000, 200_000)]:
        run = partial(simulate, log_normal(dimension, samples), "optimal", dimension=dimension, trials=10)
        yield within(f"10 trials of {samples:,} log-normal variances at d = {dimension:,}", run)


def run(rng) -> Iterator[Row]:
    yield from densities(rng)
    yield from denoising_errors(rng)
    yield from batches(rng)
    yield from distributions()
    model = ["--samples-per-dimension", "3", "--proportions", "0.9,0.1", "--noise-variances", "1,30"]
    yield within("`wpca-sym spectrum`", Command(["spectrum", *model, "--at", "1,10"]))
