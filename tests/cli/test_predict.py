import json
import subprocess
import sys

import pytest

from tests.known import ANSWERS, relative_error
from wpca_sym.results import OUTPUTS

GROUPS = ["--proportions", "1/5,4/5", "--noise-variances", "1,4"]
TALK = ["predict", "--samples-per-dimension", "1", *GROUPS, "--signal-variance", "25,16"]
EXPECTED = {answer["name"]: answer["expected"] for answer in ANSWERS}


def test_the_table_compares_the_weightings(cli):
    status, out, _ = cli(*TALK)
    recoveries = [line.split()[1] for line in out.splitlines() if line.startswith(("optimal", "inverse"))]
    assert (status, recoveries) == (0, ["0.9", "0.900327", "0.84375", "0.844936"])
    assert "Optimal weights: 2.63636, 0.590909" in out


@pytest.mark.parametrize(("options", "tolerance"), [([], 3e-16), (["--digits", 38], 1e-37)])
def test_json_has_the_known_answers(cli, options, tolerance):
    components = json.loads(cli(*TALK, "--json", *options).out)["components"]
    assert [len(component["predictions"]) for component in components] == [4, 4]
    for component in components:
        for weighting, prediction in component["predictions"].items():
            expected = EXPECTED[f"two sensors, signal {component['signal_variance']}, {weighting}"]
            assert max(relative_error(prediction[name], expected[name]) for name in OUTPUTS) < tolerance


def test_exact_output_and_given_weights(cli):
    document = json.loads(cli(*TALK, "--exact", "--json", "--weights", "4, 1").out)
    assert document["components"][1]["predictions"]["given"]["component_recovery"] == "27/32"
    assert "27/32" in cli(*TALK, "--exact", "--weights", "Inverse-Variance").out


def test_exact_output_of_any_length(cli):
    status, out, _ = cli(*TALK, "--exact", "--weights", "inverse_variance", "--signal-variance", "1e5000")
    assert status == 0
    assert "0" * 4900 in out


def test_a_number_beyond_float64_stays_whole_in_json(cli):
    out = cli(*TALK, "--json", "--weights", "uniform", "--signal-variance", "1e400").out
    assert json.loads(out)["components"][0]["predictions"]["uniform"]["beta"] == "1e+400"


def test_a_hidden_component_is_pointed_out(cli):
    assert "nothing is recovered: uniform\n" in cli(*TALK, "--signal-variance", 3).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--proportions", "1/5,1/5"], "must sum to 1"),
        (["--signal-variance", "1e999999999"], "outside the supported range"),
        (["--noise-variances", "1,\x1b[31m"], r"'\x1b[31m' is not a finite decimal"),
        (["--weights", "best"], "not a known weighting"),
        (["--digits", 0], "digits: 0"),
        (["--digits", 9, "--exact"], "cannot be used with --digits"),
    ],
)
def test_bad_input_prints_one_message_and_no_answer(cli, options, message):
    status, out, err = cli(*TALK, *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(("arguments", "allowed"), [(["--help"], []), (TALK, ["numpy", "mpmath"])])
def test_quick_commands_load_nothing_heavy(arguments, allowed):
    line = [sys.executable, "-X", "importtime", "-m", "wpca_sym.cli", *arguments]
    log = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    heavy = ["numpy", "mpmath", "numba", "sympy", "scipy", "hypothesis", "matplotlib", "sklearn", "dask"]
    assert [name for name in heavy if name in loaded] == allowed


def test_error_bars_at_a_dimension(cli):
    out = cli(*TALK, "--dimension", "1e3", "--weights", "optimal", "--weights", "cleanest").out
    rows = [line.split() for line in out.splitlines() if line.startswith("optimal")]
    assert rows[1] == ["optimal", "0.8916", "0.0143", "0.8644", "0.9083", "30.16", "1.53"]
    assert out.count("as the formulas do not hold: cleanest") == 2


def test_error_bars_in_json_are_exact_if_asked(cli):
    options = ["--dimension", 1000, "--weights", "optimal", "--json"]
    floats, exact = (
        json.loads(cli(*TALK, *options, *more).out)["components"][1]["at_dimension"]["optimal"]
        for more in (["--distribution", "complex-gaussian"], ["--exact"])
    )
    assert exact["eigenvalue_std"] == "51*sqrt(35)/296"
    assert (floats["eigenvalue_std"], floats["simulated"]) == (pytest.approx(51 * 17.5**0.5 / 296), False)


def test_one_weighting_out_of_reach_does_not_hide_the_others(cli):
    status, out, _ = cli(*TALK, "--signal-variance", 3, "--dimension", "1e8")
    assert status == 0 and "0.269689  0.000210" in out and "No figures" not in out
    status, out, _ = cli(*TALK, "--signal-variance", 3.945, "--dimension", "1e8")  # uniform's threshold
    assert status == 0 and "mean recovery" in out and out.count("No figures") == 1
    assert "No figures for uniform" in out and "run simulate" in out


UNEVEN = [*TALK[:-1], "16", "--weights", "1,1/4", "--column-variances", "0.25,1.75"]


def test_uneven_columns_show_what_whitening_gains(cli):
    status, out, _ = cli(*UNEVEN)
    rows = [line.split()[1:] for line in out.splitlines() if line.startswith("given")]
    assert (status, rows) == (0, [["0.803817", "8.75795", "5.23628"], ["0.8038", "0.8564", "+0.0526"]])
    (component,) = json.loads(cli(*UNEVEN, "--whiten", "--exact", "--json").out)["components"]
    assert component["predictions"]["given"]["component_recovery"] == "477/557"
    assert component["whitening"]["given"]["gain"] == pytest.approx(0.8563734291 - 0.803816984645)


def test_gains_and_gaps_are_options(cli):
    one_group = ["predict", "--samples-per-dimension", 2, "--proportions", 1, "--noise-variances", 1]
    out = cli(*one_group, "--signal-variance", 2, "--signal-gains", 4, "--observed", "1/2", "--exact").out
    assert out.count("31/36") == 4  # the plain model with λ/v = 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--whiten"], "needs --column-variances"),
        (["--observed", "0.5..1"], "neither ranges nor --dimension"),
        (["--observed", "0.5", "--dimension", 100], "neither ranges nor --dimension"),
        (["--column-variances", "1,x"], "column_variances (group 1)"),
    ],
)
def test_options_that_do_not_go_with_the_extensions(cli, options, message):
    status, out, err = cli(*TALK, *options)
    assert (status, out) == (2, "") and message in err
