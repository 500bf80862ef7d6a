"""The leader's side of ingest: reads receivers' marks, indexes them, and remembers which calls are open."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from aftercall.clickhouse.engine.database import Database
from aftercall.schema.times import EPOCH

MARKS = """(
    SELECT received_at, mark.session_id AS session_id, mark.trace_id AS trace_id, mark.rank AS rank,
        mark.is_model AS is_model, mark.ends_call AS ends_call, mark.start_ns AS start_ns, mark.end_ns AS end_ns,
        mark.size AS size
    FROM commits ARRAY JOIN marks AS mark WHERE id IN {commit_ids:Array(String)}
)"""

COMMITS_PER_READ = 1_000
MARK_BYTES = 1_000
"""Added to a call's filed size for each of its reports and traces, since very many small ones are costly too."""

NEW_COMMITS = """
    SELECT id, length(marks) AS marks, arrayExists(trace_id -> trace_id != '', marks.trace_id) AS has_traces
    FROM commits FINAL WHERE id NOT IN {seen:Array(String)} ORDER BY id LIMIT {limit:UInt32}
"""

# A model trace that names no call is filed under its own id, as a provisional call.
INDEX_BY_SESSION = f"""
    INSERT INTO session_traces
    SELECT if(session_id = '', trace_id, session_id), trace_id, received_at, received_at, size + {MARK_BYTES}
    FROM {MARKS} WHERE session_id != '' OR is_model
"""

INDEX_BY_TRACE = f"""
    INSERT INTO trace_claims
    SELECT trace_id, session_id, rank, is_model, start_ns, end_ns, received_at, received_at, size
    FROM {MARKS} WHERE trace_id != ''
"""

NAMED_CALLS = f"""
    SELECT session_id, max(ends_call) AS end_marked FROM {MARKS} WHERE session_id != '' GROUP BY session_id
"""

# Most traces name one call on every piece. Only the others need a closer look.
MIXED_TRACES = """
    SELECT trace_id, groupArray(CAST((session_id, best_rank, model, first_ns, last_ns, first, last, bytes) AS Tuple(
        session_id String, rank UInt8, is_model Bool, start_ns Int64, end_ns Int64,
        first_received_at DateTime64(3, 'UTC'), last_received_at DateTime64(3, 'UTC'), size UInt64))) AS claims
    FROM (
        SELECT trace_id, session_id, min(rank) AS best_rank, max(is_model) AS model, min(start_ns) AS first_ns,
            max(end_ns) AS last_ns, min(first_received_at) AS first, max(last_received_at) AS last, sum(size) AS bytes
        FROM trace_claims WHERE trace_id IN (%s) GROUP BY trace_id, session_id
    )
    GROUP BY trace_id HAVING count() > 1 OR countIf(session_id = '' AND model) > 0
"""

TRACE_TOUCHES = f"""
    SELECT trace_id, session_id, max(ends_call) AS end_marked, min(start_ns) AS start_ns, max(end_ns) AS end_ns
    FROM {MARKS} WHERE trace_id IN {{trace_ids:Array(String)}} GROUP BY trace_id, session_id
"""


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    marks: int
    has_traces: bool


@dataclass(frozen=True, slots=True)
class Touch:
    session_id: str
    end_marked: bool


@dataclass(frozen=True, slots=True)
class TraceTouch(Touch):
    trace_id: str
    start_ns: int
    end_ns: int


@dataclass(frozen=True, slots=True)
class Claim:
    """The pieces of one trace that name one call, or that name none."""

    session_id: str
    rank: int
    is_model: bool
    start_ns: int
    end_ns: int
    first_received_at: datetime
    last_received_at: datetime
    size: int


@dataclass(frozen=True, slots=True)
class MixedTrace:
    trace_id: str
    claims: list[Claim]


async def new_commits(db: Database, seen: Collection[str]) -> list[Commit]:
    return await db.select("new_commits", Commit, NEW_COMMITS, seen=list(seen), limit=COMMITS_PER_READ)


async def index(db: Database, commits: list[Commit]) -> None:
    await db.execute("index_by_session", INDEX_BY_SESSION, commit_ids=_ids(commits))
    if any(commit.has_traces for commit in commits):
        await db.execute("index_by_trace", INDEX_BY_TRACE, commit_ids=_ids(commits))


async def named_calls(db: Database, commits: list[Commit]) -> list[Touch]:
    return await db.select("named_calls", Touch, NAMED_CALLS, commit_ids=_ids(commits))


async def mixed_traces(db: Database, commits: list[Commit]) -> list[MixedTrace]:
    if not any(commit.has_traces for commit in commits):
        return []
    sql = MIXED_TRACES % f"SELECT trace_id FROM {MARKS}"
    return await db.select("mixed_traces", MixedTrace, sql, commit_ids=_ids(commits))


async def trace_touches(db: Database, commits: list[Commit], trace_ids: list[str]) -> list[TraceTouch]:
    return await db.select("trace_touches", TraceTouch, TRACE_TOUCHES, commit_ids=_ids(commits), trace_ids=trace_ids)


async def retire(db: Database, commit_ids: Iterable[str]) -> None:
    await db.insert("commits", ({"id": id, "received_at": EPOCH, "retired": 1} for id in commit_ids))


async def open_calls(db: Database) -> list[Touch]:
    return await db.select("open_calls", Touch, "SELECT session_id, end_marked FROM open_calls FINAL")


async def save_open_calls(db: Database, opened: Iterable[Touch], closed: Iterable[str], version: int) -> None:
    rows = [{"session_id": call.session_id, "end_marked": call.end_marked, "version": version} for call in opened]
    await db.insert("open_calls", rows + [{"session_id": id, "done": 1, "version": version} for id in closed])


async def forget_finished(db: Database) -> None:
    """Drops the finished rows of every queue."""
    for queue, finished in {
        "commits": "retired",
        "open_calls": "done",
        "assembly_attempts": "done",
        "jobs": "done",
        "new_outcomes": "retired",
        "unmatched_outcomes": "done",
    }.items():
        if await db.column("finished_rows", int, f"SELECT 1 FROM {queue} WHERE {finished} LIMIT 1"):
            await db.execute("forget_finished", f"OPTIMIZE TABLE {queue} FINAL CLEANUP")


def _ids(commits: list[Commit]) -> list[str]:
    return [commit.id for commit in commits]
