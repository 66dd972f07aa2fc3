"""The checks catch every planted bug, name the usual ones, and pass sound code."""

import math
import os
import re
import subprocess
import sys
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from tests import reference
from tests.testing.limits.implementations import BUGS, DIAGNOSED_BUGS, by_bisection, by_distance, by_logarithm
from wpca_sym import Model, plot, precise, testing
from wpca_sym.results import OUTPUTS, THRESHOLD_OUTPUTS
from wpca_sym.testing.inputs.batches import INPUTS, Batch
from wpca_sym.testing.limits import implementation
from wpca_sym.testing.limits.conditioning import sensitivities
from wpca_sym.testing.limits.reference import proven_reference

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:tests.testing.limits.implementations")

QUICK = {"regions": "ordinary", "cases_per_region": 20}
BARELY_OFF_THE_POLE = Model(
    samples_per_dimension=1e-40, proportions=[1.0], noise_variances=[0.1], signal_variance=1e26
)
HUNTING = settings.default.max_examples > 1000


@pytest.fixture(autouse=True)
def remembered_references(monkeypatch):
    """Most tests draw the same cases, so prove their values once."""
    monkeypatch.setattr(implementation, "proven_reference", _remembered)


_PROVEN = {}


def _remembered(batch, names):
    key = (
        *(array.tobytes() for array in batch.arrays),
        batch.weighting,
        *sorted(THRESHOLD_OUTPUTS.keys() & names),
    )
    if key not in _PROVEN:
        _PROVEN[key] = proven_reference(batch, names)
    return _PROVEN[key]


def failure(function, check=testing.check_implementation, **options):
    with pytest.raises(AssertionError) as raised:
        check(function, **options)
    return str(raised.value)


def changed(**fields):
    """A sound function with some fields replaced by constants, or by functions of its result."""

    def function(**inputs):
        result = by_bisection(**inputs)
        return result | {name: new(result) if callable(new) else new for name, new in fields.items()}

    return function


@pytest.mark.parametrize("bug", BUGS)
def test_the_default_call_catches_a_planted_bug(bug):
    # The coarse bugs fail in the first region, whose cases are the same as in the default call.
    options = {"regions": "ordinary"} if bug in DIAGNOSED_BUGS and not HUNTING else {}
    causes = re.findall("Likely cause: (.*)", failure(partial(by_distance, bug=bug), **options))
    expected = DIAGNOSED_BUGS.get(bug, [])
    assert len(causes) == len(expected)
    assert all(words in cause for words, cause in zip(expected, causes, strict=True))


@pytest.mark.parametrize("seed", range(20))
def test_sound_code_raises_no_false_alarm(seed):
    effort = {} if HUNTING or seed == 0 else {"cases_per_region": 10}
    for function in (by_bisection, by_logarithm, by_distance):
        testing.check_implementation(function, seed=seed, **effort)


def test_the_message_has_a_round_call_that_can_be_pasted():
    def squared_noise(**inputs):
        return {"beta": by_distance(**inputs, bug="noise deviations")["beta"]}

    message = failure(squared_noise, **QUICK)
    call = re.search(r"squared_noise\(\n.*?\n\)", message, re.DOTALL)[0]
    inputs = eval(call, {"squared_noise": dict, "np": np})
    variance = inputs["noise_variances"].item()
    assert variance in (0.1, 2)
    assert [float(np.sum(inputs[name])) for name in INPUTS] == [1, 1, variance, 1, 1]
    assert f"beta: got {squared_noise(**inputs)['beta']}, expected {variance + 1}" in message
    assert message == failure(squared_noise, **QUICK)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda **_: 1 / 0, "raised ZeroDivisionError: division by zero"),
        (lambda c, p: {}, "raised TypeError: .*unexpected keyword argument 'samples_per_dimension'"),
        (lambda **_: {}, "returned {}, not a mapping with any of alpha"),
        (lambda weights, **_: {"weights": weights}, "not a mapping with any of alpha"),
        (lambda **_: sys.exit(0), "raised SystemExit: 0"),
        (lambda **_: 0.5, "returned 0.5, not a mapping"),
        (changed(r_u=1), "unknown field 'r_u'"),
        (changed(beta=math.nan), "beta: got nan"),
        (changed(beta=math.inf), "beta: got inf"),
        (changed(beta=None), "returned None for beta"),
        (changed(beta=lambda result: str(result["beta"])), "for beta, which is not a real number"),
        (changed(beta=lambda result: result["beta"] + 1j), "for beta, which is not a real number"),
        (changed(beta=[1, 2]), "for beta, which is not a real number"),
        (changed(above_threshold=0.5), "above_threshold: got 0.5"),
        (changed(weights=[1.0]), "weights: got 1.0, expected"),
    ],
)
def test_unusable_results_fail(function, words):
    assert re.search(words, failure(function, **QUICK))


def test_any_kind_of_number_and_a_prediction_are_accepted():
    def with_precise(*, weights, **parameters):
        return precise.predict(Model(**parameters), weights, digits=17)

    testing.check_implementation(with_precise, **QUICK)
    kinds = changed(
        alpha=lambda result: Fraction(result["alpha"]),
        beta=lambda result: np.array([result["beta"]]),
        eigenvalue=lambda result: complex(result["eigenvalue"]),
    )
    testing.check_implementation(kinds, **QUICK)


def test_a_function_may_overwrite_its_inputs():
    def overwriting(**inputs):
        result = by_bisection(**inputs)
        for name in ("proportions", "noise_variances", "weights"):
            inputs[name][:] = -1
        return result

    testing.check_implementation(overwriting, **QUICK)
    testing.check_invariants(overwriting, **QUICK)


@pytest.mark.parametrize("flag", [False, True])
def test_either_flag_passes_at_a_tie_but_not_beside_it(flag):
    function = changed(above_threshold=flag)
    testing.check_implementation(function, regions="on_threshold", cases_per_region=30)
    assert "above_threshold: got" in failure(function, regions="near_threshold", cases_per_region=30)


def test_a_tie_excuses_only_rounding_error():
    testing.check_implementation(changed(component_recovery=-1e-14), regions="on_threshold")
    assert "got 1e-09, expected 0.0" in failure(changed(component_recovery=1e-9), regions="on_threshold")


def test_options_choose_the_tolerance_and_the_cases():
    rough = changed(eigenvalue=lambda result: result["eigenvalue"] * (1 + 1e-5))
    assert "20 of 20 cases fail" in failure(rough, **QUICK)
    testing.check_implementation(rough, tolerance=1e-4, **QUICK)

    def seen(**options):
        calls = []
        testing.accuracy_report(lambda **inputs: calls.append(inputs["weights"].tolist()), **QUICK | options)
        return calls

    assert seen(seed=1) == seen(seed=1) != seen(seed=2)
    assert set(map(len, seen(groups=2))) == {2}
    assert seen(regions=None, cases_per_region=3)[3:6] == seen(regions="wide_range", cases_per_region=3)


@pytest.mark.parametrize(
    "options",
    [{"tolerance": 0}, {"tolerance": math.nan}, {"seed": -1}, {"cases_per_region": 0}, {"regions": "all"}],
    ids=str,
)
def test_bad_options_are_errors_and_not_passes(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        testing.check_implementation(by_bisection, **options)


@settings(max_examples=3)
@given(st.integers(0, 2**64))
def test_it_runs_inside_a_hypothesis_test(seed):
    assert "cases fail" in failure(changed(beta=0), seed=seed, **QUICK)


def test_it_runs_outside_pytest_and_leaves_no_files(tmp_path):
    script = (
        "import sys; from wpca_sym.testing import check_implementation; "
        "from tests.testing.limits.implementations import by_bisection; "
        "check_implementation(by_bisection, cases_per_region=2); print('hypothesis' in sys.modules)"
    )
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[3])}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    assert printed.strip() == "False"
    assert list(tmp_path.iterdir()) == []


@given(
    testing.cases(
        ["ordinary", "wide_range", "vanishing_group", "zero_weights", "empty_groups"], groups=(1, 3)
    )
    | testing.cases("ordinary", groups=1, samples_per_dimension=1e-40, signal_variance=(1e22, 1e30))
)
@example(testing.DrawnCase(BARELY_OFF_THE_POLE, (1.0,), "ordinary"))
def test_conditioning_matches_finite_differences(case):
    batch = Batch(*(np.array(case.arguments()[name], ndmin=2) for name in INPUTS))
    exact, step = [array[0].tolist() for array in batch.binary().arrays], Fraction(1, 2**80)

    def predict(c, p, v, signal, w):
        return reference.predict(c[0], p, v, signal[0], w, digits=45)

    centre, moved = predict(*exact), []
    for at, entry in ((at, entry) for at, values in enumerate(exact) for entry in range(len(values))):
        inputs = [list(values) for values in exact]
        inputs[at][entry] *= 1 + step
        moved.append(predict(*inputs))
    found = sensitivities(batch, proven_reference(batch, []).values)
    for name in (name for name in OUTPUTS if centre[name]):
        change = float(sum(abs(result[name] - centre[name]) for result in moved)) / float(step)
        assert found[name].to_inputs[0] == pytest.approx(change, rel=1e-3, abs=1e-3 * float(centre[name]))


def test_the_report_measures_ulps_and_does_not_raise():
    def function(*, samples_per_dimension, signal_variance, **_):
        if samples_per_dimension == 16:
            raise ValueError
        return {"beta": 1 + 3 * 2.0**-52}

    calls = []
    bounds = {"samples_per_dimension": 0.5, "noise_variances": 0.5, "signal_variance": 1, "weights": 1}
    report = testing.accuracy_report(
        function, groups=1, progress=lambda *call: calls.append(call), **QUICK, **bounds
    )
    assert report.passed
    assert report.rows == [("ordinary", "beta", 20, 3, 3, 0)]
    assert calls == [(20, 20)]
    assert repr(report).splitlines()[1].split() == ["ordinary", "beta", "20", "3.00", "3.00", "0%"]

    report = testing.accuracy_report(function, regions="on_threshold", cases_per_region=40)
    beta, call = report.rows
    assert (beta.worst_ulps, beta.failing_share, call.output) == (math.inf, 1, "call")
    assert 0 < call.failing_share < 1


def test_the_plot_shows_every_case():
    report = testing.accuracy_report(partial(by_distance, bug="recovery floor"), cases_per_region=10)
    ax = plot.error_by_conditioning(Figure().subplots(), report)
    points = {line.get_label(): len(line.get_xdata()) for line in ax.lines}
    assert (points["Fails"], points["Passes"]) == (report.failures, report.cases - report.failures)
    with pytest.raises(ValueError, match="no numbers for 'above_threshold'"):
        plot.error_by_conditioning(ax, report, "above_threshold")


@pytest.mark.parametrize("function", [by_bisection, by_logarithm, by_distance])
def test_sound_code_keeps_the_invariants(function):
    testing.check_invariants(function, cases_per_region=2000 if HUNTING else 30)


@pytest.mark.parametrize(
    ("invariant", "function", "law"),
    [
        ("scaling", partial(by_distance, bug="weights rescaled"), "Scaling the weights"),
        ("scaling", partial(by_distance, bug="noise deviations"), "Scaling the variances"),
        ("permuting", partial(by_distance, bug="variances sorted alone"), "The order of the groups"),
        ("splitting", partial(by_distance, bug="weights sum to 1"), "Splitting a group"),
        ("monotonicity", changed(component_recovery=lambda result: 1 / result["beta"]), "A stronger signal"),
        ("optimality", partial(by_distance, bug="weights squared"), "The optimal weights"),
        ("scaling", changed(beta=math.nan), "This call fails"),
    ],
)
def test_each_invariant_catches_a_bug(invariant, function, law):
    assert failure(function, testing.check_invariants, invariants=invariant).startswith(law)


def test_invariants_keep_to_the_number_of_groups():
    def two_groups_only(**inputs):
        assert len(inputs["weights"]) == 2
        return by_bisection(**inputs)

    testing.check_invariants(two_groups_only, groups=2, **QUICK)
