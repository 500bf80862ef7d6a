"""OpenInference, the conventions of Arize and Phoenix."""

from msgspec.structs import replace

from aftercall.frameworks.client import Client, Label
from aftercall.frameworks.clients import genai
from aftercall.frameworks.formats import decode, is_response, read_exchange, read_request, unflatten
from aftercall.frameworks.gaps import Gap
from aftercall.frameworks.messages import ASSISTANT, USER, Exchange, Message
from aftercall.frameworks.values import fields, first, number, parse, token_count
from aftercall.schema.calls.conversation import Role
from aftercall.schema.calls.evidence import Attributes, Span
from aftercall.schema.calls.report import MAX_LATENCY_MS

_HIDDEN = "__REDACTED__"


def _read_span(span: Span) -> Exchange | Message | None:
    attributes = span.attributes
    match attributes["openinference.span.kind"]:
        case "LLM" if "time_to_first_token_ms" in attributes or span.name == "assistant":
            return _read_spoken_reply(span)
        case "LLM":
            return _read_exchange(span)
        case "USER":
            words = first(attributes, "input.audio.transcript", "input.value")
            return _spoken(USER, words) if words else Exchange(gap=Gap.AUDIO)
        case "AUDIO":
            prompt = read_request(parse(attributes.get("llm.invocation_parameters"))).system_prompt
            return Exchange(prompt) if prompt else None
        case "TOOL":
            call_id, name = attributes.get("tool.id", ""), attributes.get("tool.name", span.name)
            return genai.tool_run(span, call_id, name, attributes.get("input.value"), attributes.get("output.value"))
    return None


def _read_spoken_reply(span: Span) -> Exchange:
    """A speech-to-speech model keeps the history itself. Its span has only the reply, and none for a tool's call."""
    attributes = span.attributes
    words = first(attributes, "output.audio.transcript", "output.value")
    exchange = _spoken(ASSISTANT, words) if words else Exchange()
    wait_ms = number(attributes.get("time_to_first_token_ms"), MAX_LATENCY_MS)
    return genai.measured(exchange, span, wait_ms, *_tokens(attributes))


def _spoken(role: Role, words: str) -> Exchange:
    return Exchange(gap=Gap.HIDDEN) if words == _HIDDEN else Exchange(outputs=[Message(role, words)])


def _read_exchange(span: Span) -> Exchange | None:
    attributes = span.attributes
    request, response = unflatten(attributes, "llm.input_messages."), unflatten(attributes, "llm.output_messages.")
    if not (request or response) and "messages" in fields(parse(attributes.get("output.value"))):
        return None  # LlamaIndex marks the making of a request as a model call too.
    exchange = read_exchange(request or None, response or None)
    tokens = _tokens(attributes)
    is_full = len(attributes) >= genai.ATTRIBUTE_LIMIT
    if is_full or exchange.gap or not (exchange.inputs and exchange.outputs) or tokens[0] is None:
        exchange = _from_bodies(attributes, exchange)
    if _was_cut(attributes):
        exchange = replace(exchange, gap=Gap.CUT)
    wait_ms = genai.ms_to_event(span, "First Token Stream Event")
    return genai.measured(exchange, span, wait_ms, *tokens)


def _from_bodies(attributes: Attributes, numbered: Exchange) -> Exchange:
    """A span that is full loses its newest messages and its tokens. The request and the response stay whole."""
    request, response = decode(attributes.get("input.value")), decode(attributes.get("output.value"))
    if not isinstance(response, Gap) and not is_response(response):
        response = attributes.get("output.value")
    whole = read_exchange(request, response)
    is_full = len(attributes) == genai.ATTRIBUTE_LIMIT
    # Bare text may be a summary of the request, which says less than its messages do.
    use_request = bool(whole.inputs) and (not numbered.inputs or (is_full and not isinstance(request, str)))
    use_response = bool(whole.outputs) and (not numbered.outputs or (is_full and not isinstance(response, str)))
    inputs = whole.inputs if use_request else numbered.inputs
    outputs = whole.outputs if use_response else numbered.outputs
    if is_full and not use_request:
        gap: Gap | None = Gap.FULL
    elif numbered.gap in (Gap.NO_REQUEST, Gap.NO_REPLY):
        gap = None if inputs and outputs else whole.gap
    else:
        gap = whole.gap if use_request else numbered.gap
    prompt = numbered.system_prompt or whole.system_prompt
    return Exchange(prompt, inputs, outputs, whole.input_tokens, whole.output_tokens, gap)


def _was_cut(attributes: Attributes) -> bool:
    """Bare text shows no sign of a cut. The JSON of the request or the response does, and its length is the limit."""
    lengths = [*map(len, attributes.values())]
    for body in (attributes.get("input.value", ""), attributes.get("output.value", "")):
        if lengths.count(len(body)) > 1 and body and decode(body) is Gap.CUT:
            return any("_messages." in key for key, value in attributes.items() if len(value) == len(body))
    return False


def _tokens(attributes: Attributes) -> tuple[int | None, int | None]:
    read, written = attributes.get("llm.token_count.prompt"), attributes.get("llm.token_count.completion")
    return token_count(read), token_count(written)


CLIENT = Client(
    name="openinference",
    wrote=lambda span: "openinference.span.kind" in span.attributes,
    read_span=_read_span,
    labels={
        "tag.tags": Label.TAGS,
        "metadata": Label.METADATA,
        "agent.name": Label.AGENT_NAME,
        "llm.prompt_template.version": Label.PROMPT_VERSION,
    },
    content_setting=(
        "Unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and the other OPENINFERENCE_HIDE_ settings."
    ),
)
