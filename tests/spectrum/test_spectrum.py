import pickle
import subprocess
import sys
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from tests.spectrum import reference
from wpca_sym import Model, precise
from wpca_sym.spectrum import noise_spectrum

MODES = [{}, {"digits": 25}, {"exact": True}]
WEIGHTINGS = ["uniform", "inverse_variance", "optimal", "cleanest"]


def model(c, proportions, variances, signal=16):
    return Model(
        samples_per_dimension=c, proportions=proportions, noise_variances=variances, signal_variance=signal
    )


TALK = model(1, [0.2, 0.8], [1, 4])
SPLIT = model(0.1, [0.5, 0.3, 0.2], [1, 20, 400])
TALL = model(3, [0.9, 0.1], [1, 30])


def floats(values, kind=float):
    return np.array([kind(value) for value in np.ravel(values)])


@st.composite
def models(draw):
    def numbers(low, high):
        return st.builds(
            lambda m, e: Fraction(m) * Fraction(10) ** e, st.integers(1, 9), st.integers(low, high)
        )

    groups, spread = draw(st.integers(1, 5)), draw(st.sampled_from([0, 1, 3, 8]))
    counts = draw(st.lists(numbers(0, spread), min_size=groups, max_size=groups))
    variances = draw(st.lists(numbers(-spread, spread), min_size=groups, max_size=groups))
    if groups > 1 and draw(st.integers(0, 5)) == 0:
        variances[0] = draw(st.sampled_from([0, variances[1], variances[1] * Fraction(1_000_001, 1_000_000)]))
    c = draw(
        st.one_of(numbers(-4, 3), st.sampled_from([Fraction(1), Fraction(999, 1000), Fraction(1001, 1000)]))
    )
    return model(c, [count / sum(counts) for count in counts], variances, draw(numbers(-1, 1)))


def assert_near(found, function, z, tolerance):
    """Floats may answer for a point that is a few roundings away."""
    values = [float(function(z * (1 + shift))) for shift in (-4e-15, 0, 4e-15)]
    assert min(values) - tolerance <= found <= max(values) + tolerance


@given(
    models(), st.sampled_from(WEIGHTINGS), st.integers(0, 9), st.sampled_from([1e-9, 1e-4, 0.1, 0.5, 0.9999])
)
def test_floats_hold_to_the_digits(case, weights, piece, place):
    law, proven = noise_spectrum(case, weights), noise_spectrum(case, weights, digits=20)
    np.testing.assert_allclose(law.edges, floats(proven.edges), rtol=1e-12)
    np.testing.assert_allclose(law.masses, floats(proven.masses), atol=1e-15)
    assert law.mass_at_zero == pytest.approx(float(proven.mass_at_zero), abs=2e-15)
    assert law.moment(5) == pytest.approx(float(proven.moment(5)), rel=1e-13, abs=0)
    if not len(law.edges):
        return
    assert law.edges[-1] == pytest.approx(float(precise.threshold(case, weights).bulk_edge), rel=1e-14, abs=0)
    low, high = law.edges.reshape(-1, 2)[piece % len(law.masses)]
    # So many points take the quick way, and one alone takes the slow one.
    grid = low + (high - low) * np.append(np.linspace(0.001, 0.999, 1000), place)
    z, density = grid[-1], law.pdf(grid)
    for found in (density[-1], law.pdf(z)):
        assert_near(found, proven.pdf, z, 1e-12 * density.max())
    assert_near(law.cdf(z), proven.cdf, z, 1e-12)
    assert_near(law.cdf(z), proven.cdf, law.ppf(law.cdf(z)), 1e-12)
    for point in (-z, 2 * law.edges[-1], complex(z, place * z), complex(low / 2, -high)):
        assert law.stieltjes(point) == pytest.approx(complex(proven.stieltjes(point)), rel=1e-10, abs=0)


@settings(max_examples=settings().max_examples // 4)
@given(models(), st.sampled_from(WEIGHTINGS))
def test_exact_edges_hold_to_the_digits(case, weights):
    exact, proven = noise_spectrum(case, weights, exact=True), noise_spectrum(case, weights, digits=30)
    for edge, digits in zip(exact.edges, proven.edges, strict=True):
        assert abs(sympy.N(edge, 40) - sympy.Float(digits, 40)) <= 1e-30 * digits
    assert exact.mass_at_zero + sum(exact.masses) == 1


@pytest.mark.parametrize(("case", "z"), [(TALK, 3.0), (SPLIT, 200.0), (TALL, 1.5), (TALL, 7 + 0.25j)])
def test_digits_and_exact_numbers_match_the_reference(case, z):
    expected = reference.stieltjes(case.samples_per_dimension, case.proportions, case.noise_variances, z)
    proven, exact = noise_spectrum(case, "uniform", digits=50), noise_spectrum(case, "uniform", exact=True)
    found, density = proven.stieltjes(z), proven.pdf(z.real)
    with mpmath.workdps(60):
        assert abs(found / expected - 1) < 1e-50
        assert abs(mpmath.mpc(*exact.stieltjes(z).evalf(55).as_real_imag()) / expected - 1) < 1e-50
        if not z.imag:
            assert abs(density * mpmath.pi / expected.imag - 1) < 1e-50
            assert abs(mpmath.mpf(exact.pdf(z).evalf(55)) / density - 1) < 1e-50
            assert abs(mpmath.mpf(exact.cdf(z).evalf(55)) / proven.cdf(z) - 1) < 1e-50
            assert abs(proven.ppf(proven.cdf(z)) / z - 1) < 1e-48


@pytest.mark.parametrize("case", [TALK, SPLIT, TALL])
def test_the_distribution_masses_and_moments_are_integrals_of_the_density(case):
    law = noise_spectrum(case, "uniform")

    def integral(low, high, power=0):
        return integrate.tanhsinh(lambda z: z**power * law.pdf(z), low, high, rtol=1e-11).integral

    low, high = law.edges.reshape(-1, 2).T
    np.testing.assert_allclose(law.masses, integral(low, high), rtol=1e-9)
    middle = (low + high) / 2
    np.testing.assert_allclose(law.cdf(middle) - law.cdf(low), integral(low, middle), rtol=1e-9)
    for order in (1, 2, 3, 7):
        assert law.moment(order) == pytest.approx(integral(low, high, order).sum(), rel=1e-9)


@pytest.mark.parametrize(
    ("dimension", "counts", "variances", "weights"),
    [
        (400, [80, 320], [1, 4], [1, 0.2]),
        (1000, [50, 30, 20], [1, 20, 400], [1, 1, 1]),
        (300, [800, 100], [1, 9], [1, 4]),
    ],
)
def test_drawn_eigenvalues_follow_it(dimension, counts, variances, weights):
    drawn = reference.drawn_eigenvalues(
        dimension, counts, np.multiply(variances, weights), np.random.default_rng(0)
    )
    case = Model.from_counts(dimension=dimension, counts=counts, noise_variances=variances, signal_variance=1)
    law = noise_spectrum(case, weights)
    ranks = np.arange(1, dimension + 1)[drawn > 1e-9]
    assert dimension - len(ranks) == round(dimension * law.mass_at_zero)
    assert abs(dimension * law.cdf(drawn[drawn > 1e-9]) - ranks).max() < 5


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("c", [0.25, 1, 4])
def test_one_noise_level_gives_marchenko_pastur(c, mode):
    law = noise_spectrum(model(c, [0.5, 0.5], [3, 3]), "uniform", **mode)
    low, high = 3 * (1 - c**-0.5) ** 2, 3 * (1 + c**-0.5) ** 2
    assert list(floats(law.edges)) == pytest.approx([low, high], rel=1e-14)
    assert float(law.mass_at_zero) == max(0, 1 - c)
    assert float(law.pdf(5)) == pytest.approx(c * np.sqrt((high - 5) * (5 - low)) / (30 * np.pi), rel=1e-14)
    assert float(law.moment(3)) == pytest.approx(27 * (1 + 3 / c + 1 / c**2), rel=1e-14)
    assert list(floats(law.pdf([-1, 100]))) == [0, 0] and list(floats(law.cdf([-1, 100]))) == [0, 1]


def test_formulas_in_symbols():
    c, v, z = sympy.symbols("c v z", positive=True)
    law = noise_spectrum(model(c, [1], [v]), "uniform", exact=True)
    assert sympy.expand(law.moment(4) - v**4 * (1 + 6 / c + 6 / c**2 + 1 / c**3)) == 0
    assert law.mass_at_zero.doit() == sympy.Max(0, 1 - c)
    two = noise_spectrum(model(c, [0.2, 0.8], [1, v]), "uniform", exact=True)
    assert "edges" not in repr(two)
    for general, numbers in [(law, model(2, [1], [4])), (two, model(2, [0.2, 0.8], [1, 4]))]:
        for method in ("pdf", "cdf", "stieltjes"):
            formula, expected = (
                getattr(general, method)(z),
                getattr(noise_spectrum(numbers, "uniform"), method),
            )
            for point in (3, 50):
                assert complex(formula.subs({c: 2, v: 4, z: point})) == pytest.approx(
                    expected(point), abs=1e-13
                )
    slope = two.stieltjes(z).diff(z).subs({c: 2, v: 4, z: 50})
    assert complex(slope) == pytest.approx((expected(50.001) - expected(49.999)) / 0.002, rel=1e-7)


@pytest.mark.parametrize("weights", ["optimal", [2, 0, 1]])
def test_the_polynomial_vanishes_at_the_transform(weights):
    law = noise_spectrum(SPLIT, weights)
    polynomial = law.polynomial()
    x, z = polynomial.gens
    terms = polynomial.as_expr().args
    values = [complex(term.subs({x: -0.1 / law.stieltjes(2 + 1j), z: 2 + 1j})) for term in terms]
    assert abs(sum(values)) < 1e-13 * max(map(abs, values))
    assert polynomial.degree(x) == (4 if weights == "optimal" else 3)


@pytest.mark.parametrize("mode", MODES[1:])
def test_whether_the_bulk_splits_is_decided_exactly(mode):
    # With the poles 1 and 3 and c p a² = 1/2 for both, A touches 0 at x = 2.
    def law(nudge):
        return noise_spectrum(model(Fraction(5, 9) + nudge, [0.9, 0.1], [1, 3]), "uniform", **mode)

    tiny = Fraction(1, 10**100)
    assert [law(nudge).splits for nudge in (-tiny, 0, tiny)] == [True, False, False]
    assert law(0).pdf("4.8") == 0 and float(law(0).cdf("4.8")) == pytest.approx(17 / 18, rel=1e-15)


def test_an_exact_edge_is_a_point_like_any_other():
    law = noise_spectrum(TALL, "uniform", exact=True)
    assert list(law.pdf(law.edges)) == [0] * 4
    assert list(law.cdf(law.edges)) == [0, Fraction(7, 10), Fraction(7, 10), 1]
    assert law.ppf(0.7) == law.edges[1]


@pytest.mark.parametrize("mode", MODES[:2])
def test_quantiles_at_the_mass_at_zero_and_at_gaps(mode):
    law = noise_spectrum(SPLIT, "uniform", **mode)
    assert list(law.ppf([0, 0.9, 0.95, 1])) == [0, 0, law.edges[1], law.edges[-1]]
    assert law.edges[2] < law.ppf(0.950001) < law.edges[3]
    tall = noise_spectrum(TALL, "uniform", **mode)
    assert tall.ppf(0) == tall.edges[0]


@pytest.mark.parametrize("mode", MODES)
def test_without_weighted_noise_every_eigenvalue_is_zero(mode):
    law = noise_spectrum(model(2, [0.5, 0.5], [0, 1]), "optimal", **mode)
    assert (law.mass_at_zero, len(law.edges), law.splits, law.moment(2), law.moment(0)) == (1, 0, False, 0, 1)
    assert (law.pdf(1), law.cdf(0), law.ppf(0.5), complex(law.stieltjes(2))) == (0, 1, 0, -0.5)


def test_the_density_keeps_its_digits_beside_a_hard_edge():
    law, z = noise_spectrum(model(1, [1], [1]), "uniform"), 10.0 ** -np.arange(0, 280, 20)
    np.testing.assert_allclose(law.pdf(z), np.sqrt((4 - z) / z) / (2 * np.pi), rtol=1e-13)
    assert law.pdf(0) == np.inf


def test_nearly_square_data_keep_the_digits_of_the_lower_edge():
    edge = noise_spectrum(model(1.000000001, [0.3, 0.7], [1, 1]), "uniform").edges[0]
    assert edge == pytest.approx(1e-18 / (1.000000001 * (1 + 1.000000001**0.5) ** 2), rel=1e-12, abs=0)


def test_digits_hold_however_close_an_edge_is():
    law = noise_spectrum(model(1, [1], [1]), "uniform", digits=100)
    with mpmath.workdps(1200):
        for z in (Fraction(1, 10**1000), 4 - Fraction(1, 10**300)):
            expected = mpmath.sqrt(mpmath.mpmathify((4 - z) / z)) / (2 * mpmath.pi)
            assert abs(law.pdf(z) / expected - 1) < 1e-100
    assert noise_spectrum(model(1, [1], [1]), "uniform").pdf(5e-324) > 1e160


def test_constants_have_digits():
    case = model(sympy.pi / 30, [0.5, 0.5], [1, 10 * sympy.sqrt(2)])
    law, proven = noise_spectrum(case, "optimal"), noise_spectrum(case, "optimal", digits=30)
    np.testing.assert_allclose(floats(proven.edges), law.edges, rtol=1e-14)
    np.testing.assert_allclose(floats(proven.masses), law.masses, rtol=1e-14)


@pytest.mark.parametrize(("c", "spread"), [(1, 1), (0.002, 2), (50, 0.01)])
def test_many_groups_solve_the_equation_summed_in_full(c, spread):
    variances = stats.lognorm(spread).ppf((np.arange(20_000) + 0.5) / 20_000)
    law = noise_spectrum(model(c, np.full(20_000, 1 / 20_000), variances), "uniform")
    shares = law.mass_at_zero + (1 - law.mass_at_zero) * np.array([0.01233, 0.45678, 0.99012])
    z = law.ppf(shares)
    m = law.stieltjes(z)
    assert (m.imag > 0).all()
    np.testing.assert_allclose(
        -1 / m + (variances / (1 + variances * m[:, None] / c)).mean(axis=1), z, rtol=1e-12
    )
    np.testing.assert_allclose(law.cdf(z), shares, atol=1e-14)
    np.testing.assert_allclose((law.cdf(z * (1 + 1e-7)) - shares) / (1e-7 * z), law.pdf(z), rtol=1e-3)
    # The equation is stationary at an edge.
    m = law.stieltjes(law.edges[law.edges > 0]).real
    slopes = [c * np.mean((variances / (c / at_edge + variances)) ** 2) for at_edge in m]
    np.testing.assert_allclose(slopes, 1, rtol=1e-4)
    assert law.splits == (spread > 0.1)


def test_shapes_and_kinds_of_points():
    law = noise_spectrum(TALK.replace(signal_variance=[25, 16]), "uniform")
    assert law.pdf(np.ones((2, 3))).shape == (2, 3) and law.cdf([]).shape == (0,)
    assert type(law.pdf(1)) is float and type(law.stieltjes(1j)) is complex
    assert law.pdf("1/2") == law.pdf(Fraction(1, 2)) == law.pdf(mpmath.mpf(0.5)) == law.pdf(0.5)
    assert law.stieltjes("-1/2") == law.stieltjes(-sympy.S.Half) == law.stieltjes(-0.5)
    assert list(law.cdf([-np.inf, np.inf])) == [0, 1] and law.stieltjes(1e300) == -1e-300
    assert pickle.loads(pickle.dumps(law)) == law


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: noise_spectrum("model", "uniform"), "not a wpca_sym.Model"),
        (lambda: noise_spectrum(TALK, "best"), "weights: 'best'"),
        (lambda: noise_spectrum(TALK, [0, 0]), "no weight"),
        (lambda: noise_spectrum(TALK, [[1, 1], [1, 2]]), "not a batch"),
        (lambda: noise_spectrum(TALK.replace(signal_variance=[1, 2]), "optimal"), "signal_variance: each"),
        (lambda: noise_spectrum(TALK, "uniform", digits=5, exact=True), "not both"),
        (lambda: noise_spectrum(TALK, "uniform", digits=10**5), "digits: 100000"),
        (lambda: noise_spectrum(model(1, [1], [sympy.Symbol("v")]), "uniform", digits=5), "symbolic"),
        (lambda: noise_spectrum(model(1e-30, [1], [1]), "uniform"), "ask for digits"),
        (
            lambda: noise_spectrum(model(1, [0.005] * 200, range(1, 201)), "uniform", exact=True),
            "at most 100",
        ),
        (
            lambda: noise_spectrum(model(1e-13, [5e-6] * 200_000, np.arange(200_000)), "uniform").edges,
            "the limit is",
        ),
        (lambda: noise_spectrum(TALK, "uniform").pdf([1, np.nan]), r"z \(row 1\): nan"),
        (lambda: noise_spectrum(TALK, "uniform").pdf(np.ma.array([1], mask=True)), "z has masked"),
        (
            lambda: noise_spectrum(model(1, [1], ["1e-9000"]), "uniform", exact=True).moment(99),
            "the limit is",
        ),
        (lambda: noise_spectrum(TALK, "uniform").pdf(1j), "z: 1j is complex"),
        (lambda: noise_spectrum(TALK, "uniform").cdf("one"), "z: 'one' is not a finite decimal"),
        (lambda: noise_spectrum(TALK, "uniform").ppf(95), "q: 95.0 is not a share"),
        (lambda: noise_spectrum(TALK, "uniform", digits=5).ppf(-0.5), "q: -1/2 is not a share"),
        (lambda: noise_spectrum(TALK, "uniform", exact=True).ppf(0.5), "no closed form"),
        (lambda: noise_spectrum(TALK, "uniform").moment(1.5), "order: 1.5"),
        (lambda: noise_spectrum(model(sympy.Symbol("z"), [1], [1]), [1], exact=True).polynomial(), "named z"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_floats_load_neither_numba_nor_sympy():
    script = """
import sys
from wpca_sym import Model, denoising, spectrum
model = Model(samples_per_dimension=1, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=16)
spectrum.noise_spectrum(model, "optimal").pdf([0.5, 1])
denoising.shrinkage(2.0, 0.5, model.noise_variances)
assert not {"numba", "sympy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
