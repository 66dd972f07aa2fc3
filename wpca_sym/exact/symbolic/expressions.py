"""Results in symbols, which stay right whatever is substituted into them.

No short formula holds everywhere: an emptied group leaves a false root behind, a noise-free one changes a
named weighting, and floats cancel near the threshold. So a result keeps its parameters. It shows the
formula for them, and a substitution changes the parameters instead of the formula.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NoReturn

import numpy as np
import sympy
from numpy.typing import NDArray
from sympy import Expr, Piecewise, Symbol, Tuple
from sympy.core.evalf import evalf_table
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean
from sympy.printing.printer import Printer

from wpca_sym._algebra.conversion import exact_floats, to_sympy
from wpca_sym._algebra.expansions import EPSILON
from wpca_sym._algebra.largest_root import LargestRoot
from wpca_sym.cases import object_array
from wpca_sym.exact.export.typeset import lines, text
from wpca_sym.exact.numbers import single
from wpca_sym.exact.symbolic import differentiation
from wpca_sym.exact.symbolic.arithmetic import Combination
from wpca_sym.exact.symbolic.branches import Approach
from wpca_sym.exact.symbolic.forms import Form, derive
from wpca_sym.exact.symbolic.integrals import IntegralOfResult
from wpca_sym.exact.symbolic.nodes import OfForm, OfParameters
from wpca_sym.exact.symbolic.transition import zero_on_threshold
from wpca_sym.exact.symbolic_case import Name, SymbolicCase
from wpca_sym.results import ALL_OUTPUTS, OUTPUTS, THRESHOLD_OUTPUTS, Prediction, Threshold
from wpca_sym.weights import CLEANEST

STEPS = sympy.symbols(f"step:{differentiation.MAX_ORDER}", cls=sympy.Dummy)
"""A derivative adds one of these to its parameter."""


class SymbolicOutput(OfForm):
    """One output of a model with symbols, or its derivative with respect to some steps at 0.

    It prints, differentiates, simplifies and lambdifies as its formula, which `doit()` returns. Once `subs`
    has replaced all the symbols, it is the number that `predict` gives for those values.
    """

    def __new__(cls, parameters: Tuple, name: Str, steps: Tuple) -> Expr:
        case = _checked(parameters, steps).relevant_to(name.name)
        node = Expr.__new__(cls, case.as_tuple(), name, steps)
        if node.free_symbols:
            return node
        return node.formula if steps else single.output(case, name.name)

    @classmethod
    def of(cls, case: SymbolicCase, name: str) -> Expr:
        """The output, or just its formula if that is a polynomial and so holds everywhere."""
        output = cls(case.as_tuple(), Name(name), Tuple())
        if isinstance(output, cls) and len(case.levels()) == 1 and _keeps_its_weights(case):
            return output.formula if output.formula.is_polynomial() else output
        return output

    @property
    def _request(self) -> tuple[str | int | Symbol, ...]:
        return self.args[1].name, *self.args[2]

    def _at_rest(self, case: SymbolicCase) -> SymbolicCase:
        return case.replaced(dict.fromkeys(self.args[2], 0))

    def _form_of(self, case: SymbolicCase, *, radicals: bool = True) -> Form:
        _, name, steps = self.args
        if steps:
            return differentiation.derivative(case, name.name, tuple(steps), radicals)
        return derive(case, name.name, radicals)

    @property
    def free_symbols(self) -> set[Symbol]:
        return self.args[0].free_symbols - set(self.args[2])

    def _sympystr(self, printer: Printer) -> str:
        """Sorting the terms of a higher derivative takes seconds, and `lambdify` prints it unasked."""
        return (
            sympy.sstr(self.formula, order="none") if len(self.args[2]) > 1 else printer._print(self.formula)
        )

    def at_limiting_model(self, approach: Approach) -> Expr:
        """The output where each entry takes its limit, or NaN unless the output is surely continuous there.

        It is continuous while c, λ, the proportions and the variances stay positive. Weights may vanish.
        """
        _, name, steps = self.args
        case = self.case.replaced(approach)
        scale = case.weight_scale(to_sympy)
        weights = [sympy.limit(weight * scale, EPSILON, 0) for weight in case.weights]
        limiting = case.with_weights([sympy.S.One] * len(weights))
        limiting = limiting.map(lambda entry: sympy.limit(entry, EPSILON, 0))
        is_inside = all(entry.is_positive for entry in limiting.entries())
        if steps or not is_inside or not all(weight.is_finite for weight in weights) or not any(weights):
            return sympy.nan
        return SymbolicOutput(limiting.with_weights(weights).as_tuple(), name, steps)

    def zero_at_breaks(self, x: Symbol) -> list[Expr]:
        """Expressions that vanish where an entry turns, or the model meets the threshold."""
        case = self._at_rest(self.case)
        slopes = [entry.diff(x) for entry in case.entries()]
        return [*slopes, zero_on_threshold(case)] if ALL_OUTPUTS[self.args[1].name].has_threshold else slopes

    def _eval_Integral(self, *limits: object, **assumptions: object) -> Expr:
        return IntegralOfResult(self, *limits, **assumptions)

    @property
    def has_antiderivative(self) -> bool:
        """The formula holds almost everywhere, but with several poles SymPy would search for ever."""
        return len(self._at_rest(self.case).levels()) == 1 or not self.formula.has(Piecewise, LargestRoot)

    def to_text(self, digits: int) -> str:
        """How a `Prediction` shows it."""
        (_, name, steps), form = self.args, self._form_of(self.case)
        if len(self._at_rest(self.case).levels()) == 1 or not form.definitions:
            return text(self.formula)
        if steps:
            return "\n".join(lines(form.with_repeats_named(), "derivative"))
        return "\n".join(lines(form, name.name))

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        _, name, steps = self.args
        differentiation.check_size(self.case, len(steps) + 1)
        step = STEPS[len(steps)]
        return SymbolicOutput(
            self.case.replaced({symbol: symbol + step}).as_tuple(), name, Tuple(*steps, step)
        )


class Weight(OfForm):
    """One group's weight under a named weighting."""

    def __new__(cls, parameters: Tuple, group: int) -> Expr:
        node = Expr.__new__(cls, _checked(parameters).as_tuple(), sympy.Integer(group))
        return node if node.free_symbols else node.formula

    @property
    def _request(self) -> tuple[str | int | Symbol, ...]:
        return (int(self.args[1]),)

    def _form_of(self, case: SymbolicCase, *, radicals: bool = True) -> Form:
        return Form({}, case.weights[self.args[1]] * case.weight_scale(to_sympy))


class AboveThreshold(OfParameters, Boolean):
    """The condition β > α, which becomes true or false once `subs` has replaced all the symbols."""

    def __new__(cls, parameters: Tuple) -> Boolean:
        case = _checked(parameters).relevant_to("beta")
        if case.symbols():
            return Boolean.__new__(cls, case.as_tuple())
        return sympy.S(single.is_above_threshold(case))

    @property
    def formula(self) -> Boolean:
        form = derive(self.case, "component_recovery").inlined()
        return sympy.false if form.result == 0 else form.condition

    _request = ("above_threshold",)

    @property
    def binary_symbols(self) -> set[Symbol]:
        return set()

    def to_text(self, digits: int) -> str:
        """How a `Prediction` shows it."""
        return text(self.formula) if len(self.case.levels()) == 1 or self.case.is_optimal else "beta > alpha"

    def __bool__(self) -> bool:
        if self.formula.free_symbols:
            raise TypeError(f"whether this model is above the threshold depends on its symbols: {self}")
        return bool(self.formula)


def _refuse_blind_quadrature(node: Expr, prec: int, options: dict[str, dict[Symbol, Expr]]) -> NoReturn:
    """SymPy's own quadrature of sin(result) would miss a narrow stretch above the threshold.

    It evaluates with `subs` as its only option, where a call of `evalf` always passes "strict" too.
    """
    if "subs" in options and "strict" not in options:
        for output in node.atoms(SymbolicOutput):
            if output.free_symbols & set(options["subs"]) and ALL_OUTPUTS[output.args[1].name].has_threshold:
                above = AboveThreshold(output._at_rest(output.case).as_tuple())
                if above.subs(options["subs"]) == sympy.false:
                    raise ValueError(
                        "this integrand has a result inside a function, and below its threshold on part of "
                        "the range; use exact.integral_of in place of SymPy's Integral"
                    )
    raise KeyError  # on which SymPy evaluates the node in its usual way


evalf_table[SymbolicOutput] = evalf_table[Combination] = _refuse_blind_quadrature


def predict(case: SymbolicCase) -> Prediction:
    outputs = {name: SymbolicOutput.of(case, name) for name in OUTPUTS}
    above = AboveThreshold(case.as_tuple())
    return Prediction(
        **outputs, above_threshold=above if above.free_symbols else bool(above), weights=_weights(case)
    )


def threshold(case: SymbolicCase) -> Threshold:
    return Threshold(
        **{name: SymbolicOutput.of(case, name) for name in THRESHOLD_OUTPUTS}, weights=_weights(case)
    )


def derivatives(case: SymbolicCase, name: str) -> differentiation.Derivatives:
    differentiation.check_size(case, 1)
    step, explicit = STEPS[0], case.with_weights(weight.doit() for weight in _weights(case))

    def along(moved: SymbolicCase) -> Expr:
        return SymbolicOutput(moved.as_tuple(), Name(name), Tuple(step))

    def in_each_group(
        entries: Sequence[Expr], moving: Callable[[tuple[Expr, ...]], SymbolicCase]
    ) -> NDArray[np.object_]:
        moved = ((*entries[:n], entries[n] + step, *entries[n + 1 :]) for n in range(len(entries)))
        return object_array([along(moving(entries)) for entries in moved])

    return differentiation.Derivatives(
        along(case.replace(samples_per_dimension=case.samples_per_dimension + step)),
        in_each_group(case.proportions, lambda moved: case.replace(proportions=moved)),
        in_each_group(case.noise_variances, lambda moved: case.replace(noise_variances=moved)),
        along(case.replace(signal_variance=case.signal_variance + step)),
        in_each_group(explicit.weights, explicit.with_weights),
    )


def _checked(parameters: Tuple, steps: Iterable[Symbol] = ()) -> SymbolicCase:
    case = SymbolicCase.from_tuple(exact_floats(parameters))
    at_rest = case.replaced(dict.fromkeys(steps, 0))
    # For a limit from the left at q = 1, SymPy turns 1 − q into −q, even if q is declared positive.
    # So a sign that rests on such a declaration is not checked until the symbols have values.
    negative = [entry for entry in at_rest.positive() if entry.is_negative]
    undeclared = {symbol: sympy.Dummy(symbol.name) for symbol in Tuple(*negative).atoms(Symbol)}
    at_rest.replaced(undeclared).check()
    return case


def _weights(case: SymbolicCase) -> NDArray[np.object_]:
    if case.given_weights:
        return object_array(case.weights)
    weights = [Weight(case.as_tuple(), group) for group in range(len(case.proportions))]
    return object_array([weight.doit() for weight in weights] if _keeps_its_weights(case) else weights)


def _keeps_its_weights(case: SymbolicCase) -> bool:
    """Whether no substitution can change which groups get weight, other than by making a weight 0."""
    if not case.weighting.prefers_noise_free or len(case.proportions) == 1:
        return True
    if any(v.free_symbols for v in case.noise_variances):
        return False
    picks_groups = case.weighting == CLEANEST or 0 in case.noise_variances
    return not picks_groups or not any(p.free_symbols for p in case.proportions)
