"""Exact results with SymPy. A float input means the decimal it prints as."""

from wpca_sym._algebra.largest_root import LargestRoot
from wpca_sym.exact.engine import closed_form, derivatives, minimal_polynomial, predict, threshold
from wpca_sym.exact.functions import polynomials, rational_functions
from wpca_sym.exact.identities import (
    GroupSum,
    IdentityError,
    check_identity,
    expand_sums,
    per_group,
    write_out_sums,
)
from wpca_sym.exact.series import RecoverySeries, recovery_series
from wpca_sym.exact.symbolic.closed_forms import ClosedForm
from wpca_sym.exact.symbolic.differentiation import Derivatives

__all__ = [
    "ClosedForm",
    "Derivatives",
    "GroupSum",
    "IdentityError",
    "LargestRoot",
    "RecoverySeries",
    "check_identity",
    "closed_form",
    "derivatives",
    "expand_sums",
    "minimal_polynomial",
    "per_group",
    "polynomials",
    "predict",
    "rational_functions",
    "recovery_series",
    "threshold",
    "write_out_sums",
]
