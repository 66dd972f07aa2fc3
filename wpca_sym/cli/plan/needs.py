"""What it takes to find a signal, or to reach a target."""

from collections.abc import Iterator
from typing import Annotated

from typer import Option

from wpca_sym.cli import options
from wpca_sym.cli.options import AsJson, NoiseVariances, Proportions, SamplesPerDimension
from wpca_sym.cli.output import Record, as_document, progress, respond
from wpca_sym.cli.plan.shared import TARGET_HELP, Dimension, Signal, amounts, one_model

Distribution = Annotated[str, Option(metavar="NAME", help="gaussian or complex_gaussian, at that dimension.")]


def detect(
    samples_per_dimension: SamplesPerDimension,
    proportions: Proportions,
    noise_variances: NoiseVariances,
    signal_variance: Annotated[
        str | None,
        Option(metavar="NUMBER", help="The signal that the optimal weights are for. By default the weakest."),
    ] = None,
    weights: options.ComparedWeights = None,
    dimension: Annotated[
        int | None, options.count_option("Also give the chance of finding that signal, for this dimension.")
    ] = None,
    false_alarm: Annotated[
        str, Option(metavar="NUMBER", help="How often noise alone may pass for a signal.")
    ] = "0.01",
    distribution: Distribution = "gaussian",
    digits: options.Digits = None,
    exact: options.Exact = False,
    as_json: AsJson = False,
) -> None:
    """How weak a signal can be found, and where does the noise end?"""
    from wpca_sym import planning

    shown = options.shown_digits(digits, exact, as_json)
    precision: Record = {"exact": True} if exact else {"digits": shown}
    signal = "0" if signal_variance is None else signal_variance
    model = one_model(samples_per_dimension, proportions, noise_variances, signal)
    if signal_variance is None:
        if dimension is not None:
            raise ValueError(
                "--dimension gives the chance of finding a signal, so it needs --signal-variance"
            )
        model = model.replace(signal_variance=planning.detection(model, **precision).critical_signal_variance)
    size: Record = {
        "dimension": dimension,
        "false_alarm": false_alarm,
        "distribution": options.parse_name(distribution),
    }
    answers = {
        name: planning.detection(model, weighting, **size, **precision)
        for name, weighting in options.compared_weightings(weights).items()
    }
    rows = as_document(answers, digits=shown, numbers=as_json and not exact and digits is None)
    respond(as_json, rows, _detection(rows, dimension, false_alarm.strip()))


def _detection(rows: dict[str, Record], dimension: int | None, false_alarm: str) -> Iterator[str]:
    cells = []
    for name, row in rows.items():
        chance = f"{row['chance']:.0%}" if dimension else None
        cells.append([name, row["critical_signal_variance"], row["bulk_edge"], row.get("cutoff"), chance])
    yield from amounts(["weighting", "critical signal variance", "bulk edge", "cutoff", "chance"], cells)
    yield from ("", "A component is found only if its variance exceeds the critical one.")
    yield "Noise alone gives eigenvalues up to the bulk edge."
    if dimension:
        yield (
            f"At this size, noise passes the cutoff with a chance of {false_alarm}, "
            "and your signal with the chance shown."
        )
        yield from _simulated(rows)


def samples(
    proportions: Proportions,
    noise_variances: NoiseVariances,
    signal_variance: Signal,
    target: Annotated[str, Option(metavar="NUMBER", help=f"{TARGET_HELP} 0 asks for any recovery at all.")],
    weights: options.ComparedWeights = None,
    dimension: Dimension = None,
    confidence: Annotated[
        str | None,
        Option(
            metavar="NUMBER", help="The share of data sets that must reach it, as in 0.95. Needs --dimension."
        ),
    ] = None,
    distribution: Distribution = "gaussian",
    exact: Annotated[
        bool, Option("--exact", help="Also list every crossing of the target, exactly.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """How many samples reach a target recovery?"""
    from wpca_sym import planning

    model = one_model("1", proportions, noise_variances, signal_variance)
    size: Record = {
        "dimension": dimension,
        "confidence": confidence,
        "distribution": options.parse_name(distribution),
    }
    rows: dict[str, Record] = {}
    for name, weighting in options.compared_weightings(weights).items():
        with progress(f"Planning for {name} weights") as report:
            plan = planning.samples_needed(model, weighting, target=target, **size, progress=report)
        rows[name] = plan.as_dict()
        if exact:
            rows[name]["critical_samples"] = planning.critical_samples(model, weighting, target=target)
    respond(as_json, rows, _needs(rows, confidence))


def _needs(rows: dict[str, Record], confidence: str | None) -> Iterator[str]:
    cells = [[name, row["samples_per_dimension"], row["samples"]] for name, row in rows.items()]
    yield from (*amounts(["weighting", "samples per dimension", "samples"], cells), "")
    if any(row["reachable"] for row in rows.values()):
        if confidence is None:
            yield "With this many samples or more, the target stays met."
        else:
            chance = confidence.strip()
            yield f"With this many samples, a data set meets the target with a chance of {chance}."
    yield from _simulated(rows)
    yield from dict.fromkeys(row["advice"] for row in rows.values() if row["advice"])
    for name, row in rows.items():
        if "critical_samples" in row:
            yield from ("", f"With {name} weights the target is crossed at these samples per dimension:")
            yield from [f"  {float(value):.6g}: {value}" for value in row["critical_samples"]] or [
                "  nowhere"
            ]


def _simulated(rows: dict[str, Record]) -> Iterator[str]:
    if names := [name for name, row in rows.items() if row.get("simulated")]:
        yield f"Simulated, as the formulas do not hold at this size: {', '.join(names)}."
