"""Reading stored calls again after an upgrade."""

from datetime import datetime

import strawberry

from aftercall.graphql.features.runs import CostPreview
from aftercall.graphql.fields import Info, Mirror, described
from aftercall.graphql.payloads import Payload
from aftercall.graphql.rules import needs
from aftercall.schema.features.jobs import RunStatus
from aftercall.schema.team import Right
from aftercall.service.calls import rereads as service


@strawberry.type
class RereadCost(CostPreview):
    pass


@strawberry.type(description="Stored calls being rebuilt from their pieces. The counts are of the calls read so far.")
class Reread(Mirror):
    stored: strawberry.Private[service.Reread]
    id: strawberry.ID
    is_preview: bool = strawberry.field(description="It only counts, and changes nothing.")
    status: RunStatus
    created_at: datetime
    agent_id: strawberry.ID | None
    started_from: datetime | None
    started_before: datetime | None
    total_calls: int
    finished_calls: int
    changed_calls: int = strawberry.field(description="In their transcript, or in anything else, such as their tokens.")
    new_transcripts: int = strawberry.field(description="Changed calls whose transcript differs.")
    withheld_calls: int = strawberry.field(
        description="Changed calls that can no longer be judged, as when words are missing. They lose their verdicts."
    )
    expired_calls: int = strawberry.field(description="Left as they are, since some of their pieces are gone.")
    skipped_calls: int = strawberry.field(
        description="Left as they are, since they are very large, could not be read, or changed meanwhile."
    )

    @described
    async def cost(self, info: Info) -> RereadCost:
        """Of judging the changed calls. A verdict on an unchanged transcript is kept."""
        return RereadCost.of(await service.cost(info.context, self.stored))


@strawberry.type
class RereadPayload(Payload):
    reread: Reread | None


@strawberry.type
class RereadQueries:
    @needs(Right.READ_ALL)
    async def reread(self, info: Info, id: strawberry.ID | None = None) -> Reread | None:
        """With no id, the latest."""
        return Reread.or_null(await (service.latest(info.context) if id is None else service.load(info.context, id)))


@strawberry.type
class RereadMutations:
    @needs(Right.EDIT)
    async def reread_preview(
        self,
        info: Info,
        agent_id: strawberry.ID | None = None,
        started_from: datetime | None = None,
        started_before: datetime | None = None,
    ) -> RereadPayload:
        """Starts to count the stored calls that this release would read differently. Follow it with `reread`."""
        return RereadPayload.of(await service.preview(info.context, agent_id, started_from, started_before))

    @needs(Right.EDIT)
    async def reread_apply(self, info: Info, preview_id: strawberry.ID) -> RereadPayload:
        """Reads the preview's calls again, stores those that change, and has them judged behind live calls."""
        return RereadPayload.of(await service.apply(info.context, preview_id))

    @needs(Right.EDIT)
    async def reread_cancel(self, info: Info, id: strawberry.ID) -> RereadPayload:
        """Calls that have changed already stay so, and are judged."""
        return RereadPayload.of(await service.cancel(info.context, id))
