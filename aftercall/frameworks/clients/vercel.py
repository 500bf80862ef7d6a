"""The Vercel AI SDK, in the GenAI conventions and in its own older `ai.*` format."""

from aftercall.frameworks.client import Client, Label, metadata_under
from aftercall.frameworks.clients import genai
from aftercall.frameworks.formats import decode, read_exchange
from aftercall.frameworks.messages import Exchange, Message
from aftercall.frameworks.values import fields, first, items, number, parse, token_count
from aftercall.schema.calls.evidence import Span
from aftercall.schema.calls.report import MAX_LATENCY_MS


def _read_span(span: Span) -> Exchange | Message | None:
    attributes = span.attributes
    operation = attributes.get("ai.operationId")
    if operation is None:
        return genai.read_span(span)
    if operation == "ai.toolCall":
        call_id, name = attributes.get("ai.toolCall.id", ""), attributes.get("ai.toolCall.name", "")
        return genai.tool_run(
            span, call_id, name, attributes.get("ai.toolCall.args"), attributes.get("ai.toolCall.result")
        )
    return _read_older_exchange(span) if operation.endswith((".doGenerate", ".doStream")) else None


def _read_older_exchange(span: Span) -> Exchange:
    attributes = span.attributes
    calls = [fields(call) | {"type": "tool-call"} for call in items(parse(attributes.get("ai.response.toolCalls")))]
    words = first(attributes, "ai.response.text", "ai.response.object")
    reply = None if words is None and not calls else {"role": "assistant", "content": [words, *calls]}
    exchange = read_exchange(decode(attributes.get("ai.prompt.messages")), reply)
    wait_ms = number(attributes.get("ai.response.msToFirstChunk"), MAX_LATENCY_MS)
    read = token_count(first(attributes, "ai.usage.inputTokens", "ai.usage.promptTokens"))
    written = token_count(first(attributes, "ai.usage.outputTokens", "ai.usage.completionTokens"))
    return genai.measured(exchange, span, wait_ms, read, written)


CLIENT = Client(
    name="vercel-ai",
    wrote=lambda span: span.scope == "gen_ai" or "ai.operationId" in span.attributes,
    read_span=_read_span,
    labels={
        **metadata_under("ai.settings.context."),
        **metadata_under("ai.telemetry.metadata."),
        "ai.telemetry.functionId": Label.AGENT_NAME,
    },
    content_setting="Set recordInputs and recordOutputs to true in its telemetry.",
)
