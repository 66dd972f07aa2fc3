"""The colours, labels and page settings that the plots share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from wpca_sym._support.extras import require
from wpca_sym._support.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY, BLACK, NAVY = "#777777", "#222222", "#003A66"
COLORS = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED)

Style: TypeAlias = dict[str, Any]
"""Keyword arguments of `Axes.plot`."""

WEIGHTING_STYLES: dict[str, Style] = {
    "uniform": {"label": "Unweighted", "color": BLUE, "linestyle": "-."},
    "inverse_variance": {"label": "Inverse variance", "color": GREEN, "linestyle": "--"},
    "optimal": {"label": "Optimal", "color": RED, "linestyle": "-"},
    "cleanest": {"label": "Cleanest only", "color": PURPLE, "linestyle": ":"},
}

LABELS = {
    "component_recovery": "Component recovery",
    "score_recovery": "Score recovery",
    "eigenvalue": "Eigenvalue",
    "samples_per_dimension": "Samples per dimension",
    "signal_variance": "Signal variance",
}

_PAPER = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.size": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "pdf.fonttype": 42,  # publishers refuse Matplotlib's default, Type 3
    "savefig.dpi": 200,
}


@contextmanager
def saved_figure(path: str | os.PathLike[str], width: float, height: float) -> Iterator["Figure"]:
    """Give an empty figure, sized in inches and styled for print, and save it if the block succeeds."""
    matplotlib = require("matplotlib", extra="plot")
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_PAPER), replacing(path) as scratch:
        figure = Figure(figsize=(width, height), layout="constrained")
        if scratch.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
            raise ValueError(f"cannot draw {path}: end its name in .png, .pdf or .svg")
        yield figure
        figure.savefig(scratch)
