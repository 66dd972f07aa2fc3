"""The theory beyond the paper's model: noise that differs by column, signal that differs by group, gaps."""

from wpca_sym.extensions.prediction import Prediction, predict
from wpca_sym.extensions.symbolic import Equations, equations

__all__ = ["Equations", "Prediction", "equations", "predict"]
