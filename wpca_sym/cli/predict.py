"""`wpca-sym predict`."""

from typing import Any

from wpca_sym.cli import options
from wpca_sym.cli.output import as_document, print_json, print_table, printable

_WIDEST_CELL = 20


def predict(
    samples_per_dimension: options.SamplesPerDimension,
    proportions: options.Proportions,
    noise_variances: options.NoiseVariances,
    signal_variance: options.SignalVariance,
    weights: options.ComparedWeights = None,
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

    if as_json:
        print_json({"components": document})
        return
    for number, entry in enumerate(document, start=1):
        if number > 1:
            print()
        print(f"Component {number}: signal variance {printable(entry['signal_variance'])}\n")
        _print_component(entry["predictions"])


def _print_component(rows: dict[str, dict[str, Any]]) -> None:
    from wpca_sym.results import OUTPUTS

    shown = sorted(OUTPUTS, key=lambda name: not OUTPUTS[name].has_threshold)
    titles = {name: name.removeprefix("component_").replace("_", " ") for name in shown}
    if all(len(row[field]) <= _WIDEST_CELL for row in rows.values() for field in titles):
        print_table(
            ["weighting", *titles.values()],
            [[name, *(row[field] for field in titles)] for name, row in rows.items()],
        )
        print()
    else:
        for name, row in rows.items():
            print(name, *(f"  {title:<16}{row[field]}" for field, title in titles.items()), "", sep="\n")
    if hidden := [name for name, row in rows.items() if not row["above_threshold"]]:
        print(f"Not above the threshold, so nothing is recovered: {', '.join(hidden)}")
    name = "optimal" if "optimal" in rows else next(iter(rows))
    if name[0].isalpha():  # any other row is named by its weights
        print(f"{name.replace('_', '-').capitalize()} weights: {', '.join(rows[name]['weights'])}")
