"""Removing a call: out of every answer at once, and off the disk soon after."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from aftercall.clickhouse.calls import days, sessions
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.row_versions import ABOVE_EVERY_LEADER
from aftercall.clickhouse.telemetry import evidence, marks
from aftercall.clickhouse.telemetry.marks import MARKS, Commit
from aftercall.frameworks.identity import WEAK_RANK

BAN = "INSERT INTO erased SELECT SHA256(arrayJoin({ids:Array(String)}))"
BANNED = """
    SELECT id FROM (SELECT arrayJoin({ids:Array(String)}) AS id) WHERE SHA256(id) IN (
        SELECT digest FROM erased WHERE digest IN (SELECT SHA256(arrayJoin({ids:Array(String)})))
    )
"""

# A piece that names another call outright is that call's, even in an erased call's trace.
RESENT = f"""
    SELECT DISTINCT session_id AS call_id, if(SHA256(session_id) IN erased, '', trace_id) AS trace_id FROM {MARKS}
    WHERE SHA256(session_id) IN erased OR (rank >= {WEAK_RANK} AND SHA256(trace_id) IN erased)
"""

# `session_traces` tells where the rest is, so it goes last.
TABLES_BY_SESSION_ID = """
    SELECT table FROM system.columns WHERE database = currentDatabase() AND name = 'session_id' AND table IN (
        SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree'
    ) ORDER BY table = 'session_traces', table = 'trace_claims'
"""
MASKED_TABLES = """
    SELECT DISTINCT table FROM system.parts WHERE database = currentDatabase() AND active AND has_lightweight_delete
"""

FINISH = """
    ALTER TABLE erasures DELETE WHERE requested_at IN {times:Array(DateTime64(6, 'UTC'))} SETTINGS mutations_sync = 1
"""

IDS = "{ids:Array(String)}"
_PAIRS = "arrayZip({names:Array(String)}, {traces:Array(String)})"
TELEMETRY = f"""
    SessionId IN {IDS} OR (SessionId IN {{names:Array(String)}} AND (SessionId, TraceId) IN {_PAIRS})
    OR (SessionId = '' AND TraceId IN {{shared:Array(String)}} AND SpanId IN {{spans:Array(String)}})
"""
_OF_TRACES = {
    "trace_claims": f"trace_id IN {{traces:Array(String)}} AND (session_id, trace_id) IN {_PAIRS}",
    "session_traces": f"session_id IN {{traces:Array(String)}} OR (session_id, trace_id) IN {_PAIRS}",
}


@dataclass(frozen=True, slots=True)
class Erasure:
    """A whole call, or with a trace, the pieces of that trace which name `call_id`."""

    call_id: str
    trace_id: str = ""
    requested_at: datetime | None = None


async def erase(db: Database, id: str) -> bool:
    """False if there is no such call."""
    rows = await sessions.load_all(db, [id])
    if not rows and not await evidence.locate(db, [id]):
        return False
    await queue(db, [Erasure(id)])
    await db.execute("ban", BAN, ids=[id])
    await sessions.save(db, [], rows, ABOVE_EVERY_LEADER)
    await purge(db, [Erasure(id)])
    return True


async def queue(db: Database, requests: Collection[Erasure]) -> None:
    await db.insert("erasures", ({"call_id": request.call_id, "trace_id": request.trace_id} for request in requests))


async def waiting(db: Database) -> list[Erasure]:
    return await db.select("erasures", Erasure, "SELECT call_id, trace_id, requested_at FROM erasures")


async def banned(db: Database, ids: Collection[str]) -> list[str]:
    return await db.column("banned", str, BANNED, ids=list(ids)) if ids and await _any_erased(db) else []


async def resent(db: Database, commits: list[Commit]) -> list[Erasure]:
    """What these commits hold of calls that were erased."""
    if not await _any_erased(db):
        return []
    return await db.select("resent", Erasure, RESENT, commit_ids=[commit.id for commit in commits])


async def purge(db: Database, requests: Collection[Erasure], *, ban: bool = True) -> None:
    """Hides every row. Run again, it finishes what a crash left."""
    ids = list({request.call_id for request in requests if not request.trace_id})
    pairs = {(request.call_id, request.trace_id) for request in requests if request.trace_id}
    own_traces, shared_traces, spans = set(ids), set(), set()
    for location in await evidence.locate(db, ids) if ids else ():
        shared = {trace.trace_id for trace, owners in location.mixed_traces if owners != {location.session_id}}
        own_traces |= set(location.trace_ids) - shared - {""}
        pairs |= {
            (c.session_id, t.trace_id) for t, _ in location.mixed_traces if t.trace_id not in shared for c in t.claims
        }
        if shared:
            shared_traces |= shared
            spans |= {span.span_id for call in await evidence.gather(db, [location]) for span in call.spans}
    if ban:
        await db.execute("ban", BAN, ids=own_traces)
    values = {"ids": ids, "names": [name for name, _ in pairs], "traces": [trace for _, trace in pairs]}
    for table in ("otel_traces", "otel_logs"):
        await delete(db, table, TELEMETRY, shared=shared_traces, spans=spans, **values)
    # The row that says "gone" stays until the scrub, so that a write which was in flight loses to it.
    keys = await sessions.keys_of(db, ids)
    await days.note_changes(db, ((key.agent_id, key.started_at) for key in keys))
    await delete(db, "sessions", f"{sessions.ROWS_OF} AND NOT gone", **sessions.values_of(keys))
    for table in await db.column("tables", str, TABLES_BY_SESSION_ID):
        await delete(db, table, f"session_id IN {IDS} OR ({_OF_TRACES.get(table, '0')})", **values)


async def scrub(db: Database, requests: Collection[Erasure]) -> None:
    """Rewrites the files that hold hidden rows, and forgets the requests."""
    await forget_keys(db, [request.call_id for request in requests if not request.trace_id])
    await marks.forget_finished(db)
    await rewrite_files(db)
    times = [f"{request.requested_at:%Y-%m-%d %H:%M:%S.%f}" for request in requests]
    await db.execute("finish_erasures", FINISH, times=times)


async def forget_keys(db: Database, ids: list[str]) -> None:
    keys = sessions.values_of(await sessions.keys_of(db, ids))
    await delete(db, "sessions", sessions.ROWS_OF, **keys)
    await delete(db, "session_keys", f"id IN {IDS}", ids=ids)


async def delete(db: Database, table: str, where: str, /, **values: object) -> None:
    """A delete touches every part of its table, so it is worth a look first."""
    if await db.column(f"find in {table}", int, f"SELECT 1 FROM {table} WHERE {where} LIMIT 1", **values):
        await db.execute(f"delete from {table}", f"DELETE FROM {table} WHERE {where}", **values)


async def rewrite_files(db: Database) -> None:
    for table in await db.column("masked_tables", str, MASKED_TABLES):
        await db.execute(f"rewrite {table}", f"ALTER TABLE {table} APPLY DELETED MASK SETTINGS mutations_sync = 1")


async def _any_erased(db: Database) -> bool:
    return bool(await db.column("any_erased", int, "SELECT 1 FROM erased LIMIT 1"))
