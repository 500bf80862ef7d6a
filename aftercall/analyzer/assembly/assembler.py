"""Turns the pieces of each call into one stored call: listed while it is open, and final once it has ended."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

import structlog

from aftercall.analyzer.assembly import merge
from aftercall.analyzer.assembly.intake import CHECKPOINT_SECONDS, Intake
from aftercall.analyzer.assembly.merge import Rebuilt
from aftercall.analyzer.assembly.schedule import Schedule
from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.loops import Wakeup, forever, retry_forever
from aftercall.clickhouse.calls import agent_goals
from aftercall.clickhouse.features import monitors
from aftercall.clickhouse.telemetry import evidence, expiry
from aftercall.clickhouse.telemetry.evidence import Location
from aftercall.clickhouse.work import lease
from aftercall.frameworks import rebuild
from aftercall.schema import metrics
from aftercall.schema.conversation import Conversation
from aftercall.schema.errors import TooLarge
from aftercall.schema.evidence import Evidence
from aftercall.schema.jobs import HISTORY_RUN, LIVE_RUN, MAX_ATTEMPTS, Job
from aftercall.schema.session import Session
from aftercall.schema.settings import Settings
from aftercall.schema.times import now, to_milliseconds

log = structlog.get_logger()

_BATCH_CALLS = 1_000
_NEW_CALLS_PER_STEP = 5_000
# Showing an open call is a courtesy, so it gets a small share of the work.
_PREVIEWS_PER_STEP = 10
# Each step has a fixed cost in queries. Under load, a pause between steps makes for fewer and larger ones.
_SHORTEST_STEP_SECONDS, _LONGEST_STEP_SECONDS = 0.2, 0.6
_POSTPONE_SECONDS = 2
# A call that ended longer ago than this came by an import, and must not hold up calls that just hung up.
_LIVE_FOR = timedelta(hours=1)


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
        self._writer = writer
        self._db = writer.db
        self._wakeup = wakeup
        self._on_queued = on_queued
        self._schedule = Schedule(settings.idle_seconds)
        self._intake = Intake(writer, self._schedule, on_erased)
        self._strikes: Counter[str] = Counter()

    async def run(self) -> None:
        await retry_forever("Resuming open calls", self._intake.resume)
        await forever("Assembly", self._step_and_sleep)

    async def _step_and_sleep(self) -> None:
        started = time.monotonic()
        try:
            busy = await self._step()
        except Exception:
            self._schedule.restart_quiet_time(time.monotonic())
            raise
        if not busy:
            worked = time.monotonic() - started
            await asyncio.sleep(min(max(5 * worked, _SHORTEST_STEP_SECONDS), _LONGEST_STEP_SECONDS) - worked)
            waits = [self._schedule.seconds_until_work(time.monotonic())]
            waits += [CHECKPOINT_SECONDS] * self._intake.needs_checkpoint
            await self._wakeup.sleep(min((wait for wait in waits if wait is not None), default=None))

    async def _step(self) -> bool:
        """Whether more work is waiting."""
        # Taken before the marks are read, so that a slow step cannot pass for a quiet call.
        heard_until = time.monotonic()
        await self._intake.read()
        await self._withdraw_outranked()
        if self._shared_store and len(self._schedule) and not await lease.alive(self._db, lease.RECEIVERS):
            self._schedule.restart_quiet_time(time.monotonic())
        ended = self._schedule.take_ended(heard_until, _BATCH_CALLS, hung_up_only=self._intake.behind)
        try:
            await self._assemble(ended)
        except Exception:
            self._schedule.postpone(ended, time.monotonic())
            raise
        await self._list_open_calls()
        await self._intake.checkpoint()
        metrics.OPEN_CALLS.set(len(self._schedule))
        return self._intake.behind or len(ended) == _BATCH_CALLS

    async def _withdraw_outranked(self) -> None:
        if ids := self._intake.outranked:
            surviving = {location.session_id for location in await evidence.locate(self._db, ids)}
            await self._withdraw(ids - surviving)
            for id in surviving:
                self._intake.touch(id)
            ids.clear()

    async def _withdraw(self, ids: set[str]) -> None:
        async with self._writer.changing(ids) as change:
            change.sessions.clear()
        for id in ids:
            self._intake.close(id)

    async def _list_open_calls(self) -> None:
        unseen = self._schedule.unseen(_NEW_CALLS_PER_STEP)
        previews = await self._previews(self._schedule.take_previews(time.monotonic(), _PREVIEWS_PER_STEP))
        async with self._writer.changing({*unseen, *previews}) as change:
            stored = dict(change.sessions)
            for id in unseen:
                if id not in stored:
                    change.sessions[id] = merge.as_open(_unread(id))
            # A call that has ended keeps its result until it ends again, so a resend changes no count.
            for id, conversation in previews.items():
                if id not in stored or not stored[id].ended:
                    change.sessions[id] = merge.as_open(conversation)
        for id in unseen:
            self._schedule.recognise(id, stored.get(id))

    async def _previews(self, ids: list[str]) -> dict[str, Conversation]:
        located = await evidence.locate(self._db, ids) if ids else []
        small = [location for location in located if location.size <= evidence.BATCH_BYTES // _PREVIEWS_PER_STEP]
        return {call.conversation.id: call.conversation for call in await self._rebuild(small)} if small else {}

    async def _assemble(self, ids: list[str]) -> None:
        if ids:
            located = await evidence.locate(self._db, ids)
            await self._withdraw(set(ids) - {location.session_id for location in located})
            for id in (final := await expiry.beyond_change(self._db, located)):
                self._intake.close(id)
            for batch in evidence.batches([location for location in located if location.session_id not in final]):
                await self._assemble_or_isolate(batch)

    async def _assemble_or_isolate(self, batch: list[Location]) -> None:
        """A call that cannot be read or written is narrowed down, and fails alone."""
        try:
            await self._publish(await self._rebuild(batch))
        except Exception as error:
            await self._writer.save_state()  # raises if the fault is the store's
            if len(batch) > 1:
                await self._assemble_or_isolate(batch[: len(batch) // 2])
                await self._assemble_or_isolate(batch[len(batch) // 2 :])
                return
            id = batch[0].session_id
            self._strikes[id] += 1
            if self._strikes[id] < MAX_ATTEMPTS:
                self._schedule.postpone([id], time.monotonic() + _POSTPONE_SECONDS)
            else:
                await self._publish([_faulty(evidence.blank(batch[0]), error)])

    async def _rebuild(self, batch: list[Location]) -> list[Rebuilt]:
        try:
            await evidence.refuse_if_too_large(self._db, batch)
        except TooLarge as error:
            return [_faulty(evidence.blank(batch[0]), error)]
        gathered = await evidence.gather(self._db, batch)
        return await asyncio.to_thread(lambda: [*map(_rebuild_one, gathered)])

    async def _publish(self, calls: list[Rebuilt]) -> None:
        ids = [call.conversation.id for call in calls]
        known_monitors = await monitors.current(self._db)
        goals = await agent_goals.load(self._db, {call.conversation.agent_id for call in calls})
        async with self._writer.changing(ids) as change:
            for id, call in zip(ids, calls, strict=True):
                stored = change.sessions.get(id)
                session = change.sessions[id] = merge.as_ended(
                    call,
                    stored,
                    end_marked=self._schedule.end_marked(id),
                    agent_goals=goals.get(call.conversation.agent_id, ()),
                    monitors=known_monitors,
                )
                if self._writer.state.judge_model and merge.asks_anew(session, stored):
                    change.jobs.append(_job(session))
        for id in ids:
            self._intake.close(id)
            self._strikes.pop(id, None)
        metrics.CALLS_ASSEMBLED.inc(len(ids))
        if change.jobs:
            self._on_queued()


def _rebuild_one(call: Evidence) -> Rebuilt:
    try:
        return Rebuilt(rebuild(call), pieces=len(call.spans) + len(call.logs) + len(call.reports))
    except Exception as error:
        return _faulty(call, error)


def _faulty(call: Evidence, error: Exception) -> Rebuilt:
    cause = getattr(error, "cause", type(error).__name__)
    log.error("a call could not be assembled", session=call.session_id, error=cause)
    time = to_milliseconds(call.first_received_at)
    fault = str(error) if isinstance(error, TooLarge) else f"The call could not be assembled from its pieces ({cause})."
    return Rebuilt(replace(_unread(call.session_id), started_at=time, ended_at=time, fault=fault), pieces=0)


def _unread(id: str) -> Conversation:
    """A call of which only the id is known."""
    time = to_milliseconds(now())
    return Conversation(id=id, started_at=time, ended_at=time)


def _job(session: Session) -> Job:
    queued_at = now()
    run_id = LIVE_RUN if queued_at - session.ended_at < _LIVE_FOR else HISTORY_RUN
    return Job(
        run_id=run_id,
        session_id=session.id,
        agent_id=session.agent_id,
        started_at=session.started_at,
        queued_at=queued_at,
    )
