"""From a SymPy expression in results to a graph, in forms whose enclosures are tight.

An enclosure widens with each use of a variable, so `formulas` is rearranged. With the distances d = β − a,
the ratios r = a/d, and the terms s = c λ p w/d of B, which sum to 1,

    A(β) = 1 − c Σ p r²,    β B′(β) = 1 + Σ s r,    C(β) = 1 + c Σ p r,

    c λ W B′(β) = 1 + Σ p w (a − ā)²/d² / W,    β = c λ W + ā,    where ā = Σ s a and W = Σ p w.

Optimal weights recover 1 − 1/y, where y is the largest root of c Σ p/(ρ (1 + ρ))/(y − 1/(1 + ρ)) = 1 for
ρ = v/λ. Each mass and each pole falls with ρ, so that enclosure has no slack at all.

Their gain over inverse variances is far smaller than either recovery, so a plain difference would be mostly
slack. With their recovery R, and the harmonic mean h of ρ, the gain is the lesser of R and

    (1 − R)/((1 + h/c)(1 + R/h)) × Σ p (h/ρ − 1)²/(1 + R/ρ).
"""

import math
from collections.abc import Mapping, Sequence
from functools import partial, reduce

import sympy
from flint import arb
from sympy import Expr, Rational, Symbol

from wpca_sym._algebra.arithmetic import power
from wpca_sym._algebra.balls import to_ball
from wpca_sym._algebra.conversion import to_sympy
from wpca_sym.bounds import graph, intervals
from wpca_sym.bounds.graph import (
    EQUAL,
    MAXIMUM,
    NON_NEGATIVE,
    NOUGHT,
    SHARE,
    STEP,
    UNIT,
    UP_TO,
    Node,
    Operation,
    apply,
)
from wpca_sym.exact.symbolic.expressions import STEPS, SymbolicOutput, Weight
from wpca_sym.exact.symbolic_case import Level, SymbolicCase
from wpca_sym.results import RECOVERIES
from wpca_sym.weights import INVERSE_VARIANCE

_RISING = ("exp", "log", "asin", "atan", "sinh", "tanh", "asinh", "acosh", "atanh", "erf")
_TURNING = ("sin", "cos", "tan", "cosh", "acos")
_X = sympy.Dummy("x")


class Translator:
    """Gives the node of an expression. `corner`, where the box is lowest, guides only the choice of forms."""

    def __init__(
        self, variables: Mapping[Symbol, Node], corner: Mapping[Symbol, Rational], *, in_model: bool = False
    ) -> None:
        self.known: dict[Expr, Node] = {step: graph.leaf(sympy.S.Zero) for step in STEPS} | dict(variables)
        self.corner = dict.fromkeys(STEPS, sympy.S.Zero) | dict(corner)
        self.entry = self if in_model else Translator(self.known, corner, in_model=True)

    def __call__(self, part: Expr) -> Node:
        if part not in self.known:
            node = self._translate(part)
            can_fail = part.is_Pow or type(part).__name__ in (*_RISING, *_TURNING)
            self.known[part] = (
                apply(graph.MUST_BE_FINITE, node) if can_fail and self.entry is not self else node
            )
        return self.known[part]

    def _translate(self, part: Expr) -> Node:
        name = type(part).__name__
        if isinstance(part, SymbolicOutput):
            node = self.entry._output(part.case, part.args[1].name)
            for step in part.args[2]:
                [node] = graph.gradient(node, [self(step)])
            return node
        if isinstance(part, Weight):
            return self.entry(part.formula)
        if part.is_Add:
            return self._sum(part)
        if part.is_Mul:
            return math.prod(map(self, part.args), start=UNIT)
        if part.is_Pow:
            return self._power(*part.args)
        if name in ("Max", "Min"):
            sign = 1 if name == "Max" else -1
            return reduce(partial(apply, MAXIMUM), (self(value) * sign for value in part.args)) * sign
        if name == "Abs":
            return apply(NON_NEGATIVE, apply(MAXIMUM, self(part.args[0]), -self(part.args[0])))
        if name in (*_RISING, *_TURNING):
            enclosure = intervals.rising if name in _RISING else intervals.through_ball
            return _function(part.func(_X), partial(enclosure, getattr(arb, name)), self(part.args[0]))
        if part.is_number and part.is_real:
            return graph.as_node(part)
        raise ValueError(
            f"{name} cannot be bounded; use results and their derivatives, real numbers, + - * / **, "
            f"Abs, Max, Min, {', '.join(_RISING + _TURNING)}"
        )

    def _sum(self, part: Expr) -> Node:
        """With each gain of optimal weights over inverse variances as one term."""
        for term in part.args:
            factor, best = term.as_coeff_Mul()
            if not (isinstance(best, SymbolicOutput) and best.case.is_optimal and best.case.has_noise()):
                continue
            usual = SymbolicOutput.of(best.case.replace(weighting=INVERSE_VARIANCE), "component_recovery")
            is_gain = best.args[1:] == usual.args[1:] and sympy.Mul(-factor, usual) in part.args
            if is_gain and sum(best.case.proportions) == 1 and best.case.signal_variance != 0:
                gain = apply(EQUAL, self.entry._gain(best.case, self(best)), self(best) - self(usual))
                rest = set(part.args) - {term, sympy.Mul(-factor, usual)}
                return gain * self(factor) + self(sympy.Add(*rest))
        return sum(map(self, part.args), NOUGHT)

    def _gain(self, case: SymbolicCase, best: Node) -> Node:
        groups, signal = case.weighted_groups(), case.signal_variance
        precision = self._amount(signal) * sum(self._amount(p / v) for p, v, _ in groups)
        spread = NOUGHT
        for p, v, _ in groups:
            to_mean = UNIT / self._amount(sum(share * v / other for share, other, _ in groups))
            spread += self._amount(p) * power(to_mean - 1, 2) / (1 + best * self._amount(signal / v))
        divisor = (1 + UNIT / (precision * self._amount(case.samples_per_dimension))) * (1 + best * precision)
        return -apply(MAXIMUM, -best, (best - 1) * spread / divisor)

    def _power(self, base: Expr, exponent: Expr) -> Node:
        if exponent.is_Integer:
            return power(self(base), int(exponent))
        if not exponent.is_Rational:
            return self(sympy.exp(exponent * sympy.log(base, evaluate=False), evaluate=False))
        if exponent < 0:
            return UNIT / self(sympy.Pow(base, -exponent, evaluate=False))
        return _function(
            _X**exponent, partial(intervals.rising, lambda x: x ** to_ball(exponent)), self(base)
        )

    def _output(self, case: SymbolicCase, name: str) -> Node:
        c, signal = self._amount(case.samples_per_dimension), self._amount(case.signal_variance)
        if case.is_optimal and name == "critical_signal_variance" and case.has_noise():
            groups = case.weighted_groups()
            return graph.square_root(UNIT / (c * sum(self._amount(p / v**2) for p, v, _ in groups)))
        if name in RECOVERIES and signal is NOUGHT:
            return NOUGHT
        # A recovery is 0 without signal, even where its formula has another limit, as it has without noise.
        has_signal = apply(STEP, signal)
        if case.is_optimal and name == "component_recovery" and case.has_noise():
            return self._optimal_recovery(case, c) * has_signal

        levels = self._levels(case)
        poles, proportions, weights = ([*map(self._amount, column)] for column in zip(*levels, strict=True))
        total_weight = self._amount(sum(level.weight for level in levels))
        unit, scaled_total = (total_weight, UNIT) if case.weighting.is_scaled else (UNIT, total_weight)
        # Roots are measured from the top pole, so that their small distance from it is no difference.
        top = max(levels, key=lambda level: self._guess(level.pole)).pole
        offsets = [self(level.pole - top) for level in levels]
        edge_masses = [p * (a * a) for p, a in zip(proportions, poles, strict=True)]
        alpha, from_alpha = graph.root_and_distances(2, c, edge_masses, offsets)
        beta, from_beta = graph.root_and_distances(1, c * signal, weights, offsets)
        alpha, beta = alpha + self._amount(top), beta + self._amount(top)

        if name == "critical_signal_variance":
            return UNIT / (c * _dot(weights, [UNIT / d for d in from_alpha])) if case.has_noise() else NOUGHT
        if name in ("alpha", "beta"):
            return (alpha if name == "alpha" else beta) / unit

        shares = [apply(SHARE, c * signal * w / d) for w, d in zip(weights, from_beta, strict=True)]
        if len(levels) == 1:
            shares = [UNIT]
        if name in ("bulk_edge", "eigenvalue"):
            x, distances = alpha / unit, from_alpha
            if name == "eigenvalue":
                x = apply(MAXIMUM, x, c * signal * scaled_total + _dot(shares, poles) / unit)
                distances = [apply(MAXIMUM, *pair) for pair in zip(from_alpha, from_beta, strict=True)]
            # From α up c p r² ≤ 1, which bounds p r where a vanishing p or a makes it 0 × ∞.
            rows = zip(proportions, poles, distances, strict=True)
            terms = (apply(UP_TO, p * (a / d), graph.square_root(p / c)) for p, a, d in rows)
            return x * sum(terms, UNIT / c)

        ratios = [a / d for a, d in zip(poles, from_beta, strict=True)]
        A = 1 - c * _dot(proportions, [r * r for r in ratios])
        divisor = 1 + apply(NON_NEGATIVE, _dot(shares, ratios))
        if name == "score_recovery":
            mean_offset = _dot(shares, offsets)
            spreads = [power((a - mean_offset) / d, 2) for a, d in zip(offsets, from_beta, strict=True)]
            C = 1 + apply(NON_NEGATIVE, c * _dot(proportions, ratios))
            divisor = (1 + _dot(weights, spreads) / total_weight) * C
        return apply(SHARE, apply(MAXIMUM, A, NOUGHT) / divisor) * has_signal

    def _optimal_recovery(self, case: SymbolicCase, c: Node) -> Node:
        masses, poles = [], []
        for p, v, _ in case.weighted_groups():
            ratio = self._amount(v / case.signal_variance)
            poles.append(UNIT / (1 + ratio))
            masses.append(self._amount(p) / ratio * poles[-1])
        y, _ = graph.root_and_distances(1, c, masses, poles)
        return apply(SHARE, 1 - UNIT / apply(MAXIMUM, y, UNIT))

    def _levels(self, case: SymbolicCase) -> list[Level]:
        """Where the scale is free, it is one that repeats few symbols, or stays finite as they tend to 0."""
        levels, scale = case.levels(), sympy.S.One
        signal, groups = case.signal_variance, case.weighted_groups()
        if case.weighting.is_scaled and len(levels) == 1:
            scale = case.weight_scale(to_sympy)
        elif case.is_optimal and all(self._guess(v * signal) > 0 for _, v, _ in groups):
            return [Level(1 / (1 + v / signal), p, p / v / (1 + v / signal)) for p, v, _ in groups]
        elif case.weighting.is_scaled and case.weighting.prefers_noise_free:
            _, _, weight = min(groups, key=lambda group: self._guess(group[1]))
            scale = 1 / weight
        return [Level(pole * scale, proportion, weight * scale) for pole, proportion, weight in levels]

    def _amount(self, entry: Expr) -> Node:
        return self(entry) if entry.is_number else apply(NON_NEGATIVE, self(entry))

    def _guess(self, entry: Expr) -> float:
        value = entry.xreplace(self.corner)
        return float(value) if value.is_real else math.inf


def _dot(first: Sequence[Node], second: Sequence[Node]) -> Node:
    return sum((x * y for x, y in zip(first, second, strict=True)), NOUGHT)


def _function(formula: Expr, enclosure: partial[intervals.Interval], argument: Node) -> Node:
    """A function of `_X`, which SymPy differentiates."""
    slope = formula.diff(_X)
    return apply(Operation(enclosure, lambda _, x: [Translator({_X: x}, {}, in_model=True)(slope)]), argument)
