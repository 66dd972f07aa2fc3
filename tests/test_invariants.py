"""What must hold whatever the formulas are, to 30 digits."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.known import relative_error
from wpca_sym import precise, testing
from wpca_sym.results import OUTPUTS
from wpca_sym.weights import WEIGHTINGS

cases = testing.cases(rational=True)
factors = st.builds(
    lambda digit, exponent: digit * Fraction(10) ** exponent, st.integers(1, 9), st.integers(-200, 200)
)


@pytest.fixture(autouse=True, scope="module")
def wide_arithmetic():
    with mpmath.workdps(80):
        yield


def assert_scaled(changed, original, factor=1):
    assert changed.above_threshold is original.above_threshold
    for name in OUTPUTS:
        expected = getattr(original, name) * (1 if "recovery" in name else mpmath.mpmathify(factor))
        assert relative_error(getattr(changed, name), expected) < 1e-45, name


@given(cases, factors)
def test_scaling_the_weights(case, factor):
    scaled = precise.predict(case.model, [factor * weight for weight in case.weights])
    assert_scaled(scaled, precise.predict(case.model, case.weights), factor)


@given(cases, factors, st.sampled_from([None, *WEIGHTINGS]))
def test_scaling_all_variances(case, factor, name):
    model, weights = case.model, name or case.weights
    scaled = model.replace(
        noise_variances=model.noise_variances * factor, signal_variance=model.signal_variance * factor
    )
    assert_scaled(precise.predict(scaled, weights), precise.predict(model, weights), factor)


@given(cases, st.data())
def test_permuting_and_splitting_groups(case, data):
    model = case.model
    split, share = (
        data.draw(st.integers(0, model.groups - 1)),
        data.draw(st.fractions(0, 1, max_denominator=99)),
    )
    proportions = np.append(model.proportions, share * model.proportions[split])
    proportions[split] *= 1 - share
    order = data.draw(st.permutations(range(model.groups + 1)))
    source = np.append(np.arange(model.groups), split)[order]
    changed = model.replace(proportions=proportions[order], noise_variances=model.noise_variances[source])
    assert_scaled(
        precise.predict(changed, np.array(case.weights)[source]), precise.predict(model, case.weights)
    )


@given(cases, st.sampled_from([None, *WEIGHTINGS]))
def test_no_weights_beat_the_optimal_ones(case, name):
    best = precise.predict(case.model, "optimal").component_recovery
    assert precise.predict(case.model, name or case.weights).component_recovery <= best * (
        1 + mpmath.mpf(1e-45)
    )


@given(testing.models("ordinary", rational=True, groups=(2, 5)), st.sampled_from(["0.999999", "1.000001"]))
def test_nudging_an_optimal_weight_loses(model, nudge):
    best = precise.predict(model, "optimal")
    nudged = precise.predict(model, [best.weights[0] * mpmath.mpf(nudge), *best.weights[1:]])
    assert nudged.component_recovery < best.component_recovery or nudged.component_recovery == 0


@given(cases, st.sampled_from([None, *WEIGHTINGS]))
def test_recovery_starts_at_the_critical_signal(case, name):
    weights = name or case.weights
    critical = precise.threshold(case.model, weights).critical_signal_variance
    weaker, stronger = (
        case.model.replace(signal_variance=signal)
        for signal in (critical * (1 - mpmath.mpf(1e-40)), critical * (1 + mpmath.mpf(1e-40)) or "1e-999")
    )
    below = precise.predict(weaker, weights)
    assert precise.predict(stronger, weights).above_threshold
    assert not below.above_threshold
    assert relative_error(below.eigenvalue, precise.threshold(weaker, weights).bulk_edge) < 1e-45
