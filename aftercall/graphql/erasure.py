"""Removing a call for good."""

import strawberry

from aftercall.clickhouse.privacy import erasure
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.user_errors import DeletePayload, attempt, found
from aftercall.recordings import Recordings


@strawberry.type
class ErasureMutations:
    @described
    async def session_erase(self, info: Info, id: strawberry.ID) -> DeletePayload:
        """Removes a call with its spans, logs and recording. Whatever arrives later under its id is dropped."""

        async def erase() -> strawberry.ID:
            found(await erasure.erase(info.context.db, id) or None, "call", "id")
            await Recordings(info.context.settings).delete([id])
            info.context.work_queued()
            return id

        deleted, errors = await attempt(info, erase())
        return DeletePayload(deleted_id=deleted, user_errors=errors)
