"""The `wpca-sym` command. Each subcommand parses and prints, and imports its engine only when it runs."""

import atexit
import gc
import io
import os
import sys
import traceback
from typing import Any

import typer
from typer.core import TyperGroup

from wpca_sym.cli import check, figures, fit, formula, plan, predict, simulate, spectrum, vectors
from wpca_sym.cli.output import printable


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Typer would give these two errors status 1, which is that of a failed check."""
        try:
            return super().invoke(ctx)
        except EOFError as error:
            raise RuntimeError("a file ended early") from error
        except BrokenPipeError:  # as when the output goes to `head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would fail too
            sys.exit(141)


app = typer.Typer(
    cls=_Commands,
    help="Weighted PCA for samples with unequal noise.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help screens take longer to import than a prediction takes to run
)
app.command()(predict.predict)
app.command()(formula.formula)
app.command()(spectrum.spectrum)
app.command()(simulate.simulate)
app.command()(figures.figures)
app.command()(vectors.vectors)
app.command()(check.check)
app.command()(fit.fit)
app.add_typer(plan.app, name="plan")


@app.callback()
def _commands() -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input prints one message and exits with status 2. An internal error has status 3."""
    sys.set_int_max_str_digits(0)  # exact results can be long, and inputs have their own limit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's encoding
    gc.set_threshold(100_000)  # by default, a fifth of the imports' time goes on looking for garbage
    atexit.register(gc.freeze)  # collecting the libraries on the way out would add a quarter to the time
    try:
        app(arguments, prog_name="wpca-sym")
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        message = "\n".join(map(printable, str(error).splitlines()))
        print(f"Error: {message or 'out of memory'}", file=sys.stderr)
        sys.exit(2)
    except Exception:
        traceback.print_exc()
        print("Error: this is a fault in wpca-sym, not in your input.", file=sys.stderr)
        sys.exit(3)
