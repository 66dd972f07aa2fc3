"""Build a region's cases from integer choices, within the user's bounds."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.scalars import read_whole
from wpca_sym.testing.batches import BATCH_GROUPS, Batch
from wpca_sym.testing.draws import Draw
from wpca_sym.testing.options import read_bounds, read_cases, read_names
from wpca_sym.testing.regions import DEFINITIONS, REGIONS


class Choices(NamedTuple):
    """The integers behind some cases. Each group has its own, so that shrinking can drop a group."""

    shared: NDArray[np.int64]
    """Shape (cases, choices)."""
    grouped: NDArray[np.int64]
    """Shape (cases, groups, choices)."""


class Builder:
    """One region, with the range of its group count and of each integer that it asks for."""

    def __init__(
        self, region: str, groups: tuple[int, int], bounds: Mapping[str, Any], rational: bool
    ) -> None:
        self.region, self.groups, self._bounds, self._rational = region, groups, bounds, rational
        self.shared_ranges: list[tuple[int, int]] = []
        self.grouped_ranges: list[tuple[int, int]] = []

        def record(low: int, high: int, grouped: bool) -> NDArray[np.int64]:
            (self.grouped_ranges if grouped else self.shared_ranges).append((low, high))
            return np.full((1, groups[0] if grouped else 1), low)

        DEFINITIONS[region].build(Draw(record, groups[0], bounds=bounds, rational=rational))

    def build(self, choices: Choices) -> Batch:
        shared, each_group = iter(choices.shared.T[..., None]), iter(np.moveaxis(choices.grouped, 2, 0))

        def replay(low: int, high: int, grouped: bool) -> NDArray[np.int64]:
            return next(each_group if grouped else shared)

        draw = Draw(replay, choices.grouped.shape[1], bounds=self._bounds, rational=self._rational)
        return DEFINITIONS[self.region].build(draw)

    def sample(self, cases: int, rng: np.random.Generator) -> Iterator[Choices]:
        """Random choices for so many cases, spread evenly over the group counts, the fewest first."""

        def integers(ranges: list[tuple[int, int]], *shape: int) -> NDArray[np.int64]:
            lows, highs = np.transpose(ranges)
            return rng.integers(lows, highs, (*shape, len(ranges)), endpoint=True)

        counts, frequencies = np.unique(rng.integers(*self.groups, cases, endpoint=True), return_counts=True)
        for groups, total in zip(counts, frequencies, strict=True):
            for start in range(0, total, BATCH_GROUPS // groups):
                rows = min(total - start, BATCH_GROUPS // groups)
                yield Choices(integers(self.shared_ranges, rows), integers(self.grouped_ranges, rows, groups))


def read_regions(
    regions: str | Iterable[str] | None, bounds: Mapping[str, Any], *, rational: bool = False
) -> list[Builder]:
    """Check the user's choice. With no regions named, take all that can keep to the bounds."""
    ranges = {name: read_bounds(name, pair) for name, pair in bounds.items() if pair is not None}
    groups = ranges.pop("groups", None)
    builders = []
    for name in read_names("region", regions, REGIONS):
        region = DEFINITIONS[name]
        fewest, most = groups or region.groups
        conflicts = [parameter for parameter in region.constructed if parameter in ranges]
        if most >= region.least_groups and not conflicts:
            builders.append(Builder(name, (max(fewest, region.least_groups), most), ranges, rational))
        elif regions is not None and conflicts:
            raise ValueError(f"the region {name} sets {conflicts[0]} itself, so it takes no bounds on that")
        elif regions is not None:
            raise ValueError(f"the region {name} needs at least {region.least_groups} groups")
    return builders


def sample_regions(
    regions: str | Iterable[str] | None,
    bounds: Mapping[str, Any],
    cases_per_region: int,
    seed: int,
    progress: Callable[[int, int], None] | None,
) -> Iterator[tuple[Builder, Choices]]:
    """Seeded choices for each region. A region's cases do not depend on which other regions are chosen."""
    builders = read_regions(regions, bounds)
    cases_per_region = read_cases(cases_per_region)
    seed, done = read_whole(seed, "seed", 0), 0
    for builder in builders:
        for choices in builder.sample(
            cases_per_region, np.random.default_rng([seed, *builder.region.encode()])
        ):
            yield builder, choices
            done += len(choices.shared)
            if progress:
                progress(done, cases_per_region * len(builders))
