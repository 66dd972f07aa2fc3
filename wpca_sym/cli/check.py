"""`wpca-sym check`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from wpca_sym.cli import output
from wpca_sym.cli.options import AsJson, parse_name
from wpca_sym.cli.vectors import Dtype, Outputs, parse_names

if TYPE_CHECKING:
    from wpca_sym.testing import AccuracyReport


def check(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A file from `wpca-sym vectors`, with your results filled in.")
    ],
    outputs: Outputs = None,
    dtype: Dtype = None,
    tolerance: Annotated[
        float | None,
        Option(
            metavar="NUMBER",
            help="The relative error allowed in well conditioned results: 1e-9, or 1e-4 in float32.",
        ),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Save a plot of error against conditioning.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check the results of code in any language.

    The exit status is 0 for a pass, 1 for a failure and 2 for a file that cannot be read.
    """
    from wpca_sym.testing import check_file

    with output.progress("Checking") as progress:
        report = check_file(
            file,
            outputs=parse_names(outputs),
            dtype=parse_name(dtype) if dtype else None,
            tolerance=tolerance,
            progress=progress,
        )
    if plot:  # first, so that an error leaves no half answer
        from wpca_sym.plot.accuracy import save_accuracy

        save_accuracy(report, plot)
    summary = {name: getattr(report, name) for name in ("passed", "cases", "failures", "notes")}
    summary["rows"] = [row._asdict() for row in report.rows]
    summary["worst"] = [failure._asdict() for failure in report.worst]
    output.respond(as_json, summary, _lines(report))
    raise Exit(0 if report.passed else 1)


def _lines(report: "AccuracyReport") -> Iterator[str]:
    header, *rows = report.table()
    yield from output.table(header, rows, text_columns=2)
    for failure in report.worst:
        yield from ("", f"Line {failure.line}, the worst in {failure.region}")
        for name, value in failure.inputs.items():
            entries = value if getattr(value, "ndim", 0) else [value]
            yield f"  {name} = {' '.join(map(str, entries))}"
        yield from (f"  {problem}" for problem in failure.problems)
    yield from ("", report.verdict, *report.notes)
