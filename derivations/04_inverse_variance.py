"""Inverse-variance weights.

With weights proportional to 1/v, any number of groups behaves like one noise level, the harmonic mean of
the variances.
"""

from notation import NOTATION, A, B, W, a, alpha, beta, c, lam, p, r_theta, r_u, r_z, v, w
from proof import Proof, equal, positive
from sympy import Symbol, sqrt

from wpca_sym import formulas
from wpca_sym.exact import GroupSum

proof = Proof(__doc__, NOTATION)
mean = Symbol("vbar", positive=True)

proof.assume("The proportions add up to 1.", equal(GroupSum(p), 1))
proof.define(
    "Scale the weights by the harmonic mean of the variances.",
    {mean: 1 / GroupSum(p / v), w: formulas.inverse_variance_weight(v, mean)},
)
proof.check("The weights then average 1, and all the poles coincide.", equal(W, 1), equal(a, mean))
proof.define("Try these roots.", {alpha: mean * (1 + sqrt(c)), beta: mean + c * lam})
proof.check(
    "They are roots, and right of the pole.",
    equal(A(alpha), B(beta), 0),
    positive(alpha - a, mean * sqrt(c)),
    positive(beta - a, c * lam),
)
proof.argue("Each function has only one root there, so these are α and β.")
proof.check(
    "The model is above the threshold when this is positive.", equal(A(beta), 1 - mean**2 / (c * lam**2))
)
proof.check(
    "Above the threshold, the recoveries and the eigenvalue are as follows.",
    equal(r_u(beta), (c - mean**2 / lam**2) / (c + mean / lam)),
    equal(r_z(beta), (c - mean**2 / lam**2) / (c * (1 + mean / lam))),
    equal(r_theta(beta), lam * (1 + mean / (c * lam)) * (1 + mean / lam)),
)
proof.check(
    "Below it the eigenvalue is the edge of the noise bulk. The two branches meet at the threshold.",
    equal(r_theta(alpha), mean * (1 + 1 / sqrt(c)) ** 2),
    equal(r_theta(beta) - r_theta(alpha), (lam - mean / sqrt(c)) ** 2 / lam),
)
