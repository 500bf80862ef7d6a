"""Judging in bulk: what a run would cost, starting it, and following it."""

import asyncio
from datetime import datetime

import strawberry

from aftercall.graphql.fields import Info, Mirror, PreviewId, described, given
from aftercall.graphql.filters import ScopeInput, SessionFilter, scope_of
from aftercall.graphql.payloads import Payload
from aftercall.graphql.rules import needs
from aftercall.schema.features.jobs import Ending, RunKind, RunResult, RunStatus
from aftercall.schema.team import Right
from aftercall.service.features import runs as service
from aftercall.service.features.costs import Cost

strawberry.enum(RunKind)
strawberry.enum(RunStatus)


@strawberry.type(description="The calls of a run that failed for one cause.")
class RunFailure:
    code: str = strawberry.field(description=", ".join(ending for ending in Ending if ending.description))
    message: str
    calls: int


@strawberry.type(description="What became of the calls that a run has finished with.")
class RunOutcome:
    judged_calls: int
    failed_calls: int
    skipped_calls: int = strawberry.field(description="They were erased, or changed so that nothing was left to ask.")
    failures: list[RunFailure] = strawberry.field(description="The commonest first.")


@strawberry.type(description="Calls that were queued together. They yield to live calls.")
class JudgeRun(Mirror):
    id: strawberry.ID
    kind: RunKind
    status: RunStatus
    created_at: datetime
    total: int = strawberry.field(name="totalCalls")
    finished: int = strawberry.field(name="finishedCalls", description="Judged, or given up on.")
    remaining: int = strawberry.field(name="remainingCalls")

    @strawberry.field
    async def outcome(self, info: Info) -> RunOutcome:
        result = await service.result(info.context, self.id) or RunResult(0, 0, {})
        failures = [RunFailure(code=cause, message=cause.description, calls=n) for cause, n in result.failures.items()]
        return RunOutcome(
            judged_calls=result.judged, failed_calls=result.failed, skipped_calls=result.skipped, failures=failures
        )


@strawberry.interface
class CostPreview(Mirror):
    stored: strawberry.Private[Cost]
    model_requests: int
    input_tokens: float = strawberry.field(description="An estimate, from the length of the text.")
    output_tokens: float = strawberry.field(description="An estimate.")
    judge_model: str | None = strawberry.field(description="Null when no key is set.")

    @described
    async def cost_usd(self) -> float | None:
        """An estimate at list price. Null when the model's price is not known."""
        return await asyncio.to_thread(self.stored.in_usd)


@strawberry.type(description="What one run would do now. It takes at most 5,000 calls, newest first.")
class RunPreview(CostPreview):
    id: strawberry.ID = strawberry.field(description="Give it as `previewId`, and the run does no more than this.")
    calls: int = strawberry.field(description="Each takes one request, or none if it lacks only rules.")
    judge_runs: int = strawberry.field(description="Verdicts to get: one for each call and missing monitor or goal.")


@strawberry.type
class JudgeRunPayload(Payload):
    run: JudgeRun | None = strawberry.field(description="Null, with no errors, when there was nothing to judge.")


@strawberry.input(description="Without these, a re-judge takes only verdicts of another model or an older wording.")
class RejudgeOptions:
    description: str | None = strawberry.field(
        default=None,
        description="The new wording of `goalName`. If the goal is set on the agent, it changes there too.",
    )
    when: str | None = strawberry.field(default=None, description="Its new condition, likewise. Empty for none.")
    judged_before: datetime | None = strawberry.field(
        default=None, description="Also take every verdict that was given before this time."
    )


@strawberry.type
class RunQueries:
    @needs(Right.READ_ALL)
    async def judge_run(self, info: Info, id: strawberry.ID) -> JudgeRun | None:
        return JudgeRun.or_null(await service.load(info.context, id))

    @needs(Right.READ_ALL)
    async def rejudge_preview(
        self, info: Info, scope: ScopeInput, filter: SessionFilter | None = None, options: RejudgeOptions | None = None
    ) -> RunPreview:
        """What `callsRejudge` would do."""
        chosen = await scope_of(info, scope, filter)
        plan = await service.stale_calls(info.context, chosen, service.Options(**given(options)))
        return RunPreview.of(await service.preview(info.context, plan))


@strawberry.type
class RunMutations:
    @needs(Right.EDIT)
    async def judge_run_cancel(self, info: Info, id: strawberry.ID) -> JudgeRunPayload:
        """Requests already sent still give their verdicts."""
        return JudgeRunPayload.of(await service.cancel(info.context, id))

    @needs(Right.EDIT)
    async def calls_rejudge(
        self,
        info: Info,
        scope: ScopeInput,
        filter: SessionFilter | None = None,
        options: RejudgeOptions | None = None,
        preview_id: PreviewId = None,
    ) -> JudgeRunPayload:
        """Replaces the verdicts of the newest 5,000 calls: on one goal or monitor or, with neither, on all.

        Each old verdict stands until its new one arrives. Reviews stay.
        """
        chosen = await scope_of(info, scope, filter)
        return JudgeRunPayload.of(
            await service.rejudge(info.context, chosen, service.Options(**given(options)), preview_id)
        )
