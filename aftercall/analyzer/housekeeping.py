"""The store's chores: finishes erasures, applies retention, empties the queues, stores past days."""

import asyncio
import math
import time
from datetime import timedelta

from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.loops import Wakeup, forever
from aftercall.clickhouse.figures import recount
from aftercall.clickhouse.privacy import erasure, mutations, retention
from aftercall.clickhouse.privacy.late_rows import LateRows
from aftercall.clickhouse.telemetry import marks
from aftercall.recordings import Recordings
from aftercall.schema.settings import Settings
from aftercall.schema.times import now

_TIDY_SECONDS = 60
_EXPIRE_SECONDS = 3_600
# Mutations are costly, so resends, and erasures that come close together, share them. A row that just misses one scrub
# and is found by the next must still leave the disk within the ten minutes that the manual promises.
_LONGEST_SCRUB_GAP_SECONDS = 180
_SWEEPS_PER_SCRUB = 6


class Housekeeper:
    def __init__(self, writer: CallWriter, settings: Settings, wakeup: Wakeup) -> None:
        self._writer = writer
        self._db = writer.db
        self._settings = settings
        self._wakeup = wakeup
        self._recordings = Recordings(settings)
        self._late_rows = LateRows(self._db)
        self._hidden: set[str] = set()
        self._scrub_seconds = min(_SWEEPS_PER_SCRUB * settings.sweep_seconds, _LONGEST_SCRUB_GAP_SECONDS)
        self._last_scrubbed = self._last_finished = -math.inf
        self._counting = asyncio.Lock()
        self._rewriting = asyncio.Lock()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(forever("Erasing", self._erase))
            tasks.create_task(forever("Tidying the queues", self._tidy))
            if self._settings.telemetry_retention_days or self._settings.call_retention_days:
                tasks.create_task(forever("Applying retention", self._expire))

    async def _erase(self) -> None:
        waiting = await erasure.request_times(self._db)
        await self._hide(waiting)
        if time.monotonic() >= (self._last_finished if waiting else self._last_scrubbed) + self._scrub_seconds:
            await self._scrub()
        await self._wakeup.sleep()

    async def _hide(self, times: set[str]) -> None:
        """The API has done this once already. Doing it again catches a resent recording, and a call in flight."""
        ids = await erasure.requested_calls(self._db, times - self._hidden)
        await self._recordings.delete(ids)
        async with self._writer.changing(ids) as change:
            change.sessions.clear()
        self._hidden = times

    async def _scrub(self) -> None:
        """It also runs with no request waiting, for late rows and for what a crash or retention left."""
        await self._late_rows.queue_for_erasure()
        if waiting := await erasure.request_times(self._db):
            await self._hide(waiting)
            async with self._counting:
                await erasure.finish(self._db, waiting)
            await self._count_days()
            await marks.forget_finished(self._db)
        await self._rewrite_files()
        self._last_scrubbed = time.monotonic()
        if waiting:
            self._last_finished = self._last_scrubbed

    async def _rewrite_files(self) -> None:
        async with self._rewriting:
            await mutations.rewrite_files(self._db)

    async def _tidy(self) -> None:
        await marks.forget_finished(self._db)
        async with self._counting:
            await recount.drop_outdated(self._db, self._writer.next_version)
        # New hours are added only here, so that the counts which they replace last until the next round.
        await self._count_days(with_new_hours=True)
        await asyncio.sleep(_TIDY_SECONDS)

    async def _count_days(self, *, with_new_hours: bool = False) -> None:
        async with self._counting:
            work = await self._writer.plan_recount(with_new_hours=with_new_hours)
            await recount.refresh(self._db, work, self._writer.next_version)

    async def _expire(self) -> None:
        for_calls, for_telemetry = self._settings.call_retention_days, self._settings.telemetry_retention_days
        # A call's words must not outlive it in its spans.
        cutoff = now() - timedelta(days=min(filter(None, (for_calls, for_telemetry))))
        try:
            await self._recordings.delete_older_than(cutoff)
        finally:
            await retention.expire_telemetry(self._db, cutoff.date())
        if for_calls:
            oldest = now() - timedelta(days=for_calls)
            async with self._counting:
                await retention.expire_calls(self._db, oldest)
            await self._count_days()
        await self._rewrite_files()
        await asyncio.sleep(_EXPIRE_SECONDS)
