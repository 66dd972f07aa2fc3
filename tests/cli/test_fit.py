import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.pca.data import dense_eigenpairs, draw
from wpca_sym.pca import cross_check, weighted_pca

DATA = draw((120, 12), [40, 15])
LABELS = np.where(DATA.noise < 1, "lab", "field")
FRAME = pd.DataFrame(DATA.X).add_prefix("x")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.assign(site=LABELS).to_csv("groups.csv", index=False)
    FRAME.assign(Variance=DATA.noise).to_csv("variances.tsv", sep="\t")
    FRAME.assign(site=["LAB.", *LABELS[1:]]).to_csv("european.csv", sep=";", decimal=",", index=False)
    np.savetxt("bare.csv", DATA.X, delimiter=",")
    np.save("bare.npy", DATA.X)
    np.save("first.npy", np.insert(DATA.X, 0, DATA.noise, axis=1))
    np.save("middle.npy", np.insert(DATA.X, 4, DATA.noise, axis=1))


@pytest.mark.parametrize(
    ("arguments", "choice"),
    [
        ("groups.csv --noise-groups site", {"noise_groups": LABELS}),
        ("european.csv --noise-groups 13", {"noise_groups": LABELS}),
        ("groups.csv --ignore site --weighting Inverse-Variance", {"weighting": "inverse_variance"}),
        ("variances.tsv --noise-variance variance", {"noise_variance": DATA.noise}),
        ("bare.csv", {}),
        ("bare.npy --no-center", {"center": False}),
        ("first.npy --noise-variance 1", {"noise_variance": DATA.noise}),
        ("middle.npy --noise-groups 5", {"noise_groups": LABELS}),
    ],
)
def test_it_reports_the_fit(cli, arguments, choice):
    fit = weighted_pca(DATA.X, "auto", **choice)
    report = json.loads(cli("fit", *arguments.split(), "--json").out)
    assert (report["samples"], report["dimension"]) == DATA.X.shape
    for name, expected in [
        ("signal_variance", fit.signal_variance),
        ("predicted_recovery", fit.predicted_recovery),
        ("gain_over_plain_pca", fit.predicted_recovery - fit.recovery_by_weighting["uniform"]),
    ]:
        np.testing.assert_allclose([row[name] for row in report["components"]], expected, rtol=1e-7)


def test_the_table(cli):
    fit = weighted_pca(DATA.X, 3, noise_groups=LABELS)
    rows = [
        line.split() for line in cli("fit", "groups.csv", "--noise-groups", "site", "-k", 3).out.splitlines()
    ]
    assert ["lab", "30", f"{fit.noise_variance[0]:.4g}"] in rows
    assert ["1", f"{fit.signal_variance[0]:.4g}", f"{fit.predicted_recovery[0]:.4f}"] in [r[:3] for r in rows]
    assert ["3", "(below", "threshold)", "-"] in [row[:4] for row in rows]
    assert rows[-2:] == [finding.split() for finding in fit.model_check.findings]


def test_a_group_keeps_its_first_spelling(cli):
    groups = json.loads(cli("fit", "european.csv", "--noise-groups", "site", "--json").out)["groups"]
    assert [(group["label"], group["samples"]) for group in groups] == [("LAB.", 30), ("field", 90)]


def test_pure_noise(cli):
    np.save("noise.npy", draw((120, 12), []).X)
    done = cli("fit", "noise.npy", "--plot", "spectrum.svg", "--save-components", "none.csv")
    assert done.status == 0
    assert "No component stands clear of the noise." in done.out.splitlines()


def test_saving(cli, tmp_path):
    FRAME.rename(columns={"x0": "=1+1", "x1": "-5"}).to_csv("named.csv", index=False)
    outputs = ["--save-components", "components.tsv", "--save-scores", "scores.npy", "--plot", "spectrum.png"]
    assert cli("fit", "named.csv", "--header", *outputs).status == 0
    fit, components = weighted_pca(DATA.X, "auto"), pd.read_csv("components.tsv", sep="\t")
    assert components.columns[:3].tolist() == ["'=1+1", "-5", "x2"]
    np.testing.assert_allclose(components, fit.components, atol=1e-12)
    np.testing.assert_allclose(np.load("scores.npy"), fit.transform(DATA.X), atol=1e-10)
    assert (tmp_path / "spectrum.png").read_bytes().startswith(b"\x89PNG")


def test_a_failed_output_replaces_nothing(cli, tmp_path):
    (tmp_path / "scores.csv").write_text("earlier")
    assert cli("fit", "bare.csv", "--save-scores", "scores.csv", "--plot", "missing/plot.png").status == 2
    assert (tmp_path / "scores.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,2\n3,inf\n5,7\n", "", "line 3, column 2 (b): 'inf' is not finite"),
        ("a,b\n1,2\n3,4\n5,oops\n6,1\n", "", "line 4, column 2 (b): 'oops' is not a number"),
        ("g,a,b\nx,1,2\ny,3,4\n", "", "--noise-groups or --ignore"),
        ("g,a,b\nx,1,2\n,3,4\ny,1,1\n", "--noise-groups g", "line 3, column 1 (g): the value is missing"),
        ("v,a,b\n1,1,2\n-1,3,4\n", "--noise-variance v", "line 3, column 1 (v): '-1' is negative"),
        ("a,b\n1,2\n3,5\n", "--noise-groups c", "no column 'c'"),
        ("a,b\n1,2\n3,5\n", "--ignore a,b", "no columns of numbers left"),
        ("a,b\n1,2\n3,5\n", "--noise-groups a --noise-variance b", "not both"),
        ("a,b\n1,2\n3,5\n", "-k 3", "from 1 to 2"),
        ("a,b\n1,2\n3,5\n", "--save-scores ./bad.csv", "named twice"),
        ("a,b\n1,2\n3,5\n", "--save-scores scores.xlsx", "must end in .csv, .tsv or .npy"),
    ],
)
def test_bad_text(cli, tmp_path, text, options, message):
    (tmp_path / "bad.csv").write_text(text)
    done = cli("fit", "bad.csv", *options.split())
    assert (done.status, done.out) == (2, "")
    assert message in done.err


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        ([[1, 2, 3], [1, 5, np.inf]], "--ignore 1", "row 2, column 3: 'inf' is not finite"),
        ([[1, 2, 3], [-1, 5, 6]], "--noise-variance 1", "row 2, column 1: '-1' is negative"),
        ([[1, 2], [3, 5]], "--noise-groups site", "use a number from 1 to 2"),
        ([1, 2, 3], "", "not a table of numbers"),
        ([[{}, 1]], "", "not a .npy file of numbers"),
        ([[1j, 2], [3, 5]], "-k 1 --save-scores scores.csv", "complex numbers need a .npy file"),
    ],
)
def test_bad_npy(cli, array, options, message):
    np.save("bad.npy", array)
    done = cli("fit", "bad.npy", *options.split())
    assert done.status == 2
    assert message in done.err


def test_the_report_names_the_columns(cli):
    FRAME.iloc[:, :3].assign(site=LABELS).rename_axis("n").to_csv("counted.csv")
    lines = cli("fit", "counted.csv", "--noise-groups", "site").out.splitlines()
    assert lines[2:4] == [
        "Columns fitted: x0, x1, x2.",
        "Left out: n (numbers the rows), site (noise groups).",
    ]
    report = json.loads(cli("fit", "counted.csv", "--ignore", "site", "--keep", "n", "--json").out)
    assert report["columns"] == ["n", "x0", "x1", "x2"]
    assert report["left_out"] == [{"column": "site", "reason": "ignored"}]


def test_gaps_are_counted_and_filled(cli):
    X = DATA.X.copy()
    X[::3, 2], X[7] = np.nan, np.nan
    pd.DataFrame(X, columns=FRAME.columns).to_csv("gaps.csv", index=False)
    done = cli("fit", "gaps.csv", "--save-denoised", "signal.csv", "--plot", "spectrum.svg")
    assert "Missing cells: 52 (3.6%). Empty rows, given no weight: 1." in done.out
    saved = pd.read_csv("signal.csv")
    assert saved.columns.equals(FRAME.columns)
    np.testing.assert_allclose(saved, weighted_pca(X, "auto").denoise(X), atol=1e-8)
    assert json.loads(cli("fit", "gaps.csv", "--json").out)["missing_cells"] == 52


def test_a_file_of_variances(cli):
    variances = DATA.noise[:, None] * np.linspace(0.8, 1.2, 12)
    variances[5, 5] = np.inf
    np.save("variances.npy", variances)
    done = cli("fit", "bare.csv", "--variance-file", "variances.npy", "--save-denoised", "signal.npy")
    assert "The given variances match the residuals." in done.out
    expected = weighted_pca(DATA.X, "auto", noise_variance=variances).denoise(DATA.X, variances)
    np.testing.assert_allclose(np.load("signal.npy"), expected, atol=1e-8)
    assert (
        "only one of" in cli("fit", "first.npy", "--variance-file", "variances.npy", "--noise-groups", 1).err
    )


def test_an_empty_column_is_named(cli):
    np.save("empty.npy", np.insert(DATA.X, 3, np.nan, axis=1))
    done = cli("fit", "empty.npy", "--ignore", 1)
    assert done.status == 2
    assert "column 4 is empty" in done.err


def test_a_share_of_the_variance_sets_the_number_of_components(cli):
    report = json.loads(cli("fit", "bare.csv", "-k", "0.8", "--weighting", "uniform", "--json").out)
    values = dense_eigenpairs(DATA.X, np.ones(len(DATA.X)), DATA.X.mean(axis=0))[0]
    assert len(report["components"]) == 1 + np.sum(np.cumsum(values) <= 0.8 * values.sum())


def test_a_label_that_the_terminal_cannot_show_is_escaped():
    FRAME.assign(site=np.where(LABELS == "lab", "café", "field")).to_csv("accents.csv", index=False)
    command = [sys.executable, "-m", "wpca_sym.cli", "fit", "accents.csv", "--noise-groups", "site"]
    assert b"caf\\xe9" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})


def test_a_row_of_totals_without_a_label_is_refused(cli):
    np.savetxt("totals.csv", np.vstack([DATA.X, DATA.X.sum(axis=0)]), "%.3f", ",")
    refusal = cli("fit", "totals.csv")
    assert (refusal.status, "line 121 is the sum of the rows above" in refusal.err) == (2, True)
    np.savetxt("centred.csv", DATA.X - DATA.X.mean(axis=0), delimiter=",")
    assert cli("fit", "centred.csv").status == 0


def test_the_cross_check(cli):
    check = cross_check(DATA.X, "auto", noise_groups=LABELS)
    arguments = ["fit", "groups.csv", "--noise-groups", "site", "--cross-check"]
    report = json.loads(cli(*arguments, "--json").out)["cross_check"]
    for name, value in check.as_dict().items():
        np.testing.assert_allclose(report[name], value, rtol=1e-6)
    printed = cli(*arguments).out
    first = [check.measured_agreement[0], check.predicted_agreement[0], check.plain_pca_agreement[0]]
    assert ["1", *(f"{value:.3f}" for value in first)] in [line.split() for line in printed.splitlines()]
    assert "of 60 rows each" in printed
    assert f"{check.held_out_error:.4g}, and {check.plain_pca_error:.4g} for plain PCA" in printed
