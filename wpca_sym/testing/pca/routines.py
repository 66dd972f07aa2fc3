"""Run a weighted PCA routine on data built to break it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from wpca_sym._support.scalars import describe
from wpca_sym.testing.harness.calls import Function, check_callable
from wpca_sym.testing.harness.loop import Problems, draw_cases, shrink, tally
from wpca_sym.testing.harness.options import Names, Progress, read_tolerance
from wpca_sym.testing.harness.report import AccuracyReport, Failure, assertion, likely
from wpca_sym.testing.inputs.matrices import DataOptions, DrawnData, read_data_options
from wpca_sym.testing.pca.diagnosis import diagnose
from wpca_sym.testing.pca.judgement import DIVISORS, EIGENVALUES, Assessment, Judge
from wpca_sym.testing.pca.simpler import rounder, smaller

_DEFAULT_CASES = 25
_PROBES = 12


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
    cases = _cases(options, regions, cases_per_region, seed, progress)
    judge, report, failures = _run(function, options, cases, eigenvalues, tolerance, seed)
    if not failures:
        return

    def problems_of(case: DrawnData) -> Problems:
        """Only cases as well posed as the first count, so that shrinking finds no new kind of failure."""
        well_posed = case.weights.any() and case.n_components <= case.most_components(options.center)
        return judge.run(case).problems if well_posed else {}

    case, problems = shrink(failures[0].case, failures[0].problems, [smaller, rounder], problems_of)
    failure = Failure(case.region, case.arguments(), list(problems.values()))
    raise assertion(function, report.headline, failure, report.notes)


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
    cases = _cases(options, regions, cases_per_region, seed, progress)
    return _run(function, options, cases, eigenvalues, tolerance, seed)[1]


def _cases(
    options: DataOptions, regions: Names, count: int, seed: int, progress: Progress
) -> Iterator[DrawnData]:
    samplers = {region: partial(options.sample, region) for region in options.regions(regions)}
    return draw_cases(samplers, count, seed, progress)


def _run(
    function: Function,
    options: DataOptions,
    cases: Iterator[DrawnData],
    eigenvalues: bool | str,
    tolerance: float | None,
    seed: int,
) -> tuple[Judge, AccuracyReport, list[Assessment]]:
    """Also gives the worst failures of the first region that has any."""
    check_callable(function)
    judge = Judge(function, options.center, read_tolerance(tolerance, options.dtype), _divisor(eigenvalues))
    probes = list(_cases(options, "ordinary", _PROBES, seed, None))
    if eigenvalues and not isinstance(eigenvalues, str):
        judge = _with_own_divisor(judge, probes)
    report, failures = tally(map(judge.run, cases))
    causes = diagnose(judge, list(map(judge.run, probes)), failures) if failures else []
    return judge, replace(report, notes=likely(causes)), failures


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
