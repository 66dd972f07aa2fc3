"""Judge a Python function against proven values."""

from typing import NamedTuple

from numpy.typing import DTypeLike

from wpca_sym.testing.harness.calls import Function, check_callable
from wpca_sym.testing.harness.options import Names, Progress, read_tolerance
from wpca_sym.testing.harness.report import CALL, AccuracyReport, Failure, assertion, likely
from wpca_sym.testing.harness.shrinking import shrink
from wpca_sym.testing.inputs.batches import FLOAT64
from wpca_sym.testing.inputs.builders import (
    DEFAULT_CASES,
    Bounds,
    Builder,
    Choices,
    read_regions,
    sample_regions,
)
from wpca_sym.testing.limits.answers import Answers, answer, arguments_for
from wpca_sym.testing.limits.diagnosis import diagnose
from wpca_sym.testing.limits.judgement import Judged, judge
from wpca_sym.testing.limits.reference import proven_reference
from wpca_sym.testing.limits.summary import describe_failure, summarise


class _Trial(NamedTuple):
    builder: Builder
    choices: Choices
    judged: Judged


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
    ...     reach = samples_per_dimension * sum(proportions / noise_variances**2)
    ...     return {"critical_signal_variance": reach**-0.5}
    >>> check_implementation(optimal, weights="optimal", regions="ordinary")
    """
    __tracebackhide__ = True
    trials = _run(function, read_regions(regions, bounds, dtype), tolerance, seed, cases_per_region, progress)
    if first := next((trial for trial in trials if trial.judged.failed().any()), None):
        report = _report(trials)
        raise assertion(function, report.headline, _simplest_failure(function, first), report.notes)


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
    builders = read_regions(regions, bounds, dtype)
    return _report(_run(function, builders, tolerance, seed, cases_per_region, progress))


def _run(
    function: Function,
    builders: list[Builder],
    tolerance: float | None,
    seed: int,
    cases_per_region: int,
    progress: Progress,
) -> list[_Trial]:
    check_callable(function)
    read_tolerance(tolerance, FLOAT64)
    answered, fields = [], set[str]()
    for builder, choices in sample_regions(builders, cases_per_region, seed, progress):
        answers = answer(function, builder.build(choices), builder.region)
        fields |= answers.got.keys()
        answered.append((builder, choices, _judged(answers.with_fields(fields), tolerance)))

    def completed(judged: Judged) -> Judged:
        """A field may first turn up in a later batch."""
        return (
            judged
            if judged.scores.keys() == fields
            else _judged(judged.answers.with_fields(fields), tolerance)
        )

    return [_Trial(builder, choices, completed(judged)) for builder, choices, judged in answered]


def _judged(answers: Answers, tolerance: float | None) -> Judged:
    return judge(answers, proven_reference(answers.batch, answers.got), tolerance)


def _report(trials: list[_Trial]) -> AccuracyReport:
    parts = [trial.judged for trial in trials]
    return summarise(parts, likely(diagnose(parts, proven_reference)))


def _simplest_failure(function: Function, trial: _Trial) -> Failure:
    builder, choices, start = trial
    row = int(start.failed().argmax())
    kinds = _failure_kinds(start, row)

    def fails(simpler: Choices) -> tuple[Judged, int] | None:
        answers = answer(function, builder.build(simpler), builder.region)
        judged = _judged(answers.with_fields(start.scores), start.tolerance)
        return (judged, 0) if kinds & _failure_kinds(judged, 0) else None

    judged, row = shrink(choices.only(row), (start, row), [builder.plainer, builder.nearby], fails)
    return describe_failure(judged, row)._replace(inputs=arguments_for(function, judged.answers.batch, row))


def _failure_kinds(judged: Judged, row: int) -> set[str]:
    if row in judged.answers.faults:
        return {CALL}
    return {name for name, score in judged.scores.items() if score.failed[row]}
