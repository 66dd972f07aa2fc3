"""What `wpca-sym fit` reports: a summary, which is its JSON, and the text for that summary."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from wpca_sym.cli.output import Record, table
from wpca_sym.cli.reading import DataFile
from wpca_sym.pca import CrossCheck, Fit

_MOST_GROUPS_SHOWN = 20
_MOST_NAMES_SHOWN = 12


def summarise(result: Fit, data: DataFile) -> Record:
    noise, predicted = result.noise_variance, result.recovery_by_weighting
    groups, known, check = [], noise[np.isfinite(noise)], result.model_check
    if data.noise_groups is not None:
        groups = np.split(noise[np.argsort(data.noise_groups)], np.bincount(data.noise_groups).cumsum()[:-1])
    return {
        "samples": len(noise),
        "dimension": len(result.mean),
        "columns": data.names,
        "left_out": [{"column": name, "reason": reason} for name, reason in data.left_out],
        "skipped_lines": list(data.skipped_lines),
        "weighting": result.weighting,
        "noise_variance": _range(known if len(known) else noise),
        "column_noise": _range(result.column_noise),
        "missing_cells": result.missing_cells,
        "empty_samples": len(noise) - len(known),
        "model_check": asdict(check) | {"findings": list(check.findings)},
        "groups": [
            {"label": label, "samples": len(variances), "noise_variance": np.median(variances)}
            for label, variances in zip(data.labels, groups, strict=True)
        ],
        "bulk_edge": result.bulk_edge,
        "components": [
            {
                "signal_variance": result.signal_variance[rank],
                "explained_variance": result.explained_variance[rank],
                "predicted_recovery": recovery,
                "predicted_subspace_recovery": result.predicted_subspace_recovery[rank],
                "gain_over_plain_pca": recovery - predicted["uniform"][rank],
                "above_threshold": result.above_threshold[rank],
                "recovery_by_weighting": {name: values[rank] for name, values in predicted.items()},
            }
            for rank, recovery in enumerate(result.predicted_recovery)
        ],
    }


def _range(values: np.ndarray) -> Record:
    return {"min": values.min(), "median": np.median(values), "max": values.max()}


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMES_SHOWN:
        names = [*names[:5], f"{len(names) - 7:,} more", *names[-2:]]
    return ", ".join(names)


def lines(summary: Record, source: str) -> Iterator[str]:
    """`source` says where the noise variances came from."""
    noise, columns = summary["noise_variance"], summary["column_noise"]
    yield "{samples:,} samples in {dimension:,} dimensions, {weighting} weighting.".format(**summary)
    yield "Noise variance ({}): {min:.4g} to {max:.4g}, median {median:.4g}.".format(source, **noise)
    if columns["min"] < 1:
        yield "Column noise ({}): {min:.3g} to {max:.3g} times that.".format(source, **columns)
    if missing := summary["missing_cells"]:
        share, empty = missing / (summary["samples"] * summary["dimension"]), summary["empty_samples"]
        note = f" Empty rows, given no weight: {empty:,}." if empty else ""
        yield f"Missing cells: {missing:,} ({share:.1%}).{note}"
    yield f"Columns fitted: {_listed(summary['columns'])}."
    if summary["left_out"]:
        yield f"Left out: {_listed(['{column} ({reason})'.format(**c) for c in summary['left_out']])}."
    if skipped := summary["skipped_lines"]:
        yield f"Empty lines skipped: {_listed(list(map(str, skipped)))}. --id line numbers saved rows."
    if 0 < len(summary["groups"]) <= _MOST_GROUPS_SHOWN:
        rows = ([g["label"], f"{g['samples']:,}", f"{g['noise_variance']:.4g}"] for g in summary["groups"])
        yield from ("", *table(["group", "samples", "noise variance"], rows))
    yield ""
    if summary["components"]:
        header = ["component", "signal variance", "predicted recovery", "plain PCA", "gain"]
        yield from table(header, (_cells(rank, row) for rank, row in enumerate(summary["components"], 1)))
    else:
        yield "No component stands clear of the noise."
    if findings := summary["model_check"]["findings"]:
        yield from ("", *findings)
    if summary["components"] and "cross_check" in summary:
        yield from _cross_check(summary["cross_check"])


def _cells(rank: int, component: Record) -> list[str]:
    return [
        str(rank) + ("" if component["above_threshold"] else " (below threshold)"),
        f"{component['signal_variance']:.4g}" if component["signal_variance"] else "-",
        f"{component['predicted_recovery']:.4f}",
        f"{component['recovery_by_weighting']['uniform']:.4f}",
        f"{component['gain_over_plain_pca']:+z.4f}",
    ]


def _cross_check(check: CrossCheck) -> Iterator[str]:
    title = f"Agreement (squared cosine) between fits of random halves, of {check.rows_per_half:,} rows each:"
    columns = zip(check.measured_agreement, check.predicted_agreement, check.plain_pca_agreement, strict=True)
    rows = ([str(rank), *(f"{value:.3f}" for value in row)] for rank, row in enumerate(columns, 1))
    yield from (
        "",
        title,
        "",
        *table(["component", "measured", "predicted", "plain PCA, measured"], rows),
        "",
    )
    yield (
        f"Root-mean-square error on hidden cells: {check.held_out_error:.4g}, "
        f"and {check.plain_pca_error:.4g} for plain PCA."
    )
