"""α and β as a SymPy expression, for the cases in which radicals are too long."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import chain, count
from typing import TYPE_CHECKING

import flint
import mpmath
import numpy as np
import sympy
from flint import arb
from numpy.typing import ArrayLike, NDArray
from sympy import Expr, Float, Poly, Symbol, Tuple
from sympy.printing.pretty.stringpict import prettyForm
from sympy.printing.printer import Printer

from wpca_sym._algebra.balls import precision, to_ball
from wpca_sym._algebra.conversion import Importable, exact_floats
from wpca_sym._algebra.evaluation import to_float
from wpca_sym._algebra.number_fields import NumberField, OutOfReach
from wpca_sym._algebra.poles import merge_poles
from wpca_sym._algebra.real_root import X
from wpca_sym._algebra.secular import Equation, enclose_root, gaps_below
from wpca_sym._algebra.secular_floats import largest_root
from wpca_sym._algebra.secular_polynomials import numerator

if TYPE_CHECKING:
    from wpca_sym._algebra.expansions import Expansion

USE_OUR_OWN = "use exact.limit_of or exact.series_of in place of SymPy's limit or series"


class LargestRoot(Importable, Expr):
    """The largest real root of 1 − Σ mass/(x − pole)^power, for non-negative masses and poles.

    It prints as that sum, which is shorter than its `polynomial`, and gains no false root at a pole when a
    substitution removes a mass or makes two poles equal. With algebraic numbers in it, it becomes a
    rational, a square root or a `CRootOf`. `diff`, `series`, `N`, `lambdify` and `nsolve` all work on it.
    """

    is_commutative = True
    is_real = True
    is_Function = True  # `solve` takes any other object for a constant, and would find no solutions

    def __new__(cls, masses: Iterable[Expr], poles: Iterable[Expr], power: int) -> Expr:
        return cls._build(exact_floats(Tuple(*masses)), exact_floats(Tuple(*poles)), int(power))

    @classmethod
    @lru_cache(maxsize=256)
    def _build(cls, masses: Tuple, poles: Tuple, power: int) -> Expr:
        merged = dict(merge_poles(term for term in zip(poles, masses, strict=True) if term[1] != 0))
        if not merged:
            return sympy.S.Zero
        if len(merged) == 1:
            [(pole, mass)] = merged.items()
            return pole + sympy.root(mass, power)
        root = Expr.__new__(cls, Tuple(*merged.values()), Tuple(*merged), sympy.Integer(power))
        if root.free_symbols:
            return root
        if root.has(sympy.nan, sympy.oo, sympy.zoo) or any(
            x.is_negative for x in (*merged, *merged.values())
        ):
            return sympy.nan
        try:
            return NumberField([*merged, *merged.values()]).root_of(root).to_sympy()
        except OutOfReach:
            return root

    @property
    def is_number(self) -> bool:
        return not self.free_symbols

    def function(self, x: Expr) -> Expr:
        """The sum whose root this is, at `x`."""
        masses, poles, power = self.args
        return 1 - sympy.Add(*(mass / (x - pole) ** power for mass, pole in zip(masses, poles, strict=True)))

    def polynomial(self, x: Symbol = X) -> Poly:
        """The monic polynomial whose largest real root this is."""
        masses, poles, power = self.args
        return numerator(list(masses), list(poles), int(power), x)

    def in_radicals(self) -> Expr:
        """The quadratic formula for two simple poles, and else the root itself."""
        masses, poles, power = self.args
        return quadratic_root(masses, poles) if (len(masses), power) == (2, 1) else self

    def ball(self) -> arb:
        return _enclose(self, flint.ctx.prec)

    def _subs(self, old: Expr, new: Expr, **hints: object) -> Expr:
        refuse_to_decompose(self, old, new)
        return super()._subs(old, new, **hints)

    def _eval_is_meromorphic(self, x: Symbol, a: Expr) -> bool | None:
        """`limit` asks this first. A function of the root then takes its value at the point for the limit."""
        if a.is_infinite:
            return None
        masses, poles, _ = self.args
        # The least mass keeps the root above its pole, so the root jumps down if that pole is the largest.
        bare_poles = [pole for mass, pole in zip(masses, poles, strict=True) if mass.subs(x, a) == 0]
        if not all((self - pole).subs(x, a).is_nonnegative for pole in bare_poles):
            raise NotImplementedError(f"a largest_root may jump at this point; {USE_OUR_OWN}")
        is_smooth = not bare_poles and all(entry.is_meromorphic(x, a) for entry in (*masses, *poles))
        return is_smooth or None

    def _eval_evalf(self, prec: int) -> Float | None:
        return None if self.free_symbols else to_float(self, prec)

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        x = sympy.Dummy()
        function = self.function(x)
        return (-function.diff(symbol) / function.diff(x)).xreplace({x: self})

    def _eval_nseries(self, x: Symbol, n: int, logx: Expr | None, cdir: int = 0) -> Expr:
        return self._expansion(x, cdir, Fraction(str(n))).with_remainder(x, cdir)

    def _eval_as_leading_term(self, x: Symbol, logx: Expr | None, cdir: int) -> Expr:
        return self._expansion(x, cdir).in_powers_of(x, cdir)

    def _expansion(self, x: Symbol, direction: int, order: Fraction | None = None) -> "Expansion":
        from wpca_sym._algebra.expansions import expand, small

        root = self.xreplace(small(x, direction))
        return expand(root, tuple(value for value in (*root.args[0], *root.args[1]) if value != 0), order)

    def _variable(self, taken: set[str]) -> Symbol:
        names = chain("xyztsu", (f"x_{{{number}}}" for number in count()))
        return Symbol(next(name for name in names if name not in taken))

    def _sympystr(self, printer: Printer) -> str:
        x = self._variable({str(symbol) for symbol in self.free_symbols})
        return f"largest_root({printer._print(self.function(x))}, {x})"

    def _pretty(self, printer: Printer) -> prettyForm:
        x = self._variable({str(symbol) for symbol in self.free_symbols})
        return printer._print(sympy.Function("LargestRoot")(self.function(x), x))

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        x = self._variable({printer._print(symbol) for symbol in self.free_symbols})
        text = rf"\max\left\{{{x} : {printer._print(1 - self.function(x))} = 1\right\}}"
        return rf"\left({text}\right)^{{{exp}}}" if exp else text

    def _call(self, printer: Printer, function: str) -> str:
        printer.module_imports[__name__].add(function)
        return f"{function}{printer._print(Tuple(*self.args))}"

    def _pythoncode(self, printer: Printer) -> str:
        return self._call(printer, "solve_in_floats")

    def _mpmathcode(self, printer: Printer) -> str:
        return self._call(printer, "solve_in_mpmath")

    _numpycode = _pythoncode


def refuse_to_decompose(node: Expr, old: Expr, new: Expr) -> None:
    """To solve an inequality, SymPy looks for f(g(x)) by putting x for g(x), and would do so for ever."""
    if old == node and new in node.free_symbols:
        raise NotImplementedError("SymPy cannot solve through a largest_root or a result; use nsolve")


def quadratic_root(masses: Sequence[Expr], poles: Sequence[Expr]) -> Expr:
    (a1, a2), (m1, m2) = poles, masses
    twice = a1 + m1 + a2 + m2 + sympy.sqrt((a1 + m1 - a2 - m2) ** 2 + 4 * m1 * m2)
    return sympy.Mul(sympy.S.Half, twice, evaluate=False) if twice.free_symbols else twice / 2


def solve_in_floats(
    masses: Sequence[ArrayLike], poles: Sequence[ArrayLike], power: int
) -> NDArray[np.float64]:
    """What a lambdified `LargestRoot` calls. Its masses and poles may be arrays."""
    mass_table, pole_table = (np.stack(np.broadcast_arrays(*terms), axis=-1) for terms in (masses, poles))
    return largest_root(mass_table, pole_table, power)[0]


def solve_in_mpmath(masses: Iterable[mpmath.mpf], poles: Iterable[mpmath.mpf], power: int) -> mpmath.mpf:
    """What it calls under `nsolve`, and `lambdify` with mpmath, to mpmath's own precision."""
    masses, poles = (map(sympy.Rational, Tuple(*values)) for values in (masses, poles))
    root = LargestRoot(masses, poles, power)
    return mpmath.nan if root is sympy.nan else mpmath.mpf(root.evalf(mpmath.mp.dps + 2))


@lru_cache(maxsize=256)
def _enclose(root: LargestRoot, bits: int) -> arb:
    with precision(bits):
        masses, poles, power = root.args
        terms = [(to_ball(pole), to_ball(mass)) for pole, mass in zip(poles, masses, strict=True)]
        terms.sort(key=lambda term: term[0].mid(), reverse=True)
        equation = Equation([mass for _, mass in terms], gaps_below([pole for pole, _ in terms]), int(power))
        return terms[0][0] + enclose_root(equation, bits, bits // 2)
