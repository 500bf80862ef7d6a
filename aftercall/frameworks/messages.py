"""The one shape that every client's messages are read into."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from aftercall.frameworks.gaps import Gap
from aftercall.frameworks.values import normal_arguments, normal_result
from aftercall.schema.calls.conversation import Role, Turn
from aftercall.schema.calls.timing import Stage

_COPIES_APART = 64  # results; a bound keeps the work linear
_JSON = ('"', "{", "[")
# Looking up an enum's member takes as long as the rest of a loop's step.
USER, ASSISTANT, TOOL = Role.USER, Role.ASSISTANT, Role.TOOL


# Each model call repeats its history, and a Struct is the cheapest frozen value to build.
class Message(Struct, frozen=True):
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
    timing: "Timing | None" = None
    arguments_lost: bool = False
    """The tracer is known to have left the call's arguments out, or to have cut them short."""
    result_cut: bool = False

    def with_result(self, result: "Message") -> "Message":
        """The first result is kept, since a later history may hold a shortened copy."""
        text = self.text or result.text
        answered, failed = self.answered or result.answered, self.failed or result.failed
        # Some tracers give only a call's name, and leave its arguments to the tool's own span.
        arguments = result.arguments if self.arguments is None else self.arguments
        return replace(
            self,
            text=text,
            arguments=arguments,
            answered=answered,
            failed=failed,
            arguments_lost=self.arguments_lost and arguments is None,
            result_cut=self.result_cut if self.text else result.result_cut,
        )


class Exchange(Struct, frozen=True):
    """One call to a model."""

    system_prompt: str = ""
    inputs: Sequence[Message] = ()
    outputs: Sequence[Message] = ()
    input_tokens: int | None = None
    output_tokens: int | None = None
    gap: Gap | None = None


class Timing(Struct, frozen=True):
    """When a message was spoken: in milliseconds since the epoch, or else since the call started."""

    start_ms: float | None
    end_ms: float | None
    since_epoch: bool
    stages: Sequence[tuple[Stage, float]] = ()


class Transcript(Struct, frozen=True):
    system_prompt: str
    messages: Sequence[Message]
    gap: Gap | None = None


def tool_call(call_id: str, name: str, arguments: object) -> Message:
    return Message(TOOL, "", call_id, name, arguments, True)


def tool_result(call_id: str, name: str, result: str, *, failed: bool = False) -> Message:
    return Message(TOOL, result, call_id, name, None, False, True, failed)


def speech(messages: Iterable[Message]) -> list[str]:
    """What was said, without the outer spaces in which copies of one message differ."""
    return [message.text.strip() for message in messages if message.role is not TOOL]


def pair_results(messages: list[Message]) -> list[Message]:
    """Moves each result into its call. One whose call is missing stays where it is, unless it is a second copy."""
    paired: list[Message] = []
    waiting: dict[str, int] = {}
    for message in messages:
        if message.answered and not message.called:
            if (place := waiting.pop(message.call_id, None)) is None:
                return _pair_loosely(messages)
            paired[place] = paired[place].with_result(message)
            continue
        if message.called and not message.answered:
            if not message.call_id or message.call_id in waiting:
                return _pair_loosely(messages)
            waiting[message.call_id] = len(paired)
        paired.append(message)
    return paired


def _pair_loosely(messages: list[Message]) -> list[Message]:
    """For ids that are missing, repeated or mismatched. Names and order then decide."""
    paired: list[Message] = []
    waiting: defaultdict[str, deque[int]] = defaultdict(deque)
    latest: list[int] = []  # the calls that were made together, last
    for are_results, group in groupby(messages, key=lambda message: message.answered and not message.called):
        if not are_results:
            latest = []
            for message in group:
                if message.called and not message.answered:
                    latest.append(len(paired))
                    for key in {message.call_id or message.tool_name, message.tool_name, ""}:
                        waiting[key].append(len(paired))
                paired.append(message)
            continue
        results = list(group)
        if not all(waiting.get(result.call_id) for result in results):
            calls = latest[-len(results) :]
            if answer_in_order([paired[index] for index in calls], results):
                for index, result in zip(calls, results, strict=True):
                    paired[index] = paired[index].with_result(result)
                continue
        for place, result in enumerate(results):
            indexes = waiting[result.call_id or result.tool_name]
            while indexes and paired[indexes[0]].answered:
                indexes.popleft()
            if indexes:
                paired[indexes[0]] = paired[indexes[0]].with_result(result)
            elif not (result.call_id and result in results[max(place - _COPIES_APART, 0) : place]):
                paired.append(result)
    return paired


def answer_in_order(calls: Sequence[Message], results: Sequence[Message]) -> bool:
    """Whether results whose ids match no call can go by their order. Some tracers make up ids, or mix two kinds."""
    return len(calls) == len(results) and all(
        result.tool_name in ("", call.tool_name) for call, result in zip(calls, results, strict=True)
    )


def with_normal_results(messages: Iterable[Message]) -> list[Message]:
    """Some clients send a result as it is and others as JSON, so both are brought to one spelling."""
    return [replace(m, text=normal_result(m.text)) if m.answered and m.text.startswith(_JSON) else m for m in messages]


def to_turns(messages: Iterable[Message]) -> tuple[Turn, ...]:
    turns = [
        Turn(TOOL, message.text, message.tool_name, normal_arguments(message.arguments), message.failed)
        if message.role is TOOL
        else Turn(message.role, message.text, "", "", False, message.interrupted, message.latency_ms)
        for message in messages
    ]
    return tuple(turns)
