"""Exact results with SymPy. A float input means the decimal it prints as."""

from wpca_sym.exact.engine import minimal_polynomial, predict, threshold
from wpca_sym.exact.functions import polynomials, rational_functions

__all__ = [
    "minimal_polynomial",
    "polynomials",
    "predict",
    "rational_functions",
    "threshold",
]
