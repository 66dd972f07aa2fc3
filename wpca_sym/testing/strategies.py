"""Hypothesis strategies for models, weights and whole cases."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st

from wpca_sym.model import Model
from wpca_sym.testing.batches import Batch
from wpca_sym.testing.builders import Builder, Choices, read_regions
from wpca_sym.testing.draws import Draw
from wpca_sym.testing.options import read_bounds
from wpca_sym.weights import WEIGHTINGS


@dataclass(frozen=True)
class DrawnCase:
    """One set of parameters, with one weight for each group, and the name of the region that it is from."""

    model: Model
    weights: tuple[Any, ...]
    region: str

    def arguments(self) -> dict[str, Any]:
        """The keyword arguments of a function under test: floats and new 1-D float arrays."""
        return self._floats().arguments(0)

    def binary(self) -> "DrawnCase":
        """The case that those floats hold, in Fractions. `exact` and `precise` read a float as a decimal."""
        return _drawn_case(self._floats().binary(), self.region)

    def _floats(self) -> Batch:
        parameters = (*self.model.floats(), self.weights)
        return Batch._make(np.array(values, dtype=np.float64, ndmin=2) for values in parameters)


def cases(
    regions: str | Iterable[str] | None = None, *, rational: bool = False, **bounds: Any
) -> st.SearchStrategy[DrawnCase]:
    """Models with weights. They shrink to the first region, to few groups, and to round numbers near 1.

    Args:
        regions: one or more of `REGIONS`. The default is every region that can keep to the bounds.
        rational: give Fractions instead of floats.
        bounds: a pair (lowest, highest), or one value, for any of `groups`, `samples_per_dimension`,
            `noise_variances`, `signal_variance` and `weights`. It replaces the region's own range.
            The zeros that define a region stay.
    """
    return st.one_of([_region_cases(builder) for builder in read_regions(regions, bounds, rational=rational)])


def models(
    regions: str | Iterable[str] | None = None, *, rational: bool = False, **bounds: Any
) -> st.SearchStrategy[Model]:
    """The models of `cases`, with the same options. Use `cases` for a region that depends on the weights."""
    return cases(regions, rational=rational, **bounds).map(lambda case: case.model)


def weights(
    model: Model, *, rational: bool = False, named: bool = False, bounds: Any = (1e-6, 1e6)
) -> st.SearchStrategy[Any]:
    """Positive weights for a model, one for each group. They shrink to ones.

    Args:
        model: the model to be weighted.
        rational: give Fractions instead of floats.
        named: also give the names of weightings.
        bounds: the lowest and the highest weight.
    """
    numeric = _weights(model.groups, rational, read_bounds("weights", bounds))
    return numeric | st.sampled_from(WEIGHTINGS) if named else numeric


def _region_cases(builder: Builder) -> st.SearchStrategy[DrawnCase]:
    def integers(ranges: list[tuple[int, int]]) -> st.SearchStrategy[tuple[int, ...]]:
        return st.tuples(*(st.integers(low, high) for low, high in ranges))

    fewest, most = builder.groups
    groups = st.lists(integers(builder.grouped_ranges), min_size=fewest, max_size=most)
    shared = integers(builder.shared_ranges)

    # With `map`, Hypothesis would report a failure by these integers, and not by the case.
    @st.composite
    def region_cases(draw: st.DrawFn) -> DrawnCase:
        grouped = np.array([draw(groups)])
        return _drawn_case(builder.build(Choices(np.array([draw(shared)]), grouped)), builder.region)

    return region_cases()


@st.composite
def _weights(draw: st.DrawFn, groups: int, rational: bool, bounds: tuple[Any, Any]) -> tuple[Any, ...]:
    numbers = Draw(lambda low, high, _: np.array([[draw(st.integers(low, high))]]), 1, rational)
    return tuple(numbers.number(*bounds).item() for _ in range(groups))


def _drawn_case(batch: Batch, region: str) -> DrawnCase:
    arguments = batch.arguments(0)
    group_weights = tuple(arguments.pop("weights").tolist())
    return DrawnCase(Model(**arguments), group_weights, region)
