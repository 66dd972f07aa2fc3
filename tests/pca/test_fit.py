"""The components, against dense decompositions, and the estimates and predictions, against the truth."""

import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

from tests import reference
from tests.pca.data import (
    SHAPES,
    SQUARE,
    TALL,
    assert_orthonormal,
    dense_eigenpairs,
    dense_optimal,
    draw,
    largest_sine,
    subspace_sine,
)
from wpca_sym import Model, precise
from wpca_sym.pca import weighted_pca

each_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)
real_and_complex = pytest.mark.parametrize("is_complex", [False, True], ids=["real", "complex"])


def inverted_eigenvalues(X, variances, mean, freedom):
    """The three signal variances that the inverse-variance weighted eigenvalues are the limits for."""
    c, noise = freedom / X.shape[1], 1 / np.mean(1 / variances)
    t = dense_eigenpairs(X, 1 / variances, mean)[0][:3] * len(X) / freedom - noise - noise / c
    return (t + np.sqrt(t**2 - 4 * noise**2 / c)) / 2


@each_shape
@real_and_complex
@pytest.mark.parametrize("noise", ["two", "each"])
def test_each_component_s_own_optimal_weights_find_the_subspace(shape, is_complex, noise):
    data = draw(shape, noise=noise, is_complex=is_complex)
    X = data.X + 3
    fit = weighted_pca(X, 3, noise_variance=data.noise)
    tuned_for = inverted_eigenvalues(X, data.noise, fit.mean, len(X) - 1)
    assert subspace_sine(fit.components, dense_optimal(X, data.noise, tuned_for)) < 1e-5
    np.testing.assert_allclose(fit.signal_variance, tuned_for, rtol=0.5 if len(X) < 100 else 0.2)
    np.testing.assert_allclose(fit.mean, np.average(X, axis=0, weights=1 / data.noise), rtol=1e-10)
    variances = np.average(np.abs(fit.transform(X)) ** 2, axis=0, weights=1 / data.noise)
    np.testing.assert_allclose(fit.explained_variance, variances * len(X) / (len(X) - 1), rtol=1e-9)
    expected = 1 / (data.noise * (tuned_for[:, None] + data.noise))
    np.testing.assert_allclose(fit.weights, expected / expected.mean(axis=1, keepdims=True), rtol=1e-4)
    assert_orthonormal(fit.components)


@each_shape
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("weighting", ["uniform", "inverse_variance", "cleanest", "explicit"])
def test_one_set_of_weights(shape, weighting, center):
    data = draw(shape)
    weights = {
        "uniform": np.ones(shape[0]),
        "inverse_variance": 1 / data.noise,
        "cleanest": (data.noise < 1) * 1.0,
        "explicit": np.arange(shape[0]) % 7 * 1e200,
    }[weighting]
    choice = {"weights": weights} if weighting == "explicit" else {"weighting": weighting}
    fit = weighted_pca(data.X, 4, noise_variance=data.noise, center=center, **choice)
    values, vectors = dense_eigenpairs(data.X, weights, center * np.average(data.X, axis=0, weights=weights))
    assert fit.weighting == weighting
    assert largest_sine(fit.components, vectors[:4]) < 1e-5
    np.testing.assert_allclose(fit.explained_variance_ratio, values[:4] / values.sum(), rtol=1e-9)


@each_shape
def test_given_signal_variances_are_used(shape):
    data = draw(shape)
    fit = weighted_pca(data.X, 3, noise_variance=data.noise, signal_variance=[9, 2, 1], center=False)
    assert subspace_sine(fit.components, dense_optimal(data.X, data.noise, [9, 2, 1], center=False)) < 1e-6
    assert fit.signal_variance.tolist() == [9, 2, 1]
    assert not fit.mean.any()


@each_shape
def test_signal_variances_invert_the_eigenvalue_formula(shape):
    data = draw(shape)
    fit = weighted_pca(data.X, 3, "inverse_variance", noise_variance=data.noise, center=False)
    np.testing.assert_allclose(
        fit.signal_variance, inverted_eigenvalues(data.X, data.noise, 0, shape[0]), rtol=1e-6
    )


@pytest.mark.parametrize("weighting", ["optimal", "uniform"])
def test_signal_variances_have_no_high_dimensional_bias(weighting):
    noise = np.tile([1, 2.0], 100)
    fits = [weighted_pca(draw((200, 400), [7], noise, seed=seed).X, 1, weighting) for seed in range(25)]
    assert np.mean([fit.signal_variance for fit in fits]) == pytest.approx(7, rel=0.07)
    assert np.mean([fit.explained_variance for fit in fits]) > 10


@each_shape
@real_and_complex
def test_noise_variances_are_estimated(shape, is_complex):
    data = draw(shape, is_complex=is_complex)
    grouped = weighted_pca(data.X, 3, noise_groups=np.where(data.noise < 1, "clean", "noisy"))
    assert len(set(grouped.noise_variance)) == 2
    np.testing.assert_allclose(grouped.noise_variance, data.noise, rtol=0.06)
    assert np.median(np.abs(weighted_pca(data.X, 3).noise_variance / data.noise - 1)) < 0.06


def test_optimal_recovery_is_reached_and_predicted_whatever_is_known():
    noise = np.repeat([1, 5.75], [3000, 27000])
    choices = [{"noise_variance": noise}, {"noise_groups": noise}, {}]
    outcomes = []
    for seed in range(3):
        data = draw((30000, 200), [1], noise, seed=seed)
        fits = [weighted_pca(data.X, 1, **choice) for choice in choices]
        fits.append(weighted_pca(data.X, 1, "inverse_variance", noise_variance=noise))
        outcomes.append([(data.overlap(fit), fit.predicted_recovery[0]) for fit in fits])
    achieved, predicted = np.mean(outcomes, axis=0).T
    np.testing.assert_allclose(achieved, [0.912, 0.912, 0.912, 0.876], atol=0.015)
    np.testing.assert_allclose(predicted, achieved, atol=0.02)


def test_predictions_agree_with_the_theorem_under_the_model():
    draws = [draw((3000, 300), [4], seed=seed) for seed in range(6)]
    fits = [weighted_pca(data.X, 1, weights=3 + data.noise, noise_variance=data.noise) for data in draws]
    v, p, signal = [Fraction(1, 2), Fraction(4)], [Fraction(1, 4), Fraction(3, 4)], Fraction(4)
    for name, weights in [
        ("explicit", [3 + x for x in v]),
        ("uniform", [Fraction(1)] * 2),
        ("inverse_variance", [1 / x for x in v]),
        ("optimal", [1 / (x * (signal + x)) for x in v]),
        ("cleanest", [Fraction(1), Fraction(0)]),
    ]:
        predicted = [fit.recovery_by_weighting.get(name, fit.predicted_recovery)[0] for fit in fits]
        expected = reference.predict(Fraction(10), p, v, signal, weights, digits=20)["component_recovery"]
        assert np.mean(predicted) == pytest.approx(float(expected), abs=0.015)


def test_a_function_of_the_variance_is_a_weighting():
    data = draw(TALL, noise="each")
    for known in ({"noise_variance": data.noise * 1e40}, {}):
        fit = weighted_pca(data.X * 1e20, 2, lambda v: 1 / (v + 1e40), **known)
        weights = 1 / (fit.noise_variance + 1e40)
        expected = dense_eigenpairs(data.X, weights, np.average(data.X, axis=0, weights=weights))[1]
        assert largest_sine(fit.components, expected[:2]) < 1e-6
    with pytest.raises(ValueError, match="the function gives -"):
        weighted_pca(data.X, 2, lambda v: -v)


@each_shape
@pytest.mark.parametrize("weighting", ["optimal", "inverse_variance"])
def test_predictions_can_be_skipped(shape, weighting):
    data = draw(shape)
    full, bare = (
        weighted_pca(data.X, 3, weighting, noise_variance=data.noise, predict=p) for p in (True, False)
    )
    assert largest_sine(full.components, bare.components) < 1e-7
    assert bare.above_threshold.all()
    assert "predicted" not in repr(bare)
    with pytest.raises(ValueError, match="predict=False"):
        _ = bare.predicted_recovery


@pytest.mark.parametrize("weighting", ["uniform", "inverse_variance"])
def test_bulk_edge_matches_the_theory(weighting):
    data = draw((100, 40), noise="each")
    fit = weighted_pca(data.X, 1, weighting, noise_variance=data.noise, center=False)
    model = Model.from_counts(dimension=40, counts=[1] * 100, noise_variances=data.noise, signal_variance=1)
    assert fit.bulk_edge == pytest.approx(float(precise.threshold(model, weighting).bulk_edge), rel=1e-5)


@each_shape
def test_components_in_the_noise_are_marked(shape):
    data = draw(shape, [60])
    fit = weighted_pca(data.X, 4, noise_variance=data.noise)
    assert fit.above_threshold.tolist() == [True, False, False, False]
    assert fit.predicted_recovery[1:].tolist() == fit.signal_variance[1:].tolist() == [0, 0, 0]
    assert largest_sine(fit.components[:1], dense_optimal(data.X, data.noise, fit.signal_variance[:1])) < 1e-3
    assert_orthonormal(fit.components)


def test_a_component_that_plain_pca_misses_is_still_measured():
    data = draw((2000, 100), [1.5], np.repeat([0.5, 20], 1000))
    fit = weighted_pca(data.X, 1, "uniform")
    assert not fit.above_threshold[0]
    assert fit.signal_variance[0] == pytest.approx(1.5, rel=0.15)
    assert fit.recovery_by_weighting["optimal"][0] > 0.9


def test_a_component_that_only_optimal_weights_show_is_found():
    noise = np.repeat([1, 30.0], [1000, 30000])
    data = draw((31000, 400), [0.85], noise, seed=1)
    assert not weighted_pca(data.X, 1, "inverse_variance", noise_variance=noise).above_threshold[0]
    fit = weighted_pca(data.X, 1, noise_variance=noise)
    assert fit.predicted_recovery[0] == pytest.approx(data.overlap(fit), abs=0.15)
    assert data.overlap(fit) > 0.2


@each_shape
@pytest.mark.parametrize("weighting", ["optimal", "uniform"])
def test_auto_finds_the_rank(shape, weighting):
    data = draw(shape, [90, 70, 50, 40, 30, 20])
    for known in ({"noise_variance": data.noise}, {"noise_groups": data.noise}, {}):
        assert len(weighted_pca(data.X, "auto", weighting, **known).components) == 6


@pytest.mark.parametrize(
    ("shape", "rank"), [((200, 2), 1), ((500, 3), 2), ((1000, 5), 4), ((8, 5), 1)], ids=str
)
@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("decay", [1, 3])
def test_signal_that_fills_most_of_the_space_does_not_pass_for_noise(shape, rank, level, grouped, decay):
    data = draw(shape, 1e6 / decay ** np.arange(rank), np.full(shape[0], float(level)))
    for n_components in ("auto", rank, None):
        fit = weighted_pca(data.X, n_components, noise_groups=np.arange(shape[0]) % 2 if grouped else None)
        assert np.count_nonzero(fit.above_threshold) == rank
        assert np.median(fit.noise_variance) < 3
        assert data.overlap(fit) > 0.9999


@pytest.mark.parametrize("shape", [(3000, 150), (200, 400)], ids=str)
@pytest.mark.parametrize("n_components", [40, "auto"])
def test_many_components_share_weightings_at_no_loss(shape, n_components):
    data = draw(shape, np.geomspace(2000, 15 if shape[0] < shape[1] else 1, 40), "each")
    fit = weighted_pca(data.X, n_components, noise_variance=data.noise)
    assert len(fit.components) == 40
    assert 1 < len(np.unique(fit.weights, axis=0)) <= 16
    own = dense_optimal(data.X, data.noise, fit.signal_variance)
    assert 1 - data.overlap(fit) < 1.01 * (1 - np.sum((own @ data.components.T) ** 2) / 40)


@pytest.mark.parametrize("center", [True, False])
def test_weights_on_a_few_samples_recover_no_more_than_they_span(center):
    X, _, noise, *_ = draw(TALL, [600, 300, 150], "each")
    for fit, samples in (
        (weighted_pca(X, 3, "cleanest", noise_variance=noise, center=center), 1),
        (weighted_pca(X, 3, weights=np.arange(len(X)) < 2, noise_variance=noise, center=center), 2),
    ):
        assert not fit.predicted_recovery[samples - center :].any()
        assert not fit.recovery_by_weighting["cleanest"][1 - center :].any()


@pytest.mark.parametrize("shape", [(200, 2), (8, 5), (300, 10), (60, 60), (12, 2000)], ids=str)
@pytest.mark.parametrize("known", [None, "noise_groups", "noise_variance"])
def test_auto_finds_nothing_in_pure_noise(shape, known):
    found = 0
    for seed in range(100):
        data = draw(shape, [], "two" if known == "noise_groups" else "each", seed=seed)
        found += len(weighted_pca(data.X, "auto", **({known: data.noise} if known else {})).components) > 0
    assert found <= 5


def test_a_fit_without_components_is_usable():
    X = draw(TALL, []).X
    fit = weighted_pca(X, "auto")
    assert fit.transform(X).shape == (len(X), 0)
    np.testing.assert_array_equal(fit.inverse_transform(fit.transform(X))[5], fit.mean)
    assert "predicted_recovery" in repr(fit)


@each_shape
@pytest.mark.parametrize("signal_variance", [None, 30, [30.1, 30, 29.9]])
def test_tied_signals(shape, signal_variance):
    data = draw(shape, [30, 30, 30])
    fit = weighted_pca(data.X, 3, noise_variance=data.noise, signal_variance=signal_variance)
    assert_orthonormal(fit.components)
    assert data.overlap(fit) > data.overlap(weighted_pca(data.X, 3, weights=1 / data.noise)) - 0.02


def test_eigenvectors_that_trade_places_are_not_given_twice():
    # The first axis leads under the first component's weights, and comes second under the second's.
    X = np.array([[0, 1, 0], [0, -1, 0], [5, 0, 0], [-5, 0, 0]])
    fit = weighted_pca(X, 2, noise_variance=[1, 1, 10, 10], signal_variance=[100, 0.1])
    np.testing.assert_allclose(fit.components, np.eye(3)[:2], atol=1e-12)


@each_shape
@real_and_complex
def test_signs_do_not_depend_on_the_order_of_rows(shape, is_complex):
    data = draw(shape, is_complex=is_complex)
    fit = weighted_pca(data.X, 3, noise_variance=data.noise)
    largest = fit.components[range(3), np.abs(fit.components).argmax(axis=1)]
    np.testing.assert_allclose(largest, np.abs(largest), atol=1e-15)
    flipped = weighted_pca(-data.X[::-1], 3, noise_variance=data.noise[::-1])
    np.testing.assert_allclose(flipped.components, fit.components, atol=1e-7)
    assert weighted_pca(data.X, 3, noise_variance=data.noise) == fit


@each_shape
@real_and_complex
@pytest.mark.parametrize("noise", ["two", "each"])
def test_likelihood_finds_the_subspace_where_polar_steps_end(shape, is_complex, noise):
    data = draw(shape, [40, 36, 15], noise, is_complex=is_complex)
    known = {"noise_variance": data.noise, "signal_variance": data.signals}
    start, fit = (weighted_pca(data.X, 3, name, **known) for name in ("optimal", "likelihood"))
    signals, centred = data.signals[:, None], data.X - fit.mean
    gamma = signals / (data.noise * (signals + data.noise))
    scores = fit.components.conj() @ centred.T
    turn = dense_optimal(data.X, data.noise, data.signals) @ fit.components.conj().T
    for _ in range(3000):  # the best frame within the subspace
        left, _, right = np.linalg.svd((gamma * (turn @ scores.conj())) @ scores.T)
        turn = left @ right
    left, _, right = np.linalg.svd((gamma * (turn @ scores.conj())) @ centred, False)
    assert subspace_sine(fit.components, left @ right) < subspace_sine(fit.components, start.components) / 3


@pytest.mark.parametrize("shape", [(40, 7), (7, 40), (9, 9), (2, 1), (60, 100)], ids=str)
@real_and_complex
def test_all_components_reconstruct_the_data(shape, is_complex):
    X = draw(shape, [20], is_complex=is_complex).X + 5
    fit = weighted_pca(X, None)
    assert_orthonormal(fit.components)
    np.testing.assert_allclose(fit.inverse_transform(fit.transform(X)), X, atol=1e-9)
    assert fit.explained_variance_ratio.sum() == pytest.approx(1)


def test_a_fit_pickles_without_the_data():
    data = draw(SQUARE)
    fit = weighted_pca(data.X, 3)
    stored = pickle.dumps(fit)
    assert pickle.loads(stored) == fit
    assert len(stored) < data.X.nbytes / 20


def test_a_grouped_fit_loads_no_heavy_library():
    script = """
import sys, numpy as np
from wpca_sym.pca import weighted_pca
X = np.random.default_rng(0).normal(size=(100, 10)) * np.r_[9, np.ones(9)]
assert weighted_pca(X, 1, noise_groups=np.arange(100) % 2).recovery_by_weighting["optimal"][0] > 0.9
print(sorted({"sklearn", "numba", "sympy", "dask", "matplotlib"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
