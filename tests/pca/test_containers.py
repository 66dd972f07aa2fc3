"""Masks, units and labels count, whichever library holds them."""

import pickle

import astropy.units as u
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pint
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from astropy.nddata import NDData
from astropy.table import MaskedColumn, QTable
from astropy.utils.masked import Masked
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

from tests.pca.data import draw
from wpca_sym import WeightedPCA
from wpca_sym.pca import cross_check, weighted_pca

DATA = draw((300, 8), [30, 12])
NAMES = list("abcdefgh")
MASK = np.random.default_rng(0).random(DATA.X.shape) < 0.1
FILLED, GAPPY = np.where(MASK, -999, DATA.X), np.where(MASK, np.nan, DATA.X)
CELLS = np.outer(DATA.noise, np.linspace(0.8, 1.2, 8))
HIDING = np.where(MASK, np.inf, CELLS)
PINT = pint.UnitRegistry()
MASKED = {
    "astropy": Masked,
    "QTable": lambda x, mask: QTable({"flux": MaskedColumn(x, mask=mask, unit="")})["flux"],
    "column": lambda x, mask: MaskedColumn(x, mask=mask),
    "NDData": lambda x, mask: NDData(x, mask=mask),
    "rows": lambda x, mask: list(np.ma.array(x, mask=mask)),
    "astropy rows": lambda x, mask: tuple(Masked(x * u.one, mask)),
    "cells": lambda x, mask: [list(row) for row in np.ma.array(x, mask=mask)],
    "pint": lambda x, mask: PINT.Quantity(np.ma.array(x, mask=mask), ""),
}


@pytest.mark.parametrize("masked", MASKED.values(), ids=MASKED)
def test_masked_cells_are_gaps(masked):
    expected, X = weighted_pca(GAPPY, 2), masked(FILLED, MASK)
    assert_allclose(weighted_pca(X, 2).components, expected.components, atol=1e-9)
    assert_allclose(WeightedPCA(2).fit_transform(X), expected.transform(GAPPY), atol=1e-8)
    assert weighted_pca(FILLED, 2, noise_variance=masked(CELLS, MASK)).missing_cells == MASK.sum()


@pytest.mark.parametrize(("name", "fault"), [("weights", "masked"), ("noise_groups", "label is missing")])
def test_masked_weights_and_groups_are_refused(name, fault):
    with pytest.raises(ValueError, match=fault):
        weighted_pca(DATA.X, 2, **{name: Masked(DATA.noise, MASK[:, 0])})


@pytest.mark.parametrize("variances", [DATA.noise, CELLS], ids=["rows", "cells"])
@pytest.mark.parametrize(
    ("quantity", "unit", "small"),
    [
        (lambda x, unit: x * unit, u.Jy, u.mJy**2),
        (lambda x, unit: x * unit, u.ABmag, u.mmag**2),
        (PINT.Quantity, "m", "mm**2"),
        (PINT.Quantity, "degC", "mK**2"),
    ],
)
def test_variances_are_converted_to_the_unit_of_the_data(quantity, unit, small, variances):
    X, bare = quantity(DATA.X, unit), {"noise_variance": variances, "signal_variance": np.array([30.0, 12])}
    given = {name: quantity(1e6 * values, small) for name, values in bare.items()}
    fit, expected = pickle.loads(pickle.dumps(weighted_pca(X, 2, **given))), weighted_pca(DATA.X, 2, **bare)
    assert_allclose(fit.signal_variance, [30, 12])
    assert_allclose(fit.denoise(X, given["noise_variance"]), expected.denoise(DATA.X, variances), atol=1e-6)


def test_bare_samples_are_in_the_unit_of_the_fit():
    fit, listed = weighted_pca(DATA.X * u.Jy, 2), list(1e6 * DATA.noise * u.mJy**2)
    assert_allclose(fit.denoise(DATA.X, listed), fit.denoise(DATA.X, DATA.noise), atol=1e-9)


def test_a_cross_check_converts_units_too():
    given = {"noise_variance": 1e6 * DATA.noise * u.mJy**2, "signal_variance": [3e7, 1e7] * u.mJy**2}
    expected = cross_check(DATA.X, 2, noise_variance=DATA.noise, signal_variance=[30, 10], splits=1)
    assert cross_check(DATA.X * u.Jy, 2, splits=1, **given).held_out_error == pytest.approx(
        expected.held_out_error
    )


def test_units_that_disagree_are_refused():
    X = DATA.X * u.Jy
    with pytest.raises(ValueError, match="square of X's unit"):
        weighted_pca(X, 2, noise_variance=DATA.noise**0.5 * u.Jy)
    with pytest.raises(ValueError, match="the fit is in 'Jy'"):
        WeightedPCA(2).fit(X).transform(X.to(u.mJy))
    with pytest.raises(ValueError, match="one unit"):
        weighted_pca([*X[1:], X[0].to(u.mJy)], 2)


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table, pd.DataFrame])
def test_columns_go_by_name(frame):
    def table(cells, order):
        return frame({NAMES[column]: cells[:, column] for column in order})

    order, expected = [2, 0, 1, 3, 4, 5, 7, 6], weighted_pca(DATA.X, 2, noise_variance=CELLS)
    fit = weighted_pca(table(DATA.X, range(8)), 2, noise_variance=table(CELLS, order))
    assert_allclose(fit.transform(table(DATA.X, order)), expected.transform(DATA.X), atol=1e-6)
    denoised = fit.denoise(table(DATA.X, order), CELLS[:, order])
    assert_allclose(np.asarray(denoised), expected.denoise(DATA.X, CELLS)[:, order], atol=1e-6)


@pytest.mark.parametrize(
    "stored",
    [
        lambda frame: frame.astype(pd.SparseDtype(float, 0)),
        lambda frame: frame.astype(pd.SparseDtype(float, np.nan)),
        lambda frame: dd.from_pandas(frame, npartitions=3),
        pl.from_pandas,
    ],
)
def test_the_estimator_takes_any_data_frame(stored):
    frame, model = pd.DataFrame(GAPPY, columns=NAMES), WeightedPCA(2)
    assert_allclose(model.fit_transform(stored(frame)), WeightedPCA(2).fit_transform(GAPPY), atol=1e-8)
    assert list(model.feature_names_in_) == list(model.denoise(stored(frame)).columns) == NAMES


@pytest.mark.parametrize("order", [np.random.default_rng(0).permutation(300), np.arange(300)[::-1]])
@pytest.mark.parametrize("labels", [np.arange(300), [f"r{row}" for row in range(300)]])
def test_no_fold_gets_the_variances_of_other_rows(order, labels):
    frame, noise = pd.DataFrame(DATA.X, labels).iloc[order], pd.Series(DATA.noise, labels)
    with pytest.raises(ValueError, match=r"All the 2 fits failed(?s:.*)same order"):
        cross_validate(WeightedPCA(2), frame, cv=2, params={"noise_variance": noise})
    params = {"noise_variance": noise.loc[frame.index]}
    fits = cross_validate(WeightedPCA(2), frame, cv=2, params=params, return_estimator=True)["estimator"]
    assert_allclose(fits[0].noise_variance_, DATA.noise[order][150:])


@pytest.mark.parametrize("fill", [-999, 1e30, np.random.default_rng(1).normal(0, 1e3, MASK.shape)])
@pytest.mark.parametrize("array", [np.asarray, da.from_array])
def test_hidden_cells_stay_hidden_without_their_variances(fill, array):
    X, model = array(np.where(MASK, fill, DATA.X)), WeightedPCA(2)
    scores = model.fit_transform(X, noise_variance=HIDING)
    assert_allclose(model.transform(X[::-1]), scores[::-1], atol=1e-9)
    assert_allclose(scores, model.transform(GAPPY), atol=1e-9)


def test_a_fill_value_is_a_gap_in_new_rows_unless_it_had_weight():
    fit = weighted_pca(FILLED[:200], 2, noise_variance=HIDING[:200])
    assert_allclose(fit.transform(FILLED[200:]), fit.transform(GAPPY[200:]), atol=1e-9)
    X = np.where(MASK, 0, DATA.X.round())
    fit = weighted_pca(X[:200], 2, noise_variance=HIDING[:200])
    assert_allclose(fit.transform(X[200:]), (X[200:] - fit.mean) @ fit.components.T, atol=1e-9)


def test_a_polars_series_holds_variances():
    assert_allclose(weighted_pca(DATA.X, 2, noise_variance=pl.Series(DATA.noise)).noise_variance, DATA.noise)


@pytest.mark.parametrize("dtype", ["Float32", pd.SparseDtype(np.float32)])
def test_single_precision_columns_stay_single(dtype):
    assert weighted_pca(pd.DataFrame(DATA.X).astype(dtype), 2).components.dtype == np.float32


def test_a_pipeline_routes_the_variances():
    target = DATA.X @ DATA.components[0]
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(WeightedPCA(2).set_fit_request(noise_variance=True), LinearRegression())
        pipeline.fit(FILLED, target, noise_variance=HIDING)
        assert pipeline[0].fit_.missing_cells == MASK.sum()
        assert pipeline.score(FILLED, target) > 0.9
        assert_allclose(
            pipeline.predict(FILLED + MASK, noise_variance=HIDING),
            pipeline.predict(GAPPY, noise_variance=HIDING),
        )


def test_an_estimator_without_predictions_can_be_displayed():
    model = WeightedPCA(2, with_predictions=False).fit(DATA.X)
    assert "WeightedPCA" in model._repr_html_()
    assert not hasattr(model, "predicted_recovery_")
