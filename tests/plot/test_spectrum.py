import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from tests.pca.data import dense_eigenpairs, draw
from wpca_sym import plot
from wpca_sym.pca import weighted_pca


def test_the_eigenvalues_and_the_edge():
    data = draw((120, 12), [40, 12])
    fit = weighted_pca(data.X, 3, "inverse_variance", noise_variance=data.noise)
    lines = {line.get_label(): line for line in plot.spectrum(Figure().add_subplot(), fit, data.X).lines}
    eigenvalues = dense_eigenpairs(data.X, 1 / data.noise, fit.mean)[0] * 120 / 119
    np.testing.assert_allclose(lines["Above the threshold"].get_ydata(), eigenvalues[:2])
    assert lines["Below the threshold"].get_xdata().tolist() == [3]
    np.testing.assert_allclose(lines["Not kept"].get_ydata(), eigenvalues[3:])
    assert eigenvalues[1] > lines["Predicted bulk edge"].get_ydata()[0] > eigenvalues[3]


@pytest.mark.parametrize(("weighting", "missing", "spread"), [("uniform", 0, 0), ("optimal", 0.3, 0.5)])
def test_the_predicted_density_follows_the_histogram(weighting, missing, spread):
    rng = np.random.default_rng(0)
    X = draw((1200, 200), columns_noise=rng.lognormal(0, spread, 200)).X
    X[rng.random(X.shape) < missing] = np.nan
    (side,) = plot.spectrum(Figure().add_subplot(), weighted_pca(X, 3, weighting), X).child_axes
    heights, edges, _ = side.patches[0].get_data()
    density, points = side.lines[0].get_data()
    predicted = np.interp((edges[1:] + edges[:-1]) / 2, points, density)
    assert np.abs(heights - predicted) @ np.diff(edges) < 0.1


def test_cell_variances_go_by_their_labels():
    data, rng = draw((300, 25)), np.random.default_rng(0)
    variances = data.noise[:, None] * rng.lognormal(size=(300, 25))
    X = data.signal + rng.standard_normal((300, 25)) * variances**0.5
    X[:100, 10:] = variances[:100, 10:] = np.nan
    frames = pd.DataFrame(X).astype("Float64"), pd.DataFrame(variances).astype("Float64").iloc[::-1, ::-1]
    fit = weighted_pca(frames[0], 3, noise_variance=frames[1])
    shown = [
        {line.get_label(): line for line in plot.spectrum(Figure().add_subplot(), fit, *tables).lines}[
            "Not kept"
        ].get_ydata()
        for tables in (frames, (X, variances))
    ]
    np.testing.assert_allclose(*shown)
    assert shown[0].max() < 1.2 * fit.bulk_edge


@pytest.mark.parametrize(("missing", "by_cell"), [(0.3, False), (0, True), (0.3, True)])
def test_the_eigenvalues_of_the_noise_end_at_the_edge(missing, by_cell):
    data, rng = draw((800, 100)), np.random.default_rng(1)
    variances = data.noise[:, None] * (rng.lognormal(size=(800, 100)) if by_cell else 1)
    X = data.signal + rng.standard_normal((800, 100)) * variances**0.5
    X[rng.random(X.shape) < missing] = X[0] = np.nan
    given = variances if by_cell else None
    fit = weighted_pca(X, 3, noise_variance=given)
    lines = {line.get_label(): line for line in plot.spectrum(Figure().add_subplot(), fit, X, given).lines}
    assert lines["Not kept"].get_ydata()[0] == pytest.approx(fit.bulk_edge, rel=0.07)
