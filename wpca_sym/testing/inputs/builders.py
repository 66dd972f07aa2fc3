"""Build a region's cases from integer choices, within the user's bounds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from wpca_sym._support.scalars import Scalar, as_exact, describe, read_scalar
from wpca_sym.testing.harness.loop import draw_cases
from wpca_sym.testing.harness.options import Names, Progress, read_dtype, read_names
from wpca_sym.testing.inputs.batches import BATCH_GROUPS, FLOAT64, Batch
from wpca_sym.testing.inputs.draws import Draw, ModelOptions, Range
from wpca_sym.testing.inputs.regions import BOUNDED, DEFINITIONS, REGIONS
from wpca_sym.weights import Weights, read_weighting

Bounds: TypeAlias = Scalar | tuple[Scalar, Scalar] | Weights | None
"""A pair (lowest, highest), or one value for both. `weights` also takes a weighting."""

DEFAULT_CASES = 200
MAX_GROUPS = 1000

Ranges = list[tuple[int, int]]


@dataclass(frozen=True)
class Builder:
    """One region, with the range of its group count."""

    region: str
    groups: tuple[int, int]
    options: ModelOptions

    @cached_property
    def ranges(self) -> tuple[Ranges, Ranges]:
        """Those of the shared integers that the region asks for, and those of each group's."""
        ranges: tuple[Ranges, Ranges] = [], []

        def record(low: int, high: int, grouped: bool) -> NDArray[np.int64]:
            ranges[grouped].append((low, high))
            return np.full((1, self.groups[0] if grouped else 1), low)

        DEFINITIONS[self.region].build(Draw(record, self.groups[0], self.options))
        return ranges

    def sample(self, cases: int, rng: np.random.Generator) -> Iterator["Choices"]:
        """Random choices for so many cases, spread evenly over the group counts, the fewest first."""

        def integers(ranges: Ranges, *shape: int) -> NDArray[np.int64]:
            lows, highs = np.transpose(ranges)
            return rng.integers(lows, highs, (*shape, len(ranges)), endpoint=True)

        counts, frequencies = np.unique(rng.integers(*self.groups, cases, endpoint=True), return_counts=True)
        for groups, total in zip(counts, frequencies, strict=True):
            for start in range(0, total, BATCH_GROUPS // groups):
                rows = min(total - start, BATCH_GROUPS // groups)
                yield Choices(self, integers(self.ranges[0], rows), integers(self.ranges[1], rows, groups))


@dataclass(frozen=True, eq=False)
class Choices:
    """The integers behind some cases. Each group has its own, so that shrinking can drop a group."""

    builder: Builder
    shared: NDArray[np.int64]
    """Shape (cases, choices)."""
    grouped: NDArray[np.int64]
    """Shape (cases, groups, choices)."""

    def build(self) -> Batch:
        shared, each_group = iter(self.shared.T[..., None]), iter(np.moveaxis(self.grouped, 2, 0))

        def replay(low: int, high: int, grouped: bool) -> NDArray[np.int64]:
            return next(each_group if grouped else shared)

        options = self.builder.options
        batch = DEFINITIONS[self.builder.region].build(Draw(replay, self.grouped.shape[1], options))
        return batch.held_in(options.dtype, options.weighting)

    def only(self, row: int) -> "Choices":
        return Choices(self.builder, self.shared[[row]], self.grouped[[row]])


def _plainer(case: Choices) -> Iterator[Choices]:
    """Without a group, or with a choice at its simplest."""
    groups = case.grouped.shape[1]
    if groups > case.builder.groups[0]:
        for group in reversed(range(groups)):
            yield replace(case, grouped=np.delete(case.grouped, group, axis=1))
    yield from _moved(case, halvings=range(1))


def _moved(case: Choices, halvings: range = range(1, 64)) -> Iterator[Choices]:
    """With a choice moved towards its simplest value: half the way, a quarter, and so on."""
    for part, ranges in zip(("shared", "grouped"), case.builder.ranges, strict=True):
        for index, value in np.ndenumerate(getattr(case, part)):
            low, high = ranges[index[-1]]
            way = min(max(0, low), high) - int(value)
            for step in filter(None, (int(way / 2**halving) for halving in halvings)):
                moved = getattr(case, part).copy()
                moved[index] += step
                yield replace(case, **{part: moved})


SHRINKING = (_plainer, _moved)
"""The stages that simplify one case."""


def read_regions(
    regions: Names, bounds: Mapping[str, Any], dtype: DTypeLike = FLOAT64, *, rational: bool = False
) -> list[Builder]:
    """Check the user's choice. With no regions named, take all that can keep to the bounds."""
    bounds, dtype = dict(bounds), read_dtype(dtype)
    if rational and dtype != FLOAT64:
        raise ValueError("rational cases have no dtype: give one of rational and dtype, not both")
    rule = bounds.get("weights")
    is_rule = callable(rule) or (isinstance(rule, str) and rule[:1].isalpha())
    weighting = read_weighting(bounds.pop("weights")) if is_rule else None
    ranges = {name: read_bounds(name, pair, dtype) for name, pair in bounds.items() if pair is not None}
    groups, builders = ranges.pop("groups", None), []
    for name in read_names("region", regions, REGIONS):
        region = DEFINITIONS[name]
        fewest, most = map(int, groups or region.groups)
        if most < region.least_groups:
            obstacle = f"needs at least {region.least_groups} groups"
        elif conflicts := [parameter for parameter in region.constructed if parameter in ranges]:
            obstacle = f"sets {conflicts[0]} itself, so it takes no bounds on that"
        elif weighting and region.needs_given_weights:
            obstacle = "sets weights itself, so it takes no weighting"
        else:
            options = ModelOptions(ranges, weighting, dtype, rational)
            builders.append(Builder(name, (max(fewest, region.least_groups), most), options))
            continue
        if regions is not None:
            raise ValueError(f"the region {name} {obstacle}")
    return builders


def read_bounds(name: str, pair: Any, dtype: np.dtype[np.floating] = FLOAT64) -> Range:
    """A pair (lowest, highest), or one number for both."""
    if name not in (*BOUNDED, "groups"):
        raise TypeError(f"{name} is not an option; bounds can be set on groups, {', '.join(BOUNDED)}")
    try:
        low, high = (as_exact(read_scalar(end)) for end in (pair if np.ndim(pair) else (pair, pair)))
    except (TypeError, ValueError):
        raise ValueError(f"{name}: {describe(pair)} is not a pair of positive bounds") from None
    if name == "groups":
        if not (1 <= low <= high <= MAX_GROUPS and low % 1 == high % 1 == 0):
            raise ValueError(f"groups: {describe(pair)} must be whole and in order, from 1 to {MAX_GROUPS:,}")
        return low, high
    exponent = 75 if dtype == FLOAT64 else 9  # a product of four still fits
    if not (low * 10**exponent >= 1 and low <= high <= 10**exponent):
        raise ValueError(f"{name}: {describe(pair)} must be in order, from 1e-{exponent} to 1e+{exponent}")
    return low, high


def sample_regions(builders: list[Builder], count: int, seed: int, progress: Progress) -> Iterator[Choices]:
    """So many seeded cases from each region, in batches."""
    samplers = {builder.region: builder.sample for builder in builders}
    return draw_cases(samplers, count, seed, progress, size=lambda choices: len(choices.shared))
