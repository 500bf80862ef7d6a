"""Erasing calls: out of every answer at once, and off the disk when the leader next finishes the requests."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from more_itertools import chunked

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.row_versions import ABOVE_EVERY_LEADER
from aftercall.clickhouse.privacy import footprint, mutations, reason_names, removal
from aftercall.clickhouse.privacy.mutations import one_of
from aftercall.clickhouse.telemetry import evidence
from aftercall.clickhouse.telemetry.marks import MARKS, Commit
from aftercall.frameworks.identity import WEAK_RANK
from aftercall.schema.calls.dimensions import DimensionFilter

BAN = "INSERT INTO erased SELECT SHA256(arrayJoin({ids:Array(String)}))"
BANNED = """
    SELECT id FROM (SELECT arrayJoin({ids:Array(String)}) AS id) WHERE SHA256(id) IN (
        SELECT digest FROM erased WHERE digest IN (SELECT SHA256(arrayJoin({ids:Array(String)})))
    )
"""
LISTED = sessions.newest_rows("id", sessions.HAS_ID)
MARK_GONE = f"""
    INSERT INTO sessions (agent_id, started_at, id, status, version, gone)
    SELECT *, 'OPEN', {ABOVE_EVERY_LEADER}, 1 FROM ({sessions.KEYS})
"""

# The marks of these calls and their traces that the leader may not have read yet.
_UNREAD_MARKS = """(
    WITH waiting AS (SELECT received_at, mark FROM commits ARRAY JOIN marks AS mark), traces AS (
        SELECT arrayJoin({ids:Array(String)})
        UNION ALL SELECT mark.trace_id FROM waiting WHERE mark.session_id IN {ids:Array(String)}
        UNION ALL SELECT trace_id FROM session_traces WHERE session_id IN {ids:Array(String)}
    )
    SELECT received_at, mark.session_id AS session_id, mark.trace_id AS trace_id, mark.rank AS rank,
        mark.is_model AS is_model, mark.start_ns AS start_ns, mark.end_ns AS end_ns
    FROM waiting WHERE mark.session_id IN {ids:Array(String)} OR (mark.trace_id != '' AND mark.trace_id IN traces)
)"""
# Sizes are left out, since they are sums and the leader will add them.
INDEX_UNREAD = (
    f"""
    INSERT INTO trace_claims
        (trace_id, session_id, rank, is_model, start_ns, end_ns, first_received_at, last_received_at)
    SELECT trace_id, session_id, rank, is_model, start_ns, end_ns, received_at, received_at
    FROM {_UNREAD_MARKS} WHERE trace_id != ''
    """,
    f"""
    INSERT INTO session_traces (session_id, trace_id, first_received_at, last_received_at)
    SELECT if(session_id = '', trace_id, session_id), trace_id, received_at, received_at
    FROM {_UNREAD_MARKS} WHERE session_id != '' OR is_model
    """,
)

# A piece that names another call outright is that call's, even in an erased call's trace.
RESENT = f"""
    SELECT DISTINCT session_id AS call_id, if(SHA256(session_id) IN erased, '', trace_id) AS trace_id FROM {MARKS}
    WHERE SHA256(session_id) IN erased OR (rank >= {WEAK_RANK} AND SHA256(trace_id) IN erased)
"""
# The trace's own id is banned. While it outranks a weak id, no call of that id is assembled from the resent pieces.
WITHHOLD = f"""
    INSERT INTO trace_claims (trace_id, session_id, rank, first_received_at, last_received_at)
    SELECT arrayJoin({{traces:Array(String)}}) AS trace, trace, {WEAK_RANK - 1}, now64(3), now64(3)
"""

REQUEST_TIMES = "SELECT DISTINCT toString(requested_at) FROM erasures"
_TIME = "DateTime64(6, 'UTC')"
REQUESTS = f"SELECT DISTINCT call_id, trace_id FROM erasures WHERE requested_at IN {{times:Array({_TIME})}}"


@dataclass(frozen=True, slots=True)
class Erasure:
    """A whole call, or with a trace, the pieces of that trace which name `call_id`."""

    call_id: str
    trace_id: str = ""


async def erase_all(db: Database, ids: Collection[str]) -> set[str]:
    """Gives those of the ids that were calls. A batch takes hardly more statements than one call does."""
    await db.sync()
    erased: set[str] = set()
    for batch in chunked(filter(None, ids), removal.BATCH_CALLS):
        if found := await _acknowledged(db, batch):
            await queue(db, [*map(Erasure, found)])
            await _remove(db, found)
            erased |= found
    return erased


async def forget_value(db: Database, wanted: DimensionFilter) -> None:
    """An incident may have named a frequent caller's calls as its cause."""
    named = mutations.Match({"slice_key": "String", "slice_value": "String"}, [(wanted.key, v) for v in wanted.values])
    await mutations.blank(db, "alert_events", "slice_value", named)


async def queue(db: Database, requests: Collection[Erasure]) -> None:
    await db.insert("erasures", requests)


async def banned(db: Database, ids: Collection[str]) -> list[str]:
    return await db.column("banned", str, BANNED, ids=list(ids)) if ids and await any_erased(db) else []


async def any_erased(db: Database) -> bool:
    return bool(await db.column("any_erased", int, "SELECT 1 FROM erased LIMIT 1"))


async def resent(db: Database, commits: list[Commit]) -> list[Erasure]:
    """What these commits hold of calls that were erased. It is kept out of other calls until it is deleted."""
    if not await any_erased(db):
        return []
    found = await db.select("resent", Erasure, RESENT, commit_ids=[commit.id for commit in commits])
    if traces := {request.trace_id for request in found if request.call_id and request.trace_id}:
        await db.execute("withhold_traces", WITHHOLD, traces=traces)
    return found


async def request_times(db: Database) -> set[str]:
    """When each of the waiting requests was made. Those that were queued together have one time."""
    return set(await db.column("erasure_times", str, REQUEST_TIMES))


async def requested_calls(db: Database, times: Collection[str]) -> set[str]:
    return {request.call_id for request in await _requests(db, times) if not request.trace_id}


async def finish(db: Database, times: Collection[str]) -> None:
    """Deletes every row of these requests' calls, and then the requests."""
    for batch in chunked(await _requests(db, times), removal.BATCH_CALLS):
        ids = {request.call_id for request in batch if not request.trace_id}
        await _remove(db, ids, {(request.call_id, request.trace_id) for request in batch if request.trace_id})
        await removal.forget(db, ids)
    await mutations.delete(db, "erasures", one_of("requested_at", times, _TIME))


async def _requests(db: Database, times: Collection[str]) -> list[Erasure]:
    return await db.select("erasures", Erasure, REQUESTS, times=times) if times else []


async def _acknowledged(db: Database, ids: Sequence[str]) -> set[str]:
    for sql in INDEX_UNREAD:
        await db.execute("index_unread", sql, ids=ids)
    located = {location.session_id for location in await evidence.locate(db, ids)}
    listed = set(await db.column("listed", str, LISTED, ids=ids))
    # What arrived under an id after its erasure is no call.
    return listed | located.difference(await banned(db, located))


async def _remove(db: Database, ids: set[str], claims: Collection[tuple[str, str]] = ()) -> None:
    calls = await footprint.find(db, ids, claims)
    await db.execute("ban", BAN, ids=ids | calls.traces)
    await sessions.note_changed_days(db, ((key.agent_id, key.started_at) for key in calls.keys))
    await db.execute("mark_gone", MARK_GONE, ids=calls.all_ids)
    await reason_names.forget(db, calls.all_ids)
    await removal.remove(db, calls)
    await removal.forget(db, calls.former_ids)
