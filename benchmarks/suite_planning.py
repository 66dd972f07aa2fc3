"""Planning."""

from functools import partial

import numpy as np
from scipy.optimize import brentq, linprog

from benchmarks.baselines import with_brentq
from benchmarks.harness import Command, compare, seconds, within
from benchmarks.suite_fast import draw, model_of
from wpca_sym import Model, fast, planning

_GROUPS = "--proportions 1/5,4/5 --noise-variances 1,4 --signal-variance 16"
_COMMANDS = [
    f"detect --samples-per-dimension 1 {_GROUPS}",
    f"samples {_GROUPS} --target 0.9",
    f"extra --samples-per-dimension 1 {_GROUPS} --extra-samples-per-dimension 2 --extra-noise-variance 30",
    "buy --signal-variance 10 --noise-variances 2,1 --costs 1,4 --available 2,1 --budget 9/2",
    f"guess --samples-per-dimension 1 {_GROUPS} --guessed-noise-variances 1,2",
]
_SIMULATED_PLANS = [  # proportions, noise variances, signal variances, target, dimension
    ([0.75, 0.25], [2, 1], [10, 9], 0.9, 200),
    ([0.75, 0.25], [2, 1], [5, 4.5, 4], 0.8, 200),
    ([0.2, 0.8], [1, 4], 16, 0, 200),
    ([1], [1], [1.05, 1], 0, 200),
    ([0.996, 0.004], [4, 0.001], 4, 0.9, 100),
]


def nested_brentq(inputs, target):
    """It finds a crossing, which need not be the last."""

    def surplus(log_samples):
        changed = {**inputs, "samples_per_dimension": float(np.exp(log_samples))}
        return with_brentq(**changed)["component_recovery"] - target

    return np.exp(brentq(surplus, -8, 16, xtol=1e-14))


def with_linprog(*, signal_variance, noise_variances, costs, available, budget):
    ratios = noise_variances / signal_variance
    bounds = np.column_stack([np.zeros_like(available), available])

    def surplus(recovery):
        values = (1 - recovery) / (ratios * (ratios + recovery))
        return -linprog(-values, A_ub=[costs], b_ub=[budget], bounds=bounds).fun - 1

    return brentq(surplus, 0, 1)


def run(rng):
    inputs = draw(rng, 2, 1_000_000)
    model = model_of(inputs)
    for name, weights in [("given", inputs["weights"]), ("optimal", "optimal")]:
        work, baseline = partial(planning.detection, model, weights), partial(fast.predict, model, weights)
        yield compare(
            f"`detection`, 1,000,000 sets, {name} weights", work, "`fast.predict`", baseline, target=1
        )

    one = {name: value.tolist() for name, value in draw(rng, 2).items()}
    baseline = seconds(partial(nested_brentq, one, 0.9))
    for name, weights in [("given", one["weights"]), ("uniform", "uniform"), ("optimal", "optimal")]:
        work = partial(planning.samples_needed, model_of(one), weights, target=0.9)
        yield compare(f"`samples_needed`, one set, {name} weights", work, "nested `brentq`", baseline)
    for groups in (10, 1_000):
        many = {name: value.tolist() for name, value in draw(rng, groups).items()}
        work = partial(planning.samples_needed, model_of(many), many["weights"], target=0.9)
        nested = partial(nested_brentq, many, 0.9)
        yield compare(f"`samples_needed`, one set of {groups:,} groups", work, "nested `brentq`", nested)
    for sets in (1_000, 10_000):
        batch = draw(rng, 2, sets)
        work = partial(planning.samples_needed, model_of(batch), batch["weights"], target=0.9)
        yield compare(f"`samples_needed`, {sets:,} sets", work, "nested `brentq`, scaled", baseline * sets)
    yield within("`critical_samples`, 2 groups", partial(planning.critical_samples, model_of(one), "uniform"))
    for proportions, noise, signals, target, dimension in _SIMULATED_PLANS:
        small = Model(
            samples_per_dimension=1, proportions=proportions, noise_variances=noise, signal_variance=signals
        )
        work = partial(planning.samples_needed, small, target=target, dimension=dimension, confidence=0.9)
        yield within(f"A simulated plan: signal variance {signals}, target {target}", work, limit=3)

    for sources in (3, 1_000, 10_000):
        variances, available = 10 ** rng.uniform(-1, 1, (2, sources))
        costs = variances**-1.5 * rng.uniform(0.8, 1.2, sources)
        market = {
            "signal_variance": 20 / sources**0.5,
            "noise_variances": variances,
            "costs": costs,
            "available": available,
        }
        work = partial(planning.allocate, **market, budget=costs @ available / 3)
        baseline = partial(with_linprog, **work.keywords)
        yield compare(f"`allocate`, {sources:,} sources", work, "`brentq` over `linprog`", baseline)
        if sources == 1_000:
            yield within("the same", work, limit=0.05)
            yield within("the same, in whole samples", partial(work, dimension=100), limit=0.05)
            yield within("`cheapest`, 1,000 sources", partial(planning.cheapest, **market, target=0.5))

    for name, sets in [("one set", model_of(one)), ("100,000 sets", model_of(draw(rng, 2, 100_000)))]:
        extra = partial(planning.extra_data, sets, extra_samples_per_dimension=1, extra_noise_variance=9)
        yield within(f"`extra_data`, {name}", extra)
        yield within(f"`wrong_guess`, {name}", partial(planning.wrong_guess, sets, guessed_signal_variance=1))
    for line in _COMMANDS:
        yield within(f"`wpca-sym plan {line.split()[0]}`", Command(["plan", *line.split()]))
