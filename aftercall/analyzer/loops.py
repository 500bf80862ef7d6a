"""What every one of the leader's loops needs: a way to sleep, and a way to survive."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

import structlog

from aftercall.schema.errors import Unavailable

T = TypeVar("T")
log = structlog.get_logger()
_RETRY_SECONDS = 1
GRACE_SECONDS = 5
"""At a stop, how long a request that is under way may take to finish."""


class Wakeup:
    """Sleeps until it is woken. Work from another process cannot wake it, so no sleep is longer than `poll_seconds`."""

    def __init__(self, poll_seconds: float) -> None:
        self._poll_seconds = poll_seconds
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    async def sleep(self, at_most: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._poll_seconds if at_most is None else min(at_most, self._poll_seconds)):
                await self._woken.wait()
        self._woken.clear()


async def retry_forever(name: str, step: Callable[[], Awaitable[T]]) -> T:
    """Tries a step until it succeeds, and says so once for each kind of failure."""
    last = ""
    while True:
        try:
            return await step()
        except Exception as error:
            # Only a store error's text is known to hold nothing that a caller said.
            problem = str(error) if isinstance(error, Unavailable) else type(error).__name__
            if problem != last:
                log.error(f"{name} failed, and will be retried", error=problem)
                log.debug("cause", exc_info=error)
            last = problem
            await asyncio.sleep(_RETRY_SECONDS)


async def forever(name: str, step: Callable[[], Awaitable[None]]) -> None:
    while True:
        await retry_forever(name, step)
