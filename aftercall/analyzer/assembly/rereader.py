"""Rebuilds stored calls from their pieces, so that those which an earlier release misread are mended."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from more_itertools import chunked

from aftercall.analyzer.assembly import merge
from aftercall.analyzer.assembly.merge import Rebuilt
from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.loops import Wakeup, forever, isolate_failures
from aftercall.clickhouse.calls import agent_goals, export
from aftercall.clickhouse.features import monitors
from aftercall.clickhouse.telemetry import evidence, expiry, pieces
from aftercall.clickhouse.telemetry.evidence import BATCH_BYTES, Location
from aftercall.clickhouse.telemetry.limits import LARGE_CALL_BYTES
from aftercall.clickhouse.work import rereads
from aftercall.clickhouse.work.rereads import Reread
from aftercall.frameworks import rebuild
from aftercall.judge import prompt
from aftercall.schema.calls.evidence import Evidence
from aftercall.schema.calls.session import Session
from aftercall.schema.features.jobs import HISTORY_RUN, Job, RunStatus
from aftercall.schema.features.monitors import Monitor
from aftercall.schema.times import now
from aftercall.service.features.costs import tokens_in

Counts = Counter[str]
"""By the name of a field of `Reread`."""

_BATCH_CALLS = 200
# It rests twice as long as it has worked, which leaves most of the leader's time to live calls.
_REST_FACTOR = 2
_BUSY_POLL_SECONDS = 0.5


class Rereader:
    def __init__(
        self, writer: CallWriter, wakeup: Wakeup, *, is_busy: Callable[[], bool], on_queued: Callable[[], None]
    ) -> None:
        self._writer = writer
        self._db = writer.db
        self._wakeup = wakeup
        self._is_busy = is_busy
        self._on_queued = on_queued

    async def run(self) -> None:
        await forever("Reading stored calls again", self._step)

    async def _step(self) -> None:
        for reread in await rereads.running(self._db):
            await self._work_through(_from_the_start(reread))
        await self._wakeup.sleep()

    async def _work_through(self, reread: Reread) -> None:
        async for page in export.pages(self._db, reread.calls):
            for batch in chunked(page, _BATCH_CALLS):
                while self._is_busy():  # noqa: ASYNC110
                    await asyncio.sleep(_BUSY_POLL_SECONDS)
                if reread.id not in (each.id for each in await rereads.running(self._db)):
                    return
                began = time.monotonic()
                counts = await self._read(batch, is_preview=reread.is_preview)
                reread = replace(reread, **{name: getattr(reread, name) + more for name, more in counts.items()})
                await rereads.save(self._db, reread, self._writer.next_version())
                await asyncio.sleep(_REST_FACTOR * (time.monotonic() - began))
        finished = replace(reread, status=RunStatus.FINISHED, total_calls=reread.finished_calls)
        await rereads.save(self._db, finished, self._writer.next_version())

    async def _read(self, calls: list[Session], *, is_preview: bool) -> Counts:
        stored = {call.id: call for call in calls}
        files = await pieces.summaries(self._db, stored)
        large = {id for id, file in files.items() if file.size > _most_bytes(stored[id])}
        located = await evidence.locate(self._db, stored.keys() - large) if stored.keys() - large else []
        ordinary = [location for location in located if location.size <= _most_bytes(stored[location.session_id])]
        counts = Counts(finished_calls=len(calls), expired_calls=len(calls) - len(large) - len(located))
        counts["skipped_calls"] = len(large) + len(located) - len(ordinary)

        async def mend(batch: Sequence[Location]) -> None:
            counts.update(await self._mend(list(batch), stored, is_preview=is_preview))

        for batch in evidence.batches(ordinary):
            failed = await isolate_failures("Reading a stored call again", batch, mend)
            counts["skipped_calls"] += len(failed)
        return counts

    async def _mend(self, batch: list[Location], stored: Mapping[str, Session], *, is_preview: bool) -> Counts:
        gathered = await evidence.gather(self._db, batch)
        # This is asked after the read, since retention may have dropped a day meanwhile.
        expired = await expiry.outliving_their_pieces(self._db, {c.session_id: c.first_received_at for c in batch})
        whole = [call for call in gathered if call.session_id not in expired and _is_whole(call, stored)]
        rebuilt = await asyncio.to_thread(lambda: [Rebuilt(rebuild(c), stored[c.session_id].pieces) for c in whole])
        goals = await agent_goals.load(self._db, {call.conversation.agent_id for call in rebuilt})
        known = await monitors.current(self._db)

        def merged(call: Rebuilt) -> Session:
            own_goals = goals.get(call.conversation.agent_id, ())
            earlier = stored[call.conversation.id]
            return merge.as_ended(call, earlier, end_marked=False, agent_goals=own_goals, monitors=known)

        changed = await asyncio.to_thread(lambda: [call for call in map(merged, rebuilt) if call != stored[call.id]])
        kept = changed if is_preview else await self._store(changed, stored)
        counts = await asyncio.to_thread(
            lambda: sum((_effect(call, stored[call.id], known) for call in kept), Counts())
        )
        return counts + Counts(expired_calls=len(gathered) - len(whole), skipped_calls=len(changed) - len(kept))

    async def _store(self, calls: list[Session], read_as: Mapping[str, Session]) -> list[Session]:
        """Leaves out a call that a new piece, a verdict or an erasure has changed since it was read."""
        async with self._writer.changing([call.id for call in calls]) as change:
            kept = [call for call in calls if change.sessions.get(call.id) == read_as[call.id]]
            change.sessions.update((call.id, call) for call in kept)
            if self._writer.state.judge_model:
                change.jobs += [_job(call) for call in kept if merge.asks_anew(call, read_as[call.id])]
        if change.jobs:
            self._on_queued()
        return kept


def _from_the_start(reread: Reread) -> Reread:
    """A new leader starts over. The calls that the last one mended will not change twice, so their counts stay."""
    reread = replace(reread, finished_calls=0, expired_calls=0, skipped_calls=0)
    if not reread.is_preview:
        return reread
    return replace(
        reread, changed_calls=0, new_transcripts=0, withheld_calls=0, model_requests=0, questions=0, input_tokens=0
    )


def _most_bytes(call: Session) -> int:
    """No crash guard watches this loop, so it keeps to one batch's size, and to less for a call that once failed."""
    return LARGE_CALL_BYTES if call.fault else BATCH_BYTES


def _is_whole(call: Evidence, stored: Mapping[str, Session]) -> bool:
    """Whether every piece that the call was made from is still there."""
    return call.piece_count >= max(1, stored[call.session_id].pieces)


def _effect(call: Session, stored: Session, known: Mapping[str, Monitor]) -> Counts:
    counts = Counts(
        changed_calls=1,
        new_transcripts=int(call.digest != stored.digest),
        withheld_calls=int(stored.judgeable and not call.judgeable),
    )
    if merge.asks_anew(call, stored):
        questions: list[prompt.Question] = [
            *call.unjudged_goals,
            *(known[id].check for id in call.unjudged_monitor_ids),
        ]
        tokens = tokens_in(prompt.build(call.turns, prompt.keyed(questions)))
        counts.update(model_requests=1, questions=len(questions), input_tokens=tokens)
    return counts


def _job(call: Session) -> Job:
    """Even a call that ended a moment ago is judged behind live calls."""
    return Job(
        run_id=HISTORY_RUN, session_id=call.id, agent_id=call.agent_id, started_at=call.started_at, queued_at=now()
    )
