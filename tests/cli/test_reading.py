"""A file gives the measurements that were saved in it, or a message that names the cause."""

import gzip
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from wpca_sym._support.tables.delimited import Hints
from wpca_sym.cli.reading import read_data, read_variances

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal([900, 50, 0, -20], 8, (60, 4)).round(2), columns=list("abcd"))
GAPPY = FRAME.mask(RNG.random(FRAME.shape) < 0.4)
GAPPY.iloc[[0, -1], 1], GAPPY.iloc[20] = 1.5, np.nan
VARIANCES = pd.DataFrame(RNG.uniform(1, 9, FRAME.shape).round(2), columns=FRAME.columns)
SITES = RNG.choice(["lab", "field"], 60)
SAVERS = {
    "data.csv": pd.DataFrame.to_csv,
    "data.CSV.GZ": pd.DataFrame.to_csv,
    "data.parquet": pd.DataFrame.to_parquet,
    "data.xlsx": pd.DataFrame.to_excel,
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(frame, name="data.csv", index=False, **options):
    SAVERS.get(name, pd.DataFrame.to_csv)(frame, name, index=index, **options)
    return Path(name)


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("index", [False, True])
def test_every_format_gives_the_same_samples(name, index):
    frame = GAPPY.assign(site=SITES).set_axis(RNG.permutation(1000)[:60])
    data = read_data(saved(frame, name, index), noise_groups="Site")
    assert_array_equal(data.samples, GAPPY)
    assert (data.names, np.take(data.labels, data.noise_groups).tolist()) == (list("abcd"), SITES.tolist())
    assert sorted(reason for _, reason in data.left_out) == ["index"] * index + ["noise groups"]


@pytest.mark.parametrize("missing", ["", "NaN", "nan", "NA", "#N/A", "null"])
@pytest.mark.parametrize("form", [{}, {"header": False}, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_missing_cells_keep_their_places(missing, form):
    assert_array_equal(read_data(saved(GAPPY, na_rep=missing, **form)).samples, GAPPY)


def test_a_first_row_with_nothing_in_it_is_not_the_header():
    frame = GAPPY.iloc[20:].rename(index="s{}".format)
    assert_array_equal(read_data(saved(frame, index=True, na_rep="NA")).samples, frame)


def test_an_empty_row_in_complete_data_is_a_spacer():
    assert_array_equal(read_data(saved(FRAME.reindex([*range(30), -1, *range(30, 60)]))).samples, FRAME)


def test_an_array_with_gaps_stays_on_the_disk():
    np.save("data.npy", GAPPY.to_numpy(np.float32))
    samples = read_data(Path("data.npy"), ignore=["1"]).samples
    assert isinstance(samples, np.memmap)
    assert_array_equal(samples, GAPPY.to_numpy(np.float32)[:, 1:], strict=True)


def test_nullable_parquet_columns():
    frame = GAPPY.round().astype({"a": "Int64", "b": "Float32"})
    assert_array_equal(read_data(saved(frame, "data.parquet")).samples, GAPPY.round())


COUNTERS = {
    "n": np.arange(60),
    "countdown": np.arange(60, 0, -1),
    "seconds": np.arange(60) / 10,
    "trial": np.arange(60) % 10,
    "shuffled": RNG.permutation(60) + 1,
    "filtered": np.sort(RNG.permutation(70)[:60]),
    "PatientId": RNG.integers(10**8, size=60),
}


@pytest.mark.parametrize("name", COUNTERS)
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_column_that_numbers_the_rows_is_left_out_unless_it_is_kept(name, place):
    frame = FRAME.copy()
    frame.insert(place, name, COUNTERS[name])
    data = read_data(saved(frame))
    assert_array_equal(data.samples, FRAME)
    assert (data.names, data.left_out) == (list("abcd"), [(name, "numbers the rows")])
    assert_array_equal(read_data(saved(frame), keep=[name]).samples, frame)


@pytest.mark.parametrize("rows", [5, 12, 30, 200])
def test_coarse_or_sorted_measurements_are_not_bookkeeping(rows):
    rng = np.random.default_rng(rows)
    counts = rng.poisson(np.geomspace(0.1, 1e4, 300), (rows, 300))
    for cells in counts, np.sort(counts, axis=0), rng.integers(1, 6, (rows, 3)):
        frame = pd.DataFrame(cells).add_prefix("lipid").add_suffix("_acid")
        assert_array_equal(read_data(saved(frame)).samples, cells)


def test_every_level_of_an_unnamed_index_is_left_out():
    levels = FRAME.set_axis(pd.MultiIndex.from_product([range(0, 600, 100), range(10)]))
    assert_array_equal(read_data(saved(levels, index=True)).samples, FRAME)
    again = pd.read_csv("data.csv")
    assert_array_equal(read_data(saved(again, index=True)).samples, FRAME)


@pytest.mark.parametrize(
    ("summary", "index"),
    [
        (FRAME.agg(["mean", "std"]).round(2), False),
        (FRAME.agg(["sum", "max"]), False),
        (FRAME.describe(), True),
        (FRAME.agg(["std"]).set_axis(["Streuung"]), True),
    ],
)
@pytest.mark.parametrize("name", ["data.csv", "data.xlsx"])
def test_rows_of_statistics_are_refused(summary, index, name):
    with pytest.raises(ValueError, match=r"line 62 is (a row of totals|the mean|the sum)"):
        read_data(saved(pd.concat([FRAME, summary]), name, index))


def test_a_nearly_empty_column_is_not_dropped_in_silence():
    frame = FRAME.assign(**{"": [np.nan] * 57 + [7, np.nan, np.nan]})
    frame = pd.concat([FRAME] * 20 + [frame], ignore_index=True)
    assert_array_equal(read_data(saved(frame, header=False)).samples, frame)
    with pytest.raises(ValueError, match=r"line 1259, column 5: .* mostly empty"):
        read_data(saved(frame))


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (FRAME.assign(b=np.nan), {}, r"column 2 \(b\) is empty"),
        (FRAME.assign(b=np.inf), {}, r"column 2 \(b\): 'inf' is not finite"),
        (FRAME.assign(b="5 kg"), {}, r"column 2 \(b\): '5 kg' is not .*save measurements as plain numbers"),
        (FRAME.assign(v=GAPPY.b.abs()), {"noise_variance": "v"}, r"column 5 \(v\): the value is missing"),
        (FRAME.assign(g=[None, *SITES[1:]]), {"noise_groups": "g"}, r"column 5 \(g\): the value is missing"),
        (FRAME.iloc[:0], {}, "no rows of numbers"),
    ],
)
@pytest.mark.parametrize("name", SAVERS)
def test_bad_cells(frame, options, message, name):
    with pytest.raises(ValueError, match=message):
        read_data(saved(frame, name), **options)


@pytest.mark.parametrize("options", [{}, {"noise_groups": "Größe"}])
def test_another_encoding_is_named(options):
    with pytest.raises(ValueError, match="encoding is not UTF-8"):
        read_data(saved(FRAME.assign(Größe=SITES), encoding="cp1252"), **options)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.h5", b"\x89HDF\r\n\x1a\n\0", "HDF5 files are not read; save it as CSV"),
        ("a.npz", b"PK\3\4\0", "NumPy .npz files are not read"),
        ("a.mat", b"MATLAB 5.0\0", "MATLAB .mat files are not read"),
        ("a.csv", "a,b".encode("utf-16"), "not UTF-8 text"),
        ("a.csv.gz", gzip.compress(FRAME.to_csv().encode())[:-30], "not a whole gzip file"),
        ("a.csv.gz", b"a,b\n1,2\n", "not a whole gzip file"),
        ("a.parquet", b"a,b\n1,2\n", "cannot be read as Parquet"),
        ("a.xlsx", b"a,b\n1,2\n", "cannot be read as a workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(ValueError, match=f"^{name}: .*{message}"):
        read_data(Path(name))


@pytest.mark.parametrize(
    ("ending", "module", "extra"), [("pq", "pyarrow", "parquet"), ("xls", "python_calamine", "excel")]
)
def test_a_missing_extra_is_named(monkeypatch, ending, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModuleNotFoundError, match=rf"\[{extra}\]"):
        read_data(Path(f"data.{ending}"))


def test_a_sheet_of_notes_is_passed_over():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"Notes": ["Measured in May"]}).to_excel(book, sheet_name="Read me", index=False)
        FRAME.to_excel(book)
    assert_array_equal(read_data(Path("book.xlsx")).samples, FRAME)


def test_one_of_several_sheets_must_be_chosen():
    with pd.ExcelWriter("book.xlsx") as book:
        VARIANCES.to_excel(book, sheet_name="errors")
        FRAME.to_excel(book, sheet_name="values", startrow=3, startcol=2)
    with pytest.raises(ValueError, match="--sheet; the workbook has 'errors, values'"):
        read_data(Path("book.xlsx"))
    assert_array_equal(read_data(Path("book.xlsx"), Hints(sheet="values")).samples, FRAME)


@pytest.mark.parametrize(
    "arrange",
    [
        lambda frame: saved(frame, "v.csv"),
        lambda frame: saved(frame[list("cadb")].assign(site=SITES), "v.csv", index=True),
        lambda frame: saved(frame.add_suffix("_var").reset_index(names="n"), "v.csv"),
        lambda frame: saved(frame[list("cadb")].rename(columns=str.upper), "v.csv"),
        lambda frame: saved(frame, "v.csv", header=False),
        lambda frame: saved(frame, "data.parquet"),
        lambda frame: saved(frame, "data.xlsx"),
        lambda frame: np.save("v.npy", frame) or Path("v.npy"),
    ],
)
def test_a_file_of_variances_lines_up_with_the_samples(arrange):
    data = read_data(saved(GAPPY.reset_index(names="n")))
    variances = VARIANCES.where(GAPPY.notna())
    variances.iloc[5, 2] = np.inf
    assert_array_equal(read_variances(arrange(variances), data), variances.fillna(np.inf))


@pytest.mark.parametrize(
    ("variances", "message"),
    [
        (VARIANCES.iloc[1:], "60 × 4 cells, but it has 59 × 4"),
        (VARIANCES.iloc[:, :3], "60 × 4 cells, but it has 60 × 3"),
        (VARIANCES.set_axis(list("bacx"), axis=1), "in another order"),
        (VARIANCES.assign(c=-1), r"line 2, column 3 \(c\): '-1' is negative"),
        (VARIANCES.assign(c=[1, None] * 30), r"line 3, column 3 \(c\): the value is missing, but its sample"),
    ],
)
def test_bad_variances(variances, message):
    with pytest.raises(ValueError, match=f"^v.csv: .*{message}"):
        read_variances(saved(variances, "v.csv"), read_data(saved(FRAME)))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("site,x,y\na,1,5\nb,2,3\nAverage,1.5,4\n", 4),
        ("site,x,y\na,1,5\nb,2,3\nTotal,3,8\n", 4),
        ("a,2\n" * 60_000 + "Total,2\n", 60001),
    ],
    ids=["average", "total", "long"],
)
def test_a_summary_is_known_by_its_label(text, line):
    Path("data.csv").write_text(text)
    with pytest.raises(ValueError, match=f"line {line} is a row of totals or means"):
        read_data(Path("data.csv"))
