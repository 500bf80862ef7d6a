"""Decides when each call is assembled: as a preview while it is open, and for good once it has ended."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from more_itertools import chunked

from aftercall.analyzer.assembly.backlog import Backlog
from aftercall.analyzer.assembly.builder import Builder
from aftercall.analyzer.assembly.crash_guard import CrashGuard
from aftercall.analyzer.assembly.intake import CHECKPOINT_SECONDS, Intake
from aftercall.analyzer.assembly.pace import BATCH_CALLS, Pace
from aftercall.analyzer.assembly.schedule import Schedule
from aftercall.analyzer.assembly.slow_lane import SlowLane
from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.loops import Wakeup, forever, retry_forever
from aftercall.clickhouse.telemetry import evidence, pieces, senders
from aftercall.clickhouse.telemetry.evidence import BATCH_BYTES, Location
from aftercall.clickhouse.telemetry.limits import LARGE_CALL_BYTES, MAX_TRACES
from aftercall.clickhouse.work import lease
from aftercall.schema import metrics
from aftercall.schema.features.jobs import Job
from aftercall.schema.settings import Settings

# A crash sends every call of its batch to the slow lane, so a batch that may cause one is small.
_GUARDED_BATCH_CALLS = 200
# The call that takes a batch past this must still fit, or it would cost a batch of its own.
_FULL_BATCH_BYTES = BATCH_BYTES - LARGE_CALL_BYTES
# The engine reads one batch's pieces while Python rebuilds the other's calls.
_BATCHES_AT_ONCE = 2
_ENDINGS_PER_STEP = 20_000
_NEW_CALLS_PER_STEP = 5_000
# Showing an open call is a courtesy, so it gets a small share of the work.
_PREVIEWS_PER_STEP = 10


class Assembler:
    def __init__(
        self,
        writer: CallWriter,
        settings: Settings,
        wakeup: Wakeup,
        *,
        on_queued: Callable[[], None],
        on_erased: Callable[[], None],
    ) -> None:
        self._shared_store = settings.clickhouse_url is not None
        self._pace = Pace(is_judging=bool(writer.state.judge_model))
        self._on_queued = on_queued
        self._writer = writer
        self._db = writer.db
        self._wakeup = wakeup
        self._schedule = Schedule(settings.idle_seconds)
        self._intake = Intake(writer, self._schedule, on_erased)
        self._builder = Builder(writer, self._schedule, self._intake, self._note_queued)
        self._guard = CrashGuard(writer)
        self._backlog = Backlog()
        self._slow_lane = SlowLane(self._db, self._schedule, self._intake, self._builder, self._guard, wakeup.wake)

    async def run(self) -> None:
        await retry_forever("Resuming open calls", self._intake.resume)
        await retry_forever("Reading earlier attempts at assembly", self._guard.resume)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(forever("Assembly", self._step_and_sleep))
            tasks.create_task(forever("Assembly of a large call", self._slow_lane.step))

    def is_busy(self) -> bool:
        """Whether marks or calls that have ended are waiting."""
        return bool(self._intake.behind or self._backlog)

    def _note_queued(self, jobs: list[Job]) -> None:
        self._pace.note_queued(jobs, time.monotonic())
        self._on_queued()

    async def _step_and_sleep(self) -> None:
        started = time.monotonic()
        try:
            await self._step()
        except Exception:
            self._schedule.restart_quiet_time(time.monotonic())
            raise
        if not self.is_busy():
            await asyncio.sleep(self._pace.pause_after(time.monotonic() - started, self._intake.marks_read))
            waits = [self._schedule.seconds_until_work(time.monotonic())]
            waits += [CHECKPOINT_SECONDS] * self._intake.needs_checkpoint
            await self._wakeup.sleep(min((wait for wait in waits if wait is not None), default=None))

    async def _step(self) -> None:
        # Taken before the marks are read, so that a slow step cannot pass for a quiet call.
        heard_until = time.monotonic()
        await self._intake.read()
        await self._withdraw_outranked()
        if self._shared_store and len(self._schedule) and not await lease.alive(self._db, lease.RECEIVERS):
            self._schedule.restart_quiet_time(time.monotonic())
        await self._queue(self._schedule.take_ended(heard_until, _ENDINGS_PER_STEP, hung_up_only=self._intake.behind))
        await self._assemble_next()
        await self._builder.list_as_open(self._schedule.unseen(_NEW_CALLS_PER_STEP))
        previews = await self._keep_ordinary(self._schedule.take_previews(time.monotonic(), _PREVIEWS_PER_STEP))
        await self._assemble(list(previews), ended=False)
        await self._intake.checkpoint()
        metrics.OPEN_CALLS.set(len(self._schedule))

    async def _withdraw_outranked(self) -> None:
        if ids := self._intake.outranked:
            surviving = await pieces.with_more_traces(self._db, ids, MAX_TRACES)  # too many to locate
            surviving |= {location.session_id for location in await evidence.locate(self._db, ids - surviving)}
            await self._builder.withdraw(ids - surviving)
            for id in surviving:
                self._intake.touch(id)
            ids.clear()

    async def _queue(self, ended: list[str]) -> None:
        with self._postponing_on_error(ended):
            for id, size in (await self._keep_ordinary(ended)).items():
                self._backlog.add(id, size)

    @contextmanager
    def _postponing_on_error(self, ids: list[str]) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._schedule.postpone([id for id in ids if id not in self._slow_lane], time.monotonic())
            raise

    async def _keep_ordinary(self, ids: list[str]) -> dict[str, int]:
        """The sizes of the calls that can share a batch. The others go to the slow lane."""
        files = await pieces.summaries(self._db, ids) if ids else {}
        sizes = {id: files[id].size if id in files else 0 for id in ids}
        return {id: size for id, size in sizes.items() if not self._divert(id, size)}

    def _divert(self, id: str, size: int) -> bool:
        if slow := size > LARGE_CALL_BYTES or self._guard.suspects(id):
            self._slow_lane.add(id)
        return slow

    async def _assemble_next(self) -> None:
        most_calls = self._pace.batch_calls(time.monotonic())
        most_bytes = _FULL_BATCH_BYTES * (_BATCHES_AT_ONCE if most_calls == BATCH_CALLS else 1)
        if unsorted := self._backlog.needing_senders(most_calls, most_bytes):
            self._backlog.sort(await senders.find(self._db, unsorted))
        ids = [id for id in self._backlog.take(most_calls, most_bytes) if self._schedule.has_ended(id)]
        with self._postponing_on_error(ids):
            await self._assemble(ids, ended=True)

    async def _assemble(self, ids: list[str], *, ended: bool) -> None:
        if not ids:
            return
        located = await evidence.locate(self._db, ids)
        if ended:
            await self._builder.withdraw(set(ids) - {location.session_id for location in located})
        # A call may have grown while it waited, or own pieces that are filed under another id.
        located = [location for location in located if not self._divert(location.session_id, location.size)]
        # Counting costs two writes per batch. A call that causes a crash is inherited, and counted from then on.
        inherited = any(location.session_id in self._intake.inherited for location in located)
        batches = evidence.batches(located, _GUARDED_BATCH_CALLS if inherited else BATCH_CALLS)
        for together in chunked(batches, 1 if inherited else _BATCHES_AT_ONCE):
            builds = (self._build_or_isolate(batch, ended=ended) for batch in together)
            # Each must have ended before an error sends their calls back to the schedule.
            for error in filter(None, await asyncio.gather(*builds, return_exceptions=True)):
                raise error

    async def _build_or_isolate(self, batch: list[Location], *, ended: bool) -> None:
        """A call that cannot be read or written is narrowed down, and then has its attempts in the slow lane."""
        try:
            async with self._guard.counting(self._intake.inherited & {location.session_id for location in batch}):
                await self._builder.build(batch, ended=ended)
        except Exception:
            await self._writer.save_state()  # raises if the fault is the store's
            if len(batch) == 1:
                self._slow_lane.add(batch[0].session_id)
            else:
                await self._build_or_isolate(batch[: len(batch) // 2], ended=ended)
                await self._build_or_isolate(batch[len(batch) // 2 :], ended=ended)
