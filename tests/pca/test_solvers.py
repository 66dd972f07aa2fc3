"""Each method of finding eigenvectors, forced on the same data."""

import numpy as np
import pytest
from scipy import sparse

from tests.pca.data import dense_optimal, draw, largest_sine, subspace_sine
from wpca_sym import testing
from wpca_sym.pca import weighted_pca
from wpca_sym.pca.arguments import read_samples
from wpca_sym.pca.eigen import covariance, dense, frames
from wpca_sym.pca.eigen.space import WhitenedSpace
from wpca_sym.pca.factor import stacks


@pytest.mark.parametrize(
    ("shape", "count", "method"),
    [
        ((100_000, 50), 5, "dense"),
        ((30_000, 200), 5, "dense"),
        ((1000, 300), 5, "krylov"),
        ((1000, 1000), 5, "krylov"),
        ((1000, 1000), 200, "dense"),
        ((200, 30_000), 5, "rows"),
        ((5000, 30_000), 5, "krylov"),
    ],
)
def test_the_choice(shape, count, method):
    assert covariance.method_for(read_samples(np.broadcast_to(0.0, shape)), count) == method


def test_a_sparse_matrix_is_not_made_dense_for_its_shape():
    for shape in [(30_000, 200), (200, 30_000)]:
        assert covariance.method_for(read_samples(sparse.csr_array(shape)), 5) == "krylov"


@pytest.mark.parametrize("shape", [(6000, 20), (300, 40)], ids=["corrected", "summed"])
@pytest.mark.parametrize("noise", ["two", "each", "spread"])
def test_the_dense_method_is_exact_for_any_variances(shape, noise):
    rng, signals = np.random.default_rng(0), np.array([40.0, 20, 9])
    variances = {
        "two": rng.choice([1.0, 4], shape[0]),
        "each": rng.uniform(1, 4, shape[0]),
        "spread": rng.lognormal(0, 4, shape[0]),
    }[noise]
    X = rng.standard_normal(shape) * variances[:, None] ** 0.5
    X[:, :3] += rng.standard_normal((shape[0], 3)) * signals**0.5
    weights = 1 / (variances * (signals[:, None] + variances))
    space = WhitenedSpace(read_samples(X), (X**2).sum(axis=1), center=True)
    solver = covariance.WeightedCovariance(space, 1 / variances / np.sum(1 / variances), 3, variances)
    pairs = solver.solve(frames.Eigenproblem(np.arange(3)), weights / weights.sum(axis=1, keepdims=True))
    centred = X - np.average(X, axis=0, weights=1 / variances)
    expected = [np.linalg.eigh((centred.T * row) @ centred)[1][:, -1 - i] for i, row in enumerate(weights)]
    assert largest_sine(pairs.vectors, np.array(expected)) < 1e-6


@pytest.mark.parametrize("shape", [(900, 450), (450, 900)], ids=str)
def test_the_krylov_method_converges_inside_the_noise(shape):
    X = np.random.default_rng(0).standard_normal(shape)
    expected = np.linalg.svd(X - X.mean(axis=0), full_matrices=False).Vh[:6]
    assert largest_sine(weighted_pca(X, 6, "uniform").components, expected) < 1e-5


@pytest.mark.parametrize("method", ["dense", "krylov", "rows"])
@pytest.mark.parametrize("is_complex", [False, True])
def test_each_method_gives_the_same_fit(monkeypatch, method, is_complex):
    data = draw((400, 600), noise="each", columns_noise=np.geomspace(0.5, 2, 600), is_complex=is_complex)
    expected = weighted_pca(data.X, 3)
    monkeypatch.setattr(
        covariance, "method_for", lambda samples, *_, **__: method if samples.shape[1] == 600 else "dense"
    )
    if method == "krylov":
        monkeypatch.delattr(dense.ClassMoments, "solve")
    fit = weighted_pca(data.X, 3, noise_variance=data.noise, signal_variance=data.signals)
    assert subspace_sine(fit.components, dense_optimal(data.X, data.noise, data.signals)) < 1e-6
    assert subspace_sine(weighted_pca(data.X, 3).components, expected.components) < 0.005


@pytest.mark.parametrize("dtype", ["float64", "float32", "complex128"])
def test_explicit_weights_pass_the_validation_kit(dtype):
    def routine(*, X, weights, n_components):
        fit = weighted_pca(X, n_components, weights=weights)
        return fit.components, fit.explained_variance

    testing.check_pca(routine, eigenvalues=True, dtype=dtype)


def test_the_likelihood_is_climbed_to_a_fixed_point_of_the_polar_step():
    data = draw((300, 20), [40, 36, 15], "each")
    gamma = data.signals[:, None] / (data.noise * (data.signals[:, None] + data.noise))
    matrices = np.array([(data.X.T * row) @ data.X for row in gamma])
    vectors = frames.by_likelihood(np.ones(3), matrices, np.arange(3)).vectors
    left, _, right = np.linalg.svd(np.einsum("iab,ib->ia", matrices, vectors), False)
    assert largest_sine(vectors, left @ right) < 1e-7


def test_very_tall_data_are_counted_from_the_whole_covariance(monkeypatch):
    rng = np.random.default_rng(0)
    X, weights = rng.random((16_100, 401)), rng.dirichlet(np.full(16_100, 5.0))
    space = WhitenedSpace(read_samples(X), (X**2).sum(axis=1), center=True)
    monkeypatch.delattr(covariance.krylov, "solve")
    found = covariance.WeightedCovariance(space, weights, 3).solve(frames.leading(3), is_counting=True)
    expected = np.linalg.eigvalsh(np.cov(X.T, aweights=weights, ddof=0))[:-4:-1]
    np.testing.assert_allclose(found.values, expected, rtol=1e-9)


@pytest.mark.parametrize("imaginary", [0, 1j])
@pytest.mark.parametrize("size", [0, 1, 6])
def test_stacks_of_small_matrices_agree_with_lapack(size, imaginary):
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(300, size, 9)) + imaginary * rng.normal(size=(300, size, 9))
    matrices, targets, weights = roots @ roots.conj().mT, roots[:, :, 0], rng.random((4, 300))
    inverses = np.linalg.inv(matrices)
    np.testing.assert_allclose(stacks.inverses(matrices), inverses, atol=1e-11)
    np.testing.assert_allclose(
        stacks.solutions(matrices, targets), np.einsum("jab,jb->ja", inverses, targets), atol=1e-11
    )
    pair = [matrices, inverses[:, 1:, 1:]]
    for found, stack in zip(stacks.hermitian_sums(weights, *pair), pair, strict=True):
        np.testing.assert_allclose(found, np.tensordot(weights, stack, 1), atol=1e-10)
