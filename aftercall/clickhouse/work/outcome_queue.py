"""Outcomes on the way to their calls: those that are new, and those whose call has not come."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from uuid import UUID

from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.clickhouse.engine.literals import literal
from aftercall.clickhouse.privacy import mutations
from aftercall.schema.calls.outcomes import MAX_LISTED, SentOutcome, Unmatched

_COLUMNS = columns_of(SentOutcome)
OLDEST = f"SELECT id, {_COLUMNS} FROM new_outcomes FINAL ORDER BY received_at LIMIT {{limit:UInt32}}"
OF_CALLS = f"SELECT {_COLUMNS} FROM unmatched_outcomes FINAL WHERE session_id IN {{ids:Array(String)}}"
UNMATCHED = f"""
    SELECT name, count() AS count, max(last) AS last_received_at, argMax(session_id, last) AS last_session_id
    FROM (SELECT session_id, name, max(received_at) AS last FROM unmatched_outcomes FINAL GROUP BY session_id, name)
    GROUP BY name ORDER BY count DESC, name LIMIT {MAX_LISTED}
"""


@dataclass(frozen=True, slots=True)
class Queued(SentOutcome):
    id: UUID


async def add(db: Database, sent: Iterable[SentOutcome]) -> None:
    await db.insert("new_outcomes", sent)


async def oldest(db: Database, limit: int) -> list[Queued]:
    return await db.select("new_outcomes", Queued, OLDEST, limit=limit)


async def retire(db: Database, done: Iterable[Queued]) -> None:
    await db.insert("new_outcomes", ({"id": outcome.id, "retired": 1} for outcome in done))


async def set_aside(db: Database, sent: Iterable[SentOutcome], version: int, *, done: bool = False) -> None:
    await db.insert("unmatched_outcomes", (asdict(one) | {"version": version, "done": done} for one in sent))


async def take_back(db: Database, session_ids: Collection[str], version: int) -> bool:
    """Queues again what was set aside for these calls. False if nothing was."""
    found = await db.select("unmatched_outcomes", SentOutcome, OF_CALLS, ids=list(session_ids)) if session_ids else []
    await add(db, found)
    await set_aside(db, found, version, done=True)
    return bool(found)


async def unmatched(db: Database) -> list[Unmatched]:
    return await db.scan("unmatched_outcomes", Unmatched, UNMATCHED)


async def discard(db: Database, name: str) -> None:
    await mutations.delete_where(db, "unmatched_outcomes", f"name = {literal(name)}")
