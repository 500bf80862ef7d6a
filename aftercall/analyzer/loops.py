"""What every one of the leader's loops needs: a way to sleep, and a way to survive."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import structlog

from aftercall.clickhouse.engine.database import is_permanent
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
        self._alarms: list[asyncio.TimerHandle] = []

    def wake(self) -> None:
        self._woken.set()

    def wake_within(self, seconds: float) -> None:
        """Any waking before then counts, so events that come close together share one."""
        self._alarms.append(asyncio.get_running_loop().call_later(seconds, self.wake))

    async def sleep(self, at_most: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._poll_seconds if at_most is None else min(at_most, self._poll_seconds)):
                await self._woken.wait()
        self._woken.clear()
        while self._alarms:
            self._alarms.pop().cancel()


async def retry_forever(name: str, step: Callable[[], Awaitable[T]]) -> T:
    """For a step without which the loop can do nothing. One that handles a single call's data must not use this."""
    return await _retry(name, step, gives_up=lambda _: False)


async def retry_unless_permanent(name: str, step: Callable[[], Awaitable[T]]) -> T:
    """Waits out an outage, and raises an error that waiting cannot mend."""
    return await _retry(name, step, gives_up=is_permanent)


async def isolate_failures(
    name: str, items: Sequence[T], step: Callable[[Sequence[T]], Awaitable[object]]
) -> list[tuple[T, Exception]]:
    """Runs a step on all the items, halving a batch that fails for good. Gives the items that fail even alone."""
    try:
        if items:
            await retry_unless_permanent(name, lambda: step(items))
    except Exception as error:
        if len(items) == 1:
            log_failure(f"{name} failed for one item, which is set aside", error)
            return [(items[0], error)]
        half = len(items) // 2
        return await isolate_failures(name, items[:half], step) + await isolate_failures(name, items[half:], step)
    return []


async def forever(name: str, step: Callable[[], Awaitable[None]]) -> None:
    while True:
        await retry_forever(name, step)


def log_failure(event: str, error: Exception, **context: object) -> None:
    log.error(event, **context, error=_describe(error), exc_info=error)


async def _retry(name: str, step: Callable[[], Awaitable[T]], gives_up: Callable[[Exception], bool]) -> T:
    """Logs each kind of failure once, not each try."""
    last = ""
    while True:
        try:
            return await step()
        except Exception as error:
            if gives_up(error):
                raise
            if _describe(error) != last:
                log_failure(f"{name} failed, and will be retried", error)
            last = _describe(error)
            await asyncio.sleep(_RETRY_SECONDS)


def _describe(error: Exception) -> str:
    # Only a store error's text is known to hold nothing that a caller said.
    return str(error) if isinstance(error, Unavailable) else type(error).__name__
