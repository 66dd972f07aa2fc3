"""Delimited files, as programs and spreadsheets save them, give the same numbers or a located error."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wpca_sym._support.tables.delimited import Hints, read_delimited
from wpca_sym._support.tables.formats import read_table
from wpca_sym._support.tables.records import cut, is_blank, read_records

VALUES = [[1.5, -2, 3e-7], [4, 5.25, 6], [7.125, 8, 9]]
LABELS = ["a", "b c", "a"]


@pytest.fixture
def table(tmp_path):
    def save_and_open(content, progress=None, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, Hints(**options), progress)

    return save_and_open


def contents(table):
    others = {*table.text_columns, *table.index_columns, *table.blank_columns}
    numbers = table.matrix([at for at in range(table.width) if at not in others])
    return numbers.tolist(), list(map(table.texts, table.text_columns))


def lines(table):
    return table.lines.tolist()


def as_text(cells, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in cells)


CLEAN = "site,x,y,z\na,1.5,-2,3e-7\nb c,4,5.25,6\na,7.125,8,9\n"
BODY = CLEAN.split("\n", 1)[1]
LABELLED = {
    "clean": CLEAN,
    "no header": BODY,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace("b c", '"b c"').replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and no header": BODY.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace("b c", '"b c"').replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'site,x,y,z\na,"1,5",-2,3e-7\nb c,4,"5,25",6\na,"7,125",8,9\n',
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "quotes after spaces": CLEAN.replace("b c", '"b c"').replace("\n", "\n ").replace(",", ", "),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Survey,,,\n,,,\n" + CLEAN,
    "title and no header": "Survey\n" + BODY,
    "details": "Exported,2024\n" + CLEAN,
    "comments": "# saved 1, 2, 3, 4\n" + CLEAN,
    "comments anywhere": "#\n%run 1, day 2\n" + CLEAN.replace("\nb", "\n  #b,1\n# b,1,2,3\nb") + "#end",
    "comments between spaces": "#a b c d\n" + BODY.replace("b c", '%x\n"b c"').replace(",", " ") + "%\n",
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\nb", "\n\n  \nb") + ",,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "typeset minus": CLEAN.replace("-2", "−2"),
    "names that mean missing": "site,Na,K,none\n" + BODY,
    "numbered columns": "site,0,1,2\n" + BODY,
}


@pytest.mark.parametrize("form", LABELLED)
def test_every_form_gives_the_same_table(table, form):
    assert contents(table(LABELLED[form])) == (VALUES, [LABELS])


def test_floats_round_trip_across_blocks(table):
    values = (np.random.default_rng(0).normal(size=(900, 250)) * 10.0 ** np.arange(-125, 125)).tolist()
    text, calls = as_text(values, " "), []
    found = table(text, progress=lambda *call: calls.append(call))
    assert (found.header, contents(found)) == (None, (values, []))
    assert calls[0] < calls[-1] == (len(text), len(text))


@pytest.mark.parametrize(
    "text",
    [
        ",0,1,2\n0,1.5,2,3\n1,4,5,7\n",
        ",x,y,z\na,1.5,2,3\nb,4,5,7\n",
        "Unnamed: 0,x,y,z\n0,1.5,2,3\n1,4,5,7\n",
        '"x" "y" "z"\n"1" 1.5 2 3\n"2" 4 5 7\n',
        '"x" "y" "z"\n"17" 1.5 2 3\n"4" 4 5 7\n',
        " x y z\n0 1.5 2 3\n1 4 5 7\n",
    ],
)
def test_an_unnamed_index_is_not_data(table, text):
    assert contents(table(text)) == ([[1.5, 2, 3], [4, 5, 7]], [])


@pytest.mark.parametrize("labels", [["2024_01", "2024_02", "2024_01"], ["一", "二", "一"], ["Ⅰ", "Ⅱ", "Ⅰ"]])
def test_labels_that_python_could_take_for_numbers_stay_labels(table, labels):
    assert contents(table(as_text([label, *row] for label, row in zip(labels, VALUES, strict=True)))) == (
        VALUES,
        [labels],
    )


def test_small_whole_numbers_in_the_first_row_are_data(table):
    assert contents(table("0,1,2\n5,3,8\n1,1,4\n"))[0][0] == [0, 1, 2]


def test_numbers_as_names_are_not_guessed_at(table):
    text = "site,400,410,420,430,440\na,1,5,2,4,3\nb,2,2,7,1,0\n"
    with pytest.raises(ValueError, match="could be column names or data"):
        table(text)
    assert lines(table(text, header=True)) == lines(table(text, names=["Site"])) == [2, 3]
    assert lines(table(text, header=False)) == [1, 2, 3]


@pytest.mark.parametrize("top", ["site,400,410,420\n", ",2019,2020,2021\n", "Spectra, run A,,\nsite,7,8,9\n"])
def test_a_few_whole_numbers_above_fractions_are_not_taken_for_a_sample(table, top):
    with pytest.raises(ValueError, match="could be column names or data"):
        table(top + BODY)
    assert contents(table(top + BODY, header=True))[0] == VALUES


def test_a_comment_that_mentions_a_column_is_not_the_header(table):
    found = table("# sorted by site\n" + LABELLED["spaces"], names=["site"])
    assert contents(found) == (VALUES, [LABELS])


def test_three_decimals_between_semicolons_are_decimals(table):
    assert contents(table("x;y\n1.250;2\n3.500;4\n"))[0] == [[1.25, 2], [3.5, 4]]


@pytest.mark.parametrize("axis", [range(4000, 3950, -10), np.geomspace(400, 700, 12).round(1)])
def test_a_falling_or_uneven_axis_is_not_taken_for_a_sample(table, axis):
    samples = np.random.default_rng(0).random((5, len(axis)))
    with pytest.raises(ValueError, match="could be column names or data"):
        table(as_text([axis, *samples]))
    assert lines(table(as_text(samples.cumsum(axis=1)))) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("separator", [",", " "])
def test_a_commented_header_is_found_by_name(table, separator):
    found = table("# saved today\n# " + as_text([["x", "y", "noise"], *VALUES], separator), names=["noise"])
    assert (found.column("noise"), contents(found)) == (2, (VALUES, []))


def test_labels_keep_quotes_line_breaks_and_other_encodings_apart(table):
    text = b'x,label\n1,"two\n\nlines"\n2,5" disk\n3,caf\xe9\n4,caf\xe8\n5,#1\n'
    assert contents(table(text))[1] == [["two\n\nlines", '5" disk', "caf\\xe9", "caf\\xe8", "#1"]]
    assert lines(table(text)) == [2, 5, 6, 7, 8]


def test_decimal_commas_in_every_cell_are_not_separators(table):
    assert contents(table("1,5 2,5\n3,5 4,25\n")) == ([[1.5, 2.5], [3.5, 4.25]], [])
    assert contents(table('1,5 "a\nb"\n3,5 c\n')) == ([[1.5], [3.5]], [["a\nb", "c"]])
    assert contents(table("1,5\n3,4\n")) == ([[1, 5], [3, 4]], [])


@pytest.mark.parametrize("top", ["", "#,x\n", "% of run,x\n"])
def test_a_row_may_start_as_a_comment_does(table, top):
    assert contents(table(top + "#1,1.5\n#2,2.5\n%,4\n")) == ([[1.5], [2.5], [4]], [["#1", "#2", "%"]])


@pytest.mark.parametrize("cell", ['"1,211.5"', "1.211,5", "1'211.5", "1\u202f211,5"])
def test_thousands_are_read_where_the_decimal_mark_shows_them(table, cell):
    assert contents(table(f"x;y\n{cell};2\n987;3\n"))[0] == [[1211.5, 2], [987, 3]]


def test_na_can_be_a_label(table):
    assert contents(table("region,x\nNA,1\nNA,2\nEU,3\n"))[1] == [["NA", "NA", "EU"]]


def test_columns_are_found_by_name_or_number(table):
    found = table("Noise Variance,x,X,y,y\n1,2,3,4,5\n")
    assert [found.column(name) for name in ("noise_variance", "x", "X", "4")] == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="columns 4 and 5 are both named y"):
        found.column("y")
    with pytest.raises(ValueError, match="has no column 'z'; its columns are 'Noise Variance, x"):
        found.column("z")


def test_missing_numbers_are_read_as_nan(table):
    found = table("a,b,c,d,e,f,g\n1,7,3,9,2,2,4\nNA,, ,#N/A,-nan(ind),null,NULL\n")
    assert np.isnan(contents(found)[0][1]).all()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            CLEAN.replace("\nb", "\n\nb").replace("5.25", "5 kg"),
            r"line 4, column 3 \(y\): '5 kg' is not a number",
        ),
        (BODY.replace("1.5", "x"), "line 1, column 2: 'x' is not a number"),
        (CLEAN.replace("5.25", '"5,250"'), "line 3, column 3 .*thousands separator"),
        ("x;y\n1,5;2\n1.250;3\n", "line 3, column 1 .*thousands separator"),
        (CLEAN.replace("5.25", "5,25"), "line 3 has 5 cells, but the header has 4"),
        (CLEAN.replace(",5.25", ""), "line 3 has 3 cells, but the header has 4"),
        ("1,2\n3,4,5\n6,7,8\n", "line 2 has 3 cells, but the first row has 2"),
        (CLEAN.replace("b c", '"b c'), "the quote on line 3 is never closed"),
        ('x,y,site\n1,2,a\n3,4,"\n5,6,"\n7,8,b\n', "the quote on line 3 .* takes in the rows below"),
        ('x\tnote\n1\t"5\\""\n2\t"b"\n3\t"c"\n', "the quote on line 2 .* takes in the rows below"),
        ("x;y\n987;2\n1.250;3\n", "line 3, column 1 .*thousands separator"),
        ("1,2\n" * 60_000 + '"3,4\n', "the quote on line 60001 is never closed"),
        (CLEAN.replace("5.25", "一"), "line 3, column 3 .*'一' is not a number"),
        (CLEAN.replace("5.25", "5_25"), "line 3, column 3 .*'5_25' is not a number"),
        ("site,x,y,z\n", "no rows of numbers"),
        ("\n\n", "the file is empty"),
        (CLEAN.encode("utf-16"), "not UTF-8 text"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_errors_say_what_and_where(table, content, message):
    with pytest.raises(ValueError, match=message):
        contents(table(content))


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_plain_numbers_are_rounded_correctly(table, separator):
    rng = np.random.default_rng(0)
    numbers = rng.integers(0, 2**63 - 2**52, 3000).view(np.float64) * rng.choice([-1, 1], 3000)
    texts = [
        f"{number:.{digits}e}" for number, digits in zip(numbers, rng.integers(12, 25, 3000), strict=True)
    ]
    texts[:3] = "9007199254740993", "123456789012345678901234567890", "2.4703282292062328e-324"
    values, _ = contents(table(as_text(np.reshape(texts, (-1, 3)), separator)))
    assert np.ravel(values).tolist() == list(map(float, texts))


@pytest.mark.parametrize("word", ["true", "[1]", "{}"])
def test_the_words_of_json_are_not_numbers(table, word):
    with pytest.raises(ValueError, match="line 501, column 2"):
        contents(table("1,2\n" * 500 + f"3,{word}\n" + "1,2\n" * 500))


@pytest.mark.parametrize("label_at", [0, 1, 3])
@pytest.mark.parametrize(
    ("cell", "value"),
    [("", np.nan), (" NA", np.nan), ("+.5", 0.5), ('"2.5"', 2.5), ("−7", -7), ("1e999", np.inf)],
)
def test_one_unusual_cell_far_down_leaves_the_others_as_they_are(table, label_at, cell, value):
    values = np.random.default_rng(0).normal(size=(6000, 3))
    rows, labels = values.tolist(), ["a", "b"] * 3000
    rows[3000][2], values[3000, 2] = cell, value
    text = as_text([*row[:label_at], x, *row[label_at:]] for row, x in zip(rows, labels, strict=True))
    numbers, texts = contents(table(text))
    np.testing.assert_array_equal(numbers, values)
    assert texts == [labels]


@given(st.text('a1 ,;""\n', max_size=30))
def test_records_are_those_of_the_csv_module(text):
    lines = io.StringIO(f"{text}\nend\n").readlines()
    if any(is_blank(line) and '"' in line for line in lines):  # a line of quotes alone counts as empty
        return
    rows = list(csv.reader(lines, skipinitialspace=True))
    takes_in_a_row = any("\n" in cell and cell.count(",") >= len(row) - 1 > 0 for row in rows for cell in row)
    expected = [[cell.strip() for cell in cells] for cells in rows]
    expected = [cells for cells in expected if not is_blank("".join(cells))]
    try:
        found = [[cell.strip() for cell in cut(record, ",")] for _, record, _ in read_records(lines, ",")]
    except ValueError:
        assert expected[-1] != ["end"] or takes_in_a_row
    else:
        assert [cells for cells in found if not is_blank("".join(cells))] == expected
        assert expected[-1] == ["end"]
        assert [width for _, _, width in read_records(lines, ",")] == list(map(len, found))
        assert not takes_in_a_row


@given(st.text("0129-+.,eE_ []tf", max_size=6), st.sampled_from(",;"), st.booleans())
def test_a_cell_reads_the_same_whatever_its_neighbours(cell, separator, decimal_comma):
    """pandas reads a column of numerals, and we read one that has a typeset minus in it."""

    def outcome(neighbour):
        rows = [["x", "y"], [1, 2], [1, f'"{cell}"'], [1, neighbour]]
        hints = Hints(separator=separator, decimal=".,"[decimal_comma], names=["x"])
        try:
            found = next(read_delimited(io.StringIO(as_text(rows, separator)), hints))
            return np.nan_to_num(found.numbers(1), nan=7).tolist()
        except ValueError as problem:
            return str(problem)

    assert outcome("-1") == outcome("−1")
