"""`wpca-sym fit`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wpca_sym.cli.options import AsJson, parse_list, parse_name
from wpca_sym.cli.output import as_document, print_json, print_table, printable, progress

if TYPE_CHECKING:
    from wpca_sym.cli.reading import DataFile
    from wpca_sym.pca import CrossCheck, Fit

_MOST_GROUPS_SHOWN = 20
_MOST_NAMES_SHOWN = 12


def _column(help_text: str) -> Any:
    return Option(metavar="COLUMN", help=help_text)


def _output(help_text: str) -> Any:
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
    options: dict[str, Any] = {
        "n_components": _parse_components(n_components),
        "weighting": parse_name(weighting),
        "noise_groups": data.noise_groups,
        "noise_variance": data.noise_variance if variances is None else variances,
        "center": center,
    }
    with progress("Fitting") as report, _naming_columns(data.names):
        result = pca.weighted_pca(data.samples, **options, progress=report)
        summary = _summarise(result, data)
    if cross_check:
        with progress("Cross-checking") as report:
            summary["cross_check"] = pca.cross_check(data.samples, **options, progress=report)
    with progress("Saving"):
        save_results(result, data, variances, save_components, save_scores, save_denoised, plot, row_id)
    if as_json:
        print_json(as_document(summary))
    else:
        _print(summary, "given" if noise_variance or variance_file else "estimated")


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


def _summarise(result: "Fit", data: "DataFile") -> dict[str, Any]:
    import numpy as np

    noise, predicted = result.noise_variance, result.recovery_by_weighting
    groups, known, check = [], noise[np.isfinite(noise)], result.model_check
    if data.noise_groups is not None:
        groups = np.split(noise[np.argsort(data.noise_groups)], np.bincount(data.noise_groups).cumsum()[:-1])
    return {
        "samples": len(noise),
        "dimension": len(result.mean),
        "columns": data.names,
        "left_out": [{"column": name, "reason": reason} for name, reason in data.left_out],
        "skipped_lines": list(data.skipped_lines),
        "weighting": result.weighting,
        "noise_variance": _range(known if len(known) else noise),
        "column_noise": _range(result.column_noise),
        "missing_cells": result.missing_cells,
        "empty_samples": len(noise) - len(known),
        "model_check": asdict(check) | {"findings": list(check.findings)},
        "groups": [
            {"label": label, "samples": len(variances), "noise_variance": np.median(variances)}
            for label, variances in zip(data.labels, groups, strict=True)
        ],
        "bulk_edge": result.bulk_edge,
        "components": [
            {
                "signal_variance": result.signal_variance[rank],
                "explained_variance": result.explained_variance[rank],
                "predicted_recovery": recovery,
                "predicted_subspace_recovery": result.predicted_subspace_recovery[rank],
                "gain_over_plain_pca": recovery - predicted["uniform"][rank],
                "above_threshold": result.above_threshold[rank],
                "recovery_by_weighting": {name: values[rank] for name, values in predicted.items()},
            }
            for rank, recovery in enumerate(result.predicted_recovery)
        ],
    }


def _range(values: Any) -> dict[str, float]:
    import numpy as np

    return {"min": values.min(), "median": np.median(values), "max": values.max()}


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMES_SHOWN:
        names = [*names[:5], f"{len(names) - 7:,} more", *names[-2:]]
    return printable(", ".join(names))


def _print(summary: dict[str, Any], source: str) -> None:
    print("{samples:,} samples in {dimension:,} dimensions, {weighting} weighting.".format(**summary))
    print(
        "Noise variance ({}): {min:.4g} to {max:.4g}, median {median:.4g}.".format(
            source, **summary["noise_variance"]
        )
    )
    if summary["column_noise"]["min"] < 1:
        print(
            "Column noise ({}): {min:.3g} to {max:.3g} times that.".format(source, **summary["column_noise"])
        )
    if missing := summary["missing_cells"]:
        share, empty = missing / (summary["samples"] * summary["dimension"]), summary["empty_samples"]
        print(
            f"Missing cells: {missing:,} ({share:.1%})."
            + f" Empty rows, given no weight: {empty:,}." * bool(empty)
        )
    print(f"Columns fitted: {_listed(summary['columns'])}.")
    if summary["left_out"]:
        print(f"Left out: {_listed(['{column} ({reason})'.format(**c) for c in summary['left_out']])}.")
    if skipped := summary["skipped_lines"]:
        print(f"Empty lines skipped: {_listed(list(map(str, skipped)))}. --id line numbers saved rows.")
    if 0 < len(summary["groups"]) <= _MOST_GROUPS_SHOWN:
        print()
        print_table(
            ["group", "samples", "noise variance"],
            ([g["label"], f"{g['samples']:,}", f"{g['noise_variance']:.4g}"] for g in summary["groups"]),
        )
    print()
    if summary["components"]:
        _print_components(summary["components"])
    else:
        print("No component stands clear of the noise.")
    if findings := summary["model_check"]["findings"]:
        print("", *findings, sep="\n")
    if summary["components"] and "cross_check" in summary:
        _print_cross_check(summary["cross_check"])


def _print_components(components: list[dict[str, Any]]) -> None:
    print_table(
        ["component", "signal variance", "predicted recovery", "plain PCA", "gain"],
        (
            [
                str(rank) + ("" if row["above_threshold"] else " (below threshold)"),
                f"{row['signal_variance']:.4g}" if row["signal_variance"] else "-",
                f"{row['predicted_recovery']:.4f}",
                f"{row['recovery_by_weighting']['uniform']:.4f}",
                f"{row['gain_over_plain_pca']:+z.4f}",
            ]
            for rank, row in enumerate(components, 1)
        ),
    )


def _print_cross_check(check: "CrossCheck") -> None:
    print(
        f"\nAgreement (squared cosine) between fits of random halves, of {check.rows_per_half:,} rows each:\n"
    )
    columns = zip(check.measured_agreement, check.predicted_agreement, check.plain_pca_agreement, strict=True)
    print_table(
        ["component", "measured", "predicted", "plain PCA, measured"],
        ([str(rank), *(f"{value:.3f}" for value in row)] for rank, row in enumerate(columns, 1)),
    )
    print(
        f"\nRoot-mean-square error on hidden cells: {check.held_out_error:.4g}, "
        f"and {check.plain_pca_error:.4g} for plain PCA."
    )
