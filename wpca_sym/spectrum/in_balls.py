"""The noise spectrum to proven digits, one point at a time. Points are SymPy numbers."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import acb, arb, ctx
from sympy import Expr

from wpca_sym import formulas
from wpca_sym._algebra.balls import are_tight, precision, refine, to_ball, to_mpf
from wpca_sym._algebra.zeros import is_zero, sign
from wpca_sym._support.scalars import describe
from wpca_sym.cases import object_array
from wpca_sym.spectrum import equations
from wpca_sym.spectrum.descent import descend
from wpca_sym.spectrum.exact_groups import ExactGroups, Turn, terms_of

_UNSETTLED = acb(arb.nan(), arb.nan())


def enclose_root(sizes: Sequence[arb], poles: Sequence[arb], target: acb) -> acb:
    """The root of x C(x) = target, on or above the real line, or NaN if the precision is too low.

    Its imaginary part is exactly 0 if it is proved to be real.
    """
    terms = terms_of(sizes, poles)

    def function(x: acb) -> tuple[acb, acb]:
        point = formulas.Point(x, terms, 1)
        return x * point.C, point.A

    guesses = descend(
        np.frompyfunc(function, 1, 2),
        object_array([target.mid()]),
        noise_mass=arb(sum(term.noise_mass for term in terms)).mid(),
        reach=arb(sum(term.edge_mass for term in terms)).sqrt().mid(),
        tolerance=arb(2) ** -ctx.prec,
        i=acb(0, 1),
        imaginary=np.frompyfunc(lambda x: x.imag, 1, 1),
        midpoints=np.frompyfunc(acb.mid, 1, 1),
    )
    guess = guesses[0].mid()
    value, slope = function(guess)
    radius = 2 * ((value - target) / slope).abs_upper()
    region = guess + acb(arb(0, radius), arb(0, radius))
    # Newton's map with a fixed slope then contracts the disc of that radius into itself.
    if not 2 * abs(1 - function(region)[1] / slope) < 1:
        return _UNSETTLED
    if region.imag > 0:
        return region
    # Im x C(x) is Im x times this, so its sign tells the root from all the others.
    if not formulas.A(terms, [abs(region - pole) for pole in poles]) > 0:
        return _UNSETTLED
    return acb(region.real) if target.imag.is_zero() else region


class BallLaw:
    """Each result is an mpmath number with a relative error under 2^-bits."""

    def __init__(self, groups: ExactGroups, bits: int) -> None:
        self._groups, self._bits = groups, bits

    @property
    def mass_at_zero(self) -> Any:
        return self._rounded(lambda: to_ball(self._groups.mass_at_zero))

    @cached_property
    def edges(self) -> Any:
        def edges() -> list[arb] | None:
            roots = self._groups.edge_roots(ctx.prec)
            return roots and [self._groups.eigenvalue(root, to_ball) for root in roots]

        return object_array([to_mpf(edge, self._bits) for edge in self._settled(edges, "the edges")])

    @property
    def masses(self) -> Any:
        masses = [high - low for low, high in pairwise(self.levels)]
        return object_array([self._rounded(lambda mass=mass: to_ball(mass)) for mass in masses])

    @cached_property
    def levels(self) -> list[Expr]:
        """The distribution left of each piece, and right of the last."""

        def levels() -> list[Expr | None] | None:
            roots = self._groups.edge_roots(ctx.prec)
            return roots and [self._groups.level(root) for root in roots[1::2]]

        return [self._groups.mass_at_zero, *self._settled(levels, "the edges")]

    def pdf(self, z: Expr) -> Any:
        if z == 0 or not self._groups.poles:
            return mpmath.inf if self._groups.spare == 0 else mpmath.mpf(0)
        return self._rounded(lambda: self._density(self.root(z)), z)

    def cdf(self, z: Expr) -> Any:
        if (level := self.level(z)) is not None:
            return self._rounded(lambda: to_ball(level))
        return self._rounded(lambda: self._distribution(self.root(z)), z)

    def ppf(self, q: Expr) -> Any:
        piece, edge = self.place(q)
        if piece is None:
            return mpmath.mpf(0) if edge is None else self.edges[edge]
        return self._rounded(lambda: self._quantile(to_ball(q), piece), q)

    def stieltjes(self, z: Expr) -> Any:
        if z == 0 and sign(self._groups.spare) >= 0:
            return mpmath.mpc(mpmath.inf)
        (value,) = self._settled(lambda: [self._stieltjes(self.root(z))], describe(z))
        # The constructor would round to mpmath's own precision.
        return mpmath.mp.make_mpc(tuple(to_mpf(part, self._bits)._mpf_ for part in (value.real, value.imag)))

    def moment(self, order: int) -> Any:
        def moment() -> arb:
            sizes, poles, unit = self._balls()
            groups = list(zip(sizes, poles, strict=True))
            cumulants = [
                sum((equations.cumulant_term(*group, 1 / unit, j) for group in groups), arb(0))
                for j in range(1, order + 1)
            ]
            return arb(equations.moment(cumulants))

        return self._rounded(moment)

    def level(self, z: Expr) -> Expr | None:
        """The exact distribution at a real z outside the bulk or on an edge, and else None."""
        if (side := sign(z)) <= 0 or not self._groups.poles:
            return self._groups.mass_at_zero if side >= 0 else sympy.S.Zero

        def level() -> list[Any]:
            x = self.root(z)
            return [False if x.imag > 0 else self._groups.level(x.real) if x.imag.is_zero() else None]

        (found,) = self._settled(level, describe(z))
        return None if found is False else found

    def place(self, q: Expr) -> tuple[int | None, int | None]:
        """The piece that a quantile lies within, or else the edge that it is. It is 0 if it has neither."""
        for passed, level in enumerate(self.levels):
            if (side := sign(q - level)) <= 0:
                if passed == 0:
                    return None, 0 if level == 0 else None
                return (passed - 1, None) if side else (None, 2 * passed - 1)
        raise AssertionError("the last level is 1")

    def turn_at(self, z: Expr) -> Turn | None:
        """The root of A that has this eigenvalue. No precision would settle a root there."""
        if not (self._groups.is_rational and z.is_real):
            return None
        with precision(256):
            close = [turn for turn in self._groups.turns if turn.eigenvalue.ball(256).overlaps(to_ball(z))]
        return next((turn for turn in close if is_zero(turn.eigenvalue.to_sympy() - z)), None)

    def root(self, z: Expr) -> acb:
        """At the current precision. Below the real line it is the mirror image."""
        real, imaginary = map(to_ball, z.as_real_imag() if z.has(sympy.I) else (z, sympy.S.Zero))
        x = self._root(acb(real, abs(imaginary)))
        if not x.is_finite() and (turn := self.turn_at(z)):
            return acb(turn.root.ball(ctx.prec))
        return x.conjugate() if imaginary < 0 else x

    def _root(self, z: acb) -> acb:
        sizes, poles, unit = self._balls()
        return enclose_root(sizes, poles, z / unit) if poles else z / unit

    def _balls(self) -> tuple[list[arb], list[arb], arb]:
        groups = self._groups
        return list(map(to_ball, groups.sizes)), list(map(to_ball, groups.poles)), to_ball(groups.unit)

    def _stieltjes(self, x: acb) -> acb:
        return equations.stieltjes(x, 1 / to_ball(self._groups.unit))

    def _density(self, x: acb) -> arb:
        return self._stieltjes(x).imag / arb.pi()

    def _distribution(self, x: acb) -> arb:
        """Within the bulk."""
        sizes, poles, _ = self._balls()
        angles = sum(size * (1 - pole / x).arg() for size, pole in zip(sizes, poles, strict=True))
        C = formulas.Point(x, terms_of(sizes, poles), 1).C
        return equations.distribution(x.arg(), angles, C.imag, arb.pi())

    def _quantile(self, q: arb, piece: int) -> arb:
        """Newton's method in a bracket, until the distribution is proved to pass q in a tight one."""
        if not (roots := self._groups.edge_roots(ctx.prec)):
            return arb.nan()
        low, high = (
            self._groups.eigenvalue(root, to_ball).mid() for root in roots[2 * piece : 2 * piece + 2]
        )
        z, width = ((low + high) / 2).mid(), arb(2) ** -(self._bits + 4)
        for _ in range(ctx.prec):
            x = self._root(acb(z))
            excess = self._distribution(x) - q
            step = (excess / self._density(x)).mid()
            if not (x.imag > 0 and abs(excess) > 0 and 4 * abs(step) > z * width):
                break
            low, high = (low, z) if excess > 0 else (z, high)
            z = (z - step if low < z - step < high else (low + high) / 2).mid()
        low, high = (z * (1 - width)).mid(), (z * (1 + width)).mid()
        below, above = (self._distribution(self._root(acb(end))) for end in (low, high))
        return low.union(high) if below < q < above else arb.nan()

    def _rounded(self, compute: Callable[..., arb], point: Any = "this model") -> Any:
        return to_mpf(self._settled(lambda: [compute()], describe(point))[0], self._bits)

    def _settled(self, compute: Callable[[], list[Any] | None], subject: str) -> list[Any]:
        """Raise the precision until nothing is None and every ball is tight."""

        def settled(_: int) -> list[Any] | None:
            results = compute()
            return results if results is not None and all(map(self._is_settled, results)) else None

        return refine(settled, self._bits, 16 * self._bits + 8192, f"the spectrum at {subject}")

    def _is_settled(self, result: Any) -> bool:
        if isinstance(result, arb | acb):
            return are_tight([result], self._bits)
        return result is not None
