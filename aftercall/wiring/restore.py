"""Puts a backup into the store that the settings name."""

import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import AsyncExitStack, ExitStack, closing, contextmanager
from tempfile import TemporaryFile
from typing import IO

from aftercall import backup_file
from aftercall.backup_file import Entry, Manifest
from aftercall.clickhouse.backup.restore import refuse_newer, restoring
from aftercall.clickhouse.engine.database import Backend, Database
from aftercall.clickhouse.team import tokens
from aftercall.recordings import Recordings, is_recording
from aftercall.schema.errors import Rejected
from aftercall.schema.settings import Settings


async def restore(file: IO[bytes], settings: Settings) -> tuple[Manifest, int]:
    """Gives the backup's manifest, and the number of active tokens that it holds.

    Raises `CannotStart`, `Rejected` or `Unavailable`, and then leaves the store as empty as it was.
    """
    async with AsyncExitStack() as store:
        # The file closes first: the store is finished only once the checksum has passed.
        with backup_file.unpack(file) as (manifest, entries):
            refuse_newer(manifest)
            backend = store.enter_context(_new_store(settings))
            db = store.enter_context(closing(Database(backend, threads=2)))
            tables = await store.enter_async_context(restoring(db, manifest))
            await _load(entries, db, tables, Recordings(settings))
            active_tokens = len(await tokens.active(db)) if "tokens" in tables else 0
    return manifest, active_tokens


@contextmanager
def _new_store(settings: Settings) -> Iterator[Backend]:
    if settings.clickhouse_url:
        from aftercall.clickhouse.engine.server import ServerBackend

        with closing(ServerBackend(settings.clickhouse_url, settings.clickhouse_cluster)) as server:
            yield server
        return
    from aftercall.clickhouse.engine.embedded import EmbeddedBackend

    embedded = EmbeddedBackend(settings.data_dir, must_be_empty=True)
    with ExitStack() as undo:
        for folder in (embedded.path, Recordings(settings).folder):
            undo.callback(shutil.rmtree, folder, ignore_errors=True)
        with closing(embedded):
            yield embedded
        undo.pop_all()


async def _load(entries: Iterable[Entry], db: Database, tables: Collection[str], recordings: Recordings) -> None:
    for entry in entries:
        kind, _, path = entry.name.partition("/")
        if kind == backup_file.TABLES and (table := path.partition("/")[0]) in tables:
            await db.insert_native(table, entry.content.read())
        elif kind == backup_file.RECORDINGS and is_recording(path):
            # An object store needs a file that it can seek in.
            with TemporaryFile(dir=recordings.prepare_folder()) as audio:
                shutil.copyfileobj(entry.content, audio)
                audio.seek(0)
                await recordings.put(path, audio, entry.modified)
        else:
            raise Rejected(f"The backup holds {entry.name!r}, which is neither a table nor a recording.")
