"""Two groups.

For two groups β needs one square root. The recovery and the eigenvalue follow from each group's share q of
the sum in B(β). With optimal weights the recovery is 1 − 1/(λ β).
"""

from notation import LIMITS, NOTATION, B, a, beta, c, lam, p, p1, p2, r_theta, r_u, v, v1, v2, w, w1, w2
from proof import Proof, equal, positive
from sympy import sqrt, symbols

from wpca_sym.exact import GroupSum, per_group

proof = Proof(__doc__, NOTATION)

with proof.case("The shares, for any number of groups"):
    q = per_group("q")
    proof.assume("β is a root of B.", equal(B(beta), 0))
    proof.define("Each group has a share of its sum.", {q: c * lam * p * w / (beta - a)})
    proof.check(
        "The shares add up to 1. Above the threshold they give the recovery and the eigenvalue.",
        equal(GroupSum(q), 1),
        equal(
            r_u(beta),
            (1 - GroupSum(v**2 * q**2 / p) / (c * lam**2)) / (1 + GroupSum(v * q**2 / p) / (c * lam)),
        ),
        equal(r_theta(beta), beta * (1 + GroupSum(v * q) / lam) / c),
    )

with proof.case("Two groups with any weights"):
    m1, m2, e1, e2, D = symbols("m_1 m_2 e_1 e_2 D", positive=True)
    proof.define("The sums have two terms.", LIMITS.of(single=[(p1, v1, w1), (p2, v2, w2)]), shown=False)
    proof.define(
        "Group 1 alone would have the root e₁, and group 2 alone the root e₂.",
        {m1: c * lam * p1 * w1, m2: c * lam * p2 * w2, e1: w1 * v1 + m1, e2: w2 * v2 + m2},
    )
    proof.define("Try this root.", {D: (e1 - e2) ** 2 + 4 * m1 * m2, beta: (e1 + e2 + sqrt(D)) / 2})
    proof.check(
        "It is a root of B. Its distances from e₁ and e₂ have a positive product and a positive sum.",
        equal(B(beta), 0),
        positive((beta - e1) * (beta - e2), m1 * m2),
        positive(2 * beta - e1 - e2, sqrt(D)),
    )
    proof.argue("So it exceeds both e₁ and e₂, which lie right of their poles. It is therefore β.")

    with proof.case("Two groups with optimal weights"):
        R = symbols("R")
        proof.define(
            "Keep that β, and take these weights.", {w1: 1 / (v1 * (lam + v1)), w2: 1 / (v2 * (lam + v2))}
        )
        proof.define("Let R be the claimed recovery.", {R: 1 - 1 / (lam * beta)})
        proof.check(
            "Above the threshold it is the recovery. It solves a quadratic equation.",
            equal(r_u(beta), R),
            equal(
                (v1 + R * lam) * (v2 + R * lam),
                c * lam**2 * (1 - R) * (p1 * (v2 + R * lam) / v1 + p2 * (v1 + R * lam) / v2),
            ),
        )
