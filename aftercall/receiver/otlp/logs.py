"""Log requests to rows of `otel_logs`."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from aftercall.frameworks.identity import CONVERSATION_LOG_SCOPES, END_LOGS, SPARE_LOGS
from aftercall.receiver.otlp.columns import EMPTY, field, hexadecimal, is_id, nanoseconds, timestamps
from aftercall.receiver.otlp.records import Decoded, Records
from aftercall.receiver.otlp.values import as_text
from aftercall.schema.calls.evidence import LogUse


def decode_logs(payloads: Sequence[bytes]) -> Decoded:
    records = Records(ExportLogsServiceRequest, payloads, "scope_logs", "log_records")
    logs = records.structs
    own_time = field(logs, "time_unix_nano")
    time = nanoseconds(pc.if_else(own_time.cast(pa.bool_()), own_time, field(logs, "observed_time_unix_nano")))
    columns = {
        "Timestamp": timestamps(time),
        "TraceId": _optional_id(field(logs, "trace_id"), digits=32),
        "SpanId": _optional_id(field(logs, "span_id"), digits=16),
        "TraceFlags": field(logs, "flags").cast(pa.uint8(), safe=False),
        "SeverityText": field(logs, "severity_text"),
        "SeverityNumber": field(logs, "severity_number").cast(pa.uint8(), safe=False),
        "ServiceName": records.service_names(),
        "Body": as_text(field(logs, "body")),
        "ResourceSchemaUrl": records.resource_text("schema_url"),
        "ResourceAttributes": records.resource.column(),
        "ScopeSchemaUrl": records.scope_text("schema_url"),
        "ScopeName": records.scope_text("scope", "name"),
        "ScopeVersion": records.scope_text("scope", "version"),
        "ScopeAttributes": records.scope.column(),
        "LogAttributes": records.own.column(),
        "EventName": field(logs, "event_name"),
        "Position": records.positions(),
    }
    columns["Use"] = _uses(records, columns)
    return records.keep(
        "otel_logs",
        columns,
        valid=True,
        is_model=pa.repeat(False, len(logs)),
        ends_call=records.match_any(END_LOGS, columns["Body"]),
        start_ns=time,
        end_ns=time,
    )


def _uses(records: Records, columns: dict[str, pa.Array]) -> pa.Array:
    is_event = pc.or_(pc.not_equal(columns["EventName"], EMPTY), records.have_any(["event.name"]))
    is_read = pc.or_(is_event, pc.is_in(columns["ScopeName"], pa.array(CONVERSATION_LOG_SCOPES)))
    use = pc.if_else(records.match_any([SPARE_LOGS], columns["Body"]), int(LogUse.SPARE), int(LogUse.CONVERSATION))
    return pc.if_else(is_read, use, int(LogUse.NONE)).cast(pa.uint8())


def _optional_id(ids: pa.Array, digits: int) -> pa.Array:
    """OTLP reads a log record's invalid id as no id."""
    spelled = hexadecimal(ids)
    return pc.if_else(is_id(spelled, digits), spelled, EMPTY)
