"""Hypothesis strategies for models and their weights, and for data matrices and theirs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import DTypeLike, NDArray

from wpca_sym._support.scalars import read_whole
from wpca_sym.model import Model
from wpca_sym.testing.harness.calls import Arguments
from wpca_sym.testing.harness.options import Names, read_dtype
from wpca_sym.testing.inputs.batches import FLOAT64, Batch
from wpca_sym.testing.inputs.builders import Bounds, Builder, Choices, read_bounds, read_regions
from wpca_sym.testing.inputs.draws import Draw, ModelOptions, Range
from wpca_sym.testing.inputs.matrices import DataOptions, DrawnData, Matrix, read_data_options
from wpca_sym.weights import WEIGHTINGS

GroupWeights = tuple[float, ...] | tuple[Fraction, ...] | str | Callable[[Any], Any]

_MOST_LEVELS = 12


@dataclass(frozen=True)
class DrawnCase:
    """One set of parameters, with one weight for each group or a weighting, and the name of its region."""

    model: Model
    weights: GroupWeights
    region: str
    _dtype: np.dtype[np.floating] = field(default=FLOAT64, repr=False)

    def arguments(self) -> Arguments:
        """The keyword arguments of a function under test: floats and new 1-D float arrays."""
        return self._floats().arguments(0) | self._weighting()

    def binary(self) -> "DrawnCase":
        """The case that those floats hold, in Fractions. `exact` and `precise` read a float as a decimal."""
        return _drawn_case(self._floats().binary().replace(dtype=FLOAT64), self.region, self._weighting())

    def _weighting(self) -> Arguments:
        return {"weights": self.weights} if isinstance(self.weights, str) or callable(self.weights) else {}

    def _floats(self) -> Batch:
        parameters = (*self.model.floats(), 1 if self._weighting() else self.weights)
        arrays = [np.array(values, dtype=np.float64, ndmin=2) for values in parameters]
        return Batch(*arrays).replace(dtype=self._dtype)  # type: ignore[arg-type]


def cases(
    regions: Names = None, *, rational: bool = False, dtype: DTypeLike = "float64", **bounds: Bounds
) -> st.SearchStrategy[DrawnCase]:
    """Models with weights. They shrink to the first region, to few groups, and to round numbers near 1.

    Args:
        regions: one or more of `REGIONS`. The default is every region that can keep to the bounds.
        rational: give Fractions instead of floats.
        dtype: float64, or float32 for values that it can hold.
        bounds: a pair (lowest, highest), or one value, for any of `groups`, `samples_per_dimension`,
            `noise_variances`, `signal_variance` and `weights`. It replaces the region's own range.
            The zeros that define a region stay. `weights` also takes a weighting, whose own threshold
            the regions then follow.

    >>> from hypothesis import find
    >>> find(cases("ordinary", groups=2), lambda case: True).weights
    (1.0, 1.0)
    """
    return st.one_of(list(map(_region_cases, read_regions(regions, bounds, dtype, rational=rational))))


def models(
    regions: Names = None, *, rational: bool = False, dtype: DTypeLike = "float64", **bounds: Bounds
) -> st.SearchStrategy[Model]:
    """The models of `cases`, with the same options. Use `cases` for a region that depends on the weights.

    >>> from hypothesis import find
    >>> find(models("no_signal"), lambda model: True).signal_variance
    0.0
    """
    return cases(regions, rational=rational, dtype=dtype, **bounds).map(lambda case: case.model)


def weights(
    model: Model, *, rational: bool = False, named: bool = False, bounds: Bounds = (1e-6, 1e6)
) -> st.SearchStrategy[GroupWeights]:
    """Positive weights for a model, one for each group. They shrink to ones.

    Args:
        model: the model to be weighted.
        rational: give Fractions instead of floats.
        named: also give the names of weightings.
        bounds: the lowest and the highest weight.

    >>> from hypothesis import find
    >>> model = Model.from_counts(dimension=10, counts=[5, 20], noise_variances=[1, 4], signal_variance=3)
    >>> find(weights(model), lambda drawn: True)
    (1.0, 1.0)
    """
    numeric = _weights(model.groups, rational, read_bounds("weights", bounds))
    return numeric | st.sampled_from(WEIGHTINGS) if named else numeric


def data_cases(
    regions: Names = None, *, center: bool = True, weights: str = "real", dtype: DTypeLike = "float64"
) -> st.SearchStrategy[DrawnData]:
    """The cases of `check_pca`, with its options. They shrink to the first region, few rows and few digits.

    >>> from hypothesis import find
    >>> find(data_cases("wide"), lambda case: True).X.shape
    (2, 7)
    """
    options = read_data_options(dtype, weights, center)
    return st.one_of([_region_data(options, region) for region in options.regions(regions)])


def data_matrices(regions: Names = None, *, dtype: DTypeLike = "float64") -> st.SearchStrategy[Matrix]:
    """Samples in rows, as hard without weights as those of `data_cases` are with them.

    >>> from hypothesis import find
    >>> find(data_matrices("ordinary", dtype="float32"), lambda X: True).dtype
    dtype('float32')
    """
    return data_cases(regions, weights="equal", dtype=dtype).map(lambda case: case.X)


def sample_weights(
    samples: int, *, zeros: bool = True, bounds: Bounds = (1e-6, 1e6), dtype: DTypeLike = "float64"
) -> st.SearchStrategy[NDArray[np.floating]]:
    """One weight for each of so many samples. They shrink to ones.

    Args:
        samples: the number of rows.
        zeros: whether some weights may be 0. At least one is always positive.
        bounds: the lowest and the highest of the others, whose exponents are spread evenly.
        dtype: float64 or float32.

    >>> from hypothesis import find
    >>> find(sample_weights(3), lambda drawn: True)
    array([1., 1., 1.])
    """
    kind = read_dtype(dtype)
    return _sample_weights(
        read_whole(samples, "samples", 1), zeros, read_bounds("weights", bounds, kind), kind
    )


def _region_cases(builder: Builder) -> st.SearchStrategy[DrawnCase]:
    def integers(ranges: list[tuple[int, int]]) -> st.SearchStrategy[tuple[int, ...]]:
        return st.tuples(*(st.integers(low, high) for low, high in ranges))

    fewest, most = builder.groups
    groups = st.lists(integers(builder.ranges[1]), min_size=fewest, max_size=most)
    shared = integers(builder.ranges[0])

    # With `map`, Hypothesis would report a failure by these integers, and not by the case.
    @st.composite
    def region_cases(draw: st.DrawFn) -> DrawnCase:
        grouped = np.array([draw(groups)])
        batch = Choices(builder, np.array([draw(shared)]), grouped).build()
        weighting = {"weights": batch.arguments(0)["weights"]} if batch.weighting else {}
        return _drawn_case(batch, builder.region, weighting)

    return region_cases()


@st.composite
def _weights(draw: st.DrawFn, groups: int, rational: bool, bounds: Range) -> tuple[float, ...]:
    def choose(low: int, high: int, grouped: bool) -> NDArray[np.int64]:
        return np.array([[draw(st.integers(low, high))]])

    numbers = Draw(choose, 1, ModelOptions(rational=rational))
    return tuple(numbers.number(*bounds).item() for _ in range(groups))


@st.composite
def _region_data(draw: st.DrawFn, options: DataOptions, region: str) -> DrawnData:
    return options.build(region, lambda low, high: draw(st.integers(low, high)))


@st.composite
def _sample_weights(
    draw: st.DrawFn, samples: int, zeros: bool, bounds: Range, dtype: np.dtype[np.floating]
) -> NDArray[np.floating]:
    """A few levels, dealt to the rows by a seed, so that a long vector costs Hypothesis few choices."""
    levels = draw(_weights(draw(st.integers(1, _MOST_LEVELS)), False, bounds))
    if zeros and draw(st.booleans()):
        levels += (0.0,)
    dealt = np.random.default_rng(draw(st.integers(0, 2**32 - 1))).permutation(samples)
    return np.array(levels, dtype)[dealt % len(levels)]


def _drawn_case(batch: Batch, region: str, weighting: Arguments) -> DrawnCase:
    arguments = batch.replace(dtype=FLOAT64, weighting=None).arguments(0)
    group_weights = tuple(arguments.pop("weights").tolist())
    return DrawnCase(Model(**arguments), weighting.get("weights", group_weights), region, batch.dtype)
