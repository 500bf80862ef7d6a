"""Finds the transcript's own copy of each tool call that comes back as history."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from aftercall.frameworks.messages import Message, answer_in_order
from aftercall.frameworks.values import normal_arguments


@dataclass(slots=True, eq=False)
class Entry:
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

    def add(self, entry: Entry) -> None:
        self._by_key[_key(entry.message)].append(entry)
        self._all.append(entry)
        self._found.append(entry)

    def start_reply(self) -> None:
        """The calls that are added from now on are the model's latest."""
        self._reply_starts_at = len(self._all)

    def find(self, history: Sequence[Message]) -> list[Entry | None]:
        """The entry for each tool message of one input, where its id tells."""
        keys = [_key(message) for message in history]
        # Some providers use an id again. The input then holds the latest of the calls that share it.
        copies = {key: iter(self._by_key.get(key, [])[-count:]) for key, count in Counter(keys).items()}
        found = [next(copies[key], None) for key in keys]
        if history and not any(message.called for message in history) and not all(found):
            # The provider keeps the history, so only the results are sent.
            latest = self._all[self._reply_starts_at :]
            if answer_in_order([entry.message for entry in latest], history):
                found = [*latest]
        self._found, self._unclaimed = list(found), {}
        return found

    def find_renamed(self, call: Message, *, is_old: bool) -> Entry | None:
        """An equal call that the input does not hold under its own id: one of the latest, unless `call` is old."""
        if not call.called:
            return None
        if is_old not in self._unclaimed:
            claimed, unclaimed = set(self._found), self._unclaimed.setdefault(is_old, defaultdict(deque))
            for entry in self._all if is_old else self._all[self._reply_starts_at :]:
                if entry not in claimed:
                    unclaimed[_signature(entry.message)].append(entry)
        if not (equal := self._unclaimed[is_old].get(_signature(call))):
            return None
        self._found.append(entry := equal.popleft())
        return entry


def _key(call: Message) -> str:
    return call.call_id or _signature(call)


def _signature(call: Message) -> str:
    return call.tool_name + normal_arguments(call.arguments)
