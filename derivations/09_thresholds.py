"""Thresholds.

For fixed weights, the recovery is positive exactly when λ exceeds one critical value. There need be no such
value for c: with fixed weights, more samples can lose the recovery.
"""

from notation import LIMITS, NOTATION, A, B, a, alpha, beta, c, lam, p, v, w, x
from proof import Proof, equal, negative, positive
from sympy import Add, Derivative, Function, Rational, Symbol

from wpca_sym import Model, formulas, precise
from wpca_sym.exact import GroupSum

proof = Proof(__doc__, NOTATION)

with proof.case("The critical signal variance"):
    critical, K = Symbol("lambda_c"), Symbol("K")
    proof.assume(
        "Both roots lie right of every pole.", equal(B(beta), 0), positive(alpha - a), positive(beta - a)
    )
    one_group = formulas.critical_signal_variance([formulas.term(c, p, v, 1, w)], [alpha - a])
    proof.define(
        "Name the critical value, and one more sum.",
        {critical: 1 / GroupSum(1 / one_group), K: c * lam * GroupSum(p * w / ((alpha - a) * (beta - a)))},
    )
    proof.check(
        "A does not depend on λ, and the critical value is positive.",
        equal(Derivative(A(x), lam), 0),
        positive(critical),
    )
    proof.check(
        "λ − λ_c has the sign of β − α.",
        equal(-B(alpha), lam / critical - 1, (beta - alpha) * K),
        positive(K),
    )
    proof.argue("Neither α nor λ_c depends on λ. So the model is above the threshold exactly when λ > λ_c.")

with proof.case("More samples can lose the recovery"):
    signal, proportions = Rational(1, 20), [Rational(1, 100), Rational(99, 100)]
    variances, weights = [Rational(3, 2000), 1], [1000, 1]
    example = LIMITS.of(single=list(zip(proportions, variances, weights, strict=True)), signal=signal)
    A_at, B_at = Function("A"), Function("B")
    proof.define(
        f"""Take λ = {signal}, p = {(*proportions,)}, v = {(*variances,)} and w = {(*weights,)}, and let c
        vary.""",
        {A_at(x, c): example[A(x)], B_at(x, c): example[B(x)]},
    )
    proof.argue(
        """A and B rise right of the largest pole, 3/2. So a point there with A > 0 > B shows that α < β,
        and one with A < 0 < B shows that β < α. A numeric solver proposes the points, and the signs are
        checked exactly."""
    )
    for thousandths, recovers in [
        (173, False),
        (175, True),
        (370, True),
        (372, False),
        (1154, False),
        (1156, True),
    ]:
        samples = Rational(thousandths, 1000)
        model = Model(
            samples_per_dimension=samples,
            proportions=proportions,
            noise_variances=variances,
            signal_variance=signal,
        )
        roots = precise.predict(model, weights)
        point = Rational(float(roots.alpha + roots.beta) / 2).limit_denominator(1000)
        sign_of_A, sign_of_B = (positive, negative) if recovers else (negative, positive)
        proof.check(
            f"At c = {thousandths / 1000:.3f} the recovery is {'positive' if recovers else '0'}.",
            positive(Add(point, -variances[0] * weights[0], evaluate=False)),
            sign_of_A(A_at(point, samples)),
            sign_of_B(B_at(point, samples)),
        )
    proof.argue("So as c grows, the recovery appears near 0.174, is lost near 0.371, and returns near 1.155.")
