import json
import subprocess
import sys

import pytest

GROUPS = "--proportions 1/5,4/5 --noise-variances 1,4"
TALK = f"--samples-per-dimension 1 {GROUPS} --signal-variance 16"
MARKET = "--signal-variance 10 --noise-variances 2,1 --costs 1,4 --available 2,inf"


@pytest.fixture
def plan(cli):
    return lambda line: json.loads(cli("plan", *line.split(), "--json").out)


def test_detect(plan):
    weakest = plan(f"detect --samples-per-dimension 1 {GROUPS}")
    assert weakest["optimal"]["critical_signal_variance"] == 2
    assert weakest["optimal"]["bulk_edge"] == pytest.approx(9)
    assert plan(f"detect {TALK} --exact")["cleanest"]["critical_signal_variance"] == "sqrt(5)"


def test_samples(plan):
    answer = plan(f"samples {GROUPS} --signal-variance 16 --target 27/32 --dimension 64 --exact")
    assert answer["inverse_variance"]["samples"] == 64
    assert answer["inverse_variance"]["critical_samples"] == ["1"]
    unreachable = plan(f"samples {GROUPS} --signal-variance 16 --target 1")["optimal"]
    assert (unreachable["reachable"], unreachable["samples_per_dimension"]) == (False, None)


def test_options_read_as_in_simulate(plan):
    line = f"samples {GROUPS} --signal-variance 16 --target 27/32 --dimension 1e4"
    answer = plan(f"{line} --weights Inverse-Variance --weights 4,1 --weights 1,1")
    assert list(answer) == ["inverse_variance", "4,1", "1,1"]
    assert answer["4,1"]["samples"] == 10_000


def test_extra(plan):
    answer = plan(f"extra {TALK} --extra-samples-per-dimension 2 --extra-noise-variance 1 --dimension 50")
    assert answer["clean_samples"] == 100


def test_a_small_worth_is_not_called_none(cli):
    line = f"extra {TALK} --extra-samples-per-dimension 2 --extra-noise-variance 40 --dimension 20"
    assert "worth less than one sample" in cli("plan", *line.split()).out


def test_rounding_is_not_shown_as_a_change(cli):
    line = f"extra {TALK} --extra-samples-per-dimension 0.3 --extra-noise-variance 7"
    assert next(row for row in cli("plan", *line.split()).out.splitlines() if "cleanest" in row).endswith(
        " 0"
    )


def test_digits_that_are_only_rounding_are_not_shown(cli):
    faint = f"samples {GROUPS} --signal-variance 1e-100 --target 0.5 --dimension 10 --weights optimal"
    assert "8e+200   8e+201" in cli("plan", *faint.split()).out
    assert cli("plan", *f"buy {MARKET} --target 0".split()).out.endswith("a recovery of 0.\n")


def test_no_question_loads_a_heavy_library():
    lines = [
        f"detect {TALK}",
        f"samples {GROUPS} --signal-variance 16 --target 0.9",
        f"extra {TALK} --extra-samples-per-dimension 2 --extra-noise-variance 30",
        f"buy {MARKET} --budget 9/2 --dimension 80",
        f"guess {TALK} --guessed-noise-variances 1,2",
    ]
    script = f"""
import sys
from wpca_sym.cli import app
for line in {lines}:
    app(["plan", *line.split()], standalone_mode=False)
print({{"numba", "scipy", "sympy"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")


def test_buy(plan):
    assert plan(f"buy {MARKET} --budget 9/2 --dimension 80")["samples"] == [160, 50]
    assert plan(f"buy {MARKET} --target 0.9")["samples_per_dimension"] == pytest.approx([2, 1 / 11])


def test_guess(plan, tmp_path):
    answer = plan(f"guess {TALK} --guessed-noise-variances 1,1 --plot {tmp_path / 'loss.png'}")
    assert answer["loss"] == pytest.approx(0.844936 - 0.773499, abs=1e-6)
    assert (tmp_path / "loss.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"buy {MARKET}", "either --budget or --target"),
        (f"buy {MARKET} --budget 1 --costs 1,-4", "costs"),
        (f"samples {GROUPS} --signal-variance 25,16 --target 0.5", "takes one number"),
        (f"guess {TALK}", "--guessed-noise-variances"),
        (f"guess {TALK} --plot loss", "end its name in .png"),
        (f"detect {TALK} --signal-variance=", "signal_variance"),
        (f"buy {MARKET} --budget 1 --dimension 2.5", "'2.5' is not a whole number"),
    ],
)
def test_bad_input(cli, line, message):
    status, out, err = cli("plan", *line.split())
    assert (status, out) == (2, "")
    assert message in err


def test_samples_with_a_confidence(cli):
    line = "plan samples --proportions 1/5,4/5 --noise-variances 1,4 --signal-variance 16 --target 0.9"
    status, out, _ = cli(*line.split(), "--dimension", 1000, "--confidence", 0.95)
    assert status == 0 and "1,834" in out and "chance of 0.95" in out
    assert "needs a dimension" in cli(*line.split(), "--confidence", 0.95).err


def test_the_chance_of_detection(cli):
    line = "plan detect --samples-per-dimension 1 --proportions 1/5,4/5 --noise-variances 1,4 --dimension 1e6"
    document = json.loads(cli(*line.split(), "--signal-variance", 2.2, "--json").out)
    assert [round(document[name]["chance"], 2) for name in ("uniform", "optimal")] == [0.01, 1]
    assert "100%" in cli(*line.split(), "--signal-variance", 2.2).out
    assert "needs --signal-variance" in cli(*line.split()).err
