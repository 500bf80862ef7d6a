"""What really happened after calls, and what users declare about it."""

from datetime import datetime
from typing import Any, Self

import strawberry

from aftercall.graphql.features.measures import Measure
from aftercall.graphql.fields import EditVersion, Info, Mirror, given, version_field
from aftercall.graphql.payloads import DeletePayload, Payload
from aftercall.graphql.rules import needs
from aftercall.schema import measures
from aftercall.schema.calls import outcomes as domain
from aftercall.schema.team import Right
from aftercall.service.features import outcomes as service


@strawberry.type(description="The outcomes that share one name.")
class OutcomeDefinition(Mirror):
    stored: strawberry.Private[domain.Declaration]
    name: str
    measure: Measure
    no_after_hours: float | None = strawberry.field(description="A call still without it this long after has 0.")
    low: float | None = strawberry.field(description="As declared. `measure` has the range that is in use.")
    high: float | None
    higher_is_better: bool
    only_yes: bool = strawberry.field(description="Every value is yes, so silence should probably mean no.")
    out_of_range: bool = strawberry.field(description="Some values are past the declared range, and count as its end.")
    version = version_field()

    @classmethod
    def of(cls, outcome: domain.OutcomeDefinition, /, **_: Any) -> Self:
        measure = Measure.of(measures.Measure.of_outcome(outcome))
        return super().of(
            outcome.declared, measure=measure, only_yes=outcome.only_yes, out_of_range=outcome.out_of_range
        )


@strawberry.type(description="Outcomes of one name whose calls have not come.")
class UnmatchedOutcomes(Mirror):
    name: str
    count: int = strawberry.field(description="How many different ids they name.")
    last_session_id: strawberry.ID
    last_received_at: datetime


@strawberry.type
class OutcomeQueries:
    @needs(Right.READ)
    async def outcomes(
        self, info: Info, agent_id: strawberry.ID | None = None, first: int = 200
    ) -> list[OutcomeDefinition]:
        """Those that calls hold. The commonest come first, up to 200."""
        return OutcomeDefinition.each((await service.listed(info.context, agent_id))[: max(0, first)])

    @needs(Right.READ)
    async def outcome(self, info: Info, name: str) -> OutcomeDefinition | None:
        """Null until a call holds it."""
        return OutcomeDefinition.or_null(await service.held(info.context, name))

    @needs(Right.READ_ALL)
    async def unmatched_outcomes(self, info: Info) -> list[UnmatchedOutcomes]:
        """The commonest come first, up to 200."""
        return UnmatchedOutcomes.each(await service.unmatched(info.context))


@strawberry.input(description="It replaces whatever was declared under this name.")
class OutcomeDeclareInput:
    name: str
    no_after_hours: float | None = strawberry.field(default=None, description="Left out, silence means unknown.")
    low: float | None = strawberry.field(default=None, description="A number's range. Give both ends, or neither.")
    high: float | None = None
    higher_is_better: bool = True


@strawberry.type
class OutcomePayload(Payload):
    outcome: OutcomeDefinition | None


@strawberry.type
class OutcomeMutations:
    @needs(Right.EDIT)
    async def outcome_declare(
        self, info: Info, input: OutcomeDeclareInput, version: EditVersion = None
    ) -> OutcomePayload:
        """It changes figures, past ones too, and no stored value."""
        return OutcomePayload.of(await service.declare(info.context, version, **given(input)))

    @needs(Right.EDIT)
    async def unmatched_outcomes_discard(self, info: Info, name: str) -> DeletePayload:
        """Deletes the outcomes of this name that match no call."""
        return DeletePayload.of(await service.discard_unmatched(info.context, name))
