"""What each transport takes, and how it answers what it cannot take."""

import codecs
import gzip
import json
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.protobuf.internal.encoder import _VarintBytes
from google.rpc.status_pb2 import Status
from grpc_health.v1 import health_pb2, health_pb2_grpc
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tests.support.api import look_up, unique
from tests.support.samples import EXPORT, PROTOBUF, exchange, report, span, traces

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

JSON = {"Content-Type": "application/json"}
MIB = 1 << 20
COMPRESSORS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstd.compress}


@pytest.fixture(scope="module")
def server(serve_for_module):
    return serve_for_module(AFTERCALL_IDLE_SECONDS=0.2)


def refusal(response):
    return response.status, Status.FromString(response.body).message


def grpc_error(server, payload, **options):
    with server.channel() as channel, pytest.raises(grpc.RpcError) as caught:
        channel.unary_unary(EXPORT)(payload, timeout=60, **options)
    return caught.value


def json_request(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}], "fromTheFuture": 1}]}


def json_span(call, span_id, **values):
    attributes = {"session.id": {"stringValue": call}, **values}
    listed = [{"key": key, "value": value} for key, value in attributes.items()]
    return {"traceId": call.encode().hex().upper().zfill(32), "spanId": span_id, "attributes": listed}


def nested(depth, wrap=lambda inner: [inner], core="core"):
    for _ in range(depth):
        core = wrap(core)
    return core


@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_the_opentelemetry_sdk_delivers_a_call(server, transport):
    call = unique(transport)
    if transport == "grpc":
        exporter = GrpcExporter(server.grpc_address, insecure=True, compression=grpc.Compression.Gzip)
    else:
        exporter = HttpExporter(f"{server.url}/v1/traces")
    provider = TracerProvider(resource=Resource({"service.name": "kiosk"}))
    provider.add_span_processor(BatchSpanProcessor(exporter))
    tracer = provider.get_tracer("app")
    content = {pair.key: pair.value.string_value for pair in exchange("chat", "Où est ma commande ?").attributes}

    with tracer.start_as_current_span("call", attributes={"session.id": call, "session.tags": ["goal:found:A: b"]}):
        tracer.start_span("chat", attributes=content).end()
    provider.shutdown()

    stored = server.await_session(call, "PENDING", spanCount=2, agent={"id": "kiosk"})
    assert [turn["text"] for turn in stored["transcript"]] == ["Où est ma commande ?", "All right."]
    assert [(goal["name"], goal["description"]) for goal in stored["goals"]] == [("found", "A: b")]


def test_every_route_and_encoding_stores_its_spans(server):
    call, paths = unique(), ["/v1/traces", "/api/public/otel/v1/traces", "/observability/traces/otlp/v0"]
    for path in paths:
        for encoding, compress in {"identity": bytes, **COMPRESSORS}.items():
            body = compress(traces(span(path + encoding, {"session.id": call}, trace=call)))
            response = server.http(path, body, PROTOBUF | {"Content-Encoding": encoding})
            assert (response.status, response.body) == (200, b"")
            assert response.headers["Content-Type"] == "application/x-protobuf"

    server.await_session(call, "NO_TRANSCRIPT", spanCount=12)


def test_json_has_hex_ids_and_numbers_in_either_spelling(server):
    call = unique()
    values = {"number": {"intValue": 7}, "text": {"intValue": "8"}, "list": {"arrayValue": {"values": [{}]}}}
    times = {"startTimeUnixNano": "1790000000000000000", "endTimeUnixNano": 1790000000250000000, "kind": 2}

    response = server.http("/v1/traces", json_request(json_span(call, "00F067AA0BA902B7", **values) | times))

    assert (response.status, response.json()) == (200, {})
    server.await_session(call, "NO_TRANSCRIPT")
    found = look_up(server, "session", call, "spans { nodes { traceId spanId durationMs attributes { key value } } }")
    (stored,) = found["spans"]["nodes"]
    assert (stored["traceId"], stored["spanId"]) == (call.encode().hex().zfill(32), "00f067aa0ba902b7")
    assert stored["durationMs"] == 250
    assert [pair["value"] for pair in stored["attributes"]] == [call, "7", "8", "[null]"]


@pytest.mark.parametrize("signal", ["traces", "logs", "metrics"])
def test_an_empty_request_succeeds(server, signal):
    assert server.http(f"/v1/{signal}", b"", PROTOBUF).status == 200
    assert server.http(f"/v1/{signal}", {}).json() == {}


def test_metrics_are_declined_with_a_partial_success(server):
    gauge = {"name": "cpu", "gauge": {"data_points": [{"as_int": 1}, {"as_int": 2}]}}
    request = metrics.ExportMetricsServiceRequest(resource_metrics=[{"scope_metrics": [{"metrics": [gauge]}]}])
    with server.channel() as channel:
        export = channel.unary_unary("/opentelemetry.proto.collector.metrics.v1.MetricsService/Export")
        answers = [export(request.SerializeToString(), timeout=30)]
    answers.append(server.http("/v1/metrics", request.SerializeToString(), PROTOBUF).body)

    for answer in answers:
        partial = metrics.ExportMetricsServiceResponse.FromString(answer).partial_success
        assert partial.rejected_data_points == 2
        assert "not store metrics" in partial.error_message


def test_grpc_reports_its_health(server):
    with server.channel() as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=30)
    assert answer.status == answer.SERVING


def test_undecodable_protobuf_is_refused_for_good(server):
    status, message = refusal(server.http("/v1/traces", b"\xff\xff\xff", PROTOBUF))

    assert (status, "not an OTLP traces request" in message) == (400, True)
    assert grpc_error(server, b"\xff\xff\xff").code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize("body", [b"{", b"[]", b"1", b"\xff", b'{"resourceSpans": 1}', b'{"resourceSpans": [[]]}'])
def test_undecodable_json_is_refused_in_json(server, body):
    response = server.http("/v1/traces", body, JSON)

    assert (response.status, response.json()["code"]) == (400, grpc.StatusCode.INVALID_ARGUMENT.value[0])


@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_a_body_that_does_not_match_its_encoding_is_refused(server, encoding):
    assert server.http("/v1/traces", b"not compressed", PROTOBUF | {"Content-Encoding": encoding}).status == 400


@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_a_compressed_body_that_is_cut_short_is_not_taken_for_an_empty_one(server, encoding):
    compress, headers = COMPRESSORS[encoding], PROTOBUF | {"Content-Encoding": encoding}
    whole = compress(traces(*(span(str(number)) for number in range(100))))

    assert [server.http("/v1/traces", whole[:size], headers).status for size in (40, 500, -20)] == [400] * 3
    assert server.http("/v1/traces", compress(b""), headers).status == 200


@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_a_large_body_in_several_frames_is_read_whole(server, encoding):
    id = f"frames-{encoding}"
    halves = (traces(span(name, {"session.id": id, "text": "x" * (3 << 20)}, trace=id)) for name in "ab")
    body = b"".join(map(COMPRESSORS[encoding], halves))

    assert server.http("/v1/traces", body, PROTOBUF | {"Content-Encoding": encoding}).status == 200
    server.send({"id": id, "agent_id": "a"})
    server.await_session(id, "NO_TRANSCRIPT", spanCount=2)


def test_millions_of_empty_records_are_refused(server):
    scope = b"\x12\x00" * 2_000_000
    for tag in (b"\x12", b"\x0a"):  # inside a resource, inside the request
        scope = tag + _VarintBytes(len(scope)) + scope

    assert server.http("/v1/traces", scope, PROTOBUF).status == 413
    assert server.http("/v1/traces", b"\x0a\x00" * 2_000_000, PROTOBUF).status == 413


@pytest.mark.parametrize("headers", [{"Content-Type": "text/plain"}, PROTOBUF | {"Content-Encoding": "snappy"}])
def test_an_unknown_format_is_named(server, headers):
    status, message = refusal(server.http("/v1/traces", traces(), headers))

    assert (status, "must be" in message) == (415, True)


@pytest.mark.parametrize("encoding", ["identity", *COMPRESSORS])
def test_http_refuses_over_64_mib_also_after_decompression(server, encoding):
    body = COMPRESSORS.get(encoding, bytes)(bytes(65 * MIB))

    status, message = refusal(server.http("/v1/traces", body, PROTOBUF | {"Content-Encoding": encoding}))

    assert (status, "64 MiB" in message) == (413, True)


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_grpc_refuses_over_64_mib_without_inviting_a_retry(server, compression):
    error = grpc_error(server, bytes(65 * MIB), compression=compression)

    assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert "google.rpc.retryinfo-bin" not in dict(error.trailing_metadata())


def test_grpc_takes_more_than_its_usual_4_mib(server):
    with server.channel() as channel:
        assert channel.unary_unary(EXPORT)(traces(span("big", {"blob": "x" * 5 * MIB})), timeout=60) == b""


def test_a_small_request_cannot_multiply_its_resource(server):
    body = traces(*(span(str(number)) for number in range(300)), resource={"blob": "x" * MIB})

    assert server.http("/v1/traces", body, PROTOBUF).status == 413


def test_nesting_is_kept_up_to_a_limit_and_refused_past_it(server):
    def length_prefixed(tag, body):
        size, prefix = len(body), b""
        while size > 127:
            size, prefix = size >> 7, prefix + bytes([size & 127 | 128])
        return bytes([tag]) + prefix + bytes([size]) + body

    def in_protobuf(depth):
        # Written byte by byte, since protobuf's own builder has the same limit.
        body = nested(depth, lambda value: length_prefixed(0x2A, length_prefixed(0x0A, value)), b"")
        for tag in (0x12, 0x4A, 0x12, 0x12, 0x0A):
            body = length_prefixed(tag, body)
        return body

    def in_json(depth):
        value = nested(depth, lambda inner: {"arrayValue": {"values": [inner]}}, {})
        return json_request(json_span("deep", "01" * 8, deep=value))

    assert server.http("/v1/traces", traces(span("deep", {"deep": nested(30)})), PROTOBUF).status == 200
    assert server.http("/v1/traces", in_protobuf(30), PROTOBUF).status == 200
    assert server.http("/v1/traces", in_json(30)).status == 200
    assert server.http("/v1/traces", in_protobuf(5_000), PROTOBUF).status == 400
    assert grpc_error(server, in_protobuf(5_000)).code() == grpc.StatusCode.INVALID_ARGUMENT
    for body in (in_json(55), in_json(100), b"[" * 100_000):
        assert server.http("/v1/traces", body, JSON).status == 400


def test_a_bad_span_costs_no_other(server):
    call = unique()
    named = {"session.id": call}
    odd_times = [{"start_time_unix_nano": time, "end_time_unix_nano": 5} for time in (0, 2**63, 2**64 - 1)]
    good = [span(str(times), named, trace=call, **times) for times in odd_times]
    bad = [Span(), span("short", named, span_id=b"1"), span("long", {"session.id": "x" * 513})]

    in_protobuf = server.http("/v1/traces", traces(*good, *bad), PROTOBUF)
    in_json = server.http("/v1/traces", json_request(json_span(call, "not hex"), 7, json_span(call, "01" * 8)))

    assert ExportTraceServiceResponse.FromString(in_protobuf.body).partial_success.rejected_spans == 3
    assert in_json.json()["partialSuccess"]["rejectedSpans"] == "2"
    stored = server.await_session(call, "NO_TRANSCRIPT", spanCount=4)
    assert "2000" < stored["startedAt"] <= stored["endedAt"] < "2100"


def test_a_bad_request_costs_no_other_in_its_commit(server):
    call = unique()
    bodies = [b"\xff" if n % 4 == 0 else traces(span(str(n), {"session.id": call}, trace=call)) for n in range(40)]

    with ThreadPoolExecutor(16) as senders:
        statuses = list(senders.map(lambda body: server.http("/v1/traces", body, PROTOBUF).status, bodies))

    assert statuses == [400, 200, 200, 200] * 10
    server.await_session(call, "NO_TRANSCRIPT", spanCount=30)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"id": "x"}, "agent_id"),
        (report(" "), "id"),
        (report("x" * 513), "512 bytes"),
        (report("x", started_at="2027-01-02 09:00"), "time zone"),
        (report("x", messages=[{"role": "robot"}]), "messages.0.role"),
        (report("x", tags="goal:refund"), "tags"),
        ("text", "report"),
    ],
)
def test_a_bad_report_is_named_and_costs_no_other(server, bad, cause):
    alone, among = server.http("/v1/sessions", [bad]), server.http("/v1/sessions", [report(unique()), bad])

    assert (alone.status, among.status, among.json()["accepted"]) == (400, 207, 1)
    (rejected,) = among.json()["rejected"]
    assert (rejected["index"], cause in rejected["message"]) == (1, True)


def test_a_list_holds_up_to_1000_reports(server):
    response = server.http("/v1/sessions", [{"id": "one", "agent_id": "many"}] * 1_001)

    assert (response.status, "1,000" in response.json()["message"]) == (413, True)
    assert server.http("/v1/sessions", [{"id": "one", "agent_id": "many"}] * 1_000).status == 200


def test_reports_are_read_as_people_write_them(server):
    def with_result(id, result):
        return report(id, messages=[{"role": "User", "content": "Hi"}, {"role": "tool", "content": result}])

    bodies = {
        "bom": codecs.BOM_UTF8 + json.dumps(report("bom"), indent=2).replace("\n", "\r\n").encode(),
        "half-emoji": report("half-emoji", "Thanks \ud83d"),
        "4711": report(4711, account_id=7, prompt_version=None, started_at=1790000000, ended_at=1790000060000),
        "unset-clock": report("unset-clock", started_at="0001-01-01T00:00:00+01:00", ended_at="9999-12-31T23:59:59Z"),
        "huge-number": with_result("huge-number", {"balance": 10**30}),
        "deep-result": with_result("deep-result", nested(150)),
    }
    for body in bodies.values():
        response = server.http("/v1/sessions", body, JSON)
        assert response.status == 200, response.body

    stored = {id: server.await_session(id, "PENDING") for id in bodies}
    assert stored["half-emoji"]["transcript"][0]["text"].startswith("Thanks ?")
    assert (stored["4711"]["accountId"], stored["4711"]["endedAt"]) == ("7", "2026-09-21T14:14:20Z")
    assert "2000" < stored["unset-clock"]["startedAt"] <= stored["unset-clock"]["endedAt"] < "2100"


@pytest.mark.parametrize(
    ("body", "content_type", "status"),
    [
        (b"", "application/octet-stream", 415),
        (b"junk", "multipart/form-data", 400),
        (b"junk", "multipart/form-data; boundary=b", 400),
        (b"--b--\r\n", "multipart/form-data; boundary=b", 400),
        (b'--b\r\nContent-Disposition: form-data; name="header"\r\n\r\n\xff\r\n--b--', "multipart/a; boundary=b", 400),
    ],
)
def test_a_malformed_livekit_upload_is_refused(server, body, content_type, status):
    assert server.http("/observability/recordings/v0", body, {"Content-Type": content_type}).status == status
