"""What could be misread is read rightly, or refused with its cause and the option that settles it."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.cli.test_reading import FRAME, SAVERS, SITES, saved, scratch  # noqa: F401
from wpca_sym._support.tables.delimited import Hints
from wpca_sym.cli.reading import read_data

HIDDEN = np.random.default_rng(1).random(FRAME.shape) < 0.1


@pytest.mark.parametrize("value", [-999, -200, -7999, 9999.9])
@pytest.mark.parametrize("name", [*SAVERS, "data.npy"])
def test_a_fill_value_must_be_declared_or_kept(value, name):
    frame, path = FRAME.mask(HIDDEN, value), Path(name)
    np.save(name, frame) if name == "data.npy" else saved(frame, name)
    with pytest.raises(ValueError, match=f"{value} repeats far outside .*--missing-value={value}"):
        read_data(path)
    assert_array_equal(read_data(path, Hints(missing=[str(value)])).samples, FRAME.mask(HIDDEN))
    assert_array_equal(read_data(path, keep_values=[value]).samples, frame)


def test_ordinary_extremes_are_not_fill_values():
    rng = np.random.default_rng(0)
    for cells in (
        FRAME.mask(HIDDEN, 0),
        FRAME.clip(-25, 905),
        rng.standard_t(2, (500, 40)).round(2),
        rng.negative_binomial(0.05, 0.2, (200, 500)),
        100 * rng.integers(0, 2, (60, 5)),
    ):
        assert_array_equal(read_data(saved(pd.DataFrame(cells).add_prefix("x"))).samples, cells)


@pytest.mark.parametrize(
    "values", [np.random.default_rng(0).integers(1, 90, 60).cumsum(), np.arange(60) * 5, np.arange(60) / 4]
)
def test_a_column_in_order_is_asked_about(values):
    frame = FRAME.assign(dose=values)
    with pytest.raises(ValueError, match=r"column 5 \(dose\) is in order .*--ignore 5 .*--keep 5"):
        read_data(saved(frame))
    assert_array_equal(read_data(saved(frame), keep=["dose"]).samples, frame)
    assert_array_equal(read_data(saved(frame), ignore=["5"]).samples, FRAME)


def test_saved_rows_can_be_matched_to_the_input(cli):
    names = ["007", "=1+1", *(f"s{row}" for row in range(58))]
    saved(FRAME.assign(name=names).reindex([*range(30), -1, *range(30, 60)]))
    done = cli("fit", "data.csv", "-k", 1, "--id", "name", "--save-scores", "scores.csv")
    assert "Empty lines skipped: 32." in done.out
    assert pd.read_csv("scores.csv").name.tolist() == ["007", "'=1+1", *names[2:]]
    done = cli("fit", "data.csv", "--ignore", "name", "--id", "line", "--save-denoised", "x.csv", "--json")
    assert json.loads(done.out)["skipped_lines"] == [32]
    assert pd.read_csv("x.csv").line.tolist() == [*range(2, 32), *range(33, 63)]


def test_options_settle_an_ambiguous_file(cli):
    Path("data.txt").write_text("1:2:3\nx:y:z\n1.250:2:-\n7:3,5:1\n2:9:4\n5:1:3\n")
    hints = Hints(separator=":", decimal=",", skip_rows=1, missing=["-"])
    expected = [[1250, 2, np.nan], [7, 3.5, 1], [2, 9, 4], [5, 1, 3]]
    assert_array_equal(read_data(Path("data.txt"), hints).samples, expected)
    options = ["--separator", ":", "--decimal", ",", "--skip-rows", 1]
    assert "line 3, column 3 (z): '-' is not a number" in cli("fit", "data.txt", *options).err
    assert "--separator must be" in cli("fit", "data.txt", "--separator", "ab").err
    assert "--decimal must be" in cli("fit", "data.txt", "--decimal", ";").err


def test_a_null_category_is_named():
    frame = FRAME.assign(site=pd.Categorical([*SITES[:7], None, *SITES[8:]]))
    with pytest.raises(ValueError, match=r"row 8, column 5 \(site\): the value is missing"):
        read_data(saved(frame, "data.parquet"), noise_groups="site")


@pytest.mark.parametrize(
    "values",
    [[[1.5, 2]] * 60, pd.date_range("2020", periods=60, tz="UTC"), pd.to_timedelta(range(60), unit="s")],
)
def test_a_list_or_time_column_is_named(values):
    path = saved(FRAME.assign(extra=values), "data.parquet")
    with pytest.raises(ValueError, match=r"row 1, column 5 \(extra\): .* is not a number.*--ignore"):
        read_data(path)
    assert_array_equal(read_data(path, ignore=["extra"]).samples, FRAME)


def test_a_partitioned_folder_is_read():
    FRAME.assign(site=SITES).to_parquet("parts", partition_cols=["site"])
    data = read_data(Path("parts"), noise_groups="site")
    for group, label in enumerate(data.labels):
        assert_array_equal(data.samples[data.noise_groups == group], FRAME[label == SITES])
    assert len(data.samples) == 60


def test_a_formula_with_no_saved_value_is_named():
    path = saved(FRAME.assign(e=[*FRAME.a[:59], "=A61*2"]), "data.xlsx")
    with pytest.raises(ValueError, match=r"line 61, column 5 \(e\): .* is a formula with no saved value"):
        read_data(path)
    assert_array_equal(read_data(path, ignore=["e"]).samples, FRAME)


def test_merged_labels_are_filled_and_hidden_sheets_passed_over():
    book = openpyxl.load_workbook(saved(FRAME.assign(site=["lab"] * 20 + ["field"] * 40), "data.xlsx"))
    book.active.merge_cells("E2:E21")
    book.active.merge_cells("E22:E61")
    hidden = book.create_sheet("old")
    hidden.append([1.5, 2.5])
    hidden.sheet_state = "hidden"
    book.save("data.xlsx")
    data = read_data(Path("data.xlsx"), noise_groups="site")
    assert_array_equal(data.samples, FRAME)
    assert data.noise_groups.tolist() == [0] * 20 + [1] * 40


@pytest.mark.parametrize("lower", [[0, 1], [0.5, 2.5], [450, 520]])
@pytest.mark.parametrize("index", [False, True])
def test_a_second_header_of_numbers_is_named(lower, index):
    path = saved(FRAME.set_axis(pd.MultiIndex.from_product([["u", "v"], lower]), axis=1), index=index)
    with pytest.raises(ValueError, match=r"line 2 looks like .* a second row of column names"):
        read_data(path)
    assert_array_equal(read_data(path, Hints(header=False, skip_rows=2)).samples, FRAME)


def test_a_row_of_units_is_named():
    header, body = FRAME.assign(site=SITES).to_csv(index=False).split("\n", 1)
    Path("data.csv").write_text(f"{header}\nhPa,%,mV,K,\n{body}")
    with pytest.raises(ValueError, match="line 2 looks like a row of units"):
        read_data(Path("data.csv"), noise_groups="site")


def test_every_empty_column_is_named():
    with pytest.raises(ValueError, match=r"columns 2 \(b\), 4 \(d\) are empty; use --ignore 2,4"):
        read_data(saved(FRAME.assign(b=np.nan, d=np.nan)))


def test_only_reading_a_table_imports_pandas():
    script = (
        "import sys, wpca_sym.cli.reading, wpca_sym.testing.files.results; print('pandas' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True, cwd=Path(__file__).parents[2])
        == "False\n"
    )


def test_numbered_partitions_are_labels():
    FRAME.assign(batch=[3, 8] * 30).to_parquet("parts", partition_cols=["batch"])
    with pytest.raises(ValueError, match=r"column 5 \(batch\): '3' is not stored as a number"):
        read_data(Path("parts"))
    assert read_data(Path("parts"), noise_groups="batch").labels == ["3", "8"]


@pytest.mark.parametrize(("first", "expected"), [("1,2,3,4,5", [1, 2, 3, 4, 5]), ("?,?,?,?,?", [np.nan] * 5)])
def test_an_odd_first_sample_is_no_second_header(first, expected):
    Path("data.csv").write_text(f"a,b,c,d,e\n{first}\n4,1,5,2,2\n3,3,1,5,4\n2,5,4,1,3\n")
    assert_array_equal(read_data(Path("data.csv"), Hints(missing=["?"])).samples[0], expected)
