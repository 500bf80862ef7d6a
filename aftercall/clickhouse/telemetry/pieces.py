"""Finds and reads the stored spans, log records and reports of given calls."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import date, datetime

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.telemetry.marks import MIXED_TRACES, MixedTrace
from aftercall.schema.evidence import LogRecord, LogUse, Report, Span

FILES = """
    SELECT session_id, groupUniqArray(trace_id) AS trace_ids, min(first_received_at) AS first_received_at,
        max(last_received_at) AS last_received_at, sum(size) AS size
    FROM session_traces WHERE session_id IN {session_ids:Array(String)} GROUP BY session_id
"""

TRACES_OF_CALLS = "SELECT trace_id FROM session_traces WHERE session_id IN {session_ids:Array(String)}"

IN_SCOPE = """
    ReceivedAt >= {since:DateTime64(3, 'UTC')} AND toDate(ReceivedAt) <= {last_day:Date} AND (
        SessionId IN {session_ids:Array(String)}
        OR (SessionId IN {outranked_ids:Array(String)} AND TraceId IN {mixed_trace_ids:Array(String)})
    )
"""

SPANS = f"""
    SELECT SessionId AS session_id, TraceId AS trace_id, SpanId AS span_id, ParentSpanId AS parent_id,
        SpanName AS name, ScopeName AS scope, toUnixTimestamp64Nano(Timestamp) AS start_ns,
        start_ns + toInt64(Duration) AS end_ns, StatusCode = 'Error' AS failed, StatusMessage AS status_message,
        SpanAttributes AS attributes, ResourceAttributes AS resource,
        CAST(arrayZip(Events.Name, arrayMap(toUnixTimestamp64Nano, Events.Timestamp), Events.Attributes)
            AS Array(Tuple(name String, time_ns Int64, attributes Map(String, String)))) AS events
    FROM otel_traces WHERE {IN_SCOPE}
"""

LOGS = f"""
    SELECT SessionId AS session_id, TraceId AS trace_id, SpanId AS span_id, ScopeName AS scope,
        EventName AS event_name, toUnixTimestamp64Nano(Timestamp) AS time_ns, Position AS position, Body AS body,
        LogAttributes AS attributes, ResourceAttributes AS resource
    FROM otel_logs WHERE Use = {{use:UInt8}} AND {IN_SCOPE}
    ORDER BY Timestamp, Position, Digest LIMIT 1 BY SessionId, TraceId, Timestamp, Position, Digest
"""

_REPORTED = """
    received_at >= {since:DateTime64(3, 'UTC')} AND toDate(received_at) <= {last_day:Date}
    AND session_id IN {session_ids:Array(String)}
"""
REPORTS = f"""
    SELECT session_id, kind, body FROM reports
    WHERE {_REPORTED} ORDER BY digest LIMIT 1 BY session_id, digest
"""

# Once read, an attribute or an event takes far more memory than its bytes, and so does each value of a report.
WEIGHT = f"""
    SELECT toUInt64(sum(weight)) FROM (
        SELECT byteSize(SpanAttributes, ResourceAttributes, Events.Attributes) + 200 * length(Events.Name)
            + 50 * (length(SpanAttributes) + length(ResourceAttributes) + arraySum(length, Events.Attributes)) AS weight
        FROM otel_traces FINAL WHERE {IN_SCOPE}
        UNION ALL
        SELECT byteSize(Body, LogAttributes, ResourceAttributes) + 500
            + 50 * (length(LogAttributes) + length(ResourceAttributes))
        FROM otel_logs FINAL WHERE Use != {LogUse.NONE} AND {IN_SCOPE}
        UNION ALL
        SELECT length(body) + 100 * (countSubstrings(body, '[') + countSubstrings(body, char(123)))
        FROM reports FINAL WHERE {_REPORTED}
    ) SETTINGS max_block_size = 64
"""


@dataclass(frozen=True, slots=True)
class CallFile:
    """Where the pieces that name a call are."""

    session_id: str
    trace_ids: list[str]
    first_received_at: datetime
    last_received_at: datetime
    size: int


@dataclass(frozen=True, slots=True)
class Scope:
    """The pieces that name one of these calls, and those in their mixed traces that name a lesser call or none."""

    session_ids: list[str]
    mixed_trace_ids: list[str]
    outranked_ids: list[str]
    since: datetime
    last_day: date


async def files(db: Database, session_ids: Collection[str]) -> list[CallFile]:
    return await db.select("call_files", CallFile, FILES, session_ids=list(session_ids))


async def mixed_traces(db: Database, session_ids: Collection[str]) -> list[MixedTrace]:
    return await db.select("mixed_traces", MixedTrace, MIXED_TRACES % TRACES_OF_CALLS, session_ids=list(session_ids))


async def spans(db: Database, scope: Scope, *, large: bool) -> list[Span]:
    """Each span once, by start time. Doing that here is quicker, unless resent copies could fill the memory."""
    rows = await db.select("spans", Span, f"{SPANS} SETTINGS final = {large:d}", **asdict(scope))
    rows.sort(key=lambda span: (span.start_ns, span.end_ns, span.span_id, span.trace_id, len(span.attributes)))
    return list({(span.trace_id, span.span_id): span for span in rows}.values())


async def logs(db: Database, scope: Scope, use: LogUse) -> list[LogRecord]:
    return await db.select("logs", LogRecord, LOGS, use=int(use), **asdict(scope))


async def reports(db: Database, scope: Scope) -> list[Report]:
    return await db.select("reports", Report, REPORTS, **asdict(scope))


async def weight(db: Database, scope: Scope) -> int:
    """In bytes. Unlike a file's `size`, it counts a resent piece once."""
    return (await db.column("weight", int, WEIGHT, **asdict(scope)))[0]
