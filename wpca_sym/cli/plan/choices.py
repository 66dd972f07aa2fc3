"""Which data to take, and what a wrong guess costs."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from wpca_sym.cli.options import AsJson, NoiseVariances, Proportions, SamplesPerDimension, parse_list
from wpca_sym.cli.output import Record, respond
from wpca_sym.cli.plan.shared import TARGET_HELP, Dimension, Signal, amounts, one_model

if TYPE_CHECKING:
    from wpca_sym.planning import ExtraData, Purchase

_ROUNDING = 1e-15  # recoveries that differ by less are the same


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
        one_model(samples_per_dimension, proportions, noise_variances, signal_variance),
        extra_samples_per_dimension=extra_samples_per_dimension,
        extra_noise_variance=extra_noise_variance,
        dimension=dimension,
    )
    respond(as_json, answer, _worth(answer))


def _worth(answer: "ExtraData") -> Iterator[str]:
    changes = {name: change if abs(change) > _ROUNDING else 0 for name, change in answer.change.items()}
    rows = [
        [name, answer.before[name], answer.after[name], f"{change:+.3g}" if change else "0"]
        for name, change in changes.items()
    ]
    yield from (*amounts(["weighting", "recovery before", "after", "change"], rows), "")
    worth = f"{answer.clean_equivalent:.6g} samples per dimension"
    if math.isinf(answer.clean_equivalent):
        worth = "more than any number of samples"
    elif answer.clean_samples is not None:
        few = {0: "less than one sample", 1: "one sample"}
        worth = few.get(answer.clean_samples, f"{answer.clean_samples:,} samples")
    yield f"With optimal weights, the extra group is worth {worth} from your cleanest group."
    if harmed := [name for name, change in changes.items() if change < 0]:
        yield f"It lowers the recovery with these weights: {', '.join(harmed)}."


def buy(
    signal_variance: Signal,
    noise_variances: Annotated[str, Option(metavar="LIST", help="Each source's noise variance.")],
    costs: Annotated[str, Option(metavar="LIST", help="Each source's price for one sample.")],
    budget: Annotated[str | None, Option(metavar="NUMBER", help="The money to spend, per dimension.")] = None,
    target: Annotated[
        str | None, Option(metavar="NUMBER", help=f"{TARGET_HELP} Give this or --budget.")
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
    market: Record = {
        "signal_variance": signal_variance,
        "noise_variances": parse_list(noise_variances),
        "costs": parse_list(costs),
        "available": None if available is None else parse_list(available),
        "dimension": dimension,
    }
    if target is None:
        purchase = planning.allocate(**market, budget=str(budget))
    else:
        purchase = planning.cheapest(**market, target=target)
    respond(as_json, purchase, _receipt(purchase, market) if purchase.enough else [purchase.advice])


def _receipt(purchase: "Purchase", market: Record) -> Iterator[str]:
    sources = len(purchase.weights)
    columns = {
        "source": range(1, sources + 1),
        "noise variance": market["noise_variances"],
        "price": market["costs"],
        "samples per dimension": purchase.samples_per_dimension,
        "samples": [None] * sources if purchase.samples is None else purchase.samples.tolist(),
        "weight": purchase.weights,
    }
    yield from (*amounts(list(columns), list(zip(*columns.values(), strict=True))), "")
    total = f", or {purchase.cost * market['dimension']:,.10g} in all," if market["dimension"] else ""
    recovery = purchase.component_recovery if purchase.component_recovery > _ROUNDING else 0
    yield f"This costs {purchase.cost:.6g} per dimension{total} and gives a recovery of {recovery:.6g}."
    if purchase.advice:
        yield purchase.advice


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
    model = one_model(samples_per_dimension, proportions, noise_variances, signal_variance)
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
    lines = [f"Weights from the true variances give a recovery of {answer.optimal_recovery:.6g}."]
    if guessed_noise_variances or guessed_signal_variance:
        lines += [
            f"Weights from the guess give {answer.component_recovery:.6g}, which loses {answer.loss:.3g}."
        ]
    respond(as_json, answer, lines)
