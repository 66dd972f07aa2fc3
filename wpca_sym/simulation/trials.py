"""Run trials in batches, here or on an executor."""

from collections.abc import Callable, Generator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np

from wpca_sym._support.arrays import Numbers
from wpca_sym._support.scalars import Scalar, describe, read_whole
from wpca_sym._support.threads import cores, one_blas_thread
from wpca_sym.model import Model
from wpca_sym.simulation.blocks import Array
from wpca_sym.simulation.design import (
    MAX_SIZE,
    at_dimension,
    check_rank,
    float_weights,
    read_design,
    read_seed,
    read_sweep,
    sweep_weights,
)
from wpca_sym.simulation.distributions import Distribution, read_distribution
from wpca_sym.simulation.experiment import Experiment, RandomVariances
from wpca_sym.simulation.memory import BYTES_PER_ENTRY, check_memory, memory_limit
from wpca_sym.simulation.results import QUANTITIES, Simulation
from wpca_sym.weights import Weights

_MAX_COMPONENTS = 1000

# Trials advance together to spread NumPy's overhead, as long as their matrices stay in cache.
_MAX_BATCH = 128
_BATCH_ENTRIES = 2**18


def simulate(
    model: Model,
    weights: Weights,
    *,
    dimension: Scalar,
    trials: Scalar = 100,
    seed: int | None = None,
    distribution: Distribution = "gaussian",
    column_variances: Numbers | None = None,
    column_proportions: Numbers | None = None,
    column_shares: Numbers | None = None,
    whiten: bool = False,
    signal_gains: Numbers | None = None,
    observed: Numbers | None = None,
    rough: bool = False,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Simulation:
    """Run weighted PCA on random data sets of the model, and measure how well it recovers the truth.

    Args:
        model: one set of parameters, whose `signal_variance` lists the components. If it has a
            distribution, each trial draws its own noise variances.
        weights: a named weighting, a function of the noise variance, or one weight for each group. With
            "optimal", each component has its own weights. A 2-D array, or a list with names in it, is a
            sweep on the same data sets.
        dimension: d, up to 1e18. Each group has c·p·d samples, rounded to the nearest whole number.
        trials: the number of data sets.
        seed: fixes the results, whatever the executor. The default is a new seed, which the result keeps.
        distribution: that of the scores and the noise. "gaussian" and "complex_gaussian" need no matrix.
            "rademacher", "uniform", "student_t", a `StudentT`, or a function of (rng, shape) that draws
            with mean 0 and variance 1, use dense data.
        column_variances: as for `extensions.predict`, like the next five. Any of them needs dense data.
        column_proportions: they are rounded to whole columns, and the groups lie side by side.
        column_shares: each component has these shares, before the components are made orthogonal.
        whiten: the recovery is measured after the estimate is scaled back.
        signal_gains: a factor on the signal variance, for each group of samples or for all.
        observed: the chance that a cell is seen, for each group or for all. The others are fitted as 0.
        rough: stop the eigensolver at an error of about 1% of the scatter between trials. Near the
            threshold, that is up to five times faster.
        executor: any `concurrent.futures` executor, such as a Dask client's `get_executor()`.
            By default, small trials run in this thread and large ones on every core.
        progress: called with the trials done and their total.

    Raises:
        ValueError: if a group would be empty, the weighted data have too low a rank, or the components
            do not converge, as happens below the threshold at dimensions above about 1e7.
        MemoryError: if a data set or the results would not fit in memory.

    >>> model = Model.from_counts(dimension=5, counts=[1, 4], noise_variances=[1, 4], signal_variance=16)
    >>> run = simulate(model, "optimal", dimension=1e6, trials=100, seed=0)
    >>> run.component_recovery.shape, run.summary().mean.round(3)
    ((100, 1), array([0.845]))
    """
    if not isinstance(executor, Executor | None):
        raise TypeError(
            f"executor: {describe(executor)} is not a concurrent.futures executor, "
            "such as ProcessPoolExecutor(4) or a Dask client's get_executor()"
        )
    if progress and not callable(progress):
        raise TypeError(f"progress: {describe(progress)} is not a function of (done, total)")
    model = at_dimension(model, dimension)
    design = read_design(
        model,
        dimension,
        column_variances=column_variances,
        column_proportions=column_proportions,
        column_shares=column_shares,
        whiten=whiten,
        signal_gains=signal_gains,
        observed=observed,
    )
    if design.components > _MAX_COMPONENTS:
        raise ValueError(f"{design.components:,} components are more than the limit of {_MAX_COMPONENTS:,}")
    trials = read_whole(trials, "trials", 1, MAX_SIZE)
    seed = read_seed(seed)
    weightings, rows = read_sweep(model, weights)
    sweep = float_weights(design, weightings) if design.uneven else sweep_weights(model, weightings)
    sweep = sweep.reshape(*rows, design.components, model.groups)
    check_rank(design, sweep)
    shape = (trials, *sweep.shape[:-1], len(QUANTITIES) + design.components)
    check_memory(8 * np.prod(shape, dtype=float), f"the results of {trials:,} trials", "run fewer trials")

    experiment = Experiment(design, sweep, read_distribution(distribution), seed, rough=rough)
    if model.noise_distribution is not None:
        experiment = RandomVariances(
            **vars(experiment), noise=model.noise_distribution, weightings=weightings
        )
    measured, done = np.empty(shape), 0
    # Each batch takes the limit for its own thread. Holding it here spares them from setting it anew.
    with one_blas_thread(), closing(_batches(experiment, trials, executor)) as batches:
        for batch in batches:
            measured[done : done + len(batch)] = batch
            done += len(batch)
            if progress:
                progress(done, trials)
    quantities = {name: measured[..., position] for position, name in enumerate(QUANTITIES)}
    return Simulation(
        **quantities,
        overlaps=measured[..., len(QUANTITIES) :],
        weights=sweep,
        model=model,
        dimension=design.dimension,
        counts=design.counts,
        seed=seed,
        distribution=distribution if isinstance(distribution, str) else "other",
        extension=design.uneven.arguments if design.uneven else {},
    )


def _batches(experiment: Experiment, trials: int, executor: Executor | None) -> Generator[Array, None, None]:
    """Measurements in order. The first trial runs alone, to size the batches and to fail early."""
    first = range(1)
    measured, entries = executor.submit(experiment.run, first).result() if executor else experiment.run(first)
    yield measured
    size = min(max(_BATCH_ENTRIES // entries, 1), _MAX_BATCH)
    batches = [range(start, min(start + size, trials)) for start in range(1, trials, size)]
    with ExitStack() as stack:
        # Trials too large to batch spend their time outside the interpreter's lock.
        if executor is None and size == 1:
            threads = min(cores(), memory_limit() / (BYTES_PER_ENTRY * entries))
            executor = stack.enter_context(ThreadPoolExecutor(max(1, int(threads))))
        for measured, _ in (executor.map if executor else map)(experiment.run, batches):
            yield measured
