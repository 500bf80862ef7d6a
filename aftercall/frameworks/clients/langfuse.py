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
            return genai.read_exchange(span) if "gen_ai.input.messages" in span.attributes else _read_exchange(span)
        case "tool":
            return genai.tool_run(span, "", span.name, span.attributes.get("langfuse.observation.output"))
    return None


def _read_exchange(span: Span) -> Exchange:
    attributes = span.attributes
    prompt, inputs = read_request(parse_or_text(attributes.get("langfuse.observation.input")))
    outputs = read_response(_output(attributes.get("langfuse.observation.output")))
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


def _output(raw: str | None) -> object:
    """A streamed reply is bare text, and may itself be JSON. A message is known by its keys."""
    value = parse_or_text(raw)
    keys = fields(value[-1] if isinstance(value, list) and value else value).keys()
    return raw if keys.isdisjoint(("role", "choices", "tool_calls", "call_id")) else value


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
