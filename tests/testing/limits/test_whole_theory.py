"""Named weightings, thresholds, single precision, and fields that come and go."""

import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings

from tests import reference
from tests.testing.limits.implementations import by_bisection, in_own_type, optimal_recovery
from wpca_sym import Model, precise, testing
from wpca_sym.testing.inputs.batches import INPUTS, Batch
from wpca_sym.testing.limits.conditioning import sensitivities
from wpca_sym.testing.limits.reference import proven_reference

NAMES = ["uniform", "inverse_variance", "optimal", "cleanest"]
QUICK = {"regions": "ordinary", "cases_per_region": 20}
EFFORT = {"cases_per_region": 2000 if settings.default.max_examples > 1000 else 25}


def failure(function, check=testing.check_implementation, **options):
    with pytest.raises(AssertionError) as raised:
        check(function, **options)
    return str(raised.value)


def changed(name, change):
    return lambda weights, **inputs: {name: change(in_own_type(weights=weights, **inputs)[name])}


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("weights", [None, *NAMES])
def test_sound_code_passes(weights, dtype):
    testing.check_implementation(in_own_type, weights=weights, dtype=dtype, **EFFORT)


def test_code_for_one_weighting_needs_no_weights():
    testing.check_implementation(optimal_recovery, weights="optimal", **EFFORT)
    message = failure(optimal_recovery, weights="inverse_variance", **QUICK)
    assert "Likely cause: the weights are optimal, not inverse_variance." in message
    assert "weights=" not in message


def test_a_function_of_the_variance_is_a_weighting():
    def code(*, weights, **inputs):
        raw = weights(inputs["noise_variances"])
        return by_bisection(weights=raw / (raw @ inputs["proportions"]), **inputs)

    regions = ["ordinary", "near_threshold", "on_threshold"]
    testing.check_implementation(code, weights=lambda v: v**-2, regions=regions, cases_per_region=10)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        (lambda p, v, signal: 1 / (v * (signal + v)), "left unscaled"),
        (lambda p, v, signal: 1 / v / (p @ (1 / v)), "are inverse_variance, not optimal"),
        (lambda p, v, signal: (w := (v * (signal + v)) ** -0.5) / (p @ w), "w where w^2 is meant"),
    ],
)
def test_mistakes_in_a_weighting_are_named(formula, cause):
    def code(**inputs):
        weights = formula(inputs["proportions"], inputs["noise_variances"], inputs["signal_variance"])
        return by_bisection(weights=weights, **inputs)

    assert cause in failure(code, weights="optimal", **QUICK)


@pytest.mark.parametrize("name", NAMES)
def test_the_threshold_regions_follow_the_weighting(name):
    def signs(region):
        calls = []
        testing.accuracy_report(
            lambda **x: calls.append(x), weights=name, regions=region, cases_per_region=12
        )
        for c, p, v, signal in (call.values() for call in calls):
            yield [reference.predict(c, p, v, signal * x, name)["above_threshold"] for x in factors[region]]

    factors = {"near_threshold": (0.89, 1.13), "on_threshold": (1, 1 + 1e-15), "below_threshold": (1, 2000)}
    assert all(pair == [False, True] for region in factors for pair in signs(region))


def test_a_threshold_is_accepted_as_the_result():
    def with_precise(*, weights, **parameters):
        return precise.threshold(Model(**parameters), weights, digits=17)

    report = testing.accuracy_report(with_precise, weights="optimal", **QUICK)
    assert [row.output for row in report.rows] == ["critical_signal_variance", "bulk_edge", "weights"]
    assert report.passed


@pytest.mark.parametrize("name", ["critical_signal_variance", "bulk_edge"])
def test_a_wrong_threshold_fails(name):
    assert "20 of 20 cases fail" in failure(changed(name, lambda x: x * (1 + 3e-9)), **QUICK)
    assert "as an amplitude" in failure(changed(name, np.sqrt), **QUICK)
    assert "expected 0.0" in failure(changed(name, lambda x: max(x, 1e-9)), regions="noise_free")
    assert failure(changed(name, np.sqrt), testing.check_invariants, **QUICK).startswith("Scaling the")


def test_thresholds_keep_the_invariants():
    testing.check_invariants(in_own_type, cases_per_region=5)
    with pytest.raises(ValueError, match="about given weights"):
        testing.check_invariants(in_own_type, weights="optimal")


@settings(max_examples=settings().max_examples // 3)
@given(testing.cases(["ordinary", "wide_range", "no_signal"], groups=(1, 3)))
def test_the_conditioning_of_thresholds_matches_finite_differences(case):
    batch = Batch(*(np.array(case.arguments()[name], ndmin=2) for name in INPUTS))
    exact, step = batch.binary(), Fraction(1, 2**60)

    def threshold(moved):
        return precise.threshold(moved.model(), moved.weights, digits=40).as_dict()

    centre, results = threshold(exact), []
    for name, array in zip(INPUTS, exact.arrays, strict=True):
        results += [
            threshold(exact.replace(**{name: array * (1 + step * row)}))
            for row in np.eye(array.size, dtype=object)
        ]
    found = sensitivities(batch, proven_reference(batch, ["bulk_edge"]).values)
    for name in ("critical_signal_variance", "bulk_edge"):
        change = float(sum(abs(result[name][0] - centre[name][0]) for result in results)) / float(step)
        assert found[name].to_inputs[0] == pytest.approx(change, rel=1e-3)


def test_single_precision_scales_the_tolerance_and_the_ulps():
    seen = set()

    def off_by_ulps(**inputs):
        seen.update(np.asarray(value).dtype.name for value in inputs.values())
        beta = by_bisection(**{name: np.float64(value) for name, value in inputs.items()})["beta"]
        return {"beta": beta + 3 * float(np.spacing(np.float32(beta)))}

    report = testing.accuracy_report(off_by_ulps, dtype=np.float32, **QUICK)
    assert (report.passed, seen) == (True, {"float32"})
    assert report.rows[0].worst_ulps == pytest.approx(3)
    message = failure(changed("beta", lambda x: x * 1.0003), dtype="float32", **QUICK)
    inputs = eval(re.search(r"function\(\n.*?\n\)", message, re.DOTALL)[0], {"function": dict, "np": np})
    assert {value.dtype.name for value in inputs.values()} == {"float32"}
    assert "allowed 1.0e-04" in message


def test_mistakes_are_named_in_single_precision():
    def squared(*, noise_variances, **inputs):
        return in_own_type(noise_variances=noise_variances**2, **inputs)

    assert "noise_variances is squared" in failure(squared, dtype="float32", **QUICK)


@pytest.mark.parametrize("check", [testing.check_implementation, testing.check_invariants])
def test_a_field_may_not_be_left_out(check):
    def shy(**inputs):
        result = by_bisection(**inputs)
        return {name: x for name, x in result.items() if name != "component_recovery" or x > 0.5}

    assert re.search("component_recovery.* left out", failure(shy, check, **QUICK))


def test_a_field_that_first_comes_in_a_late_region_is_due_in_the_early_ones():
    def late(**inputs):
        result = by_bisection(**inputs)
        return result if inputs["signal_variance"] == 0 else {"beta": result["beta"]}

    message = failure(late, regions=["ordinary", "no_signal"], cases_per_region=5)
    assert message.startswith("5 of 10 cases fail. Regions with failures: ordinary.")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": "optimum"}, "not a known weighting"),
        ({"weights": "optimal", "regions": "zero_weights"}, "takes no weighting"),
        ({"dtype": complex}, "dtype: 'complex128' is not one of float64, float32"),
        ({"dtype": "float32", "weights": (1, 1e30)}, "from 1e-9 to 1e"),
    ],
)
def test_bad_options_name_their_cause(options, words):
    with pytest.raises(ValueError, match=words):
        testing.check_implementation(in_own_type, **options)
