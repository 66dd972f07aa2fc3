"""Judge a vectors file that holds the results of code in any language."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
from numpy.typing import DTypeLike, NDArray

from wpca_sym._support.tables.records import naming, open_lines
from wpca_sym.model import Model
from wpca_sym.testing.files.columns import LABELS, LINE, WEIGHTING, ColumnBlock, Lists, read_blocks
from wpca_sym.testing.files.vectors import CASE, TOTAL, read_outputs
from wpca_sym.testing.harness.calls import Arguments
from wpca_sym.testing.harness.options import REAL_TYPES, Names, Progress, read_dtype, read_tolerance
from wpca_sym.testing.harness.report import AccuracyReport, likely
from wpca_sym.testing.inputs.batches import BATCH_GROUPS, FLOAT64, GROUPED_INPUTS, INPUTS, Batch
from wpca_sym.testing.inputs.regions import REGIONS
from wpca_sym.testing.limits.answers import Answers
from wpca_sym.testing.limits.diagnosis import summarise
from wpca_sym.testing.limits.digits import spoilt_in_saving
from wpca_sym.testing.limits.judgement import Judged, judge
from wpca_sym.testing.limits.reference import quick_reference
from wpca_sym.weights import NAMED, read_weights

_OTHER_REGION = "other"
# Rows are sorted into batches this many at a time, so that the file's columns are never held whole.
_WINDOW_ROWS = 100_000
_READING_SHARE = 0.8
_PROGRESS_STEPS = 1000


def check_file(
    path: str | os.PathLike[str],
    *,
    outputs: Names = None,
    dtype: DTypeLike | None = None,
    tolerance: float | None = None,
    progress: Progress = None,
) -> AccuracyReport:
    """Judge the results in a file from `write_vectors`, against values recomputed from its inputs.

    A missing result or row is a failure. A file that cannot be read raises ValueError.

    Args:
        path: the file, in CSV or JSON Lines.
        outputs: the results to judge. The default is every one that has a column.
        dtype: float64 or float32. By default the file says, and else it is float64.
        tolerance: as for `check_implementation`.
        progress: called with the work done and its total.

    >>> import pathlib, tempfile
    >>> from wpca_sym.testing import write_vectors
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "cases.csv")
    ...     cases = write_vectors(path, outputs="beta", regions="ordinary")
    ...     check_file(path).notes
    ['The file holds no results. Put yours in the columns beta.']
    """
    read_tolerance(tolerance, FLOAT64)
    wanted, forced = read_outputs(outputs), None if dtype is None else read_dtype(dtype)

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
        if forced is not None:
            batches = [replace(each, batch=replace(each.batch, dtype=forced)) for each in batches]
        for done, answers in enumerate(batches, 1):
            parts.append(_judged(answers.with_fields(names), tolerance, batches))
            advance(_READING_SHARE, 1 - _READING_SHARE, done, len(batches))
    report = summarise(parts, quick_reference)
    notes = [*_missing_results(parts, names), *report.notes]
    if lost_cases:
        notes.append(
            f"The file has lost {lost_cases:,} of its rows. To check a subset, delete the column {TOTAL}."
        )
    return replace(
        report, cases=report.cases + lost_cases, failures=report.failures + lost_cases, notes=notes
    )


def _read(blocks: Iterator[ColumnBlock], outputs: list[str]) -> tuple[list[Answers], int]:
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


def _column(columns: ColumnBlock, name: str, rows: int) -> NDArray[np.float64]:
    """A JSON key may be absent from any stretch of a file."""
    return columns[name] if name in columns else np.full(rows, np.nan)


def _joined(blocks: list[ColumnBlock]) -> ColumnBlock:
    columns: ColumnBlock = {}
    for name in set().union(*blocks):
        pieces = [_column(block, name, len(block[LINE])) for block in blocks]
        grouped = name in GROUPED_INPUTS
        columns[name] = (
            Lists(*map(np.concatenate, zip(*pieces, strict=True))) if grouped else np.concatenate(pieces)
        )
    return columns


def _batches(columns: ColumnBlock, outputs: list[str]) -> Iterator[Answers]:
    """The rows, sorted into batches that share their labels and their number of groups."""
    groups, lines = columns["proportions"].lengths, columns[LINE]
    is_named = ~np.isnan(_column(columns, WEIGHTING, len(lines)))
    for name in GROUPED_INPUTS:
        for row in np.flatnonzero((columns[name].lengths != groups) & ~(is_named & (name == "weights")))[:1]:
            raise ValueError(
                f"line {lines[row]}: {name} has {columns[name].lengths[row]} numbers, "
                f"but proportions has {groups[row]}"
            )
    labels = [
        np.nan_to_num(_column(columns, name, len(lines)), nan=len(known)).astype(np.int64)
        for name, known in LABELS.items()
    ]
    kinds = np.ravel_multi_index(
        [groups, *labels], [groups.max() + 1, *(len(x) + 1 for x in LABELS.values())]
    )
    starts = {name: np.cumsum(columns[name].lengths) - columns[name].lengths for name in GROUPED_INPUTS}
    order = np.argsort(kinds, kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
        width, region, weighting, dtype = (each[alike[0]] for each in (groups, *labels))
        for rows in np.array_split(alike, min(len(alike), 1 + len(alike) * width // BATCH_GROUPS)):
            # A name's stand-in is one number, so its row reads on into the next, until `held_in`.
            arrays = {
                name: columns[name].numbers.take(starts[name][rows, None] + np.arange(width), mode="clip")
                if name in GROUPED_INPUTS
                else columns[name][rows, None]
                for name in INPUTS
            }
            batch = Batch(
                **arrays,
                weighting=(*NAMED.values(), None)[weighting],
                dtype=np.dtype((*REAL_TYPES, FLOAT64)[dtype]),
            )
            got = {name: columns[name][rows] for name in outputs if name in columns}
            yield Answers(batch, (*REGIONS, _OTHER_REGION)[region], got, lines=lines[rows])


@np.errstate(over="ignore")
def _judged(answers: Answers, tolerance: float | None, whole_file: list[Answers]) -> Judged:
    batch = answers.batch
    try:
        # Single-precision code sees its inputs rounded, and may write them back with 9 digits.
        held = batch.held_in(batch.dtype, batch.weighting)
        return judge(replace(answers, batch=held), quick_reference(held, answers.got), tolerance)
    except ValueError:
        for row in range(batch.rows):
            if problem := _bad_input(batch.arguments(row)):
                suspects = [np.asarray(each.lines) == answers.line(row) for each in whole_file]
                cause = likely(
                    [spoilt_in_saving(whole_file, suspects, read_tolerance(tolerance, batch.dtype))]
                )
                raise ValueError(". ".join([f"line {answers.line(row)}: {problem}", *cause])) from None
        raise


def _bad_input(inputs: Arguments) -> str:
    weights = inputs.pop("weights")
    for name, numbers in (inputs | {"weights": 1 if isinstance(weights, str) else weights}).items():
        if np.isnan(numbers).any():
            return f"a number is missing from {name}"
    try:
        read_weights(Model(**inputs), weights)
    except ValueError as error:
        problem, _, advice = str(error).partition("; ")
        return problem + "; keep every digit of the inputs" * bool(advice)
    return ""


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
