"""A fit to make, with its arguments read and its data surveyed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wpca_sym.pca.eigen.space import WhitenedSpace
from wpca_sym.pca.noise.bulk import Extent
from wpca_sym.pca.noise.copies import independent_shares
from wpca_sym.pca.noise.dependence import cancelling_directions
from wpca_sym.pca.samples import Array, Samples
from wpca_sym.pca.survey import Survey
from wpca_sym.pca.weighting import normalised, sample_weights
from wpca_sym.weights import UNIFORM, Given, OfVariance, Weighting


@dataclass(frozen=True)
class Task:
    """What is None has to be estimated.

    Attributes:
        climbs: whether to climb the likelihood from the optimal weights.
        given: a noise variance for each sample, in the units of X.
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

    @cached_property
    def space(self) -> WhitenedSpace:
        return WhitenedSpace(self.found.samples, self.found.norms, self.center)

    def extent(self, *, with_copies: bool) -> Extent:
        ones, is_complex = np.ones(self.raw.shape[0]), self.raw.dtype.kind == "c"
        shares, repeats = independent_shares(self.raw, self.found) if with_copies else (ones, None)
        cancelling = None if self.given is not None else cancelling_directions(self.found, self.count)
        dimension = self.found.dimension - (0 if cancelling is None else len(cancelling))
        return Extent(shares, dimension, self.center, is_complex, repeats, cancelling)

    def plain_weights(self, variances: Array, shares: Array) -> Array:
        """Uniform and explicit weights are obeyed whatever the rows hold."""
        if isinstance(self.rule, Given):
            return normalised(self.rule.values)
        if self.rule == UNIFORM:
            return np.full(len(shares), 1 / len(shares))
        if isinstance(self.rule, OfVariance):
            variances = self.found.samples.scaling.restore_variances(variances)
        return sample_weights(self.rule, variances, shares)
