"""The default fit and its predictions against a known truth, under the model and beside it."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_wine
from sklearn.preprocessing import scale

from tests.pca.data import dense_eigenpairs, draw
from wpca_sym.pca import weighted_pca

ONES = np.ones(2000)
REAL_SETS = {
    "digits": lambda: load_digits().data[:600],
    "wine": lambda: load_wine().data,
    "standardised wine": lambda: scale(load_wine().data),
    "nuclei": lambda: load_breast_cancer().data,
    "standardised nuclei": lambda: scale(load_breast_cancer().data),
    "diabetes": lambda: load_diabetes().data,
}
each_real_set = pytest.mark.parametrize("name", REAL_SETS)


def plain_components(X, count):
    return dense_eigenpairs(X, np.ones(len(X)), X.mean(axis=0))[1][:count]


@pytest.mark.parametrize(("signals", "tolerance"), [([16, 6, 2.5], 0.02), ([10, 9, 8], 0.1)])
@pytest.mark.parametrize("is_given", [False, True])
def test_the_prediction_is_unbiased_with_mixing(signals, tolerance, is_given):
    outcomes = []
    for seed in range(30):
        data = draw((500, 100), signals, np.tile([0.5, 2], 250), seed=seed)
        fit = weighted_pca(data.X, 3, noise_variance=data.noise if is_given else None)
        inside = np.sum((fit.components @ data.components.T) ** 2, axis=1)
        outcomes.append([data.recovery(fit), inside, fit.predicted_recovery, fit.predicted_subspace_recovery])
    means = np.mean(outcomes, axis=0)
    np.testing.assert_allclose(means[2], means[0], atol=tolerance)
    np.testing.assert_allclose(means[3], means[1], atol=0.015)


def test_a_few_very_clean_samples_do_not_order_the_components():
    recoveries = []
    for seed in range(5):
        noise = np.random.default_rng(seed).lognormal(0, 2, 1000)
        data = draw((1000, 100), [9, 6, 4], noise, seed=seed)
        recoveries.append(data.recovery(weighted_pca(data.X, 3)))
    assert np.mean(recoveries, axis=0).min() > 0.95


def test_one_dominant_sample_does_not_set_the_signal_variances():
    data = draw((2000, 50), [9, 4], np.append(1e-4, ONES[1:]))
    fit = weighted_pca(data.X, 2, noise_variance=data.noise)
    np.testing.assert_allclose(fit.signal_variance, [9, 4], rtol=0.1)
    np.testing.assert_allclose(fit.predicted_recovery, data.recovery(fit), atol=0.01)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["stuck", "interpolated"])
def test_rows_that_only_look_clean_do_not_take_over(kind, seed):
    X = (data := draw((2000, 50), [9, 4], ONES, seed=seed)).X
    stuck = X[0] + 0.1 * np.random.default_rng(seed).standard_normal((50, 50))
    X[:50] = stuck if kind == "stuck" else np.linspace(X[0], X[50], 50)
    fit = weighted_pca(X, "auto")
    assert data.recovery(fit).min() > 0.98
    assert fit.model_check.shared_signal is False


def test_uneven_columns_are_evened():
    columns = np.random.default_rng(1).lognormal(0, 0.5, 200)
    data = draw((2000, 200), [6, 3, 1.5], ONES, columns_noise=columns)
    fit = weighted_pca(data.X, "auto")
    assert len(fit.components) == 3
    np.testing.assert_allclose(fit.column_noise, columns / columns.mean(), rtol=0.15)
    np.testing.assert_allclose(fit.predicted_recovery, data.recovery(fit), atol=0.04)
    assert data.overlap(fit) > 0.9 > 0.7 > data.overlap(weighted_pca(data.X, 3, "uniform"))
    assert (weighted_pca(draw((2000, 200)).X, "auto").column_noise == 1).all()


def test_a_column_that_stands_out_is_a_component_if_one_is_asked_for():
    X = draw((1000, 20), [], ONES[:1000]).X * np.append([5, 3], np.ones(18))
    assert not len(weighted_pca(X, "auto").components)
    fit = weighted_pca(X, 2)
    np.testing.assert_allclose(fit.components, np.eye(2, 20), atol=0.06)
    np.testing.assert_allclose(fit.signal_variance, [24, 8], rtol=0.15)


@pytest.mark.parametrize("shape", [(1000, 40), (300, 10), (80, 160)], ids=str)
@pytest.mark.parametrize(("rows", "spread"), [("each", 0), ("two", 0.2), ("each", 1)])
def test_uneven_noise_alone_makes_no_component(shape, rows, spread):
    found = 0
    for seed in range(50):
        columns = np.random.default_rng([seed, 1]).lognormal(0, spread, shape[1])
        found += (
            len(weighted_pca(draw(shape, [], rows, columns_noise=columns, seed=seed).X, "auto").components)
            > 0
        )
    assert found <= 1


def test_a_component_that_only_optimal_weights_show_is_found_with_nothing_given():
    noise = np.repeat([1, 9.0], [500, 4500])  # the theory gives a recovery of 0.6
    fits = [weighted_pca(draw((5000, 100), [0.83], noise, seed=seed).X, "auto") for seed in range(20)]
    assert sum(len(fit.components) == 1 for fit in fits) >= 16


def test_coarse_ratings_and_shares_of_a_total_have_no_component():
    rng = np.random.default_rng(0)
    ratings = rng.integers(1, 6, (2000, 20))
    ratings[:200] = 5
    fit = weighted_pca(ratings, "auto")
    assert not len(fit.components) and not fit.mean_weights[:200].any()
    assert not len(weighted_pca(rng.dirichlet([200] * 5, 2000), "auto").components)


def test_a_component_beyond_the_span_of_the_samples_is_not_recovered():
    fit = weighted_pca(draw((3, 5)).X, 3, noise_variance=0.1, signal_variance=[60, 30, 15])
    assert fit.predicted_recovery[2] == 0


def test_few_handwritten_digits_predict_their_distance_from_all():
    X, rng, outcomes = load_digits().data, np.random.default_rng(0), []
    whole = weighted_pca(X, 6).components
    for _ in range(12):
        fit = weighted_pca(X[rng.choice(len(X), 150, replace=False)], 6)
        outcomes.append([np.vecdot(fit.components, whole) ** 2, fit.predicted_recovery])
    measured, predicted = np.mean(outcomes, axis=0)
    assert np.abs(predicted - measured).mean() < 0.1
    assert fit.model_check.independent_noise is False


@pytest.mark.parametrize(
    ("load", "count"), [(load_digits, "auto"), *((load_digits, k) for k in (3, 30, 48, 56)), (load_wine, 2)]
)
def test_held_out_rows_are_fitted_as_well_as_by_plain_pca(load, count):
    X = load().data
    train, test = X[::2], X[1::2]
    fit = weighted_pca(train, count)
    vectors, centred = plain_components(train, len(fit.components)), test - train.mean(axis=0)
    ours = np.sum((test - fit.inverse_transform(fit.transform(test))) ** 2, axis=1)
    plain = np.sum((centred - centred @ vectors.T @ vectors) ** 2, axis=1)
    assert np.median(ours) < 1.05 * np.median(plain)
    assert ours.sum() < 1.3 * plain.sum()
    assert np.median(fit.noise_variance) > 1e-6


def test_the_check_passes_data_from_the_model():
    for seed in range(20):
        data = draw((600, 40), [20, 8], "each", seed=seed)
        check = weighted_pca(data.X, 2, noise_variance=data.noise if seed % 2 else None).model_check
        assert check.passed and check.independent_noise and check.shared_signal
        assert check.variances_match is (True if seed % 2 else None)


@pytest.mark.parametrize(
    ("mistake", "finding"),
    [
        (lambda v: 1 / v, "inverse variances"),
        (np.sqrt, "standard deviations"),
        (lambda v: v * 4, "0.25 times"),
    ],
)
def test_the_check_notices_wrong_variances(mistake, finding):
    data = draw((1000, 40), [60, 30], "each")
    check = weighted_pca(data.X, 2, noise_variance=mistake(data.noise)).model_check
    assert check.variances_match is False
    assert finding in str(check)


def test_the_check_notices_leftover_signal_and_a_signal_that_is_not_shared():
    data = draw((1000, 40))
    assert "2 more directions" in str(weighted_pca(data.X, 1).model_check)
    louder = data.X + data.signal * (data.noise[:, None] > 1)
    assert "times as strong in the noisier" in str(
        weighted_pca(louder, 3, noise_variance=data.noise).model_check
    )


@pytest.mark.parametrize(
    ("shape", "signals"), [((2000, 8), [4, 2, 1]), ((400, 30), np.geomspace(100, 3, 14))]
)
def test_wild_noise_never_sends_the_fit_back_to_plain_pca(shape, signals):
    for seed in range(12):
        data = draw(shape, signals, np.random.default_rng([seed, 1]).lognormal(0, 2, shape[0]), seed=seed)
        fit = weighted_pca(data.X, 3)
        assert np.sum((fit.components @ data.components.T) ** 2, axis=1).min() > 0.98


@each_real_set
@pytest.mark.parametrize("count", [2, 5, "auto"])
@pytest.mark.parametrize("known", [None, 0.01, 3])
def test_the_column_for_plain_pca_is_its_own_prediction(name, count, known):
    X = REAL_SETS[name]()
    variances = known and known * X.var(axis=1)
    column = weighted_pca(X, count, noise_variance=variances).recovery_by_weighting["uniform"]
    if len(column):
        plain = weighted_pca(X, len(column), "uniform", noise_variance=variances)
        np.testing.assert_allclose(column, plain.predicted_recovery, atol=0.01)


@pytest.mark.parametrize("weighting", ["optimal", "uniform"])
def test_predictions_match_the_agreement_of_halves(weighting):
    rng, errors = np.random.default_rng(0), []
    for load in REAL_SETS.values():
        X, outcomes = load(), []
        for _ in range(12):
            one, other = (weighted_pca(half, 5, weighting) for half in np.array_split(rng.permutation(X), 2))
            agreement = np.vecdot(one.components, other.components) ** 2
            outcomes.append([agreement, one.predicted_recovery * other.predicted_recovery])
        errors.append(np.subtract(*np.sqrt(np.mean(outcomes, axis=0))))
    assert np.abs(errors).mean() < 0.06


def test_a_direction_of_uneven_noise_is_reproducible_though_it_is_not_signal():
    columns = np.append(6, np.linspace(0.5, 2, 39))
    data = draw((2000, 40), [40], ONES, columns_noise=columns)
    population = 40 * np.outer(*data.components[[0, 0]]) + np.diag(columns)
    fit = weighted_pca(data.X, 2)
    assert fit.above_threshold.tolist() == [True, False]
    outcome = (fit.components[1] @ np.linalg.eigh(population)[1][:, -2]) ** 2
    assert fit.predicted_recovery[1] == pytest.approx(outcome, abs=0.02)


def test_an_outlier_lowers_the_components_that_it_displaces_and_no_others():
    X = np.random.default_rng(0).normal(size=(400, 12)) * 3.0 ** -np.arange(12)
    X[0, 2] = 12  # enough to lift the third column past the second
    fit = weighted_pca(X, 5, "uniform")
    assert np.abs(fit.components).argmax(axis=1).tolist() == [0, 2, 1, 3, 4]
    np.testing.assert_allclose(fit.predicted_recovery, [1, 0, 0, 1, 1], atol=0.03)


@pytest.mark.parametrize("weighting", ["uniform", "inverse_variance"])
@pytest.mark.parametrize(("shape", "tolerance"), [((500, 100), 0.02), ((100, 400), 0.1)], ids=str)
def test_the_prediction_from_the_data_alone_holds_under_the_model(weighting, shape, tolerance):
    """In the wide data the third component is near the threshold, where the prediction is too low."""
    outcomes = []
    for seed in range(30):
        data = draw(shape, [30, 12, 5], np.tile([0.5, 2], shape[0] // 2), seed=seed)
        fit = weighted_pca(data.X, 3, weighting, noise_variance=data.noise)
        outcomes.append([data.recovery(fit), fit.predicted_recovery])
    np.testing.assert_allclose(*np.mean(outcomes, axis=0), atol=tolerance)


@each_real_set
def test_groups_drawn_at_random_are_not_denied_a_shared_signal(name):
    X, rng = REAL_SETS[name](), np.random.default_rng(0)
    fits = [
        weighted_pca(X, 3, noise_groups=rng.integers(groups, size=len(X))) for groups in [2, 5, 20, 50] * 5
    ]
    assert sum(fit.model_check.shared_signal is False for fit in fits) <= 1


def test_groups_that_do_differ_in_their_signal_are_found():
    data = draw((1000, 40))
    louder = data.X + data.signal * (data.noise[:, None] > 1)
    assert weighted_pca(data.X, 3, noise_groups=data.noise).model_check.shared_signal
    check = weighted_pca(louder, 3, noise_groups=data.noise).model_check
    assert check.shared_signal is False and "Fit them apart" in str(check)


def test_the_check_says_why_it_was_not_made():
    X = draw((300, 10), [20], ONES[:300]).X
    for fit, name, reason in [
        (weighted_pca(X, 10), "independent_noise", "the components leave none"),
        (weighted_pca(X, 10, noise_variance=1), "variances_match", "too few rows have a residual"),
        (weighted_pca(X, 1, noise_variance=1), "shared_signal", "fewer than 10 differ"),
        (weighted_pca(X, 1, noise_groups=np.arange(300) % 2), "shared_signal", "no more than by chance"),
        (weighted_pca(draw((300, 20), []).X, "auto"), "shared_signal", "no component stands clear"),
    ]:
        assert getattr(fit.model_check, name) is None and reason in str(fit.model_check)


def test_the_check_counts_the_rows_that_got_no_weight():
    X = draw((1000, 40)).X
    X[:30] = 0
    assert "No weight went to 30 of the 1,000 rows" in str(weighted_pca(X, 3).model_check)
    assert "No weight" not in str(weighted_pca(X, 3, "uniform").model_check)


@pytest.mark.parametrize("variance", [1e-6, 1e-7])
def test_a_sample_that_becomes_the_mean_leaves_the_prediction_alone(variance):
    rng = np.random.default_rng(1)
    variances, truth = np.append(variance, np.ones(1999)), np.eye(2, 50)
    X = (
        rng.normal(size=(2000, 2)) * [3, 2] @ truth
        + rng.normal(size=(2000, 50)) * np.sqrt(variances)[:, None]
    )
    fit = weighted_pca(X, 2, noise_variance=variances)
    assert fit.predicted_recovery == pytest.approx(np.vecdot(fit.components, truth) ** 2, abs=0.02)


def test_noise_that_is_added_to_a_random_group_does_not_deny_a_shared_signal():
    X, rng, alarms = load_wine().data, np.random.default_rng(0), 0
    for _ in range(20):
        groups = rng.integers(2, size=len(X))
        noisy = X + np.sqrt(X.var(axis=0).mean() / 4) * groups[:, None] * rng.standard_normal(X.shape)
        alarms += weighted_pca(noisy, 5, noise_groups=groups).model_check.shared_signal is False
    assert alarms <= 1


def test_a_far_noisier_group_does_not_cost_real_data_their_weights():
    X, rng = load_wine().data, np.random.default_rng(0)
    second = np.linalg.svd(X - X.mean(axis=0)).Vh[1]
    for _ in range(12):
        groups = rng.integers(2, size=len(X))
        noisy = X + 45 * groups[:, None] * rng.standard_normal(X.shape)
        assert (weighted_pca(noisy, 5, noise_groups=groups).components[1] @ second) ** 2 > 0.95
