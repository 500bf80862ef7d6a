"""Rows that name a call, and were being written while it was erased."""

from collections.abc import Collection

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.privacy import erasure


async def drop_erased(db: Database, table: str, session_ids: Collection[str]) -> None:
    """Call it after the write. An erasure bans before it deletes, so one of the two always sees the other."""
    if ids := await erasure.banned(db, session_ids):
        await erasure.queue(db, [*map(erasure.Erasure, ids)])
        await erasure.delete(db, table, f"session_id IN {erasure.IDS}", ids=ids)
