"""Reads a folder of captured requests as the evidence of one call, without a server."""

import gzip
import json
from datetime import UTC, datetime
from email.parser import BytesParser
from pathlib import Path

import pyarrow as pa
from livekit.protocol.metrics import MetricsRecordingHeader

from aftercall.frameworks.identity import CONVERSATION_LOG_SCOPES
from aftercall.receiver.otlp.otlp_json import to_protobuf
from aftercall.receiver.otlp.signals import LOGS, TRACES
from aftercall.schema.calls.evidence import Evidence, LogRecord, Report, ReportKind, Span, SpanEvent

FIXTURES = Path(__file__).parent.parent / "fixtures"
CAPTURES = sorted(path.parent for path in FIXTURES.glob("wire*/*/expected.json"))
RECEIVED_AT = datetime(2030, 1, 1, tzinfo=UTC)


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def read_capture(folder):
    spans, logs, reports = [], [], []
    for request in json.loads((folder / "requests.json").read_text()):
        body, headers = (folder / request["file"]).read_bytes(), request["headers"]
        if "content-encoding" in headers:
            body = gzip.decompress(body)
        if "recordings" in request["path"]:
            reports.append(_recording(body, headers["content-type"]))
        elif "trace" in request["path"]:
            spans += map(_span, _rows(TRACES, body, headers))
        elif "logs" in request["path"]:
            records = map(_log, _rows(LOGS, body, headers))
            logs += (log for log in records if log.event_name or log.scope in CONVERSATION_LOG_SCOPES)
    return evidence(spans, logs, reports)


def evidence(spans=(), logs=(), reports=()):
    return Evidence(
        session_id="call",
        provisional=False,
        first_received_at=RECEIVED_AT,
        last_received_at=RECEIVED_AT,
        spans=sorted(spans, key=lambda span: (span.start_ns, span.span_id)),
        logs=sorted(logs, key=lambda log: (log.time_ns, log.position)),
        reports=list(reports),
    )


def _rows(signal, body, headers):
    """As the receiver would store them, with each time in nanoseconds."""
    payload = to_protobuf(signal, body)[0] if "json" in headers["content-type"] else body
    table = signal.decode([payload]).rows.rows
    times = {"Timestamp": pa.int64(), "Events.Timestamp": pa.list_(pa.int64())}
    schema = pa.schema((field.name, times.get(field.name, field.type)) for field in table.schema)
    return table.cast(schema).to_pylist()


def _shared(row):
    return {
        "session_id": row["SessionId"],
        "trace_id": row["TraceId"],
        "span_id": row["SpanId"],
        "scope": row["ScopeName"],
        "resource": dict(row["ResourceAttributes"]),
    }


def _span(row):
    return Span(
        **_shared(row),
        parent_id=row["ParentSpanId"],
        name=row["SpanName"],
        start_ns=row["Timestamp"],
        end_ns=row["Timestamp"] + row["Duration"],
        failed=row["StatusCode"] == "Error",
        status_message=row["StatusMessage"],
        attributes=dict(row["SpanAttributes"]),
        events=tuple(map(SpanEvent, row["Events.Name"], row["Events.Timestamp"], map(dict, row["Events.Attributes"]))),
    )


def _log(row):
    return LogRecord(
        **_shared(row),
        event_name=row["EventName"],
        time_ns=row["Timestamp"],
        position=row["Position"],
        body=row["Body"],
        attributes=dict(row["LogAttributes"]),
    )


def _recording(body, content_type):
    form = BytesParser().parsebytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    parts = {p.get_param("name", header="content-disposition"): p.get_payload(decode=True) for p in form.get_payload()}
    header = MetricsRecordingHeader.FromString(parts["header"])
    upload = {
        "job_id": header.job_id,
        "duration_ms": header.duration,
        "start_time_ms": header.start_time.ToMilliseconds(),
        "simulated": header.simulated,
        "redaction_enabled": header.redaction_enabled,
        "summary": json.loads(header.session_summary or "null"),
        "chat_history": json.loads(parts.get("chat_history", "null")),
    }
    return Report(session_id=header.room_id, kind=ReportKind.LIVEKIT, body=json.dumps(upload))
