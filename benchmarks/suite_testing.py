"""Validating users' code, and reading tables."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import given, settings

from benchmarks.harness import Command, Row, compare, seconds, within
from tests.implementations import by_distance
from wpca_sym import testing
from wpca_sym.results import OUTPUTS
from wpca_sym.tables import read_table

_RESULTS = len(OUTPUTS) + 1


def run(rng):
    seed = int(rng.integers(10**6))
    yield from _functions(seed)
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

    yield within("`check_implementation`, 260 cases", check(cases_per_region=20))
    yield within("`check_implementation`, default", check(), limit=5)
    # Tracing memory makes these several times slower, and the row above has it.
    yield Row("`check_implementation`, 26,000 cases", seconds(check(cases_per_region=2000)))
    yield Row("`check_implementation`, default, with shrinking and diagnosis", seconds(failing_check))
    yield Row("`accuracy_report`, default", seconds(lambda: testing.accuracy_report(by_distance, seed=seed)))
    yield within("`check_invariants`, default", lambda: testing.check_invariants(by_distance, seed=seed))
    yield within("100 examples of `cases()`", draw)


def _files(folder, seed):
    for cases_per_region, ending in ((200, "csv"), (7700, "csv"), (7700, "jsonl"), (77_000, "csv")):
        blank, filled = folder / f"cases.{ending}", folder / f"results.{ending}"
        rows = cases_per_region * len(testing.REGIONS)
        name = f"{rows:,} rows of {ending.upper()}"
        options = [f"--cases-per-region={cases_per_region}", f"--seed={seed}", "--overwrite"]
        write = Command(["vectors", str(blank), *options])
        if rows < 10**6:
            yield within(f"`wpca-sym vectors`, {name}", write)
        else:
            write()
        _fill_in(blank, filled)
        yield within(
            f"`wpca-sym check`, {name}", Command(["check", str(filled)]), limit=10 if rows >= 10**6 else None
        )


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
    def read():
        table = read_table(path)
        return table.read(table.number_columns)

    def with_pandas():
        return pd.read_csv(path, header=None, float_precision="round_trip").to_numpy()

    for rows, columns in ((500, 100), (10_000, 100), (1_000_000, 10)):
        np.savetxt(path, rng.normal(size=(rows, columns)), fmt="%.8g", delimiter=",")
        yield compare(
            f"`read_table`, {rows:,} × {columns}", read, "`pandas.read_csv`, exact", with_pandas, target=None
        )
