"""Whether requests may go to the judge now, and if not, why."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from datetime import date

import structlog

from aftercall.analyzer.judging.blame import Blame
from aftercall.analyzer.judging.slots import Slots
from aftercall.analyzer.loops import isolate_failures, log_failure
from aftercall.clickhouse.engine.database import Database, cause_of
from aftercall.clickhouse.engine.group_commit import GroupCommit
from aftercall.clickhouse.privacy import erasure
from aftercall.clickhouse.work import judge_models, judging
from aftercall.clickhouse.work.judging import JudgeRequest
from aftercall.judge import judgement
from aftercall.judge.errors import JudgeError, Paused
from aftercall.judge.judgement import Judgement
from aftercall.judge.prompt import Question
from aftercall.judge.provider import ModelText, Prompt, Provider, Usage
from aftercall.schema import metrics
from aftercall.schema.calls.session import Session
from aftercall.schema.errors import Unavailable
from aftercall.schema.settings import Settings
from aftercall.schema.times import now

log = structlog.get_logger()

NO_KEY = "OPENAI_API_KEY is not set. Goals and model monitors wait for it."
TURNED_OFF = "GOAL_ANALYZER is off."
DEPOSED = "This process no longer leads."


class Gate:
    """Every request passes here, so that it is counted, and none goes out while judging is paused."""

    def __init__(self, db: Database, settings: Settings, on_change: Callable[[], None]) -> None:
        self._db = db
        self._settings = settings
        self._provider = Provider(settings) if settings.openai_api_key and settings.analyzer == "inline" else None
        self._slots = Slots(settings.judge_concurrency)
        self._erasure_checks = GroupCommit(self._check_erasures, batch_size=settings.judge_concurrency)
        self._blame = Blame(self._probe, settings.sweep_seconds, on_change)
        self._spent: dict[date, int] = {}
        self._unrecorded: list[JudgeRequest] = []
        self._model_names = {settings.judge_model}

    @property
    def paused_reason(self) -> str:
        return self._closed_reason() or self._blame.paused_reason

    @property
    def seconds_held(self) -> float:
        return self._blame.seconds_held

    async def open(self) -> None:
        spent = await judging.spent_today(self._db)
        self._spent = {now().date(): spent.input_tokens + spent.output_tokens}

    async def warn_of_shutdown(self) -> None:
        if self._provider and (day := await self._provider.shutdown_date()):
            log.warning("the provider will retire the judge model", model=self._provider.model, on=day)

    async def judge(
        self, session: Session, questions: Sequence[Question], spent: list[Usage], queue: str = ""
    ) -> Judgement:
        """Raises `JudgeError`. Even then, `spent` gets the usage of each answered request."""
        async with self._request(session.id, [session.id], spent, session.id, len(questions), queue) as provider:
            return await judgement.judge(provider, session.turns, questions, spent.append)

    async def complete(self, name: str, prompt: Prompt, call_ids: Collection[str], spent: list[Usage]) -> ModelText:
        """As `judge`, for a request that draws on several calls. `name` is the same for each try at it."""
        async with self._request(name, call_ids, spent) as provider:
            return await provider.complete(prompt, spent.append)

    async def record_spending(self) -> None:
        """Stores the requests that were counted since the last time, and waits out any outage of the store."""
        requests, self._unrecorded = self._unrecorded, []
        try:
            await isolate_failures("Recording spending", requests, self._record)
        except asyncio.CancelledError:
            self._unrecorded += requests
            raise

    async def close(self) -> None:
        self._blame.close()
        self._erasure_checks.cancel()
        if self._provider:
            await self._provider.close()

    def _closed_reason(self) -> str:
        """Why not even a probe may go out."""
        if not self._db.permitted():
            return DEPOSED
        if not self._provider:
            return TURNED_OFF if self._settings.openai_api_key else NO_KEY
        budget = self._settings.judge_daily_tokens
        if budget and self._spent.get(now().date(), 0) >= budget:
            return f"The daily budget of {budget:,} tokens is spent. Judging resumes at midnight UTC."
        return ""

    @asynccontextmanager
    async def _request(
        self,
        name: str,
        call_ids: Collection[str],
        spent: list[Usage],
        session_id: str = "",
        questions: int = 0,
        queue: str = "",
    ) -> AsyncIterator[Provider]:
        async with self._slots.hold(queue):
            await self._refuse_erased(call_ids)
            if reason := self.paused_reason:
                raise Paused(reason)
            assert self._provider
            succeeded = False
            try:
                try:
                    yield self._provider
                    succeeded = True
                finally:
                    self._count(spent, session_id, questions, succeeded)
            except JudgeError as error:
                raise await self._blame.assign(name, error) from None
            except Exception as error:
                raise await self._blame.assign(name, unexpected(error)) from None
            self._blame.note_success(name)

    async def _refuse_erased(self, call_ids: Collection[str]) -> None:
        """A call can be erased while its request waits for a slot."""
        try:
            is_erased = await self._erasure_checks.submit(call_ids)
        except Unavailable as error:
            raise Paused(str(error)) from None
        if is_erased:
            raise Paused("A call was erased.")

    async def _check_erasures(self, requests: list[Collection[str]]) -> list[bool]:
        """Requests that get their slots together share one query."""
        erased = set(await erasure.banned(self._db, {id for call_ids in requests for id in call_ids}))
        return [not erased.isdisjoint(call_ids) for call_ids in requests]

    async def _probe(self) -> None:
        if reason := self._closed_reason():
            raise Paused(reason)
        assert self._provider
        try:
            await judgement.probe(self._provider, lambda usage: self._count([usage]))
        except JudgeError:
            raise
        except Exception as error:
            raise unexpected(error) from None

    async def _record(self, requests: Sequence[JudgeRequest]) -> None:
        await judging.record(self._db, requests)
        new_names = {request.model for request in requests} - self._model_names
        await judge_models.record(self._db, self._settings.judge_model, new_names)
        self._model_names |= new_names

    def _count(self, spent: list[Usage], session_id: str = "", questions: int = 0, succeeded: bool = False) -> None:
        for usage in spent:
            at = now()
            self._spent = {at.date(): self._spent.get(at.date(), 0) + usage.input_tokens + usage.output_tokens}
            self._unrecorded.append(
                JudgeRequest(
                    id=uuid.uuid4().hex,
                    at=at,
                    session_id=session_id,
                    model=usage.model,
                    input_tokens=usage.input_tokens,
                    output_tokens=usage.output_tokens,
                    questions=questions,
                    seconds=usage.seconds,
                    succeeded=succeeded and usage is spent[-1],
                )
            )
            metrics.JUDGE_TOKENS.labels("input").inc(usage.input_tokens)
            metrics.JUDGE_TOKENS.labels("output").inc(usage.output_tokens)
            metrics.JUDGE_SECONDS.observe(usage.seconds)


def unexpected(error: Exception) -> JudgeError:
    """Logs where the error came from, and gives one that a user can be shown."""
    log_failure("judging failed unexpectedly", error)
    return JudgeError(f"Judging failed unexpectedly ({cause_of(error)}).")
