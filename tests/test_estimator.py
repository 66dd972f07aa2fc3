import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from tests.pca.data import SHAPES, TALL, draw
from wpca_sym import WeightedPCA
from wpca_sym.pca import weighted_pca


@estimator_checks.parametrize_with_checks([WeightedPCA(), WeightedPCA(2), WeightedPCA("auto", "likelihood")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_uniform_weighting_is_scikit_learns_pca(shape):
    X = draw(shape).X + 10
    ours, theirs = WeightedPCA(3, "uniform").fit(X), PCA(3, svd_solver="full").fit(X)
    for name in (
        "components_",
        "mean_",
        "explained_variance_",
        "explained_variance_ratio_",
        "singular_values_",
    ):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7)
    assert (ours.n_components_, ours.n_samples_, ours.n_features_in_) == (3, *shape)
    scores = ours.transform(X)
    np.testing.assert_allclose(scores, theirs.transform(X), atol=1e-6)
    np.testing.assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-6)


@pytest.mark.parametrize("argument", ["noise_variance", "noise_groups", "weights"])
def test_it_is_weighted_pca(argument):
    data = draw(TALL)
    model = WeightedPCA(2, center=False).fit(data.X, **{argument: data.noise})
    fit = weighted_pca(data.X, 2, center=False, **{argument: data.noise})
    for name in ("components", "noise_variance", "signal_variance", "predicted_recovery"):
        np.testing.assert_array_equal(getattr(model, f"{name}_"), getattr(fit, name))


def test_pipeline_with_data_frames():
    data = draw(TALL)
    frame = pd.DataFrame(data.X, index=np.arange(len(data.X))[::-1]).add_prefix("x")
    groups = pd.Series(np.where(data.noise < 1, "clean", "noisy"), frame.index, dtype="category")
    model = WeightedPCA(2).set_output(transform="pandas")
    scores = model.fit_transform(frame, noise_groups=groups)
    assert scores.columns.tolist() == ["weightedpca0", "weightedpca1"]
    assert scores.index.equals(frame.index)
    with pytest.raises(ValueError, match="feature names should match"):
        model.transform(frame.iloc[:, ::-1])
    pipeline = make_pipeline(WeightedPCA(2), LinearRegression())
    target = data.X @ data.components[0]
    assert cross_val_score(pipeline, frame, target, params={"weightedpca__noise_groups": groups}).min() > 0.99


@pytest.mark.parametrize("cell", [np.inf, "high"])
def test_bad_cells_in_a_data_frame_are_located(cell):
    frame = pd.DataFrame({"a": [1.0, 2, 3], "b": [4, 5, cell]})
    with pytest.raises(ValueError, match=r"row 2, column 1"):
        WeightedPCA(1).fit(frame)


def test_predictions_need_a_fit():
    with pytest.raises(NotFittedError):
        _ = WeightedPCA().predicted_recovery_


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9, 0.999999])
def test_a_share_of_the_variance_keeps_the_components_that_scikit_learn_keeps(share):
    X = draw(TALL).X
    ours, theirs = WeightedPCA(share, "uniform").fit(X), PCA(share, svd_solver="full").fit(X)
    assert ours.n_components_ == theirs.n_components_
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-8)


def test_a_share_of_the_variance_cuts_every_result_of_an_optimal_fit():
    X = draw(TALL).X
    cut, whole = WeightedPCA(0.6).fit(X).fit_, WeightedPCA().fit(X).fit_
    assert cut.explained_variance_ratio[:-1].sum() <= 0.6 < cut.explained_variance_ratio.sum()
    for name in ("components", "signal_variance", "predicted_recovery", "weights"):
        np.testing.assert_array_equal(getattr(cut, name), getattr(whole, name)[:2])


@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_grid_search_finds_the_rank_without_a_scorer(missing):
    X = draw((900, 40), [30, 12, 6]).X
    X[np.random.default_rng(1).random(X.shape) < missing] = np.nan
    search = GridSearchCV(WeightedPCA(), {"n_components": [1, 2, 3, 4, 6]}, cv=3).fit(X)
    assert search.best_params_ == {"n_components": 3}


def test_whitening_is_scikit_learns():
    X = draw(TALL).X
    ours, theirs = WeightedPCA(3, "uniform", whiten=True).fit(X), PCA(3, whiten=True).fit(X)
    scores = theirs.transform(X)
    np.testing.assert_allclose(ours.transform(X), scores, atol=1e-7)
    np.testing.assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-7)


def test_a_series_goes_by_its_labels_and_a_function_is_a_weighting():
    data = draw(TALL)
    shuffled = pd.Series(data.noise).sample(frac=1, random_state=0)
    model = WeightedPCA(2, lambda v: v**-2).fit(pd.DataFrame(data.X), noise_variance=shuffled)
    np.testing.assert_allclose(
        model.components_, weighted_pca(data.X, 2, weights=data.noise**-2).components, atol=1e-9
    )


def test_cells_without_weight_stay_out_of_the_scores():
    data = draw(TALL)
    X, variances = data.X.copy(), np.tile(data.noise[:, None], TALL[1])
    X[::5, 3], variances[::5, 3] = -999, np.inf
    scores = WeightedPCA(3).fit_transform(X, noise_variance=variances)
    np.testing.assert_allclose(
        scores, WeightedPCA(3).fit_transform(data.X, noise_variance=data.noise), atol=3
    )
