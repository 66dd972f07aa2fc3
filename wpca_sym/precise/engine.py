"""One case in ball arithmetic, at a precision that rises until every output is proven."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

from flint import arb

from wpca_sym import formulas
from wpca_sym._algebra.balls import precision, to_ball, to_flint
from wpca_sym._algebra.secular import Equation, enclose_root, gaps_below
from wpca_sym.cases import Case
from wpca_sym.results import Prediction, Threshold

# Enough for inputs of the greatest allowed length, which can lie 1e-100000 from the threshold.
_MAX_GUARD_BITS = 2**21


class Attempt:
    """A case at one working precision. Create and use it inside `precision(bits)`."""

    def __init__(self, case: Case, bits: int, guard_bits: int) -> None:
        self.bits, self.guard_bits = bits, guard_bits
        self.terms = [formulas.Term(*map(arb, term)) for term in case.terms(to_flint)]
        self.terms.sort(key=lambda term: term.pole.mid(), reverse=True)
        self.top_pole = self.terms[0].pole
        self.gaps = gaps_below([term.pole for term in self.terms])
        self.samples_per_dimension = to_ball(case.samples_per_dimension)
        self.weight_scale = arb(1)
        if case.normalise:
            self.weight_scale /= sum(arb(to_flint(p) * to_flint(w)) for p, _, w in case.weighted_groups())
        self.weights = [self.weight_scale * to_flint(weight) for weight in case.weights]

    def root(self, masses: list[arb], power: int) -> list[arb]:
        """The root's distance from each pole, the largest pole first."""
        t = enclose_root(Equation(masses, self.gaps, power), self.bits, self.guard_bits)
        return [t + gap for gap in self.gaps]

    def alpha(self) -> tuple[arb, list[arb]]:
        if self.top_pole.is_zero():
            return arb(0), [arb(1)] * len(self.terms)  # the masses over these distances are all 0
        distances = self.root([term.edge_mass for term in self.terms], 2)
        return self.top_pole + distances[0], distances

    def eigenvalue(self, root: arb, C: arb) -> arb:
        return self.weight_scale * formulas.eigenvalue(root, C, self.samples_per_dimension)


def predict(case: Case, bits: int) -> Prediction:
    """Balls with a relative radius under 2^-bits."""
    tie = None
    for guard_bits in _guard_bits():
        with precision(bits + guard_bits):
            prediction = _predict(Attempt(case, bits + guard_bits, guard_bits), case, tie=bool(tie))
        if _is_proven(prediction, bits):
            return prediction
        # No precision separates a tie. The exact test is dear for many groups, so they try more bits first.
        if (
            tie is None
            and prediction.above_threshold is None
            and guard_bits >= min(32 * len(case.weights), 2048)
        ):
            from wpca_sym.exact.functions import is_tie

            tie = is_tie(case)
    raise _undecided()


def threshold(case: Case, bits: int) -> Threshold:
    """Balls with a relative radius under 2^-bits."""
    unit_signal = case.with_unit_signal()
    for guard_bits in _guard_bits():
        with precision(bits + guard_bits):
            result = _threshold(Attempt(unit_signal, bits + guard_bits, guard_bits), case)
        if _is_proven(result, bits):
            return result
    raise _undecided()


def convert(result: Any, number: Callable[[arb], Any], sequence: Callable[[list[Any]], Any]) -> Any:
    """The same result with each ball passed through `number`, and the weights then through `sequence`."""
    values = result.as_dict()
    weights = sequence([number(weight) for weight in values.pop("weights")])
    numbers = {name: number(value) if isinstance(value, arb) else value for name, value in values.items()}
    return type(result)(**numbers, weights=weights)


def _predict(attempt: Attempt, case: Case, *, tie: bool) -> Prediction:
    terms, scale = attempt.terms, attempt.weight_scale
    alpha, from_alpha = attempt.alpha()
    above: bool | None = False
    if case.signal_variance == 0:
        beta = reduce(arb.max, [term.pole for term in terms])
    elif tie:
        beta = alpha
    else:
        signal_masses = [term.signal_mass for term in terms]
        from_beta = attempt.root(signal_masses, 1)
        beta = attempt.top_pole + from_beta[0]
        A = formulas.A(terms, from_beta)
        above = True if A > 0 else False if A < 0 else None
    if above:
        B_slope, C = formulas.B_slope(terms, from_beta), formulas.C(terms, from_beta)
        component = formulas.component_recovery(A, beta, B_slope)
        score = formulas.score_recovery(A, sum(signal_masses), C, B_slope)
        eigenvalue = attempt.eigenvalue(beta, C)
    else:
        component = score = arb.nan() if above is None else arb(0)
        eigenvalue = attempt.eigenvalue(alpha, formulas.C(terms, from_alpha))
    return Prediction(scale * alpha, scale * beta, component, score, eigenvalue, above, attempt.weights)


def _threshold(attempt: Attempt, case: Case) -> Threshold:
    alpha, distances = attempt.alpha()
    if alpha.is_zero():
        critical = arb(0)
    elif case.optimal:
        critical = case.optimal_detectability(to_ball).rsqrt()
    else:
        critical = formulas.critical_signal_variance(attempt.terms, distances)
    return Threshold(
        critical, attempt.eigenvalue(alpha, formulas.C(attempt.terms, distances)), attempt.weights
    )


def _guard_bits() -> Iterator[int]:
    guard_bits = 32
    while guard_bits <= _MAX_GUARD_BITS:
        yield guard_bits
        guard_bits *= 4


def _is_proven(result: Prediction | Threshold, bits: int) -> bool:
    balls = [value for value in vars(result).values() if isinstance(value, arb)] + result.weights
    return all(ball.rel_accuracy_bits() > bits for ball in balls)


def _undecided() -> ValueError:
    return ValueError(
        f"{_MAX_GUARD_BITS:,} extra bits did not settle this case: its constants may hide an exact "
        "cancellation, so simplify them or give them as fractions"
    )
