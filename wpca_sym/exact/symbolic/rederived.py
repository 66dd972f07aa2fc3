"""Formulas of the spectrum, of denoising and at a finite size, which stay right under any substitution.

Each is derived for groups that are not empty and not free of noise. So, like the outputs of `predict`, it
keeps its case, and is derived again from the case that a substitution leaves.
"""

import pickle
from collections.abc import Callable, Sequence
from functools import lru_cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
import sympy
from sympy import Expr, Tuple
from sympy.printing.printer import Printer

from wpca_sym._algebra.conversion import exact_floats
from wpca_sym._support.scalars import is_symbolic
from wpca_sym.cases import Case
from wpca_sym.exact.symbolic.hooks import as_one_piecewise
from wpca_sym.exact.symbolic.nodes import Quantity
from wpca_sym.exact.symbolic_case import Name, SymbolicCase


def rederived(
    derive: Callable[..., Sequence[Expr]], case: Case, *arguments: Any, checks_arguments: bool = False
) -> list[Expr]:
    """The entries of `derive(case, *arguments)`, for a function at the top level of its module.

    With `checks_arguments`, it is also called once the arguments are numbers, so that it can refuse them.
    """
    given = Tuple(*arguments) if checks_arguments or has_symbols(case) else Tuple()
    if not (has_symbols(case) or given.free_symbols):
        return list(derive(case, *arguments))
    parameters = SymbolicCase.of(case).as_tuple()
    name = Name(f"{derive.__module__}:{derive.__name__}")
    places = range(len(_derive(name, parameters, given)))
    node = CheckedRederived if checks_arguments else Rederived
    return [node(parameters, name, given, sympy.Integer(place)) for place in places]


def has_symbols(case: Case) -> bool:
    numbers = case.samples_per_dimension, case.signal_variance, *case.proportions, *case.noise_variances
    return any(map(is_symbolic, (*numbers, *case.weights)))


@lru_cache(maxsize=256)
def _derive(name: Name, parameters: Tuple, arguments: Tuple) -> Sequence[Expr]:
    case = SymbolicCase.from_tuple(parameters)
    case.check()
    return resolve_name(name.name)(case, *arguments)


class Rederived(Quantity):
    """It acts as its formula, which `doit()` returns, and becomes that once its case has no symbols."""

    def __new__(cls, parameters: Tuple, name: Name, arguments: Tuple, place: Expr) -> Expr:
        parameters = SymbolicCase.from_tuple(parameters).as_tuple()  # `xreplace` leaves Python's numbers
        node = Expr.__new__(cls, exact_floats(parameters), name, exact_floats(arguments), place)
        formula = node.formula  # which checks the case
        return node if node._is_open else formula

    @property
    def _is_open(self) -> bool:
        return bool(self.args[0].free_symbols)

    @property
    def formula(self) -> Expr:
        parameters, name, arguments, place = self.args
        entries = _derive(name, parameters, arguments)
        # A piece of the bulk vanishes into 0 with its noise.
        return sympy.S(entries[place]) if place < len(entries) else sympy.S.Zero

    def doit(self, **hints: object) -> Expr:
        return as_one_piecewise(self.formula.doit(**hints) if self.formula.has(Quantity) else self.formula)

    def _eval_subs(self, old: Expr, new: Expr) -> Expr:
        parameters, name, arguments, place = self.args
        new = exact_floats(new)
        return self.func(parameters.subs(old, new), name, arguments.subs(old, new), place)

    def _eval_Integral(self, *limits: object, **assumptions: object) -> Expr:
        return sympy.Integral(self.formula, *limits, **assumptions)

    def _pythoncode(self, printer: Printer) -> str:
        symbols = tuple(sympy.ordered(self.free_symbols))
        printer.module_imports[__name__].add("rederived_in_floats")
        values = ", ".join(map(printer._print, symbols))
        return f"rederived_in_floats({pickle.dumps((self, symbols))!r}, {values})"

    _numpycode = _pythoncode

    def _mpmathcode(self, printer: Printer) -> str:
        return f"({printer._print(self.formula)})"


class CheckedRederived(Rederived):
    """It becomes its formula only once its arguments have no symbols either."""

    @property
    def _is_open(self) -> bool:
        return bool(self.free_symbols) and self.formula is not sympy.nan


def rederived_in_floats(pickled: bytes, *values: Any) -> Any:
    """What `lambdify` calls: the formula, but a substitution wherever an entry of the model is 0."""
    node, symbols, formula, entries = _compiled(pickled)
    points = np.broadcast_arrays(*(1.0 * np.asarray(value) for value in values))
    zeros = np.zeros(points[0].shape)
    with np.errstate(all="ignore"):
        result = np.asarray(formula(*points) + zeros)
        has_zero = np.any([entry == zeros for entry in entries(*points)], axis=0)
    for index in map(tuple, np.argwhere(has_zero)):
        at_point = {symbol: point[index].item() for symbol, point in zip(symbols, points, strict=True)}
        try:
            result[index] = node.subs(at_point)
        except ValueError:  # one refused point must not cost the whole array
            result[index] = np.nan
    return result[()]


@lru_cache(maxsize=256)
def _compiled(pickled: bytes) -> tuple[Any, ...]:
    node, symbols = pickle.loads(pickled)
    functions = (sympy.lambdify(symbols, part, "numpy") for part in (node.formula, node.case.positive()))
    return node, symbols, *functions
