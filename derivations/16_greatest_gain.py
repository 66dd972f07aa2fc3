"""How much optimal weights can gain.

Let K be the largest noise variance over the least, and κ = (K + 1)²/(4K). If optimal weights recover R and
inverse-variance weights r, then 1 − r ≤ κ (1 − R) for any number of groups. So R − r is at most
((K − 1)/(K + 1))². Neither bound can be lowered.
"""

from notation import NOTATION, B, beta, c, lam, p, r_u, v, w
from proof import Proof, equal, nonnegative, positive
from sympy import Derivative, Function, Symbol, symbols

from wpca_sym import formulas
from wpca_sym.exact import GroupSum, per_group

proof = Proof(__doc__, NOTATION)
R, m, s, low, high, K, kappa = symbols("R m s t_1 t_2 K kappa", positive=True)
r, x = symbols("r x", nonnegative=True)
t, h, E = per_group("t", positive=True), Function("h"), Function("E")

proof.define(
    """Each group has the precision t, between t₁ and t₂. If R is 0 so is r, which leaves nothing to
    prove. Otherwise R solves E(R) = 0, by the weight-design theorem.""",
    {v: 1 / t, h(x): x / (1 + R * lam * x), E(R): 1 - c * GroupSum(p * formulas.sample_value(v / lam, R))},
)
proof.assume(
    "The proportions add up to 1. The precisions have the mean m, and their squares the mean m s.",
    equal(GroupSum(p), 1),
    equal(GroupSum(p * t), m),
    equal(GroupSum(p * t**2), m * s),
)

with proof.case("Three inequalities"):
    proof.define("Write κ with the precisions.", {K: high / low, kappa: (K + 1) ** 2 / (4 * K)})
    proof.assume(
        "Take wider limits if need be, and then let them close in.", positive(high - t), positive(t - low)
    )
    proof.check(
        "Kantorovich's inequality says that s is at most κ m.",
        nonnegative(
            m * (kappa * m - s),
            GroupSum(p * (high - t) * (t - low))
            + ((low + high) * m - 2 * low * high) ** 2 / (4 * low * high),
        ),
    )
    proof.check(
        "h is concave, so Jensen's inequality holds for the shares p t/m.",
        nonnegative(
            m * h(s) - GroupSum(p * t * h(t)),
            R * lam * GroupSum(p * t * (t - s) ** 2 / (1 + R * lam * t)) / (1 + R * lam * s) ** 2,
        ),
    )
    proof.check("κ is at least 1.", nonnegative(kappa - 1, (high - low) ** 2 / (4 * low * high)))

with proof.case("Inverse-variance weights"):
    proof.define("Their root and their recovery are known.", {w: t / m, beta: 1 / m + c * lam, r: r_u(beta)})
    proof.check(
        "Above the threshold, r solves an equation like that of R.",
        equal(B(beta), 0),
        equal(c * lam**2 * (1 - r) * m**2, 1 + r * lam * m),
    )
    proof.argue(
        "On and below it, r is 0 and c λ² m² ≤ 1. So in both cases the left side is at most the right."
    )

with proof.case("The bound"):
    D, J, G, N, gain = symbols("D J G N H", nonnegative=True)
    proof.assume(
        "What each inequality leaves over is at least 0. So is the gain H, since no weights do better.",
        equal(kappa * m - s, D),
        equal(m * h(s) - GroupSum(p * t * h(t)), J),
        equal(1 + r * lam * m - c * lam**2 * (1 - r) * m**2, G),
        equal(kappa - 1, N),
        equal(R - r, gain),
        equal(E(R), 0),
        positive(1 - R),
        positive(1 - r),
    )
    proof.check(
        "The loss of inverse-variance weights is at most κ times that of optimal weights.",
        nonnegative(
            kappa * (1 - R) - (1 - r),
            (1 - R) * kappa * (G + gain * lam * m) / (1 + R * lam * m)
            + c
            * lam**2
            * (1 - R)
            * (1 - r)
            * (J + m * (D + R * lam * m * s * N) / ((1 + R * lam * m) * (1 + R * lam * s))),
        ),
    )

with proof.case("The gain"):
    slack = Symbol("S", nonnegative=True)
    proof.define(
        "S is what that bound leaves over.", {kappa: (K + 1) ** 2 / (4 * K), R: 1 - (1 - r + slack) / kappa}
    )
    proof.check(
        "So the gain is bounded too.",
        nonnegative(
            ((K - 1) / (K + 1)) ** 2 - (R - r), r * ((K - 1) / (K + 1)) ** 2 + 4 * K * slack / (K + 1) ** 2
        ),
    )

with proof.case("Sharpness"):
    F = Function("F")
    shares = {low: high / (low + high), high: low / (low + high)}
    proof.define(
        """Take two groups with the precisions t₁ and t₂, in proportions that are inverse to those.
        Put inverse-variance weights on their threshold, so that r is 0. F is E for this model.""",
        {
            K: high / low,
            kappa: (K + 1) ** 2 / (4 * K),
            c: 1 / (lam * sum(share * each for each, share in shares.items())) ** 2,
            F(R): 1
            - c * sum(share * formulas.sample_value(1 / (each * lam), R) for each, share in shares.items()),
        },
    )
    proof.check(
        "F differs from 1 − κ (1 − R) by a multiple of λ, and that line rises through R = 1 − 1/κ.",
        equal(
            F(R),
            1 - kappa * (1 - R) + lam * kappa * R * (1 - R) * (low * h(low) + high * h(high)) / (low + high),
        ),
        positive(Derivative(1 - kappa * (1 - R), R), kappa),
        equal(1 - 1 / kappa, ((K - 1) / (K + 1)) ** 2),
    )
    proof.argue("As λ falls to 0, and c grows, R therefore tends to 1 − 1/κ, where both bounds are met.")
