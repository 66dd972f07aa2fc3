"""Name the usual mistakes in weighted PCA.

A mistake of method shows on any data, so it is sought on ordinary cases, among the routines that make it.
A numerical fault shows only on hard data, so it is named by the change to the data that cures it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from wpca_sym._support.arrays import Floats
from wpca_sym.testing.harness.options import read_tolerance
from wpca_sym.testing.harness.search import combinations, explain
from wpca_sym.testing.inputs.matrices import DrawnData, Matrix, widened
from wpca_sym.testing.pca.judgement import COMPONENTS, DIVISORS, Assessment, Judge, Returned

Step = Callable[..., Matrix | float]
"""A step of the method. One gives the weights that are used, and the other what is subtracted from X."""
Answered = tuple[DrawnData, Returned]
Selection = Callable[[Matrix, Matrix], bool]
"""Whether the routine's result was picked in some way from all the true components."""

_SAME = 1e-3
_CURED_CASES = 5
_SAMPLES_IN_COLUMNS = "rows for columns: the samples are the rows of X, not its columns"


_WEIGHT_MISTAKES: dict[str, Step] = {
    "": lambda w: w,
    "the weights are squared: the rows are multiplied by w where sqrt(w) is meant": np.square,
    "the weights' square roots are used: the covariance has sqrt(w) where w is meant": np.sqrt,
    "the covariance ignores the weights": np.ones_like,
    "the weights are inverted, but they multiply the samples' outer products": np.reciprocal,
}

_MEAN_MISTAKES: dict[str, Step] = {
    "the mean is unweighted, but it takes the same weights as the covariance": lambda X, w, used: X.mean(0),
    "the mean is weighted by sqrt(w) where w is meant": lambda X, w, used: np.average(X, 0, np.sqrt(w)),
    "the mean is weighted by w^2 where w is meant": lambda X, w, used: np.average(X, 0, w**2),
    "the mean is divided by n where sum(w) is meant": lambda X, w, used: w @ X / len(X),
    "the rows are weighted first and centred afterwards, so the mean is wrong": lambda X, w, used: (
        np.sqrt(used) @ X / len(X) / np.sqrt(used)[:, None]
    ),
    "rows for columns: each sample's own mean is subtracted": lambda X, w, used: X.mean(1, keepdims=True),
}
# By `center`. A routine with the wrong weights may use them for the mean too, which is no second mistake.
_MEANS: dict[bool, list[tuple[str, Step]]] = {
    True: [
        ("", lambda X, w, used: np.average(X, 0, w)),
        ("", lambda X, w, used: np.average(X, 0, used)),
        ("the data are not centred; pass center=False if that is meant", lambda X, w, used: 0),
    ],
    False: [
        ("", lambda X, w, used: 0),
        ("the data are centred, though center is False", lambda X, w, used: np.average(X, 0, w)),
    ],
}


def _parallel(got: Matrix, expected: Matrix) -> bool:
    if got.shape != expected.shape:
        return False
    units = got / np.linalg.norm(got, axis=1, keepdims=True)
    return bool(abs(units - np.vecdot(expected, units)[:, None] * expected).max() < _SAME)


def _any_of(got: Matrix, vectors: Matrix) -> bool:
    if got.ndim != 2 or got.shape[1] != vectors.shape[1]:
        return False
    return _parallel(got, vectors[abs(got @ vectors.conj().T).argmax(axis=1)])


_SELECTIONS: dict[str, Selection] = {
    "": lambda got, true: _parallel(got, true[: len(got)]),
    "the components are in ascending order of their eigenvalues, as eigh gives them": lambda got, true: (
        _parallel(got, true[: len(got)][::-1]) or _parallel(got, true[::-1][: len(got)])
    ),
    "the eigenvectors are not sorted by eigenvalue, largest first": _any_of,
    "the components are conjugated: the covariance is the sum of w y y^H over the rows y": lambda got, true: (
        _parallel(got.conj(), true[: len(got)])
    ),
    "rows for columns: the components are in columns, but belong in rows": lambda got, true: _any_of(
        got.T, true
    ),
    # Each eigenvector's sign is free, and here each entry comes from another one.
    "rows for columns: rows of the matrix of eigenvectors are taken, but the eigenvectors are its columns": (
        lambda got, true: _any_of(abs(got), abs(np.vstack([true.T, true[::-1].T])))
    ),
}
_EIGENVALUE_REPAIRS: dict[str, Callable[[Floats], Floats]] = {
    "": lambda got: got,
    "singular values are given for eigenvalues, which are their squares": np.square,
    "the eigenvalues are in ascending order, unlike the components": np.flip,
}


@np.errstate(all="ignore")
def diagnose(judge: Judge, probes: Sequence[Assessment], failures: Sequence[Assessment]) -> list[str]:
    """Causes, from some ordinary cases and from the failures of the mildest region that has any."""
    answered = [(probe.case, probe.returned) for probe in probes if probe.returned]
    wrong = {name for probe in probes for name in probe.problems}
    if wrong and _takes_columns(judge, probes):
        return [_SAMPLES_IN_COLUMNS]
    if len(answered) < len(probes) or any(returned.components.ndim != 2 for _, returned in answered):
        return []
    if not wrong:
        for cause, cure in _CURES.items():
            if _cures(judge, cure, failures[:_CURED_CASES]):
                return [cause]
    coarse = replace(judge, tolerance=read_tolerance(None, np.dtype(np.float32)))
    if all(each.returned and not coarse.assess(each.case, each.returned).problems for each in failures):
        return [
            "the results are right to a few digits only, as from single precision or an iteration that "
            "stops early; pass a larger tolerance if that is enough"
        ]
    if not wrong:
        return []
    if COMPONENTS not in wrong:
        return _eigenvalue_mistakes(judge, answered)
    return _method_mistakes(judge.center, answered)


def _takes_columns(judge: Judge, probes: Sequence[Assessment]) -> bool:
    """Code for the paper's d × n matrix gives components of length n, or raises until X is transposed."""
    if all(each.returned and len(each.case.X) in each.returned.components.shape for each in probes):
        return True
    transposed = replace(judge, function=lambda X, **others: judge.function(X=X.T, **others))
    results = ((probe.case, transposed.run(probe.case).returned) for probe in probes)
    return any(probe.returned is None for probe in probes) and all(
        got and sorted(got.components.shape) == [case.n_components, case.X.shape[1]] for case, got in results
    )


def _method_mistakes(center: bool, answered: Sequence[Answered]) -> list[str]:
    def axes(sample: Answered, steps: list[Step]) -> Matrix:
        (case, _), (weigh, mean) = sample, steps
        X, weights = widened(case.X), widened(case.weights)
        used = np.asarray(weigh(weights))
        return np.linalg.svd(np.sqrt(used)[:, None] * (X - mean(X, weights, used)), full_matrices=False).Vh

    def agrees(sample: Answered, selected: Selection, true: Matrix) -> bool:
        return selected(sample[1].components, true)

    means = [*_MEANS[center], *_MEAN_MISTAKES.items()]
    candidates = combinations(_WEIGHT_MISTAKES.items(), means)
    causes = explain(answered, candidates, axes, _SELECTIONS, agrees)
    lengths = np.concatenate([np.linalg.norm(returned.components, axis=1) for _, returned in answered])
    if causes == [] and abs(lengths - 1).max() > _SAME:  # the directions are right
        return ["the components are not scaled to length 1"]
    return causes or []


def _eigenvalue_mistakes(judge: Judge, answered: Sequence[Answered]) -> list[str]:
    def agrees(sample: Answered, repair: Callable[[Floats], Floats], divisor: str) -> bool:
        case, got = sample
        repaired = got._replace(eigenvalues=repair(np.asarray(got.eigenvalues)))
        return not replace(judge, divisor=divisor).assess(case, repaired).problems

    cause = "the eigenvalues have the divisor {0}; pass eigenvalues={0!r} if that is meant"
    candidates = [[(cause.format(divisor), divisor)] for divisor in DIVISORS]
    causes = explain(answered, candidates, lambda _, divisors: divisors[0], _EIGENVALUE_REPAIRS, agrees)
    return causes[-1:] if causes else []  # beside a repair, the divisor may well be meant


def _without_masked_rows(case: DrawnData, center: bool) -> DrawnData:
    return replace(case, X=case.X[case.weights > 0], weights=case.weights[case.weights > 0])


def _in_plain_units(case: DrawnData, center: bool) -> DrawnData:
    """Powers of two leave every rounding error as it was."""
    sizes = abs(case.scaled(center)).max(), case.weights.max()
    data_unit, weight_unit = (2.0 ** (-16 * round(np.log2(size) / 16)) for size in sizes)
    return replace(case, X=case.X * data_unit, weights=case.weights * weight_unit)


def _centred_first(case: DrawnData, center: bool) -> DrawnData:
    return replace(case, X=case.centred(center).astype(case.X.dtype))


_CURES: dict[str, Callable[[DrawnData, bool], DrawnData]] = {
    "rows of weight 0 affect the result, which is right without them": _without_masked_rows,
    "an absolute threshold or an overflow: the same data pass in units near 1": _in_plain_units,
    "cancellation from centring after the product: the same data pass if they are centred first, "
    "so subtract the mean before multiplying": _centred_first,
}


def _cures(
    judge: Judge, cure: Callable[[DrawnData, bool], DrawnData], failures: Sequence[Assessment]
) -> bool:
    """A change that leaves a case as it was cures nothing, even if a random routine then passes."""
    pairs = [(failure.case, cure(failure.case, judge.center)) for failure in failures]
    return all(
        not (np.array_equal(old.X, new.X) and np.array_equal(old.weights, new.weights))
        and not judge.run(new).problems
        for old, new in pairs
    )
