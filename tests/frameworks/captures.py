"""Reads a folder of captured requests as the evidence of one call, without a server."""

import base64
import gzip
import json
from datetime import UTC, datetime
from email.parser import BytesParser
from pathlib import Path

from google.protobuf.json_format import ParseDict
from livekit.protocol.metrics import MetricsRecordingHeader
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from aftercall.frameworks.identity import CONVERSATION_LOG_SCOPES, SESSION_ID_RANKS
from aftercall.schema.evidence import Evidence, LogRecord, Report, ReportKind, Span, SpanEvent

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
            spans += _spans(_parse(ExportTraceServiceRequest(), body, headers))
        elif "logs" in request["path"]:
            logs += _logs(_parse(ExportLogsServiceRequest(), body, headers))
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


def _parse(message, body, headers):
    if "json" not in headers["content-type"]:
        return message.FromString(body)
    return ParseDict(json.loads(body, object_hook=_ids_in_base64), message)


def _ids_in_base64(fields):
    for key in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
        fields[key] = base64.b64encode(bytes.fromhex(fields[key])).decode()
    return fields


def _value(value):
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return {pair.key: _value(pair.value) for pair in value.kvlist_value.values}
        case kind:
            return getattr(value, kind)


def _text(value):
    plain = _value(value)
    return plain if isinstance(plain, str) else "" if plain is None else json.dumps(plain)


def _attributes(owner):
    return {pair.key: _text(pair.value) for pair in owner.attributes}


def _spans(request):
    for resource in request.resource_spans:
        for scope in resource.scope_spans:
            for span in scope.spans:
                attributes = _attributes(span)
                yield Span(
                    session_id=next((attributes[key] for key in SESSION_ID_RANKS if key in attributes), ""),
                    trace_id=span.trace_id.hex(),
                    span_id=span.span_id.hex(),
                    parent_id=span.parent_span_id.hex(),
                    name=span.name,
                    scope=scope.scope.name,
                    start_ns=span.start_time_unix_nano,
                    end_ns=span.end_time_unix_nano,
                    failed=span.status.code == span.status.STATUS_CODE_ERROR,
                    status_message=span.status.message,
                    attributes=attributes,
                    resource=_attributes(resource.resource),
                    events=tuple(SpanEvent(e.name, e.time_unix_nano, _attributes(e)) for e in span.events),
                )


def _logs(request):
    for resource in request.resource_logs:
        for scope in resource.scope_logs:
            for position, record in enumerate(scope.log_records):
                if record.event_name or scope.scope.name in CONVERSATION_LOG_SCOPES:
                    yield LogRecord(
                        session_id="",
                        trace_id=record.trace_id.hex(),
                        span_id=record.span_id.hex(),
                        scope=scope.scope.name,
                        event_name=record.event_name,
                        time_ns=record.time_unix_nano or record.observed_time_unix_nano,
                        position=position,
                        body=_text(record.body),
                        attributes=_attributes(record),
                        resource=_attributes(resource.resource),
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
