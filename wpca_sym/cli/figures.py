"""`wpca-sym figures`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wpca_sym.cli.options import AsJson, Seed, count_option
from wpca_sym.cli.output import progress, respond


def figures(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to draw. Earlier figures are replaced.")],
    file_format: Annotated[str, Option("--format", metavar="NAME", help="png, pdf or svg.")] = "png",
    trials: Annotated[int | None, count_option("Trials of each simulation, in place of the talk's.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Draw the figures of the talk on optimally weighted PCA."""
    from wpca_sym.plot import talk_figures

    with progress("Simulating") as report:
        paths = talk_figures(
            folder, file_format=file_format.lower(), trials=trials, seed=seed, progress=report
        )
    respond(as_json, paths, map(str, paths))
