"""Finds the transcript's own copy of each tool call that comes back as history."""

from collections import defaultdict, deque
from collections.abc import Sequence

from msgspec import Struct, field

from aftercall.frameworks.messages import Message, answer_in_order
from aftercall.frameworks.values import normal_arguments

_FURTHEST_BACK = 100  # calls before those in the input; a bound keeps the work on each input linear


class Entry(Struct, eq=False):
    """A message in the transcript that is being built."""

    message: Message
    fixed: bool = False
    attached: list["Entry"] = field(default_factory=list)
    """What came next but is not lined up: tool calls, and speech that the history leaves out."""


class ToolCalls:
    """Calls are matched by id. Where a tracer's ids differ between copies, they go by name and arguments."""

    def __init__(self) -> None:
        self._by_key: defaultdict[str, list[Entry]] = defaultdict(list)
        self._all: list[Entry] = []
        self._reply_starts_at = 0
        self._found: list[Entry | None] = []
        self._unclaimed: dict[bool, defaultdict[str, deque[Entry]]] = {}
        self._by_result: dict[str, Entry] | None = None

    def add(self, entry: Entry) -> None:
        self._by_key[_key(entry.message)].append(entry)
        self._all.append(entry)
        self._found.append(entry)

    def start_reply(self) -> None:
        """The calls that are added from now on are the model's latest."""
        self._reply_starts_at = len(self._all)

    def find(self, history: Sequence[Message]) -> list[Entry | None]:
        """The entry for each tool message of one input, where its id tells."""
        sharing: defaultdict[str, list[int]] = defaultdict(list)
        for place, message in enumerate(history):
            sharing[_key(message)].append(place)
        found: list[Entry | None] = [None] * len(history)
        for key, places in sharing.items():
            # Some providers use an id again. The input then holds the latest of the calls that share it.
            for place, entry in zip(places, self._by_key[key][-len(places) :], strict=False):
                found[place] = entry
        if not all(found):
            # The input may have results without their calls, as when the provider keeps the history.
            latest = self._all[self._reply_starts_at :]
            results = history[-len(latest) :] if latest else ()
            are_loose = results and not any(result.called for result in results) and not all(found[-len(latest) :])
            if are_loose and answer_in_order([entry.message for entry in latest], results):
                found[-len(latest) :] = latest
        self._found, self._unclaimed, self._by_result = list(found), {}, None
        return found

    def find_renamed(self, call: Message, *, is_old: bool) -> Entry | None:
        """An equal call that the input does not hold under its own id: one of the latest, unless `call` is old."""
        if not call.called:  # A result with no call is a copy if an earlier call has it.
            if self._by_result is None:
                self._by_result = {entry.message.text: entry for entry in self._recent() if entry.message.answered}
            return self._by_result.get(call.text)
        if is_old not in self._unclaimed:
            claimed, unclaimed = set(self._found), self._unclaimed.setdefault(is_old, defaultdict(deque))
            for entry in self._recent() if is_old else self._all[self._reply_starts_at :]:
                if entry not in claimed:
                    unclaimed[_signature(entry.message)].append(entry)
        if not (equal := self._unclaimed[is_old].get(_signature(call))):
            return None
        self._found.append(entry := equal.popleft())
        return entry

    def _recent(self) -> list[Entry]:
        return self._all[-(len(self._found) + _FURTHEST_BACK) :]


def _key(call: Message) -> str:
    return call.call_id or _signature(call)


def _signature(call: Message) -> str:
    return call.tool_name + normal_arguments(call.arguments)
