"""Unweighted PCA.

With equal weights the poles are the noise variances, and the limits shorten. With one noise level they are
the classical formulas of the spiked covariance model.
"""

from notation import LIMITS, NOTATION, A, B, alpha, beta, c, lam, p, r_theta, r_u, v, v1, w, x
from proof import Proof, equal, positive
from sympy import sqrt

from wpca_sym.exact import GroupSum

proof = Proof(__doc__, NOTATION)

with proof.case("Any number of groups"):
    proof.define("Every sample has the same weight.", {w: 1})
    proof.check(
        "The poles are the noise variances.",
        equal(A(x), 1 - c * GroupSum(p * v**2 / (x - v) ** 2)),
        equal(B(x), 1 - c * lam * GroupSum(p / (x - v))),
    )
    proof.assume(
        "The proportions add up to 1, and β is a root of B.", equal(GroupSum(p), 1), equal(B(beta), 0)
    )
    S = c * GroupSum(p / (beta - v) ** 2)
    proof.check(
        "Above the threshold, the eigenvalue needs only β, and the recovery needs one more sum.",
        equal(r_theta(beta), beta * (1 - c + beta / lam) / c),
        equal(r_u(beta), (1 - c + 2 * beta / lam) / (beta * lam * S) - beta / lam),
    )

with proof.case("One noise level"):
    proof.define("There is one group, of weight 1.", LIMITS.of(single=[(1, v1, 1)]), shown=False)
    proof.define("Try these roots.", {alpha: v1 * (1 + sqrt(c)), beta: v1 + c * lam})
    proof.check(
        "They are roots, and right of the pole, so they are α and β.",
        equal(A(alpha), B(beta), 0),
        positive(alpha - v1, v1 * sqrt(c)),
        positive(beta - v1, c * lam),
    )
    proof.check("The threshold is c λ² = v₁².", equal(A(beta), 1 - v1**2 / (c * lam**2)))
    proof.check(
        "Above it, the recovery and the eigenvalue are the classical ones.",
        equal(r_u(beta), (c - v1**2 / lam**2) / (c + v1 / lam)),
        equal(r_theta(beta), (lam + v1) * (1 + v1 / (c * lam))),
    )
    proof.check(
        "Below it, the eigenvalue is the edge of the Marchenko–Pastur law.",
        equal(r_theta(alpha), v1 * (1 + 1 / sqrt(c)) ** 2),
    )
    proof.argue("Groups with the same noise variance merge into this one, by the invariance under splitting.")
