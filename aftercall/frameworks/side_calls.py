"""Tells the conversation from the model calls made beside it: summaries, titles, classifiers and guardrails."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from aftercall.frameworks.messages import Exchange, speech
from aftercall.schema.conversation import Role

_PERSONA_LENGTH = 60  # a prompt is known by its start, since the rest is often filled in for each request
_SHORTEST_QUOTE = 12  # shorter text, such as "yes", turns up anywhere
_CHORE = re.compile(r"\b(summar|classif|categori|moderat|extract|condens|compress|recap|title\b|sentiment\b)")
_HANDOFF = re.compile(r"transfer|hand_?off", re.IGNORECASE)


def split_side_calls(exchanges: Sequence[Exchange]) -> tuple[Sequence[Exchange], list[str]]:
    """The exchanges that make up the conversation, and what the others replied where that may be a summary."""
    asked = [exchange for exchange in exchanges if exchange.inputs]
    personas = Counter(map(_persona, asked))
    keeps_history = any(len(exchange.inputs) > 1 and _has_history(exchange) for exchange in asked)
    if len(personas) < 2 and not keeps_history:
        return exchanges, []
    speakers = _find_speakers(asked, personas) if len(personas) > 1 else set(personas)
    usual_chores = {word for e in asked if _persona(e) in speakers for word in _CHORE.findall(e.system_prompt.lower())}
    main: list[Exchange] = []
    summaries: list[str] = []
    for exchange in exchanges:
        previous = main[-1] if main else None
        if not exchange.inputs or _hands_off(exchange):
            aside = False
        elif _persona(exchange) in speakers:
            aside = keeps_history and not _has_history(exchange) and _quotes(exchange, previous)
        elif _chores(exchange) - usual_chores or _quotes(exchange, previous):
            aside = True
        else:
            aside = keeps_history and not _has_history(exchange) and not (previous and _hands_off(previous))
        if aside:
            summaries += [reply for reply in speech(exchange.outputs) if len(reply) >= _SHORTEST_QUOTE]
        else:
            main.append(exchange)
    return main, summaries


def _persona(exchange: Exchange) -> str:
    return exchange.system_prompt[:_PERSONA_LENGTH]


def _find_speakers(exchanges: Sequence[Exchange], personas: Counter[str]) -> set[str]:
    """The personas with a request and reply that came back as history; failing that, the likeliest one."""
    replies: dict[tuple[str, str], str] = {}
    speakers: set[str] = set()
    for exchange in exchanges:
        said = speech(exchange.inputs)
        speakers.update(replies[pair] for pair in pairwise(said) if pair in replies)
        for request in said[-1:]:
            replies.update({(request, reply): _persona(exchange) for reply in speech(exchange.outputs)})
    return speakers or {_persona(max(exchanges, key=lambda e: (not _chores(e), personas[_persona(e)])))}


def _has_history(exchange: Exchange) -> bool:
    return any(message.role is Role.ASSISTANT for message in exchange.inputs)


def _hands_off(exchange: Exchange) -> bool:
    return any(message.called and _HANDOFF.search(message.tool_name) for message in exchange.outputs)


def _chores(exchange: Exchange) -> set[str]:
    return set(_CHORE.findall(f"{exchange.system_prompt} {exchange.inputs[-1].text}".lower()))


def _quotes(exchange: Exchange, previous: Exchange | None) -> bool:
    """Whether the request holds both sides of the conversation, pasted into one message."""
    if previous is None:
        return False
    request, recent = exchange.inputs[-1].text, [*previous.inputs[:2], *previous.inputs[-2:], *previous.outputs]
    quoted = {m.role for m in recent if len(m.text) >= _SHORTEST_QUOTE and m.text.strip() in request}
    return quoted >= {Role.USER, Role.ASSISTANT}
