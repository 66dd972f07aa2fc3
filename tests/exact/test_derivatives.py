import random
from fractions import Fraction

import mpmath
import pytest
import sympy
from sympy import Rational, nan

from tests import reference
from tests.exact.models import WEIGHTINGS, c, draw, general, model_at, one_level, q, signal, v, values_for
from wpca_sym import exact
from wpca_sym.results import OUTPUTS

STEP = Fraction(1, 10**40)
HALVES = [Rational(1, 2)] * 2


def difference(point, output, place, group=None):
    """A forward difference of the reference, which also works where the parameter is 0."""
    moved = list(point)
    if place == 4 and isinstance(point[4], str):
        moved[4] = reference.named_weights(point[4], *point[1:4])
    start = reference.predict(*moved, digits=80)[output]
    if group is None:
        moved[place] += STEP
    else:
        moved[place] = [entry + STEP * (n == group) for n, entry in enumerate(moved[place])]
    with mpmath.workdps(100):
        return (reference.predict(*moved, digits=80)[output] - start) * STEP.denominator


def entries(derivatives):
    for place, value in enumerate(derivatives.as_dict().values()):
        yield from (
            [(place, None, value)] if place in (0, 3) else [(place, *pair) for pair in enumerate(value)]
        )


def assert_close(got, expected):
    assert abs(sympy.N(got, 30) - sympy.Float(expected, 30)) <= 1e-20 * abs(expected) + 1e-25


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("weighting", [*WEIGHTINGS, "cleanest"])
def test_exact_numbers_match_differences_of_the_reference(weighting, output):
    rng = random.Random(f"{weighting} {output}")
    groups = rng.randint(2, 3)
    point = draw(rng, groups, weighting, decades=0, zeros=rng.choice([0, 0.2]))
    is_interior = all([*point[1], *point[2], point[3]]) and len(set(point[2])) == groups
    expected = reference.predict(*point)
    for place, group, got in entries(exact.derivatives(model_at(point), point[4], output)):
        if got is nan:
            assert not is_interior or abs(expected["alpha"] - expected["beta"]) < 1e-30
        else:
            assert_close(got, difference(point, output, place, group))


@pytest.mark.parametrize(
    ("groups", "weighting", "output"),
    [
        (1, "given", "eigenvalue"),
        (2, "given", "component_recovery"),
        (2, "inverse_variance", "score_recovery"),
        (2, "optimal", "alpha"),
        (3, "uniform", "beta"),
    ],
)
def test_formulas_match_differences_of_the_reference(groups, weighting, output):
    model, weights = general(groups, weighting)
    point = draw(random.Random(f"{groups} {output}"), groups, weighting, decades=0, zeros=0)
    values = dict(sympy.sympify(values_for(model, weights, point)))
    for place, group, formula in entries(exact.derivatives(model, weights, output)):
        assert_close(formula.doit().xreplace(values), difference(point, output, place, group))


@pytest.mark.parametrize("output", ["critical_signal_variance", "bulk_edge"])
def test_thresholds(output):
    point = [2, HALVES, [1, v], 3, "optimal"]
    formula = getattr(exact.threshold(model_at(point), "optimal"), output)
    expected = (formula.subs(v, 4 + STEP) - formula.subs(v, 4)) / Rational(STEP)
    point[2] = [1, 4]
    assert_close(
        exact.derivatives(model_at(point), "optimal", output).noise_variances[1], sympy.N(expected, 30)
    )


def test_diff_follows_a_symbol_through_every_entry():
    recovery = exact.predict(model_at((1, [q, 1 - q], [1, 4], 16)), "optimal").component_recovery
    by_group = exact.derivatives(model_at((1, [0.2, 0.8], [1, 4], 16)), "optimal").proportions
    assert sympy.expand(recovery.diff(q).subs(q, 0.2) - (by_group[0] - by_group[1])) == 0


def test_higher_orders():
    recovery = exact.predict(one_level(), "uniform").component_recovery
    values = {c: 2, v: 1, signal: 3}
    for symbols in [(signal, signal), (c, v), (c, v, signal)]:
        assert recovery.diff(*symbols).subs(values) == recovery.doit().diff(*symbols).subs(values) != 0
    with pytest.raises(ValueError, match="up to order 3"):
        recovery.diff(c, 4)


def test_an_empty_group_leaves_no_false_root():
    slope = exact.predict(model_at((1, [q, 1 - q], [100, 1], signal)), "uniform").beta.diff(signal)
    assert slope.subs({q: 0, signal: 2}) == 1


@pytest.mark.parametrize("variances", [[1, 2, 5], [1, sympy.sqrt(2)]], ids=str)
def test_optimal_weights_are_exactly_stationary(variances):
    model = model_at((2, [Rational(1, len(variances))] * len(variances), variances, 7))
    assert not any(exact.derivatives(model, "optimal").weights)


def test_on_the_threshold_the_recovery_has_a_kink_and_the_eigenvalue_has_none():
    model = model_at((4, [1], [2], 1))
    assert exact.derivatives(model, [1]).signal_variance is nan
    assert exact.derivatives(model, [1]).weights[0] == 0
    assert exact.derivatives(model, [1], "eigenvalue").noise_variances[0] == Rational(9, 4)


def test_a_noisy_group_that_enters_has_no_derivative():
    assert exact.derivatives(model_at((1, [1, 0], [1, 100], 4)), "uniform").proportions[1] is nan


def test_batches_and_limits():
    batch = exact.derivatives(model_at((1, [1], [1], [0.5, 2])), "uniform")
    assert list(batch.signal_variance) == [0, Rational(1, 4)]
    assert batch.noise_variances[1][0] == Rational(-1, 2)
    with pytest.raises(ValueError, match="at most 20 groups"):
        exact.derivatives(*general(21))
