"""Reads what was sent to a model and what came back, in whichever envelope a provider or a tracer put it."""

import re

from aftercall.frameworks.formats.chat import is_message, read_chat
from aftercall.frameworks.formats.parts import read_text
from aftercall.frameworks.gaps import Gap
from aftercall.frameworks.messages import Exchange, Transcript
from aftercall.frameworks.values import Fields, fields, first, items, parse, parse_python, token_count, total_tokens

_HISTORY_KEYS = ("messages", "input", "contents", "prompt", "chat_history", "items")
_PROMPT_KEYS = ("system", "instructions", "system_instruction", "systemInstruction", "system_prompt")
_CHOICE_KEYS = ("choices", "candidates", "generations", "replies")
_REPLY_KEYS = ("message", "output", "response", "delta", "result")
_USAGE_KEYS = ("usage", "usage_metadata", "usageMetadata", "token_usage", "meta")
_OPENS_AS_JSON = re.compile(r'"?(?:\[\s*)*\{\s*\\?"')
_OPENS_AS_PYTHON = re.compile(r"\[*\{'")
_DEEPEST_ENVELOPE = 6


def decode(attribute: str | None) -> object:
    """An attribute's value, whether it is JSON, JSON encoded twice, Python's notation or bare text.

    `Gap.CUT` stands for one that opens as a structure and never closes.
    """
    if not attribute or attribute[0] not in '[{"':
        return attribute or None
    value = parse(attribute)
    if isinstance(value, str) and _OPENS_AS_JSON.match(value):
        return parse(value) or Gap.CUT
    if value is not None:
        return value
    if _OPENS_AS_PYTHON.match(attribute):
        return parse_python(attribute) or (Gap.UNREADABLE if attribute.endswith(("]", "}")) else Gap.CUT)
    return Gap.CUT if _OPENS_AS_JSON.match(attribute) else attribute


def read_exchange(request: object, response: object) -> Exchange:
    """One model call, from its decoded request and response. None stands for a side that was not sent."""
    layers = _open_envelopes(response)
    asked, answered = read_request(request), _read_reply(layers[-1])
    absent = Gap.NO_REQUEST if request is None else Gap.NO_REPLY if response is None else None
    gap = asked.gap or answered.gap or absent
    prompt = asked.system_prompt or read_text(fields(response).get("instructions") or "")  # Responses repeat theirs
    return Exchange(prompt, asked.messages, answered.messages, *_read_usage(layers), gap)


def read_request(request: object) -> Transcript:
    """Reads the body of a request to a model, or only its messages."""
    if isinstance(request, Gap):
        return Transcript("", (), request)
    prompt = ""
    if isinstance(request, dict) and not is_message(request):
        body = fields(request.get("kwargs")) or request
        prompt = read_text(first(body, *_PROMPT_KEYS) or first(fields(body.get("config")), *_PROMPT_KEYS))
        request = first(body, *_HISTORY_KEYS)
        if request is None:
            return Transcript(prompt, (), Gap.UNREADABLE if body else Gap.NO_REQUEST)
    if isinstance(request, list) and len(request) == 1 and isinstance(request[0], list):
        request = request if is_message(request[0]) else request[0]  # LangChain sends a batch of one
    chat = read_chat(request)
    return Transcript(prompt, chat.messages, chat.gap) if prompt else chat


def read_response(response: object) -> Transcript:
    """Reads the body of a model's response, or only its message. Of several choices, the first counts."""
    return _read_reply(_open_envelopes(response)[-1])


def _read_reply(reply: object) -> Transcript:
    return Transcript("", (), reply) if isinstance(reply, Gap) else read_chat(reply, "assistant")


def is_request(value: object) -> bool:
    """Whether it is a list of messages that say whose they are, or a body that holds one."""
    history = items(first(value, *_HISTORY_KEYS) if isinstance(value, dict) else value)
    return any(map(is_message, history[:1] + items(next(iter(history), None))[:1]))


def is_response(value: object) -> bool:
    """Tells a response from a reply that is itself JSON."""
    reply = _open_envelopes(value)[-1]
    last = reply[-1] if isinstance(reply, list) and reply else reply
    return is_message(last) or "tool_calls" in fields(last) or not fields(value).keys().isdisjoint(_CHOICE_KEYS)


def _open_envelopes(response: object) -> list[object]:
    """The response and each envelope inside it. The last is the reply."""
    layers = [response]
    while len(layers) < _DEEPEST_ENVELOPE and (inner := _inside(layers[-1])) is not None:
        layers.append(inner)
    return layers


def _inside(envelope: object) -> object:
    if isinstance(envelope, list):
        return envelope[0] if len(envelope) == 1 and isinstance(envelope[0], dict | list) else None
    if not isinstance(envelope, dict) or "role" in envelope:
        return None
    if choices := items(first(envelope, *_CHOICE_KEYS)):
        return choices[0]
    if is_message(envelope):
        return None
    if "parts" in fields(envelope.get("content")):
        return envelope["content"]
    return next((inner for key in _REPLY_KEYS if isinstance(inner := envelope.get(key), dict | list)), None)


def _read_usage(layers: list[object]) -> tuple[int | None, int | None]:
    for layer in layers:
        if isinstance(layer, dict) and not layer.keys().isdisjoint(_USAGE_KEYS):
            usage = fields(first(layer, *_USAGE_KEYS))
            return _tokens(fields(usage.get("usage")) or usage)
    return None, None


def _tokens(usage: Fields) -> tuple[int | None, int | None]:
    read = first(usage, "prompt_tokens", "input_tokens", "inputTokens", "prompt_token_count", "promptTokenCount")
    # Anthropic counts what it read from its cache, or wrote there, apart from the input.
    cached = (usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens"))
    written = ("completion_tokens", "output_tokens", "outputTokens", "candidates_token_count", "candidatesTokenCount")
    counts = (read,) if "prompt_tokens" in usage else (read, *cached)
    return total_tokens([*map(token_count, counts)]), token_count(first(usage, *written))
