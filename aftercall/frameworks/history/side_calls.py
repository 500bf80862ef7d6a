"""Tells the conversation from the model calls made beside it: summaries, titles, classifiers and guardrails.

A call is known by its persona, which is the start of its system prompt. A persona whose replies come back as history
speaks to the caller. Any other has to look like the conversation going on: the last turn after a handoff does.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from aftercall.frameworks.messages import ASSISTANT, USER, Exchange, speech

_PERSONA_LENGTH = 60  # the rest of a prompt is often filled in for each request
_SHORTEST_QUOTE = 12  # shorter text, such as "yes", turns up anywhere
_SUMMARIES_KEPT = 4
_LOOKAHEAD = 3
_CHORE = re.compile(r"\b(summar|classif|categori|moderat|extract|condens|compress|recap|transcript|title\b|sentiment)")
_HANDOFF = re.compile(r"transfer|hand_?off", re.IGNORECASE)


def drop_side_calls(exchanges: Sequence[Exchange]) -> list[tuple[Exchange, Sequence[str]]]:
    """The exchanges of the conversation, each with the latest side replies, which its history may hold as a summary."""
    asked = [exchange for exchange in exchanges if exchange.inputs or exchange.system_prompt]
    personas = set(map(_persona, asked))
    speakers = _find_speakers(asked) if len(personas) > 1 else set(personas)
    keeps_history = any(_has_history(exchange) and _persona(exchange) in speakers for exchange in asked)
    # Under one prompt, only a call that lacks the history which others carry can be a side call.
    if len(personas) < 2 and not (keeps_history and any(not _has_history(exchange) for exchange in asked[1:])):
        return [(exchange, ()) for exchange in exchanges]
    prompts = {exchange.system_prompt for exchange in asked if _persona(exchange) in speakers}
    usual_chores = {word for prompt in prompts for word in _chores(prompt)}

    def is_aside(exchange: Exchange, previous: Exchange | None, following: Exchange | None) -> bool:
        if _hands_off(exchange) or (previous and _brings_results(exchange, previous)):
            return False
        stands_alone = keeps_history and not _has_history(exchange)
        if _persona(exchange) in speakers:
            return stands_alone and _quotes(exchange, previous)
        if previous and _hands_off(previous):
            return False
        return (
            stands_alone
            or bool(_chores(f"{exchange.system_prompt} {_request(exchange)}") - usual_chores)
            or _quotes(exchange, previous)
            or _asks_nothing_new(exchange, previous)
            or bool(previous and following and _is_skipped(previous, exchange, following))
        )

    main: list[tuple[Exchange, Sequence[str]]] = []
    summaries: list[str] = []
    previous = None
    for exchange, following in zip(exchanges, _next_to_speak(exchanges, speakers), strict=True):
        if not exchange.inputs and not exchange.system_prompt:
            main.append((exchange, ()))
        elif is_aside(exchange, previous, following):
            replies = [reply for reply in speech(exchange.outputs) if len(reply) >= _SHORTEST_QUOTE]
            summaries = [*summaries, *replies][-_SUMMARIES_KEPT:]
        else:
            main.append((exchange, summaries))
            speakers.add(_persona(exchange))
            previous = exchange
    return main


def _persona(exchange: Exchange) -> str:
    return exchange.system_prompt[:_PERSONA_LENGTH]


def _request(exchange: Exchange) -> str:
    return exchange.inputs[-1].text if exchange.inputs else exchange.system_prompt


def _find_speakers(exchanges: Sequence[Exchange]) -> set[str]:
    """The personas with a request and reply that came back as history; failing that, the likeliest one."""
    replies: dict[tuple[str, str], str] = {}
    speakers: set[str] = set()
    for exchange in exchanges:
        said = ["", *speech(exchange.inputs)]
        speakers.update(replies[pair] for pair in pairwise(said) if pair in replies)
        for reply in speech(exchange.outputs):
            replies[said[-1], reply] = _persona(exchange)
            if not _chores(f"{exchange.system_prompt} {_request(exchange)}"):
                replies["", reply] = _persona(exchange)  # a short window opens with the reply
    counts = Counter(map(_persona, exchanges))
    return speakers or {_persona(max(exchanges, key=lambda e: (not _chores(e.system_prompt), counts[_persona(e)])))}


def _next_to_speak(exchanges: Sequence[Exchange], speakers: set[str]) -> list[Exchange | None]:
    """For each exchange, the next that is a speaker's, if it comes soon enough to tell anything."""
    return [
        next((each for each in exchanges[index + 1 : index + 1 + _LOOKAHEAD] if _persona(each) in speakers), None)
        for index in range(len(exchanges))
    ]


def _is_skipped(previous: Exchange, exchange: Exchange, following: Exchange) -> bool:
    """Whether the next history has the reply before this one, but not this one, whole or cut short."""
    before, reply = ("".join(speech(each.outputs)) for each in (previous, exchange))
    history = tuple(speech(following.inputs))
    return bool(reply) and before.startswith(history) and not reply.startswith(history)


def _has_history(exchange: Exchange) -> bool:
    """Whether the input holds a reply to an earlier request."""
    if len(exchange.inputs) < 2:
        return False
    roles = [message.role for message in exchange.inputs]
    return ASSISTANT in roles and USER in roles[roles.index(ASSISTANT) :]


def _hands_off(exchange: Exchange) -> bool:
    return any(message.called and _HANDOFF.search(message.tool_name) for message in exchange.outputs)


def _brings_results(exchange: Exchange, previous: Exchange) -> bool:
    waiting = {message.call_id for message in previous.outputs if message.called}
    return any(message.answered and message.call_id in waiting for message in exchange.inputs[-1:])


def _asks_nothing_new(exchange: Exchange, previous: Exchange | None) -> bool:
    """A second opinion on a message that has been answered, or a look back at the answer."""
    if previous is None or not (reply := speech(previous.outputs)):
        return False
    return exchange.inputs == previous.inputs or speech(exchange.inputs[-1:]) == reply


def _chores(text: str) -> set[str]:
    return set(_CHORE.findall(text.lower()))


def _quotes(exchange: Exchange, previous: Exchange | None) -> bool:
    """Whether the request holds both sides of the conversation, pasted into one message."""
    if previous is None:
        return False
    request, recent = _request(exchange), [*previous.inputs[:3], *previous.inputs[-3:], *previous.outputs]
    quoted = {m.role for m in recent if len(m.text) >= _SHORTEST_QUOTE and m.text.strip() in request}
    return quoted >= {USER, ASSISTANT}
