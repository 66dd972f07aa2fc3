"""α and β as a SymPy expression, for the cases in which radicals are too long."""

from functools import lru_cache, partial
from itertools import chain, count
from typing import Any

import flint
import mpmath
import numpy as np
import sympy
from flint import arb
from sympy import Expr, Float, Poly, Symbol, Tuple

from wpca_sym._algebra.balls import precision, to_ball
from wpca_sym._algebra.conversion import Importable, exact_floats
from wpca_sym._algebra.evaluation import to_float
from wpca_sym._algebra.number_fields import NumberField, OutOfReach
from wpca_sym._algebra.poles import merge_poles
from wpca_sym._algebra.real_root import X
from wpca_sym._algebra.secular import Equation, enclose_root, gaps_below
from wpca_sym._algebra.secular_floats import largest_root
from wpca_sym._algebra.secular_polynomials import numerator


class LargestRoot(Importable, Expr):
    """The largest real root of 1 − Σ mass/(x − pole)^power, for non-negative masses and poles.

    It prints as that sum, which is shorter than its `polynomial`, and gains no false root at a pole when a
    substitution removes a mass or makes two poles equal. With algebraic numbers in it, it becomes a
    rational, a square root or a `CRootOf`. `diff`, `series`, `N`, `lambdify` and `nsolve` all work on it.
    """

    is_commutative = True
    is_real = True
    is_Function = True  # `solve` takes any other object for a constant, and would find no solutions

    def __new__(cls, masses: Any, poles: Any, power: Any) -> Expr:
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

    def _subs(self, old: Any, new: Any, **hints: Any) -> Expr:
        refuse_to_decompose(self, old, new)
        # `series` starts by putting in a positive dummy, and a limit at infinity a dummy's reciprocal.
        base, exponent = new.as_base_exp() if isinstance(new, Expr) else (new, 1)
        is_expansion = base.is_Dummy and (base.is_positive or exponent == -1)
        return Expr._subs(self.doit() if is_expansion else self, old, new, **hints)

    def doit(self, **hints: Any) -> Expr:
        """The same root where the masses are positive, and continuous."""
        return ContinuousRoot(*self.args) if self.args[0].free_symbols else self

    def _eval_expand_basic(self, **hints: Any) -> Expr:
        """In a symbol that is positive already, the series of a function starts here instead."""
        signed = [x for x in self.args[0].free_symbols if x.is_positive or x.is_negative]
        return self.doit() if any(0 in self.args[0].subs(x, 0) for x in signed) else self

    def is_meromorphic(self, x: Symbol, a: Any) -> None:
        """Sums and products ask this, and need no refusal, since they use the root's own series."""

    def _eval_is_meromorphic(self, x: Symbol, a: Expr) -> None:
        """A function asks this in `limit`, just before it takes the value at the point for the limit."""
        if a.is_finite and self.subs(x, a) != self.doit().subs(x, a):
            raise NotImplementedError("a largest_root jumps at this point; call doit() before limit")

    def _eval_evalf(self, prec: int) -> Float | None:
        return None if self.free_symbols else to_float(self, prec)

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        x = sympy.Dummy()
        function = self.function(x)
        return (-function.diff(symbol) / function.diff(x)).xreplace({x: self})

    def _eval_nseries(self, x: Symbol, n: int, logx: Any, cdir: Any = 0) -> Expr:
        from wpca_sym._algebra.expansions import series_of

        return series_of(partial(self._expansion, x, cdir), x, n, cdir)

    def _eval_as_leading_term(self, x: Symbol, logx: Any, cdir: Any) -> Expr:
        return self._expansion(x, cdir).in_powers_of(x, cdir)

    def _expansion(self, x: Symbol, direction: Any, order: Any = None) -> Any:
        from wpca_sym._algebra.expansions import expand, small

        root = self.xreplace(small(x, direction))
        return expand(root, tuple(value for value in (*root.args[0], *root.args[1]) if value != 0), order)

    def _variable(self, taken: set[str]) -> Symbol:
        names = chain("xyztsu", (f"x_{{{number}}}" for number in count()))
        return Symbol(next(name for name in names if name not in taken))

    def _sympystr(self, printer: Any) -> str:
        x = self._variable({str(symbol) for symbol in self.free_symbols})
        return f"largest_root({printer._print(self.function(x))}, {x})"

    def _pretty(self, printer: Any) -> Any:
        x = self._variable({str(symbol) for symbol in self.free_symbols})
        return printer._print(sympy.Function("LargestRoot")(self.function(x), x))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        x = self._variable({printer._print(symbol) for symbol in self.free_symbols})
        text = rf"\max\left\{{{x} : {printer._print(1 - self.function(x))} = 1\right\}}"
        return rf"\left({text}\right)^{{{exp}}}" if exp else text

    def _call(self, printer: Any, function: str) -> str:
        printer.module_imports[__name__].add(function)
        return f"{function}{printer._print(Tuple(*self.args))}"

    def _pythoncode(self, printer: Any) -> str:
        return self._call(printer, "solve_in_floats")

    def _mpmathcode(self, printer: Any) -> str:
        return self._call(printer, "solve_in_mpmath")

    _numpycode = _pythoncode


class ContinuousRoot(LargestRoot):
    """A root that takes its limit where a mass vanishes: the least mass keeps it above that pole.

    SymPy's functions take the value of their argument at a point for its limit there.
    """

    def __new__(cls, masses: Any, poles: Any, power: Any) -> Expr:
        root = LargestRoot.__new__(cls if Tuple(*masses).free_symbols else LargestRoot, masses, poles, power)
        bare = [pole for mass, pole in zip(masses, poles, strict=True) if mass == 0]
        return sympy.Max(root, *bare) if bare and root is not sympy.nan else root


def refuse_to_decompose(node: Expr, old: Any, new: Any) -> None:
    """To solve an inequality, SymPy looks for f(g(x)) by putting x for g(x), and would do so for ever."""
    if old == node and new in node.free_symbols:
        raise NotImplementedError("SymPy cannot solve through a largest_root or a result; use nsolve")


def quadratic_root(masses: Any, poles: Any) -> Expr:
    (a1, a2), (m1, m2) = poles, masses
    twice = a1 + m1 + a2 + m2 + sympy.sqrt((a1 + m1 - a2 - m2) ** 2 + 4 * m1 * m2)
    return sympy.Mul(sympy.S.Half, twice, evaluate=False) if twice.free_symbols else twice / 2


def solve_in_floats(masses: Any, poles: Any, power: int) -> Any:
    """What a lambdified `LargestRoot` calls. Its masses and poles may be arrays."""
    masses, poles = (np.stack(np.broadcast_arrays(*terms), axis=-1) for terms in (masses, poles))
    return largest_root(masses, poles, power)[0]


def solve_in_mpmath(masses: Any, poles: Any, power: Any) -> Any:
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
