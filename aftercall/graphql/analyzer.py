"""How judging is going, and the calls that it has left behind."""

from datetime import datetime
from hashlib import sha256

import strawberry

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.calls.conditions import CallFilter
from aftercall.clickhouse.work import jobs, judging, lease
from aftercall.clickhouse.work import runs as stored_runs
from aftercall.clickhouse.work.runs import Selection
from aftercall.graphql import runs
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.runs import JudgeRun, JudgeRunPayload, RunPreview
from aftercall.graphql.user_errors import attempt, found
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.jobs import RunKind
from aftercall.schema.session import SessionStatus


@strawberry.type
class JudgeSpending:
    requests: int
    input_tokens: float
    output_tokens: float


@strawberry.type
class AnalyzerStatus:
    paused_reason: str | None = strawberry.field(
        description="Why nothing is being judged (no key, bad key, no credit, budget reached, no leader), or null."
    )
    judge_model: str | None = strawberry.field(description="Null when no key is set.")
    leader: str | None = strawberry.field(description="The process that assembles and judges, or null if none does.")

    @described
    async def backlog(self, info: Info) -> int:
        """Calls in the judge's queue."""
        return (await info.context.once(jobs.backlog)).calls

    @strawberry.field
    async def oldest_queued_at(self, info: Info) -> datetime | None:
        return (await info.context.once(jobs.backlog)).oldest_queued_at

    @described
    async def waiting_calls(self, info: Info) -> int:
        """Pending calls that are in no queue. They wait for a key or `waitingCallsJudge`."""
        return await info.context.once(stored_runs.count_waiting)

    @described
    async def waiting_preview(self, info: Info) -> RunPreview:
        """What `waitingCallsJudge` would do."""
        return await runs.preview(info, await _waiting(info))

    @described
    async def retry_preview(self, info: Info, agent_id: strawberry.ID | None = None) -> RunPreview:
        """What `failedCallsRetry` would do."""
        return await runs.preview(info, await _failed(info, agent_id))

    @described
    async def spent_today(self, info: Info) -> JudgeSpending:
        """Since midnight UTC."""
        spent = await info.context.once(judging.spent_today)
        return JudgeSpending(
            requests=spent.requests, input_tokens=spent.input_tokens, output_tokens=spent.output_tokens
        )

    @strawberry.field
    async def active_runs(self, info: Info) -> list[JudgeRun]:
        return [*map(JudgeRun.of, await info.context.once(stored_runs.active))]


async def _leader(info: Info) -> str | None:
    if not info.context.settings.clickhouse_url:
        return "this process"
    term = await info.context.once(lease.leader)
    return term.owner if term else None


async def _waiting(info: Info) -> Selection:
    return await info.context.once(stored_runs.unqueued, CallFilter(), SessionStatus.PENDING)


async def _failed(info: Info, agent_id: str | None) -> Selection:
    calls = CallFilter(agent_ids=None if agent_id is None else (agent_id,))
    return await info.context.once(stored_runs.unqueued, calls, SessionStatus.FAILED)


@strawberry.type
class AnalyzerQueries:
    @strawberry.field
    async def analyzer(self, info: Info) -> AnalyzerStatus:
        state = await info.context.once(judging.state)
        leader = await _leader(info)
        reason = state.paused_reason if leader else "No analyzer is running. Start `aftercall worker`."
        return AnalyzerStatus(paused_reason=reason or None, judge_model=state.judge_model or None, leader=leader)


@strawberry.type
class AnalyzerMutations:
    @described
    async def session_retry(self, info: Info, id: strawberry.ID) -> JudgeRunPayload:
        """Gives a failed call 3 more attempts."""
        run, errors = await attempt(info, _retry_one(info, id))
        return JudgeRunPayload(run=run, user_errors=errors)

    @described
    async def failed_calls_retry(self, info: Info, agent_id: strawberry.ID | None = None) -> JudgeRunPayload:
        """Retries the newest 5,000 failed calls, of one agent or of all."""
        run, errors = await attempt(
            info, runs.start(info, RunKind.RETRY, agent_id or "", await _failed(info, agent_id))
        )
        return JudgeRunPayload(run=run, user_errors=errors)

    @described
    async def waiting_calls_judge(self, info: Info) -> JudgeRunPayload:
        """Judges the newest 5,000 calls that are pending and in no queue."""
        run, errors = await attempt(info, runs.start(info, RunKind.WAITING, "", await _waiting(info)))
        return JudgeRunPayload(run=run, user_errors=errors)


async def _retry_one(info: Info, id: str) -> JudgeRun | None:
    db = info.context.db
    call = found((await sessions.load(db, [id])).get(id), "call", "id")
    if call.status is not SessionStatus.FAILED:
        raise Invalid(f"Only a failed call can be retried, and this one is {call.status}.", "id", code=Mistake.CONFLICT)
    if call.fault:
        raise Invalid(f"Judging again cannot help. {call.fault}", "id", code=Mistake.CONFLICT)
    just_it = CallFilter(agent_ids=(call.agent_id,), session_ids=(id,))
    # A run outlives an erasure, so it must not hold the id.
    return await runs.start(
        info, RunKind.RETRY, sha256(id.encode()).hexdigest(), await stored_runs.unqueued(db, just_it, call.status)
    )
