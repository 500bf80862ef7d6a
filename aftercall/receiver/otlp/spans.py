"""Trace requests to rows of `otel_traces`."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from aftercall.frameworks.identity import END_SPANS, MODEL_ATTRIBUTES
from aftercall.receiver.limits import MAX_EVENTS, too_many
from aftercall.receiver.otlp.columns import field, hexadecimal, is_id, named, nanoseconds, regroup, text, timestamps
from aftercall.receiver.otlp.records import Decoded, Records
from aftercall.receiver.otlp.values import attribute_maps

KINDS = ("Unspecified", "Internal", "Server", "Client", "Producer", "Consumer")
STATUSES = ("Unset", "Ok", "Error")


def decode_spans(payloads: Sequence[bytes]) -> Decoded:
    records = Records(ExportTraceServiceRequest, payloads, "scope_spans", "spans")
    spans = records.structs
    start = nanoseconds(field(spans, "start_time_unix_nano"))
    end = pc.max_element_wise(start, nanoseconds(field(spans, "end_time_unix_nano")))
    events, links = field(spans, "events"), field(spans, "links")
    if len(events.values) > MAX_EVENTS:
        raise too_many(MAX_EVENTS, "events")
    columns = {
        "Timestamp": timestamps(start),
        "TraceId": hexadecimal(field(spans, "trace_id")),
        "SpanId": hexadecimal(field(spans, "span_id")),
        "ParentSpanId": hexadecimal(field(spans, "parent_span_id")),
        "TraceState": field(spans, "trace_state"),
        "SpanName": field(spans, "name"),
        "SpanKind": named(field(spans, "kind"), KINDS),
        "ServiceName": records.service_names(),
        "ResourceAttributes": records.resource.column(),
        "ScopeName": records.scope_text("scope", "name"),
        "ScopeVersion": records.scope_text("scope", "version"),
        "SpanAttributes": records.own.column(),
        "Duration": pc.subtract(end, start).cast(pa.uint64()),
        "StatusCode": named(field(spans, "status", "code"), STATUSES),
        "StatusMessage": text(spans, "status", "message"),
        "Events.Timestamp": regroup(events, timestamps(nanoseconds(field(events.values, "time_unix_nano")))),
        "Events.Name": regroup(events, field(events.values, "name")),
        "Events.Attributes": regroup(events, attribute_maps(field(events.values, "attributes"))),
        "Links.TraceId": regroup(links, hexadecimal(field(links.values, "trace_id"))),
        "Links.SpanId": regroup(links, hexadecimal(field(links.values, "span_id"))),
        "Links.TraceState": regroup(links, field(links.values, "trace_state")),
        "Links.Attributes": regroup(links, attribute_maps(field(links.values, "attributes"))),
    }
    return records.keep(
        "otel_traces",
        columns,
        valid=pc.and_(is_id(columns["TraceId"], digits=32), is_id(columns["SpanId"], digits=16)),
        is_model=records.have_any(MODEL_ATTRIBUTES),
        ends_call=records.match_any(END_SPANS, columns["SpanName"]),
        start_ns=start,
        end_ns=end,
    )
