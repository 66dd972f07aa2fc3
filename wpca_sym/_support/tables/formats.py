"""Open a table in any format that is read, by the ending of its name."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from wpca_sym._support.extras import require
from wpca_sym._support.tables.cells import as_text
from wpca_sym._support.tables.delimited import Hints, read_delimited
from wpca_sym._support.tables.records import NotText, open_lines
from wpca_sym._support.tables.sheets import sheet_lines
from wpca_sym._support.tables.table import Table

_NOT_READ = {
    **dict.fromkeys([".h5", ".hdf5", ".hdf", ".h5ad"], "HDF5"),
    **dict.fromkeys([".fits", ".fit"], "FITS"),
    **dict.fromkeys([".feather", ".arrow"], "Feather"),
    **dict.fromkeys([".rds", ".rdata", ".rda"], "R data"),
    **dict.fromkeys([".pkl", ".pickle"], "pickle"),
    **{ending: ending for ending in (".zip", ".bz2", ".xz", ".zst", ".7z", ".tar")},
    ".mat": "MATLAB .mat",
    ".nc": "NetCDF",
    ".npz": "NumPy .npz",
}


def read_table(path: Path, hints: Hints, progress: Callable[[int, int], None] | None = None) -> Table:
    ending = path.suffix.lower()
    if ending == ".npy":
        return _read_npy(path)
    if ending in (".parquet", ".pq") or (path.is_dir() and any(path.rglob("*.parquet"))):
        return _read_parquet(path)
    if ending in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        return next(read_delimited(sheet_lines(path, hints.sheet), hints._replace(separator="\t")))
    try:
        with open_lines(path, progress) as lines:
            return next(read_delimited(lines, hints))
    except NotText:
        kind = _NOT_READ.get(ending)
        problem = f"{kind} files are not read" if kind else "the file is not UTF-8 text"
        raise ValueError(f"{problem}; save it as CSV in UTF-8, .csv.gz, .parquet, .xlsx or .npy") from None


def _read_npy(path: Path) -> Table:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"the file is not a .npy file of numbers: {error}") from None
    if array.ndim != 2 or array.dtype.kind not in "biufc" or not array.size:
        raise ValueError(f"the file holds {array.dtype} of shape {array.shape}, not a table of numbers")
    return Table(None, array.T)


def _read_parquet(path: Path) -> Table:
    """One file, or a folder of them."""
    import pandas as pd

    arrow = require("pyarrow", extra="parquet")
    try:
        frame = pd.read_parquet(path.absolute(), engine="pyarrow")
    except (arrow.ArrowException, OSError) as error:
        path.stat()  # a file that is not there has a plainer error
        raise ValueError(f"the file cannot be read as Parquet: {error}") from None
    if frame.empty:
        raise ValueError("there are no rows of numbers")
    columns = list(frame.items())
    if not isinstance(frame.index, pd.RangeIndex):  # which is not stored
        for level, name in enumerate(frame.index.names):
            columns.append(
                (name or f"__index_level_{level}__", frame.index.get_level_values(level).to_series())
            )
    cells = []
    for _, column in columns:
        if pd.api.types.is_numeric_dtype(column) and column.to_numpy().dtype != object:
            cells.append(column.to_numpy())
        else:
            is_label = isinstance(column.dtype, pd.CategoricalDtype)  # even if its categories are numbers
            values = column.astype(object).map(as_text) if is_label else column.astype(object)
            cells.append(values.astype(object).where(column.notna(), np.nan).to_numpy())
    texts = [at for at in range(frame.shape[1]) if cells[at].dtype == object]
    return Table([str(name) for name, _ in columns], cells, texts, range(frame.shape[1], len(cells)))
