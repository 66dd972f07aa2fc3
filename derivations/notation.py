"""The symbols that the derivations share, and the limits, built from the formulas that the engines run."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sympy

from wpca_sym import formulas
from wpca_sym.exact import GroupSum, per_group

c, lam, x, alpha, beta = sympy.symbols("c lambda x alpha beta", positive=True)
p, v, w = per_group("p v w", positive=True)
p1, p2, v1, v2, w1, w2 = sympy.symbols("p_1 p_2 v_1 v_2 w_1 w_2", positive=True)
a = w * v

Group = tuple[Any, Any, Any]
"""A proportion, a noise variance and a weight."""


class Limits(NamedTuple):
    """Names for the functions of one model. The recoveries and the eigenvalue are functions of a root."""

    A: Any
    B: Any
    B_slope: Any
    C: Any
    W: Any
    r_u: Any
    r_z: Any
    r_theta: Any

    @classmethod
    def marked(cls, mark: str) -> "Limits":
        names = f"A{mark} B{mark} B{mark}prime C{mark} W{mark} r{mark}_u r{mark}_z r{mark}_theta".split()
        return cls(*(sympy.Symbol(name) if name[0] == "W" else sympy.Function(name) for name in names))

    def of(
        self,
        *,
        summed: Sequence[Group] = (),
        single: Sequence[Group] = (),
        samples: Any = c,
        signal: Any = lam,
    ) -> dict[sympy.Expr, sympy.Expr]:
        """Their definitions, for any number of groups like those in `summed`, and the `single` groups."""

        def evaluate(formula: Callable[..., Any], groups: Sequence[Group]) -> sympy.Expr:
            terms = [formulas.term(samples, share, noise, signal, weight) for share, noise, weight in groups]
            return sympy.S(formula(terms, [x - term.pole for term in terms]))

        def total(formula: Callable[..., Any]) -> sympy.Expr:
            # Each formula is a constant plus one term for each group.
            summand = evaluate(formula, summed) - evaluate(formula, [])
            factor, rest = summand.as_independent(*summand.atoms(type(p)), as_Add=False)
            return evaluate(formula, single) + factor * GroupSum(rest)

        A, B, B_slope, C, W, r_u, r_z, r_theta = self
        return {
            A(x): total(formulas.A),
            B(x): total(formulas.B),
            B_slope(x): total(formulas.B_slope),
            C(x): total(formulas.C),
            W: GroupSum(sum(g[0] * g[2] for g in summed)) + sum(g[0] * g[2] for g in single),
            r_u(x): formulas.component_recovery(A(x), x, B_slope(x)),
            r_z(x): formulas.score_recovery(A(x), samples * signal * W, C(x), B_slope(x)),
            r_theta(x): formulas.eigenvalue(x, C(x), samples),
        }


LIMITS = Limits.marked("")
A, B, B_slope, C, W, r_u, r_z, r_theta = LIMITS
NOTATION = LIMITS.of(summed=[(p, v, w)])
