"""The noise spectrum.

The eigenvalues of the noise follow from the same function as a component's eigenvalue, taken at complex x.
One noise level gives the law of Marchenko and Pastur.
"""

from notation import LIMITS, NOTATION, A, C, a, c, p, r_theta, v1, x
from proof import Proof, equal
from sympy import Derivative, Function, Symbol, log, pi, sqrt, symbols

from wpca_sym.exact import GroupSum
from wpca_sym.spectrum import equations

proof = Proof(__doc__, NOTATION)
z, m = Function("z"), Symbol("m")
transform = equations.stieltjes(x, c)

proof.define(
    """Random matrix theory gives the limit of the noise's eigenvalues through its Stieltjes transform m,
    which is the inverse of this function. That is assumed here.""",
    {z(m): -1 / m + GroupSum(p * a / (1 + a * m / c))},
)

with proof.case("Any number of groups"):
    y, F = Symbol("y"), Function("F")
    proof.check(
        "With m = −c/x it is the eigenvalue's function, whose slope is A(x)/c.",
        equal(z(transform), r_theta(x)),
        equal(c * Derivative(r_theta(x), x), A(x)),
        equal(c * (r_theta(x) - r_theta(y)) / (x - y), 1 - c * GroupSum(p * a**2 / ((x - a) * (y - a)))),
    )
    proof.argue(
        """Let y be the conjugate of x. Then a root x in the upper half plane, for a z on or above the real
        line, has c Σ p (w v)²/|x − w v|² ≤ 1. For two such roots x and y the left side would be 0, which
        Cauchy–Schwarz rules out. So there is at most one, and the density is Im m/π. That root meets the real
        line where the slope vanishes, so the edges are r_θ at the roots where A changes sign."""
    )
    proof.define(
        "Take the library's distribution function, with logarithms in place of their imaginary parts.",
        {F(x): equations.distribution(log(x), c * GroupSum(p * (log(x - a) - log(x))), C(x), pi)},
    )
    proof.check("Its slope in z is m/π.", equal(Derivative(F(x), x), transform * A(x) / (c * pi)))
    proof.argue("So 1 + Im F has the density as its slope. It is 1 right of the bulk, as it must be.")

    k1, k2, k3 = cumulants = symbols("kappa_1:4")
    proof.define(
        "These are the library's first three free cumulants.",
        dict(zip(cumulants, map(GroupSum, equations.cumulants([c * p], [a], 1 / c, 3)), strict=True)),
    )
    proof.check(
        "They are the coefficients of z(m) + 1/m in powers of −m, as free cumulants are by definition.",
        equal(z(m) + 1 / m, k1 - k2 * m + k3 * m**2 - m**3 * GroupSum(p * a**4 / (c + a * m)) / c**2),
    )
    proof.argue("Lagrange inversion of that series gives the moments.")
    proof.derive("This is the third.", {Symbol("M_3"): equations.moment(cumulants).expand()})

with proof.case("One noise level"):
    t, low, high, u, y = symbols("t t_1 t_2 u y", positive=True)
    proof.define("Take one group with weight 1.", LIMITS.of(single=[(1, v1, 1)]), shown=False)
    proof.define("Try these edges.", {low: v1 * (1 - 1 / sqrt(c)) ** 2, high: v1 * (1 + 1 / sqrt(c)) ** 2})
    roots = v1 * (1 - sqrt(c)), v1 * (1 + sqrt(c))
    proof.check(
        "They belong to the two roots of A.",
        equal(*map(A, roots), 0),
        equal(r_theta(roots[0]), low),
        equal(r_theta(roots[1]), high),
    )
    proof.define(
        "Let the eigenvalue t lie between them.",
        {u: (c * t + v1 - c * v1) / 2, y: c * sqrt((high - t) * (t - low)) / 2},
    )
    proof.check(
        "Its root is u + i y, so the density c y/(π |x|²) is that of Marchenko and Pastur.",
        equal(c * (x - v1) * (r_theta(x) - t), (x - u) ** 2 + y**2),
        equal(c * y / (pi * (u**2 + y**2)), c * sqrt((high - t) * (t - low)) / (2 * pi * v1 * t)),
    )
