import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from wpca_sym import Model, precise
from wpca_sym.simulation import DISTRIBUTIONS, StudentT, draw, simulate, solver
from wpca_sym.simulation.blocks import new_directions, orthonormal, project_out
from wpca_sym.simulation.dense import DenseData
from wpca_sym.simulation.design import read_design
from wpca_sym.simulation.distributions import complex_gaussian, gaussian, read_distribution
from wpca_sym.simulation.revealed import RevealedData

EXAMPLE = Model(
    samples_per_dimension=1, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=[25, 16]
)
SWEEP = [[1, 0], [1, 0.25], [1, 1]]


def run(model=EXAMPLE, weights="optimal", **options):
    return simulate(model, weights, **{"dimension": 100, "trials": 5, "seed": 0} | options)


def test_shapes():
    single, sweep = run(), run(weights=SWEEP)
    assert single.component_recovery.shape == single.score_recovery.shape == single.eigenvalue.shape == (5, 2)
    assert single.overlaps.shape == (5, 2, 2)
    assert sweep.eigenvalue.shape == (5, 3, 2)
    assert sweep.overlaps.shape == (5, 3, 2, 2)
    assert sweep.summary().prediction.shape == sweep.summary().mean.shape == (3, 2)
    assert run(EXAMPLE.replace(signal_variance=25)).eigenvalue.shape == (5, 1)
    assert run(weights=[[1, 1], [2, 1]]).eigenvalue.shape == (5, 2, 2)


@pytest.mark.parametrize("dimension", [1e2, "1e2", np.int16(100), np.float32(100)])
def test_the_dimension_may_be_any_kind_of_whole_number(dimension):
    assert run(dimension=dimension) == run(dimension=100)


def test_summary():
    result = run(trials=41)
    summary, ordered = result.summary("eigenvalue"), np.sort(result.eigenvalue, axis=0)
    assert summary.prediction == pytest.approx([30.16, 21.25], rel=1e-4)
    assert summary.mean == pytest.approx(ordered.mean(axis=0))
    assert summary.standard_error == pytest.approx(ordered.std(axis=0, ddof=1) / np.sqrt(41))
    assert np.array_equal(
        [summary.lower_quartile, summary.median, summary.upper_quartile], ordered[[10, 20, 30]]
    )
    assert np.isnan(run(trials=1).summary().standard_error).all()
    assert "theory  [0.900327, 0.844936]" in repr(result)
    with pytest.raises(ValueError, match="'beta' is not one of"):
        result.summary("beta")


def test_each_component_has_its_own_optimal_weights():
    weights = precise.predict(EXAMPLE, "optimal").weights.astype(float)
    result = run(weights=["optimal", *weights])
    assert np.array_equal(result.weights[0], weights)
    assert np.array_equal(result.eigenvalue[:, 0], result.eigenvalue[:, [1, 2], [0, 1]])
    assert not np.any(result.eigenvalue[:, 1] == result.eigenvalue[:, 2])


@pytest.mark.parametrize("distribution", ["gaussian", "uniform"])
def test_a_sweep_is_on_the_same_data(distribution):
    result = run(weights=[[1, 0.25], [1, 0], [3, 0.75]], distribution=distribution)
    assert result.eigenvalue[:, 2] == pytest.approx(3 * result.eigenvalue[:, 0], rel=1e-9)
    assert result.component_recovery[:, 2] == pytest.approx(result.component_recovery[:, 0], abs=1e-6)


@pytest.mark.parametrize("distribution", ["gaussian", "rademacher"])
@pytest.mark.parametrize(("unit", "weight"), [(1e-300, 1e300), (1e300, 1e-300), (1e-150, 1e-150), (1e300, 1)])
def test_units_do_not_matter(unit, weight, distribution):
    model = EXAMPLE.replace(noise_variances=[unit, 4 * unit], signal_variance=[25 * unit, 16 * unit])
    scaled = run(model, [weight, weight / 4], distribution=distribution)
    plain = run(weights=[1, 0.25], distribution=distribution)
    assert scaled.component_recovery == pytest.approx(plain.component_recovery, rel=1e-7)
    assert scaled.score_recovery == pytest.approx(plain.score_recovery, rel=1e-7)
    assert scaled.summary("eigenvalue").standard_error / (unit * weight) == pytest.approx(
        plain.summary("eigenvalue").standard_error
    )


def test_groups_whose_noise_differs_by_200_orders():
    model = EXAMPLE.replace(noise_variances=[1e-100, 1e100], signal_variance=1e-99)
    result = run(model, "inverse_variance", dimension=1e14, trials=1)
    for name in ("component_recovery", "score_recovery", "eigenvalue"):
        assert getattr(result, name)[0] == pytest.approx(getattr(result.prediction, name), rel=1e-5, abs=0)


def test_an_empty_group_is_ignored():
    padded = EXAMPLE.replace(proportions=[0.2, 0.8, 0], noise_variances=[1, 4, 1e300])
    assert run(padded, [1, 1, 1e300]).eigenvalue == pytest.approx(run(weights=[1, 1]).eigenvalue)


def test_without_noise_recovery_is_perfect():
    result = run(EXAMPLE.replace(noise_variances=[0, 0], signal_variance=[3, 3]), dimension=1e9)
    assert result.component_recovery == pytest.approx(1)
    assert result.score_recovery == pytest.approx(1)
    assert result.eigenvalue == pytest.approx(3, rel=1e-3)


def test_scores_that_are_parallel_by_chance():
    model = Model(samples_per_dimension=0.1, proportions=[1], noise_variances=[1], signal_variance=[9, 9])
    totals = run(model, dimension=20, trials=50, distribution="rademacher").score_recovery.sum(axis=1)
    assert set(totals.round(9)) == {1, 2}  # two samples: the total is the rank of their scores


@st.composite
def small_experiments(draw):
    groups = draw(st.integers(1, 4))
    sizes = st.integers(1, 4) | st.integers(5, 90)
    magnitudes = st.just(0) | st.integers(-8, 8).map(lambda power: 2.0**power)
    dimension = draw(sizes)
    per_group = {"min_size": groups, "max_size": groups}
    model = Model.from_counts(
        dimension=dimension,
        counts=draw(st.lists(sizes, **per_group)),
        noise_variances=draw(st.lists(magnitudes, **per_group)),
        signal_variance=draw(st.lists(magnitudes, min_size=1, max_size=min(dimension, 4))),
    )
    sweep = draw(st.lists(st.lists(magnitudes, **per_group).filter(any), min_size=1, max_size=3))
    return read_design(model, dimension), np.array(sweep, dtype=float)


@given(
    small_experiments(),
    st.sampled_from([RevealedData, DenseData]),
    st.sampled_from([gaussian, complex_gaussian]),
    st.integers(0, 1000),
)
def test_the_solver_agrees_with_lapack_once_the_whole_matrix_is_revealed(experiment, kind, sampler, seed):
    design, sweep = experiment
    rng, count = np.random.default_rng(seed), design.components
    data = kind(design, sampler, 2, rng)
    try:
        found = [solver.leading_eigenpairs(data, weights) for weights in sweep]
    except ValueError as error:
        assume("smallest simulated eigenvalue" not in str(error))
        raise
    for _ in range(design.dimension):
        data.reveal(data.outside(rng.standard_normal((2, 1, len(data.groups)))))
    for weights, (values, vectors) in zip(sweep, found, strict=True):
        columns, singular_values, _ = np.linalg.svd(data.rows * np.sqrt(weights[data.groups]))
        assert values == pytest.approx(singular_values[:, :count] ** 2, rel=1e-6)
        assert np.abs(vectors[..., :count]) == pytest.approx(np.abs(columns[:, :count, :count].mT), abs=2e-5)


@pytest.mark.parametrize("distribution", ["rademacher", "uniform"])
@pytest.mark.parametrize("weights", [[1, 0.25], [1, 1], [1, 0]])
def test_light_tails_stop_early_and_still_agree_with_lapack(distribution, weights):
    design, weights = read_design(EXAMPLE.replace(signal_variance=[60, 40]), 200), np.array(weights)
    rng = np.random.default_rng(0)
    data = DenseData(design, read_distribution(distribution), 3, rng)
    values, vectors = solver.leading_eigenpairs(data, weights)
    while data.rows.shape[1] < design.dimension:
        data.reveal(data.outside(rng.standard_normal((3, 50, design.samples))))
    columns, singular_values, _ = np.linalg.svd(data.rows * np.sqrt(weights[data.groups]))
    assert singular_values[:, 2].max() ** 2 < data.noise_ceiling(weights) < values.min()
    assert values == pytest.approx(singular_values[:, :2] ** 2, rel=1e-9)
    assert np.abs(vectors[..., :2]) == pytest.approx(np.abs(columns[:, :2, :2].mT), abs=1e-5)


def test_the_axes_stay_orthogonal_when_products_hold_nothing_new():
    rng = np.random.default_rng(0)
    basis = first = orthonormal(rng.standard_normal((2000, 1, 7)))
    for factor in (1, 0, 3, 1, 0, 3):
        basis = np.hstack([basis, new_directions(project_out(factor * first, basis), basis, rng)])
    assert np.abs(basis @ basis.mT - np.eye(7)).max() < 1e-14


def test_memory_does_not_grow_with_the_data():
    def peak(dimension):
        run(dimension=dimension)
        tracemalloc.start()
        run(dimension=dimension)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(1e12) < 4 * peak(1e3) < 4e6


class TestSeeds:
    def test_a_seed_repeats_a_run_and_trials_differ(self):
        first = run(seed=None, trials=300)
        assert run(seed=first.seed, trials=300) == first
        assert run(seed=None).seed != first.seed
        assert len(np.unique(first.eigenvalue)) == 600

    @pytest.mark.parametrize("workers", [1, 3])
    @pytest.mark.parametrize("distribution", ["gaussian", "student_t"])
    def test_threads(self, workers, distribution):
        options = {"weights": SWEEP, "trials": 150, "dimension": 60, "distribution": distribution}
        with threadpool_limits(2, "blas"), ThreadPoolExecutor(workers) as executor:
            before = threadpool_info()
            threaded = run(executor=executor, **options)
            assert threadpool_info() == before
        assert threaded == run(**options)

    def test_blas_keeps_to_one_thread_in_every_trial(self):
        seen = set()

        def spy(rng, shape):
            if shape[-1] == EXAMPLE.signal_variance.size:
                seen.update(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
            return rng.standard_normal(shape)

        with threadpool_limits(2, "blas"):
            before = threadpool_info()
            run(dimension=400, trials=12, distribution=spy)
            assert threadpool_info() == before
        assert seen <= {1}

    def test_processes(self):
        with ProcessPoolExecutor(2, mp_context=multiprocessing.get_context("spawn")) as executor:
            assert run(trials=300, executor=executor) == run(trials=300)

    def test_dask_cluster(self):
        distributed = pytest.importorskip("distributed")
        # Without a dashboard the scheduler still opens a status port, which must not be a fixed one.
        scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": scheduler}
        with (
            distributed.LocalCluster(n_workers=2, threads_per_worker=2, **local) as cluster,
            distributed.Client(cluster) as client,
        ):
            for options in (
                {"weights": SWEEP, "trials": 400},
                {"trials": 60, "distribution": lambda rng, shape: rng.laplace(0, 0.5**0.5, shape)},
            ):
                assert run(executor=client.get_executor(), **options) == run(**options)
            with pytest.raises(ValueError, match="smallest simulated eigenvalue"):
                run(EXAMPLE.replace(signal_variance=[1e20, 1]), executor=client.get_executor())


def test_progress_counts_up_to_the_total():
    calls = []
    run(trials=300, progress=lambda *call: calls.append(call))
    assert len(calls) > 2
    assert calls == sorted(set(calls))
    assert calls[-1] == (300, 300)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"dimension": 2}, "group 0 would be empty at dimension 2; .* is 3"),
        ({}, {"dimension": 1}, "from 1 to 1 components"),
        ({}, {"dimension": 10.5}, "dimension: .* not a whole number"),
        ({}, {"dimension": 1e19}, "dimension: .* not a whole number"),
        ({}, {"trials": 0}, "trials: 0 is not a whole number"),
        ({}, {"seed": -1}, "seed: .* not a whole number"),
        ({}, {"seed": 1.5}, "seed: .* not a whole number"),
        ({}, {"weights": "best"}, "not a known weighting"),
        ({}, {"weights": [1, 2, 3]}, "weights has length 3"),
        ({}, {"weights": [[1, 1], [0, 0]]}, "row 1.* no weight"),
        ({}, {"weights": np.ones((2, 2, 2))}, "a sweep has one or more rows"),
        ({}, {"weights": np.ones((0, 2))}, "a sweep has one or more rows"),
        ({}, {"weights": [1, 0], "dimension": 5}, "rank 1, too low for 2"),
        ({}, {"weights": [1e308, 1e308]}, "outside the range of float64"),
        ({}, {"distribution": "cauchy"}, "'cauchy' is not known"),
        ({}, {"distribution": lambda rng, shape: rng.uniform(-1, 1, shape)}, "variance 0.33"),
        ({}, {"distribution": lambda rng, shape: rng.normal(0.2, 1, shape)}, "mean 0.2"),
        ({}, {"distribution": lambda rng, shape: rng.normal()}, "finite numbers of shape"),
        ({}, {"distribution": lambda rng, shape: np.full(shape, np.nan)}, "finite numbers of shape"),
        ({}, {"distribution": lambda rng, shape: np.random.default_rng().normal(size=shape)}, "its rng"),
        ({}, {"distribution": lambda rng, shape: np.random.default_rng(0).normal(size=shape)}, "its rng"),
        ({"signal_variance": np.arange(3000)}, {"dimension": 1e6}, "3,000 components are more than"),
        ({"samples_per_dimension": [1, 2]}, {}, "one model, not a batch"),
        ({"samples_per_dimension": 1e300}, {}, "more than the limit"),
        ({"noise_variances": [0, 4], "signal_variance": [1, 0]}, {}, "rank 1, too low for 2"),
        ({"signal_variance": [1e20, 16]}, {}, "simulate the strong and the weak components separately"),
        ({"signal_variance": 1}, {"dimension": 1e12}, "would not converge"),
    ],
)
def test_refusals_give_the_reason(changes, options, message):
    with pytest.raises(ValueError, match=message):
        run(EXAMPLE.replace(**changes), **options)


@pytest.mark.parametrize(
    "options",
    [{"distribution": StudentT}, {"distribution": np.random.normal}, {"executor": 4}, {"progress": True}],
)
def test_an_argument_of_the_wrong_kind_is_named(options):
    with pytest.raises(TypeError, match=f"^{next(iter(options))}"):
        run(**options)


def test_names_in_an_array_and_draws_in_any_float_type():
    assert run(weights=np.array(["uniform", "optimal"])) == run(weights=["uniform", "optimal"])
    extended = run(distribution=lambda rng, shape: rng.normal(size=shape).astype(np.longdouble))
    assert extended == run(distribution=lambda rng, shape: rng.normal(size=shape))


def test_a_run_that_reaches_the_step_limit_is_refused(monkeypatch):
    monkeypatch.setattr(solver, "MAX_AXES", 40)
    with pytest.raises(ValueError, match="would not converge within 40 steps"):
        run(EXAMPLE.replace(signal_variance=1), dimension=1000)


def test_what_cannot_fit_in_memory_is_refused():
    with pytest.raises(MemoryError, match=r"10,000,000 dimensions would need 8e\+05 GB.*gaussian"):
        run(dimension=1e7, distribution="rademacher")
    with pytest.raises(MemoryError, match="dense data set"):
        draw(EXAMPLE, dimension=1e18)
    with pytest.raises(MemoryError, match="fewer trials"):
        run(trials=1e15)


@pytest.mark.parametrize("distribution", [*DISTRIBUTIONS, StudentT(12)])
def test_a_drawn_data_set_follows_its_ground_truth(distribution):
    model = EXAMPLE.replace(samples_per_dimension=5)
    drawn = draw(model, dimension=300, seed=0, distribution=distribution)
    assert drawn == draw(model, dimension=300, seed=0, distribution=distribution)
    assert drawn.data.shape == (1500, 300)
    assert np.iscomplexobj(drawn.data) == (distribution == "complex_gaussian")
    assert drawn.components @ drawn.components.conj().T == pytest.approx(np.eye(2))
    assert np.bincount(drawn.groups).tolist() == [300, 1200]
    assert drawn.noise_variances.tolist() == [1] * 300 + [4] * 1200
    assert drawn.scores.var() == pytest.approx(1, abs=0.15)
    noise = drawn.data - (drawn.scores * np.sqrt(drawn.signal_variances)) @ drawn.components
    assert [noise[:300].var(), noise[300:].var()] == pytest.approx([1, 4], rel=0.03)
    assert abs(noise.mean()) < 0.015
    assert np.abs(np.corrcoef(noise) - np.eye(1500)).max() < 0.5  # no block repeats another's numbers


def test_student_t_needs_a_variance():
    with pytest.raises(ValueError, match="above 2"):
        StudentT(2)


def test_large_trials_give_the_same_results_on_the_default_threads_as_on_one():
    options = {"dimension": 400, "distribution": "rademacher"}
    with ThreadPoolExecutor(1) as executor:
        assert run(**options) == run(executor=executor, **options)
