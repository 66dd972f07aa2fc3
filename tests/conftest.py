import os
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from wpca_sym.cli import main

os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("hunt", settings.get_profile("quick"), max_examples=6000, derandomize=False)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run `wpca-sym` with the given arguments, in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return run
