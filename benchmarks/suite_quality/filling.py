"""Filling gaps in real data: the error on hidden cells, over the better peer's.

vbpca-py is a peer if it is installed. It takes most of the time.
"""

import warnings
from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np

from benchmarks.harness import Row, at_most
from benchmarks.real_data import KINDS, real_sets
from benchmarks.suite_quality.peers import error_on, factor_analysis, hide, vbpca
from wpca_sym.pca import weighted_pca

COUNTS = (5, 15)
PEERS = {"FactorAnalysis": factor_analysis} | ({"vbpca-py": vbpca} if find_spec("vbpca_py") else {})
UNEVEN_ROWS = {"Quasar spectra": 0.93, "Air quality": 0.85}  # where weights should beat plain filling


def ours(X, count):
    return weighted_pca(X, count, predict=False).denoise(X)


def against_plain_filling(rng, name, X) -> Row:
    from statsmodels.multivariate.pca import PCA

    ratios = []
    for _ in range(3):
        hidden = hide(rng, X)
        gappy = np.where(hidden, np.nan, X)
        with warnings.catch_warnings(action="ignore"):
            theirs = PCA(gappy, 5, standardize=False, normalize=False, missing="fill-em").projection
        ratios.append(error_on(hidden, ours(gappy, 5), X) / error_on(hidden, theirs, X))
    return at_most(f"{name}: error on hidden cells", np.mean(ratios), UNEVEN_ROWS[name], "statsmodels")


def judge(rng, kind, held_out) -> Iterator[Row]:
    ratios, growth = {count: [] for count in COUNTS}, {}
    for name, X in real_sets(held_out=held_out, most_rows=2000):
        hidden, errors = hide(rng, X), []
        gappy = np.where(hidden, np.nan, X)
        for count in (count for count in COUNTS if count < X.shape[1]):
            theirs = {peer: error_on(hidden, fill(gappy, count), X) for peer, fill in PEERS.items()}
            best = min(theirs, key=theirs.get)
            errors.append(error_on(hidden, ours(gappy, count), X))
            ratios[count].append(errors[-1] / theirs[best])
            yield at_most(f"{name}: error on hidden cells, {count} components", ratios[count][-1], 1.15, best)
        growth[name] = errors[-1] / errors[0]
        if name in UNEVEN_ROWS:
            yield against_plain_filling(rng, name, X)
    if not growth:
        return
    for count, values in ratios.items():
        yield at_most(
            f"Median of {len(values)} {kind}, {count} components", np.median(values), 1, "the better peer"
        )
    worst = max(growth, key=growth.get)
    yield at_most(f"Largest error at 15 components over that at 5 ({worst})", growth[worst], 1.1)


def run(rng) -> Iterator[Row]:
    for kind, held_out in KINDS.items():
        yield from judge(rng, kind, held_out)
