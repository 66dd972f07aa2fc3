import random
from fractions import Fraction

import pytest
import sympy
from flint import arb, fmpq
from sympy import Rational

from tests.bounds.test_extremes import HALVES, c, result, signal, truth, v1
from wpca_sym._algebra.balls import precision, to_ball
from wpca_sym.bounds import graph, intervals
from wpca_sym.bounds.intervals import BITS, EVERYTHING, INFINITY, ONE, ZERO, Interval
from wpca_sym.bounds.translation import Translator
from wpca_sym.exact.symbolic.arithmetic import in_results


def exactly(end):
    mantissa, exponent = end.man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


@pytest.mark.parametrize(
    ("operation", "formula"),
    [
        (intervals.add, lambda x, y: x + y),
        (intervals.multiply, lambda x, y: x * y),
        (intervals.maximum, max),
        (lambda x, y: intervals.negate(x), lambda x, y: -x),
        (lambda x, y: intervals.square(x), lambda x, y: x * x),
        (lambda x, y: intervals.reciprocal(x), lambda x, y: 1 / x),
    ],
)
def test_operations_round_outwards(operation, formula):
    rng = random.Random(0)
    with precision(BITS):
        for _ in range(200):
            x, y = (Interval(*sorted(arb(fmpq(rng.randint(-99, 99), 7)).mid() for _ in "ab")) for _ in "xy")
            found = operation(x, y)
            if found.is_finite():
                values = [formula(exactly(a), exactly(b)) for a in x for b in y]
                assert exactly(found.low) <= min(values) <= max(values) <= exactly(found.high)
            else:
                assert x.low <= 0 <= x.high


def test_zero_times_infinity_is_any_limit():
    unbounded = intervals.reciprocal(Interval(ZERO, ONE))
    assert unbounded == (ONE, INFINITY)
    assert intervals.multiply(Interval(ZERO, ONE), unbounded) == (ZERO, INFINITY)
    assert intervals.multiply(Interval(ZERO, ZERO), unbounded) == EVERYTHING


@pytest.mark.parametrize("name", ["component_recovery", "score_recovery", "eigenvalue", "bulk_edge"])
@pytest.mark.parametrize("weights", ["uniform", "inverse_variance", "optimal"])
def test_gradients_contain_difference_quotients(weights, name):
    entries, rng = (c, HALVES, [v1, 3], signal), random.Random(weights + name)
    variables = {symbol: graph.leaf(sympy.S.Zero) for symbol in (c, v1, signal)}
    value = Translator(variables, dict.fromkeys(variables, sympy.S.One))(
        in_results(result(entries, weights, name))
    )
    slopes = graph.gradient(value, list(variables.values()))
    for width in (Rational(1, 2), Rational(1, 100), Rational(1, 10**6)):
        corner = {symbol: Rational(rng.randint(10, 50), 10) for symbol in variables}
        with precision(BITS):
            values = {
                node: intervals.between(to_ball(corner[symbol]), to_ball(corner[symbol] + width))
                for symbol, node in variables.items()
            }
            graph.enclose(graph.in_order(slopes), values)
        for symbol, slope in zip(variables, slopes, strict=True):
            ahead = corner | {symbol: corner[symbol] + width}
            rise = truth(entries, weights, ahead, name) - truth(entries, weights, corner, name)
            low, high = map(float, values[slope])
            assert low - 1e-13 <= rise * width.q <= high + 1e-13
            assert width > 1e-5 or high - low < 1e-2
