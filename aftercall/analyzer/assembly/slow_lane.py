"""Assembles large and troublesome calls one at a time, beside the batches, so that they hold up no ordinary call."""

import asyncio
import time
from collections.abc import Callable

import structlog

from aftercall.analyzer.assembly.backlog import Backlog
from aftercall.analyzer.assembly.builder import Builder, fault_for
from aftercall.analyzer.assembly.crash_guard import GIVEN_UP, CrashGuard
from aftercall.analyzer.assembly.intake import Intake
from aftercall.analyzer.assembly.schedule import Schedule
from aftercall.clickhouse.engine.database import Database, is_permanent
from aftercall.clickhouse.telemetry import attempts, evidence, limits, senders
from aftercall.schema.errors import TooLarge

log = structlog.get_logger()

_RETRY_SECONDS = 5
# After its turn a call rests for a multiple of the time that it took, so that no id can keep a core busy.
_REST_FACTOR, _LONGEST_REST_SECONDS = 4, 60


class SlowLane:
    def __init__(
        self,
        db: Database,
        schedule: Schedule,
        intake: Intake,
        builder: Builder,
        guard: CrashGuard,
        on_done: Callable[[], None],
    ) -> None:
        self._db = db
        self._schedule = schedule
        self._intake = intake
        self._builder = builder
        self._guard = guard
        self._on_done = on_done
        self._backlog = Backlog()
        self._added = asyncio.Event()
        self._resting_until: dict[str, float] = {}
        self._current: str | None = None

    def __contains__(self, id: str) -> bool:
        return id in self._backlog or id == self._current

    def add(self, id: str) -> None:
        """A call that has ended, or an open one that needs a preview."""
        if (until := self._resting_until.get(id, 0)) > time.monotonic():
            self._schedule.postpone([id], until)
        else:
            self._backlog.add(id)
            self._added.set()

    async def step(self) -> None:
        await self._added.wait()
        for id in self._backlog.needing_senders(1, evidence.BATCH_BYTES):
            self._backlog.sort(await senders.find(self._db, [id]))
        (id,) = self._backlog.take(1, evidence.BATCH_BYTES)
        if not self._backlog:
            self._added.clear()
        self._current = id
        ended, started = self._schedule.has_ended(id), time.monotonic()
        try:
            if id in self._schedule and (fault := await self._assemble(id, ended=ended)):
                log.warning("a call failed in assembly", reason=fault)
                await self._builder.fail(id, fault, ended=ended)
        except Exception:
            if ended:
                self._schedule.postpone([id], time.monotonic() + _RETRY_SECONDS)
            raise
        finally:
            self._current = None
            self._on_done()
        if ended:
            self._rest(id, time.monotonic() - started)

    async def _assemble(self, id: str, *, ended: bool) -> str | None:
        """Gives the reason if the call must now fail."""
        fault = await attempts.stored_fault(self._db, id)
        if limits.is_refusal(fault) or (self._guard.has_given_up(id) and fault == GIVEN_UP):
            self._intake.finish([id] if ended else [])
            return None
        if self._guard.has_given_up(id):
            return GIVEN_UP
        try:
            async with self._guard.counting([id]):
                await limits.refuse_too_many_traces(self._db, [id])
                if located := await evidence.locate(self._db, [id]):
                    await evidence.refuse_if_too_large(self._db, located)
                    await self._builder.build(located, ended=ended)
                else:
                    await self._builder.withdraw({id})
        except TooLarge as error:
            return str(error)
        except Exception as error:
            if not is_permanent(error):
                raise
            return fault_for(error)
        return None

    def _rest(self, id: str, worked: float) -> None:
        now = time.monotonic()
        self._resting_until = {other: until for other, until in self._resting_until.items() if until > now}
        self._resting_until[id] = now + min(_REST_FACTOR * worked, _LONGEST_REST_SECONDS)
