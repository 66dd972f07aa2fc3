"""The noise spectrum to proven digits: the `equations`, run on a ball around each point's root."""

from collections.abc import Callable
from functools import cached_property

import mpmath
import numpy as np
import sympy
from flint import acb, arb, ctx
from mpmath import mpc, mpf
from numpy.typing import NDArray
from sympy import Expr

from wpca_sym import formulas
from wpca_sym._algebra.balls import are_tight, to_ball, to_mpf
from wpca_sym.cases import object_array
from wpca_sym.spectrum import equations
from wpca_sym.spectrum.proven import ProvenLaw


class BallLaw(ProvenLaw[mpf]):
    """Each result is an mpmath number with a relative error under 2^-bits."""

    @cached_property
    def edges(self) -> NDArray[np.object_]:
        return object_array([to_mpf(edge, self._bits) for edge in self._tight(self._edge_balls)])

    def stieltjes(self, z: Expr) -> mpc:
        if self._is_pole(z):
            return mpc(mpmath.inf)
        (value,) = self._tight(lambda: [self._stieltjes(self._root_ball(z))], z)
        # The constructor would round to mpmath's own precision.
        return mpmath.mp.make_mpc(tuple(to_mpf(part, self._bits)._mpf_ for part in (value.real, value.imag)))

    def moment(self, order: int) -> mpf:
        def moment() -> arb:
            sizes, poles, unit = self._groups.numbers(to_ball)
            return arb(equations.moment(equations.cumulants(sizes, poles, unit, order)))

        return self._rounded(moment)

    def var(self) -> mpf:
        return self._rounded(lambda: equations.variance(*self._groups.numbers(to_ball)))

    def std(self) -> mpf:
        return self._rounded(lambda: equations.variance(*self._groups.numbers(to_ball)).sqrt())

    def _number(self, value: Expr) -> mpf:
        return mpmath.inf if value == sympy.oo else self._rounded(lambda: to_ball(value))

    def _pdf_inside(self, z: Expr) -> mpf:
        return self._rounded(lambda: self._density(self._root_ball(z)), z)

    def _cdf_inside(self, z: Expr) -> mpf:
        return self._rounded(lambda: self._distribution(self._root_ball(z)), z)

    def _ppf_inside(self, q: Expr, piece: int) -> mpf:
        return self._rounded(lambda: self._quantile(to_ball(q), piece), q)

    def _edge_balls(self) -> list[arb] | None:
        roots = self._groups.edge_roots(ctx.prec)
        return roots and [self._groups.eigenvalue(root, to_ball) for root in roots]

    def _stieltjes(self, x: acb) -> acb:
        return equations.stieltjes(x, 1 / to_ball(self._groups.unit))

    def _density(self, x: acb) -> arb:
        return self._stieltjes(x).imag / arb.pi()

    def _distribution(self, x: acb) -> arb:
        sizes, poles, _ = self._groups.numbers(to_ball)
        angles = sum(size * (1 - pole / x).arg() for size, pole in zip(sizes, poles, strict=True))
        C = formulas.Point(x, equations.terms_of(sizes, poles), 1).C
        return equations.distribution(x.arg(), angles, C.imag, arb.pi())

    def _quantile(self, q: arb, piece: int) -> arb:
        """Newton's method in a bracket. It gives NaN unless the distribution provably passes q there."""
        edges = self._edge_balls()
        if not edges:
            return arb.nan()
        low, high = edges[2 * piece].mid(), edges[2 * piece + 1].mid()
        z, width = ((low + high) / 2).mid(), arb(2) ** -(self._bits + 4)
        for _ in range(ctx.prec):
            x = self._groups.root(acb(z))
            excess = self._distribution(x) - q
            step = (excess / self._density(x)).mid()
            if not (x.imag > 0 and abs(excess) > 0 and 4 * abs(step) > z * width):
                break
            low, high = (low, z) if excess > 0 else (z, high)
            z = (z - step if low < z - step < high else (low + high) / 2).mid()
        low, high = (z * (1 - width)).mid(), (z * (1 + width)).mid()
        below, above = (self._distribution(self._groups.root(acb(end))) for end in (low, high))
        return low.union(high) if below < q < above else arb.nan()

    def _rounded(self, compute: Callable[[], arb], point: Expr | None = None) -> mpf:
        return to_mpf(self._tight(lambda: [compute()], point)[0], self._bits)

    def _tight(self, compute: Callable[[], list[arb] | None], point: Expr | None = None) -> list[arb]:
        def tight_balls() -> list[arb] | None:
            balls = compute()
            return balls if balls is not None and are_tight(balls, self._bits) else None

        return self._refine(tight_balls, point)
