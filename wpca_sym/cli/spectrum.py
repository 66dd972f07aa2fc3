"""`wpca-sym spectrum`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Annotated

from typer import Option

from wpca_sym.cli import options
from wpca_sym.cli.output import Record, respond, table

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

    shown = options.shown_digits(digits, exact, as_json)
    weighting = read_weighting(options.parse_weights(weights))
    if signal_variance is None and weighting.follows_signal:
        raise ValueError("optimal weights depend on the signal: give --signal-variance")
    signals = "1" if signal_variance is None else signal_variance
    model = options.parse_model(samples_per_dimension, proportions, noise_variances, signals)
    law = noise_spectrum(model, weighting, digits=digits, exact=exact)

    report: Record = {"mass_at_zero": law.mass_at_zero, "mean": law.moment(1)}
    if polynomial:
        report["polynomial"] = law.polynomial().clear_denoms()[1].as_expr()
    pieces = zip(law.edges[::2], law.edges[1::2], law.masses, strict=True)
    report["pieces"] = [{"lower_edge": low, "upper_edge": high, "mass": mass} for low, high, mass in pieces]
    if at is not None:
        report["points"] = _rows("--at", "eigenvalue", at, density=law.pdf, distribution=law.cdf)
    if quantiles is not None:
        report["quantiles"] = _rows("--quantiles", "share", quantiles, eigenvalue=law.ppf)
    respond(as_json, report, _lines(report, shown), digits=shown, numbers=digits is None)


def _rows(
    option: str, title: str, text: str, **functions: Callable[[list[str]], Iterable[object]]
) -> list[Record]:
    """A row for each point in an option's text, with the value of each function there."""
    points = options.parse_list(text)
    try:
        values = [function(points) for function in functions.values()]
    except ValueError as error:
        raise ValueError(f"{option}: {str(error).partition(': ')[2] or error}") from None
    return [dict(zip([title, *functions], row, strict=True)) for row in zip(points, *values, strict=True)]


def _lines(report: Record, digits: int) -> Iterator[str]:
    from wpca_sym._support.display import format_value

    for name, value in report.items():
        if not isinstance(value, list):
            yield f"{name.replace('_', ' ').capitalize()}: {format_value(value, digits)}"
            continue
        rows = [{key.replace("_", " "): format_value(x, digits) for key, x in row.items()} for row in value]
        if any(len(cell) > _WIDEST_CELL for row in rows for cell in row.values()):
            for row in rows:
                yield from ("", *(f"{title:<14}{cell}" for title, cell in row.items()))
        elif rows:
            yield from ("", *table(rows[0], [list(row.values()) for row in rows], text_columns=0))
