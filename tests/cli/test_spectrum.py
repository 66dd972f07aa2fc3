import json

import numpy as np
import pytest

ONE_LEVEL = ["spectrum", "--samples-per-dimension", 4, "--proportions", 1, "--noise-variances", 1]
SPLIT = [
    "spectrum",
    "--samples-per-dimension",
    "1/10",
    "--proportions",
    "1/2,1/2",
    "--noise-variances",
    "1,20",
]


def test_the_report(cli):
    done = cli(*ONE_LEVEL, "--at", "-1,1", "--quantiles", "1", "--polynomial")
    assert (done.status, done.err) == (0, "")
    lines = [" ".join(line.split()) for line in done.out.splitlines()]
    assert lines[:3] == ["Mass at zero: 0", "Mean: 1", "Polynomial: x**2 - 4*x*z + 3*x + 4*z"]
    assert {"0.25 2.25 1", "-1 0 0", "1 0.616404 0.55339", "1 2.25"} <= set(lines)


def test_json_in_each_kind_of_number(cli):
    def density(*flags):
        return json.loads(cli(*ONE_LEVEL, "--at", "1", "--json", *flags).out)["points"][0]["density"]

    assert density() == pytest.approx(np.sqrt(15) / (2 * np.pi), rel=1e-14)
    assert density("--exact") == "sqrt(15)/(2*pi)"
    assert density("--digits", 15) == "0.6164044440615"


@pytest.mark.parametrize("flags", [[], ["--exact"], ["--digits", 80]])
def test_a_split_bulk_has_a_row_for_each_piece(cli, flags):
    report = json.loads(cli(*SPLIT, "--json", *flags).out)
    assert [piece["mass"] in (0.05, "1/20", "0.05") for piece in report["pieces"]] == [True, True]
    assert cli(*SPLIT, *flags).out.count("upper edge") == (2 if flags else 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--weights", "optimal"], "give --signal-variance"),
        (["--weights", "optimal", "--signal-variance", "1,2"], "give one"),
        (["--at", "1,x"], "--at: 'x' is not a finite decimal"),
        (["--quantiles", "95"], "--quantiles: 95.0 is not a share"),
        (["--quantiles", "0.5", "--exact"], "no closed form"),
    ],
)
def test_bad_input_prints_only_its_cause(cli, flags, message):
    done = cli(*ONE_LEVEL, *flags)
    assert (done.status, done.out) == (2, "") and message in done.err
