"""The Langfuse SDK."""

from aftercall.frameworks.client import Client, Label, metadata_under
from aftercall.frameworks.clients import genai
from aftercall.frameworks.formats import decode, is_response, read_exchange
from aftercall.frameworks.gaps import Gap
from aftercall.frameworks.messages import Exchange, Message
from aftercall.frameworks.values import Fields, fields, first, moment, parse, parse_or_text, token_count, total_tokens
from aftercall.schema.calls.evidence import Span


def _read_span(span: Span) -> Exchange | Message | None:
    match span.attributes["langfuse.observation.type"]:
        case "generation":
            return genai.read_exchange(span) if "gen_ai.input.messages" in span.attributes else _read_exchange(span)
        case "tool":
            arguments, result = (span.attributes.get(f"langfuse.observation.{side}") for side in ("input", "output"))
            return genai.tool_run(span, "", span.name, arguments, result)
    return None


def _read_exchange(span: Span) -> Exchange:
    attributes = span.attributes
    request = decode(attributes.get("langfuse.observation.input"))
    exchange = read_exchange(request, _output(attributes.get("langfuse.observation.output")))
    first_token = moment(parse_or_text(attributes.get("langfuse.observation.completion_start_time")))
    wait_ms = genai.elapsed_ms(span, int(first_token.timestamp() * 1e9)) if first_token else None
    usage = fields(parse(attributes.get("langfuse.observation.usage_details")))
    tokens = _tokens(usage, "input", "prompt_tokens"), _tokens(usage, "output", "completion_tokens")
    return genai.measured(exchange, span, wait_ms, *tokens)


def _output(raw: str | None) -> object:
    """A streamed reply is bare text, and may itself be JSON."""
    value = decode(raw)
    return value if isinstance(value, Gap) or is_response(value) else raw


def _tokens(usage: Fields, side: str, openai_name: str) -> int | None:
    """Langfuse's own keys split a side into kinds, such as `input` and `input_cache_read`, which add up."""
    if side in usage:
        return total_tokens([token_count(count) for kind, count in usage.items() if side in kind])
    return token_count(first(usage, openai_name, f"{side}_tokens"))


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
    content_setting=(
        "Pass input and output to each Langfuse generation, and check that neither "
        "capture_input=False, capture_output=False nor a mask function removes them."
    ),
)
