"""When each open call ends. Times are the leader's own monotonic clock, so no other machine's clock matters."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from aftercall.schema.session import Session

QUIET_SECONDS = 1.0
_LONGEST_IDLE_SECONDS = 86_400
_LEAST_PREVIEW_GAP_SECONDS = 2.0


@dataclass(slots=True)
class _OpenCall:
    opened_at: float
    heard_at: float
    end_marked: bool
    endings: int = 0
    """How often it has ended before."""
    next_preview_at: float = 0


class Schedule:
    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._calls: dict[str, _OpenCall] = {}
        # One heap for calls that hung up, which go first, and one for idle ones. An entry may be early, never late.
        self._due: dict[bool, list[tuple[float, str]]] = {True: [], False: []}
        self._unseen: dict[str, None] = {}
        self._stale: dict[str, None] = {}
        self._listening_since = 0.0

    def __len__(self) -> int:
        return len(self._calls)

    def __contains__(self, id: str) -> bool:
        return id in self._calls

    def end_marked(self, id: str) -> bool:
        return self._calls[id].end_marked

    def touch(self, id: str, end_marked: bool, now: float) -> None:
        if (call := self._calls.get(id)) is None:
            call = self._calls[id] = _OpenCall(now, now, end_marked)
            self._push(id)
            if not end_marked:
                self._unseen[id] = None
        call.heard_at = now
        if end_marked and not call.end_marked:
            call.end_marked = True
            self._push(id)
        if not call.end_marked and not call.endings:
            self._stale[id] = None

    def restart_quiet_time(self, now: float) -> None:
        """Nobody could be heard until now, so no call was quiet."""
        self._listening_since = now

    def unseen(self, limit: int) -> list[str]:
        """New calls that have not been looked up in the store."""
        return list(islice(self._unseen, limit))

    def recognise(self, id: str, stored: Session | None) -> None:
        """A late piece of a call that hung up waits a second. Each resumption of an idle call doubles its wait."""
        self._unseen.pop(id, None)
        if stored and stored.ended:
            call = self._calls[id]
            call.endings = stored.resumptions + 1
            self._stale.pop(id, None)
            self.touch(id, stored.end_marked, call.heard_at)

    def take_previews(self, now: float, limit: int) -> list[str]:
        """Open calls whose listing is out of date. The gaps double, so a long call is reread only a few times."""
        ready = (id for id in reversed(self._stale) if self._calls[id].next_preview_at <= now)
        taken = list(islice(ready, limit))
        for id in taken:
            call = self._calls[id]
            call.next_preview_at = now + max(_LEAST_PREVIEW_GAP_SECONDS, now - call.opened_at)
            del self._stale[id]
        return taken

    def take_ended(self, now: float, limit: int, *, hung_up_only: bool = False) -> list[str]:
        """Each must then be closed or postponed. While marks wait to be read, an idle call may not be idle."""
        taken: dict[str, None] = {}
        for heap in [self._due[True]] if hung_up_only else self._due.values():
            while heap and heap[0][0] <= now and len(taken) < limit:
                _, id = heapq.heappop(heap)
                if id not in self._calls or id in taken:
                    continue
                if self._due_at(id) <= now and id not in self._unseen:
                    taken[id] = None
                else:
                    self._push(id, not_before=now + 0.01)
        return list(taken)

    def postpone(self, ids: Iterable[str], until: float) -> None:
        for id in ids:
            if id in self._calls:
                self._push(id, not_before=until)

    def close(self, id: str) -> None:
        for collection in (self._calls, self._unseen, self._stale):
            collection.pop(id, None)

    def seconds_until_work(self, now: float) -> float | None:
        waits = [heap[0][0] - now for heap in self._due.values() if heap]
        waits += [0] * bool(self._unseen) + [_LEAST_PREVIEW_GAP_SECONDS] * bool(self._stale)
        return max(0, min(waits)) if waits else None

    def _due_at(self, id: str) -> float:
        call = self._calls[id]
        if call.end_marked:
            return call.heard_at + QUIET_SECONDS
        idle = min(self._idle_seconds * 2 ** min(call.endings, 32), _LONGEST_IDLE_SECONDS)
        return max(call.heard_at, self._listening_since) + idle

    def _push(self, id: str, not_before: float = 0) -> None:
        heapq.heappush(self._due[self._calls[id].end_marked], (max(self._due_at(id), not_before), id))
