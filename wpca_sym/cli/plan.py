"""`wpca-sym plan`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from wpca_sym.cli import options
from wpca_sym.cli.options import AsJson, NoiseVariances, Proportions, SamplesPerDimension, parse_list
from wpca_sym.cli.output import as_document, print_json, print_table

if TYPE_CHECKING:
    from wpca_sym.model import Model

app = typer.Typer(
    help="Ask how weak a signal, how many samples, and which to buy.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Signal = Annotated[str, Option(metavar="NUMBER", help="The component's variance.")]
Dimension = Annotated[int | None, options.count_option("Also answer in whole samples, for this dimension.")]
_ROUNDING = 1e-15  # recoveries that differ by less are the same
_LARGEST_COUNT = 10**15  # beyond it, a float does not know the last digits
_TARGET_HELP = "The component recovery wanted, from 0 to 1."


@app.command()
def detect(
    samples_per_dimension: SamplesPerDimension,
    proportions: Proportions,
    noise_variances: NoiseVariances,
    signal_variance: Annotated[
        str | None,
        Option(metavar="NUMBER", help="The signal that the optimal weights are for. By default the weakest."),
    ] = None,
    weights: options.ComparedWeights = None,
    digits: options.Digits = None,
    exact: options.Exact = False,
    as_json: AsJson = False,
) -> None:
    """How weak a signal can be found, and where does the noise end?"""
    from wpca_sym import planning

    shown = options.shown_digits(digits, exact, as_json)
    precision: dict[str, Any] = {"exact": True} if exact else {"digits": shown}
    model = _model(
        samples_per_dimension,
        proportions,
        noise_variances,
        "0" if signal_variance is None else signal_variance,
    )
    if signal_variance is None:
        model = model.replace(signal_variance=planning.detection(model, **precision).critical_signal_variance)
    answers = {
        name: planning.detection(model, weighting, **precision)
        for name, weighting in options.compared_weightings(weights).items()
    }
    if as_json:
        print_json(as_document(answers, digits=shown, numbers=not exact and digits is None))
        return
    rows = as_document(answers, digits=shown, numbers=False)
    print_table(
        ["weighting", "critical signal variance", "bulk edge"],
        [[name, row["critical_signal_variance"], row["bulk_edge"]] for name, row in rows.items()],
    )
    print("\nA component is found only if its variance exceeds the critical one.")
    print("Noise alone gives eigenvalues up to the bulk edge.")


@app.command()
def samples(
    proportions: Proportions,
    noise_variances: NoiseVariances,
    signal_variance: Signal,
    target: Annotated[str, Option(metavar="NUMBER", help=f"{_TARGET_HELP} 0 asks for any recovery at all.")],
    weights: options.ComparedWeights = None,
    dimension: Dimension = None,
    exact: Annotated[
        bool, Option("--exact", help="Also list every crossing of the target, exactly.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """How many samples reach a target recovery?"""
    from wpca_sym import planning

    model = _model("1", proportions, noise_variances, signal_variance)
    weightings = options.compared_weightings(weights)
    answers = {
        name: planning.samples_needed(model, weighting, target=target, dimension=dimension)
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
    _print_amounts(
        ["weighting", "samples per dimension", "samples"],
        [[name, answer.samples_per_dimension, answer.samples] for name, answer in answers.items()],
    )
    print()
    if any(answer.reachable for answer in answers.values()):
        print("With this many samples or more, the target stays met.")
    for advice in dict.fromkeys(answer.advice for answer in answers.values() if answer.advice):
        print(advice)
    for name, values in crossings.items():
        lines = [f"  {float(value):.6g}: {value}" for value in values] or ["  nowhere"]
        print(
            f"\nWith {name} weights the target is crossed at these samples per dimension:", *lines, sep="\n"
        )


@app.command()
def extra(
    samples_per_dimension: SamplesPerDimension,
    proportions: Proportions,
    noise_variances: NoiseVariances,
    signal_variance: Signal,
    extra_samples_per_dimension: Annotated[
        str, Option(metavar="NUMBER", help="The size of the group on offer.")
    ],
    extra_noise_variance: Annotated[str, Option(metavar="NUMBER", help="Its noise variance.")],
    dimension: Dimension = None,
    as_json: AsJson = False,
) -> None:
    """Is an extra group of samples worth having?"""
    from wpca_sym import planning

    answer = planning.extra_data(
        _model(samples_per_dimension, proportions, noise_variances, signal_variance),
        extra_samples_per_dimension=extra_samples_per_dimension,
        extra_noise_variance=extra_noise_variance,
        dimension=dimension,
    )
    if as_json:
        print_json(as_document(answer))
        return
    changes = {name: change if abs(change) > _ROUNDING else 0 for name, change in answer.change.items()}
    _print_amounts(
        ["weighting", "recovery before", "after", "change"],
        [
            [name, answer.before[name], answer.after[name], f"{change:+.3g}" if change else "0"]
            for name, change in changes.items()
        ],
    )
    worth = f"{answer.clean_equivalent:.6g} samples per dimension"
    if math.isinf(answer.clean_equivalent):
        worth = "more than any number of samples"
    elif answer.clean_samples is not None:
        few = {0: "less than one sample", 1: "one sample"}
        worth = few.get(answer.clean_samples, f"{answer.clean_samples:,} samples")
    print(f"\nWith optimal weights, the extra group is worth {worth} from your cleanest group.")
    if harmed := [name for name, change in changes.items() if change < 0]:
        print(f"It lowers the recovery with these weights: {', '.join(harmed)}.")


@app.command()
def buy(
    signal_variance: Signal,
    noise_variances: Annotated[str, Option(metavar="LIST", help="Each source's noise variance.")],
    costs: Annotated[str, Option(metavar="LIST", help="Each source's price for one sample.")],
    budget: Annotated[str | None, Option(metavar="NUMBER", help="The money to spend, per dimension.")] = None,
    target: Annotated[
        str | None, Option(metavar="NUMBER", help=f"{_TARGET_HELP} Give this or --budget.")
    ] = None,
    available: Annotated[
        str | None, Option(metavar="LIST", help="Each source's most samples per dimension, or inf.")
    ] = None,
    dimension: Dimension = None,
    as_json: AsJson = False,
) -> None:
    """Which samples are best for a budget, or cheapest for a target?"""
    from wpca_sym import planning

    if (budget is None) == (target is None):
        raise ValueError("give either --budget or --target")
    market: dict[str, Any] = {
        "signal_variance": signal_variance,
        "noise_variances": parse_list(noise_variances),
        "costs": parse_list(costs),
        "available": None if available is None else parse_list(available),
        "dimension": dimension,
    }
    purchase = (
        planning.allocate(**market, budget=budget)
        if target is None
        else planning.cheapest(**market, target=target)
    )
    if as_json:
        print_json(as_document(purchase))
        return
    if not purchase.enough:
        print(purchase.advice)
        return
    counts = [None] * len(purchase.weights) if purchase.samples is None else purchase.samples.tolist()
    columns = (
        market["noise_variances"],
        market["costs"],
        purchase.samples_per_dimension,
        counts,
        purchase.weights,
    )
    _print_amounts(
        ["source", "noise variance", "price", "samples per dimension", "samples", "weight"],
        list(zip(range(1, len(counts) + 1), *columns, strict=True)),
    )
    total = f", or {purchase.cost * dimension:,.10g} in all," if dimension else ""
    recovery = purchase.component_recovery if purchase.component_recovery > _ROUNDING else 0
    print(f"\nThis costs {purchase.cost:.6g} per dimension{total} and gives a recovery of {recovery:.6g}.")


@app.command()
def guess(
    samples_per_dimension: SamplesPerDimension,
    proportions: Proportions,
    noise_variances: NoiseVariances,
    signal_variance: Signal,
    guessed_noise_variances: Annotated[
        str | None, Option(metavar="LIST", help="By default the true ones.")
    ] = None,
    guessed_signal_variance: Annotated[
        str | None, Option(metavar="NUMBER", help="By default the true one.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Plot the loss as each variance is misjudged up to tenfold.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """What is lost if the weights are built from wrong variances?"""
    from wpca_sym import planning

    if guessed_noise_variances is None and guessed_signal_variance is None and plot is None:
        raise ValueError("give --guessed-noise-variances, --guessed-signal-variance or --plot")
    model = _model(samples_per_dimension, proportions, noise_variances, signal_variance)
    answer = planning.wrong_guess(
        model,
        guessed_noise_variances=guessed_noise_variances and parse_list(guessed_noise_variances),
        guessed_signal_variance=guessed_signal_variance,
    )
    if plot is not None:
        from wpca_sym.plot import wrong_guess_loss
        from wpca_sym.plot.style import saved_figure

        with saved_figure(plot, 4.5, 3) as figure:
            wrong_guess_loss(figure.subplots(), model)
    if as_json:
        print_json(as_document(answer))
        return
    print(f"Weights from the true variances give a recovery of {answer.optimal_recovery:.6g}.")
    if guessed_noise_variances or guessed_signal_variance:
        print(f"Weights from the guess give {answer.component_recovery:.6g}, which loses {answer.loss:.3g}.")


def _model(
    samples_per_dimension: str, proportions: str, noise_variances: str, signal_variance: str
) -> "Model":
    model = options.parse_model(samples_per_dimension, proportions, noise_variances, signal_variance)
    if model.shape != (1,):
        raise ValueError(
            "--signal-variance takes one number here: plan for the weakest component that you need"
        )
    return model.replace(signal_variance=model.signal_variance[0])


def _print_amounts(header: list[str], rows: list[Any]) -> None:
    """Leave out the columns that have no values."""

    def cell(value: Any) -> str:
        if isinstance(value, float) or (isinstance(value, int) and value > _LARGEST_COUNT):
            return f"{value:.6g}" if value < math.inf else "unreachable"
        return f"{value:,}" if isinstance(value, int) else value or ""

    kept = [column for column in range(len(header)) if any(row[column] is not None for row in rows)]
    print_table([header[column] for column in kept], [[cell(row[column]) for column in kept] for row in rows])
