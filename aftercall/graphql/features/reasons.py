"""Why calls fail: the latest failures, what sorting them would cost, and asking for it."""

from datetime import datetime
from typing import Self

import strawberry

from aftercall.graphql.calls.sessions import Session, TokenUsage, sessions_page
from aftercall.graphql.calls.versions import PromptVersion
from aftercall.graphql.features.measures import Interval
from aftercall.graphql.features.runs import CostPreview
from aftercall.graphql.fields import Info, Mirror, described
from aftercall.graphql.filters import ScopeInput, SessionFilter, scope_of
from aftercall.graphql.pages import Connection, counted
from aftercall.graphql.payloads import Payload
from aftercall.graphql.rules import needs
from aftercall.schema.features.reasons import Analysis, AnalysisStatus
from aftercall.schema.selection import VersionKey
from aftercall.schema.team import Right
from aftercall.service.calls import sessions
from aftercall.service.features import reason_shares
from aftercall.service.features import reasons as service
from aftercall.service.features.scopes import Scope

strawberry.enum(AnalysisStatus)


@strawberry.type
class FailedCall(Mirror):
    session_id: strawberry.ID
    started_at: datetime
    line: str = strawberry.field(description="What went wrong, or why the flag was raised.")

    @strawberry.field
    async def session(self, info: Info) -> Session | None:
        return Session.or_null(await sessions.load(info.context, self.session_id))


@strawberry.type(description="A prompt version, or an experiment's arm.")
class ReasonGroup(Mirror):
    label: str
    prompt_version: PromptVersion | None = strawberry.field(description="Null for an arm.")
    judged: int = strawberry.field(name="judgedCount")
    failures: int = strawberry.field(name="failureCount")
    sorted_count: int


@strawberry.type
class ReasonShare(Mirror):
    count: int = strawberry.field(description="Sorted failures that have this reason.")
    share: float | None = strawberry.field(description="Of the sorted failures. Null when there are none.")
    interval: Interval | None = strawberry.field(description="The share's, at 95%. Null if every failure was sorted.")
    rate_of_calls: float | None = strawberry.field(
        description="Of the judged calls, the share that fail for this reason. Compare groups by this."
    )


@strawberry.type
class FailureReason(ReasonShare):
    stored: strawberry.Private[reason_shares.ReasonShare]
    name: str
    description: str
    other: bool = strawberry.field(description="It holds the failures that fit no named reason.")
    groups: list[ReasonShare] = strawberry.field(description="In the order of the analysis's `groups`.")

    @described
    async def examples(self, info: Info, first: int = 3) -> list[FailedCall]:
        """Newest first, up to 100. A call that has since passed is left out."""
        found = await self.stored.examples(info.context, counted(info, first))
        return [FailedCall.of(call, line=text) for call, text in found]

    @described
    async def sessions(self, info: Info, first: int = 50, after: str | None = None) -> Connection[Session]:
        """Every call that `count` counts, newest first."""
        return await sessions_page(info, self.stored.calls, first, after)


@strawberry.type(
    description="The failures when it was asked for, less those that have passed since. It fills in as it runs."
)
class ReasonAnalysis(Mirror):
    id: strawberry.ID
    subject: str = strawberry.field(description="`goal:` and a name, or `monitor:` and an id.")
    status: AnalysisStatus
    error: str | None = strawberry.field(description="Why it failed, or why its last step did.")
    created_at: datetime
    started_from: datetime | None
    started_before: datetime | None
    judged: int = strawberry.field(name="judgedCount")
    failures: int = strawberry.field(name="failureCount")
    sample_size: int = strawberry.field(description="Failures to sort: all, or 1,000 drawn at random.")
    sorted_count: int
    passed_count: int = strawberry.field(description="Sampled calls that no longer fail, and are in no other count.")
    sampled: bool = strawberry.field(description="Not every failure is in the sample, so shares are estimates.")
    model: str | None = strawberry.field(name="judgeModel")
    usage: TokenUsage
    groups: list[ReasonGroup] = strawberry.field(description="The two arms, or the 20 busiest versions, oldest first.")
    reasons: list[FailureReason] = strawberry.field(description="Commonest first, then Other. None is empty.")

    @strawberry.field
    def reason(self, name: str) -> FailureReason | None:
        return next((reason for reason in self.reasons if reason.name == name), None)

    @classmethod
    async def read(cls, info: Info, analysis: Analysis | None) -> Self | None:
        if analysis is None:
            return None
        shares = await reason_shares.of(info.context, analysis)
        analysis = shares.analysis
        groups = [
            ReasonGroup.of(
                group,
                prompt_version=PromptVersion(key=VersionKey(group.agent_id, group.label)) if group.agent_id else None,
                sorted_count=count,
            )
            for group, count in zip(analysis.groups, shares.sorted_by_group, strict=True)
        ]
        return cls.of(
            analysis,
            sample_size=shares.sample_size,
            sorted_count=shares.sorted_count,
            passed_count=shares.passed_count,
            sampled=shares.sample_size < analysis.failures,
            usage=TokenUsage.of(analysis),
            groups=groups,
            reasons=FailureReason.each(shares.reasons),
        )


@strawberry.type(description="What `reasonsFind` would do now.")
class ReasonsPreview(CostPreview):
    sample_size: int = strawberry.field(description="Failures to sort: all, or 1,000 drawn at random.")
    up_to_date: bool = strawberry.field(description="The latest analysis has these very failures, so nothing is asked.")


@strawberry.type(description="The calls that did not meet a goal, or that raised a flag.")
class Failures:
    scope: strawberry.Private[Scope]

    @strawberry.field
    async def judged_count(self, info: Info) -> int:
        return (await service.counts(info.context, self.scope))["judged"]

    @strawberry.field
    async def failure_count(self, info: Info) -> int:
        return (await service.counts(info.context, self.scope))["failures"]

    @described
    async def latest(self, info: Info, first: int = 20) -> list[FailedCall]:
        """Up to 100. It needs no key."""
        found = await service.latest_failures(info.context, self.scope.measure, self.scope.calls, counted(info, first))
        return [FailedCall.of(call, session_id=call.id) for call in found]

    @described
    async def analysis(self, info: Info) -> ReasonAnalysis | None:
        """The latest for this scope and filter. Its dates may be other than the filter's, and it gives them."""
        return await ReasonAnalysis.read(info, await service.latest(info.context, self.scope.topic))

    @described
    async def finished_analysis(self, info: Info) -> ReasonAnalysis | None:
        """As `analysis`, but passing over those that failed or are still running."""
        return await ReasonAnalysis.read(info, await service.latest(info.context, self.scope.topic, finished=True))

    @needs(Right.READ_ALL)
    async def preview(self, info: Info) -> ReasonsPreview:
        return ReasonsPreview.of(await service.preview(info.context, self.scope))


@strawberry.type
class ReasonsPayload(Payload):
    analysis: ReasonAnalysis | None = strawberry.field(description="Null, with no errors, when no call failed.")


@strawberry.type
class ReasonQueries:
    @needs(Right.READ)
    async def failures(self, info: Info, scope: ScopeInput, filter: SessionFilter | None = None) -> Failures:
        return Failures(scope=service.checked(await scope_of(info, scope, filter)))

    @needs(Right.READ_ALL)
    async def reason_analysis(self, info: Info, id: strawberry.ID) -> ReasonAnalysis | None:
        return await ReasonAnalysis.read(info, await service.load(info.context, id))


@strawberry.type
class ReasonMutations:
    @needs(Right.EDIT)
    async def reasons_find(self, info: Info, scope: ScopeInput, filter: SessionFilter | None = None) -> ReasonsPayload:
        """Has the judge model name the reasons, and sort the failures under them. It runs in the background."""
        analysis = await service.find(info.context, await scope_of(info, scope, filter))
        return ReasonsPayload(analysis=await ReasonAnalysis.read(info, analysis))
