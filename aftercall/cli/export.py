"""`aftercall export`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aftercall.cli import filters
from aftercall.cli.files import OTHER_FORMATS, STANDARD_STREAM, writing
from aftercall.cli.remote import Token, Url, run_against
from aftercall.cli.terminal import progress_bar
from aftercall.schema.text import counted

if TYPE_CHECKING:
    from aftercall.cli.client import Client


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


# What ends a call's record, and is nowhere inside one.
_RECORD_ENDS = {Format.JSONL: b"\n", Format.CSV: b"\r"}


def export(
    command: typer.Context,
    file: Annotated[Path, typer.Argument(help="Where to write, or - for standard output.")] = STANDARD_STREAM,
    format: Annotated[
        Format | None, typer.Option(case_sensitive=False, help="By default, csv for a .csv file and otherwise jsonl.")
    ] = None,
    agent: filters.Agents = None,
    version: filters.Versions = None,
    account: filters.Account = None,
    dimension: filters.Dimensions = None,
    since: filters.Since = None,
    before: filters.Before = None,
    status: filters.Statuses = None,
    end_reason: filters.EndReasons = None,
    goal: filters.Goal = None,
    verdict: filters.Verdict = None,
    search: filters.Search = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Write a running server's calls, with their verdicts, as JSON Lines or CSV."""
    if not format and file.suffix.lower() in OTHER_FORMATS:
        print(
            f"aftercall: {file} will hold plain JSON Lines, not {file.suffix}. A .csv name gives CSV.", file=sys.stderr
        )
    format = format or (Format.CSV if file.suffix.lower() == ".csv" else Format.JSONL)
    run_against(url, token, lambda client: _download(client, filters.chosen(command), format, file))


async def _download(client: "Client", query: filters.Query, format: Format, file: Path) -> None:
    from rich.progress import SpinnerColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), "{task.completed:,} calls", TimeElapsedColumn())
    shares_the_screen = file == STANDARD_STREAM and sys.stdout.isatty()
    calls = -1 if format is Format.CSV else 0  # the header is no call
    with writing(file) as output, progress_bar(*columns, hidden=shares_the_screen) as bar:
        task = bar.add_task("")
        async with client.export(query | {"format": format.value}) as response:
            async for chunk in response.content.iter_any():
                output.write(chunk)
                calls += chunk.count(_RECORD_ENDS[format])
                bar.update(task, completed=max(0, calls))
    print(f"Exported {counted(calls)}.", file=sys.stderr)
