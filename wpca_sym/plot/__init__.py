"""Plots of the theory and of simulations. Each function takes a Matplotlib Axes to draw on."""

from wpca_sym.plot.accuracy import error_by_conditioning
from wpca_sym.plot.comparison import noise_map, weighting_curves
from wpca_sym.plot.misjudged import wrong_guess_loss
from wpca_sym.plot.scatter import samples
from wpca_sym.plot.spectrum import spectrum
from wpca_sym.plot.sweep import sweep_weights, weight_sweep
from wpca_sym.plot.talk import talk_figures

__all__ = [
    "error_by_conditioning",
    "noise_map",
    "samples",
    "spectrum",
    "sweep_weights",
    "talk_figures",
    "weight_sweep",
    "weighting_curves",
    "wrong_guess_loss",
]
