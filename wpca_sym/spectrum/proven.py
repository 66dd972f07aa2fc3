"""What the spectrum in digits and in exact numbers share: deciding, with proof, where a point lies.

The bulk is one or more pieces, each between two edges. Between them the density is 0 and the distribution
rests on a plateau, whose height is an exact sum of group sizes. A real z is inside a piece exactly when its
root x is not real. Only the values inside a piece need a subclass, for its own kind of number.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np
import sympy
from flint import acb, ctx
from numpy.typing import NDArray
from sympy import Expr

from wpca_sym._algebra.balls import refine, to_ball
from wpca_sym._algebra.zeros import sign
from wpca_sym._support.scalars import describe, is_symbolic
from wpca_sym.cases import object_array
from wpca_sym.spectrum.exact_groups import ExactGroups

Value = TypeVar("Value")
T = TypeVar("T")


class ProvenLaw(ABC, Generic[Value]):
    """The spectrum one point at a time. Points are SymPy expressions."""

    def __init__(self, groups: ExactGroups, bits: int) -> None:
        self._groups, self._bits = groups, bits

    @property
    @abstractmethod
    def edges(self) -> NDArray[np.object_]: ...

    @abstractmethod
    def _number(self, value: Expr) -> Value:
        """An exact value, which may be infinite, in the subclass's kind of number."""

    @abstractmethod
    def _pdf_inside(self, z: Expr) -> Value: ...

    @abstractmethod
    def _cdf_inside(self, z: Expr) -> Value: ...

    @abstractmethod
    def _ppf_inside(self, q: Expr, piece: int) -> Value: ...

    @property
    def mass_at_zero(self) -> Value:
        return self._number(self._groups.mass_at_zero)

    @property
    def masses(self) -> NDArray[np.object_]:
        return object_array([self._number(high - low) for low, high in pairwise(self._plateaus)])

    def pdf(self, z: Expr) -> Value:
        if z == 0 or not self._groups.poles:
            return self._number(self._groups.density_at_zero)
        return self._pdf_inside(z) if self._plateau_at(z) is None else self._number(sympy.S.Zero)

    def cdf(self, z: Expr) -> Value:
        plateau = self._plateau_at(z)
        return self._cdf_inside(z) if plateau is None else self._number(plateau)

    def ppf(self, q: Expr) -> Value:
        sides = enumerate(sign(q - plateau) for plateau in self._plateaus)
        passed, side = next((passed, side) for passed, side in sides if side <= 0)
        if passed == 0:  # q lies within the mass at 0, or else is 0
            return self.edges[0] if self._groups.mass_at_zero == 0 else self._number(sympy.S.Zero)
        piece = passed - 1
        return self.edges[2 * piece + 1] if side == 0 else self._ppf_inside(q, piece)

    def _is_pole(self, z: Expr) -> bool:
        """Of the Stieltjes transform, which has one at 0 if eigenvalues lie there or pile up towards it."""
        spare = self._groups.spare
        return z == 0 and bool(spare.is_nonnegative if is_symbolic(spare) else sign(spare) >= 0)

    @cached_property
    def _plateaus(self) -> list[Expr]:
        """The distribution left of each piece, and right of the last."""

        def right_of_each_piece() -> list[Expr] | None:
            roots = self._groups.edge_roots(ctx.prec)
            if roots is None:
                return None
            plateaus = list(map(self._groups.plateau, roots[1::2]))
            return None if None in plateaus else plateaus

        return [self._groups.mass_at_zero, *self._refine(right_of_each_piece)]

    def _plateau_at(self, z: Expr) -> Expr | None:
        """The distribution at a real z outside the bulk or on an edge, and None inside a piece."""
        side = sign(z)
        if side <= 0 or not self._groups.poles:
            return self._groups.mass_at_zero if side >= 0 else sympy.S.Zero

        def placed_root() -> acb | None:
            x = self._root_ball(z)
            is_on_plateau = x.imag.is_zero() and self._groups.plateau(x.real) is not None
            return x if x.imag > 0 or is_on_plateau else None

        x = self._refine(placed_root, z)
        return None if x.imag > 0 else self._groups.plateau(x.real)

    def _root_ball(self, z: Expr) -> acb:
        """At the current precision. Below the real line it is the mirror image."""
        return _root_ball(self._groups, z, ctx.prec)

    def _refine(self, compute: Callable[[], T | None], point: Expr | None = None) -> T:
        subject = "the spectrum" if point is None else f"the spectrum at {describe(point)}"
        return refine(lambda _: compute(), self._bits, 16 * self._bits + 2**14, subject)


@lru_cache(maxsize=4)  # the root that places a point then gives its value too
def _root_ball(groups: ExactGroups, z: Expr, bits: int) -> acb:
    real, imaginary = map(to_ball, z.as_real_imag() if z.has(sympy.I) else (z, sympy.S.Zero))
    x = groups.root(acb(real, abs(imaginary)))
    if not x.is_finite() and (point := groups.critical_point_at(z)):
        return acb(point.root.ball(bits))
    return x.conjugate() if imaginary < 0 else x
