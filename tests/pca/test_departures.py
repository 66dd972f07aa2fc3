"""Complete data that depart from the model: blank rows, correlated rows, and given variances that mislead."""

import numpy as np
import pytest
from scipy import sparse
from scipy.signal import lfilter

from tests.pca.data import Data, dense_eigenpairs, draw
from wpca_sym.pca import weighted_pca
from wpca_sym.pca.noise.serial import serial_correlation

each_count = pytest.mark.parametrize("count", [2, "auto"])


def plain_components(X, count):
    return dense_eigenpairs(X, np.ones(len(X)), X.mean(axis=0))[1][:count]


def autoregression(innovations, correlation):
    return lfilter([(1 - correlation**2) ** 0.5], [1, -correlation], innovations, axis=0)


def time_series(shape, signals, correlation, score_correlation=0.0, seed=0) -> Data:
    data = draw(shape, signals, np.ones(shape[0]), seed=seed)
    signal = autoregression(data.signal, score_correlation)
    return data._replace(X=signal + autoregression(data.X - data.signal, correlation))


@each_count
@pytest.mark.parametrize("known", [None, "noise_groups", "noise_variance"])
@pytest.mark.parametrize("quiet", [1e-6, 0.01, 0.4])
@pytest.mark.parametrize("blanks", [100, 310, 500])
def test_quiet_blanks_do_not_put_the_fit_behind_plain_pca(blanks, quiet, known, count):
    is_blank = np.arange(600) < blanks
    data = draw((600, 50), [9, 4], np.where(is_blank, quiet, 1))
    X = data.X - is_blank[:, None] * data.signal
    fit = weighted_pca(X, count, **({known: data.noise} if known else {}))
    assert len(fit.components) == 2
    assert (data.recovery(fit) > np.vecdot(plain_components(X, 2), data.components) ** 2 - 0.01).all()


def test_a_tight_cluster_is_not_left_out_as_blank():
    rng = np.random.default_rng(0)
    cluster = np.repeat([0, 1, 2], [400, 100, 100])
    centres = rng.normal(size=(3, 40)) * 0.5
    X = centres[cluster] + rng.normal(size=(600, 40)) * np.where(cluster, 1, 0.05)[:, None]
    between = np.linalg.qr((centres[1:] - centres[0]).T).Q
    assert np.sum((weighted_pca(X, 2).components @ between) ** 2) / 2 > 0.9


@pytest.mark.parametrize("is_given", [False, True])
@pytest.mark.parametrize("correlation", [0.5, 0.9, -0.6])
@pytest.mark.parametrize(("shape", "signals"), [((600, 50), [20, 9]), ((150, 600), [300, 120])], ids=str)
def test_noise_that_is_correlated_across_rows_makes_no_components(shape, signals, correlation, is_given):
    for seed in range(3):
        X = time_series(shape, signals, correlation, seed=seed).X
        assert len(weighted_pca(X, "auto", noise_variance=1 if is_given else None).components) == 2


@pytest.mark.parametrize("weighting", ["optimal", "uniform"])
@pytest.mark.parametrize("score_correlation", [0, 0.9])
def test_the_prediction_allows_for_correlated_rows(score_correlation, weighting):
    outcomes = []
    for seed in range(8):
        data = time_series((2500, 100), [9, 4], 0.9, score_correlation, seed)
        fit = weighted_pca(data.X, 2, weighting)
        outcomes.append([data.recovery(fit), fit.predicted_recovery])
    np.testing.assert_allclose(*np.mean(outcomes, axis=0), atol=0.06)


@pytest.mark.parametrize("order", ["score", "group"])
def test_sorted_rows_are_not_taken_for_correlated_ones(order):
    rng = np.random.default_rng(0)
    data, groups = draw((900, 60)), np.repeat(np.arange(30), 30)
    if order == "score":
        X = data.X[np.argsort(data.signal @ data.components[0])]
    else:  # the groups' means are more components than the fit looks at
        X = data.X + rng.normal(size=(30, 60))[groups]
    fit, shuffled = weighted_pca(X, 3), weighted_pca(rng.permutation(X), 3)
    assert fit.bulk_edge == pytest.approx(shuffled.bulk_edge, rel=0.01)
    np.testing.assert_allclose(fit.predicted_recovery, shuffled.predicted_recovery, atol=0.005)


@pytest.mark.parametrize("count", [2, 3])
def test_wines_in_the_order_of_their_classes_are_fitted_as_if_shuffled(count):
    X = pytest.importorskip("sklearn.datasets").load_wine().data
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    fit, shuffled = weighted_pca(X, count), weighted_pca(np.random.default_rng(0).permutation(X), count)
    np.testing.assert_allclose(fit.predicted_recovery, shuffled.predicted_recovery, atol=0.005)


def test_sorted_groups_in_correlated_noise_do_not_make_every_score_correlated():
    outcomes = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        truth = np.linalg.qr(rng.normal(size=(40, 2))).Q.T
        scores = np.array([np.repeat([-3, 3], 200) + 1.5 * rng.normal(size=400), 2.6 * rng.normal(size=400)])
        fit = weighted_pca(scores.T @ truth + autoregression(rng.normal(size=(400, 40)), 0.5), 2)
        outcomes.append([np.vecdot(fit.components, truth) ** 2, fit.predicted_recovery])
    np.testing.assert_allclose(*np.mean(outcomes, axis=0), atol=0.02)


def test_the_correlation_is_measured_beside_gaps():
    rng = np.random.default_rng(0)
    residuals = autoregression(rng.normal(size=(500, 60)), 0.7)
    residuals[rng.random(residuals.shape) < 0.3] = np.nan
    assert serial_correlation(residuals) == pytest.approx(0.7, abs=0.03)
    assert serial_correlation(rng.permutation(residuals)) == 0


@each_count
@pytest.mark.parametrize("weighting", ["optimal", "inverse_variance"])
def test_copies_are_no_more_evidence_with_given_variances(weighting, count):
    data = draw((300, 60), [9, 4], "each")
    once = weighted_pca(data.X, count, weighting, noise_variance=data.noise)
    thrice = weighted_pca(np.repeat(data.X, 3, 0), count, weighting, noise_variance=np.repeat(data.noise, 3))
    np.testing.assert_allclose(thrice.components, once.components, atol=1e-4)
    np.testing.assert_allclose(thrice.predicted_recovery, once.predicted_recovery, atol=0.005)


@each_count
@pytest.mark.parametrize("rows", [[3], [3, 50, 51, 200, 333]])
@pytest.mark.parametrize("cell", [1e3, 1e37])
def test_a_fill_value_does_not_keep_its_given_variance(cell, rows, count):
    data = draw((600, 50), [9, 4], "each")
    expected = data.recovery(weighted_pca(data.X, count, noise_variance=data.noise))
    data.X[rows, 4] = cell
    fit = weighted_pca(data.X, count, noise_variance=data.noise)
    np.testing.assert_allclose([data.recovery(fit), fit.predicted_recovery], [expected] * 2, atol=0.02)
    assert len(fit.components) == 2


def test_a_row_that_is_far_out_along_the_components_keeps_its_given_variance():
    data = draw((600, 50), [9, 4], np.ones(600))
    data.X[3] += 100 * data.components[0]
    np.testing.assert_allclose(weighted_pca(data.X, 2, noise_variance=1).mean_weights, 1)


@each_count
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("variance", [1e-6, 1e-12, 1e-30])
def test_one_row_with_a_tiny_given_variance_does_not_swamp_the_others(variance, center, count):
    data = draw((2000, 50), [9, 4], np.append(variance, np.ones(1999)))
    fit = weighted_pca(data.X, count, noise_variance=data.noise, center=center)
    assert data.recovery(fit).min() > 0.98
    np.testing.assert_allclose(fit.predicted_recovery, data.recovery(fit), atol=0.02)
    np.testing.assert_allclose(fit.signal_variance, [9, 4], rtol=0.1)


def test_cleanest_needs_groups_or_variances():
    with pytest.raises(ValueError, match="give noise_groups or noise_variance"):
        weighted_pca(draw((100, 10)).X, 2, "cleanest")


@pytest.mark.parametrize("count", [None, 0.9])
def test_all_components_of_a_large_sparse_matrix_are_refused(count):
    X = sparse.random_array((20_000, 50_000), density=1e-4, rng=0)
    with pytest.raises(ValueError, match="give a count"):
        weighted_pca(X, count)


def test_auto_gives_up_on_a_large_sparse_matrix_with_many_components():
    rng = np.random.default_rng(0)
    topics = sparse.random_array((100, 50_000), density=1e-3, rng=rng).tocsr()
    X = topics[np.arange(1400) % 100].multiply(rng.normal(size=(1400, 1))).tocsr()
    with pytest.raises(ValueError, match="give a count"):
        weighted_pca(X, "auto", noise_variance=1e-6)


def test_a_column_that_is_there_twice_makes_no_component():
    X = draw((2000, 20), [30, 10]).X
    X[:, :2] = X[:, 2:4]
    assert len(weighted_pca(X, "auto").components) == 2


def test_columns_in_larger_units_make_no_component():
    X = draw((1000, 6), [], np.ones(1000)).X * [30, 30, 30, 1, 1, 1]
    assert not len(weighted_pca(X, "auto").components)


def test_the_prediction_holds_where_nearly_all_rows_are_blank():
    is_blank, outcomes = np.arange(600) < 560, []
    for seed in range(8):
        data = draw((600, 50), [9], np.where(is_blank, 1e-6, 1), seed=seed)
        fit = weighted_pca(data.X - is_blank[:, None] * data.signal, 1)
        outcomes.append([data.recovery(fit), fit.predicted_recovery])
    np.testing.assert_allclose(*np.mean(outcomes, axis=0), atol=0.06)
