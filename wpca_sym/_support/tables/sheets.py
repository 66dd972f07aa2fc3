"""A workbook's sheet as lines of text. It has titles, notes and totals as a text file does."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree

from wpca_sym._support.extras import require
from wpca_sym._support.scalars import describe
from wpca_sym._support.tables.cells import FORMULA, as_text

_FORMULA_CELL = re.compile(r'<c r="([A-Z]+)(\d+)"([^>]*)><f\b[^>]*>(?:[^<]*</f>)?(?:<v>([^<]*))?')


def sheet_lines(path: Path, sheet: str | None) -> Iterator[str]:
    """The sheet of this name, or the only visible one that holds numbers."""
    calamine = require("python_calamine", extra="excel")
    with path.open("rb") as file:
        try:
            book = calamine.load_workbook(file)
            visible = [s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible]
            titles = visible if sheet is None else {sheet} & set(book.sheet_names)
            sheets = [book.get_sheet_by_name(title, load_merged_cells=True) for title in titles]
        except calamine.CalamineError as error:
            raise ValueError(f"the file cannot be read as a workbook: {error}") from None
    tables = [(found, found.to_python(skip_empty_area=False)) for found in sheets]
    if len(tables) > 1:
        tables = [(found, rows) for found, rows in tables if {int, float} & set(map(type, chain(*rows)))]
    if len(tables) != 1:
        known = describe(", ".join(book.sheet_names))
        raise ValueError(f"choose a sheet of numbers with --sheet; the workbook has {known}")
    found, rows = tables[0]
    for row, column in _unsaved_formulas(path, found.name):
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = FORMULA
    for (top, left), (bottom, _) in found.merged_cell_ranges or ():
        for cells in rows[top + 1 : bottom + 1]:
            cells[left : left + 1] = rows[top][left : left + 1]
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(as_text, row) for row in rows)
    return io.StringIO(text.getvalue(), newline=None)


def _unsaved_formulas(path: Path, sheet: str) -> Iterator[tuple[int, int]]:
    """The row and column of each. Calamine shows only values, so this looks in the XML of an .xlsx file."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        book = archive.read("xl/workbook.xml")
        entry = next(
            s for s in ElementTree.fromstring(book).iterfind(".//{*}sheet") if s.get("name") == sheet
        )
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}").decode(errors="replace")
    formulas = _FORMULA_CELL.findall(xml)
    # Some writers save 0 for every formula, and ask for them to be calculated on opening.
    are_stand_ins = b'fullCalcOnLoad="1"' in book and {value for *_, value in formulas} <= {"", "0"}
    for letters, row, attributes, value in formulas:
        is_saved = value or 't="str"' in attributes  # a formula may give empty text
        if are_stand_ins or not is_saved:
            column = sum((ord(letter) - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))
            yield int(row) - 1, column - 1
