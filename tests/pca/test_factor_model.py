"""The factor model behind fits with gaps or cell variances, against a known truth."""

import pickle
import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import signal as filters
from scipy import sparse
from sklearn import datasets
from sklearn.feature_extraction.image import extract_patches_2d

from tests.pca.data import draw, largest_sine
from wpca_sym import WeightedPCA
from wpca_sym.pca import weighted_pca


def with_gaps(X, share=0.1, seed=0):
    return np.where(np.random.default_rng([seed, 2]).random(X.shape) < share, np.nan, X)


def with_one_gap(X, row=3, column=1):
    X = np.array(X, float)
    X[row, column] = np.nan
    return X


def in_blocks(rng, shape):
    """Each quarter of the rows lacks its own quarter of the columns."""
    rows, columns = np.indices(shape)
    return 4 * rows // shape[0] != 4 * columns // shape[1]


def by_instrument(shared):
    def seen(rng, shape):
        rows, columns = np.indices(shape)
        start = (shape[1] - shared) // 2
        return np.where(rows < shape[0] // 2, columns < start + shared, columns >= start)

    return seen


def in_a_window(rng, shape):
    starts = np.linspace(-0.2, 0.8, shape[0])[:, None] * shape[1]
    return (np.arange(shape[1]) >= starts) & (np.arange(shape[1]) < starts + 0.4 * shape[1])


def a_dozen_cells(rng, shape):
    return rng.random(shape).argsort(axis=1) < 12


@pytest.mark.parametrize(
    ("pattern", "rows", "noise", "has_groups"),
    [
        pytest.param(in_blocks, 2000, "two", False, id="blocks"),
        pytest.param(by_instrument(20), 2000, "two", False, id="20 shared columns"),
        pytest.param(by_instrument(6), 2000, "two", False, id="6 shared columns"),
        pytest.param(in_a_window, 2000, "two", False, id="window"),
        pytest.param(a_dozen_cells, 5000, np.ones(5000), False, id="a dozen cells"),
        pytest.param(a_dozen_cells, 5000, "two", True, id="a dozen cells, in groups"),
    ],
)
def test_structured_gaps_give_the_true_rank_variances_and_predictions(pattern, rows, noise, has_groups):
    data = draw((rows, 60), noise=noise)
    X = np.where(pattern(np.random.default_rng(1), data.X.shape), data.X + 10, np.nan)
    fit = weighted_pca(X, "auto", noise_groups=data.noise if has_groups else None)
    assert len(fit.components) == 3
    np.testing.assert_allclose(fit.signal_variance, data.signals, rtol=0.15)
    np.testing.assert_allclose(fit.predicted_recovery, data.recovery(fit), atol=0.06)


@pytest.mark.parametrize("seed", range(4))
def test_one_gap_in_two_columns_changes_nothing(seed):
    X = draw((600, 2), [20], seed=seed).X
    fit, whole = weighted_pca(with_one_gap(X), 1), weighted_pca(X, 1)
    assert fit.missing_cells == 1
    np.testing.assert_allclose(fit.signal_variance, whole.signal_variance, rtol=0.05)
    assert largest_sine(fit.components, whole.components) < 0.01


def real_data(name):
    if name != "patches":
        return getattr(datasets, f"load_{name}")().data
    image = datasets.load_sample_image("china.jpg").mean(axis=2)
    return extract_patches_2d(image, (8, 8), max_patches=1500, random_state=0).reshape(-1, 64)


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "patches"])
def test_one_gap_moves_no_leading_variance_of_real_data(name):
    X = real_data(name)
    count = min(20, X.shape[1] - 1)
    fit, whole = (weighted_pca(table, count, predict=False) for table in (with_one_gap(X, 3, 2), X))
    np.testing.assert_allclose(fit.explained_variance, whole.explained_variance, rtol=0.05)
    np.testing.assert_allclose(fit.signal_variance[:5], whole.signal_variance[:5], rtol=0.05)


def counts(mean, shape=(2000, 60)):
    """Poisson counts, their rates, and the two components along which the rates vary."""
    rng = np.random.default_rng(0)
    waves = np.cos(np.outer([1, 2], np.arange(shape[1]) + 0.5) * 2 * np.pi / shape[1])
    rates = mean * (1 + rng.uniform(-1, 1, (shape[0], 2)) * [0.55, 0.4] @ waves)
    return rng.poisson(rates).astype(float), rates, waves / np.linalg.norm(waves, axis=1, keepdims=True)


def overlap(fit, components):
    return np.sum((fit.components @ components.T) ** 2) / len(components)


def test_low_counts_with_their_true_variances():
    X, rates, truth = counts(0.7)
    fit = weighted_pca(X, "auto", noise_variance=rates)
    assert len(fit.components) == 2
    assert overlap(fit, truth) > 0.94
    assert np.std(fit.denoise(X, rates) - rates) < np.std(X - rates) / 3


def test_counts_that_are_their_own_variances_may_be_zero():
    X, rates, truth = counts(10)
    X[[5, 900], [7, 30]] = 0
    fit, floored = (weighted_pca(X, "auto", noise_variance=given) for given in (X, np.maximum(X, 1)))
    assert len(fit.components) == 2
    assert overlap(fit, truth) > 0.99
    np.testing.assert_allclose(fit.signal_variance, floored.signal_variance, rtol=0.05)
    assert np.std(fit.denoise(X, X) - rates) < 1.05 * np.std(floored.denoise(X, np.maximum(X, 1)) - rates)


def test_sets_of_columns_that_no_row_joins_are_named(cli, tmp_path):
    X = draw((100, 4), [9]).X
    X[:50, 2:] = X[50:, :2] = np.nan
    with pytest.raises(ValueError, match=r"no row joins columns 0\D+1 .*to columns 2\D+3"):
        weighted_pca(X, 1)
    pd.DataFrame(X, columns=["red", "blue", "salt", "iron"]).to_csv(tmp_path / "two.csv", index=False)
    done = cli("fit", tmp_path / "two.csv")
    assert done.status == 2
    assert "no row joins columns red, blue to columns salt, iron" in done.err


def test_two_shared_columns_get_an_honest_prediction():
    outcomes = []
    for seed in range(16):
        data = draw((400, 30), [20], np.ones(400), seed=seed)
        fit = weighted_pca(np.where(by_instrument(2)(None, data.X.shape), data.X, np.nan), 1)
        outcomes.append([data.recovery(fit), fit.predicted_recovery])
    np.testing.assert_allclose(*np.mean(outcomes, axis=0), atol=0.06)


@pytest.mark.parametrize(("correlation", "is_given"), [(0.5, False), (0.5, True), (0.9, True)])
def test_noise_that_is_correlated_across_rows_beside_gaps(correlation, is_given):
    outcomes = []
    for seed in range(3):
        data = draw((600, 50), [20, 9], np.ones(600), seed=seed)
        noise = filters.lfilter([(1 - correlation**2) ** 0.5], [1, -correlation], data.X - data.signal, 0)
        fit = weighted_pca(with_gaps(data.signal + noise), "auto", noise_variance=1 if is_given else None)
        assert len(fit.components) == 2
        outcomes.append([data.recovery(fit), fit.predicted_recovery])
    np.testing.assert_allclose(*np.mean(outcomes, axis=0), atol=0.06)


def test_copies_beside_gaps_are_no_more_evidence():
    data = draw((300, 60), [9, 4], "each")
    X = with_gaps(data.X)
    once = weighted_pca(X, "auto", noise_variance=data.noise)
    thrice = weighted_pca(np.repeat(X, 3, 0), "auto", noise_variance=np.repeat(data.noise, 3))
    assert len(thrice.components) == 2
    np.testing.assert_allclose(thrice.predicted_recovery, once.predicted_recovery, atol=0.01)
    np.testing.assert_allclose(thrice.predicted_recovery, data.recovery(thrice), atol=0.06)


@pytest.mark.parametrize("by_cell", [False, True])
def test_a_fill_value_beside_gaps_does_not_keep_its_given_variance(by_cell):
    data = draw((600, 50), [9, 4], "each")
    X = with_gaps(data.X)
    X[3, 7] = 1e37
    given = np.outer(data.noise, np.ones(50)) if by_cell else data.noise
    fit = weighted_pca(X, "auto", noise_variance=given)
    assert len(fit.components) == 2
    np.testing.assert_allclose(fit.signal_variance, data.signals, rtol=0.15)
    np.testing.assert_allclose(fit.predicted_recovery, data.recovery(fit), atol=0.06)


def test_a_sparse_matrix_with_one_gap_stays_sparse():
    X = sparse.random_array((20000, 1000), density=0.005, format="csr", rng=0)
    X.data[7] = np.nan
    tracemalloc.start()
    try:
        fit = weighted_pca(X, 2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert fit.missing_cells == 1
    assert np.isnan(X.data[7])
    assert peak < 8 * np.prod(X.shape) / 2


@pytest.mark.parametrize("kind", ["dask", "mapped"])
def test_a_few_gaps_in_large_kinds_of_input(kind, tmp_path):
    data = draw((600, 30))
    np.save(tmp_path / "X.npy", with_one_gap(data.X, [3, 250, 599], [1, 29, 0]))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    fit = weighted_pca(da.from_array(np.array(mapped), (200, 30)) if kind == "dask" else mapped, 3)
    whole = weighted_pca(data.X, 3)
    assert fit.missing_cells == 3
    assert largest_sine(fit.components, whole.components) < 0.01
    np.testing.assert_allclose(fit.signal_variance, whole.signal_variance, rtol=0.01)


@pytest.mark.parametrize("is_new", [False, True], ids=["old rows", "new rows"])
@pytest.mark.parametrize("kind", ["complete", "gaps", "cell variances", "complex", "complex gaps"])
def test_intervals_from_the_standard_errors_cover_the_signal(kind, is_new):
    data = draw((1600, 40), is_complex="complex" in kind)
    X, variances = with_gaps(data.X, 0.3 * ("gaps" in kind)), None
    if kind == "cell variances":
        variances = data.noise[:, None] * np.random.default_rng(3).lognormal(size=X.shape)
        X = data.signal + (X - data.signal) * np.sqrt(variances / data.noise[:, None])
    old, rows = slice(800), slice(800, None) if is_new else slice(800)
    fit = weighted_pca(X[old], 3, noise_variance=None if variances is None else variances[old])
    estimate, errors = fit.denoise(X[rows], None if variances is None else variances[rows], return_std=True)
    radius = np.sqrt(-np.log(0.05)) if "complex" in kind else 1.96
    is_covered = abs(estimate - data.signal[rows]) < radius * errors
    assert 0.92 < is_covered.mean() < 0.97
    if "gaps" in kind:
        assert 0.92 < is_covered[np.isnan(X[rows])].mean() < 0.97


def test_data_frames_and_the_estimator_give_standard_errors_of_their_kind():
    X = with_gaps(draw((200, 5), [20]).X)
    frame = pd.DataFrame(X, columns=list("abcde")).rename("r{}".format)
    expected = weighted_pca(X, 1).denoise(X, return_std=True)
    of_frame = weighted_pca(frame, 1).denoise(frame, return_std=True)
    of_estimator = WeightedPCA(1).fit(X).denoise(X, return_std=True)
    for table, array, values in zip(of_frame, of_estimator, expected, strict=True):
        pd.testing.assert_frame_equal(table, pd.DataFrame(values, frame.index, frame.columns))
        assert isinstance(array, np.ndarray)
        np.testing.assert_allclose(array, values)


def test_the_plain_pca_column_is_what_uniform_weights_predict_for_themselves():
    X = with_gaps(real_data("digits"))
    column = weighted_pca(X, 5).recovery_by_weighting["uniform"]
    np.testing.assert_allclose(column, weighted_pca(X, 5, "uniform").predicted_recovery, atol=0.01)


@pytest.mark.parametrize("by_cell", [False, True])
def test_a_fit_with_gaps_pickles_without_the_data(by_cell):
    data = draw((600, 300))
    X = with_gaps(data.X)
    fit = weighted_pca(X, 3, noise_variance=np.outer(data.noise, np.ones(300)) if by_cell else None)
    stored = pickle.dumps(fit)
    assert len(stored) < X.nbytes / 4
    np.testing.assert_array_equal(pickle.loads(stored).predicted_recovery, fit.predicted_recovery)
    np.testing.assert_array_equal(pickle.loads(stored).denoise(X), fit.denoise(X))


@pytest.mark.parametrize("is_given", [False, True])
@pytest.mark.parametrize("count", [2, "auto"])
def test_quiet_blanks_beside_gaps_do_not_put_the_fit_behind_plain_pca(is_given, count):
    is_blank = np.arange(600) < 310
    data = draw((600, 50), [9, 4], np.where(is_blank, 0.01, 1))
    X = with_gaps(data.X - is_blank[:, None] * data.signal)
    plain = np.linalg.svd(np.nan_to_num(X - np.nanmean(X, axis=0)), full_matrices=False).Vh[:2]
    fit = weighted_pca(X, count, noise_variance=data.noise if is_given else None)
    assert (data.recovery(fit) > np.vecdot(plain, data.components) ** 2 - 0.01).all()


def test_gaps_in_a_column_on_a_far_larger_scale_do_not_inflate_its_variance():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((600, 12)) @ (rng.standard_normal((12, 12)) * np.geomspace(1, 0.05, 12)[:, None])
    X[:40] += 6 * rng.standard_normal((40, 12))  # an early era, unlike the rest, without the large column
    X[:, 0] *= 1e5
    X[:40, 0] = np.nan
    fit = weighted_pca(X, 3)
    assert fit.signal_variance[0] == pytest.approx(np.nanvar(X[:, 0]), rel=0.5)


@pytest.mark.parametrize("blanks", [310, 500])
def test_blanks_beside_gaps_leave_the_predictions_and_the_variances_true(blanks):
    is_blank = np.arange(600) < blanks
    data = draw((600, 50), [20, 8], np.where(is_blank, 0.01, 1))
    fit = weighted_pca(with_gaps(data.X - is_blank[:, None] * data.signal), 2)
    np.testing.assert_allclose(fit.predicted_recovery, data.recovery(fit), atol=0.06)
    np.testing.assert_allclose(fit.signal_variance, np.multiply([20, 8], 1 - blanks / 600), rtol=0.3)


@pytest.mark.parametrize("kind", ["stuck", "interpolated"])
def test_rows_without_noise_of_their_own_make_no_components_beside_gaps(kind):
    data = draw((600, 50), [20, 8], np.ones(600))
    X = data.X.copy()
    X[:60] = X[100 + np.arange(60) % 3] if kind == "stuck" else np.linspace(X[0], X[60], 60)
    fit = weighted_pca(with_gaps(X, 0.2), "auto")
    assert len(fit.components) == 2
    assert not fit.mean_weights[:60].any() and fit.mean_weights[110:].all()
    np.testing.assert_allclose(fit.predicted_recovery, data.recovery(fit), atol=0.06)


@pytest.mark.parametrize("weighting", ["optimal", "uniform"])
def test_dropout_does_not_turn_smooth_components_within_their_span(weighting):
    """A row that stops early confuses the two scores, and always in the same way."""
    rng, times = np.random.default_rng(0), np.linspace(0, 1, 40)
    truth = np.linalg.qr(np.column_stack([1 + times, np.cos(3 * times)])).Q.T
    X = rng.normal(size=(5000, 2)) * np.sqrt([14, 9]) @ truth + 2 * rng.normal(size=(5000, 40))
    X[np.arange(40) > rng.integers(8, 55, (5000, 1))] = np.nan
    fit = weighted_pca(X, 2, weighting)
    recovery = np.vecdot(fit.components, truth) ** 2
    assert recovery.min() > 0.96
    np.testing.assert_allclose(fit.predicted_recovery, recovery, atol=0.03)


def test_a_faint_component_in_a_dozen_cells_of_unknown_noise():
    recoveries = []
    for seed in range(3):
        data = draw((3000, 100), [20, 8, 4], np.tile([0.5, 2], 1500), seed=seed)
        X = np.where(a_dozen_cells(np.random.default_rng(seed), data.X.shape), data.X, np.nan)
        fit = weighted_pca(X, "auto")
        assert len(fit.components) == 3
        recoveries.append([fit.predicted_recovery, data.recovery(fit)])
    np.testing.assert_allclose(*np.mean(recoveries, axis=0), atol=0.06)


def bumps(columns):
    """Three orthonormal components, at the start, the end and the middle of the columns."""
    places = np.linspace(0, 1, columns)[:, None]
    return np.linalg.qr(np.exp(-(((places - [0.2, 0.85, 0.5]) / 0.13) ** 2))).Q.T


def test_two_instruments_keep_a_component_each_that_they_barely_share():
    rng, truth = np.random.default_rng(0), bumps(30)
    X = rng.normal(size=(3000, 3)) * np.sqrt([30, 15, 7]) @ truth + rng.normal(size=(3000, 30))
    fit = weighted_pca(np.where(by_instrument(10)(rng, X.shape), X, np.nan), "auto")
    assert len(fit.components) == 3
    assert largest_sine(fit.components, truth) < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_columns_that_are_seldom_seen_get_no_factor_of_their_own(seed):
    data = draw((3000, 15), [15, 7.5, 3.5], seed=seed)
    seen = np.random.default_rng(seed).random(data.X.shape) < np.linspace(0.1, 1, 15)
    fit = weighted_pca(np.where(seen, data.X, np.nan), "auto")
    np.testing.assert_allclose(fit.signal_variance, data.signals, rtol=0.2)


def test_rows_of_two_or_three_cells_do_not_shrink_the_variances():
    data, rng = draw((1000, 30), [30, 15, 7]), np.random.default_rng(0)
    seen = rng.random(data.X.shape) < rng.uniform(0.05, 1, (1000, 1))
    fit = weighted_pca(np.where(seen, data.X, np.nan), "auto")
    np.testing.assert_allclose(fit.signal_variance, data.signals, rtol=0.15)


def test_many_gaps_in_real_data_do_not_shrink_the_explained_variance():
    X = datasets.load_digits().data
    complete, gappy = (weighted_pca(table, 3, "uniform") for table in (X, with_gaps(X, 0.35)))
    np.testing.assert_allclose(gappy.explained_variance, complete.explained_variance, rtol=0.15)
    np.testing.assert_allclose(gappy.explained_variance_ratio, complete.explained_variance_ratio, rtol=0.15)


def test_more_components_fill_smooth_spectra_better():
    rng, places = np.random.default_rng(0), np.linspace(0, 1, 100)
    widths, centres = rng.uniform(0.2, 0.4, (200, 1)), rng.normal(0.5, 0.1, (200, 1))
    X = rng.lognormal(size=(200, 1)) * np.exp(-(((places - centres) / widths) ** 2))
    X += 1e-6 * rng.standard_normal(X.shape)
    gappy = with_gaps(X, 0.15)
    few, many = (np.std(weighted_pca(gappy, count).denoise(gappy) - X) for count in (8, 15))
    assert many < few / 5
