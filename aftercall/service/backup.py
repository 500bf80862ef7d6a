"""Backing up the embedded store and its recordings, as one stream."""

import asyncio
import os
from collections.abc import AsyncGenerator, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, cast

from aftercall import backup_file
from aftercall.backup_file import Entry, Manifest
from aftercall.clickhouse.backup.snapshot import Snapshot, snapshot
from aftercall.clickhouse.privacy import erasure
from aftercall.recordings import is_recording
from aftercall.schema.errors import Unavailable
from aftercall.schema.times import now
from aftercall.service.context import Context
from aftercall.service.team import audit

if TYPE_CHECKING:
    from aftercall.clickhouse.engine.embedded import EmbeddedBackend


async def start(context: Context) -> tuple[int | None, AsyncGenerator[bytes]]:
    """How many recordings the file holds, or None if they are kept elsewhere, and the file. One may run at a time."""
    await audit.record(context, "backup")
    # A store that cannot be written needs its backup most. The requests then go into it, and a restore finishes them.
    with suppress(Unavailable):
        await _finish_erasures(context)
    folder, elsewhere = context.service.recordings.folder, context.settings.recordings_url
    # Listed before the snapshot, so that a call which came too late for it leaves no audio behind.
    recordings = [] if elsewhere else await asyncio.to_thread(_recordings_in, folder)
    file = _on_a_thread(_backup(cast("EmbeddedBackend", context.service.backend), folder, recordings))
    return None if elsewhere else len(recordings), file


async def _finish_erasures(context: Context) -> None:
    """Until the leader has done this, the tables hold the erased ids and whatever was resent under them."""
    waiting = await erasure.request_times(context.db)
    await context.service.recordings.delete(await erasure.requested_calls(context.db, waiting))
    await erasure.finish(context.db, waiting)


async def _on_a_thread(chunks: Generator[bytes]) -> AsyncGenerator[bytes]:
    with ThreadPoolExecutor(1, thread_name_prefix="backup") as thread:
        try:
            while chunk := await asyncio.wrap_future(thread.submit(next, chunks, b"")):
                yield chunk
        finally:
            await asyncio.shield(asyncio.wrap_future(thread.submit(chunks.close)))


def _recordings_in(folder: Path) -> list[str]:
    return sorted(filter(is_recording, (str(file.relative_to(folder)) for file in folder.glob("*/*/*"))))


def _backup(backend: "EmbeddedBackend", folder: Path, recordings: list[str]) -> Generator[bytes]:
    with snapshot(backend) as taken:
        manifest = Manifest(release=version("aftercall"), taken_at=now(), migrations=taken.migrations)
        with closing(_entries(taken, manifest, folder, recordings)) as entries:
            yield from backup_file.pack(manifest, entries)


def _entries(taken: Snapshot, manifest: Manifest, folder: Path, recordings: list[str]) -> Generator[Entry]:
    for table in taken.tables:
        for number, batch in enumerate(taken.batches(table)):
            yield Entry.of(f"{backup_file.TABLES}/{table}/{number:06d}.native", batch, manifest.taken_at)
    for path in recordings:
        yield from _recording(folder, path)


def _recording(folder: Path, path: str) -> Iterator[Entry]:
    """Nothing, if it has been erased or has expired since it was listed."""
    with suppress(FileNotFoundError), (folder / path).open("rb") as audio:
        stat = os.fstat(audio.fileno())
        yield Entry(f"{backup_file.RECORDINGS}/{path}", stat.st_size, stat.st_mtime, audio)
