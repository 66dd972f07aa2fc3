"""Take a batch apart into single cases in exact numbers, for the engines that work on one at a time."""

from collections.abc import Callable, Iterator
from dataclasses import fields
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from wpca_sym import formulas
from wpca_sym._support.scalars import as_exact
from wpca_sym.model import Model
from wpca_sym.results import Result
from wpca_sym.weights import read_weights, relative_weights

ResultType = TypeVar("ResultType", bound=Result)


class Case(NamedTuple):
    """One valid set of parameters, as Fractions or SymPy expressions."""

    samples_per_dimension: Any
    proportions: list[Any]
    noise_variances: list[Any]
    signal_variance: Any
    weights: list[Any]
    normalise: bool = False
    """Whether the weights still have to be divided by W = Σ p w. Engines do that last, since W is long."""
    optimal: bool = False
    """Whether the weights are the optimal ones, which would change if the signal variance did."""

    def weighted_groups(self) -> list[tuple[Any, Any, Any]]:
        """The proportion, noise variance and weight of each group that has a pole."""
        groups = zip(self.proportions, self.noise_variances, self.weights, strict=True)
        return [(p, v, w) for p, v, w in groups if p != 0 and w != 0]

    def has_noise(self) -> bool:
        """Whether any noise has weight."""
        return any(v != 0 for _, v, _ in self.weighted_groups())

    def with_unit_signal(self) -> "Case":
        """The same weights and noise, with λ = 1."""
        return self._replace(signal_variance=Fraction(1))

    def optimal_detectability(self, convert: Callable[[Any], Any]) -> Any:
        """c Σ p/v². Optimal weights recover the signals whose λ² exceeds its reciprocal. It needs v > 0."""
        groups = zip(self.proportions, self.noise_variances, strict=True)
        values = (convert(p) * formulas.sample_value(convert(v), 0) for p, v in groups if p != 0)
        return convert(self.samples_per_dimension) * sum(values)

    def terms(self, convert: Callable[[Any], Any]) -> list[formulas.Term]:
        """The terms of A, B and C, in the number type that `convert` returns."""
        samples, signal = convert(self.samples_per_dimension), convert(self.signal_variance)
        return [
            formulas.term(samples, convert(p), convert(v), signal, convert(w))
            for p, v, w in self.weighted_groups()
        ]


def split(model: Model, weights: Any) -> tuple[tuple[int, ...], Iterator[Case]]:
    """The batch shape, and the cases in row-major order."""
    weights, shape = read_weights(model, weights)
    return shape, (_case(model, weights, shape, row) for row in (np.ndindex(shape) if shape else [()]))


def single_case(model: Model, weights: Any) -> Case:
    """The one case of a model that is not a batch."""
    shape, cases = split(model, weights)
    if shape:
        raise ValueError(f"this takes one set of parameters, not a batch of shape {shape}")
    return next(cases)


def map_cases(
    solve: Callable[[Case], ResultType], kind: type[ResultType], model: Model, weights: Any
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


def _case(model: Model, weights: str | NDArray[Any], shape: tuple[int, ...], row: tuple[int, ...]) -> Case:
    def one(numbers: Any) -> Any:
        return as_exact(np.broadcast_to(numbers, shape)[row] if shape else numbers)

    def each_group(array: NDArray[Any]) -> list[Any]:
        return list(map(as_exact, np.broadcast_to(array, (*shape, model.groups))[row] if shape else array))

    proportions, variances = each_group(model.proportions), each_group(model.noise_variances)
    signal = one(model.signal_variance)
    return Case(
        one(model.samples_per_dimension),
        proportions,
        variances,
        signal,
        relative_weights(weights, proportions, variances, signal)
        if isinstance(weights, str)
        else each_group(weights),
        normalise=isinstance(weights, str),
        optimal=isinstance(weights, str) and weights == "optimal",
    )
