"""`aftercall import`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from aftercall.cli.files import OTHER_FORMATS, rereadable
from aftercall.cli.remote import Token, Url, run_against, will_be_judged
from aftercall.cli.terminal import confirm
from aftercall.schema.text import counted

if TYPE_CHECKING:
    from aftercall.cli.client import Client
    from aftercall.cli.importing.importer import Forecast

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before calls are sent to be judged.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check the calls and count them. Store nothing.")]

_PACKED = (".gz", ".zip", ".zst")
_LINE = '{"messages": [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]}'


def import_calls(
    file: Annotated[Path, typer.Argument(help="Calls as JSON or JSON Lines, or - for standard input.")],
    agent: Annotated[str, typer.Option(metavar="ID", help="The agent of entries that name none.")] = "",
    yes: Yes = False,
    dry_run: DryRun = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Send a file to a running server: session reports, an export, chat lines, LiveKit's history or OTLP JSON."""

    if (suffix := file.suffix.lower()) in (".csv", *OTHER_FORMATS):
        advice = (
            "To unpack it, pipe it into `import -`." if suffix in _PACKED else f"Write each call as a line: {_LINE}"
        )
        sys.exit(f"aftercall: import reads JSON or JSON Lines, not {file.suffix}. {advice}")
    with rereadable(file) as source:
        run_against(url, token, lambda client: run_import(client, source, agent=agent, yes=yes, dry_run=dry_run))


async def run_import(
    client: "Client", file: IO[bytes], *, agent: str, yes: bool, dry_run: bool, source: str = "The file"
) -> None:
    """Says what it would do, asks, and does it."""
    from aftercall.cli.importing.importer import Importer

    importer = Importer(client, file, agent)
    forecast = await importer.check()
    told = _tell(importer.problems.lines())
    print(*_describe(source, forecast, importer.problems.count), sep="\n", flush=True)
    if forecast.changes_anything and not dry_run:
        if forecast.to_judge and not yes:
            confirm("Import?", otherwise="Nothing was imported.")
        reports, telemetry = await importer.send()
        _tell([line for line in importer.problems.lines() if line not in told])
        print(*_summary(reports, telemetry, importer.problems.count))
    else:
        print("Nothing was imported.")
    if importer.problems.count:
        raise typer.Exit(1)


def _tell(problems: list[str]) -> list[str]:
    sys.stderr.writelines(f"{line}\n" for line in problems)
    return problems


def _describe(source: str, forecast: "Forecast", bad: int) -> Iterator[str]:
    if not forecast.exact:
        yield f"Up to {counted(forecast.to_judge)} will be judged. Only an admin's token can get an exact count."
        return
    counts = {
        "new": forecast.new,
        "already stored": forecast.unchanged,
        "changing a stored call": forecast.changed,
        "erased here and left out": forecast.erased,
    }
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    yield f"{source} has {counted(sum(counts.values()))}{': ' * bool(kinds)}{kinds}."
    if forecast.has_telemetry and not kinds:
        yield "Its telemetry has no session.id and no model call, so it can only add to the traces of stored calls."
    if bad:
        yield f"{bad:,} of its entries cannot be imported."
    if forecast.restored:
        yield f"Verdicts will be restored for {counted(forecast.restored)}, at no cost."
    yield will_be_judged(forecast.to_judge, forecast.judge_model, at_most=forecast.has_telemetry)


def _summary(reports: int, telemetry: bool, bad: int) -> Iterator[str]:
    if reports or not telemetry:
        yield f"Imported {counted(reports, 'report')}."
    if telemetry:
        yield "Imported the telemetry. A call with no end marker is judged once AFTERCALL_IDLE_SECONDS have passed."
    if bad:
        yield f"Skipped {bad:,}, for the reasons above."
