"""Extremes over ranges, and proofs.

Both baselines search best box first, with midpoints for the other side, and stop after 10 s. Plain bisection
uses this package's own enclosures, without gradients. `codac` gets the closed form for two groups, its
natural and centred enclosures, and its Jacobian for the same test of monotonicity. It has no implicit roots.
"""

import heapq
import time
from functools import partial
from importlib.util import find_spec
from itertools import count

import sympy
from flint import arb
from sympy import Rational

from benchmarks.harness import Command, compare, seconds, within
from wpca_sym import Model, bounds, exact
from wpca_sym._algebra.balls import precision
from wpca_sym.bounds import graph, intervals
from wpca_sym.bounds.translation import Translator
from wpca_sym.exact.symbolic.arithmetic import in_results

_MAX_SECONDS = 10
_COMMAND = "--samples-per-dimension 1 --proportions 1/5,4/5 --noise-variances 1,3..5 --signal-variance 20..30"
c, signal, *variances = sympy.symbols("c lambda v1:6", positive=True)


def around(centres):
    return {symbol: (centre * Rational(4, 5), centre * Rational(6, 5)) for symbol, centre in centres.items()}


def cases(uniform, usual, best):
    return {
        "uniform": uniform,
        "inverse variance": usual,
        "optimal": best,
        "gain over uniform": best - uniform,
        "gain over inverse variance": best - usual,
    }


def recoveries(samples, proportions):
    model = Model(
        samples_per_dimension=samples,
        proportions=proportions,
        noise_variances=variances[: len(proportions)],
        signal_variance=signal,
    )
    names = "uniform", "inverse_variance", "optimal"
    return cases(*(exact.predict(model, name).component_recovery for name in names))


def bisect(enclose, ranges, tolerance, shrink=lambda box, sign: box):
    """Whether both extremes were found in time. `enclose` gives two floats for a list of pairs."""
    whole = [tuple(map(float, ends)) for ends in ranges.values()]
    deadline, order = time.perf_counter() + _MAX_SECONDS, count()
    for sign in (1, -1):
        queue, upper, boxes = [], float("inf"), [whole]
        while not queue or upper - queue[0][0] > tolerance:
            if time.perf_counter() > deadline:
                return False
            if queue:
                box = heapq.heappop(queue)[2]
                side = max(range(len(box)), key=lambda n: (box[n][1] - box[n][0]) / whole[n][1])
                low, high = box[side]
                halves = (low, (low + high) / 2), ((low + high) / 2, high)
                boxes = [[*box[:side], half, *box[side + 1 :]] for half in halves]
            for box in boxes:
                box = shrink(box, sign)
                middle = [((low + high) / 2,) * 2 for low, high in box]
                upper = min(upper, max(sign * end for end in enclose(middle)))
                heapq.heappush(queue, (min(sign * end for end in enclose(box)), next(order), box))
    return True


def plain_bisection(expression, ranges, tolerance):
    leaves = {symbol: graph.leaf(sympy.S.Zero) for symbol in ranges}
    value = Translator(leaves, {symbol: low for symbol, (low, _) in ranges.items()})(in_results(expression))
    nodes = graph.in_order([value])

    def enclose(box):
        sides = (intervals.Interval(arb(low), arb(high)) for low, high in box)
        values = dict(zip(leaves.values(), sides, strict=True))
        graph.enclose(nodes, values)
        return [*map(float, values[value])]

    with precision(intervals.BITS):
        return bisect(enclose, ranges, tolerance)


def with_codac(name, ranges, tolerance):
    """For the proportions 1/5 and 4/5. The ranges are above the threshold, so it is spared the kink."""
    import codac

    x = codac.VectorVar(4)
    c, signal, v1, v2 = x[0], x[1], x[2], x[3]

    def root(m1, m2, a1, a2):
        return (a1 + a2 + m1 + m2 + codac.sqrt(codac.sqr(a1 - a2 + m1 - m2) + 4 * m1 * m2)) / 2

    beta = root(0.2 * c * signal, 0.8 * c * signal, v1, v2)
    near1, near2 = 1 / codac.sqr(beta - v1), 1 / codac.sqr(beta - v2)
    A = 1 - c * (0.2 * codac.sqr(v1) * near1 + 0.8 * codac.sqr(v2) * near2)
    uniform = A / (beta * c * signal * (0.2 * near1 + 0.8 * near2))
    mean = 1 / (signal * (0.2 / v1 + 0.8 / v2))
    usual = (c - codac.sqr(mean)) / (c + mean)
    a1, a2 = 1 / (1 + v1 / signal), 1 / (1 + v2 / signal)
    best = 1 - 1 / root(0.2 * c * a1 * signal / v1, 0.8 * c * a2 * signal / v2, a1, a2)
    function = codac.AnalyticFunction([x], cases(uniform, usual, best)[name])

    def enclose(box):
        value = function.eval(codac.IntervalVector([*map(list, box)]))
        return value.lb(), value.ub()

    def shrink(box, sign):
        while True:
            jacobian, face = function.diff(codac.IntervalVector([*map(list, box)])), list(box)
            for place, (low, high) in enumerate(box):
                slope = sign * jacobian(0, place)
                if slope.lb() >= 0 or slope.ub() <= 0:
                    face[place] = (low, low) if slope.lb() >= 0 else (high, high)
            if face == box:
                return box
            box = face

    return bisect(enclose, ranges, tolerance, shrink)


def beside(title, work, name, baseline):
    if baseline():
        return compare(title, work, name, seconds(baseline), target=10)
    return compare(title, work, f"{name}, stopped unfinished", _MAX_SECONDS, target=10)


def claims():
    """Each with its name, its answer, and its limit in seconds."""
    p, (v1, v2) = sympy.Symbol("p", positive=True), variances[:2]
    free, two, three = [p, 1 - p], ["1/5", "4/5"], ["1/5", "3/10", "1/2"]

    def recovery(weights, proportions, noise_variances, signal_variance=signal):
        model = Model(
            samples_per_dimension=c,
            proportions=proportions,
            noise_variances=noise_variances,
            signal_variance=signal_variance,
        )
        return exact.predict(model, weights).component_recovery

    def gain(better, worse, *groups):
        return recovery(better, *groups) - recovery(worse, *groups)

    usual, best = ("inverse_variance", "uniform"), ("optimal", "inverse_variance")
    fixed = recovery([1000, 1], ["1/100", "99/100"], ["3/2000", 1], "1/20")
    yield "inverse variance ≥ uniform, two free groups", gain(*usual, free, [v1, v2]) >= 0, True, 2
    yield "the same, three given groups", gain(*usual, three, [1, 2, 5]) >= 0, True, 2
    yield "optimal ≥ inverse variance, two free groups", gain(*best, free, [v1, v2]) >= 0, True, 10
    yield "that gain ≤ 9/25, variances 1 and 4", gain(*best, free, [1, 4]) <= Rational(9, 25), True, 2
    yield "that gain ≤ 0.359", gain(*best, free, [1, 4]) <= 0.359, False, 2
    yield "plain recovery rises with λ", recovery("uniform", two, [1, 4]).diff(signal) >= 0, True, 10
    yield "plain recovery falls with noise", recovery("uniform", free, [v1, v2]).diff(v1) <= 0, False, 2
    yield "with fixed weights it rises with c", fixed.diff(c) >= 0, False, 2
    yield "1/v² loses at most 0.4", gain("optimal", lambda v: 1 / v**2, free, [1, 2]) <= 0.4, False, 2


def decide(claim, expected):
    answer = bounds.prove(claim)
    if answer.holds is not expected:
        raise RuntimeError(f"expected {expected}, but got {answer}")


def run(rng):
    ranges = around({c: 2, signal: 8, variances[0]: 1, variances[1]: 4})
    for name, expression in recoveries(c, ["1/5", "4/5"]).items():
        work = partial(bounds.extremes, expression, ranges, 1e-6)
        yield within(f"`extremes`, four symbols ±20%, to 1e-6: {name}", work, limit=1)
        yield beside("the same", work, "plain bisection", partial(plain_bisection, expression, ranges, 1e-6))
        if find_spec("codac"):
            yield beside("the same", work, "`codac`", partial(with_codac, name, ranges, 1e-6))

    ranges = around({signal: 8, **dict(zip(variances, [1, 2, 4, 6, 8], strict=True))})
    for name, expression in recoveries(2, ["1/5"] * 5).items():
        work = partial(bounds.extremes, expression, ranges, 1e-4)
        yield within(f"`extremes`, five variances and λ ±20%, to 1e-4: {name}", work, limit=10)
        yield beside("the same", work, "plain bisection", partial(plain_bisection, expression, ranges, 1e-4))
    yield within("`wpca-sym predict` with two ranges", Command(["predict", *_COMMAND.split()]))

    if find_spec("z3"):
        for name, claim, expected, limit in claims():
            yield within(
                f"`prove`, {str(expected).lower()}: {name}", partial(decide, claim, expected), limit=limit
            )
