"""The `partita` command. Each command imports what it needs when it runs, so that `--help` is quick."""

from typing import Annotated

import typer

from partita import __version__
from partita.cli import commands
from partita.cli.serve import serve

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown"
)
for command in (serve, commands.fit, commands.predict, commands.models, commands.delete):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"partita {__version__}")
        raise typer.Exit


@app.callback()
def partita(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """k-means and k-medoids clustering over HTTP."""


def main() -> None:
    app(prog_name="partita")
