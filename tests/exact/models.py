"""Symbolic models, and random values for their symbols."""

from fractions import Fraction

import sympy

from wpca_sym import Model

c, q, signal, v = sympy.symbols("c q lambda v")
WEIGHTINGS = ["given", "uniform", "inverse_variance", "optimal"]


def general(groups, weighting="given", **assumptions):
    """A model with a symbol for everything, and its weights."""
    p, variances, w = (sympy.symbols(f"{letter}1:{groups + 1}", **assumptions) for letter in "pvw")
    samples, signal = sympy.symbols("c lambda", **assumptions)
    model = Model(
        samples_per_dimension=samples, proportions=p, noise_variances=variances, signal_variance=signal
    )
    return model, w if weighting == "given" else weighting


def draw(rng, groups, weighting="given", *, decades=2, zeros=0.2):
    """The arguments of `reference.predict`, often with zeros and equal poles."""

    def number(zeros=zeros):
        size = Fraction(rng.randint(1, 40), 8) * Fraction(10) ** rng.randint(-decades, decades)
        return Fraction(0) if rng.random() < zeros else size

    while True:
        counts, variances, weights = ([number() for _ in range(groups)] for _ in range(3))
        if rng.random() < zeros:
            factor = rng.choice([1, 2]) if weighting == "given" else 1
            variances[0], weights[0] = variances[-1] * factor, weights[-1] / factor
        if any(count and weight for count, weight in zip(counts, weights, strict=True)):
            proportions = [count / sum(counts) for count in counts]
            return (
                number(0),
                proportions,
                variances,
                number(zeros / 2),
                weights if weighting == "given" else weighting,
            )


def values_for(model, weights, point):
    symbols = [model.samples_per_dimension, *model.proportions, *model.noise_variances, model.signal_variance]
    values = dict(zip(symbols, [point[0], *point[1], *point[2], point[3]], strict=True))
    return values if isinstance(weights, str) else values | dict(zip(weights, point[4], strict=True))


def model_at(point):
    return Model(
        samples_per_dimension=point[0],
        proportions=point[1],
        noise_variances=point[2],
        signal_variance=point[3],
    )


def one_level():
    return Model(samples_per_dimension=c, proportions=[1], noise_variances=[v], signal_variance=signal)
