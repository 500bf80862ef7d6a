"""Which calls a list or a total is about."""

from datetime import datetime
from typing import Any

import strawberry

from aftercall.graphql.fields import Info, Mirror, given
from aftercall.schema.calls.call_metrics import CallMetric
from aftercall.schema.calls.dimensions import parse_filters
from aftercall.schema.calls.endings import EndReason
from aftercall.schema.calls.session import SessionStatus
from aftercall.schema.errors import Rejected
from aftercall.schema.measures import Measure
from aftercall.schema.selection import MAX_SEARCH_LENGTH, CallOutcome, Selection, VersionKey
from aftercall.service.features import measures, scopes
from aftercall.service.features.scopes import ArmSide, Scope

strawberry.enum(SessionStatus)
strawberry.enum(ArmSide)
strawberry.enum(
    CallMetric, description="REPLY_LATENCY_MS has one value for each reply, and the rest one for each call."
)
strawberry.enum(EndReason, description="NOT_REACHED is no answer, busy or voicemail. Such a call is not judged.")
strawberry.enum(
    CallOutcome,
    description="Which of a monitor's or a goal's calls to list. BAD is flagged, unmet, or scored in the lower half of "
    "the scale. GOOD is judged, and not BAD. NOT_APPLICABLE calls are in none of the others.",
)


@strawberry.input(description="The call has any of these values. An empty value stands for having none.")
class DimensionFilter:
    key: str
    values: list[str]


@strawberry.type(description="A `DimensionFilter` that was saved.")
class SavedDimensionFilter(Mirror):
    key: str
    values: list[str]


@strawberry.input(description="Every part that is set must hold.")
class SessionFilter:
    started_from: datetime | None = None
    started_before: datetime | None = None
    account_id: str | None = None
    prompt_version_ids: list[strawberry.ID] | None = None
    dimensions: list[DimensionFilter] | None = None
    statuses: list[SessionStatus] | None = None
    failure_cause: strawberry.ID | None = strawberry.field(default=None, description="The id of a `FailureCause`.")
    end_reasons: list[EndReason] | None = None
    simulated: bool | None = strawberry.field(
        default=None, description="Test calls, or real ones. Left out, lists have both, and rates only real ones."
    )
    goal_name: str | None = strawberry.field(default=None, description="Calls that declare this goal.")
    goal_met: bool | None = strawberry.field(default=None, description="The verdict on `goalName`, or on any goal.")
    has_goal_verdicts: bool | None = strawberry.field(default=None, description="If true, only calls with some.")
    search: str | None = strawberry.field(
        default=None,
        description="A phrase in the transcript or a tool's name, whatever its case, spacing and quotes, or an id, or "
        "its first 4 characters or more. A list also holds the call with that whole id if it is outside the dates.",
    )


@strawberry.input(description="Give exactly one.")
class MeasureInput:
    goal_name: str | None = None
    monitor_id: strawberry.ID | None = None
    outcome_name: str | None = None
    metric: CallMetric | None = None


@strawberry.input(description="A goal or a monitor, over the calls of every agent, of one, or of an experiment.")
class ScopeInput:
    goal_name: str | None = None
    monitor_id: strawberry.ID | None = None
    agent_id: strawberry.ID | None = None
    experiment_id: strawberry.ID | None = strawberry.field(default=None, description="Its window and both its arms.")
    arm: ArmSide | None = strawberry.field(default=None, description="Only this arm of the experiment.")


def selection(filter: SessionFilter | None) -> Selection:
    """A field of the filter becomes the part of the selection that has its name."""
    parts: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in given(filter).items()}
    if len(search := parts.pop("search", "")) > MAX_SEARCH_LENGTH:
        raise Rejected(f"`search` is over the limit of {MAX_SEARCH_LENGTH} characters.")
    if "prompt_version_ids" in parts:
        parts["versions"] = tuple(map(VersionKey.from_id, parts.pop("prompt_version_ids")))
        if None in parts["versions"]:
            raise Rejected("`promptVersionIds` holds something that is not the id of a prompt version.")
    parts["dimensions"] = parse_filters(parts.get("dimensions", ()))
    return Selection(**parts, search=search.strip() or None)


async def scope_of(info: Info, scope: ScopeInput, filter: SessionFilter | None = None) -> Scope:
    return await scopes.resolve(info.context, selection(filter), **given(scope))


async def measure_of(info: Info, measure: MeasureInput) -> Measure:
    return await measures.named(info.context, "measure", **given(measure))
