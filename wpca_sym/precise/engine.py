"""One case in ball arithmetic, at a precision that rises until every output is proven.

An attempt encloses α and β with `_algebra.secular`, and runs the `formulas` on those balls. The sign of A(β)
gives the side of the threshold. Exactly on it that ball always contains 0, so an exact test settles ties.
"""

import math
from collections.abc import Callable
from functools import cache, reduce

from flint import arb

from wpca_sym import formulas
from wpca_sym._algebra.balls import are_tight, refine, sign_of, to_ball, to_flint
from wpca_sym._algebra.secular import Equation, enclose_root, gaps_below
from wpca_sym.cases import Case, ResultType
from wpca_sym.formulas import Point
from wpca_sym.precise.long_numbers import LONG_BITS, Distance, in_whole_numbers
from wpca_sym.results import OUTPUTS, THRESHOLD_OUTPUTS, Prediction, Threshold

# Enough for inputs of the greatest allowed length, which can lie 1e-100000 from the threshold.
_MAX_GUARD_BITS = 2**21
_FLOAT_BITS = 64


class Attempt:
    """A case at one working precision. Create and use it inside `precision(bits)`.

    With `rescale`, its roots may be those of any multiple of the weights, which `weight_scale` undoes.
    """

    def __init__(
        self, case: Case, bits: int, guard_bits: int, *, unit_signal: bool = False, rescale: bool = False
    ) -> None:
        self.bits, self.guard_bits = bits, guard_bits
        terms, factor = case.terms(to_flint, unit_signal=unit_signal), 1
        if rescale and bits > LONG_BITS:
            terms, factor = in_whole_numbers(terms, bits)
        self.terms = [formulas.Term(*map(arb, term)) for term in terms]
        self.terms.sort(key=lambda term: term.pole.mid(), reverse=True)
        self.top_pole = self.terms[0].pole
        self.gaps = gaps_below([term.pole for term in self.terms])
        self.samples_per_dimension = to_ball(case.samples_per_dimension)
        scale = case.weight_scale(to_ball)
        self.weight_scale = scale / factor
        self.weights = [scale * to_flint(weight) for weight in case.weights]

    def alpha(self) -> Point:
        if self.top_pole.is_zero():
            return self.without_distances(arb(0))
        return self._root([term.edge_mass for term in self.terms], 2)

    def beta(self) -> Point:
        return self._root([term.signal_mass for term in self.terms], 1)

    def without_distances(self, x: arb) -> Point:
        """For a root whose masses are all 0."""
        return Point(x, self.terms, self.samples_per_dimension, [arb(1)] * len(self.terms))

    def _root(self, masses: list[arb], power: int) -> Point:
        t = enclose_root(Equation(masses, self.gaps, power), self.bits, self.guard_bits)
        distances: list = [t + gap for gap in self.gaps]
        if self.bits > LONG_BITS and power == 1:  # few sums are read at α, and often none
            distances = [Distance(1 / distance) for distance in distances]
        return Point(self.top_pole + t, self.terms, self.samples_per_dimension, distances)


def predict(case: Case, bits: int) -> Prediction:
    """Balls with a relative radius under 2^-bits."""
    is_tie = cache(lambda: _is_tie(case))
    # No precision separates a tie. The exact test is dear for many groups, so they try more bits first.
    guard_bits_before_test = min(32 * len(case.weights), 2048)

    def compute(working_bits: int) -> Prediction | None:
        attempt = Attempt(case, working_bits, working_bits - bits, rescale=True)
        prediction = _predict(attempt, case, tie=False)
        if prediction.above_threshold is None and attempt.guard_bits >= guard_bits_before_test and is_tie():
            prediction = _predict(attempt, case, tie=True)
        return prediction if _is_proven(prediction, bits) else None

    return refine(compute, bits, _MAX_GUARD_BITS)


def threshold(case: Case, bits: int) -> Threshold:
    """Balls with a relative radius under 2^-bits."""

    def compute(working_bits: int) -> Threshold | None:
        attempt = Attempt(case, working_bits, working_bits - bits, unit_signal=True, rescale=True)
        result = _threshold(attempt, case)
        return result if _is_proven(result, bits) else None

    return refine(compute, bits, _MAX_GUARD_BITS)


def convert(
    result: ResultType, number: Callable[[arb], object], sequence: Callable[[list], object]
) -> ResultType:
    """The same result with each ball passed through `number`, and the weights then through `sequence`."""
    values = result.as_dict()
    weights = sequence([number(weight) for weight in values.pop("weights")])
    numbers = {name: number(value) if isinstance(value, arb) else value for name, value in values.items()}
    return type(result)(**numbers | {"weights": weights})


def in_floats(solve: Callable[[Case, int], ResultType], case: Case) -> ResultType:
    """The result of `predict` or `threshold`, with each number rounded to the nearest float."""
    return convert(solve(case, _FLOAT_BITS), _nearest_float, list)


def _predict(attempt: Attempt, case: Case, *, tie: bool) -> Prediction:
    """`above_threshold` is None, and what depends on it NaN, where the balls cannot tell."""
    alpha = attempt.alpha()
    above: bool | None = False
    if case.signal_variance == 0:
        beta = attempt.without_distances(reduce(arb.max, [term.pole for term in attempt.terms]))
    elif tie:
        beta = alpha
    else:
        beta = attempt.beta()
        above = None if sign_of(beta.A) is None else beta.A > 0
    points = {"alpha": alpha, "beta": beta}
    values = dict.fromkeys(OUTPUTS, arb.nan() if above is None else arb(0))
    for name, output in OUTPUTS.items():
        if root := output.root(bool(above)):
            values[name] = output.at(points[root], attempt.weight_scale)
    return Prediction(**values, above_threshold=above, weights=attempt.weights)


def _threshold(attempt: Attempt, case: Case) -> Threshold:
    if attempt.top_pole.is_zero():
        return Threshold(**dict.fromkeys(THRESHOLD_OUTPUTS, arb(0)), weights=attempt.weights)
    alpha = attempt.alpha()
    values = {name: output.at(alpha, attempt.weight_scale) for name, output in THRESHOLD_OUTPUTS.items()}
    if case.is_optimal:
        values["critical_signal_variance"] = case.optimal_detectability(to_ball).rsqrt()
    return Threshold(**values, weights=attempt.weights)


def _is_tie(case: Case) -> bool:
    from wpca_sym.exact.functions import is_tie  # loads SymPy

    return is_tie(case)


def _is_proven(result: Prediction | Threshold, bits: int) -> bool:
    balls = [value for value in vars(result).values() if isinstance(value, arb)] + result.weights
    return are_tight(balls, bits)


def _nearest_float(ball: arb) -> float:
    mantissa, exponent = map(int, ball.mid().man_exp())
    try:
        # Python divides integers with one rounding, also into the subnormal range.
        return (mantissa << max(exponent, 0)) / (1 << max(-exponent, 0))
    except OverflowError:
        return math.inf
