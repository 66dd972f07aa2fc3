"""The formulas of the spectrum, of denoising and at a finite size, where a substitution alters the groups."""

import numpy as np
import pytest
import sympy

from wpca_sym import Model, denoising, finite
from wpca_sym.spectrum import noise_spectrum

q, v, z = sympy.symbols("q v z")
HALF = sympy.S.Half
POINTS = [(0, 9), (1, 9), (HALF, 0), (0, 0), (1, 0), (HALF, 4), (HALF, 8)]


def model(share, variance, signal=16):
    return Model(
        samples_per_dimension=2,
        proportions=[share, 1 - share],
        noise_variances=[variance, 4],
        signal_variance=signal,
    )


def of_spectrum(at, weights, **options):
    law = noise_spectrum(at, weights, **options)
    return [law.mass_at_zero, law.cdf(2), law.pdf(2), law.stieltjes(-1), law.moment(2), law.cdf(0)]


def of_denoising(at, weights, **options):
    return list(np.ravel(list(denoising.predict(at, weights, **options).as_dict().values())))


def at_a_size(at, weights, **options):
    result = finite.predict(at.replace(signal_variance=[64, 25]), weights, dimension=10**6, **options)
    return [entry for name, field in result.as_dict().items() if name != "trials" for entry in field.flat]


@pytest.mark.parametrize("outputs", [of_spectrum, of_denoising, at_a_size])
@pytest.mark.parametrize("weights", ["optimal", "inverse_variance", "uniform", [1, 2]], ids=str)
def test_a_substitution_gives_what_the_numeric_model_gives(outputs, weights):
    formulas = outputs(model(q, v), weights, exact=True)
    for share, variance in POINTS:
        found = [complex(formula.subs({q: share, v: variance})) for formula in formulas]
        expected = outputs(model(float(share), variance), weights)
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-14), (share, variance)


@pytest.mark.parametrize("outputs", [of_denoising, at_a_size])
def test_lambdified_formulas_do_too(outputs):
    shares, variances = np.array(POINTS, float).T
    found = sympy.lambdify((q, v), outputs(model(q, v), "optimal", exact=True))(shares, variances)
    expected = [outputs(model(*point), "optimal") for point in zip(shares, variances, strict=True)]
    assert np.transpose(found) == pytest.approx(np.array(expected), rel=1e-9, abs=1e-14)


def test_known_values():
    law = noise_spectrum(model(q, v), "optimal", exact=True)
    # Marchenko and Pastur's density, for c = 2 and v = 4.
    share = sympy.Integral(sympy.sqrt(32 - (z - 6) ** 2) / (4 * sympy.pi * z), (z, 6 - sympy.sqrt(32), 2))
    assert float(law.cdf(z).subs({q: 0, v: 9, z: 2})) == pytest.approx(float(share))
    assert law.mass_at_zero.subs(v, 0).subs(q, HALF) == law.mass_at_zero.xreplace({v: 0, q: 1}) == 1
    shrinkage = denoising.predict(model(q, v), "optimal", exact=True).fitted_shrinkage[0]
    assert shrinkage.subs({q: 0, v: 9}) == sympy.Rational(124, 205)


def test_a_bulk_vanishes_with_its_noise():
    law = noise_spectrum(model(q, v), "inverse_variance", exact=True)
    assert [entry.subs({q: HALF, v: 0}) for entry in (*law.edges, *law.masses)] == [0, 0, 0]


def test_a_substitution_below_the_threshold_or_outside_any_model():
    signal = sympy.Symbol("s")
    spread = finite.predict(model(HALF, 1, signal), "uniform", dimension=1000, exact=True).eigenvalue_std[0]
    assert spread.subs(signal, 1) is spread.subs(signal, 0) is sympy.nan
    with pytest.raises(ValueError, match="proportions"):
        noise_spectrum(model(q, v), "optimal", exact=True).mass_at_zero.subs(q, 2)


def test_a_result_prints_as_its_formula():
    moment = noise_spectrum(model(q, v), "uniform", exact=True).moment(1)
    assert str(z * moment) == f"z*({moment.doit()})"
    assert sympy.latex(moment**2) == sympy.latex(moment.doit() ** 2)
