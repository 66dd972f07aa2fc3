"""Data as it really comes, and arguments that are wrong."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.pca.data import SHAPES, TALL, assert_orthonormal, dense_eigenpairs, draw, largest_sine
from wpca_sym.pca import FIT_WEIGHTINGS, weighted_pca

each_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)


def normal(*size):
    return np.random.default_rng(9).standard_normal(size)


EXTRA_ROWS = {
    "wild": lambda X: 100 * normal(1, X.shape[1]),
    "very wild": lambda X: 1e100 * normal(3, X.shape[1]),
    "wild copies": lambda X: np.tile(100 * normal(1, X.shape[1]), (10, 1)),
    "copies of one": lambda X: np.tile(X[1], (len(X), 1)),
    "zeros": lambda X: np.zeros((len(X) // 3, X.shape[1])),
    "constants": lambda X: 5 * normal(20, 1) + np.zeros(X.shape[1]),
}
FLAT_ROWS = {
    "stuck": lambda X: X[1] + 1e-6 * normal(20, X.shape[1]),
    "muted": lambda X: 1e-3 * X[:10],
    "the mean": lambda X: X.mean(axis=0, keepdims=True),
}


@each_shape
@pytest.mark.parametrize(
    ("kind", "grouped"),
    [*((kind, False) for kind in EXTRA_ROWS | FLAT_ROWS), *((kind, True) for kind in EXTRA_ROWS)],
)
def test_bad_rows_do_not_spoil_the_fit(shape, kind, grouped):
    data = draw(shape)
    X = np.vstack([data.X, (EXTRA_ROWS | FLAT_ROWS)[kind](data.X)])
    labels = np.append(data.noise, [data.noise[1]] * (len(X) - len(data.X)))
    clean = weighted_pca(data.X, 3, noise_groups=data.noise if grouped else None)
    fit = weighted_pca(X, 3, noise_groups=labels if grouped else None)
    assert data.overlap(fit) == pytest.approx(data.overlap(clean), abs=0.01)
    np.testing.assert_allclose(fit.signal_variance, clean.signal_variance, rtol=0.15)
    np.testing.assert_allclose(fit.predicted_recovery, clean.predicted_recovery, atol=0.03)


@each_shape
def test_doubled_data_is_no_more_evidence(shape):
    X = draw(shape).X
    once, twice = weighted_pca(X, "auto"), weighted_pca(np.vstack([X, X]), "auto")
    assert largest_sine(once.components, twice.components) < 0.01
    np.testing.assert_allclose(twice.predicted_recovery, once.predicted_recovery, atol=2e-3)


def test_fixed_weights_on_rows_without_noise_lower_the_bulk_edge():
    X = draw(TALL, []).X
    plain, diluted = (weighted_pca(rows, 1, "uniform") for rows in (X, np.vstack([X, 0 * X])))
    assert diluted.bulk_edge == pytest.approx(plain.bulk_edge / 2, rel=0.01)


def test_rows_that_repeat_by_chance_all_count():
    rng = np.random.default_rng(0)
    answers = (rng.random((3000, 6)) < 0.05) ^ (rng.random((3000, 1)) < 0.5) * np.array(
        [1, 1, 1, 1, 0, 0], bool
    )
    fit = weighted_pca(answers, 1)
    assert abs(fit.components[0] @ [0.5, 0.5, 0.5, 0.5, 0, 0]) > 0.99


@pytest.mark.parametrize(
    ("shape", "signals", "parts", "decimals"),
    [
        ((300, 10), [200, 80], 10, 3),
        ((300, 20), [], 20, 15),
        ((2000, 6), [200], 6, 2),
        ((3000, 8), [200, 80], 8, 1),
        ((5000, 20), [60], 4, 15),
        ((60_000, 40), [200, 80], 40, 2),
        ((700, 300), [60], 6, 15),
    ],
)
@pytest.mark.parametrize("grouped", [False, True])
def test_dependent_columns_do_not_turn_the_noise_into_signal(shape, signals, parts, decimals, grouped):
    data = draw(shape, signals)
    wholes = data.X.reshape(shape[0], -1, parts)
    shares = (wholes - wholes.mean(axis=2, keepdims=True) + 100 / parts).reshape(shape).round(decimals)
    fit = weighted_pca(shares, "auto", noise_groups=data.noise if grouped else None)
    assert len(fit.components) == len(signals)
    assert fit.noise_variance.mean() == pytest.approx(data.noise.mean(), rel=0.08)


@pytest.mark.parametrize(
    ("shape", "count"), [((2000, 10), 9), ((2000, 6), 5), ((2000, 20), 17), ((300, 10), 9)]
)
def test_faint_noise_after_many_components_is_not_taken_for_dependent_columns(shape, count):
    data = draw(shape, np.geomspace(100, 9, count), np.full(shape[0], 1e-3))
    fit = weighted_pca(data.X, "auto", noise_groups=data.noise)
    assert len(fit.components) == count
    np.testing.assert_allclose(fit.noise_variance, 1e-3, rtol=0.25)


def test_signal_that_nearly_fills_the_space_is_believed_when_counted():
    data = draw((4000, 12), [1e6] * 11)
    fit = weighted_pca(data.X, 11, noise_groups=data.noise)
    np.testing.assert_allclose(fit.noise_variance, data.noise, rtol=0.15)


@each_shape
def test_constant_columns_change_nothing(shape):
    data = draw(shape)
    plain, fit = weighted_pca(data.X, "auto"), weighted_pca(np.hstack([data.X, np.full(shape, 7.1)]), "auto")
    np.testing.assert_allclose(fit.components, np.pad(plain.components, ((0, 0), (0, shape[1]))), atol=2e-3)
    np.testing.assert_allclose(fit.predicted_recovery, plain.predicted_recovery, atol=1e-3)


@each_shape
@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        ("f8", 1, 1e9),
        ("f8", 1e300, 0),
        ("f8", 1e-300, 0),
        ("f4", 1, 1e3),
        ("f4", 1e30, 0),
        ("f4", 1e-30, 1e-28),
    ],
)
def test_units_and_origin_do_not_matter(shape, dtype, scale, offset):
    data = draw(shape)
    plain = weighted_pca(data.X, 3, noise_groups=data.noise)
    X = (data.X * scale + offset).astype(dtype)
    fit = weighted_pca(X, 3, noise_groups=data.noise)
    assert fit.components.dtype == fit.mean.dtype == fit.transform(X).dtype == dtype
    np.testing.assert_allclose(fit.components, plain.components, atol=1e-4)
    np.testing.assert_allclose(fit.predicted_recovery, plain.predicted_recovery, atol=1e-4)
    np.testing.assert_allclose(fit.transform(X) / scale, plain.transform(data.X), atol=0.02)


@each_shape
def test_float32_resolves_weak_components_beside_a_strong_one(shape):
    X = draw(shape, [1e8, 60, 30]).X.astype(np.float32)
    fit = weighted_pca(X, 3, "uniform")
    expected = dense_eigenpairs(X.astype(float), np.ones(len(X)), X.mean(axis=0, dtype=float))[1]
    assert largest_sine(fit.components, expected[:3]) < 1e-4


@each_shape
def test_a_float32_fill_value_is_a_wild_sample(shape):
    data = draw(shape)
    X = data.X.astype(np.float32)
    X[3, ::2] = 9.97e36
    fit = weighted_pca(X, 3)
    assert data.overlap(fit) == pytest.approx(data.overlap(weighted_pca(data.X, 3)), abs=0.01)
    assert not fit.recovery_by_weighting["uniform"].any()


@each_shape
def test_groups_of_one(shape):
    data = draw(shape)
    fit = weighted_pca(data.X, 3, noise_groups=range(shape[0]))
    assert data.overlap(fit) == pytest.approx(data.overlap(weighted_pca(data.X, 3)), abs=0.01)


@each_shape
@pytest.mark.parametrize("n_components", [3, "auto"])
def test_noise_free_samples_give_the_exact_subspace(shape, n_components):
    data = draw(shape, noise=np.where(np.arange(shape[0]) % 5, 4.0, 0))
    fit = weighted_pca(data.X, n_components, noise_variance=data.noise)
    assert data.overlap(fit) == pytest.approx(1, abs=1e-12)
    assert fit.predicted_subspace_recovery == pytest.approx([1, 1, 1], abs=1e-12)
    assert data.overlap(weighted_pca(data.X, 3)) > 0.999


@each_shape
@pytest.mark.parametrize("n_components", [3, "auto"])
@pytest.mark.parametrize("is_dead", [False, True])
def test_noise_free_samples_that_span_too_little_do_not_take_over(shape, n_components, is_dead):
    X, _, noise, *_ = data = draw(shape)
    expected = data.overlap(weighted_pca(X, 3, noise_variance=noise))
    extra = np.zeros((6, shape[1])) if is_dead else data.components[:2]
    fit = weighted_pca(np.vstack([X, extra]), n_components, noise_variance=np.append(noise, [0] * len(extra)))
    assert data.overlap(fit) == pytest.approx(expected, abs=0.02)
    assert fit.noise_variance[-1] == 0


@each_shape
def test_data_without_noise_gives_plain_pca(shape):
    X = draw(shape, noise=np.zeros(shape[0])).X
    fit = weighted_pca(X, 5)
    assert (
        largest_sine(fit.components[:3], dense_eigenpairs(X, np.ones(len(X)), X.mean(axis=0))[1][:3]) < 1e-6
    )
    assert fit.above_threshold.tolist() == [True, True, True, False, False]
    assert_orthonormal(fit.components)


def test_equal_noise_in_few_columns_costs_nothing():
    losses = []
    for seed in range(20):
        data = draw((500, 5), [2], np.ones(500), seed=seed)
        losses.append([1 - data.overlap(weighted_pca(data.X, 1, name)) for name in ("optimal", "uniform")])
    weighted, plain = np.mean(losses, axis=0)
    assert weighted < 1.25 * plain


@given(
    shape=st.tuples(st.integers(2, 14), st.integers(1, 14))
    | st.sampled_from([(3, 200), (300, 2), (150, 150)]),
    content=st.sampled_from(["normal", "binary", "constant", "rank one", "one entry", "graded", "gaps"]),
    dtype=st.sampled_from(["f8", "f4", "c16", "c8"]),
    weighting=st.sampled_from([*FIT_WEIGHTINGS, "explicit"]),
    known=st.sampled_from([None, "noise_groups", "noise_variance"]),
    center=st.booleans(),
    count=st.sampled_from(["auto", 1, 2, 3, 14]),
    seed=st.integers(0, 10**6),
)
def test_any_finite_table_gives_a_sound_fit(shape, content, dtype, weighting, known, center, count, seed):
    assume(known or weighting != "cleanest")
    rng = np.random.default_rng(seed)
    X = {
        "normal": rng.standard_normal(shape),
        "binary": rng.integers(2, size=shape),
        "constant": np.full(shape, rng.integers(3) / 3),
        "rank one": rng.standard_normal((shape[0], 1)) * rng.standard_normal(shape[1]),
        "one entry": np.eye(1, shape[0] * shape[1], 1).reshape(shape),
        "graded": rng.standard_normal(shape) * 10.0 ** rng.integers(-12, 12, (shape[0], 1)),
        "gaps": np.where(np.arange(shape[0])[:, None] * rng.random(shape) > 2, np.nan, rng.random(shape)),
    }[content].astype(dtype)
    X.setflags(write=False)
    choices = {known: rng.integers(3, size=shape[0])} if known else {}
    choices |= {"weights": np.arange(shape[0]) % 3} if weighting == "explicit" else {"weighting": weighting}
    fit = weighted_pca(X, count if count == "auto" else min(count, *shape), center=center, **choices)
    assert_orthonormal(fit.components, 1e-5)
    for values in (
        fit.signal_variance,
        fit.noise_variance[~np.isnan(X).all(axis=1)],
        fit.column_noise,
        fit.explained_variance,
        fit.weights,
        fit.bulk_edge,
    ):
        assert np.all((values >= 0) & np.isfinite(values))
    for recoveries in (fit.predicted_recovery, *fit.recovery_by_weighting.values()):
        assert np.all((recoveries >= 0) & (recoveries <= 1))
    assert fit.explained_variance_ratio.sum() < 1.001
    assert np.isfinite(fit.denoise(X)).all() and np.isfinite(fit.transform(X)).all()
    assert not np.isnan(fit.score_samples(X)).any() and str(fit.model_check)


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        (-np.inf, "is infinite"),
        ("n.a.", "is 'n.a.'"),
    ],
)
@pytest.mark.parametrize("weights", [None, np.arange(50) != 17])
def test_bad_cells_are_located(cell, fault, weights):
    X = normal(50, 6).astype(object)
    fit = weighted_pca(X, 2)
    X[17, 4] = cell
    for table in (X, X.tolist(), pd.DataFrame(X)):
        with pytest.raises(ValueError, match=rf"X \(row 17, column 4\) {fault}"):
            weighted_pca(table, 2, weights=weights)
        with pytest.raises(ValueError, match=rf"X \(row 17, column 4\) {fault}"):
            fit.transform(table)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [[1, np.nan], [3, np.nan], [4, np.nan]]}, r"column 1 is empty"),
        ({"X": [[1, 2], [np.nan, np.nan]]}, "at least 2 samples"),
        ({"noise_variance": np.ones((4, 2))}, r"in the shape of X, \(4, 3\)"),
        ({"noise_variance": -np.eye(4, 3, 1)}, r"noise_variance \(row 0, column 1\) is -1"),
        ({"noise_groups": np.ma.masked_equal([0, 0, 1, 2], 2)}, r"row 3\): the label is missing"),
        ({"X": [[1, 2], [3]]}, "different lengths"),
        ({"X": [1, 2, 3]}, "a row for each sample"),
        ({"X": [[1, 2, 3]]}, "1 sample"),
        ({"X": np.zeros((3, 3), "M8[s]")}, "datetime64"),
        ({"X": np.vstack([normal(9, 3), 1e200 * normal(1, 3)])}, r"row 9\) is too large"),
        ({"n_components": 4}, "from 1 to 3"),
        ({"n_components": 0}, "from 1 to 3"),
        ({"n_components": 1.0}, "not a whole number"),
        ({"n_components": 2.5}, "not a whole number"),
        ({"n_components": 0.9, "signal_variance": 1}, "needs a number of components"),
        ({"weighting": "best"}, "'best' is not known"),
        ({"weighting": [1, 2, 3, 4]}, "weights="),
        ({"weights": [0, 0, 0, 0]}, "all zero"),
        ({"weights": [1, 1, -1, 1]}, r"weights \(row 2\): -1 is negative"),
        ({"noise_variance": [1, 2]}, "one entry for each sample: 4"),
        ({"noise_variance": [1, np.nan, 1, 1]}, r"noise_variance \(row 1\)"),
        ({"noise_variance": 1, "noise_groups": [0, 0, 1, 1]}, "not both"),
        ({"noise_groups": ["a", None, "b", "b"]}, r"row 1\): the label is missing"),
        ({"noise_groups": [0, 0, np.nan, 1]}, r"row 2\): the label is missing"),
        ({"signal_variance": [1, 2]}, "largest first"),
        ({"signal_variance": 1, "n_components": "auto"}, "needs a number of components"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        weighted_pca(**{"X": normal(4, 3), "n_components": 2, **arguments})


def test_transforms_check_the_width():
    fit = weighted_pca(draw(TALL).X, 2)
    with pytest.raises(ValueError, match="5 columns, but the fit has 30"):
        fit.transform(np.ones((1, 5)))
    with pytest.raises(ValueError, match="the fit has 2 components"):
        fit.inverse_transform(np.ones((1, 5)))
