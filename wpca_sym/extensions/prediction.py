"""Predict the recovery of a study, in floats, to proven digits or exactly.

1. Find the weights of the user's own samples.
2. Set the gaps to 0, and whiten the columns if that was asked for.
3. Solve what is left: by `reduction` to the paper's model if it can be, and else by the `nested` equations.
4. Undo the whitening, and scale named weights to Σ p w = 1.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from flint import arb

from wpca_sym import engines, formulas
from wpca_sym._algebra.balls import bits_for, precision, to_mpf
from wpca_sym._support.arrays import Numbers, refuse_symbols
from wpca_sym._support.display import Result
from wpca_sym._support.scalars import read_whole
from wpca_sym.extensions import nested, reduction
from wpca_sym.extensions.nested import Limits, to_balls
from wpca_sym.extensions.study import Extension, Study, read_extension, rows_of
from wpca_sym.model import Model
from wpca_sym.results import Value
from wpca_sym.weights import Weights

MAX_DIGITS = 100_000
_FLOAT_DIGITS = 17
_MAX_FLOAT_DISTORTION = 1e6  # it multiplies the rounding error of a whitened recovery


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Result):
    """The limits of weighted PCA for one component. In a batch every field is an array.

    Attributes:
        component_recovery: the squared cosine between the true component and its estimate, in the columns'
            own units.
        eigenvalue: the component's eigenvalue of the weighted covariance that is fitted. That has 0 in each
            gap, and whitened columns if `whiten` is True.
        bulk_edge: the largest eigenvalue of that covariance that noise alone produces.
        above_threshold: whether the eigenvalue exceeds the edge. If not, the recovery is 0.
        weights: the weights of the samples, with groups along the last axis.
    """

    component_recovery: Value
    eigenvalue: Value
    bulk_edge: Value
    above_threshold: Value
    weights: Value


def predict(
    model: Model,
    weights: Weights,
    *,
    column_variances: Numbers | None = None,
    column_proportions: Numbers | None = None,
    column_shares: Numbers | None = None,
    whiten: bool = False,
    signal_gains: Numbers | None = None,
    observed: Numbers | None = None,
    digits: int | None = None,
    exact: bool = False,
) -> Prediction:
    """The recovery when noise differs by column, signal differs by group, or cells are missing.

    Groups of samples or of columns lie along the last axis of each argument, and all other axes broadcast.

    Args:
        model: the groups of samples.
        weights: a named weighting, a function of the noise variance, or one weight for each group. Names and
            functions see the model's own variances. "optimal" allows for the gains, the gaps and whitening.
            For uneven columns as they stand it is the paper's weighting, which need not be the best.
        column_variances: a factor on the noise variance for each column, or each group of columns. For
            noise that is correlated across columns, give the eigenvalues of its covariance.
        column_proportions: each such group's share of the columns. By default they are equal.
        column_shares: each such group's share of the component's squared length. By default they are the
            proportions, as for a component in general position.
        whiten: whether each column is divided by the root of its factor, and the component scaled back.
        signal_gains: a factor on the signal variance, for each group of samples or for all.
        observed: the share of the cells that are seen, for each group or for all. The others are missing at
            random, and are fitted as 0.
        digits: gives mpmath numbers with this many proven digits, in place of floats.
        exact: gives SymPy numbers or formulas. It refuses uneven columns unless they are whitened.

    >>> model = Model.from_counts(dimension=5, counts=[1, 4], noise_variances=[1, 4], signal_variance=16)
    >>> round(predict(model, [1, 0.25], column_variances=[0.25, 1.75]).component_recovery, 4)
    0.8038
    """
    engines.check_precision(digits, exact)
    model, weighting, shape = engines.read(model, weights)
    extension = read_extension(
        model, column_variances, column_proportions, column_shares, signal_gains, observed, whiten
    )
    shape, question = extension.shape(shape), (model, extension, weighting, bool(whiten))
    if exact:
        return _as_result(_exactly(Study.in_exact_numbers(*question)), shape)
    _refuse_symbols(model, extension)
    if digits is not None:
        digits = read_whole(digits, "digits", 1, MAX_DIGITS)
        balls = _in_balls(Study.in_exact_numbers(*question), shape, digits, for_floats=False)
        return _as_result(_in_mpmath(balls, bits_for(digits)), shape).showing(digits)

    with np.errstate(all="ignore"):
        values = _broadcast(_in_floats(Study.in_floats(*question), shape), shape)
    for row in map(tuple, np.argwhere(np.isnan(values.component_recovery))):
        study = Study.in_exact_numbers(*question, partial(rows_of, shape, row))
        for name, value in _in_balls(study, (), _FLOAT_DIGITS, for_floats=True).as_dict().items():
            getattr(values, name)[row] = value
    return _as_result(values, shape)


def _refuse_symbols(model: Model, extension: Extension) -> None:
    arguments = {"noise_variances": model.noise_variances, "signal_variance": model.signal_variance}
    for name, numbers in (arguments | extension._asdict()).items():
        refuse_symbols(numbers, name, "is symbolic, which needs exact=True")


def _in_floats(study: Study, shape: tuple[int, ...]) -> Prediction:
    """The recovery is NaN in the rows that floats cannot vouch for."""
    weights, fitted = study.weights(), study.as_fitted()
    if reduction.obstacle(fitted, weights):
        limits = nested.in_floats(fitted, weights, shape)
    else:
        limits = reduction.solve(fitted, weights)
    if study.whiten:
        is_sure = study.distortion[..., 0] < _MAX_FLOAT_DISTORTION
        limits = limits._replace(recovery=np.where(is_sure, limits.recovery, np.nan))
    return _finished(study, weights, limits, np.asarray)


def _in_balls(study: Study, shape: tuple[int, ...], digits: int, *, for_floats: bool) -> Prediction:
    weights, fitted = study.weights(), study.as_fitted()
    if study.whiten:  # undoing it can magnify an error by the distortion
        with precision(64):
            digits += math.ceil(np.max(np.log(to_balls(study.distortion)).astype(float), initial=0) / 2)
    if reduction.obstacle(fitted, weights):
        limits = nested.in_balls(fitted, weights, shape, bits_for(digits), for_floats=for_floats)
    else:
        limits = reduction.solve(fitted, weights, digits=digits + 5)
    with precision(bits_for(digits + 10)):
        numbers = (np.frompyfunc(arb, 1, 1)(value) for value in limits[:3])
        return _finished(study, weights, Limits._make([*numbers, limits.above_threshold]), to_balls)


def _exactly(study: Study) -> Prediction:
    from wpca_sym._algebra.conversion import to_sympy

    weights, fitted = study.weights(), study.as_fitted()
    if obstacle := reduction.obstacle(fitted, weights):
        raise ValueError(
            f"there is no exact result for {obstacle}: give digits for proven numbers, or call "
            "extensions.equations for the equations in symbols"
        )
    limits = reduction.solve(fitted, weights, exact=True)
    return _finished(study, weights, limits, np.frompyfunc(to_sympy, 1, 1))


def _finished(
    study: Study, weights: np.ndarray, limits: Limits, convert: Callable[[np.ndarray], np.ndarray]
) -> Prediction:
    """Step 4. `convert` turns the study's numbers into the kind that the limits have."""
    recovery, eigenvalue, edge, above = limits
    if study.whiten:
        recovery = formulas.unwhitened_recovery(recovery, convert(study.distortion)[..., 0])
    weights = convert(weights)
    if study.weighting.is_scaled:
        total = (convert(study.p) * weights).sum(axis=-1, keepdims=True)
        eigenvalue, edge, weights = eigenvalue / total[..., 0], edge / total[..., 0], weights / total
    return Prediction(recovery, eigenvalue, edge, above, weights)


def _broadcast(values: Prediction, shape: tuple[int, ...]) -> Prediction:
    """Each field as an array of its own, with the batch's shape."""
    arrays = (np.broadcast_to(value, shape).copy() for value in list(values.as_dict().values())[:-1])
    recovery, eigenvalue, edge, above = arrays
    weights = np.broadcast_to(values.weights, (*shape, values.weights.shape[-1])).copy()
    return Prediction(recovery, eigenvalue, edge, above, weights)


def _in_mpmath(balls: Prediction, bits: int) -> Prediction:
    convert = np.vectorize(partial(to_mpf, bits=bits), otypes=[object])
    numbers = {name: convert(value) for name, value in balls.as_dict().items() if name != "above_threshold"}
    return replace(balls, **numbers)


def _as_result(values: Prediction, shape: tuple[int, ...]) -> Prediction:
    """Outside a batch, only the weights stay an array."""
    fields = _broadcast(values, shape).as_dict()
    return Prediction(**{name: value if value.ndim else value.item() for name, value in fields.items()})
