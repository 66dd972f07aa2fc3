"""Write seeded cases with their true values, in the format of docs/other-languages.md."""

import csv
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from numpy.typing import DTypeLike

from wpca_sym._support.files import replacing
from wpca_sym._support.scalars import read_choice
from wpca_sym.testing.harness.options import Names, Progress, read_cases, read_names
from wpca_sym.testing.inputs.batches import FLOAT64, GROUPED_INPUTS, INPUTS, Batch
from wpca_sym.testing.inputs.builders import DEFAULT_CASES, Bounds, read_regions, sample_regions
from wpca_sym.testing.limits.reference import FLAG, PREDICTED, RESULTS, proven_reference, quick_reference
from wpca_sym.weights import OfVariance

CASE, TOTAL, REGION, DTYPE = "case", "total_cases", "region", "dtype"
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")

_Cells = dict[str, Sequence[object]]


def write_vectors(
    file: str | os.PathLike[str] | TextIO,
    *,
    file_format: str | None = None,
    outputs: Names = None,
    regions: Names = None,
    dtype: DTypeLike = "float64",
    seed: int = 0,
    cases_per_region: int = DEFAULT_CASES,
    overwrite: bool = False,
    progress: Progress = None,
    **bounds: Bounds,
) -> int:
    """Write the cases of `check_implementation` for `check_file`, and return their number.

    Args:
        file: a path, or an open text file.
        file_format: "csv" or "jsonl". By default the path's ending decides, and else it is CSV.
        outputs: the outputs that get a column of true values, and an empty one. The default is the six of
            a `Prediction`; "critical_signal_variance" and "bulk_edge" may also be named.
        regions: as for `check_implementation`, like `dtype`, `seed`, `cases_per_region`, `progress`, the
            bounds and a weighting's name.
        overwrite: replace a file that exists, and with it any results that it holds.

    >>> import sys
    >>> write_vectors(sys.stdout, outputs="beta", regions="on_threshold", groups=1, cases_per_region=1)
    case,total_cases,region,samples_per_dimension,proportions,noise_variances,signal_variance,weights,expected_beta,beta
    1,1,on_threshold,16.0,1.0,0.25,0.0625,1.0,1.25,
    1
    """
    path = Path(file) if isinstance(file, str | os.PathLike) else None
    file_format = file_format or ("jsonl" if path and path.suffix.lower() in _JSON_SUFFIXES else "csv")
    write_rows = _WRITERS[read_choice(file_format.lower(), "format", _WRITERS, "is not known; use {}")]
    if path and path.is_file() and path.stat().st_size and not overwrite:
        raise FileExistsError(f"{path} exists and may hold results; choose another name, or overwrite it")
    builders = read_regions(regions, bounds, dtype)
    names = read_outputs(PREDICTED if outputs is None else outputs)
    if isinstance(builders[0].options.weighting, OfVariance):
        raise ValueError("weights: a file cannot hold a function; give a weighting's name, or bounds")

    def write(stream: TextIO) -> int:
        done, total = 0, len(builders) * read_cases(cases_per_region)
        for choices in sample_regions(builders, cases_per_region, seed, progress):
            batch = choices.build()
            write_rows(stream, _columns(batch, choices.builder.region, names, done, total), not done)
            done += batch.rows
        return done

    if path is None:
        return write(file)  # type: ignore[arg-type]
    with replacing(path) as scratch, open(scratch, "w", encoding="utf-8", newline="\n") as stream:
        return write(stream)


def read_outputs(names: Names) -> list[str]:
    """Names of results, in the order of a file's columns."""
    return sorted(read_names("output", names, RESULTS), key=RESULTS.index)


def _columns(batch: Batch, region: str, outputs: list[str], done: int, total: int) -> _Cells:
    # Beside the threshold, rounding a weighting's values would cost the true values their last digits.
    expected = (proven_reference if batch.weighting else quick_reference)(batch, outputs).values
    columns: _Cells = {CASE: range(done + 1, done + batch.rows + 1)}
    columns |= {TOTAL: [total] * batch.rows, REGION: [region] * batch.rows}
    for name, array in zip(INPUTS, batch.arrays, strict=True):
        columns[name] = (array if name in GROUPED_INPUTS else array[:, 0]).tolist()
    if batch.weighting:
        columns["weights"] = [batch.weighting.name] * batch.rows
    if batch.dtype != FLOAT64:
        columns[DTYPE] = [batch.dtype.name] * batch.rows
    for name in outputs:
        columns[f"expected_{name}"] = expected[name].astype(int if name == FLAG else float).tolist()
    return columns | {name: [None] * batch.rows for name in outputs}


def _write_csv(stream: TextIO, columns: _Cells, is_first: bool) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    if is_first:
        writer.writerow(columns)
    for row in zip(*columns.values(), strict=True):
        writer.writerow([" ".join(map(str, cell)) if isinstance(cell, list) else cell for cell in row])


def _write_json(stream: TextIO, columns: _Cells, is_first: bool) -> None:
    for row in zip(*columns.values(), strict=True):
        stream.write(json.dumps(dict(zip(columns, row, strict=True))) + "\n")


_WRITERS = {"csv": _write_csv, "jsonl": _write_json}
