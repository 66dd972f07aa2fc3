"""Unequal noise never helps plain PCA.

With equal weights, the recovery is at most what it would be if every sample had the mean noise variance.
"""

from notation import NOTATION, B, Limits, beta, c, lam, p, r_u, v, w
from proof import Proof, equal, nonnegative, positive
from sympy import Symbol, symbols

from wpca_sym.exact import GroupSum, per_group

proof = Proof(__doc__, NOTATION)
mean, t, S1, S2 = symbols("vbar t S_1 S_2", positive=True)
in_sums = (1 - S2 / (c * lam**2)) / (1 + S1 / (c * lam))

with proof.case("Three sums of squares"):
    q = per_group("q", positive=True)
    proof.define(
        "The weights are 1. Each group has a share q of the sum in B(β).",
        {w: 1, q: c * lam * p / (beta - v), mean: GroupSum(p * v), t: beta - c * lam},
    )
    proof.assume(
        "The proportions add up to 1, and β is the largest root.", equal(GroupSum(p), 1), equal(B(beta), 0)
    )
    proof.define("Name two more sums.", {S1: GroupSum(v * q**2 / p), S2: GroupSum(v**2 * q**2 / p)})
    proof.check("They give the recovery.", equal(r_u(beta), in_sums), equal(GroupSum(v * q), t))
    proof.check(
        "The first of these is Jensen's inequality, and the others are Cauchy–Schwarz.",
        equal(t - mean, GroupSum(q * (v - t) ** 2) / (c * lam)),
        equal(S2 - t**2, GroupSum(p * (v * q / p - t) ** 2)),
        equal(S1 - t**2 / mean, GroupSum(p * v * (q / p - t / mean) ** 2)),
    )
    proof.argue(
        """The shares are positive, so each right side is at least 0, and the first is 0 only if all the
        variances are equal. So t is at least the mean variance, S₂ at least its square, and S₁ at least the
        mean itself."""
    )

with proof.case("The comparison"):
    D1, D2 = symbols("D_1 D_2", nonnegative=True)
    R, r, equal_noise = Symbol("R"), Symbol("r"), Limits.marked("tilde")
    proof.define("Mark the model with one noise level.", equal_noise.of(single=[(1, mean, 1)]), shown=False)
    proof.define(
        "R is its recovery, and r is that with unequal noise. D₁ and D₂ are at least 0.",
        {R: equal_noise.r_u(mean + c * lam), r: in_sums, S1: mean + D1, S2: mean**2 + D2},
    )
    proof.check(
        "R is taken at the root of that model's B. The loss has this form.",
        equal(equal_noise.B(mean + c * lam), 0),
        equal(R - r, (D2 + lam * R * D1) / (lam * (c * lam + S1))),
    )
    proof.check(
        "The numerator of r is at most that of R, and its denominator is positive.",
        nonnegative(R * (1 + mean / (c * lam)) - r * (1 + S1 / (c * lam)), D2 / (c * lam**2)),
        positive(1 + S1 / (c * lam)),
    )
    proof.argue(
        """If R > 0 the loss is at least 0, and it is 0 only for equal variances. Otherwise r ≤ 0 too, and
        both recoveries are 0."""
    )
