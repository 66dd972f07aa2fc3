"""Each region holds what its name says, in floats and in rationals, and examples shrink to round numbers."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from wpca_sym import Model, testing
from wpca_sym.weights import WEIGHTINGS, read_weights

both_number_types = pytest.mark.parametrize("rational", [False, True])


def parameters(case):
    model = case.model
    return (
        model.samples_per_dimension,
        list(model.proportions),
        list(model.noise_variances),
        model.signal_variance,
        list(case.weights),
    )


def poles(case):
    return [w * v for w, v in zip(case.weights, case.model.noise_variances, strict=True)]


def signal_over_critical(case):
    """By bisection, which shares nothing with the construction."""
    with mpmath.workdps(40):
        c, p, v, signal, w = (np.frompyfunc(mpmath.mpmathify, 1, 1)(x) for x in parameters(case))
        a = w * v
        low, high = max(a), max(a) * (2 + mpmath.sqrt(c))
        for _ in range(100):
            x = (low + high) / 2
            low, high = (x, high) if c * sum(p * a**2 / (x - a) ** 2) > 1 else (low, x)
        return c * signal * sum(p * w / (x - a))


def simplest(strategy, condition):
    return find(strategy, condition, settings=settings(database=None, derandomize=True, max_examples=500))


@given(testing.cases(rational=True))
def test_rational_cases_are_exact(case):
    c, p, v, signal, w = parameters(case)
    assert all(type(number) is Fraction for number in [c, signal, *p, *v, *w])
    assert sum(p) == 1
    read_weights(case.model, case.weights)


@given(testing.cases())
def test_float_cases_give_fresh_arguments(case):
    case.arguments()["weights"][:] = -1
    arguments = case.arguments()
    assert type(arguments["samples_per_dimension"]) is type(arguments["signal_variance"]) is float
    assert arguments["weights"].dtype == np.float64
    assert tuple(arguments.pop("weights")) == case.weights
    assert Model(**arguments) == case.model
    assert math.fsum(case.model.proportions) == pytest.approx(1, abs=1e-15)
    assert case.binary().weights == tuple(map(Fraction, case.weights))


@given(testing.cases("on_threshold", groups=(1, 40)) | testing.cases("on_threshold"))
def test_ties_are_exact_in_binary(case):
    c, p, v, signal, w = parameters(case.binary())
    a = [weight * variance for weight, variance in zip(w, v, strict=True)]
    # Every u = a/(x − a) is a small multiple of 1/16, which leaves few candidates for the root x.
    roots = [
        x
        for x in (max(a) * (1 + Fraction(16, sixteenths)) for sixteenths in range(1, 113))
        if c * sum(share * (pole / (x - pole)) ** 2 for share, pole in zip(p, a, strict=True)) == 1
    ]
    assert sum(p) == len(roots) == 1
    assert c * signal * sum(p[g] * w[g] / (roots[0] - a[g]) for g in range(len(p))) == 1


@given(testing.cases("on_threshold"))
def test_ties_print_as_their_binary_values(case):
    assert all(Fraction(str(number)) == number for number in np.hstack(parameters(case)).tolist())


@both_number_types
@given(data=st.data())
def test_distance_from_the_threshold(rational, data):
    case = data.draw(testing.cases(["near_threshold", "below_threshold"], rational=rational))
    ratio = signal_over_critical(case)
    assert abs(ratio - 1) < 0.11 if case.region == "near_threshold" else 0 < ratio < 0.96


HOLDS = {
    "clustered_poles": lambda case: max(poles(case)) < 1.1 * min(poles(case)),
    "vanishing_group": lambda case: 0 < case.model.proportions[np.argmax(poles(case))] <= 0.001,
    "zero_weights": lambda case: 0 in case.weights and any(case.weights),
    "noise_free": lambda case: 0 in case.model.noise_variances,
    "empty_groups": lambda case: 0 in case.model.proportions,
    "no_signal": lambda case: case.model.signal_variance == 0,
    "similar_noise": lambda case: max(case.model.noise_variances) < 1.1 * min(case.model.noise_variances),
    "many_groups": lambda case: case.model.groups >= 8,
}


@both_number_types
@given(data=st.data())
def test_regions_hold_what_they_name(rational, data):
    case = data.draw(testing.cases(HOLDS, rational=rational))
    assert HOLDS[case.region](case)


@given(testing.cases(groups=(2, 3), samples_per_dimension=(2.5, 2.75), noise_variances=(3, 4000), weights=7))
def test_bounds_hold_in_every_region_that_is_drawn(case):
    assert case.model.groups in (2, 3)
    assert 2.5 <= case.model.samples_per_dimension <= 2.75
    assert all(v == 0 or 3 <= v <= 4000 for v in case.model.noise_variances)
    assert set(case.weights) <= {0, 7}


@given(st.data())
def test_weights_suit_their_model(data):
    model = data.draw(testing.models(rational=True))
    weights = data.draw(testing.weights(model, rational=True, named=True, bounds=("1/3", 2)))
    read_weights(model, weights)
    assert weights in WEIGHTINGS or all(Fraction(1, 3) <= weight <= 2 for weight in weights)


def test_examples_shrink_to_small_round_numbers():
    case = simplest(
        testing.cases("ordinary"), lambda case: case.model.groups > 1 and case.model.signal_variance > 25
    )
    assert parameters(case) == (1, [0.5, 0.5], [1, 1], 30, [1, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regions": "typical"}, "'typical' is not a known region; use ordinary, wide_range"),
        ({"regions": []}, "regions is empty"),
        ({"regions": "near_threshold", "signal_variance": (1, 2)}, "sets signal_variance itself"),
        ({"regions": "zero_weights", "groups": 1}, "needs at least 2 groups"),
        ({"groups": (3, 2)}, "must be whole and in order"),
        ({"noise_variances": (0, 1)}, "must be in order, from 1e-75"),
        ({"weights": (1, 2, 3)}, "not a pair of positive bounds"),
        ({"sigma": (1, 2)}, "sigma is not an option"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        testing.cases(**options)


@given(testing.cases(dtype="float32", weights="optimal"))
def test_cases_in_single_precision_with_a_weighting(case):
    arguments = case.arguments()
    assert arguments.pop("weights") == case.weights == case.binary().weights == "optimal"
    assert {value.dtype.name for value in arguments.values()} == {"float32"}
    assert case.binary().model.signal_variance == Fraction(float(arguments["signal_variance"]))


def spectrum(case):
    rows = np.sqrt(case.weights)[:, None] * (case.X - np.average(case.X, axis=0, weights=case.weights))
    return np.linalg.svd(rows, compute_uv=False) ** 2


DATA_HOLDS = {
    "zero_weights": lambda case: 0 in case.weights,
    "wide_weights": lambda case: case.weights.max() > case.weights.min(),
    "close_eigenvalues": lambda case: (spectrum(case)[1:3] / spectrum(case)[:-1][:2]).max() > 0.989,
    "low_rank": lambda case: case.n_components <= np.linalg.matrix_rank(case.X - case.X[0]) < case.X.shape[1],
    "beyond_rank": lambda case: np.linalg.matrix_rank(case.X - case.X[0]) < case.n_components,
    "all_components": lambda case: case.n_components == min(case.X.shape),
    "tall": lambda case: len(case.X) >= 12 * case.X.shape[1],
    "wide": lambda case: len(case.X) < case.X.shape[1],
}


@pytest.mark.parametrize("region", DATA_HOLDS)
@settings(max_examples=settings().max_examples // 4)
@given(data=st.data())
def test_data_regions_hold_what_they_name(region, data):
    assert DATA_HOLDS[region](data.draw(testing.data_cases(region)))


@given(st.data(), st.sampled_from(["float32", "complex64", "float64"]), st.booleans())
def test_matrices_and_sample_weights_go_together(data, dtype, zeros):
    X = data.draw(testing.data_matrices(dtype=dtype))
    weights = data.draw(testing.sample_weights(len(X), zeros=zeros, bounds=(0.5, 300)))
    assert (X.dtype, X.ndim, np.isfinite(X).all(), weights.shape) == (dtype, 2, True, X.shape[:1])
    assert weights.any() if zeros else weights.all()
    assert all(weight == 0 or 0.5 <= weight <= 300 for weight in weights)


def test_data_shrink_to_a_small_matrix_with_few_digits():
    case = simplest(testing.data_cases(), lambda case: case.X.shape[1] == 3)
    assert (case.region, case.X.shape, case.n_components) == ("ordinary", (5, 3), 1)
    assert np.array_equal(case.X, case.X.round(1))
