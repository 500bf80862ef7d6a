"""Every table of the embedded store as it was at one instant.

The leader moves work from queue to queue and table to table, so tables that were read one after another would not fit
together. A snapshot is what a crash at that instant would have left, and the analyzer resumes from any such state.
"""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import orjson
import structlog

from aftercall.clickhouse.engine.database import DISCARD_SNAPSHOT, SETTINGS, SNAPSHOT, StoreError
from aftercall.clickhouse.engine.literals import bind
from aftercall.schema.errors import Unavailable

if TYPE_CHECKING:
    from aftercall.clickhouse.engine.embedded import EmbeddedBackend, EmbeddedConnection

log = structlog.get_logger()

# The ledger of migrations describes the tables. It is not data.
DATA_TABLES = """
    SELECT name FROM system.tables
    WHERE database = currentDatabase() AND engine LIKE '%MergeTree' AND name != 'migrations' ORDER BY name
"""
PARTITIONS = f"""
    SELECT DISTINCT partition_id FROM system.parts
    WHERE database = '{SNAPSHOT}' AND table = {{table:String}} AND active ORDER BY partition_id
"""
# FINAL settles what only the order of a table's parts can tell, and leaves out what was replaced or deleted.
ROWS = f"""
    SELECT * FROM {SNAPSHOT}.%s WHERE _partition_id = {{partition:String}}
    SETTINGS final = 1, max_threads = 1, max_block_size = 256
"""

_BATCH_BYTES = 32 << 20


class Snapshot:
    """Used by the thread that took it."""

    def __init__(self, connection: "EmbeddedConnection") -> None:
        self._connection = connection
        self.tables = self._column(DATA_TABLES)
        self.migrations = self._column("SELECT DISTINCT name FROM migrations ORDER BY name")

    def batches(self, table: str) -> Iterator[bytes]:
        """Native blocks. A batch stays within one partition, so that inserting it makes one part."""
        for partition in self._column(bind(PARTITIONS, {"table": table})):
            batch = bytearray()
            for block in self._connection.blocks(bind(ROWS % table, {"partition": partition})):
                batch += block
                if len(batch) >= _BATCH_BYTES:
                    yield bytes(batch)
                    batch.clear()
            if batch:
                yield bytes(batch)

    def _column(self, sql: str) -> list[str]:
        return [value for line in self._connection.query(sql).splitlines() for value in orjson.loads(line).values()]


@contextmanager
def snapshot(backend: "EmbeddedBackend") -> Iterator[Snapshot]:
    """Parts are linked, not copied, so writes wait only for a moment. There can be one at a time."""
    with _translated(), closing(backend.connect(SETTINGS)) as connection:
        taken = Snapshot(connection)
        connection.execute(DISCARD_SNAPSHOT)
        connection.execute(f"CREATE DATABASE {SNAPSHOT}")
        try:
            for table in taken.tables:
                connection.execute(f"CREATE TABLE {SNAPSHOT}.{table} AS {table}")
                connection.execute(f"SYSTEM STOP MERGES {SNAPSHOT}.{table}")
            with backend.writes.held():
                started = time.monotonic()
                for table in taken.tables:
                    connection.execute(f"ALTER TABLE {SNAPSHOT}.{table} ATTACH PARTITION ALL FROM {table}")
            log.info("took a snapshot", writes_held_ms=round((time.monotonic() - started) * 1000))
            yield taken
        finally:
            connection.execute(DISCARD_SNAPSHOT)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except Unavailable:
        raise
    except Exception as error:
        raise StoreError("the backup", error) from None
