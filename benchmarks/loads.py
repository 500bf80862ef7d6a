"""Seeded, invented traffic. Its words follow Zipf's law, so that it compresses about as speech does."""

import gzip
import json
import random
import time
from functools import cache

from google.protobuf.json_format import MessageToDict
from livekit.protocol.metrics import MetricsRecordingHeader
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from tests.support.samples import PROTOBUF, ago, any_value, key_values, traces

SPANS_PER_CALL = 16
GOALS = [f"goal:{name}:The agent completes the {name} and confirms it" for name in ("refund", "booking", "greeting")]
_BATCH = b"BATCH000"


@cache
def corpus():
    chance = random.Random(7)
    words = ["".join(chance.choices("aaeeeiioouttnnsshrdlcmwfgypb", k=chance.randint(2, 8))) for _ in range(4000)]
    return " ".join(chance.choices(words, [1 / (rank + 1) for rank in range(len(words))], k=3_000_000))


def prose(chance, length):
    start = chance.randrange(len(corpus()) - length)
    return corpus()[start : start + length]


def span_requests(count, size=512, spoken=""):
    """Model calls of about 2 KB in the GenAI conventions: 4 to a trace and 16 to a call."""
    chance = random.Random(count)
    instructions = json.dumps([{"type": "text", "content": prose(chance, 600)}])
    start, requests = time.time_ns() - 10**12, []

    def message(role, length):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": prose(chance, length) + spoken}]}])

    for request in range(count):
        spans = []
        for number in range(request * size, (request + 1) * size):
            if number % 4 == 0:
                trace_id = chance.randbytes(8) + _BATCH
            if number % SPANS_PER_CALL == 0:
                call = f"{chance.randbytes(8).hex()}-{_BATCH.decode()}"
            attributes = {
                "session.id": call,
                "gen_ai.operation.name": "chat",
                "gen_ai.provider.name": "openai",
                "gen_ai.request.model": "a-model",
                "gen_ai.request.temperature": 0.7,
                "gen_ai.response.id": chance.randbytes(8).hex(),
                "gen_ai.response.finish_reasons": ["stop"],
                "gen_ai.system_instructions": instructions,
                "gen_ai.input.messages": message("user", 300),
                "gen_ai.output.messages": message("assistant", 450),
                "gen_ai.usage.input_tokens": chance.randrange(200, 3000),
                "gen_ai.usage.output_tokens": chance.randrange(20, 300),
            }
            at = start + number * 10**6
            times = {"start_time_unix_nano": at, "end_time_unix_nano": at + 10**6}
            ids = {"trace_id": trace_id, "span_id": chance.randbytes(8)}
            spans.append(Span(name="chat a-model", kind=3, attributes=key_values(attributes), **ids, **times))
        requests.append(traces(*spans, resource={"service.name": "load"}))
    return requests


def as_new_calls(payload, round):
    """The same request for other calls and traces, at almost no cost to the sender."""
    return payload.replace(_BATCH, b"%08d" % round)


def as_json(payload):
    request = ExportTraceServiceRequest.FromString(payload)
    document = MessageToDict(request, use_integers_for_enums=True)
    for span, spelled in zip(*_spans_of(request, document), strict=True):
        spelled.update(traceId=span.trace_id.hex(), spanId=span.span_id.hex())
    return json.dumps(document).encode()


def _spans_of(request, document):
    return request.resource_spans[0].scope_spans[0].spans, document["resourceSpans"][0]["scopeSpans"][0]["spans"]


def log_requests(count, size=512):
    chance, now = random.Random(count), time.time_ns()

    def record(number):
        attributes = key_values({"session.id": f"call-{number // 16}", "code.line.number": number % 900})
        return {"time_unix_nano": now + number, "body": any_value(prose(chance, 200)), "attributes": attributes}

    return [_logs("app", [record(request * size + i) for i in range(size)]) for request in range(count)]


def _logs(scope, records):
    scoped = [{"scope": {"name": scope}, "log_records": records}]
    resource = {"attributes": key_values({"service.name": "load", "telemetry.sdk.language": "python"})}
    return ExportLogsServiceRequest(resource_logs=[{"resource": resource, "scope_logs": scoped}]).SerializeToString()


def room_id(number):
    return f"RM_{random.Random(number).randbytes(6).hex()}"


def livekit_upload(number, messages=20, dimensions=0):
    """The two requests that end a LiveKit call: its recording, and its report logs."""
    chance, room, start = random.Random(number), room_id(number), time.time() - 300
    items = [
        {
            "id": f"item_{chance.randbytes(6).hex()}",
            "type": "message",
            "role": ("user", "assistant")[turn % 2],
            "content": [prose(chance, (70, 170)[turn % 2])],
            "interrupted": False,
            "metrics": {"llm_node_ttft": chance.random(), "tts_node_ttfb": 0.2, "e2e_latency": 1.1},
            "created_at": start + 10 * turn,
        }
        for turn in range(messages)
    ]
    parts = {
        b"header": MetricsRecordingHeader(room_id=room, job_id="AJ_1").SerializeToString(),
        b"chat_history": json.dumps({"items": items}).encode(),
    }
    body = b"".join(
        b'--b0undary\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n' % part for part in parts.items()
    )

    def record(body, at, attributes):
        named = key_values({"room_id": room, "job_id": "AJ_1", "logger.name": "chat_history", **attributes})
        return {"time_unix_nano": int(at * 10**9), "body": any_value(body), "attributes": named}

    def logged(item):
        fields = {"id": item["id"], "role": item["role"].upper(), "content": [{"text": item["content"][0]}]}
        return {"chat.item": {"message": fields | {"metrics": item["metrics"], "created_at": ago(0)}}}

    tags = ["agent_id:support", *GOALS, *(f"key{key}:value-{number % (2 << key)}" for key in range(dimensions))]
    summary = {
        "session.tags": tags,
        "session.report_timestamp": start + 10.0 * messages,
    }
    records = [
        record("session report", start, summary),
        *(record("chat item", i["created_at"], logged(i)) for i in items),
    ]
    return [
        (
            "/observability/recordings/v0",
            body + b"--b0undary--\r\n",
            {"Content-Type": "multipart/form-data; boundary=b0undary"},
        ),
        (
            "/observability/logs/otlp/v0",
            gzip.compress(_logs("chat_history", records), 1),
            PROTOBUF | {"Content-Encoding": "gzip"},
        ),
    ]


def session_report(number, messages=20, **more):
    chance = random.Random(number)
    said = [{"role": ("user", "assistant")[turn % 2], "content": prose(chance, 120)} for turn in range(messages)]
    said[0]["content"] += f" REFcall-{number};"
    times = {"started_at": ago(120), "ended_at": ago(1)}
    return {"id": f"call-{number}", "agent_id": "support", "tags": GOALS, "messages": said, **times, **more}
