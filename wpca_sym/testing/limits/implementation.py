"""Judge a Python function against proven values."""

from collections.abc import Iterable

from numpy.typing import DTypeLike

from wpca_sym.testing.harness.calls import Function, check_callable
from wpca_sym.testing.harness.loop import Problems, shrink
from wpca_sym.testing.harness.options import Names, Progress, read_tolerance
from wpca_sym.testing.harness.report import AccuracyReport, Failure, assertion
from wpca_sym.testing.inputs.batches import FLOAT64
from wpca_sym.testing.inputs.builders import (
    DEFAULT_CASES,
    SHRINKING,
    Bounds,
    Choices,
    read_regions,
    sample_regions,
)
from wpca_sym.testing.limits.answers import Answers, answer, arguments_for
from wpca_sym.testing.limits.diagnosis import summarise
from wpca_sym.testing.limits.judgement import Judged, judge
from wpca_sym.testing.limits.reference import proven_reference


def check_implementation(
    function: Function,
    *,
    regions: Names = None,
    dtype: DTypeLike = "float64",
    tolerance: float | None = None,
    seed: int = 0,
    cases_per_region: int = DEFAULT_CASES,
    progress: Progress = None,
    **bounds: Bounds,
) -> None:
    """Raise AssertionError, with a small failing call, unless code for the limits is right on every case.

    Args:
        function: takes the keywords `samples_per_dimension`, `proportions`, `noise_variances`,
            `signal_variance` and `weights`, as floats and 1-D arrays. It returns a mapping with any of
            the fields of a `Prediction` or a `Threshold`, the same ones in every case. An exception, NaN,
            an unknown field or an empty result fails.
        regions: one or more of `REGIONS`. The default is every region that can keep to the bounds.
        dtype: float64, or float32 for arguments, ranges and ulps in single precision.
        tolerance: the relative error allowed: by default 1e-9, or 1e-4 in float32. It widens only where
            the output is ill-conditioned.
        seed: the same seed gives the same cases.
        cases_per_region: the effort.
        progress: called with the cases done and their total.
        bounds: as for `cases`, for example `groups=2`. With a weighting, as in `weights="optimal"`, the
            function applies that itself, and gets the keyword `weights` only if it has such a parameter.

    >>> def optimal(*, samples_per_dimension, proportions, noise_variances, signal_variance):
    ...     total = samples_per_dimension * sum(proportions / noise_variances**2)
    ...     return {"critical_signal_variance": total**-0.5}
    >>> check_implementation(optimal, weights="optimal", regions="ordinary")
    """
    __tracebackhide__ = True
    cases = sample_regions(read_regions(regions, bounds, dtype), cases_per_region, seed, progress)
    outcomes = _run(function, cases, tolerance)
    for choices, judged in outcomes.items():
        if judged.failed().any():
            report = summarise(list(outcomes.values()), proven_reference)
            raise assertion(function, report.headline, _simplest(function, choices, judged), report.notes)


def accuracy_report(
    function: Function,
    *,
    regions: Names = None,
    dtype: DTypeLike = "float64",
    tolerance: float | None = None,
    seed: int = 0,
    cases_per_region: int = DEFAULT_CASES,
    progress: Progress = None,
    **bounds: Bounds,
) -> AccuracyReport:
    """Measure a function's errors on the cases of `check_implementation`, without raising on a failure.

    >>> accuracy_report(lambda **inputs: {"component_recovery": 0.0}, regions="no_signal").verdict
    'All 200 cases pass.'
    """
    cases = sample_regions(read_regions(regions, bounds, dtype), cases_per_region, seed, progress)
    return summarise(list(_run(function, cases, tolerance).values()), proven_reference)


def _run(function: Function, cases: Iterable[Choices], tolerance: float | None) -> dict[Choices, Judged]:
    check_callable(function)
    read_tolerance(tolerance, FLOAT64)
    outcomes = {choices: _judged(answer(function, choices), tolerance) for choices in cases}
    # A field that any batch has is due in every batch.
    fields = {name for judged in outcomes.values() for name in judged.scores}
    for choices, judged in outcomes.items():
        if judged.scores.keys() != fields:
            outcomes[choices] = _judged(judged.answers.with_fields(fields), tolerance)
    return outcomes


def _judged(answers: Answers, tolerance: float | None) -> Judged:
    return judge(answers, proven_reference(answers.batch, answers.got), tolerance)


def _simplest(function: Function, choices: Choices, judged: Judged) -> Failure:
    """The batch's first failing case, shrunk."""

    def problems_of(case: Choices) -> Problems:
        return _judged(answer(function, case).with_fields(judged.scores), judged.tolerance).problems(0)

    row = int(judged.failed().argmax())
    case, problems = shrink(choices.only(row), judged.problems(row), SHRINKING, problems_of)
    return Failure(judged.region, arguments_for(function, case.build(), 0), list(problems.values()))
