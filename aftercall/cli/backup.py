"""`aftercall backup` and `aftercall restore`."""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aftercall.cli.files import STANDARD_STREAM, writing
from aftercall.cli.local import DataDir, run, store_name
from aftercall.cli.remote import Token, Url, run_against
from aftercall.schema.errors import CannotStart
from aftercall.schema.text import counted

if TYPE_CHECKING:
    from aftercall.cli.client import Client
    from aftercall.schema.settings import Settings


def backup(
    file: Annotated[Path, typer.Argument(help="Where to write, such as aftercall.tar.zst, or - for standard output.")],
    url: Url = None,
    token: Token = None,
) -> None:
    """Save a running server's embedded store and recordings to one file."""
    if file == STANDARD_STREAM and sys.stdout.isatty():
        sys.exit("aftercall: A backup is not text. Name a file, or redirect the output.")
    run_against(url, token, partial(_download, file=file))


def restore(
    file: Annotated[Path, typer.Argument(help="A backup, or - for standard input.")], data_dir: DataDir = None
) -> None:
    """Load a backup into an empty data folder, or into the new database that AFTERCALL_CLICKHOUSE_URL names."""
    run(partial(_restore, file=file), data_dir=data_dir)


async def _download(client: "Client", file: Path) -> None:
    from rich.filesize import decimal

    from aftercall import backup_file

    verifier, size = backup_file.Verifier(), 0
    with writing(file) as output:
        async with client.request("POST", "api/backup") as response:
            if response.content_type != backup_file.CONTENT_TYPE:
                raise client.not_aftercall()
            async for chunk in response.content.iter_any():
                verifier.feed(chunk)
                size += output.write(chunk)
        verifier.finish()
    recordings = response.headers.get(backup_file.RECORDINGS_HEADER, "")
    audio = (
        f", with {counted(int(recordings), 'recording')}."
        if recordings.isdecimal()
        else ". Recordings stay at AFTERCALL_RECORDINGS_URL, and are not in it."
    )
    print(f"Wrote a backup of {decimal(size)}{audio}", file=sys.stderr)


async def _restore(settings: "Settings", file: Path) -> None:
    from aftercall.wiring.restore import restore

    try:
        with nullcontext(sys.stdin.buffer) if file == STANDARD_STREAM else file.open("rb") as source:
            manifest, active_tokens = await restore(source, settings)
    except OSError as error:
        raise CannotStart(f"{error.filename or 'The restore failed'}: {error.strerror}.") from None
    print(
        f"Restored the backup of {manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC into {store_name(settings)}.",
        file=sys.stderr,
    )
    if active_tokens:
        advice = "One that was revoked after the backup works again, so check the list on the Team page."
        print(f"It holds {counted(active_tokens, 'active token')}. {advice}", file=sys.stderr)
