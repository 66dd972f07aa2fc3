import pytest
import sympy

from tests import reference
from tests.known import each_answer, exact_inputs, relative_error
from wpca_sym import exact, precise
from wpca_sym.model import PARAMETERS
from wpca_sym.results import OUTPUTS


def assert_matches(outputs, answer):
    assert outputs["above_threshold"] is answer["expected"]["above_threshold"]
    for name in OUTPUTS:
        assert relative_error(outputs[name], answer["expected"][name]) < 1e-39, name


@each_answer
def test_reference(answer):
    model, weights = exact_inputs(answer)
    assert_matches(reference.predict(*(getattr(model, name) for name in PARAMETERS), weights), answer)


@each_answer
def test_precise(answer):
    assert_matches(precise.predict(*exact_inputs(answer), digits=45).as_dict(), answer)


@each_answer
def test_exact(answer):
    prediction = exact.predict(*exact_inputs(answer))
    outputs = {name: sympy.N(getattr(prediction, name), 45) for name in OUTPUTS}
    assert_matches({**outputs, "above_threshold": prediction.above_threshold}, answer)
    for name in OUTPUTS:
        assert relative_error(sympy.N(getattr(prediction, name)), answer["expected"][name]) < 1e-14, name


@each_answer
@pytest.mark.parametrize("name", OUTPUTS)
def test_minimal_polynomial_is_irreducible_and_changes_sign_at_the_answer(answer, name):
    polynomial = exact.minimal_polynomial(*exact_inputs(answer), name)
    assert polynomial.is_irreducible
    value = sympy.Rational(
        sympy.Float(getattr(precise.predict(*exact_inputs(answer), digits=400), name), 400)
    )
    margin = (value or 1) / sympy.Integer(10) ** 390
    assert polynomial.eval(value - margin) * polynomial.eval(value + margin) < 0
