"""An experiment's results."""

import asyncio
from datetime import date
from typing import Any, Self

import strawberry

from aftercall import stats
from aftercall.graphql.calls.sessions import Session, sessions_page
from aftercall.graphql.features.measures import Interval, Measure
from aftercall.graphql.features.monitors import Monitor
from aftercall.graphql.fields import Info, Mirror, described
from aftercall.graphql.pages import Connection
from aftercall.schema.measures import MeasureKind, State
from aftercall.schema.selection import CallOutcome
from aftercall.service.experiments.results import ArmFigures, Row
from aftercall.stats import ExperimentVerdict, SinceChange, WithheldReason

strawberry.enum(ExperimentVerdict)
strawberry.enum(SinceChange)
strawberry.enum(WithheldReason)
strawberry.enum(MeasureKind, name="RowKind")


@strawberry.interface(description="`value` is the rate (0 to 1) or the mean score; `coverage` is judged / eligible.")
class ArmCounts(Mirror):
    eligible: int
    judged: int
    value: float | None
    coverage: float | None


@strawberry.type(description="The calls that started on one UTC day. A day with none is left out.")
class ArmDay(ArmCounts):
    day: date


@strawberry.type
class ArmResult(ArmCounts):
    stored: strawberry.Private[ArmFigures]
    not_applicable: int = strawberry.field(description="Calls where its condition did not hold. They are not eligible.")
    applicable_share: float | None = strawberry.field(description="`judged`, over `judged` plus `notApplicable`.")

    @described
    def failed(self) -> int:
        """Calls that the judge was given up on."""
        return self.stored.count(State.FAILED)

    @described
    def unjudgeable(self) -> int:
        """Calls with no transcript, or without what a rule measures."""
        return self.stored.count(State.UNJUDGEABLE)

    @strawberry.field
    def days(self) -> list[ArmDay]:
        return [ArmDay.of(figures, day=day) for day, figures in self.stored.by_day().items()]

    @described
    async def sessions(
        self,
        info: Info,
        outcome: CallOutcome = CallOutcome.JUDGED,
        day: date | None = None,
        first: int = 50,
        after: str | None = None,
    ) -> Connection[Session]:
        """The calls behind this cell, or behind one day of it. Newest first."""
        return await sessions_page(info, self.stored.calls_having(outcome, day), first, after)


@strawberry.type
class Withheld(Mirror):
    reason: WithheldReason
    checked_gap: float | None = strawberry.field(description="B minus A, under the check that failed.")
    dimension: str | None = strawberry.field(description="For DIMENSION_MIX, the key in which the arms differ.")


@strawberry.type
class Plan(Mirror):
    more_calls: int | None = strawberry.field(description="Judged calls to add to each arm that still takes calls.")
    summary: str


@strawberry.type
class ExperimentResult(Mirror):
    row: strawberry.Private[Row]
    key: strawberry.ID = strawberry.field(description="Tells it from the experiment's other rows.")
    name: str = strawberry.field(description="The monitor's or goal's name.")
    kind: MeasureKind
    measure: Measure
    is_primary: bool = strawberry.field(description="It decides, and the other rows guard against harm.")
    monitor: Monitor | None = strawberry.field(description="In a concluded experiment, as it was defined then.")
    definition_change: str | None = strawberry.field(description="Set when its monitor or goal has been changed.")
    higher_is_better: bool
    arm_a: ArmResult
    arm_b: ArmResult
    gap: float | None = strawberry.field(description="B minus A.")
    interval: Interval | None = strawberry.field(description="The gap's 95% interval, however often it is looked at.")
    p_value: float | None = strawberry.field(description="Valid however often it is looked at.")
    worst_loss: float | None = strawberry.field(description="The most by which the interval lets B be worse than A.")
    verdict: ExperimentVerdict
    withheld: Withheld | None
    since_change: SinceChange | None = strawberry.field(
        description="Set for a winner whose arms ran one after the other: how the later arm's value compares."
    )
    summary: str = strawberry.field(description="The verdict as a person reads it.")
    explanation: str = strawberry.field(description="What it means, for a reader who knows no statistics.")
    caveats: list[str]

    @classmethod
    def of(cls, row: Row, /, **_: Any) -> Self:
        return super().of(
            row.comparison,
            row=row,
            key=row.measure.key,
            measure=Measure.of(row.measure),
            is_primary=row.is_primary,
            name=row.measure.name,
            definition_change=row.definition_change or None,
            kind=row.measure.kind,
            monitor=Monitor.or_null(row.measure.monitor),
            arm_a=ArmResult.of(row.arm_a),
            arm_b=ArmResult.of(row.arm_b),
        )

    @described
    async def fixed_p_value(self) -> float | None:
        """Fisher's or Welch's p-value. It holds for one planned look, and picks no winner."""
        return await asyncio.to_thread(stats.fixed_p, self.row.comparison)

    @described
    def plan(self, gap: float, baseline: float | None = None) -> Plan:
        """The calls needed to find a `gap` that you care about. `baseline` is arm A's value unless given."""
        plan = self.row.plan(gap, baseline)
        return Plan(more_calls=None, summary=plan) if isinstance(plan, str) else Plan.of(plan)
