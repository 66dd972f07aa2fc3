"""An independent reference: bisection on the definitions, in x, with many spare digits.

It imports nothing from the package. It takes B′ and the score recovery by other routes than the engines.
"""

import math
from fractions import Fraction

import gmpy2
import mpmath


def named_weights(name, proportions, variances, signal):
    present = [v for p, v in zip(proportions, variances, strict=True) if p]
    if name == "uniform":
        raw = [Fraction(1)] * len(variances)
    elif name == "cleanest" or min(present) == 0:
        raw = [Fraction(bool(p) and v == min(present)) for p, v in zip(proportions, variances, strict=True)]
    elif name == "inverse_variance":
        raw = [1 / v if v else Fraction(0) for v in variances]
    else:
        raw = [1 / (v * (signal + v)) if v else Fraction(0) for v in variances]
    total = sum(p * w for p, w in zip(proportions, raw, strict=True))
    return [w / total for w in raw]


def predict(c, proportions, variances, signal, weights, digits=40):
    """The outputs as mpmath numbers. Inputs are Fractions, or floats that mean their binary values.

    A case in which A(β) is lost in the rounding counts as a tie.
    """
    c, signal = Fraction(c), Fraction(signal)
    proportions, variances = list(map(Fraction, proportions)), list(map(Fraction, variances))
    given = [*variances, signal] if isinstance(weights, str) else list(map(Fraction, weights))
    if isinstance(weights, str):
        weights = named_weights(weights, proportions, variances, signal)
    groups = [(p, v, Fraction(w)) for p, v, w in zip(proportions, variances, weights, strict=True) if p and w]
    lengths = [
        max(x.numerator.bit_length() + x.denominator.bit_length() for x in column)
        for column in [[c], [signal], proportions, variances, given]
    ]
    bits = math.ceil(digits * 3.33) + 2 * sum(lengths) + 100
    with gmpy2.context(precision=bits):
        outputs = _solve(c, signal, groups, bits)
        return {
            name: value if isinstance(value, bool) else _as_mpf(value, bits)
            for name, value in outputs.items()
        }


def _solve(c, signal, groups, bits):
    def real(fraction):
        return gmpy2.mpfr(gmpy2.mpq(fraction.numerator, fraction.denominator))

    groups = [(real(p), real(w), real(w * v)) for p, v, w in groups]
    c, signal, zero = real(c), real(signal), gmpy2.mpfr(0)
    top = max(a for _, _, a in groups)
    total_weight = sum(p * w for p, w, _ in groups)

    def A(x):
        return 1 - c * sum(p * (a / (x - a)) ** 2 for p, _, a in groups)

    def B(x):
        return 1 - c * signal * sum(p * w / (x - a) for p, w, a in groups)

    def xC(x):
        return x + c * sum(p * a * x / (x - a) for p, _, a in groups)

    def root(function, reach):
        low, high = top, top + 2 * reach
        while low < (middle := (low + high) / 2) < high:
            low, high = (middle, high) if function(middle) < 0 else (low, middle)
        return high

    alpha = root(A, top * gmpy2.sqrt(c)) if top else zero
    beta = root(B, c * signal * total_weight) if signal else top
    above = bool(signal) and beta - alpha > beta * gmpy2.exp2(20 - bits)
    component = score = zero
    if above:
        slope = gmpy2.mpc(B(gmpy2.mpc(beta, beta * gmpy2.exp2(-2 * bits)))).imag / (
            beta * gmpy2.exp2(-2 * bits)
        )
        component = A(beta) / (beta * slope)
        score = component * beta**2 / (c * signal * total_weight * xC(beta))
    largest = beta if above else alpha
    return {
        "alpha": alpha,
        "beta": beta,
        "component_recovery": component,
        "score_recovery": score,
        "eigenvalue": xC(largest) / c if largest else zero,
        "above_threshold": above,
    }


def _as_mpf(number, bits):
    mantissa, exponent = number.as_mantissa_exp()
    return mpmath.mpf((int(mantissa), int(exponent)), prec=bits)
