"""The one reader of delimited text, as spreadsheets and other languages save it."""

from wpca_sym.tables.cells import name_key, read_number, read_plain_numbers
from wpca_sym.tables.table import Table, read_lines, read_table

__all__ = ["Table", "name_key", "read_lines", "read_number", "read_plain_numbers", "read_table"]
