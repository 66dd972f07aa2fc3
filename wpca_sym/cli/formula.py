"""`wpca-sym formula`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from wpca_sym.cli import options
from wpca_sym.cli.output import Record, respond

if TYPE_CHECKING:
    from wpca_sym.exact import ClosedForm

_OUTPUT_HELP = "A number of a prediction or a threshold, such as eigenvalue or critical_signal_variance."


def formula(
    samples_per_dimension: options.SamplesPerDimension,
    proportions: options.Proportions,
    noise_variances: options.NoiseVariances,
    signal_variance: options.SignalVariance,
    weights: options.Weights = "optimal",
    output: Annotated[str, Option(metavar="NAME", help=_OUTPUT_HELP)] = "component_recovery",
    format: Annotated[str, Option(metavar="NAME", help="text, latex, python, c, julia or matlab.")] = "text",
    name: Annotated[
        str | None,
        Option("--name", metavar="NAME", help="The function's name. By default it is the output's."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Derive a closed form, as text, LaTeX or code.

    Any number may be a name, or arithmetic on names and numbers with + - * / ^ and sqrt(), as in
    --proportions q,1-q --noise-variances v,2*v.
    """
    from wpca_sym.cli.expressions import parse_entry
    from wpca_sym.exact.engine import closed_form
    from wpca_sym.weights import WEIGHTINGS

    model = options.parse_model(
        samples_per_dimension, proportions, noise_variances, signal_variance, parse_entry
    )
    chosen = options.parse_weights(weights, parse_entry)
    if model.groups == 1 and chosen not in WEIGHTINGS:
        chosen = options.parse_list(weights, parse_entry)
    output, format = output.lower().replace("-", "_"), format.lower()
    forms = [
        closed_form(model.replace(signal_variance=signal), chosen, output) for signal in model.signal_variance
    ]
    names = [name] if len(forms) == 1 else [f"{name or output}_{n}" for n in range(1, len(forms) + 1)]
    texts = [form.export(format, name=name) for form, name in zip(forms, names, strict=True)]
    document = {"format": format, "components": list(map(_document, forms, texts))}
    respond(as_json, document, "\n".join(texts).splitlines())


def _document(form: "ClosedForm", text: str) -> Record:
    from wpca_sym.exact.export.typeset import text as show

    return {
        "output": form.output,
        "parameters": list(map(str, form.parameters)),
        "definitions": {str(symbol): show(value) for symbol, value in form.definitions.items()},
        **{part: show(getattr(form, part)) for part in ("result", "condition", "otherwise")},
        "text": text,
    }
