"""Validate numeric code against the toolkit. Only the strategies import Hypothesis, on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wpca_sym.testing.files.results import check_file
from wpca_sym.testing.files.vectors import write_vectors
from wpca_sym.testing.harness.report import AccuracyReport
from wpca_sym.testing.inputs.matrices import DATA_REGIONS, DrawnData
from wpca_sym.testing.inputs.regions import REGIONS
from wpca_sym.testing.limits.implementation import accuracy_report, check_implementation
from wpca_sym.testing.limits.invariants import INVARIANTS, check_invariants
from wpca_sym.testing.pca.routines import check_pca, pca_report
from wpca_sym.testing.simulators.scripts import SimulatorReport, check_simulator

if TYPE_CHECKING:
    from wpca_sym.testing.strategies import (
        DrawnCase,
        cases,
        data_cases,
        data_matrices,
        models,
        sample_weights,
        weights,
    )

__all__ = [
    "DATA_REGIONS",
    "INVARIANTS",
    "REGIONS",
    "AccuracyReport",
    "DrawnCase",
    "DrawnData",
    "SimulatorReport",
    "accuracy_report",
    "cases",
    "check_file",
    "check_implementation",
    "check_invariants",
    "check_pca",
    "check_simulator",
    "data_cases",
    "data_matrices",
    "models",
    "pca_report",
    "sample_weights",
    "weights",
    "write_vectors",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"{__name__}.strategies"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
