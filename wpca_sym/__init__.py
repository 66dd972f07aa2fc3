"""Weighted PCA for samples with unequal noise: exact theory, proven digits, fast floats and fits.

Every name loads on first use, so importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wpca_sym import (
        bounds,
        denoising,
        exact,
        extensions,
        fast,
        finite,
        pca,
        planning,
        plot,
        precise,
        simulation,
        spectrum,
        testing,
    )
    from wpca_sym.estimator import WeightedPCA as WeightedPCA
    from wpca_sym.model import Model
    from wpca_sym.results import Prediction, Threshold

# WeightedPCA is left out so that a star import works without scikit-learn.
__all__ = [
    "Model",
    "Prediction",
    "Threshold",
    "bounds",
    "denoising",
    "exact",
    "extensions",
    "fast",
    "finite",
    "pca",
    "planning",
    "plot",
    "precise",
    "simulation",
    "spectrum",
    "testing",
]

_CLASS_MODULES = {
    "Model": "model",
    "Prediction": "results",
    "Threshold": "results",
    "WeightedPCA": "estimator",
}


def __getattr__(name: str) -> Any:
    if name in _CLASS_MODULES:
        globals()[name] = getattr(import_module(f"{__name__}.{_CLASS_MODULES[name]}"), name)
        return globals()[name]
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_CLASS_MODULES})
