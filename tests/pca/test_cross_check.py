import dataclasses

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.pca.data import draw
from wpca_sym.pca import cross_check, halves, weighted_pca

DATA = draw((200, 16), [20, 6])


def assert_same(first, second, tolerance=1e-6):
    for name, value in first.as_dict().items():
        np.testing.assert_allclose(getattr(second, name), value, rtol=tolerance, err_msg=name)


def with_gaps(X, share):
    return np.where(np.random.default_rng(1).random(X.shape) < share, np.nan, X)


@pytest.mark.parametrize(("is_complex", "missing"), [(False, 0), (True, 0), (False, 0.2)])
def test_both_agreements_are_the_true_recovery_of_a_half_squared(is_complex, missing):
    reported, truths = [], []
    for seed in range(16 if missing else 6):  # with gaps, one draw has a standard deviation of 0.07
        data = draw((800, 60), [8, 2], is_complex=is_complex, seed=seed)
        X = with_gaps(data.X, missing)
        check = cross_check(X, 2, splits=1)
        reported.append([check.measured_agreement, check.predicted_agreement])
        truths.append(np.prod([data.recovery(weighted_pca(half, 2)) for half in np.split(X, 2)], axis=0))
    assert check.rows_per_half == 400
    assert np.abs(np.mean(reported, axis=0) - np.mean(truths, axis=0)).max() < 0.06


def test_plain_pca_agrees_less_under_unequal_noise():
    check = cross_check(draw((800, 60), [8, 2]).X, 2, splits=3)
    assert check.plain_pca_agreement[1] < check.measured_agreement[1] - 0.2
    assert check.held_out_error < check.plain_pca_error


@pytest.mark.parametrize("is_complex", [False, True])
def test_the_errors_are_those_of_the_true_model(is_complex):
    """A hidden cell's error is its noise plus its share of the scores' posterior variance."""
    data = draw((2000, 40), [60, 30], np.full(2000, 4.0), is_complex=is_complex)
    posterior = 1 / (1 / data.signals + 0.85 / 4)
    expected = np.sqrt(4 + posterior.sum() / 40)
    check = cross_check(data.X + 7, 2, splits=2)
    assert [check.held_out_error, check.plain_pca_error] == pytest.approx([expected] * 2, rel=0.03)


def test_it_exposes_overconfidence_in_censored_cells():
    """Most cells stand at a detection limit, so rows look far cleaner than they are."""
    excess = []
    for seed in range(4):
        data = draw((800, 60), [6, 1.5], seed=seed)
        check = cross_check(np.maximum(data.X, 1.5), 2, splits=2)
        excess.append(np.max(check.predicted_agreement - check.measured_agreement))
    assert np.mean(excess) > 0.1


def test_copies_of_noise_do_not_agree():
    noise = np.random.default_rng(0).normal(size=(100, 50))
    check = cross_check(np.tile(noise, (8, 1)), 1, "uniform", splits=4)
    assert check.rows_per_half == 400
    assert max(check.measured_agreement[0], check.plain_pca_agreement[0]) < 0.1  # chance gives 1/50


@pytest.mark.parametrize("name", ["noise_variance", "noise_groups", "weights"])
def test_arguments_follow_their_rows_and_labels(name):
    data = draw((800, 60), [8, 2])
    values = 1 / data.noise if name == "weights" else data.noise
    check = cross_check(data.X, 2, splits=2, **{name: values})
    assert check.measured_agreement[1] > check.plain_pca_agreement[1] + 0.2
    shuffled = pd.Series(values).sample(frac=1, random_state=0)
    assert_same(check, cross_check(pd.DataFrame(data.X), 2, splits=2, **{name: shuffled}))


def test_cells_of_infinite_variance_are_gaps():
    gappy = with_gaps(DATA.X, 0.1)
    variances = np.outer(DATA.noise, np.linspace(0.9, 1.1, 16))
    check = cross_check(gappy, 2, noise_variance=variances, splits=1)
    filled, variances = np.nan_to_num(gappy, nan=1e30), np.where(np.isnan(gappy), np.inf, variances)
    assert_same(check, cross_check(filled, 2, noise_variance=variances, splits=1))


def test_rows_without_weight_are_left_out():
    X, weights = np.vstack([DATA.X, np.full((10, 16), 999)]), np.r_[1 / DATA.noise, np.zeros(10)]
    check = cross_check(X, 2, weights=weights, splits=1)
    assert check.rows_per_half == 100
    assert max(check.held_out_error, check.plain_pca_error) < DATA.X.std() * 1.1


def test_a_column_that_one_half_lacks_is_left_out():
    rare = np.r_[1.0, np.full(199, np.nan)]
    check = cross_check(np.column_stack([DATA.X, rare]), 2, splits=1)
    assert_same(cross_check(DATA.X, 2, splits=1), check)


@pytest.mark.parametrize("kind", ["sparse", "dask", "mapped"])
def test_large_input_gives_a_sample_of_its_rows(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(halves, "_MOST_CELLS", 120 * 16)
    np.save(tmp_path / "X.npy", DATA.X)
    X = {
        "sparse": sparse.coo_array(DATA.X),
        "dask": da.from_array(DATA.X, (70, 16)),
        "mapped": np.load(tmp_path / "X.npy", mmap_mode="r"),
    }[kind]
    check = cross_check(X, 2, noise_variance=DATA.noise, splits=1)
    assert check.rows_per_half == 60
    assert_same(cross_check(DATA.X, 2, noise_variance=DATA.noise, splits=1), check)


@pytest.mark.parametrize("n_components", ["auto", 0.6, None])
def test_all_the_rows_set_the_count(n_components):
    count = len(weighted_pca(DATA.X, n_components).components)
    assert cross_check(DATA.X, n_components, splits=1) == cross_check(DATA.X, count, splits=1)


def test_pure_noise_leaves_nothing_to_check():
    check = cross_check(np.random.default_rng(0).normal(size=(200, 16)), "auto")
    assert (len(check.measured_agreement), check.held_out_error) == (0, None)


def test_errors_are_in_the_units_of_the_data():
    check, scaled = (cross_check(DATA.X * scale, 2, splits=1) for scale in (1, 1e200))
    assert scaled.held_out_error / 1e200 == pytest.approx(check.held_out_error, rel=1e-3)
    assert scaled.plain_pca_error / 1e200 == pytest.approx(check.plain_pca_error, rel=1e-3)


def test_the_result_is_seeded_and_frozen_and_prints():
    steps = []
    check = cross_check(DATA.X, 2, splits=2, progress=lambda *step: steps.append(step))
    assert steps == [(1, 2), (2, 2)]
    assert check == cross_check(DATA.X, 2, splits=2) != cross_check(DATA.X, 2, splits=2, seed=1)
    assert f"{check.held_out_error:.4g}" in repr(check)
    with pytest.raises(dataclasses.FrozenInstanceError):
        check.rows_per_half = 0


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (DATA.X[:5], {}, "needs 6 distinct rows, but has 5"),
        (DATA.X, {"splits": 0}, "splits must be a whole number"),
        (DATA.X, {"weights": [1, 2]}, "200 in all"),
    ],
)
def test_refusals(X, options, message):
    with pytest.raises(ValueError, match=message):
        cross_check(X, 2, **options)
