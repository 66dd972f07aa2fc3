"""`wpca-sym spectrum`."""

from typing import Annotated, Any

from typer import Option

from wpca_sym.cli import options
from wpca_sym.cli.output import as_document, print_json, print_table

_WIDEST_CELL = 60


def spectrum(
    samples_per_dimension: options.SamplesPerDimension,
    proportions: options.Proportions,
    noise_variances: options.NoiseVariances,
    signal_variance: Annotated[
        str | None, Option(metavar="NUMBER", help="The component's variance, which optimal weights need.")
    ] = None,
    weights: options.Weights = "uniform",
    at: Annotated[
        str | None, Option(metavar="LIST", help="Give the density and the distribution at these eigenvalues.")
    ] = None,
    quantiles: Annotated[
        str | None, Option(metavar="LIST", help="Give these quantiles, as in 0.5,0.99.")
    ] = None,
    polynomial: Annotated[
        bool, Option("--polynomial", help="Give the polynomial in z and x = -c/(Stieltjes transform).")
    ] = False,
    digits: options.Digits = None,
    exact: options.Exact = False,
    as_json: options.AsJson = False,
) -> None:
    """Predict the eigenvalues that noise alone produces."""
    from wpca_sym.spectrum import noise_spectrum
    from wpca_sym.weights import read_weighting

    shown, weighting = (
        options.shown_digits(digits, exact, as_json),
        read_weighting(options.parse_weights(weights)),
    )
    if signal_variance is None and weighting.follows_signal:
        raise ValueError("optimal weights depend on the signal: give --signal-variance")
    signals = "1" if signal_variance is None else signal_variance
    model = options.parse_model(samples_per_dimension, proportions, noise_variances, signals)
    law = noise_spectrum(model, weighting, digits=digits, exact=exact)

    report: dict[str, Any] = {"mass_at_zero": law.mass_at_zero, "mean": law.moment(1)}
    if polynomial:
        report["polynomial"] = law.polynomial().clear_denoms()[1].as_expr()
    pieces = zip(law.edges[::2], law.edges[1::2], law.masses, strict=True)
    report["pieces"] = [{"lower_edge": low, "upper_edge": high, "mass": mass} for low, high, mass in pieces]
    if at is not None:
        report["points"] = _rows(
            "--at", eigenvalue=options.parse_list(at), density=law.pdf, distribution=law.cdf
        )
    if quantiles is not None:
        report["quantiles"] = _rows("--quantiles", share=options.parse_list(quantiles), eigenvalue=law.ppf)
    if as_json:
        print_json(as_document(report, digits=shown, numbers=digits is None))
    else:
        _print_report(report, shown)


def _rows(option: str, **columns: Any) -> list[dict[str, Any]]:
    """The first column lists the points, and the others are functions of them."""
    points, *functions = columns.values()
    try:
        values = [function(points) for function in functions]
    except ValueError as error:
        raise ValueError(f"{option}: {str(error).partition(': ')[2] or error}") from None
    return [dict(zip(columns, row, strict=True)) for row in zip(points, *values, strict=True)]


def _print_report(report: dict[str, Any], digits: int) -> None:
    from wpca_sym._support.display import format_value

    for name, value in report.items():
        if not isinstance(value, list):
            print(f"{name.replace('_', ' ').capitalize()}: {format_value(value, digits)}")
            continue
        rows = [{key.replace("_", " "): format_value(x, digits) for key, x in row.items()} for row in value]
        if any(len(cell) > _WIDEST_CELL for row in rows for cell in row.values()):
            for row in rows:
                print("", *(f"{title:<14}{cell}" for title, cell in row.items()), sep="\n")
        elif rows:
            print()
            print_table(list(rows[0]), [list(row.values()) for row in rows], text_columns=0)
