"""Proven statements about results over whole ranges of their inputs."""

from wpca_sym.bounds.extremes import Extremes, extremes

__all__ = ["Extremes", "extremes"]
