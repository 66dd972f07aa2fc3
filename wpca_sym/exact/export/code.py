"""Print a program as a Python, C, Julia or MATLAB function."""

from collections.abc import Iterator
from typing import NamedTuple

import sympy
from sympy import Basic, Expr, Symbol
from sympy.printing.c import C99CodePrinter
from sympy.printing.codeprinter import CodePrinter
from sympy.printing.julia import JuliaCodePrinter
from sympy.printing.octave import OctaveCodePrinter
from sympy.printing.pycode import PythonCodePrinter

from wpca_sym._algebra.evaluation import to_float
from wpca_sym._algebra.zeros import sign
from wpca_sym._support.scalars import as_float, describe
from wpca_sym.exact.export.names import identifiers
from wpca_sym.exact.export.program import program
from wpca_sym.exact.export.statements import BISECTIONS, Assign, If, Return, Statement, flattened, symbols_in
from wpca_sym.exact.export.typeset import PositiveTermsFirst
from wpca_sym.exact.symbolic_case import SymbolicCase

_FUNCTIONS = (sympy.exp, sympy.log, sympy.sin, sympy.cos, sympy.tan, sympy.sinh, sympy.cosh, sympy.tanh)


class _ScalarJuliaPrinter(JuliaCodePrinter):
    """Without broadcasting dots, and with Julia's own max and min, which SymPy spells out as comparisons."""

    def _print(self, expression: Basic, **options: object) -> str:
        if isinstance(expression, sympy.Max | sympy.Min):
            return f"{type(expression).__name__.lower()}({', '.join(map(self._print, expression.args))})"
        return super()._print(expression, **options).replace(" .", " ")


class Language(NamedTuple):
    """A printer for expressions, and templates for statements."""

    printer: type[CodePrinter]
    header: str
    parameter: str
    assign: str
    choose: str
    return_: str
    if_: str
    repeat: str
    end: str
    to_floats: tuple[str, str] | None = None
    """A statement and its calls. Integer arguments could overflow, and narrow floats would lose digits."""
    declare: str = ""
    ignore: str = ""
    for_arrays: str = ""
    """Statements that call the function on each element, where its conditions would quietly mix them up."""


LANGUAGES = {
    "python": Language(
        PythonCodePrinter,
        header='import math\n\n\ndef {name}({parameters}):\n    """{summary}"""',
        parameter="{}",
        assign="{target} = {value}",
        choose="{target} = {value} if {condition} else {otherwise}",
        return_="return {value}",
        if_="if {}:",
        repeat="for _ in range({count}):",
        end="",
        to_floats=("{} = {}", "float({})"),
    ),
    "c": Language(
        C99CodePrinter,
        header="#include <math.h>\n\n/* {summary} */\ndouble {name}({parameters})\n{{",
        parameter="double {}",
        assign="{target} = {value};",
        choose="{target} = {condition} ? {value} : {otherwise};",
        return_="return {value};",
        if_="if ({}) {{",
        repeat="for (int {step} = 0; {step} < {count}; {step}++) {{",
        end="}",
        declare="double ",
        ignore="(void) {};",
    ),
    "julia": Language(
        _ScalarJuliaPrinter,
        header='"{summary}"\nfunction {name}({parameters})',
        parameter="{}::Real",
        assign="{target} = {value}",
        choose="{target} = {condition} ? {value} : {otherwise}",
        return_="return {value}",
        if_="if {}",
        repeat="for _ in 1:{count}",
        end="end",
        to_floats=("{} = {}", "Float64({})"),
    ),
    "matlab": Language(
        OctaveCodePrinter,
        header="function {result} = {name}({parameters})\n    % {summary}",
        parameter="{}",
        assign="{target} = {value};",
        choose="if {condition}, {target} = {value}; else, {target} = {otherwise}; end",
        return_="{result} = {value}; return",
        if_="if {}",
        repeat="for {step} = 1:{count}",
        end="end",
        to_floats=("[{}] = deal({});", "double({})"),
        for_arrays="""{result} = zeros(size({total}));
if numel({result}) ~= 1
    {result} = arrayfun(@{name}, {broadcast}); return
end""",
    ),
}


def function(case: SymbolicCase, output: str, language: str, name: str) -> str:
    """The source of a function of the case's symbols, in their order."""
    for entry in case.entries():
        _check_printable(entry)
    if identifiers([name], language) != [name]:
        raise ValueError(f"name: {describe(name)} cannot name a {language} function")
    return _Source(language, name, case.symbols(), program(case, output)).text(output)


class _Source:
    def __init__(
        self, language: str, name: str, parameters: tuple[Symbol, ...], statements: list[Statement]
    ) -> None:
        self.language, self.parameters, self.statements = LANGUAGES[language], parameters, statements
        targets = (statement.target for statement in flattened(statements) if isinstance(statement, Assign))
        variables = list(dict.fromkeys(targets))
        given = identifiers([symbol.name for symbol in parameters], language, taken=[name])
        *own, result, step = identifiers(
            [*(symbol.name for symbol in variables), "result", "step"], language, taken=[name, *given]
        )
        self.name, self.names = name, dict(zip([*parameters, *variables], [*given, *own], strict=True))
        self.fields = {"result": result, "step": step, "count": BISECTIONS}
        self.declared = set(parameters)
        self.printer = _printer(self.language.printer, self.names, "math." if language == "python" else "")

    def text(self, output: str) -> str:
        language, names = self.language, [self.names[symbol] for symbol in self.parameters]
        arguments = "each element of its arguments" if language.for_arrays else "scalar arguments"
        header = language.header.format(
            name=self.name,
            parameters=", ".join(map(language.parameter.format, names))
            or ("void" if language.declare else ""),
            summary=f"The limit of {output} in weighted PCA, for {arguments}. Written by wpca_sym.",
            **self.fields,
        )
        used = symbols_in(self.statements)
        opening = []
        if language.to_floats and names:
            statement, call = language.to_floats
            opening = [statement.format(", ".join(names), ", ".join(map(call.format, names)))]
            broadcast = ", ".join(f"{name} + {self.fields['result']}" for name in names)
            calls = language.for_arrays.format(
                name=self.name, total=" + ".join(names), broadcast=broadcast, **self.fields
            )
            opening += calls.splitlines()
        elif language.ignore:
            opening = [
                language.ignore.format(self.names[symbol]) for symbol in self.parameters if symbol not in used
            ]
        body = [f"    {line}" for line in (*opening, *self._lines(self.statements))]
        return "\n".join([header, *body, *filter(None, [language.end])]) + "\n"

    def _lines(self, statements: list[Statement]) -> Iterator[str]:
        language, show = self.language, self.printer.doprint
        for statement in statements:
            if isinstance(statement, Return):
                yield language.return_.format(value=show(statement.value), **self.fields)
            elif isinstance(statement, Assign):
                template = language.assign if statement.condition == sympy.true else language.choose
                line = template.format(**{name: show(part) for name, part in statement._asdict().items()})
                yield line if statement.target in self.declared else language.declare + line
                self.declared.add(statement.target)
            else:
                if isinstance(statement, If):
                    yield language.if_.format(show(statement.condition))
                else:
                    yield language.repeat.format(**self.fields)
                yield from (f"    {line}" for line in self._lines(statement.body))
                yield from filter(None, [language.end])


def _printer(base: type[CodePrinter], names: dict[Symbol, str], module: str) -> CodePrinter:
    """SymPy's printer, with the chosen names, and with each constant as one correctly rounded float."""

    class Printer(PositiveTermsFirst, base):
        def doprint(self, expression: Basic) -> str:
            return self._print(_with_float_constants(expression))

        def _print_Symbol(self, symbol: Symbol) -> str:
            return names[symbol]

        _print_Dummy = _print_Indexed = _print_Symbol

        def _print_Float(self, number: sympy.Float) -> str:
            return repr(float(number))

        def _print_Zero(self, _: Expr) -> str:
            return "0.0"

        def _print_Relational(self, test: sympy.Rel) -> str:
            return f"{self._print(test.lhs)} {test.rel_op} {self._print(test.rhs)}"

        def _print_Hypot(self, call: Expr) -> str:
            return f"{module}hypot({', '.join(map(self._print, call.args))})"

    return Printer()


def _with_float_constants(expression: Basic) -> Basic:
    """With the constants of each sum or product gathered exactly, and then rounded once."""
    if expression.is_number and expression.is_finite:
        return _float(expression)
    if expression.is_Atom:
        return expression
    if expression.is_Pow and expression.exp.is_Rational and expression.exp.q <= 2:
        return sympy.Pow(_with_float_constants(expression.base), expression.exp, evaluate=False)
    parts = expression.args
    if expression.is_Add or expression.is_Mul:
        constant, rest = expression.as_independent(*expression.free_symbols, as_Add=expression.is_Add)
        if expression.is_Mul and constant == -1:
            return -_with_float_constants(rest)
        parts = expression.make_args(rest)
        if constant != expression.identity:
            parts = (constant, *parts)
    return expression.func(*map(_with_float_constants, parts), evaluate=False)


def _float(constant: Expr) -> Expr:
    if not sign(constant):
        return sympy.S.Zero
    try:
        rounded = as_float(constant if constant.is_Rational else to_float(constant, 64))
    except ValueError:
        raise ValueError(
            f"exported code needs the constant {describe(constant)}, which float64 cannot hold"
        ) from None
    return sympy.Float(rounded)


def _check_printable(entry: Expr) -> None:
    if isinstance(entry, Symbol | sympy.Indexed) or entry.is_number:
        return
    if not isinstance(entry, (sympy.Add, sympy.Mul, sympy.Pow, *_FUNCTIONS)):
        raise ValueError(
            f"cannot export {describe(entry)}: entries may use symbols, numbers, arithmetic, powers and "
            f"{', '.join(map(str, _FUNCTIONS))}"
        )
    for part in entry.args:
        _check_printable(part)
