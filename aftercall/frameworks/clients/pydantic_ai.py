"""pydantic-ai. Its `invoke_agent` span repeats the messages and tokens of the model calls inside, and is not read."""

from aftercall.frameworks.client import Client, Label
from aftercall.frameworks.clients import genai
from aftercall.frameworks.messages import Exchange, Message
from aftercall.schema.calls.evidence import Span


def _read_span(span: Span) -> Exchange | Message | None:
    attributes = span.attributes
    if "tool_response" in attributes:  # instrumentation version 2 and older
        call_id, name = attributes.get("gen_ai.tool.call.id", ""), attributes.get("gen_ai.tool.name", "")
        return genai.tool_run(span, call_id, name, attributes.get("tool_arguments"), attributes["tool_response"])
    return genai.read_span(span) if "gen_ai.operation.name" in attributes else None


CLIENT = Client(
    name="pydantic-ai",
    wrote=lambda span: span.scope == "pydantic-ai",
    read_span=_read_span,
    labels={"metadata": Label.METADATA},
    content_setting="Set include_content=True in its InstrumentationSettings.",
)
