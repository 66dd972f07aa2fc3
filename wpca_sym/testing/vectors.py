"""Write seeded cases with their true values, in the format of docs/other-languages.md."""

import csv
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TextIO

from wpca_sym._support.files import replacing
from wpca_sym._support.scalars import describe
from wpca_sym.testing.batches import GROUPED_INPUTS, INPUTS, Batch
from wpca_sym.testing.builders import read_regions, sample_regions
from wpca_sym.testing.options import DEFAULT_CASES, read_cases, read_outputs
from wpca_sym.testing.reference import FLAG, quick_reference

CASE, TOTAL, REGION = "case", "total_cases", "region"
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")

Columns = dict[str, list[Any]]


def write_vectors(
    file: str | os.PathLike[str] | TextIO,
    *,
    file_format: str | None = None,
    outputs: str | Iterable[str] | None = None,
    regions: str | Iterable[str] | None = None,
    seed: int = 0,
    cases_per_region: int = DEFAULT_CASES,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
    **bounds: Any,
) -> int:
    """Write the cases of `check_implementation` for `check_file`, and return their number.

    Args:
        file: a path, or an open text file.
        file_format: "csv" or "jsonl". By default the path's ending decides, and else it is CSV.
        outputs: the outputs that get a column of true values, and an empty one. The default is all.
        regions: as for `check_implementation`, like `seed`, `cases_per_region`, `progress` and the bounds.
        overwrite: replace a file that exists, and with it any results that it holds.
    """
    path = Path(file) if isinstance(file, str | os.PathLike) else None
    file_format = file_format or ("jsonl" if path and path.suffix.lower() in _JSON_SUFFIXES else "csv")
    if file_format.lower() not in _WRITERS:
        raise ValueError(f"format: {describe(file_format)} is not known; use {' or '.join(_WRITERS)}")
    if path and path.is_file() and path.stat().st_size and not overwrite:
        raise FileExistsError(f"{path} exists and may hold results; choose another name, or overwrite it")
    names, outputs = [builder.region for builder in read_regions(regions, bounds)], read_outputs(outputs)

    def write(stream: Any) -> int:
        done, total = 0, len(names) * read_cases(cases_per_region)
        for builder, choices in sample_regions(names, bounds, cases_per_region, seed, progress):
            batch = builder.build(choices)
            columns = _columns(batch, builder.region, outputs, done, total)
            _WRITERS[file_format.lower()](stream, columns, not done)
            done += batch.rows
        return done

    if path is None:
        return write(file)
    with replacing(path) as scratch, open(scratch, "w", encoding="utf-8", newline="\n") as stream:
        return write(stream)


def _columns(batch: Batch, region: str, outputs: list[str], done: int, total: int) -> Columns:
    expected = quick_reference(batch).values
    return {
        CASE: list(range(done + 1, done + batch.rows + 1)),
        TOTAL: [total] * batch.rows,
        REGION: [region] * batch.rows,
        **{
            name: (array if name in GROUPED_INPUTS else array[:, 0]).tolist()
            for name, array in zip(INPUTS, batch, strict=True)
        },
        **{
            f"expected_{name}": expected[name].astype(int if name == FLAG else float).tolist()
            for name in outputs
        },
        **{name: [None] * batch.rows for name in outputs},
    }


def _write_csv(stream: TextIO, columns: Columns, is_first: bool) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    if is_first:
        writer.writerow(columns)
    lists = {name: [" ".join(map(str, numbers)) for numbers in columns[name]] for name in GROUPED_INPUTS}
    writer.writerows(zip(*(columns | lists).values(), strict=True))


def _write_json(stream: TextIO, columns: Columns, is_first: bool) -> None:
    for row in zip(*columns.values(), strict=True):
        stream.write(json.dumps(dict(zip(columns, row, strict=True))) + "\n")


_WRITERS = {"csv": _write_csv, "jsonl": _write_json}
