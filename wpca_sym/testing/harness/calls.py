"""Call a function under test, and read what it returns without trusting it."""

import math
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wpca_sym._support.scalars import describe

Function = Callable[..., object]
"""The code under test. It is called with keywords only."""
Arguments = dict[str, Any]
"""The keyword arguments of one call: numbers, arrays and names."""


class Fault(Exception):
    """A call gave nothing to judge."""


def check_callable(function: object) -> None:
    if not callable(function):
        raise TypeError(f"function: {describe(function)} cannot be called")


def call(function: Function, arguments: Arguments) -> object:
    try:
        return function(**arguments)
    except (Exception, SystemExit) as error:  # an exit with status 0 would look like a pass
        frames = traceback.extract_tb(error.__traceback__)[1:]
        place = f" (in {frames[0].name}, line {frames[0].lineno})" if frames else ""
        raise Fault(f"raised {type(error).__name__}: {error}{place}") from None


def read_fields(result: object, known: Sequence[str], echoes: Sequence[str] = ()) -> Mapping[str, object]:
    """A mapping with at least one known result. Echoes of the inputs may come with it."""
    if not isinstance(result, Mapping) or result.keys() <= set(echoes):
        raise Fault(f"returned {describe(result)}, not a mapping with any of {', '.join(known)}")
    for name in result:
        if name not in known and name not in echoes:
            listed = ", ".join([*known, *echoes])
            raise Fault(f"returned the unknown field {describe(name)}; the fields are {listed}")
    return result


def read_reals(value: object, name: str, shape: tuple[int, ...] = ()) -> NDArray[np.float64]:
    """Any kind of real number, or a vector of them, as floats."""
    if isinstance(value, float) and not shape:
        return value  # type: ignore[return-value]
    try:
        array = np.asarray(value)
        if value is not None and array.dtype.kind not in "SU" and not np.any(np.imag(array)):
            return np.array(np.real(array), np.float64).reshape(shape)[()]
    except (TypeError, ValueError, OverflowError):
        pass
    wanted = f"{shape[0]} real numbers" if shape not in ((), (1,)) else "a real number"
    raise Fault(f"returned {describe(value)} for {name}, which is not {wanted}")


def read_finite(result: Mapping[str, object], known: Sequence[str], due: list[str]) -> dict[str, float]:
    """The known fields as finite floats. They must be those in `due`, which the first call fills in."""
    numbers = {name: float(read_reals(result[name], name)) for name in known if name in result}
    if not due:
        due += numbers
    if list(numbers) != due:
        both = f"{' and '.join(numbers)}, but earlier {' and '.join(due)}"
        raise Fault(f"returned {both}; no field may be left out in some cases")
    for name, number in numbers.items():
        if not math.isfinite(number):
            raise Fault(f"returned {number} for {name}")
    return numbers


def format_call(function: Function, arguments: Arguments) -> str:
    """Source code that repeats a call, given `import numpy as np`."""
    lines = [f"    {key}={_source(value)}," for key, value in arguments.items()]
    return "\n".join([f"{_name(function, 'function')}(", *lines, ")"])


def _name(function: object, default: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else default


def _source(value: object) -> str:
    if isinstance(value, np.random.Generator):
        return "np.random.default_rng()"
    if callable(value):
        return _name(value, "weighting")
    if isinstance(value, np.float32):
        return f"np.float32({value!s})"
    if not isinstance(value, np.ndarray):
        return repr(value)

    entries = _listed(value)
    if value.ndim == 2:
        rows = "".join(f"        {_listed(row)},\n" for row in value)
        entries = f"[\n{rows}    ]"
    dtype = f", dtype=np.{value.dtype}" if value.dtype in (np.float32, np.complex64) else ""
    return f"np.array({entries}{dtype})"


def _listed(row: Iterable[object]) -> str:
    return f"[{', '.join(map(str, row))}]"
