"""Takes jobs from the queue to the judge, and stores what comes back."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

import structlog

from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.judging import attempt_results
from aftercall.analyzer.judging.attempt_results import Outcome, Questions
from aftercall.analyzer.judging.gate import Gate, Paused
from aftercall.analyzer.loops import GRACE_SECONDS, Wakeup, forever, retry_forever
from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine.group_commit import GroupCommit
from aftercall.clickhouse.features import monitors
from aftercall.clickhouse.work import jobs
from aftercall.judge.errors import BadAnswer, JudgeError
from aftercall.schema import metrics
from aftercall.schema.jobs import MAX_ATTEMPTS, Job
from aftercall.schema.monitors import Monitor
from aftercall.schema.session import Session
from aftercall.schema.settings import Settings
from aftercall.schema.times import now

log = structlog.get_logger()

_BATCH_JOBS = 500


class Dispatcher:
    def __init__(self, writer: CallWriter, gate: Gate, settings: Settings, wakeup: Wakeup) -> None:
        self._writer = writer
        self._db = writer.db
        self._gate = gate
        self._wakeup = wakeup
        self._sweep_seconds = settings.sweep_seconds
        # Some live jobs are claimed ahead, so that a free slot does not wait for the store.
        self._most_claimed = settings.judge_concurrency * 3 // 2 + 1
        # Backfills and retries leave a quarter of the slots to calls that have just ended.
        self._most_background = max(1, settings.judge_concurrency * 3 // 4)
        self._asking: dict[asyncio.Task[None], bool] = {}
        """Each request under way, and whether it is background work."""
        self._busy: set[str] = set()
        self._settlements: GroupCommit[Outcome, None] = GroupCommit(self._settle_batch, batch_size=_BATCH_JOBS)

    async def run(self) -> None:
        await forever("Judging", self._step_and_sleep)

    async def drain(self) -> None:
        """Requests get a moment to finish. The rest are dropped, and their attempts given back."""
        if self._asking:
            _, late = await asyncio.wait(self._asking, timeout=GRACE_SECONDS)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        await self._settlements.drain()

    async def abandon(self) -> None:
        """Leaves nothing running. The next leader asks again for whatever was not stored."""
        for task in self._asking:
            task.cancel()
        await asyncio.gather(*self._asking, return_exceptions=True)
        self._settlements.cancel()

    async def _step_and_sleep(self) -> None:
        await self._publish_pause()
        busy = set(self._busy)
        waiting, retry_at = await jobs.overview(self._db, busy)
        due = []
        if jobs.Lane.RULES in waiting and len(busy) < _BATCH_JOBS:
            due += await self._take(jobs.Lane.RULES, busy, _BATCH_JOBS)
        background = []
        if not self._gate.paused_reason:
            # Background work keeps one slot, so that live calls cannot starve it.
            running = sum(self._asking.values())
            reserved = jobs.Lane.BACKGROUND in waiting and not running
            room = self._most_claimed - len(self._asking)
            if jobs.Lane.LIVE in waiting:
                due += (live := await self._take(jobs.Lane.LIVE, busy, room - reserved))
                room -= len(live)
            if jobs.Lane.BACKGROUND in waiting:
                background = await self._take(jobs.Lane.BACKGROUND, busy, min(room, self._most_background - running))
        if due or background:
            await self._start(due + background, {job.session_id for job in background})
        waits = [(retry_at - now()).total_seconds()] if retry_at else []
        await self._wakeup.sleep(min([*waits, self._gate.seconds_held or self._sweep_seconds]))

    async def _publish_pause(self) -> None:
        reason = self._gate.paused_reason
        if reason != self._writer.state.paused_reason:
            await self._writer.save_state(paused_reason=reason)
            log.info(f"Judging is paused. {reason}" if reason else "Judging has resumed.")
        metrics.JUDGING_PAUSED.set(bool(reason))

    async def _take(self, lane: jobs.Lane, busy: set[str], limit: int) -> list[Job]:
        taken = await jobs.due(self._db, lane, busy, limit) if limit > 0 else []
        busy.update(job.session_id for job in taken)
        return taken

    async def _start(self, due: list[Job], background: set[str]) -> None:
        calls = await sessions.load(self._db, [job.session_id for job in due if job.needs_model])
        known = await monitors.current(self._db)
        claimed, moot = [], []
        for job in due:
            session = calls.get(job.session_id)
            if session and session.judge_error and not session.given_up_at:
                # Two jobs for a call share its attempts.
                job = replace(job, attempts=max(job.attempts, session.attempts))
            if not (session and (questions := attempt_results.questions(job, session, known))):
                moot.append(Outcome(job))
            elif job.attempts >= MAX_ATTEMPTS:
                moot.append(Outcome(job, session, error=BadAnswer("The analyzer stopped during the last attempt.")))
            else:
                claimed.append((replace(job, attempts=job.attempts + 1), session, questions))
        # The attempt is on disk before the request, so that no crash can make a call cost more than its attempts.
        await self._writer.save_jobs([job for job, _, _ in claimed])
        self._busy.update(job.session_id for job in due)
        for outcome in moot:
            self._settlements.submit(outcome)
        for job, session, questions in claimed:
            task = asyncio.create_task(self._ask(job, session, questions))
            self._asking[task] = job.session_id in background
            task.add_done_callback(self._free_slot)

    async def _ask(self, job: Job, session: Session, questions: Questions) -> None:
        outcome = Outcome(job, session)
        try:
            asked = [one.check if isinstance(one, Monitor) else one for one in questions]
            outcome.verdicts = (await self._gate.judge(session, asked, outcome.spent)).verdicts(questions)
        except JudgeError as error:
            outcome.error = error
        except asyncio.CancelledError:
            outcome.error = Paused("The analyzer is stopping.")
            raise
        except Exception as error:
            log.error("judging a call failed unexpectedly", session=session.id, error=type(error).__name__)
            outcome.error = JudgeError(f"Judging failed unexpectedly ({type(error).__name__}).")
        finally:
            metrics.JUDGEMENTS.labels(type(outcome.error).__name__ if outcome.error else "Judged").inc()
            self._settlements.submit(outcome)

    def _free_slot(self, task: asyncio.Task[None]) -> None:
        del self._asking[task]
        self._wakeup.wake()

    async def _settle_batch(self, outcomes: list[Outcome]) -> list[None]:
        """These verdicts are paid for, so they are kept until the store takes them."""
        known = await retry_forever("Reading monitors", lambda: monitors.current(self._db))
        await retry_forever("Storing verdicts", lambda: self._store(outcomes, known))
        self._busy.difference_update(outcome.job.session_id for outcome in outcomes)
        self._wakeup.wake()
        return [None] * len(outcomes)

    async def _store(self, outcomes: list[Outcome], known: Mapping[str, Monitor]) -> None:
        await self._gate.record_spending()
        async with self._writer.changing([outcome.job.session_id for outcome in outcomes]) as change:
            for outcome in outcomes:
                stored = change.sessions.get(outcome.job.session_id)
                session, job = attempt_results.settle(outcome, stored, known, self._sweep_seconds)
                change.jobs.append(job)
                if session:
                    change.sessions[session.id] = session
