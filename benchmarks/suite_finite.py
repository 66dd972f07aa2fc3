"""Predictions at a finite size.

The errors are measured on new random models. Each has a component within a factor of two in size of the
formulas' boundary, since they are far smaller further inside. Models whose trials would take over a
millisecond each are passed over.
"""

from functools import partial

import numpy as np

from benchmarks.harness import Command, Row, compare, within
from wpca_sym import Model, engines, finite, planning
from wpca_sym.finite.floats import Breakdown, by_formula
from wpca_sym.finite.simulated import GAUSSIANS, trial_work
from wpca_sym.plot.talk import EXAMPLE
from wpca_sym.simulation import simulate
from wpca_sym.weights import WEIGHTINGS, read_weighting

TRIALS = 10_000
_QUARTILES = [0.25, 0.5, 0.75]
_TARGETS = {
    "mean of the recovery": 0.01,
    "quartiles of the recovery": 0.01,
    "deviation of the recovery, relative": 0.15,
    "mean of the eigenvalue, relative": 0.01,
    "quartiles of the eigenvalue, relative": 0.01,
    "deviation of the eigenvalue, relative": 0.15,
    "share of trials below the 5% quantile": None,
}
_TALK = "--proportions 1/5,4/5 --noise-variances 1,4 --dimension 1000"


def spread(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def random_design(rng, dimension, components):
    """A model above the threshold, its weights and a distribution. Some have a few wild samples."""
    groups = rng.integers(1, 5)
    counts = np.ceil(rng.dirichlet(np.ones(groups)) * spread(rng, 0.05, 20) * dimension)
    variances = spread(rng, 0.1, 10, groups)
    if groups > 1 and rng.random() < 0.2:
        counts[0], variances[0] = rng.integers(1, 10), variances.max() * spread(rng, 1, 100)
    weights = [*WEIGHTINGS, spread(rng, 0.1, 10, groups)][rng.integers(5)]
    model = Model.from_counts(
        dimension=dimension, counts=counts, noise_variances=variances, signal_variance=1
    )
    steps = 1 + np.append(spread(rng, 0.05, 100), spread(rng, 0.03, 10, components - 1))
    signals = engines.threshold(model, weights).critical_signal_variance * np.cumprod(steps)
    return model.replace(signal_variance=signals), weights, str(rng.choice(list(GAUSSIANS), p=[0.7, 0.3]))


def holds(model, weights, dimension, distribution):
    entries = (
        by_formula(model, read_weighting(weights), dimension, GAUSSIANS[distribution], place)
        for place in range(model.shape[0])
    )
    return not any(isinstance(entry, Breakdown) for entry in entries)


def errors(model, weights, dimension, distribution, seed):
    """In the order of the targets, each the worst over the components."""
    options = {"dimension": dimension, "distribution": distribution}
    at, run = (
        finite.predict(model, weights, **options),
        simulate(model, weights, trials=TRIALS, seed=seed, **options),
    )
    recoveries, eigenvalues = run.component_recovery, run.eigenvalue
    differences = [
        at.component_recovery - recoveries.mean(axis=0),
        at.quantile(_QUARTILES) - np.quantile(recoveries, _QUARTILES, axis=0),
        at.component_recovery_std / recoveries.std(axis=0) - 1,
        at.eigenvalue / eigenvalues.mean(axis=0) - 1,
        at.quantile(_QUARTILES, "eigenvalue") / np.quantile(eigenvalues, _QUARTILES, axis=0) - 1,
        at.eigenvalue_std / eigenvalues.std(axis=0) - 1,
        (recoveries < at.quantile(0.05)).mean(axis=0) - 0.05,
    ]
    return [np.abs(difference).max() for difference in differences]


def errors_at_the_boundary(rng, models, dimensions=(200, 100_000)):
    while models:
        dimension = int(spread(rng, *dimensions))
        model, weights, distribution = random_design(rng, dimension, rng.choice([1, 1, 2, 2, 3, 4]))
        here, at_half = (holds(model, weights, size, distribution) for size in (dimension, dimension // 2))
        if here and not at_half and trial_work(model, read_weighting(weights), dimension) < 1e6:
            models -= 1
            yield errors(model, weights, dimension, distribution, int(rng.integers(1, 2**32)))


def detection_errors(rng, models):
    while models:
        dimension = int(spread(rng, 50, 1000))
        model, weights, distribution = random_design(rng, dimension, 1)
        model = model.replace(signal_variance=model.signal_variance[0])
        options = {"dimension": dimension, "distribution": distribution}
        try:  # a batch is refused at once where it would be simulated
            planning.detection(
                model.replace(signal_variance=[model.signal_variance] * 21), weights, **options
            )
        except ValueError:
            continue
        if 0.1 < (found := planning.detection(model, weights, **options)).chance < 0.95:
            models -= 1
            run = simulate(model, weights, trials=TRIALS, seed=int(rng.integers(1, 2**32)), **options)
            yield abs((run.eigenvalue > found.cutoff).mean() - found.chance)


def error_rows(name, worst):
    for (what, target), error in zip(_TARGETS.items(), worst, strict=True):
        goal = {"target": f"{target:g}", "met": error <= target} if target else {}
        yield Row(f"{name}: {what}", baseline=f"{TRIALS:,} trials", result=f"{error:.2g} off", **goal)


def run(rng):
    yield from error_rows("Worst of 40 models", np.max(list(errors_at_the_boundary(rng, 40)), axis=0))
    yield from error_rows("The talk's example", errors(EXAMPLE, list(WEIGHTINGS), 1000, "gaussian", 1))
    simulated = finite.predict(EXAMPLE, list(WEIGHTINGS), dimension=1000).simulated.any(axis=-1)
    by_formulas = [name for name, flag in zip(WEIGHTINGS, simulated, strict=True) if not flag]
    yield Row(
        "The talk's example, by formula",
        result=", ".join(by_formulas),
        target="uniform, optimal",
        met={"uniform", "optimal"} <= set(by_formulas),
    )
    worst = max(detection_errors(rng, 12))
    yield Row(
        "Worst of 12 models: chance of detection", baseline=f"{TRIALS:,} trials", result=f"{worst:.2g} off"
    )

    for groups, components in [(1, 1), (2, 1), (2, 2), (10, 3)]:
        model = Model(
            samples_per_dimension=spread(rng, 1, 5),
            proportions=np.full(groups, 1 / groups),
            noise_variances=spread(rng, 0.5, 4, groups),
            signal_variance=spread(rng, 15, 30) * 3.0 ** np.arange(components),
        )
        yield compare(
            f"`finite.predict`, {groups} groups, {components} components",
            partial(finite.predict, model, "optimal", dimension=2000),
            "`simulate`, 1,000 trials",
            partial(simulate, model, "optimal", dimension=2000, trials=1000),
            target=100,
        )
    many = Model(
        samples_per_dimension=100,
        proportions=np.full(10**6, 1e-6),
        noise_variances=spread(rng, 0.5, 4, 10**6),
        signal_variance=9,
    )
    yield within("the same, 1,000,000 groups", partial(finite.predict, many, "optimal", dimension=10_000))
    at_size = partial(finite.predict, EXAMPLE, dimension=1000)
    yield within("the talk's example, 50 digits", partial(at_size, "optimal", digits=50))
    yield within("the same, from the simulator", partial(at_size, "cleanest"))
    yield within(
        "`samples_needed` with a confidence",
        partial(planning.samples_needed, EXAMPLE, target=0.9, dimension=1000, confidence=0.95),
    )
    for line in (
        f"predict {_TALK} --samples-per-dimension 1 --signal-variance 16",
        f"plan samples {_TALK} --signal-variance 16 --target 0.9 --confidence 0.95",
    ):
        yield within(f"`wpca-sym {line.split(' --')[0]} --dimension`", Command(line.split()))
