"""The leader's writes. It alone changes a call, one change at a time, under a version that carries its term."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine import row_versions
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.figures import recount
from aftercall.clickhouse.privacy import erasure
from aftercall.clickhouse.work import jobs, judging, outcome_queue
from aftercall.clickhouse.work.judging import AnalyzerState
from aftercall.schema.calls.session import Session
from aftercall.schema.features.jobs import Job


@dataclass(slots=True)
class Change:
    """Edit `sessions` in place: add, replace or remove."""

    sessions: dict[str, Session]
    jobs: list[Job] = field(default_factory=list)
    outcomes_only: bool = False
    """Nothing else of a call changes, so its day's other totals are not recounted."""


class CallWriter:
    def __init__(self, db: Database, state: AnalyzerState, on_outcomes: Callable[[], None] = lambda: None) -> None:
        self._on_outcomes = on_outcomes
        self.db = db
        self.state = state
        self._versions = row_versions.of_term(state.term)
        self._lock = asyncio.Lock()
        self._counted_until: datetime | None = None

    def next_version(self) -> int:
        return next(self._versions)

    @asynccontextmanager
    async def changing(self, session_ids: Collection[str], *, likely_new: bool = False) -> AsyncIterator[Change]:
        """For calls that are `likely_new`, the keys are asked first, which takes a fifth of the time of a load."""
        if not session_ids:
            yield Change({})
            return
        async with self._lock:
            stored = [key.id for key in await sessions.keys_of(self.db, session_ids)] if likely_new else session_ids
            rows = await sessions.load_all(self.db, stored)
            before = {session.id: session for session in rows}
            change = Change(dict(before))
            yield change
            for id in await erasure.banned(self.db, change.sessions):
                del change.sessions[id]
            doubled = {row.id for row in rows if row is not before[row.id]}
            changed = {id for id in {*before, *change.sessions} if before.get(id) != change.sessions.get(id)} | doubled
            if await outcome_queue.take_back(self.db, change.sessions.keys() - before.keys(), self.next_version()):
                self._on_outcomes()
            # A crash may leave a job with nothing to do, but never a pending call with no job.
            await self.save_jobs([job for job in change.jobs if not job.done])
            await sessions.save(
                self.db,
                [session for id, session in change.sessions.items() if id in changed],
                [row for row in rows if row.id in changed],
                self.next_version(),
                self._counted_until,
                outcomes_only=change.outcomes_only and not doubled,
            )
            await self.save_jobs([job for job in change.jobs if job.done])

    async def plan_recount(self, *, with_new_hours: bool) -> recount.Recount:
        """Between two writes, so that each write is either seen by the count or noted for the next one."""
        async with self._lock:
            work = await recount.plan(self.db, with_new_hours=with_new_hours)
            self._counted_until = work.until
        return work

    async def save_jobs(self, changed: list[Job]) -> None:
        await jobs.save(self.db, changed, self.next_version())

    async def save_state(self, **changes: Any) -> None:
        await judging.save_state(self.db, replace(self.state, **changes), self.next_version())
        # Another loop may have changed the state during the write.
        self.state = replace(self.state, **changes)
