"""`wpca-sym predict`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wpca_sym.cli import options
from wpca_sym.cli.output import print_json, print_table, printable

if TYPE_CHECKING:
    from wpca_sym.results import Prediction

_TABLE_DIGITS, _JSON_DIGITS = 6, 17
_WIDEST_CELL = 20
_COLUMNS = {
    "component_recovery": "recovery",
    "score_recovery": "score recovery",
    "eigenvalue": "eigenvalue",
    "alpha": "alpha",
    "beta": "beta",
}


def predict(
    samples_per_dimension: options.SamplesPerDimension,
    proportions: options.Proportions,
    noise_variances: options.NoiseVariances,
    signal_variance: options.SignalVariance,
    weights: Annotated[
        str | None,
        Option(metavar="NAME|LIST", help=f"{options.WEIGHTS_HELP} By default all four are compared."),
    ] = None,
    digits: Annotated[
        int | None, Option(metavar="N", help="Proven significant digits. In JSON they come as strings.")
    ] = None,
    exact: Annotated[
        bool, Option("--exact", help="Give fractions, square roots or polynomial roots.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Predict how well weighted PCA recovers each component."""
    from wpca_sym.scalars import describe
    from wpca_sym.weights import WEIGHTINGS

    if exact and digits is not None:
        raise ValueError("--exact gives no decimals, so it cannot be used with --digits")
    model = options.parse_model(samples_per_dimension, proportions, noise_variances, signal_variance)
    weightings: dict[str, Any] = {name: name for name in WEIGHTINGS}
    if weights is not None:
        chosen = options.parse_weights(weights)
        weightings = {chosen if isinstance(chosen, str) else "given": chosen}
    shown_digits = digits if digits is not None else _JSON_DIGITS if as_json else _TABLE_DIGITS

    # Everything is worked out before anything is printed, so that an error leaves no half answer.
    components = []
    for signal in model.signal_variance:
        component = model.replace(signal_variance=signal)
        rows = {
            name: _as_text(_solve(component, weighting, exact, shown_digits), shown_digits)
            for name, weighting in weightings.items()
        }
        components.append((describe(signal), rows))

    if as_json:
        print_json(_document(components, as_numbers=not exact and digits is None))
        return
    for number, (signal, rows) in enumerate(components, start=1):
        print(f"{'' if number == 1 else chr(10)}Component {number}: signal variance {printable(signal)}\n")
        _print_component(rows)


def _solve(model: Any, weights: Any, exactly: bool, digits: int) -> "Prediction":
    if exactly:
        from wpca_sym import exact

        return exact.predict(model, weights)
    from wpca_sym import precise

    return precise.predict(model, weights, digits=digits)


def _as_text(prediction: "Prediction", digits: int) -> dict[str, Any]:
    from wpca_sym.results import OUTPUTS, format_value

    return {
        **{name: format_value(getattr(prediction, name), digits) for name in OUTPUTS},
        "above_threshold": prediction.above_threshold,
        "weights": [format_value(weight, digits) for weight in prediction.weights],
    }


def _document(components: list[tuple[str, dict[str, dict[str, Any]]]], *, as_numbers: bool) -> dict[str, Any]:
    def convert(value: Any) -> Any:
        if isinstance(value, list):
            return [convert(entry) for entry in value]
        # A number that float64 cannot hold stays a string.
        fits = as_numbers and isinstance(value, str) and (value == "0" or 1e-307 < float(value) < 1e308)
        return float(value) if fits else value

    return {
        "components": [
            {
                "signal_variance": signal,
                "predictions": {
                    name: {field: convert(value) for field, value in row.items()}
                    for name, row in rows.items()
                },
            }
            for signal, rows in components
        ]
    }


def _print_component(rows: dict[str, dict[str, Any]]) -> None:
    if all(len(row[field]) <= _WIDEST_CELL for row in rows.values() for field in _COLUMNS):
        print_table(
            ["weighting", *_COLUMNS.values()],
            [[name, *(row[field] for field in _COLUMNS)] for name, row in rows.items()],
        )
        print()
    else:
        for name, row in rows.items():
            print(name, *(f"  {title:<16}{row[field]}" for field, title in _COLUMNS.items()), "", sep="\n")
    if hidden := [name for name, row in rows.items() if not row["above_threshold"]]:
        print(f"Not above the threshold, so nothing is recovered: {', '.join(hidden)}")
    name = "optimal" if "optimal" in rows else next(iter(rows))
    print(f"{name.replace('_', '-').capitalize()} weights: {', '.join(rows[name]['weights'])}")
