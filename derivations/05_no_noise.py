"""No noise.

If no weighted group has noise, the component and the scores are recovered perfectly, whatever the weights.
"""

from notation import NOTATION, A, B, C, W, beta, c, lam, r_theta, r_u, r_z, v, x
from proof import Proof, equal, positive

proof = Proof(__doc__, NOTATION)

proof.define("Every noise variance is 0, and so is every pole.", {v: 0})
proof.check(
    "A and C are constant, and B has a single pole.", equal(A(x), C(x), 1), equal(B(x), 1 - c * lam * W / x)
)
proof.define("So B has one root.", {beta: c * lam * W})
proof.check(
    "It lies right of the pole, and above the threshold.",
    equal(B(beta), 0),
    positive(beta),
    positive(A(beta)),
)
proof.check(
    "Both recoveries are 1, and the eigenvalue is the weighted signal variance.",
    equal(r_u(beta), r_z(beta), 1),
    equal(r_theta(beta), lam * W),
)
proof.argue("A has no root. The convention α = 0 is the limit as the noise vanishes, by the brackets of α.")
