"""The weighted covariance of a case's binary values, in high precision, and its leading eigenpairs.

A float SVD gives eigenpairs (μ, u) to about 16 digits of the largest. With the residual r = C u − μ u worked
out in 256 bits, first-order perturbation theory corrects them:

    μ ← μ + uᴴ r,    u ← u + Σ u′ (u′ᴴ r) / (μ − μ′)  over the other eigenpairs (μ′, u′)
"""

from functools import cached_property

import numpy as np
from flint import acb_mat, arb, arb_mat

from wpca_sym._algebra.balls import precision
from wpca_sym._support.arrays import Floats
from wpca_sym.testing.inputs.matrices import DrawnData, Matrix, widened

_BITS = 256
# Nearer eigenvalues than this share of the largest are left as a tie: Newton's step would not converge.
_TIED = 1e-12


class Covariance:
    """Σ w y yᴴ / Σ w, for the rows y of X less their weighted mean. It is never formed, since X may be wide.

    Attributes:
        eigenvalues: the leading ones, largest first.
        components: their eigenvectors, in rows.
    """

    def __init__(self, case: DrawnData, center: bool) -> None:
        self.case = case
        self._kind = acb_mat if np.iscomplexobj(case.X) else arb_mat
        with precision(_BITS):
            weights = list(map(arb, case.weights.tolist()))
            total = sum(weights)
            self._shares = [weight / total for weight in weights]
            self._rows = self._kind(case.X.tolist())
            if center:
                mean = self._kind([self._shares]) * self._rows
                self._rows -= self._kind([[1]] * len(weights)) * mean
        _, singular_values, self._axes = np.linalg.svd(case.scaled(center), full_matrices=False)
        self._spectrum = singular_values**2
        self.eigenvalues, self.components = self._refined(case.n_components)

    def residuals(self, components: Matrix, eigenvalues: Floats) -> Matrix:
        """C u − μ u for each row u, rounded only at the end."""
        with precision(_BITS):
            vectors = self._kind(components.tolist())
            adjoint = self._rows.conjugate() if self._kind is acb_mat else self._rows
            scores = (vectors * adjoint.transpose()).tolist()
            weighted = [[x * share for x, share in zip(row, self._shares, strict=True)] for row in scores]
            scaled = self._kind(np.diag(eigenvalues).tolist()) * vectors
            return np.array((self._kind(weighted) * self._rows - scaled).tolist(), self._axes.dtype)

    @cached_property
    def magnitude(self) -> float:
        """The weighted size of X before centring, which is what rounding its entries is relative to."""
        return float(np.linalg.norm(self.case.scaled(center=False)))

    def gap(self, position: int) -> float:
        """From one eigenvalue to the nearest other."""
        spectrum = np.append(self._spectrum, [0] * (self.case.X.shape[1] > len(self._spectrum)))
        return float(abs(np.delete(spectrum, position) - spectrum[position]).min(initial=np.inf))

    def _refined(self, count: int) -> tuple[Floats, Matrix]:
        """One Newton step from the float SVD, with the residuals in high precision, squares its error."""
        start, eigenvalues = self._axes[:count], self._spectrum[:count]
        residuals = self.residuals(start, eigenvalues)
        along = residuals @ self._axes.conj().T

        def over_gaps(parts: Matrix, others: Floats | float) -> Matrix:
            gaps = eigenvalues[:, None] - others
            return parts / np.where(abs(gaps) > _TIED * eigenvalues[0], gaps, np.inf)

        step = over_gaps(along, self._spectrum) @ self._axes + over_gaps(residuals - along @ self._axes, 0)
        return np.maximum(eigenvalues + along.diagonal().real, 0), widened(start + step)
