"""A fit to make, with its arguments read and its data surveyed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wpca_sym.pca.eigen.space import WhitenedSpace
from wpca_sym.pca.noise.bulk import Extent
from wpca_sym.pca.noise.copies import independent_shares
from wpca_sym.pca.noise.dependence import cancelling_directions
from wpca_sym.pca.noise.model import usable_variances
from wpca_sym.pca.noise.rank import refuse_all_of_sparse
from wpca_sym.pca.noise.rows import are_far_out
from wpca_sym.pca.noise.search import NoiseSearch
from wpca_sym.pca.samples import Array, Samples, squared
from wpca_sym.pca.survey import Survey
from wpca_sym.pca.weighting import normalised, sample_weights
from wpca_sym.weights import CLEANEST, UNIFORM, Given, OfVariance, Weighting


@dataclass(frozen=True)
class Task:
    """A `count`, `given` or `signals` of None has to be estimated.

    Attributes:
        raw, found: X as it was passed, and the survey of it, with X in the units that the fit works in.
        count, rule: how many components are wanted, and the weighting.
        climbs: whether to climb the likelihood from the optimal weights.
        given: a noise variance for each sample or each cell, in the units of X.
        labels: each row's noise group, if there are groups.
        signals: a variance for each component, in the survey's units.
    """

    raw: Samples
    found: Survey
    count: int | None
    rule: Weighting
    climbs: bool
    given: Array | None
    labels: Array | None
    signals: Array | None
    center: bool
    predict: bool

    def __post_init__(self) -> None:
        if self.rule == CLEANEST and self.given is None and self.labels is None:
            raise ValueError(
                'weighting="cleanest" would keep one sample, since each has its own estimated variance; '
                "give noise_groups or noise_variance"
            )
        if self.count == min(self.raw.shape):
            refuse_all_of_sparse(self.raw)

    @property
    def weighting_name(self) -> str:
        if self.climbs:
            return "likelihood"
        return "explicit" if isinstance(self.rule, Given) else self.rule.name

    @cached_property
    def space(self) -> WhitenedSpace:
        return WhitenedSpace(self.found.samples, self.found.norms, self.center)

    @cached_property
    def extent(self) -> Extent:
        shares, repeats = independent_shares(self.raw, self.found)
        shares = shares * (self.found.gaps < self.raw.shape[1])  # a row that was filled whole is no sample
        cancelling = None if self.given is not None else cancelling_directions(self.found, self.count)
        dimension = self.found.dimension - (0 if cancelling is None else len(cancelling))
        return Extent(shares, dimension, self.center, self.raw.dtype.kind == "c", repeats, cancelling)

    @cached_property
    def variances(self) -> Array | None:
        """The given variances in the survey's units. A wild row, as with a fill value in it, gets its own."""
        if self.given is None:
            return None
        variances = self.found.samples.scaling.convert_variances(self.given)
        distances, median = self.found.norms, self.found.median
        if 2 * np.count_nonzero(distances < 2 * squared(median).sum()) > len(distances):  # far from centred
            distances = self.space.project(median, np.empty((0, len(median)))).leftovers
        suspects = are_far_out(distances / self.found.dimension, variances)
        if not suspects.any():
            return variances
        # A row may also be far out along the components, and only its residual tells.
        search = NoiseSearch(self.space, self.extent, None, self.found.varying, self.count)
        measured = search.run(median).variances
        return np.where(suspects & are_far_out(measured, variances), measured, variances)

    def plain_weights(self, variances: Array, shares: Array) -> Array:
        """The weights of any rule but the optimal one. Uniform and explicit ones ignore the shares."""
        if isinstance(self.rule, Given):
            return normalised(self.rule.values)
        if self.rule == UNIFORM:
            return np.full(len(shares), 1 / len(shares))
        if self.variances is not None:
            variances = usable_variances(self.space, self.extent, self.variances, self.count)
        if isinstance(self.rule, OfVariance):
            variances = self.found.samples.scaling.restore_variances(variances)
        return sample_weights(self.rule, variances, shares)
