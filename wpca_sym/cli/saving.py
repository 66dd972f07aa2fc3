"""Write a matrix of results as CSV, TSV or .npy."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMULA = re.compile(r"(?![+-][\d.]+$)\s*[=+@-]")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in (*_SEPARATORS, ".npy"):
        raise ValueError(f"cannot write {path}: its name must end in .csv, .tsv or .npy")


def write_matrix(path: Path, matrix: np.ndarray, names: Sequence[str], ids: Sequence[str] = ()) -> None:
    """Text gets a header of `names`, any `ids` as its first column, and every digit of the numbers."""
    check_format(path)
    if path.suffix.lower() == ".npy":
        with path.open("wb") as binary:
            np.save(binary, matrix)
        return
    if matrix.dtype.kind == "c":
        raise ValueError(f"cannot write {path.name}: complex numbers need a .npy file")
    with path.open("w", encoding="utf-8", newline="") as text:
        writer = csv.writer(text, delimiter=_SEPARATORS[path.suffix.lower()], lineterminator="\n")
        writer.writerow(map(_inert, names))
        starts = [[_inert(label)] for label in ids] or [[]] * len(matrix)
        writer.writerows(start + row.tolist() for start, row in zip(starts, matrix, strict=True))


def _inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text
