"""Invariances.

The recoveries do not change when all weights are scaled, when all variances are scaled, or when a group is
split. α, β and the eigenvalue follow either scale. A tilde marks the changed model.
"""

from notation import NOTATION, A, B, Limits, lam, p, r_theta, r_u, r_z, v, w, x
from proof import Proof, equal
from sympy import Symbol

from wpca_sym.exact import per_group

proof = Proof(__doc__, NOTATION)
new = Limits.marked("tilde")
s, q = Symbol("s", positive=True), per_group("q")


def check_scaled_by(factor):
    proof.check(
        "A and B agree at matching points, and so do the outputs that are built from them.",
        equal(new.A(factor * x), A(x)),
        equal(new.B(factor * x), B(x)),
        equal(new.r_u(factor * x), r_u(x)),
        equal(new.r_z(factor * x), r_z(x)),
        equal(new.r_theta(factor * x), factor * r_theta(x)),
    )


with proof.case("Scaling the weights"):
    proof.define("Multiply every weight by s > 0.", new.of(summed=[(p, v, s * w)]), shown=False)
    check_scaled_by(s)

with proof.case("Scaling the variances"):
    proof.define(
        "Multiply λ and every noise variance by s > 0.",
        new.of(summed=[(p, s * v, w)], signal=s * lam),
        shown=False,
    )
    check_scaled_by(s)

with proof.case("Splitting groups"):
    proof.define(
        "Split each group into parts of proportions q p and (1 − q) p. A group with q = 1 stays whole.",
        new.of(summed=[(q * p, v, w), ((1 - q) * p, v, w)]),
        shown=False,
    )
    check_scaled_by(1)
    proof.argue(
        """In all three cases the map between matching points keeps their order. So it takes α and β to the
        new largest roots, and the model stays on its side of the threshold."""
    )
