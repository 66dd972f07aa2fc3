"""Exact derivatives, by implicit differentiation of A(α) = 0 and B(β) = 0.

A derivative of order n adds n small steps to the model's entries, and is the coefficient of their product.
Each entry becomes a `Jet` in the steps. Newton's method on jets moves the root so that its equation F = 0
keeps holding, x ← x − F(x)/F′(x₀), and the output's formula is then evaluated on the jets.

Exactly on the threshold there is a derivative only if the formulas in α and in β agree on it.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import sympy
from sympy import Expr, Symbol

from wpca_sym import formulas
from wpca_sym._algebra.balls import evaluate
from wpca_sym._algebra.conversion import to_sympy
from wpca_sym._algebra.jets import Jet
from wpca_sym._algebra.number_fields import NumberField, OutOfReach
from wpca_sym._algebra.rational_functions import Field
from wpca_sym._support.display import Result
from wpca_sym.exact.numbers import in_constants
from wpca_sym.exact.symbolic.definitions import write_out_names
from wpca_sym.exact.symbolic.forms import ONE, ZERO, Derivation, Form, derive
from wpca_sym.exact.symbolic_case import Level, SymbolicCase
from wpca_sym.results import ALL_OUTPUTS, Value
from wpca_sym.weights import CLEANEST

MAX_ORDER = 3
MAX_GROUPS = 20
_MAX_FIELD_DEGREE = 12

_X = sympy.Dummy("x")


@dataclass(frozen=True, repr=False, eq=False)
class Derivatives(Result):
    """The derivatives of one output, each with all other parameters held fixed.

    A named weighting follows the other parameters. Where there is no derivative, the entry is `nan`.

    Attributes:
        samples_per_dimension: the derivative with respect to c.
        proportions: one for each group. Subtract two of them to move samples from one group to another.
        noise_variances: one for each group.
        signal_variance: the derivative with respect to λ.
        weights: one for each group, at the weights used.
    """

    samples_per_dimension: Value
    proportions: Value
    noise_variances: Value
    signal_variance: Value
    weights: Value


def check_size(case: SymbolicCase, order: int) -> None:
    if order > MAX_ORDER:
        raise ValueError(f"derivatives go up to order {MAX_ORDER}; exact.recovery_series gives higher terms")
    if (groups := len(case.proportions)) * order**2 > MAX_GROUPS:
        raise ValueError(
            f"exact derivatives of order {order} take at most {MAX_GROUPS // order**2} groups, not {groups}"
        )


@lru_cache(maxsize=256)
def derivative(moving: SymbolicCase, output: str, steps: tuple[Symbol, ...], radicals: bool = True) -> Form:
    """Differentiate once with respect to each step, and then set all of them to 0."""
    if not set(steps) <= set(moving.relevant_to(output).symbols()):
        return Form({}, ZERO)
    if (smooth := _smooth(moving, steps)) is None:
        return Form({}, sympy.nan)
    point = _at_rest(smooth, steps)
    derivation, definition = Derivation(point, radicals), ALL_OUTPUTS[output]

    def branch(root_name: str) -> Expr:
        if root_name == "alpha" and definition.below is None:
            return ZERO
        formula = _branch(smooth, output, steps, root_name, derivation)
        return formula if point.symbols() else _settled(_evaluated(derivation.finish(formula)))

    if not definition.has_threshold:
        return derivation.finish(branch(definition.above))
    if point.symbols() and point.signal_variance != 0:
        return derivation.finish(branch("beta"), derivation.margin(), branch("alpha"))
    if side := in_constants.threshold_side(point):
        return derivation.finish(branch("beta" if side > 0 else "alpha"))
    above, below = branch("beta"), branch("alpha")
    return derivation.finish(above if _settled(above - below) == 0 else sympy.nan)


def _branch(
    moving: SymbolicCase, output: str, steps: Sequence[Symbol], root_name: str, point: Derivation
) -> Expr:
    """The derivative of the output's formula in α, or of its formula in β."""
    levels, signal = moving.levels(), moving.signal_variance
    scale = 1 / sympy.Add(*(level.weight for level in levels)) if moving.weighting.is_scaled else ONE
    if root_name == "alpha" and all(pole == 0 for pole in point.poles):
        return ZERO if all(level.pole == 0 for level in levels) else sympy.nan
    if root_name == "beta" and point.signal == 0:
        return _of_largest_pole(moving, scale, steps) if output == "beta" and signal == 0 else sympy.nan
    if output == "critical_signal_variance":
        if moving.is_optimal:
            critical = 1 / sympy.sqrt(moving.optimal_detectability(to_sympy))
            return Jet.of(critical, steps).coefficients[-1]
        signal = ONE

    rows = [(moving.samples_per_dimension, signal, scale), *levels]
    jets = [[Jet.of(entry, steps) for entry in row] for row in rows]
    is_one_pole = len(point.levels) == 1
    if is_one_pole:  # whose root a Derivation gives for normalised weights
        explicit = point.case.with_weights(point.case.weights)
        root = value = derive(explicit, root_name).expression()
    else:
        root = point.root(root_name)
        value = point.finish(root).expression()
    entering = [pole.coefficients[0] for pole, _, weight in jets[1:] if weight.coefficients[0] == 0]
    if any((value - pole).is_nonpositive for pole in entering):
        return sympy.nan  # a group that enters right of the root drags the root there

    formula = _last_coefficient(jets, _X, output, root_name).xreplace({_X: root})
    is_short = is_one_pole and len(moving.proportions) <= 3 and len(steps) == 1
    return sympy.factor(formula) if is_short and formula.free_symbols else formula


def _evaluated(form: Form) -> Expr:
    """A form in numbers. SymPy would take minutes to put a root into a long formula, so a field does it."""
    with suppress(OutOfReach, ZeroDivisionError):
        if form.result is not sympy.nan:
            values = {name: write_out_names(name, form.definitions) for name in form.definitions}
            field = NumberField(
                [*values.values(), *(part.xreplace(values) for part in Field([form.result]).generators)],
                _MAX_FIELD_DEGREE,
            )
            element = evaluate(form.result, lambda part: field.element(part.xreplace(values)))
            return field.algebraic(element).to_sympy()
    return form.expression()


def _settled(formula: Expr) -> Expr:
    return formula if formula is sympy.nan or formula.free_symbols else in_constants.simplest(formula)


def _last_coefficient(jets: list[list[Jet]], root: Expr, output: str, root_name: str) -> Expr:
    """Move the root so that its equation keeps holding, and see how the output moves."""
    (c, signal, scale), *levels = jets
    terms = [Level(*level).term(c, signal) for level in levels]

    def residual(x: Jet, terms: list[formulas.Term]) -> Jet:
        return (formulas.A if root_name == "alpha" else formulas.B)(terms, [x - term.pole for term in terms])

    at_rest = [formulas.Term(*(Jet([part.coefficients[0], ZERO]) for part in term)) for term in terms]
    slope = residual(Jet([root, ONE]), at_rest).coefficients[1]
    x = c * 0 + root
    # Each Newton step at the slope at rest makes one more order right.
    for _ in range(len(c.coefficients).bit_length() - 1):
        x = (x - residual(x, terms) * (1 / slope)).with_value(root)
    return ALL_OUTPUTS[output].at(formulas.Point(x, terms, c), scale).coefficients[-1]


def _of_largest_pole(moving: SymbolicCase, scale: Expr, steps: Sequence[Symbol]) -> Expr:
    """Without signal, β is the largest pole."""
    top = sympy.Max(*(level.pole for level in _at_rest(moving, steps).levels()))
    heights = {level.pole: Jet.of(level.pole, steps).coefficients[0] - top for level in moving.levels()}
    slopes = {Jet.of(pole * scale, steps).coefficients[-1] for pole, height in heights.items() if height == 0}
    is_passed = any(height.is_positive for height in heights.values())
    return slopes.pop() if len(slopes) == 1 and not is_passed else sympy.nan


def _smooth(moving: SymbolicCase, steps: Sequence[Symbol]) -> SymbolicCase | None:
    """The case with weights that are smooth in the steps, unless its weighting jumps to other groups."""
    point = _at_rest(moving, steps)
    if moving.weighting == CLEANEST:
        chosen = point.replace(proportions=moving.proportions).weights
        total = sympy.Add(*(p * w for p, w in zip(moving.proportions, chosen, strict=True)))
        if len({v for v, w in zip(moving.noise_variances, chosen, strict=True) if w != 0}) > 1:
            return None
        moving = moving.with_weights(w / total for w in chosen)
        return moving if total.xreplace(dict.fromkeys(steps, 0)) != 0 else None
    at_rest = _at_rest(moving.with_weights(moving.weights), steps).weights
    groups = zip(point.proportions, point.weights, at_rest, strict=True)
    return moving if all(p == 0 or weight == limit for p, weight, limit in groups) else None


def _at_rest(moving: SymbolicCase, steps: Sequence[Symbol]) -> SymbolicCase:
    return moving.replaced(dict.fromkeys(steps, sympy.S.Zero))
