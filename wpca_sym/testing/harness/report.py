"""Sum up errors by region and output, and word a failure."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.display import aligned
from wpca_sym.testing.harness.calls import Arguments, Function, format_call

CALL = "call"
"""Stands in for an output where a function raised, or returned nothing usable."""

_HEADER = ("Region", "Output", "Cases", "Median ulps", "Worst ulps", "Failing")


class Errors(NamedTuple):
    """One output for some cases of one region. A flag or a call has neither ulps nor condition numbers."""

    region: str
    output: str
    failed: NDArray[np.bool_]
    ulps: NDArray[np.float64] | None = None
    conditions: Callable[[], NDArray[np.float64]] | None = None


class ReportRow(NamedTuple):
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
    inputs: Arguments
    problems: list[str]
    line: int | None = None


@dataclass(frozen=True, repr=False, eq=False)
class AccuracyReport:
    """How accurate some results are. It prints as a table, and `plot.error_by_conditioning` draws it.

    Attributes:
        rows: a `ReportRow` for each region and output, with `median_ulps`, `worst_ulps` and `failing_share`.
        cases: the number of cases, which includes any that a file has lost.
        failures: the number of cases with a wrong or missing result.
        worst: the worst case of each failing region, for up to five regions.
        notes: likely causes, and what was missing.
    """

    cases: int
    failures: int
    worst: list[Failure]
    notes: list[str]
    _errors: Sequence[Errors]

    @cached_property
    def rows(self) -> list[ReportRow]:
        alike: dict[tuple[str, str], list[Errors]] = {}
        for errors in self._errors:
            alike.setdefault((errors.region, errors.output), []).append(errors)
        return [row for row in map(_row, alike.values()) if row.output != CALL or row.failures]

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
            (errors.conditions(), errors.ulps, errors.failed)
            for errors in self._errors
            if errors.output == output and errors.conditions
        ]
        if not columns:
            raise ValueError(f"output: the report has no numbers for {output!r}")
        condition, ulps, failed = map(np.concatenate, zip(*columns, strict=True))
        return condition, ulps, failed

    @property
    def headline(self) -> str:
        failing = ", ".join(dict.fromkeys(row.region for row in self.rows if row.failures))
        return f"{self.verdict} Regions with failures: {failing}."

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
    if ulps < 10:
        return f"{ulps:.2f}"
    return f"{ulps:,.0f}" if ulps < 1e5 else f"{ulps:.0e}".replace("e+0", "e+")


def format_share(share: float) -> str:
    """Rounding never hides a failure, or a pass."""
    if share in (0, 1):
        return f"{share:.0%}"
    if share < 0.001:
        return "<0.1%"
    return ">99.9%" if share > 0.999 else f"{share:.1%}"


def assertion(function: Function, headline: str, failure: Failure, notes: Sequence[str]) -> AssertionError:
    """What every check raises: the verdict, a call that can be pasted, what is wrong with it, and why."""
    paragraphs = [
        headline,
        f"A simple one, from {failure.region}:",
        format_call(function, failure.inputs),
        "\n".join(failure.problems),
        "\n".join(notes),
    ]
    return AssertionError("\n\n".join(filter(None, paragraphs)))


def likely(causes: Sequence[str]) -> list[str]:
    """Causes are ASCII, so that a build log in any encoding can hold them."""
    return [f"Likely cause: {cause}." for cause in causes if cause]


def _row(parts: list[Errors]) -> ReportRow:
    region, output, *_ = parts[0]
    failed = np.concatenate([part.failed for part in parts])
    measured = [part.ulps for part in parts if part.ulps is not None]
    if not measured:
        return ReportRow(region, output, len(failed), None, None, int(failed.sum()))
    ulps = np.concatenate(measured)
    median = np.quantile(ulps, 0.5, method="lower")
    return ReportRow(region, output, len(failed), float(median), float(ulps.max()), int(failed.sum()))
