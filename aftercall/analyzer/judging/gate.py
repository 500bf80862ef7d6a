"""Whether requests may go to the judge now, and if not, why."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import date

import structlog

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.work import judge_models, judging
from aftercall.clickhouse.work.judging import JudgeRequest
from aftercall.judge import judgement
from aftercall.judge.errors import JudgeError, Suspect, Throttled
from aftercall.judge.judgement import Judgement
from aftercall.judge.prompt import Question
from aftercall.judge.provider import Completion, Prompt, Provider, Usage
from aftercall.schema import metrics
from aftercall.schema.session import Session
from aftercall.schema.settings import Settings
from aftercall.schema.times import now

log = structlog.get_logger()

NO_KEY = "OPENAI_API_KEY is not set. Goals and model monitors wait for it."
TURNED_OFF = "GOAL_ANALYZER is off."
DEPOSED = "This process no longer leads."


class Paused(JudgeError):
    """The request was not sent, or failed for no fault of the call. It costs no attempt."""


class Gate:
    """Every request passes here, so that it is counted, and none goes out while judging is paused."""

    def __init__(self, db: Database, settings: Settings, on_change: Callable[[], None]) -> None:
        self._db = db
        self._settings = settings
        self._on_change = on_change
        self._provider = Provider(settings) if settings.openai_api_key and settings.analyzer == "inline" else None
        self._slots = asyncio.Semaphore(settings.judge_concurrency)
        self._outage = ""
        self._probe: asyncio.Task[JudgeError | None] | None = None
        self._recovery: asyncio.Task[None] | None = None
        self._throttled: set[str] = set()
        self._held_until, self._hold_reason = 0.0, ""
        self._spent: dict[date, int] = {}
        self._unrecorded: list[JudgeRequest] = []
        self._model_names = {settings.judge_model}

    @property
    def paused_reason(self) -> str:
        if not self._db.permitted():
            return DEPOSED
        if not self._provider:
            return TURNED_OFF if self._settings.openai_api_key else NO_KEY
        budget = self._settings.judge_daily_tokens
        if budget and self._spent.get(now().date(), 0) >= budget:
            return f"The daily budget of {budget:,} tokens is spent. Judging resumes at midnight UTC."
        return self._outage or (self._hold_reason if self.seconds_held else "")

    @property
    def seconds_held(self) -> float:
        return max(0.0, self._held_until - time.monotonic())

    async def open(self) -> None:
        spent = await judging.spent_today(self._db)
        self._spent = {now().date(): spent.input_tokens + spent.output_tokens}

    async def warn_of_shutdown(self) -> None:
        if self._provider and (day := await self._provider.shutdown_date()):
            log.warning("the provider will retire the judge model", model=self._provider.model, on=day)

    async def judge(self, session: Session, questions: Sequence[Question], spent: list[Usage]) -> Judgement:
        """Raises `JudgeError`. Whatever the outcome, `spent` gets the usage of each answered request."""
        async with self._request(session.id, spent, session.id, len(questions)) as provider:
            return await judgement.judge(provider, session.turns, questions, spent.append)

    async def complete(self, name: str, prompt: Prompt, spent: list[Usage]) -> Completion:
        """As `judge`, for a request that is about no one call. `name` is the same for each try at it."""
        async with self._request(name, spent) as provider:
            return await provider.complete(prompt, spent.append)

    async def record_spending(self) -> None:
        requests, self._unrecorded = self._unrecorded, []
        try:
            await judging.record(self._db, requests)
            new_names = {request.model for request in requests} - self._model_names
            await judge_models.record(self._db, self._settings.judge_model, new_names)
            self._model_names |= new_names
        except BaseException:
            self._unrecorded += requests
            raise

    async def close(self) -> None:
        for task in (self._recovery, self._probe):
            if task:
                task.cancel()
        if self._provider:
            await self._provider.close()

    @asynccontextmanager
    async def _request(
        self, name: str, spent: list[Usage], session_id: str = "", questions: int = 0
    ) -> AsyncIterator[Provider]:
        succeeded = False
        try:
            async with self._slots:
                if reason := self.paused_reason:
                    raise Paused(reason)
                assert self._provider
                try:
                    yield self._provider
                    succeeded = True
                finally:
                    self._count(spent, session_id, questions, succeeded)
        except Throttled as error:
            self._note_throttle(name, error)
            raise
        except Suspect:
            await self._blame_provider_if_down()
            raise
        self._throttled.clear()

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

    def _note_throttle(self, name: str, error: Throttled) -> None:
        """One throttled call waits alone, since it may be its size. Two in a row hold everything back."""
        self._throttled.add(name)
        if len(self._throttled) > 1:
            self._held_until = max(self._held_until, time.monotonic() + error.wait_seconds)
            self._hold_reason = "The provider is throttling requests. They wait, and none is lost."
            self._on_change()

    async def _blame_provider_if_down(self) -> None:
        """Returns if the provider answers a probe, which leaves the fault with the call."""
        if not self._outage:
            error = await self._run_probe()
            if error is None:
                return
            if isinstance(error, Throttled):
                raise error
            if not self._outage:
                self._set_outage(str(error))
                self._recovery = asyncio.create_task(self._probe_until_back())
        raise Paused(self._outage)

    async def _run_probe(self) -> JudgeError | None:
        """Requests that fail together share one probe."""
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._send_probe())
        return await asyncio.shield(self._probe)

    async def _send_probe(self) -> JudgeError | None:
        assert self._provider
        if not self._db.permitted():
            return Paused(DEPOSED)
        try:
            await judgement.probe(self._provider, lambda usage: self._count([usage]))
        except JudgeError as error:
            return error
        return None

    async def _probe_until_back(self) -> None:
        wait = 1.0
        while self._outage:
            await asyncio.sleep(min(wait, self._settings.sweep_seconds))
            wait *= 2 if wait < self._settings.sweep_seconds else 1
            error = await self._run_probe()
            self._set_outage(str(error) if error else "")

    def _set_outage(self, reason: str) -> None:
        self._outage = reason
        self._on_change()
