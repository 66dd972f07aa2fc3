"""Blocks, threads, memory maps and Dask give the result of the plain array."""

from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

from tests.pca.data import SQUARE, TALL, WIDE, dense_optimal, draw, subspace_sine
from wpca_sym import WeightedPCA
from wpca_sym._support.threads import Threads
from wpca_sym.pca import weighted_pca
from wpca_sym.pca.samples import Samples, Scaling, SparseSamples
from wpca_sym.pca.survey import fingerprints

LARGE_SHAPES = [(30011, 41), (1500, 811), (61, 20011), (601, 3307)]


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, lambda X: da.from_array(X, (7001, 11))])
def test_one_pass_sums_and_joins_by_row(store):
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal((30011, 20)), rng.random((2, 30011))
    with ThreadPoolExecutor(2) as pool:
        samples = Samples(store(X), Scaling(X.dtype, scale=2.0), Threads(3, pool))
        total, by_row = samples.map_reduce(lambda block, part: (part @ block, part * block[:, 0]), weights)
    np.testing.assert_allclose(total, 2 * weights @ X, atol=1e-9)
    np.testing.assert_array_equal(by_row, 2 * weights * X[:, 0])


def test_gaps_in_a_sparse_matrix_are_counted_without_making_it_dense(monkeypatch):
    X = np.array([[0, 0, 0], [np.nan, 2, np.nan], [0, 3, 4], [0, 0, np.nan]])
    stored = sparse.csr_array(X)
    monkeypatch.setattr(sparse.csr_array, "toarray", None)
    _, norms, gaps = fingerprints(SparseSamples(stored, Scaling(X.dtype)))
    assert (norms.tolist(), gaps.tolist()) == ([0, 4, 25, 0], [0, 2, 0, 1])
    assert np.isnan(stored.data).sum() == 3


@pytest.mark.parametrize("shape", LARGE_SHAPES, ids=str)
def test_any_layout_in_several_blocks_and_threads(shape, tmp_path):
    data = draw(shape, noise="each")
    np.save(tmp_path / "X.npy", data.X)
    far = data.X + 1e4
    known = {"noise_variance": data.noise, "signal_variance": data.signals}
    expected = dense_optimal(data.X, data.noise, data.signals)
    strided = np.repeat(data.X, 2, axis=1)[:, ::2]
    with threadpool_limits(3):
        for X in (np.load(tmp_path / "X.npy", mmap_mode="r"), np.asfortranarray(data.X), strided, far):
            assert subspace_sine(weighted_pca(X, 3, **known).components, expected) < 1e-6
    np.testing.assert_array_equal(far, data.X + 1e4)


def test_overlapping_fits_leave_the_thread_limits_as_they_were():
    X = draw((3000, 200)).X
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        fits = list(pool.map(lambda _: weighted_pca(X, 2, "uniform"), range(8)))
        assert threadpool_info() == before
    np.testing.assert_allclose(fits[0].components, fits[-1].components, atol=1e-9)


@pytest.mark.parametrize(
    ("shape", "known"), [(TALL, None), (SQUARE, "noise_variance"), (WIDE, "noise_groups")]
)
def test_dask_cluster(client, shape, known):
    data = draw(shape)
    X = da.from_array(data.X + 100, chunks=(shape[0] // 2 - 1, shape[1] // 2 if known else -1)).persist()
    choice = {known: data.noise} if known else {}
    expected, fit = weighted_pca(data.X + 100, 3, **choice), weighted_pca(X, 3, **choice)
    for name in ("components", "mean", "noise_variance", "signal_variance", "predicted_recovery"):
        np.testing.assert_allclose(getattr(fit, name), getattr(expected, name), rtol=1e-7, atol=1e-8)
    scores = fit.transform(X)
    assert isinstance(fit.inverse_transform(scores), da.Array)
    np.testing.assert_allclose(scores.compute(), expected.transform(data.X + 100), atol=1e-6)


def test_dask_rows_of_unknown_number_in_the_estimator(client):
    X = draw(TALL).X.astype(np.float32)
    chunked = da.from_array(X, chunks=(600, -1))
    model = WeightedPCA(2, "uniform").fit(chunked[chunked[:, 0] > 0])
    assert model.components_.dtype == model.transform(chunked).dtype == np.float32
    np.testing.assert_allclose(
        model.components_, WeightedPCA(2, "uniform").fit(X[X[:, 0] > 0]).components_, atol=1e-4
    )


def test_a_bad_cell_in_a_later_chunk_is_located(client):
    X = draw(TALL).X
    X[1234, 7] = np.inf
    with pytest.raises(ValueError, match=r"row 1234, column 7\) is infinite"):
        weighted_pca(da.from_array(X, chunks=(500, -1)), 2)


def test_gaps_in_a_memory_map_and_in_masked_chunks(client, tmp_path):
    data = draw((3000, 30))
    missing = np.random.default_rng(0).random(data.X.shape) < 0.2
    np.save(tmp_path / "X.npy", X := np.where(missing, np.nan, data.X))
    variances = data.noise[:, None] * np.linspace(0.9, 1.1, 30)
    masked = da.ma.masked_array(da.from_array(data.X, chunks=(1400, -1)), missing)
    for given in (None, variances):
        expected = weighted_pca(X, 3, noise_variance=given)
        for stored in (np.load(tmp_path / "X.npy", mmap_mode="r"), masked):
            fit = weighted_pca(stored, 3, noise_variance=given)
            np.testing.assert_allclose(fit.components, expected.components, atol=1e-7)
            np.testing.assert_allclose(fit.denoise(stored, given), expected.denoise(X, given), atol=1e-6)


@pytest.mark.parametrize("shape", [(2000, 30), (900, 600), (40, 900)], ids=str)
@pytest.mark.parametrize("is_given", [False, True])
def test_sparse_matrices_and_chunks(shape, is_given):
    data = draw(shape, [900, 400, 200])
    X = data.X * (np.random.default_rng(0).random(shape) < 0.4)
    known = {"noise_variance": data.noise + 5} if is_given else {}
    expected = weighted_pca(X, 3, **known)
    with threadpool_limits(2):
        fit = weighted_pca(sparse.coo_matrix(X), 3, **known)
    assert subspace_sine(fit.components, expected.components) < (1e-6 if is_given else 0.01)
    np.testing.assert_allclose(fit.transform(sparse.csc_array(X)), fit.transform(X), atol=1e-9)
    chunks = da.from_array(X, chunks=(500, -1)).map_blocks(sparse.csr_matrix)
    np.testing.assert_allclose(fit.transform(chunks).compute(scheduler="sync"), fit.transform(X), atol=1e-9)


def test_a_tall_fit_that_starts_from_some_rows_finds_what_only_all_show():
    columns = np.geomspace(0.8, 1.25, 40)
    data = draw((60_000, 40), [9, 0.12], columns_noise=columns)
    fit = weighted_pca(data.X, "auto")
    assert len(fit.components) == 2
    np.testing.assert_allclose(fit.column_noise, columns / columns.mean(), rtol=0.03)
