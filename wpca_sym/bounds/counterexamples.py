"""Look in floats for the point at which a claim comes closest to failing. That proves nothing.

A comparison's margin is (left − right)/(1 + |left| + |right|). An "all" has the least margin of its parts,
and an "any" the greatest. The search draws points at many scales, adds some beside each threshold, and then
moves the best ones by random steps.
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
import sympy
from sympy import Expr, Rational

from wpca_sym._support.arrays import Floats
from wpca_sym.bounds.claims import Claim, Comparison, Point, Problem, models_in
from wpca_sym.exact.symbolic.expressions import SymbolicOutput

DRAWS = 4000
KEPT = 20
OFFSPRING = 25
ROUNDS = 25
HALVINGS = 16
ROUNDING = 1e-12


class FloatSearch:
    """Points are rows of coordinates in the unit cube, which `_values` spreads over the ranges."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._function = cache(self._compile)

    def rounds(self) -> Iterator[tuple[Point, bool]]:
        """After each round, the best point so far, and whether the claim seems to fail there."""
        random = np.random.default_rng(0)
        points = self._inside(random.random((DRAWS, len(self._problem.ranges))))
        if not len(points):
            return
        points = np.concatenate([points, *self._beside_thresholds(points)])
        for _ in range(ROUNDS):
            points = self._inside(points)
            margins = self._margin(self._problem.claim, self._values(points))
            best = points[np.argsort(margins)[:KEPT]]
            failing = points[margins < -ROUNDING]
            values = self._plainest(failing) if len(failing) else self._values(best)[0]
            yield dict(zip(self._problem.ranges, map(Rational, values), strict=True)), len(failing) > 0

            parents = np.repeat(best, OFFSPRING, axis=0)
            sizes = 10 ** random.uniform(-6, -0.5, (len(parents), 1))
            children = np.clip(parents + sizes * random.normal(size=parents.shape), 0, 1)
            points = np.concatenate([best, children])

    def _beside_thresholds(self, points: Floats) -> Iterator[Floats]:
        """Bisect between points on the two sides of each model's threshold."""
        for case in models_in(self._problem.claim):
            recovery = SymbolicOutput.of(case, "component_recovery")
            is_above = self._evaluate(recovery, self._values(points)) > 0
            count = min(is_above.sum(), (~is_above).sum(), DRAWS // 20)
            if not count:
                continue
            above, below = points[is_above][:count], points[~is_above][:count]
            for _ in range(HALVINGS):
                middle = (above + below) / 2
                is_above = (self._evaluate(recovery, self._values(middle)) > 0)[:, None]
                above, below = np.where(is_above, middle, above), np.where(is_above, below, middle)
            yield from (above, below)

    def _plainest(self, failing: Floats) -> Floats:
        """Of the values that still fail with the fewest digits, those of the most central point."""
        central = self._values(failing[np.argsort(np.sum((failing - 0.5) ** 2, axis=1))[: DRAWS // 10]])
        for digits in range(1, 7):
            rounded = np.char.mod(f"%.{digits}g", central).astype(float)
            is_inside = self._margin(self._problem.region, rounded) > 0
            still_fails = is_inside & (self._margin(self._problem.claim, rounded) < -ROUNDING)
            if still_fails.any():
                return rounded[still_fails][0]
        return central[0]

    def _values(self, points: Floats) -> Floats:
        columns = []
        for (symbol, ends), u in zip(self._problem.ranges.items(), points.T, strict=True):
            low, high = map(float, ends)
            if Comparison(symbol, ">") in self._problem.conditions:
                low = max(low, 0)
            columns.append(np.clip(_spread(u, low, high), low, high))
        return np.transpose(columns)

    def _inside(self, points: Floats) -> Floats:
        return points[self._margin(self._problem.region, self._values(points)) > 0]

    def _margin(self, claim: Claim, values: Floats) -> Floats:
        """NaN where the claim is undefined."""
        if not isinstance(claim, Comparison):
            margins = np.reshape([self._margin(part, values) for part in claim.parts], (-1, len(values)))
            return margins.min(axis=0, initial=1) if claim.needs_all else margins.max(axis=0, initial=-1)
        left, right = self._evaluate(claim.left, values), self._evaluate(claim.right, values)
        with np.errstate(all="ignore"):
            margin = (left - right) / (1 + abs(left) + abs(right))
        margin = {"==": -abs(margin), "!=": abs(margin)}.get(claim.relation, margin)
        # Below the threshold the recoveries are flat, so a tie gives no direction. It just holds or fails.
        return np.where(margin == 0, 1 if claim.relation in (">=", "==") else -1, margin)

    def _evaluate(self, expression: Expr, values: Floats) -> Floats:
        try:
            with np.errstate(all="ignore"):
                found = self._function(expression)(*values.T) + np.zeros(len(values))
                return np.where(np.isreal(found), np.real(found), np.nan).astype(float)
        except (NameError, NotImplementedError, OverflowError, TypeError, ValueError) as error:
            raise ValueError(
                f"claim: it cannot be evaluated ({str(error).splitlines()[0]}); use results, "
                "their derivatives by `diff`, real numbers, + - * / ** and elementary functions"
            ) from error

    def _compile(self, expression: Expr) -> Callable[..., Floats]:
        # A lambdified derivative is worked out exactly, point by point. Its formula is enough for a search.
        formulas = {result: result.formula for result in expression.atoms(SymbolicOutput) if result.args[2]}
        plain = expression.xreplace(formulas)
        plain = plain.xreplace({root: root.evalf(17) for root in plain.atoms(sympy.CRootOf)})
        symbols = list(self._problem.ranges)
        return sympy.lambdify(symbols, plain, ["scipy", "numpy"], cse=bool(formulas), docstring_limit=0)


def _spread(u: Floats, low: float, high: float) -> Floats:
    """From [0, 1] to a range, evenly in the logarithm where that is possible."""
    if np.isfinite(high - low):
        return low * (high / low) ** u if low > 0 else low + (high - low) * u
    if np.isfinite(low):
        return low + _any_size(u)
    if np.isfinite(high):
        return high - _any_size(u)
    return np.sign(u - 0.5) * _any_size(np.abs(2 * u - 1))


def _any_size(u: Floats) -> Floats:
    """From 1e-9 to 1e9, with half of the values between 0.06 and 17."""
    t = 2 * u - 1
    return 10 ** (2 * t + 7 * t**5)


def short_points_near(point: Point, problem: Problem) -> Iterator[Point]:
    """The point rounded to more and more digits, and then itself, if they lie in the region."""
    previous = None
    for digits in (1, 2, 3, 4, 6, 9, 12, 16, 30, None):
        rounded = {}
        for symbol, value in point.items():
            low, high = problem.ranges[symbol]
            short = Rational(str(value.evalf(digits))) if digits else value
            rounded[symbol] = min(max(short, low), high)
        if rounded != previous and problem.contains(rounded):
            yield rounded
        previous = rounded
