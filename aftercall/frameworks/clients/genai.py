"""The OpenTelemetry GenAI conventions, which several other clients build on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from aftercall.frameworks.chat_formats import read_chat, read_result, read_text
from aftercall.frameworks.client import Client, Label
from aftercall.frameworks.messages import Exchange, Message, tool_result
from aftercall.frameworks.values import Fields, fields, first, items, latency_ms, parse, parse_or_text, token_count
from aftercall.schema.conversation import Role
from aftercall.schema.evidence import Attributes, LogRecord, Span, SpanEvent

_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content")
_DETAILS = "gen_ai.client.inference.operation.details"
_CHOICE = "gen_ai.choice"
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "developer", "user", "assistant", "tool")}


def read_span(span: Span) -> Exchange | Message | None:
    attributes = span.attributes
    operation = attributes.get("gen_ai.operation.name")
    if operation == "execute_tool":
        call_id, name = attributes.get("gen_ai.tool.call.id", ""), attributes.get("gen_ai.tool.name", "")
        return tool_run(span, call_id, name, attributes.get("gen_ai.tool.call.result"))
    return read_exchange(span) if operation is None or operation in _MODEL_OPERATIONS else None


def read_exchange(span: Span) -> Exchange:
    attributes = span.attributes
    for event in span.events:
        if event.name == _DETAILS:
            attributes = event.attributes | attributes
    request = parse(attributes.get("gen_ai.input.messages")) or _request_events(span)
    response = items(parse(attributes.get("gen_ai.output.messages"))) or _choice_events(span)
    prompt, inputs = read_chat(request)
    wait = first(attributes, "gen_ai.response.time_to_first_chunk", "gen_ai.client.operation.time_to_first_chunk")
    outputs = timed(read_chat(response[:1], "assistant").messages, span, latency_ms(wait))
    return Exchange(system_instructions(attributes) or prompt, inputs, outputs, *tokens(attributes))


def system_instructions(attributes: Attributes) -> str:
    raw = attributes.get("gen_ai.system_instructions", "")
    parts = parse_or_text(raw)
    return read_text(parts) if isinstance(parts, list) else raw


def tokens(attributes: Attributes) -> tuple[int | None, int | None]:
    return (
        token_count(first(attributes, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")),
        token_count(first(attributes, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")),
    )


def tool_run(span: Span, call_id: str, name: str, result: str | None) -> Message:
    outcome = span.status_message if result is None else read_result(result)
    return tool_result(call_id, name, outcome, failed=span.failed)


def timed(outputs: Sequence[Message], span: Span, wait_ms: float | None) -> list[Message]:
    """Gives the reply its latency. One that was not streamed came when the span ended."""
    wait_ms = elapsed_ms(span, span.end_ns) if wait_ms is None else wait_ms
    return [Message(m.role, m.text, latency_ms=wait_ms) if m.role is Role.ASSISTANT else m for m in outputs]


def elapsed_ms(span: Span, time_ns: int) -> float | None:
    return latency_ms((time_ns - span.start_ns) / 1e9)


def ms_to_event(span: Span, name: str) -> float | None:
    for event in span.events:
        if event.name == name:
            return elapsed_ms(span, event.time_ns)
    return None


def _request_events(span: Span) -> list[Fields]:
    return [{"role": _MESSAGE_EVENTS[e.name]} | _body(e) for e in span.events if e.name in _MESSAGE_EVENTS]


def _choice_events(span: Span) -> list[Fields]:
    bodies = [_body(event) for event in span.events if event.name == _CHOICE]
    return [{"role": "assistant"} | (fields(body.get("message")) or body) for body in bodies]


def _body(event: SpanEvent) -> Fields:
    """An event's fields are in one JSON value, or are attributes of their own."""
    attributes = event.attributes
    if body := fields(parse(attributes.get("gen_ai.event.content"))):
        return body
    return {**attributes, "tool_calls": parse(attributes.get("tool_calls"))}


def with_logged_events(spans: list[Span], logs: Sequence[LogRecord]) -> list[Span]:
    """Makes each GenAI log record an event of its span. Records whose span is missing get a stand-in."""
    events: defaultdict[str, list[tuple[LogRecord, SpanEvent]]] = defaultdict(list)
    for log in logs:
        name = log.event_name or log.attributes.get("event.name")
        if name and (name in _MESSAGE_EVENTS or name in (_CHOICE, _DETAILS)):
            attributes = log.attributes if name == _DETAILS else {"gen_ai.event.content": log.body}
            events[log.span_id].append((log, SpanEvent(name, log.time_ns, attributes)))
    if not events:
        return spans
    joined = [
        replace(span, events=(*span.events, *(event for _, event in events.pop(span.span_id))))
        if span.span_id in events and "gen_ai.operation.name" in span.attributes
        else span
        for span in spans
    ]
    for records in events.values():
        joined += _stand_ins(records)
    return sorted(joined, key=lambda span: span.start_ns)


def _stand_ins(records: list[tuple[LogRecord, SpanEvent]]) -> list[Span]:
    """A span for each run of records that ends with a reply."""
    spans: list[Span] = []
    events: list[SpanEvent] = []
    for log, event in records:
        events.append(event)
        if event.name in _MESSAGE_EVENTS and event is not records[-1][1]:
            continue
        spans.append(
            Span(
                session_id=log.session_id,
                trace_id=log.trace_id,
                span_id=f"{log.span_id}:{len(spans)}",
                parent_id=log.span_id,
                name=event.name,
                scope=log.scope,
                start_ns=events[0].time_ns,
                end_ns=event.time_ns,
                failed=False,
                status_message="",
                attributes=log.attributes | {"gen_ai.operation.name": "chat"},
                resource=log.resource,
                events=tuple(events),
            )
        )
        events = []
    return spans


_MARKS = ("gen_ai.operation.name", "gen_ai.request.model", "gen_ai.input.messages")

CLIENT = Client(
    name="genai",
    wrote=lambda span: not span.attributes.keys().isdisjoint(_MARKS),
    read_span=read_span,
    labels={
        "gen_ai.agent.id": Label.AGENT_ID,
        "gen_ai.agent.name": Label.AGENT_NAME,
        "gen_ai.agent.version": Label.PROMPT_VERSION,
        "gen_ai.prompt.version": Label.PROMPT_VERSION,
    },
    content_hint=(
        "The agent sent no message content. Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true and export "
        "logs too, or set it to span_only together with OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental."
    ),
)
