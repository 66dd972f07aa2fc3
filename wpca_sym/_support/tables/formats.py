"""Open a table in any format that is read, by the ending of its name."""

import csv
import io
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from wpca_sym._support.extras import require
from wpca_sym._support.scalars import describe
from wpca_sym._support.tables.records import NotText, naming, open_lines
from wpca_sym._support.tables.table import Columns, Table, read_table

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


@dataclass(frozen=True, repr=False, eq=False)
class TypedTable(Columns):
    """A table from a binary file. It is its own single block, with the methods of `Rows`."""

    _columns: np.ndarray | list[np.ndarray]

    def blocks(self) -> Iterator["TypedTable"]:
        yield self

    def texts(self, column: int) -> list[str]:
        return [_as_text(value) for value in self._columns[column].tolist()]

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        for column in columns:
            if self._columns[column].dtype.kind not in "biufc":
                raise self.error(0, column, "is not stored as a number")
        if isinstance(self._columns, list):
            return np.stack([self._columns[column] for column in columns], axis=1)
        is_run = columns[-1] - columns[0] < len(columns)  # which stays on the disk
        return self._columns.T[:, slice(columns[0], columns[-1] + 1) if is_run else list(columns)]

    def error(self, row: int, column: int, problem: str) -> ValueError:
        return self.cell_error(f"row {row + 1}", column, self.texts(column)[row], problem)


@contextmanager
def open_table(
    path: Path,
    *,
    header: bool | None = None,
    names: Collection[str] = (),
    sheet: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Iterator[Table | TypedTable]:
    """Errors in the block name the file. `header` and `names` are as for `read_table`."""
    ending = path.suffix.lower()
    with naming(path):
        if ending == ".npy":
            yield _read_npy(path)
        elif ending in (".parquet", ".pq"):
            yield _read_parquet(path)
        elif ending in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            yield read_table(_sheet_lines(path, sheet), header=header, names=names)
        else:
            try:
                with open_lines(path, progress) as lines:
                    yield read_table(lines, header=header, names=names)
            except NotText:
                problem = "the file is not UTF-8 text"
                if kind := _NOT_READ.get(ending):
                    problem = f"{kind} files are not read"
                raise ValueError(
                    f"{problem}; save it as CSV in UTF-8, .csv.gz, .parquet, .xlsx or .npy"
                ) from None


def _as_text(value: object) -> str:
    if value is None or value != value:
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _read_npy(path: Path) -> TypedTable:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"the file is not a .npy file of numbers: {error}") from None
    if array.ndim != 2 or array.dtype.kind not in "biufc" or not array.size:
        raise ValueError(f"the file holds {array.dtype} of shape {array.shape}, not a table of numbers")
    return TypedTable(None, array.shape[1], list(range(array.shape[1])), [], [], array.T)


def _read_parquet(path: Path) -> TypedTable:
    arrow, parquet = (require(module, extra="parquet") for module in ("pyarrow", "pyarrow.parquet"))
    with path.open("rb") as file:
        try:
            table = parquet.ParquetFile(file).read()
        except (arrow.ArrowException, OSError) as error:
            raise ValueError(f"the file cannot be read as Parquet: {error}") from None
    if not table.num_rows:
        raise ValueError("there are no rows of numbers")
    names, stored_index = table.column_names, (table.schema.pandas_metadata or {}).get("index_columns", [])
    columns = [(c.cast("float64") if arrow.types.is_decimal(c.type) else c).to_numpy() for c in table.columns]
    index = [at for at, name in enumerate(names) if name in stored_index]
    numbers = [at for at, column in enumerate(columns) if column.dtype.kind in "iuf" and at not in index]
    texts = sorted(set(range(len(names))) - {*numbers, *index})
    return TypedTable(names, len(names), numbers, texts, index, columns)


def _sheet_lines(path: Path, sheet: str | None) -> Iterator[str]:
    """A sheet has titles, notes and totals as a text file does, so it is read as one."""
    calamine = require("python_calamine", extra="excel")
    with path.open("rb") as file:
        try:
            book = calamine.load_workbook(file)
            titles = [title for title in book.sheet_names if sheet in (None, title)]
            sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in titles]
        except calamine.CalamineError as error:
            raise ValueError(f"the file cannot be read as a workbook: {error}") from None
    tables = [found.to_python(skip_empty_area=False) for found in sheets]
    tables = [rows for rows in tables if len(tables) == 1 or float in map(type, chain.from_iterable(rows))]
    if len(tables) != 1:
        known = describe(", ".join(book.sheet_names))
        raise ValueError(f"choose a sheet of numbers with --sheet; the workbook has {known}")
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_as_text, row) for row in tables[0])
    text.seek(0)
    return text
