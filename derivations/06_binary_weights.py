"""Binary weights.

Weights of 0 and 1 give unweighted PCA of the samples that are kept. If only one group is kept, the recovery
is the classical one, with c p₁ samples per dimension.
"""

from notation import LIMITS, NOTATION, A, B, Limits, beta, c, lam, p, p1, r_theta, r_u, r_z, v, v1, w, x
from proof import Proof, equal, positive
from sympy import Symbol

from wpca_sym.exact import GroupSum, per_group

proof = Proof(__doc__, NOTATION)

with proof.case("Keeping any set of groups"):
    b, P, kept = per_group("b", nonnegative=True), Symbol("P"), Limits.marked("tilde")
    proof.assume("Each b is 0 or 1.", equal(b**2, b))
    proof.define("Use b as the weights. They keep a share P > 0 of the samples.", {w: b, P: GroupSum(p * b)})
    proof.define(
        "A tilde marks the unweighted model of the kept samples: it has c P for c, and p b/P for p.",
        kept.of(summed=[(p * b / P, v, 1)], samples=c * P),
        shown=False,
    )
    proof.check(
        """The two have the same roots and recoveries. The eigenvalue is smaller by P, because the weighted
        covariance still divides by the number of all samples.""",
        equal(A(x), kept.A(x)),
        equal(B(x), kept.B(x)),
        equal(r_u(x), kept.r_u(x)),
        equal(r_z(x), kept.r_z(x)),
        equal(r_theta(x), P * kept.r_theta(x)),
    )

with proof.case("Keeping one group"):
    proof.define(
        "Group 1 has weight 1, and any number of others have weight 0.",
        LIMITS.of(single=[(p1, v1, 1)], summed=[(p, v, 0)]),
        shown=False,
    )
    proof.define("Try this root.", {beta: v1 + c * p1 * lam})
    proof.check("It is a root, and right of the only pole.", equal(B(beta), 0), positive(beta - v1))
    proof.check(
        "The threshold is c p₁ λ² = v₁², and above it the recovery is as claimed.",
        equal(A(beta), 1 - v1**2 / (c * p1 * lam**2)),
        equal(r_u(beta), (c * p1 - v1**2 / lam**2) / (c * p1 + v1 / lam)),
    )
    proof.argue("On and below the threshold the recovery is 0, where this formula would be negative.")
