"""A batch of data matrices as the solver sees them: along a set of axes that grows."""

import math
from abc import ABC, abstractmethod

import numpy as np

from wpca_sym.simulation.blocks import Array, GrowingMatrix
from wpca_sym.simulation.design import Design

TAIL = 7
"""A Gaussian norm passes its mean by this much with probability below exp(−7²/2) ≈ 2e-11."""


class Data(ABC):
    """Each matrix has one sample in each column. The first axes are the true components.

    All other axes are orthogonal to those, so along them the data are noise alone.

    Attributes:
        groups: the group of each column.
        scores: the true scores, along the first columns. They are 0 along the others.
        tail: what takes the place of `TAIL` for this noise.
    """

    tail: float = TAIL

    def __init__(self, design: Design, groups: Array, scores: Array, noise: Array) -> None:
        """`noise` has variance 1, and lies along the true components."""
        self.design, self.groups, self.scores = design, groups, scores
        self._rows = GrowingMatrix(scores * design.signal[:, self.groups] + self._scaled(noise))

    @property
    def rows(self) -> Array:
        """The data along each axis."""
        return self._rows.view

    @property
    def entries(self) -> int:
        """How many numbers are held for each trial."""
        return self.rows[0].size

    def overlaps(self, vectors: Array) -> Array:
        """The squared cosines between estimates, given along the axes, and the true components."""
        return np.abs(vectors[..., : self.design.components]) ** 2

    def noise_ceiling(self, weights: Array) -> float:
        """A bound on every eigenvalue but the first `design.components`, known without looking.

        It is Chevet's bound on the norm of a Gaussian matrix whose columns have unequal variances.
        """
        if self.tail == math.inf:
            return math.inf
        variances = weights * self.design.noise**2
        spread = math.sqrt(variances.max()) * (math.sqrt(self.design.dimension) + self.tail)
        return (math.sqrt(variances @ self.design.counts) + spread) ** 2

    @abstractmethod
    def reserve(self, axes: int) -> None:
        """Raise unless this many axes fit in memory."""

    @abstractmethod
    def outside(self, combinations: Array) -> Array:
        """Stands for the part of the data times each combination of columns that the axes do not span."""

    @abstractmethod
    def leak(self, outside: Array) -> Array:
        """A bound on the length of each such part."""

    @abstractmethod
    def reveal(self, outside: Array) -> None:
        """Add axes that span these parts."""

    @property
    def _unexplored_axes(self) -> int:
        return self.design.dimension - self.rows.shape[1]

    def _scaled(self, values: Array) -> Array:
        """Each column times its noise level."""
        return values * self.design.noise[self.groups]
