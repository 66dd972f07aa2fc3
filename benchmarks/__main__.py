"""Run the benchmarks and print Markdown tables: python -m benchmarks [--seed N] [SUITE ...]

Each module `suite_NAME` has a docstring, whose first line is its title, and `run(rng)`, which yields rows.
"""

import argparse
import importlib
import secrets
from pathlib import Path

import numpy as np

from benchmarks import suite_quality
from benchmarks.harness import Row

SUITES = sorted(path.stem.removeprefix("suite_") for path in Path(__file__).parent.glob("suite_*"))
PARTS = [f"quality.{part}" for part in suite_quality.PARTS]


def scaled(value: float | None, units: dict[str, float]) -> str:
    if value is None:
        return ""
    unit = next((unit for unit, size in units.items() if value >= size), list(units)[-1])
    return f"{float(f'{value / units[unit]:.2g}'):g} {unit}"


def line(row: Row) -> str:
    cells = [
        row.work,
        scaled(row.seconds, {"s": 1, "ms": 1e-3, "µs": 1e-6}),
        scaled(row.peak_bytes, {"GB": 1e9, "MB": 1e6, "kB": 1e3}),
        row.baseline,
        row.result,
        row.target + (" **missed**" if row.met is not None and not row.met else ""),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES + PARTS)}")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="new inputs by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES + PARTS):
        parser.error(f"unknown suites: {', '.join(sorted(unknown))}")
    print(f"Inputs drawn with seed {arguments.seed}.")
    for name in arguments.suites or SUITES:
        suite = importlib.import_module(f"benchmarks.suite_{name}")
        print(f"\n### {(suite.__doc__ or name).splitlines()[0].rstrip('.')}\n")
        print("| Work | Time | Peak memory | Baseline | Result | Target |\n|---|--:|--:|---|--:|---|")
        for row in suite.run(np.random.default_rng(arguments.seed)):
            print(line(row), flush=True)


if __name__ == "__main__":
    main()
