import pickle
import random
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, sqrt

from tests import reference
from tests.exact.models import WEIGHTINGS, c, draw, general, model_at, one_level, q, signal, v, values_for
from tests.known import relative_error
from wpca_sym import Model, exact
from wpca_sym.exact.symbolic.expressions import SymbolicOutput
from wpca_sym.results import OUTPUTS


@given(st.integers(0, 2**32), st.integers(1, 5), st.sampled_from(WEIGHTINGS), st.booleans())
def test_substitution_in_any_order_matches_the_reference(seed, groups, weighting, positive):
    rng = random.Random(seed)
    model, weights = general(groups, weighting, **({"positive": True} if positive else {}))
    point = draw(rng, groups, weighting)
    pairs = list(values_for(model, weights, point).items())
    rng.shuffle(pairs)
    prediction, expected = exact.predict(model, weights), reference.predict(*point)
    for name in OUTPUTS:
        assert relative_error(sympy.N(getattr(prediction, name).subs(pairs), 30), expected[name]) < 1e-28, (
            name
        )
    assert prediction.above_threshold.subs(pairs) == expected["above_threshold"]
    used = reference.named_weights(weights, *point[1:4]) if isinstance(weights, str) else point[4]
    assert [weight.subs(pairs) for weight in prediction.weights] == used


@given(st.integers(0, 2**32), st.integers(1, 4), st.sampled_from(WEIGHTINGS), st.sampled_from(list(OUTPUTS)))
def test_the_plain_formula_is_right_after_a_partial_substitution(seed, groups, weighting, name):
    rng = random.Random(seed)
    model, weights = general(groups, weighting)
    point = draw(rng, groups, weighting)
    values = values_for(model, weights, point)
    first = {symbol: value for symbol, value in values.items() if value == 0 or rng.random() < 0.4}
    formula = getattr(exact.predict(model, weights), name).subs(first).doit()
    assert not formula.atoms(SymbolicOutput)
    got = sympy.N(formula.xreplace({symbol: Rational(value) for symbol, value in values.items()}), 30)
    assert relative_error(got, reference.predict(*point)[name]) < 1e-25


@given(st.integers(0, 2**32), st.integers(1, 4), st.sampled_from(WEIGHTINGS))
def test_thresholds_match_the_rational_engine(seed, groups, weighting):
    model, weights = general(groups, weighting)
    point = draw(random.Random(seed), groups, weighting, zeros=0.1)
    values, symbolic = values_for(model, weights, point), exact.threshold(model, weights)
    expected = exact.threshold(model_at(point), point[4])
    for name in ("critical_signal_variance", "bulk_edge"):
        assert getattr(symbolic, name).subs(values) == getattr(expected, name)
        if all(values.values()):
            plain = getattr(symbolic, name).doit().xreplace(sympy.sympify(values))
            assert relative_error(sympy.N(plain, 30), sympy.N(getattr(expected, name), 30)) < 1e-25


@pytest.mark.parametrize("groups", [1, 2, 3])
@pytest.mark.parametrize("offset", [-1, 0, 1])
def test_on_and_beside_an_irrational_threshold(groups, offset):
    point = [Fraction(2), [Fraction(1, groups)] * groups, [1, 3, 4][:groups], signal, [3, 2, 1][:groups]]
    model, recovery = model_at(point), exact.predict(model_at(point), point[4]).component_recovery
    critical = exact.threshold(model, point[4]).critical_signal_variance
    near = critical + Rational(offset, 10**150)
    assert exact.predict(model, point[4]).above_threshold.subs(signal, near) == (offset > 0)
    point[3] = Fraction(str(Rational(sympy.N(near, 200))))
    expected = reference.predict(*point)["component_recovery"] if offset > 0 else 0
    assert relative_error(sympy.N(recovery.subs(signal, near), 20), expected) < 1e-18


def test_floats_mean_their_decimals_even_at_the_threshold():
    model = Model(
        samples_per_dimension=c, proportions=[q, 1 - q], noise_variances=[v, 4], signal_variance=signal
    )
    recovery = exact.predict(model, [0, 1]).component_recovery
    assert recovery.subs({c: 0.3, q: 0.7, signal: Rational(40, 3)}) == 0
    values = {c: 0.3, q: 0.7, signal: 13.333333333333334}
    expected = reference.predict(Fraction("0.3"), ["0.7", "0.3"], [1, 4], "13.333333333333334", [0, 1])
    for got in (sympy.N(recovery.subs(values)), recovery.evalf(subs=values)):
        assert relative_error(got, expected["component_recovery"]) < 1e-14


def test_other_ways_to_substitute():
    model, weights = general(3, "optimal")
    point = (2, [0.5, 0.5, 0], [1, 4, 0], 3, "optimal")
    values, recovery = values_for(model, weights, point), exact.predict(model, weights).component_recovery
    expected = exact.predict(model_at(point), "optimal").component_recovery
    assert recovery.subs(values, simultaneous=True) == expected
    assert recovery.xreplace(sympy.sympify(values)) == expected
    assert recovery.subs({str(symbol): value for symbol, value in values.items()}) == expected
    assert (2 * recovery + c).subs(values) == 2 * expected + 2
    assert pickle.loads(pickle.dumps(recovery)).subs(values) == expected


def test_an_output_needs_only_the_symbols_that_it_depends_on():
    assert exact.predict(one_level(), [2]).alpha.subs({c: 4, v: 1}) == 6
    assert sympy.N(exact.predict(*general(3)).component_recovery.subs(signal, 0)) == 0


def test_cleanest_follows_an_emptied_group():
    model = Model(samples_per_dimension=1, proportions=[q, 1 - q], noise_variances=[1, 4], signal_variance=16)
    prediction = exact.predict(model, "cleanest")
    assert prediction.beta.subs(q, 0) == 20
    assert [weight.subs(q, 0) for weight in prediction.weights] == [0, 1]


def test_an_invalid_substitution_is_refused():
    with pytest.raises(ValueError, match=r"noise_variances .* is negative"):
        exact.predict(one_level(), "uniform").component_recovery.subs({c: 1, v: -1, signal: 1})


def test_results_work_as_ordinary_expressions():
    v1, v2 = sympy.symbols("v1 v2")
    model = Model(
        samples_per_dimension=c, proportions=[q, 1 - q], noise_variances=[v1, v2], signal_variance=signal
    )
    prediction, mean = exact.predict(model, "inverse_variance"), 1 / (q / v1 + (1 - q) / v2)
    assert sympy.simplify(prediction.beta - mean - c * signal) == 0
    assert sympy.simplify(prediction.alpha / mean) == 1 + sqrt(c)
    assert prediction.beta.equals(mean + c * signal)
    above, condition = prediction.component_recovery.doit().args[0]
    assert sympy.cancel(above - (c - mean**2 / signal**2) / (c + mean / signal)) == 0
    assert condition == (c * signal**2 > mean**2) == prediction.above_threshold.doit()
    assert str(1 / prediction.beta) == f"1/({prediction.beta.doit()})"
    assert sympy.latex(prediction.alpha) == sympy.latex(prediction.alpha.doit())
    with pytest.raises(TypeError, match="depends on its symbols"):
        bool(prediction.above_threshold)


def test_results_can_be_solved_and_expanded():
    recovery = exact.predict(one_level(), "uniform").component_recovery.subs({v: 1, signal: 2})
    assert sympy.solve(recovery.doit() - Rational(1, 2), c) == [1]
    assert sympy.limit(recovery, c, sympy.oo) == 1
    alpha = exact.predict(one_level(), "uniform").alpha
    assert sympy.solve(alpha - 3 * v, c) == [4]
    assert sympy.expand(alpha.series(c, 1, 2).removeO() - v * (c + 3) / 2) == 0


def three_levels():
    return model_at((1, [Rational(1, 5), Rational(3, 10), Rational(1, 2)], [1, 2, 4], signal))


def test_a_largest_root_is_solved_for_numerically_and_never_taken_for_a_constant():
    prediction = exact.predict(three_levels(), "uniform")
    with pytest.raises(NotImplementedError):
        sympy.solve(prediction.beta.doit() - 10, signal)
    root = sympy.nsolve(prediction.component_recovery - Rational(1, 2), signal, 8, prec=40)
    expected = reference.predict(1, ["0.2", "0.3", "0.5"], [1, 2, 4], str(root), "uniform")
    assert relative_error(expected["component_recovery"], "0.5") < 1e-35


@pytest.mark.parametrize("value", [1, 9])
def test_simplify_keeps_a_condition_on_a_largest_root(value):
    simplified = sympy.simplify(exact.predict(three_levels(), "uniform").component_recovery)
    expected = reference.predict(1, ["0.2", "0.3", "0.5"], [1, 2, 4], value, "uniform")
    assert relative_error(sympy.N(simplified.subs(signal, value), 30), expected["component_recovery"]) < 1e-25


def test_latex_brackets_a_result_inside_an_expression():
    model = model_at((c, [q, 1 - q], [1, v], signal))
    beta, root = exact.predict(model, "inverse_variance").beta, exact.predict(three_levels(), "uniform").beta
    assert sympy.latex(c - beta) == rf"c - \left({sympy.latex(beta.doit())}\right)"
    for power in (beta, root, root.doit()):
        assert sympy.latex(power**2) == rf"\left({sympy.latex(power.doit())}\right)^{{2}}"


@pytest.mark.parametrize("modules", ["numpy", "math", "mpmath"])
def test_lambdify(modules):
    point = [1, [0.25, 0.25, 0.5], [1, 2, 4], signal, "uniform"]
    function = sympy.lambdify(signal, exact.predict(model_at(point), "uniform").eigenvalue, modules)
    got = function(np.array([0.5, 16])) if modules == "numpy" else [function(0.5), function(16)]
    expected = [float(reference.predict(*point[:3], value, "uniform")["eigenvalue"]) for value in (0.5, 16)]
    assert list(map(float, got)) == pytest.approx(expected, rel=1e-13)


def test_a_batch_may_mix_symbols_and_numbers():
    prediction = exact.predict(
        one_level().replace(samples_per_dimension=1, noise_variances=[1], signal_variance=[signal, 2]),
        "optimal",
    )
    assert (
        prediction.component_recovery[0].subs(signal, 2) == prediction.component_recovery[1] == Rational(1, 2)
    )


def test_largest_root():
    x = sympy.Symbol("x")
    root = exact.LargestRoot([c, 1, 2], [v, 2, 1], 1)
    assert str(root.subs(v, x)).endswith(", y)")
    assert r"\max" in sympy.latex(root)
    assert "LargestRoot" in sympy.pretty(root)
    assert root.subs({c: 0, v: 100}) == 3 + sqrt(2), "a pole without mass is no root"
    assert root.subs({c: 1, v: 2}) == (7 + sqrt(17)) / 2
    polynomial = root.polynomial(x).as_expr().subs({c: 1, v: 5})
    assert sympy.N(root.subs({c: 1, v: 5}), 30) == sympy.N(sympy.real_roots(polynomial)[-1], 30)
    step = Rational(1, 10**20)
    difference = (root.subs({c: 1, v: 5 + step}) - root.subs({c: 1, v: 5 - step})) / (2 * step)
    assert relative_error(sympy.N(root.diff(v).subs({c: 1, v: 5}), 30), sympy.N(difference, 30)) < 1e-28


def test_requests_that_would_blow_up_name_their_limit():
    with pytest.raises(ValueError, match="at most 100 groups"):
        exact.predict(*general(101))
    with pytest.raises(ValueError, match="the limit on poles² × symbols is 700"):
        exact.polynomials(*general(8))
    with pytest.raises(ValueError, match="more than 1,000 operations"):
        exact.predict(one_level().replace(signal_variance=sympy.Add(*sympy.symbols("s:1000"))), "uniform")
