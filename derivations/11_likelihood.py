"""Maximum likelihood.

For Gaussian samples with known variances, the most likely orthonormal components u_i maximise the sum of γ
|u_iᴴ y|² over all samples y and components. The weights γ are the optimal ones.
"""

from proof import Proof, equal, nonnegative
from sympy import Matrix, Quaternion, diag, eye, symbols

from wpca_sym import formulas
from wpca_sym.exact import GroupSum, per_group

proof = Proof(__doc__, {})
v, v1, N, Q, D = symbols("v v_1 N Q D", positive=True)
lam, gamma, gamma1, s = per_group("lambda gamma gamma_1 s", positive=True)


def weight(signal, noise):
    return signal / (noise * (signal + noise))


with proof.case("Any dimension and any number of components"):
    proof.argue(
        """Here the sums run over components. A sample y with noise variance v has the covariance v I + Σ λ
        u uᴴ. Its eigenvalues are λ + v along each component u, and v in all other directions. Their product
        D does not depend on the components, and up to a constant the log-likelihood is −(log D + Q)/2, or
        twice that for complex data. Q is the quadratic form of the inverse covariance."""
    )
    proof.define(
        "Let N = |y|² and s = |uᴴ y|². Along those eigenvectors Q splits as follows.",
        {Q: GroupSum(s / (lam + v)) + (N - GroupSum(s)) / v, gamma: weight(lam, v)},
    )
    proof.check("The components enter only through a weighted sum.", equal(Q, N / v - GroupSum(gamma * s)))
    proof.define("Compare with a sample whose noise variance is v₁.", {gamma1: weight(lam, v1)})
    proof.check(
        "For each component, the ratio is that of the library's optimal weights.",
        equal(gamma / gamma1, formulas.optimal_weight(v, v1, lam)),
    )
    proof.argue(
        """The samples are independent, so their log-likelihoods add. With one component, the maximiser is
        the leading eigenvector of the optimally weighted covariance. With unequal λ the weights differ
        between components, so the objective depends on the orthonormal frame, and not only on its span."""
    )

with proof.case("The same from the matrices, for two components in three dimensions"):
    signals, overlaps = symbols("lambda_1 lambda_2", positive=True), symbols("s_1 s_2")
    y = Matrix(symbols("y_1:4", real=True))
    frame = Quaternion(*symbols("q_0:4", real=True)).to_rotation_matrix()[:, :2]
    covariance = v * eye(3) + frame * diag(*signals) * frame.T
    first, second, third = (covariance.col(index) for index in range(3))
    adjugate = Matrix.hstack(second.cross(third), third.cross(first), first.cross(second))
    proof.define(
        "Take any real y, and the first two columns of any rotation. Compute D and Q by Cramer's rule.",
        {D: first.dot(adjugate.col(0)), Q: y.dot(adjugate * y) / D, N: y.dot(y)}
        | {overlap: frame.col(index).dot(y) ** 2 for index, overlap in enumerate(overlaps)},
        shown=False,
    )
    proof.check(
        "They agree with the argument above.",
        equal(D, v * (signals[0] + v) * (signals[1] + v)),
        equal(Q, N / v - weight(signals[0], v) * overlaps[0] - weight(signals[1], v) * overlaps[1]),
    )

with proof.case("An ascent step"):
    old, new = per_group("t_0 t_1", real=True)
    proof.check(
        """Let the real overlaps uᵀ y change from t₀ to t₁. The objective is convex: it lies above its
        tangent.""",
        nonnegative(
            GroupSum(gamma * new**2) - GroupSum(gamma * old**2) - 2 * GroupSum(gamma * old * (new - old)),
            GroupSum(gamma * (new - old) ** 2),
        ),
    )
    proof.argue(
        """Complex overlaps split into real and imaginary parts. Among orthonormal frames, the polar factor
        of the gradient maximises the tangent. So moving to it never lowers the likelihood."""
    )
