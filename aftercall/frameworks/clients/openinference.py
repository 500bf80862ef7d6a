"""OpenInference, the conventions of Arize and Phoenix."""

from aftercall.frameworks.chat_formats import read_chat, read_request, read_response
from aftercall.frameworks.client import Client, Label
from aftercall.frameworks.clients import genai
from aftercall.frameworks.flattened import unflatten
from aftercall.frameworks.messages import Exchange, Message
from aftercall.frameworks.values import fields, first, parse, token_count
from aftercall.schema.evidence import Span

_HIDDEN = "__REDACTED__"
_SDK_ATTRIBUTE_LIMIT = 128


def _read_span(span: Span) -> Exchange | Message | None:
    attributes = span.attributes
    match attributes["openinference.span.kind"]:
        case "LLM":
            return _read_exchange(span)
        case "TOOL":
            call_id, name = attributes.get("tool.id", ""), attributes.get("tool.name", span.name)
            return genai.tool_run(span, call_id, name, attributes.get("output.value"))
    return None


def _read_exchange(span: Span) -> Exchange:
    attributes = span.attributes
    if _HIDDEN in attributes.values():
        attributes = {key: value for key, value in attributes.items() if value != _HIDDEN}
    prompt, inputs = read_chat(unflatten(attributes, "llm.input_messages."), default_role="")
    outputs = read_chat(unflatten(attributes, "llm.output_messages."), "assistant").messages
    input_tokens, output_tokens = attributes.get("llm.token_count.prompt"), attributes.get("llm.token_count.completion")
    if len(attributes) >= _SDK_ATTRIBUTE_LIMIT or not inputs or not outputs or input_tokens is None:
        # A span that is full loses its newest messages and its tokens. The request and the response stay whole.
        request, response = read_request(parse(attributes.get("input.value"))), parse(attributes.get("output.value"))
        prompt, inputs = request.system_prompt or prompt, request.messages or inputs
        outputs = read_response(response) or outputs
        usage = fields(fields(response).get("usage"))
        input_tokens = input_tokens or first(usage, "prompt_tokens", "input_tokens")
        output_tokens = output_tokens or first(usage, "completion_tokens", "output_tokens")
    outputs = genai.timed(outputs, span, genai.ms_to_event(span, "First Token Stream Event"))
    return Exchange(prompt, inputs, outputs, token_count(input_tokens), token_count(output_tokens))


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
    content_hint=(
        "The agent sent no message content. Unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and the other "
        "OPENINFERENCE_HIDE_ settings."
    ),
)
