"""Takes jobs from the queue to the judge, and stores what comes back."""

import asyncio
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

import structlog

from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.judging import attempt_results
from aftercall.analyzer.judging.attempt_results import Attempt, Questions
from aftercall.analyzer.judging.attempt_writer import AttemptWriter, not_stored
from aftercall.analyzer.judging.gate import Gate, unexpected
from aftercall.analyzer.loops import GRACE_SECONDS, Wakeup, forever, isolate_failures
from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine.group_commit import GroupCommit
from aftercall.clickhouse.features import monitors
from aftercall.clickhouse.work import jobs
from aftercall.judge.errors import JudgeError, Paused
from aftercall.schema import metrics
from aftercall.schema.features.jobs import Job
from aftercall.schema.features.monitors import Monitor
from aftercall.schema.settings import Settings
from aftercall.schema.times import now

log = structlog.get_logger()

_BATCH_JOBS = 500
# Only so many past turns are remembered. A queue that drops out has waited longest, and goes first either way.
_QUEUES_REMEMBERED = 1_000
# A step costs much the same for one job as for many. So a free slot waits for others, by a share of its request's time.
_IDLE_SHARE, _LONGEST_IDLE_SECONDS = 0.15, 0.3
_QUICK_REQUEST_SECONDS = 0.5
# The same goes for storing. Nobody is watching for a verdict that has queued this long, so it waits for others.
_LONG_IN_QUEUE, _LONGEST_UNSTORED_SECONDS = timedelta(seconds=5), 0.5


@dataclass(frozen=True, slots=True)
class _Request:
    queue: str
    background: bool


class Dispatcher:
    def __init__(self, writer: CallWriter, gate: Gate, settings: Settings, wakeup: Wakeup) -> None:
        self._writer = writer
        self._db = writer.db
        self._gate = gate
        self._wakeup = wakeup
        self._sweep_seconds = settings.sweep_seconds
        # Some live jobs are claimed ahead, so that a free slot does not wait for the store.
        self._most_claimed = settings.judge_concurrency * 3 // 2 + 1
        self._enough_claimed = settings.judge_concurrency * 5 // 4 + 1
        # A quiet agent's live call is claimed even when another agent's burst has used up those claims.
        self._spare_claims = settings.judge_concurrency // 4
        # Backfills and retries leave a quarter of the slots to calls that have just ended.
        self._most_background = max(1, settings.judge_concurrency * 3 // 4)
        self._asking: dict[asyncio.Task[None], _Request] = {}
        self._served: list[str] = []
        """The queues that have had a turn, the latest last."""
        self._attempt_writer = AttemptWriter(writer, settings.sweep_seconds)
        self._busy: set[str] = set()
        self._settlements: GroupCommit[Attempt, None] = GroupCommit(self._settle_batch, batch_size=_BATCH_JOBS)
        self._awaited_verdict = Wakeup(_LONGEST_UNSTORED_SECONDS)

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
            running = sum(request.background for request in self._asking.values())
            reserved = jobs.Lane.BACKGROUND in waiting and not running
            room = self._most_claimed - len(self._asking)
            if jobs.Lane.LIVE in waiting:
                due += (live := await self._take(jobs.Lane.LIVE, busy, room - reserved, self._spare_claims))
                room = max(room - len(live), reserved)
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
            if reason:
                log.warning(f"Judging is paused. {reason}")
            else:
                log.info("Judging has resumed.")
        metrics.JUDGING_PAUSED.set(bool(reason))

    async def _take(self, lane: jobs.Lane, busy: set[str], limit: int, spare: int = 0) -> list[Job]:
        """Up to `spare` jobs may pass the limit, each from a queue that has fewer than that many requests out."""
        if limit + spare <= 0:
            return []
        asking = [request.queue for request in self._asking.values()]
        taken: list[Job] = []
        for job in await jobs.due(self._db, lane, busy, limit + spare, asking=asking, served=self._served):
            if len(taken) < limit or asking.count(jobs.queue_of(job)) < spare:
                taken.append(job)
                asking.append(jobs.queue_of(job))
        busy.update(job.session_id for job in taken)
        latest_first = dict.fromkeys(reversed([*self._served, *map(jobs.queue_of, taken)]))
        self._served = [*latest_first][:_QUEUES_REMEMBERED][::-1]
        return taken

    async def _start(self, due: list[Job], background: set[str]) -> None:
        known = await monitors.current(self._db)
        claims: list[tuple[Attempt, Questions]] = []

        async def claim(batch: Sequence[Job]) -> None:
            calls = await sessions.load(self._db, [job.session_id for job in batch if job.needs_model])
            made = [attempt_results.claim(_with_ticket(job), calls.get(job.session_id), known) for job in batch]
            # The attempt is on disk before the request, so that no crash can make a call cost more than its attempts.
            # So is the ticket, so that no crash can make a run count a call twice.
            await self._writer.save_jobs([attempt.job for attempt, asked in made if asked or attempt.job.ticket])
            claims.extend(made)

        for job, error in await isolate_failures("Claiming calls to judge", due, claim):
            claims.append((not_stored(Attempt(_with_ticket(job)), error), []))
        self._busy.update(job.session_id for job in due)
        for attempt, questions in claims:
            if questions:
                task = asyncio.create_task(self._ask(attempt, questions))
                self._asking[task] = _Request(jobs.queue_of(attempt.job), attempt.job.session_id in background)
                task.add_done_callback(partial(self._free_slot, attempt))
            else:
                self._settle(attempt)

    async def _ask(self, attempt: Attempt, questions: Questions) -> None:
        assert attempt.asked_about
        try:
            asked = [one.check if isinstance(one, Monitor) else one for one in questions]
            judged = await self._gate.judge(attempt.asked_about, asked, attempt.spent, jobs.queue_of(attempt.job))
            attempt.verdicts = judged.verdicts(questions)
        except JudgeError as error:
            attempt.error = error
        except asyncio.CancelledError:
            attempt.error = Paused("The analyzer is stopping.")
            raise
        except Exception as error:
            attempt.error = unexpected(error)
        finally:
            metrics.JUDGEMENTS.labels(type(attempt.error).__name__ if attempt.error else "Judged").inc()
            self._settle(attempt)

    def _free_slot(self, attempt: Attempt, task: asyncio.Task[None]) -> None:
        del self._asking[task]
        self._step_within(_idle_seconds(attempt))

    def _step_within(self, seconds: float) -> None:
        """While enough jobs are claimed ahead, the end of a later request will call for the step."""
        if not seconds or len(self._asking) <= self._enough_claimed:
            self._wakeup.wake_within(seconds)

    def _settle(self, attempt: Attempt) -> None:
        self._settlements.submit(attempt)
        if not _can_wait(attempt):
            self._awaited_verdict.wake()

    async def _settle_batch(self, attempts: list[Attempt]) -> list[None]:
        await self._gate.record_spending()
        await self._attempt_writer.store(attempts)
        self._busy.difference_update(attempt.job.session_id for attempt in attempts)
        # An answered request called for a step when it freed its slot. Its call seldom has another job.
        self._step_within(_LONGEST_IDLE_SECONDS * all(attempt.verdicts for attempt in attempts))
        if any(map(_can_wait, attempts)):
            await self._awaited_verdict.sleep()
        return [None] * len(attempts)


def _idle_seconds(attempt: Attempt) -> float:
    """Quick requests end while a step is under way, and so share the next one without waiting."""
    seconds = sum(usage.seconds for usage in attempt.spent)
    return min(_IDLE_SHARE * seconds, _LONGEST_IDLE_SECONDS) if seconds > _QUICK_REQUEST_SECONDS else 0


def _can_wait(attempt: Attempt) -> bool:
    return _idle_seconds(attempt) > 0 and now() - attempt.job.queued_at > _LONG_IN_QUEUE


def _with_ticket(job: Job) -> Job:
    return replace(job, ticket=uuid.uuid4().hex) if job.is_in_a_run and not job.ticket else job
