"""Symbolic models, closed forms and derivatives."""

from fractions import Fraction
from functools import partial
from itertools import count

import sympy
from sympy.core.cache import clear_cache

from benchmarks.harness import Command, compare, seconds, within
from wpca_sym import Model, exact
from wpca_sym.results import OUTPUTS

_fresh = count()


def general(groups):
    """A symbol for everything. The names are new each time, so that no cache helps."""
    clear_cache()
    tag = next(_fresh)
    p, v, w = (sympy.symbols(f"{letter}{tag}_:{groups}", positive=True) for letter in "pvw")
    c, signal = sympy.symbols(f"c{tag} s{tag}", positive=True)
    return Model(samples_per_dimension=c, proportions=p, noise_variances=v, signal_variance=signal), w


def drawn(rng, groups, factor=1):
    """New short fractions each time, with `factor` in one noise variance."""
    clear_cache()
    counts = rng.integers(1, 20, groups).tolist()
    variances = [
        sympy.Rational(k + 1, groups) for k in rng.choice(4 * groups, groups, replace=False).tolist()
    ]
    model = Model(
        samples_per_dimension=Fraction(int(rng.integers(5, 30)), 3),
        proportions=[Fraction(size, sum(counts)) for size in counts],
        noise_variances=[factor * variances[0], *variances[1:]],
        signal_variance=Fraction(int(rng.integers(40, 90)), 7),
    )
    return model, rng.integers(1, 6, groups).tolist()


def expanded(rng, groups):
    (model, weights), signal = drawn(rng, groups), sympy.Symbol("s")
    recovery = exact.predict(model.replace(signal_variance=signal), weights).component_recovery
    return sympy.series(recovery, signal, 10 * model.signal_variance, 5)


def difference_quotient(rng, groups):
    (model, weights), step = drawn(rng, groups), sympy.Symbol("h")
    moved = model.replace(signal_variance=10 * model.signal_variance + step)
    recovery = exact.predict(moved, weights).component_recovery
    return sympy.limit((recovery - recovery.subs(step, 0)) / step, step, 0)


def derive_everything(groups, weighting=None):
    """A prediction works its formulas out on demand, so this asks for all of them, and prints them."""
    model, weights = general(groups)
    prediction = exact.predict(model, weighting or weights)
    return repr(prediction), [getattr(prediction, name).doit() for name in OUTPUTS]


def plain_recovery(model, weights):
    """The two-group recovery by `solve`, with no threshold condition and no simplification."""
    x, c = sympy.Dummy("x"), model.samples_per_dimension
    groups = list(zip(model.proportions, model.noise_variances, weights, strict=True))
    A = 1 - c * sum(p * (w * v / (x - w * v)) ** 2 for p, v, w in groups)
    B = 1 - c * model.signal_variance * sum(p * w / (x - w * v) for p, v, w in groups)
    beta = sympy.solve(sympy.numer(sympy.together(B)), x, simplify=False, check=False)[-1]
    return (A / (x * B.diff(x))).subs(x, beta)


def plain_derivatives():
    model, weights = general(2)
    recovery = plain_recovery(model, weights)
    return [recovery.diff(symbol) for symbol in recovery.free_symbols]


def symbolic_derivatives(groups):
    derivatives = exact.derivatives(*general(groups)).as_dict().values()
    return [entry.doit() for entry in sympy.flatten(derivatives)]


def substitute(rng, groups):
    model, weights = general(groups)
    numbers, given = drawn(rng, groups)
    symbols, values = (
        [m.samples_per_dimension, *m.proportions, *m.noise_variances, m.signal_variance, *w]
        for m, w in [(model, weights), (numbers, given)]
    )
    return sympy.N(
        exact.predict(model, weights).component_recovery.subs(dict(zip(symbols, values, strict=True)))
    )


def export(groups, format):
    return exact.closed_form(*general(groups), "eigenvalue").export(format)


def refused(work):
    try:
        work()
    except ValueError:
        return
    raise RuntimeError("this request should have been refused")


def command(groups, *options, status=0, signal="s"):
    proportions, variances = (",".join(f"{letter}{n}" for n in range(groups)) for letter in "pv")
    arguments = f"--samples-per-dimension c --proportions {proportions} --noise-variances {variances}".split()
    return Command(["formula", *arguments, "--signal-variance", signal, *options], status)


def run(rng):
    for groups in (2, 3, 5):
        yield within(f"symbolic `predict`, {groups} groups", partial(derive_everything, groups), limit=1)
    yield within("symbolic `predict`, 5 groups, optimal", partial(derive_everything, 5, "optimal"), limit=1)
    yield within("symbolic `predict`, 50 groups", partial(derive_everything, 50))
    yield within("symbolic `threshold`, 5 groups", lambda: repr(exact.threshold(*general(5))), limit=1)
    yield compare(
        "`closed_form`, 2 groups",
        lambda: str(exact.closed_form(*general(2))),
        "`sympy.solve`, unsimplified",
        lambda: str(plain_recovery(*general(2))),
    )
    for groups in (2, 5, 20):
        yield within(f"`subs` and `N`, {groups} groups", partial(substitute, rng, groups))
        yield within(
            f"`predict` with √2, {groups} groups",
            lambda n=groups: exact.predict(*drawn(rng, n, sympy.sqrt(2))),
        )
    for groups, format in [(2, "python"), (5, "latex"), (5, "c"), (50, "c")]:
        yield within(f"export to {format}, {groups} groups", partial(export, groups, format))
    yield compare(
        "symbolic `derivatives`, 2 groups",
        partial(symbolic_derivatives, 2),
        "`sympy.solve` and `diff`",
        seconds(plain_derivatives),
    )
    yield within("symbolic `derivatives`, 5 groups", partial(symbolic_derivatives, 5))
    for groups in (2, 5, 10):
        yield within(
            f"exact `derivatives`, {groups} groups", lambda n=groups: exact.derivatives(*drawn(rng, n))
        )
    for groups in (2, 5):
        yield within(f"`series` of a recovery to order 4, {groups} groups", partial(expanded, rng, groups))
    yield within("`limit` of a difference quotient, 8 groups", partial(difference_quotient, rng, 8), limit=2)
    yield within("`threshold_polynomial`, 2 groups", lambda: exact.threshold_polynomial(*general(2)))
    yield within(
        "refusing 101 symbolic groups", partial(refused, lambda: exact.predict(*general(101))), limit=1
    )
    yield within(
        "refusing to expand 10 symbolic poles",
        partial(refused, lambda: exact.polynomials(*general(10))),
        limit=1,
    )
    for groups in (2, 5, 50):
        yield within(f"`wpca-sym formula`, {groups} groups, C", command(groups, "--format", "c"))
    yield within("`wpca-sym formula`, refusing 9^9^9", command(2, status=2, signal="9^9^9"))
