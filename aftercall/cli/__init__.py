"""The `aftercall` command. Each subcommand imports what it needs, so that `--help` is instant."""

from typing import Annotated

import typer

from aftercall.cli.backup import backup, restore
from aftercall.cli.demo import demo
from aftercall.cli.export import export
from aftercall.cli.importing.command import import_calls
from aftercall.cli.importing.sync import sync
from aftercall.cli.judge_eval import judge_eval
from aftercall.cli.mcp.command import mcp
from aftercall.cli.reread import reread
from aftercall.cli.serve import serve
from aftercall.cli.shipping.check import check
from aftercall.cli.shipping.scenarios import scenarios
from aftercall.cli.worker import worker

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(serve)
app.command()(worker)
app.command()(demo)
app.command("import")(import_calls)
app.command()(sync)
app.command()(export)
app.command()(scenarios)
app.command()(check)
app.command()(reread)
app.command()(backup)
app.command()(restore)
app.command()(judge_eval)
app.command()(mcp)


def _tell_release(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"aftercall {version('aftercall')}")
        raise typer.Exit


@app.callback()
def aftercall(
    version: Annotated[
        bool, typer.Option("--version", callback=_tell_release, help="Show the release and exit.")
    ] = False,
) -> None:
    """Judges every call of a voice or chat agent against its goals."""
