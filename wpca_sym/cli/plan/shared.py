"""What the planning commands share."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from wpca_sym.cli import options
from wpca_sym.cli.output import table

if TYPE_CHECKING:
    from wpca_sym.model import Model

Signal = Annotated[str, Option(metavar="NUMBER", help="The component's variance.")]
Dimension = Annotated[int | None, options.count_option("Also answer in whole samples, for this dimension.")]
_LARGEST_COUNT = 10**15  # beyond it, a float does not know the last digits
TARGET_HELP = "The component recovery wanted, from 0 to 1."


def one_model(
    samples_per_dimension: str, proportions: str, noise_variances: str, signal_variance: str
) -> "Model":
    model = options.parse_model(samples_per_dimension, proportions, noise_variances, signal_variance)
    if model.shape != (1,):
        raise ValueError(
            "--signal-variance takes one number here: plan for the weakest component that you need"
        )
    return model.replace(signal_variance=model.signal_variance[0])


def amounts(header: list[str], rows: Sequence[Sequence[str | float | None]]) -> list[str]:
    """A table, without the columns that have no values."""

    def cell(value: str | float | None) -> str:
        if isinstance(value, float) or (isinstance(value, int) and value > _LARGEST_COUNT):
            return f"{value:.6g}" if value < math.inf else "unreachable"
        return f"{value:,}" if isinstance(value, int) else value or ""

    kept = [column for column in range(len(header)) if any(row[column] is not None for row in rows)]
    return table(
        [header[column] for column in kept], [[cell(row[column]) for column in kept] for row in rows]
    )
