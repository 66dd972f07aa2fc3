"""Validating users' code, and reading tables."""

import json
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import pandas as pd
from hypothesis import given, settings

from benchmarks.harness import Command, Row, compare, peak_bytes, seconds, within
from tests.testing.limits.implementations import by_distance, optimal_recovery
from tests.testing.pca import routines
from tests.testing.simulators import scripts
from wpca_sym import testing
from wpca_sym.cli.reading import read_data
from wpca_sym.results import OUTPUTS

_RESULTS = len(OUTPUTS) + 1


def run(rng):
    seed = int(rng.integers(10**6))
    yield from _functions(seed)
    yield from _routines_and_simulators(seed)
    with tempfile.TemporaryDirectory() as folder:
        yield from _files(Path(folder), seed)
        yield from _tables(Path(folder, "table.csv"), rng)


def _functions(seed):
    def check(**options):
        return lambda: testing.check_implementation(by_distance, seed=seed, **options)

    def failing_check():
        with suppress(AssertionError):
            testing.check_implementation(lambda **inputs: by_distance(**inputs, bug="d/n"), seed=seed)

    @settings(database=None, deadline=None, max_examples=100)
    @given(testing.cases())
    def draw(case):
        pass

    yield within("`check_implementation`, 280 cases", check(cases_per_region=20))
    # Tracing memory makes these several times slower, and the row above has it.
    time_taken = seconds(check())
    yield Row("`check_implementation`, default", time_taken, target="under 5 s", met=time_taken < 5)
    yield Row("`check_implementation`, 28,000 cases", timeit(check(cases_per_region=2000), number=1))
    yield Row(
        "`check_implementation`, default, with shrinking and diagnosis", timeit(failing_check, number=1)
    )
    yield Row(
        "`accuracy_report`, default",
        timeit(lambda: testing.accuracy_report(by_distance, seed=seed), number=1),
    )
    yield Row(
        "`check_invariants`, default", seconds(lambda: testing.check_invariants(by_distance, seed=seed))
    )
    yield within("100 examples of `cases()`", draw)


def _routines_and_simulators(seed):
    def timed(name, check, function, limit, **options):
        def work():
            with suppress(AssertionError):
                check(function, seed=seed, **options)

        time_taken = timeit(work, number=1)
        return Row(name, time_taken, target=f"under {limit} s", met=time_taken < limit)

    failing = "with shrinking and diagnosis"
    yield timed("`check_pca`, default", testing.check_pca, routines.by_covariance, 5)
    yield timed("`check_pca`, complex", testing.check_pca, routines.by_covariance, 5, dtype=complex)
    yield timed(f"`check_pca`, {failing}", testing.check_pca, partial(routines.planted, bug="sketch"), 5)
    yield timed("`check_simulator`, default", testing.check_simulator, scripts.by_svd, 20)
    noisier = partial(scripts.by_covariance, bug="10% more noise")
    yield timed("`check_simulator`, with diagnosis", testing.check_simulator, noisier, 20)
    yield timed(
        "`check_implementation`, optimal weights",
        testing.check_implementation,
        optimal_recovery,
        5,
        weights="optimal",
    )


def _files(folder, seed):
    for cases_per_region, ending in ((200, "csv"), (7150, "csv"), (7150, "jsonl")):
        blank, filled = folder / f"cases.{ending}", folder / f"results.{ending}"
        rows = cases_per_region * len(testing.REGIONS)
        name = f"{rows:,} rows of {ending.upper()}"
        options = [f"--cases-per-region={cases_per_region}", f"--seed={seed}", "--overwrite"]
        yield Row(f"`wpca-sym vectors`, {name}", timeit(Command(["vectors", str(blank), *options]), number=1))
        _fill_in(blank, filled)
        check = Command(["check", str(filled)])
        if rows < 10**5:
            yield within(f"`wpca-sym check`, {name}", check)
            continue
        yield Row(f"`wpca-sym check`, {name}", timeit(check, number=1))
        # Nothing is cached between rows, so ten copies cost as much to check as new rows would.
        lines = filled.read_text().splitlines(keepends=True)
        with open(filled, "a") as file:
            file.writelines(lines[-rows:] * 9)
        time_taken = timeit(check, number=1)
        name = f"`wpca-sym check`, {10 * rows:,} rows of {ending.upper()}"
        yield Row(name, time_taken, peak_bytes(check), target="under 10 s", met=time_taken < 10)


def _fill_in(blank, filled):
    """True values, but with rounding error in the recovery, so that conditioning has to excuse some rows."""

    def rounded(recovery, region):
        return recovery + 1e-16 * (region == "near_threshold" and recovery > 0)

    with open(blank) as source, open(filled, "w") as target:
        for line in source:
            if blank.suffix == ".jsonl":
                row = json.loads(line)
                row |= {name: row[f"expected_{name}"] for name in row if row[name] is None}
                row["component_recovery"] = rounded(row["component_recovery"], row["region"])
                target.write(json.dumps(row) + "\n")
            elif line.startswith("case"):
                target.write(line)
            else:
                cells = line.split(",")[:-_RESULTS]
                alpha, beta, recovery, *others = cells[-_RESULTS:]
                target.write(
                    ",".join([*cells, alpha, beta, str(rounded(float(recovery), cells[2])), *others]) + "\n"
                )


def _tables(path, rng):
    """pandas parses for both, so this shows the cost of checking rows and columns."""
    for rows, columns, digits in (
        (500, 100, 8),
        (300_000, 10, 8),
        (50_000, 50, 8),
        (50_000, 50, 17),
        (200, 20_000, 8),
    ):
        np.savetxt(path, rng.normal(size=(rows, columns)), fmt=f"%.{digits}g", delimiter=",")
        yield compare(
            f"Reading a CSV of {rows:,} × {columns:,}, {digits} digits",
            lambda: read_data(path),
            "`pandas.read_csv`",
            lambda: pd.read_csv(path, header=None).to_numpy(),
            target=None,
        )
