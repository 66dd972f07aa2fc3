"""The noise spectrum in exact numbers, and as formulas.

With one pole the law is Marčenko and Pastur's, in square roots. With more, each result is a formula in an
`UpperRoot`, which evaluates itself with proof. A formula in symbols covers the bulk and the gaps alike.
"""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import sympy
from flint import acb
from numpy.typing import NDArray
from sympy import Expr, Piecewise, Tuple

from wpca_sym import formulas
from wpca_sym._algebra.balls import Unsettled, are_tight, refine, to_ball, to_flint, to_mpf
from wpca_sym._algebra.conversion import as_rational, exact_floats
from wpca_sym._support.scalars import describe, is_symbolic
from wpca_sym.cases import Case, object_array
from wpca_sym.exact.symbolic.rederived import has_symbols, rederived
from wpca_sym.exact.symbolic_case import Name
from wpca_sym.spectrum import equations
from wpca_sym.spectrum.exact_groups import ExactGroups
from wpca_sym.spectrum.proven import ProvenLaw
from wpca_sym.spectrum.upper_root import enclose_root

MAX_SYMBOLIC_ORDER = 12


class UpperRoot(Expr):
    """The root of x C(x) = target, as a function of the sizes c p, the poles and the target.

    It lies on the target's side of the real line. For a real target it is the limit from above.
    """

    is_commutative = True
    is_complex = True

    def __new__(cls, sizes: Sequence[Expr], poles: Sequence[Expr], target: Expr) -> Expr:
        sizes, poles, target = exact_floats(Tuple(Tuple(*sizes), Tuple(*poles), target))
        if len(poles) > 1:
            return Expr.__new__(cls, sizes, poles, target)
        if not poles:
            return target
        low, high = _ends(*sizes, *poles)
        # Each root has its cut left of its end, so that the product's cut is the bulk.
        return (target + poles[0] * (1 - sizes[0]) + sympy.sqrt(target - low) * sympy.sqrt(target - high)) / 2

    @property
    def is_number(self) -> bool:
        return not self.free_symbols

    def _eval_derivative(self, symbol: sympy.Symbol) -> Expr:
        sizes, poles, target = self.args
        x = sympy.Dummy()
        excess = x * formulas.Point(x, equations.terms_of(sizes, poles), 1).C - target
        return (-excess.diff(symbol) / excess.diff(x)).xreplace({x: self})

    def _eval_evalf(self, prec: int) -> Expr | None:
        if self.free_symbols:
            return None
        sizes, poles, target = self.args

        def compute(_: int) -> acb | None:
            real, imaginary = map(to_ball, target.as_real_imag())
            x = enclose_root(list(map(to_ball, sizes)), list(map(to_ball, poles)), acb(real, abs(imaginary)))
            # The density is a multiple of the imaginary part, which therefore needs digits of its own.
            if not are_tight([x, x.imag], prec):
                return None
            return x.conjugate(exact=True) if imaginary < 0 else x

        try:
            x = refine(compute, prec, 2048)
        except Unsettled:
            raise ValueError(
                f"{describe(target)} is on or too near an edge: call the spectrum's method with it"
            ) from None
        real, imaginary = (sympy.Float(to_mpf(part, prec), precision=prec) for part in (x.real, x.imag))
        return real + sympy.I * imaginary


class ExactLaw(ProvenLaw[Expr]):
    """Each result is a SymPy expression. Outside the bulk it is plainly rational, unless it has symbols."""

    def __init__(self, groups: ExactGroups) -> None:
        super().__init__(groups, bits=32)  # balls only have to place the points
        self._has_symbols = is_symbolic(Tuple(*groups.sizes, *groups.poles, groups.unit))
        self.has_edges = groups.is_rational or len(groups.poles) <= 1

    @cached_property
    def edges(self) -> NDArray[np.object_]:
        groups = self._groups
        if len(groups.poles) == 1:
            edges = [groups.unit * end for end in _ends(*groups.sizes, *groups.poles)]
            return object_array(edges if self._has_symbols else [edge.expand() for edge in edges])
        if not self.has_edges:
            raise ValueError(
                "exact edges need rational numbers, or one value of weight × noise variance; "
                "ask for digits, or work with the polynomial"
            )
        return object_array(
            [point.eigenvalue.to_sympy() for point in groups.critical_points if point.is_edge]
        )

    @property
    def masses(self) -> NDArray[np.object_]:
        if self._has_symbols:
            return object_array([1 - self.mass_at_zero] * (len(self.edges) // 2))
        return super().masses

    def ppf(self, q: Expr) -> Expr:
        return super().ppf(q) if self._is_number(q) else self._ppf_inside(q, 0)

    def stieltjes(self, z: Expr) -> Expr:
        return sympy.oo if self._is_pole(z) else equations.stieltjes(self._root(z), 1 / self._groups.unit)

    def moment(self, order: int) -> Expr:
        groups, order = self._groups, int(order)
        if not groups.is_rational and order > MAX_SYMBOLIC_ORDER:
            raise ValueError(f"order: {order} is past {MAX_SYMBOLIC_ORDER}, the limit unless all is rational")
        groups.check_power(order, "this moment")
        if groups.is_rational:
            # FLINT reduces long fractions far faster than SymPy. The unit may be long, so it comes last.
            sizes, poles, unit = groups.numbers(to_flint)
            cumulants = equations.cumulants(sizes, poles, to_flint(1), order)
            return as_rational(equations.moment(cumulants) * unit**order)
        unscaled = equations.cumulants(groups.sizes, groups.poles, sympy.S.One, order)
        cumulants = [sympy.expand_mul(kappa * groups.unit**j) for j, kappa in enumerate(unscaled, start=1)]
        # The recurrence would nest its expressions, which a ring of polynomials keeps flat.
        ring, *names = sympy.ring([f"k{j}" for j in range(order)], sympy.QQ)
        return ring(equations.moment(names)).as_expr(*cumulants)

    def var(self) -> Expr:
        return equations.variance(*self._groups.numbers(sympy.S))

    def std(self) -> Expr:
        return sympy.sqrt(self.var())

    def _number(self, value: Expr) -> Expr:
        return value

    def _is_number(self, point: Expr) -> bool:
        return not (self._has_symbols or is_symbolic(point))

    def _plateau_at(self, z: Expr) -> Expr | None:
        return super()._plateau_at(z) if self._is_number(z) else None

    def _pdf_inside(self, z: Expr) -> Expr:
        groups = self._groups
        at_zero = (groups.density_at_zero, sympy.Eq(z, 0))
        if len(groups.poles) > 1:
            x = self._root(z)
            real, imaginary = sympy.re(x, evaluate=False), sympy.im(x, evaluate=False)
            density = imaginary / (sympy.pi * groups.unit * (real**2 + imaginary**2))
            return density if self._is_number(z) else Piecewise(at_zero, (density, True))
        low, high = self.edges
        density = sympy.sqrt((high - z) * (z - low)) / (2 * sympy.pi * groups.unit * groups.poles[0] * z)
        if self._is_number(z):
            return density.expand()
        return Piecewise(at_zero, (density, (low < z) & (z < high)), (0, True))

    def _cdf_inside(self, z: Expr) -> Expr:
        groups, x = self._groups, self._root(z)
        angle = sympy.arg(x)
        pairs = zip(groups.sizes, groups.poles, strict=True)
        angles = sum(size * (sympy.arg(x - pole) - angle) for size, pole in pairs)
        share = equations.distribution(angle, angles, sympy.im(z / (groups.unit * x)), sympy.pi)
        return share if self._is_number(z) else Piecewise((self.mass_at_zero, sympy.Eq(z, 0)), (share, True))

    def _ppf_inside(self, q: Expr, piece: int) -> Expr:
        raise ValueError(f"q: the quantile at {describe(q)} has no closed form; ask for digits instead")

    def _root(self, z: Expr) -> Expr:
        groups = self._groups
        if len(groups.poles) > 1 and z.is_number and (point := groups.critical_point_at(z)):
            return point.root.to_sympy()
        return UpperRoot(groups.sizes, groups.poles, z / groups.unit)


class SymbolicLaw:
    """The `ExactLaw` of a case with symbols, in formulas that follow the case through a substitution."""

    def __init__(self, groups: ExactGroups) -> None:
        self._case, self._law = groups.case, ExactLaw(groups)
        self.has_edges, self.ppf = self._law.has_edges, self._law.ppf
        self.pdf, self.cdf, self.stieltjes, self.moment, self.var, self.std = (
            partial(self._one, name) for name in ("pdf", "cdf", "stieltjes", "moment", "var", "std")
        )

    @property
    def mass_at_zero(self) -> Expr:
        return self._one("mass_at_zero")

    @property
    def edges(self) -> NDArray[np.object_]:
        return object_array(rederived(_entries, self._case, Name("edges")))

    @property
    def masses(self) -> NDArray[np.object_]:
        return object_array(rederived(_entries, self._case, Name("masses")))

    def _one(self, name: str, *arguments: Expr) -> Expr:
        return rederived(_entries, self._case, Name(name), *arguments)[0]


def _entries(case: Case, name: Name, *arguments: Expr) -> list[Expr]:
    found = getattr(ExactLaw(ExactGroups(case)), name.name)
    return list(np.ravel(found(*arguments) if callable(found) else found))


def exact_law(groups: ExactGroups) -> ExactLaw | SymbolicLaw:
    return SymbolicLaw(groups) if has_symbols(groups.case) else ExactLaw(groups)


def _ends(size: Expr, pole: Expr) -> list[Expr]:
    """x C(x) at the two roots of A, for one pole."""
    return [pole * (1 + side * sympy.sqrt(size)) ** 2 for side in (-1, 1)]
