"""The one reader of delimited text, as spreadsheets and other languages save it."""

from wpca_sym._support.tables.cells import MISSING, BadCell, name_key, read_numbers, read_values
from wpca_sym._support.tables.records import naming, open_lines, peek, single_spaced
from wpca_sym._support.tables.table import Rows, Table, read_table

__all__ = [
    "MISSING",
    "BadCell",
    "Rows",
    "Table",
    "name_key",
    "naming",
    "open_lines",
    "peek",
    "read_numbers",
    "read_table",
    "read_values",
    "single_spaced",
]
