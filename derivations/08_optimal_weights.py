"""The weight-design theorem.

Let every noise variance be positive, and let R be the root of E below. If c λ² Σ p/v² > 1, then R > 0, no
weights recover more than R, and only the multiples of 1/(v (λ + v)) attain it. Otherwise all weights
recover 0.
"""

from notation import NOTATION, A, B, B_slope, beta, c, lam, p, r_u, v, w, x
from proof import Proof, equal, nonnegative, positive
from sympy import Derivative, Function, Symbol

from wpca_sym import formulas
from wpca_sym.exact import GroupSum, per_group

proof = Proof(__doc__, NOTATION)
R, E, S = Symbol("R", real=True), Function("E"), Function("S")
best, u = per_group("y_opt"), per_group("u", nonnegative=True)

proof.define(
    "The equation of the optimal recovery is E(R) = 0.",
    {E(R): 1 - c * lam**2 * (1 - R) * GroupSum(p / (v * (v + R * lam)))},
)
proof.assume("Let R lie right of every pole of E.", positive(v + R * lam))
proof.check(
    "E rises strictly there, and its values at 0 and 1 are simple.",
    positive(Derivative(E(R), R), c * lam**2 * GroupSum(p * (v + lam) / (v * (v + R * lam) ** 2))),
    equal(E(0), 1 - c * lam**2 * GroupSum(p / v**2)),
    equal(E(1), 1),
)
proof.argue(
    """E tends to −∞ at its largest pole, −min v/λ. So it has one root R between that pole and 1, and R is
    positive exactly when E(0) < 0, that is when c λ² Σ p/v² > 1."""
)
proof.define(
    "S is a sum of squares.",
    {
        best: (1 - R) * lam / (v * (v + R * lam)),
        S(x): c * GroupSum(p * v * (v + R * lam) * (w / (x - w * v) - best) ** 2),
    },
)
proof.check(
    "This certificate holds term by term, for all x, R and weights.",
    equal(R * x * B_slope(x) - A(x), S(x) - (2 - R) * B(x) + (1 - R) * E(R)),
)
proof.assume("From here on, R is the root of E.", equal(E(R), 0), positive(1 - R))

with proof.case("No weights do better"):
    proof.define("Take any weights u ≥ 0, not all 0.", {w: u})
    proof.assume("Their β lies right of every pole.", equal(B(beta), 0), positive(beta - w * v))
    proof.check(
        "The shortfall is the sum of squares.", nonnegative((R - r_u(beta)) * beta * B_slope(beta), S(beta))
    )
    proof.argue(
        """β and B′(β) are positive, so r_u(β) ≤ R. The recovery is r_u(β) where that is positive, and
        otherwise 0. So it is at most R if R > 0, and it is 0 for all weights if R ≤ 0."""
    )

    with proof.case("Only the optimal weights do as well"):
        proof.assume(
            "If the recovery is R > 0, then S(β) = 0, so every square vanishes.",
            equal(w / (beta - w * v), best),
        )
        proof.check(
            "That fixes the weights up to a factor that all groups share.",
            equal(w, beta * lam * (1 - R) / (v * (lam + v))),
        )

with proof.case("The optimal weights attain R"):
    proof.define(
        "Take the library's optimal weights, scaled, and try this root.",
        {w: formulas.optimal_weight(v, 1, lam) / (lam + 1), beta: 1 / (lam * (1 - R))},
    )
    proof.check(
        "It is a root of B and lies right of every pole, so it is β.",
        equal(B(beta), 0),
        positive(beta - w * v, (v + R * lam) / (lam * (1 - R) * (lam + v))),
    )
    proof.check(
        "Every square vanishes, and the bound is met.",
        equal(S(beta), 0),
        equal(r_u(beta), R, 1 - 1 / (lam * beta)),
    )
