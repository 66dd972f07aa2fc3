"""`wpca-sym simulate` and `wpca-sym figures`."""

import json
from pathlib import Path

import numpy as np
import pytest

from wpca_sym import Model
from wpca_sym.simulation import simulate

COMMAND = (
    "simulate",
    "--samples-per-dimension=1",
    "--proportions=1/5,4/5",
    "--noise-variances=1,4",
    "--signal-variance=25,16",
    "--seed=3",
)


def test_the_table_shows_simulation_beside_theory(cli):
    status, out, err = cli(*COMMAND, "--dimension=1e14", "--trials=3", "--weights=Inverse-Variance")
    assert (status, err) == (0, "")
    assert "samples 100,000,000,000,000, trials 3, seed 3" in out
    rows = [line.split()[:5] for line in out.splitlines()]
    assert ["component_recovery", "inverse_variance", "16", "0.843750", "0.843750"] in rows


def test_json_holds_the_library_results_for_any_number_of_workers(cli):
    arguments = (*COMMAND, "--dimension=50", "--trials=200", "--weights=optimal", "--weights=1,1/2", "--json")
    out = cli(*arguments).out
    assert cli(*arguments, "--workers=2").out == out
    model = Model(
        samples_per_dimension=1, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=[25, 16]
    )
    expected = simulate(model, ["optimal", [1, 0.5]], dimension=50, trials=200, seed=3)
    document = json.loads(out)
    assert (document["counts"], document["seed"], len(document["results"])) == ([10, 40], 3, 12)
    assert document["results"][-1] == {
        "quantity": "eigenvalue",
        "weights": "1,1/2",
        "signal_variance": 16,
        **{name: values[1, 1] for name, values in expected.summary("eigenvalue").as_dict().items()},
    }


def test_one_trial_has_no_standard_error(cli):
    out = cli(*COMMAND, "--trials=1", "--dimension=40", "--distribution=Student-t", "--json").out
    assert {record["standard_error"] for record in json.loads(out)["results"]} == {None}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dimension=2"], "would be empty"),
        (["--dimension=1e7", "--distribution=uniform"], "GB"),
        (["--dimension=ten"], "--dimension': 'ten' is not a whole number"),
        (["--trials=2.5"], "whole number"),
        (["--weights=1,2,3"], "length 3"),
        (["--distribution=cauchy"], "not known"),
    ],
)
def test_bad_input_gets_a_reason(cli, options, message):
    status, out, err = cli(*COMMAND, *options)
    assert (status, out) == (2, "")
    assert message in err


def test_figures_draws_every_figure(cli, tmp_path):
    image = pytest.importorskip("matplotlib.image")
    status, out, _ = cli("figures", tmp_path / "new" / "folder", "--trials=4")
    paths = [Path(line) for line in out.splitlines()]
    assert (status, len(paths)) == (0, 8)
    assert sorted(paths) == sorted((tmp_path / "new" / "folder").iterdir())
    for path in paths:
        ink = image.imread(path)[..., :3].min(axis=-1) < 0.9
        assert ink.mean() > 0.03
        assert not np.concatenate([ink[0], ink[-1], ink[:, 0], ink[:, -1]]).any(), f"{path.name} is cut off"


@pytest.mark.parametrize(
    ("option", "message"), [("--format=gif", "png, pdf"), ("--trials=0", "whole number")]
)
def test_figures_checks_its_options_before_writing(cli, tmp_path, option, message):
    pytest.importorskip("matplotlib")
    status, _, err = cli("figures", tmp_path / "new", option)
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert message in err


def test_figures_leaves_a_file_in_its_way_alone(cli, tmp_path):
    pytest.importorskip("matplotlib")
    (tmp_path / "notes").write_text("keep")
    assert "not a folder" in cli("figures", tmp_path / "notes").err
    assert (tmp_path / "notes").read_text() == "keep"
