"""Keeps a request through a short outage of the store, since not every sender tries again."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from aftercall.schema.errors import Unavailable

T = TypeVar("T")


class Outage:
    def __init__(self) -> None:
        self._began: float | None = None

    async def outlast(self, write: Callable[[], Awaitable[T]], patience_seconds: float) -> T:
        """Patience counts from the outage's start, so in a long one each request is tried once and refused."""
        deadline = None
        while True:
            try:
                result = await write()
            except Unavailable:
                self._began = self._began or time.monotonic()
                deadline = deadline or self._began + patience_seconds
                if time.monotonic() >= deadline:
                    raise
            else:
                self._began = None
                return result
            # At random, so that a request that the store refuses does not fail the same batch each time.
            await asyncio.sleep(random.uniform(0.25, 0.75))
