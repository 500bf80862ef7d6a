"""How judging is going, and the calls that it has left behind."""

from datetime import datetime

import strawberry

from aftercall.graphql.features.runs import JudgeRun, JudgeRunPayload, RunPreview
from aftercall.graphql.fields import Info, Mirror, PreviewId, described
from aftercall.graphql.filters import SessionFilter, selection
from aftercall.graphql.rules import needs
from aftercall.schema.team import Right
from aftercall.service.features import runs as service


@strawberry.type
class JudgeSpending(Mirror):
    requests: int
    input_tokens: float
    output_tokens: float


@strawberry.type(description="The failed calls that share a cause.")
class FailureCause(Mirror):
    id: strawberry.ID
    message: str = strawberry.field(description="That of its newest call.")
    calls: int
    retryable: bool = strawberry.field(description="False when the fault is in what was sent, so no retry can help.")


@strawberry.type
class AnalyzerStatus:
    @described
    async def paused_reason(self, info: Info) -> str | None:
        """Why nothing is being judged (no key, bad key, no credit, budget reached, no leader), or null."""
        return await service.paused_reason(info.context) or None

    @described
    async def judge_model(self, info: Info) -> str | None:
        """Null when no key is set."""
        return (await service.leader_state(info.context)).judge_model or None

    @described
    async def leader(self, info: Info) -> str | None:
        """The process that assembles and judges, or null if none does."""
        return await service.leader(info.context)

    @described
    async def backlog(self, info: Info) -> int:
        """Calls in the judge's queue."""
        return (await service.backlog(info.context)).calls

    @strawberry.field
    async def oldest_queued_at(self, info: Info) -> datetime | None:
        return (await service.backlog(info.context)).oldest_queued_at

    @described
    async def waiting_calls(self, info: Info) -> int:
        """Pending calls that are in no queue. They wait for a key or `waitingCallsJudge`."""
        return await service.count_waiting(info.context)

    @described
    async def waiting_preview(self, info: Info) -> RunPreview:
        """What `waitingCallsJudge` would do."""
        return RunPreview.of(await service.preview(info.context, await service.waiting_calls(info.context)))

    @described
    async def retry_preview(
        self, info: Info, agent_id: strawberry.ID | None = None, filter: SessionFilter | None = None
    ) -> RunPreview:
        """What `failedCallsRetry` would do."""
        plan = await service.failed_calls(info.context, selection(filter).of_agent(agent_id))
        return RunPreview.of(await service.preview(info.context, plan))

    @described
    async def spent_today(self, info: Info) -> JudgeSpending:
        """Since midnight UTC."""
        return JudgeSpending.of(await service.spent_today(info.context))

    @strawberry.field
    async def active_runs(self, info: Info) -> list[JudgeRun]:
        return JudgeRun.each(await service.active(info.context))

    @described
    async def recent_runs(self, info: Info) -> list[JudgeRun]:
        """Up to 10 that started in the last 7 days and have ended, newest first."""
        return JudgeRun.each(await service.recent(info.context))

    @described
    async def failure_causes(
        self, info: Info, agent_id: strawberry.ID | None = None, filter: SessionFilter | None = None
    ) -> list[FailureCause]:
        """The 20 commonest, among the failed calls of one agent or of all."""
        return FailureCause.each(await service.causes_of_failure(info.context, selection(filter).of_agent(agent_id)))


@strawberry.type
class AnalyzerQueries:
    @needs(Right.READ_ALL)
    def analyzer(self) -> AnalyzerStatus:
        return AnalyzerStatus()


@strawberry.type
class AnalyzerMutations:
    @needs(Right.EDIT)
    async def session_retry(self, info: Info, id: strawberry.ID) -> JudgeRunPayload:
        """Gives a failed call 3 more attempts."""
        return JudgeRunPayload.of(await service.retry_one(info.context, id))

    @needs(Right.EDIT)
    async def failed_calls_retry(
        self,
        info: Info,
        agent_id: strawberry.ID | None = None,
        filter: SessionFilter | None = None,
        preview_id: PreviewId = None,
    ) -> JudgeRunPayload:
        """Retries the newest 5,000 failed calls, of one agent or of all."""
        calls = selection(filter).of_agent(agent_id)
        return JudgeRunPayload.of(await service.retry_failed(info.context, calls, preview_id))

    @needs(Right.EDIT)
    async def waiting_calls_judge(self, info: Info, preview_id: PreviewId = None) -> JudgeRunPayload:
        """Judges the newest 5,000 calls that are pending and in no queue."""
        return JudgeRunPayload.of(await service.judge_waiting(info.context, preview_id))
