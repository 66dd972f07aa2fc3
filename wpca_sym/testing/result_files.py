"""Judge a vectors file that holds the results of code in any language."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wpca_sym.model import Model
from wpca_sym.testing.batches import GROUPED_INPUTS, INPUTS, Batch
from wpca_sym.testing.diagnosis import diagnose
from wpca_sym.testing.judgement import DEFAULT_TOLERANCE, Answers, judge, read_outputs, read_tolerance
from wpca_sym.testing.reference import Reference, quick_reference
from wpca_sym.testing.regions import REGIONS
from wpca_sym.testing.report import AccuracyReport, summarise
from wpca_sym.testing.result_columns import LINE, OTHER_REGION, Block, Lists, read_blocks
from wpca_sym.testing.vectors import CASE, REGION, TOTAL
from wpca_sym.weights import read_weights

_BATCH_GROUPS = 20_000
_READING_SHARE = 0.8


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
    progress = progress or (lambda done, total: None)
    blocks, done = [], 0
    for block, rows in read_blocks(path, wanted):
        blocks.append(block)
        done += len(block[LINE])
        progress(int(_READING_SHARE * done), rows)
    columns = _joined(blocks)
    del blocks
    names = [name for name in wanted if name in columns]
    if not names or (outputs is not None and names != wanted):
        absent = " or ".join(name for name in wanted if name not in names)
        raise ValueError(f"{path} has no column of results named {absent}")
    parts = []
    for answers in _batches(path, columns, names):
        parts.append(judge(answers, _reference(path, answers), tolerance))
        done -= answers.batch.rows
        progress(rows - int((1 - _READING_SHARE) * done), rows)
    lost_cases = _lost_cases(columns)
    notes = [*_missing_results(columns, names), *diagnose(parts, quick_reference, tolerance)]
    if lost_cases:
        notes.append(
            f"The file has lost {lost_cases:,} of its rows. To check a subset, delete the column {TOTAL}."
        )
    return summarise(parts, notes, lost_cases=lost_cases)


def _joined(blocks: list[Block]) -> Block:
    columns = {}
    for name in set().union(*blocks):
        # A JSON key may be absent from a whole block.
        pieces = [block[name] if name in block else np.full(len(block[LINE]), np.nan) for block in blocks]
        grouped = name in GROUPED_INPUTS
        columns[name] = (
            Lists(*map(np.concatenate, zip(*pieces, strict=True))) if grouped else np.concatenate(pieces)
        )
    return columns


def _batches(path: str | os.PathLike[str], columns: Block, names: list[str]) -> Iterator[Answers]:
    """The rows, sorted into batches of one region and one number of groups."""
    groups, lines = columns["proportions"].lengths, columns[LINE]
    for name in GROUPED_INPUTS:
        for row in np.flatnonzero(columns[name].lengths != groups)[:1]:
            raise ValueError(
                f"{path}, line {lines[row]}: {name} has {columns[name].lengths[row]} numbers, "
                f"but proportions has {groups[row]}"
            )
    regions = np.nan_to_num(columns.get(REGION, groups * np.nan), nan=len(REGIONS)).astype(np.int64)
    kinds, starts = groups * (len(REGIONS) + 1) + regions, np.cumsum(groups) - groups
    order = np.argsort(kinds, kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
        width, region = groups[alike[0]], (*REGIONS, OTHER_REGION)[regions[alike[0]]]
        for rows in np.array_split(alike, min(len(alike), 1 + len(alike) * width // _BATCH_GROUPS)):
            entries = starts[rows, None] + np.arange(width)
            batch = Batch._make(
                columns[name].numbers[entries] if name in GROUPED_INPUTS else columns[name][rows, None]
                for name in INPUTS
            )
            yield Answers(batch, region, {name: columns[name][rows] for name in names}, {}, {}, lines[rows])


def _reference(path: str | os.PathLike[str], answers: Answers) -> Reference:
    try:
        return quick_reference(answers.batch)
    except ValueError:
        for row in range(answers.batch.rows):
            _validate(answers.batch.arguments(row), f"{path}, line {answers.line(row)}")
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


def _lost_cases(columns: Block) -> int:
    """A program that stops early leaves a file whose every row is right."""
    if TOTAL not in columns:
        return 0
    totals: NDArray[np.float64] = columns[TOTAL]
    kept = len(np.unique(columns[CASE if CASE in columns else LINE], equal_nan=False))
    return max(0, int(totals[np.isfinite(totals)].max(initial=0)) - kept)


def _missing_results(columns: Block, names: list[str]) -> Iterator[str]:
    missing = {name: np.isnan(columns[name]) for name in names}
    empty = [name for name in names if missing[name].all()]
    if empty == names:
        yield f"The file holds no results. Put yours in the columns {', '.join(names)}."
    elif empty:
        yield f"No results for {', '.join(empty)}: delete those columns, or choose the outputs to check."
    for name in (name for name in names if name not in empty and missing[name].any()):
        first = columns[LINE][missing[name].argmax()]
        yield f"{name} is missing or NaN in {missing[name].sum():,} of the rows, first on line {first}."
