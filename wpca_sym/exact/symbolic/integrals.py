"""The integral of a result."""

import traceback
from itertools import pairwise
from typing import Any

import mpmath
import sympy
from sympy import Expr
from sympy.concrete.expr_with_limits import AddWithLimits
from sympy.core.evalf import evalf_integral

_PROBES = 64


class IntegralOfResult(sympy.Integral):
    """`evalf` splits it at the threshold, where it has a kink."""

    def __new__(cls, function: Expr, *limits: Any, **assumptions: Any) -> Expr:
        if not hasattr(function, "above_threshold"):  # a substitution has made it an ordinary expression
            return sympy.Integral(function, *limits, **assumptions)
        return AddWithLimits.__new__(cls, function, *limits, **assumptions)

    def doit(self, **hints: Any) -> Expr:
        if not self.function.has_antiderivative:
            return self
        found = sympy.Integral(self.function.formula, *self.limits).doit(**hints)
        return self if found.has(sympy.Integral) else found

    def _eval_evalf(self, prec: int) -> Expr | None:
        if self.free_symbols or [len(limit) for limit in self.limits] != [3]:
            return None
        [(x, *ends)] = self.limits
        value, is_above = (
            sympy.lambdify(x, f, "mpmath") for f in (self.function, self.function.above_threshold)
        )
        with mpmath.workprec(prec + 10):
            low, high = (mpmath.mpf(str(end.evalf(mpmath.mp.dps + 2)).replace("oo", "inf")) for end in ends)
            # Even steps in the arc tangent reach an infinite end too.
            probes = map(mpmath.tan, mpmath.linspace(mpmath.atan(low), mpmath.atan(high), _PROBES + 2)[1:-1])
            sides = [(point, is_above(point)) for point in (low, *probes, high) if mpmath.isfinite(point)]
            kinks = [
                _crossing(is_above, left, right)
                for (left, one), (right, other) in pairwise(sides)
                if {one, other} == {True, False}
            ]
            total, error = mpmath.quad(value, [low, *kinks, high], error=True)
            if not error < min(1, mpmath.ldexp(abs(total), -prec)) and error != 0:
                raise ValueError(
                    "this integral does not settle to that precision: it may diverge, or run over values "
                    "that make no valid model"
                )
            return sympy.Float(total, precision=prec)


def stop_endless_quadrature() -> None:
    """An expression in results gets SymPy's own quadrature, which retries for minutes over a kink."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code is evalf_integral.__code__ and frame.f_locals.get("i", 0) > 1:
            raise ValueError(
                "this integral does not settle: split its range at the threshold of each result in it"
            )


def _crossing(is_above: Any, left: Any, right: Any) -> Any:
    side = is_above(left)
    for _ in range(mpmath.mp.prec):
        middle = (left + right) / 2
        left, right = (middle, right) if is_above(middle) == side else (left, middle)
    return left
