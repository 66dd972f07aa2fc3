import copy
import dataclasses
import pickle
import re
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import scipy.stats
import sympy

from tests import reference
from wpca_sym import Model, exact, fast, precise
from wpca_sym.weights import WEIGHTINGS

TALK = {
    "samples_per_dimension": 1,
    "proportions": [0.2, 0.8],
    "noise_variances": [1, 4],
    "signal_variance": 16,
}
ENGINES = pytest.mark.parametrize("engine", [exact, precise, fast])


def talk(**changes):
    return Model(**{**TALK, **changes})


@pytest.mark.parametrize(
    "quarter",
    [
        *(
            0.25,
            Fraction(1, 4),
            Decimal("0.25"),
            "1/4",
            " 2.5e-1 ",
            "0.5/2",
            np.float32(0.25),
            np.longdouble(0.25),
        ),
        *(np.array(0.25), mpmath.mpf(0.25), sympy.Rational(1, 4), sympy.Float(0.25)),
    ],
    ids=repr,
)
def test_every_kind_of_number_means_the_same(quarter):
    model = talk(samples_per_dimension=quarter, noise_variances=[quarter, "1/4"], signal_variance=1)
    assert exact.predict(model, "uniform").component_recovery == sympy.Rational(3, 8)
    assert precise.predict(model, "uniform").component_recovery == 0.375
    assert fast.predict(model, "uniform").component_recovery == 0.375


@pytest.mark.parametrize("tenth", [0.1, np.float64(0.1), np.float32(0.1), sympy.Float(0.1)], ids=repr)
def test_a_float_is_a_decimal_to_the_exact_engines_and_binary_to_the_fast_one(tenth):
    model = Model(samples_per_dimension=100, proportions=[1], noise_variances=[1], signal_variance=tenth)
    assert not exact.predict(model, "uniform").above_threshold
    assert not precise.predict(model, "uniform").above_threshold
    assert fast.predict(model, "uniform").above_threshold
    assert precise.predict(model.replace(signal_variance=Fraction(0.1)), "uniform").above_threshold


def test_a_long_integer_beside_a_float_keeps_every_digit():
    assert talk(noise_variances=[2**60 + 1, 0.5]).noise_variances[0] == Fraction(2**60 + 1)


@pytest.mark.parametrize("name", TALK)
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (-1, "-1 is negative"),
        ("-1/2", "'-1/2' is negative"),
        (mpmath.mpf(-2), "-2.0 is negative"),
        (1 - sympy.sqrt(2), "is negative"),
        (float("nan"), "nan is not finite"),
        (float("inf"), "inf is not finite"),
        (Decimal("NaN"), "NaN is not a finite"),
        (sympy.oo, "oo is not finite"),
        (1j, "1j is complex"),
        (sympy.I, "I is not a real number"),
        (None, "None is a NoneType"),
        ("abc", "'abc' is not a finite decimal"),
        ("2**3", "'2**3' is not a finite decimal"),
        ("1/0", "divides by zero"),
        ("1e999999999", "outside the supported range"),
        ("1e-20000", "outside the supported range"),
        (Decimal("1e999999999"), "outside the supported range"),
        (mpmath.mpf("1e999999999"), "outside the supported range"),
        pytest.param(10**20000, "outside the supported range", id="huge integer"),
        pytest.param("0." + "3" * 200_000, "more than 100,000 digits", id="long decimal"),
    ],
)
def test_a_bad_number_is_named(name, value, cause):
    given = [value, 1] if isinstance(TALK[name], list) else value
    with pytest.raises((ValueError, TypeError), match=f"{name}.*{re.escape(cause)}"):
        talk(**{name: given})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"samples_per_dimension": 0}, "samples_per_dimension: 0 is not positive"),
        ({"samples_per_dimension": [1, "0"]}, "samples_per_dimension (row 1): 0 is not positive"),
        ({"proportions": [0.2, 0.7]}, "proportions must sum to 1, not 0.8999"),
        ({"proportions": ["1/5", "1/5"]}, "proportions must sum to 1, not 2/5"),
        ({"proportions": [[0.5, 0.5], [1, 1]]}, "proportions (row 1) must sum to 1, not 2"),
        ({"proportions": [], "noise_variances": []}, "proportions must sum to 1, not 0"),
        ({"noise_variances": [1]}, "noise_variances has length 1 but proportions has length 2"),
        ({"noise_variances": [[1, 2], [3]]}, "noise_variances has rows of different lengths"),
        (
            {"noise_variances": np.array([[1, 2], [3, -4.0]])},
            "noise_variances (row 1, group 1): -4.0 is negative",
        ),
        ({"signal_variance": np.array([[1, np.nan]])}, "signal_variance (row (0, 1)): nan is not finite"),
        ({"signal_variance": np.ma.array([1, 2], mask=[0, 1])}, "signal_variance has masked entries"),
        ({"signal_variance": [1, 2], "samples_per_dimension": [1, 2, 3]}, "(3,), signal_variance (2,)"),
    ],
)
def test_a_bad_model_is_explained(changes, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        talk(**changes)


@ENGINES
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("best", "weights: 'best' is not a known weighting"),
        ([1, 2, 3], "weights has length 3"),
        ([1, -2], "weights (group 1): -2 is negative"),
        ([0, 0], "puts no weight on any non-empty group"),
        ([[1, 1], [0, 1]], "weights (row 1): [0.0, 1.0] puts no weight"),
    ],
)
def test_bad_weights_are_explained(engine, weights, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        engine.predict(talk(proportions=[1, 0]), weights)


@ENGINES
def test_swapped_arguments_are_explained(engine):
    with pytest.raises(TypeError, match="model: 'optimal' is a str"):
        engine.predict("optimal", talk())


def test_engines_refuse_what_they_cannot_hold():
    with pytest.raises(ValueError, match=r"signal_variance.*outside the range of float64"):
        fast.predict(talk(signal_variance="1e-400"), "uniform")
    for engine in (fast, precise):
        with pytest.raises(TypeError, match=r"signal_variance.*symbolic"):
            engine.predict(talk(signal_variance=sympy.Symbol("s")), "uniform")


def test_a_model_cannot_be_changed_even_through_its_inputs():
    variances = np.array([[1.0, 4.0]])
    model = talk(noise_variances=variances)
    variances[0, 0] = -1
    for twin in (model, pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert twin == talk(noise_variances=[[1, 4]]) != talk()
        assert hash(twin) == hash(model)
        with pytest.raises(ValueError, match="read-only"):
            twin.noise_variances[0, 0] = 2
        with pytest.raises(dataclasses.FrozenInstanceError):
            twin.signal_variance = 2


def test_a_long_array_is_checked_to_its_end():
    variances = np.ones((1_500_000, 2))
    variances[-1] = -0.0, 3
    assert np.array_equal(talk(noise_variances=variances).noise_variances, variances)
    variances[-1, 1] = -3
    with pytest.raises(ValueError, match=r"row 1499999, group 1\): -3.0 is negative"):
        talk(noise_variances=variances)


def test_counts_give_exact_ratios():
    model = Model.from_counts(
        dimension=300, counts=[100, 0, 600], noise_variances=[1, 2, 3], signal_variance=1
    )
    assert model.samples_per_dimension == Fraction(7, 3)
    assert model.proportions.tolist() == [Fraction(1, 7), 0, Fraction(6, 7)]
    with pytest.raises(ValueError, match="dimension: 0 is not positive"):
        Model.from_counts(dimension=0, counts=[1], noise_variances=[1], signal_variance=1)


@pytest.mark.parametrize("counts", [[[1, 2], [0, 7], [2**52, 1]], [0.1, 0.2], ["1/3", 2], [1e300, 1e-300]])
def test_a_model_from_counts_is_the_model_of_its_ratios(counts):
    rest = {"noise_variances": [1, 4], "signal_variance": 16}
    exactly = np.vectorize(lambda x: Fraction(str(x)), otypes=[object])(np.array(counts, dtype=object))
    total = exactly.sum(axis=-1, keepdims=True)
    expected = Model(samples_per_dimension=total[..., 0] / 3, proportions=exactly / total, **rest)

    def built():
        return Model.from_counts(dimension=3, counts=counts, **rest)

    assert built() == expected and hash(built()) == hash(expected) and repr(built()) == repr(expected)
    assert pickle.loads(pickle.dumps(built())) == expected
    for change in ({"signal_variance": 2}, {"samples_per_dimension": 5}):
        assert built().replace(**change) == expected.replace(**change)
    assert precise.predict(built(), "optimal") == precise.predict(expected, "optimal")
    assert not built().proportions.flags.writeable
    if np.ndim(counts) == 2:
        assert all(map(np.array_equal, built().floats(), expected.floats()))


def test_floats_from_counts_build_no_fractions(monkeypatch):
    monkeypatch.setattr("wpca_sym.model.as_exact", None)
    counts = np.arange(1, 201).reshape(-1, 2)
    model = Model.from_counts(dimension=50, counts=counts, noise_variances=[1, 4], signal_variance=1)
    assert fast.predict(model.replace(signal_variance=9), "optimal").component_recovery.shape == (100,)


def test_a_distribution_gives_each_sample_its_quantile():
    sizes = {"dimension": 10, "samples": 4, "signal_variance": 9}
    model = Model.from_distribution(noise_variance=scipy.stats.expon(scale=2), **sizes)
    assert model.noise_variances == pytest.approx(-2 * np.log(np.array([7, 5, 3, 1]) / 8))
    assert (model.samples_per_dimension, *model.proportions) == (Fraction(2, 5), *[Fraction(1, 4)] * 4)
    newer = Model.from_distribution(noise_variance=scipy.stats.Uniform(a=0, b=8), **sizes)
    assert newer.noise_variances.tolist() == [1, 3, 5, 7]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"noise_variance": 4}, "noise_variance: 4 is not one SciPy distribution"),
        ({"noise_variance": scipy.stats.lognorm}, "with its parameters set"),
        ({"noise_variance": scipy.stats.lognorm([1, 2, 3, 4])}, "not one SciPy distribution"),
        ({"noise_variance": scipy.stats.lognorm(-1)}, "0.125 quantile is nan"),
        ({"noise_variance": scipy.stats.norm()}, "0.125 quantile is -1.15"),
        ({"samples": 10**8}, "samples: 100000000 is not a whole number from 1 to the limit"),
        ({"dimension": 0}, "dimension: 0 is not positive"),
    ],
)
def test_a_bad_distribution_is_named(change, message):
    given = {"dimension": 10, "samples": 4, "noise_variance": scipy.stats.expon(), "signal_variance": 9}
    with pytest.raises((TypeError, ValueError), match=message):
        Model.from_distribution(**given | change)


def test_the_repr_builds_the_same_model():
    model = talk(proportions=["1/5", "4/5"], signal_variance=[25, 0.1])
    assert eval(repr(model)) == model


@ENGINES
@pytest.mark.parametrize("name", WEIGHTINGS)
@pytest.mark.parametrize("variances", [[2, 2, 1, 5], [0, 3, 1, 0], [2, 3, 0, 5]])
def test_named_weights(engine, name, variances):
    proportions = [Fraction(1, 4), Fraction(1, 4), Fraction(0), Fraction(1, 2)]
    weights = engine.predict(talk(proportions=proportions, noise_variances=variances), name).weights
    expected = reference.named_weights(name, proportions, list(map(Fraction, variances)), 16)
    assert list(map(float, weights)) == pytest.approx(list(map(float, expected)), rel=1e-15, abs=0)


@ENGINES
@pytest.mark.parametrize("weights", ["optimal", [[[1, 1]], [[3, 1]]]])
def test_batches_broadcast(engine, weights):
    variances, signals = [[1, 4], [2, 3], [0, 1]], [[25], [0.5]]
    batch = engine.predict(talk(noise_variances=variances, signal_variance=signals), weights)
    assert batch.weights.shape == (2, 3, 2)
    assert batch.above_threshold.dtype == bool
    for i, j in np.ndindex(2, 3):
        model = talk(noise_variances=variances[j], signal_variance=signals[i][0])
        single = engine.predict(model, weights if isinstance(weights, str) else weights[i][0])
        for name, value in single.as_dict().items():
            assert np.array_equal(getattr(batch, name)[i, j], value)


@ENGINES
def test_an_empty_batch_gives_empty_arrays(engine):
    prediction = engine.predict(talk(signal_variance=[]), "optimal")
    assert (prediction.beta.shape, prediction.weights.shape) == ((0,), (0, 2))


@ENGINES
def test_a_prediction_prints_its_fields(engine):
    prediction = engine.predict(talk(), "inverse_variance")
    assert re.search(r"component_recovery +(27/32|0.84375)\n", repr(prediction))
    assert re.search(r"component_recovery</th><td[^>]*>(27/32|0.84375)<", prediction._repr_html_())
