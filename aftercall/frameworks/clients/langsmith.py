"""LangSmith's OpenTelemetry export. It uses the GenAI conventions, with LangChain's messages as their content."""

from aftercall.frameworks.client import Client, Label, metadata_under
from aftercall.frameworks.clients import genai
from aftercall.frameworks.messages import Exchange, Message
from aftercall.schema.calls.evidence import Span


def _read_span(span: Span) -> Exchange | Message | None:
    return genai.read_span(span) if span.attributes["langsmith.span.kind"].lower() in ("llm", "tool") else None


CLIENT = Client(
    name="langsmith",
    wrote=lambda span: "langsmith.span.kind" in span.attributes,
    read_span=_read_span,
    labels={**metadata_under("langsmith.metadata."), "langsmith.span.tags": Label.JOINED_TAGS},
    content_setting="Unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS.",
)
