"""How every command answers: as JSON or as lines of text, whole or not at all.

A command hands `respond` its answer and a generator of the lines that describe it. Every line is escaped on
the way out, so users' text is printed as text.
"""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]
"""A JSON object, or a set of keyword arguments."""

_WIDEST_CELL = 20


def respond(
    as_json: bool, answer: object, lines: Iterable[str], *, digits: int = 17, numbers: bool = True
) -> None:
    """Print the lines, or the answer as `as_document` gives it."""
    if as_json:
        print(json.dumps(as_document(answer, digits=digits, numbers=numbers), indent=2, allow_nan=False))
    else:
        print("\n".join(map(printable, lines)))


def printable(text: str) -> str:
    """Escape control characters, which a terminal would obey."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def table(header: Iterable[str], rows: Iterable[Sequence[str]], *, text_columns: int = 1) -> list[str]:
    """Cells stay whole, however narrow the terminal. The first `text_columns` align left, the rest right."""
    from wpca_sym._support.display import aligned

    top, *body = aligned([list(map(printable, row)) for row in [header, *rows]], text_columns)
    return [top.rstrip(), "-" * len(top), *map(str.rstrip, body)]


def by_weighting(rows: dict[str, Record], titles: dict[str, str]) -> Iterator[str]:
    """A table of the fields in `titles`, or a paragraph for each weighting if the cells are too wide."""
    if all(len(row[field]) <= _WIDEST_CELL for row in rows.values() for field in titles):
        cells = ([name, *(row[field] for field in titles)] for name, row in rows.items())
        yield from (*table(["weighting", *titles.values()], cells), "")
    else:
        for name, row in rows.items():
            yield from (name, *(f"  {title:<16}{row[field]}" for field, title in titles.items()), "")


def as_document(value: Any, *, digits: int = 17, numbers: bool = True) -> Any:
    """Results and arrays as JSON's own types. NaN and infinity become None.

    Exact numbers become text. So do mpmath numbers, unless `numbers` is set and float64 can hold them.
    """
    from wpca_sym._support.display import Result, format_value

    if isinstance(value, Result):
        value = value.as_dict()
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: as_document(entry, digits=digits, numbers=numbers) for name, entry in value.items()}
    if isinstance(value, list | tuple):
        return [as_document(entry, digits=digits, numbers=numbers) for entry in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int | str):
        return value
    if numbers and hasattr(value, "man_exp") and (value == 0 or 1e-307 < value < 1e308):
        return float(value)
    return format_value(value, digits)


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Give a function of (done, total) that moves a bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
