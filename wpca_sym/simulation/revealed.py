"""Gaussian data matrices of any size, revealed one product at a time.

Gaussian noise looks the same in every orthonormal basis, so the bases can be chosen as the work goes on.
The first axes are the true components. Whatever part of a product falls in unexplored space is a chi
variate times one new axis, which joins the basis. The same holds for the samples of each group.
Nothing of length n or d is stored, and everything revealed has exactly the distribution of a dense draw.
"""

import math

import numpy as np

from wpca_sym.simulation.blocks import Array, GrowingMatrix, new_directions, project_out
from wpca_sym.simulation.data import TAIL, Data
from wpca_sym.simulation.design import Design
from wpca_sym.simulation.distributions import Sampler, complex_gaussian
from wpca_sym.simulation.memory import BYTES_PER_ENTRY, check_memory


class RevealedData(Data):
    """A batch of real or complex Gaussian data matrices."""

    def __init__(self, design: Design, sampler: Sampler, trials: int, rng: np.random.Generator) -> None:
        self.design, self._sampler, self._trials, self._rng = design, sampler, trials, rng
        self._unexplored_samples = design.counts.copy()
        self.groups = np.empty(0, dtype=np.intp)
        self.reserve(design.components)
        rows = self._fresh_rows(2 * design.components)
        super().__init__(design, self.groups, rows[:, : design.components], rows[:, design.components :])
        # An orthonormal basis of the combinations of columns on which the unexplored rows vanish.
        self._spent = GrowingMatrix(rows[:, :0])

    def reserve(self, axes: int) -> None:
        columns = np.minimum(self.design.counts, axes + self.design.components).sum()
        check_memory(
            BYTES_PER_ENTRY * self._trials * axes * float(columns),
            f"{axes:,} steps with {len(self.design.counts):,} groups",
            "use fewer groups or components",
        )

    def outside(self, combinations: Array) -> Array:
        return project_out(self._scaled(combinations), self._spent.view)

    def leak(self, outside: Array) -> Array:
        largest_norm = math.sqrt(self._unexplored_axes) + TAIL if self._room else 0
        return largest_norm * np.linalg.norm(outside, axis=-1)

    def reveal(self, outside: Array) -> None:
        if not (room := self._room):
            return
        directions = new_directions(outside[:, :room], self._spent.view, self._rng)
        _, count, columns = directions.shape
        rows = self._fresh_rows(count)
        self._spent.append(directions, width=len(self.groups))
        rows = project_out(rows, self._spent.view)
        # The unexplored rows times `directions` is a Gaussian matrix: new axes times Bartlett's triangle.
        diagonal = np.arange(count)
        triangle = self._normal(count, count) * (diagonal[:, None] < diagonal)
        triangle[:, diagonal, diagonal] = self._chi(self._unexplored_axes - diagonal)
        rows[..., :columns] += triangle @ directions
        self._rows.append(self._scaled(rows))

    @property
    def _room(self) -> int:
        """How many axes can be revealed at once. At 0 the whole matrix is known."""
        return min(self._unexplored_axes, len(self.groups) - self._spent.view.shape[1])

    def _fresh_rows(self, count: int) -> Array:
        """Standard Gaussian rows. Each opens one column in each group that has unexplored samples."""
        positions, columns = np.arange(count)[:, None], len(self.groups)
        openers, groups = np.nonzero(self._unexplored_samples > positions)
        self.groups = np.concatenate([self.groups, groups])
        rows = self._normal(count, len(self.groups))
        opened = rows[..., columns:]
        opened *= positions > openers
        opened[:, openers, np.arange(len(groups))] = self._chi(self._unexplored_samples[groups] - openers)
        self._unexplored_samples -= count
        return rows

    def _normal(self, height: int, width: int) -> Array:
        return self._sampler(self._rng, (self._trials, height, width))

    def _chi(self, lengths: Array) -> Array:
        """The norms of standard Gaussian vectors of these lengths."""
        scale = 1 if self._sampler is complex_gaussian else 2
        return np.sqrt(scale * self._rng.standard_gamma(lengths / scale, (self._trials, len(lengths))))
