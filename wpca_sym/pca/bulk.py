"""The eigenvalues that noise alone produces, and the signal variance behind one that stands clear of them.

This runs the theory backwards, from an eigenvalue x C(x) / c to x = β and from B(β) = 0 to λ. It works
in plain floats, far inside the sampling error, so that a fit never waits for a compiled engine.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wpca_sym import formulas
from wpca_sym.pca.products import Array

_TRACY_WIDOM_99_PERCENT = {False: 2.02, True: 0.48}  # for real and for complex data
_POLES_PER_E_FOLD = 256
_NEGLIGIBLE_POLE = 1e-5
_MAX_STEPS = 60


@dataclass(frozen=True)
class Design:
    """The size of the data, as the theory counts it.

    Attributes:
        shares: how much each row counts as an independent sample.
        dimension: how many directions hold noise.
    """

    shares: Array
    dimension: int
    center: bool
    is_complex: bool

    @cached_property
    def count(self) -> float:
        return float(round(self.shares.sum()))

    @property
    def freedom(self) -> float:
        """The number of samples, less the one that the mean uses up."""
        return max(self.count - self.center, 1)


class Bulk:
    """The noise in the covariance Σ w y yᴴ, for weights that sum to 1.

    Attributes:
        edge: where its eigenvalues end in the limit.
        limit: what its largest eigenvalue stays under 99 times in 100, at this size.
    """

    def __init__(self, design: Design, weights: Array, variances: Array) -> None:
        count, freedom = design.count, design.freedom
        self._ratio = freedom / design.dimension
        self.edge = self.limit = 0.0
        self._terms = None
        shares, noise = design.shares, weights * variances
        if not (counted := (weights > 0) & (shares > 0)).all():
            shares, weights, noise = shares[counted], weights[counted], noise[counted]
        if not noise.any():
            return
        proportions, weights, noise = _merge(shares, weights, noise)
        proportions /= count
        self._unit = float((noise / proportions).max())
        self._terms = terms = formulas.term(
            self._ratio, proportions, noise / weights / self._unit, 1.0, weights / proportions
        )
        # Centring takes one sample's worth from every eigenvalue.
        self._eigenvalue_unit = self._unit * freedom / count
        alpha = _alpha(terms)
        ratios = terms.pole / (alpha - terms.pole)
        edge = formulas.eigenvalue(alpha, 1 + self._ratio * (proportions @ ratios), self._ratio)
        # The scale of the largest eigenvalue's Tracy-Widom fluctuations.
        width = (
            alpha / self._ratio * np.cbrt((1 + self._ratio * (proportions @ ratios**3)) / design.dimension**2)
        )
        self.edge = float(edge * self._eigenvalue_unit)
        self.limit = float(
            (edge + _TRACY_WIDOM_99_PERCENT[design.is_complex] * width) * self._eigenvalue_unit
        )

    def signal_variances(self, eigenvalues: Array) -> Array:
        """The λ that each eigenvalue is the limit for, or 0 where noise could have produced it."""
        signals = np.where(eigenvalues > self.limit, eigenvalues, 0.0)
        clear = signals > 0
        if self._terms is None or not clear.any():
            return signals
        terms = self._terms
        target = self._ratio * signals[clear] / self._eigenvalue_unit
        # x C(x) is convex with slope A(x), so Newton's method falls to β from the right.
        beta = target - terms.noise_mass.sum()
        for _ in range(_MAX_STEPS):
            inverse = 1 / (beta[:, None] - terms.pole)
            step = (beta * (1 + inverse @ terms.noise_mass) - target) / (1 - inverse**2 @ terms.edge_mass)
            beta -= step
            if (step < 1e-8 * beta).all():
                break
        signals[clear] = self._unit / (1 / (beta[:, None] - terms.pole) @ terms.signal_mass)
        return signals


def _merge(shares: Array, weights: Array, noise: Array) -> list[Array]:
    """Add up the samples whose poles agree within 0.4%. That moves the results by about 1e-6."""
    poles = noise / shares
    top = poles.max()
    if poles.min() > top * (1 - 1e-9):
        return [array.sum(keepdims=True) for array in (shares, weights, noise)]
    labels = (-_POLES_PER_E_FOLD * np.log(np.maximum(poles / top, _NEGLIGIBLE_POLE))).astype(np.intp)
    sums = [np.bincount(labels, array) for array in (shares, weights, noise)]
    return [array[sums[0] > 0] for array in sums]


def _alpha(terms: formulas.Term) -> float:
    """Newton's method on (1 − A)^(−1/2), which rises to the root from this lower bound."""
    alpha = (terms.pole + np.sqrt(terms.edge_mass)).max()
    for _ in range(_MAX_STEPS):
        inverse = 1 / (alpha - terms.pole)
        total = inverse**2 @ terms.edge_mass
        step = total * (np.sqrt(total) - 1) / (inverse**3 @ terms.edge_mass)
        alpha += step
        if step < 1e-8 * alpha:
            break
    return float(alpha)
