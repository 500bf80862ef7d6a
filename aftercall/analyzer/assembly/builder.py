"""Rebuilds calls from their pieces, and stores them."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from aftercall.analyzer.assembly import continuation, merge
from aftercall.analyzer.assembly.intake import Intake
from aftercall.analyzer.assembly.merge import Rebuilt
from aftercall.analyzer.assembly.schedule import Schedule
from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.loops import log_failure
from aftercall.clickhouse.calls import agent_goals, sessions
from aftercall.clickhouse.engine.database import cause_of, is_permanent
from aftercall.clickhouse.features import monitors
from aftercall.clickhouse.telemetry import evidence, expiry, pieces, senders
from aftercall.clickhouse.telemetry.evidence import Location
from aftercall.clickhouse.work import outcome_queue
from aftercall.frameworks.reading import UNKNOWN_AGENT
from aftercall.schema import metrics
from aftercall.schema.calls.conversation import Conversation
from aftercall.schema.calls.evidence import Evidence
from aftercall.schema.calls.outcomes import SentOutcome
from aftercall.schema.calls.session import Session
from aftercall.schema.features.jobs import HISTORY_RUN, LIVE_RUN, Job
from aftercall.schema.times import now, to_milliseconds

# A call that ended longer ago than this came by an import, and must not hold up calls that just hung up.
_LIVE_FOR = timedelta(hours=1)


class Builder:
    """With `ended`, calls are stored as final and closed. Without, they are only previews of calls that are open."""

    def __init__(
        self, writer: CallWriter, schedule: Schedule, intake: Intake, on_queued: Callable[[list[Job]], None]
    ) -> None:
        self._writer = writer
        self._db = writer.db
        self._schedule = schedule
        self._intake = intake
        self._on_queued = on_queued

    async def build(self, batch: list[Location], *, ended: bool) -> None:
        await self._store(await self._rebuild(batch), ended=ended)

    async def fail(self, id: str, fault: str, *, ended: bool) -> None:
        """Reads none of the call's pieces. It is listed under its agent at its last arrival, where users look."""
        file = (await pieces.summaries(self._db, [id])).get(id)
        if file is None:
            return await self.withdraw({id})
        if earlier := (await expiry.outliving_their_pieces(self._db, {id: file.first_received_at})).get(id):
            call = continuation.as_failed(earlier, fault)
        else:
            stored = (await sessions.load(self._db, [id])).get(id)
            agent_id = (stored and stored.agent_id) or (await senders.find(self._db, [id]))[id] or UNKNOWN_AGENT
            call = replace(_unread(id, file.last_received_at), agent_id=agent_id, fault=fault)
        return await self._store([Rebuilt(call, pieces=0)], ended=ended)

    async def withdraw(self, ids: set[str]) -> None:
        """For ids that turn out to be no call."""
        async with self._writer.changing(ids) as change:
            orphans = [(call.id, outcome) for call in change.sessions.values() for outcome in call.outcomes]
            await outcome_queue.add(self._db, (SentOutcome(id, o.name, o.value, o.at, now()) for id, o in orphans))
            change.sessions.clear()
        for id in ids:
            self._intake.close(id)

    async def list_as_open(self, ids: list[str]) -> None:
        async with self._writer.changing(ids, likely_new=True) as change:
            stored = dict(change.sessions)
            for id in ids:
                if id not in stored and id in self._schedule:
                    change.sessions[id] = merge.as_open(_unread(id, now()), None)
        for id in ids:
            self._schedule.recognise(id, stored.get(id))

    async def _rebuild(self, batch: list[Location]) -> list[Rebuilt]:
        earlier = await expiry.outliving_their_pieces(self._db, {c.session_id: c.first_received_at for c in batch})
        gathered = await evidence.gather(self._db, batch)
        # Retention may have deleted a call since its marks were written. It must not come back as an empty one.
        empty = {call.session_id for call in gathered if not call.piece_count} - earlier.keys()
        deleted = await evidence.without_logs(self._db, [call for call in batch if call.session_id in empty])
        await self.withdraw(deleted)
        calls = [call for call in gathered if call.session_id not in deleted]
        return await asyncio.to_thread(lambda: [_rebuild(earlier.get(call.session_id), call) for call in calls])

    async def _store(self, calls: list[Rebuilt], *, ended: bool) -> None:
        # More pieces cannot mend a fault, so the user need not wait for the call's end to hear of it.
        final = {call.conversation.id: call for call in calls if ended or call.conversation.fault}
        known_monitors = await monitors.current(self._db) if final else {}
        goals = await agent_goals.load(self._db, {c.conversation.agent_id for c in final.values()}) if final else {}
        async with self._writer.changing([call.conversation.id for call in calls], likely_new=ended) as change:
            for call in calls:
                id = call.conversation.id
                if id not in self._schedule:
                    continue  # it was withdrawn meanwhile
                stored = change.sessions.get(id)
                if id not in final:
                    change.sessions[id] = merge.as_open(call.conversation, stored)
                    continue
                session = change.sessions[id] = merge.as_ended(
                    call,
                    stored,
                    end_marked=self._schedule.end_marked(id),
                    agent_goals=goals.get(call.conversation.agent_id, ()),
                    monitors=known_monitors,
                )
                if self._writer.state.judge_model and merge.asks_anew(session, stored):
                    change.jobs.append(_job(session))
        if ended:
            self._intake.finish(final)
            metrics.CALLS_ASSEMBLED.inc(len(final))
        if change.jobs:
            self._on_queued(change.jobs)


def fault_for(error: Exception) -> str:
    """Logs the error, and gives what the call will say of it."""
    log_failure("a call could not be assembled", error)
    return f"The call could not be assembled from its pieces ({cause_of(error)})."


def _rebuild(earlier: Session | None, call: Evidence) -> Rebuilt:
    try:
        conversation = continuation.rebuild_on(earlier, call)
    except Exception as error:
        if not is_permanent(error):
            raise
        known = earlier or _unread(call.session_id, call.first_received_at)
        return Rebuilt(continuation.as_failed(known, fault_for(error)), pieces=0)
    return Rebuilt(conversation, pieces=call.piece_count)


def _unread(id: str, time: datetime) -> Conversation:
    """A call of which only the id is known."""
    return Conversation(id=id, started_at=to_milliseconds(time), ended_at=to_milliseconds(time))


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
