"""The figures of Laura Balzano's 2018 talk on Hong, Fessler and Balzano, arXiv:1810.12862."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from wpca_sym._support.extras import require
from wpca_sym._support.scalars import describe, read_whole
from wpca_sym.model import Model
from wpca_sym.plot.comparison import noise_map, weighting_curves
from wpca_sym.plot.scatter import samples
from wpca_sym.plot.style import LABELS, WEIGHTING_STYLES, saved_figure
from wpca_sym.plot.sweep import sweep_weights, weight_sweep
from wpca_sym.simulation import Simulation, simulate
from wpca_sym.simulation.design import read_seed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "pdf", "svg")
TRIALS = {1_000: 1_000, 10_000: 500}
"""The talk's number of trials at each dimension."""

EXAMPLE = Model(
    samples_per_dimension=1, proportions=[0.2, 0.8], noise_variances=[1, 4], signal_variance=[25, 16]
)
CASE_STUDIES = tuple(
    Model(samples_per_dimension=10, proportions=proportions, noise_variances=[0.1, 1], signal_variance=1.5)
    for proportions in ([0.5, 0.5], [0.05, 0.95])
)
NOISE_MAP = Model(samples_per_dimension=10, proportions=[0.7, 0.3], noise_variances=[4, 4], signal_variance=1)
"""The maps' far corner. The talk's text does not give their range."""

_PAGE, _COLUMN = 7.0, 3.6  # widths in inches


def contaminated(share: ArrayLike) -> Model:
    """The talk's data when this share of the samples is noisy."""
    proportions = np.stack([np.subtract(1, share), share], axis=-1)
    return Model(
        samples_per_dimension=10, proportions=proportions, noise_variances=[0.1, 3.25], signal_variance=1
    )


def with_noisy_data(added: ArrayLike) -> Model:
    """Ten samples per dimension at noise variance 1, and `added` more at 5. The talk gives no parameters."""
    totals = np.add(10, added)
    proportions = np.stack([10 / totals, added / totals], axis=-1)
    return Model(
        samples_per_dimension=totals, proportions=proportions, noise_variances=[1, 5], signal_variance=1
    )


def talk_figures(
    folder: str | os.PathLike[str],
    *,
    file_format: str = "png",
    trials: int | None = None,
    seed: int | None = 0,
    progress: Callable[[int, int], None] | None = None,
) -> list[Path]:
    """Draw every figure of the talk into `folder`, replacing earlier versions, and return their paths.

    Args:
        file_format: png, pdf or svg.
        trials: for each simulation. The default is the talk's: 1,000 at dimension 1,000, and 500 at 10,000.
        progress: called with the trials done and their total.

    >>> [path.name for path in talk_figures("figures", file_format="pdf")][:3]  # doctest: +SKIP
    ['samples.pdf', 'recovery.pdf', 'eigenvalue.pdf']
    """
    require("matplotlib", extra="plot")
    if file_format not in FORMATS:
        raise ValueError(f"the format must be one of {', '.join(FORMATS)}, not {describe(file_format)}")
    plan = TRIALS if trials is None else dict.fromkeys(TRIALS, read_whole(trials, "trials", 1))
    seed = read_seed(seed)
    if Path(folder).is_file():
        raise NotADirectoryError(f"cannot draw into {folder}: it is a file, not a folder")
    Path(folder).mkdir(parents=True, exist_ok=True)
    runs = _run(plan, seed, progress)
    figures: dict[str, tuple[float, float, Callable[[Figure], None]]] = {
        "samples": (_PAGE, 2.25, partial(_samples, seed)),
        "recovery": (_PAGE, 5, partial(_sweeps, runs, "component_recovery")),
        "eigenvalue": (_PAGE, 5, partial(_sweeps, runs, "eigenvalue")),
        "case_studies": (_PAGE, 2.8, _case_studies),
        "contamination": (_COLUMN, 2.8, _contamination),
        "noise_maps": (_PAGE, 2.55, _noise_maps),
        "overlay": (4.4, 3.8, _overlay),
        "adding_noisy_data": (_COLUMN, 2.8, _adding_noisy_data),
    }
    paths = [Path(folder, f"{name}.{file_format}") for name in figures]
    for path, (width, height, fill) in zip(paths, figures.values(), strict=True):
        with saved_figure(path, width, height) as figure:
            fill(figure)
    return paths


def _run(plan: dict[int, int], seed: int, progress: Callable[[int, int], None] | None) -> list[Simulation]:
    runs: list[Simulation] = []

    def report(done: int, _: int) -> None:
        if progress:
            progress(done + sum(len(run.eigenvalue) for run in runs), sum(plan.values()))

    weights = sweep_weights(EXAMPLE)
    for position, (dimension, trials) in enumerate(plan.items()):
        runs.append(
            simulate(
                EXAMPLE, weights, dimension=dimension, trials=trials, seed=seed + position, progress=report
            )
        )
    return runs


def _samples(seed: int, figure: "Figure") -> None:
    noises = [([1.0], [1.0]), ([0.5, 0.5], [0.1, 1.9]), ([0.8, 0.2], [0.1, 1.9])]
    for ax, (proportions, variances) in zip(figure.subplots(1, 3, sharey=True), noises, strict=True):
        model = Model(
            samples_per_dimension=250, proportions=proportions, noise_variances=variances, signal_variance=4
        )
        samples(ax, model, dimension=2, seed=seed)
        ax.set(xlim=(-8, 8), ylim=(-5, 7), title="Equal noise" if model.groups == 1 else "Unequal noise")
        ax.legend(
            loc="upper left", fontsize="small", borderpad=0, handletextpad=0, labelspacing=0.1, markerscale=2
        )
        ax.label_outer()


def _sweeps(runs: Sequence[Simulation], quantity: str, figure: "Figure") -> None:
    axes = figure.subplots(2, len(runs), sharex=True, sharey="row", gridspec_kw={"wspace": 0.05})
    for (component, column), ax in np.ndenumerate(axes):
        run = runs[column]
        weight_sweep(ax, EXAMPLE, run, component=component, quantity=quantity)
        signal = f"$\\theta_{component + 1}^2$ = {EXAMPLE.signal_variance[component]:g}"
        ax.set_title(f"{signal},  $n$ = $d$ = {run.dimension:,},  {len(run.eigenvalue):,} trials")
        ax.label_outer()
    entries, labels = axes[0, 0].get_legend_handles_labels()
    renamed = {
        "Interquartile range": "Simulated quartiles",
        "Simulation mean": "Simulated mean",
        "Theory": "Limit",
    }
    order = [1, 0, *range(2, len(labels))]  # a legend fills its columns first, so the means share a row
    figure.legend(
        [entries[i] for i in order],
        [renamed.get(labels[i], labels[i]) for i in order],
        loc="outside upper center",
        ncols=5,
        columnspacing=1,
        handlelength=1.5,
        handletextpad=0.5,
    )


def _case_studies(figure: "Figure") -> None:
    axes = figure.subplots(1, 2, sharey=True)
    for ax, model in zip(axes, CASE_STUDIES, strict=True):
        weight_sweep(ax, model)
        ax.set_title(f"{model.proportions[0]:.0%} of the samples are clean")
        ax.label_outer()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, columnspacing=1)


def _contamination(figure: "Figure") -> None:
    shares = np.linspace(0, 1, 1001)
    ax = weighting_curves(figure.subplots(), contaminated(shares), shares)
    ax.set(xlabel="Share of noisy samples", xlim=(0, 1.01), ylim=(-0.01, 1.01))
    ax.legend(loc="center", bbox_to_anchor=(0.62, 0.64))


def _noise_maps(figure: "Figure") -> None:
    axes = figure.subplots(1, 3, sharey=True)
    for ax, name in zip(axes, ("uniform", "inverse_variance", "optimal"), strict=True):
        bands = noise_map(ax, NOISE_MAP, name)
        ax.set_title(WEIGHTING_STYLES[name]["label"])
        ax.label_outer()
    figure.colorbar(bands, cax=axes[-1].inset_axes((1.06, 0, 0.05, 1)), label=LABELS["component_recovery"])


def _overlay(figure: "Figure") -> None:
    ax = figure.subplots()
    bands = noise_map(ax, NOISE_MAP, "optimal")
    noise_map(ax, NOISE_MAP, "inverse_variance", lines="black")
    noise_map(ax, NOISE_MAP, "optimal", lines="white")
    ax.set_title("Inverse variance (black) and optimal (white)")
    figure.colorbar(bands, cax=ax.inset_axes((1.04, 0, 0.04, 1)), label="Optimal component recovery")


def _adding_noisy_data(figure: "Figure") -> None:
    added = np.geomspace(1e-2, 1e3, 501)
    ax = weighting_curves(figure.subplots(), with_noisy_data(added), added)
    ax.set(xscale="log", ylim=(0, 1), xlabel="Added samples per dimension, at $\\sigma^2$ = 5")
    ax.set_title("From 10 per dimension at $\\sigma^2$ = 1, with $\\theta^2$ = 1")
    ax.legend(loc="lower left", handlelength=1.6, handletextpad=0.4, borderpad=0)
