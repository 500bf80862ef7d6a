"""Calls' audio, in the data folder or in an object store."""

import asyncio
import hashlib
import os
import re
import shutil
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING
from urllib.parse import unquote
from weakref import WeakValueDictionary

import structlog

from aftercall.disk import RESERVE_BYTES, sync
from aftercall.schema.errors import Unavailable
from aftercall.schema.settings import Settings

if TYPE_CHECKING:
    from obstore.store import ObjectStore


class Recordings:
    """Files are named by a digest of the call's id, which is a client's text."""

    def __init__(self, settings: Settings) -> None:
        self._url = settings.recordings_url
        self.folder = settings.data_dir / "recordings"
        self._saving: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._bytes_being_saved = 0

    @cached_property
    def _store(self) -> "ObjectStore":
        from obstore.store import LocalStore, from_url

        if self._folder_in_use:
            return LocalStore(self._folder_in_use, automatic_cleanup=True, mkdir=True)
        # Senders retry by themselves, and give up long before the library's three minutes.
        return from_url(str(self._url), retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)})

    @cached_property
    def _folder_in_use(self) -> Path | None:
        if self._url is None:
            return self.prepare_folder()
        return Path(unquote(self._url.path or "")) if self._url.scheme == "file" else None

    def prepare_folder(self) -> Path:
        for folder in (self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.folder

    def spool(self, audio: IO[bytes], chunk: bytes) -> None:
        """Adds to a temporary file in `folder`."""
        self._require_room(self.folder, len(chunk))
        audio.write(chunk)
        audio.flush()

    @asynccontextmanager
    async def saving(self, session_id: str, start_ms: int, audio: IO[bytes]) -> AsyncIterator[None]:
        """The audio is on disk inside the block, and is removed if that fails. A retry overwrites its own file."""
        path = f"{_folder(session_id)}/{start_ms:016d}.ogg"
        async with self._saving.setdefault(path, asyncio.Lock()):
            with _translated():
                was_acknowledged = path in await self._paths(session_id)
            try:
                with self._room_for(audio):
                    await self.put(path, audio)
                yield
            except Exception:
                if not was_acknowledged:
                    with suppress(Unavailable), _translated():
                        await self._store.delete_async(path)
                raise

    async def put(self, path: str, audio: IO[bytes], saved_at: float | None = None) -> None:
        """Retention counts from `saved_at`, which an object store cannot be told."""
        with _translated():
            await self._store.put_async(path, audio)
            if folder := self._folder_in_use:
                if saved_at is not None:
                    os.utime(folder / path, (saved_at, saved_at))
                await asyncio.to_thread(_flush, folder, path)

    async def read(self, session_id: str) -> tuple[int, AsyncIterator[bytes]] | None:
        """The size and content of the call's first recording."""
        with _translated():
            if not (paths := await self._paths(session_id)):
                return None
            found = await self._store.get_async(min(paths))
            return found.meta["size"], (bytes(chunk) async for chunk in found.stream(min_chunk_size=1 << 20))

    async def delete(self, session_ids: Iterable[str]) -> None:
        with _translated():
            for id in session_ids:
                if self._folder_in_use:
                    # The whole folder goes, since a listing leaves out a file that a crash left half written.
                    with suppress(FileNotFoundError):
                        await asyncio.to_thread(shutil.rmtree, self._folder_in_use / _folder(id))
                else:
                    await self._store.delete_async(await self._paths(id))

    async def delete_older_than(self, cutoff: datetime) -> None:
        with _translated():
            async for files in self._store.list_async():
                # A bucket may hold other things too.
                old = [file["path"] for file in files if file["last_modified"] < cutoff and is_recording(file["path"])]
                await self._store.delete_async(old)

    @contextmanager
    def _room_for(self, audio: IO[bytes]) -> Iterator[None]:
        """Uploads that are saved at the same time must not each count on the same free room."""
        size = audio.seek(0, os.SEEK_END)
        audio.seek(0)
        if self._folder_in_use:
            self._require_room(self._folder_in_use, size)
        self._bytes_being_saved += size
        try:
            yield
        finally:
            self._bytes_being_saved -= size

    def _require_room(self, folder: Path, size: int) -> None:
        if shutil.disk_usage(folder).free < size + self._bytes_being_saved + RESERVE_BYTES:
            raise Unavailable("The recording cannot be written: the disk is full.")

    async def _paths(self, session_id: str) -> list[str]:
        return [file["path"] for file in await self._store.list_async(_folder(session_id)).collect_async()]


def _folder(session_id: str) -> str:
    digest = hashlib.sha256(session_id.encode()).hexdigest()
    return f"{digest[:2]}/{digest}"


def is_recording(path: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{2}/[0-9a-f]{64}/[0-9-]{16,20}\.ogg", path) is not None


def _flush(root: Path, path: str) -> None:
    for name in (Path(path), *Path(path).parents):
        sync(root / name)


@contextmanager
def _translated() -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except (BaseError, OSError) as error:
        structlog.get_logger().debug("recordings error", detail=str(error))
        raise Unavailable(f"The recordings cannot be reached ({type(error).__name__}).") from None
