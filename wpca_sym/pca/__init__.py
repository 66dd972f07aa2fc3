"""Weighted PCA of real data, with the predicted recovery of each component."""

from wpca_sym.pca.arguments import FIT_WEIGHTINGS
from wpca_sym.pca.check import ModelCheck
from wpca_sym.pca.fitting import weighted_pca
from wpca_sym.pca.halves import CrossCheck, cross_check
from wpca_sym.pca.result import Fit

__all__ = ["FIT_WEIGHTINGS", "CrossCheck", "Fit", "ModelCheck", "cross_check", "weighted_pca"]
