"""`check_pca` catches every planted bug, names the usual ones, and passes sound routines."""

import re
from functools import partial

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.decomposition import PCA

from tests.testing.pca.routines import DIAGNOSED_BUGS, OTHER_BUGS, SOUND, by_covariance, by_svd, planted
from wpca_sym import testing
from wpca_sym.pca import weighted_pca
from wpca_sym.testing.pca.reference import Covariance

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:tests.testing.pca.routines")

DTYPES = ["float64", "float32", "complex128", "complex64"]
QUICK = {"regions": "ordinary", "cases_per_region": 10}
HUNTING = settings.default.max_examples > 1000


def failure(function, **options):
    with pytest.raises(AssertionError) as raised:
        testing.check_pca(function, **options)
    return str(raised.value)


def with_eigenvalues(change):
    def function(*, X, weights, n_components):
        components = by_svd(X=X, weights=weights, n_components=n_components)
        scores = (X - np.average(X, axis=0, weights=weights)) @ components.conj().T
        return components, change(weights @ abs(scores) ** 2, weights)

    return function


@pytest.mark.parametrize("bug", [*DIAGNOSED_BUGS, *OTHER_BUGS])
def test_a_planted_bug_is_caught_and_named(bug):
    # These cases are the first of the default call's.
    causes = re.findall("Likely cause: (.*)", failure(partial(planted, bug=bug), cases_per_region=8))
    expected = DIAGNOSED_BUGS.get(bug, [])
    assert len(causes) == len(expected)
    assert all(words in cause for words, cause in zip(expected, causes, strict=True))


@pytest.mark.parametrize("bug", ["one pass", "w for its root", "unweighted mean", "rows of the eigenvectors"])
@pytest.mark.parametrize("dtype", DTYPES[1:3])
def test_mistakes_are_named_in_other_types(bug, dtype):
    message = failure(partial(planted, bug=bug), dtype=dtype, regions=["ordinary", "large_offset"])
    assert DIAGNOSED_BUGS[bug][0] in message


def test_a_missing_conjugate_shows_only_on_complex_data():
    testing.check_pca(partial(planted, bug="conjugated"), **QUICK)
    assert "are conjugated" in failure(partial(planted, bug="conjugated"), dtype=complex, **QUICK)


@pytest.mark.parametrize("seed", range(20))
def test_sound_routines_raise_no_false_alarm(seed):
    variants = [(dtype, center) for dtype in DTYPES for center in (True, False)]
    for dtype, center in variants if HUNTING else [variants[seed % len(variants)]]:
        for function in SOUND:
            effort = {} if HUNTING else {"cases_per_region": 2}
            testing.check_pca(
                partial(function, center=center), center=center, dtype=dtype, seed=seed, **effort
            )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("center", [True, False])
def test_our_own_fit_passes(dtype, center):
    def fit(*, X, weights, n_components):
        found = weighted_pca(X, n_components, weights=weights, center=center)
        return found.components, found.explained_variance

    testing.check_pca(
        fit, eigenvalues=True, dtype=dtype, center=center, cases_per_region=25 if HUNTING else 5
    )


def test_centring_is_an_option():
    assert "pass center=False" in failure(partial(by_svd, center=False), **QUICK)
    assert "centred, though center is False" in failure(by_svd, center=False, **QUICK)


def test_whole_weights_serve_a_routine_that_repeats_rows():
    def repeating(*, X, weights, n_components):
        fit = PCA(n_components, svd_solver="full").fit(X.repeat(weights.astype(int), axis=0))
        return fit.components_, fit.explained_variance_

    testing.check_pca(repeating, weights="whole", eigenvalues="sum(w) - 1", cases_per_region=5)
    assert "cases fail" in failure(repeating, eigenvalues=True, **QUICK)
    testing.check_pca(partial(planted, bug="weights ignored"), weights="equal", cases_per_region=3)


@pytest.mark.parametrize(
    ("divisor", "value"),
    [("sum(w)", np.sum), ("n", len), ("sum(w) - sum(w^2)/sum(w)", lambda w: w.sum() - w @ w / w.sum())],
)
def test_any_one_divisor_passes_unless_another_is_named(divisor, value):
    function = with_eigenvalues(lambda sums, weights: sums / value(weights))
    testing.check_pca(function, eigenvalues=True, cases_per_region=5)
    assert f"pass eigenvalues={divisor!r}" in failure(function, eigenvalues="1", **QUICK)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda sums, w: np.sqrt(sums), "singular values are given for eigenvalues"),
        (lambda sums, w: sums[::-1] / w.sum(), "eigenvalues are in ascending order"),
        (lambda sums, w: sums / w.sum() * (1 + 1e-8), r"eigenvalues\[0\]: got"),
        (lambda sums, w: sums / (w.sum() if len(w) % 2 else len(w)), r"eigenvalues\[0\]: got"),
        (lambda sums, w: sums * np.nan, r"eigenvalues\[0\]: got nan"),
        (lambda sums, w: None, "returned None for eigenvalues"),
    ],
)
def test_wrong_eigenvalues_fail(change, words):
    assert re.search(words, failure(with_eigenvalues(change), eigenvalues=True, **QUICK))


def test_the_allowed_angle_follows_the_gap():
    def turned(angle):
        def function(*, X, weights, n_components):
            axes = by_svd(X=X, weights=weights, n_components=X.shape[1])
            scores = (X - np.average(X, axis=0, weights=weights)) @ axes[:2].T
            first, second = weights @ scores**2
            turn = angle(abs(first - second) / first + 1e-300)
            axes[:2] = [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]] @ axes[:2]
            return axes[:n_components]

        return function

    regions = ["ordinary", "close_eigenvalues"]
    testing.check_pca(turned(lambda gap: min(5e-10 / gap, 1)), regions=regions)
    assert "25 of 25" in failure(turned(lambda gap: 2e-9 / gap), regions="ordinary")
    assert "cases fail" in failure(turned(lambda gap: 1 if gap < 1e-6 else 0), regions=regions)


def test_a_tie_does_not_excuse_one_vector_given_twice():
    def repeated(*, X, weights, n_components):
        axes = by_svd(X=X, weights=weights, n_components=n_components)
        rank = np.linalg.matrix_rank(X - X[0])
        return axes[np.minimum(np.arange(n_components), rank)]

    assert "got cosine 1.0e+00, expected 0" in failure(repeated, regions="beyond_rank")


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_message_has_a_small_call_that_can_be_pasted(dtype):
    def no_mean(**inputs):
        calls.append(inputs)
        return planted(**inputs, bug="unweighted mean")

    calls = []
    message = failure(no_mean, regions="tall", dtype=dtype, cases_per_region=3)
    inputs = eval(re.search(r"no_mean\(\n.*?\n\)", message, re.DOTALL)[0], {"no_mean": dict, "np": np})
    assert inputs["X"].size <= 9
    assert inputs["X"].dtype == dtype
    assert any(all(np.array_equal(call[name], inputs[name]) for name in inputs) for call in calls)
    assert abs(np.vdot(no_mean(**inputs)[0], by_svd(**inputs)[0])) < 1 - 1e-9


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda **_: 1 / 0, "raised ZeroDivisionError"),
        (lambda **_: 0.5, r"got shape \(\)"),
        (lambda **_: None, "returned None, not an array of components"),
        (lambda **inputs: by_svd(**inputs)[0], r"got shape \(2,\), expected \(1, 2\)"),
        (lambda **inputs: by_svd(**inputs) * np.nan, r"got \[nan"),
        (lambda **inputs: by_svd(**inputs) * 0, "got length 0.0"),
        (lambda **inputs: by_svd(**inputs) * 1j, "complex numbers for real data"),
        (with_eigenvalues(lambda sums, w: sums), "pass eigenvalues=True"),
    ],
)
def test_unusable_results_fail(function, words):
    assert re.search(words, failure(function, **QUICK))


def test_a_routine_may_overwrite_its_inputs():
    def overwriting(*, X, weights, n_components):
        components = by_covariance(X=X, weights=weights, n_components=n_components)
        X[:], weights[:] = 0, 0
        return components.tolist()

    testing.check_pca(overwriting, **QUICK)


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": "float16"},
        {"dtype": "double precision"},
        {"weights": "optimal"},
        {"eigenvalues": "d"},
        {"tolerance": 1},
        {"regions": "on_threshold"},
        {"weights": "whole", "regions": "wide_weights"},
    ],
    ids=str,
)
def test_bad_options_are_errors_and_not_passes(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        testing.check_pca(by_svd, **options)


def test_the_report_counts_by_region():
    steps = []
    report = testing.pca_report(
        partial(planted, bug="first 64 rows"),
        regions=["ordinary", "tall"],
        progress=lambda *x: steps.append(x),
    )
    ordinary, tall = report.rows
    assert (ordinary.failures, ordinary.worst_ulps < 100, tall.failures) == (0, True, report.failures)
    assert (report.failures > 20, report.worst[0].region, steps[-1]) == (True, "tall", (50, 50))
    assert report.points("components")[2].sum() == report.failures


@settings(max_examples=settings().max_examples // 2)
@given(
    testing.data_cases(["ordinary", "large_offset", "dominant_row"], dtype=complex)
    | testing.data_cases(["ordinary", "large_offset", "wide_weights", "low_rank", "extreme_units"])
)
def test_the_reference_is_right_to_the_last_digits(case):
    truth = Covariance(case, center=True)
    with mpmath.workdps(80):
        X, w = mpmath.matrix(case.X.tolist()), mpmath.matrix(case.weights.tolist())
        w /= sum(w)
        Y = X - mpmath.ones(len(w), 1) * (w.T * X)
        values, vectors = mpmath.eigh(Y.T * mpmath.diag(w) * Y.conjugate())
        for rank, (value, component) in enumerate(zip(truth.eigenvalues, truth.components, strict=True), 1):
            true, got = vectors[:, len(values) - rank], mpmath.matrix(component.tolist())
            assert abs(value / values[len(values) - rank] - 1) < 3e-16
            assert mpmath.norm(got - true * (true.H * got)[0]) < 2e-16
