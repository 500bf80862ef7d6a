"""Counts of calls, and how often they reach their goals."""

from collections import Counter
from collections.abc import Iterable
from datetime import date
from typing import Any, Self

import strawberry

from aftercall.graphql.fields import Info, Mirror, described
from aftercall.schema import totals as domain
from aftercall.schema.calls.conversation import Goal
from aftercall.schema.calls.verdicts import GOAL_PREFIX
from aftercall.schema.selection import Selection
from aftercall.service.calls import agents as service


@strawberry.type(description="The six statuses add up to `total`.")
class StatusCounts(Mirror):
    total: int
    open: int
    pending: int
    judged: int
    failed: int
    no_transcript: int
    nothing_to_judge: int


@strawberry.interface
class Completion:
    met_total: int
    unmet_total: int
    completion_rate: float | None = strawberry.field(description="0 to 1; null before the first verdict.")


def _completion(met: float, unmet: float) -> dict[str, Any]:
    counts = domain.Completion(met=round(met), unmet=round(unmet))
    return {"met_total": counts.met, "unmet_total": counts.unmet, "completion_rate": counts.rate}


@strawberry.type(description="The calls that started on one UTC day. A day with none is left out.")
class GoalDay(Completion):
    day: date
    session_count: int = strawberry.field(description="Ended calls. For one goal, those with a verdict on it.")


@strawberry.type
class GoalRate(Completion):
    trend: strawberry.Private[domain.Trend]
    name: str
    description: str | None = strawberry.field(description="As the latest judged call worded it.")
    when: str | None = strawberry.field(description="Its condition, likewise.")

    @classmethod
    def of(cls, trend: domain.Trend) -> Self:
        counts = _completion(trend.total, trend.judged - trend.total)
        goal = Goal.worded(trend.measure.removeprefix(GOAL_PREFIX), trend.question)
        return cls(trend=trend, name=goal.name, description=goal.description, when=goal.when or None, **counts)

    @strawberry.field
    def days(self) -> list[GoalDay]:
        return [GoalDay(day=day, session_count=n, **_completion(met, n - met)) for day, n, met in self.trend.days]


@strawberry.type(description="How many calls a goal's condition did not hold on.")
class NotApplicableCount:
    goal_name: str
    count: int


_UNJUDGED = "Calls that declare goals and have no verdict, by cause."


@strawberry.type
class GoalSummary(Completion):
    agent_id: strawberry.Private[str]
    calls: strawberry.Private[Selection]
    counted_days: strawberry.Private[Iterable[domain.CallsOfDay]]
    sessions_total: int = strawberry.field(description="Calls that have goal verdicts.")
    sessions_pending: int = strawberry.field(description=_UNJUDGED)
    sessions_failed: int = strawberry.field(description=_UNJUDGED)
    sessions_without_transcript: int = strawberry.field(description=_UNJUDGED)

    @classmethod
    def of_agent(cls, agent_id: str, calls: Selection, counts: domain.Totals) -> Self:
        return cls(
            agent_id=agent_id,
            calls=calls,
            counted_days=counts.days,
            sessions_total=counts.with_verdicts,
            sessions_pending=counts.goals_pending,
            sessions_failed=counts.goals_failed,
            sessions_without_transcript=counts.goals_without_transcript,
            **_completion(counts.met, counts.unmet),
        )

    @described
    async def goals(self, info: Info) -> list[GoalRate]:
        """Worst first, up to 200."""
        return [*map(GoalRate.of, await service.goal_trends(info.context, self.agent_id, self.calls) or [])]

    @described
    async def not_applicable_total(self, info: Info) -> int:
        """Goals whose condition did not hold. They are in no other total, and no rate."""
        return sum((await service.not_applicable(info.context, self.agent_id, self.calls) or {}).values())

    @described
    async def not_applicable(self, info: Info) -> list[NotApplicableCount]:
        """The same, by goal. The commonest come first, up to 200."""
        counts = Counter(await service.not_applicable(info.context, self.agent_id, self.calls))
        return [NotApplicableCount(goal_name=name, count=count) for name, count in counts.most_common(200)]

    @strawberry.field
    def days(self) -> list[GoalDay]:
        return [GoalDay(day=day, session_count=n, **_completion(*met)) for day, n, *met in sorted(self.counted_days)]
