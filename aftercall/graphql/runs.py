"""Judging in bulk: what a run would cost, starting it, and following it."""

import asyncio
from datetime import datetime
from enum import Enum
from typing import Self

import strawberry

from aftercall.clickhouse.work import judging, runs
from aftercall.clickhouse.work.runs import Candidate, Selection
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.user_errors import UserError, attempt, found
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.jobs import Run, RunKind

strawberry.enum(RunKind)

BYTES_PER_TOKEN = 4
_POLICY_TOKENS = 350
_TOKENS_PER_QUESTION = 50
_TOKENS_PER_ANSWER = 150  # until this judge has answered some


@strawberry.enum
class RunStatus(Enum):
    RUNNING = "RUNNING"
    FINISHED = "FINISHED"
    CANCELLED = "CANCELLED"


@strawberry.type(description="Calls that were queued together. They yield to live calls.")
class JudgeRun:
    id: strawberry.ID
    kind: RunKind
    status: RunStatus
    created_at: datetime
    total_calls: int
    finished_calls: int = strawberry.field(description="Judged, or given up on.")
    remaining_calls: int

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(
            id=strawberry.ID(run.id),
            kind=run.kind,
            status=RunStatus.CANCELLED if run.cancelled else RunStatus.RUNNING if run.remaining else RunStatus.FINISHED,
            created_at=run.created_at,
            total_calls=run.total,
            finished_calls=max(0, run.total - run.remaining - run.cancelled),
            remaining_calls=run.remaining,
        )


@strawberry.interface
class CostPreview:
    model_requests: int
    input_tokens: float = strawberry.field(description="An estimate, from the length of the text.")
    output_tokens: float = strawberry.field(description="An estimate.")
    judge_model: str | None = strawberry.field(description="Null when no key is set.")

    @described
    async def cost_usd(self) -> float | None:
        """An estimate at list price. Null when the model's price is not known."""
        if not self.model_requests:
            return 0
        if not self.judge_model:
            return None
        return await asyncio.to_thread(
            _cost, self.judge_model, self.model_requests, self.input_tokens, self.output_tokens
        )


@strawberry.type(description="What one run would do now. It takes at most 5,000 calls, newest first.")
class RunPreview(CostPreview):
    calls: int = strawberry.field(description="Each takes one request, or none if it lacks only rules.")
    judge_runs: int = strawberry.field(description="Verdicts to get: one for each call and missing monitor or goal.")


async def preview(info: Info, selection: Selection) -> RunPreview:
    def questions(call: Candidate) -> int:
        return max(call.own_questions, len(call.lacks) - sum(not m.needs_model for m in selection.monitors_of(call)))

    paid = [call for call in selection.calls if selection.needs_model(call)]
    asked = sum(map(questions, paid))
    text = sum(call.transcript_bytes for call in paid)
    text += sum(len(monitor.check.instructions) for call in paid for monitor in selection.monitors_of(call))
    text += sum(len(goal.description) for call in paid for goal in call.goals)
    an_answer = await info.context.once(judging.output_tokens_per_question) or _TOKENS_PER_ANSWER
    return RunPreview(
        calls=len(selection.calls),
        judge_runs=sum(len(call.lacks) or call.own_questions for call in selection.calls),
        model_requests=len(paid),
        input_tokens=len(paid) * _POLICY_TOKENS + asked * _TOKENS_PER_QUESTION + text // BYTES_PER_TOKEN,
        output_tokens=round(asked * an_answer),
        judge_model=(await info.context.once(judging.state)).judge_model or None,
    )


def _cost(model: str, requests: int, input_tokens: float, output_tokens: float) -> float | None:
    from genai_prices import Usage, calc_price

    # Priced by the request, since some models charge more for a very long prompt.
    typical = Usage(input_tokens=round(input_tokens / requests), output_tokens=round(output_tokens / requests))
    try:
        return float(calc_price(typical, model).total_price) * requests
    except LookupError:
        return None


async def start(info: Info, kind: RunKind, subject: str, selection: Selection) -> JudgeRun | None:
    """None when nothing is missing. Asking again while a run is under way gives that run, not a second one."""
    db = info.context.db
    for run in await runs.active(db):
        if (run.kind, run.subject) == (kind, subject):
            return JudgeRun.of(run)
    if not selection.calls:
        return None
    if any(map(selection.needs_model, selection.calls)):
        await require_judge(info)
    run = await runs.start(db, kind, subject, selection)
    info.context.work_queued()
    return JudgeRun.of(run)


async def require_judge(info: Info) -> None:
    if not (await judging.state(info.context.db)).judge_model:
        raise Invalid("No judge is configured. Set OPENAI_API_KEY and restart.", code=Mistake.NO_JUDGE)


async def latest_run(info: Info, subject: str) -> JudgeRun | None:
    run = await info.context.load(runs.latest, subject)
    return JudgeRun.of(run) if run else None


@strawberry.type
class JudgeRunPayload:
    run: JudgeRun | None = strawberry.field(description="Null, with no errors, when there was nothing to judge.")
    user_errors: list[UserError]


@strawberry.type
class RunQueries:
    @strawberry.field
    async def judge_run(self, info: Info, id: strawberry.ID) -> JudgeRun | None:
        run = await info.context.once(runs.load, id)
        return JudgeRun.of(run) if run else None


@strawberry.type
class RunMutations:
    @described
    async def judge_run_cancel(self, info: Info, id: strawberry.ID) -> JudgeRunPayload:
        """Requests already sent still give their verdicts."""

        async def cancel() -> JudgeRun:
            run = found(await runs.load(info.context.db, id), "run", "id")
            return JudgeRun.of(await runs.cancel(info.context.db, run))

        run, errors = await attempt(info, cancel())
        return JudgeRunPayload(run=run, user_errors=errors)
