"""The methods that a user of scipy.stats expects."""

from fractions import Fraction as F

import mpmath
import numpy as np
import pytest
import sympy
from scipy import stats

from tests.spectrum import reference
from tests.spectrum.test_spectrum import SPLIT, TALL, model
from wpca_sym.spectrum import noise_spectrum

pytestmark = pytest.mark.filterwarnings("error")

HARD = {
    "an atom and three pieces": (0.1, [0.5, 0.3, 0.2], [1, 20, 400]),
    "an edge at zero": (1, [0.2, 0.8], [1, 4]),
    "an edge near zero": (1.000001, [1], [1]),
    "narrow": (1e12, [1], [1]),
    "far apart": (2, [0.75, 0.25], [1e-40, 1e40]),
    "a faint distant piece": (0.5, [1 - 1e-15, 1e-15], [1, 1e30]),
}


@pytest.mark.parametrize("name", HARD)
def test_moments_and_integrals_match_the_cumulants(name):
    c, p, v = HARD[name]
    law = noise_spectrum(model(c, p, v), "uniform")
    first, second, third = (np.dot(p, np.array(v, float) ** j) / c ** (j - 1) for j in (1, 2, 3))
    assert [law.mean(), law.var(), law.std() ** 2] == pytest.approx([first, second, second], rel=1e-13, abs=0)
    assert law.expect(lambda z: z**3) == pytest.approx(third + 3 * second * first + first**3, rel=1e-9)
    assert law.expect(lambda z: (z - first) ** 2) == pytest.approx(second, rel=1e-8, abs=0)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_scales(scale):
    law = noise_spectrum(model(4, [1], [scale]), "uniform")
    assert [law.std() / scale, law.expect() / scale] == pytest.approx([0.5, 1], rel=1e-10)
    assert 0.25 < law.rvs(random_state=0) / scale < 2.25


def test_the_mean_logarithm_and_reciprocal_of_marchenko_and_pastur():
    law = noise_spectrum(model(4, [1], [1]), "uniform")
    assert law.expect(np.log) == pytest.approx(-3 * np.log(0.75) - 1, rel=1e-10)
    assert law.expect(lambda z: 1 / z, epsrel=1e-12) == pytest.approx(4 / 3, rel=1e-10)


def test_a_function_that_is_huge_where_the_eigenvalues_are_few():
    law = noise_spectrum(model(1, [1], [1]), "uniform")
    expected = float(2 / (np.pi * 2**0.5) * mpmath.beta(0.25, 1.5))
    for lb in (None, 1e-300):
        assert law.expect(lambda z: z**-0.25, lb=lb) == pytest.approx(expected, rel=1e-9)


def test_bounds_include_the_atom():
    law = noise_spectrum(SPLIT, "uniform")
    middle = law.ppf(0.93)
    assert law.expect(lambda z: 1, ub=0) == pytest.approx(0.9)
    assert law.expect(lambda z: 1, lb=0, ub=middle) == pytest.approx(0.93, abs=1e-10)
    assert law.expect(lb=1e-9, conditional=True) == pytest.approx(86.5 / 0.1)
    assert law.sf([-1, 0, middle, np.inf]) == pytest.approx([1, 0.1, 0.07, 0])
    assert law.isf([0.07, 0.1, 0]) == pytest.approx([middle, 0, law.edges[-1]])
    assert (law.median(), *law.interval(0.86)) == pytest.approx((0, 0, middle))


def test_no_noise():
    law = noise_spectrum(model(2, [1], [0]), "uniform")
    assert [law.mean(), law.var(), law.std(), law.median(), law.sf(0), law.isf(0), *law.rvs(2)] == [0] * 8
    assert law.expect(np.cos) == 1
    for mode in ({"digits": 20}, {"exact": True}):
        assert noise_spectrum(model(2, [1], [0]), "uniform", **mode).std() == 0


def test_dense_eigenvalues_agree():
    law = noise_spectrum(TALL, "uniform")
    dense = reference.drawn_eigenvalues(400, [1080, 120], [1, 30], np.random.default_rng(0))
    # These statistics are off by O(1/d). Draws add at most 1.95/√n, at the level 0.001.
    assert law.expect(np.log) == pytest.approx(np.log(dense).mean(), abs=0.01)
    assert law.expect(lb=2.5, conditional=True) == pytest.approx(dense[dense > 2.5].mean(), rel=0.02)
    assert law.std() == pytest.approx(dense.std(), rel=0.02)
    assert stats.ks_2samp(law.rvs(10_000, 0), dense, method="asymp").statistic < 0.01 + 0.0195


def test_draws_have_the_atom_and_take_scipys_arguments():
    law = noise_spectrum(SPLIT, "uniform")
    draws = law.rvs(size=(100, 100), random_state=np.random.default_rng(0))
    assert draws.shape == (100, 100) and np.mean(draws == 0) == pytest.approx(0.9, abs=4 * 0.003)
    assert np.array_equal(law.rvs(50, 1), law.rvs(50, 1)) and isinstance(law.rvs(), float)


def test_digits_and_symbols():
    c, v = sympy.symbols("c v", positive=True)
    formulas = noise_spectrum(model(c, [F(1, 2)] * 2, [1, v]), "uniform", exact=True)
    assert (formulas.var().doit() - (1 + v**2) / (2 * c)).expand() == 0
    assert formulas.std().subs({c: 4, v: 7}) == F(5, 2)
    with pytest.raises(TypeError, match="symbol"):
        formulas.rvs()
    assert noise_spectrum(TALL, "uniform", exact=True).var() == F(303, 10)
    law = noise_spectrum(TALL, "uniform", digits=40)
    deviation = law.std()
    with mpmath.workdps(50):
        assert abs(deviation**2 - mpmath.mpf("30.3")) < 1e-38
    assert law.sf(2.5) == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda law: law.isf(1.5), "q: 1.5 is not a share"),
        (lambda law: law.interval(95), "confidence"),
        (lambda law: law.expect(lb=2, ub=1), "above ub"),
        (lambda law: law.expect(lb=100, conditional=True), "no eigenvalues"),
        (lambda law: law.expect(points=[1]), "points: the options"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(noise_spectrum(TALL, "uniform"))
