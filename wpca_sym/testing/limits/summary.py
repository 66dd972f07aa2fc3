"""Turn judged results into a report, and describe single failures."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from wpca_sym._support.arrays import Floats
from wpca_sym.results import ALL_OUTPUTS
from wpca_sym.testing.harness.report import CALL, WORST_KEPT, AccuracyReport, Errors, Failure
from wpca_sym.testing.inputs.regions import mildest_first
from wpca_sym.testing.limits.conditioning import sensitivities
from wpca_sym.testing.limits.judgement import Judged
from wpca_sym.testing.limits.reference import FLAG


def summarise(parts: Sequence[Judged], notes: list[str], *, lost_cases: int = 0) -> AccuracyReport:
    parts = sorted(parts, key=lambda part: mildest_first(part.answers.region))
    worst = []
    for _, members in groupby(parts, lambda part: part.answers.region):
        if failing := [(part, _severity(part)) for part in members if part.failed().any()]:
            part, severity = max(failing, key=lambda pair: pair[1].max())
            worst.append(describe_failure(part, int(severity.argmax())))
    cases = sum(part.answers.batch.rows for part in parts) + lost_cases
    failures = sum(int(part.failed().sum()) for part in parts) + lost_cases
    errors = [each for part in parts for each in _errors(part)]
    return AccuracyReport(cases, failures, worst[:WORST_KEPT], notes, errors)


def describe_failure(part: Judged, row: int) -> Failure:
    answers = part.answers
    if row in answers.faults:
        problems = [answers.faults[row]]
    else:
        problems = [_problem(part, name, row) for name, score in part.scores.items() if score.failed[row]]
    return Failure(answers.region, answers.batch.arguments(row), problems, answers.line(row))


def _problem(part: Judged, name: str, row: int) -> str:
    score = part.scores[name]
    got, expected = float(score.got[row]), float(score.expected[row])
    truth = bool(expected) if name == FLAG else expected
    if part.answers.returned and name not in part.answers.returned[row]:
        return f"{name}: left out here but returned in other cases, expected {truth}"
    text = f"{name}: got {bool(got) if name == FLAG and got in (0, 1) else got}, expected {truth}"
    if name == FLAG or not (expected and math.isfinite(got - expected)):
        return text
    error, allowed = abs(got - expected) / expected, float(score.allowed[row]) / expected
    return f"{text} (relative error {error:.1e}, allowed {allowed:.1e})"


def _errors(part: Judged) -> Iterator[Errors]:
    for name, score in part.scores.items():
        conditions = partial(_conditions, part, name) if name in ALL_OUTPUTS else None
        yield Errors(
            part.answers.region, name, score.failed, None if name == FLAG else score.ulps, conditions
        )
    yield Errors(part.answers.region, CALL, part.faulty())


@np.errstate(all="ignore")
def _conditions(part: Judged, output: str) -> Floats:
    expected = part.expected[output]
    condition = sensitivities(part.answers.batch, part.expected)[output].to_inputs / expected
    return np.where(
        expected > 0, condition, np.where(part.expected["alpha"] == part.expected["beta"], np.inf, 0)
    )


@np.errstate(all="ignore")
def _severity(part: Judged) -> Floats:
    """How many times its allowance the worst result of each case is off."""
    severity = part.failed().astype(np.float64)
    for score in (score for score in part.scores.values() if score.failed.any()):
        allowed = np.where(score.allowed > 0, score.allowed, part.tolerance)
        excess = np.nan_to_num(abs(score.got - score.expected) / allowed, nan=np.inf)
        severity = np.maximum(severity, np.where(score.failed, excess, 0))
    return severity
