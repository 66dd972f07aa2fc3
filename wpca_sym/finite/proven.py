"""The expansion to proven digits, in exact numbers and in symbols."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from wpca_sym._algebra.balls import are_tight, bits_for, refine, to_ball, to_mpf
from wpca_sym.cases import Case
from wpca_sym.finite.expansion import Figures, FirstOrder, at_size, expand
from wpca_sym.finite.prediction import checked_formula, read_dimension
from wpca_sym.model import Model
from wpca_sym.precise.engine import Attempt
from wpca_sym.weights import read_weighting

MAX_EXACT_GROUPS = 12
"""Exact results grow quickly with the degree of β: at this many groups they can take seconds."""

_MAX_GUARD_BITS = 2**17


def in_digits(case: Case, others: Sequence[Any], dimension: int, parts: int, digits: int) -> list[Any]:
    """The recovery, its deviation, the eigenvalue, its deviation and the leaks, as mpmath numbers."""
    bits = bits_for(digits)

    def compute(working_bits: int) -> list[Any] | None:
        beta = Attempt(case, working_bits, working_bits - bits).beta().x
        _, figures = _evaluate(case, others, dimension, parts, beta, to_ball)
        balls = _listed(figures, lambda ball: ball, lambda ball: ball.sqrt())
        return balls if are_tight(balls, bits) else None

    return [to_mpf(ball, bits) for ball in refine(compute, bits, _MAX_GUARD_BITS)]


def exactly(case: Case, others: Sequence[Any], dimension: Any, parts: int) -> list[Any]:
    """The same as SymPy expressions. With symbols, each is undefined unless A(β) > 0.

    Once every symbol has a value, they are refused where the formulas do not hold, as numbers would be.
    """
    from wpca_sym.exact.symbolic.rederived import rederived

    return rederived(_formulas, case, tuple(others), dimension, parts, checks_arguments=True)


def _formulas(case: Case, others: Sequence[Any], dimension: Any, parts: int) -> list[Any]:
    import sympy

    from wpca_sym._algebra.conversion import to_sympy
    from wpca_sym._algebra.largest_root import LargestRoot
    from wpca_sym._algebra.number_fields import NumberField, OutOfReach
    from wpca_sym.exact.numbers.single import is_above_threshold
    from wpca_sym.exact.symbolic_case import SymbolicCase

    if len(terms := case.terms(to_sympy)) > MAX_EXACT_GROUPS:
        raise ValueError(
            f"exact results at a finite size take at most {MAX_EXACT_GROUPS} groups with weight, "
            f"not {len(terms):,}; digits and floats take any number"
        )
    undefined = [sympy.nan] * (4 + len(others))
    if case.signal_variance in (0, *others):
        return undefined
    beta = LargestRoot([term.signal_mass for term in terms], [term.pole for term in terms], 1)
    numbers = [case.samples_per_dimension, case.signal_variance, *others, dimension, beta]
    inputs = sympy.Tuple(*numbers, *(number for group in case.weighted_groups() for number in group))
    if not inputs.free_symbols:
        if not is_above_threshold(SymbolicCase.of(case)):
            return undefined
        _check_conditions(case, others, dimension, parts)
        with suppress(OutOfReach):  # such as π, which the plain formula below keeps
            field = NumberField(inputs)
            _, figures = _evaluate(
                case, others, dimension, parts, field.element(beta), lambda x: field.element(to_sympy(x))
            )
            return _listed(figures, lambda element: field.algebraic(element).to_sympy(), _square_root)

    expansion, figures = _evaluate(case, others, dimension, parts, beta, to_sympy)

    def tidy(formula: Any) -> Any:
        return sympy.signsimp(sympy.factor(formula)) if len(terms) == 1 else formula

    listed = _listed(figures, tidy, _square_root)
    if not (margin := tidy(expansion.A)).free_symbols:
        return listed if margin > 0 else undefined
    above = sympy.Gt(margin, 0, evaluate=False)
    return [sympy.Piecewise((formula, above), (sympy.nan, True), evaluate=False) for formula in listed]


def _check_conditions(case: Case, others: Sequence[Any], dimension: Any, parts: int) -> None:
    # The other groups play no part, and may still hold symbols.
    proportions, variances, weights = zip(*case.weighted_groups(), strict=True)
    share = sum(proportions)
    model = Model(
        samples_per_dimension=case.samples_per_dimension * share,
        proportions=[proportion / share for proportion in proportions],
        noise_variances=variances,
        signal_variance=[case.signal_variance, *others],
    )
    size = read_dimension(dimension, 1 + len(others))
    checked_formula(model, read_weighting(weights), size, parts, 0)


def _evaluate(
    case: Case, others: Sequence[Any], dimension: Any, parts: int, beta: Any, convert: Callable[[Any], Any]
) -> tuple[FirstOrder, Figures]:
    ratio, signal = convert(case.samples_per_dimension), convert(case.signal_variance)
    groups = []
    for proportion, variance, weight in case.weighted_groups():
        share = convert(weight) / (beta - convert(weight * variance))
        groups.append((ratio * convert(proportion), signal * share, convert(variance) * share))

    @cache
    def moment(i: int, j: int) -> Any:
        return sum(math.prod([q] * i + [b] * j, start=samples) for samples, q, b in groups)

    expansion, unit = expand(moment), beta / ratio * case.weight_scale(convert)
    signals = [convert(other) for other in others]
    return expansion, at_size(expansion, signal, signals, convert(dimension), convert(parts), unit)


def _listed(figures: Figures, finish: Callable[[Any], Any], square_root: Callable[[Any], Any]) -> list[Any]:
    recovery, variance, eigenvalue, eigenvalue_variance = map(finish, figures[:4])
    deviations = square_root(variance), square_root(eigenvalue_variance)
    return [recovery, deviations[0], eigenvalue, deviations[1], *map(finish, figures.leaks)]


def _square_root(number: Any) -> Any:
    import sympy

    # SymPy would try to factor a long fraction, and would split a product that is clearer whole.
    is_short = number.is_Rational and (number.p * number.q).bit_length() < 200
    return sympy.sqrt(number, evaluate=is_short)
