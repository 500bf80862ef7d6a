"""Stores what came of each attempt: on the call, on its job, and in its run's results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.judging.attempt_results import Attempt, settle
from aftercall.analyzer.loops import isolate_failures, retry_forever
from aftercall.clickhouse.engine.database import cause_of
from aftercall.clickhouse.engine.row_versions import BELOW_EVERY_LEADER
from aftercall.clickhouse.features import monitors
from aftercall.clickhouse.work import run_results
from aftercall.clickhouse.work.run_results import JobResult
from aftercall.judge.errors import NotStored
from aftercall.schema.features.jobs import Ending
from aftercall.schema.features.monitors import Monitor


def not_stored(attempt: Attempt, error: Exception) -> Attempt:
    return replace(attempt, verdicts=[], error=NotStored(f"The result could not be stored ({cause_of(error)})."))


class AttemptWriter:
    def __init__(self, writer: CallWriter, sweep_seconds: float) -> None:
        self._writer = writer
        self._sweep_seconds = sweep_seconds

    async def store(self, attempts: Sequence[Attempt]) -> None:
        """Verdicts are paid for, so they are kept through any outage. One that can never be stored fails its call."""
        known = await retry_forever("Reading monitors", lambda: monitors.current(self._writer.db))
        refused = await isolate_failures("Storing verdicts", attempts, lambda batch: self._settle(batch, known))
        failures = [not_stored(attempt, error) for attempt, error in refused]
        refused = await isolate_failures("Failing calls", failures, lambda batch: self._settle(batch, known))
        # These calls cannot be rewritten at all. They stay as they are, and can be queued again.
        await isolate_failures("Ending jobs", [attempt for attempt, _ in refused], self._end_jobs)

    async def _settle(self, attempts: Sequence[Attempt], known: Mapping[str, Monitor]) -> None:
        async with self._writer.changing([attempt.job.session_id for attempt in attempts]) as change:
            ended = []
            for attempt in attempts:
                settled = settle(attempt, change.sessions.get(attempt.job.session_id), known, self._sweep_seconds)
                change.jobs.append(settled.job)
                if settled.session:
                    change.sessions[settled.session.id] = settled.session
                if settled.job.done:
                    ended.append((attempt, settled.ending))
            await self._record(ended)

    async def _end_jobs(self, attempts: Sequence[Attempt]) -> None:
        await self._record([(attempt, Ending.INTERNAL_ERROR) for attempt in attempts])
        await self._writer.save_jobs([replace(attempt.job, done=True) for attempt in attempts])

    async def _record(self, ended: Sequence[tuple[Attempt, Ending]]) -> None:
        """Goes before the jobs are marked done, so that a crash can repeat a result but never lose one."""
        version = self._writer.next_version()
        results = (
            # A job that is repeated finds nothing to ask, and must not hide the cause that it recorded the first time.
            JobResult(job.run_id, job.ticket, ending, version if one.asked_about or one.error else BELOW_EVERY_LEADER)
            for one, ending in ended
            if (job := one.job).ticket
        )
        await run_results.record(self._writer.db, results)
