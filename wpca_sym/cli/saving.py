"""Write the results of a fit as CSV, TSV or .npy, and its plot."""

import csv
import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from wpca_sym._support.files import replacing
from wpca_sym.cli.reading import DataFile
from wpca_sym.pca import Fit

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMULA = re.compile(r"(?![+-][\d.]+$)\s*[=+@-]")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in (*_SEPARATORS, ".npy"):
        raise ValueError(f"cannot write {path}: its name must end in .csv, .tsv or .npy")


def save_results(
    result: Fit,
    data: DataFile,
    variances: np.ndarray | None,
    components: Path | None,
    scores: Path | None,
    denoised: Path | None,
    plot: Path | None,
    row_id: str | None,
) -> None:
    """No file is replaced until all have been written."""
    first = [row_id] if row_id else []
    with ExitStack() as files:

        def save(path: Path, matrix: np.ndarray, names: list[str], ids: Sequence[str] = ()) -> None:
            write_matrix(files.enter_context(replacing(path)), matrix, names, ids)

        if components:
            save(components, result.components, data.names)
        if scores:
            names = [f"component_{rank + 1}" for rank in range(len(result.components))]
            save(scores, result.transform(data.samples, variances), first + names, data.ids)
        if denoised:
            save(denoised, result.denoise(data.samples, variances), first + data.names, data.ids)
        if plot:
            from wpca_sym.plot import spectrum
            from wpca_sym.plot.style import saved_figure

            with saved_figure(plot, 4.5, 3.2) as figure:
                spectrum(figure.add_subplot(), result, data.samples, noise_variance=variances)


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
