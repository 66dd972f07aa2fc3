"""The edge of the noise's eigenvalues at a finite size, and the scale on which the largest one scatters.

In the limit the edge is α C(α)/c. With b = a/(α − a) for each group's pole a = w v, the largest eigenvalue is

    edge + width × (a Tracy–Widom variable),    width = α s/(c d),    s = ∛(d (1 + c Σ p b³)).

Real data centre on the edge for n − ½ samples of dimension d − ½ (Ma, arXiv:0810.1329). Each group gives up
its share of the half sample as it shapes the edge, which lowers it by s²/(2 d) widths.
"""

from typing import NamedTuple

import numpy as np

from wpca_sym import formulas
from wpca_sym._algebra.secular_floats import largest_root
from wpca_sym._support.arrays import Floats
from wpca_sym.finite.edge_law import tracy_widom_quantile


class Edge(NamedTuple):
    """Poles, roots and eigenvalues are in a unit that makes the largest pole 1."""

    unit: Floats
    poles: Floats
    gains: Floats
    """The weights over that unit, so that gain × λ is a group's signal on the scale of the poles."""
    alpha: Floats
    distances: Floats
    """From each pole to α."""
    limit: Floats
    width: Floats
    half_shift: Floats
    """In widths."""
    sharpness: Floats
    """s, which is α over the range in which α scatters."""

    @property
    def window(self) -> Floats:
        """That range, as a share of α's distance from the largest pole. The law needs it to be small."""
        return self.alpha / self.distances.min(axis=-1) / self.sharpness

    def quantile(self, shares: float | Floats, parts: int) -> Floats:
        """Of the largest eigenvalue of the noise, in the units of the data."""
        return (self.limit + self.width * (tracy_widom_quantile(shares, parts) - self.half_shift)) * self.unit


@np.errstate(all="ignore")
def noise_edge(
    ratio: Floats, samples: Floats, variances: Floats, weights: Floats, dimension: int, parts: int
) -> Edge:
    """`samples` is each group's c p, and empty groups must have no weight. Without noise the unit is 0."""
    # The weights are scaled first, so that no product overflows.
    heaviest = weights.max(axis=-1, keepdims=True)
    noisiest = (weights / heaviest * variances).max(axis=-1, keepdims=True)
    poles = weights / heaviest * variances / noisiest
    alpha, distances = largest_root(samples * poles**2, poles, 2)
    sharpness = np.cbrt((1 + (samples * (poles / distances) ** 3).sum(axis=-1)) * dimension)
    return Edge(
        unit=(noisiest * heaviest)[..., 0],
        poles=poles,
        gains=weights / heaviest / noisiest,
        alpha=alpha,
        distances=distances,
        limit=eigenvalue_at(alpha, samples * poles / distances, ratio),
        width=alpha / ratio * sharpness / dimension,
        half_shift=(parts == 1) * sharpness**2 / (2 * dimension),
        sharpness=sharpness,
    )


def eigenvalue_at(root: Floats, noise_terms: Floats, ratio: Floats) -> Floats:
    """x C(x)/c, given each group's term c p a/(x − a) of C."""
    return formulas.eigenvalue(root, 1 + noise_terms.sum(axis=-1), ratio)
