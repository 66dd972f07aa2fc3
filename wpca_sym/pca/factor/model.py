"""Factor analysis with a precision for each cell, and the posterior of each of its two sides.

Cell (j, k) is  x_jk = μ_k + z_jᵀ w_k + noise,  where

    the noise has the precision P_jk, which is 1/(v_j s_k), or follows a given variance, or is 0 in a gap;
    the scores of row j are      z_j ~ N(0, g_j I),  so that rows may differ in signal as well as in noise;
    the loadings of column k are w_k ~ N(0, t_k diag(ρ)),  for the column's scale t_k and each factor's ρ_i.

Given one side, the other is a ridge regression. For the scores, with V_k the covariance of w_k,

    S_j = (I/g_j + Σ_k P_jk w_k w_kᵀ)⁻¹                                                     (1)
    z_j = (S_j⁻¹ + κ_j Σ_k P_jk V_k)⁻¹ Σ_k P_jk w_k (x_jk − μ_k)                            (2)

and the same holds for the loadings, with rows and columns exchanged. With κ = 1, (2) is the mean of
variational Bayes. Leaving V out of (1) is the cavity (TAP) correction, which removes its bias in high
dimensions. A factor that fits only noise then fades: its loadings fall to 0, and V rises to the prior.

The term in V is Onsager's reaction, which undoes the row's own pull on the loadings. That pull goes through
the row's residual, so κ_j is the share of its cells that the scores leave free. It matters in rows of a dozen
cells.

Loadings are stored with a row for each factor. The mean μ is solved for as one more, whose score is 1.
In memory, a stack of small matrices runs along the stack, which suits NumPy's loops and `stacks`.
"""

from typing import NamedTuple

import numpy as np

from wpca_sym.pca.factor.stacks import inverses, solutions
from wpca_sym.pca.samples import Array


class FactorModel(NamedTuple):
    """The model for n rows, d columns and r factors.

    Attributes:
        mean, loadings: μ, and the r × d posterior means of the loadings.
        covariances: d × (r + 1) × (r + 1), the posterior covariance of each column's loadings and mean.
        priors, scales: ρ for each factor, and t for each column.
        rows, columns, gains: v, s and g.
        jitter: τ. A cell with the given variance σ² has the precision 1/(v (σ² + τ)), and v is usually 1.
    """

    mean: Array
    loadings: Array
    covariances: Array
    priors: Array
    scales: Array
    rows: Array
    columns: Array
    gains: Array
    jitter: float = 0.0

    @classmethod
    def without_factors(cls, mean: Array, rows: Array) -> "FactorModel":
        ones, loadings = np.ones(len(mean)), np.empty((0, len(mean)), mean.dtype)
        covariances = np.zeros((len(mean), 1, 1), mean.dtype)
        return cls(mean, loadings, covariances, np.empty(0), ones, rows, ones, np.ones(len(rows)))

    @property
    def rank(self) -> int:
        return len(self.loadings)

    @property
    def known_shares(self) -> Array:
        """|w|²/(|w|² + Σ V) for each factor, with each column divided by its scale."""
        known = (abs(self.loadings) ** 2) @ (1 / self.scales)
        return known / (known + (1 / self.scales) @ diagonals(self.covariances)[:, :-1] + 1e-300)

    def transformed(self, matrix: Array) -> "FactorModel":
        """The model with the loadings `matrix @ loadings`. The priors are left as they are."""
        with_mean = np.zeros(np.add(matrix.shape, 1), matrix.dtype)
        with_mean[:-1, :-1], with_mean[-1, -1] = matrix, 1
        covariances = with_mean @ self.covariances @ with_mean.conj().T
        return self._replace(loadings=matrix @ self.loadings, covariances=covariances)

    def without_rows(self) -> "FactorModel":
        """What a kernel needs for all rows, since Dask sends that with every chunk."""
        return self._replace(rows=np.empty(0), gains=np.empty(0))

    def keeping(self, factors: Array | slice) -> "FactorModel":
        return self.transformed(np.eye(self.rank)[factors])._replace(priors=self.priors[factors])


def outer_products(rows: Array) -> Array:
    """conj(a) aᵀ for each row a."""
    columns = np.ascontiguousarray(rows.T)
    return (columns.conj()[:, None] * columns).transpose(2, 0, 1)


def weighted_sums(weights: Array, matrices: Array) -> Array:
    """Σ_k weights_jk matrices_k for each j, as one matrix product."""
    count, height, width = matrices.shape
    return (matrices.reshape(count, height * width).T @ weights.T).T.reshape(len(weights), height, width)


def diagonals(matrices: Array) -> Array:
    return np.einsum("jaa->ja", matrices).real


def posterior(
    information: Array, prior: Array, reaction: Array, targets: Array, cells: Array
) -> tuple[Array, Array]:
    """The means (2) and covariances (1) of one side, for each of its rows or columns.

    Args:
        information: Σ P w wᵀ.
        prior: the diagonal of the prior's precision.
        reaction: Σ P V, from the uncertainty of the other side.
        targets: Σ P w (x − μ).
        cells: how many terms those sums have.
    """
    precision = information.copy("K")
    diagonal = np.einsum("jaa->ja", precision)
    diagonal *= 1 + 1e-13  # one cell may be so precise that rounding hides the others
    diagonal += prior
    covariances = inverses(precision)
    fitted = (1 - prior * diagonals(covariances)).sum(axis=1)
    kappa = np.maximum(1 - fitted / np.maximum(cells, 1), 0)
    precision += kappa[:, None, None] * reaction
    return solutions(precision, targets), covariances
