"""Exact results with SymPy. A float input means the decimal it prints as."""

from wpca_sym._algebra.largest_root import LargestRoot
from wpca_sym.exact.engine import (
    closed_form,
    derivatives,
    minimal_polynomial,
    predict,
    threshold,
    threshold_polynomial,
)
from wpca_sym.exact.functions import polynomials, rational_functions
from wpca_sym.exact.identities import (
    GroupSum,
    IdentityError,
    check_identity,
    expand_sums,
    expect_sums,
    per_group,
    write_out_sums,
)
from wpca_sym.exact.series import RecoverySeries, optimal_recovery_equation, recovery_series
from wpca_sym.exact.symbolic.arithmetic import integral_of
from wpca_sym.exact.symbolic.closed_forms import ClosedForm
from wpca_sym.exact.symbolic.differentiation import Derivatives
from wpca_sym.exact.symbolic.limits import limit_of, series_of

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
    "expect_sums",
    "integral_of",
    "limit_of",
    "minimal_polynomial",
    "optimal_recovery_equation",
    "per_group",
    "polynomials",
    "predict",
    "rational_functions",
    "recovery_series",
    "series_of",
    "threshold",
    "threshold_polynomial",
    "write_out_sums",
]
