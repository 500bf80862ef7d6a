"""Fills an empty database from a backup, on either back end."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress

from clickhouse_connect.driver.binding import quote_identifier

from aftercall.backup_file import FORMAT, Manifest
from aftercall.clickhouse.backup.snapshot import DATA_TABLES
from aftercall.clickhouse.engine.database import Database, on_cluster
from aftercall.clickhouse.engine.migrate import (
    UNFINISHED_RESTORE,
    apply,
    migrations,
    refuse_unknown,
    replicated,
    upgrade,
)
from aftercall.schema.errors import CannotStart, Unavailable

# The marker goes last, so that a store which is only half dropped is still refused.
EVERYTHING = f"SELECT name FROM system.tables WHERE database = currentDatabase() ORDER BY name = '{UNFINISHED_RESTORE}'"


def refuse_newer(manifest: Manifest) -> None:
    if (unknown := set(manifest.migrations) - migrations().keys()) or manifest.format > FORMAT:
        refuse_unknown("backup", manifest.release, unknown)


@asynccontextmanager
async def restoring(db: Database, manifest: Manifest) -> AsyncIterator[Collection[str]]:
    """Yields the tables to fill, as the backup's release had them. A failure leaves the database empty again."""
    if await db.column("tables", str, EVERYTHING):
        raise CannotStart(f"The database {db.name} is not empty. Name a new one in AFTERCALL_CLICKHOUSE_URL.")
    await db.execute("start_restore", replicated(f"CREATE VIEW {UNFINISHED_RESTORE} AS SELECT 1", db.cluster))
    try:
        await apply(db, manifest.migrations)
        tables = await db.column("tables", str, DATA_TABLES)
        # Migrations write rows of their own, such as a new masking key.
        for table in tables:
            await db.execute("empty_table", f"TRUNCATE TABLE {table}")
        yield tables
        await upgrade(db)
    except BaseException:
        with suppress(Unavailable):
            for name in await db.column("tables", str, EVERYTHING):
                await _drop(db, name)
        raise
    await _drop(db, UNFINISHED_RESTORE)


async def _drop(db: Database, name: str) -> None:
    await db.execute("drop_table", f"DROP TABLE {quote_identifier(name)}{on_cluster(db.cluster)} SYNC")
