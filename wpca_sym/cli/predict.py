"""`wpca-sym predict`."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option
from typer.models import OptionInfo

from wpca_sym.cli import options
from wpca_sym.cli.output import Record, as_document, by_weighting, respond

if TYPE_CHECKING:
    from wpca_sym.model import Model

_QUANTILES = {"5%": 0.05, "25%": 0.25, "50%": 0.5, "75%": 0.75, "95%": 0.95}
_ERROR_BARS = {
    "component_recovery": "mean recovery",
    "component_recovery_std": "std",
    "5%": "5%",
    "95%": "95%",
    "eigenvalue": "eigenvalue",
    "eigenvalue_std": "its std",
}


def _list(help_text: str) -> OptionInfo:
    return Option(metavar="LIST", help=help_text)


def predict(
    samples_per_dimension: options.SamplesPerDimension,
    proportions: options.Proportions,
    noise_variances: options.NoiseVariances,
    signal_variance: options.SignalVariance,
    weights: options.ComparedWeights = None,
    dimension: Annotated[
        int | None, options.count_option("Also give error bars, for this dimension.")
    ] = None,
    distribution: Annotated[
        str, Option(metavar="NAME", help="gaussian or complex_gaussian, for those error bars.")
    ] = "gaussian",
    column_variances: Annotated[
        str | None, _list("A factor on the noise variance for each column, or each group of columns.")
    ] = None,
    column_proportions: Annotated[
        str | None, _list("Each such group's share of the columns. By default they are equal.")
    ] = None,
    column_shares: Annotated[
        str | None, _list("Each such group's share of the component. By default, its proportion.")
    ] = None,
    whiten: Annotated[bool, Option("--whiten", help="Scale the columns to equal noise for the fit.")] = False,
    signal_gains: Annotated[str | None, _list("A factor on the signal variance for each group.")] = None,
    observed: Annotated[str | None, _list("The share of the cells that are seen, in each group.")] = None,
    digits: options.Digits = None,
    exact: options.Exact = False,
    as_json: options.AsJson = False,
) -> None:
    """Predict how well weighted PCA recovers each component.

    Any number of the model or the weights may be a range, such as 3..5. That gives proven bounds.
    """
    numbers = samples_per_dimension, proportions, noise_variances, signal_variance
    lists = {
        "column_variances": column_variances,
        "column_proportions": column_proportions,
        "column_shares": column_shares,
        "signal_gains": signal_gains,
        "observed": observed,
    }
    extension = {name: text for name, text in lists.items() if text is not None}
    has_ranges = any(".." in text for text in (*numbers, *(weights or ()), *extension.values()))
    if whiten and column_variances is None:
        raise ValueError("--whiten needs --column-variances")
    if extension:
        if has_ranges or dimension is not None:
            option = next(iter(extension)).replace("_", "-")
            raise ValueError(f"with --{option}, neither ranges nor --dimension can be used in the command")
        from wpca_sym.cli import extended

        extended.predict(numbers, weights, extension, whiten, digits, exact, as_json)
        return
    if has_ranges:
        if exact or dimension is not None:
            raise ValueError("ranges give bounds on the limits, so they take neither --exact nor --dimension")
        from wpca_sym.cli import ranges

        ranges.predict(*numbers, weights, digits, as_json)
        return

    from wpca_sym import engines

    shown = options.shown_digits(digits, exact, as_json)
    model = options.parse_model(samples_per_dimension, proportions, noise_variances, signal_variance)

    weightings = options.compared_weightings(weights)
    components = []
    for text, signal in zip(options.parse_list(signal_variance), model.signal_variance, strict=True):
        component = model.replace(signal_variance=signal)
        predictions = {
            name: engines.predict(component, weighting, digits=None if exact else shown, exact=exact)
            for name, weighting in weightings.items()
        }
        components.append({"signal_variance": text, "predictions": predictions})
    document = as_document(components, digits=shown, numbers=as_json and digits is None)
    if dimension is not None:
        question = {"dimension": dimension, "distribution": options.parse_name(distribution)}
        at_size = {
            name: _at_size(model, weighting, as_json, **question, digits=digits, exact=exact)
            for name, weighting in weightings.items()
        }
        for place, entry in enumerate(document):
            entry["at_dimension"] = {name: rows[place] for name, rows in at_size.items()}
    respond(as_json, {"components": document}, _lines(document, dimension))


def _lines(components: list[Record], dimension: int | None) -> Iterator[str]:
    for number, entry in enumerate(components, start=1):
        if number > 1:
            yield ""
        yield from (f"Component {number}: signal variance {entry['signal_variance']}", "")
        yield from _limits(entry["predictions"])
        if dimension is not None:
            yield from ("", f"From one data set to the next, at dimension {dimension:,}:", "")
            yield from _error_bars(entry["at_dimension"])


def _at_size(model: "Model", weights: str | list[str], as_json: bool, **question: Any) -> list[Record]:
    """A row for each component. One weighting that is out of reach should not hide the others."""
    from wpca_sym import finite
    from wpca_sym.finite.simulated import CannotSimulate

    try:
        at = finite.predict(model, weights, **question)
    except CannotSimulate as reason:
        return [{"refused": str(reason)}] * len(model.signal_variance)
    columns = at.as_dict() | dict(zip(_QUANTILES, at.quantile(list(_QUANTILES.values())), strict=True))
    document = as_document(
        columns | {"simulated": at.simulated}, digits=question["digits"] or 17, numbers=False
    )
    rows = [dict(zip(document, row, strict=True)) for row in zip(*document.values(), strict=True)]
    return rows if as_json else list(map(_rounded, rows))


def _rounded(row: Record) -> Record:
    """Each float down to the third digit of its standard deviation."""

    def shown(name: str, value: float) -> str:
        deviation = row["eigenvalue_std" if name.startswith("eigenvalue") else "component_recovery_std"]
        if not (value and deviation and isinstance(deviation, float)):
            return f"{value:.4g}"
        orders = math.floor(math.log10(value)) - math.floor(math.log10(deviation))
        return f"{value:#.{max(3 + orders, 2)}g}".removesuffix(".")

    return {name: shown(name, value) if isinstance(value, float) else value for name, value in row.items()}


def _error_bars(rows: dict[str, Record]) -> Iterator[str]:
    if answered := {name: row for name, row in rows.items() if "refused" not in row}:
        yield from by_weighting(answered, _ERROR_BARS)
    for name, row in rows.items():
        if "refused" in row:
            yield f"No figures for {name}, as {row['refused']}."
        elif row["simulated"]:
            yield f"Simulated {row['trials']:,} times, as the formulas do not hold: {name}."


def _limits(rows: dict[str, Record]) -> Iterator[str]:
    from wpca_sym.results import OUTPUTS

    shown = sorted(OUTPUTS, key=lambda name: not OUTPUTS[name].has_threshold)
    titles = {name: name.removeprefix("component_").replace("_", " ") for name in shown}
    yield from by_weighting(rows, titles)
    if hidden := [name for name, row in rows.items() if not row["above_threshold"]]:
        yield f"Not above the threshold, so nothing is recovered: {', '.join(hidden)}"
    name = "optimal" if "optimal" in rows else next(iter(rows))
    if name[0].isalpha():  # any other row is named by its weights
        yield f"{name.replace('_', '-').capitalize()} weights: {', '.join(rows[name]['weights'])}"
