"""Decides whether an error is the fault of one request or of the provider, by sending a probe with no transcript."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable

from aftercall.judge.errors import BadAnswer, JudgeError, OutputWasted, Paused, Refused, Throttled
from aftercall.schema.times import doubling_wait

# A small model may fumble the probe and still judge calls, so an unusable answer to it counts only after this many.
_UNUSABLE_IN_A_ROW = 5
# Probes use the quota too, so one that has passed answers for every throttle in this time.
_PROBE_HOLDS_SECONDS = 10
# A throttled request keeps its slot for this long, so that a long queue does not flood the provider.
_PACE_SECONDS = 1
_CROWDED_SWEEPS = 10
_SWEEPS_BETWEEN_PAID_PROBES = 10
_THROTTLED_REMEMBERED = 10_000
_HELD = "The provider is throttling requests. They wait, and none is lost."


class Blame:
    def __init__(
        self, probe: Callable[[], Awaitable[None]], sweep_seconds: float, on_change: Callable[[], None]
    ) -> None:
        """`probe` raises `JudgeError` unless the provider gives it a usable answer."""
        self._send_probe = probe
        self._sweep_seconds = sweep_seconds
        self._on_change = on_change
        self._outage = ""
        self._probe: asyncio.Task[JudgeError | None] | None = None
        self._recovery: asyncio.Task[None] | None = None
        self._unusable: set[str] = set()
        """The requests whose answers were of no use, since the last one that was."""
        self._throttled: dict[str, None] = {}
        """The requests that have been throttled and not yet answered, oldest first."""
        self._held_until = self._crowded_until = self._probe_passed_at = -math.inf

    @property
    def paused_reason(self) -> str:
        return self._outage or (_HELD if self.seconds_held else "")

    @property
    def seconds_held(self) -> float:
        return max(0.0, self._held_until - time.monotonic())

    def note_success(self, name: str) -> None:
        self._unusable.clear()
        if name in self._throttled:
            # Waiting helped, so the quota is crowded, and for a while a throttle says nothing about its request.
            del self._throttled[name]
            self._crowded_until = time.monotonic() + _CROWDED_SWEEPS * self._sweep_seconds

    async def assign(self, name: str, error: JudgeError) -> JudgeError:
        """The error that the request is to be charged with. `name` is the same for each try at a request."""
        if isinstance(error, Throttled):
            return await self._assign_throttle(name, error)
        if isinstance(error, BadAnswer | Refused):
            self._unusable.add(name)
            if len(self._unusable) < _UNUSABLE_IN_A_ROW:
                return error
        return await self._providers_fault() or error

    def close(self) -> None:
        for task in (self._recovery, self._probe):
            if task:
                task.cancel()

    async def _assign_throttle(self, name: str, error: Throttled) -> JudgeError:
        self._throttled[name] = None
        if len(self._throttled) > _THROTTLED_REMEMBERED:
            del self._throttled[next(iter(self._throttled))]
        probed_lately = time.monotonic() - self._probe_passed_at < min(_PROBE_HOLDS_SECONDS, self._sweep_seconds)
        if self.paused_reason or (not probed_lately and await self._providers_fault()):
            return error
        await asyncio.sleep(min(error.wait_seconds, _PACE_SECONDS))
        return Throttled(str(error), error.wait_seconds, alone=time.monotonic() > self._crowded_until)

    async def _providers_fault(self) -> JudgeError | None:
        """None if the provider answers a probe. Otherwise judging is paused."""
        if not self._outage:
            error = await self._shared_probe()
            if error is None or isinstance(error, Paused):
                return error
            if isinstance(error, Throttled):
                self._held_until = max(self._held_until, time.monotonic() + error.wait_seconds)
                self._on_change()
                return error
            if not self._outage:
                self._set_outage(error)
                self._recovery = asyncio.create_task(self._probe_until_back())
        return Paused(self._outage)

    async def _shared_probe(self) -> JudgeError | None:
        """Requests that fail together share one probe."""
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._run_probe())
        return await asyncio.shield(self._probe)

    async def _run_probe(self) -> JudgeError | None:
        try:
            await self._send_probe()
            self._unusable.clear()
        except (BadAnswer, Refused) as error:
            if len(self._unusable) >= _UNUSABLE_IN_A_ROW:
                return BadAnswer(f"The provider gives no usable answer, even to a tiny test request. {error}")
        except JudgeError as error:
            return error
        self._probe_passed_at = time.monotonic()
        return None

    async def _probe_until_back(self) -> None:
        probes, error = 0, None
        while self._outage:
            # An unusable answer is paid for, and can be as long as the output limit.
            sweeps = _SWEEPS_BETWEEN_PAID_PROBES if isinstance(error, BadAnswer | OutputWasted) else 1
            probes += 1
            await asyncio.sleep(doubling_wait(probes, first=1, longest=sweeps * self._sweep_seconds))
            if not isinstance(error := await self._shared_probe(), Paused):
                self._set_outage(error)

    def _set_outage(self, error: JudgeError | None) -> None:
        self._outage = str(error or "")
        self._on_change()
