"""Write docs/reference.md from the public names' docstrings: python docs/generate_reference.py"""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import wpca_sym

PAGE = Path(__file__).with_name("reference.md")
MODULES = [
    "fast",
    "precise",
    "exact",
    "extensions",
    "finite",
    "spectrum",
    "denoising",
    "planning",
    "bounds",
    "pca",
    "simulation",
    "testing",
    "plot",
]
_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
_SECTION = re.compile(r"(Args|Attributes|Returns|Raises):")


def signature(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in parameters
        if parameter.name not in ("self", "cls")
    ]
    return str(inspect.Signature(bare))


def prose(thing: Any) -> str:
    """The docstring, with the entries of its sections as list items."""
    lines, in_section = [], False
    for line in (inspect.getdoc(thing) or "").splitlines():
        if _SECTION.fullmatch(line):
            in_section = True
            lines += [] if line == "Args:" else [line, ""]
        elif in_section and re.match(r" {4}\S", line):
            lines.append("- " + re.sub(r"^([\w, ]+): ", r"`\1`: ", line.strip()))
        else:
            in_section = in_section and line.startswith(" ")
            lines.append("  " + line.strip() if in_section else line)
    return _EXAMPLE.sub(r"```text\n\g<0>\n```", "\n".join(lines))


def members(kind: type) -> Iterator[str]:
    for name, member in vars(kind).items():
        if name.startswith("_") or not (inspect.isroutine(member) or isinstance(member, property)):
            continue
        function = getattr(kind, name)
        text = getattr(member, "__func__", member).__doc__
        if text and not name.startswith("set_"):  # scikit-learn adds its own set_* methods
            call = signature(function) if inspect.isroutine(member) and callable(function) else ""
            yield f"- `.{name}{call}`: {' '.join(text.split(chr(10) * 2)[0].split())}"


def entry(name: str, thing: Any) -> str:
    if inspect.isclass(thing):
        call = signature(thing.__init__) if name in ("Model", "WeightedPCA") else ""
        listed = "\n".join(members(thing))
        return f"### `{name}{call}`\n\n{prose(thing)}" + (f"\n\nMembers:\n\n{listed}" if listed else "")
    if callable(thing):
        return f"### `{name}{signature(thing)}`\n\n{prose(thing)}"
    return f"### `{name}`\n\n{', '.join(f'`{value}`' for value in thing)}"


def section(module: ModuleType, names: list[str]) -> Iterator[str]:
    yield f"## `{module.__name__}`"
    things = {name: getattr(module, name) for name in names}
    for name in sorted(things, key=lambda name: name[0].isupper()):
        yield entry(name, things[name])


def page() -> str:
    parts = ["# API reference", "Generated from the docstrings by `python docs/generate_reference.py`."]
    parts += section(wpca_sym, ["Model", "Prediction", "Threshold", "WeightedPCA"])
    for name in MODULES:
        module = getattr(wpca_sym, name)
        parts += section(module, module.__all__)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
