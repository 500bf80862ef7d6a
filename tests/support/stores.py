"""An embedded store with its tables and nothing in them. Copying one takes far less than running the migrations."""

import asyncio
import fcntl
from contextlib import closing

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.embedded import EmbeddedBackend
from aftercall.clickhouse.engine.migrate import migrate
from tests.support import forking


def empty_store_in(folder):
    """The first process that asks makes it, and the others wait."""
    store, draft = folder / "empty-store", folder / "empty-store-draft"
    with (folder / "empty-store.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not store.exists():
            forking.output_of(_migrate, draft)
            (draft / "clickhouse/ballast").unlink()  # It is large, and a server makes it again.
            draft.rename(store)
    return store


def _migrate(folder):
    with closing(EmbeddedBackend(folder)) as backend, closing(Database(backend, threads=1)) as db:
        asyncio.run(migrate(db))
