"""How far to shrink a sample's score, and how close that comes to the sample's signal.

With the recovery r, a sample of noise variance v has a score whose signal part has the variance λ r. So the
best linear shrinkage is η = λ r/(λ r + v). A sample that took part in the fit has pulled the component to
itself, which inflates its score by β/(β − a), where a is its pole.

The formulas use only + − * /, so that arrays, balls and symbols can all run them. Importing this module loads
neither Numba nor SymPy.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wpca_sym import engines, formulas
from wpca_sym._algebra.secular_floats import largest_root
from wpca_sym._support.display import Result
from wpca_sym._support.scalars import as_exact, is_symbolic, read_whole
from wpca_sym.cases import Case, object_array, split
from wpca_sym.formulas import Number
from wpca_sym.model import PARAMETERS, Model
from wpca_sym.results import Prediction
from wpca_sym.weights import Weights

if TYPE_CHECKING:
    from sympy import Expr

__all__ = ["Denoising", "predict"]

# Closer to a pole than this share of β, the difference of two floats has lost too many digits.
_NEAR_POLE = 1e-2
# A formula in roots of a higher degree takes seconds to turn into one root, which is no shorter.
_MAX_TIDIED_DEGREE = 4


@dataclass(frozen=True, repr=False, eq=False)
class Denoising(Result):
    """The best estimate η s û of a sample's signal, from its score s = ûᴴ y on the estimated component û.

    Each field has an entry for each group, along the last axis.

    Attributes:
        shrinkage: the best η for a new sample.
        fitted_shrinkage: the best η for a sample that took part in the fit, whose score is inflated.
        error: the mean squared distance of either estimate from the signal, summed over the coordinates.
    """

    shrinkage: NDArray
    fitted_shrinkage: NDArray
    error: NDArray


def shrinkage(signal_variance: Number, recovery: Number, noise_variance: Number) -> Any:
    """The best factor for the score of a new sample. The recovery or the noise must be positive."""
    seen = signal_variance * recovery
    return seen / (seen + noise_variance)


def fitted_shrinkage(shrinkage: Number, distance: Number, beta: Number) -> Any:
    """The same for a sample of the fit, whose pole lies this distance below β."""
    return shrinkage * (distance / beta)


def error(signal_variance: Number, shrinkage: Number, noise_variance: Number, missed: Number) -> Any:
    """λ − (λ r)²/(λ r + v), as a sum of positive parts. `missed` is 1 − r."""
    return signal_variance * missed + shrinkage * noise_variance


def predict(model: Model, weights: Weights, *, digits: int | None = None, exact: bool = False) -> Denoising:
    """Each group's best shrinkage and its error, for one component, in the limit of large data.

    On and below the threshold the shrinkage is 0, and the error is the signal variance. The errors of several
    components add up. An empty group takes no part in the fit, so its two shrinkages are equal.

    Args:
        model: one set of parameters, or a batch.
        weights: those of the fit, as for `fast.predict`.
        digits: give this many proven digits, in place of floats.
        exact: give exact SymPy numbers, or formulas if the model has symbols.

    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=2)
    >>> predict(model, "uniform", exact=True)
    Denoising
      shrinkage         [7/12]
      fitted_shrinkage  [7/15]
      error             [71/60]
    """
    engines.check_precision(digits, exact)
    if exact:
        return _exactly(model, weights)
    return _in_floats(model, weights) if digits is None else _to_digits(model, weights, digits)


def _in_floats(model: Model, weights: Weights) -> Denoising:
    model, weighting, _ = engines.read(model, weights)
    prediction = engines.predict(model, weighting)
    c, p, v, signal = model.floats()
    recovery, beta, signal = _by_group(prediction.component_recovery, prediction.beta, signal)
    if not np.all((recovery == 0) | ((beta >= sys.float_info.min) & (beta < np.inf))):
        raise ValueError(
            "β is outside the range of float64: rescale the weights or variances, or ask for digits"
        )
    with np.errstate(all="ignore"):
        # In units of β and λ, nothing overflows that the results depend on.
        used = np.where(p > 0, prediction.weights, 0) / beta
        terms = formulas.term(c[..., None], p, v, signal, used)
        distances = 1 - terms.pole
        near = ((distances < _NEAR_POLE) & (recovery > 0)).any(axis=-1)
        if near.any():
            distances[near] = largest_root(terms.signal_mass[near], terms.pole[near], 1)[1]
        # 1 − r = (β B′ − A)/(β B′), in which nothing cancels, given that B(β) = 0.
        total = partial(np.einsum, "...g,...g->...", 1 / distances**2)
        missed = total(terms.signal_mass * terms.pole + terms.edge_mass) / total(terms.signal_mass)
        return _denoising(signal, v, recovery, missed[..., None], distances)


def _to_digits(model: Model, weights: Weights, digits: int) -> Denoising:
    from flint import arb

    from wpca_sym import precise
    from wpca_sym._algebra.balls import are_tight, bits_for, refine, to_ball, to_mpf

    def as_balls(enclosures: ArrayLike) -> NDArray:
        return _each(lambda ends: arb(ends.lower).union(arb(ends.upper)), enclosures)

    digits = read_whole(digits, "digits", 1, precise.MAX_DIGITS // 10)
    bits = bits_for(digits)

    def compute(working_bits: int) -> dict[str, NDArray] | None:
        prediction = precise.enclose(model, weights, digits=working_bits * 3 // 10)
        result = _in_long_numbers(model, prediction, as_balls, lambda x: to_ball(as_exact(x)))
        fields = {name: _each(arb, values) for name, values in result.as_dict().items()}
        return fields if all(are_tight(balls.flat, bits) for balls in fields.values()) else None

    fields = refine(compute, bits)
    rounded = {name: _each(lambda ball: to_mpf(ball, bits), balls) for name, balls in fields.items()}
    return Denoising(**rounded).showing(digits)


def _exactly(model: Model, weights: Weights) -> Denoising:
    from wpca_sym.exact.symbolic.rederived import rederived

    model, weighting, _ = engines.read(model, weights)
    shape, cases = split(model, weighting)
    entries = object_array([entry for case in cases for entry in rederived(_formulas, case)])
    return Denoising(*np.moveaxis(entries.reshape(*shape, 3, model.groups), -2, 0))


def _formulas(case: Case) -> list["Expr"]:
    """Each field in turn, with an entry for each group."""
    from sympy import CRootOf

    from wpca_sym._algebra.conversion import to_sympy
    from wpca_sym._algebra.evaluation import Guarded
    from wpca_sym.exact.numbers.in_constants import simplest
    from wpca_sym.exact.symbolic.rederived import has_symbols

    def guarded(value: "Expr") -> "Expr":
        is_long = any(root.poly.degree() > _MAX_TIDIED_DEGREE for root in value.atoms(CRootOf))
        return Guarded(value) if is_long and not is_symbolic(value) else value

    def tidy(value: "Expr") -> "Expr":
        value = to_sympy(value)
        if value.has(Guarded):
            return value if has_symbols(case) else Guarded(value)
        return value if is_symbolic(value) else simplest(value)

    model = Model(**{name: getattr(case, name) for name in PARAMETERS})
    prediction = engines.predict(model, getattr(case.weighting, "values", case.weighting), exact=True)
    result = _in_long_numbers(model, prediction, partial(_each, guarded), lambda x: to_sympy(as_exact(x)))
    return [tidy(value) for values in result.as_dict().values() for value in values]


def _in_long_numbers(
    model: Model, prediction: Prediction, read_output: Callable, read_input: Callable
) -> Denoising:
    """In arrays of balls or of SymPy expressions, whichever the two readers give."""
    _, p, v, signal = (_each(read_input, getattr(model, name)) for name in PARAMETERS)
    outputs = map(read_output, (prediction.component_recovery, prediction.alpha, prediction.beta))
    recovery, alpha, beta, signal = _by_group(*outputs, signal)
    # A ball around 1 − r would never prove that it is 0.
    missed = np.where(alpha == 0, 0, 1 - recovery)
    distances = beta - np.where(p == 0, 0, read_output(prediction.weights) * v)
    return _denoising(signal, v, recovery, missed, distances, beta)


def _denoising(
    signal: NDArray, noise: NDArray, recovery: NDArray, missed: NDArray, distances: NDArray, beta: Number = 1
) -> Denoising:
    is_recovered = ~(recovery == 0)  # for a ball, != would need a proof
    best = np.where(is_recovered, shrinkage(signal, recovery, noise), 0)
    return Denoising(
        best,
        np.where(is_recovered, fitted_shrinkage(best, distances, beta), 0),
        np.where(is_recovered, error(signal, best, noise, missed), signal),
    )


def _by_group(*values: ArrayLike) -> list[NDArray]:
    return [np.asarray(value)[..., None] for value in values]


def _each(function: Callable, values: ArrayLike) -> NDArray:
    array = np.asarray(values)
    return np.fromiter(map(function, array.flat), dtype=object, count=array.size).reshape(array.shape)
