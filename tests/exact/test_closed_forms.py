import random

import pytest
import sympy

from tests import reference
from tests.exact.models import WEIGHTINGS, c, draw, general, model_at, one_level, q, signal, v, values_for
from tests.known import relative_error
from wpca_sym import exact
from wpca_sym.results import OUTPUTS


def follow(form, values):
    """Work through the lines as a reader would."""
    values = dict(sympy.sympify(values))
    for symbol, definition in form.definitions.items():
        assert symbol not in values
        values[symbol] = definition.xreplace(values)
    return sympy.N((form.result if form.condition.xreplace(values) else form.otherwise).xreplace(values), 30)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("groups", [1, 2, 3])
def test_the_lines_lead_to_the_reference(groups, weighting):
    rng = random.Random(f"{groups} {weighting}")
    model, weights = general(groups, weighting)
    for _ in range(3):
        point = draw(rng, groups, weighting, decades=1, zeros=0)
        expected = reference.predict(*point)
        for output in OUTPUTS:
            got = follow(exact.closed_form(model, weights, output), values_for(model, weights, point))
            assert relative_error(got, expected[output]) < 1e-25


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_two_groups_fit_in_five_lines(weighting):
    lines = str(exact.closed_form(*general(2, weighting))).splitlines()
    assert len(lines) <= 5
    assert max(map(len, lines)) <= 120
    assert not any("largest_root" in line for line in lines)


def test_special_cases_are_recognised():
    v1, v2 = sympy.symbols("v1 v2")
    model = model_at((c, [q, 1 - q], [v1, v2], signal))
    binary = exact.closed_form(model, [1, 0])
    assert sympy.cancel(binary.result - (c * q - v1**2 / signal**2) / (c * q + v1 / signal)) == 0
    assert binary.condition == (c * q * signal**2 > v1**2)
    assert not exact.closed_form(model, [1 / v1, 1 / v2], "alpha").expression().has(exact.LargestRoot)
    assert exact.closed_form(model.replace(noise_variances=[0, 0]), [1, 2]).result == 1
    assert exact.closed_form(model.replace(noise_variances=[0, v]), [1, 1], "alpha").result == v * (
        1 + sympy.sqrt(c * (1 - q))
    )


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("variances", [[2, 5, 2], [0, 5, 0]], ids=str)
def test_cleanest(variances, output):
    form = exact.closed_form(model_at((c, [q / 2, 1 - q, q / 2], variances, signal)), "cleanest", output)
    for value in (sympy.Rational(1, 4), 9):
        expected = reference.predict(2, ["1/8", "3/4", "1/8"], variances, value, "cleanest")[output]
        assert relative_error(follow(form, {c: 2, q: sympy.Rational(1, 4), signal: value}), expected) < 1e-25


def test_definitions_avoid_the_names_of_the_model():
    model = model_at(
        (sympy.Symbol("beta"), [0.5, 0.5], sympy.symbols("a1 A"), sympy.Symbol("m1", positive=True))
    )
    form = exact.closed_form(model, [2, 3])
    assert not {str(symbol) for symbol in form.definitions} & {str(symbol) for symbol in form.parameters}
    got = follow(form, dict(zip(form.parameters, [2, 1, 3, 9], strict=True)))
    assert (
        relative_error(got, reference.predict(2, [0.5, 0.5], [1, 3], 9, [2, 3])["component_recovery"]) < 1e-25
    )


def test_printing():
    form = exact.closed_form(one_level(), "uniform", "critical_signal_variance")
    assert form.export("text") == "critical_signal_variance = v/sqrt(c)\nfor positive c, v\n"
    assert r"\frac{v}{\sqrt{c}}" in form._repr_latex_()
    assert len(repr(exact.predict(*general(5)))) < 5000


def test_bad_requests():
    with pytest.raises(ValueError, match="output: 'recovery' is not one of"):
        exact.closed_form(one_level(), "uniform", "recovery")
    with pytest.raises(ValueError, match="not a batch"):
        exact.closed_form(one_level().replace(signal_variance=[1, 2]), "uniform")
    with pytest.raises(TypeError, match="has the symbol c"):
        exact.minimal_polynomial(one_level(), "uniform", "beta")


def test_subs_derives_the_form_again():
    form = exact.closed_form(model_at((c, [q, 1 - q], [v, 4], signal)), "uniform")
    assert form.subs(q, 1).expression() == exact.closed_form(one_level(), "uniform").expression()
    expected = exact.closed_form(model_at((2, ["7/10", "3/10"], [v, 4], signal)), "uniform")
    assert str(form.subs({q: 0.7, "c": 2})) == str(form.subs([(q, 0.7), (c, 2)])) == str(expected)


def test_latex_collects_powers():
    k = sympy.Symbol("k")
    form = exact.closed_form(model_at((c, [q, 1 - q], [v, 4], signal)), [v**-k, 1])
    assert sympy.latex(form) == form.export("latex").rstrip()
    assert "a_{1} = v^{1 - k}" in sympy.latex(form)
