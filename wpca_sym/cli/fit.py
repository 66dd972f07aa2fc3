"""`wpca-sym fit`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option
from typer.models import OptionInfo

from wpca_sym.cli.options import AsJson, parse_list, parse_name
from wpca_sym.cli.output import Record, progress, respond


def _column(help_text: str) -> OptionInfo:
    return Option(metavar="COLUMN", help=help_text)


def _output(help_text: str) -> OptionInfo:
    return Option(metavar="FILE", help=help_text)


def fit(
    file: Annotated[
        Path, Argument(metavar="FILE", help="Text, .gz, Parquet, Excel or .npy, with a sample in each row.")
    ],
    n_components: Annotated[
        str,
        Option(
            "--n-components",
            "-k",
            metavar="COUNT",
            help="A count, a share of the variance such as 0.9, or auto for those clear of the noise.",
        ),
    ] = "auto",
    weighting: Annotated[
        str, Option(metavar="NAME", help="optimal, inverse_variance, uniform, cleanest or likelihood.")
    ] = "optimal",
    noise_groups: Annotated[str | None, _column("Labels of samples that share a noise variance.")] = None,
    noise_variance: Annotated[str | None, _column("Each sample's known noise variance.")] = None,
    variance_file: Annotated[
        Path | None, Option(metavar="FILE", help="A known noise variance for each cell, in a second table.")
    ] = None,
    ignore: Annotated[str | None, Option(metavar="LIST", help="Columns to leave out, as in id,date.")] = None,
    keep: Annotated[
        str | None, Option(metavar="LIST", help="Columns to fit although they seem to number the rows.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet, if a workbook has several.")] = None,
    header: Annotated[
        bool | None, Option(help="Whether the first row names the columns. Needed if the names are numbers.")
    ] = None,
    separator: Annotated[
        str | None, Option(metavar="MARK", help="What stands between cells: a character, tab or space.")
    ] = None,
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")] = None,
    skip_rows: Annotated[int, Option(metavar="COUNT", min=0, help="Lines to pass over at the top.")] = 0,
    missing_value: Annotated[
        list[str] | None, Option(metavar="VALUE", help="A number or word that marks a gap. May be repeated.")
    ] = None,
    keep_value: Annotated[
        list[float] | None, Option(metavar="NUMBER", help="A value to fit although it seems to mark gaps.")
    ] = None,
    row_id: Annotated[
        str | None,
        Option(
            "--id", metavar="COLUMN", help="A column to start each saved sample with, or line for its line."
        ),
    ] = None,
    center: Annotated[bool, Option(help="Whether to subtract a weighted mean.")] = True,
    save_components: Annotated[
        Path | None, _output("Write a row for each component: .csv, .tsv or .npy.")
    ] = None,
    save_scores: Annotated[Path | None, _output("Write a row for each sample: .csv, .tsv or .npy.")] = None,
    save_denoised: Annotated[
        Path | None, _output("Write each sample's signal, with the gaps filled: .csv, .tsv or .npy.")
    ] = None,
    plot: Annotated[Path | None, _output("Plot the spectrum against the predicted bulk edge.")] = None,
    cross_check: Annotated[
        bool, Option("--cross-check", help="Also test the fit on random halves and on hidden cells.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run weighted PCA on a file, and predict how good each component is.

    Columns go by name, or by number from 1. With no noise given, each sample's variance is estimated.
    Empty and NaN cells are missing.
    """
    from wpca_sym import pca
    from wpca_sym.cli.fit_summary import lines, summarise
    from wpca_sym.cli.reading import read_data, read_hints, read_variances
    from wpca_sym.cli.saving import check_format, save_results

    if variance_file and (noise_groups or noise_variance):
        raise ValueError("give only one of --variance-file, --noise-variance and --noise-groups")
    _check_distinct([file, variance_file, save_components, save_scores, save_denoised, plot])
    for path in filter(None, (save_components, save_scores, save_denoised)):
        check_format(path)
    if row_id and any(path and path.suffix.lower() == ".npy" for path in (save_scores, save_denoised)):
        raise ValueError("a .npy file has no place for --id; save the samples as .csv or .tsv")
    hints = read_hints(header, separator, decimal, skip_rows, sheet, missing_value or ())
    with progress("Reading") as report:
        data = read_data(
            file,
            hints,
            row_id=row_id,
            noise_groups=noise_groups,
            noise_variance=noise_variance,
            ignore=parse_list(ignore) if ignore else (),
            keep=parse_list(keep) if keep else (),
            keep_values=keep_value or (),
            progress=report,
        )
        variances = (
            read_variances(variance_file, data, hints._replace(sheet=None), report) if variance_file else None
        )
    options: Record = {
        "n_components": _parse_components(n_components),
        "weighting": parse_name(weighting),
        "noise_groups": data.noise_groups,
        "noise_variance": data.noise_variance if variances is None else variances,
        "center": center,
    }
    with progress("Fitting") as report, _naming_columns(data.names):
        result = pca.weighted_pca(data.samples, **options, progress=report)
        summary = summarise(result, data)
    if cross_check:
        with progress("Cross-checking") as report:
            summary["cross_check"] = pca.cross_check(data.samples, **options, progress=report)
    with progress("Saving"):
        save_results(result, data, variances, save_components, save_scores, save_denoised, plot, row_id)
    source = "given" if noise_variance else "estimated"
    respond(as_json, summary, lines(summary, "harmonic means of those given" if variance_file else source))


@contextmanager
def _naming_columns(names: list[str]) -> Iterator[None]:
    from wpca_sym.pca.arguments import ColumnsError

    try:
        yield
    except ColumnsError as error:
        message = error.naming(lambda position: names[position].removeprefix("column_"))
        raise ValueError(f"{message} (--ignore leaves columns out)") from None


def _parse_components(text: str) -> int | float | str:
    try:
        return int(text) if text.strip().isdecimal() else float(text)
    except ValueError:
        return parse_name(text)


def _check_distinct(paths: list[Path | None]) -> None:
    given = [path.resolve() for path in paths if path]
    for path in given:
        if given.count(path) > 1:
            raise ValueError(f"{path.name} is named twice; each output needs a file of its own")
