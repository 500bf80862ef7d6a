"""Monitors, and what they found."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any, Self

import strawberry
from pydantic import AwareDatetime

from aftercall.clickhouse.calls import totals
from aftercall.clickhouse.calls.conditions import CallFilter, State
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.features import monitors as stored_monitors
from aftercall.clickhouse.work import runs as stored_runs
from aftercall.graphql import runs, sessions
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.filters import SessionFilter, call_filter
from aftercall.graphql.pages import Connection, Page
from aftercall.graphql.runs import JudgeRun, RunPreview
from aftercall.schema import monitors
from aftercall.schema.conversation import Role
from aftercall.schema.monitors import MonitorKind, RuleKind

if TYPE_CHECKING:
    from aftercall.graphql.sessions import Session

strawberry.enum(MonitorKind)
strawberry.enum(RuleKind)


@strawberry.enum(description="Which of a monitor's or a goal's calls to list.")
class CallOutcome(Enum):
    ELIGIBLE = "ELIGIBLE"
    JUDGED = "JUDGED"
    UNJUDGED = "UNJUDGED"
    BAD = strawberry.enum_value("BAD", description="Flagged, unmet, or scored in the lower half of the scale.")
    GOOD = strawberry.enum_value("GOOD", description="Judged, and not BAD.")


def with_outcome(calls: CallFilter, subject: monitors.Monitor | str, outcome: CallOutcome) -> CallFilter:
    unjudged = (State.UNJUDGEABLE, State.FAILED, State.MISSING)
    states = {CallOutcome.ELIGIBLE: (State.JUDGED, *unjudged), CallOutcome.UNJUDGED: unjudged}
    calls = replace(calls, counted=True, subject=subject, states=states.get(outcome, (State.JUDGED,)))
    if outcome not in (CallOutcome.BAD, CallOutcome.GOOD):
        return calls
    middle = 0.5 if isinstance(subject, str) else (subject.check.scale_min + subject.check.scale_max) / 2
    low = (outcome is CallOutcome.BAD) == higher_is_better(subject)
    return replace(calls, value_below=middle) if low else replace(calls, value_from=middle)


def higher_is_better(subject: monitors.Monitor | str) -> bool:
    return isinstance(subject, str) or subject.check.kind is MonitorKind.SCORE


@strawberry.type
class Rule:
    kind: RuleKind
    phrases: list[str]
    speaker: Role | None
    tool_name: str | None
    limit: float | None = strawberry.field(description="Seconds, or a count of interruptions.")

    @classmethod
    def of(cls, rule: monitors.Rule) -> Self:
        limit = rule.limit if rule.kind.has_limit else None
        tool_name = rule.tool_name or None
        return cls(kind=rule.kind, phrases=list(rule.phrases), speaker=rule.speaker, tool_name=tool_name, limit=limit)


@strawberry.interface(description="What a monitor asks.")
class Check:
    revision: int
    kind: MonitorKind
    instructions: str | None
    scale_min: float | None
    scale_max: float | None
    rule: Rule | None


def _check(monitor: monitors.Monitor) -> dict[str, Any]:
    check, scored = monitor.check, monitor.check.kind is MonitorKind.SCORE
    return {
        "revision": monitor.revision,
        "kind": check.kind,
        "instructions": check.instructions or None,
        "scale_min": check.scale_min if scored else None,
        "scale_max": check.scale_max if scored else None,
        "rule": Rule.of(check.rule) if check.rule else None,
    }


@strawberry.type
class MonitorRevision(Check):
    pass


@strawberry.interface
class MonitorCounts:
    session_count: int = strawberry.field(description="All ended calls of its agents, judged or not.")
    judged_count: int = strawberry.field(description="Those with a verdict at the current revision.")
    affected_count: int | None = strawberry.field(description="Null for a score.")
    affected_rate: float | None = strawberry.field(description="Of `sessionCount`. Null before the first verdict.")
    mean_score: float | None = strawberry.field(description="Over the judged calls. Null but for a score.")


def _counts(monitor: monitors.Monitor, days: Sequence[totals.MonitorDay]) -> dict[str, Any]:
    calls, judged, total = sum(d.calls for d in days), sum(d.judged for d in days), sum(d.total for d in days)
    scored = monitor.check.kind is MonitorKind.SCORE
    return {
        "session_count": calls,
        "judged_count": judged,
        "affected_count": None if scored else round(total),
        "affected_rate": total / calls if judged and not scored else None,
        "mean_score": total / judged if judged and scored else None,
    }


@strawberry.type(description="The calls that started on one UTC day. A day with none is left out.")
class MonitorDay(MonitorCounts):
    day: date


@strawberry.type
class MonitorSummary(MonitorCounts):
    days: list[MonitorDay]


@strawberry.type
class Monitor(Check):
    stored: strawberry.Private[monitors.Monitor]
    id: strawberry.ID
    name: str
    agent_ids: list[strawberry.ID] | None = strawberry.field(description="Null for all agents.")
    enabled: bool
    archived: bool
    created_at: datetime

    @classmethod
    def of(cls, monitor: monitors.Monitor) -> Self:
        return cls(
            stored=monitor,
            id=strawberry.ID(monitor.id),
            name=monitor.name,
            agent_ids=[*map(strawberry.ID, monitor.agent_ids)] or None,
            enabled=monitor.enabled,
            archived=monitor.archived,
            created_at=monitor.created_at,
            **_check(monitor),
        )

    @described
    async def revisions(self, info: Info) -> list[MonitorRevision]:
        """Newest first."""
        found = await info.context.load(stored_monitors.revisions, self.stored.id) or []
        return [MonitorRevision(**_check(revision)) for revision in found]

    @strawberry.field
    async def summary(self, info: Info, filter: SessionFilter | None = None) -> MonitorSummary:
        found = await info.context.load(_days_of, self.stored, call_filter(filter)) or []
        days = [MonitorDay(day=day.day, **_counts(self.stored, [day])) for day in found]
        return MonitorSummary(days=days, **_counts(self.stored, found))

    @described
    async def sessions(
        self,
        info: Info,
        outcome: CallOutcome = CallOutcome.BAD,
        filter: SessionFilter | None = None,
        first: int = 50,
        after: str | None = None,
    ) -> Connection[Annotated["Session", strawberry.lazy(".sessions")]]:
        """Its affected calls, unless another outcome is asked for. Newest first."""
        calls = with_outcome(of_its_agents(call_filter(filter), [self.stored]), self.stored, outcome)
        return await sessions.sessions_page(info, calls, first, after)

    @described
    async def missing_preview(self, info: Info, filter: SessionFilter | None = None) -> RunPreview:
        """What `monitorEvaluateMissing` would do."""
        return await runs.preview(info, await missing_calls(info, self.stored, filter))

    @strawberry.field
    async def latest_run(self, info: Info) -> JudgeRun | None:
        return await runs.latest_run(info, self.id)


def of_its_agents(calls: CallFilter, subjects: Sequence[monitors.Monitor]) -> CallFilter:
    """Only narrows the read: other agents' calls would not be eligible anyway."""
    if not all(monitor.agent_ids for monitor in subjects):
        return calls
    return replace(calls, agent_ids=tuple({id for monitor in subjects for id in monitor.agent_ids}))


async def missing_calls(info: Info, monitor: monitors.Monitor, filter: SessionFilter | None) -> stored_runs.Selection:
    return await info.context.once(stored_runs.missing, of_its_agents(call_filter(filter), [monitor]), (monitor,))


async def _days_of(
    db: Database, subjects: Sequence[monitors.Monitor], calls: CallFilter
) -> dict[monitors.Monitor, list[totals.MonitorDay]]:
    return await totals.by_monitor(db, subjects, of_its_agents(calls, subjects))


@strawberry.type
class MonitorQueries:
    @strawberry.field
    async def monitor(self, info: Info, id: strawberry.ID) -> Monitor | None:
        monitor = (await info.context.once(stored_monitors.current)).get(id)
        return Monitor.of(monitor) if monitor else None

    @described
    async def monitors(
        self, info: Info, archived: bool = False, first: int = 50, after: str | None = None
    ) -> Connection[Monitor]:
        """Newest first."""
        page = Page(info, first, after, tuple[AwareDatetime, str])
        known = (await info.context.once(stored_monitors.current)).values()
        listed = [m for m in known if m.archived == archived and (not page.after or _position(m) < page.after)]
        return page.of(listed, Monitor.of, _position)


def _position(monitor: monitors.Monitor) -> tuple[datetime, str]:
    return monitor.created_at, monitor.id
