"""Counts of calls, and how often they reach their goals."""

from collections.abc import Iterable
from datetime import date
from typing import Any, Self

import strawberry

from aftercall.clickhouse.calls import totals
from aftercall.clickhouse.calls.conditions import CallFilter
from aftercall.clickhouse.calls.totals import Totals
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described


@strawberry.type(description="The six statuses add up to `total`.")
class StatusCounts:
    total: int
    open: int
    pending: int
    judged: int
    failed: int
    no_transcript: int
    nothing_to_judge: int

    @classmethod
    def of(cls, counts: Totals) -> Self:
        return cls(
            total=counts.open + counts.ended,
            open=counts.open,
            pending=counts.pending,
            judged=counts.judged,
            failed=counts.failed,
            no_transcript=counts.no_transcript,
            nothing_to_judge=counts.nothing_to_judge,
        )


@strawberry.interface
class Completion:
    met_total: int
    unmet_total: int
    completion_rate: float | None = strawberry.field(description="0 to 1; null before the first verdict.")


def completion(counts: totals.Completion) -> dict[str, Any]:
    return {"met_total": counts.met, "unmet_total": counts.unmet, "completion_rate": counts.rate}


@strawberry.type(description="The calls that started on one UTC day. A day with none is left out.")
class GoalDay(Completion):
    day: date
    session_count: int = strawberry.field(description="Ended calls. For one goal, those with a verdict on it.")

    @classmethod
    def each(cls, days: Iterable[totals.Day]) -> list[Self]:
        return [
            cls(day=day, session_count=calls, **completion(totals.Completion(met=met, unmet=unmet)))
            for day, calls, met, unmet in sorted(days)
        ]


@strawberry.type
class GoalRate(Completion):
    counted_days: strawberry.Private[Iterable[totals.Day]]
    name: str
    description: str | None = strawberry.field(description="As the latest judged call worded it.")

    @classmethod
    def of(cls, goal: totals.GoalTotals) -> Self:
        return cls(counted_days=goal.days, name=goal.goal, description=goal.description, **completion(goal))

    @strawberry.field
    def days(self) -> list[GoalDay]:
        return GoalDay.each(self.counted_days)


_UNJUDGED = "Calls that declare goals and have no verdict, by cause."


@strawberry.type
class GoalSummary(Completion):
    agent_id: strawberry.Private[str]
    calls: strawberry.Private[CallFilter]
    counted_days: strawberry.Private[Iterable[totals.Day]]
    sessions_total: int = strawberry.field(description="Calls that have goal verdicts.")
    sessions_pending: int = strawberry.field(description=_UNJUDGED)
    sessions_failed: int = strawberry.field(description=_UNJUDGED)
    sessions_without_transcript: int = strawberry.field(description=_UNJUDGED)

    @classmethod
    def of(cls, agent_id: str, calls: CallFilter, counts: Totals) -> Self:
        return cls(
            agent_id=agent_id,
            calls=calls,
            counted_days=counts.days,
            sessions_total=counts.with_verdicts,
            sessions_pending=counts.goals_pending,
            sessions_failed=counts.goals_failed,
            sessions_without_transcript=counts.goals_without_transcript,
            **completion(counts),
        )

    @described
    async def goals(self, info: Info) -> list[GoalRate]:
        """Worst first, up to 200."""
        return [*map(GoalRate.of, await info.context.load(totals.by_goal, self.agent_id, self.calls) or [])]

    @strawberry.field
    def days(self) -> list[GoalDay]:
        return GoalDay.each(self.counted_days)
