"""The noise spectrum in NumPy floats, for any number of groups.

It works on whole arrays of points. The edges come first, from the real roots of A, and they say which points
lie inside a piece of the bulk. Only those need the root x of x C(x) = c z, from which the `equations` give
the density and the distribution. A quantile is a bracketed root of the distribution within its piece.
"""

import math
import sys
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.arrays import Floats
from wpca_sym._support.scalars import as_exact
from wpca_sym.model import Model
from wpca_sym.spectrum import equations
from wpca_sym.spectrum.descent import descend
from wpca_sym.spectrum.pole_sums import Poles
from wpca_sym.weights import Weighting

Complexes = NDArray[np.complex128]

MAX_SPREAD = 1e200
"""The greatest ratio of two poles w v."""
MAX_SIZE = 1e20
"""Each group's c p lies between its reciprocal and it."""
MAX_GAPS = 100_000

_EPSILON = sys.float_info.epsilon
_ROUNDING = 8 * _EPSILON
_FEW_GROUPS = 100
_FEW_POINTS = 400
_POINTS_PER_GUIDE = 32
_GUIDE_TOLERANCE = 1e-4
_NEWTON_STEPS = 12
_MAX_EDGE_STEPS = 2100


class FloatLaw:
    """The law of the noise eigenvalues, for one model and weighting.

    It works in a unit that brings the largest pole close to 1. There x C(x) is z over `_unit`.
    `_spare` is 1 − Σ c p over the noisy groups, which is the mass at zero if it is positive.
    """

    def __init__(self, model: Model, weighting: Weighting) -> None:
        ratio, proportions, variances, signal = model.floats()
        samples_per_dimension, weights = float(ratio), weighting.in_floats(proportions, variances, signal)
        noisy = (proportions > 0) & (weights > 0) & (variances > 0)
        with np.errstate(all="ignore"):
            poles, places = np.unique(weights[noisy] * variances[noisy], return_inverse=True)
            sizes = samples_per_dimension * np.bincount(places, proportions[noisy])
        # The lower edge follows the square of 1 − Σ c p, which cancels if the data are nearly square.
        if model.groups <= _FEW_GROUPS:
            spare = float(
                1 - as_exact(model.samples_per_dimension) * sum(map(as_exact, model.proportions[noisy]))
            )
        else:
            spare = 1 - samples_per_dimension * float(proportions[noisy].sum())
        self._spare = 0.0 if abs(spare) < _ROUNDING else spare
        self.mass_at_zero = max(self._spare, 0.0)
        self._has_noise = bool(len(poles))
        if not self._has_noise:
            poles = sizes = np.ones(1)
        scale = math.ldexp(0.5, math.frexp(poles[-1])[1])
        self._unit = scale / samples_per_dimension
        is_moderate = sizes.min() >= 1 / MAX_SIZE and sizes.max() <= MAX_SIZE
        least, most = float(poles[0]), float(poles[-1])
        if not (is_moderate and 1e-250 < least <= most < 1e250 and most / least <= MAX_SPREAD):
            raise ValueError(
                f"floats need each group's samples per dimension from {1 / MAX_SIZE:g} to {MAX_SIZE:g}, and "
                f"each weight × noise variance from 1e-250 to 1e+250 and within {MAX_SPREAD:g} times the "
                "others; ask for digits instead"
            )
        self._groups = Poles(poles / scale, sizes * self._has_noise)

    @property
    def edges(self) -> Floats:
        return self._pieces[0]

    @property
    def masses(self) -> Floats:
        return self._pieces[1]

    def pdf(self, z: Floats) -> Floats:
        density = np.zeros(len(z))
        inside = self._is_inside(z)
        density[inside] = self._stieltjes(z[inside]).imag / np.pi
        if self._spare == 0:
            density[z == 0] = np.inf
        return density

    def cdf(self, z: Floats) -> Floats:
        passed = np.searchsorted(self.edges, z, side="right") // 2
        shares = np.where(z < 0, 0, self._plateaus[passed])
        inside = self._is_inside(z)
        x, piece = self._roots(z[inside] / self._unit), passed[inside]
        angles, imaginary_C = self._groups.sums(
            lambda x, a: (np.angle(1 - a / x), (a / (x - a)).imag.copy()), x
        )
        found = equations.distribution(np.angle(x), angles, imaginary_C, np.pi)
        shares[inside] = found.clip(self._plateaus[piece], self._plateaus[piece + 1])
        return shares

    def ppf(self, q: Floats) -> Floats:
        from scipy.optimize.elementwise import find_root

        if not self._has_noise:
            return np.zeros(len(q))
        plateaus = self._plateaus
        piece = np.where(q < 1, np.searchsorted(plateaus[1:-1] + _ROUNDING, q), len(plateaus) - 2)
        low, high = self.edges.reshape(-1, 2)[piece].T
        z = np.where(q == 0, low, high)
        inside = (plateaus[piece] < q) & (q < plateaus[piece + 1] - _ROUNDING) & (low < high)
        if inside.any():
            z[inside] = find_root(
                lambda z, q: self.cdf(z) - q,
                (low[inside], high[inside]),
                args=(q[inside],),
                tolerances={"fatol": _EPSILON},
            ).x
        return np.where((q <= self.mass_at_zero + _ROUNDING) & (self.mass_at_zero > 0), 0, z)

    def stieltjes(self, z: Complexes) -> Complexes:
        upper = np.where(z.imag < 0, z.conj(), z)
        with np.errstate(all="ignore"):
            values = np.where(np.isinf(z), 0, -1 / upper)
        is_pole = (z == 0) & (self._spare >= 0)
        solved = (abs(z) / self._unit < 1e100) & ~is_pole & self._has_noise
        values[solved] = self._stieltjes(upper[solved])
        values[is_pole] = np.inf
        values.imag[(z.imag == 0) & ~self._is_inside(z.real)] = 0
        return np.where(z.imag < 0, values.conj(), values)

    def moment(self, order: int) -> float:
        groups = self._groups
        # In units of the bulk edge every moment is at most 1.
        edge = float(self.edges[-1]) if self._has_noise else 1.0
        cumulants = equations.cumulants(groups.sizes, groups.poles, self._unit / edge, order)
        with np.errstate(over="ignore"):
            return float(equations.moment(cumulants) * np.float64(edge) ** order)

    def var(self) -> float:
        return self.std() * self.std()

    def std(self) -> float:
        return self._unit * math.sqrt(equations.variance(self._groups.sizes, self._groups.poles, 1))

    def _is_inside(self, z: Floats) -> NDArray[np.bool_]:
        return (np.searchsorted(self.edges, z) % 2 == 1) & (np.searchsorted(self.edges, z, "right") % 2 == 1)

    def _stieltjes(self, z: NDArray) -> Complexes:
        with np.errstate(all="ignore"):
            return equations.stieltjes(self._roots(z / self._unit), 1) / self._unit

    def _function(self, x: NDArray) -> tuple[NDArray, NDArray]:
        """x C(x), and its slope A(x)."""
        # C(0) is 1 − Σ c p. If that is small, sums of x/(x − a) keep digits that sums of a/(x − a) cancel.
        from_zero = self._spare > -1

        def kernels(x: NDArray, poles: Floats) -> tuple[NDArray, NDArray]:
            ratios = (x if from_zero else poles) / (x - poles)
            return ratios, ratios * ratios

        first, second = self._groups.sums(kernels, x)
        if from_zero:
            return x * (self._spare + first), self._spare + 2 * first - second
        return x * (1 + first), 1 - second

    @np.errstate(all="ignore")
    def _roots(self, targets: NDArray, tolerance: float = _EPSILON) -> Complexes:
        """Among many targets, a few are solved first, to give the others a start for Newton's method."""
        if len(targets) <= _FEW_POINTS:
            return self._descended(targets, tolerance)
        guides = targets[np.argsort(targets.real)]
        guides = np.append(guides[:-1:_POINTS_PER_GUIDE], guides[-1])
        x = np.interp(targets.real, guides.real, self._roots(guides, _GUIDE_TOLERANCE))
        pending = np.arange(len(targets))
        for _ in range(_NEWTON_STEPS):
            values, slopes = self._function(x[pending])
            steps = (targets[pending] - values) / slopes
            x[pending] += steps
            # Every other root and every pole is further away than the real line.
            pending = pending[~(abs(steps) < 1e-8 * x.imag[pending])]
            if not len(pending):
                return x
        x[pending] = self._descended(targets[pending], tolerance)
        return x

    def _descended(self, targets: NDArray, tolerance: float) -> Complexes:
        poles, sizes = self._groups.poles, self._groups.sizes
        radius = math.sqrt(sizes @ poles**2)
        x = descend(self._function, targets, noise_mass=sizes @ poles, radius=radius, tolerance=tolerance)
        values, slopes = self._function(x)
        polished = x + (targets - values) / slopes
        x = np.where(abs(self._function(polished)[0] - targets) < abs(values - targets), polished, x)
        return np.where(x.imag < 0, x.conj(), x)

    @cached_property
    def _plateaus(self) -> Floats:
        """The distribution left of each piece, and right of the last."""
        above = np.cumsum(np.append(0, self.masses[::-1]))[-2::-1]
        return np.append(self.mass_at_zero, 1 - above[: len(self.masses)])

    @cached_property
    def _pieces(self) -> tuple[Floats, Floats]:
        """The edges, and the masses of the pieces."""
        if not self._has_noise:
            return np.empty(0), np.empty(0)
        poles, sizes = self._groups.poles, self._groups.sizes
        # Between two poles, those two alone keep A under 1 − (m₁^⅓ + m₂^⅓)³/distance², where m = c p a².
        thirds = np.cbrt(sizes) * np.cbrt(poles) ** 2
        (gaps,) = np.nonzero(np.diff(poles) > (thirds[:-1] + thirds[1:]) ** 1.5)
        if len(gaps) > MAX_GAPS:
            raise ValueError(
                f"the bulk may split in {len(gaps):,} places, and the limit is {MAX_GAPS:,}: "
                "merge similar groups, or raise samples_per_dimension"
            )
        # Search down from the least pole, up from the largest, and across each gap from both its sides.
        sides = np.column_stack([gaps, gaps + 1])
        starts = np.concatenate([[0], sides.ravel(), [len(poles) - 1]])
        bounds = np.concatenate([[-np.inf], poles[sides[:, ::-1].ravel()], [np.inf]])
        with np.errstate(all="ignore"):
            edges = self._function(self._roots_of_A(starts, bounds))[0] * self._unit
        edges[0] = max(edges[0], 0) if self._spare else 0
        is_open = edges[1:-1:2] < edges[2:-1:2]  # false for NaN, where a gap has no roots
        edges = np.maximum.accumulate(edges[np.concatenate([[True], is_open.repeat(2), [True]])])
        # A piece has the sizes of the poles between its gaps, and the lowest has whatever is left of 1.
        masses = np.add.reduceat(sizes, np.concatenate([[0], gaps[is_open] + 1]))
        if self._spare <= 0:
            masses[0] = 1 - masses[1:].sum()
        edges.setflags(write=False)
        masses.setflags(write=False)
        return edges, masses

    def _roots_of_A(self, starts: NDArray[np.intp], bounds: Floats) -> Floats:
        """The first root on the way from each of some poles to its bound, or NaN.

        Between poles (1 − A)^(−1/2) is concave, so Newton's method never passes a root, and turns back or
        passes the bound only if there is none.
        """

        def kernels(x: Floats, poles: Floats) -> tuple[Floats, Floats]:
            squares = (poles / (x - poles)) ** 2
            return squares, squares / (x - poles)

        origins = self._groups.poles[starts]
        signs = np.sign(bounds - origins)
        x = origins * (1 + signs * np.sqrt(self._groups.sizes[starts]))
        pending = np.arange(len(x))
        for _ in range(_MAX_EDGE_STEPS):
            at, sign = x[pending], signs[pending]
            totals, descents = self._groups.sums(kernels, at)
            moved = at + totals * (np.sqrt(totals) - 1) / descents
            has_root = (sign * descents > 0) & (sign * (bounds[pending] - moved) > 0)
            x[pending] = np.where(has_root, moved, np.nan)
            pending = pending[has_root & (sign * (moved - at) > 1e-10 * abs(at - origins[pending]))]
            if not len(pending):
                break
        return x
