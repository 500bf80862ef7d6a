"""The Langfuse SDK."""

from aftercall.frameworks.chat_formats import read_request, read_response
from aftercall.frameworks.client import Client, Label, metadata_under
from aftercall.frameworks.clients import genai
from aftercall.frameworks.messages import Exchange, Message
from aftercall.frameworks.values import fields, first, moment, parse, parse_or_text, token_count
from aftercall.schema.evidence import Span


def _read_span(span: Span) -> Exchange | Message | None:
    match span.attributes["langfuse.observation.type"]:
        case "generation":
            return _read_exchange(span)
        case "tool":
            return genai.tool_run(span, "", span.name, span.attributes.get("langfuse.observation.output"))
    return None


def _read_exchange(span: Span) -> Exchange:
    attributes = span.attributes
    prompt, inputs = read_request(parse_or_text(attributes.get("langfuse.observation.input")))
    raw = attributes.get("langfuse.observation.output")
    # A streamed reply is bare text, which may itself be JSON.
    outputs = read_response(parse_or_text(raw)) or ([] if '"role"' in (raw or "") else read_response(raw))
    first_token = moment(parse_or_text(attributes.get("langfuse.observation.completion_start_time")))
    wait_ms = genai.elapsed_ms(span, int(first_token.timestamp() * 1e9)) if first_token else None
    usage = fields(parse(attributes.get("langfuse.observation.usage_details")))
    return Exchange(
        prompt,
        inputs,
        genai.timed(outputs, span, wait_ms),
        token_count(first(usage, "prompt_tokens", "input_tokens", "input")),
        token_count(first(usage, "completion_tokens", "output_tokens", "output")),
    )


CLIENT = Client(
    name="langfuse",
    wrote=lambda span: "langfuse.observation.type" in span.attributes,
    read_span=_read_span,
    labels={
        **metadata_under("langfuse.trace.metadata."),
        "langfuse.trace.tags": Label.TAGS,
        "langfuse.version": Label.PROMPT_VERSION,
        "langfuse.observation.prompt.version": Label.LINKED_PROMPT_VERSION,
    },
    content_hint=(
        "The agent sent no message content. Pass input and output to each Langfuse generation, and check that neither "
        "capture_input=False, capture_output=False nor a mask function removes them."
    ),
)
