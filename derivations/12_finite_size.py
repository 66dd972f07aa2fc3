"""At a finite size.

For Gaussian data above the threshold, the recovery and the eigenvalue scatter with variances of order 1/n,
and each component leaks into the others. All follow from one assumed law for the noise in the equation of β.
With one noise level, the eigenvalue's variance is that of Paul (2007).
"""

from notation import NOTATION, A, B, C, a, beta, c, lam, p, r_u, v, w, x
from proof import Proof, equal
from sympy import Function, Symbol, symbols

from wpca_sym.exact import GroupSum, per_group
from wpca_sym.finite.expansion import expand

proof = Proof(__doc__, NOTATION)

y, other = symbols("y lambda_k", positive=True)
F, F_slope, g, g_slope, D, K, K_x, K_xy, K_k = symbols("F Fprime g gprime D K K_x K_xy K_k", cls=Function)
eigenvalue_variance, recovery_variance, leak = symbols("V_theta V_u L")


def kernel(signal, A_between, C):
    """The covariance of the noise in this component's equation with that of a component of this variance."""
    own, others, distances = w * (lam + v), w * (signal + v), (x - a) * (y - a)
    echo = c * GroupSum(p * own * a / distances) * GroupSum(p * others * a / distances) / A_between
    return c**2 * (GroupSum(p * own * others / distances) + echo) / (C(x) * C(y))


between = 1 - c * GroupSum(p * a**2 / ((x - a) * (y - a)))
proof.define(
    "β solves F = 1, and g is the recovery there. The others are for the noise.",
    {
        F(x): 1 - B(x) / C(x),
        g(x): -A(x) / (x * C(x) * F_slope(x)),
        D(x, y): between,
        K(x, y): kernel(lam, D(x, y), C),
        K_k(x, y): kernel(other, D(x, y), C),
    },
)
written_out = {name: NOTATION[name] for name in (A(x), B(x), C(x))}
slope = (1 - B(x) / C(x)).xreplace(written_out).diff(x)
covariance = kernel(lam, between, lambda point: NOTATION[C(x)].subs(x, point))
proof.define(
    "A prime, or x or y below, marks a derivative.",
    {
        F_slope(x): slope,
        g_slope(x): (-A(x) / (x * C(x) * slope)).xreplace(written_out).diff(x),
        K_x(x, y): covariance.diff(x),
        K_xy(x, y): covariance.diff(x, y),
    },
    shown=False,
)
proof.argue(
    """In a sample of n, the equation is F + e = 1. We take e to be a Gaussian field, with n times its
    covariance equal to 2 K for real data and K for complex data. Only simulation supports this, and the like
    law for the coupling with a component k. To first order β then moves by −e/F′, the eigenvalue by A/c times
    that, and the recovery by g′ times that, less g e′/F′."""
)
proof.assume("β is a root of B.", equal(B(beta), 0))
proof.define(
    """So these are n times the variances of the eigenvalue and of the recovery for real data, and n times the
    mean squared overlap with component k.""",
    {
        eigenvalue_variance: 2 * K(beta, beta) * (A(beta) / (c * F_slope(beta))) ** 2,
        recovery_variance: 2
        * (
            g_slope(beta) ** 2 * K(beta, beta)
            + 2 * g_slope(beta) * g(beta) * K_x(beta, beta)
            + g(beta) ** 2 * K_xy(beta, beta)
        )
        / F_slope(beta) ** 2,
        leak: g(beta) * C(beta) ** 2 * K_k(beta, beta) / (1 - other / lam) ** 2,
    },
)

with proof.case("The short forms, for any number of groups"):
    q, b, t = per_group("q b t")
    M, E, H, T, T1, T2, U = symbols("M E H T T_1 T_2 U")
    proof.define(
        "Each group has a signal and a noise.", {q: lam * w / (beta - a), b: a / (beta - a), t: q + b}
    )

    def total(summand):
        return c * GroupSum(p * summand)

    proof.define(
        "Name these sums. Every term in them is positive.",
        {
            M: 1 + total(q * b),
            E: total(b**2 * (1 + b)) / A(beta),
            H: 2 * E + 2 * total(q * b * (1 + b)) / M,
            T: total(t * b),
            T1: total(t * b**2),
            T2: total(t * b**3),
            U: total(b**2 * (1 + b) ** 2) / A(beta) + E**2,
        },
    )
    code = expand(lambda i, j: total(q**i * b**j))
    coded = symbols("Vtilde_theta Vtilde_u Ltilde")
    proof.define(
        "A tilde marks what the library computes.",
        {
            coded[0]: (beta * code.A) ** 2 * code.root_variance / c,
            coded[1]: c * code.recovery_variance,
            coded[2]: c * code.leak(lam, other),
        },
        shown=False,
    )
    echo = (T * (H - 1 - E) - 2 * T1) ** 2 + 2 * (T * T2 - T1**2) + T**2 * U
    drive = 1 - r_u(beta) + r_u(beta) * other * (total(t * q) + T * (M - 1) / A(beta)) / lam
    proof.check(
        "The recovery, the two variances and the leak take these forms.",
        equal(g(beta), r_u(beta), A(beta) / M),
        equal(
            eigenvalue_variance, coded[0], 2 * (beta * r_u(beta)) ** 2 * (total(t**2) + T**2 / A(beta)) / c
        ),
        equal(
            recovery_variance,
            coded[1],
            2 * c * (r_u(beta) / M) ** 2 * (total(t**2 * (H - b) ** 2) + echo / A(beta)),
        ),
        equal(leak, coded[2], c * drive / (1 - other / lam) ** 2),
    )
    proof.argue("So the leak into a direction without signal is (1 − recovery)/d, as symmetry demands.")

with proof.case("One noise level"):
    spike, gamma = Symbol("l"), Symbol("gamma")
    proof.define("Every sample has variance 1 and weight 1.", {v: 1, w: 1, beta: 1 + c * lam})
    proof.assume("The proportions add up to 1.", equal(GroupSum(p), 1))
    proof.define("Paul names the population's eigenvalue and d/n.", {spike: 1 + lam, gamma: 1 / c})
    proof.check(
        "The eigenvalue's variance is Paul's. The recovery's grows without bound towards the threshold.",
        equal(eigenvalue_variance, 2 * spike**2 * (1 - gamma / (spike - 1) ** 2)),
        equal(
            recovery_variance,
            2
            * c**2
            * spike**2
            * (c * (c + 1) * lam**2 + 4 * c * lam + c + 1)
            / ((c * lam + 1) ** 4 * (c * lam**2 - 1)),
        ),
    )
