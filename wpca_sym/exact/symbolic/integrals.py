"""The integral of a result, by tanh-sinh quadrature between its break points.

A result has a kink on the threshold, and may be 0 outside a narrow stretch that no sample point meets. So the
range is first split at every zero of the threshold's polynomial, and of each entry's slope. The zeros are
isolated exactly for a polynomial, and otherwise by bisection in ball arithmetic.
"""

import mpmath
import sympy
from flint import arb
from sympy import Expr, Symbol
from sympy.concrete.expr_with_limits import AddWithLimits

from wpca_sym._algebra.balls import evaluate, precision, to_ball, to_mpf

_MAX_PIECES = 500


class IntegralOfResult(sympy.Integral):
    """`evalf` splits it at every kink and peak, since quadrature looks closely only near the ends."""

    def __new__(cls, function: Expr, *limits: object, **assumptions: object) -> Expr:
        if not hasattr(function, "zero_at_breaks"):  # a substitution has made it an ordinary expression
            return sympy.Integral(function, *limits, **assumptions)
        return AddWithLimits.__new__(cls, function, *limits, **assumptions)

    def doit(self, **hints: object) -> Expr:
        if not self.function.has_antiderivative:
            return self
        found = sympy.Integral(self.function.formula, *self.limits).doit(**hints)
        return self if found.has(sympy.Integral) else found

    def _eval_evalf(self, prec: int) -> Expr | None:
        if self.free_symbols or [len(limit) for limit in self.limits] != [3]:
            return None
        [(x, *ends)] = self.limits
        value = sympy.lambdify(x, self.function, "mpmath")
        span = sympy.Interval.open(min(ends), max(ends))
        with mpmath.workprec(prec + 10):
            factors = {f for part in self.function.zero_at_breaks(x) for f in sympy.Mul.make_args(part)}
            cuts = [zero for factor in factors for zero in _zeros(factor, x, span)]
            low, high, *inner = (
                mpmath.mpf(str(point.evalf(mpmath.mp.dps + 2)).replace("oo", "inf"))
                for point in (*ends, *cuts)
            )
            points = sorted({low, high, *inner}, reverse=high < low)
            total, error = mpmath.quad(value, points, error=True)
            if not error < min(1, mpmath.ldexp(abs(total), -prec)) and error != 0:
                raise ValueError(
                    "this integral does not settle to that precision: it may diverge, or run over values "
                    "that make no valid model"
                )
            return sympy.Float(total, precision=prec)


def _zeros(expression: Expr, x: Symbol, span: sympy.Interval) -> list[Expr]:
    """Every zero in the span. A search among sample points would miss two that are close together."""
    numerator = expression.as_numer_denom()[0]
    if not numerator.has(x) or isinstance(numerator, sympy.exp):
        return []
    if numerator.is_polynomial(x):
        coefficients = sympy.Poly(numerator, x).all_coeffs()
        rationals = [c if c.is_Rational else sympy.Rational(c.evalf(2 * mpmath.mp.dps)) for c in coefficients]
        width = sympy.Rational(1, 2**mpmath.mp.prec)
        brackets = sympy.Poly(rationals, x).sqf_part().intervals(eps=width, fast=True, sqf=True)
        return [left for left, _ in brackets if left in span]
    with precision(mpmath.mp.prec + 64):
        return _zeros_by_bisection(expression, x, span)


def _zeros_by_bisection(expression: Expr, x: Symbol, span: sympy.Interval) -> list[Expr]:
    """Halve each piece on which ball arithmetic allows a zero. The pieces are in arctan x, to reach ±∞."""
    whole = to_ball(sympy.atan(span.start)).union(to_ball(sympy.atan(span.end)))
    middles, radius = [whole.mid()], whole.rad()
    for _ in range(mpmath.mp.prec + 32):
        radius /= 2
        halves = [middle + step for middle in middles for step in (-radius, radius)]
        middles = [half for half in halves if _enclose(expression, x, arb(half, radius).tan()).contains(0)]
        if len(middles) > _MAX_PIECES:
            raise ValueError(
                f"cannot find every {x} at which this result turns or meets the threshold; shorten the "
                "range, or change the variable so that the model's entries are rational in it"
            )
    zeros = {
        sympy.Float(to_mpf(middle.tan(), mpmath.mp.prec), precision=mpmath.mp.prec) for middle in middles
    }
    return [zero for zero in zeros if zero in span and abs(zero) < 2**mpmath.mp.prec]


def _enclose(expression: Expr, x: Symbol, ball: arb) -> arb:
    def leaf(part: Expr) -> arb:
        if not part.has(x):
            return to_ball(part)
        if part == x:
            return ball
        arguments = [evaluate(argument, leaf) for argument in part.args]
        if part.is_Pow:
            return arguments[0] ** arguments[1]
        if len(arguments) > 1 or not hasattr(arb, name := type(part).__name__):
            raise ValueError(f"cannot bound {part}; integrate over a range on which it has a simpler form")
        return getattr(arguments[0], name)()

    return evaluate(expression, leaf)
