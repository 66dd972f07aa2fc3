"""Noise that differs by column.

The library's recovery for uneven columns is the one that the nested equations give, with their total
derivatives worked out. One group of columns gives the limits for even columns, for any groups of samples.
"""

import numpy as np
from notation import NOTATION, A, B, C, a, c, lam, p, r_theta, r_u, v, w, x
from proof import Proof, equal
from sympy import Derivative, Function, S, Symbol, symbols

from wpca_sym import formulas
from wpca_sym.exact import GroupSum, per_group


class AnyGroups:
    """Stands for an array over any number of groups, by its typical entry."""

    def __init__(self, entry):
        self.entry = entry

    def __mul__(self, other):
        return AnyGroups(self.entry * other.entry)

    def __rtruediv__(self, other):
        return AnyGroups(other / self.entry)

    def sum(self, axis):
        return GroupSum(self.entry)


proof = Proof(__doc__, NOTATION)
y, y_slope = Symbol("y", positive=True), Symbol("yprime")
q, s, e = per_group("q s e", positive=True)
A_u, B_u, z_u, R_u = symbols("Atilde Btilde ztilde rtilde")
samples = formulas.Side(x, formulas.term(c, p, v, lam, w), AnyGroups(x - a))


def name_outputs(columns):
    point = formulas.UnevenPoint(samples, columns, c)
    proof.define(
        "A tilde marks the library's A, B, eigenvalue z and recovery r for these columns, at x and y.",
        {A_u: point.A, B_u: point.B, z_u: point.eigenvalue, R_u: point.recovery},
        shown=False,
    )


with proof.case("Any groups of columns"):
    T, U, z, F = map(Function, "TUzF")
    proof.define(
        """A group of columns has the proportion q, multiplies the noise variances by s, and holds the share e
        of the component. Sums in q, s and e run over those groups. F takes the place of B.""",
        {
            T(x): C(x) - 1,
            U(y): GroupSum(q * s / (y - s)),
            z(x, y): x * y * T(x) / c,
            F(x, y): 1 - c * lam * GroupSum(p * w / (x - a)) * GroupSum(e / (y - s)) / T(x),
        },
    )
    proof.argue(
        """That these equations give the limits is assumed, and only simulation checks it. They come from the
        resolvent of a separable covariance. The checker has one kind of sum, which loses nothing: groups of
        proportion 0 can pad the shorter list."""
    )
    name_outputs(formulas.Side(y, formulas.column_term(q, s, e), AnyGroups(y - s)))
    proof.assume("y is tied to x.", equal(T(x), U(y)))
    proof.define("So it has this slope.", {y_slope: Derivative(T(x), x) / Derivative(U(y), y)})
    z_slope, F_slope = symbols("zprime Fprime")
    proof.define(
        "These are the total derivatives.",
        {
            z_slope: Derivative(z(x, y), x) + y_slope * Derivative(z(x, y), y),
            F_slope: Derivative(F(x, y), x) + y_slope * Derivative(F(x, y), y),
        },
    )
    P, Q = c * GroupSum(p * a**2 / (x - a) ** 2), GroupSum(q * s**2 / (y - s) ** 2)
    proof.check(
        "The library has these equations. The eigenvalue is stationary where A vanishes, at the bulk edge.",
        equal(A_u, T(x) ** 2 - P * Q),
        equal(B_u, F(x, y)),
        equal(z_u, z(x, y)),
        equal(c * z_slope, y * A_u / (T(x) + Q)),
    )
    proof.assume("x is the root β.", equal(F(x, y), 0))
    proof.check(
        "The library's recovery, which takes no derivative, is this one.",
        equal(R_u, c * GroupSum(e / (y - s)) * z_slope / (x * T(x) * F_slope)),
    )

with proof.case("One group of columns"):
    one = np.array([S.One])
    columns = formulas.Side(y, formulas.column_term(one, one, one), y - one)
    proof.define("Take q = s = e = 1, and this y.", {y: C(x) / (C(x) - 1)})
    name_outputs(columns)
    proof.check(
        "That y is tied to x. B and the eigenvalue are the usual ones, and so is A, up to a square.",
        equal(columns.noise, C(x) - 1),
        equal(A_u, (C(x) - 1) ** 2 * A(x)),
        equal(B_u, B(x)),
        equal(z_u, r_theta(x)),
    )
    proof.argue("Right of the poles C exceeds 1. So y exceeds s, and α and β are the usual roots.")
    proof.assume("x is the root β.", equal(B(x), 0))
    proof.check("The recovery is the usual one.", equal(R_u, r_u(x)))
