"""The store's chores: finishes erasures, applies retention, empties the queues, stores past days."""

import asyncio
import time
from datetime import timedelta

from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.loops import Wakeup, forever
from aftercall.clickhouse.calls import days
from aftercall.clickhouse.privacy import erasure, retention
from aftercall.clickhouse.privacy.erasure import Erasure
from aftercall.clickhouse.telemetry import marks
from aftercall.recordings import Recordings
from aftercall.schema.settings import Settings
from aftercall.schema.times import now

_TIDY_SECONDS = 60
_EXPIRE_SECONDS = 3_600
# Rewriting files is costly, so erasures that come close together share one rewrite.
_SCRUB_SECONDS = 600


class Housekeeper:
    def __init__(self, writer: CallWriter, settings: Settings, wakeup: Wakeup) -> None:
        self._writer = writer
        self._db = writer.db
        self._settings = settings
        self._wakeup = wakeup
        self._recordings = Recordings(settings)
        self._purged: set[Erasure] = set()
        self._next_scrub = 0.0
        self._counting = asyncio.Lock()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(forever("Erasing", self._erase))
            tasks.create_task(forever("Tidying the queues", self._tidy))
            if self._settings.telemetry_retention_days or self._settings.call_retention_days:
                tasks.create_task(forever("Applying retention", self._expire))

    async def _erase(self) -> None:
        """The API has done this once already. Doing it again catches a resend, and what was in flight."""
        waiting = await erasure.waiting(self._db)
        if fresh := [request for request in waiting if request not in self._purged]:
            ids = {request.call_id for request in fresh if not request.trace_id}
            async with self._writer.changing(ids) as change:
                change.sessions.clear()
            await self._recordings.delete(ids)
            await erasure.purge(self._db, fresh)
            self._purged.update(fresh)
        if waiting and time.monotonic() >= self._next_scrub:
            await self._count_days()
            await erasure.scrub(self._db, waiting)
            self._purged.clear()
            self._next_scrub = time.monotonic() + _SCRUB_SECONDS
        await self._wakeup.sleep()

    async def _tidy(self) -> None:
        await marks.forget_finished(self._db)
        await self._count_days()
        await asyncio.sleep(_TIDY_SECONDS)

    async def _count_days(self) -> None:
        async with self._counting:
            await days.refresh(self._db, await self._writer.plan_recount(), self._writer.next_version)

    async def _expire(self) -> None:
        for_calls, for_telemetry = self._settings.call_retention_days, self._settings.telemetry_retention_days
        # A call's words must not outlive it in its spans.
        cutoff = now() - timedelta(days=min(filter(None, (for_calls, for_telemetry))))
        await retention.expire_telemetry(self._db, cutoff.date())
        await self._recordings.delete_older_than(cutoff)
        if for_calls:
            oldest = now() - timedelta(days=for_calls)
            async with self._counting:
                await retention.expire_calls(self._db, oldest)
            await self._count_days()
        await asyncio.sleep(_EXPIRE_SECONDS)
