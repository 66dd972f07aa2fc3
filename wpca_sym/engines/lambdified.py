"""What a lambdified result calls. Values that make no valid model give NaN, as NumPy's functions do.

A `field` is a field's name or a weight's place. Each entry of the model comes as a list: its value, and for a
derivative then its own derivatives, ordered as in a `Jet`.
"""

import math
import sys
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from typing import Any

import mpmath
import numpy as np
import sympy

from wpca_sym import engines
from wpca_sym._algebra.conversion import exact_floats
from wpca_sym.exact.symbolic.expressions import STEPS, SymbolicOutput
from wpca_sym.exact.symbolic_case import Name, SymbolicCase
from wpca_sym.model import PROPORTION_TOLERANCE, Model
from wpca_sym.results import THRESHOLD_OUTPUTS
from wpca_sym.weights import NAMED, Given

_NUMBERS = (int, float, complex, Fraction, Decimal, mpmath.mpf, mpmath.mpc, type(mpmath.pi))


def in_floats(field: str | int, scalars: Any, proportions: Any, variances: Any, weights: Any) -> Any:
    """For floats or arrays. Plots pass complex numbers, which count if they are real."""
    _check_types(scalars, proportions, variances, [] if isinstance(weights, str) else weights)
    name, groups = weights if isinstance(weights, str) else None, len(proportions)
    entries = [*scalars, *proportions, *variances, *([] if name else weights)]
    table = np.stack(np.broadcast_arrays(*(part for entry in entries for part in entry)), axis=-1)
    shape, table = table.shape[:-1], np.where(table.imag == 0, table.real, np.nan).astype(float)
    table = table.reshape(-1, len(entries), len(entries[0]))

    def split(rows: Any) -> list[Any]:
        *parameters, given = np.split(rows, [2, 2 + groups, 2 + 2 * groups], axis=1)
        return [*parameters, name or given]

    valid = np.isfinite(table).all(axis=(1, 2)) & (table[..., 0] >= 0).all(axis=1) & (table[:, 0, 0] > 0)
    _, p, _, w = split(table[..., 0])
    valid &= (abs(p.sum(axis=1) - 1) <= PROPORTION_TOLERANCE) & ((p if name else p * w) > 0).any(axis=1)
    values = np.full(len(table), np.nan)
    if table.shape[-1] > 1:
        rows = (
            [part if isinstance(part, str) else part[0].tolist() for part in split(row[None])]
            for row in table[valid]
        )
        values[valid] = [float(_derivative(field, *row).evalf(17)) for row in rows]
    elif valid.any():
        both, p, v, w = split(table[valid, :, 0])
        values[valid] = _solve(field, both[:, 0], both[:, 1], p, v, w)
    return (values > 0 if field == "above_threshold" else values).reshape(shape)[()]


def in_mpmath(field: str | int, scalars: Any, proportions: Any, variances: Any, weights: Any) -> Any:
    """To mpmath's own precision."""
    _check_types(scalars, proportions, variances, [] if isinstance(weights, str) else weights)
    try:
        if len(scalars[0]) > 1:
            return mpmath.mpf(
                _derivative(field, scalars, proportions, variances, weights).evalf(mpmath.mp.dps + 2)
            )
        (c, signal), p, v = ([entry[0] for entry in entries] for entries in (scalars, proportions, variances))
        w = weights if isinstance(weights, str) else [entry[0] for entry in weights]
        model = Model(samples_per_dimension=c, proportions=p, noise_variances=v, signal_variance=signal)
        engines.read(model, w)
    except (TypeError, ValueError):
        return mpmath.nan
    value = _solve(field, c, signal, p, v, w, digits=mpmath.mp.dps + 2)
    return value if field == "above_threshold" else +np.asarray(value).item()


def sum_of_terms(*terms: Any) -> Any:
    """With mere rounding taken for 0, so that 1 − 0.9 − 0.1 is an empty group."""
    _check_types(*terms)
    total, size = sum(terms), reduce(np.add, map(abs, terms))
    rounding = mpmath.mp.eps if isinstance(total, mpmath.mpf) else sys.float_info.epsilon
    return total * (abs(total) > size * rounding / 2)


def _check_types(*values: object) -> None:
    """NaN means an invalid model, so it must not also stand for an interval, a ball or text."""
    for value in values:
        if isinstance(value, list | tuple):
            _check_types(*value)
        elif hasattr(value, "__array__"):
            if (array := np.asarray(value)).dtype.kind not in "biufc":
                _check_types(*array.ravel().tolist())
        elif not (isinstance(value, _NUMBERS) or getattr(value, "is_number", False)):
            raise TypeError(
                f"a lambdified result takes floats, fractions or mpmath's mpf, not {type(value).__name__}"
            )


def _solve(
    field: str | int, c: Any, signal: Any, p: Any, v: Any, weights: Any, digits: int | None = None
) -> Any:
    model = Model(samples_per_dimension=c, proportions=p, noise_variances=v, signal_variance=signal)
    solve = engines.threshold if field in THRESHOLD_OUTPUTS else engines.predict
    result = solve(model, weights, digits=digits)
    return getattr(result, field) if isinstance(field, str) else result.weights[..., field]


def _derivative(field: Any, scalars: Any, proportions: Any, variances: Any, weights: Any) -> Any:
    steps = STEPS[: len(scalars[0]).bit_length() - 1]

    def moving(entries: Any) -> tuple[Any, ...]:
        return tuple(
            sum(
                exact_floats(sympy.sympify(part, strict=True))
                * math.prod(s for n, s in enumerate(steps) if place >> n & 1)
                for place, part in enumerate(entry)
            )
            for entry in entries
        )

    (c, signal), weighting = (
        moving(scalars),
        NAMED[weights] if isinstance(weights, str) else Given(moving(weights)),
    )
    case = SymbolicCase(c, moving(proportions), moving(variances), signal, weighting)
    return SymbolicOutput(case.as_tuple(), Name(field), sympy.Tuple(*steps))
