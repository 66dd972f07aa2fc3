"""Uneven columns, signal gains and gaps, at a finite size. `extensions` says what they mean."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from wpca_sym.model import Model
from wpca_sym.simulation.blocks import Array
from wpca_sym.weights import UNIFORM, Weighting

if TYPE_CHECKING:
    from wpca_sym.extensions.study import Study

# Rounding many small groups would simulate another model. The counts may be off by this much.
MISCOUNTED, MISCOUNTED_SHARE = 10, 0.02


@dataclass(frozen=True)
class Uneven:
    """What a design has beyond the paper's model.

    Attributes:
        arguments: those that were given, as keywords of `extensions.predict`.
        study: their floats, with a gain and an observed share for every group.
        widths: the number of columns in each group of columns.
    """

    arguments: dict[str, Any]
    study: "Study"
    widths: Array

    @property
    def column_variances(self) -> Array:
        return np.repeat(self.study.s, self.widths)

    def weights(self, weighting: Weighting, noise_variances: Array) -> Array:
        return replace(self.study, weighting=weighting, v=noise_variances).scaled_weights()

    def with_shares(self, vectors: Array) -> Array:
        """Rescale each group of columns to its share, if shares were given. Columns run along axis 1."""
        if "column_shares" not in self.arguments:
            return vectors
        widths, shares = self.widths[self.widths > 0], self.study.e[self.widths > 0]
        squares = np.add.reduceat(np.abs(vectors) ** 2, widths.cumsum() - widths, axis=1)
        return vectors * np.repeat(np.sqrt(shares[:, None] / squares), widths, axis=1)


def read_uneven(model: Model, dimension: int, *, whiten: bool = False, **arrays: Any) -> Uneven | None:
    """None for the paper's model."""
    given = [name for name, value in arrays.items() if value is not None]
    if whiten is False and not given:
        return None
    from wpca_sym.extensions.study import Study, read_extension  # here, so that plain runs start sooner

    extension = read_extension(model, whiten=whiten, **arrays)
    for name in given:
        if getattr(extension, name).ndim > 1:
            raise ValueError(f"{name}: this takes one list, not a batch")
    study = Study.in_floats(model, extension, UNIFORM, bool(whiten))
    if model.noise_distribution is not None and max(study.g.size, study.o.size) > 1:
        raise ValueError(
            "signal_gains and observed must be single numbers for a model with a distribution, "
            "whose noise variances are drawn anew"
        )
    widths = _widths(study.q, dimension)
    if (room := widths[study.e > 0].sum()) < study.signal.size:
        raise ValueError(f"column_shares leaves {room} column(s) for {study.signal.size} components")
    gains, observed, _ = np.broadcast_arrays(study.g, study.o, study.p)
    arguments = {name: getattr(extension, name).tolist() for name in given} | {"whiten": study.whiten}
    return Uneven(arguments, replace(study, g=gains, o=observed), widths)


def _widths(proportions: Array, dimension: int) -> Array:
    """Rounding the borders between the groups keeps their total."""
    borders = np.floor(proportions.cumsum() * dimension + 0.5).astype(np.int64)
    widths = np.diff(borders, prepend=0)
    if (empty := np.flatnonzero((widths == 0) & (proportions > 0))).size:
        enough = math.ceil((1 - 1e-12) / proportions[proportions > 0].min())
        raise ValueError(
            f"column group {empty[0]} would be empty at dimension {dimension:,}; "
            f"from dimension {enough:,} every group has a column"
        )
    if np.abs(widths - proportions * dimension).sum() > max(MISCOUNTED, MISCOUNTED_SHARE * dimension):
        raise ValueError(
            f"at dimension {dimension:,}, rounding would change the proportions of the {len(widths):,} "
            "groups of columns: use a dimension that gives them whole sizes"
        )
    return widths
