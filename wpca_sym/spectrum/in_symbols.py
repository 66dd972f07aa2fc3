"""The noise spectrum in exact numbers, and as formulas. Points are SymPy expressions."""

from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import sympy
from flint import acb
from sympy import Expr, Piecewise, Tuple

from wpca_sym import formulas
from wpca_sym._algebra.balls import Unsettled, are_tight, refine, to_ball, to_flint, to_mpf
from wpca_sym._algebra.conversion import as_rational, exact_floats
from wpca_sym._support.scalars import describe, is_symbolic
from wpca_sym.cases import Case, object_array
from wpca_sym.exact.symbolic.rederived import has_symbols, rederived
from wpca_sym.exact.symbolic_case import Name
from wpca_sym.spectrum import equations
from wpca_sym.spectrum.exact_groups import ExactGroups, terms_of
from wpca_sym.spectrum.in_balls import BallLaw, enclose_root

MAX_SYMBOLIC_ORDER = 12


class UpperRoot(Expr):
    """The root of x C(x) = target, as a function of the sizes c p, the poles and the target.

    It lies on the target's side of the real line. For a real target it is the limit from above.
    """

    is_commutative = True
    is_complex = True

    def __new__(cls, sizes: Any, poles: Any, target: Any) -> Expr:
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
        excess = x * formulas.Point(x, terms_of(sizes, poles), 1).C - target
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


class ExactLaw:
    """Balls decide where a point lies, with proof, so that a result outside the bulk is plainly rational."""

    def __init__(self, groups: ExactGroups) -> None:
        self._groups, self._balls = groups, BallLaw(groups, 32)
        self._has_symbols = is_symbolic(Tuple(*groups.sizes, *groups.poles, groups.unit))
        self.mass_at_zero = groups.mass_at_zero
        self.has_edges = groups.is_rational or len(groups.poles) <= 1

    @cached_property
    def edges(self) -> Any:
        groups = self._groups
        if len(groups.poles) == 1:
            ends = _ends(*groups.sizes, *groups.poles)
            return object_array(
                [groups.unit * end if self._has_symbols else (groups.unit * end).expand() for end in ends]
            )
        if not self.has_edges:
            raise ValueError(
                "exact edges need rational numbers, or one value of weight × noise variance; "
                "ask for digits, or work with the polynomial"
            )
        turns = groups.turns if groups.poles else []
        return object_array([turn.eigenvalue.to_sympy() for turn in turns if turn.is_edge])

    @property
    def masses(self) -> Any:
        if self._has_symbols:
            return object_array([1 - self.mass_at_zero] * (len(self.edges) // 2))
        return object_array([high - low for low, high in pairwise(self._balls.levels)])

    def pdf(self, z: Expr) -> Expr:
        groups = self._groups
        at_zero = Piecewise((sympy.oo, sympy.Eq(groups.spare, 0)), (0, True))
        if z == 0 or not groups.poles:
            return at_zero
        is_number = not (self._has_symbols or is_symbolic(z))
        if is_number and self._balls.level(z) is not None:
            return sympy.S.Zero
        if len(groups.poles) > 1:
            x = self._root(z)
            real, imaginary = sympy.re(x, evaluate=False), sympy.im(x, evaluate=False)
            density = imaginary / (sympy.pi * groups.unit * (real**2 + imaginary**2))
            return density if is_number else Piecewise((at_zero, sympy.Eq(z, 0)), (density, True))
        low, high = self.edges
        density = sympy.sqrt((high - z) * (z - low)) / (2 * sympy.pi * groups.unit * groups.poles[0] * z)
        if is_number:
            return density.expand()
        return Piecewise((at_zero, sympy.Eq(z, 0)), (density, (low < z) & (z < high)), (0, True))

    def cdf(self, z: Expr) -> Expr:
        groups = self._groups
        is_number = not (self._has_symbols or is_symbolic(z))
        if is_number and (level := self._balls.level(z)) is not None:
            return level
        x = self._root(z)
        angle = sympy.arg(x)
        pairs = zip(groups.sizes, groups.poles, strict=True)
        angles = sum(size * (sympy.arg(x - pole) - angle) for size, pole in pairs)
        share = equations.distribution(angle, angles, sympy.im(z / (groups.unit * x)), sympy.pi)
        return share if is_number else Piecewise((self.mass_at_zero, sympy.Eq(z, 0)), (share, True))

    def ppf(self, q: Expr) -> Expr:
        if not (self._has_symbols or is_symbolic(q)):
            piece, edge = self._balls.place(q)
            if piece is None:
                return sympy.S.Zero if edge is None else self.edges[edge]
        raise ValueError(f"q: the quantile at {describe(q)} has no closed form; ask for digits instead")

    def stieltjes(self, z: Expr) -> Expr:
        if z == 0 and self._groups.spare.is_nonnegative:
            return sympy.oo
        return equations.stieltjes(self._root(z), 1 / self._groups.unit)

    def moment(self, order: int) -> Expr:
        groups, order = self._groups, int(order)
        if not groups.is_rational and order > MAX_SYMBOLIC_ORDER:
            raise ValueError(f"order: {order} is past {MAX_SYMBOLIC_ORDER}, the limit unless all is rational")
        groups.check_power(order, "this moment")
        # FLINT reduces long fractions far faster than SymPy.
        convert = to_flint if groups.is_rational else sympy.S
        pairs = list(zip(map(convert, groups.sizes), map(convert, groups.poles), strict=True))
        one = convert(sympy.S.One)
        cumulants = [
            sum((equations.cumulant_term(*pair, one, j) for pair in pairs), 0 * one)
            for j in range(1, order + 1)
        ]
        if groups.is_rational:
            return as_rational(equations.moment(cumulants) * convert(groups.unit) ** order)
        cumulants = [
            sympy.expand_mul(cumulant * groups.unit**j) for j, cumulant in enumerate(cumulants, start=1)
        ]
        ring, *names = sympy.ring([f"k{j}" for j in range(order)], sympy.QQ)
        return ring(equations.moment(names)).as_expr(*cumulants)

    def _root(self, z: Expr) -> Expr:
        groups = self._groups
        if len(groups.poles) > 1 and z.is_number and (turn := self._balls.turn_at(z)):
            return turn.root.to_sympy()
        return UpperRoot(groups.sizes, groups.poles, z / groups.unit)


class SymbolicLaw:
    """The `ExactLaw` of a case with symbols, in formulas that follow the case through a substitution."""

    def __init__(self, groups: ExactGroups) -> None:
        self._case, self._law = groups.case, ExactLaw(groups)
        self.has_edges, self.ppf = self._law.has_edges, self._law.ppf
        self.pdf, self.cdf, self.stieltjes, self.moment = (
            partial(self._one, name) for name in ("pdf", "cdf", "stieltjes", "moment")
        )

    @property
    def mass_at_zero(self) -> Expr:
        return self._one("mass_at_zero")

    @property
    def edges(self) -> Any:
        return object_array(rederived(_entries, self._case, Name("edges")))

    @property
    def masses(self) -> Any:
        return object_array(rederived(_entries, self._case, Name("masses")))

    def _one(self, name: str, *arguments: Any) -> Expr:
        return rederived(_entries, self._case, Name(name), *arguments)[0]


def _entries(case: Case, name: Name, *arguments: Expr) -> list[Expr]:
    found = getattr(ExactLaw(ExactGroups(case)), name.name)
    return list(np.ravel(found(*arguments) if arguments else found))


def exact_law(groups: ExactGroups) -> ExactLaw | SymbolicLaw:
    return SymbolicLaw(groups) if has_symbols(groups.case) else ExactLaw(groups)


def _ends(size: Expr, pole: Expr) -> list[Expr]:
    """x C(x) at the two roots of A, for one pole."""
    return [pole * (1 + side * sympy.sqrt(size)) ** 2 for side in (-1, 1)]
