"""Decide whether components are eigenvectors of the weighted covariance, as nearly as floats can tell.

A component u is judged by its residual C u − μ u, with μ the true eigenvalue of its rank. The residual is
the sum of u's parts along the other eigenvectors, each times its gap to μ. So one bound on it allows an
angle that follows the gap, and leaves a tie free to turn within its subspace.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wpca_sym._support.arrays import Floats
from wpca_sym._support.scalars import describe
from wpca_sym.testing.harness.calls import Fault, Function, call, read_reals
from wpca_sym.testing.harness.loop import Problems
from wpca_sym.testing.harness.options import input_error
from wpca_sym.testing.harness.report import CALL, Errors, Failure
from wpca_sym.testing.inputs.matrices import DrawnData, Matrix, widened

if TYPE_CHECKING:
    from wpca_sym.testing.pca.reference import Covariance

COMPONENTS, EIGENVALUES = "components", "eigenvalues"

DIVISORS: dict[str, Callable[[Floats], float]] = {
    "sum(w)": lambda w: w.sum(),
    "n": lambda w: len(w),
    "n - 1": lambda w: len(w) - 1,
    "sum(w) - mean(w)": lambda w: w.sum() - w[w > 0].mean(),
    "sum(w) - 1": lambda w: w.sum() - 1,
    "sum(w) - sum(w^2)/sum(w)": lambda w: 2 * (w[1:] @ w[:-1].cumsum()) / w.sum(),
    "1": lambda w: 1,
}
"""What routines divide Σ w y yᴴ by. The mean is over the rows with weight."""


class Returned(NamedTuple):
    components: Matrix
    eigenvalues: Floats | None


class Deviation(NamedTuple):
    """One output's worst error, in ulps of the largest eigenvalue, and a sentence if that is too much."""

    ulps: float
    problem: str = ""


@dataclass(frozen=True)
class Assessment:
    """The outcome of one case. A call that fails counts as an infinite error in every output."""

    case: DrawnData
    returned: Returned | None
    deviations: dict[str, Deviation]
    condition: float = 1

    @property
    def region(self) -> str:
        return self.case.region

    @property
    def problems(self) -> Problems:
        return {name: deviation.problem for name, deviation in self.deviations.items() if deviation.problem}

    def errors(self) -> Iterator[Errors]:
        conditions = partial(np.array, [self.condition])
        faulty = CALL in self.deviations
        for name, (ulps, problem) in self.deviations.items():
            if name != CALL:
                yield Errors(
                    self.region, name, np.array([faulty or bool(problem)]), np.array([ulps]), conditions
                )
        yield Errors(self.region, CALL, np.array([faulty]))

    def severity(self) -> Floats:
        return np.array([max(ulps for ulps, _ in self.deviations.values()) if self.problems else 0.0])

    def failure(self, row: int) -> Failure:
        return Failure(self.region, self.case.arguments(), list(self.problems.values()))


@dataclass(frozen=True)
class Judge:
    """`divisor` names one of DIVISORS, or is None for a routine that returns no eigenvalues."""

    function: Function
    center: bool
    tolerance: float
    divisor: str | None

    def run(self, case: DrawnData) -> Assessment:
        try:
            returned = self._read(call(self.function, case.arguments()), case.n_components)
        except Fault as fault:
            missing = dict.fromkeys(
                [COMPONENTS, EIGENVALUES] if self.divisor else [COMPONENTS], Deviation(np.inf)
            )
            return Assessment(case, None, missing | {CALL: Deviation(np.inf, str(fault))})
        return self.assess(case, returned)

    @np.errstate(all="ignore")
    def assess(self, case: DrawnData, returned: Returned) -> Assessment:
        from wpca_sym.testing.pca.reference import Covariance

        truth = Covariance(case, self.center)
        largest = truth.eigenvalues[0]
        # Changing each entry of X by a share δ changes C by at most δ times this, to first order.
        sensitivity = 2 * np.sqrt(largest) * truth.magnitude
        allowed = self.tolerance * largest + input_error(self.tolerance, case.X.dtype) * sensitivity
        deviations = {COMPONENTS: self._components(truth, returned.components, allowed)}
        if returned.eigenvalues is not None:
            deviations[EIGENVALUES] = self._eigenvalues(truth, returned.eigenvalues, allowed)
        return Assessment(case, returned, deviations, float(sensitivity / largest))

    def _read(self, result: object, count: int) -> Returned:
        eigenvalues = None
        if self.divisor:
            if not isinstance(result, tuple | list) or len(result) != 2 or np.ndim(result[0]) != 2:
                raise Fault(f"returned {describe(result)}, not the pair (components, eigenvalues)")
            result, eigenvalues = result[0], read_reals(result[1], EIGENVALUES, (count,))
        try:
            components = np.asarray(result)
            if components.dtype.kind in "iufc":
                return Returned(components.astype(complex), eigenvalues)
        except ValueError:
            pass
        advice = "; for (components, eigenvalues), pass eigenvalues=True" if isinstance(result, tuple) else ""
        raise Fault(f"returned {describe(result)}, not an array of components{advice}")

    def _components(self, truth: "Covariance", got: Matrix, allowed: float) -> Deviation:
        expected, eigenvalues = truth.components, truth.eigenvalues
        if got.shape != expected.shape:
            return Deviation(np.inf, f"components: got shape {got.shape}, expected {expected.shape}")
        if not np.isfinite(got).all():
            return Deviation(np.inf, f"components: got {_show(got[~np.isfinite(got).all(axis=1)][0])}")
        if not np.iscomplexobj(expected):
            if got.imag.any():
                return Deviation(np.inf, "components: got complex numbers for real data")
            got = got.real
        largest = eigenvalues[0]
        residuals = np.linalg.norm(truth.residuals(got, eigenvalues) / largest, axis=1)
        products = got @ got.conj().T
        skew = abs(products - np.eye(len(got)))
        ulps = _ulps(np.max([*residuals, *skew.flat]), truth.case)
        # Routines that work from the samples' Gram matrix magnify rounding in the weaker components.
        allowed_skew = np.minimum(allowed / np.sqrt(np.outer(eigenvalues, eigenvalues)), self.tolerance**0.5)
        for i in range(len(got)):
            if not skew[i, i] <= allowed_skew[i, i]:
                length = float(np.sqrt(products[i, i].real))
                return Deviation(ulps, f"components[{i}]: got length {length!r}, expected 1")
            if not residuals[i] <= allowed / largest:
                return Deviation(ulps, _turned(truth, i, got[i], residuals[i], allowed))
        for i, j in np.argwhere(skew > allowed_skew):
            return Deviation(ulps, f"components[{i}] and [{j}]: got cosine {skew[i, j]:.1e}, expected 0")
        return Deviation(ulps)

    def _eigenvalues(self, truth: "Covariance", got: Floats, allowed: float) -> Deviation:
        weights = widened(truth.case.weights)
        divisor = DIVISORS[str(self.divisor)](weights)
        if divisor <= 0:  # the convention has no meaning here
            return Deviation(0)
        factor, largest = weights.sum() / divisor, truth.eigenvalues[0]
        if "sum(w) -" in str(self.divisor):  # the difference may cancel
            allowed += input_error(self.tolerance, truth.case.X.dtype) * factor * largest
        errors = abs(got / factor - truth.eigenvalues)
        ulps = _ulps(errors.max() / largest, truth.case)
        for i in np.flatnonzero(~(errors <= allowed)):
            return Deviation(
                ulps,
                f"eigenvalues[{i}]: got {got[i]}, expected {truth.eigenvalues[i] * factor} "
                f"with the divisor {self.divisor} (error {errors[i] / largest:.1e} of the largest, "
                f"allowed {allowed / largest:.1e})",
            )
        return Deviation(ulps)


def _ulps(share: float, case: DrawnData) -> float:
    return np.inf if np.isnan(share) else float(share) / float(np.finfo(case.X.dtype).eps)


def _turned(truth: "Covariance", position: int, got: Matrix, residual: float, allowed: float) -> str:
    expected = truth.components[position]
    overlap = np.vdot(expected, got)
    aligned = expected * (overlap / abs(overlap) if overlap else 1)
    if allowed < (gap := truth.gap(position)):
        sine = np.linalg.norm(got - overlap * expected)
        size = f"sine of the angle {sine:.1e}, allowed up to {allowed / gap:.1e}"
    else:
        size = f"or another of its tie: residual {residual:.1e}, allowed {allowed / truth.eigenvalues[0]:.1e}"
    return f"components[{position}]: got {_show(got)}, expected {_show(aligned)} ({size})"


def _show(vector: Matrix) -> str:
    shown = np.real_if_close(vector, 1) + 0
    return np.array2string(shown, 10**6, separator=", ", threshold=8, formatter={"all": "{:.10g}".format})
