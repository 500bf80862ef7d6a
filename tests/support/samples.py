"""Invented calls, in the shapes that clients send."""

import hashlib
import json
import time
from datetime import UTC, datetime, timedelta

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}
EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
_START_NS = time.time_ns() - 600 * 10**9


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).isoformat()


def report(id, says="Hello", *, agent="support", version="v1", goals=("refund",), started_ago=60.0, **more):
    """See `judge.py` for the words in `says` that the scripted judge reacts to."""
    return {
        "id": id,
        "agent_id": agent,
        "prompt_version": version,
        "started_at": ago(started_ago),
        "ended_at": ago(max(0, started_ago - 30)),
        "tags": [f"goal:{name}:The {name} is done" for name in goals],
        "messages": [{"role": "user", "content": f"{says} REF{id};"}, {"role": "assistant", "content": "All right."}],
        **more,
    }


def any_value(value):
    match value:
        case None:
            return AnyValue()
        case list():
            return AnyValue(array_value={"values": [*map(any_value, value)]})
        case dict():
            return AnyValue(kvlist_value={"values": key_values(value)})
    kind = {bool: "bool", int: "int", float: "double", str: "string", bytes: "bytes"}[type(value)]
    return AnyValue(**{f"{kind}_value": value})


def key_values(attributes):
    return [KeyValue(key=key, value=any_value(value)) for key, value in attributes.items()]


def trace_id(name):
    return hashlib.sha256(name.encode()).digest()[:16]


def span(name, attributes=None, *, trace="trace", parent=None, at=0, **fields):
    """Its ids follow from its name and its trace's. `at` is in seconds from a fixed start."""
    start = _START_NS + at * 10**9
    defaults = {
        "trace_id": trace_id(trace),
        "span_id": trace_id(name)[:8],
        "parent_span_id": trace_id(parent)[:8] if parent else b"",
        "start_time_unix_nano": start,
        "end_time_unix_nano": start + 10**9,
    }
    return Span(name=name, attributes=key_values(attributes or {}), **defaults | fields)


def exchange(name, says, attributes=None, **place):
    """A model span, in the GenAI conventions, in which the caller says one thing and the agent answers."""

    def messages(role, text):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    content = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "agent-model",
        "gen_ai.input.messages": messages("user", says),
        "gen_ai.output.messages": messages("assistant", "All right."),
    }
    return span(name, content | (attributes or {}), **place)


def tool_use(name, result, arguments="{}", **more):
    """The two messages of a report that make one tool turn."""
    call = {"id": name, "function": {"name": name, "arguments": arguments}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": name, "content": result, **more},
    ]


def traces(*spans, resource=None):
    attributes = key_values({"service.name": "support"} | (resource or {}))
    groups = [{"resource": {"attributes": attributes}, "scope_spans": [{"spans": spans}]}]
    return ExportTraceServiceRequest(resource_spans=groups).SerializeToString()
