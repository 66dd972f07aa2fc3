import json

import pytest
import sympy

from tests import reference
from wpca_sym.cli.expressions import parse_entry
from wpca_sym.exact.symbolic.closed_forms import FORMATS

a, b, E = sympy.symbols("a b E", positive=True)


def command(c="c", proportions="q,1-q", noise="v,2*v", signal="lambda"):
    return [
        *["formula", "--samples-per-dimension", c, "--proportions", proportions],
        *["--noise-variances", noise, "--signal-variance", signal],
    ]


def run(source):
    namespace = {}
    exec(source, namespace)
    return namespace


def test_text(cli):
    finished = cli(*command(proportions="1", noise="v"), "--weights", "uniform", "--output", "Bulk-Edge")
    assert finished == (0, "bulk_edge = v*(sqrt(c) + 1)**2/c\nfor positive c, v\n", "")


@pytest.mark.parametrize("weights", ["optimal", "cleanest", "1,1/3"])
def test_python_output_runs(cli, weights):
    source = cli(
        *command("E", "gamma,1-gamma", "sqrt,2*sqrt"), "--weights", weights, "--format", "python"
    ).out
    expected = reference.predict(
        2, [0.25, 0.75], [3, 6], 9, weights.split(",") if "," in weights else weights
    )
    got = run(source)["component_recovery"](E=2, gamma=0.25, sqrt=3, lambda_=9)
    assert got == pytest.approx(float(expected["component_recovery"]), rel=1e-14)


@pytest.mark.parametrize("format", FORMATS)
def test_special_names_are_symbols_in_every_format(cli, format):
    document = json.loads(cli(*command("E", "gamma,1-gamma", "I,pi"), "--format", format, "--json").out)
    [component] = document["components"]
    assert component["parameters"] == ["E", "gamma", "I", "pi", "lambda"]
    assert all(name in component["text"] for name in component["parameters"])


def test_each_component_gets_a_function(cli):
    functions = run(cli(*command("1", "1/5,4/5", "1,4", "25,16"), "--format", "python", "--name", "r").out)
    assert (functions["r_1"](), functions["r_2"]()) == pytest.approx((0.900327, 0.844936), abs=1e-6)


def test_a_lone_name_is_the_weight_of_a_single_group(cli):
    finished = cli(*command(proportions="1", noise="2"), "--weights", "w", "--output", "beta")
    assert finished.out == "a = 2*w\nbeta = a + c*lambda*w\nfor positive c, lambda, w\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 - a - b", 1 - a - b),
        ("a/b/2", a / b / 2),
        ("-a^2 + 2**-b", -(a**2) + 2**-b),
        ("2^3^2", 512),
        ("1e-3*E + .5", E / 1000 + sympy.S.Half),
        ("sqrt(2)*(a + b)", sympy.sqrt(2) * (a + b)),
    ],
)
def test_parser(text, expected):
    assert parse_entry(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("open('written','w')", "sqrt is the only function"),
        ("a.b", "needs one of + - * / ^ before '.'"),
        ("2v", "needs one of"),
        ("(a", "not closed"),
        ("a)", "needs one of + - * / ^ before ')'"),
        ("a//b", "has '/' where"),
        ("sqrt(a)(b)", "needs one of"),
        ("2^sqrt(-1)", "not a real number"),
        ("a+", "ends where"),
        ("", "ends where"),
        ("1/(a-a)", "divides by zero"),
        ("-a", "is negative"),
        ("sqrt(-1)", "not a real number"),
        ("1e999999999", "outside the supported range"),
        ("9^9^9", "past the limit of 10,000"),
        ("(a+b+d+e)^99", "more than 500 terms"),
        ("(" * 5000, "more than 100 numbers"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_entries(cli, text, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    finished = cli(*command(c=text))
    assert (finished.status, finished.out) == (2, "")
    assert message in finished.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*command(), "--format", "rust"], "is not one of text"),
        ([*command(), "--weights", "best"], "not a known weighting"),
        ([*command(noise="a,b"), "--weights", "cleanest"], "needs the order"),
        (command(proportions="q,2-q"), "must sum to 1"),
    ],
)
def test_bad_options(cli, arguments, message):
    finished = cli(*arguments)
    assert (finished.status, finished.out) == (2, "")
    assert message in finished.err
