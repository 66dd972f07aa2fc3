"""Take a batch apart into single cases in exact numbers, for the engines that work on one at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Rational
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from wpca_sym import formulas
from wpca_sym._support.display import Result
from wpca_sym._support.scalars import as_exact
from wpca_sym.model import Model
from wpca_sym.weights import OPTIMAL, Given, Weighting, Weights, read_weights

ResultType = TypeVar("ResultType", bound=Result)


@dataclass(frozen=True)
class Case:
    """One valid set of parameters, as Fractions or SymPy expressions. Its weights follow its weighting."""

    samples_per_dimension: Any
    proportions: tuple[Any, ...]
    noise_variances: tuple[Any, ...]
    signal_variance: Any
    weighting: Weighting

    @cached_property
    def weights(self) -> list[Any]:
        """They still have to be multiplied by `weight_scale`."""
        return self.weighting.in_exact_numbers(self.proportions, self.noise_variances, self.signal_variance)

    @property
    def is_optimal(self) -> bool:
        """Whether the theorems about optimal weights apply."""
        return self.weighting == OPTIMAL

    @property
    def is_rational(self) -> bool:
        numbers = (self.samples_per_dimension, *self.proportions, *self.noise_variances, self.signal_variance)
        return all(isinstance(number, Rational) for number in (*numbers, *self.weights))

    def replace(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def with_weights(self, weights: Any) -> Self:
        """The same parameters, with weights that follow none of them."""
        return replace(self, weighting=Given(tuple(weights)))

    def weighted_groups(self) -> list[tuple[Any, Any, Any]]:
        """The proportion, noise variance and weight of each group that has a pole."""
        groups = zip(self.proportions, self.noise_variances, self.weights, strict=True)
        if not (weighted := [(p, v, w) for p, v, w in groups if p != 0 and w != 0]):
            raise ValueError("weights: there is no weight on any non-empty group")
        return weighted

    def weight_scale(self, convert: Callable[[Any], Any]) -> Any:
        """1/W for a weighting that is scaled, and else 1, in the number type that `convert` returns."""
        if not self.weighting.is_scaled:
            return convert(1)
        return 1 / sum(convert(p * w) for p, _, w in self.weighted_groups())

    def has_noise(self) -> bool:
        """Whether any noise has weight."""
        return any(v != 0 for _, v, _ in self.weighted_groups())

    def optimal_detectability(self, convert: Callable[[Any], Any]) -> Any:
        """c Σ p/v². Optimal weights recover the signals whose λ² exceeds its reciprocal. It needs v > 0."""
        groups = zip(self.proportions, self.noise_variances, strict=True)
        values = (convert(p) * formulas.sample_value(convert(v), 0) for p, v in groups if p != 0)
        return convert(self.samples_per_dimension) * sum(values)

    def terms(self, convert: Callable[[Any], Any], *, unit_signal: bool = False) -> list[formulas.Term]:
        """The terms of A, B and C. With `unit_signal` they are those for the same weights and λ = 1."""
        samples, signal = (
            convert(self.samples_per_dimension),
            convert(1 if unit_signal else self.signal_variance),
        )
        return [
            formulas.term(samples, convert(p), convert(v), signal, convert(w))
            for p, v, w in self.weighted_groups()
        ]


def split(model: Model, weights: Weights) -> tuple[tuple[int, ...], Iterator[Case]]:
    """The batch shape, and the cases in row-major order."""
    weighting, shape = read_weights(model, weights)
    rows = np.ndindex(shape) if shape else [()]
    return shape, (case_at(model, weighting, shape, row) for row in rows)


def single_case(model: Model, weights: Weights) -> Case:
    """The one case of a model that is not a batch."""
    shape, cases = split(model, weights)
    if shape:
        raise ValueError(f"this takes one set of parameters, not a batch of shape {shape}")
    return next(cases)


def case_at(model: Model, weighting: Weighting, shape: tuple[int, ...], row: tuple[int, ...]) -> Case:
    """One row of a batch, given what `read_weights` returns."""

    def one(numbers: Any) -> Any:
        return as_exact(np.broadcast_to(numbers, shape)[row] if shape else numbers)

    def each_group(array: NDArray[Any]) -> tuple[Any, ...]:
        return tuple(map(as_exact, np.broadcast_to(array, (*shape, model.groups))[row] if shape else array))

    return Case(
        one(model.samples_per_dimension),
        each_group(model.proportions),
        each_group(model.noise_variances),
        one(model.signal_variance),
        Given(each_group(weighting.values)) if isinstance(weighting, Given) else weighting,
    )


def map_cases(
    solve: Callable[[Case], ResultType], kind: type[ResultType], model: Model, weights: Weights
) -> ResultType:
    """Solve each case. A batch gives object arrays, and a bool array for conditions that are decided."""
    shape, cases = split(model, weights)
    if not shape:
        return solve(next(cases))
    stacked = {
        field.name: np.empty((*shape, model.groups) if field.name == "weights" else shape, dtype=object)
        for field in fields(kind)
    }
    for row, case in zip(np.ndindex(shape), cases, strict=True):
        for name, value in solve(case).as_dict().items():
            stacked[name][row] = value
    if "above_threshold" in stacked and all(type(flag) is bool for flag in stacked["above_threshold"].flat):
        stacked["above_threshold"] = stacked["above_threshold"].astype(bool)
    return kind(**stacked)


def object_array(values: list[Any]) -> NDArray[Any]:
    return np.fromiter(values, dtype=object, count=len(values))
