"""`wpca-sym simulate`."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Option

from wpca_sym.cli import options
from wpca_sym.cli.output import Record, as_document, progress, respond, table

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from wpca_sym.simulation import Simulation

_DISTRIBUTIONS = "gaussian, complex_gaussian, or with dense data rademacher, uniform or student_t."
_COLUMNS = {
    "prediction": "theory",
    "mean": "mean",
    "standard_error": "std. error",
    "lower_quartile": "25%",
    "median": "median",
    "upper_quartile": "75%",
}


def simulate(
    samples_per_dimension: options.SamplesPerDimension,
    proportions: options.Proportions,
    noise_variances: options.NoiseVariances,
    signal_variance: options.SignalVariance,
    weights: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|LIST",
            help=f"{options.WEIGHTS_HELP} Repeat it to compare on the same data.  [default: optimal]",
        ),
    ] = None,
    dimension: Annotated[int, options.count_option("The length of each sample, as in 1e12.")] = 1000,
    trials: Annotated[int, options.count_option("The number of data sets.")] = 100,
    seed: Annotated[
        int | None, Option(metavar="INTEGER", help="Repeats a run.  [default: a new one]")
    ] = None,
    distribution: Annotated[str, Option(metavar="NAME", help=_DISTRIBUTIONS)] = "gaussian",
    workers: Annotated[int, Option(metavar="COUNT", min=1, max=1024, help="Processes to run trials on.")] = 1,
    as_json: options.AsJson = False,
) -> None:
    """Run weighted PCA on random data, and print it beside the theory."""
    from wpca_sym import simulation

    model = options.parse_model(samples_per_dimension, proportions, noise_variances, signal_variance)
    sweep = [options.parse_weights(text) for text in weights or ["optimal"]]
    with _pool(workers) as executor, progress("Simulating") as report:
        result = simulation.simulate(
            model,
            sweep,
            dimension=dimension,
            trials=trials,
            seed=seed,
            distribution=options.parse_name(distribution),
            executor=executor,
            progress=report,
        )
    names = [row if isinstance(row, str) else ",".join(row) for row in sweep]
    records = as_document(list(_records(result, names)))
    count, samples = len(result.eigenvalue), int(result.counts.sum())
    run = {"dimension": result.dimension, "counts": result.counts, "trials": count, "seed": result.seed}
    title = f"Dimension {result.dimension:,}, samples {samples:,}, trials {count:,}, seed {result.seed}"
    lines = table(["quantity", "weights", "signal", *_COLUMNS.values()], map(_cells, records), text_columns=2)
    respond(as_json, run | {"results": records}, [title, "", *lines])


@contextmanager
def _pool(workers: int) -> Iterator["Executor | None"]:
    if workers == 1:
        yield None
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    try:
        # Forking is unsafe once the progress bar has its thread.
        with ProcessPoolExecutor(workers, get_context("spawn"), _end_with_parent) as executor:
            yield executor
    except BrokenExecutor:
        raise MemoryError("a worker was killed, most likely for lack of memory: use fewer workers") from None


def _end_with_parent() -> None:
    """However the command ends, its workers must not wait for more trials for ever."""
    from multiprocessing import parent_process

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _records(result: "Simulation", names: list[str]) -> Iterator[Record]:
    from wpca_sym.simulation.results import QUANTITIES

    *_, signal_variances = result.model.floats()
    for quantity in QUANTITIES:
        summary = result.summary(quantity).as_dict()
        for component, signal_variance in enumerate(signal_variances.tolist()):
            for row, name in enumerate(names):
                yield {
                    "quantity": quantity,
                    "weights": name,
                    "signal_variance": signal_variance,
                    **{key: summary[key][row, component] for key in _COLUMNS},
                }


def _cells(record: Record) -> list[str]:
    formats = dict.fromkeys(_COLUMNS, "#.6g") | {"standard_error": ".1e"}
    numbers = ("" if record[key] is None else format(record[key], spec) for key, spec in formats.items())
    return [record["quantity"], record["weights"], f"{record['signal_variance']:.6g}", *numbers]
