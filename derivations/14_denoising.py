"""Denoising.

A sample's signal is best estimated by shrinking its score, with a factor for each group. The error falls as
the recovery rises, so the optimal weights also denoise best. One noise level gives the shrinker of Gavish and
Donoho.
"""

from notation import LIMITS, NOTATION, B, a, beta, c, lam, p, r_theta, r_u, v, v1, w
from proof import Proof, equal, negative, nonnegative
from sympy import Derivative, Function, Symbol

from wpca_sym import denoising
from wpca_sym.exact import GroupSum

proof = Proof(__doc__, NOTATION)
r, best = Symbol("r", positive=True), Symbol("eta", positive=True)

with proof.case("A new sample"):
    t, E = Symbol("t", real=True), Function("E")
    proof.argue(
        """A new sample is independent of the estimated component, whose recovery is r. So its score has the
        variance λ r + v, of which λ r is its signal along the estimate."""
    )
    proof.define(
        "This is then the error of t times the score, and η is the library's shrinkage.",
        {E(t): lam - 2 * t * lam * r + t**2 * (lam * r + v), best: denoising.shrinkage(lam, r, v)},
    )
    least = denoising.error(lam, denoising.shrinkage(lam, r, v), v, 1 - r)
    proof.check(
        "No factor does better. Its error is the library's, and falls as r rises.",
        nonnegative(E(t) - E(best), (lam * r + v) * (t - best) ** 2),
        equal(E(best), least, lam - (lam * r) ** 2 / (lam * r + v)),
        negative(Derivative(least, r), -(lam**2) * r * (lam * r + 2 * v) / (lam * r + v) ** 2),
    )

with proof.case("A sample of the fit"):
    proof.assume("β is a root of B, above the threshold.", equal(B(beta), 0))
    proof.argue(
        """Leaving one sample out hardly moves the component, but divides that sample's own score by
        β/(β − w v). This is not proved here. Simulation agrees, and so does the next step."""
    )
    proof.check(
        "The weighted mean square of scores so inflated is the eigenvalue, as it has to be.",
        equal(GroupSum(p * w * (lam * r_u(beta) + v) * (beta / (beta - a)) ** 2), r_theta(beta)),
    )
    proof.derive(
        "The library's fitted shrinkage undoes the inflation, so the error is that of a new sample.",
        {Symbol("eta_fit"): denoising.fitted_shrinkage(best, beta - a, beta)},
    )

with proof.case("One noise level"):
    mu = Symbol("mu")
    proof.define("Take one group with weight 1.", LIMITS.of(single=[(1, v1, 1)]), shown=False)
    fitted = denoising.fitted_shrinkage(denoising.shrinkage(lam, r_u(beta), v1), beta - v1, beta)
    proof.define(
        "Name the eigenvalue and the fitted shrinkage.", {beta: v1 + c * lam, mu: r_theta(beta), best: fitted}
    )
    proof.check(
        "The shrinkage depends on the signal only through the eigenvalue.",
        equal(B(beta), 0),
        equal((best * mu) ** 2, (mu - v1 - v1 / c) ** 2 - 4 * v1**2 / c),
    )
    proof.argue(
        """With v₁ = 1 it turns the singular value y = √μ into √((y² − 1 − 1/c)² − 4/c)/y. That is the
        shrinker of Gavish and Donoho for squared error, at the aspect ratio 1/c."""
    )
