"""Sums of size × kernel(x, pole) over many poles, at many x, in far less time than their product.

This is a tree code, as for N-body sums. A kernel is smooth in the pole except at x. From a distance, a run of
poles can therefore be replaced by proxies: a few Chebyshev points, with sizes that give the same moments.
Only the runs close to x need to be split.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.typing import NDArray

from wpca_sym._support.arrays import Floats

Kernels = Callable[[NDArray, Floats], Sequence[NDArray]]

# At this many radii from a run's centre, each Chebyshev point divides the error by 5.8.
_FAR = 3
_POINTS = chebpts1(24)
_FROM_MOMENTS = np.linalg.inv(chebvander(_POINTS, len(_POINTS) - 1).T)
_SHORT_RUN = 96
_CACHED_ENTRIES = 2**13


class Poles:
    """Distinct poles in ascending order, with their sizes."""

    def __init__(self, poles: Floats, sizes: Floats) -> None:
        self.poles, self.sizes = poles, sizes
        self._centre, self._radius = (poles[-1] + poles[0]) / 2, (poles[-1] - poles[0]) / 2

    def sums(self, kernels: Kernels, x: NDArray) -> NDArray:
        """A row for each kernel, with its sum at each x."""
        if len(self.poles) <= _SHORT_RUN or not len(x):
            return _added(kernels, x, self.poles, self.sizes)
        # Rounding moves the Chebyshev points, which matters to an x within a few digits of them.
        far = abs(x - self._centre) > max(_FAR * self._radius, 1e-13 * self._centre)
        if far.all():
            return _added(kernels, x, *self._proxies)
        near = np.add(*(half.sums(kernels, x[~far]) for half in self._halves))
        sums = np.empty((len(near), len(x)), near.dtype)
        sums[:, ~far] = near
        if far.any():
            sums[:, far] = _added(kernels, x[far], *self._proxies)
        return sums

    @cached_property
    def _halves(self) -> list["Poles"]:
        return list(map(Poles, np.array_split(self.poles, 2), np.array_split(self.sizes, 2)))

    @cached_property
    def _proxies(self) -> tuple[Floats, Floats]:
        poles, sizes = self.poles, self.sizes
        if len(poles) > _CACHED_ENTRIES:
            poles, sizes = np.concatenate([half._proxies for half in self._halves], axis=1)
        moments = sizes @ chebvander((poles - self._centre) / self._radius, len(_POINTS) - 1)
        return self._centre + self._radius * _POINTS, _FROM_MOMENTS @ moments


def _added(kernels: Kernels, x: NDArray, poles: Floats, sizes: Floats) -> NDArray:
    step = 1 + _CACHED_ENTRIES // len(poles)
    blocks = [
        # Complex values as pairs of floats make the product a real one.
        [
            (sizes @ values.view(float)).view(values.dtype)
            for values in kernels(x[at : at + step], poles[:, None])
        ]
        for at in range(0, max(len(x), 1), step)
    ]
    return np.concatenate(blocks, axis=1)
