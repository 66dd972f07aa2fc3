"""Predictions to any number of digits, each backed by a proven enclosure.

A float input means the decimal it prints as. mpmath's own precision is never read or changed.
"""

from collections.abc import Callable

from flint import arb

from wpca_sym._algebra.balls import bits_for, to_mpf
from wpca_sym._support.arrays import refuse_symbols
from wpca_sym._support.scalars import read_whole
from wpca_sym.cases import Case, ResultType, map_cases, object_array
from wpca_sym.model import PARAMETERS, Model, check_model
from wpca_sym.precise import engine
from wpca_sym.precise.enclosure import Enclosure
from wpca_sym.results import Prediction, Threshold
from wpca_sym.weights import Weights

__all__ = ["Enclosure", "enclose", "predict", "threshold"]

DEFAULT_DIGITS = 50
MAX_DIGITS = 1_000_000


def predict(model: Model, weights: Weights, *, digits: int = DEFAULT_DIGITS) -> Prediction:
    """The prediction in `mpmath.mpf` numbers, each with a proven relative error under 10^-digits.

    A true 0 is exactly 0, so an input exactly on the threshold has no recovery.

    >>> import mpmath
    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=2)
    >>> mpmath.nstr(predict(model, "uniform").alpha, 30)
    '2.41421356237309504880168872421'
    """
    return _solve(engine.predict, Prediction, to_mpf, model, weights, digits)


def enclose(model: Model, weights: Weights, *, digits: int = DEFAULT_DIGITS) -> Prediction:
    """The prediction with each number as an `Enclosure`, of relative width under 10^-digits.

    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=2)
    >>> enclose(model, "uniform").alpha.to_text(10)
    '[2.414213562, 2.414213563]'
    """
    return _solve(engine.predict, Prediction, Enclosure.around, model, weights, digits)


def threshold(model: Model, weights: Weights, *, digits: int = DEFAULT_DIGITS) -> Threshold:
    """The critical signal variance and the bulk edge, for the weights that `predict` would use.

    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=2)
    >>> threshold(model, "uniform", digits=25)
    Threshold
      critical_signal_variance  0.7071067811865475244008444
      bulk_edge                 2.914213562373095048801689
      weights                   [1]
    """
    return _solve(engine.threshold, Threshold, to_mpf, model, weights, digits)


def _solve(
    solve: Callable[[Case, int], ResultType],
    kind: type[ResultType],
    number: Callable[[arb, int], object],
    model: Model,
    weights: Weights,
    digits: int,
) -> ResultType:
    digits = read_whole(digits, "digits", 1, MAX_DIGITS)
    bits = bits_for(digits)
    check_model(model)
    for name in PARAMETERS:
        refuse_symbols(getattr(model, name), name)

    def solve_one(case: Case) -> ResultType:
        return engine.convert(solve(case, bits), lambda ball: number(ball, bits), object_array)

    return map_cases(solve_one, kind, model, weights).showing(digits)
