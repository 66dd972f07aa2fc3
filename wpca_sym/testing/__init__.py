"""Validate numeric code against the toolkit. Only the strategies import Hypothesis, on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wpca_sym.testing.regions import REGIONS

if TYPE_CHECKING:
    from wpca_sym.testing.strategies import DrawnCase, cases, models, weights

__all__ = ["REGIONS", "DrawnCase", "cases", "models", "weights"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"{__name__}.strategies"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
