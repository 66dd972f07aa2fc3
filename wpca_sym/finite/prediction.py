"""Answer for each component by formula where that holds, and else from the simulator."""

from typing import Any

import numpy as np

from wpca_sym import engines
from wpca_sym._support.arrays import read_numbers
from wpca_sym._support.scalars import Scalar, as_exact, is_symbolic, read_choice, read_whole
from wpca_sym.cases import split
from wpca_sym.finite import simulated
from wpca_sym.finite.floats import Breakdown, by_formula
from wpca_sym.finite.hidden import below_threshold, taken_over
from wpca_sym.finite.result import Answer, FinitePrediction
from wpca_sym.finite.simulated import GAUSSIANS, CannotSimulate
from wpca_sym.model import PARAMETERS, Model, check_model
from wpca_sym.simulation.design import MAX_SIZE, read_sweep
from wpca_sym.weights import Weighting, Weights

MAX_COMPONENTS = 1000


def predict(
    model: Model,
    weights: Weights,
    *,
    dimension: Scalar,
    distribution: str = "gaussian",
    digits: int | None = None,
    exact: bool = False,
) -> FinitePrediction:
    """The mean and the spread of the recovery and the eigenvalue, over data sets of this dimension.

    Formulas of order 1/n answer where they hold. Near the threshold, for close signal variances and for
    small data, the simulator answers instead, and the result's `simulated` says so.

    Args:
        model: one set of parameters, whose `signal_variance` lists the components.
        weights: as for `simulate`. A 2-D array, or a list with names in it, is a sweep.
        dimension: d, up to 1e18. With `exact` it may be a symbol, as may the model's entries.
        distribution: "gaussian" or "complex_gaussian".
        digits: give the formulas' values to this many proven digits.
        exact: give them as SymPy expressions.

    Raises:
        ValueError: if the formulas do not hold, and either digits or exact values were asked for or the
            simulation would take more than about half a minute.

    >>> model = Model(
    ...     samples_per_dimension=1, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=[25, 16]
    ... )
    >>> at = predict(model, "optimal", dimension=1000)
    >>> at.component_recovery.round(3), at.component_recovery_std.round(3), at.quantile(0.05).round(3)
    (array([0.892, 0.836]), array([0.014, 0.017]), array([0.864, 0.807]))
    """
    engines.check_precision(digits, exact)
    parts = read_parts(distribution)
    model = read_model(model, exact=exact)
    components = np.size(model.signal_variance)
    size: Any = dimension if exact and is_symbolic(dimension) else read_dimension(dimension, components)
    model = model.resized(dimension=size)
    weightings, sweep = read_sweep(model, weights)
    shape = (*sweep, components)
    if exact or digits is not None:
        if model.noise_distribution is not None:
            raise ValueError(
                "the scatter of a distribution's variances is in floats: leave out digits and exact"
            )
        if digits is not None:
            from wpca_sym.precise import MAX_DIGITS

            digits = read_whole(digits, "digits", 1, MAX_DIGITS)
        answers = [entry for row in weightings for entry in _proven(model, row, size, parts, digits)]
        result = FinitePrediction.of(answers, shape, object)
        return result.showing(digits) if digits else result
    answers = []
    for weighting in weightings:
        entries = {place: by_formula(model, weighting, size, parts, place) for place in range(components)}
        if breakdowns := {place: entry for place, entry in entries.items() if isinstance(entry, Breakdown)}:
            try:
                found = _from_simulator(model, weighting, size, distribution, breakdowns)
            except CannotSimulate:
                hidden = below_threshold if model.noise_distribution is None else taken_over
                if len(breakdowns) > 1 or not (
                    edge := hidden(model, weighting, size, parts, min(breakdowns))
                ):
                    raise
                found = [edge]
            entries.update(zip(breakdowns, found, strict=True))
        answers += [entry for entry in entries.values() if isinstance(entry, Answer)]
    return FinitePrediction.of(answers, shape, float)


def _from_simulator(
    model: Model,
    weighting: Weighting,
    dimension: Any,
    distribution: str,
    breakdowns: dict[int, Breakdown],
) -> list[Answer]:
    """Answers for the components at these places."""
    place, breakdown = next(iter(breakdowns.items()))
    if len(breakdowns) == 1:
        weighting = simulated.own_weights(model, weighting, place)
    reason = explain(model, place, breakdown, dimension)
    run = simulated.run(model, weighting, dimension, distribution, reason)
    return [simulated.answer_from(run, place) for place in breakdowns]


def read_parts(distribution: str) -> int:
    complaint = "has no formulas at a finite size; use {}, or simulate"
    return GAUSSIANS[read_choice(distribution, "distribution", GAUSSIANS, complaint)]


def read_dimension(dimension: Scalar, components: int) -> int:
    whole = read_whole(dimension, "dimension", 1, MAX_SIZE)
    if components > whole:
        raise ValueError(
            f"signal_variance lists {components:,} components, more than the dimension {whole:,}"
        )
    return whole


def read_model(model: Model, *, exact: bool = False) -> Model:
    """The model of one data set."""
    check_model(model)
    ratio, proportions, variances, _ = (
        (getattr(model, name) for name in PARAMETERS) if exact else model.floats()
    )
    if np.ndim(ratio) or max(proportions.ndim, variances.ndim, len(model.shape)) > 1:
        raise ValueError("this takes one model, not a batch: only signal_variance may be a list")
    if not 1 <= (components := np.size(model.signal_variance)) <= MAX_COMPONENTS:
        raise ValueError(
            f"signal_variance must list from 1 to {MAX_COMPONENTS:,} components, not {components:,}"
        )
    return model.as_printed()


def explain(model: Model, place: int, breakdown: Breakdown, dimension: int) -> str:
    ratio, _, _, signals = model.floats()
    samples = round(float(ratio) * dimension)
    return (
        f"the formulas do not hold for {samples:,} samples of dimension {dimension:,}: "
        f"the component of variance {signals.flat[place]:.6g} is {breakdown.reason}"
    )


def checked_formula(model: Model, weighting: Weighting, dimension: int, parts: int, place: int) -> Answer:
    if isinstance(entry := by_formula(model, weighting, dimension, parts, place), Breakdown):
        breakdown = explain(model, place, entry, dimension)
        raise CannotSimulate(
            f"{breakdown}. Only floats can come from simulate, so leave out digits and exact"
        )
    return entry


def _proven(
    model: Model, weighting: Weighting, dimension: Any, parts: int, digits: int | None
) -> list[Answer]:
    from wpca_sym.finite import proven

    given = [*(getattr(model, name) for name in PARAMETERS), getattr(weighting, "values", 1), dimension]
    has_symbols = not digits and any(is_symbolic(number) for entry in given for number in np.ravel(entry))
    cases = list(split(model, weighting)[1])
    signals = [case.signal_variance for case in cases]
    laws: list[Any] = [None] * len(cases)
    if has_symbols:
        dimension = as_exact(read_numbers(dimension, "dimension"))
        if 0 in signals or len(set(signals)) < len(signals):
            raise CannotSimulate(
                "the formulas need signal variances that are positive and differ; use simulate"
            )
    else:
        laws = [checked_formula(model, weighting, dimension, parts, k).quantiles for k in range(len(cases))]
    answers = []
    for place, (case, law) in enumerate(zip(cases, laws, strict=True)):
        arguments = case, signals[:place] + signals[place + 1 :], dimension, parts
        numbers = proven.in_digits(*arguments, digits) if digits else proven.exactly(*arguments)
        recovery, recovery_std, eigenvalue, eigenvalue_std, *leaks = numbers
        overlaps = [*leaks[:place], recovery, *leaks[place:]]
        answers.append(Answer(recovery, recovery_std, eigenvalue, eigenvalue_std, overlaps, 0, law))
    return answers
