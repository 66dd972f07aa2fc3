"""Four expansions of the recovery.

In each regime the recovery is r₀ + r₁ ε + r₂ ε² + O(ε³). The library finds the terms for any number of
groups, by solving B(β) = 0 in truncated series. Their leading parts have short forms.
"""

from notation import NOTATION, A, B_slope, W, c, lam, p, v, w, x
from proof import Proof, equal
from sympy import Derivative, Function, Symbol, symbols

from wpca_sym.exact import GroupSum, recovery_series

proof = Proof(__doc__, NOTATION)
r0, r1, r2 = symbols("r_0 r_1 r_2")


def expand(regime, text):
    series = recovery_series(regime, order=2)
    proof.derive(text, dict(zip((r0, r1, r2), series.coefficients, strict=True)))
    proof.define("They use these sums.", series.definitions)
    return series.symbols


proof.argue(
    """At ε = 0, after scaling, β is a simple root of B in each regime. By the implicit function theorem β
    and the recovery are then analytic in ε, so the formal series is their Taylor series."""
)

with proof.case("Many samples"):
    expand("many_samples", "With c = 1/ε, the terms are these.")
    proof.check(
        "The loss is of order 1/c.",
        equal(r0, 1),
        equal(r1, -GroupSum(p * w**2 * v * (v + lam)) / (lam**2 * W**2)),
    )

with proof.case("Low noise"):
    expand("low_noise", "With noise variances ε v and fixed weights, the terms are these.")
    proof.check(
        "The loss is linear in the noise.",
        equal(r0, 1),
        equal(r1, -GroupSum(p * w**2 * v) / (c * lam * W**2)),
    )

with proof.case("Just above the threshold"):
    names = expand("near_threshold", "With λ = λ_c (1 + ε), ε > 0 and fixed weights, the terms are these.")
    alpha, A_slope = names["alpha"], Function("Aprime")
    proof.define(
        "Take B at the threshold.",
        {lam: names["lambda_c"], A_slope(x): 2 * c * GroupSum(p * (w * v) ** 2 / (x - w * v) ** 3)},
    )
    proof.check(
        "The recovery rises linearly from 0.",
        equal(Derivative(A(x), x), A_slope(x)),
        equal(r0, 0),
        equal(r1, A_slope(alpha) / (alpha * B_slope(alpha) ** 2)),
    )

with proof.case("Similar noise levels"):
    power, optimal = recovery_series("similar_noise"), recovery_series("similar_noise", weights="optimal")
    mean, spread, k = (power.symbols[name] for name in ("v_0", "z_2", "k"))
    best, loss = Symbol("k_opt"), symbols("d_0 d_1 d_2")
    proof.derive(
        """Let the noise variances be v₀ (1 + ε z), with Σ p = 1, Σ p z = 0 and Σ p z² = z₂. Let c λ² > v₀²,
        so that equal variances are above the threshold. The optimal weights give these terms.""",
        dict(zip((r0, r1, r2), optimal.coefficients, strict=True)),
    )
    proof.derive(
        "The weights 1/vᵏ fall short of them by these.",
        {
            name: (r - r_k).factor()
            for name, r, r_k in zip(loss, optimal.coefficients, power.coefficients, strict=True)
        },
    )
    proof.define("One exponent lies between 1 and 2.", {best: (2 * mean + lam) / (mean + lam)})
    proof.check(
        "That exponent is optimal to second order. For standardised z, z₂ is 1.",
        equal(loss[0], loss[1], 0),
        equal(loss[2], spread * mean * (mean + lam) * (k - best) ** 2 / (c * lam**2)),
    )
