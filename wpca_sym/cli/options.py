"""The options that several commands share, and their parsing. The library validates the values."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option
from typer.models import OptionInfo

if TYPE_CHECKING:
    from wpca_sym._support.scalars import Scalar
    from wpca_sym.model import Model

SamplesPerDimension = Annotated[str, Option(metavar="NUMBER", help="Samples divided by dimensions, n/d.")]
Proportions = Annotated[str, Option(metavar="LIST", help="Each group's share of the samples, as in 1/5,4/5.")]
NoiseVariances = Annotated[str, Option(metavar="LIST", help="Each group's noise variance, as in 1,4.")]
SignalVariance = Annotated[str, Option(metavar="LIST", help="Each component's variance, as in 25,16.")]
WEIGHTS_HELP = "uniform, inverse_variance, optimal, cleanest, or one weight for each group."
Weights = Annotated[str, Option(metavar="NAME|LIST", help=WEIGHTS_HELP)]
ComparedWeights = Annotated[
    list[str] | None,
    Option(metavar="NAME|LIST", help=f"{WEIGHTS_HELP} Repeat it to compare. By default all four are."),
]
Seed = Annotated[int, Option(metavar="INTEGER", help="The same seed gives the same results.")]
Exact = Annotated[bool, Option("--exact", help="Give fractions, square roots or polynomial roots.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def count_option(help_text: str) -> OptionInfo:
    """An option for a whole number, which may be written as 1e6."""
    return Option(metavar="COUNT", parser=_parse_count, help=help_text)


def _parse_count(text: str | int) -> int:
    from wpca_sym._support.scalars import describe, read_scalar

    with suppress(ValueError):
        if (number := read_scalar(str(text))).denominator == 1:
            return int(number)
    raise BadParameter(f"{describe(text)} is not a whole number, such as 1000 or 1e6")


Digits = Annotated[int | None, count_option("Proven significant digits. In JSON they come as strings.")]


def parse_list(text: str, entry: Callable[[str], object] = str) -> list[Any]:
    """Split at commas. Entries stay text unless `entry` converts them, so that 0.1 is exactly 1/10."""
    return [entry(part.strip()) for part in text.strip().removeprefix("[").removesuffix("]").split(",")]


def parse_name(text: str) -> str:
    """A name may be typed in any letter case, and with - or _."""
    return text.strip().lower().replace("-", "_")


def parse_weights(text: str, entry: Callable[[str], object] = str) -> str | list[Any]:
    """A lone word names a weighting. Anything else is a list."""
    return parse_name(text) if re.fullmatch(r"[A-Za-z][A-Za-z_-]*", text.strip()) else parse_list(text, entry)


def compared_weightings(texts: list[str] | None) -> dict[str, str | list[str]]:
    """The weightings to show, by the name of their row. Several lists of weights are named by their text."""
    from wpca_sym.weights import WEIGHTINGS

    weightings = [parse_weights(text) for text in texts or WEIGHTINGS]
    several = sum(isinstance(weights, list) for weights in weightings) > 1

    def name(weights: str | list[str]) -> str:
        if isinstance(weights, str):
            return weights
        return ",".join(weights) if several else "given"

    return {name(weights): weights for weights in weightings}


def shown_digits(digits: int | None, exact: bool, as_json: bool) -> int:
    if exact and digits is not None:
        raise ValueError("--exact gives no decimals, so it cannot be used with --digits")
    if digits is not None:
        return digits
    return 17 if as_json else 6


def parse_model(
    samples_per_dimension: str,
    proportions: str,
    noise_variances: str,
    signal_variance: str,
    entry: Callable[[str], "Scalar"] = str,
) -> "Model":
    """The model of the four shared options. Its batch axis runs over the components."""
    from wpca_sym.model import Model

    return Model(
        samples_per_dimension=entry(samples_per_dimension.strip()),
        proportions=parse_list(proportions, entry),
        noise_variances=parse_list(noise_variances, entry),
        signal_variance=parse_list(signal_variance, entry),
    )
