"""Check a function against itself, through laws that hold whatever the true values are."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from wpca_sym.results import OUTPUTS
from wpca_sym.testing.batches import GROUPED_INPUTS, Batch
from wpca_sym.testing.builders import sample_regions
from wpca_sym.testing.calls import Fault, Function, call, format_call, read_function
from wpca_sym.testing.options import DEFAULT_TOLERANCE, read_bounds, read_names, read_tolerance
from wpca_sym.testing.reference import FLAG, RECOVERIES, RESULTS
from wpca_sym.testing.shrinking import shrink
from wpca_sym.weights import OPTIMAL

_SCALED = ("alpha", "beta", "eigenvalue")
_UNIT = 1024


class _Variant(NamedTuple):
    """A changed case, and what its results must be beside those of the original."""

    law: str
    batch: Batch
    scale: float = 1
    equal: tuple[str, ...] = RESULTS
    no_less: tuple[str, ...] = ()


def _scaling(case: Batch) -> Iterator[_Variant]:
    law = "Scaling the {} must scale alpha, beta and the eigenvalue, and change nothing else."
    yield _Variant(law.format("weights"), case._replace(weights=case.weights / _UNIT), 1 / _UNIT)
    variances = {name: getattr(case, name) * _UNIT for name in ("noise_variances", "signal_variance")}
    yield _Variant(law.format("variances"), case._replace(**variances), _UNIT)


def _permuting(case: Batch) -> Iterator[_Variant]:
    if case.groups > 1:
        yield _Variant(
            "The order of the groups must not matter.", _regrouped(case, np.roll(range(case.groups), 1))
        )


def _splitting(case: Batch) -> Iterator[_Variant]:
    top = int(np.argmax(case.weights * case.noise_variances * (case.proportions > 0)))
    split = _regrouped(case, [*range(case.groups), top])
    split.proportions[0, [top, -1]] *= [0.25, 0.75]
    yield _Variant("Splitting a group in two must change nothing.", split)


def _monotonicity(case: Batch) -> Iterator[_Variant]:
    rising = ("beta", "component_recovery", "eigenvalue", FLAG)
    for factor in (1.001, 3):
        stronger = case._replace(signal_variance=factor * case.signal_variance)
        yield _Variant(
            "A stronger signal must keep alpha, and lower nothing.", stronger, 1, ("alpha",), rising
        )


def _optimality(case: Batch) -> Iterator[_Variant]:
    proportions, variances = case.proportions[0].tolist(), case.noise_variances[0].tolist()
    weights = np.array([OPTIMAL.in_exact_numbers(proportions, variances, case.signal_variance.item())], float)
    optimal = case._replace(weights=weights / weights.max())
    yield _Variant("The optimal weights must never lose.", optimal, 1, (), ("component_recovery", FLAG))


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
    invariants: str | Iterable[str] = INVARIANTS,
    regions: str | Iterable[str] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    seed: int = 0,
    cases_per_region: int = 50,
    progress: Callable[[int, int], None] | None = None,
    **bounds: Any,
) -> None:
    """Raise AssertionError, with two small calls that disagree, if the function breaks a law of the theory.

    No reference value is used. `invariants` names one or more of `INVARIANTS`, and the other arguments
    are those of `check_implementation`. The tolerance is absolute for the recoveries. The changed cases
    keep to a bound on `groups`, but may leave the other bounds.
    """
    __tracebackhide__ = True
    function, tolerance = read_function(function), read_tolerance(tolerance)
    names = read_names("invariant", invariants, INVARIANTS)
    most_groups = read_bounds("groups", bounds["groups"])[1] if bounds.get("groups") is not None else np.inf

    def breach(case: Batch) -> str | None:
        variants = (variant for name in names for variant in _LAWS[name](case))
        return _breach(
            function, case, (each for each in variants if each.batch.groups <= most_groups), tolerance
        )

    for builder, choices in sample_regions(regions, bounds, cases_per_region, seed, progress):
        batch = builder.build(choices)
        for row in range(batch.rows):
            if message := breach(batch.take([row])):
                raise AssertionError(shrink(builder, choices, row, message, breach))


def _breach(function: Function, case: Batch, variants: Iterable[_Variant], tolerance: float) -> str | None:
    def results(batch: Batch) -> dict[str, Any]:
        try:
            found = call(function, batch)
            for name in (name for name in RESULTS if name in found and not np.isfinite(found[name])):
                raise Fault(f"returned {found[name]} for {name}")
        except Fault as fault:
            raise Fault(
                f"This call fails:\n\n{format_call(function, batch.arguments(0))}\n\n{fault}"
            ) from None
        return found

    try:
        original = results(case)
        for variant in variants:
            changed = results(variant.batch)
            for name in (
                name for name in variant.equal + variant.no_less if name in original and name in changed
            ):
                value = changed[name] / (variant.scale if name in _SCALED else 1)
                if _agrees(variant, name, value, [original[name]], tolerance):
                    continue
                # Rounding can move a case across the threshold, so also accept a slightly different signal.
                signals = (case.signal_variance * (1 + side * tolerance) for side in (-1, 1))
                nearby = [results(case._replace(signal_variance=signal)).get(name, 0) for signal in signals]
                if not _agrees(variant, name, value, [original[name], *nearby], tolerance):
                    first = _shown(function, case, name, original[name])
                    return (
                        f"{variant.law}\n\n{first}\n\n{_shown(function, variant.batch, name, changed[name])}"
                    )
    except Fault as fault:
        return str(fault)
    return None


def _agrees(variant: _Variant, name: str, value: float, originals: list[float], tolerance: float) -> bool:
    slack = 2 * tolerance * (1 if name in RECOVERIES else abs(value)) * (name in OUTPUTS)
    return value >= min(originals) - slack and (name in variant.no_less or value <= max(originals) + slack)


def _shown(function: Function, case: Batch, name: str, value: float) -> str:
    return f"{format_call(function, case.arguments(0))}  # {name} = {bool(value) if name == FLAG else value}"


def _regrouped(case: Batch, groups: Any) -> Batch:
    return case._replace(**{name: getattr(case, name)[:, groups] for name in GROUPED_INPUTS})
