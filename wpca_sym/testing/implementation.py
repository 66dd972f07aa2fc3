"""Judge a Python function against proven values."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wpca_sym.testing.batches import Batch
from wpca_sym.testing.builders import Builder, Choices, sample_regions
from wpca_sym.testing.calls import Function, answer, format_call, read_function
from wpca_sym.testing.diagnosis import diagnose
from wpca_sym.testing.judgement import Answers, Judged, judge
from wpca_sym.testing.options import DEFAULT_CASES, DEFAULT_TOLERANCE, read_tolerance
from wpca_sym.testing.reference import proven_reference
from wpca_sym.testing.report import CALL, AccuracyReport, describe_failure, summarise
from wpca_sym.testing.shrinking import shrink


class _Trial(NamedTuple):
    builder: Builder
    choices: Choices
    judged: Judged


def check_implementation(
    function: Function,
    *,
    regions: str | Iterable[str] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    seed: int = 0,
    cases_per_region: int = DEFAULT_CASES,
    progress: Callable[[int, int], None] | None = None,
    **bounds: Any,
) -> None:
    """Raise AssertionError, with a small failing call, unless the function is right on every case.

    Args:
        function: takes the keywords `samples_per_dimension`, `proportions`, `noise_variances`,
            `signal_variance` and `weights`, as floats and 1-D arrays. It returns a mapping with any of
            the fields of a `Prediction`. An exception, NaN, an unknown field or an empty result fails.
        regions: one or more of `REGIONS`. The default is every region that can keep to the bounds.
        tolerance: the relative error allowed. It widens only where the output is ill-conditioned.
        seed: the same seed gives the same cases.
        cases_per_region: the effort.
        progress: called with the cases done and their total.
        bounds: as for `cases`, for example `groups=2`.
    """
    __tracebackhide__ = True
    trials = _run(function, regions, tolerance, seed, cases_per_region, progress, bounds)
    first = next((trial for trial in trials if trial.judged.failed().any()), None)
    if first is None:
        return
    report = _report(trials, tolerance)
    failure = describe_failure(*_simplest_failure(function, first, tolerance))
    failing = dict.fromkeys(row.region for row in report.rows if row.failures)
    paragraphs = [
        f"{report.verdict} Regions with failures: {', '.join(failing)}.",
        f"A simple one, from {failure.region}:",
        format_call(function, failure.inputs),
        "\n".join(failure.problems),
        "\n".join(report.notes),
    ]
    raise AssertionError("\n\n".join(filter(None, paragraphs)))


def accuracy_report(
    function: Function,
    *,
    regions: str | Iterable[str] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    seed: int = 0,
    cases_per_region: int = DEFAULT_CASES,
    progress: Callable[[int, int], None] | None = None,
    **bounds: Any,
) -> AccuracyReport:
    """Measure a function's errors on the cases of `check_implementation`, without raising on a failure."""
    return _report(_run(function, regions, tolerance, seed, cases_per_region, progress, bounds), tolerance)


def _run(
    function: Function,
    regions: str | Iterable[str] | None,
    tolerance: float,
    seed: int,
    cases_per_region: int,
    progress: Callable[[int, int], None] | None,
    bounds: dict[str, Any],
) -> list[_Trial]:
    function, tolerance = read_function(function), read_tolerance(tolerance)
    answered = []
    for builder, choices in sample_regions(regions, bounds, cases_per_region, seed, progress):
        batch = builder.build(choices)
        answered.append((builder, choices, answer(function, batch, builder.region), proven_reference(batch)))
    fields = {name for _, _, answers, _ in answered for name in answers.got}
    return [
        _Trial(builder, choices, judge(_completed(answers, fields), reference, tolerance))
        for builder, choices, answers, reference in answered
    ]


def _completed(answers: Answers, fields: set[str]) -> Answers:
    """A fault counts against every field that the function ever returns, even if it spoils a whole batch."""
    rows, groups = answers.batch.weights.shape
    absent = {name: np.full((rows, groups) if name == "weights" else rows, np.nan) for name in fields}
    no_fault = ~np.isin(np.arange(rows), list(answers.faults))
    return replace(
        answers, got=absent | answers.got, skipped=dict.fromkeys(fields, no_fault) | answers.skipped
    )


def _report(trials: list[_Trial], tolerance: float) -> AccuracyReport:
    parts = [trial.judged for trial in trials]
    return summarise(parts, diagnose(parts, proven_reference, tolerance))


def _simplest_failure(function: Function, trial: _Trial, tolerance: float) -> tuple[Judged, int]:
    row = int(trial.judged.failed().argmax())
    kinds = _failure_kinds(trial.judged, row)

    def fails(batch: Batch) -> tuple[Judged, int] | None:
        judged = judge(answer(function, batch, trial.builder.region), proven_reference(batch), tolerance)
        return (judged, 0) if kinds & _failure_kinds(judged, 0) else None

    return shrink(trial.builder, trial.choices, row, (trial.judged, row), fails)


def _failure_kinds(judged: Judged, row: int) -> set[str]:
    if row in judged.answers.faults:
        return {CALL}
    return {name for name, score in judged.scores.items() if score.failed[row]}
