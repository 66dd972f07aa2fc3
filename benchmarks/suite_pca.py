"""Fitting data.

The rows on gaps use the packages wpca, robusta-hmf, ppca-py and vbpca-py as peers, if they are installed.
"""

import io
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import product
from operator import itemgetter
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA, FactorAnalysis
from threadpoolctl import ThreadpoolController

from benchmarks.harness import Command, Row, compare, seconds, within
from wpca_sym import WeightedPCA
from wpca_sym.pca import weighted_pca

COUNT = 5
SHAPES = [
    *[(500, 50), (100_000, 50), (30_000, 200), (300_000, 200)],
    *[(300, 300), (1_000, 1_000), (3_000, 3_000)],
    *[(100, 500), (500, 5_000), (200, 30_000)],
]
_THREADS = ThreadpoolController().select(user_api="blas")
_SCRIPT = """
import sys, pandas
from sklearn.decomposition import PCA
print(PCA(5).fit(pandas.read_csv(sys.argv[1]).drop(columns="group")).explained_variance_)
"""


def draw(rng, shape, noise=None, signals=(50, 32, 18, 12, 8)):
    rows, columns = shape
    noise = np.where(rng.random(rows) < 0.2, 1.0, 4.0) if noise is None else noise
    signals = np.array(signals) * max(1, columns / rows) ** 0.5
    components = np.linalg.qr(rng.standard_normal((columns, len(signals)))).Q.T
    X = rng.standard_normal(shape)
    X *= noise[:, None] ** 0.5
    X += rng.standard_normal((rows, len(signals))) * signals**0.5 @ components
    return X, noise, components


def fastest(peers, *, runs=2):
    """The name and time of the best peer, on one BLAS thread or on all. A few runs each pick it out."""
    trials = []
    for (name, work), threads in product(peers.items(), (1, None)):
        with _THREADS.limit(limits=threads):
            trials.append((min(timeit.repeat(work, number=1, repeat=runs)), name, threads))
    taken, name, threads = min(trials, key=itemgetter(0))
    if taken < 0.1:
        with _THREADS.limit(limits=threads):
            taken = min(taken, seconds(peers[name]))
    return f"{name}, {'one thread' if threads else 'all threads'}", taken


def fastest_solver(X):
    """Solvers that cannot win at a shape, and would take seconds there, are left out."""
    rows, columns = X.shape
    solvers = ["covariance_eigh"] * (columns <= 1000) + ["full"] * (X.size < 10**6)
    solvers += ["arpack", "randomized"] * (rows < 100 * columns)
    peers = {f"scikit-learn, {name}": partial(PCA(COUNT, svd_solver=name).fit, X) for name in solvers}
    return fastest(peers, runs=2 if X.size > 10**6 else 7)


def one_svd(X, noise):
    np.linalg.svd(
        (X - np.average(X, axis=0, weights=1 / noise)) / (noise * (9 + noise))[:, None] ** 0.5, False
    )


def speed(rng, shape) -> Iterator[Row]:
    X, noise, _ = draw(rng, shape)
    size, baseline, fit = "{:,} × {:,}".format(*shape), fastest_solver(X), partial(weighted_pca, X, COUNT)
    inverse = partial(fit, "inverse_variance", noise_variance=noise, predict=False)
    yield compare(f"{size}: inverse variance", inverse, *baseline, target=1)
    yield compare(
        f"{size}: explicit weights, noise unknown", partial(fit, weights=1 / noise), *baseline, target=1
    )
    yield compare(
        f"{size}: inverse variance, ready to predict", partial(inverse, predict=True), *baseline, target=None
    )
    optimal = compare(
        f"{size}: optimal, two variances", partial(fit, noise_variance=noise), *baseline, target=0.5
    )
    yield optimal
    if X.size > 10**7:
        return
    each = noise * rng.uniform(0.95, 1.05, len(noise))
    yield compare(f"{size}: optimal, n variances", partial(fit, noise_variance=each), *baseline, target=0.5)
    yield compare(f"{size}: optimal, nothing given", fit, *baseline, target=0.6 if X.size >= 10**6 else None)
    factors = fastest({"FactorAnalysis": partial(FactorAnalysis(COUNT).fit, X)}, runs=1)
    yield compare(f"{size}: optimal, nothing given", fit, *factors, target=5)
    if shape in [(300, 300), (30_000, 200)]:
        name, taken = fastest({"one SVD for each": partial(one_svd, X, noise)}, runs=1)
        ratio = COUNT * taken / optimal.seconds
        yield replace(optimal, baseline=name, result=f"{ratio:.0f}×", target="10×", met=ratio >= 10)


def other_work(rng) -> Iterator[Row]:
    X, noise, _ = draw(rng, (30_000, 200))
    ours, theirs = WeightedPCA(COUNT, "inverse_variance"), PCA(COUNT).fit(X)
    fit = partial(ours.fit, X, noise_variance=noise)
    yield compare("30,000 × 200: WeightedPCA.fit", fit, *fastest_solver(X), target=1)
    baseline = fastest({"scikit-learn": partial(theirs.transform, X)})
    yield compare("30,000 × 200: WeightedPCA.transform", partial(ours.transform, X), *baseline, target=1)
    yield within("30,000 × 200: auto, groups", partial(weighted_pca, X, "auto", noise_groups=noise))
    yield within(
        "30,000 × 200: likelihood", partial(weighted_pca, X, COUNT, "likelihood", noise_groups=noise)
    )
    yield within(
        "30,000 × 200: nothing given, with predictions", lambda: weighted_pca(X, COUNT).predicted_recovery
    )
    X, noise, _ = draw(rng, (2_000, 2_000), signals=(50, 32))
    work = partial(weighted_pca, X, COUNT, "inverse_variance", noise_variance=noise)
    yield compare("2,000 × 2,000: inverse variance, 3 of 5 in the noise", work, *fastest_solver(X), target=1)
    converged = fastest({"scikit-learn, arpack": partial(PCA(COUNT, svd_solver="arpack").fit, X)})
    yield compare("the same, beside a solver that also converges", work, *converged, target=1)
    for shape in [(3_000, 300), (300, 1_000)]:
        X, _, _ = draw(rng, shape, signals=np.geomspace(1e4, 20, 100))
        yield within("{:,} × {:,}: auto, 100 components".format(*shape), partial(weighted_pca, X, "auto"))


def memory(rng, folder) -> Iterator[Row]:
    X, _, _ = draw(rng, (50_000, 500))
    np.save(folder / "X.npy", X)
    for name, array in [("in memory", X), ("memory-mapped", np.load(folder / "X.npy", mmap_mode="r"))]:
        row = within(f"50,000 × 500, {name}: nothing given", partial(weighted_pca, array, COUNT))
        share = row.peak_bytes / X.nbytes
        yield replace(row, result=f"adds {share:.2f} of X", target="under 0.3", met=share < 0.3)


def commands(rng, folder) -> Iterator[Row]:
    for rows in (500, 10_000, 100_000):
        X, noise, _ = draw(rng, (rows, 50))
        path, header = folder / "X.csv", ",".join(["group", *(f"x{column}" for column in range(50))])
        np.savetxt(path, np.column_stack([noise, X]), "%.6g", ",", header=header, comments="")
        command = Command(["fit", str(path), "--noise-groups", "group", "-k", str(COUNT)])
        script = partial(subprocess.check_output, [sys.executable, "-c", _SCRIPT, path])
        yield compare(
            f"`wpca-sym fit`, CSV of {rows:,} × 50", command, "pandas and scikit-learn", script, target=1.5
        )


def recovery(rng) -> Iterator[Row]:
    noise = np.repeat([1, 5.75], [3000, 27000])
    choices = {"given": {"noise_variance": noise}, "grouped": {"noise_groups": noise}, "unknown": {}}
    outcomes = {name: [] for name in choices}
    for _ in range(6):
        X, _, components = draw(rng, (30_000, 200), noise, [1])
        for name, choice in choices.items():
            fit = weighted_pca(X, 1, **choice)
            outcomes[name].append([(fit.components[0] @ components[0]) ** 2, fit.predicted_recovery[0]])
    for name, values in outcomes.items():
        achieved, predicted = np.mean(values, axis=0)
        yield Row(
            f"Recovery at c = 150, variances {name}",
            result=f"{achieved:.3f}, predicted {predicted:.3f}",
            target="0.912 ± 0.015",
            met=abs(achieved - 0.912) < 0.015 and abs(predicted - achieved) < 0.02,
        )


def gap_peers(X, variances):
    """Each gives three components in rows."""
    precisions = np.where(np.isnan(X), 0, 1 / variances)
    filled, peers = np.nan_to_num(X), {}
    if find_spec("wpca"):
        from wpca import EMPCA, empca

        empca.check_array_with_weights = lambda X, weights: (X, weights)  # it fails on current scikit-learn
        peers["wpca, EMPCA"] = lambda: EMPCA(3, max_iter=10).fit(filled, weights=precisions**0.5).components_
    if find_spec("robusta_hmf"):
        from robusta_hmf import Robusta

        def robusta():
            model = Robusta(3, robust=False)
            with redirect_stdout(io.StringIO()):
                model.fit(filled, precisions)
            return np.linalg.qr(np.asarray(model.G, float)).Q.T

        peers["robusta-hmf"] = robusta
    return peers


def equal_noise_peers(X):
    """Peers that take no variances, stopped once their overlap is within about 0.02 of its limit."""
    from statsmodels.multivariate.pca import PCA as FilledPCA

    peers = {"statsmodels": lambda: FilledPCA(X, 3, standardize=False, missing="fill-em").loadings.T}
    if find_spec("ppca"):
        from ppca import PPCA

        ppca = PPCA(3, random_state=0)
        peers["ppca-py"] = lambda: np.linalg.qr(ppca.fit(X).components_.T).Q.T
    if find_spec("vbpca_py"):
        from vbpca_py import VBPCA

        vbpca = VBPCA(3, maxiters=40, random_state=0)
        peers["vbpca-py"] = lambda: np.linalg.qr(vbpca.fit(X).components_.T).Q.T
    return peers


def gaps(rng) -> Iterator[Row]:
    def overlap(found):
        return np.sum((found @ components.T) ** 2) / 3

    noise = np.where(rng.random(5000) < 0.2, 1.0, 9.0)
    signal, _, components = draw(rng, (5000, 200), 0 * noise, (16, 8, 4))
    missing = np.where(rng.random(signal.shape) < 0.3, np.nan, 0)
    for name, variances in [
        ("nothing given", noise[:, None]),
        ("cell variances", noise[:, None] * rng.lognormal(size=signal.shape)),
    ]:
        X = signal + rng.standard_normal(signal.shape) * variances**0.5 + missing
        work = partial(weighted_pca, X, 3, noise_variance=variances if variances.shape[1] > 1 else None)
        fit, label = work(), f"5,000 × 200, 30% missing, {name}"
        ours, predicted = overlap(fit.components), fit.predicted_subspace_recovery.mean()
        yield Row(
            f"{label}: overlap",
            result=f"{ours:.3f}, predicted {predicted:.3f}",
            target="0.95 ± 0.03",
            met=ours > 0.95 and abs(ours - predicted) < 0.03,
        )
        peers = gap_peers(X, variances)
        if variances.shape[1] == 1:
            peers |= equal_noise_peers(X)
        for peer, theirs in peers.items():
            yield compare(
                label,
                work,
                f"{peer}, overlap {overlap(theirs()):.3f}",
                timeit.timeit(theirs, number=1),
                target={"statsmodels": 20, "ppca-py": 10, "vbpca-py": 100}.get(peer, 5),
            )


def large_gaps(rng) -> Iterator[Row]:
    for shape, count in [((50_000, 200), 5), ((2_000, 2_000), 5), ((5_000, 60), 15)]:
        X, _, _ = draw(rng, shape, signals=np.geomspace(50, 8, count))
        X[rng.random(shape) < 0.3] = np.nan
        label = "{:,} × {:,}, 30% missing, {} components".format(*shape, count)
        yield within(label, partial(weighted_pca, X, count))


def sparse_matrix(rng) -> Row:
    rows, columns, filled = 100_000, 10_000, 100
    noise, strengths = np.where(rng.random(rows) < 0.2, 1.0, 4.0), np.linspace(1.5, 0.6, 10)
    places = np.arange(0, columns, columns // filled) + rng.integers(columns // filled, size=(rows, filled))
    values = rng.standard_normal(places.shape) * noise[:, None] ** 0.5
    for strength in strengths:
        values += strength * rng.standard_normal((rows, 1)) * rng.standard_normal(columns)[places]
    X = sparse.csr_array(
        (values.ravel(), places.ravel().astype(np.int32), np.arange(rows + 1, dtype=np.int32) * filled),
        (rows, columns),
    )
    work = partial(weighted_pca, X, 10, noise_variance=(noise + strengths @ strengths) * filled / columns)
    baseline = fastest({"scikit-learn, arpack": partial(PCA(10).fit, X)}, runs=1)
    return compare("Sparse 100,000 × 10,000, 1% filled, 10 components", work, *baseline, target=1)


def run(rng) -> Iterator[Row]:
    for shape in SHAPES:
        yield from speed(rng, shape)
    yield from other_work(rng)
    with tempfile.TemporaryDirectory() as folder:
        yield from memory(rng, Path(folder))
        yield from commands(rng, Path(folder))
    yield from recovery(rng)
    yield from gaps(rng)
    yield sparse_matrix(rng)
    yield from large_gaps(rng)
