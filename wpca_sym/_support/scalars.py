"""Read one non-negative number from whatever the user holds. Text is parsed, never evaluated.

The result is a float, a Fraction, or a SymPy expression that is not rational. Floats stay floats,
because the engines read them differently. Errors say what is wrong, and callers add where.
"""

import math
import re
import sys
from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from numbers import Complex, Rational
from typing import TYPE_CHECKING, Any, SupportsFloat, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from gmpy2 import mpfr
    from mpmath import mpf
    from sympy import Expr

Scalar: TypeAlias = SupportsFloat | str
"""An int, a float, a Fraction, a Decimal, text such as "1/5", or a NumPy, mpmath, gmpy2 or SymPy number."""
Exact: TypeAlias = "Fraction | Expr"
"""A number without rounding: a Fraction if it is rational, and else a SymPy constant or formula."""

MAX_EXPONENT = 10_000
"""Non-zero inputs lie between 1e-10000 and 1e+10000."""
MAX_INPUT_DIGITS = 100_000

_MAX_BINARY_EXPONENT = math.ceil((MAX_EXPONENT + 1) * math.log2(10))
_MAX_INPUT_BITS = math.ceil(MAX_INPUT_DIGITS * math.log2(10)) + _MAX_BINARY_EXPONENT
_DECIMAL = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE](?P<exponent>[+-]?\d+))?", re.ASCII)
_OUT_OF_RANGE = f"is outside the supported range, 1e-{MAX_EXPONENT} to 1e+{MAX_EXPONENT}"
SYMBOLIC = "is symbolic, and only wpca_sym.exact takes symbols"
_TOO_LONG = f"has more than {MAX_INPUT_DIGITS:,} digits"


def read_scalar(value: object) -> Any:
    number = _convert(value)
    if isinstance(number, Fraction):
        _check_size(number)
    elif isinstance(number, float | np.floating) and not np.isfinite(number):
        raise ValueError("is not finite")
    if not is_symbolic(number) and number < 0:
        raise ValueError("is negative")
    return number


def read_whole(value: object, name: str, least: int, most: float = math.inf) -> int:
    """A count or a seed, which may be written as 1e6."""
    with suppress(TypeError, ValueError):
        number = value if type(value) is int else as_exact(read_scalar(value))
        if not isinstance(value, bool) and number % 1 == 0 and least <= number <= most:
            return int(number)
    top = "up" if most == math.inf else f"to the limit of {most:{',' if most < 1e9 else '.0e'}}"
    raise ValueError(f"{name}: {describe(value)} is not a whole number from {least} {top}")


def read_choice(
    value: object, name: str, choices: Collection[str], complaint: str = "is not one of {}"
) -> str:
    """One of some names, which the complaint lists."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name}: {describe(value)} {complaint.format(', '.join(choices))}")
    return value


def is_symbolic(number: object) -> bool:
    return bool(getattr(number, "free_symbols", False))


def as_exact(number: Any) -> Any:
    """A float as the decimal it prints as, so that 0.1 is 1/10. Other numbers are exact already."""
    return Fraction(Decimal(str(number))) if isinstance(number, float | np.floating) else number


def as_rational(number: SupportsFloat) -> Fraction:
    """Like `as_exact`, but a constant such as √2 is rounded to a float first."""
    return number if isinstance(number, Fraction) else as_exact(float(number))


def as_float(number: Any) -> float:
    """The nearest float64, provided that it keeps the number's size."""
    if is_symbolic(number):
        raise TypeError(SYMBOLIC)
    try:
        # SymPy's own float() carries no guard digits.
        rounded = float(number.evalf(40) if hasattr(number, "evalf") else number)
    except OverflowError:
        rounded = math.inf
    if rounded == math.inf or (rounded == 0 and number != 0):
        raise ValueError("is outside the range of float64; wpca_sym.precise takes it")
    return rounded


def describe(value: object) -> str:
    """A short form of any input, for messages."""
    if isinstance(value, Rational) and max(abs(int(value.numerator)), int(value.denominator)) > 10**40:
        import mpmath

        return mpmath.nstr(mpmath.fdiv(int(value.numerator), int(value.denominator), prec=64), 15)
    text = repr(str(value)) if isinstance(value, str) else str(value)
    return text if len(text) <= 60 else f"{text[:40]}...{text[-15:]}"


def _convert(value: Any) -> Any:
    if isinstance(value, float):
        return float(value)
    if isinstance(value, np.floating):
        return value
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return _convert(value[()])
    if isinstance(value, str):
        return _from_text(value)
    if isinstance(value, Decimal):
        return _from_text(str(value))
    if isinstance(value, np.bool_):
        return Fraction(bool(value))
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if "sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Expr):
        return _from_sympy(value)
    if hasattr(value, "mid"):
        raise TypeError("is an interval, not one number; give its midpoint as a float or a fraction")
    if hasattr(value, "man_exp"):
        return _from_mpmath(value)
    if hasattr(value, "as_mantissa_exp"):
        return _from_gmpy(value)
    if isinstance(value, Complex) and value.imag != 0:
        raise TypeError("is complex")
    raise TypeError(f"is a {type(value).__name__}, not a real number")


def _from_text(text: str) -> Fraction:
    if len(text) > MAX_INPUT_DIGITS:
        raise ValueError(_TOO_LONG)
    numerator, slash, denominator = text.partition("/")
    divisor = _from_decimal_text(denominator) if slash else 1
    if divisor == 0:
        raise ValueError("divides by zero")
    return _from_decimal_text(numerator) / divisor


def _from_decimal_text(text: str) -> Fraction:
    match = _DECIMAL.fullmatch(text.strip())
    if match is None:
        raise ValueError("is not a finite decimal or fraction, such as 0.2, 1e-3 or 1/5")
    # Check before converting: the fraction for 1e999999999 would take minutes to build.
    if abs(float(match["exponent"] or 0)) > MAX_EXPONENT + MAX_INPUT_DIGITS:
        raise ValueError(_OUT_OF_RANGE)
    return Fraction(Decimal(match[0]))


def _from_mpmath(value: "mpf") -> Fraction:
    import mpmath

    if not mpmath.isfinite(value):
        raise ValueError("is not finite")
    if value and abs(mpmath.mag(value)) > _MAX_BINARY_EXPONENT:
        raise ValueError(_OUT_OF_RANGE)
    mantissa, exponent = value.man_exp
    magnitude = abs(int(mantissa)) * Fraction(2) ** int(exponent)
    return -magnitude if value < 0 else magnitude


def _from_gmpy(value: "mpfr") -> Fraction:
    import mpmath

    if not value.is_finite():
        raise ValueError("is not finite")
    return _from_mpmath(mpmath.mpf(tuple(map(int, value.as_mantissa_exp())), prec=value.precision))


def _from_sympy(value: "Expr") -> "float | Exact":
    import mpmath
    import sympy

    if value.has(sympy.nan, sympy.oo, -sympy.oo, sympy.zoo):
        raise ValueError("is not finite")
    if value.is_Float:
        binary = _from_mpmath(mpmath.mpmathify(value))
        return float(binary) if float(value) == binary else binary
    if floats := value.atoms(sympy.Float):
        value = value.xreplace({number: sympy.Rational(as_exact(_from_sympy(number))) for number in floats})
    if value.is_Rational:
        return _convert(value)
    if is_symbolic(value):
        if value.is_negative or value.is_real is False:
            raise ValueError("is negative or complex")
        return value
    return _checked_constant(value)


def _checked_constant(value: "Expr") -> Exact:
    estimate = value.evalf(20)
    if not estimate.is_comparable and value.equals(0):
        return Fraction(0)
    if not estimate.is_Number:
        raise TypeError("is not a real number")
    _convert(estimate)  # refuses a size beyond the limits
    return value


def _check_size(number: Fraction) -> None:
    numerator_bits, denominator_bits = number.numerator.bit_length(), number.denominator.bit_length()
    if abs(numerator_bits - denominator_bits) > _MAX_BINARY_EXPONENT:
        raise ValueError(_OUT_OF_RANGE)
    if max(numerator_bits, denominator_bits) > _MAX_INPUT_BITS:
        raise ValueError(_TOO_LONG)
