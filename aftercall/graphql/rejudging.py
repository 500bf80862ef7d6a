"""Asking the judge again, after its model or a question has changed."""

from datetime import datetime

import strawberry

from aftercall.clickhouse.work import rejudging
from aftercall.clickhouse.work.runs import Selection
from aftercall.graphql import runs, scopes
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.filters import SessionFilter
from aftercall.graphql.runs import JudgeRun, JudgeRunPayload, RunPreview
from aftercall.graphql.scopes import Scope, ScopeInput
from aftercall.graphql.user_errors import LONGEST_GOAL, attempt_alone, checked_text
from aftercall.judge import prompt
from aftercall.schema.errors import Invalid
from aftercall.schema.jobs import RunKind
from aftercall.schema.monitors import Monitor


@strawberry.input(description="Without these, a re-judge takes only verdicts of another model or an older wording.")
class RejudgeOptions:
    description: str | None = strawberry.field(
        default=None, description="The new wording of `goalName`. A goal set on the agent needs none: it takes its own."
    )
    judged_before: datetime | None = strawberry.field(
        default=None, description="Also take every verdict that was given before this time."
    )


async def _select(info: Info, scope: Scope, options: RejudgeOptions | None) -> Selection:
    options = options or RejudgeOptions()
    description = checked_text(options.description, LONGEST_GOAL, "options", "description", required=False)
    if description and not isinstance(scope.chosen, str):
        raise Invalid("A new wording needs a goalName.", "options", "description")
    if isinstance(scope.chosen, Monitor) and not scope.chosen.needs_model:
        raise Invalid("A rule uses no model. After changing it, evaluate its missing calls.", "scope", "monitorId")
    request = rejudging.Request(scope.calls, scope.chosen, description, options.judged_before)
    return await info.context.once(rejudging.select, request, prompt.VERSION)


@strawberry.type
class RejudgeQueries:
    @described
    async def rejudge_preview(
        self, info: Info, scope: ScopeInput, filter: SessionFilter | None = None, options: RejudgeOptions | None = None
    ) -> RunPreview:
        """What `callsRejudge` would do."""
        return await runs.preview(info, await _select(info, await scopes.resolve(info, scope, filter), options))


@strawberry.type
class RejudgeMutations:
    @described
    async def calls_rejudge(
        self, info: Info, scope: ScopeInput, filter: SessionFilter | None = None, options: RejudgeOptions | None = None
    ) -> JudgeRunPayload:
        """Replaces the verdicts of the newest 5,000 calls: on one goal or monitor or, with neither, on all.

        Each old verdict stands until its new one arrives. Reviews stay.
        """

        async def start() -> JudgeRun | None:
            chosen = await scopes.resolve(info, scope, filter)
            subject = scopes.digest(chosen.topic, options)
            return await runs.start(info, RunKind.REJUDGE, subject, await _select(info, chosen, options))

        run, errors = await attempt_alone(info, start())
        return JudgeRunPayload(run=run, user_errors=errors)
