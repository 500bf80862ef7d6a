"""Who changed what."""

from datetime import datetime

import strawberry

from aftercall.graphql.fields import Info, Mirror
from aftercall.graphql.pages import Connection, Page
from aftercall.graphql.rules import needs
from aftercall.schema.team import Right
from aftercall.service.team import audit as service


@strawberry.type(description="One change. It holds nothing that was said on a call, and no dimension's value.")
class AuditEntry(Mirror):
    id: strawberry.ID
    at: datetime
    token_name: str = strawberry.field(description="As `me.name` gives it.")
    token_id: strawberry.ID | None = strawberry.field(description="Null unless it was a named token.")
    action: str = strawberry.field(description="The mutation's name, or `backup`.")
    subject_id: strawberry.ID | None = strawberry.field(description="Of the monitor, agent, token or other thing.")
    subject_name: str | None = strawberry.field(description="As it was then. For `dimensionErase`, the key.")
    session_id: strawberry.ID | None = strawberry.field(description="Null once that call is erased or has expired.")
    calls: int | None = strawberry.field(description="How many calls a run or an erasure took.")


@strawberry.type
class AuditQueries:
    @needs(Right.ADMINISTER)
    async def audit_entries(
        self,
        info: Info,
        token_name: str | None = None,
        action: str | None = None,
        session_id: strawberry.ID | None = None,
        first: int = 50,
        after: str | None = None,
    ) -> Connection[AuditEntry]:
        """Every mutation that succeeded, and every backup. Newest first."""
        page = Page(info, first, after)
        wanted = {"token_name": token_name, "action": action, "session_id": session_id}
        rows = await service.page(info.context, page.limit, page.after, **wanted)
        return page.of(rows, AuditEntry.of, lambda entry: (entry.at, entry.id))
