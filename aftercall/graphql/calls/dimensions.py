"""Any measure by a dimension, what stands out, and erasure by a dimension's value."""

import strawberry

from aftercall.graphql.features.measures import Interval
from aftercall.graphql.fields import Info, Mirror, described
from aftercall.graphql.filters import MeasureInput, SessionFilter, measure_of, selection
from aftercall.graphql.payloads import Payload
from aftercall.graphql.rules import needs
from aftercall.schema.selection import Selection
from aftercall.schema.team import Right
from aftercall.service.calls import dimensions as service


@strawberry.type
class DimensionValue(Mirror):
    value: str
    calls: int


@strawberry.type
class DimensionKey(Mirror):
    calls: strawberry.Private[Selection]
    key: str
    value_count: int

    @described
    async def values(self, info: Info) -> list[DimensionValue]:
        """The 100 most common, most common first."""
        return DimensionValue.each(await service.suggested_values(info.context, self.key, self.calls))


@strawberry.type(description="The calls that share one value of a dimension. `value` is null for those that have none.")
class Slice(Mirror):
    value: str | None
    count: int = strawberry.field(description="How many values the figures rest on.")
    calls: int = strawberry.field(description="How many calls those values come from.")
    mean: float | None = strawberry.field(description="The rate, from 0 to 1, or the mean.")
    interval: Interval | None = strawberry.field(description="95%, of `mean`.")
    p50: float | None = strawberry.field(description="Null for a rate, as is `p95`.")
    p95: float | None


@strawberry.type(
    description="Calls with this value do clearly worse than the rest, allowing for every slice that was looked at."
)
class Standout(Mirror):
    key: str
    value: str
    calls: int
    mean: float
    rest: float = strawberry.field(description="The rate or mean of all the other calls.")
    gap: float = strawberry.field(description="`mean` minus `rest`.")


@strawberry.type
class DimensionErasePayload(Payload):
    erased_calls: int | None


@strawberry.type
class DimensionQueries:
    @needs(Right.READ)
    async def dimension_keys(
        self, info: Info, agent_id: strawberry.ID | None = None, filter: SessionFilter | None = None
    ) -> list[DimensionKey]:
        """From the latest calls, most common first. A key with a value for each call is left out."""
        calls = selection(filter).of_agent(agent_id)
        return [DimensionKey.of(key, calls=calls) for key in await service.suggestions(info.context, calls)]

    @needs(Right.READ)
    async def breakdown(
        self,
        info: Info,
        measure: MeasureInput,
        by: str,
        agent_id: strawberry.ID | None = None,
        filter: SessionFilter | None = None,
        first: int = 20,
    ) -> list[Slice]:
        """`by` is a dimension's key, or one of agent, account, version (its label) and end_reason.

        For a dimension with one of those names, put `dimensions.` before it. The largest slices come first.
        """
        chosen, calls = await measure_of(info, measure), selection(filter).of_agent(agent_id)
        return Slice.each(await service.breakdown(info.context, chosen, calls, by, first))

    @needs(Right.READ)
    async def standouts(
        self,
        info: Info,
        measure: MeasureInput,
        agent_id: strawberry.ID | None = None,
        filter: SessionFilter | None = None,
    ) -> list[Standout]:
        """Up to 20, the clearest first."""
        chosen = await measure_of(info, measure)
        return Standout.each(await service.standouts(info.context, chosen, selection(filter).of_agent(agent_id)))

    @needs(Right.ADMINISTER)
    async def dimension_erase_preview(self, info: Info, key: str, value: str) -> int:
        """How many calls `dimensionErase` would erase."""
        return await service.count_to_erase(info.context, key, value)


@strawberry.type
class DimensionMutations:
    @needs(Right.ADMINISTER)
    async def dimension_erase(self, info: Info, key: str, value: str, expected_calls: int) -> DimensionErasePayload:
        """Erases every call with this value, as `sessionErase` does, if there are as many as the preview said."""
        return DimensionErasePayload.of(await service.erase(info.context, key, value, expected_calls))
