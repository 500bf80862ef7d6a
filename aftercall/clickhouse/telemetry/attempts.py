"""How often the assembly of a call began and never finished."""

from collections.abc import Mapping

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine.database import Database

# A day later the server may have more memory, so a start gives those calls another chance.
RECENT = "SELECT session_id, attempts FROM assembly_attempts FINAL WHERE at > now() - INTERVAL 1 DAY"


async def load(db: Database) -> dict[str, int]:
    rows = await db.select("assembly_attempts", dict[str, str | int], RECENT)
    return {str(row["session_id"]): int(row["attempts"]) for row in rows}


async def stored_fault(db: Database, id: str) -> str:
    """Why the call's last assembly failed, if it did. It does not read the transcript."""
    sql = sessions.newest_rows("fault", sessions.HAS_ID)
    return max(await db.column("stored_fault", str, sql, ids=[id]), default="")


async def save(db: Database, counts: Mapping[str, int], version: int) -> None:
    rows = ({"session_id": id, "attempts": count, "version": version} for id, count in counts.items())
    await db.insert("assembly_attempts", rows)
