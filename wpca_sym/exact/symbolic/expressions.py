"""Results in symbols, which stay right whatever is substituted into them.

No short formula holds everywhere: an emptied group leaves a false root behind, a noise-free one changes a
named weighting, and floats cancel near the threshold. So a result keeps its parameters. It shows the
formula for them, and a substitution changes the parameters instead of the formula.
"""

from collections.abc import Callable
from typing import Any

import sympy
from sympy import Expr, Symbol, Tuple
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean
from sympy.printing.precedence import PRECEDENCE, precedence

from wpca_sym._algebra.conversion import exact_floats, to_sympy
from wpca_sym._algebra.largest_root import LargestRoot
from wpca_sym.cases import object_array
from wpca_sym.exact.export.typeset import lines, text
from wpca_sym.exact.numbers import single
from wpca_sym.exact.symbolic import differentiation
from wpca_sym.exact.symbolic.forms import Form, derive
from wpca_sym.exact.symbolic_case import Name, SymbolicCase
from wpca_sym.results import OUTPUTS, THRESHOLD_OUTPUTS, Prediction, Threshold
from wpca_sym.weights import CLEANEST

STEPS = sympy.symbols(f"step:{differentiation.MAX_ORDER}", cls=sympy.Dummy)
"""A derivative adds one of these to its parameter."""


class _OfParameters:
    """What a SymPy object needs in order to stand for its `formula`. Its first argument is the parameters."""

    args: tuple[Any, ...]
    func: Any

    @property
    def case(self) -> SymbolicCase:
        return SymbolicCase.from_tuple(self.args[0])

    @property
    def formula(self) -> Any:
        raise NotImplementedError

    def doit(self, **hints: Any) -> Any:
        """The plain SymPy formula, which holds where every symbolic entry of the model is positive."""
        return self.formula

    def _eval_subs(self, old: Any, new: Any) -> Any:
        parameters = self.args[0].subs(old, exact_floats(new))
        return self if parameters == self.args[0] else self.func(parameters, *self.args[1:])

    def _eval_simplify(self, **options: Any) -> Any:
        formula = self.formula
        if not (formula.is_Piecewise and formula.has(LargestRoot)):
            return sympy.simplify(formula, **options)
        # SymPy would try to solve the condition, and recurse without end.
        pieces = ((sympy.simplify(value, **options), condition) for value, condition in formula.args)
        return sympy.Piecewise(*pieces, evaluate=False)

    def _print_formula(self, printer: Any) -> Any:
        return printer._print(self.formula)

    _sympystr = _latex = _pretty = _print_formula
    _pythoncode = _numpycode = _mpmathcode = _ccode = _julia = _octave = _print_formula


class _Quantity(_OfParameters, Expr):
    is_commutative = True
    is_real = True
    is_number = False
    is_Function = True  # `solve` takes any other object for a constant

    @property
    def precedence(self) -> int:
        return precedence(self.formula)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        if exp is not None:
            return rf"\left({printer.doprint(self.formula)}\right)^{{{exp}}}"
        # SymPy prints x - self as a minus sign and then self, which it does not know to be a sum.
        return printer.parenthesize(self.formula, PRECEDENCE["Add"])

    def _eval_evalf(self, prec: int) -> Expr:
        # A substitution such as λ = 0 can settle the value while symbols remain.
        return self if self.formula.free_symbols else self.formula.evalf(prec // 3 + 2)

    def _eval_Integral(self, x: Symbol) -> Expr:
        return sympy.integrate(self.formula, x)

    def _eval_expand_basic(self, **hints: Any) -> Expr:
        return self.formula.expand(**hints)

    def _eval_nseries(self, x: Symbol, n: int, logx: Any, cdir: Any = 0) -> Expr:
        return self.formula.nseries(x, n=n, logx=logx, cdir=cdir)

    def _eval_as_leading_term(self, x: Symbol, logx: Any, cdir: Any) -> Expr:
        return self.formula.as_leading_term(x, logx=logx, cdir=cdir)


class SymbolicOutput(_Quantity):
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
    def formula(self) -> Expr:
        return self._form.expression()

    @property
    def _form(self) -> Form:
        _, name, steps = self.args
        if steps:
            return differentiation.derivative(self.case, name.name, tuple(steps))
        return derive(self.case, name.name)

    @property
    def free_symbols(self) -> set[Symbol]:
        return self.args[0].free_symbols - set(self.args[2])

    def to_text(self, digits: int) -> str:
        """How a `Prediction` shows it."""
        _, name, steps = self.args
        if len(self.case.replaced(dict.fromkeys(steps, 0)).levels()) == 1 or not self._form.definitions:
            return text(self.formula)
        if steps:
            return "\n".join(lines(self._form.with_repeats_named(), "derivative"))
        return "\n".join(lines(self._form, name.name))

    def _eval_as_leading_term(self, x: Symbol, logx: Any, cdir: Any) -> Expr:
        """`Piecewise` tests its condition at x = 0 itself, where it may be undefined or about to change."""
        form = self._form.inlined()
        size, _ = form.margin.xreplace({x: -x if cdir == -1 else x}).leadterm(x)
        if not (size.is_positive or size.is_negative):
            raise sympy.PoleError("the side of the threshold depends on other symbols")
        return (form.result if size.is_positive else form.otherwise).as_leading_term(x, logx=logx, cdir=cdir)

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        _, name, steps = self.args
        differentiation.check_size(self.case, len(steps) + 1)
        step = STEPS[len(steps)]
        return SymbolicOutput(
            self.case.replaced({symbol: symbol + step}).as_tuple(), name, Tuple(*steps, step)
        )


class Weight(_Quantity):
    """One group's weight under a named weighting."""

    def __new__(cls, parameters: Tuple, group: Any) -> Expr:
        node = Expr.__new__(cls, _checked(parameters).as_tuple(), sympy.Integer(group))
        return node if node.free_symbols else node.formula

    @property
    def formula(self) -> Expr:
        case = self.case
        return case.weights[self.args[1]] * case.weight_scale(to_sympy)

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return self.formula.diff(symbol)


class AboveThreshold(_OfParameters, Boolean):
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

    def in_each_group(entries: Any, moving: Callable[[tuple[Expr, ...]], SymbolicCase]) -> Any:
        moved = ((*entries[:n], entries[n] + step, *entries[n + 1 :]) for n in range(len(entries)))
        return object_array([along(moving(entries)) for entries in moved])

    return differentiation.Derivatives(
        along(case.replace(samples_per_dimension=case.samples_per_dimension + step)),
        in_each_group(case.proportions, lambda moved: case.replace(proportions=moved)),
        in_each_group(case.noise_variances, lambda moved: case.replace(noise_variances=moved)),
        along(case.replace(signal_variance=case.signal_variance + step)),
        in_each_group(explicit.weights, explicit.with_weights),
    )


def _checked(parameters: Tuple, steps: Any = ()) -> SymbolicCase:
    case = SymbolicCase.from_tuple(exact_floats(parameters))
    (case.replaced(dict.fromkeys(steps, 0)) if steps else case).check()
    return case


def _weights(case: SymbolicCase) -> Any:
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
