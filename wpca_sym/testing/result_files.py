"""Judge a vectors file that holds the results of code in any language."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.tables import naming, open_lines
from wpca_sym.model import Model
from wpca_sym.testing.batches import BATCH_GROUPS, GROUPED_INPUTS, INPUTS, Batch
from wpca_sym.testing.diagnosis import diagnose
from wpca_sym.testing.judgement import Answers, Judged, judge
from wpca_sym.testing.options import DEFAULT_TOLERANCE, read_outputs, read_tolerance
from wpca_sym.testing.reference import Reference, quick_reference
from wpca_sym.testing.regions import REGIONS
from wpca_sym.testing.report import AccuracyReport, summarise
from wpca_sym.testing.result_columns import LINE, Block, Lists, read_blocks
from wpca_sym.testing.vectors import CASE, REGION, TOTAL
from wpca_sym.weights import read_weights

_OTHER_REGION = "other"
# Rows are sorted into batches this many at a time, so that the file's columns are never held whole.
_WINDOW_ROWS = 100_000
_READING_SHARE = 0.8
_PROGRESS_STEPS = 1000


def check_file(
    path: str | os.PathLike[str],
    *,
    outputs: str | Iterable[str] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    progress: Callable[[int, int], None] | None = None,
) -> AccuracyReport:
    """Judge the results in a file from `write_vectors`, against values recomputed from its inputs.

    A missing result or row is a failure. A file that cannot be read raises ValueError.

    Args:
        path: the file, in CSV or JSON Lines.
        outputs: the results to judge. The default is every one that has a column.
        tolerance: as for `check_implementation`.
        progress: called with the work done and its total.
    """
    tolerance, wanted = read_tolerance(tolerance), read_outputs(outputs)

    def advance(start: float, share: float, done: int, total: int) -> None:
        if progress:
            progress(round(_PROGRESS_STEPS * (start + share * done / total)), _PROGRESS_STEPS)

    with naming(path), open_lines(path, partial(advance, 0, _READING_SHARE)) as lines:
        batches, lost_cases = _read(read_blocks(lines, wanted), wanted)
        names = [name for name in wanted if any(name in answers.got for answers in batches)]
        if not names or (outputs is not None and names != wanted):
            absent = " or ".join(name for name in wanted if name not in names)
            raise ValueError(f"the file has no column of results named {absent}")
        parts = []
        for done, answers in enumerate(batches, 1):
            got = {name: _column(answers.got, name, answers.batch.rows) for name in names}
            parts.append(judge(replace(answers, got=got), _reference(answers), tolerance))
            advance(_READING_SHARE, 1 - _READING_SHARE, done, len(batches))
    notes = [*_missing_results(parts, names), *diagnose(parts, quick_reference, tolerance)]
    if lost_cases:
        notes.append(
            f"The file has lost {lost_cases:,} of its rows. To check a subset, delete the column {TOTAL}."
        )
    return summarise(parts, notes, lost_cases=lost_cases)


def _read(blocks: Iterator[Block], outputs: list[str]) -> tuple[list[Answers], int]:
    """The batches, and the rows lost. A program that stops early leaves a file whose every row is right."""
    batches: list[Answers] = []
    cases, total = [], 0
    for _, window in groupby(blocks, lambda block: block[LINE][0] // _WINDOW_ROWS):
        columns = _joined(list(window))
        batches += _batches(columns, outputs)
        cases.append(_column(columns, CASE, len(columns[LINE])))
        totals = _column(columns, TOTAL, 0)
        total = max(total, int(totals[np.isfinite(totals)].max(initial=0)))
    return batches, max(0, total - len(np.unique(np.concatenate(cases), equal_nan=False)))


def _column(columns: Block, name: str, rows: int) -> NDArray[np.float64]:
    """A JSON key may be absent from any stretch of a file."""
    return columns[name] if name in columns else np.full(rows, np.nan)


def _joined(blocks: list[Block]) -> Block:
    columns: Block = {}
    for name in set().union(*blocks):
        pieces = [_column(block, name, len(block[LINE])) for block in blocks]
        grouped = name in GROUPED_INPUTS
        columns[name] = (
            Lists(*map(np.concatenate, zip(*pieces, strict=True))) if grouped else np.concatenate(pieces)
        )
    return columns


def _batches(columns: Block, outputs: list[str]) -> Iterator[Answers]:
    """The rows, sorted into batches of one region and one number of groups."""
    groups, lines = columns["proportions"].lengths, columns[LINE]
    for name in GROUPED_INPUTS:
        for row in np.flatnonzero(columns[name].lengths != groups)[:1]:
            raise ValueError(
                f"line {lines[row]}: {name} has {columns[name].lengths[row]} numbers, "
                f"but proportions has {groups[row]}"
            )
    regions = np.nan_to_num(_column(columns, REGION, len(lines)), nan=len(REGIONS)).astype(np.int64)
    kinds, starts = groups * (len(REGIONS) + 1) + regions, np.cumsum(groups) - groups
    order = np.argsort(kinds, kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
        width, region = groups[alike[0]], (*REGIONS, _OTHER_REGION)[regions[alike[0]]]
        for rows in np.array_split(alike, min(len(alike), 1 + len(alike) * width // BATCH_GROUPS)):
            entries = starts[rows, None] + np.arange(width)
            batch = Batch._make(
                columns[name].numbers[entries] if name in GROUPED_INPUTS else columns[name][rows, None]
                for name in INPUTS
            )
            got = {name: columns[name][rows] for name in outputs if name in columns}
            yield Answers(batch, region, got, {}, {}, lines[rows])


def _reference(answers: Answers) -> Reference:
    try:
        return quick_reference(answers.batch)
    except ValueError:
        for row in range(answers.batch.rows):
            _validate(answers.batch.arguments(row), f"line {answers.line(row)}")
        raise


def _validate(inputs: dict[str, Any], place: str) -> None:
    if missing := [name for name, numbers in inputs.items() if np.isnan(numbers).any()]:
        raise ValueError(f"{place}: a number is missing from {missing[0]}")
    weights = inputs.pop("weights")
    try:
        read_weights(Model(**inputs), weights)
    except ValueError as error:
        problem, _, advice = str(error).partition("; ")
        raise ValueError(
            f"{place}: {problem}{'; keep every digit of the inputs' if advice else ''}"
        ) from None


def _missing_results(parts: list[Judged], names: list[str]) -> Iterator[str]:
    lines = np.concatenate([np.asarray(part.answers.lines) for part in parts])
    missing = {
        name: lines[np.concatenate([np.isnan(part.scores[name].got) for part in parts])] for name in names
    }
    empty = [name for name in names if len(missing[name]) == len(lines)]
    if empty == names:
        yield f"The file holds no results. Put yours in the columns {', '.join(names)}."
    elif empty:
        yield f"No results for {', '.join(empty)}: delete those columns, or choose the outputs to check."
    for name, found in missing.items():
        if len(found) and name not in empty:
            yield f"{name} is missing or NaN in {len(found):,} of the rows, first on line {found.min()}."
