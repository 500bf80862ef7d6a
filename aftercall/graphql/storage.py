"""The state of the disk under the store."""

import strawberry

from aftercall.graphql.fields import Info
from aftercall.graphql.rules import needs
from aftercall.schema.team import Right
from aftercall.service import storage as service


@strawberry.type
class StorageQueries:
    @needs(Right.READ_ALL)
    def storage_warnings(self, info: Info) -> list[str]:
        """Empty unless the embedded store's disk is nearly full, is full, or has failed a write."""
        return service.warnings(info.context)
