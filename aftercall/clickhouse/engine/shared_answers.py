"""The requests of one page ask many of the same things at the same moment. Those share one answer."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary


@dataclass(frozen=True, eq=False)
class Answer:
    asked_at: float
    rows: asyncio.Future[list[Any]]


@dataclass(frozen=True, slots=True)
class SharedAnswers:
    """For one request that only reads. It takes no answer that was asked for before it arrived, so none is stale."""

    of_all_requests: WeakValueDictionary[Hashable, Answer]
    """An answer lasts as long as a request that uses it."""
    arrived_at: float = field(default_factory=time.monotonic)
    used: set[Answer] = field(default_factory=set)

    async def get(self, query: Hashable, ask: Callable[[], Awaitable[list[Any]]]) -> list[Any]:
        answer = self.of_all_requests.get(query)
        if answer is None or answer.asked_at <= self.arrived_at:
            answer = self.of_all_requests[query] = Answer(time.monotonic(), asyncio.ensure_future(ask()))
        self.used.add(answer)
        # One request that times out must not cancel the query for the others.
        return [*await asyncio.shield(answer.rows)]
