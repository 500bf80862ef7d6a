"""`aftercall sync`."""

import sys
from datetime import datetime
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Annotated

import typer

from aftercall.cli.importing.command import DryRun, Yes, run_import
from aftercall.cli.remote import Token, Url, read_time, run_against
from aftercall.schema.errors import Rejected, Unavailable
from aftercall.schema.text import counted

if TYPE_CHECKING:
    from aftercall.cli.client import Client


def sync(
    platform: Annotated[str, typer.Argument(help="vapi, retell or elevenlabs.")],
    since: Annotated[
        str, typer.Option(metavar="DATE", help="Such as 2027-01-02 or 2027-01-02T09:00:00Z. UTC unless it says.")
    ],
    yes: Yes = False,
    dry_run: DryRun = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Fetch a hosted platform's history with its API key, and import it into a running server."""

    async def main(client: "Client") -> None:
        start = read_time("--since", since)
        await client.post("v1/sessions", b"[]")  # a wrong address or token should not wait for a long download
        with TemporaryFile() as file:
            fetched, failed = await _download(platform.strip().lower(), start, file)
            if fetched:
                await run_import(client, file, agent="", yes=yes, dry_run=dry_run, source="The history")
            elif not failed:
                print(f"No call has started and ended there since {start:%Y-%m-%d %H:%M} UTC.")
        if failed:
            sys.exit(f"aftercall: {counted(failed)} could not be fetched. Run this again to try once more.")

    run_against(url, token, main)


async def _download(name: str, since: datetime, file: IO[bytes]) -> tuple[int, int]:
    """Writes a report a line. Gives how many calls were fetched, and how many could not be."""
    from rich.console import Console

    from aftercall import platform_client
    from aftercall.frameworks.platforms import PLATFORMS
    from aftercall.schema.calls.report import encodable_json
    from aftercall.schema.settings import load_settings

    if not (platform := PLATFORMS.get(name)):
        raise Rejected(f"The platform must be one of {', '.join(PLATFORMS)}.")
    settings = load_settings()
    fetched, failed, console = 0, 0, Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    async with platform_client.connect(platform, settings, console.print) as client:
        with console.status(f"Listing calls on {platform.title}") as status:
            async for page in platform.history(client, since):
                for listed in page:
                    try:
                        file.write(encodable_json(await client.report_of(listed)) + b"\n")
                        fetched += 1
                    except (Rejected, Unavailable) as error:
                        if platform_client.stops_every_call(error):
                            raise
                        console.print(f"{listed.id}: {error}")
                        failed += 1
                    status.update(f"Fetched {counted(fetched)} from {platform.title}")
    return fetched, failed
