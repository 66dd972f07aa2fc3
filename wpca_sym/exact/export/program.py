"""One output as a short program for floats, in no particular language.

The readable form would cancel and overflow in floats. This one solves for t, the root's distance from the
largest pole, squares only ratios, and tests at run time for empty and noise-free groups.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import sympy
from sympy import Expr, Symbol

from wpca_sym import formulas
from wpca_sym._algebra.poles import merge_poles
from wpca_sym._algebra.zeros import extreme, sign
from wpca_sym.exact.symbolic.forms import ONE, ZERO
from wpca_sym.exact.symbolic_case import Level, SymbolicCase
from wpca_sym.results import ALL_OUTPUTS
from wpca_sym.weights import CLEANEST, INVERSE_VARIANCE, OPTIMAL, OfVariance, Weighting

BISECTIONS = 64
"""Each halves the logarithm of the bracket's ratio, so this many take float64's whole range down to 1 ulp."""


class Hypot(sympy.Function):
    """√(x² + y²), without forming the squares."""


class Assign(NamedTuple):
    """target = value if condition else otherwise"""

    target: Symbol
    value: Expr
    condition: Any = sympy.true
    otherwise: Expr = ZERO


class Return(NamedTuple):
    value: Expr


class If(NamedTuple):
    condition: Any
    body: list[Any]


class Repeat(NamedTuple):
    """Do the body `BISECTIONS` times."""

    body: list[Any]


class Pole(NamedTuple):
    """The groups that share a pole. A pole without weight may hold any finite values."""

    value: Expr
    gap: Expr
    """Its distance below the largest pole."""
    samples: Expr
    """Σ c p"""
    weight: Expr
    """Σ p w"""
    precision: Expr = ONE
    """Under optimal weights, the least noise variance over this pole's."""


def program(case: SymbolicCase, output: str) -> list[Any]:
    """Statements in the case's symbols and in Dummy variables, whose names are only suggestions."""
    writer = _Writer(case.relevant_to(output))
    writer.write(output)
    return _without_unused(writer.block, set())


class _Writer:
    def __init__(self, case: SymbolicCase) -> None:
        self.block: list[Any] = []
        self.is_optimal = case.is_optimal
        self.c = self.let("c", case.samples_per_dimension)
        self.signal = self.let("signal", case.signal_variance)
        p, v = self.let_each("p", case.proportions), self.let_each("v", case.noise_variances)
        if case.weighting in (INVERSE_VARIANCE, OPTIMAL, CLEANEST):
            self.top, self.poles = self._poles_for_weighting(p, v, case.weighting)
        else:
            self.top, self.poles = self._poles_for_weights(p, v, self._weights(p, v, case))
        self.total_weight = self.let("W", sympy.Add(*(pole.weight for pole in self.poles)))
        self.scale = 1 / self.total_weight if case.weighting.is_scaled else ONE

    def let(self, name: str, value: Expr, condition: Any = sympy.true, otherwise: Expr = ZERO) -> Expr:
        """A variable for a value. SymPy cannot reorder or expand what a variable stands for."""
        if condition == sympy.false or value == otherwise:
            value, condition = otherwise, sympy.true
        if condition == sympy.true and (value.is_Symbol or value.is_number):
            return value
        self.block.append(Assign(sympy.Dummy(name), value, condition, otherwise))
        return self.block[-1].target

    def let_each(self, name: str, values: Iterable[Expr]) -> list[Expr]:
        values = list(values)
        return [self.let(f"{name}{n if len(values) > 1 else ''}", value) for n, value in enumerate(values, 1)]

    def when(self, condition: Any, write: Callable[[], bool]) -> bool:
        """Write a conditional block. Like `write`, it says whether what it wrote always returns."""
        if condition in (sympy.true, sympy.false):
            return bool(condition) and write()
        outer, self.block = self.block, []
        write()
        outer.append(If(condition, self.block))
        self.block = outer
        return False

    def finish(self, value: Expr) -> bool:
        self.block.append(Return(value))
        return True

    def write(self, output: str) -> None:
        definition = ALL_OUTPUTS[output]
        if not definition.is_of_noise and self.when(_positive(self.signal), lambda: self._at_beta(output)):
            return
        if definition.below == "beta":
            self.finish(self.top * self.scale)
        elif not definition.below or not self.when(_positive(self.top), lambda: self._at_alpha(output)):
            self.finish(ZERO)

    def _weights(self, p: list[Expr], v: list[Expr], case: SymbolicCase) -> list[Expr]:
        """A weighting's own formula, or its limit if a group turns out to be free of noise."""
        weighting = case.weighting
        if not isinstance(weighting, OfVariance):
            return self.let_each("w", case.weights)
        weights = self._relative_weights(p, v, weighting)
        if not weighting.prefers_noise_free:
            return weights
        least = self._least_variance(p, v)
        limits = [self.let(f"clean{n}", ZERO, _positive(x), ONE) for n, x in enumerate(v, 1)]
        pairs = enumerate(zip(weights, limits, strict=True), 1)
        return [self.let(f"w{n}", weight, _positive(least), limit) for n, (weight, limit) in pairs]

    def _relative_weights(self, p: list[Expr], v: list[Expr], weighting: OfVariance) -> list[Expr]:
        """Each weight over the largest, factor by factor: (v/v₀)⁻ᵏ is in range where v⁻ᵏ is not."""
        x = sympy.Dummy()
        factors = [factor.as_base_exp() for factor in sympy.Mul.make_args(weighting.function(x))]
        powers = [(base, exponent) for base, exponent in factors if not exponent.has(x)]
        growth = sympy.Add(*(exponent * sympy.log(base) for base, exponent in factors if exponent.has(x)))
        groups, heaviest = [], [-sympy.oo, ZERO, *[ONE] * len(powers)]
        for n, (share, variance) in enumerate(zip(p, v, strict=True), 1):
            if weighting.prefers_noise_free:
                share = self.let(f"noisy{n}", share, _positive(variance))
            is_used = _positive(share)
            rate = self.let(f"rate{n}", growth.subs(x, variance), is_used)
            bases = [self.let(f"base{n}", base.subs(x, variance), is_used, ONE) for base, _ in powers]
            units = [self.let(f"unit{n}", base, _positive(base), ONE) for base in bases]
            logarithm = rate + _dot(map(sympy.log, units), (exponent for _, exponent in powers))
            size = self.let(f"log_w{n}", logarithm, is_used, -sympy.oo)
            is_heavier = sympy.Gt(size, heaviest[0], evaluate=not (size - heaviest[0]).free_symbols)
            pairs = zip([size, rate, *units], heaviest, strict=True)
            heaviest = [self.let("heaviest", new, is_heavier, old) for new, old in pairs]
            groups.append((is_used, rate, bases))
        _, top_rate, *top_units = heaviest
        weights = []
        for n, (is_used, rate, bases) in enumerate(groups, 1):
            weight = sympy.exp(rate - top_rate)
            for base, unit, (_, exponent) in zip(bases, top_units, powers, strict=True):
                side = -1 if exponent.is_negative else 1  # SymPy would print 1/x²⁰, which overflows first
                weight *= self.let(f"relative{n}", (base / unit) ** side) ** (side * exponent)
            weights.append(self.let(f"f{n}", weight, is_used))
        return weights

    def _least_variance(self, p: list[Expr], v: list[Expr]) -> Expr:
        groups = [(n, *group) for n, group in enumerate(zip(p, v, strict=True), 1) if group[0] != 0]
        present = [self.let(f"present{n}", v, _positive(p), sympy.oo) for n, p, v in groups]
        return self.let("v_least", extreme(sympy.Min, present) if len(groups) > 1 else groups[0][2])

    def _poles_for_weights(self, p: list[Expr], v: list[Expr], w: list[Expr]) -> tuple[Expr, list[Pole]]:
        weighted = (group for group in zip(p, v, w, strict=True) if 0 not in group[::2])
        poles, *sums = zip(*merge_poles((w * v, p, p * w) for p, v, w in weighted), strict=True)
        shares, weights = self.let_each("share", sums[0]), self.let_each("pw", sums[1])
        values = [
            self.let(f"a{n}", value, _positive(share) if len(poles) > 1 else sympy.true)
            for n, (value, share) in enumerate(zip(poles, shares, strict=True), 1)
        ]
        top = self.let("top", extreme(sympy.Max, values))
        gaps = self.let_each("gap", (top - value for value in values))
        samples = self.let_each("cp", (self.c * share for share in shares))
        return top, [Pole(*pole) for pole in zip(values, gaps, samples, weights, strict=True)]

    def _poles_for_weighting(
        self, p: list[Expr], v: list[Expr], weighting: Weighting
    ) -> tuple[Expr, list[Pole]]:
        """Weights are relative to the cleanest non-empty group's, which makes its variance the top pole."""
        top, poles, shares = self._least_variance(p, v), [], []
        for n, (share, variance) in enumerate(zip(p, v, strict=True), 1):
            if share == 0:
                continue
            is_noisier = _positive(variance - top, variance, top) if variance != 0 else sympy.false
            if is_noisier == sympy.false:
                weight, ratio, gap = ONE, ONE, ZERO
            elif weighting == CLEANEST:
                weight, ratio, gap = self.let(f"w{n}", ZERO, is_noisier, ONE), ONE, ZERO
            else:
                weight = self.let(f"u{n}", formulas.inverse_variance_weight(variance, top), is_noisier, ONE)
                ratio, gap = ONE, ZERO
                if self.is_optimal:
                    total = self.signal + variance
                    ratio = self.let(f"ratio{n}", (self.signal + top) / total, is_noisier, ONE)
                    gap = self.let(f"drop{n}", (variance - top) / total, is_noisier)
            shares.append(share * weight if weighting == CLEANEST else share)
            poles.append(Pole(top * ratio, top * gap, self.c * share, share * weight * ratio, weight))
        if not self.is_optimal:
            share = self.let("share", sympy.Add(*shares))
            poles = [Pole(top, ZERO, self.c * share, sympy.Add(*(pole.weight for pole in poles)))]
        names = ("a", "gap", "cp", "pw", "u")
        columns = (
            self.let_each(name, column) for name, column in zip(names, zip(*poles, strict=True), strict=True)
        )
        return top, list(map(Pole, *columns))

    def _at_alpha(self, output: str) -> bool:
        if output == "critical_signal_variance" and self.is_optimal:
            total = self.let("total", sympy.Add(*(pole.samples * pole.precision**2 for pole in self.poles)))
            return self.finish(self.top / sympy.sqrt(total))
        reaches = self.let_each("reach", (sympy.sqrt(pole.samples) * pole.value for pole in self.poles))
        t = self._root(reaches, 2, "s")
        distances = self.let_each("e", (t + pole.gap for pole in self.poles))
        if output == "critical_signal_variance":
            ratios = self.let_each("g", (t / distance for distance in distances))
            total = self.let("total", _dot([pole.weight for pole in self.poles], ratios))
            return self.finish(self.let("per_sample", t / total) / self.c)
        alpha = self.let("alpha", self.top + t)
        if output not in ("eigenvalue", "bulk_edge"):
            return self._finish_plainly(output, alpha, distances)
        ratios = self.let_each("z", (pole.value / d for pole, d in zip(self.poles, distances, strict=True)))
        return self._finish_eigenvalue(alpha, self.let("C_alpha", self._C(ratios)))

    def _at_beta(self, output: str) -> bool:
        masses = self.let_each("m", (self.c * self.signal * pole.weight for pole in self.poles))
        t = self._quadratic_root(masses) if len(masses) == 2 else self._root(masses, 1, "t")
        beta = self.let("beta", self.top + t)
        distances = self.let_each("d", (t + pole.gap for pole in self.poles))
        if not ALL_OUTPUTS[output].has_threshold:
            return self._finish_plainly(output, beta, distances)
        ratios = self.let_each("y", (pole.value / d for pole, d in zip(self.poles, distances, strict=True)))
        noise = self.let_each("cpy", (pole.samples * y for pole, y in zip(self.poles, ratios, strict=True)))
        A = self.let("A", 1 - _dot(noise, ratios))

        def above() -> bool:
            C = self.let("C", 1 + sympy.Add(*noise))
            if output == "eigenvalue":
                return self._finish_eigenvalue(beta, C)
            parts = self.let_each("q", (m / d for m, d in zip(masses, distances, strict=True)))
            if output == "component_recovery":
                return self.finish(A / (1 + _dot(parts, ratios)))  # β B′(β) = Σ q (1 + y), and Σ q = 1
            if output != "score_recovery":
                return self._finish_plainly(output, beta, distances)
            mass = self.let("mass", sympy.Add(*masses))
            spans = self.let_each("span", (mass / distance for distance in distances))
            return self.finish(self.let("A_over_C", A / C) / _dot(parts, spans))

        return self.when(_positive(A), above)

    def _C(self, ratios: list[Expr]) -> Expr:
        return 1 + _dot([pole.samples for pole in self.poles], ratios)

    def _finish_plainly(self, output: str, root: Expr, distances: list[Expr]) -> bool:
        """By the output's own formula, where no rearrangement is needed to keep it in range."""
        definition = ALL_OUTPUTS[output]
        signal = ONE if definition.is_of_noise else self.signal
        terms = [
            Level(pole.value, pole.samples / self.c, pole.weight).term(self.c, signal) for pole in self.poles
        ]
        return self.finish(definition.at(formulas.Point(root, terms, self.c, distances), self.scale))

    def _finish_eigenvalue(self, root: Expr, C: Expr) -> bool:
        return self.finish(self.let("scaled", root * self.scale) * self.let("per_sample", C / self.c))

    def _quadratic_root(self, masses: list[Expr]) -> Expr:
        """t solves t² − 2 h t − g² = 0, since one of the two gaps is 0."""
        first, second = (pole.gap for pole in self.poles)
        h = self.let("h", (masses[0] + masses[1] - first - second) / 2)
        g = self.let("g", _dot(map(sympy.sqrt, masses), map(sympy.sqrt, (second, first))))
        size = self.let("size", abs(h) + (Hypot(h, g) if (h + g).free_symbols else sympy.sqrt(h**2 + g**2)))
        return self.let("t", size, _positive(h), g * self.let("ratio", g / size))

    def _root(self, reaches: list[Expr], power: int, name: str) -> Expr:
        """The t at which Σ (reach/(t + gap))^power = 1. Each term alone gives a lower bound."""
        terms = [(reach, pole.gap) for reach, pole in zip(reaches, self.poles, strict=True) if reach != 0]
        if len(terms) == 1 and terms[0][1] == 0:
            return terms[0][0]
        low, high, t = (sympy.Dummy(f"{name}_{part}") for part in ("low", "high", "middle"))
        self.block.append(Assign(low, extreme(sympy.Max, [reach - gap for reach, gap in terms])))
        self.block.append(Assign(high, sympy.Add(*reaches)))
        outer, self.block = self.block, [Assign(t, sympy.sqrt(low) * sympy.sqrt(high))]
        parts = [reach / (t + gap) for reach, gap in terms]
        total = self.let(
            "total", sympy.Add(*(part**2 for part in self.let_each("r", parts)) if power == 2 else parts)
        )
        is_left = _positive(total - 1, total, ONE)
        outer.append(Repeat([*self.block, Assign(low, t, is_left, low), Assign(high, high, is_left, t)]))
        self.block = outer
        return high


def _positive(value: Expr, *sides: Expr) -> Any:
    """A test that only numbers settle: a function's arguments do not obey its symbols' assumptions."""
    if value.is_number:
        return sympy.S(sign(value) > 0)
    return sympy.Gt(*(sides or (value, ZERO)), evaluate=False)


def _dot(first: Iterable[Expr], second: Iterable[Expr]) -> Expr:
    return sympy.Add(*(a * b for a, b in zip(first, second, strict=True)))


def _without_unused(block: list[Any], needed: set[Symbol]) -> list[Any]:
    """Drop the assignments that nothing reads. `needed` gains the variables that the rest does read."""
    kept: list[Any] = []
    for statement in reversed(block):
        if isinstance(statement, Assign) and statement.target not in needed:
            continue
        if isinstance(statement, If):
            statement = If(statement.condition, _without_unused(statement.body, needed))
        for step in statement.body if isinstance(statement, Repeat) else [statement]:
            needed.update(*(getattr(part, "free_symbols", ()) for part in step))
        kept.append(statement)
    return kept[::-1]
