"""Which calls a list or a total is about."""

from datetime import datetime

import strawberry

from aftercall.clickhouse.calls.conditions import CallFilter
from aftercall.graphql import pages
from aftercall.schema.errors import Rejected
from aftercall.schema.experiments import VersionKey
from aftercall.schema.session import SessionStatus

_LONGEST_SEARCH = 200

strawberry.enum(SessionStatus)


@strawberry.input(description="Every part that is set must hold.")
class SessionFilter:
    started_from: datetime | None = None
    started_before: datetime | None = None
    account_id: str | None = None
    prompt_version_ids: list[strawberry.ID] | None = None
    statuses: list[SessionStatus] | None = None
    simulated: bool | None = None
    goal_name: str | None = strawberry.field(default=None, description="Calls that declare this goal.")
    goal_met: bool | None = strawberry.field(default=None, description="The verdict on `goalName`, or on any goal.")
    search: str | None = strawberry.field(default=None, description="Text in the transcript, in any case, or an id.")


def call_filter(given: SessionFilter | None) -> CallFilter:
    if given is None:
        return CallFilter()
    if len(given.search or "") > _LONGEST_SEARCH:
        raise Rejected(f"`search` is over the limit of {_LONGEST_SEARCH} characters.")
    versions = None if given.prompt_version_ids is None else [*map(version_key, given.prompt_version_ids)]
    if versions and None in versions:
        raise Rejected("`promptVersionIds` holds something that is not the id of a prompt version.")
    return CallFilter(
        started_from=given.started_from,
        started_before=given.started_before,
        account_id=given.account_id,
        versions=None if versions is None else tuple(filter(None, versions)),
        statuses=None if given.statuses is None else tuple(given.statuses),
        simulated=given.simulated,
        goal_name=given.goal_name,
        goal_met=given.goal_met,
        search=(given.search or "").strip() or None,
    )


def version_id(key: VersionKey) -> strawberry.ID:
    return strawberry.ID(pages.encode((key.agent_id, key.label)))


def version_key(id: str) -> VersionKey | None:
    parts = pages.decode(id, tuple[str, str])
    return VersionKey(*parts) if parts else None
