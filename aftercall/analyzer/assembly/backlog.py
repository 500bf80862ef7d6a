"""Calls that wait to be assembled. Senders take turns, so one sender's burst delays only its own calls."""

from collections import OrderedDict, deque
from collections.abc import Mapping


class Backlog:
    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}
        self._total_size = 0
        self._unsorted: OrderedDict[str, None] = OrderedDict()
        self._by_sender: OrderedDict[str, deque[str]] = OrderedDict()

    def __len__(self) -> int:
        return len(self._sizes)

    def __contains__(self, id: str) -> bool:
        return id in self._sizes

    def add(self, id: str, size: int = 0) -> None:
        if id not in self._sizes:
            self._sizes[id] = size
            self._total_size += size
            self._unsorted[id] = None

    def needing_senders(self, most_calls: int, most_bytes: int) -> list[str]:
        """Order does not matter while everything fits one batch, and then nobody's sender needs looking up."""
        return list(self._unsorted) if len(self) > most_calls or self._total_size > most_bytes else []

    def sort(self, senders: Mapping[str, str]) -> None:
        for id, sender in senders.items():
            del self._unsorted[id]
            self._by_sender.setdefault(sender, deque()).append(id)

    def take(self, most_calls: int, most_bytes: int) -> list[str]:
        """A batch ends with the call that takes it past `most_bytes`."""
        taken: list[str] = []
        room = self._total_size - most_bytes
        while self._sizes and len(taken) < most_calls and self._total_size > room:
            taken.append(self._next())
            self._total_size -= self._sizes.pop(taken[-1])
        return taken

    def _next(self) -> str:
        if not self._by_sender:
            return self._unsorted.popitem(last=False)[0]
        sender, waiting = self._by_sender.popitem(last=False)
        id = waiting.popleft()
        if waiting:
            self._by_sender[sender] = waiting
        return id
