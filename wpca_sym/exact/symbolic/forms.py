"""Derive one output as a few definitions, a result and the condition under which it holds.

The poles are aᵢ = wᵢ vᵢ. α is the largest root of A(x) = 1 − Σ c pᵢ aᵢ²/(x − aᵢ)², and β that of
B(x) = 1 − Σ mᵢ/(x − aᵢ), with mᵢ = c λ pᵢ wᵢ. An output is a formula in β where A(β) > 0, and one in α
elsewhere. With one pole both roots are explicit, and the formulas are factored.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from wpca_sym import formulas
from wpca_sym._algebra.largest_root import LargestRoot, quadratic_root
from wpca_sym._algebra.zeros import extreme
from wpca_sym.exact.symbolic.definitions import needed_by, write_out_names
from wpca_sym.exact.symbolic_case import Level, SymbolicCase
from wpca_sym.formulas import Point
from wpca_sym.results import ALL_OUTPUTS, RECOVERIES

ZERO, ONE = sympy.S.Zero, sympy.S.One

_ONE_POLE = sympy.symbols("c P lambda w a", cls=sympy.Dummy)
"""Stand for c, Σ p, λ, the mean weight and the pole."""


class Form(NamedTuple):
    """The output is `result` where `margin` is positive, and `otherwise` elsewhere."""

    definitions: dict[Symbol, Expr]
    result: Expr
    margin: Expr = ONE
    otherwise: Expr = ZERO

    @property
    def condition(self) -> Boolean:
        if self.margin.is_Rational:
            return self.margin > 0
        terms = sympy.Add.make_args(self.margin)
        gains = sympy.Add(*(term for term in terms if not term.could_extract_minus_sign()))
        return sympy.Gt(gains, gains - self.margin, evaluate=False)

    def inlined(self) -> "Form":
        """The same form with its definitions written out."""
        return Form({}, *write_out_names(sympy.Tuple(*self[1:]), self.definitions))

    def with_repeats_named(self) -> "Form":
        """The same form, with a definition for each part that it uses more than once."""
        known = sympy.Tuple(*self.definitions.items(), *self[1:])
        taken = {str(symbol) for symbol in known.free_symbols}
        names = (symbol for symbol in sympy.numbered_symbols("t", start=1) if symbol.name not in taken)
        repeats, (result, otherwise) = sympy.cse([self.result, self.otherwise], names, order="none")
        return Form(self.definitions | dict(repeats), result, self.margin, otherwise)

    def expression(self) -> Expr:
        form = self.inlined()
        if form.margin.is_Rational:
            return form.result if form.margin > 0 else form.otherwise
        return sympy.Piecewise((form.result, form.condition), (form.otherwise, True), evaluate=False)


class Derivation:
    """Names the parts of a formula as it meets them."""

    def __init__(self, case: SymbolicCase, radicals: bool = True) -> None:
        self.case, self._radicals = case, radicals
        self.definitions: dict[Symbol, Expr] = {}
        self._taken = {str(symbol) for symbol in case.symbols()}
        self.c, self.signal = case.samples_per_dimension, case.signal_variance
        self.levels = [level._replace(proportion=self._whole(level.proportion)) for level in case.levels()]
        self.scale = ONE
        if case.weighting.is_scaled:
            self._normalise()
        self.poles = [self.define(f"a{self._label(level)}", level.pole) for level in self.levels]

    def form(self, output: str) -> Form:
        if ALL_OUTPUTS[output].is_of_noise:
            return self.finish(self._at_alpha(output))
        if not ALL_OUTPUTS[output].has_threshold:
            return self.finish(self._largest_pole() if self.signal == 0 else self._at_beta(output))
        if self.signal == 0:
            return self.finish(self._at_alpha(output))
        if output == "eigenvalue" and self.poles == [0]:
            return self.finish(self._at_beta(output))
        return self.finish(self._at_beta(output), self.margin(), self._at_alpha(output))

    def finish(self, result: Expr, margin: Expr = ONE, otherwise: Expr = ZERO) -> Form:
        """A form with just the definitions that it needs."""
        if margin.is_Rational:
            result = result if margin > 0 else otherwise
            margin, otherwise = ONE, ZERO
        kept = needed_by(sympy.Tuple(result, margin, otherwise), self.definitions)
        return Form(kept, result, margin, otherwise)

    def root(self, name: str) -> Expr:
        """A name for α or β with several poles. One that is not yet divided by W has x_ in front."""
        return self.define(name if self.scale == 1 else f"x_{name}", self._root_formula(name))

    def margin(self) -> Expr:
        """It has the sign of A(β)."""
        if self.poles == [0]:
            return ONE if self.signal.is_positive else self.signal
        if len(self.levels) == 1:
            return self._with_one_pole("margin", "beta")
        return self.signal**2 * self._detectability() - 1 if self.case.is_optimal else self._A()

    def define(self, name: str, value: Expr) -> Expr:
        """A new symbol for the value, unless the value is as short."""
        if value.is_Atom or (
            value.is_number and sympy.count_ops(value) <= 2 and not value.has(sympy.CRootOf)
        ):
            return value
        for symbol, known in self.definitions.items():
            if known == value:
                return symbol
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        self.definitions[Symbol(name)] = value
        return Symbol(name)

    def _label(self, level: Level) -> str:
        return str(self.levels.index(level) + 1) if len(self.levels) > 1 else ""

    def _whole(self, total: Expr) -> Expr:
        """Σ p over all the groups is 1, though symbols may not show it."""
        return ONE if total.free_symbols and total == sympy.Add(*self.case.proportions) else total

    def _normalise(self) -> None:
        """Make Σ p w = 1. Where that would lengthen the formula it is a last step, `scale`."""
        total = self._whole(sympy.Add(*(level.weight for level in self.levels)))
        if len(self.levels) == 1 and total == self.levels[0].proportion:
            self.scale = 1 / self.define("P", total)
        elif len(self.levels) == 1:
            [(pole, proportion, _)] = self.levels
            self.levels = [Level(pole / total, proportion, ONE)]
            self.define("vbar", pole / total)
        else:
            self.scale = 1 / self.define("W", total)

    def _terms(self, signal: Expr) -> list[formulas.Term]:
        terms = []
        for pole, level in zip(self.poles, self.levels, strict=True):
            term = level._replace(pole=pole).term(self.c, signal)
            terms.append(term._replace(signal_mass=self.define(f"m{self._label(level)}", term.signal_mass)))
        return terms

    def _root_formula(self, name: str) -> Expr:
        if name == "alpha":
            noisy = [term for term in self._terms(ZERO) if term.pole != 0]
            if len(noisy) == 1:
                return noisy[0].pole * (1 + sympy.sqrt(noisy[0].noise_mass / noisy[0].pole))
            return LargestRoot([term.edge_mass for term in noisy], [term.pole for term in noisy], 2)
        masses = [term.signal_mass for term in self._terms(self.signal)]
        if len(masses) == 2 and self._radicals:
            return quadratic_root(masses, self.poles)
        return LargestRoot(masses, self.poles, 1)

    def _largest_pole(self) -> Expr:
        poles = [level.pole for level in self.levels]
        is_known = all(pole.is_number for pole in poles)
        return (extreme(sympy.Max, poles) if is_known else sympy.Max(*self.poles)) * self.scale

    def _at_alpha(self, output: str) -> Expr:
        if ALL_OUTPUTS[output].below is None or all(pole == 0 for pole in self.poles):
            return ZERO
        if len(self.levels) == 1:
            return self._with_one_pole(output, "alpha")
        if output != "critical_signal_variance":
            return self._at_root("alpha", self._terms(ZERO), output)
        if self.case.is_optimal:
            return 1 / sympy.sqrt(self._detectability())
        return self._at_root("alpha", self._terms(ONE), output)

    def _at_beta(self, output: str) -> Expr:
        if len(self.levels) == 1:
            return self._with_one_pole(output, "beta")
        if output == "component_recovery" and self.case.is_optimal:
            # From the weight-design theorem, for weights of exactly 1/(v (λ + v)).
            return 1 - 1 / (self.signal * self.root("beta"))
        return self._at_root("beta", self._terms(self.signal), output)

    def _at_root(self, name: str, terms: list[formulas.Term], output: str) -> Expr:
        if output == name and self.scale == 1:
            return self._root_formula(name)
        point = Point(self.root(name), terms, self.c)
        if output in RECOVERIES:
            point.A = self._A()
        return ALL_OUTPUTS[output].at(point, self.scale)

    def _A(self) -> Expr:
        beta = self.root("beta")
        return self.define("A", formulas.A(self._terms(self.signal), [beta - pole for pole in self.poles]))

    def _detectability(self) -> Expr:
        return self.case.optimal_detectability(lambda entry: entry)

    def _with_one_pole(self, output: str, root: str) -> Expr:
        [level] = self.levels
        proportion = self.define("P", level.proportion)
        weight = self.define("wbar", self._whole(level.weight) / level.proportion)
        values = (self.c, proportion, self.signal, weight, *self.poles)
        formula = _one_pole(output, root).xreplace(dict(zip(_ONE_POLE, values, strict=True)))
        return (
            formula * self.scale
            if output != "margin" and "weights" in ALL_OUTPUTS[output].scales_with
            else formula
        )


@lru_cache(maxsize=256)
def derive(case: SymbolicCase, output: str, radicals: bool = True) -> Form:
    """Right wherever the case's symbolic entries are positive. Without `radicals`, β is a `LargestRoot`."""
    return Derivation(case, radicals).form(output)


@cache
def _one_pole(output: str, root: str) -> Expr:
    """The factored formula for a single pole."""
    c, P, signal, w, a = _ONE_POLE
    if root == "alpha":
        r = sympy.Dummy()  # √(c P), which `factor` would not recognise
        terms = [formulas.Term(a, r**2 * a**2, r**2 * w, r**2 * a)]
        return sympy.factor(ALL_OUTPUTS[output].formula(Point(a * (1 + r), terms, c))).subs(
            r, sympy.sqrt(c * P)
        )
    mass = c * P * signal * w
    terms = [Level(a, P, P * w).term(c, signal)]
    if output == "margin":
        return sympy.expand(formulas.A(terms, [mass]) * mass * signal * w)
    formula = ALL_OUTPUTS[output].formula(Point(a + mass, terms, c))
    # `factor` alone might negate the margin, which is the numerator of both recoveries.
    numerator = _one_pole("margin", root) if output in RECOVERIES else ONE
    return numerator * sympy.factor(formula / numerator)
