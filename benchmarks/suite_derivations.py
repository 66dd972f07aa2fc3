"""Identities, series and derivations.

Every timed call starts with empty caches, both ours and SymPy's.
"""

import contextlib
import io
import runpy
import signal as alarms
import sys
import time
from functools import partial
from pathlib import Path

import sympy
from sympy.core.cache import clear_cache

from benchmarks.harness import compare, within
from wpca_sym import Model, formulas
from wpca_sym.cases import single_case
from wpca_sym.exact import GroupSum, check_identity, expand_sums, per_group, recovery_series, write_out_sums
from wpca_sym.exact.series import MAX_ORDER, REGIMES, regimes

PATIENCE_SECONDS = 12
FOLDER = Path(__file__).parent.parent / "derivations"
c, signal, epsilon, share, x = sympy.symbols("c lambda epsilon q x", positive=True)
p, v, w = per_group("p v w", positive=True)


def cold(work, *arguments, **keywords):
    def run_once():
        clear_cache()
        for function in vars(regimes).values():
            if hasattr(function, "cache_clear"):
                function.cache_clear()
        return work(*arguments, **keywords)

    return run_once


def once(work):
    """The time of a baseline that is too slow to repeat. It is stopped when it runs out of patience."""

    def stop(*_):
        raise KeyboardInterrupt  # SymPy catches ordinary exceptions and tries something else

    previous = alarms.signal(alarms.SIGALRM, stop)
    start = time.perf_counter()
    alarms.alarm(PATIENCE_SECONDS)
    try:
        work()
    except KeyboardInterrupt:
        if time.perf_counter() - start < PATIENCE_SECONDS:
            raise
    finally:
        alarms.alarm(0)
        alarms.signal(alarms.SIGALRM, previous)
    return time.perf_counter() - start


def refused(work):
    def run_once():
        try:
            work()
        except ValueError:
            return
        raise RuntimeError("the request was not refused")

    return run_once


def run_script(script):
    with contextlib.redirect_stdout(io.StringIO()):
        runpy.run_path(str(script))


def derivations():
    sys.path.insert(0, str(FOLDER))
    for script in sorted(FOLDER.glob("[0-9][0-9]_*.py")):
        yield within(f"derivations/{script.name}", cold(run_script, script), limit=2)


def sympy_series(regime, model, weights):
    """To second order, from the radical for two groups."""
    case = single_case(model, weights)
    if regime == "many_samples":
        # Scaling the weights keeps β finite. Without it sympy.series gives up.
        case = case.with_weights(epsilon * w for w in case.weights).replace(samples_per_dimension=1 / epsilon)
    else:
        case = case.with_weights(case.weights).replace(
            noise_variances=[epsilon * v for v in case.noise_variances]
        )
    terms = case.terms(sympy.S)
    first, second = (term.pole + term.signal_mass for term in terms)
    beta = (
        first + second + sympy.sqrt((first - second) ** 2 + 4 * terms[0].signal_mass * terms[1].signal_mass)
    ) / 2
    distances = [beta - term.pole for term in terms]
    recovery = formulas.component_recovery(
        formulas.A(terms, distances), beta, formulas.B_slope(terms, distances)
    )
    return sympy.series(recovery, epsilon, 0, 3)


def random_model(rng, groups):
    return Model.from_counts(
        dimension=100,
        counts=rng.integers(20, 200, groups),
        noise_variances=[f"{variance:.3f}" for variance in rng.uniform(0.5, 4, groups)],
        signal_variance=int(rng.integers(8, 30)),
    )


def series(rng):
    symbolic = Model(
        samples_per_dimension=c,
        proportions=sympy.symbols("p_1 p_2", positive=True),
        noise_variances=sympy.symbols("v_1 v_2", positive=True),
        signal_variance=signal,
    )
    cases = {
        "numbers": (random_model(rng, 2), rng.integers(1, 10, 2).tolist()),
        "symbols": (symbolic, sympy.symbols("w_1 w_2", positive=True)),
    }
    for kind, (model, weights) in cases.items():
        for regime in ("many_samples", "low_noise"):
            baseline = once(cold(sympy_series, regime, model, weights))
            yield compare(
                f"recovery_series, {regime}, order 2, two groups of {kind}",
                cold(recovery_series, regime, model, weights),
                "sympy.series on the radical"
                + (", stopped unfinished" if baseline >= PATIENCE_SECONDS else ""),
                baseline,
                target=50,
            )
    for regime in REGIMES:
        for order in (2, 6):
            yield within(
                f"recovery_series, {regime}, order {order}, any groups",
                cold(recovery_series, regime, order=order),
            )
        for groups in (3, 30):
            model = random_model(rng, groups)
            work = cold(lambda regime=regime, model=model: recovery_series(regime, model, "uniform").evalf())
            yield within(f"recovery_series and evalf, {regime}, order 2, {groups} groups", work)
    model = random_model(rng, 300)
    yield within(
        "recovery_series, many_samples, order 2, 300 groups",
        cold(recovery_series, "many_samples", model, "optimal"),
    )
    yield within(
        f"recovery_series, low_noise, order {MAX_ORDER}, any groups",
        cold(recovery_series, "low_noise", order=MAX_ORDER),
    )
    yield within(
        "recovery_series, refusing order 100",
        refused(partial(recovery_series, "low_noise", order=100)),
        limit=1,
    )


def certificate():
    """The two sides of the weight-design identity."""
    R = sympy.Symbol("R")
    A = 1 - c * GroupSum(p * (w * v / (x - w * v)) ** 2)
    B = 1 - c * signal * GroupSum(p * w / (x - w * v))
    E = 1 - c * signal**2 * (1 - R) * GroupSum(p / (v * (v + R * signal)))
    gap = w / (x - w * v) - (1 - R) * signal / (v * (v + R * signal))
    return R * x * B.diff(x) - A, c * GroupSum(p * v * (v + R * signal) * gap**2) - (2 - R) * B + (1 - R) * E


def central_moment(order):
    """A central moment, and its expansion in raw ones."""
    mean = GroupSum(p * v)
    raw = [1, *(GroupSum(p * v**j) for j in range(1, order + 1))]
    expansion = sum(sympy.binomial(order, j) * raw[j] * (-mean) ** (order - j) for j in range(order + 1))
    return GroupSum(p * (v - mean) ** order), expansion


def identities():
    two_groups = {p: [share, 1 - share], v: sympy.symbols("v:2"), w: sympy.symbols("w:2")}
    cases = {
        "a variance": central_moment(2),
        "the weight-design certificate": certificate(),
        "a central moment of order 20": central_moment(20),
    }
    for name, (left, right) in cases.items():
        written = write_out_sums(left - right, two_groups)
        # A field of fractions is SymPy's quickest zero test, far ahead of cancel and simplify.
        baseline = cold(
            lambda written=written: sympy.QQ.frac_field(*written.free_symbols).from_sympy(written)
        )
        ours = cold(check_identity, left, right, given={GroupSum(p): 1})
        yield compare(
            f"check_identity, {name}, any groups", ours, "SymPy, for two groups only", baseline, target=None
        )
    left, right = certificate()
    yield within("expand_sums, the certificate", cold(expand_sums, right))
    for groups in (10, 100):
        columns = {symbol: sympy.symbols(f"{symbol}:{groups}") for symbol in (p, v, w)}
        yield within(
            f"write_out_sums, the certificate, {groups} groups", cold(write_out_sums, right, columns)
        )
    huge = (c + signal + x + share + 1) ** 500
    yield within("check_identity, refusing a huge power", refused(partial(check_identity, huge)), limit=1)


def run(rng):
    yield from derivations()
    yield from identities()
    yield from series(rng)
