"""Whether errors come from the problem or from the method."""

import os
from typing import TYPE_CHECKING

import numpy as np

from wpca_sym.plot.style import BLUE, GREY, LABELS, RED, Style, saved_figure
from wpca_sym.results import ALL_OUTPUTS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from wpca_sym.testing import AccuracyReport

_CONDITIONS = (1e-2, 1e18)
_ERRORS = (1e-2, 1e18)
_MOST_POINTS = 20_000
_POINT_STYLE: Style = {"ms": 2.5, "markeredgewidth": 0.6, "alpha": 0.5, "clip_on": False, "rasterized": True}


def error_by_conditioning(ax: "Axes", report: "AccuracyReport", output: str = "component_recovery") -> "Axes":
    """Draw each case's error against its condition number. Sound float code stays near or under the line.

    Points beyond the axes lie on their edges: missing results at the top, ties at the right, and other
    true values of 0 at the left. Large reports are thinned evenly.

    >>> from matplotlib.figure import Figure
    >>> from wpca_sym import testing
    >>> report = testing.accuracy_report(lambda **inputs: {"beta": 1.0}, regions="ordinary")
    >>> error_by_conditioning(Figure().subplots(), report, "beta").get_ylabel()
    'Error in ulps'
    """
    condition, ulps, failed = report.points(output)
    for chosen, label, color, marker in ((~failed, "Passes", BLUE, "o"), (failed, "Fails", RED, "x")):
        rows = np.flatnonzero(chosen)
        rows = rows[:: 1 + len(rows) // _MOST_POINTS]
        x, y = np.clip(condition[rows], *_CONDITIONS), np.clip(ulps[rows], *_ERRORS)
        if len(rows):
            ax.plot(x, y, marker, color=color, label=label, **_POINT_STYLE)
    ax.plot(_CONDITIONS, _CONDITIONS, color=GREY, linewidth=0.8, label="Inputs off by 1 ulp")
    title = LABELS.get(output, output.replace("_", " ").capitalize())
    ax.set(xscale="log", yscale="log", xlim=_CONDITIONS, ylim=_ERRORS, title=title)
    ax.set(xlabel="Condition number", ylabel="Error in ulps")
    return ax


def save_accuracy(report: "AccuracyReport", path: str | os.PathLike[str]) -> None:
    """Save one such plot for each numeric output of the report."""
    outputs = [name for name in ALL_OUTPUTS if any(row.output == name for row in report.rows)]
    if not outputs:
        raise ValueError("there are no numeric results to plot")
    with saved_figure(path, 0.6 + 2.4 * len(outputs), 3) as figure:
        axes = figure.subplots(1, len(outputs), squeeze=False)[0]
        for ax, output in zip(axes, outputs, strict=True):
            error_by_conditioning(ax, report, output).label_outer()
        entries = {line.get_label(): line for ax in axes for line in ax.lines}
        figure.legend(entries.values(), map(str, entries), loc="outside lower center", ncols=3, markerscale=2)
