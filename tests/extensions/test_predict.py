"""Uneven columns, signal gains and gaps, against published values and an independent reference."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from flint import arb

from tests import reference as plain_reference
from tests.extensions import reference
from tests.known import relative_error
from wpca_sym import Model, bounds, extensions, fast
from wpca_sym.extensions import nested
from wpca_sym.weights import WEIGHTINGS

FIELDS = ("component_recovery", "eigenvalue", "bulk_edge")


def model_of(c, p, v, signal):
    return Model(samples_per_dimension=c, proportions=p, noise_variances=v, signal_variance=signal)


def columns_of(q, s, e):
    return {"column_proportions": q, "column_variances": s, "column_shares": e}


def outputs(prediction):
    return [getattr(prediction, name) for name in FIELDS]


def parts(rng, count):
    whole = rng.integers(1, 10 ** rng.integers(1, 4), count)
    return [Fraction(int(part), int(whole.sum())) for part in whole]


def random_case(seed):
    rng = np.random.default_rng(seed)
    groups, columns = rng.integers(1, 5), rng.integers(2, 5)

    def sizes(count, decades=1):
        return [float(f"{size:.3g}") for size in 10 ** rng.uniform(-decades, decades, count)]

    model = (*sizes(1), parts(rng, groups), sizes(groups, 2), 30 * sizes(1, 2)[0])
    uneven = parts(rng, columns), sizes(columns, 2), parts(rng, columns)
    return model, sizes(groups), uneven, sizes(groups), rng.uniform(0.1, 1, groups).round(2).tolist()


TALK = model_of(1, [0.2, 0.8], [1, 4], 16)
KNOWN = [
    (
        (1, [0.2, 0.8], [1, 4], 16),
        [1, 0.25],
        ([0.5, 0.5], [0.25, 1.75], [0.5, 0.5]),
        ["0.803816984645", "8.75795496276", "5.23628414142", "0.8563734291"],
    ),
    (
        (2, [0.5, 0.5], [1, 3], 8),
        [1, 1],
        ([0.8, 0.2], [0.5, 3], [0.3, 0.7]),
        ["0.756064423876", "14.7703717435", "11.704821654", "0.8330348957"],
    ),
    (
        (0.5, [1], [1], 12),
        [1],
        ([0.9, 0.1], [0.6, 4.6], [0.9, 0.1]),
        ["0.772229719021", "15.7066431741", "10.8211846286", "0.8497228038"],
    ),
]


@pytest.mark.parametrize("digits", [None, 30])
@pytest.mark.parametrize(("model", "weights", "columns", "expected"), KNOWN)
def test_known_values_match_to_all_their_digits(model, weights, columns, expected, digits):
    arguments = {"model": model_of(*model), "weights": weights, "digits": digits, **columns_of(*columns)}
    found = [f"{float(value):.12g}" for value in outputs(extensions.predict(**arguments))]
    whitened = extensions.predict(**arguments, whiten=True).component_recovery
    assert [*found, f"{float(whitened):.10g}"] == expected


@pytest.mark.parametrize("seed", range(30))
def test_floats_and_digits_match_the_reference(seed):
    model, weights, columns, gains, observed = random_case(seed)
    expected = reference.predict(*model, weights, *columns, gains, observed)
    arguments = {"signal_gains": gains, "observed": observed, **columns_of(*columns)}
    for digits, tolerance in [(None, 1e-11), (30, 1e-30)]:
        found = extensions.predict(model_of(*model), weights, **arguments, digits=digits)
        assert max(map(relative_error, outputs(found), expected)) < tolerance
        assert found.above_threshold is (expected[0] > 0)


@pytest.mark.parametrize("seed", range(8))
def test_gains_and_gaps_match_the_reference_in_every_precision(seed):
    model, weights, _, gains, observed = random_case(seed)
    expected = reference.predict(*model, weights, [1], [3], [1], gains, observed)
    arguments = {"signal_gains": gains, "observed": observed, "column_variances": [3, 3]}
    for options, tolerance in [({}, 1e-13), ({"digits": 30}, 1e-30), ({"exact": True}, 1e-30)]:
        found = outputs(extensions.predict(model_of(*model), weights, **arguments, **options))
        found = [mpmath.mpmathify(value.evalf(40)) for value in found] if options.get("exact") else found
        assert max(map(relative_error, found, expected)) < tolerance


@pytest.mark.parametrize("weighting", [*WEIGHTINGS, lambda v: v**-2, [1, 3]])
def test_without_further_arguments_it_is_the_plain_model(weighting):
    found, plain = extensions.predict(TALK, weighting), fast.predict(TALK, weighting)
    expected = [plain.component_recovery, plain.eigenvalue, fast.threshold(TALK, weighting).bulk_edge]
    np.testing.assert_allclose([*outputs(found), *found.weights], [*expected, *plain.weights], rtol=1e-14)


def test_whitening_keeps_its_digits_where_it_magnifies_the_error():
    s = [Fraction(1, 10**30), Fraction(1)]
    t, mean = sum(1 / factor for factor in s) / 2, sum(s) / 2
    r = plain_reference.predict(2, [1], [1], 3 * t, [1], digits=120)["component_recovery"]
    with mpmath.workdps(120):
        expected = r / (r + (1 - r) * mpmath.mpmathify(t * mean))
    for digits, tolerance in [(None, 1e-13), (30, 1e-30)]:
        found = extensions.predict(
            model_of(2, [1], [1], 3), [1], column_variances=s, whiten=True, digits=digits
        )
        assert relative_error(found.component_recovery, expected) < tolerance


@pytest.mark.parametrize(
    ("weighting", "expected"),
    [
        ("uniform", [1, 1]),
        ("inverse_variance", [2.5, 0.625]),
        ("cleanest", [5, 0]),
        (lambda v: 1 / v, [2.5, 0.625]),
    ],
)
def test_names_and_functions_see_the_users_own_variances(weighting, expected):
    found = extensions.predict(TALK, weighting, signal_gains=[0.1, 9], observed=[0.3, 1])
    np.testing.assert_allclose(found.weights, expected)


@pytest.mark.parametrize("columns", [{}, {"column_variances": [0.1, 3], "whiten": True}])
def test_no_weights_beat_the_optimal_ones(columns):
    arguments = {"signal_gains": [0.3, 2], "observed": [0.9, 0.4], **columns}
    best = extensions.predict(TALK, "optimal", **arguments)
    others = best.weights * np.column_stack([np.ones(200), np.geomspace(0.5, 2, 200)])
    recoveries = extensions.predict(TALK, others, **arguments).component_recovery
    assert best.component_recovery - 1e-5 < recoveries.max() < best.component_recovery
    assert best.weights @ [0.2, 0.8] == pytest.approx(1)


def test_a_common_factor_may_move_between_the_rows_and_the_columns():
    first = extensions.predict(TALK, "optimal", column_variances=[1, 6])
    second = extensions.predict(TALK.replace(noise_variances=[2, 8]), "optimal", column_variances=[0.5, 3])
    np.testing.assert_allclose([*outputs(first), *first.weights], [*outputs(second), *second.weights])


def test_a_group_without_signal_adds_only_noise():
    expected = reference.predict(1, [0.2, 0.8], [1, 4], 16, [1, 1], [1], [1], [1], g=[0, 1])
    found = extensions.predict(TALK, "uniform", signal_gains=[0, 1])
    assert max(map(relative_error, outputs(found), expected)) < 1e-13
    best = extensions.predict(TALK, "optimal", signal_gains=[0, 1], exact=True)
    assert best.component_recovery == sympy.Rational(59, 84)  # (c p − v²/λ²)/(c p + v/λ)
    assert best.weights.tolist() == [0, sympy.Rational(5, 4)]


def test_each_row_of_a_batch_is_its_own_prediction():
    """The rows include no signal, no noise, an empty group, a tie with the threshold and extreme sizes."""
    variances = [[1, 4], [0, 0], [0, 2], [1, 1], [1e-200, 1e-190], [1e200, 1e201]]
    model = model_of(2, [[[0.5, 0.5]], [[1, 0]]], variances, np.array([0, 1, 9, 1e201])[:, None, None])
    batch = extensions.predict(model, [1, 1], column_variances=[0, 2])
    assert batch.weights.shape == (4, 2, 6, 2)
    for signal, proportions, row in np.ndindex(4, 2, 6):
        one = model_of(
            2, model.proportions[proportions, 0], variances[row], model.signal_variance[signal, 0, 0]
        )
        # Half of the columns are free of noise, so the edge is that of the other half alone.
        half = one.replace(samples_per_dimension=4, noise_variances=2 * one.noise_variances)
        assert batch.bulk_edge[signal, proportions, row] == pytest.approx(
            fast.threshold(half, [1, 1]).bulk_edge
        )
        alone = outputs(extensions.predict(one, [1, 1], column_variances=[0, 2]))
        np.testing.assert_allclose(
            [value[signal, proportions, row] for value in outputs(batch)], alone, rtol=1e-12
        )
    assert batch.component_recovery[:, 0, 1].tolist() == [0, 1, 1, 1]
    assert (batch.above_threshold == (batch.component_recovery > 0)).all()


def test_a_sweep_of_many_chunks_and_many_columns():
    rng = np.random.default_rng(0)
    factors, signals = rng.uniform(0.2, 2, (3, 20_000)), np.array([[8], [30]])
    batch = extensions.predict(TALK.replace(signal_variance=signals), "uniform", column_variances=factors)
    for row, column in np.ndindex(2, 3):
        # Forty quantiles stand for the columns closely.
        few = np.sort(factors[column]).reshape(40, -1).mean(axis=1)
        alone = extensions.predict(
            TALK.replace(signal_variance=signals[row, 0]), [1, 1], column_variances=few
        )
        assert batch.component_recovery[row, column] == pytest.approx(alone.component_recovery, abs=1e-3)


def test_an_empty_batch():
    found = extensions.predict(TALK.replace(signal_variance=[]), "optimal", column_variances=[1, 2])
    assert found.component_recovery.shape == (0,) and found.weights.shape == (0, 2)


@pytest.mark.parametrize(
    "arguments", [{"signal_gains": 0.1}, {"signal_gains": 0.1, "column_variances": [1, 1]}]
)
def test_a_float_on_the_threshold_is_the_decimal_that_it_prints_as(arguments):
    signals = [np.nextafter(3, 0), 3, np.nextafter(3, 4)]
    found = extensions.predict(model_of(1, [1], [0.3], signals), "uniform", **arguments)
    assert found.above_threshold.tolist() == [False, False, True]


def test_a_tie_of_the_nested_equations_is_zero_in_floats_and_refused_in_digits():
    """The whole component lies in the noisy half, which is a plain model with c λ² = v²."""
    model, columns = model_of(2, [1], [1], 1), columns_of([0.5, 0.5], [0, 2], [0, 1])
    assert outputs(extensions.predict(model, "uniform", **columns)) == [0, 4.5, 4.5]
    assert extensions.predict(model.replace(signal_variance=1 + 1e-15), [1], **columns).above_threshold
    with pytest.raises(ValueError, match="which side of the threshold"):
        extensions.predict(model, "uniform", **columns, digits=20)


def test_a_bad_guess_proves_nothing(monkeypatch):
    def falling(u):
        return 1 - u

    start, radius = np.array([arb(0)]), arb(2) ** -20
    assert nested._enclose(falling, start, radius)[0].contains(1)
    for guess in (0.99, 1.01):
        monkeypatch.setattr(nested, "_falling_root", lambda *_, guess=guess: np.array([arb(guess)]))
        assert not nested._enclose(falling, start, radius)[0].is_finite()


def test_symbols_give_a_formula():
    g, o, s = sympy.symbols("g o s", positive=True)

    def solve(g, o, s, **options):
        arguments = {"signal_gains": [1, g], "observed": [o, 1], "column_variances": [1, s], "whiten": True}
        return outputs(extensions.predict(TALK, "optimal", **arguments, **options))

    for values in [(2, 0.5, 3), (0.01, 0.02, 3)]:  # above and below the threshold
        found = [formula.subs(zip((g, o, s), values, strict=True)) for formula in solve(g, o, s, exact=True)]
        np.testing.assert_allclose(np.array(found, float), solve(*values), rtol=1e-12)


def test_the_equations_in_symbols_have_the_known_solution():
    model, weights, (q, _, e), expected = KNOWN[1]
    s = sympy.Symbol("s")
    found = extensions.equations(model_of(*model), weights, **columns_of(q, [0.5, s], e))

    def at_root(equation, start, *formulas):
        root = sympy.nsolve([found.link.subs(s, 3), equation.subs(s, 3)], [found.x, found.y], start)
        return [float(formula.subs({s: 3, found.x: root[0], found.y: root[1]})) for formula in formulas]

    values = at_root(found.B, [12, 4.6], found.component_recovery, found.eigenvalue)
    values += at_root(found.A, [8, 3.9], found.eigenvalue)
    np.testing.assert_allclose(values, np.array(expected[:3], float), rtol=1e-11)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"column_variances": [1, -1]}, ValueError, r"column_variances \(group 1\): -1.* is negative"),
        ({"column_variances": [1, np.nan]}, ValueError, "not finite"),
        ({"column_variances": [1, 1j]}, TypeError, "complex"),
        ({"column_variances": []}, ValueError, "empty"),
        ({"column_variances": [1, sympy.Symbol("s")]}, TypeError, "column_variances.*symbolic"),
        ({"column_variances": [1, sympy.Symbol("s")], "digits": 9}, TypeError, "column_variances.*symbolic"),
        (
            {"column_variances": [1, 2], "column_proportions": [1, 1]},
            ValueError,
            "column_proportions must sum to 1",
        ),
        ({"column_variances": [1, 2], "column_shares": [1]}, ValueError, "column_shares has length 1"),
        (columns_of([1, 0], [1, 2], [0.5, 0.5]), ValueError, "no such columns"),
        ({"column_shares": [1]}, ValueError, "give those too"),
        ({"column_variances": [0, 2], "whiten": True}, ValueError, "cannot be whitened"),
        ({"column_variances": [1, 2], "exact": True}, ValueError, "no exact result for uneven columns"),
        ({"whiten": "no"}, TypeError, "True or False"),
        ({"observed": [1, 80]}, ValueError, r"observed \(group 1\).*more than 1"),
        ({"observed": 0}, ValueError, "no cell is seen"),
        ({"observed": [0, 1], "weights": "cleanest"}, ValueError, "unobserved"),
        ({"signal_gains": [1, 2, 3]}, ValueError, "signal_gains has length 3"),
        ({"signal_gains": np.ones((3, 2)), "observed": np.ones((4, 2))}, ValueError, "do not broadcast"),
        ({"digits": 0}, ValueError, "digits"),
        ({"digits": 5, "exact": True}, ValueError, "not both"),
    ],
)
def test_invalid_input_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        extensions.predict(TALK, **{"weights": "uniform"} | arguments)


@pytest.mark.parametrize("rare", [1e-12, 1e-24, 1e-45])
def test_a_vanishing_group_with_the_largest_pole(rare):
    """Its pole makes the ratios almost jump. The weaker signal is lost in that group's noise."""
    groups, columns = (1, [1, rare], [1, 100]), ([0.5, 0.5], [1, 3], [0.5, 0.5])
    for signal in (50, 500):
        expected = reference.predict(*groups, signal, [1, 1], *columns)
        for digits in (None, 20):
            found = extensions.predict(
                model_of(*groups, signal), [1, 1], **columns_of(*columns), digits=digits
            )
            assert max(map(relative_error, outputs(found), expected)) < 1e-11


def test_a_formula_can_be_bounded():
    o = sympy.Symbol("o")
    recovery = extensions.predict(
        model_of(2, [1], [1], 4), "uniform", observed=o, exact=True
    ).component_recovery
    assert Fraction(31, 36) in bounds.extremes(recovery, {o: (0.1, 1)}).greatest
