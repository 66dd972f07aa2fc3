"""Run the formulas on series, for one typical group, and sum over the groups by naming each moment.

A group's terms in A and B are series in ε. Each coefficient is a combination of monomials in the group's
symbols, such as p w (w v)ʲ, so summing over the groups only swaps each monomial for the name of its sum. Then
B(β) = 0 is solved order by order, and the recovery A(β)/(β B′(β)) follows by series arithmetic.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce

import sympy

from wpca_sym import formulas
from wpca_sym._algebra.rational_functions import Field, Polynomial, Ratio, collect
from wpca_sym.exact.identities.sums import varying_indices
from wpca_sym.exact.series.truncated import Truncated, find_root

EPSILON = sympy.Dummy("epsilon")


class Moments:
    """Series of a given order whose coefficients hold group symbols until they are summed.

    Args:
        sums: for each product of powers of group symbols, its sum over the groups.
        constants: the other symbols that will be needed.
    """

    def __init__(
        self, order: int, sums: Mapping[sympy.Expr, sympy.Expr], constants: Iterable[sympy.Symbol]
    ) -> None:
        self.length = order + 1
        self.field = Field([EPSILON, *constants, *sums, *map(sympy.S, sums.values())])
        self._varying = varying_indices(self.field)
        self._sums = {
            self._split(self.read(product))[0][0]: self.read(total)
            for product, total in {1: 1, **sums}.items()
        }

    def read(self, expression: sympy.Expr) -> Ratio:
        return self.field.read(sympy.S(expression))

    def expand(self, expression: sympy.Expr) -> Truncated:
        """The series of a rational function of ε."""
        ratio, variable = self.read(expression), self.field.generators.index(EPSILON)

        def powers(polynomial: Polynomial) -> Truncated:
            found = {key[variable]: part for key, part in collect(polynomial, [variable]).items()}
            return Truncated(Ratio(found.get(n, polynomial * 0)) for n in range(self.length))

        return powers(ratio.numerator) / powers(ratio.denominator)

    def total(self, series: Truncated) -> Truncated:
        """The sum over the groups. A term without group symbols is taken to stand outside the sum."""
        return Truncated(
            reduce(Ratio.__add__, (part * self._sums[key] for key, part in self._split(term)))
            if term
            else term
            for term in series.terms
        )

    def recovery(self, group: Iterable[sympy.Expr | Truncated], beta_at_zero: sympy.Expr) -> list[Ratio]:
        """The terms of the component recovery, from the `formulas.Term` of a typical group."""
        term = formulas.Term(*(part if isinstance(part, Truncated) else self.expand(part) for part in group))

        def summed(formula: Callable[..., Truncated], x: Truncated) -> Truncated:
            return self.total(formula([term], [x - term.pole]))

        beta = find_root(lambda x: summed(formulas.B, x), self.read(beta_at_zero), self.length)
        return formulas.component_recovery(
            summed(formulas.A, beta), beta, summed(formulas.B_slope, beta)
        ).terms

    def _split(self, ratio: Ratio) -> list[tuple[tuple[int, ...], Ratio]]:
        """The exponents of each product of group symbols, and its constant factor."""
        ((below, divisor),) = collect(ratio.denominator, self._varying).items()
        return [
            (tuple(map(int.__sub__, above, below)), Ratio(part, divisor))
            for above, part in collect(ratio.numerator, self._varying).items()
        ]
