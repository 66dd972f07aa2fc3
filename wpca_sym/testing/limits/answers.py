"""What code for the limits gave, and how a Python function is asked for it."""

import inspect
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from wpca_sym.results import Prediction, Threshold
from wpca_sym.testing.harness.calls import Arguments, Fault, Function, call, read_fields, read_reals
from wpca_sym.testing.inputs.batches import Batch
from wpca_sym.testing.inputs.builders import Choices
from wpca_sym.testing.limits.reference import RESULTS, ByField

FIELDS = (*RESULTS, "weights")


@dataclass(frozen=True)
class Answers:
    """The results for a batch from one region. Every array has one entry for each case."""

    batch: Batch
    region: str
    got: ByField
    """With NaN for a missing result. Only `weights` has a column for each group."""
    returned: list[Collection[str]] | None = None
    """The fields in each of a function's results."""
    faults: dict[int, str] = field(default_factory=dict)
    """By row, why a call gave no usable result."""
    lines: NDArray[np.int64] | None = None

    def line(self, row: int) -> int | None:
        """Where a case stands in its file."""
        return None if self.lines is None else int(self.lines[row])

    def with_fields(self, names: Collection[str]) -> "Answers":
        """A field that any case has is due in every case."""
        shapes = {name: self.batch.weights.shape if name == "weights" else self.batch.rows for name in names}
        return replace(self, got={name: np.full(shape, np.nan) for name, shape in shapes.items()} | self.got)


def answer(function: Function, choices: Choices) -> Answers:
    batch, results, faults = choices.build(), [], {}
    for row in range(batch.rows):
        try:
            results.append(fields_for(function, batch, row))
        except Fault as fault:
            results.append({})
            faults[row] = str(fault)
    got = {}
    for name in set().union(*results):
        missing = np.full(batch.groups, np.nan) if name == "weights" else np.nan
        got[name] = np.array([result.get(name, missing) for result in results])
    return Answers(batch, choices.builder.region, got, [tuple(result) for result in results], faults)


def fields_for(function: Function, batch: Batch, row: int = 0) -> ByField:
    """What the function returns for one case, as floats."""
    result = call(function, arguments_for(function, batch, row))
    fields = result.as_dict() if isinstance(result, Prediction | Threshold) else result
    return {
        name: read_reals(value, name, (batch.groups,) if name == "weights" else ())
        for name, value in read_fields(fields, RESULTS, echoes=["weights"]).items()
    }


def arguments_for(function: Function, batch: Batch, row: int) -> Arguments:
    """Code for one weighting needs no `weights`, so it gets that keyword only if it names it."""
    arguments = batch.arguments(row)
    with suppress(ValueError):  # compiled functions may have no signature
        if batch.weighting is None or "weights" in inspect.signature(function).parameters:
            return arguments
    del arguments["weights"]
    return arguments
