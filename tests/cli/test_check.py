"""`wpca-sym vectors` and `wpca-sym check`, on files as other programs save them."""

import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests import reference
from tests.testing.limits.implementations import by_distance, in_own_type
from wpca_sym import testing
from wpca_sym.results import OUTPUTS
from wpca_sym.testing.files import columns

STORED = Path(__file__).parent / "stored_vectors"
INPUTS = ("samples_per_dimension", "proportions", "noise_variances", "signal_variance", "weights")
LISTS = ("proportions", "noise_variances", "weights")
RESULTS = (*OUTPUTS, "above_threshold")


def inputs_of(row):
    return {
        name: np.array(row[name].split(), float) if name in LISTS else float(row[name]) for name in INPUTS
    }


def as_csv(rows):
    return "".join(",".join(map(str, cells)) + "\n" for cells in [rows[0], *(row.values() for row in rows)])


@pytest.fixture(scope="module")
def blank():
    text = io.StringIO()
    testing.write_vectors(text, cases_per_region=8)
    return list(csv.DictReader(text.getvalue().splitlines()))


def filled(rows, **options):
    return [
        row | {name: float(x) for name, x in by_distance(**inputs_of(row), **options).items()} for row in rows
    ]


@pytest.fixture
def rows(blank):
    return filled(blank)


@pytest.fixture
def check(cli, tmp_path):
    def save_and_check(content, *options):
        path = tmp_path / "results.txt"
        path.write_text(
            content if isinstance(content, str) else as_csv(content), encoding="utf-8", newline=""
        )
        return cli("check", path, *options)

    return save_and_check


def test_vectors_hold_true_values_for_their_own_inputs(blank):
    assert [row["region"] for row in blank[::8]] == list(testing.REGIONS)
    for row in blank:
        true = reference.predict(*inputs_of(row).values(), digits=20)
        assert row["expected_above_threshold"] == str(int(true["above_threshold"]))
        for name in OUTPUTS:
            assert float(row[f"expected_{name}"]) == pytest.approx(float(true[name]), rel=3e-16, abs=1e-25)
            assert (float(row[f"expected_{name}"]) == 0) == (true[name] == 0)
            assert row[name] == ""


def test_both_formats_hold_the_very_floats_of_check_implementation(cli, blank):
    calls = []
    testing.accuracy_report(lambda **inputs: calls.append(inputs), cases_per_region=8)
    records = map(json.loads, cli("vectors", "--cases-per-region", 8, "--format", "jsonl").out.splitlines())
    for call, row, record in zip(calls, blank, records, strict=True):
        assert list(record) == list(row)
        assert all(np.array_equal(call[name], inputs_of(row)[name]) for name in INPUTS)
        assert all(np.array_equal(call[name], record[name]) for name in INPUTS)


def test_vectors_options(cli, tmp_path):
    options = ["--regions", "Wide-Range", "--groups", "2", "--weights", "3,4", "--outputs", "beta"]
    assert cli("vectors", tmp_path / "a.JSONL", *options).err.startswith("Wrote 200 cases")
    records = list(map(json.loads, (tmp_path / "a.JSONL").read_text().splitlines()))
    assert list(records[0])[-3:] == ["weights", "expected_beta", "beta"]
    assert all(len(row["weights"]) == 2 and 3 <= min(row["weights"]) <= 4 for row in records)
    assert cli("vectors", *options, "--seed", 1).out != cli("vectors", *options).out


def test_vectors_never_replace_results_unasked(cli, tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("results")
    assert "may hold results" in cli("vectors", path).err
    assert cli("vectors", path, "--overwrite", "--cases-per-region", 0).status == 2
    assert path.read_text() == "results"
    assert cli("vectors", path, "--overwrite", "--cases-per-region", 1).status == 0


@pytest.mark.parametrize("name", ["results.csv", "results.jsonl"])
def test_stored_files_still_open(cli, name):
    """These two files are frozen: users keep such files, so every release must read them."""
    report = json.loads(cli("check", STORED / name, "--json").out)
    assert (report["passed"], report["cases"], len(report["rows"])) == (True, 13, 13 * len(RESULTS))


def rewritten(rows, names, change):
    return [row | {name: change(row[name]) for name in names} for row in rows]


def as_json_lines(rows, change=lambda value: value):
    records = ({**row, **{name: np.array(x).tolist() for name, x in inputs_of(row).items()}} for row in rows)
    return "".join(json.dumps({name: change(x) for name, x in record.items()}) + "\n" for record in records)


FORMS = {
    "plain": as_csv,
    "decimal commas": lambda rows: as_csv(rows).replace(",", ";").replace(".", ","),
    "decimal commas outside lists": lambda rows: re.sub(
        r"(?<=;)(\d+)\.(?=[^ ;]+(;|$))", r"\1,", as_csv(rows).replace(",", ";"), flags=re.MULTILINE
    ),
    "tabs, a BOM and CRLF": lambda rows: "\ufeff" + as_csv(rows).replace(",", "\t").replace("\n", "\r\n"),
    "quotes": lambda rows: re.sub(r"[^,\n]+", r'"\g<0>"', as_csv(rows)),
    "upper case": lambda rows: as_csv(rows).upper(),
    "names as words": lambda rows: as_csv(rows).replace("_", " "),
    "reversed, with a remark": lambda rows: as_csv(
        [dict(reversed(row.items()), note="x") for row in rows[::-1]]
    ),
    "a remark beside one row": lambda rows: as_csv(
        [row | {"": "see this" * (number == 100)} for number, row in enumerate(rows)]
    ),
    "flags as words": lambda rows: as_csv(
        rewritten(rows, ["above_threshold"], lambda x: str(bool(x)).upper())
    ),
    "loose lists": lambda rows: as_csv(rewritten(rows, LISTS, lambda cell: cell.replace(" ", "  "))),
    "no-break spaces": lambda rows: as_csv(rows).replace(" ", "\N{NO-BREAK SPACE}"),
    "wrong references": lambda rows: as_csv(rewritten(rows, ["expected_beta"], lambda _: "?")),
    "R's write.table": lambda rows: (
        " ".join(rows[0])
        + "\n"
        + "".join(
            " ".join(f'"{cell}"' for cell in [number, *row.values()]) + "\n"
            for number, row in enumerate(rows, 1)
        )
    ),
    "JSON Lines": as_json_lines,
    "JSON from R": lambda rows: as_json_lines(rows, lambda x: [x] if isinstance(x, float) else x),
    "JSON from MATLAB": lambda rows: as_json_lines(rows, lambda x: x[0] if np.shape(x) == (1,) else x),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_report(check, rows, form):
    done = check(FORMS[form](rows))
    assert done == check(rows)
    assert done.status == 0
    assert done.out.endswith("All 112 cases pass.\n")


@pytest.mark.parametrize("form", [as_csv, as_json_lines])
def test_the_report_does_not_depend_on_where_blocks_end(check, rows, monkeypatch, form):
    rows[70]["beta"] *= 2
    if form is as_json_lines:
        rows[:30] = [{name: x for name, x in row.items() if name != "alpha"} for row in rows[:30]]
    whole = check(form(rows[:-1]))
    monkeypatch.setattr(columns, "_BLOCK_ROWS", 16)
    monkeypatch.setattr(columns, "_PARSED_LINES", 8)
    assert check(form(rows[:-1])) == whole
    assert f"{2 if form is as_csv else 32} of 112 cases fail" in whole.out


def test_a_point_in_a_list_is_never_a_thousands_separator(check):
    header = ";".join([*INPUTS, "beta"])
    assert check(f"{header}\n0,5;0.5 0.5;1.125 1.125;1;1 1;1,625\n").status == 0


def test_a_file_needs_only_inputs_and_one_result(check):
    header = ",".join([*INPUTS, "component_recovery"])
    assert check(f"{header}\n1,0.2 0.8,1 4,16,1 0.25,0.84375\n").status == 0
    assert check(f"{header}\n1,0.2 0.8,1 4,16,1 0.25,0.84376\n").status == 1


def test_a_root_lost_in_its_pole_excuses_nothing(check):
    """With c = 1e-40 and λ = 1e21, β rounds to the pole, yet the recovery is well conditioned."""
    header = ",".join([*INPUTS, "component_recovery"])
    assert check(f"{header}\n1e-40,1,1,1e21,1,9.9e-20\n").status == 0
    assert check(f"{header}\n1e-40,1,1,1e21,1,9.8e-20\n").status == 1


def test_a_failure_names_the_worst_line_and_the_cause(check, blank, rows, tmp_path):
    rows[4]["beta"] *= 1.001
    rows[2]["beta"] *= 1.000001
    done = check(rows, "--plot", tmp_path / "errors.png")
    assert done.status == 1
    assert "Line 6, the worst in ordinary" in done.out
    assert f"beta: got {rows[4]['beta']}, expected {rows[4]['expected_beta']}" in done.out
    assert done.out.endswith("2 of 112 cases fail.\n")
    assert (tmp_path / "errors.png").stat().st_size
    assert check(rows, "--tolerance", 0.01).status == 0
    assert "Likely cause: samples_per_dimension is taken for d/n" in check(filled(blank, bug="d/n")).out


@pytest.mark.parametrize("cell", ["", "NA", "NaN", "-nan", "#N/A"])
@pytest.mark.parametrize("name", ["component_recovery", "above_threshold"])
def test_a_missing_result_fails_even_at_a_tie(check, rows, name, cell):
    rows[33][name] = cell
    report = json.loads(check(rows, "--json").out)
    assert (report["failures"], report["worst"][0]["region"]) == (1, "on_threshold")
    assert report["notes"] == [f"{name} is missing or NaN in 1 of the rows, first on line 35."]


def test_empty_columns_and_lost_rows_fail(check, blank, rows):
    without_alpha = rewritten(rows, ["alpha"], lambda _: "NA")
    lost_key = [{name: x for name, x in rows[0].items() if name != "beta"}, *rows[1:]]
    for content, words in [
        (blank, "The file holds no results"),
        (without_alpha, "No results for alpha: delete those columns"),
        (rows[:100], "The file has lost 12 of its rows"),
        ([rows[1], *rows[1:]], "The file has lost 1 of its rows"),
        (as_json_lines(lost_key), "beta is missing or NaN in 1 of the rows, first on line 1"),
    ]:
        done = check(content)
        assert (done.status, words in done.out) == (1, True)
    assert check(without_alpha, "--outputs", "beta,eigenvalue").status == 0


@pytest.mark.parametrize(
    ("form", "digits"),
    [
        ("%g", "about 6 significant digits"),
        ("%f", "6 decimal places"),
        ("%.8e", "about 9 significant digits"),
    ],
)
def test_few_digits_are_named(check, rows, form, digits):
    done = check(rewritten(rows, OUTPUTS, lambda number: form % number))
    assert done.status == 1
    assert digits in done.out


def test_fifteen_digits_are_enough(check, rows):
    rounded = re.sub(r"\d+\.\d+(e[+-]\d+)?", lambda number: f"{float(number[0]):.15g}", as_csv(rows))
    assert check(rounded).status == 0


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"beta": "about 3"}, r"line 10, column 16 \(beta\): 'about 3' is not a number"),
        ({"above_threshold": "maybe"}, "line 10, column 20 .*'maybe' is not a number"),
        ({"weights": "1 x"}, "line 10, column 8 .*is not a list of numbers"),
        ({"weights": ""}, "line 10, column 8 .*is missing"),
        ({"weights": "1 " * 7}, "line 10: weights has 7 numbers, but proportions has"),
        ({"signal_variance": -1}, "line 10: signal_variance: -1.0 is negative"),
        ({"samples_per_dimension": "NA"}, "line 10: a number is missing from samples_per_dimension"),
        (dict.fromkeys(LISTS, "0.333 0.333 0.333"), "line 10: proportions must sum to 1.*keep every digit"),
    ],
)
def test_a_bad_cell_is_located(check, rows, change, words):
    rows[8] |= change
    done = check(rows)
    assert (done.status, done.out) == (2, "")
    assert re.search(words, done.err)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "lacks the inputs samples_per_dimension, proportions"),
        (",".join(INPUTS) + "\n1,1,1,1,1\n", "has no column of results"),
        (",".join(INPUTS) + ",beta\n", "no rows"),
        ('[{"beta": 1}]', "holds one JSON array"),
        ('// saved today\n{"beta": 1}', "line 1 is not one whole JSON object"),
        ('{"beta": 1}\n{"beta": ', "line 2 is not one whole JSON object"),
        (json.dumps(dict.fromkeys(INPUTS, 1) | {"beta": {}}), "line 1, beta: {} is not a number"),
    ],
)
def test_an_unreadable_file_exits_with_2(check, content, words):
    done = check(content)
    assert done.status == 2
    assert words in done.err


def test_files_need_neither_hypothesis_nor_sympy(tmp_path):
    script = (
        "import sys; from wpca_sym import testing; testing.write_vectors('a.csv'); "
        "testing.check_file('a.csv'); print({'hypothesis', 'sympy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "set()"


def test_a_plot_that_cannot_be_saved_leaves_no_half_answer(cli, tmp_path):
    cli("vectors", tmp_path / "cases.csv", "--cases-per-region", "1e0")
    status, out, err = cli("check", tmp_path / "cases.csv", "--plot", tmp_path / "errors")
    assert (status, out) == (2, "")
    assert "end its name in .png" in err
    assert [path.name for path in tmp_path.iterdir()] == ["cases.csv"]


@pytest.mark.parametrize("weights", ["1 -7", "-7 1", "-7"])
def test_no_number_in_a_list_is_taken_for_its_end(cli, tmp_path, weights):
    header = "samples_per_dimension,proportions,noise_variances,signal_variance,weights,beta"
    (tmp_path / "cases.csv").write_text(f"{header}\n1,.5 .5,1 4,9,1 1,1\n1,.5 .5,1 4,9,{weights},1\n")
    status, _, err = cli("check", tmp_path / "cases.csv")
    assert status == 2
    assert "line 3: weights" in err


def solved(cli, *options, dtype=float, change=lambda name, value: value):
    """The records of a JSON Lines file, with every empty result filled in."""
    printed = cli("vectors", "--format", "jsonl", "--cases-per-region", 12, *options).out
    records = list(map(json.loads, printed.splitlines()))
    for record in records:
        inputs = {
            name: x if isinstance(x := record[name], str) else np.array(x, dtype)[()] for name in INPUTS
        }
        results = in_own_type(**inputs)
        record |= {name: change(name, float(results[name])) for name in record if record[name] is None}
    return records


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def spaced(records):
    return [
        {name: " ".join(map(str, x)) if isinstance(x, list) else x for name, x in record.items()}
        for record in records
    ]


SOME = ["--outputs", "beta,component_recovery,critical_signal_variance,bulk_edge"]


@pytest.mark.parametrize("form", [json_lines, spaced])
def test_weightings_and_thresholds_go_through_files(cli, check, form):
    optimal, given = solved(cli, *SOME, "--weights", "Optimal"), solved(cli, *SOME)
    for record in optimal:
        true = reference.predict(*(record[name] for name in INPUTS), digits=20)["component_recovery"]
        assert record["expected_component_recovery"] == pytest.approx(float(true), rel=3e-16, abs=0)
        assert record["expected_bulk_edge"] == pytest.approx(record["bulk_edge"], rel=1e-12)
    mixed = [{**row, "total_cases": 1} for pair in zip(optimal, given, strict=False) for row in pair]
    assert check(form(mixed)).out.endswith("All 288 cases pass.\n")
    done = check(form([record | {"weights": "Inverse variance"} for record in optimal]))
    assert done.status == 1
    assert "weights = inverse_variance" in done.out
    assert "Likely cause: the weights are optimal, not inverse_variance." in done.out


def test_a_file_says_that_it_is_for_single_precision(cli, check):
    records = solved(cli, *SOME, "--dtype", "float32", dtype=np.float32)
    assert all(np.array_equal(np.float32(row[name]), row[name]) for row in records for name in INPUTS)
    report = check(spaced(records))
    nine_digits = re.sub(r"\d+\.\d+(e[+-]\d+)?", lambda x: f"{float(x[0]):.9g}", as_csv(spaced(records)))
    assert report.status == check(nine_digits).status == 0
    unmarked = spaced([{name: x for name, x in row.items() if name != "dtype"} for row in records])
    assert "check with the dtype float32" in check(unmarked).out
    assert check(unmarked, "--dtype", "float32") == report
    records[0]["beta"] *= 1.001
    assert json.loads(check(json_lines(records), "--json").out)["failures"] == 1


def as_octave_saves(records):
    """What jsonencode in Octave 10.3 does to numbers."""

    def spoilt(number):
        value = float(number[0])
        return "0" if value < 2.0**-52 else "-9223372036854775808" if value >= 2.0**63 else number[0]

    return re.sub(r"[\d.]+e[+-]\d+", spoilt, json_lines(records))


@pytest.mark.parametrize("regions", [",".join(testing.REGIONS), "vanishing_group", "extreme_units"])
def test_octave_is_named(cli, check, regions):
    records = solved(
        cli, "--outputs", "alpha,component_recovery", "--regions", regions, "--cases-per-region", 40
    )
    done = check(as_octave_saves(records))
    assert done.status
    assert "Likely cause: numbers were spoilt in saving, as by Octave's jsonencode" in done.out + done.err


@pytest.mark.parametrize("regions", [",".join(testing.REGIONS), "ordinary,wide_range"])
def test_pandas_is_named(cli, check, regions):
    frame = pd.DataFrame(solved(cli, *SOME, "--regions", regions, "--cases-per-region", 100))
    for places in (10, 15):
        done = check(frame.to_json(orient="records", lines=True, double_precision=places))
        assert done.status
        assert f"rounded to {places} decimal places, as by pandas' to_json" in done.out + done.err


def test_a_writer_is_not_blamed_for_a_bug(cli, check):
    records = solved(cli, *SOME, "--regions", "ordinary", change=lambda name, value: value * 0.999)
    for text in (
        json_lines(records),
        pd.DataFrame(records).to_json(orient="records", lines=True, double_precision=15),
    ):
        done = check(text)
        assert (done.status, "Likely cause" in done.out) == (1, False)
