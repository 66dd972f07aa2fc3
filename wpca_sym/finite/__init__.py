"""What weighted PCA gives on Gaussian data of a given size: means, error bars and leaks."""

from wpca_sym.finite.prediction import predict
from wpca_sym.finite.result import FinitePrediction

__all__ = ["FinitePrediction", "predict"]
