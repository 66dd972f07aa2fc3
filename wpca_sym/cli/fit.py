"""`wpca-sym fit`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wpca_sym.cli.options import AsJson, parse_list, parse_name
from wpca_sym.cli.output import as_document, print_json, print_table, printable, progress

if TYPE_CHECKING:
    from wpca_sym.cli.reading import DataFile
    from wpca_sym.pca import Fit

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
    ignore: Annotated[str | None, Option(metavar="LIST", help="Columns to leave out, as in id,date.")] = None,
    keep: Annotated[
        str | None, Option(metavar="LIST", help="Columns to fit although they seem to number the rows.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet, if a workbook has several.")] = None,
    header: Annotated[
        bool | None, Option(help="Whether the first row names the columns. Needed if the names are numbers.")
    ] = None,
    center: Annotated[bool, Option(help="Whether to subtract a weighted mean.")] = True,
    save_components: Annotated[
        Path | None, _output("Write a row for each component: .csv, .tsv or .npy.")
    ] = None,
    save_scores: Annotated[Path | None, _output("Write a row for each sample: .csv, .tsv or .npy.")] = None,
    plot: Annotated[Path | None, _output("Plot the spectrum against the predicted bulk edge.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run weighted PCA on a file, and predict how good each component is.

    Columns go by name, or by number from 1. With no noise column, each sample's variance is estimated.
    """
    from wpca_sym.cli.reading import read_data
    from wpca_sym.cli.saving import check_format
    from wpca_sym.pca import weighted_pca

    _check_distinct([file, save_components, save_scores, plot])
    for path in filter(None, (save_components, save_scores)):
        check_format(path)
    with progress("Reading") as report:
        data = read_data(
            file,
            noise_groups=noise_groups,
            noise_variance=noise_variance,
            ignore=parse_list(ignore) if ignore else (),
            keep=parse_list(keep) if keep else (),
            sheet=sheet,
            header=header,
            progress=report,
        )
    result = weighted_pca(
        data.samples,
        _parse_components(n_components),
        parse_name(weighting),
        noise_groups=data.noise_groups,
        noise_variance=data.noise_variance,
        center=center,
    )
    summary = _summarise(result, data)
    _save(result, data, save_components, save_scores, plot)
    if as_json:
        print_json(as_document(summary))
    else:
        _print(summary, "given" if noise_variance is not None else "estimated")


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


def _save(
    result: "Fit", data: "DataFile", components: Path | None, scores: Path | None, plot: Path | None
) -> None:
    """No file is replaced until all have been written."""
    from wpca_sym._support.files import replacing
    from wpca_sym.cli.saving import write_matrix

    with ExitStack() as files:
        if components:
            write_matrix(files.enter_context(replacing(components)), result.components, data.names)
        if scores:
            names = [f"component_{rank + 1}" for rank in range(len(result.components))]
            write_matrix(files.enter_context(replacing(scores)), result.transform(data.samples), names)
        if plot:
            from wpca_sym.plot import spectrum
            from wpca_sym.plot.style import saved_figure

            with saved_figure(plot, 4.5, 3.2) as figure:
                spectrum(figure.add_subplot(), result, data.samples)


def _summarise(result: "Fit", data: "DataFile") -> dict[str, Any]:
    import numpy as np

    noise, predicted = result.noise_variance, result.recovery_by_weighting
    groups = []
    if data.noise_groups is not None:
        groups = np.split(noise[np.argsort(data.noise_groups)], np.bincount(data.noise_groups).cumsum()[:-1])
    return {
        "samples": len(noise),
        "dimension": len(result.mean),
        "columns": data.names,
        "left_out": [{"column": name, "reason": reason} for name, reason in data.left_out],
        "weighting": result.weighting,
        "noise_variance": {"min": noise.min(), "median": np.median(noise), "max": noise.max()},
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
                "gain_over_plain_pca": recovery - predicted["uniform"][rank],
                "above_threshold": result.above_threshold[rank],
                "recovery_by_weighting": {name: values[rank] for name, values in predicted.items()},
            }
            for rank, recovery in enumerate(result.predicted_recovery)
        ],
    }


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
    print(f"Columns fitted: {_listed(summary['columns'])}.")
    if summary["left_out"]:
        print(f"Left out: {_listed(['{column} ({reason})'.format(**c) for c in summary['left_out']])}.")
    if 0 < len(summary["groups"]) <= _MOST_GROUPS_SHOWN:
        print()
        print_table(
            ["group", "samples", "noise variance"],
            ([g["label"], f"{g['samples']:,}", f"{g['noise_variance']:.4g}"] for g in summary["groups"]),
        )
    print()
    if not summary["components"]:
        print("No component stands clear of the noise.")
        return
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
            for rank, row in enumerate(summary["components"], 1)
        ),
    )
