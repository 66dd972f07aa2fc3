"""`wpca-sym predict`."""

import math
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wpca_sym.cli import options
from wpca_sym.cli.output import as_document, print_json, print_table, printable

if TYPE_CHECKING:
    from wpca_sym.model import Model

_WIDEST_CELL = 20
_QUANTILES = {"5%": 0.05, "25%": 0.25, "50%": 0.5, "75%": 0.75, "95%": 0.95}
_ERROR_BARS = {
    "component_recovery": "mean recovery",
    "component_recovery_std": "std",
    "5%": "5%",
    "95%": "95%",
    "eigenvalue": "eigenvalue",
    "eigenvalue_std": "its std",
}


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
    digits: options.Digits = None,
    exact: options.Exact = False,
    as_json: options.AsJson = False,
) -> None:
    """Predict how well weighted PCA recovers each component."""
    from wpca_sym import engines

    shown = options.shown_digits(digits, exact, as_json)
    model = options.parse_model(samples_per_dimension, proportions, noise_variances, signal_variance)

    # Everything is worked out before anything is printed, so that an error leaves no half answer.
    components = []
    for text, signal in zip(options.parse_list(signal_variance), model.signal_variance, strict=True):
        component = model.replace(signal_variance=signal)
        predictions = {
            name: engines.predict(component, weighting, digits=None if exact else shown, exact=exact)
            for name, weighting in options.compared_weightings(weights).items()
        }
        components.append({"signal_variance": text, "predictions": predictions})
    document = as_document(components, digits=shown, numbers=as_json and digits is None)
    if dimension is not None:
        question = {"dimension": dimension, "distribution": options.parse_name(distribution)}
        at_size = {
            name: _at_size(model, weighting, as_json, **question, digits=digits, exact=exact)
            for name, weighting in options.compared_weightings(weights).items()
        }
        for place, entry in enumerate(document):
            entry["at_dimension"] = {name: rows[place] for name, rows in at_size.items()}

    if as_json:
        print_json({"components": document})
        return
    for number, entry in enumerate(document, start=1):
        if number > 1:
            print()
        print(f"Component {number}: signal variance {printable(entry['signal_variance'])}\n")
        _print_component(entry["predictions"])
        if dimension is not None:
            print(f"\nFrom one data set to the next, at dimension {dimension:,}:\n")
            _print_error_bars(entry["at_dimension"])


def _at_size(model: "Model", weights: Any, as_json: bool, **question: Any) -> list[dict[str, Any]]:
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


def _rounded(row: dict[str, Any]) -> dict[str, Any]:
    """Each float down to the third digit of its standard deviation."""

    def shown(name: str, value: float) -> str:
        deviation = row["eigenvalue_std" if name.startswith("eigenvalue") else "component_recovery_std"]
        if not (value and deviation and isinstance(deviation, float)):
            return f"{value:.4g}"
        orders = math.floor(math.log10(value)) - math.floor(math.log10(deviation))
        return f"{value:#.{max(3 + orders, 2)}g}".removesuffix(".")

    return {name: shown(name, value) if isinstance(value, float) else value for name, value in row.items()}


def _print_error_bars(rows: dict[str, dict[str, Any]]) -> None:
    if answered := {name: row for name, row in rows.items() if "refused" not in row}:
        _print_rows(answered, _ERROR_BARS)
    for name, row in rows.items():
        if "refused" in row:
            print(f"No figures for {printable(name)}, as {row['refused']}.")
        elif row["simulated"]:
            print(f"Simulated {row['trials']:,} times, as the formulas do not hold: {printable(name)}.")


def _print_rows(rows: dict[str, dict[str, Any]], titles: dict[str, str]) -> None:
    if all(len(row[field]) <= _WIDEST_CELL for row in rows.values() for field in titles):
        print_table(
            ["weighting", *titles.values()],
            [[name, *(row[field] for field in titles)] for name, row in rows.items()],
        )
        print()
    else:
        for name, row in rows.items():
            print(name, *(f"  {title:<16}{row[field]}" for field, title in titles.items()), "", sep="\n")


def _print_component(rows: dict[str, dict[str, Any]]) -> None:
    from wpca_sym.results import OUTPUTS

    shown = sorted(OUTPUTS, key=lambda name: not OUTPUTS[name].has_threshold)
    _print_rows(rows, {name: name.removeprefix("component_").replace("_", " ") for name in shown})
    if hidden := [name for name, row in rows.items() if not row["above_threshold"]]:
        print(f"Not above the threshold, so nothing is recovered: {', '.join(hidden)}")
    name = "optimal" if "optimal" in rows else next(iter(rows))
    if name[0].isalpha():  # any other row is named by its weights
        print(f"{name.replace('_', '-').capitalize()} weights: {', '.join(rows[name]['weights'])}")
