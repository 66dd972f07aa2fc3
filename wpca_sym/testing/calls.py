"""Call a function under test, and read what it returns without trusting it."""

import traceback
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from wpca_sym._support.scalars import describe
from wpca_sym.results import Prediction
from wpca_sym.testing.batches import Batch
from wpca_sym.testing.judgement import FIELDS, Answers
from wpca_sym.testing.reference import RESULTS

Function = Callable[..., Any]


class Fault(Exception):
    """A call gave nothing to judge."""


def read_function(function: Any) -> Function:
    if not callable(function):
        raise TypeError(f"function: {describe(function)} cannot be called")
    return function


def call(function: Function, batch: Batch, row: int = 0) -> dict[str, Any]:
    """The fields that the function returns for one case, as floats."""
    try:
        result = function(**batch.arguments(row))
    except (Exception, SystemExit) as error:  # an exit with status 0 would look like a pass
        frames = traceback.extract_tb(error.__traceback__)[1:]
        place = f" (in {frames[0].name}, line {frames[0].lineno})" if frames else ""
        raise Fault(f"raised {type(error).__name__}: {error}{place}") from None
    fields = result.as_dict() if isinstance(result, Prediction) else result
    if not isinstance(fields, Mapping) or fields.keys() <= {"weights"}:  # the weights are only an echo
        raise Fault(f"returned {describe(result)}, not a mapping with any of {', '.join(RESULTS)}")
    return {name: _read_field(name, value, batch.groups) for name, value in fields.items()}


def answer(function: Function, batch: Batch, region: str) -> Answers:
    results, faults = [], {}
    for row in range(batch.rows):
        try:
            results.append(call(function, batch, row))
        except Fault as fault:
            results.append({})
            faults[row] = str(fault)
    got, skipped = {}, {}
    for name in set().union(*results):
        missing = np.full(batch.groups, np.nan) if name == "weights" else np.nan
        got[name] = np.array([result.get(name, missing) for result in results])
        skipped[name] = np.array([bool(result) and name not in result for result in results])
    return Answers(batch, region, got, skipped, faults)


def format_call(function: Function, arguments: Mapping[str, Any]) -> str:
    """Source code that repeats a call, given `import numpy as np`."""
    name = getattr(function, "__name__", "")
    lines = [
        f"    {key}=np.array({value.tolist()})," if isinstance(value, np.ndarray) else f"    {key}={value!r},"
        for key, value in arguments.items()
    ]
    return "\n".join([f"{name if name.isidentifier() else 'function'}(", *lines, ")"])


def _read_field(name: Any, value: Any, groups: int) -> Any:
    if name not in FIELDS:
        raise Fault(f"returned the unknown field {describe(name)}; the fields are {', '.join(FIELDS)}")
    if isinstance(value, float) and name != "weights":
        return value
    shape, wanted = (
        ((groups,), "one real number for each group") if name == "weights" else ((), "a real number")
    )
    try:
        array = np.asarray(value)
        if value is not None and array.dtype.kind not in "SU" and not np.any(np.imag(array)):
            return np.array(np.real(array), np.float64).reshape(shape)[()]
    except (TypeError, ValueError, OverflowError):
        pass
    raise Fault(f"returned {describe(value)} for {name}, which is not {wanted}")
