"""`wpca-sym plan`."""

import typer

from wpca_sym.cli.plan import choices, needs

app = typer.Typer(
    help="Ask how weak a signal, how many samples, and which to buy.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

for command in (needs.detect, needs.samples, choices.extra, choices.buy, choices.guess):
    app.command()(command)
