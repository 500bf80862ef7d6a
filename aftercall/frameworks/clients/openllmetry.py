"""OpenLLMetry, from Traceloop. Older releases number their messages in `gen_ai.prompt.N.*`."""

from aftercall.frameworks.chat_formats import read_chat
from aftercall.frameworks.client import Client, Label, metadata_under
from aftercall.frameworks.clients import genai
from aftercall.frameworks.flattened import unflatten
from aftercall.frameworks.messages import Exchange, Message
from aftercall.schema.evidence import Span

_MARKS = ("traceloop.span.kind", "llm.request.type", "gen_ai.is_streaming", "gen_ai.openai.api_base")


def _read_span(span: Span) -> Exchange | Message | None:
    attributes = span.attributes
    if kind := attributes.get("traceloop.span.kind"):
        name, result = attributes.get("traceloop.entity.name", ""), attributes.get("traceloop.entity.output")
        return genai.tool_run(span, "", name, result) if kind == "tool" else None
    exchange = genai.read_span(span)
    if not isinstance(exchange, Exchange) or attributes.get("llm.request.type") == "embedding":
        return None
    if not exchange.inputs:
        prompt, inputs = read_chat(unflatten(attributes, "gen_ai.prompt."))
        outputs = read_chat(unflatten(attributes, "gen_ai.completion.")[:1], "assistant").messages
        exchange = exchange._replace(
            system_prompt=exchange.system_prompt or prompt, inputs=inputs, outputs=exchange.outputs or outputs
        )
    wait_ms = genai.ms_to_event(span, "gen_ai.content.completion.chunk")
    return exchange._replace(outputs=genai.timed(exchange.outputs, span, wait_ms))


CLIENT = Client(
    name="openllmetry",
    wrote=lambda span: not span.attributes.keys().isdisjoint(_MARKS),
    read_span=_read_span,
    labels={**metadata_under("traceloop.association.properties."), "traceloop.prompt.version": Label.PROMPT_VERSION},
    content_hint="The agent sent no message content. Set TRACELOOP_TRACE_CONTENT=true.",
)
