"""Uneven columns, signal gains and gaps."""

import math
from functools import partial

import numpy as np
from scipy.optimize import brentq

from benchmarks.harness import Command, compare, seconds, within
from wpca_sym import Model, extensions

SWEEP = 10_000
_TALK = "--samples-per-dimension 1 --proportions 1/5,4/5 --noise-variances 1,4 --signal-variance 25,16"


def with_brentq(c, p, v, signal, s):
    """Plain PCA's recovery for equal groups of columns. A few take Python's floats, and many take NumPy."""
    groups, top, largest, mean = list(zip(p, v, strict=True)), max(v), max(s), sum(s) / len(s)

    def over_columns(term):
        return term(s).mean() if isinstance(s, np.ndarray) else sum(map(term, s)) / len(s)

    def at(x):
        T = c * sum(p * a / (x - a) for p, a in groups)
        low, high = largest * (1 + 0.99 / (len(s) * T)), largest + 1.01 * mean / T
        y = brentq(lambda y: over_columns(lambda s: s / (y - s)) - T, low, high, xtol=1e-14)
        return T, y

    def A(x):
        T, y = at(x)
        return (
            1
            - c
            * sum(p * (a / (x - a)) ** 2 for p, a in groups)
            * over_columns(lambda s: (s / (y - s)) ** 2)
            / T**2
        )

    def B(x):
        T, y = at(x)
        return 1 - c * signal * sum(p / (x - a) for p, a in groups) * over_columns(lambda s: 1 / (y - s)) / T

    def root(function, low):
        high = 2 * low
        while function(high) < 0:
            low, high = high, 2 * high
        return brentq(function, low, high, xtol=1e-14)

    alpha = root(A, top * (1 + math.sqrt(c * min(p))))
    if B(alpha) >= 0:
        return 0.0
    beta = root(B, alpha)
    (T, y), left, right = at(beta), beta * (1 - 1e-6), beta * (1 + 1e-6)
    rise = right * math.prod(at(right)) - left * math.prod(at(left))
    return over_columns(lambda s: 1 / (y - s)) * rise / (beta * T * (B(right) - B(left)))


def model_of(c, p, v, signal):
    return Model(samples_per_dimension=c, proportions=p, noise_variances=v, signal_variance=signal)


def run(rng):
    one = (1.0, [0.2, 0.8], [1.0, 4.0], 100.0)
    for count in (2, 10_000, 100_000):
        factors = rng.lognormal(sigma=0.5, size=count)
        ours = partial(extensions.predict, model_of(*one), "uniform", column_variances=factors)
        theirs = partial(with_brentq, *one, factors if count > 2 else factors.tolist())
        assert math.isclose(ours().component_recovery, theirs(), rel_tol=1e-6)
        yield compare(f"One model, {count:,} column variances", ours, "nested brentq", theirs)
        if count == 10_000:
            yield within("The same, against its limit", ours, limit=0.01)
            yield within("The same, whitened", partial(ours, whiten=True), limit=0.01)

    c, signals = rng.uniform(0.5, 4, SWEEP), rng.uniform(2, 30, SWEEP)
    p, v, s = rng.dirichlet([2, 2], SWEEP), rng.uniform(0.5, 4, (SWEEP, 2)), rng.uniform(0.2, 2, (SWEEP, 2))
    rows = list(zip(*(array[:500].tolist() for array in (c, p, v, signals, s)), strict=True))
    baseline = seconds(lambda: [with_brentq(*row) for row in rows]) * SWEEP / len(rows)
    sweep = partial(extensions.predict, model_of(c, p, v, signals), "uniform", column_variances=s)
    yield compare(f"{SWEEP:,} small models", sweep, "nested brentq, from 500 of them", baseline, target=20)

    for digits in (50, 10_000):
        work = partial(extensions.predict, model_of(*one), "uniform", column_variances=[1, 3], digits=digits)
        yield within(f"{digits:,} proven digits", work)
    command = Command(["predict", *_TALK.split(), "--column-variances", "0.25,1.75"])
    yield within("`wpca-sym predict --column-variances`", command, limit=0.5)
