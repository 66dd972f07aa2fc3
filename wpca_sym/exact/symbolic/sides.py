"""The series of an output, on the side of the threshold that the small parameter puts it."""

import traceback

import sympy
from sympy import Expr, Symbol

from wpca_sym._algebra.expansions import Expansion, expand
from wpca_sym._algebra.generic_points import undecided_part
from wpca_sym._algebra.puiseux import Exponent
from wpca_sym.exact.symbolic.forms import Form


def expansion_variable(*, of_limit: bool = True) -> Symbol | None:
    """The symbol in which SymPy is now taking a series or a limit, of which it gives a node no other sign.

    On the way it tries the end point, which may be no model, and rewrites results as a Piecewise, whose
    series it can get wrong. A result must then give NaN instead of an error, and stay as it is.
    """
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name in ("_eval_nseries", "_eval_as_leading_term"):
            return frame.f_locals[frame.f_code.co_varnames[1]]
        if frame.f_code is sympy.Limit.doit.__code__:
            return frame.f_locals["self"].args[1] if of_limit else None
    return None


def may_forget_the_side() -> bool:
    """Whether `limit` is trying leading terms at a finite point, where many steps assume the right side."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code is sympy.gruntz.__code__:
            return False
        if frame.f_code is sympy.Limit.doit.__code__:
            return not frame.f_locals["self"].args[2].is_infinite
    return False


def formula_near(form: Form, positive: tuple[Expr, ...]) -> Expr | None:
    """The formula that holds for small ε, unless other symbols decide that."""
    form = form.inlined()
    side = _side(form, positive)
    return None if not side.is_number else form.result if side > 0 else form.otherwise


def _side(form: Form, positive: tuple[Expr, ...]) -> Expr:
    if form.result.has(sympy.nan):
        raise NotImplementedError("this derivative does not exist near the point")
    return undecided_part(sympy.Add(*expand(form.margin, positive).terms.values()), positive)


def expand_form(form: Form, positive: tuple[Expr, ...], order: Exponent | None) -> Expansion:
    """As `expand` does. Where other symbols decide the side, each coefficient is a Piecewise."""
    form = form.inlined()
    if (side := _side(form, positive)).is_number:
        return expand(form.result if side > 0 else form.otherwise, positive, order)
    if order is None:  # SymPy would not see where such a leading term cancels
        raise NotImplementedError(
            f"the side of the threshold depends on the sign of {side}; substitute numbers there first, "
            "or take a series"
        )
    above, below = (expand(formula, positive, order) for formula in (form.result, form.otherwise))
    terms = {
        exponent: sympy.Piecewise(
            (above.terms.get(exponent, 0), sympy.Gt(side, 0)),
            (below.terms.get(exponent, 0), sympy.Lt(side, 0)),
        )
        for exponent in sorted({*above.terms, *below.terms})
    }
    return Expansion(terms, min(above.order, below.order))
