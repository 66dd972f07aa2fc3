"""Check a function against itself, through laws that hold whatever the true values are."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wpca_sym.results import ALL_OUTPUTS, RECOVERIES
from wpca_sym.testing.harness.calls import Fault, Function, check_callable, format_call, read_finite
from wpca_sym.testing.harness.loop import Problems, shrink
from wpca_sym.testing.harness.options import Names, Progress, read_names, read_tolerance
from wpca_sym.testing.inputs.batches import FLOAT64, GROUPED_INPUTS, Batch
from wpca_sym.testing.inputs.builders import SHRINKING, Bounds, read_regions, sample_regions
from wpca_sym.testing.limits.answers import fields_for
from wpca_sym.testing.limits.reference import FLAG, RESULTS
from wpca_sym.weights import OPTIMAL

_Results = Callable[[Batch], dict[str, float]]

_UNIT = 1024
_OF_NOISE = tuple(name for name, output in ALL_OUTPUTS.items() if output.is_of_noise)


class _Variant(NamedTuple):
    """A changed case, and what its results must be beside those of the original."""

    law: str
    batch: Batch
    equal: tuple[str, ...] = RESULTS
    no_less: tuple[str, ...] = ()
    scaled: str = ""
    """The inputs that were multiplied by _UNIT: "weights" or "variances"."""


def _scaling(case: Batch) -> Iterator[_Variant]:
    for scaled, names in (("weights", ["weights"]), ("variances", ["noise_variances", "signal_variance"])):
        outputs = ", ".join(name for name, output in ALL_OUTPUTS.items() if scaled in output.scales_with)
        changed = case.replace(**{name: getattr(case, name) * _UNIT for name in names})
        yield _Variant(f"Scaling the {scaled} must scale only {outputs}.", changed, scaled=scaled)


def _permuting(case: Batch) -> Iterator[_Variant]:
    if case.groups > 1:
        rotated = _regrouped(case, [-1, *range(case.groups - 1)])
        yield _Variant("The order of the groups must not matter.", rotated)


def _splitting(case: Batch) -> Iterator[_Variant]:
    top = int(np.argmax(case.weights * case.noise_variances * (case.proportions > 0)))
    split = _regrouped(case, [*range(case.groups), top])
    split.proportions[0, [top, -1]] *= [0.25, 0.75]
    yield _Variant("Splitting a group in two must change nothing.", split)


def _monotonicity(case: Batch) -> Iterator[_Variant]:
    rising = ("beta", "component_recovery", "eigenvalue", FLAG)
    for factor in (1.001, 3):
        stronger = case.replace(signal_variance=factor * case.signal_variance)
        yield _Variant("A stronger signal must keep alpha, and lower nothing.", stronger, _OF_NOISE, rising)


def _optimality(case: Batch) -> Iterator[_Variant]:
    weights = OPTIMAL.in_floats(case.proportions, case.noise_variances, case.signal_variance[:, 0])
    optimal = case.replace(weights=weights / weights.max())
    yield _Variant("The optimal weights must never lose.", optimal, (), ("component_recovery", FLAG))


_LAWS = {
    "scaling": _scaling,
    "permuting": _permuting,
    "splitting": _splitting,
    "monotonicity": _monotonicity,
    "optimality": _optimality,
}
INVARIANTS = tuple(_LAWS)
"""The names of the laws that `check_invariants` knows."""


def check_invariants(
    function: Function,
    *,
    invariants: Names = INVARIANTS,
    regions: Names = None,
    tolerance: float | None = None,
    seed: int = 0,
    cases_per_region: int = 50,
    progress: Progress = None,
    **bounds: Bounds,
) -> None:
    """Raise AssertionError, with two small calls that disagree, if the function breaks a law of the theory.

    No reference value is used. `invariants` names one or more of `INVARIANTS`, and the other arguments
    are those of `check_implementation`, for given weights in float64. The tolerance is absolute for the
    recoveries. The changed cases keep to a bound on `groups`, but may leave the other bounds.

    >>> def top_pole(*, weights, noise_variances, **others):
    ...     return {"beta": max(weights * noise_variances)}
    >>> check_invariants(top_pole, regions="no_signal")
    """
    __tracebackhide__ = True
    check_callable(function)
    names, builders = read_names("invariant", invariants, INVARIANTS), read_regions(regions, bounds)
    allowed = read_tolerance(tolerance, FLOAT64)
    if builders[0].options.weighting:
        raise ValueError("weights: the laws are about given weights; check_implementation takes a weighting")
    most_groups = np.inf if bounds.get("groups") is None else builders[0].groups[1]
    fields: list[str] = []

    def results(case: Batch) -> dict[str, float]:
        try:
            return read_finite(fields_for(function, case), RESULTS, fields)
        except Fault as fault:
            shown = format_call(function, case.arguments(0))
            raise Fault(f"This call fails:\n\n{shown}\n\n{fault}") from None

    def problems_of(case: Batch) -> Problems:
        variants = (each for name in names for each in _LAWS[name](case) if each.batch.groups <= most_groups)
        try:
            _compare(function, results, case, variants, allowed)
        except Fault as fault:
            return {"law": str(fault)}
        return {}

    for choices in sample_regions(builders, cases_per_region, seed, progress):
        batch = choices.build()
        for row in range(batch.rows):
            if problems := problems_of(batch.take([row])):
                _, problems = shrink(choices.only(row), problems, SHRINKING, lambda x: problems_of(x.build()))
                raise AssertionError(problems["law"])


def _compare(
    function: Function, results: _Results, case: Batch, variants: Iterable[_Variant], tolerance: float
) -> None:
    """Raise a Fault with the law and both calls, at the first variant whose results break its law."""
    original = results(case)
    for variant in variants:
        changed = results(variant.batch)
        for name in (name for name in variant.equal + variant.no_less if name in original):
            is_scaled = name != FLAG and variant.scaled in ALL_OUTPUTS[name].scales_with
            value = changed[name] / (_UNIT if is_scaled else 1)
            if _agrees(variant, name, value, [original[name]], tolerance):
                continue
            # Rounding can move a case across the threshold, so also accept a slightly different signal.
            signals = (case.signal_variance * (1 + side * tolerance) for side in (-1, 1))
            nearby = [results(case.replace(signal_variance=signal))[name] for signal in signals]
            if not _agrees(variant, name, value, [original[name], *nearby], tolerance):
                first = _shown(function, case, name, original[name])
                second = _shown(function, variant.batch, name, changed[name])
                raise Fault(f"{variant.law}\n\n{first}\n\n{second}")


def _agrees(variant: _Variant, name: str, value: float, originals: list[float], tolerance: float) -> bool:
    slack = 2 * tolerance * (1 if name in RECOVERIES else abs(value)) * (name != FLAG)
    return value >= min(originals) - slack and (name in variant.no_less or value <= max(originals) + slack)


def _shown(function: Function, case: Batch, name: str, value: float) -> str:
    return f"{format_call(function, case.arguments(0))}  # {name} = {bool(value) if name == FLAG else value}"


def _regrouped(case: Batch, groups: list[int]) -> Batch:
    return case.replace(**{name: getattr(case, name)[:, groups] for name in GROUPED_INPUTS})
