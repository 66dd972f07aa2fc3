import numpy as np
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
