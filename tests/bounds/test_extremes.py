import random
from fractions import Fraction

import mpmath
import pytest
import sympy
from sympy import Rational

from tests import reference
from wpca_sym import Model, exact
from wpca_sym.bounds import extremes

c, signal, v1, v2, q, x = sympy.symbols("c lambda v1 v2 q x", positive=True)
HALVES = [Rational(1, 2)] * 2
OUTPUTS = ["alpha", "beta", "component_recovery", "score_recovery", "eigenvalue", "bulk_edge"]
WEIGHTS = {
    "uniform": "uniform",
    "inverse_variance": "inverse_variance",
    "optimal": "optimal",
    "given": [1, x, Rational(1, 3)],
    "function": lambda v: 1 / (1 + v) ** 2,
}


def model_of(samples, proportions, variances, signal):
    return Model(
        samples_per_dimension=samples,
        proportions=proportions,
        noise_variances=variances,
        signal_variance=signal,
    )


def result(entries, weights, name="component_recovery"):
    engine = exact.threshold if name == "bulk_edge" else exact.predict
    return getattr(engine(model_of(*entries), weights), name)


def truth(entries, weights, at, name="component_recovery"):
    def number(entry):
        return Fraction(sympy.S(entry).subs(at))

    samples, signal = number(entries[0]), number(entries[3])
    proportions, variances = [*map(number, entries[1])], [*map(number, entries[2])]
    if isinstance(weights, str):
        weights = reference.named_weights(weights, proportions, variances, signal)
    elif callable(weights):
        total = sum(p * weights(v) for p, v in zip(proportions, variances, strict=True))
        weights = [weights(v) / total for v in variances]
    else:
        weights = [*map(number, weights)]
    if name == "bulk_edge":
        name, signal = "eigenvalue", 0
    return reference.predict(samples, proportions, variances, signal, weights)[name]


def check(expression, true_value, ranges, tolerance=1e-4):
    """The points attain the enclosures, and no corner or random point passes them."""
    found, rng, rounding = extremes(expression, ranges, tolerance), random.Random(0), 1e-30
    with mpmath.workdps(60):
        for enclosure, at in [(found.least, found.least_at), (found.greatest, found.greatest_at)]:
            assert enclosure.lower - rounding <= true_value(at) <= enclosure.upper + rounding
            assert enclosure.upper - enclosure.lower <= tolerance
            assert all(Rational(str(a)) <= at[s] <= Rational(str(b)) for s, (a, b) in ranges.items())
        for _ in range(8):
            at = {}
            for symbol, ends in ranges.items():
                low, high = (Rational(str(end)) for end in ends)
                at[symbol] = low + (high - low) * rng.choice([0, 1, Rational(rng.randrange(1000), 1000)])
            assert found.least.lower - rounding <= true_value(at) <= found.greatest.upper + rounding
    return found


@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.parametrize("kind", WEIGHTS)
def test_every_output_and_weighting_agrees_with_the_reference(kind, name):
    rng = random.Random(kind + name)
    pool = {c: (1, 1.5), signal: (2, 4), v1: (1, 2.5), q: (0.1, 0.4), x: (0.2, 0.5)}
    varying = rng.sample(list(pool), 2)
    fixed = {
        symbol: Rational(str(rng.choice(ends))) for symbol, ends in pool.items() if symbol not in varying
    }
    samples, first, variance, strength, weight = (s.subs(fixed) for s in (c, q, v1, signal, x))
    entries = samples, [first, HALVES[0] - first, HALVES[0]], [variance, 2, rng.randint(3, 6)], strength
    weights = [1, weight, Rational(1, 3)] if kind == "given" else WEIGHTS[kind]
    ranges = {symbol: pool[symbol] for symbol in varying}
    check(result(entries, weights, name), lambda at: truth(entries, weights, at, name), ranges)


@pytest.mark.parametrize("other", ["uniform", "inverse_variance"])
@pytest.mark.parametrize("strength", [(0.2, 1.5), (6, 9)])
def test_gains_and_quotients(other, strength):
    entries, ranges = (2, HALVES, [1, v2], signal), {v2: (3, 5), signal: strength}
    best, usual = result(entries, "optimal"), result(entries, other)

    def values(at):
        return truth(entries, "optimal", at), truth(entries, other, at)

    check(best - usual, lambda at: values(at)[0] - values(at)[1], ranges, 1e-3)
    check(1 - 3 * usual + 3 * best, lambda at: 1 + 3 * (values(at)[0] - values(at)[1]), ranges, 1e-2)
    check((1 - usual) / (1 - best), lambda at: (1 - values(at)[1]) / (1 - values(at)[0]), ranges, 1e-2)


def test_more_noise_can_lift_the_recovery_between_corners_at_which_it_is_zero():
    entries = "0.3", ["0.999", "0.001"], [v1, 48], 150
    exactly = Rational("0.3"), [Rational("0.999"), Rational("0.001")], [v1, 48], 150
    found = check(result(entries, "uniform"), lambda at: truth(exactly, "uniform", at), {v1: (1, 100)}, 1e-8)
    assert [truth(exactly, "uniform", {v1: end}) for end in (1, 100)] == [0, 0]
    assert 0.775 < found.greatest.lower < 0.776
    assert 8.7 < found.greatest_at[v1] < 8.9


@pytest.mark.parametrize("weights", ["uniform", "inverse_variance", "optimal"])
@pytest.mark.parametrize("ranges", [{v1: (0, 2), signal: (3, 4)}, {v1: (1, 2), signal: (0, 4)}])
@pytest.mark.parametrize("name", ["component_recovery", "score_recovery", "eigenvalue"])
def test_ranges_that_reach_zero(weights, ranges, name):
    entries = 2, HALVES, [v1, 3], signal
    check(result(entries, weights, name), lambda at: truth(entries, weights, at, name), ranges, 1e-2)


def test_a_proportion_from_zero_to_one():
    entries = 2, [q, 1 - q], [1, 2], 5
    check(result(entries, "uniform"), lambda at: truth(entries, "uniform", at), {q: (0, 1)})


def test_no_signal_is_not_recovered_although_no_noise_has_weight():
    recovery = result((1, HALVES, [0, v2], signal), "inverse_variance")
    assert recovery.subs({signal: 0, v2: 1}) == 0
    with pytest.raises(ValueError, match="least value is about 0 to 1"):
        extremes(recovery, {signal: (0, 1), v2: (1, 2)}, timeout=0.1)


def test_the_critical_signal_is_where_the_reference_starts_to_recover():
    entries = 2, HALVES, [v1, 3], 1
    for weights in ("uniform", "inverse_variance", "optimal"):
        critical = exact.threshold(model_of(*entries), weights).critical_signal_variance
        found = extremes(critical, {v1: (1, 2)}, 1e-9)
        for enclosure, at in [(found.least, found.least_at), (found.greatest, found.greatest_at)]:
            below, above = (Rational(float(enclosure.lower) + shift) for shift in (-1e-8, 1e-8))
            assert truth((*entries[:3], below), weights, at) == 0 < truth((*entries[:3], above), weights, at)


@pytest.mark.parametrize("weights", ["uniform", "optimal"])
def test_a_derivative(weights):
    entries, step = (2, HALVES, [1, 4], signal), Rational(1, 10**35)

    def slope(at):
        ahead = {signal: at[signal] + step}
        return (truth(entries, weights, ahead) - truth(entries, weights, at)) * step.q

    check(result(entries, weights).diff(signal), slope, {signal: (5, 9)})


def test_cleanest_with_a_known_order():
    entries = 2, HALVES, [v1, v1 + x], 3
    recovery = result(entries, "cleanest")
    check(recovery, lambda at: truth(entries, "cleanest", at), {v1: (1, 2), x: (0.1, 1)})
    with pytest.raises(ValueError, match="x = 0, where another group is among the cleanest"):
        extremes(recovery, {v1: (1, 2), x: (0, 1)})


def test_a_narrow_dip_is_found():
    found = extremes(x / 10 - sympy.exp(-(10**16) * (x - Rational(7, 13)) ** 2), {x: (0, 1)})
    assert abs(found.least.lower - (7 / 130 - 1)) < 2e-6


def test_ranges_may_hold_other_symbols_and_single_values():
    found = extremes(sympy.Abs(x - 1) + q, {x: (0, 3), q: ("1/2", "1/2"), c: (1, 2)})
    assert Rational(1, 2) in found.least
    assert found.greatest_at == {x: 3, q: Rational(1, 2), c: 1}


def test_progress_is_reported():
    calls = []
    extremes(sympy.sin(x), {x: (0, 7)}, timeout=20, progress=lambda *call: calls.append(call))
    assert {total for _, total in calls} == {20}


RECOVERY = result((c, [q, 1 - q], [v1, 4], 5), "uniform")
VALID = {c: (1, 2), q: (0.2, 0.3), v1: (1, 2)}


@pytest.mark.parametrize(
    ("expression", "ranges", "message"),
    [
        (1 / (x - Rational(1, 3)), {x: (0, 1)}, "x = 0.3333333333: the expression has a pole"),
        (sympy.atan(1 / (x - Rational(1, 3))), {x: (0, 1)}, "pole"),
        (sympy.tan(x), {x: (1, 2)}, "pole"),
        (sympy.sqrt(1 - x), {x: (0, 2)}, "no real value"),
        (1 / result((c, HALVES, [1, 4], 2), "uniform"), {c: (1, 9)}, "pole"),
        (sympy.gamma(x), {x: (1, 2)}, "gamma cannot be bounded"),
        (sympy.I * x, {x: (1, 2)}, "cannot be bounded"),
        (x, {}, "x needs a range"),
        (x, {x: (1, None)}, "two finite ends"),
        (x, {"x": (1, 2)}, "not a symbol"),
        (x, {x: (2, 1)}, "no value from 2 to 1"),
        (x, {x: (-1, 1)}, "contradicts the sign"),
        (x, {x: (0, float("nan"))}, "not a decimal"),
        (x, {x: 1}, "needs a pair"),
        (sympy.Symbol("n", integer=True), {sympy.Symbol("n", integer=True): (0, 1)}, "an integer"),
        (RECOVERY, VALID | {c: (0, 1)}, "samples_per_dimension is not positive"),
        (RECOVERY, VALID | {q: (0.5, 1.1)}, "a proportion is negative"),
        (result((1, HALVES, [x - Rational(1, 10**30), 4], 5), "uniform"), {x: (0, 1e-29)}, "is negative"),
        (result((1, [q, 1 - q], [1, 4], 5), "cleanest"), {q: (0, 1)}, "have weight are empty"),
        (result((1, [q, 1 - q], [0, 4], 5), "optimal"), {q: (0, 1)}, "weights jump"),
    ],
)
def test_refusals(expression, ranges, message):
    with pytest.raises(ValueError, match=message):
        extremes(expression, ranges)


@pytest.mark.parametrize("tolerance", [0, -1, float("inf"), "fine"])
def test_a_bad_tolerance(tolerance):
    with pytest.raises(ValueError, match="tolerance"):
        extremes(x, {x: (0, 1)}, tolerance)


def test_a_float_is_the_decimal_that_it_prints_as():
    assert Rational(3, 100) in extremes(0.1 * x, {x: (0.3, 1)}, 1e-25).least


def test_an_eigenvalue_stays_bounded_as_signal_and_noise_vanish():
    entries = 2, HALVES, [v1, 2 * v1], signal
    ranges = {v1: (0, 1), signal: (0, 1)}
    check(
        result(entries, "uniform", "eigenvalue"),
        lambda at: truth(entries, "uniform", at, "eigenvalue"),
        ranges,
    )
