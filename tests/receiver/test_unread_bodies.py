"""A body whose content would all be ignored is refused, or its answer says what was left out."""

import json

import grpc
import pytest
from livekit.protocol.metrics import MetricsRecordingHeader

from tests.support.samples import EXPORT, PROTOBUF, span, traces

ROUTES = ["/v1/traces", "/v1/logs", "/api/public/otel/v1/traces", "/observability/logs/otlp/v0"]


@pytest.fixture(scope="module")
def server(serve_for_module):
    return serve_for_module()


def field(tag, content):
    return tag + bytes([len(content)]) + content


FIELD_1, FIELD_2, FIELD_1000 = b"\x0a", b"\x12", b"\xc2\x3e"
SPAN = span("a").SerializeToString()
UNKNOWN_FIELDS = [
    field(FIELD_2, SPAN),
    field(FIELD_1, field(FIELD_1000, field(FIELD_2, SPAN))),  # instrumentation_library_spans
    field(FIELD_1, field(FIELD_2, field(FIELD_1000, SPAN))),
]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "body",
    [
        {"resourceMetrics": [{}]},
        {"data": {"resourceSpans": [{}]}},
        {"body": "CgA="},
        {"name": "chat", "context": {"trace_id": "0x1"}},
        {"resourceSpans": [], "resourceLogs": [], "batches": [{}]},
    ],
)
def test_json_in_another_shape_is_refused(server, route, body):
    response = server.http(route, body)
    assert response.status == 400
    assert "should be" in response.json()["message"]


@pytest.mark.parametrize("body", UNKNOWN_FIELDS, ids=["request", "resource", "scope"])
def test_protobuf_with_only_unknown_fields_is_refused(server, body):
    for route in ROUTES:
        response = server.http(route, body, PROTOBUF)
        assert (response.status, b"has a field numbered" in response.body) == (400, True)
    with server.channel() as channel, pytest.raises(grpc.RpcError) as refusal:
        channel.unary_unary(EXPORT)(body)
    assert refusal.value.code() is grpc.StatusCode.INVALID_ARGUMENT


def test_an_empty_request_and_an_unknown_field_beside_spans_are_fine(server):
    empty = {"resource": {"attributes": []}, "scopeSpans": [{"scope": {"name": "a"}, "schemaUrl": "b"}]}
    for body in ({}, {"resourceSpans": []}, {"resourceSpans": [empty], "later": [{}]}):
        assert server.http("/v1/traces", body).json() == {}
    for body in (b"", traces(), traces(span("a")) + UNKNOWN_FIELDS[0]):
        assert server.http("/v1/traces", body, PROTOBUF).status == 200


def test_a_log_record_with_no_known_key_is_counted_as_rejected(server):
    records = [{"message": "Hello"}, {"body": {"stringValue": "Hello"}}]
    answer = server.http("/v1/logs", {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}).json()
    assert answer["partialSuccess"]["rejectedLogRecords"] == "1"


@pytest.mark.parametrize(("history", "status"), [({"messages": [{}]}, 400), ([{}], 400), ({"items": []}, 200)])
def test_livekits_history_must_be_under_items(server, history, status):
    parts = {b"header": MetricsRecordingHeader(room_id="RM_a").SerializeToString()}
    parts[b"chat_history"] = json.dumps(history).encode()
    body = b"".join(b'--e\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n' % part for part in parts.items())
    headers = {"Content-Type": "multipart/form-data; boundary=e"}
    assert server.http("/observability/recordings/v0", body + b"--e--\r\n", headers).status == status
