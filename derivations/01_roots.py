"""The roots α and β.

Right of the largest pole, A and B each have exactly one root, within explicit brackets. A(β) > 0 exactly
when β > α, and the eigenvalue is continuous at the threshold β = α.
"""

from notation import (
    LIMITS,
    NOTATION,
    A,
    B,
    B_slope,
    C,
    W,
    a,
    alpha,
    beta,
    c,
    lam,
    p,
    p1,
    r_theta,
    v,
    v1,
    w,
    w1,
    x,
)
from proof import Proof, equal, nonnegative, positive
from sympy import Derivative, Symbol

from wpca_sym.exact import GroupSum, per_group

proof = Proof(__doc__, NOTATION)

with proof.case("At most one root"):
    proof.assume("Let x lie right of every pole.", positive(x - a))
    proof.check(
        "A and B rise strictly there.",
        positive(Derivative(A(x), x), 2 * c * GroupSum(p * a**2 / (x - a) ** 3)),
        positive(Derivative(B(x), x), B_slope(x)),
    )

with proof.case("Existence and brackets"):
    t, gap, M = Symbol("t", positive=True), per_group("g", nonnegative=True), Symbol("M")
    a1 = w1 * v1
    proof.define(
        "Let group 1 have the largest pole, and let the sums run over the others. With one group they are 0.",
        LIMITS.of(single=[(p1, v1, w1)], summed=[(p, v, w)]),
        shown=False,
    )
    proof.assume("Each other pole lies a gap g ≥ 0 below it.", equal(a, a1 - gap))
    proof.define("The masses in A add up to M.", {M: c * p1 * a1**2 + c * GroupSum(p * a**2)})
    proof.check(
        "At a distance t > 0 from the largest pole, dropping the other groups raises A and B.",
        positive(1 - c * p1 * a1**2 / t**2 - A(a1 + t), c * GroupSum(p * a**2 / (t + gap) ** 2)),
        positive(1 - c * lam * p1 * w1 / t - B(a1 + t), c * lam * GroupSum(p * w / (t + gap))),
    )
    proof.check(
        "Moving every pole onto the largest lowers them.",
        nonnegative(
            A(a1 + t) - 1 + M / t**2, c * GroupSum(p * a**2 * gap * (2 * t + gap) / (t * (t + gap)) ** 2)
        ),
        nonnegative(B(a1 + t) - 1 + c * lam * W / t, c * lam * GroupSum(p * w * gap / (t * (t + gap)))),
    )
    proof.argue(
        """So each of A and B is continuous, and lies between two functions that rise from −∞ to 1. It has a
        root between theirs, which is unique and is the largest. With a₁ = w₁ v₁, the brackets are a₁ √(c
        p₁) ≤ α − a₁ ≤ √M and c λ p₁ w₁ ≤ β − a₁ ≤ c λ W."""
    )

with proof.case("The threshold"):
    proof.assume(
        "Both roots lie right of every pole.", equal(A(alpha), 0), positive(alpha - a), positive(beta - a)
    )
    K, L = Symbol("K"), Symbol("L")
    from_alpha, from_beta = alpha - a, beta - a
    proof.define(
        "Name two sums.",
        {
            K: c * GroupSum(p * a**2 / (from_alpha * from_beta**2)),
            L: c * GroupSum(p * a**2 / (from_alpha**2 * from_beta)),
        },
    )
    proof.check(
        "A(β) has the sign of β − α.", equal(A(beta), (beta - alpha) * (K + L)), positive(K), positive(L)
    )
    proof.check(
        "The eigenvalue leaves the edge of the noise bulk upwards, and only in second order.",
        equal(Derivative(x * C(x), x), A(x)),
        equal(r_theta(beta) - r_theta(alpha), (beta - alpha) ** 2 * L / c),
    )
    proof.argue(
        """Simple roots move continuously with the parameters. So as β falls to α, the eigenvalue tends to
        its value below the threshold, and both recoveries tend to 0 with A(β)."""
    )
