"""`aftercall export`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aftercall.cli.files import OTHER_FORMATS, STANDARD_STREAM, writing
from aftercall.cli.remote import Token, Url, run_against
from aftercall.schema.text import counted

if TYPE_CHECKING:
    from aftercall.cli.client import Client


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


# What ends a call's record, and is nowhere inside one.
_RECORD_ENDS = {Format.JSONL: b"\n", Format.CSV: b"\r"}


def export(
    file: Annotated[Path, typer.Argument(help="Where to write, or - for standard output.")] = STANDARD_STREAM,
    format: Annotated[
        Format | None, typer.Option(case_sensitive=False, help="By default, csv for a .csv file and otherwise jsonl.")
    ] = None,
    agent: Annotated[list[str] | None, typer.Option(help="An agent's id. May be repeated.")] = None,
    version: Annotated[list[str] | None, typer.Option(help="A prompt version of --agent. May be repeated.")] = None,
    account: Annotated[str | None, typer.Option(help="An account's id.")] = None,
    dimension: Annotated[list[str] | None, typer.Option(help="Such as language=es. May be repeated.")] = None,
    since: Annotated[
        str | None, typer.Option(help="Started at or after this ISO date or time. UTC by default.")
    ] = None,
    before: Annotated[str | None, typer.Option(help="Started before this ISO date or time.")] = None,
    status: Annotated[list[str] | None, typer.Option(help="Such as judged or failed. May be repeated.")] = None,
    end_reason: Annotated[list[str] | None, typer.Option(help="Such as transferred. May be repeated.")] = None,
    goal: Annotated[str | None, typer.Option(help="Calls that declare this goal.")] = None,
    verdict: Annotated[str | None, typer.Option(help="met or unmet: on --goal, or on any goal.")] = None,
    search: Annotated[str | None, typer.Option(help="Text in the transcript, in any case, or an id.")] = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Write a running server's calls, with their verdicts, as JSON Lines or CSV."""
    if not format and file.suffix.lower() in OTHER_FORMATS:
        print(
            f"aftercall: {file} will hold plain JSON Lines, not {file.suffix}. A .csv name gives CSV.", file=sys.stderr
        )
    format = format or (Format.CSV if file.suffix.lower() == ".csv" else Format.JSONL)
    filters = {
        "agent": agent,
        "version": version,
        "account": account,
        "dimension": dimension,
        "since": since,
        "before": before,
        "status": status,
        "end_reason": end_reason,
        "goal": goal,
        "verdict": verdict,
        "search": search,
    }
    query = {name: value for name, value in filters.items() if value is not None}
    run_against(url, token, lambda client: _download(client, query, format, file))


async def _download(client: "Client", query: dict[str, str | list[str]], format: Format, file: Path) -> None:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (SpinnerColumn(), "{task.completed:,} calls", TimeElapsedColumn())
    shares_the_screen = file == STANDARD_STREAM and sys.stdout.isatty()
    hidden = shares_the_screen or not console.is_terminal
    calls = -1 if format is Format.CSV else 0
    with writing(file) as output, Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("")
        async with client.request("GET", "api/export", query=query | {"format": format.value}) as response:
            if "attachment" not in response.headers.get("Content-Disposition", ""):
                raise client.not_aftercall()
            async for chunk in response.content.iter_any():
                output.write(chunk)
                calls += chunk.count(_RECORD_ENDS[format])
                bar.update(task, completed=max(0, calls))
    print(f"Exported {counted(calls)}.", file=sys.stderr)
