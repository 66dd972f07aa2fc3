"""Missing cells, a variance for each cell, and the denoised signal."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from tests.pca.data import SHAPES, TALL, dense_eigenpairs, draw, largest_sine
from wpca_sym.pca import weighted_pca


def with_gaps(X, share, seed=0):
    return np.where(np.random.default_rng([seed, 2]).random(X.shape) < share, np.nan, X)


def with_cell_noise(data):
    rng = np.random.default_rng(3)
    variances = data.noise[:, None] * rng.lognormal(size=data.X.shape) * rng.lognormal(size=data.X.shape[1])
    return data.signal + rng.standard_normal(data.X.shape) * variances**0.5, variances


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("known", [None, "noise_groups", "noise_variance"])
@pytest.mark.parametrize("is_complex", [False, True])
def test_gaps_cost_only_what_they_hide(shape, known, is_complex):
    data = draw(shape, is_complex=is_complex)
    X = with_gaps(data.X + 50, 0.3)
    fit = weighted_pca(X, "auto", **({known: data.noise} if known else {}))
    assert len(fit.components) == 3
    assert fit.missing_cells == np.isnan(X).sum()
    assert 1 - data.overlap(fit) < 2 * (1 - data.overlap(weighted_pca(data.X, 3)))
    assert fit.predicted_subspace_recovery.mean() == pytest.approx(data.overlap(fit), abs=0.04)
    assert np.median(fit.noise_variance / data.noise) == pytest.approx(1, abs=0.08)
    assert fit.model_check.passed


def test_the_emptiest_rows_do_not_look_cleanest():
    data = draw((1000, 40), noise=np.ones(1000))
    X = np.vstack([with_gaps(data.X[:200], 0.85), data.X[200:]])
    X[0] = np.nan
    fit = weighted_pca(X, 3)
    assert fit.mean_weights[:200].mean() < 0.25 * fit.mean_weights[200:].mean()
    assert (fit.mean_weights[0], fit.noise_variance[0]) == (0, np.inf)
    np.testing.assert_allclose(fit.denoise(X)[0], fit.mean, atol=0.2)


def test_a_window_that_moves_along_the_columns():
    data = draw((2000, 100), [200, 80, 30])
    starts = np.linspace(-30, 80, 2000)[:, None]
    X = np.where((np.arange(100) >= starts) & (np.arange(100) < starts + 50), data.X, np.nan)
    fit = weighted_pca(X, "auto")
    assert len(fit.components) == 3
    assert data.overlap(fit) > 0.97


def test_every_kind_of_missing_cell_is_the_same():
    X = with_gaps(draw((200, 10)).X, 0.1)
    expected = weighted_pca(X, 2)
    masked = np.ma.array(np.nan_to_num(X, nan=1e9), mask=np.isnan(X))
    for table in (masked, pd.DataFrame(X).astype("Float64"), np.where(np.isnan(X), None, X).tolist()):
        np.testing.assert_allclose(weighted_pca(table, 2).components, expected.components, atol=1e-9)
        np.testing.assert_allclose(expected.transform(table), expected.transform(X), atol=1e-9)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_pure_noise_with_gaps_and_uneven_columns_has_no_component(missing):
    found = 0
    for seed in range(30):
        X, variances = with_cell_noise(draw((400, 20), [], seed=seed))
        X *= np.random.default_rng(seed).choice([-1, 1], X.shape)
        found += len(weighted_pca(with_gaps(X, missing, seed), "auto", noise_variance=variances).components)
        X = draw((400, 20), [], "each", columns_noise=np.geomspace(0.3, 3, 20), seed=seed).X
        found += len(weighted_pca(with_gaps(X, missing + 0.1, seed), "auto").components)
    assert found <= 1


@pytest.mark.parametrize("weighting", ["optimal", "inverse_variance", "uniform"])
def test_constant_rows_of_variances_give_the_ordinary_fit(weighting):
    data = draw(TALL)
    by_cell, by_row = (
        weighted_pca(data.X, 3, weighting, noise_variance=variances)
        for variances in (np.broadcast_to(data.noise[:, None], TALL), data.noise)
    )
    assert largest_sine(by_cell.components, by_row.components) < 0.005
    np.testing.assert_allclose(by_cell.noise_variance, data.noise)
    np.testing.assert_allclose(by_cell.predicted_recovery, by_row.predicted_recovery, atol=0.002)


def test_an_infinite_variance_hides_a_cell_or_a_row():
    data = draw(TALL)
    X, variances = with_cell_noise(data)
    hidden = np.isnan(gaps := with_gaps(X, 0.2))
    fit = weighted_pca(np.where(hidden, -999, X), 3, noise_variance=np.where(hidden, np.inf, variances))
    assert largest_sine(fit.components, weighted_pca(gaps, 3, noise_variance=variances).components) < 0.005
    fit = weighted_pca(
        np.vstack([data.X, 99 + data.X]), 3, noise_variance=np.append(data.noise, data.noise * np.inf)
    )
    assert largest_sine(fit.components, weighted_pca(data.X, 3, noise_variance=data.noise).components) < 0.005


def test_cell_variances_denoise_nearly_as_well_as_the_true_components():
    data = draw((3000, 60), [30, 12, 6])
    X, variances = with_cell_noise(data)
    X = with_gaps(X, 0.2)
    precisions, loadings = (
        np.where(np.isnan(X), 0, 1 / variances),
        data.components * data.signals[:, None] ** 0.5,
    )
    matrices = np.einsum("jk,ak,bk->jab", precisions, loadings, loadings) + np.eye(3)
    best = (
        np.linalg.solve(matrices, ((precisions * np.nan_to_num(X)) @ loadings.T)[..., None])[..., 0]
        @ loadings
    )
    fit = weighted_pca(X, "auto", noise_variance=variances)
    assert np.sum((fit.denoise(X, variances) - data.signal) ** 2) < 1.06 * np.sum((best - data.signal) ** 2)
    np.testing.assert_allclose(fit.predicted_recovery, data.recovery(fit), atol=0.01)


@pytest.mark.parametrize("is_given", [False, True])
def test_denoising_reaches_the_least_error_for_old_and_new_samples(is_given):
    errors = []
    for seed in range(30):
        data = draw((800, 400), [4], np.ones(800), seed=seed)
        fit = weighted_pca(data.X[:400], 1, noise_variance=1 if is_given else None)
        errors.append(np.sum((fit.denoise(data.X) - data.signal) ** 2, axis=1).reshape(2, -1).mean(axis=1))
    seen = 4 * (1 - 1 / 16) / (1 + 1 / 4)  # the signal variance times the recovery at c = 1
    np.testing.assert_allclose(np.mean(errors, axis=0), 4 - seen**2 / (seen + 1), rtol=0.03)


def test_rows_of_the_fit_are_recognised_in_any_order_and_layout():
    X = draw((100, 300), [20]).X
    fit = weighted_pca(X, 1)
    whole = fit.denoise(X)
    np.testing.assert_allclose(fit.denoise(np.asfortranarray(X[::-7])), whole[::-7], atol=1e-10)
    as_new = fit.denoise(X * (1 + 1e-9))
    assert np.linalg.norm(as_new - fit.mean) > 1.02 * np.linalg.norm(whole - fit.mean)


def test_scores_are_log_densities():
    X = draw((500, 2), [9]).X * 1e-100
    fit, grid = weighted_pca(X, 1), np.sinh(np.linspace(-8, 8, 400)) * 1e-100
    points = np.stack(np.meshgrid(grid, grid), axis=-1).reshape(-1, 2) @ np.linalg.svd(fit.components).Vh
    density = np.exp(fit.score_samples(points + fit.mean)).reshape(400, 400)
    assert integrate.trapezoid(integrate.trapezoid(density, grid), grid) == pytest.approx(1, abs=0.01)
    data = draw((20000, 5), [9, 4], np.ones(20000))
    X = with_gaps(data.X[:20], 0.3)
    covariance = np.eye(5) + (data.components.T * data.signals) @ data.components
    expected = [
        stats.multivariate_normal(cov=covariance[np.ix_(s, s)]).logpdf(x[s])
        for x, s in zip(X, X == X, strict=True)
    ]
    np.testing.assert_allclose(
        weighted_pca(data.X, 2, noise_variance=1).score_samples(X, 1), expected, atol=0.1
    )


def test_data_frames_go_by_their_labels():
    data = draw((300, 8))
    frame = pd.DataFrame(data.X, columns=list("abcdefgh")).rename("r{}".format)
    noise = pd.Series(data.noise, frame.index)
    fit = weighted_pca(frame, 2, "inverse_variance", noise_variance=noise[::-1])
    assert largest_sine(fit.components, dense_eigenpairs(data.X, 1 / data.noise, fit.mean)[1][:2]) < 1e-7
    moved = frame[list("cabdefhg")]
    np.testing.assert_allclose(fit.transform(moved), fit.transform(data.X), atol=1e-12)
    pd.testing.assert_frame_equal(fit.denoise(moved)[frame.columns], fit.denoise(frame))
    with pytest.raises(ValueError, match="label 'a' in another place"):
        fit.transform(moved.rename(columns={"c": "z"}))
    with pytest.raises(ValueError, match="noise_variance has the label"):
        weighted_pca(frame, 2, noise_variance=noise[::-1].rename({"r0": "other"}))


@pytest.mark.parametrize(("rows", "cells"), [(500, 1), (750, 8), (1000, 15)])
@pytest.mark.parametrize("is_given", [False, True])
def test_many_rows_that_have_only_the_same_few_columns(rows, cells, is_given):
    data = draw(TALL)
    X = data.X.copy()
    X[:rows, cells:] = np.nan
    fit = weighted_pca(X, "auto", noise_variance=data.noise[:, None] * np.ones(TALL) if is_given else None)
    assert len(fit.components) == 3
    assert data.recovery(fit).min() > 0.96
    assert fit.model_check.passed
    np.testing.assert_allclose(fit.signal_variance, data.signals, rtol=0.15)
    assert data.overlap(weighted_pca(X, 3, "uniform")) > 0.95
    if is_given:
        np.testing.assert_allclose(fit.noise_variance, data.noise, rtol=0.01)


def test_a_column_that_few_rows_have_leaves_the_others_alone():
    data = draw(TALL)
    X = data.X.copy()
    X[8:, 0] = np.nan
    fit = weighted_pca(X, "auto")
    assert data.recovery(fit).min() > 0.95
    assert np.mean((fit.denoise(X) - data.signal)[:, 1:] ** 2) < 1.15 * 3 * data.noise.mean() / TALL[1]


def test_gaps_in_columns_of_very_different_noise():
    data = draw((400, 14), [30], np.ones(400))
    fit = weighted_pca(with_gaps(data.X * np.append(np.geomspace(0.3, 3, 13), 1000), 0.05), "auto")
    assert len(fit.components) >= 1


@pytest.mark.parametrize(
    ("fill", "variance"), [(-1e10, np.inf), (1e300, np.inf), (np.inf, np.inf), (1e10, 1e22)]
)
def test_the_value_in_a_cell_without_weight_does_not_matter(fill, variance):
    data = draw(TALL)
    X, variances = with_cell_noise(data)
    hidden = np.isnan(gaps := with_gaps(X, 0.1))
    expected = weighted_pca(gaps, 3, noise_variance=variances)
    X, flagged = np.where(hidden, fill, X), np.where(hidden, variance, variances)
    fit = weighted_pca(X, "auto", noise_variance=flagged)
    np.testing.assert_allclose(fit.signal_variance, expected.signal_variance, rtol=0.01)
    np.testing.assert_allclose(fit.denoise(X, flagged), expected.denoise(gaps, variances), atol=0.1)


@pytest.mark.parametrize("tiny", [0, 1e-9])
def test_a_few_exact_cells_do_not_pass_for_clean_rows(tiny):
    data = draw(TALL)
    exact = np.isnan(with_gaps(data.X, 0.01))
    exact[0] = not tiny
    X, variances = np.where(exact, data.signal, data.X), np.where(exact, tiny, data.noise[:, None])
    fit = weighted_pca(X, "auto", noise_variance=variances)
    np.testing.assert_allclose(fit.signal_variance, data.signals, rtol=0.15)
    np.testing.assert_allclose(fit.predicted_recovery, data.recovery(fit), atol=0.02)
    assert data.overlap(fit) > 0.997


@pytest.mark.parametrize("count", ["auto", None])
def test_inverse_variances_are_noticed_when_no_residual_is_left(count):
    data = draw(TALL, noise=np.tile([1.0, 4.0], 750))
    assert "inverse variances" in str(weighted_pca(data.X, count, noise_variance=1 / data.noise).model_check)
    assert weighted_pca(data.X, count, noise_variance=data.noise).model_check.passed


def test_one_gap_does_not_reorder_the_components_of_few_columns():
    X = pytest.importorskip("sklearn.datasets").load_iris().data
    expected = np.linalg.svd(X - X.mean(axis=0), full_matrices=False).Vh[:3]
    X[3, 2] = np.nan
    assert largest_sine(weighted_pca(X, 3).components, expected) < 0.2


def test_labels_that_cannot_be_matched_are_refused():
    data = draw((300, 8))
    frame = pd.DataFrame(data.X, np.arange(300) % 150, list("abcdefgh"))
    with pytest.raises(ValueError, match="label 0 in another place"):
        weighted_pca(frame, 2, noise_variance=pd.Series(data.noise, frame.index).sort_index())
    fit = weighted_pca(frame, 2, noise_variance=pd.Series(data.noise))
    np.testing.assert_array_equal(fit.noise_variance, data.noise)
    with pytest.raises(ValueError, match="label 'H' in another place"):
        fit.transform(frame.rename(columns=str.upper).iloc[:, ::-1])


def test_the_columns_share_of_cell_variances_serves_for_new_samples():
    data, columns = draw(TALL, [30, 15]), np.geomspace(0.1, 10, TALL[1])
    variances = np.outer(data.noise, columns)
    X = data.signal + np.random.default_rng(5).standard_normal(TALL) * variances**0.5
    fits = [weighted_pca(X[:1000], count, noise_variance=variances[:1000]) for count in (1, 2, 6)]
    np.testing.assert_allclose(
        np.outer(fits[1].noise_variance, fits[1].column_noise), variances[:1000], rtol=0.01
    )
    assert np.argmax([fit.score_samples(X[1000:]).mean() for fit in fits]) == 1


def test_a_huge_variance_may_flag_most_of_the_cells():
    data = draw((1000, 100), [400, 200])
    hidden = np.isnan(gaps := with_gaps(data.X, 0.8))
    fit = weighted_pca(np.nan_to_num(gaps), 2, noise_variance=np.where(hidden, 1e12, data.noise[:, None]))
    assert data.overlap(fit) == pytest.approx(data.overlap(weighted_pca(gaps, 2)), abs=0.005)


@pytest.mark.parametrize("known", ["noise_groups", "noise_variance"])
def test_gaps_leave_all_of_the_cleanest_group_its_weight(known):
    data = draw(TALL)
    fit = weighted_pca(with_gaps(data.X, 0.2), 3, "cleanest", **{known: data.noise * 1.1})
    np.testing.assert_array_equal(fit.mean_weights > 0, data.noise == data.noise.min())
