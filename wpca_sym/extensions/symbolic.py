"""The nested equations of uneven columns, in SymPy's symbols."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from wpca_sym import engines
from wpca_sym._support.arrays import Numbers
from wpca_sym._support.display import Result
from wpca_sym.extensions.nested import terms_of
from wpca_sym.extensions.study import Study, read_extension
from wpca_sym.formulas import Side, Term, UnevenPoint
from wpca_sym.model import Model
from wpca_sym.weights import Weights

if TYPE_CHECKING:
    from sympy import Expr, Symbol


@dataclass(frozen=True, repr=False, eq=False)
class Equations(Result):
    """Rational functions of x, which lies above every pole w v, and of y, which lies above every factor s.

    Attributes:
        x, y: the two symbols.
        link: is 0 for the y that goes with x.
        A: its largest root along that curve is α.
        B: its root above α is β. There is one if B is negative at α.
        eigenvalue: the component's eigenvalue at β, and the bulk edge at α.
        component_recovery: the recovery at β.
    """

    x: "Symbol"
    y: "Symbol"
    link: "Expr"
    A: "Expr"
    B: "Expr"
    eigenvalue: "Expr"
    component_recovery: "Expr"


def equations(
    model: Model,
    weights: Weights,
    *,
    column_variances: Numbers,
    column_proportions: Numbers | None = None,
    column_shares: Numbers | None = None,
    signal_gains: Numbers | None = None,
    observed: Numbers | None = None,
) -> Equations:
    """The equations that `predict` solves for uneven columns as they stand. Any number may be a symbol.

    >>> model = Model(samples_per_dimension=2, proportions=[1], noise_variances=[1], signal_variance=3)
    >>> equations(model, "uniform", column_variances=[1, 3]).link
    -1/(2*(y - 1)) - 3/(2*(y - 3)) + 2/(x - 1)
    """
    import sympy

    from wpca_sym._algebra.conversion import to_sympy

    model, weighting, shape = engines.read(model, weights)
    extension = read_extension(
        model, column_variances, column_proportions, column_shares, signal_gains, observed, whiten=False
    )
    if shape := extension.shape(shape):
        raise ValueError(f"this takes one set of parameters, not a batch of shape {shape}")
    study = Study.in_exact_numbers(model, extension, weighting, whiten=False)
    used = study.scaled_weights()
    convert = np.frompyfunc(to_sympy, 1, 1)
    groups, columns = (Term._make(map(convert, terms)) for terms in terms_of(study.as_fitted(), used))

    x, y = sympy.symbols("x y")
    taken = sympy.Tuple(*np.concatenate([*groups, *columns])).free_symbols
    if {"x", "y"} & set(map(str, taken)):
        raise ValueError("x and y are the unknowns of the equations: give your own symbols other names")
    at = UnevenPoint(
        Side(x, groups, x - groups.pole), Side(y, columns, y - columns.pole), convert(study.c)[0]
    )
    return Equations(x, y, at.groups.noise - at.columns.noise, at.A, at.B, at.eigenvalue, at.recovery)
