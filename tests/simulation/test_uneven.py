"""Uneven columns, signal gains and gaps: the simulator and plain NumPy against the extended theory."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import linalg, stats
from scipy.sparse.linalg import svds

from wpca_sym import Model, extensions, plot
from wpca_sym.simulation import draw, simulate
from wpca_sym.simulation.design import read_design
from wpca_sym.simulation.distributions import read_distribution
from wpca_sym.simulation.experiment import Experiment, measure
from wpca_sym.simulation.formed import FormedData

NAMES = ["uniform", "inverse_variance", "optimal"]
MODEL = Model(
    samples_per_dimension=2, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=[40, 16]
)
UNEVEN = {
    "column_variances": [0.25, 1.75],
    "column_proportions": [0.6, 0.4],
    "column_shares": [0.3, 0.7],
    "signal_gains": [0.5, 2],
    "observed": [0.9, 0.7],
}


def random_study(rng):
    model = Model(
        samples_per_dimension=rng.uniform(2, 4),
        proportions=rng.dirichlet([8] * 3),
        noise_variances=rng.uniform(0.5, 3, 3),
        signal_variance=rng.uniform(15, 30),
    )
    return model, {
        "column_variances": rng.uniform(0.2, 2.5, 3),
        "column_proportions": rng.dirichlet([8] * 3),
        "column_shares": rng.dirichlet([8] * 3),
        "signal_gains": rng.uniform(0.5, 2, 3),
        "observed": rng.uniform(0.6, 1, 3),
    }


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(("seed", "distribution"), [(0, "gaussian"), (1, "complex_gaussian"), (2, "uniform")])
def test_random_studies_match_the_theory(seed, distribution, whiten):
    """The mean eigenvalue has a standard error of about 0.6%."""
    model, uneven = random_study(np.random.default_rng(seed))
    uneven["whiten"] = whiten
    run = simulate(model, NAMES, dimension=200, trials=120, seed=seed, distribution=distribution, **uneven)
    for row, name in enumerate(NAMES):
        theory = extensions.predict(model, name, **uneven)
        assert run.weights[row, 0] == pytest.approx(theory.weights)
        for quantity, bound in ("component_recovery", {"abs": 0.01}), ("eigenvalue", {"rel": 0.02}):
            summary = run.summary(quantity)
            assert summary.prediction[row, 0] == pytest.approx(getattr(theory, quantity))
            assert summary.mean[row, 0] == pytest.approx(getattr(theory, quantity), **bound)


@pytest.mark.parametrize("whiten", [False, True])
def test_the_theory_holds_for_correlated_columns(whiten):
    rng, d = np.random.default_rng(0), 300
    covariance = linalg.toeplitz(0.6 ** np.arange(d))
    factors, axes = np.linalg.eigh(covariance)
    root = np.linalg.cholesky(covariance)
    back = root if whiten else np.eye(d)
    component = root @ rng.standard_normal(d)  # smooth, so it leans towards the noisy directions
    component /= np.linalg.norm(component)
    variances, forth = np.repeat([[1], [4]], [200, 400], axis=0), np.linalg.inv(back)
    measured = []
    for _ in range(40):
        signal = np.outer(rng.normal(0, 4, 600), forth @ component)
        noise = rng.standard_normal((600, d)) @ (forth @ root).T * np.sqrt(variances)
        _, (value,), (vector,) = svds((signal + noise) / np.sqrt(variances), 1, tol=1e-4, rng=rng)
        estimate = back @ vector
        measured.append([(estimate @ component) ** 2 / (estimate @ estimate), value**2 / 600])
    recovery, eigenvalue = np.mean(measured, axis=0)
    model = Model.from_counts(dimension=d, counts=[200, 400], noise_variances=[1, 4], signal_variance=16)
    theory = extensions.predict(
        model, [1, 0.25], column_variances=factors, column_shares=(component @ axes) ** 2, whiten=whiten
    )
    assert recovery == pytest.approx(theory.component_recovery, abs=0.01)
    assert eigenvalue == pytest.approx(theory.eigenvalue, rel=0.02)


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("distribution", ["gaussian", "complex_gaussian", "student_t"])
@pytest.mark.parametrize("signals", [[40, 16], [0.2, 0.1]])
def test_a_trial_is_the_svd_of_its_matrix(signals, distribution, whiten):
    design = read_design(MODEL.replace(signal_variance=signals), 30, whiten=whiten, **UNEVEN)
    data = FormedData(design, design.uneven, read_distribution(distribution), 1, np.random.default_rng(0))
    weights, truth = np.array([2, 0.5]), data._axes.view[0].conj()
    _, values, vectors = np.linalg.svd(data._noise[0] * np.sqrt(weights)[data.groups, None])
    estimates = vectors[:2] * np.sqrt(design.column_variances) ** whiten
    overlaps = np.abs(estimates @ truth.conj().T / np.linalg.norm(estimates, axis=1, keepdims=True)) ** 2
    (measured,) = measure(data, weights)
    assert measured[:, 2] == pytest.approx(values[:2] ** 2 / 60)
    assert measured[:, 3:] == pytest.approx(overlaps, abs=1e-6)


def test_a_drawn_data_set_has_the_stated_parts():
    dataset = draw(MODEL, dimension=500, seed=0, **UNEVEN)
    assert dataset == draw(MODEL, dimension=500, seed=0, whiten=True, **UNEVEN)
    assert dataset != draw(MODEL, dimension=500, seed=1, **UNEVEN)
    assert dataset.column_variances.tolist() == [0.25] * 300 + [1.75] * 200
    assert dataset.signal_gains.tolist() == [0.5] * 200 + [2] * 800
    assert dataset.components @ dataset.components.T == pytest.approx(np.eye(2))
    shares = (dataset.components[:, :300] ** 2).sum(axis=1)
    assert shares[0] == pytest.approx(0.3)
    assert shares[1] == pytest.approx(0.3, abs=0.02)
    signal = dataset.scores * np.sqrt(np.outer(dataset.signal_gains, [40, 16])) @ dataset.components
    noise = (dataset.data - signal) / np.sqrt(np.outer(dataset.noise_variances, dataset.column_variances))
    for rows, observed in zip(np.split(noise, [200]), UNEVEN["observed"], strict=True):
        for block in np.split(rows, [300], axis=1):
            assert np.isfinite(block).mean() == pytest.approx(observed, abs=0.01)
            assert np.nanmean(block**2) == pytest.approx(1, abs=0.03)


def test_a_model_with_a_distribution():
    model = Model.from_distribution(
        dimension=200, samples=400, noise_variance=stats.uniform(0.5, 3), signal_variance=20
    )
    uneven = UNEVEN | {"signal_gains": 2, "observed": 0.8}
    summary = simulate(model, "optimal", dimension=200, trials=30, seed=0, **uneven).summary()
    assert summary.mean == pytest.approx(summary.prediction, abs=0.01)
    assert np.isnan(draw(model, dimension=200, seed=0, **uneven).data).mean() == pytest.approx(0.2, abs=0.01)
    with pytest.raises(ValueError, match="signal_gains"):
        draw(model, dimension=200, signal_gains=np.arange(400))


def test_workers_repeat_a_run():
    options = {"dimension": 20, "trials": 5, "seed": 0, "whiten": True} | UNEVEN
    with ThreadPoolExecutor(2) as executor:
        assert simulate(MODEL, NAMES, executor=executor, **options) == simulate(MODEL, NAMES, **options)
    design = read_design(MODEL, 20, **UNEVEN)
    experiment = Experiment(design, np.ones((2, 2)), read_distribution("gaussian"), 0)
    assert np.array_equal(
        pickle.loads(pickle.dumps(experiment)).run(range(2))[0], experiment.run(range(2))[0]
    )


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_the_column_factors_does_not_matter(unit, whiten):
    def recovery(unit):
        model = MODEL.replace(noise_variances=[1 / unit, 4 / unit])
        options = {"dimension": 20, "trials": 3, "seed": 0, "whiten": whiten}
        return simulate(model, "optimal", column_variances=[unit, 3 * unit], **options).component_recovery

    assert recovery(unit) == pytest.approx(recovery(1))


def test_the_plain_theory_is_never_shown():
    run = simulate(MODEL, plot.sweep_weights(MODEL, 3), dimension=20, trials=2, seed=0, **UNEVEN)
    assert np.isnan(run.summary("score_recovery").prediction).all()
    assert "nan" in repr(run)
    with pytest.raises(ValueError, match="uneven columns"):
        plot.weight_sweep(Figure().subplots(), MODEL, run)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"column_variances": [[1, 2], [1, 3]]}, ValueError, "column_variances: .* not a batch"),
        ({"observed": [[1], [0.5]]}, ValueError, "observed: .* not a batch"),
        ({"observed": 1.5}, ValueError, "more than 1"),
        ({"whiten": 0}, TypeError, "True or False"),
        ({"column_variances": [1] * 49}, ValueError, "would be empty at dimension 20; from dimension 49 "),
        ({"column_variances": [1, 9] * 50, "dimension": 150}, ValueError, "whole sizes"),
        ({"column_variances": [1] * 20, "column_shares": [1] + [0] * 19}, ValueError, "1 column.* for 2"),
        ({"column_variances": [1, 2], "dimension": 1e12}, MemoryError, "lower the dimension"),
    ],
)
def test_refusals(options, error, message):
    for function, arguments in (draw, [MODEL]), (simulate, [MODEL, "optimal"]):
        with pytest.raises(error, match=message):
            function(*arguments, **{"dimension": 20} | options)
