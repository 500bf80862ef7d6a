"""Requests that hold a given number of the smallest values there are. Built as bytes, so that they cost no memory."""

import json

from google.protobuf.internal.encoder import _VarintBytes
from livekit.protocol.metrics import MetricsRecordingHeader
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from tests.support.samples import PROTOBUF, key_values, span

CALL = "crowded"
JSON = {"Content-Type": "application/json"}
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b0undary"}
UPLOAD = "/observability/recordings/v0"
ATTRIBUTE, EVENT, LINK = 9, 11, 13
_SPAN = span("chat", {"session.id": CALL, "gen_ai.request.model": "m"}, trace=CALL).SerializeToString()
SPAN_ID = Span.FromString(_SPAN).span_id
_LOG = LogRecord(event_name="gen_ai.user.message", attributes=key_values({"session.id": CALL})).SerializeToString()


def inside(*numbers, body=b""):
    """The body in a protobuf field of each number, from the outside in."""
    for number in reversed(numbers):
        body = bytes([number << 3 | 2]) + _VarintBytes(len(body)) + body
    return body


def in_span(fields):
    return "/v1/traces", inside(1, 2, 2, body=_SPAN + fields), PROTOBUF


def log_records(count):
    return "/v1/logs", inside(1, 2, body=inside(2) * count), PROTOBUF


def events(count):
    return in_span(inside(EVENT) * count)


def in_attribute(value, key=b"a"):
    return in_span(inside(ATTRIBUTE, body=inside(1, body=key) + inside(2, body=value)))


def text_of(size, letter=b"x"):
    return inside(1, body=letter * round(size))


def in_arrays(levels, value=b""):
    return in_attribute(inside(*(5, 1) * levels, body=value))


def under_resource(resource, spans):
    return (
        "/v1/traces",
        inside(1, body=inside(1, body=resource) + inside(2, body=inside(2, body=_SPAN) * spans)),
        PROTOBUF,
    )


def listed(item, count):
    return b"[%b%b]" % ((item + b",") * (count - 1), item)


def in_report(field, value):
    return "/v1/sessions", b'{"id":"%b","agent_id":"a","%b":%b}' % (CALL.encode(), field, value), JSON


def in_tool_result(value):
    return in_report(b"messages", b'[{"role":"tool","content":%b}]' % value)


def in_json_span(field, value):
    named = json.dumps([{"key": "session.id", "value": {"stringValue": CALL}}]).encode()
    record = b'{"traceId":"%b","spanId":"%b","attributes":%b,"%b":%b}' % (b"1" * 32, b"1" * 16, named, field, value)
    return "/v1/traces", b'{"resourceSpans":[{"scopeSpans":[{"spans":[%b]}]}]}' % record, JSON


def upload(summary=b"", **parts):
    header = MetricsRecordingHeader(room_id=CALL, session_summary=summary).SerializeToString()
    part = b'--b0undary\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n'
    body = b"".join(part % (name.encode(), content) for name, content in ({"header": header} | parts).items())
    return UPLOAD, body + b"--b0undary--\r\n", MULTIPART


# Each takes a count of values, and gives a path, a body and its headers.
CROWDS = {
    "attributes": lambda count: in_span(inside(ATTRIBUTE) * count),
    "links": lambda count: in_span(inside(LINK) * count),
    "an event's attributes": lambda count: in_span(inside(EVENT, body=inside(3) * count)),
    "items of an array": lambda count: in_attribute(inside(5, body=inside(1) * count)),
    "items 4 arrays deep": lambda count: in_arrays(3, inside(5, body=inside(1) * count)),
    "members of a log's body": lambda count: (
        "/v1/logs",
        inside(1, 2, 2, body=_LOG + inside(5, 6, body=inside(1) * count)),
        PROTOBUF,
    ),
    "a resource's entity keys": lambda count: under_resource(inside(3, body=inside(3) * count), spans=1),
    "data points": lambda count: ("/v1/metrics", inside(1, 2, 2, 5, body=inside(1) * count), PROTOBUF),
    "JSON in an attribute": lambda count: in_attribute(
        inside(1, body=listed(b"{}", count // 2)), b"gen_ai.input.messages"
    ),
    "links in OTLP JSON": lambda count: in_json_span(b"links", listed(b"{}", count // 2)),
    "lists in a report": lambda count: in_tool_result(listed(b"[]", count // 2)),
    "objects in a report": lambda count: in_tool_result(listed(b'{"":' * 9 + b"0" + b"}" * 9, count // 10)),
    "JSON in a report's string": lambda count: in_tool_result(b'"%b"' % listed(b"[]", count // 2)),
    "items of an upload": lambda count: upload(chat_history=b'{"items":%b}' % listed(b"{}", count // 2)),
}
