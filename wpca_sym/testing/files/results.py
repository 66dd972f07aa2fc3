"""Judge a vectors file that holds the results of code in any language."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import repeat

import numpy as np
from numpy.typing import DTypeLike

from wpca_sym._support.tables.records import naming, open_lines
from wpca_sym.model import Model
from wpca_sym.testing.files.columns import Block, read_blocks
from wpca_sym.testing.files.vectors import CASE, DTYPE, REGION, TOTAL, read_outputs
from wpca_sym.testing.harness.calls import Arguments
from wpca_sym.testing.harness.options import Names, Progress, read_dtype, read_tolerance
from wpca_sym.testing.harness.report import AccuracyReport, likely
from wpca_sym.testing.inputs.batches import BATCH_GROUPS, FLOAT64, GROUPED_INPUTS, INPUTS, Batch
from wpca_sym.testing.limits.answers import Answers
from wpca_sym.testing.limits.diagnosis import summarise
from wpca_sym.testing.limits.digits import spoilt_in_saving
from wpca_sym.testing.limits.judgement import Judged, judge
from wpca_sym.testing.limits.reference import quick_reference
from wpca_sym.weights import NAMED, read_weights

_OTHER_REGION = "other"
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
    wanted, forced = read_outputs(outputs), "" if dtype is None else read_dtype(dtype).name

    def advance(start: float, share: float, done: int, total: int) -> None:
        if progress:
            progress(round(_PROGRESS_STEPS * (start + share * done / total)), _PROGRESS_STEPS)

    with naming(path), open_lines(path, partial(advance, 0, _READING_SHARE)) as lines:
        batches, lost_cases = _read(read_blocks(lines, wanted), wanted, forced)
        names = [name for name in wanted if any(name in answers.got for answers in batches)]
        if not names or (outputs is not None and names != wanted):
            absent = " or ".join(name for name in wanted if name not in names)
            raise ValueError(f"the file has no column of results named {absent}")
        parts = []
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


def _read(blocks: Iterator[Block], outputs: list[str], dtype: str) -> tuple[list[Answers], int]:
    """The batches, and the rows lost. A program that stops early leaves a file whose every row is right."""
    batches: list[Answers] = []
    cases, total = [], 0
    for block in blocks:
        batches += _batches(block, outputs, dtype)
        unknown = np.full(len(block.lines), np.nan)
        cases.append(block.numbers.get(CASE, unknown))
        totals = block.numbers.get(TOTAL, unknown)
        total = max(total, int(totals[np.isfinite(totals)].max(initial=0)))
    return batches, max(0, total - len(np.unique(np.concatenate(cases), equal_nan=False)))


def _batches(block: Block, outputs: list[str], forced_dtype: str) -> Iterator[Answers]:
    """The rows, sorted into batches that share their labels and their number of groups."""
    groups = block.lengths["proportions"]
    for name, lengths in block.lengths.items():
        if (lengths != groups).any():
            row = int(np.argmax(lengths != groups))
            counts = f"{name} has {lengths[row]} numbers, but proportions has {groups[row]}"
            raise ValueError(f"line {block.lines[row]}: {counts}")
    kinds = defaultdict(list)
    labels = (block.labels.get(name, repeat("")) for name in (REGION, "weights", DTYPE))
    for row, kind in enumerate(zip(groups.tolist(), *labels, strict=False)):
        kinds[kind].append(row)
    starts = np.cumsum(groups) - groups
    for (width, region, weighting, dtype), alike in sorted(kinds.items()):
        for rows in np.array_split(alike, min(len(alike), 1 + len(alike) * width // BATCH_GROUPS)):
            entries = starts[rows, None] + np.arange(width)
            arrays = {x: block.numbers[x][entries if x in GROUPED_INPUTS else rows[:, None]] for x in INPUTS}
            own_type = np.dtype(forced_dtype or dtype or FLOAT64)
            batch = Batch(**arrays, weighting=NAMED.get(weighting), dtype=own_type)
            got = {name: block.numbers[name][rows] for name in outputs if name in block.numbers}
            yield Answers(batch, region or _OTHER_REGION, got, lines=block.lines[rows])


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
                spoilt = spoilt_in_saving(whole_file, suspects, read_tolerance(tolerance, batch.dtype))
                sentences = [f"line {answers.line(row)}: {problem}", *likely([spoilt])]
                raise ValueError(". ".join(sentences)) from None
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
        return f"{problem}; keep every digit of the inputs" if advice else problem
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
