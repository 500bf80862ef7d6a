"""The OpenTelemetry GenAI conventions, which several other clients build on."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from aftercall.frameworks import formats
from aftercall.frameworks.client import Client, Label
from aftercall.frameworks.formats import decode, read_chat, read_text, unflatten
from aftercall.frameworks.gaps import Gap
from aftercall.frameworks.messages import ASSISTANT, TOOL, Exchange, Message, speech
from aftercall.frameworks.values import Fields, fields, first, items, latency_ms, parse, parse_or_text, token_count
from aftercall.schema.calls.evidence import Attributes, LogRecord, Span, SpanEvent

ATTRIBUTE_LIMIT = 128  # the default in OpenTelemetry's SDKs

_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content", "completion", "acompletion", "responses")
_REQUEST_KEY = re.compile(
    r"(?:^|[._]|span)(?:inputs?|prompt|request|messages|contents)(?:[._](?:value|data|body))?$", re.I
)
_RESPONSE_KEY = re.compile(
    r"(?:^|[._]|span)(?:outputs?|completion|response|choices)(?:[._](?:value|data|body))?$", re.I
)
_LONGEST_ENDING = 20
_NOT_CONTENT = re.compile(r"usage|cost|token|output.messages|system.prompt|time|count")
_DETAILS = "gen_ai.client.inference.operation.details"
_CHOICE = "gen_ai.choice"
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "developer", "user", "assistant", "tool")}


def read_span(span: Span) -> Exchange | Message | None:
    attributes = span.attributes
    operation = attributes.get("gen_ai.operation.name")
    if operation == "execute_tool":
        call_id, name = attributes.get("gen_ai.tool.call.id", ""), attributes.get("gen_ai.tool.name", "")
        arguments = first(attributes, "gen_ai.tool.call.arguments", "gen_ai.prompt")
        return tool_run(
            span, call_id, name, arguments, first(attributes, "gen_ai.tool.call.result", "gen_ai.completion")
        )
    if operation is None:
        exchange = read_exchange(span)
        # A span that only names a model may be for speech, images or embeddings, and have no words to lose.
        is_blank = exchange.gap is Gap.NO_REQUEST and not (exchange.outputs or exchange.output_tokens)
        return None if "embed" in span.name.lower() else replace(exchange, gap=None) if is_blank else exchange
    return read_exchange(span) if operation in _MODEL_OPERATIONS else None


def read_exchange(span: Span) -> Exchange:
    attributes = span.attributes
    for event in span.events:
        if event.name in (_DETAILS, "gen_ai.content.prompt", "gen_ai.content.completion"):
            attributes = event.attributes | attributes
    request, response = (
        decode(attributes.get("gen_ai.input.messages")),
        decode(attributes.get("gen_ai.output.messages")),
    )
    if span.events:
        request, response = request or _request_events(span) or request, response or _choice_events(span) or response
    response = _one_choice(response)
    exchange = formats.read_exchange(request, response)
    if not (exchange.inputs and exchange.outputs):
        exchange = _from_older_attributes(attributes, request, response, exchange)
    wait = first(attributes, "gen_ai.response.time_to_first_chunk", "gen_ai.client.operation.time_to_first_chunk")
    if "gen_ai.system_instructions" in attributes:
        exchange = replace(exchange, system_prompt=system_instructions(attributes) or exchange.system_prompt)
    return measured(exchange, span, latency_ms(wait), *tokens(attributes))


def measured(exchange: Exchange, span: Span, wait_ms: float | None, read: int | None, written: int | None) -> Exchange:
    """Adds the reply's latency, and the tokens that the span counts. Those outrank a response's own."""
    if read is None and written is None:
        read, written = exchange.input_tokens, exchange.output_tokens
    outputs = _timed(exchange.outputs, span, wait_ms)
    return Exchange(exchange.system_prompt, exchange.inputs, outputs, read, written, exchange.gap)


def _from_older_attributes(attributes: Attributes, request: object, response: object, read: Exchange) -> Exchange:
    """Before the conventions had names for them, tracers numbered their messages or chose a name of their own."""
    numbered = [] if read.inputs else unflatten(attributes, "gen_ai.prompt.")
    if not read.inputs:
        request = numbered or (find_request(attributes) if request is None else request)
    if not read.outputs:
        response = find_response(attributes) if response is None else response
        response = _one_choice(unflatten(attributes, "gen_ai.completion.")) or response
    exchange = formats.read_exchange(request, response)
    return replace(exchange, gap=Gap.FULL) if numbered and len(attributes) == ATTRIBUTE_LIMIT else exchange


def find_request(attributes: Attributes) -> object:
    return _find(attributes, _REQUEST_KEY)


def find_response(attributes: Attributes) -> object:
    return _find(attributes, _RESPONSE_KEY)


def _find(attributes: Attributes, pattern: re.Pattern[str]) -> object:
    return next((decode(value) for key, value in attributes.items() if _holds_content(key, pattern)), None)


def _holds_content(key: str, pattern: re.Pattern[str]) -> bool:
    return pattern.search(key, len(key) - _LONGEST_ENDING) is not None and not _NOT_CONTENT.search(key)


def _one_choice(response: object) -> object:
    """A second message that speaks is another choice. Some tracers give each tool call a message of its own."""
    if not isinstance(response, list) or len(response) < 2:
        return response
    *earlier, last = map(fields, response)
    if last.get("finish_reason") and not any(message.get("finish_reason") for message in earlier):
        chunks = [part for message in (*earlier, last) for part in items(message.get("parts"))]
        return {"role": "assistant", "parts": chunks} if chunks else response  # A stream ends only once.
    said = [speech(read_chat(message, "assistant").messages) for message in response]
    speakers = [index for index, words in enumerate(said) if words]
    return response[: speakers[1]] if len(speakers) > 1 else response


def system_instructions(attributes: Attributes) -> str:
    raw = attributes.get("gen_ai.system_instructions", "")
    parts = parse_or_text(raw)
    return read_text(parts) if isinstance(parts, list) else raw


def tokens(attributes: Attributes) -> tuple[int | None, int | None]:
    return (
        token_count(first(attributes, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")),
        token_count(first(attributes, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")),
    )


def tool_run(span: Span, call_id: str, name: str, arguments: str | None, result: str | None) -> Message:
    outcome, failed = span.status_message if result is None else result, span.failed
    if result and '"tool_call_id"' in result:  # LangChain's tools return a whole message
        match formats.read_response(decode(result)).messages:
            case [inner] if inner.answered:
                outcome, call_id, failed = inner.text, call_id or inner.call_id, failed or inner.failed
    return Message(TOOL, outcome, call_id, name, arguments, answered=True, failed=failed)


def _timed(outputs: Sequence[Message], span: Span, wait_ms: float | None) -> list[Message]:
    """Gives the reply its latency. One that was not streamed came when the span ended."""
    wait_ms = elapsed_ms(span, span.end_ns) if wait_ms is None else wait_ms
    return [Message(m.role, m.text, latency_ms=wait_ms) if m.role is ASSISTANT else m for m in outputs]


def elapsed_ms(span: Span, time_ns: int) -> float | None:
    return latency_ms((time_ns - span.start_ns) / 1e9)


def ms_to_event(span: Span, name: str) -> float | None:
    for event in span.events:
        if event.name == name:
            return elapsed_ms(span, event.time_ns)
    return None


def _request_events(span: Span) -> list[Fields]:
    return [{"role": _MESSAGE_EVENTS[e.name], **_body(e)} for e in span.events if e.name in _MESSAGE_EVENTS]


def _choice_events(span: Span) -> list[Fields]:
    bodies = [_body(event) for event in span.events if event.name == _CHOICE]
    return [{"role": "assistant"} | (fields(body.get("message") or body.get("content")) or body) for body in bodies]


def _body(event: SpanEvent) -> Fields:
    """An event's fields are in one JSON value, or are attributes of their own."""
    attributes = event.attributes
    if body := fields(parse(attributes.get("gen_ai.event.content"))):
        return body
    return attributes


def with_logged_events(spans: list[Span], logs: Sequence[LogRecord]) -> list[Span]:
    """Makes each GenAI log record an event of its span. Records whose span is missing get a stand-in."""
    if not logs:
        return spans
    events: defaultdict[str, list[tuple[LogRecord, SpanEvent]]] = defaultdict(list)
    for log in logs:
        name = log.event_name or log.attributes.get("event.name")
        if name and (name in _MESSAGE_EVENTS or name in (_CHOICE, _DETAILS)):
            attributes = log.attributes if name == _DETAILS else {"gen_ai.event.content": log.body}
            events[log.span_id].append((log, SpanEvent(name, log.time_ns, attributes)))
    if not events:
        return spans
    joined = [
        dataclasses.replace(span, events=(*span.events, *(event for _, event in events.pop(span.span_id))))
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
    content_setting=(
        "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true and export "
        "logs too, or set it to span_only together with OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental."
    ),
)
