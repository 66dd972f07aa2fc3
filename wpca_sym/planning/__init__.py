"""The inverse questions: how weak a signal, how many samples, and which sources to buy."""

from wpca_sym.planning.budget import Purchase, allocate, cheapest
from wpca_sym.planning.comparisons import ExtraData, WrongGuess, extra_data, wrong_guess
from wpca_sym.planning.samples import SamplesNeeded, critical_samples, samples_needed
from wpca_sym.planning.signals import Detection, detection

__all__ = [
    "Detection",
    "ExtraData",
    "Purchase",
    "SamplesNeeded",
    "WrongGuess",
    "allocate",
    "cheapest",
    "critical_samples",
    "detection",
    "extra_data",
    "samples_needed",
    "wrong_guess",
]
