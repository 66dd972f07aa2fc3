"""The spectrum as users meet it: one object, whichever kind of number it answers in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from wpca_sym import engines
from wpca_sym._support.arrays import Numbers, first_index, locate, refuse_symbols
from wpca_sym._support.display import Result
from wpca_sym._support.scalars import describe, is_symbolic, read_whole
from wpca_sym.cases import single_case
from wpca_sym.model import PARAMETERS, Model
from wpca_sym.spectrum.in_floats import FloatLaw
from wpca_sym.spectrum.points import exact_points, float_points
from wpca_sym.weights import Weighting, Weights

if TYPE_CHECKING:
    from sympy import Poly, Symbol

    from wpca_sym.spectrum.exact_groups import ExactGroups

MAX_DIGITS = 10_000
MAX_ORDER = 100
MAX_EXACT_GROUPS = 10_000


def noise_spectrum(
    model: Model, weights: Weights, *, digits: int | None = None, exact: bool = False
) -> "NoiseSpectrum":
    """The distribution of the eigenvalues of the weighted covariance, without the few that signals lift out.

    Args:
        model: one set of parameters. Its signal variance matters only for the optimal weights.
        weights: as for `fast.predict`.
        digits: answer with this many proven digits, in place of floats.
        exact: answer with exact SymPy numbers, or with formulas if the model or a point has symbols.

    >>> model = Model(samples_per_dimension=4, proportions=[1], noise_variances=[1], signal_variance=2)
    >>> law = noise_spectrum(model, "uniform")
    >>> print(law.edges, round(law.cdf(1), 6), law.moment(2))
    [0.25 2.25] 0.55339 1.25
    >>> noise_spectrum(model, "uniform", exact=True).pdf(1)
    sqrt(15)/(2*pi)
    """
    engines.check_precision(digits, exact)
    model, weighting = _one_set(model, weights)
    if exact:
        from wpca_sym.spectrum.in_symbols import exact_law

        return NoiseSpectrum(model, weighting, exact_law(_exact_groups(model, weighting)), exact)
    if digits is None:
        return NoiseSpectrum(model, weighting, FloatLaw(model, weighting), exact)
    from wpca_sym._algebra.balls import bits_for
    from wpca_sym.spectrum.in_balls import BallLaw

    digits = read_whole(digits, "digits", 1, MAX_DIGITS)
    for name in PARAMETERS:
        refuse_symbols(getattr(model, name), name)
    law = BallLaw(_exact_groups(model, weighting), bits_for(digits))
    return NoiseSpectrum(model, weighting, law, exact).showing(digits)


@dataclass(frozen=True, repr=False, eq=False)
class NoiseSpectrum(Result):
    """The limit of the noise's eigenvalues, with methods named as in `scipy.stats`. They take arrays.

    It has a mass at 0 if the noisy samples are fewer than the dimensions, and a bulk of one or more pieces.
    """

    _model: Model
    _weighting: Weighting
    _law: Any
    _is_exact: bool

    @property
    def edges(self) -> NDArray:
        """Where each piece of the bulk starts and ends, in one ascending array. The last is the bulk edge."""
        return self._law.edges

    @property
    def masses(self) -> NDArray:
        """The share of the eigenvalues in each piece."""
        return self._law.masses

    @property
    def mass_at_zero(self) -> Any:
        """The share of the eigenvalues that are 0."""
        return self._law.mass_at_zero

    @property
    def splits(self) -> bool:
        """Whether the bulk has a gap. With digits or exact numbers the answer is proved."""
        return len(self.masses) > 1

    def pdf(self, z: Numbers) -> Any:
        """The density of the bulk, which leaves out the mass at 0."""
        return self._at(self._law.pdf, self._read(z, "z", float))

    def cdf(self, z: Numbers) -> Any:
        """The share of the eigenvalues up to z, with the mass at 0."""
        return self._at(self._law.cdf, self._read(z, "z", float))

    def ppf(self, q: Numbers) -> Any:
        """The least eigenvalue at which `cdf` reaches q."""
        return self._at(self._law.ppf, _shares(self._read(q, "q", float), "q"))

    def sf(self, z: Numbers) -> Any:
        """The share of the eigenvalues above z, in floats."""
        return 1 - self._at(self._in_floats.cdf, float_points(z, "z", float))

    def isf(self, q: Numbers) -> Any:
        """The least eigenvalue at which `sf` falls to q, in floats."""
        return self._at(self._in_floats.ppf, 1 - _shares(float_points(q, "q", float), "q"))

    def interval(self, confidence: Numbers) -> tuple[Any, Any]:
        """The quantiles around the median that hold this share of the eigenvalues, in floats."""
        share = _shares(float_points(confidence, "confidence", float), "confidence")
        return self.isf((1 + share) / 2), self.isf((1 - share) / 2)

    def median(self) -> Any:
        """The quantile at one half."""
        return self.ppf(0.5)

    def mean(self) -> Any:
        """The mean of the eigenvalues, Σ p w v."""
        return self.moment(1)

    def var(self) -> Any:
        """The variance of the eigenvalues, Σ p (w v)²/c."""
        return self._law.var()

    def std(self) -> Any:
        """The standard deviation of the eigenvalues."""
        return self._law.std()

    def rvs(
        self,
        size: int | tuple[int, ...] | None = None,
        random_state: "int | np.random.Generator | np.random.RandomState | None" = None,
    ) -> Any:
        """Independent draws, in floats. The eigenvalues of one data set are spread more evenly than these."""
        from scipy.stats import uniform

        return self._at(self._in_floats.ppf, np.asarray(uniform.rvs(size=size, random_state=random_state)))

    def expect(
        self,
        func: Callable[[float], float] | None = None,
        lb: float | None = None,
        ub: float | None = None,
        conditional: bool = False,
        **options: float,
    ) -> float:
        """The mean of a real function of the eigenvalues, with the mass at 0, in floats.

        Args:
            func: takes one eigenvalue. The default gives the mean.
            lb, ub: count only the eigenvalues from lb to ub, both included.
            conditional: divide by the share of those eigenvalues.
            options: `epsabs`, `epsrel` and `limit`, for `scipy.integrate.quad`.
        """
        from wpca_sym.spectrum.expectation import expect

        if unknown := options.keys() - {"epsabs", "epsrel", "limit"}:
            raise TypeError(f"{min(unknown)}: the options of expect are epsabs, epsrel and limit")
        lb = -np.inf if lb is None else float_points(lb, "lb", float).item()
        ub = np.inf if ub is None else float_points(ub, "ub", float).item()
        if lb > ub:
            raise ValueError(f"lb: {lb} is above ub, {ub}")
        total, share = expect(self._in_floats, float if func is None else func, lb, ub, **options)
        if conditional and not share:
            raise ValueError(f"no eigenvalues lie from {lb} to {ub}, so they have no conditional mean")
        return total / share if conditional else total

    def stieltjes(self, z: Numbers) -> Any:
        """The mean of 1/(eigenvalue − z), for complex z. For real z it is the limit from above."""
        return self._at(self._law.stieltjes, self._read(z, "z", complex))

    def moment(self, order: int) -> Any:
        """The mean of this power of the eigenvalues."""
        return self._law.moment(read_whole(order, "order", 0, MAX_ORDER))

    def polynomial(self, x: "Symbol | None" = None, z: "Symbol | None" = None) -> "Poly":
        """The exact polynomial in x and z that vanishes where −c/x is the Stieltjes transform at z."""
        from sympy import Symbol

        x, z = Symbol("x") if x is None else x, Symbol("z") if z is None else z
        if not (isinstance(x, Symbol) and isinstance(z, Symbol)) or x == z:
            raise TypeError("x and z must be two different SymPy symbols")
        return _exact_groups(self._model, self._weighting).polynomial(x, z)

    def as_dict(self) -> dict[str, Any]:
        """The mass at 0, and the edges and masses of the pieces unless they have no closed form."""
        if self._is_exact and not self._law.has_edges:
            return {"mass_at_zero": self.mass_at_zero}
        return {"mass_at_zero": self.mass_at_zero, "edges": self.edges, "masses": self.masses}

    @cached_property
    def _in_floats(self) -> FloatLaw:
        return self._law if isinstance(self._law, FloatLaw) else FloatLaw(self._model, self._weighting)

    def _read(self, values: Numbers, name: str, kind: type) -> NDArray:
        if isinstance(self._law, FloatLaw):
            return float_points(values, name, kind)
        return exact_points(values, name, kind, symbols=self._is_exact)

    def _at(self, method: Callable, points: NDArray) -> Any:
        if points.dtype == object:
            return np.frompyfunc(method, 1, 1)(points)
        values = method(points.ravel()).reshape(points.shape)
        return values if values.ndim else values.item()


def _shares(shares: NDArray, name: str) -> NDArray:
    if shares.dtype == object:
        is_outside = np.vectorize(lambda q: not (is_symbolic(q) or 0 <= q <= 1), otypes=[bool])(shares)
    else:
        is_outside = (shares < 0) | (shares > 1)
    if is_outside.any():
        index = first_index(is_outside)
        raise ValueError(f"{locate(name, index)}: {describe(shares[index])} is not a share from 0 to 1")
    return shares


def _one_set(model: Model, weights: Weights) -> tuple[Model, Weighting]:
    """Components share their noise, so their signal variances are no batch unless the weights follow them."""
    model, weighting, _ = engines.read(model, weights)
    if np.ndim(model.signal_variance) == 1:
        if weighting.follows_signal and len(model.signal_variance) != 1:
            raise ValueError("signal_variance: each has its own optimal weights and spectrum, so give one")
        model = model.replace(signal_variance=model.signal_variance[0] if weighting.follows_signal else 1)
    if shape := engines.read(model, weighting)[2]:
        raise ValueError(f"this takes one set of parameters, not a batch of shape {shape}")
    return model, weighting


def _exact_groups(model: Model, weighting: Weighting) -> "ExactGroups":
    from wpca_sym.spectrum.exact_groups import ExactGroups

    if model.groups > MAX_EXACT_GROUPS:
        raise ValueError(
            f"digits, exact results and polynomials take at most {MAX_EXACT_GROUPS:,} groups, "
            f"not {model.groups:,}; floats take any number"
        )
    return ExactGroups(single_case(model, weighting))
