"""When each open call ends. Times are the leader's own monotonic clock, so no other machine's clock matters."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from aftercall.schema.calls.session import Session

QUIET_SECONDS = 1.0
_LONGEST_IDLE_SECONDS = 3_600
# A call that never falls quiet ends anyway after this long, and then resumes.
_LONGEST_OPEN_SECONDS = 4 * 3_600
_LONGEST_HANG_UP_SECONDS = 30
_LEAST_PREVIEW_GAP_SECONDS, _LONGEST_PREVIEW_GAP_SECONDS = 2.0, 60.0
# A round of previews costs much the same for one call as for several.
_SECONDS_BETWEEN_ROUNDS = 0.6


@dataclass(slots=True)
class _OpenCall:
    opened_at: float
    heard_at: float
    hung_up_at: float | None = None
    endings: int = 0
    """How often it has ended before."""
    next_preview_at: float = 0
    not_before: float = 0

    @property
    def end_marked(self) -> bool:
        return self.hung_up_at is not None


class Schedule:
    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._calls: dict[str, _OpenCall] = {}
        # Calls that have ended and are not stored yet. One that gets another piece meanwhile is in `_calls` as well.
        self._ended: dict[str, _OpenCall] = {}
        # One heap for calls that hung up, which go first, and one for idle ones. An entry may be early, never late.
        self._due: dict[bool, list[tuple[float, str]]] = {True: [], False: []}
        self._unseen: dict[str, None] = {}
        self._stale: dict[str, None] = {}
        self._listening_since = self._next_round_at = 0.0

    def __len__(self) -> int:
        return len(self._calls) + len(self._ended) - len(self._calls.keys() & self._ended.keys())

    def __contains__(self, id: str) -> bool:
        return id in self._calls or id in self._ended

    def has_ended(self, id: str) -> bool:
        return id in self._ended

    def end_marked(self, id: str) -> bool:
        return (self._calls.get(id) or self._ended[id]).end_marked

    def touch(self, id: str, end_marked: bool, now: float) -> None:
        end_marked |= id in self._ended and self._ended[id].end_marked
        if (call := self._calls.get(id)) is None:
            call = self._calls[id] = _OpenCall(now, now, hung_up_at=now if end_marked else None)
            self._push(id)
            if not end_marked:
                self._unseen[id] = None
        call.heard_at = now
        if end_marked and not call.end_marked:
            call.hung_up_at = now
            self._push(id)
        if call.end_marked:
            self._stale.pop(id, None)
        else:
            self._stale[id] = None

    def restart_quiet_time(self, now: float) -> None:
        """Pieces could not be received until now, so the time before does not count as idle."""
        self._listening_since = now

    def unseen(self, limit: int) -> list[str]:
        """New calls that have not been looked up in the store."""
        return list(islice(self._unseen, limit))

    def recognise(self, id: str, stored: Session | None) -> None:
        """A late piece of a call that hung up waits a second. Each resumption of an idle call doubles its wait."""
        self._unseen.pop(id, None)
        if stored and (call := self._calls.get(id)):
            call.endings = stored.endings
            if stored.end_marked:
                self.touch(id, True, call.heard_at)

    def take_previews(self, now: float, limit: int) -> list[str]:
        """Open calls whose listing is out of date. The gaps double, so a long call is not reread for every piece."""
        ready = (id for id in reversed(self._stale) if self._calls[id].next_preview_at <= now and id not in self._ended)
        if now < self._next_round_at or not (taken := list(islice(ready, limit))):
            return []
        self._next_round_at = now + _SECONDS_BETWEEN_ROUNDS
        for id in taken:
            call = self._calls[id]
            gap = min(max(now - call.opened_at, _LEAST_PREVIEW_GAP_SECONDS), _LONGEST_PREVIEW_GAP_SECONDS)
            call.next_preview_at = now + gap
            del self._stale[id]
        return taken

    def take_ended(self, now: float, limit: int, *, hung_up_only: bool = False) -> list[str]:
        """Each must then be finished, closed or postponed. While marks are unread, an idle call may not be idle."""
        taken: list[str] = []
        for heap in [self._due[True]] if hung_up_only else self._due.values():
            while heap and heap[0][0] <= now and len(taken) < limit:
                _, id = heapq.heappop(heap)
                if id not in self._calls or id in self._ended:
                    continue
                if self._due_at(id) <= now and id not in self._unseen:
                    self._ended[id] = self._calls.pop(id)
                    self._stale.pop(id, None)
                    taken.append(id)
                else:
                    self._push(id, not_before=now + 0.01)
        return taken

    def finish(self, id: str) -> None:
        """The call is stored. It stays open if a piece came after it had ended."""
        if self._ended.pop(id, None) and id in self._calls:
            self._push(id)

    def postpone(self, ids: Iterable[str], until: float) -> None:
        """Calls that have ended will end again, no sooner than `until`."""
        for id in ids:
            if ended := self._ended.pop(id, None):
                self._calls.setdefault(id, ended).not_before = until
                self._push(id)

    def close(self, id: str) -> None:
        for collection in (self._calls, self._ended, self._unseen, self._stale):
            collection.pop(id, None)

    def seconds_until_work(self, now: float) -> float | None:
        waits = [heap[0][0] - now for heap in self._due.values() if heap]
        preview = self._next_round_at - now if now < self._next_round_at else _LEAST_PREVIEW_GAP_SECONDS
        waits += [0] * bool(self._unseen) + [preview] * bool(self._stale)
        return max(0, min(waits)) if waits else None

    def _due_at(self, id: str) -> float:
        call = self._calls[id]
        if call.hung_up_at is not None:
            quiet_at, latest = call.heard_at + QUIET_SECONDS, call.hung_up_at + _LONGEST_HANG_UP_SECONDS
        else:
            idle = max(self._idle_seconds, min(self._idle_seconds * 2 ** min(call.endings, 32), _LONGEST_IDLE_SECONDS))
            quiet_at = max(call.heard_at, self._listening_since) + idle
            latest = call.opened_at + max(_LONGEST_OPEN_SECONDS, 2 * self._idle_seconds)
        return max(min(quiet_at, latest), call.not_before)

    def _push(self, id: str, not_before: float = 0) -> None:
        heapq.heappush(self._due[self._calls[id].end_marked], (max(self._due_at(id), not_before), id))
