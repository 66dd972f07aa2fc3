"""Validate numeric code against the toolkit. Only the strategies import Hypothesis, on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wpca_sym.testing.implementation import accuracy_report, check_implementation
from wpca_sym.testing.invariants import INVARIANTS, check_invariants
from wpca_sym.testing.regions import REGIONS
from wpca_sym.testing.report import AccuracyReport
from wpca_sym.testing.result_files import check_file
from wpca_sym.testing.vectors import write_vectors

if TYPE_CHECKING:
    from wpca_sym.testing.strategies import DrawnCase, cases, models, weights

__all__ = [
    "INVARIANTS",
    "REGIONS",
    "AccuracyReport",
    "DrawnCase",
    "accuracy_report",
    "cases",
    "check_file",
    "check_implementation",
    "check_invariants",
    "models",
    "weights",
    "write_vectors",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"{__name__}.strategies"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
