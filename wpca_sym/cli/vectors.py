"""`wpca-sym vectors`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wpca_sym.cli import output
from wpca_sym.cli.options import Seed, count_option, parse_list, parse_name

Outputs = Annotated[
    str | None,
    Option(metavar="LIST", help="The results, as in beta,eigenvalue,critical_signal_variance,bulk_edge."),
]
Dtype = Annotated[str | None, Option(metavar="NAME", help="float64, or float32 for single-precision code.")]
Range = Annotated[str | None, Option(metavar="LOW,HIGH", help="Keep to this range, or to one value.")]


def vectors(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="Where to write. The default is standard output.")
    ] = None,
    file_format: Annotated[
        str | None,
        Option("--format", metavar="NAME", help="csv or jsonl. By default the file's ending decides."),
    ] = None,
    outputs: Outputs = None,
    regions: Annotated[
        str | None, Option(metavar="LIST", help="Only these regions, as in ordinary,wide_range.")
    ] = None,
    cases_per_region: Annotated[int, count_option("The cases in each region.")] = 200,
    seed: Seed = 0,
    groups: Range = None,
    samples_per_dimension: Range = None,
    noise_variances: Range = None,
    signal_variance: Range = None,
    weights: Annotated[
        str | None,
        Option(metavar="NAME|LOW,HIGH", help="A weighting that your code applies itself, or a range."),
    ] = None,
    dtype: Dtype = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write test cases for code in any language."""
    from wpca_sym.testing import write_vectors

    # A progress bar would take over standard output.
    with output.progress("Writing") if file else nullcontext() as progress:
        cases = write_vectors(
            file or sys.stdout,
            file_format=file_format,
            outputs=parse_names(outputs),
            regions=parse_names(regions),
            dtype=parse_name(dtype or "float64"),
            seed=seed,
            cases_per_region=cases_per_region,
            overwrite=overwrite,
            progress=progress,
            groups=_parse_range(groups),
            samples_per_dimension=_parse_range(samples_per_dimension),
            noise_variances=_parse_range(noise_variances),
            signal_variance=_parse_range(signal_variance),
            weights=parse_name(weights) if weights and weights[0].isalpha() else _parse_range(weights),
        )
    if file:
        print(f"Wrote {cases:,} cases to {output.printable(str(file))}.", file=sys.stderr)


def parse_names(text: str | None) -> list[str] | None:
    return None if text is None else parse_list(text, parse_name)


def _parse_range(text: str | None) -> Any:
    return parse_list(text) if text and "," in text else text
