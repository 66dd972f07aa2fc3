"""Weighted PCA on simulated data, which is the one check of the theory that does not rest on its formulas."""

from wpca_sym.simulation.dataset import Dataset, draw
from wpca_sym.simulation.distributions import DISTRIBUTIONS, StudentT
from wpca_sym.simulation.results import Simulation, Summary
from wpca_sym.simulation.trials import simulate

__all__ = ["DISTRIBUTIONS", "Dataset", "Simulation", "StudentT", "Summary", "draw", "simulate"]
