"""The one shape that every client's messages are read into."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aftercall.frameworks.values import normal_arguments
from aftercall.schema.conversation import Role, Turn


# These two are tuples because each model call repeats its history, and a tuple is the cheapest frozen value to build.
class Message(NamedTuple):
    """Something said, or a tool's call, its result or both."""

    role: Role
    text: str = ""
    call_id: str = ""
    tool_name: str = ""
    arguments: object = None
    called: bool = False
    answered: bool = False
    failed: bool = False
    interrupted: bool = False
    latency_ms: float | None = None

    def with_result(self, result: "Message") -> "Message":
        """The first result is kept, since a later history may hold a shortened copy."""
        return self._replace(
            text=self.text if self.answered else result.text,
            answered=self.answered or result.answered,
            failed=self.failed or result.failed,
        )


class Exchange(NamedTuple):
    """One call to a model."""

    system_prompt: str = ""
    inputs: Sequence[Message] = ()
    outputs: Sequence[Message] = ()
    input_tokens: int | None = None
    output_tokens: int | None = None


class Transcript(NamedTuple):
    system_prompt: str
    messages: Sequence[Message]


def tool_call(call_id: str, name: str, arguments: object) -> Message:
    return Message(Role.TOOL, "", call_id, name, arguments, called=True)


def tool_result(call_id: str, name: str, result: str, *, failed: bool = False) -> Message:
    return Message(Role.TOOL, result, call_id, name, answered=True, failed=failed)


def speech(messages: Iterable[Message]) -> list[str]:
    """What was said, without the outer spaces in which copies of one message differ."""
    return [message.text.strip() for message in messages if message.role is not Role.TOOL]


def pair_results(messages: list[Message]) -> list[Message]:
    """Moves each result into its call. A result whose call is missing stays where it is."""
    if len(messages) < 2:
        return messages
    paired: list[Message] = []
    waiting: defaultdict[str, deque[int]] = defaultdict(deque)
    for message in messages:
        if message.called and not message.answered:
            for key in {message.call_id or message.tool_name, message.tool_name, ""}:
                waiting[key].append(len(paired))
        elif message.answered and not message.called:
            calls = waiting[message.call_id or message.tool_name]
            while calls and paired[calls[0]].answered:
                calls.popleft()
            if calls:
                paired[calls[0]] = paired[calls[0]].with_result(message)
                continue
        paired.append(message)
    return paired


def to_turns(messages: Iterable[Message]) -> tuple[Turn, ...]:
    turns = [
        Turn(Role.TOOL, message.text, message.tool_name, normal_arguments(message.arguments), message.failed)
        if message.role is Role.TOOL
        else Turn(message.role, message.text, "", "", False, message.interrupted, message.latency_ms)
        for message in messages
    ]
    return tuple(turns)
