"""A chain of definitions, each of which may use those before it."""

import sympy


def write_out_names(expression: sympy.Basic, definitions: dict[sympy.Symbol, sympy.Expr]) -> sympy.Basic:
    """The expression with each defined name replaced by its value."""
    values: dict[sympy.Symbol, sympy.Expr] = {}
    for name, value in definitions.items():
        values[name] = value.xreplace(values)
    return expression.xreplace(values)


def needed_by(
    expression: sympy.Basic, definitions: dict[sympy.Symbol, sympy.Expr]
) -> dict[sympy.Symbol, sympy.Expr]:
    """Just the definitions that the expression uses, directly or through others."""
    needed = set(expression.free_symbols)
    for name, value in reversed(definitions.items()):
        if name in needed:
            needed |= value.free_symbols
    return {name: value for name, value in definitions.items() if name in needed}
