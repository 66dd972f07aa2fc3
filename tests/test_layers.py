"""Imports point one way: a part may import only from the layers before its own."""

import ast
from pathlib import Path

import wpca_sym

LAYERS = [
    {"blas", "formulas", "scalars", "extras", "files", "isolation", "jit", "qr", "results", "threads"},
    {"arrays", "balls"},
    {"model", "secular", "tables"},
    {"weights"},
    {"cases"},
    {"exact"},
    {"precise"},
    {"fast"},
    {"planning", "testing", "pca", "simulation"},
    {"estimator", "plot"},
    {"cli"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
PACKAGE = Path(wpca_sym.__file__).parent


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{prefix}{alias.name}".split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "wpca_sym" and name[1:])
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "wpca_sym":
            yield node.attr  # the package imports it on first use


def test_imports_point_downwards():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {imported}"
        for path in PACKAGE.rglob("*.py")
        if (part := path.relative_to(PACKAGE).parts[0].removesuffix(".py")) != "__init__"
        for imported in imported_parts(path)
        if imported != part and DEPTH[imported] >= DEPTH[part]
    ]
    assert upward == []
