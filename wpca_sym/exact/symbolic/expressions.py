"""Results in symbols, which stay right whatever is substituted into them.

No short formula holds everywhere: an emptied group leaves a false root behind, a noise-free one changes a
named weighting, and floats cancel near the threshold. So a result keeps its parameters. It shows the
formula for them, and a substitution changes the parameters instead of the formula.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import sympy
from sympy import Expr, Piecewise, Symbol, Tuple
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean
from sympy.printing.precedence import PRECEDENCE, precedence

from wpca_sym._algebra.conversion import Importable, exact_floats, to_sympy
from wpca_sym._algebra.expansions import EPSILON, Expansion, point_near_zero, series_of, small
from wpca_sym._algebra.largest_root import LargestRoot
from wpca_sym.cases import object_array
from wpca_sym.exact.export.typeset import lines, text
from wpca_sym.exact.numbers import single
from wpca_sym.exact.symbolic import differentiation
from wpca_sym.exact.symbolic.forms import Form, derive
from wpca_sym.exact.symbolic.integrals import IntegralOfResult
from wpca_sym.exact.symbolic.lambdifying import code_for_engines
from wpca_sym.exact.symbolic.sides import expand_form, expansion_variable
from wpca_sym.exact.symbolic_case import Name, SymbolicCase
from wpca_sym.results import OUTPUTS, THRESHOLD_OUTPUTS, Prediction, Threshold
from wpca_sym.weights import CLEANEST

STEPS = sympy.symbols(f"step:{differentiation.MAX_ORDER}", cls=sympy.Dummy)
"""A derivative adds one of these to its parameter."""


class _OfParameters(Importable):
    """What a SymPy object needs in order to stand for its `formula`. Its first argument is the parameters."""

    func: Any

    @property
    def case(self) -> SymbolicCase:
        return SymbolicCase.from_tuple(self.args[0])

    @property
    def formula(self) -> Any:
        raise NotImplementedError

    def doit(self, **hints: Any) -> Any:
        """The plain SymPy formula, which holds where every symbolic entry of the model is positive."""
        return self if expansion_variable() is not None else self.formula

    def _eval_subs(self, old: Any, new: Any) -> Any:
        parameters = self.args[0].subs(old, exact_floats(new))
        try:
            return self if parameters == self.args[0] else self.func(parameters, *self.args[1:])
        except ValueError:
            if expansion_variable() is not None:
                return sympy.nan
            raise

    def _eval_simplify(self, **options: Any) -> Any:
        if expansion_variable() is not None:
            return self
        formula = self.formula
        if not (formula.is_Piecewise and formula.has(LargestRoot)):
            return sympy.simplify(formula, **options)
        # SymPy would try to solve the condition, and recurse without end.
        pieces = ((sympy.simplify(value, **options), condition) for value, condition in formula.args)
        return Piecewise(*pieces, evaluate=False)

    def _print_formula(self, printer: Any) -> Any:
        return printer._print(self.formula)

    _sympystr = _latex = _pretty = _print_formula
    _ccode = _julia = _octave = _print_formula

    def _pythoncode(self, printer: Any) -> str:
        return code_for_engines(printer, "in_floats", self.case, *self._request)

    def _mpmathcode(self, printer: Any) -> str:
        return code_for_engines(printer, "in_mpmath", self.case, *self._request)

    _numpycode = _pythoncode

    @property
    def _request(self) -> tuple[Any, ...]:
        """What `lambdify` asks the engines for: a field's name or a weight's place, and any steps."""
        raise NotImplementedError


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

    def _eval_expand_basic(self, **hints: Any) -> Expr:
        if expansion_variable() is not None:
            return self._to_cancel()
        return self if self.formula.is_Piecewise else self.formula.expand(**hints)

    def as_numer_denom(self) -> tuple[Expr, Expr]:
        return (self, sympy.S.One) if (opened := self._to_cancel()) is self else opened.as_numer_denom()

    def _to_cancel(self) -> Expr:
        """A result that is constant in a series cancels against another's terms only in their own form."""
        x = expansion_variable()  # for which SymPy may have put in a dummy
        if x is None or any(symbol == x or symbol.is_Dummy for symbol in self.free_symbols):
            return self
        return self._expansion(x, 1).in_powers_of(x, 1)

    def _eval_nseries(self, x: Symbol, n: int, logx: Any, cdir: Any = 0) -> Expr:
        side = self._side(x, cdir)
        return series_of(partial(self._expansion, x, side), x, n, side)

    def _eval_as_leading_term(self, x: Symbol, logx: Any, cdir: Any) -> Expr:
        side = self._side(x, cdir)
        return self._expansion(x, side).in_powers_of(x, side)

    def _side(self, x: Symbol, cdir: Any) -> Any:
        """SymPy leaves the side out of some of its own steps. It is then one on which there is a model."""
        if cdir:
            return cdir
        return (
            -1
            if point_near_zero((), self._at_rest(self.case.replaced(small(x, 1))).positive()) is None
            else 1
        )

    def _eval_rewrite_as_tractable(self, *_: Any, limitvar: Any = None, **hints: Any) -> Expr:
        """`limit` comes here when leading terms have failed, and has swallowed the reason."""
        if limitvar not in self.free_symbols:
            return self
        near_limit = self.xreplace({limitvar: 1 / limitvar})
        near_limit._expansion(limitvar, 1)
        raise NotImplementedError(
            "SymPy cannot find this limit from the series of the results in it; the expression may be "
            "identically 0, or need too many terms. Take its series instead"
        )

    def _expansion(self, x: Symbol, direction: Any, order: Any = None) -> Expansion:
        case = self.case.replaced(small(x, direction))
        positive = self._at_rest(case).positive()
        expansion = expand_form(self._form_of(case, radicals=False), positive, order)
        at_zero = (entry.subs(EPSILON, 0) for entry in positive)
        if 0 in expansion.terms and all(entry.is_number and entry.is_positive for entry in at_zero):
            # A long number has many forms, and SymPy sees a constant term cancel only against the same one.
            value = self.subs(x, 0)
            return (
                expansion
                if value is sympy.nan
                else expansion._replace(terms=expansion.terms | {Fraction(0): value})
            )
        return expansion

    def _at_rest(self, case: SymbolicCase) -> SymbolicCase:
        return case

    def _form_of(self, case: SymbolicCase, *, radicals: bool = True) -> Form:
        raise NotImplementedError

    @property
    def formula(self) -> Expr:
        return self._form_of(self.case).expression()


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
    def _request(self) -> tuple[Any, ...]:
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

    def _sympystr(self, printer: Any) -> str:
        """Sorting the terms of a higher derivative takes seconds, and `lambdify` prints it unasked."""
        return (
            sympy.sstr(self.formula, order="none") if len(self.args[2]) > 1 else printer._print(self.formula)
        )

    @property
    def above_threshold(self) -> Boolean:
        return AboveThreshold(self._at_rest(self.case).as_tuple())

    def _eval_Integral(self, *limits: Any, **assumptions: Any) -> Expr:
        """The formula holds almost everywhere, but with several poles SymPy would search for ever."""
        is_short = len(self._at_rest(self.case).levels()) == 1 or not self.formula.has(Piecewise, LargestRoot)
        return (
            sympy.Integral(self.formula, *limits, **assumptions)
            if is_short
            else IntegralOfResult(self, *limits)
        )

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


class Weight(_Quantity):
    """One group's weight under a named weighting."""

    def __new__(cls, parameters: Tuple, group: Any) -> Expr:
        node = Expr.__new__(cls, _checked(parameters).as_tuple(), sympy.Integer(group))
        return node if node.free_symbols else node.formula

    @property
    def _request(self) -> tuple[Any, ...]:
        return (int(self.args[1]),)

    def _form_of(self, case: SymbolicCase, *, radicals: bool = True) -> Form:
        return Form({}, case.weights[self.args[1]] * case.weight_scale(to_sympy))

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
    at_rest = case.replaced(dict.fromkeys(steps, 0)) if steps else case
    try:
        at_rest.check()
    except ValueError:
        if (
            not at_rest.symbols() or expansion_variable() is None
        ):  # SymPy also takes every symbol for positive there
            raise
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
