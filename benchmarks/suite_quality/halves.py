"""Predictions on real data, against the agreement of random halves.

The components of two halves agree to the product of their recoveries, so its root is one fit's.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row, at_most
from benchmarks.real_data import KINDS, real_sets
from wpca_sym.pca import weighted_pca

COUNT = 5
SPLITS = 16
SPLITS_WITH_GAPS = 4


def split(rng, X):
    """Two random halves, without the columns that either lacks."""
    halves = np.array_split(rng.permutation(X), 2)
    columns = np.all([~np.isnan(half).all(axis=0) for half in halves], axis=0)
    return [half[:, columns] for half in halves]


def plain_pca(X, count):
    """The mean and the components, from an SVD if X has no gaps."""
    if np.isnan(X).any():
        fit = weighted_pca(X, count, "uniform", predict=False)
        return fit.mean, fit.components
    return X.mean(axis=0), np.linalg.svd(X - X.mean(axis=0), full_matrices=False).Vh[:count]


def median_error(X, mean, components):
    return np.median(np.sum((X - mean - (X - mean) @ components.T @ components) ** 2, axis=1))


def prediction_errors(splits, count):
    """The mean error of our prediction, and of the one for plain PCA."""
    measured, predicted = [], []
    for halves in splits:
        first, second = (weighted_pca(half, count) for half in halves)
        plain = [plain_pca(half, count)[1] for half in halves]
        measured.append([np.vecdot(first.components, second.components) ** 2, np.vecdot(*plain) ** 2])
        predicted.append(
            [
                first.predicted_recovery * second.predicted_recovery,
                first.recovery_by_weighting["uniform"] * second.recovery_by_weighting["uniform"],
            ]
        )
    return np.abs(np.mean(predicted, axis=0) ** 0.5 - np.mean(measured, axis=0) ** 0.5).mean(axis=1)


def held_out_ratio(splits, count):
    """The error of the median new row, over plain PCA's."""
    ratios = []
    for fitted, tested in splits:
        fit = weighted_pca(fitted, count, predict=False)
        ratios.append(
            median_error(tested, fit.mean, fit.components) / median_error(tested, *plain_pca(fitted, count))
        )
    return np.median(ratios)


def plain_column_mismatch(X, count):
    """How far the fit's prediction for plain PCA is from what plain PCA predicts for itself."""
    column = weighted_pca(X, count).recovery_by_weighting["uniform"]
    return np.abs(column - weighted_pca(X, count, "uniform").predicted_recovery).max()


def judge(rng, kind, held_out) -> Iterator[Row]:
    errors, has_gaps, mismatches = [], [], {}
    for name, X in real_sets(held_out=held_out):
        size = min(len(X) // 2, X.shape[1], 80)
        count = min(COUNT, size // 2)
        has_gaps.append(np.isnan(X).any())
        splits = [split(rng, X) for _ in range(SPLITS_WITH_GAPS if has_gaps[-1] else SPLITS)]
        errors.append(prediction_errors(splits, count))
        mismatches[name] = plain_column_mismatch(X, count)
        label = "{}, {:,} × {:,}".format(name, *X.shape) + " with gaps" * bool(has_gaps[-1])
        yield at_most(f"{label}: error of the prediction", errors[-1][0], 0.12, "split halves")
        if has_gaps[-1]:
            continue
        few, many = held_out_ratio(splits, count), held_out_ratio(splits, 3 * size // 4)
        limit = 0.9 if name == "Quasar spectra" else 1.03
        yield Row(
            f"{name}: median held-out error, few and many components",
            baseline="plain PCA",
            result=f"{few:.2f}, {many:.2f}",
            target=f"at most {limit}, 1.03",
            met=few <= limit and many <= 1.03,
        )
    if not errors:
        return
    own, plain = np.transpose(errors)
    yield at_most(f"Mean error of the prediction, {len(own)} {kind}", own.mean(), 0.06, "split halves")
    if any(has_gaps):
        yield at_most(
            f"The same for the {sum(has_gaps)} with gaps", own[has_gaps].mean(), 0.06, "split halves"
        )
    yield at_most(f"The same for plain PCA's column, all {len(own)}", plain.mean(), 0.08, "split halves")
    worst = max(mismatches, key=mismatches.get)
    yield at_most(f"Largest mismatch of that column ({worst})", mismatches[worst], 0.06, '`"uniform"` itself')


def run(rng) -> Iterator[Row]:
    for kind, held_out in KINDS.items():
        yield from judge(rng, kind, held_out)
