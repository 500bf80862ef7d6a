"""An embedded store with its tables and nothing in them. Copying one takes far less than running the migrations."""

import asyncio
from contextlib import closing

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.migrate import migrate
from tests.support import forking


def make_empty_store(folder):
    forking.call(_migrate, folder)
    (folder / "clickhouse/ballast").unlink()  # It is large, and a server makes it again.
    return folder


def _migrate(folder):
    # The engine opens one store in a process, and the tests' own process may need it for another.
    from aftercall.clickhouse.engine.embedded import EmbeddedBackend

    with closing(EmbeddedBackend(folder)) as backend, closing(Database(backend, threads=1)) as db:
        asyncio.run(migrate(db))
