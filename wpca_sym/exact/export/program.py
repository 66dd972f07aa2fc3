"""One output as a short program for floats, in no particular language.

The readable form would cancel and overflow in floats. So the program solves for t, a root's distance from the
largest pole. With gap = top − a, both roots solve a secular equation Σ (m/(t + gap))ᵏ = 1:

    β:  k = 1,  m = c λ p w
    α:  k = 2,  m = √(c p) a

It then divides all weights by the root, which moves the root to 1. There A, B′ and C are sums of ratios, and
the output's own formula in `results.py` stays in range.
"""

from operator import mul, truediv

import sympy
from sympy import Expr

from wpca_sym import formulas
from wpca_sym._algebra.zeros import extreme
from wpca_sym.exact.export.poles import write_poles
from wpca_sym.exact.export.statements import (
    ONE,
    ZERO,
    Assign,
    Builder,
    Hypot,
    Repeat,
    Statement,
    dot,
    greater,
    without_unused,
)
from wpca_sym.exact.symbolic_case import SymbolicCase
from wpca_sym.results import ALL_OUTPUTS


def program(case: SymbolicCase, output: str) -> list[Statement]:
    """Statements in the case's symbols and in Dummy variables, whose names are only suggestions."""
    if output == "critical_signal_variance" and case.is_optimal:
        # Each signal gets its own weights, and the threshold is c λ² Σ p/v² = 1.
        return without_unused(_optimal_threshold(case.relevant_to(output)), set())
    return without_unused(_Writer(case.relevant_to(output), output).write(), set())


def _optimal_threshold(case: SymbolicCase) -> list[Statement]:
    """Without signal the optimal weights are w = (v₀/v)², so that λ = v₀/√(c Σ p w)."""
    code = Builder()
    poles = write_poles(code, case, signal=ZERO)
    total = code.let("total", code.let("c", case.samples_per_dimension) * sympy.Add(*poles.weights))
    code.finish(poles.top / sympy.sqrt(total))
    return code.block


class _Writer(Builder):
    def __init__(self, case: SymbolicCase, output: str) -> None:
        super().__init__()
        self.output = ALL_OUTPUTS[output]
        self.c = self.let("c", case.samples_per_dimension)
        self.signal = self.let("signal", case.signal_variance)
        self.poles = write_poles(self, case, self.signal)
        self.samples = self.let_each("cp", (self.c * share for share in self.poles.shares))
        signal = ONE if self.output.is_of_noise else self.signal
        self.masses = self.let_each("m", (self.c * signal * weight for weight in self.poles.weights))
        self.scale = 1 / self.let("W", sympy.Add(*self.poles.weights)) if case.weighting.is_scaled else ONE

    def write(self) -> list[Statement]:
        """Try β, then α. Each step says whether it always returns, which makes the later ones needless."""
        top, below = self.poles.top, self.output.below
        if not self.output.is_of_noise and self.when(greater(self.signal), self._at_beta):
            return self.block
        if below == "beta":  # without signal, β is the largest pole
            self.finish(top * self.scale)
        elif not below or not self.when(greater(top), self._at_alpha):
            self.finish(ZERO)
        return self.block

    def _at_alpha(self) -> bool:
        pairs = zip(self.samples, self.poles.values, strict=True)
        masses = self.let_each("b", (sympy.sqrt(samples) * pole for samples, pole in pairs))
        return self._finish_at(*self._point("alpha", self._root(masses, power=2, name="s")))

    def _at_beta(self) -> bool:
        t = self._quadratic_root() if len(self.masses) == 2 else self._root(self.masses, power=1, name="t")
        unit, point = self._point("beta", t)
        above_threshold = greater(point.A) if self.output.has_threshold else sympy.true
        return self.when(above_threshold, lambda: self._finish_at(unit, point))

    def _point(self, name: str, t: Expr) -> tuple[Expr, formulas.Point]:
        """A unit, and the root top + t for the weights w/unit. Here y = a/d and q = m/d, at distances d."""
        x = self.let(name, self.poles.top + t)
        distances = self.let_each("d", (t + gap for gap in self.poles.gaps))
        # The critical signal variance 1/Σ q has no factor of x to take out, and m/x could underflow.
        unit = ONE if self.output.is_of_noise and "weights" not in self.output.scales_with else x
        poles, masses, scaled_distances = (
            self.let_each("in_units", (value / unit for value in values))
            for values in (self.poles.values, self.masses, distances)
        )
        terms = [
            formulas.Term(pole, samples * pole**2, mass, samples * pole)
            for pole, mass, samples in zip(poles, masses, self.samples, strict=True)
        ]
        point = formulas.Point(x / unit, terms, self.c, scaled_distances)

        # The sums' own formulas square a distance, which can underflow. These square only ratios.
        y = self.let_each("y", map(truediv, self.poles.values, distances))
        q = self.let_each("q", map(truediv, self.masses, distances))
        noise = self.let_each("cpy", map(mul, self.samples, y))
        point.A = self.let("A", 1 - dot(noise, y))
        point.C = self.let("C", 1 + sympy.Add(*noise))
        point.B_slope = self.let("B_slope", (sympy.Add(*q) + dot(q, y)) / point.x)
        return unit, point

    def _finish_at(self, unit: Expr, point: formulas.Point) -> bool:
        value = self.let("value", self.output.formula(point))
        if "weights" in self.output.scales_with:
            value *= self.let("scaled", unit * self.scale)
        return self.finish(value)

    def _quadratic_root(self) -> Expr:
        """For two poles t² − 2 h t − g² = 0, since one gap is 0. Each sign of h has its stable formula."""
        first, second = self.poles.gaps
        h = self.let("h", (sympy.Add(*self.masses) - first - second) / 2)
        g = self.let("g", dot(map(sympy.sqrt, self.masses), map(sympy.sqrt, (second, first))))
        size = self.let("size", abs(h) + (Hypot(h, g) if (h + g).free_symbols else sympy.sqrt(h**2 + g**2)))
        return self.let("t", size, greater(h), g * self.let("ratio", g / size))

    def _root(self, masses: list[Expr], power: int, name: str) -> Expr:
        """Solve the secular equation by geometric bisection, from max(m − gap) ≤ t ≤ Σ m."""
        terms = [(mass, gap) for mass, gap in zip(masses, self.poles.gaps, strict=True) if mass != 0]
        if len(terms) == 1 and terms[0][1] == 0:
            return terms[0][0]
        low, high, t = (sympy.Dummy(f"{name}_{part}") for part in ("low", "high", "middle"))
        step = Builder()
        step.block.append(Assign(t, sympy.sqrt(low) * sympy.sqrt(high)))
        ratios = step.let_each("r", (mass / (t + gap) for mass, gap in terms))
        is_left = greater(step.let("total", sympy.Add(*(ratio**power for ratio in ratios))), ONE)
        self.block += [
            Assign(low, extreme(sympy.Max, [mass - gap for mass, gap in terms])),
            Assign(high, sympy.Add(*masses)),
            Repeat([*step.block, Assign(low, t, is_left, low), Assign(high, high, is_left, t)]),
        ]
        return high
