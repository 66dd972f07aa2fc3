"""Sums over any number of groups, and a checker for identities between them."""

from wpca_sym.exact.identities.checker import IdentityError, check_identity
from wpca_sym.exact.identities.expectations import expect_sums
from wpca_sym.exact.identities.sums import GroupSum, expand_sums, per_group, write_out_sums

__all__ = [
    "GroupSum",
    "IdentityError",
    "check_identity",
    "expand_sums",
    "expect_sums",
    "per_group",
    "write_out_sums",
]
