"""Proven digits and exact numbers."""

import time
from fractions import Fraction
from functools import partial

import sympy
from sympy.core.cache import clear_cache

from benchmarks.baselines import with_findroot
from benchmarks.harness import Command, compare, seconds, within
from wpca_sym import Model, exact, precise
from wpca_sym._algebra import balls, isolation

_TALK = "--samples-per-dimension 1 --proportions 1/5,4/5 --noise-variances 1,4 --signal-variance 25,16"


def draw(rng, groups):
    """Short fractions, as people type them, with a signal well above the threshold."""
    counts = rng.integers(1, 20, groups).tolist()
    parameters = {
        "samples_per_dimension": Fraction(int(rng.integers(5, 30)), 3),
        "proportions": [Fraction(count, sum(counts)) for count in counts],
        "noise_variances": [
            Fraction(k + 1, groups) for k in rng.choice(4 * groups, groups, replace=False).tolist()
        ],
        "signal_variance": Fraction(int(rng.integers(40, 90)), 7),
    }
    return parameters, [Fraction(weight) for weight in rng.integers(1, 6, groups).tolist()]


def afresh(function, *arguments):
    """Forget what earlier calls worked out, as a new input would."""
    clear_cache()
    sympy.CRootOf.clear_cache()
    balls.real_roots.cache_clear()
    isolation.isolate.cache_clear()
    return function(*arguments)


def against_findroot(rng, groups, digits, target):
    parameters, weights = draw(rng, groups)
    model = Model(**parameters)
    rough = precise.predict(model, weights, digits=16)
    findroot = partial(
        with_findroot, **parameters, weights=weights, digits=digits, seeds=(rough.alpha, rough.beta)
    )
    baseline = min(seconds(partial(findroot, solver=solver)) for solver in ("newton", "secant"))
    name = f"`precise.predict`, {groups} groups, {digits:,} digits"
    return compare(
        name, partial(precise.predict, model, weights, digits=digits), "`findroot`", baseline, target=target
    )


def against_evalf(rng):
    parameters, weights = draw(rng, 3)
    model = Model(**parameters)
    polynomials = exact.polynomials(model, weights)

    def evalf():
        return [sympy.CRootOf(poly, poly.count_roots() - 1).evalf(1000) for poly in polynomials]

    ours = partial(precise.predict, model, weights, digits=1000)
    name = "`precise.predict`, 3 groups, 1,000 digits"
    return compare(name, ours, "`CRootOf.evalf`, roots only", partial(afresh, evalf), target=50)


def plain_minimal_polynomial_seconds():
    """On one fixed case, since plain SymPy's time on a drawn one has no bound."""
    model = Model(
        samples_per_dimension=2,
        proportions=["1/4", "1/4", "1/2"],
        noise_variances=[1, 2, 4],
        signal_variance=9,
    )
    A, B, _ = exact.rational_functions(model, "uniform")
    (x,) = B.free_symbols
    beta = sympy.CRootOf(exact.polynomials(model, "uniform").B, 2)
    start = time.perf_counter()
    sympy.minimal_polynomial((A / (x * B.diff(x))).subs(x, beta))
    return time.perf_counter() - start


def run(rng):
    for digits, target in [(50, 2), (1_000, 2), (10_000, 8), (100_000, 8)]:
        for groups in (2, 10):
            yield against_findroot(rng, groups, digits, target)
    yield against_evalf(rng)

    plain = plain_minimal_polynomial_seconds()
    for groups, target in [(3, 10), (20, 10), (50, None)]:
        parameters, weights = draw(rng, groups)
        model = Model(**parameters)
        work = partial(afresh, exact.minimal_polynomial, model, weights, "component_recovery")
        yield compare(
            f"`exact.minimal_polynomial`, {groups} groups", work, "SymPy on 3 groups", plain, target=target
        )
        yield within(f"`exact.predict`, {groups} groups", partial(afresh, exact.predict, model, weights))
    parameters, weights = draw(rng, 100)
    work = partial(afresh, exact.minimal_polynomial, Model(**parameters), weights, "component_recovery")
    yield within("`exact.minimal_polynomial`, 100 groups", work, limit=60)

    yield within("`wpca-sym --help`", Command(["--help"]), limit=0.5)
    yield within("`wpca-sym predict`", Command(["predict", *_TALK.split()]), limit=0.5)
    yield within(
        "`wpca-sym predict --digits 10000`", Command(["predict", *_TALK.split(), "--digits", "10000"])
    )
    yield within("`wpca-sym predict --exact`", Command(["predict", *_TALK.split(), "--exact"]))
