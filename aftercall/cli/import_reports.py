"""`aftercall import`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aftercall.cli.files import OTHER_FORMATS, rereadable
from aftercall.cli.remote import Token, Url, counted, run_against

if TYPE_CHECKING:
    from aftercall.cli.client import Client
    from aftercall.cli.importer import Forecast


def import_reports(
    file: Annotated[Path, typer.Argument(help="Session reports as JSON or JSON Lines, or - for standard input.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before calls are sent to be judged.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the file and count. Store nothing.")] = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Send a file of session reports, or an export, to a running server."""

    async def main(client: "Client") -> None:
        from aftercall.cli.importer import Importer

        importer = Importer(client, source)
        forecast = await importer.check()
        print(*_describe(forecast), sep="\n", flush=True)
        bad = forecast.bad
        if forecast.changes_anything and not dry_run:
            if forecast.to_judge and not yes:
                _confirm()
            sent, bad = await importer.send(tell_problems=not forecast.exact)
            print(f"Imported {counted(sent, 'report')}.", *[f"Skipped {bad:,}, for the reasons above."] * bool(bad))
        else:
            print("Nothing was imported.")
        if bad:
            raise typer.Exit(1)

    if file.suffix.lower() in (".csv", *OTHER_FORMATS):
        sys.exit(f"aftercall: import reads JSON or JSON Lines, not {file.suffix}. To unpack, pipe into `import -`.")
    with rereadable(file) as source:
        run_against(url, token, main)


def _describe(forecast: "Forecast") -> Iterator[str]:
    if not forecast.exact:
        yield f"Up to {counted(forecast.to_judge)} will be judged. Only the API token can get an exact count."
        return
    counts = {
        "new": forecast.new,
        "already stored": forecast.unchanged,
        "changing a stored call": forecast.changed,
        "erased here and left out": forecast.erased,
    }
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    yield f"The file has {counted(sum(counts.values()))}{': ' * bool(kinds)}{kinds}."
    if forecast.bad:
        yield f"{forecast.bad:,} of its entries cannot be imported."
    if forecast.restored:
        yield f"Verdicts will be restored for {counted(forecast.restored)}, at no cost."
    if not forecast.to_judge:
        yield "0 calls will be judged."
    elif forecast.judge_model:
        yield f"{counted(forecast.to_judge)} will be judged by {forecast.judge_model}, one request each."
    else:
        yield f"{counted(forecast.to_judge)} will be judged once the server has a judge. Until then they wait."


def _confirm() -> None:
    import signal

    # The event loop's own handler would leave Ctrl-C unheard until the next Enter.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        agreed = typer.confirm("Import?", err=True)
    except typer.Abort:
        sys.exit("\naftercall: Nothing was imported. To import without being asked, pass --yes.")
    finally:
        signal.signal(signal.SIGINT, handler)
    if not agreed:
        sys.exit("aftercall: Nothing was imported.")
