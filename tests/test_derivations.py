import importlib
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import sympy

from wpca_sym import formulas
from wpca_sym.exact import IdentityError, write_out_sums

FOLDER = Path(__file__).parent.parent / "derivations"
SCRIPTS = {script.name[:2]: script for script in sorted(FOLDER.glob("[0-9][0-9]_*.py"))}

# A script's number, a piece of its text, and a plausible slip in its place.
SLIPS = [
    ("01", "2 * c * GroupSum", "c * GroupSum"),
    ("01", 'per_group("g", nonnegative=True)', 'per_group("g", real=True)'),
    ("01", "positive(x - a)", "positive(x)"),
    ("01", "equal(A(alpha), 0)", "equal(B(alpha), 0)"),
    ("01", "(beta - alpha) ** 2 * L", "(beta - alpha) ** 2 * K"),
    ("02", "signal=s * lam", "signal=lam"),
    ("02", "factor * r_theta(x)", "r_theta(x)"),
    ("02", "((1 - q) * p, v, w)", "((1 - q) * p, v, s * w)"),
    ("03", "v1 * (1 + sqrt(c))", "v1 * (1 - sqrt(c))"),
    ("03", "equal(GroupSum(p), 1), ", ""),
    ("03", "(c + v1 / lam)", "(c + v1**2 / lam**2)"),
    ("04", "mean: 1 / GroupSum(p / v)", "mean: GroupSum(p * v)"),
    ("04", "(1 + 1 / sqrt(c)) ** 2", "(1 + sqrt(c)) ** 2"),
    ("04", "equal(GroupSum(p), 1)", "positive(GroupSum(p))"),
    ("05", "equal(r_theta(beta), lam * W)", "equal(r_theta(beta), lam)"),
    ("05", "{v: 0}", "{v: 1}"),
    ("06", "equal(b**2, b)", "equal(b**3, b**2 * 2)"),
    ("06", "P * kept.r_theta(x)", "kept.r_theta(x)"),
    ("06", "(c * p1 + v1 / lam)", "(c + v1 / lam)"),
    ("07", "e1 + e2 + sqrt(D)", "e1 + e2 - sqrt(D)"),
    ("07", "4 * m1 * m2", "2 * m1 * m2"),
    ("07", "w2: 1 / (v2 * (lam + v2))", "w2: 1 / v2"),
    ("08", "(2 - R) * B(x)", "(1 - R) * B(x)"),
    ("08", "equal(E(R), 0)", "equal(E(R), R)"),
    ("08", "positive(v + R * lam)", "positive(v + lam)"),
    ("08", "formulas.optimal_weight(v, 1, lam)", "formulas.inverse_variance_weight(v, 1)"),
    ("08", "(1 - R) / (v * (lam + v))", "(1 - R) / v**2"),
    ("09", "[alpha - a])", "[beta - a])"),
    ("09", "(372, False)", "(372, True)"),
    ("09", "[1000, 1]", "[1, 1]"),
    ("10", "v * (v + lam)) / (lam**2", "v * v) / (lam**2"),
    ("10", "(c * lam * W**2)", "(c * lam * W)"),
    ("10", "B_slope(alpha) ** 2", "B_slope(alpha)"),
    ("10", "(2 * mean + lam)", "(mean + 2 * lam)"),
    ("11", "signal / (noise * (signal + noise))", "signal / (signal + noise)"),
    ("11", "v * eye(3)", "v**2 * eye(3)"),
    ("11", "- 2 * GroupSum", "- GroupSum"),
    ("12", "w * (lam + v), w * (signal + v)", "w * lam, w * signal"),
    ("12", "+ 2 * g_slope(beta) * g(beta)", "- 2 * g_slope(beta) * g(beta)"),
    ("12", "gamma: 1 / c", "gamma: c"),
    ("13", "(1 + a * m / c)", "(1 + c * a * m)"),
    ("13", "log(x - a) - log(x)", "log(x - a)"),
    ("13", "cumulants([c * p],", "cumulants([p],"),
    ("13", "(2 * pi * v1 * t)", "(2 * pi * t)"),
    ("14", "t**2 * (lam * r + v)", "t**2 * (lam + v)"),
    ("14", "(beta / (beta - a)) ** 2", "(beta / (beta - a))"),
    ("14", "best: fitted", "best: denoising.shrinkage(lam, r_u(beta), v1)"),
    ("15", "{w: 1,", "{w: 1 / v,"),
    ("15", "mean: GroupSum(p * v)", "mean: 1 / GroupSum(p / v)"),
    ("15", 'symbols("D_1 D_2", nonnegative=True)', 'symbols("D_1 D_2", real=True)'),
    ("16", "kappa: (K + 1) ** 2 / (4 * K)", "kappa: (K + 1) ** 2 / (5 * K)"),
    ("16", "x / (1 + R * lam * x)", "x / (1 + lam * x)"),
    ("16", "equal(E(R), 0)", "equal(E(R), R)"),
    ("16", "{low: high / (low + high), high: low / (low + high)}", "{low: low / high, high: 1 - low / high}"),
    ("17", "+ y_slope * Derivative(F(x, y), y)", ""),
    ("17", "equal(F(x, y), 0)", "equal(F(x, y), 2)"),
    ("17", "column_term(q, s, e)", "column_term(q, s, q)"),
    ("17", "{y: C(x) / (C(x) - 1)}", "{y: 1 / (C(x) - 1)}"),
    ("18", "cells(lam, v / g)", "cells(lam, v * g)"),
    ("18", "equal(best / g,", "equal(best,"),
    ("18", "v1 * o, g * o**2 * lam", "v1 * o, g * o * lam"),
    ("18", "unwhitened_recovery(r, t * m)", "unwhitened_recovery(r, t)"),
]


@pytest.fixture(scope="module")
def load():
    """Import a module of the folder, as a script in it would."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        yield importlib.import_module


@pytest.fixture(scope="module")
def proofs(load):
    return {script: load("write_page").run(script) for script in SCRIPTS.values()}


@pytest.fixture
def rejection(load):
    return pytest.raises((IdentityError, load("proof").SignError))


def test_each_claim_has_a_script_and_a_corrupted_version():
    assert list(SCRIPTS) == sorted({number for number, _, _ in SLIPS})


@pytest.mark.parametrize("number", SCRIPTS)
def test_each_script_holds_and_says_what_was_checked(number, load, capsys):
    runpy.run_path(str(SCRIPTS[number]))
    assert {"Checked", "Argued"} <= set(re.findall(r"^\w+", capsys.readouterr().out, re.MULTILINE))


def test_a_script_runs_by_itself_from_any_folder(tmp_path):
    done = subprocess.run(
        [sys.executable, SCRIPTS["08"]], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "R x B′(x) - A(x) = " in done.stdout


@pytest.mark.parametrize(("number", "right", "wrong"), SLIPS)
def test_a_corrupted_proof_is_rejected(number, right, wrong, rejection, tmp_path):
    text = SCRIPTS[number].read_text(encoding="utf-8")
    assert right in text
    (tmp_path / "slip.py").write_text(text.replace(right, wrong, 1), encoding="utf-8")
    with rejection:
        runpy.run_path(str(tmp_path / "slip.py"))


@pytest.mark.parametrize("number", SCRIPTS)
def test_every_checked_claim_can_fail(number, load, rejection, monkeypatch):
    Proof = load("proof").Proof
    check = Proof.check

    def check_corruptions_first(self, text, *claims):
        for claim in claims:
            corrupted = [claim._replace(sign=">" if claim.sign == "<" else "<")] if claim.sign else []
            if len(claim.sides) > 1:
                corrupted.append(claim._replace(sides=(claim.sides[0] + 1, *claim.sides[1:])))
            assert corrupted
            for each in corrupted:
                with rejection:
                    check(self, text, each)
        check(self, text, *claims)

    monkeypatch.setattr(Proof, "check", check_corruptions_first)
    runpy.run_path(str(SCRIPTS[number]))


@pytest.mark.parametrize(
    "name",
    [
        "A",
        "B",
        "B_slope",
        "C",
        "component_recovery",
        "score_recovery",
        "eigenvalue",
        "inverse_variance_weight",
    ],
)
def test_a_fault_in_the_library_fails_a_derivation(name, load, rejection, monkeypatch):
    formula = getattr(formulas, name)
    monkeypatch.setattr(formulas, name, lambda *arguments: 2 * formula(*arguments))
    monkeypatch.delitem(sys.modules, load("notation").__name__)
    with rejection:
        for number in ("01", "04"):
            runpy.run_path(str(SCRIPTS[number]))


def test_the_general_sums_are_the_formulas_on_several_groups(load):
    notation = load("notation")
    columns = {symbol: sympy.symbols(f"{symbol}:3") for symbol in (notation.p, notation.v, notation.w)}
    listed = notation.LIMITS.of(single=list(zip(*columns.values(), strict=True)))
    for name, general in notation.NOTATION.items():
        assert sympy.expand_mul(write_out_sums(general, columns) - listed[name], deep=False).expand() == 0


def test_the_page_is_current(load, proofs):
    writer = load("write_page")
    assert writer.PAGE.read_text(encoding="utf-8") == writer.page(proofs), (
        "run python derivations/write_page.py"
    )


def test_the_page_avoids_what_git_hosts_do_not_render(load, proofs):
    page = load("write_page").page(proofs)
    block = re.compile(r"(?<=\n\n)```math\n(.+)\n```\n")
    letters = "alpha beta gamma eta kappa lambda mu theta pi"
    allowed = f"frac left right sum sqrt gt lt ge bar tilde log partial {letters}"
    for formula in block.findall(page):
        assert set(re.findall(r"\\([a-zA-Z]+|.)", formula)) <= set(allowed.split()), formula
        assert formula.isascii() and len(formula) < 1000 and not set(formula) & set("<>$&")
        assert formula.count("{") == formula.count("}") and formula.count(r"\left") == formula.count(
            r"\right"
        )
    prose = re.sub(r"<!--.*?-->|`[^`\n]*`|\]\(.*?\)|\*\*\w+\.?\*\*|</?sub>", "", block.sub("", page))
    assert not set(prose) & set("$\\_*<`")
