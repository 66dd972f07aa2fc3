"""Run a weighted PCA routine on data built to break it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from heapq import nlargest

import numpy as np
from numpy.typing import DTypeLike

from wpca_sym._support.scalars import describe
from wpca_sym.testing.harness.calls import Function, check_callable
from wpca_sym.testing.harness.options import Names, Progress, read_cases, read_tolerance, region_stream
from wpca_sym.testing.harness.report import (
    CALL,
    WORST_KEPT,
    AccuracyReport,
    Errors,
    Failure,
    assertion,
    likely,
)
from wpca_sym.testing.harness.shrinking import shrink
from wpca_sym.testing.inputs.matrices import DataOptions, DrawnData, read_data_options
from wpca_sym.testing.pca.diagnosis import diagnose
from wpca_sym.testing.pca.judgement import COMPONENTS, DIVISORS, EIGENVALUES, Assessment, Deviation, Judge
from wpca_sym.testing.pca.simpler import rounder, smaller

_DEFAULT_CASES = 25
_PROBES = 12
_KEPT_FAILURES = 25


def check_pca(
    function: Function,
    *,
    center: bool = True,
    eigenvalues: bool | str = False,
    weights: str = "real",
    dtype: DTypeLike = "float64",
    regions: Names = None,
    tolerance: float | None = None,
    seed: int = 0,
    cases_per_region: int = _DEFAULT_CASES,
    progress: Progress = None,
) -> None:
    """Raise AssertionError, with a small failing matrix, unless a weighted PCA routine is always right.

    Args:
        function: takes the keywords `X`, with a sample in each row, `weights` and `n_components`. It returns
            the leading eigenvectors of Σ w y yᴴ in rows, largest eigenvalue first, with any signs.
        center: whether y is a row less the weighted mean, or the row as it is.
        eigenvalues: whether it returns the pair (components, eigenvalues). With True, the sum may have any
            one usual divisor. To insist on one, name it: "sum(w)", "n", "n - 1", "sum(w) - mean(w)",
            "sum(w) - 1", "sum(w) - sum(w^2)/sum(w)" or "1".
        weights: "real", "whole" for a routine that repeats rows, or "equal" for plain PCA.
        dtype: that of `X`: float64, float32, complex128 or complex64.
        regions: one or more of `DATA_REGIONS`. The default is every region that the weights can serve.
        tolerance: the error allowed in the covariance, as a share of its largest eigenvalue. The default
            is 1e-9, or 1e-4 in single precision. The angle allowed is that error over the eigenvalue gap.
        seed: the same seed gives the same cases.
        cases_per_region: the effort.
        progress: called with the cases done and their total.

    >>> def by_svd(*, X, weights, n_components):
    ...     rows = np.sqrt(weights)[:, None] * (X - np.average(X, axis=0, weights=weights))
    ...     return np.linalg.svd(rows, full_matrices=False).Vh[:n_components]
    >>> check_pca(by_svd, regions=["ordinary", "large_offset"])
    """
    __tracebackhide__ = True
    options = read_data_options(dtype, weights, center)
    judge, report, failures = _run(
        function, options, eigenvalues, regions, tolerance, seed, cases_per_region, progress
    )
    if failures:
        raise assertion(function, report.headline, _failure(_simplest(judge, failures[0])), report.notes)


def pca_report(
    function: Function,
    *,
    center: bool = True,
    eigenvalues: bool | str = False,
    weights: str = "real",
    dtype: DTypeLike = "float64",
    regions: Names = None,
    tolerance: float | None = None,
    seed: int = 0,
    cases_per_region: int = _DEFAULT_CASES,
    progress: Progress = None,
) -> AccuracyReport:
    """Measure a routine's errors on the cases of `check_pca`, in ulps of the largest eigenvalue.

    >>> def unweighted(*, X, weights, n_components):
    ...     return np.linalg.svd(X - X.mean(axis=0)).Vh[:n_components]
    >>> pca_report(unweighted, regions="ordinary").notes
    ['Likely cause: the covariance ignores the weights.']
    """
    options = read_data_options(dtype, weights, center)
    return _run(function, options, eigenvalues, regions, tolerance, seed, cases_per_region, progress)[1]


def _run(
    function: Function,
    options: DataOptions,
    eigenvalues: bool | str,
    regions: Names,
    tolerance: float | None,
    seed: int,
    cases_per_region: int,
    progress: Progress,
) -> tuple[Judge, AccuracyReport, list[Assessment]]:
    """Also gives the worst failures of the first region that has any. Other cases are not kept."""
    check_callable(function)
    names, count = options.regions(regions), read_cases(cases_per_region)
    judge = Judge(function, options.center, read_tolerance(tolerance, options.dtype), _divisor(eigenvalues))
    probes = list(_cases(options, "ordinary", _PROBES, seed))
    if eigenvalues and not isinstance(eigenvalues, str):
        judge = _with_own_divisor(judge, probes)
    errors, worst, first_failures = [], [], list[Assessment]()
    failed = done = 0
    for region in names:
        measured, failures = [], list[Assessment]()
        for case in _cases(options, region, count, seed):
            assessment = judge.run(case)
            measured.append((assessment.deviations, assessment.condition))
            if assessment.problems:
                failures = nlargest(_KEPT_FAILURES, [*failures, assessment], key=_severity)
                failed += 1
            done += 1
            if progress:
                progress(done, count * len(names))
        errors += _errors(region, measured, [COMPONENTS, EIGENVALUES] if eigenvalues else [COMPONENTS])
        if failures:
            worst.append(_failure(failures[0]))
        first_failures = first_failures or failures
    causes = diagnose(judge, list(map(judge.run, probes)), first_failures) if failed else []
    return judge, AccuracyReport(done, failed, worst[:WORST_KEPT], likely(causes), errors), first_failures


def _cases(options: DataOptions, region: str, count: int, seed: int) -> Iterator[DrawnData]:
    rng = region_stream(seed, region)
    for _ in range(count):
        yield options.build(region, lambda low, high: int(rng.integers(low, high, endpoint=True)))


def _divisor(eigenvalues: bool | str) -> str | None:
    if isinstance(eigenvalues, bool | np.bool_):
        return next(iter(DIVISORS)) if eigenvalues else None
    if not isinstance(eigenvalues, str) or eigenvalues not in DIVISORS:
        listed = ", ".join(map(repr, DIVISORS))
        raise ValueError(f"eigenvalues: {describe(eigenvalues)} is not True, False or one of {listed}")
    return eigenvalues


def _with_own_divisor(judge: Judge, probes: list[DrawnData]) -> Judge:
    """The judge whose convention the routine follows most often on ordinary data."""
    answered = [(case, returned) for case in probes if (returned := judge.run(case).returned)]
    judges = (replace(judge, divisor=divisor) for divisor in DIVISORS)
    return min(judges, key=lambda each: sum(EIGENVALUES in each.assess(*pair).problems for pair in answered))


def _errors(
    region: str, measured: list[tuple[dict[str, Deviation], float]], outputs: list[str]
) -> list[Errors]:
    """A call that fails counts as an infinite error in every output."""
    deviations, conditions = zip(*measured, strict=True)
    errors = []
    for output in outputs:
        ulps, problems = zip(*(each.get(CALL) or each[output] for each in deviations), strict=True)
        errors.append(
            Errors(region, output, np.array(problems) != "", np.array(ulps), partial(np.array, conditions))
        )
    return [*errors, Errors(region, CALL, np.array([CALL in each for each in deviations]))]


def _severity(assessment: Assessment) -> float:
    return max(deviation.ulps for deviation in assessment.deviations.values())


def _failure(assessment: Assessment) -> Failure:
    return Failure(assessment.case.region, assessment.case.arguments(), list(assessment.problems.values()))


def _simplest(judge: Judge, start: Assessment) -> Assessment:
    def fails(case: DrawnData) -> Assessment | None:
        """Only cases as well posed as the first count, so that shrinking finds no new kind of failure."""
        if not case.weights.any() or case.n_components > case.most_components(judge.center):
            return None
        assessment = judge.run(case)
        return assessment if assessment.problems.keys() & start.problems.keys() else None

    return shrink(start.case, start, [smaller, rounder], fails)
