from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import reference
from wpca_sym import Model, denoising

MODES = [{}, {"digits": 25}, {"exact": True}]
WEIGHTINGS = ["uniform", "inverse_variance", "optimal", "cleanest"]


def model(c, proportions, variances, signal):
    return Model(
        samples_per_dimension=c, proportions=proportions, noise_variances=variances, signal_variance=signal
    )


def table(result):
    return np.array(list(result.as_dict().values())).astype(float)


@st.composite
def models(draw, most_groups=5):
    def numbers(low, high):
        return st.builds(
            lambda m, e: Fraction(m) * Fraction(10) ** e, st.integers(1, 9), st.integers(low, high)
        )

    groups, spread = draw(st.integers(1, most_groups)), draw(st.sampled_from([0, 1, 4, 20]))
    counts = draw(st.lists(numbers(0, spread), min_size=groups, max_size=groups))
    variances = draw(st.lists(numbers(-spread, spread) | st.just(0), min_size=groups, max_size=groups))
    proportions = [count / sum(counts) for count in counts]
    return model(draw(numbers(-2, 3)), proportions, variances, draw(numbers(-1, 2 * spread)))


@given(models(), st.sampled_from(WEIGHTINGS))
def test_floats_hold_to_the_digits(case, weights):
    expected = table(denoising.predict(case, weights, digits=20))
    np.testing.assert_allclose(table(denoising.predict(case, weights)), expected, rtol=1e-12)


@settings(max_examples=settings().max_examples // 3)
@given(models(most_groups=3), st.sampled_from(WEIGHTINGS))
def test_digits_and_exact_numbers_match_the_reference(case, weights):
    c, p, v, signal = case.samples_per_dimension, case.proportions, case.noise_variances, case.signal_variance
    v = [Fraction(x) for x in v]
    limits = reference.predict(c, p, v, signal, weights, digits=150)
    used = reference.named_weights(weights, list(p), v, signal)
    proven, exact = denoising.predict(case, weights, digits=40), denoising.predict(case, weights, exact=True)
    with mpmath.workdps(200):
        seen = limits["component_recovery"] * mpmath.mpmathify(signal)
        for group, (noise, weight) in enumerate(zip(map(mpmath.mpmathify, v), used, strict=True)):
            best = seen / (seen + noise) if seen else 0
            fitted = best * (1 - mpmath.mpmathify(weight) * noise / limits["beta"])
            expected = [best, fitted, mpmath.mpmathify(signal) - seen * best]
            for name, value in zip(proven.as_dict(), expected, strict=True):
                for found in (
                    getattr(proven, name)[group],
                    mpmath.mpf(getattr(exact, name)[group].evalf(45)),
                ):
                    assert abs(found - value) <= 1e-40 * value + 1e-140 * signal


@pytest.mark.parametrize("weights", [[1, 1], [1, 0.2], [1, 0]])
def test_dense_draws_have_this_error_and_these_best_shrinkages(weights):
    rng, dimension, counts, variances, signal = np.random.default_rng(1), 300, [300, 600], [1, 4], 8
    case = Model.from_counts(
        dimension=dimension, counts=counts, noise_variances=variances, signal_variance=signal
    )
    best, groups = denoising.predict(case, weights), np.repeat([0, 1], counts)
    seen = {"shrinkage": [], "fitted_shrinkage": []}
    for _ in range(12):
        scores = np.sqrt(signal) * rng.standard_normal((2, len(groups)))
        data = rng.standard_normal((2, len(groups), dimension)) * np.sqrt(variances)[groups, None]
        data[..., 0] += scores
        component = np.linalg.eigh(data[0].T * np.take(weights, groups) @ data[0]).eigenvectors[:, -1]
        for name, part in (("fitted_shrinkage", 0), ("shrinkage", 1)):
            seen[name].append([data[part] @ component, scores[part] * component[0], scores[part]])
    for name, trials in seen.items():
        for group in (0, 1):
            measured, target, truth = np.array(trials)[..., groups == group].swapaxes(0, 1)
            factor = getattr(best, name)[group]
            assert factor == pytest.approx(np.sum(measured * target) / np.sum(measured**2), rel=0.03)
            errors = truth**2 - 2 * factor * measured * target + (factor * measured) ** 2
            assert best.error[group] == pytest.approx(errors.mean(), rel=0.06)


@pytest.mark.parametrize("mode", MODES)
def test_one_noise_level_gives_the_shrinker_of_gavish_and_donoho(mode):
    c, signal, ratio = 4, 3, 1 / 4
    squared = (1 + signal) * (1 + ratio / signal)
    shrunk = np.sqrt((squared - ratio - 1) ** 2 - 4 * ratio) / squared
    found = denoising.predict(model(c, [1], [1], signal), "uniform", **mode)
    assert float(found.fitted_shrinkage[0]) == pytest.approx(shrunk, rel=1e-14)


@pytest.mark.parametrize("mode", MODES)
def test_the_conventions(mode):
    def found(*parameters):
        return table(denoising.predict(model(*parameters), "uniform", **mode)).tolist()

    assert found(1, [1, 0], [2, 0], 2) == [[0, 0], [0, 0], [2, 2]]  # on the threshold
    assert found(1, [1], [0], 0) == [[0], [0], [0]]
    assert found(0.3, [1, 0], [0, 6], 2) == [[1, 0.25], [1, 0.25], [0, 1.5]]


@pytest.mark.parametrize("mode", MODES)
def test_a_batch_is_its_rows(mode):
    batch = model([[1], [2], [3]], [0.2, 0.8], [1, 4], [0.1, 16, 25])
    found = table(denoising.predict(batch, "optimal", **mode))
    assert found.shape == (3, 3, 3, 2)
    np.testing.assert_allclose(
        found[:, 1, 2], table(denoising.predict(model(2, [0.2, 0.8], [1, 4], 25), "optimal"))
    )
    assert not found[:2, :, 0].any()


@pytest.mark.parametrize("unit", [1e-280, 1e280])
def test_the_unit_of_variance_does_not_matter(unit):
    expected = table(denoising.predict(model(1, [0.2, 0.8], [1, 4], 16), "optimal")) * [[1], [1], [unit]]
    found = denoising.predict(model(1, [0.2, 0.8], [unit, 4 * unit], 16 * unit), "optimal")
    np.testing.assert_allclose(table(found), expected, rtol=1e-13)


def test_weights_that_overflow_are_refused():
    with pytest.raises(ValueError, match="rescale the weights"):
        denoising.predict(model(2, [0.5, 0.5], [1, 4], 16), [1e308, 1e308])


def test_many_groups_have_exact_numbers():
    case = model(2, [0.05] * 20, np.arange(1, 21) / 7, 16)
    found = denoising.predict(case, "optimal", exact=True).error[3]
    assert float(found) == pytest.approx(denoising.predict(case, "optimal").error[3], rel=1e-13)


def test_formulas_in_symbols_hold_on_both_sides_of_the_threshold():
    signal = sympy.Symbol("lambda", positive=True)
    general = denoising.predict(model(2, [0.5, 0.5], [1, 4], signal), "optimal", exact=True)
    for value in (sympy.Rational(1, 10), 9):
        found = [[float(entry.subs(signal, value)) for entry in row] for row in general.as_dict().values()]
        np.testing.assert_allclose(
            found, table(denoising.predict(model(2, [0.5, 0.5], [1, 4], value), "optimal"))
        )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("weights", "message"), [("best", "weights: 'best'"), ([1], "weights has length 1")])
def test_bad_weights_are_named(weights, message, mode):
    with pytest.raises(ValueError, match=message):
        denoising.predict(model(1, [0.2, 0.8], [1, 4], 16), weights, **mode)
