"""How far each output moves, to first order, when the inputs or the roots move by a small share.

With poles a = w v, the roots α and β solve S(x) = 1 for a sum of the form

    S(x) = Σ c p (λ w)^i a^j / (x − a)^k,    (i, j, k) = (0, 2, 2) for α, and (1, 0, 1) for β,

and every output is a product or a quotient of such sums at a root. Each sum is differentiated by hand at
a fixed root. The implicit function theorem gives the root's own gradient, −∇S / S′, and the chain rule
joins the two.

A gradient has a row for each case. Its columns are the logarithms of c, of each p, of each v, of λ and
of each w, and last that of a rounding error in the root.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wpca_sym import formulas
from wpca_sym._support.arrays import Floats
from wpca_sym.testing.inputs.batches import Batch
from wpca_sym.testing.limits.reference import FLAG, ByField

_POLE_ROUNDING = 2 * np.finfo(np.float64).eps


class Sensitivity(NamedTuple):
    """The absolute change of an output for a unit relative change of every input, or of the root."""

    to_inputs: Floats
    to_root: Floats


class _Sum(NamedTuple):
    value: Floats
    gradient: Floats
    """At a fixed t, so the last column is the derivative by t."""


class _AtRoot:
    """The sums of A, B, B′ and C, with the weights scaled so that the root is 1 and nothing overflows.

    The unknown is t, the root's distance from the largest pole. In the root itself, terms of size 1/t cancel.
    """

    def __init__(self, batch: Batch, root: Floats, *, is_beta: bool) -> None:
        term = formulas.term(*replace(batch, weights=batch.weights / root[:, None]).arrays)
        self._pole = np.where(batch.proportions > 0, term.pole, 0)
        self._is_top = np.arange(batch.groups) == self._pole.argmax(axis=1, keepdims=True)
        self._distance = _distances(self._pole, *((term.signal_mass, 1) if is_beta else (term.edge_mass, 2)))
        self.edge = self._sum(term.edge_mass, signal_power=0, pole_power=2, distance_power=2)
        self.slope = self._sum(term.signal_mass, signal_power=1, pole_power=0, distance_power=2)
        self.mass = self._sum(term.signal_mass, signal_power=1, pole_power=0, distance_power=0)
        self.noise = self._sum(term.noise_mass, signal_power=0, pole_power=1, distance_power=1)
        self.signal = self._sum(term.signal_mass, signal_power=1, pole_power=0, distance_power=1)
        equation = (self.signal if is_beta else self.edge).gradient
        self._t_gradient = -equation / equation[:, -1:]
        self._t_gradient[:, -1] = 1
        top, zero = self._pole * self._is_top, np.zeros((batch.rows, 1))
        self.log_root = self._t_gradient + np.hstack([zero, 0 * top, top, zero, top, zero])

    def total(self, part: _Sum) -> Floats:
        """The gradient of a sum when the root follows the inputs."""
        gradient = part.gradient + part.gradient[:, -1:] * self._t_gradient
        gradient[:, -1] = part.gradient[:, -1]
        return gradient

    def log_eigenvalue(self) -> Floats:
        gradient = self.log_root + self.total(self.noise) / (1 + self.noise.value)
        gradient[:, 0] -= 1
        return gradient

    def _sum(self, masses: Floats, *, signal_power: int, pole_power: int, distance_power: int) -> _Sum:
        """Σ c p (λ w)^signal_power a^pole_power / (x − a)^distance_power."""
        terms = masses / self._distance**distance_power
        by_distance = -distance_power * terms / self._distance
        by_gaps = np.where(self._is_top, _row_sums(by_distance * ~self._is_top), -by_distance)
        by_pole = pole_power * terms + by_gaps * self._pole
        value, by_weight = _row_sums(terms), by_pole + signal_power * terms
        columns = [value, terms, by_pole, signal_power * value, by_weight, _row_sums(by_distance)]
        return _Sum(value, np.hstack(columns))


def _distances(poles: Floats, masses: Floats, power: int) -> Floats:
    """From a root at 1 to each pole. The root's equation gives back what rounding has hidden of t."""
    top = poles.max(axis=1, keepdims=True)
    gaps, t = top - poles, np.maximum(1 - top, 0)
    rest = 1 - _row_sums(np.where(gaps > 0, masses / (t + gaps) ** power, 0))
    solved = (_row_sums(masses * (gaps == 0)) / rest) ** (1 / power)
    return gaps + np.fmax(np.fmin(abs(solved), t + _POLE_ROUNDING), t - _POLE_ROUNDING)


def _row_sums(array: Floats) -> Floats:
    return array @ np.ones((array.shape[1], 1))


@np.errstate(all="ignore")
def sensitivities(batch: Batch, expected: ByField) -> dict[str, Sensitivity]:
    """For each output. The flag's is that of β − α, and the recoveries' are those before they are clipped."""
    alpha, beta, eigenvalue = (expected[name][:, None] for name in ("alpha", "beta", "eigenvalue"))
    unit_signal = replace(batch, signal_variance=np.ones_like(batch.signal_variance))
    at_alpha = _AtRoot(unit_signal, expected["alpha"], is_beta=False)
    at_beta = _AtRoot(batch, expected["beta"], is_beta=True)
    A, A_gradient = 1 - at_beta.edge.value, -at_beta.total(at_beta.edge)
    slope, mass, C = at_beta.slope.value, at_beta.mass.value, 1 + at_beta.noise.value
    log_slope = at_beta.total(at_beta.slope) / slope
    log_score_divisor = log_slope + at_beta.total(at_beta.mass) / mass + at_beta.total(at_beta.noise) / C
    gap = beta * at_beta.log_root - alpha * at_alpha.log_root
    gap[:, -1:] = alpha + beta
    above = expected[FLAG][:, None] == 1
    gradients = {
        "alpha": alpha * at_alpha.log_root,
        "beta": beta * at_beta.log_root,
        "component_recovery": (A_gradient - A * (at_beta.log_root + log_slope)) / slope,
        "score_recovery": (A_gradient - A * log_score_divisor) / (mass * slope * C),
        "eigenvalue": eigenvalue * np.where(above, at_beta.log_eigenvalue(), at_alpha.log_eigenvalue()),
        FLAG: gap,
    }
    if "bulk_edge" in expected:
        log_critical = -at_alpha.total(at_alpha.signal) / at_alpha.signal.value
        log_critical[:, 1 + 2 * batch.groups] = 0  # λ is no input to it
        gradients["critical_signal_variance"] = expected["critical_signal_variance"][:, None] * log_critical
        gradients["bulk_edge"] = expected["bulk_edge"][:, None] * at_alpha.log_eigenvalue()
    # Without noise or without signal a root has no equation, and nothing is ill-conditioned.
    sizes = {name: np.where(np.isfinite(gradient), abs(gradient), 0) for name, gradient in gradients.items()}
    return {name: Sensitivity(_row_sums(size[:, :-1])[:, 0], size[:, -1]) for name, size in sizes.items()}
