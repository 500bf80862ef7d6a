"""Shares out the requests that may be in flight at once."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Slots:
    """A free slot goes to the queue that holds the fewest, so a quiet agent never waits behind another's burst."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._held: Counter[str] = Counter()
        self._waiting: dict[asyncio.Event, str] = {}
        """Each request's queue, in the order of arrival."""

    @asynccontextmanager
    async def hold(self, queue: str) -> AsyncIterator[None]:
        turn = asyncio.Event()
        self._waiting[turn] = queue
        self._hand_out()
        try:
            await turn.wait()
            yield
        finally:
            if turn.is_set():
                self._held -= Counter([queue])
                self._hand_out()
            else:
                del self._waiting[turn]

    def _hand_out(self) -> None:
        while self._waiting:
            turn = min(self._waiting, key=lambda turn: self._held[self._waiting[turn]])
            if not self._has_room_for(self._waiting[turn]):
                return
            self._held[self._waiting.pop(turn)] += 1
            turn.set()

    def _has_room_for(self, queue: str) -> bool:
        """While others are at work, a queue that holds most of the slots leaves the last one free for them."""
        crowds_out_others = len(self._held) > 1 and self._held[queue] > self._count / 2
        return self._held.total() + crowds_out_others < self._count
