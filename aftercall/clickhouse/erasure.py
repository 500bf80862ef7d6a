"""Removing a call from every table."""

from aftercall.clickhouse import sessions
from aftercall.clickhouse.database import Database


async def request(db: Database, id: str) -> bool:
    """Takes the call out of every count. False if there is no such call."""
    rows = await sessions.load_all(db, [id])
    await sessions.save(db, [], rows, version=(1 << 64) - 1)
    return bool(rows)
