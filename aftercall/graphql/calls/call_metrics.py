"""Latency, endings and cost, by day and by version."""

from datetime import date

import strawberry

from aftercall.graphql.fields import Info, Mirror, described
from aftercall.graphql.filters import SessionFilter, selection
from aftercall.graphql.rules import needs
from aftercall.schema.calls.endings import EndReason
from aftercall.schema.calls.timing import Stage
from aftercall.schema.selection import Selection, VersionKey
from aftercall.schema.team import Right
from aftercall.service.calls import call_metrics as service


@strawberry.type(description="In milliseconds, over every wait that was reported.")
class Percentiles(Mirror):
    count: int
    p50: float
    p95: float


@strawberry.type
class LatencyDay(Percentiles):
    day: date


@strawberry.type
class StageLatency(Percentiles):
    stage: Stage


@strawberry.type
class Ending(Mirror):
    reason: EndReason
    calls: int


@strawberry.type(description="Each mean is over the calls that have a value, and is null if none has.")
class CallFigures(Mirror):
    calls: int
    endings: list[Ending]
    costed_calls: int
    cost_usd: float | None
    mean_cost_usd: float | None
    mean_duration_ms: float | None
    mean_interruptions: float | None
    mean_tool_failures: float | None
    mean_longest_silence_ms: float | None


@strawberry.type
class CallFiguresDay(CallFigures):
    day: date


@strawberry.interface
class CallGroup:
    calls: strawberry.Private[Selection]
    version: strawberry.Private[str | None] = None

    @described
    async def latency(self, info: Info, stage: Stage = Stage.REPLY) -> Percentiles | None:
        """Null if no call reports this stage."""
        rows = await service.waits(info.context, self.calls, stage)
        return Percentiles.or_null(next((row for row in rows if row.version == self.version and not row.day), None))

    @strawberry.field
    async def latency_days(self, info: Info, stage: Stage = Stage.REPLY) -> list[LatencyDay]:
        rows = await service.waits(info.context, self.calls, stage)
        return LatencyDay.each(row for row in rows if row.version == self.version and row.day)

    @strawberry.field
    async def figures(self, info: Info) -> CallFigures | None:
        rows = await service.figures(info.context, self.calls)
        return CallFigures.or_null(next((row for row in rows if row.version == self.version and not row.day), None))


@strawberry.type
class VersionMetrics(CallGroup):
    id: strawberry.ID = strawberry.field(description="Of the prompt version.")
    label: str


@strawberry.type(description="Of one agent's ended calls. Days are UTC days, by a call's start.")
class CallMetrics(CallGroup):
    agent_id: strawberry.Private[str]

    @strawberry.field
    async def days(self, info: Info) -> list[CallFiguresDay]:
        return CallFiguresDay.each(row for row in await service.figures(info.context, self.calls) if row.day)

    @described
    async def stages(self, info: Info) -> list[StageLatency]:
        """The parts of a reply that the calls report."""
        return StageLatency.each(await service.stages(info.context, self.calls))

    @described
    async def versions(self, info: Info) -> list[VersionMetrics]:
        """The 20 with the most calls, oldest first."""
        keys = [VersionKey(self.agent_id, label) for label in await service.versions(info.context, self.calls)]
        return [VersionMetrics(calls=self.calls, version=k.label, id=strawberry.ID(k.id), label=k.label) for k in keys]


@strawberry.type
class CallMetricQueries:
    @needs(Right.READ)
    def call_metrics(self, agent_id: strawberry.ID, filter: SessionFilter | None = None) -> CallMetrics:
        return CallMetrics(calls=selection(filter).of_agent(agent_id).for_figures(), agent_id=agent_id)
