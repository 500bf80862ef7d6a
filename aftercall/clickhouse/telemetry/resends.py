"""Tells new telemetry from telemetry that is stored already."""

import pyarrow as pa

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.telemetry.writer import Rows

_KEY = ("SessionId", "TraceId", "SpanId")
_STORED = """
    SELECT concat(SessionId, TraceId, SpanId, toString(toUnixTimestamp64Nano(Timestamp))) FROM %s
    WHERE SessionId IN {sessions:Array(String)} AND TraceId IN {traces:Array(String)}
"""


async def with_new_rows(db: Database, batch: Rows) -> set[tuple[str, str]]:
    """The call and the trace that each new row names. Log records of one span and one instant count as one."""
    sessions, traces, spans = (batch.rows[name].to_pylist() for name in _KEY)
    times = batch.rows["Timestamp"].cast(pa.int64()).to_pylist()
    named = {"sessions": [*{*sessions}], "traces": [*{*traces}]}
    stored = set(await db.column("stored_rows", str, _STORED % batch.table, **named))
    rows = zip(sessions, traces, spans, times, strict=True)
    return {(session, trace) for session, trace, span, time in rows if f"{session}{trace}{span}{time}" not in stored}
