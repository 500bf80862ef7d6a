"""Monitors, and what they found."""

from datetime import date, datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Self

import strawberry

from aftercall.graphql.calls import sessions, verdicts
from aftercall.graphql.features.runs import JudgeRun, JudgeRunPayload, RunPreview
from aftercall.graphql.fields import EditVersion, Info, Mirror, PreviewId, RequestId, described, given, version_field
from aftercall.graphql.filters import SessionFilter, selection
from aftercall.graphql.pages import Connection, Page
from aftercall.graphql.payloads import Payload
from aftercall.graphql.rules import needs, null_without
from aftercall.schema.calls.conversation import Role
from aftercall.schema.features import monitors as domain
from aftercall.schema.features.monitors import MonitorKind, RuleKind
from aftercall.schema.measures import Measure
from aftercall.schema.selection import CallOutcome
from aftercall.schema.team import Right
from aftercall.service.features import monitors as service
from aftercall.service.features import runs

if TYPE_CHECKING:
    from aftercall.graphql.calls.sessions import Session
    from aftercall.graphql.calls.verdicts import MonitorVerdict

strawberry.enum(MonitorKind)
strawberry.enum(RuleKind)


# A monitor's definition may name any account or agent, so a token that is held to one account gets null.
_for_the_team = partial(null_without, Right.READ_ALL)


@strawberry.type
class Rule(Mirror):
    kind: RuleKind
    phrases: list[str]
    speaker: Role | None
    tool_name: str | None
    limit: float | None = strawberry.field(description="Seconds, or a count of interruptions.")

    @classmethod
    def of(cls, rule: domain.Rule, /, **_: Any) -> Self:
        return super().of(rule, limit=rule.limit if rule.kind.has_limit else None)


@strawberry.interface(description="What a monitor asks.")
class Check(Mirror):
    revision: int
    kind: MonitorKind
    instructions: str | None = _for_the_team()
    when: str | None = _for_the_team("Its condition. Calls where it does not hold get no value.")
    scale_min: float | None
    scale_max: float | None
    rule: Rule | None = _for_the_team()

    @classmethod
    def of(cls, monitor: domain.Monitor, /, **_: Any) -> Self:
        check, scored = monitor.check, monitor.check.kind is MonitorKind.SCORE
        scale = {"scale_min": check.scale_min if scored else None, "scale_max": check.scale_max if scored else None}
        return super().of(
            monitor,
            kind=check.kind,
            instructions=check.instructions or None,
            when=check.when or None,
            rule=Rule.or_null(check.rule),
            **scale,
        )


@strawberry.type
class MonitorRevision(Check):
    pass


@strawberry.interface
class MonitorCounts(Mirror):
    session_count: int = strawberry.field(description="All ended calls of its agents, judged or not.")
    judged_count: int = strawberry.field(description="Those with a verdict at the current revision.")
    affected_count: int | None = strawberry.field(description="Null for a score.")
    affected_rate: float | None = strawberry.field(description="Of `sessionCount`. Null before the first verdict.")
    judged_rate: float | None = strawberry.field(description="Affected over judged calls. Null for a score.")
    mean_score: float | None = strawberry.field(description="Over the judged calls. Null but for a score.")


@strawberry.type(description="The calls that started on one UTC day. A day with none is left out.")
class MonitorDay(MonitorCounts):
    day: date


@strawberry.type
class MonitorSummary(MonitorCounts):
    days: list[MonitorDay]
    not_applicable_count: int = strawberry.field(
        description="Calls where its condition did not hold. They are not judged."
    )


@strawberry.type
class Monitor(Check):
    stored: strawberry.Private[domain.Monitor]
    id: strawberry.ID
    name: str
    agent_ids: list[strawberry.ID] | None = _for_the_team("Null for all agents.")
    enabled: bool
    archived: bool
    created_at: datetime
    version = version_field()

    @classmethod
    async def by_id(cls, info: Info, id: str) -> Self | None:
        return cls.or_null((await service.current(info.context)).get(id))

    @described
    async def revisions(self, info: Info) -> list[MonitorRevision]:
        """Newest first."""
        return MonitorRevision.each(await service.revisions(info.context, self.id))

    @strawberry.field
    async def summary(self, info: Info, filter: SessionFilter | None = None) -> MonitorSummary:
        return MonitorSummary.of(
            await service.summary(info.context, Measure.of_monitor(self.stored), selection(filter))
        )

    @described
    async def sessions(
        self,
        info: Info,
        outcome: CallOutcome = CallOutcome.BAD,
        filter: SessionFilter | None = None,
        first: int = 50,
        after: str | None = None,
    ) -> Connection[Annotated["Session", strawberry.lazy("aftercall.graphql.calls.sessions")]]:
        """The calls behind `summary`: the affected ones, unless another outcome is asked for. Newest first."""
        calls = selection(filter).for_figures().having(outcome, Measure.of_monitor(self.stored))
        return await sessions.sessions_page(info, calls, first, after)

    @needs(Right.READ_ALL)
    async def missing_preview(self, info: Info, filter: SessionFilter | None = None) -> RunPreview:
        """What `monitorEvaluateMissing` would do."""
        plan = await runs.missing(info.context, selection(filter), (Measure.of_monitor(self.stored),))
        return RunPreview.of(await runs.preview(info.context, plan))

    @needs(Right.READ_ALL)
    async def latest_run(self, info: Info) -> JudgeRun | None:
        return JudgeRun.or_null(await runs.latest(info.context, self.id))


@strawberry.type
class MonitorQueries:
    @needs(Right.READ)
    async def monitor(self, info: Info, id: strawberry.ID) -> Monitor | None:
        return await Monitor.by_id(info, id)

    @needs(Right.READ)
    async def monitors(
        self, info: Info, archived: bool = False, first: int = 50, after: str | None = None
    ) -> Connection[Monitor]:
        """Newest first."""
        page = Page(info, first, after)
        known = (await service.current(info.context)).values()
        listed = [m for m in known if m.archived == archived and (not page.after or _position(m) < page.after)]
        return page.of(listed, Monitor.of, _position)


def _position(monitor: domain.Monitor) -> tuple[datetime, str]:
    return monitor.created_at, monitor.id


@strawberry.input
class RuleInput:
    kind: RuleKind
    phrases: list[str] | None = strawberry.field(default=None, description="PHRASE_SAID: any of these, in any case.")
    speaker: Role | None = strawberry.field(default=None, description="PHRASE_SAID: USER or ASSISTANT, else both.")
    tool_name: str | None = strawberry.field(default=None, description="TOOL_…: this tool, else any.")
    limit: float | None = strawberry.field(default=None, description="…_OVER: seconds, or a count of interruptions.")


@strawberry.input
class CheckInput:
    kind: MonitorKind
    instructions: str | None = strawberry.field(default=None, description="The problem to flag, or how to score.")
    when: str | None = strawberry.field(default=None, description="A condition, which the judge decides first.")
    scale_min: float | None = None
    scale_max: float | None = None
    rule: RuleInput | None = None


@strawberry.input
class MonitorCreateInput(CheckInput):
    name: str
    agent_ids: list[strawberry.ID] | None = strawberry.field(default=None, description="All agents when left out.")


@strawberry.input(description="What is left out stays as it is. A monitor's kind cannot change.")
class MonitorUpdateInput:
    name: str | None = None
    instructions: str | None = None
    when: str | None = strawberry.field(default=None, description="Empty for no condition.")
    scale_min: float | None = None
    scale_max: float | None = None
    rule: RuleInput | None = None
    agent_ids: strawberry.Maybe[list[strawberry.ID] | None] = strawberry.field(description="Null for all agents.")


@strawberry.type
class MonitorPayload(Payload):
    monitor: Monitor | None


@strawberry.type
class MonitorTryPayload(Payload):
    verdict: Annotated["MonitorVerdict", strawberry.lazy("aftercall.graphql.calls.verdicts")] | None


@strawberry.type
class MonitorMutations:
    @needs(Right.EDIT)
    async def monitor_create(
        self, info: Info, input: MonitorCreateInput, request_id: RequestId = None
    ) -> MonitorPayload:
        """It checks calls that end from now on."""
        return MonitorPayload.of(await service.create(info.context, request_id=request_id, **given(input)))

    @needs(Right.EDIT)
    async def monitor_update(
        self, info: Info, id: strawberry.ID, input: MonitorUpdateInput, version: EditVersion = None
    ) -> MonitorPayload:
        """Changing what it asks makes a new revision, and older verdicts stop counting."""
        agents = {"agent_ids": input.agent_ids.value} if input.agent_ids else {}
        return MonitorPayload.of(await service.update(info.context, id, version, **given(input) | agents))

    @needs(Right.EDIT)
    async def monitor_enable(self, info: Info, id: strawberry.ID) -> MonitorPayload:
        """Also brings it back from the archive."""
        return MonitorPayload.of(await service.switch(info.context, id, enabled=True, archived=False))

    @needs(Right.EDIT)
    async def monitor_disable(self, info: Info, id: strawberry.ID) -> MonitorPayload:
        """Also brings it back from the archive."""
        return MonitorPayload.of(await service.switch(info.context, id, enabled=False, archived=False))

    @needs(Right.EDIT)
    async def monitor_archive(self, info: Info, id: strawberry.ID) -> MonitorPayload:
        """Disables it and takes it off the list. Its verdicts and experiments stay."""
        return MonitorPayload.of(await service.switch(info.context, id, enabled=False, archived=True))

    @needs(Right.EDIT)
    async def monitor_try(self, info: Info, session_id: strawberry.ID, input: CheckInput) -> MonitorTryPayload:
        """Runs a check on one stored call. The verdict is not kept with the call."""
        verdict = await service.try_on(info.context, session_id, **given(input))
        return MonitorTryPayload(verdict=verdicts.MonitorVerdict.of(verdict, session_id=""))

    @needs(Right.EDIT)
    async def monitor_evaluate_missing(
        self, info: Info, id: strawberry.ID, filter: SessionFilter | None = None, preview_id: PreviewId = None
    ) -> JudgeRunPayload:
        """Checks the newest 5,000 stored calls that lack its verdict."""
        return JudgeRunPayload.of(await service.evaluate_missing(info.context, id, selection(filter), preview_id))
