"""A model together with its uneven columns, signal gains and gaps, and the weights that go with them.

Cell (j, k) of group l has the noise variance v_l s_k, and is seen with the probability o_l. The group's
signal variance is g_l λ. Column group m has the proportion q_m and the factor s_m, and holds the share e_m of
the component.

Setting the unseen cells to 0 leaves the signal variance g o² λ and the noise variance v o. Dividing column k
by √s_k leaves even columns, and the signal variance t λ with t = Σ e/s.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from wpca_sym._support.arrays import Numbers, as_floats, as_printed, first_index, locate, read_array
from wpca_sym._support.scalars import as_exact, describe, is_symbolic
from wpca_sym.model import PARAMETERS, Model, broadcast_rows, check_sum
from wpca_sym.weights import OPTIMAL, Given, Weighting


class Extension(NamedTuple):
    """The arguments beyond the model, with groups along the last axis. q and e may not be scaled yet."""

    column_variances: np.ndarray
    column_proportions: np.ndarray
    column_shares: np.ndarray
    signal_gains: np.ndarray
    observed: np.ndarray

    def shape(self, model_shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape of the batch."""
        shapes = {name: array.shape[:-1] for name, array in self._asdict().items()}
        return broadcast_rows(model=model_shape, **shapes)


def read_extension(
    model: Model,
    column_variances: Numbers | None,
    column_proportions: Numbers | None,
    column_shares: Numbers | None,
    signal_gains: Numbers | None,
    observed: Numbers | None,
    whiten: bool,
) -> Extension:
    if not isinstance(whiten, bool | np.bool_):
        raise TypeError(f"whiten: {describe(whiten)} is not True or False")
    if column_variances is None and not (column_proportions is None and column_shares is None):
        raise ValueError("column_proportions and column_shares describe column_variances, so give those too")
    s = _read(column_variances, "column_variances")
    if not s.shape[-1]:
        raise ValueError("column_variances is empty: give a factor for each group of columns")
    q = _read_parts(column_proportions, "column_proportions", default=np.ones(s.shape[-1]))
    e = _read_parts(column_shares, "column_shares", default=q)
    extension = Extension(s, q, e, _read(signal_gains, "signal_gains"), _read(observed, "observed"))
    for name in ("signal_gains", "observed"):
        if (array := getattr(extension, name)).shape[-1] != 1:  # one number serves every group
            model.check_groups(array, name)
    extension.shape(model.shape)

    exceeds_one = np.vectorize(lambda o: not is_symbolic(o) and bool(o > 1), otypes=[bool])
    _refuse(exceeds_one(extension.observed), "observed", "a share of the cells cannot be more than 1")
    if not (extension.observed != 0).any(axis=-1).all():
        raise ValueError("observed: no cell is seen in any group")
    _refuse((q == 0) & (e != 0), "column_shares", "there are no such columns to hold the component")
    _refuse(whiten & (s == 0), "column_variances", "a column without noise cannot be whitened")
    return extension


def _read(value: Numbers | None, name: str) -> np.ndarray:
    return as_printed(read_array(1 if value is None else value, name, grouped=True))


def _read_parts(value: Numbers | None, name: str, default: np.ndarray) -> np.ndarray:
    if value is None:
        return default
    parts = _read(value, name)
    if parts.shape[-1] != default.shape[-1]:
        raise ValueError(
            f"{name} has length {parts.shape[-1]} but column_variances has length {default.shape[-1]}: "
            "both need one entry for each group of columns, along the last axis"
        )
    check_sum(parts, name)
    return parts


def _refuse(is_faulty: np.ndarray, name: str, reason: str) -> None:
    if is_faulty.any():
        raise ValueError(f"{locate(name, first_index(is_faulty), grouped=True)}: {reason}")


@dataclass(frozen=True)
class Study:
    """All the numbers, as arrays of floats or else of exact numbers. c and λ have a last axis of length 1."""

    c: np.ndarray
    p: np.ndarray
    v: np.ndarray
    signal: np.ndarray
    s: np.ndarray
    q: np.ndarray
    e: np.ndarray
    g: np.ndarray
    o: np.ndarray
    weighting: Weighting
    whiten: bool

    @classmethod
    def in_floats(cls, model: Model, extension: Extension, weighting: Weighting, whiten: bool) -> Self:
        c, p, v, signal = model.floats()
        others = (as_floats(array, name, grouped=True) for name, array in extension._asdict().items())
        s, q, e, g, o = others
        if isinstance(weighting, Given):
            weighting = Given(as_floats(weighting.values, "weights", grouped=True))
        return cls(c[..., None], p, v, signal[..., None], s, _scaled(q), _scaled(e), g, o, weighting, whiten)

    @classmethod
    def in_exact_numbers(
        cls,
        model: Model,
        extension: Extension,
        weighting: Weighting,
        whiten: bool,
        select: Callable[[np.ndarray], np.ndarray] = lambda array: array,
    ) -> Self:
        """`select` may first take one row of the batch from each array."""

        def exactly(array: np.ndarray) -> np.ndarray:
            return np.frompyfunc(as_exact, 1, 1)(select(array))

        c, p, v, signal = (np.asarray(getattr(model, name)) for name in PARAMETERS)
        c, p, v, signal, s, q, e, g, o = map(exactly, (c[..., None], p, v, signal[..., None], *extension))
        if isinstance(weighting, Given):
            weighting = Given(exactly(weighting.values))
        return cls(c, p, v, signal, s, _scaled(q), _scaled(e), g, o, weighting, whiten)

    @property
    def mean_column_variance(self) -> np.ndarray:
        return (self.q * self.s).sum(axis=-1, keepdims=True)

    @property
    def whitening_gain(self) -> np.ndarray:
        """t."""
        return (self.e / self.s).sum(axis=-1, keepdims=True)

    @property
    def distortion(self) -> np.ndarray:
        """How much scaling whitened columns back magnifies a component's error."""
        return self.whitening_gain * self.mean_column_variance

    def as_fitted(self) -> Self:
        """The same study with its gaps set to 0, and its columns whitened if that was asked for."""
        filled = replace(self, v=self.v * self.o, g=self.g * self.o * self.o, o=np.ones_like(self.o))
        if not self.whiten:
            return filled
        one = self.c / self.c  # in the study's kind of number
        return replace(filled, signal=self.signal * self.whitening_gain, s=one, q=one, e=one, whiten=False)

    def weights(self) -> np.ndarray:
        """The weights of the user's own samples, in any scale if the weighting has a name."""
        if isinstance(self.weighting, Given):
            weights = self.weighting.values
        elif self.weighting == OPTIMAL:
            weights = self._optimal_weights()
        else:
            weights = _apply(self.weighting, self.p, self.v, self.signal)
        has_data = (self.p != 0) & (self.o != 0) & ((self.g != 0) | (self.v != 0))
        if not (has_data & (weights != 0)).any(axis=-1).all():
            raise ValueError("weights: every group that has weight is unobserved, or holds only zeros")
        return weights

    def scaled_weights(self) -> np.ndarray:
        """As they are reported: with Σ p w = 1 if the weighting has a name."""
        weights = self.weights()
        if not self.weighting.is_scaled:
            return weights
        return weights / (self.p * weights).sum(axis=-1, keepdims=True)

    def _optimal_weights(self) -> np.ndarray:
        """g/(v (g λ + v)) for the fitted data, with the mean noise variance of a cell for v."""
        fitted = self.as_fitted()
        has_signal = fitted.g != 0
        gains = np.where(has_signal, fitted.g, 1)
        variances = fitted.v * fitted.mean_column_variance / gains
        weights = _apply(OPTIMAL, np.where(has_signal, self.p, 0), variances, fitted.signal)
        return np.where(has_signal, weights / gains, 0)


def rows_of(shape: tuple[int, ...], rows: tuple[int | np.ndarray, ...], array: np.ndarray) -> np.ndarray:
    """One row or several of an array that broadcasts to a batch of this shape, with its last axis whole."""
    return np.broadcast_to(array, (*shape, array.shape[-1]))[rows]


def _scaled(parts: np.ndarray) -> np.ndarray:
    return parts / parts.sum(axis=-1, keepdims=True)


def _apply(weighting: Weighting, p: np.ndarray, v: np.ndarray, signal: np.ndarray) -> np.ndarray:
    if v.dtype != object:
        return weighting.in_floats(p, v, signal[..., 0])
    p, v, signal = np.broadcast_arrays(p, v, signal)
    weights = np.empty(p.shape, object)
    for row in np.ndindex(p.shape[:-1]):
        weights[row] = weighting.in_exact_numbers(p[row].tolist(), v[row].tolist(), signal[row][0])
    return weights
