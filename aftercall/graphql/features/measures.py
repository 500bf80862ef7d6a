"""Any measure's figures, and the calls behind them."""

from datetime import date

import strawberry

from aftercall.graphql.calls.sessions import Session, sessions_page
from aftercall.graphql.fields import Info, Mirror, described
from aftercall.graphql.filters import MeasureInput, SessionFilter, measure_of, selection
from aftercall.graphql.pages import Connection
from aftercall.graphql.rules import needs
from aftercall.schema import measures as domain
from aftercall.schema.calls.call_metrics import Unit
from aftercall.schema.measures import MeasureKind
from aftercall.schema.selection import CallOutcome, Selection
from aftercall.schema.team import Right
from aftercall.service.features import measures as service


@strawberry.type
class Interval(Mirror):
    low: float
    high: float


@strawberry.interface
class MeasureCounts(Mirror):
    judged: int = strawberry.field(name="count", description="How many values the figure rests on.")
    mean: float | None = strawberry.field(description="The rate, from 0 to 1, or the mean.")


@strawberry.type(description="The calls that started on one UTC day. A day with no value is left out.")
class MeasureDay(MeasureCounts):
    day: date


@strawberry.type
class MeasureSummary(MeasureCounts):
    days: list[MeasureDay]


@strawberry.type
class MeasureMean(MeasureCounts):
    pass


@strawberry.type(description="A measure among the calls that met a goal, and among those that did not.")
class GoalLink(Mirror):
    goal_name: str
    met: MeasureMean
    unmet: MeasureMean
    interval: Interval | None = strawberry.field(
        description="Of met minus unmet, at 95% over all the goals. Null under 20 calls on either side."
    )


@strawberry.type(description="Anything that gives a call a value, or none.")
class Measure(Mirror):
    stored: strawberry.Private[domain.Measure]
    key: strawberry.ID
    kind: MeasureKind
    name: str
    is_rate: bool = strawberry.field(description="Each value is 1 or 0, so their mean is a rate.")
    unit: Unit | None
    low: float
    high: float
    higher_is_better: bool

    @strawberry.field
    async def summary(
        self, info: Info, agent_id: strawberry.ID | None = None, filter: SessionFilter | None = None
    ) -> MeasureSummary:
        return MeasureSummary.of(await service.trend(info.context, self.stored, _calls(agent_id, filter)))

    @described
    async def not_applicable_count(
        self, info: Info, agent_id: strawberry.ID | None = None, filter: SessionFilter | None = None
    ) -> int:
        """Calls on which its condition did not hold. They are in no rate."""
        return await service.not_applicable(info.context, self.stored, _calls(agent_id, filter))

    @described
    async def by_goal(
        self, info: Info, agent_id: strawberry.ID | None = None, filter: SessionFilter | None = None
    ) -> list[GoalLink]:
        """Do calls that meet a goal do better on this? The goals with the most calls come first, up to 50."""
        return GoalLink.each(await service.by_goal(info.context, self.stored, _calls(agent_id, filter)))

    @described
    async def sessions(
        self,
        info: Info,
        outcome: CallOutcome = CallOutcome.JUDGED,
        agent_id: strawberry.ID | None = None,
        filter: SessionFilter | None = None,
        first: int = 50,
        after: str | None = None,
    ) -> Connection[Session]:
        """The calls that have a value, unless others are asked for. Newest first."""
        return await sessions_page(info, _calls(agent_id, filter).having(outcome, self.stored), first, after)


def _calls(agent_id: str | None, filter: SessionFilter | None) -> Selection:
    return selection(filter).of_agent(agent_id).for_figures()


@strawberry.type
class MeasureQueries:
    @needs(Right.READ)
    async def measure(self, info: Info, measure: MeasureInput) -> Measure:
        return Measure.of(await measure_of(info, measure))
