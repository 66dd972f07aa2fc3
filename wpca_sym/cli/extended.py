"""`wpca-sym predict` for uneven columns, signal gains and gaps."""

from collections.abc import Iterator
from functools import partial

from wpca_sym import extensions
from wpca_sym._support.scalars import read_scalar
from wpca_sym.cli import options
from wpca_sym.cli.output import Record, as_document, by_weighting, respond

_TITLES = {"component_recovery": "recovery", "eigenvalue": "eigenvalue", "bulk_edge": "bulk edge"}
_WHITENING_TITLES = {"as_they_stand": "as they stand", "whitened": "whitened", "gain": "gain"}


def predict(
    numbers: tuple[str, str, str, str],
    weights: list[str] | None,
    texts: dict[str, str],
    whiten: bool,
    digits: int | None,
    exact: bool,
    as_json: bool,
) -> None:
    """`numbers` has the model's four options, and `texts` the further ones that were given."""
    shown = options.shown_digits(digits, exact, as_json)
    model = options.parse_model(*numbers)
    extension: Record = {name: options.parse_list(text) for name, text in texts.items()}
    weightings = options.compared_weightings(weights)

    components = []
    for text, signal in zip(options.parse_list(numbers[-1]), model.signal_variance, strict=True):
        solve = partial(extensions.predict, model.replace(signal_variance=signal), **extension)
        predictions = {
            name: solve(weights=weighting, whiten=whiten, digits=digits, exact=exact)
            for name, weighting in weightings.items()
        }
        entry = {"signal_variance": text, "predictions": predictions}
        entry = as_document(entry, digits=shown, numbers=as_json and digits is None)
        # A column without noise cannot be whitened.
        if all(map(read_scalar, extension.get("column_variances", [0]))):
            entry["whitening"] = {
                name: _whitening(solve, weighting) for name, weighting in weightings.items()
            }
        components.append(entry)
    respond(as_json, {"components": components}, _lines(components, whiten))


def _whitening(solve: partial[extensions.Prediction], weights: str | list[str]) -> Record:
    before, after = (solve(weights=weights, whiten=whiten).component_recovery for whiten in (False, True))
    return {"as_they_stand": before, "whitened": after, "gain": after - before}


def _lines(components: list[Record], whiten: bool) -> Iterator[str]:
    for number, entry in enumerate(components, start=1):
        heading = f"Component {number}: signal variance {entry['signal_variance']}"
        yield from (heading + ", columns whitened" * whiten, "")
        rows = {name: _as_text(row, ".6g") for name, row in entry["predictions"].items()}
        yield from by_weighting(rows, _TITLES)
        if "whitening" in entry:
            yield from ("The recovery without and with whitening the columns:", "")
            rows = {
                name: _as_text(row, ".4f") | {"gain": f"{row['gain']:+z.4f}"}
                for name, row in entry["whitening"].items()
            }
            yield from by_weighting(rows, _WHITENING_TITLES)
    if any("whitening" in entry and "optimal" in entry["predictions"] for entry in components):
        yield "For uneven columns as they stand, the weights called optimal need not be the best."


def _as_text(row: Record, form: str) -> Record:
    return {name: format(value, form) if isinstance(value, float) else value for name, value in row.items()}
