"""What it takes to find a signal, or to reach a target."""

from typing import Annotated, Any

from typer import Option

from wpca_sym.cli import options
from wpca_sym.cli.options import AsJson, NoiseVariances, Proportions, SamplesPerDimension
from wpca_sym.cli.output import as_document, print_json, printable
from wpca_sym.cli.plan.shared import TARGET_HELP, Dimension, Signal, one_model, print_amounts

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
    precision: dict[str, Any] = {"exact": True} if exact else {"digits": shown}
    model = one_model(
        samples_per_dimension,
        proportions,
        noise_variances,
        "0" if signal_variance is None else signal_variance,
    )
    if signal_variance is None:
        if dimension is not None:
            raise ValueError(
                "--dimension gives the chance of finding a signal, so it needs --signal-variance"
            )
        model = model.replace(signal_variance=planning.detection(model, **precision).critical_signal_variance)
    size: dict[str, Any] = {
        "dimension": dimension,
        "false_alarm": false_alarm,
        "distribution": options.parse_name(distribution),
    }
    answers = {
        name: planning.detection(model, weighting, **size, **precision)
        for name, weighting in options.compared_weightings(weights).items()
    }
    if as_json:
        print_json(as_document(answers, digits=shown, numbers=not exact and digits is None))
        return
    rows = as_document(answers, digits=shown, numbers=False)
    print_amounts(
        ["weighting", "critical signal variance", "bulk edge", "cutoff", "chance"],
        [
            [
                name,
                row["critical_signal_variance"],
                row["bulk_edge"],
                row.get("cutoff"),
                dimension and f"{row['chance']:.0%}",
            ]
            for name, row in rows.items()
        ],
    )
    print("\nA component is found only if its variance exceeds the critical one.")
    print("Noise alone gives eigenvalues up to the bulk edge.")
    if dimension:
        print(
            f"At this size, noise passes the cutoff with a chance of {false_alarm.strip()}, "
            "and your signal with the chance shown."
        )
        _print_simulated(answers)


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
    weightings = options.compared_weightings(weights)
    answers = {
        name: planning.samples_needed(
            model,
            weighting,
            target=target,
            dimension=dimension,
            confidence=confidence,
            distribution=options.parse_name(distribution),
        )
        for name, weighting in weightings.items()
    }
    crossings = {
        name: planning.critical_samples(model, weighting, target=target)
        for name, weighting in weightings.items()
        if exact
    }
    if as_json:
        document = as_document(answers)
        for name, values in crossings.items():
            document[name]["critical_samples"] = as_document(values)
        print_json(document)
        return
    print_amounts(
        ["weighting", "samples per dimension", "samples"],
        [[name, answer.samples_per_dimension, answer.samples] for name, answer in answers.items()],
    )
    print()
    if any(answer.reachable for answer in answers.values()):
        if confidence is None:
            print("With this many samples or more, the target stays met.")
        else:
            print(
                f"With this many samples, a data set meets the target with a chance of {confidence.strip()}."
            )
    _print_simulated(answers)
    for advice in dict.fromkeys(answer.advice for answer in answers.values() if answer.advice):
        print(advice)
    for name, values in crossings.items():
        lines = [f"  {float(value):.6g}: {value}" for value in values] or ["  nowhere"]
        print(
            f"\nWith {name} weights the target is crossed at these samples per dimension:", *lines, sep="\n"
        )


def _print_simulated(answers: dict[str, Any]) -> None:
    if names := [printable(name) for name, answer in answers.items() if answer.simulated]:
        print(f"Simulated, as the formulas do not hold at this size: {', '.join(names)}.")
