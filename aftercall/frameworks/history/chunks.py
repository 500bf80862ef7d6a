"""Gemini's client keeps each chunk of a streamed reply as a message of its own. This makes the replies whole again."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from msgspec.structs import replace

from aftercall.frameworks.messages import ASSISTANT, Exchange, Message


def with_whole_replies(exchanges: Sequence[Exchange]) -> Iterator[Exchange]:
    replies: dict[str, str] = {}
    not_yet_in_replies: list[str] = []
    latest, seen_in_chunks = "", False
    for exchange in exchanges:
        inputs = exchange.inputs
        # Most histories end with the latest reply and a request, and need no closer look.
        if len(inputs) > 2 and (seen_in_chunks or _may_be_chunk(inputs[-2], latest)):
            replies.update((_unspaced(reply), reply) for reply in not_yet_in_replies)
            not_yet_in_replies.clear()
            joined = _join_chunks(inputs, replies)
            if len(joined) < len(inputs):
                exchange, seen_in_chunks = replace(exchange, inputs=joined), True
        latest = exchange.outputs[0].text if exchange.outputs else ""
        not_yet_in_replies.append(latest)
        yield exchange


def _may_be_chunk(message: Message, latest_reply: str) -> bool:
    return message.role is ASSISTANT and (message.text != latest_reply or latest_reply.startswith(" "))


def _join_chunks(history: Sequence[Message], replies: Mapping[str, str]) -> list[Message]:
    joined: list[Message] = []
    for role, group in groupby(history, key=lambda message: message.role):
        run = list(group)
        if len(run) > 1 and role is ASSISTANT:
            whole = "".join([message.text for message in run])
            if reply := replies.get(_unspaced(whole)):
                run = [Message(role, reply)]
            elif sum(message.text.startswith(" ") for message in run[1:]) > 1:  # The reply itself was not traced.
                run = [Message(role, whole)]
        joined += run
    return joined


def _unspaced(text: str) -> str:
    """A chunk of nothing but spaces is not read, so they are not compared."""
    return "".join(text.split())
