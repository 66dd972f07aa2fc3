"""Sum up judged results by region and output, and describe single failures."""

import html
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.display import aligned
from wpca_sym.results import OUTPUTS
from wpca_sym.testing.conditioning import sensitivities
from wpca_sym.testing.judgement import Judged, Score
from wpca_sym.testing.options import DEFAULT_TOLERANCE
from wpca_sym.testing.reference import FLAG
from wpca_sym.testing.regions import mildest_first

CALL = "call"
"""Stands in for an output where a function raised, or returned nothing usable."""

_HEADER = ("Region", "Output", "Cases", "Median ulps", "Worst ulps", "Failing")
_WORST_KEPT = 5


class Summary(NamedTuple):
    """One output in one region. Errors are infinite for missing results, and None for a flag or a call."""

    region: str
    output: str
    cases: int
    median_ulps: float | None
    worst_ulps: float | None
    failures: int

    @property
    def failing_share(self) -> float:
        return self.failures / self.cases


class Failure(NamedTuple):
    """One failing case: its inputs by name, a sentence for each wrong result, and its line in a file."""

    region: str
    inputs: dict[str, Any]
    problems: list[str]
    line: int | None


@dataclass(frozen=True, repr=False, eq=False)
class AccuracyReport:
    """How accurate some results are. It prints as a table, and `plot.error_by_conditioning` draws it.

    Attributes:
        rows: a `Summary` for each region and output, with `median_ulps`, `worst_ulps` and `failing_share`.
        cases: the number of cases, which includes any that a file has lost.
        failures: the number of cases with a wrong or missing result.
        worst: the worst case of each failing region, for up to five regions.
        notes: likely causes, and what was missing.
    """

    rows: list[Summary]
    cases: int
    failures: int
    worst: list[Failure]
    notes: list[str]
    _parts: Sequence[Judged]

    @property
    def passed(self) -> bool:
        """Whether every case passed."""
        return self.failures == 0

    @property
    def verdict(self) -> str:
        """The outcome in one sentence."""
        if self.cases == 1:
            return f"The one case {'passes' if self.passed else 'fails'}."
        if self.passed:
            return f"All {self.cases:,} cases pass."
        return f"{self.failures:,} of {self.cases:,} cases fail."

    def points(self, output: str) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]:
        """The relative condition number, the error in ulps and the failure of each case.

        A true value of 0 has the condition number infinity at a tie, and 0 elsewhere.
        """
        columns = [
            _points(part, output) for part in self._parts if output in OUTPUTS and output in part.scores
        ]
        if not columns:
            raise ValueError(f"output: the report has no numbers for {output!r}")
        condition, ulps, failed = map(np.concatenate, zip(*columns, strict=True))
        return condition, ulps, failed

    def table(self) -> list[tuple[str, ...]]:
        """The header and the rows, as text."""
        lines: list[tuple[str, ...]] = [_HEADER]
        for previous, row in zip([None, *self.rows], self.rows, strict=False):
            region = "" if previous and previous.region == row.region else row.region
            errors = map(format_ulps, (row.median_ulps, row.worst_ulps))
            lines.append((region, row.output, f"{row.cases:,}", *errors, format_share(row.failing_share)))
        return lines

    def __repr__(self) -> str:
        return "\n".join([*aligned(self.table(), 2), "", self.verdict, *self.notes])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def format_ulps(ulps: float | None) -> str:
    if ulps is None:
        return ""
    return (
        f"{ulps:.2f}" if ulps < 10 else f"{ulps:,.0f}" if ulps < 1e5 else f"{ulps:.0e}".replace("e+0", "e+")
    )


def format_share(share: float) -> str:
    """Rounding never hides a failure, or a pass."""
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def summarise(parts: Sequence[Judged], notes: list[str], *, lost_cases: int = 0) -> AccuracyReport:
    rows: list[Summary] = []
    worst = []
    for region in sorted({part.answers.region for part in parts}, key=mildest_first):
        members = [part for part in parts if part.answers.region == region]
        rows += _summaries(region, members)
        if failing := [(part, _severity(part)) for part in members if part.failed().any()]:
            part, severity = max(failing, key=lambda pair: pair[1].max())
            worst.append(describe_failure(part, int(severity.argmax())))
    cases = sum(part.answers.batch.rows for part in parts) + lost_cases
    failures = sum(int(part.failed().sum()) for part in parts) + lost_cases
    return AccuracyReport(rows, cases, failures, worst[:_WORST_KEPT], notes, parts)


def describe_failure(part: Judged, row: int) -> Failure:
    answers = part.answers
    if row in answers.faults:
        problems = [answers.faults[row]]
    else:
        problems = [_problem(name, score, row) for name, score in part.scores.items() if score.failed[row]]
    return Failure(answers.region, answers.batch.arguments(row), problems, answers.line(row))


def _problem(name: str, score: Score, row: int) -> str:
    got, expected = float(score.got[row]), float(score.expected[row])
    if name == FLAG:
        return f"{name}: got {bool(got) if got in (0, 1) else got}, expected {bool(expected)}"
    text = f"{name}: got {got!r}, expected {expected!r}"
    if not (expected and math.isfinite(got - expected)):
        return text
    error, allowed = abs(got - expected) / expected, float(score.allowed[row]) / expected
    return f"{text} (relative error {error:.1e}, allowed {allowed:.1e})"


@np.errstate(all="ignore")
def _points(part: Judged, output: str) -> tuple[NDArray[Any], ...]:
    score = part.scores[output]
    condition = sensitivities(part.answers.batch, part.expected)[output].to_inputs / score.expected
    at_zero = np.where(part.expected["alpha"] == part.expected["beta"], np.inf, 0)
    judged = ~np.isnan(score.ulps)
    return np.where(score.expected > 0, condition, at_zero)[judged], score.ulps[judged], score.failed[judged]


@np.errstate(all="ignore")
def _severity(part: Judged) -> NDArray[np.float64]:
    """How many times its allowance the worst result of each case is off."""
    severity = part.failed().astype(np.float64)
    for score in (score for score in part.scores.values() if score.failed.any()):
        allowed = np.where(score.allowed > 0, score.allowed, DEFAULT_TOLERANCE)
        excess = np.nan_to_num(abs(score.got - score.expected) / allowed, nan=np.inf)
        severity = np.maximum(severity, np.where(score.failed, excess, 0))
    return severity


def _summaries(region: str, parts: list[Judged]) -> Iterator[Summary]:
    for name in parts[0].scores:
        ulps = np.concatenate([part.scores[name].ulps for part in parts])
        ulps = ulps[~np.isnan(ulps)]
        failures = sum(int(part.scores[name].failed.sum()) for part in parts)
        if len(ulps) and name == FLAG:
            yield Summary(region, name, len(ulps), None, None, failures)
        elif len(ulps):
            median = np.quantile(ulps, 0.5, method="lower")
            yield Summary(region, name, len(ulps), float(median), float(ulps.max()), failures)
    if faults := sum(len(part.answers.faults) for part in parts):
        yield Summary(region, CALL, sum(part.answers.batch.rows for part in parts), None, None, faults)
