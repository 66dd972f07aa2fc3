import numpy as np
import pytest

from wpca_sym import Model, plot, precise
from wpca_sym.simulation import simulate

Figure = pytest.importorskip("matplotlib.figure").Figure

MODEL = Model(
    samples_per_dimension=4,
    proportions=["1/4", "1/2", "1/4", 0],
    noise_variances=[1, 3, 2, 9],
    signal_variance=[9, 4],
)
SECOND = MODEL.replace(signal_variance=4)


@pytest.fixture
def ax():
    return Figure().subplots()


def drawn(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def test_sweep_weights_move_the_noisiest_share_and_keep_the_others_optimal():
    weights = plot.sweep_weights(MODEL, 5, component=1)
    assert weights @ [0.25, 0.5, 0.25, 0] == pytest.approx(1)
    assert weights[:, 1] * 0.5 == pytest.approx([0, 0.25, 0.5, 0.75, 1])
    assert weights[:-1, 0] / weights[:-1, 2] == pytest.approx((2 * 6) / (1 * 5))


def test_the_theory_peaks_at_the_marked_optimum(ax):
    lines = drawn(plot.weight_sweep(ax, MODEL, component=1))
    best = float(precise.predict(SECOND, "optimal").component_recovery)
    assert lines["Optimal"][0, 1] == pytest.approx(best)
    assert lines["Theory"][:, 1].max() == pytest.approx(best, abs=1e-5)
    assert lines["Theory"][lines["Theory"][:, 1].argmax(), 0] == pytest.approx(
        lines["Optimal"][0, 0], abs=0.003
    )
    assert lines["Unweighted"][0, 0] == 0.5


@pytest.mark.parametrize("quantity", ["component_recovery", "score_recovery", "eigenvalue"])
def test_a_large_simulation_lies_on_the_theory_whatever_the_scale_of_its_weights(ax, quantity):
    weights = 7 * plot.sweep_weights(MODEL, 5, component=1)[::-1]
    run = simulate(MODEL, weights, dimension=1e10, trials=3, seed=0)
    lines = drawn(plot.weight_sweep(ax, MODEL, run, component=1, quantity=quantity))
    x, y = lines["Simulation mean"].T
    assert x == pytest.approx([0, 0.25, 0.5, 0.75, 1])
    assert y == pytest.approx(np.interp(x, *lines["Theory"].T), rel=1e-4)


def test_the_band_is_the_interquartile_range(ax):
    run = simulate(MODEL, plot.sweep_weights(MODEL, 3), dimension=50, trials=21, seed=0)
    band = plot.weight_sweep(ax, MODEL, run).collections[0].get_paths()[0].vertices
    assert set(band[:, 1]) == set(np.sort(run.component_recovery[..., 0], axis=0)[[5, 15]].flat)


def test_a_sweep_with_a_noise_free_group(ax):
    lines = drawn(plot.weight_sweep(ax, MODEL.replace(noise_variances=[0, 3, 2, 9])))
    assert lines["Optimal"].tolist() == [[0, 1]]


def test_weighting_curves(ax):
    signals = np.array([0.1, 2, 5])
    model = MODEL.replace(signal_variance=signals)
    lines = drawn(plot.weighting_curves(ax, model, signals, weightings=["cleanest"], quantity="eigenvalue"))
    expected = precise.predict(model, "cleanest").eigenvalue.astype(float)
    assert list(lines) == ["Cleanest only"]
    assert lines["Cleanest only"] == pytest.approx(np.column_stack([signals, expected]))


def test_the_contours_of_a_noise_map_have_their_stated_recovery(ax):
    contours = plot.noise_map(ax, MODEL, "uniform", component=1, groups=(2, 1), lines="black")
    assert (ax.get_xlim(), ax.get_ylim()) == ((0, 2), (0, 3))
    x, y = contours.get_paths()[list(contours.levels).index(0.9)].vertices[::20].T
    model = SECOND.replace(noise_variances=[[1, b, a, 9] for a, b in zip(x, y, strict=True)])
    assert len(x) > 5
    assert precise.predict(model, "uniform").component_recovery.astype(float) == pytest.approx(0.9, abs=1e-4)


def test_samples_spread_as_their_group_does(ax):
    plot.samples(ax, MODEL.replace(samples_per_dimension=2000, signal_variance=9), dimension=5, seed=0)
    variances = [np.var(points.get_offsets().data, axis=0) for points in ax.collections]
    assert variances == pytest.approx(np.array([[10, 1], [11, 2], [12, 3]]), rel=0.1)
    assert ax.collections[2].get_label().startswith("50% at")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ax: plot.weight_sweep(ax, MODEL, component=2), "from 0 to 1"),
        (lambda ax: plot.weight_sweep(ax, MODEL, quantity="beta"), "not one of"),
        (lambda ax: plot.weight_sweep(ax, MODEL.replace(samples_per_dimension=[1, 2])), "not a batch"),
        (lambda ax: plot.weight_sweep(ax, MODEL.replace(proportions=[1, 0, 0, 0])), "two non-empty groups"),
        (lambda ax: plot.weighting_curves(ax, MODEL, [1, 2], weightings=[[1, 2]]), "a list of names"),
        (lambda ax: plot.weight_sweep(ax, MODEL, simulate(MODEL, "optimal", dimension=9)), "must be a sweep"),
        (lambda ax: plot.weight_sweep(ax, MODEL, simulate(MODEL, ["uniform"], dimension=9)), "sweep_weights"),
        (lambda ax: plot.weighting_curves(ax, MODEL, [1, 2, 3]), "one row for each"),
        (lambda ax: plot.weighting_curves(ax, MODEL, [1, 2], weightings=["best"]), "not a known weighting"),
        (lambda ax: plot.noise_map(ax, MODEL, "optimal", groups=(1, 1)), "two of the model's groups"),
        (lambda ax: plot.samples(ax, SECOND, dimension=1), "at least 2"),
    ],
)
def test_refusals(ax, call, message):
    with pytest.raises(ValueError, match=message):
        call(ax)


@pytest.mark.parametrize(
    ("quantity", "distribution"), [("component_recovery", "complex_gaussian"), ("eigenvalue", "gaussian")]
)
def test_the_predicted_band_is_that_of_the_simulation(ax, quantity, distribution):
    model = MODEL.replace(proportions=[0.5, 0.5], noise_variances=[1, 3], signal_variance=30)
    run = simulate(
        model, plot.sweep_weights(model, 3), dimension=500, trials=1500, seed=0, distribution=distribution
    )
    lines, summary = drawn(plot.weight_sweep(ax, model, run, quantity=quantity)), run.summary(quantity)
    mean, lower, upper = (
        np.interp([0, 0.5, 1], *lines[label].T)
        for label in ("Predicted mean", "Predicted quartiles", "_upper")
    )
    width = (summary.upper_quartile - summary.lower_quartile)[:, 0]
    assert upper - lower == pytest.approx(width, rel=0.12)
    assert np.all(abs(mean - summary.mean[:, 0]) < 0.12 * width)


def test_no_band_is_drawn_where_the_formulas_do_not_hold(ax):
    lines = drawn(plot.weight_sweep(ax, MODEL.replace(signal_variance=2), dimension=10_000))
    assert np.isfinite(lines["Predicted mean"][:200, 1]).all() and np.isnan(lines["Predicted mean"][-1, 1])
    run = simulate(MODEL, plot.sweep_weights(MODEL, 2), dimension=200, trials=2, distribution="student_t")
    assert "Predicted mean" not in drawn(plot.weight_sweep(Figure().subplots(), MODEL, run))
    with pytest.raises(ValueError, match="no prediction at a finite size"):
        plot.weight_sweep(ax, MODEL, dimension=1000, quantity="score_recovery")
