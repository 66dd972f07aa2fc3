"""Proven statements about results over whole ranges of their inputs."""

from wpca_sym.bounds.extremes import Extremes, extremes
from wpca_sym.bounds.prove import Answer, prove

__all__ = ["Answer", "Extremes", "extremes", "prove"]
