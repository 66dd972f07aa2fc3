import math
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests import reference
from tests.known import each_answer, exact_inputs
from wpca_sym import Model, fast, precise, testing
from wpca_sym.fast.batches import run_kernel
from wpca_sym.model import PARAMETERS
from wpca_sym.results import OUTPUTS
from wpca_sym.weights import WEIGHTINGS

binary = np.frompyfunc(Fraction, 1, 1)


def binary_model(model):
    return Model(**dict(zip(PARAMETERS, map(binary, model.floats()), strict=True)))


def assert_within_an_ulp(result, expected, names):
    for name in names:
        got, true = getattr(result, name), mpmath.mpmathify(expected[name])
        if true == 0:
            assert got == 0, name
        elif got == math.inf:
            assert true > sys.float_info.max, name
        else:
            ulp = math.ulp(min(float(true), sys.float_info.max))
            assert abs(mpmath.fsub(got, true, exact=True)) <= ulp, name


def assert_matches_precise(model, weights):
    prediction = fast.predict(model, weights)
    expected = precise.predict(binary_model(model), binary(prediction.weights), digits=25)
    assert prediction.above_threshold is expected.above_threshold
    assert_within_an_ulp(prediction, expected.as_dict(), OUTPUTS)

    threshold = fast.threshold(model, weights)
    expected = precise.threshold(binary_model(model), binary(threshold.weights), digits=25).as_dict()
    if isinstance(weights, str) and weights == "optimal":
        optimal = precise.threshold(binary_model(model), "optimal", digits=25)
        expected["critical_signal_variance"] = optimal.critical_signal_variance
    assert_within_an_ulp(threshold, expected, ["critical_signal_variance", "bulk_edge"])


def draw_batch(sets, groups, decades=1, seed=0):
    rng = np.random.default_rng(seed)
    c, signal, v, w = (
        10 ** rng.uniform(-decades, decades, shape) for shape in [sets] * 2 + [(sets, groups)] * 2
    )
    proportions = rng.dirichlet(np.ones(groups), sets)
    return Model(
        samples_per_dimension=c, proportions=proportions, noise_variances=v, signal_variance=signal
    ), w


def row_of(model, row):
    return Model(**{name: getattr(model, name)[row] for name in PARAMETERS})


@each_answer
def test_known_answers(answer):
    model, weights = exact_inputs(answer)
    prediction = fast.predict(model, weights)
    expected = answer["expected"]
    if answer["inputs"] != "float64":  # rounding the inputs moves the answer
        expected = reference.predict(*(array.tolist() for array in model.floats()), prediction.weights)
    assert prediction.above_threshold is expected["above_threshold"]
    with mpmath.workdps(40):
        assert_within_an_ulp(prediction, expected, OUTPUTS)


@pytest.mark.parametrize("region", testing.REGIONS)
@given(data=st.data())
def test_within_an_ulp_in_every_region(region, data):
    case = data.draw(testing.cases(region))
    assert_matches_precise(case.model, data.draw(st.just(case.weights) | st.sampled_from(WEIGHTINGS)))


anything = st.floats(0, allow_infinity=False) | st.builds(
    math.ldexp, st.floats(0.5, 1), st.integers(-1074, 1023)
)
positive = anything.filter(bool)


@given(
    positive,
    anything,
    st.floats(0, 1),
    anything,
    anything,
    positive,
    positive,
    st.sampled_from([None, *WEIGHTINGS]),
)
@example(1e60, sys.float_info.max, 0.5, sys.float_info.max, sys.float_info.max, 1, 1, "inverse_variance")
@example(4e-278, sys.float_info.max, 0.5, 4e-273, 2e-101, 1, 1, "cleanest")
@example(2.0**-108, 0, 0, 0, sys.float_info.max, 1, 1, None)
def test_within_an_ulp_for_any_finite_floats(c, signal, share, v1, v2, w1, w2, name):
    model = Model(
        samples_per_dimension=c,
        proportions=[share, 1 - share],
        noise_variances=[v1, v2],
        signal_variance=signal,
    )
    assert_matches_precise(model, name or [w1, w2])


@pytest.mark.parametrize("groups", [1, 2, 10, 64, 65, 96, 200])
@pytest.mark.parametrize("decades", [1, 12])
def test_the_kernel_does_the_work_and_a_row_does_not_depend_on_its_batch(groups, decades):
    model, weights = draw_batch(70, groups, decades)
    for weighting in (weights, "optimal"):
        assert run_kernel(model, weighting, len(OUTPUTS), 0.0)[2] == 0
        batch = fast.predict(model, weighting)
        for row in (0, 31, 32, 69):
            own = weighting if isinstance(weighting, str) else weighting[row]
            assert_matches_precise(row_of(model, row), own)
            for name, value in fast.predict(row_of(model, row), own).as_dict().items():
                assert np.array_equal(getattr(batch, name)[row], value)


def test_rows_at_the_threshold_are_settled_in_place():
    model, weights = draw_batch(40, 3)
    critical = fast.threshold(model, weights).critical_signal_variance
    model = model.replace(signal_variance=critical * np.array([[1], [2]]))
    batch, loose = fast.predict(model, weights), fast.predict(model, weights, absolute_tolerance=1e-25)
    expected = precise.predict(binary_model(model), binary(weights), digits=25)
    assert 0 < batch.above_threshold[0].sum() < 40
    assert np.array_equal(batch.above_threshold, expected.above_threshold)
    np.testing.assert_array_max_ulp(batch.component_recovery, expected.component_recovery.astype(float), 1)
    np.testing.assert_allclose(loose.component_recovery, batch.component_recovery, rtol=3e-16, atol=1e-25)


def test_a_million_groups_equal_the_four_that_they_repeat():
    few = Model(
        samples_per_dimension=3, proportions=[0.25] * 4, noise_variances=[1, 0.3, 7, 2], signal_variance=5
    )
    copies, weights = 2**18, [0.7, 1.1, 0.1, 0.4]
    many = few.replace(
        proportions=np.full(4 * copies, 0.25 / copies), noise_variances=np.tile(few.noise_variances, copies)
    )
    expected = reference.predict(3, few.proportions, few.noise_variances, 5, weights)
    assert_within_an_ulp(fast.predict(many, np.tile(weights, copies)), expected, OUTPUTS)


def test_a_million_equal_groups_exactly_on_the_threshold():
    model = Model(
        samples_per_dimension=4,
        proportions=np.full(2**20, 2.0**-20),
        noise_variances=np.full(2**20, 6),
        signal_variance=3,
    )
    prediction = fast.predict(model, "uniform")
    assert (prediction.above_threshold, prediction.beta, prediction.eigenvalue) == (False, 18, 13.5)


def test_a_sweep_of_a_million_sets_matches_the_closed_form():
    c, signal = np.geomspace(0.1, 100, 1000)[:, None], np.geomspace(0.1, 100, 1000)
    model = Model(
        samples_per_dimension=c, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=signal
    )
    ratio = 2.5 / signal
    expected = np.maximum(c - ratio**2, 0) / (c + ratio)
    np.testing.assert_allclose(
        fast.predict(model, "inverse_variance").component_recovery, expected, atol=2e-15, rtol=0
    )


def test_any_memory_layout():
    model, weights = draw_batch(50, 3)
    twisted = model.replace(noise_variances=np.asfortranarray(model.noise_variances).astype(">f8"))
    assert fast.predict(twisted, np.repeat(weights, 2, axis=1)[:, ::2]) == fast.predict(model, weights)


def threaded_sweep(seed):
    return fast.predict(*draw_batch(200_000, 2, seed=seed))


def test_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(threaded_sweep, range(4))) == [threaded_sweep(seed) for seed in range(4)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_a_fork():
    expected = threaded_sweep(0)
    method = "fork" if "fork" in multiprocessing.get_all_start_methods() else "spawn"
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(threaded_sweep, [0]).get(timeout=120) == expected


@pytest.mark.parametrize("solve", [fast.predict, fast.threshold])
@pytest.mark.parametrize("groups", [2, 100])
@pytest.mark.parametrize("signal", [0, 4])
def test_a_row_that_weights_only_an_empty_group_is_named(solve, groups, signal):
    proportions = np.append(0, np.full(groups - 1, 1 / (groups - 1)))
    model = Model(
        samples_per_dimension=2,
        proportions=proportions,
        noise_variances=np.ones(groups),
        signal_variance=signal,
    )
    weights = np.ones((3000, groups))
    weights[2777, 1:] = 0
    with pytest.raises(ValueError, match=r"weights \(row 2777\): .* no weight on any non-empty group"):
        solve(model, weights)
