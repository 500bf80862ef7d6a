"""Finds and reads the stored spans, log records and reports of given calls."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.telemetry.marks import MIXED_TRACES, MixedTrace
from aftercall.schema.calls.evidence import LogRecord, LogUse, Report, Span

FILES = """
    SELECT session_id, groupUniqArray(trace_id) AS trace_ids, min(first_received_at) AS first_received_at,
        max(last_received_at) AS last_received_at, sum(size) AS size
    FROM session_traces WHERE session_id IN {session_ids:Array(String)} GROUP BY session_id
"""

SUMMARIES = """
    SELECT session_id, min(first_received_at) AS first_received_at, max(last_received_at) AS last_received_at,
        sum(size) AS size
    FROM session_traces WHERE session_id IN {session_ids:Array(String)} GROUP BY session_id
"""

WITH_MORE_TRACES = """
    SELECT session_id FROM session_traces FINAL WHERE session_id IN {session_ids:Array(String)} AND trace_id != ''
    GROUP BY session_id HAVING count() > {most:UInt32}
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

WITH_LOGS = f"SELECT DISTINCT SessionId FROM otel_logs WHERE {IN_SCOPE}"

_REPORTED = """
    received_at >= {since:DateTime64(3, 'UTC')} AND toDate(received_at) <= {last_day:Date}
    AND session_id IN {session_ids:Array(String)}
"""
REPORTS = f"""
    SELECT session_id, kind, body FROM reports
    WHERE {_REPORTED} ORDER BY digest LIMIT 1 BY session_id, digest
"""

# Once read, an attribute or an event takes far more memory than its bytes, and so does each value of a report.
MEASURE = f"""
    SELECT toUInt64(sum(weight)) AS weight, countIf(NOT is_report) AS records, countIf(is_report) AS reports FROM (
        SELECT 0 AS is_report,
            byteSize(SpanAttributes, ResourceAttributes, Events.Attributes) + 200 * length(Events.Name)
            + 50 * (length(SpanAttributes) + length(ResourceAttributes) + arraySum(length, Events.Attributes)) AS weight
        FROM otel_traces FINAL WHERE {IN_SCOPE}
        UNION ALL
        SELECT 0, byteSize(Body, LogAttributes, ResourceAttributes) + 500
            + 50 * (length(LogAttributes) + length(ResourceAttributes))
        FROM otel_logs FINAL WHERE Use != {LogUse.NONE} AND {IN_SCOPE}
        UNION ALL
        SELECT 1, length(body) + 100 * (countSubstrings(body, '[') + countSubstrings(body, char(123)))
        FROM reports FINAL WHERE {_REPORTED}
    ) SETTINGS max_block_size = 64
"""


@dataclass(frozen=True, slots=True)
class FileSummary:
    """When the pieces that name a call came, and about how large they are."""

    session_id: str
    first_received_at: datetime
    last_received_at: datetime
    size: int


@dataclass(frozen=True, slots=True)
class CallFile(FileSummary):
    trace_ids: list[str]


@dataclass(frozen=True, slots=True)
class Measure:
    """Unlike a file's `size`, these count a resent piece once."""

    weight: int
    """In bytes."""
    records: int
    """Spans and log records."""
    reports: int


@dataclass(frozen=True)
class Scope:
    """The pieces that name one of these calls, and those in their mixed traces that name a lesser call or none."""

    session_ids: list[str]
    mixed_trace_ids: list[str]
    outranked_ids: list[str]
    since: datetime
    last_day: date


async def files(db: Database, session_ids: Collection[str]) -> list[CallFile]:
    return await db.select("call_files", CallFile, FILES, session_ids=list(session_ids))


async def summaries(db: Database, session_ids: Collection[str]) -> dict[str, FileSummary]:
    rows = await db.select("file_summaries", FileSummary, SUMMARIES, session_ids=list(session_ids))
    return {row.session_id: row for row in rows}


async def with_more_traces(db: Database, session_ids: Collection[str], most: int) -> set[str]:
    return set(await db.column("with_more_traces", str, WITH_MORE_TRACES, session_ids=list(session_ids), most=most))


async def mixed_traces(db: Database, session_ids: Collection[str]) -> list[MixedTrace]:
    return await db.select("mixed_traces", MixedTrace, MIXED_TRACES % TRACES_OF_CALLS, session_ids=list(session_ids))


async def spans(db: Database, scope: Scope, *, large: bool) -> list[Span]:
    """Each span once, by start time. Doing that here is quicker, unless resent copies could fill the memory."""
    rows = await db.select("spans", Span, f"{SPANS} SETTINGS final = {large:d}", **vars(scope))
    rows.sort(key=lambda span: (span.start_ns, span.end_ns, span.span_id, span.trace_id, len(span.attributes)))
    return list({(span.trace_id, span.span_id): span for span in rows}.values())


async def logs(db: Database, scope: Scope, use: LogUse) -> list[LogRecord]:
    return await db.select("logs", LogRecord, LOGS, use=int(use), **vars(scope))


async def with_logs(db: Database, scope: Scope) -> set[str]:
    """Including records that assembly does not read."""
    return set(await db.column("with_logs", str, WITH_LOGS, **vars(scope)))


async def reports(db: Database, scope: Scope) -> list[Report]:
    return await db.select("reports", Report, REPORTS, **vars(scope))


async def measure(db: Database, scope: Scope) -> Measure:
    return (await db.select("measure", Measure, MEASURE, **vars(scope)))[0]
