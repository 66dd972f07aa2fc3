"""Import an optional dependency, or say how to install it."""

from importlib import import_module
from types import ModuleType


def require(module: str, *, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'this feature needs {error.name}: run pip install ".[{extra}]" in a clone of wpca_sym',
            name=error.name,
        ) from None
