"""Files each outcome in its call, or sets it aside until the call comes."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.loops import Wakeup, forever, isolate_failures
from aftercall.clickhouse.privacy import erasure
from aftercall.clickhouse.work import outcome_queue
from aftercall.clickhouse.work.outcome_queue import Queued
from aftercall.schema.calls.outcomes import latest

# Assembly and judging wait while a batch's calls are rewritten.
_BATCH = 500
# Outcomes often come one to a request, and a batch costs much the same at any size.
_PAUSE_SECONDS = 0.25


async def file_outcomes(writer: CallWriter, wakeup: Wakeup) -> None:
    async def step() -> None:
        batch = await outcome_queue.oldest(writer.db, _BATCH)
        failed = await isolate_failures("Filing outcomes", batch, lambda some: _file(writer, some))
        await outcome_queue.set_aside(writer.db, (outcome for outcome, _ in failed), writer.next_version())
        await outcome_queue.retire(writer.db, batch)
        if len(batch) < _BATCH:
            await asyncio.sleep(_PAUSE_SECONDS)
            await wakeup.sleep()

    await forever("Filing outcomes", step)


async def _file(writer: CallWriter, batch: Sequence[Queued]) -> None:
    ids = {sent.session_id for sent in batch}
    async with writer.changing(ids) as change:
        change.outcomes_only = True
        for sent in batch:
            if call := change.sessions.get(sent.session_id):
                change.sessions[call.id] = replace(call, outcomes=latest([*call.outcomes, sent.outcome]))
        # This happens inside the change, so that a call cannot be created between the check and the write.
        absent = ids - change.sessions.keys()
        absent -= {*await erasure.banned(writer.db, absent)}
        await outcome_queue.set_aside(writer.db, (s for s in batch if s.session_id in absent), writer.next_version())
