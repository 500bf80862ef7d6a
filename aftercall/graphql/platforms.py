"""Hosted platforms."""

from datetime import datetime

import strawberry

from aftercall.graphql.fields import Info, Mirror
from aftercall.graphql.rules import needs
from aftercall.schema.team import Right
from aftercall.service import platforms as service


@strawberry.type(description="The leader's fetching of the calls that no webhook brought.")
class PlatformFetching(Mirror):
    checked_at: datetime | None = strawberry.field(description="When it last asked the platform.")
    fetched_until: datetime | None = strawberry.field(description="A restart carries on from here.")
    fetched_calls: int
    skipped_calls: int = strawberry.field(description="Calls that could never be fetched or read.")
    is_failing: bool = strawberry.field(description="The last check did not finish.")
    last_error: str | None
    last_error_at: datetime | None


@strawberry.type
class Platform(Mirror):
    name: str
    title: str
    webhook_path: str
    secret_setting: str = strawberry.field(description="The setting that its webhooks are checked against.")
    has_secret: bool
    key_setting: str = strawberry.field(description="The setting that turns fetching on.")
    fetching: PlatformFetching | None = strawberry.field(description="Null while the leader has no API key for it.")


@strawberry.type
class PlatformQueries:
    @needs(Right.READ_ALL)
    async def platforms(self, info: Info) -> list[Platform]:
        return [
            Platform.of(each.platform, has_secret=each.has_secret, fetching=PlatformFetching.or_null(each.fetching))
            for each in await service.connections(info.context)
        ]
