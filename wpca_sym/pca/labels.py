"""Match the rows and columns of an argument to those of X by their labels, or refuse to guess."""

from typing import Any

import numpy as np

from wpca_sym._support.containers import Contents, unpack
from wpca_sym.pca.samples import Array


def in_order_of(X: Contents, argument: Any, name: str) -> Contents:
    """An argument with an entry for each row or each cell, in the order of X."""
    given = unpack(argument, name)
    orders = label_order(X.rows, given.rows, name, of_rows=True), label_order(X.columns, given.columns, name)
    for axis, order in enumerate(orders):
        if order is not None:
            given = given.take(order, axis)
    return given


def label_order(wanted: Any, labels: Any, name: str, *, of_rows: bool = False) -> Array | None:
    """Where each wanted label stands among the labels, or None if they go by position."""
    if wanted is None or labels is None or len(wanted) != len(labels) or np.array_equal(wanted, labels):
        return None
    from pandas import Index

    wanted, labels = Index(wanted), Index(labels)
    if labels.is_unique and len(set(order := labels.get_indexer(wanted)) - {-1}) == len(labels):
        return order
    # pandas numbers whatever has no labels, and cross-validation takes some of those numbers by position.
    # They say nothing of the order, unless X has such numbers too and was shuffled.
    is_shuffled = wanted.dtype.kind in "iu" and wanted.is_unique and not wanted.is_monotonic_increasing
    if labels.dtype.kind in "iu" and labels.is_monotonic_increasing and labels.is_unique and not is_shuffled:
        return None
    advice = "put it in the same order first, or pass an array to go by position"
    ours, theirs = ([str(label).casefold() for label in each] for each in (wanted, labels))
    known = set(ours)
    for label, text, expected in zip(labels, theirs, ours, strict=True):
        if text != expected and text in known:
            raise ValueError(
                f"{name} has the label {label!r} in another place, "
                f"and its labels do not match one to one; {advice}"
            )
    # Columns of variances may well have names of their own, but rows with other labels are other samples.
    if of_rows and ours != theirs and wanted.inferred_type == labels.inferred_type:
        raise ValueError(f"{name} has the labels of other rows than X; {advice}")
    return None
