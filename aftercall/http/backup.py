"""`POST /api/backup`: the embedded store and its recordings, streamed as one file. It takes no parameters."""

import asyncio
import os
from collections.abc import AsyncGenerator, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, cast

from aiohttp import web
from aiohttp.typedefs import Handler

from aftercall.clickhouse.backup import backup_file
from aftercall.clickhouse.backup.backup_file import Entry, Manifest
from aftercall.clickhouse.backup.snapshot import Snapshot, snapshot
from aftercall.clickhouse.engine.database import Backend
from aftercall.http.responses import attachment, error_response, send
from aftercall.recordings import Recordings, is_recording
from aftercall.schema.settings import Settings
from aftercall.schema.times import now

if TYPE_CHECKING:
    from aftercall.clickhouse.engine.embedded import EmbeddedBackend


# A snapshot keeps erased calls on disk, so a reader that has stalled must not hold it for ever.
_STALL_SECONDS = 120


def handler(backend: Backend, settings: Settings) -> Handler:
    running = asyncio.Lock()
    folder = Recordings(settings).folder

    async def handle(request: web.Request) -> web.StreamResponse:
        if settings.clickhouse_url:
            return error_response(409, "This server keeps its data in ClickHouse. Use ClickHouse's own BACKUP.")
        if running.locked():
            return error_response(409, "Another backup is running.")
        async with running:
            # Listed before the snapshot, so that a call which came too late for it leaves no audio behind.
            recordings = [] if settings.recordings_url else await asyncio.to_thread(_recordings_in, folder)
            response = attachment("aftercall.tar.zst", backup_file.CONTENT_TYPE)
            held = "elsewhere" if settings.recordings_url else str(len(recordings))
            response.headers[backup_file.RECORDINGS_HEADER] = held
            file = _on_a_thread(_backup(cast("EmbeddedBackend", backend), folder, recordings))
            async with aclosing(file):
                return await send(request, response, file, _STALL_SECONDS)

    return handle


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
