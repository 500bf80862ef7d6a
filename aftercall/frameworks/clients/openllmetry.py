"""OpenLLMetry, from Traceloop."""

from aftercall.frameworks.client import Client, Label, metadata_under
from aftercall.frameworks.clients import genai
from aftercall.frameworks.messages import Exchange, Message
from aftercall.schema.calls.evidence import Span

_MARKS = ("traceloop.span.kind", "llm.request.type", "gen_ai.is_streaming", "gen_ai.openai.api_base")


def _read_span(span: Span) -> Exchange | Message | None:
    attributes = span.attributes
    if kind := attributes.get("traceloop.span.kind"):
        name, arguments, result = (attributes.get(f"traceloop.entity.{key}") for key in ("name", "input", "output"))
        return genai.tool_run(span, "", name or "", arguments, result) if kind == "tool" else None
    exchange = genai.read_span(span)
    if not isinstance(exchange, Exchange) or attributes.get("llm.request.type") == "embedding":
        return None
    wait_ms = genai.ms_to_event(span, "gen_ai.content.completion.chunk")
    return exchange if wait_ms is None else genai.measured(exchange, span, wait_ms, None, None)


CLIENT = Client(
    name="openllmetry",
    wrote=lambda span: not span.attributes.keys().isdisjoint(_MARKS),
    read_span=_read_span,
    labels={**metadata_under("traceloop.association.properties."), "traceloop.prompt.version": Label.PROMPT_VERSION},
    content_setting="Set TRACELOOP_TRACE_CONTENT=true.",
)
