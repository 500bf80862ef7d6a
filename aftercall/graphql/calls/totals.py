"""Counts of calls, and how often they reach their goals."""

from collections import Counter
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
class Completion(Mirror):
    met: int = strawberry.field(name="metTotal")
    unmet: int = strawberry.field(name="unmetTotal")
    rate: float | None = strawberry.field(name="completionRate", description="0 to 1; null before the first verdict.")


def _of_goal(judged: int, met: float) -> domain.Completion:
    return domain.Completion(met=round(met), unmet=round(judged - met))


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
    def of(cls, trend: domain.Trend, /, **_: Any) -> Self:
        goal = Goal.worded(trend.measure.removeprefix(GOAL_PREFIX), trend.question)
        counts = _of_goal(trend.judged, trend.total)
        return super().of(counts, trend=trend, name=goal.name, description=goal.description, when=goal.when or None)

    @strawberry.field
    def days(self) -> list[GoalDay]:
        return [GoalDay.of(_of_goal(n, met), day=day, session_count=n) for day, n, met in self.trend.days]


@strawberry.type(description="How many calls a goal's condition did not hold on.")
class NotApplicableCount:
    goal_name: str
    count: int


_UNJUDGED = "Calls that declare goals and have no verdict, by cause."


@strawberry.type
class GoalSummary(Completion):
    agent_id: strawberry.Private[str]
    calls: strawberry.Private[Selection]
    stored: strawberry.Private[domain.Totals]
    with_verdicts: int = strawberry.field(name="sessionsTotal", description="Calls that have goal verdicts.")
    goals_pending: int = strawberry.field(name="sessionsPending", description=_UNJUDGED)
    goals_failed: int = strawberry.field(name="sessionsFailed", description=_UNJUDGED)
    goals_without_transcript: int = strawberry.field(name="sessionsWithoutTranscript", description=_UNJUDGED)

    @described
    async def goals(self, info: Info) -> list[GoalRate]:
        """Worst first, up to 200."""
        return GoalRate.each(await service.goal_trends(info.context, self.agent_id, self.calls))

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
        return [
            GoalDay.of(domain.Completion(met=met, unmet=unmet), day=day, session_count=calls)
            for day, calls, met, unmet in sorted(self.stored.days)
        ]
