"""Alerts, and their incidents."""

from datetime import datetime

import strawberry

from aftercall.graphql.calls.sessions import Session, sessions_page
from aftercall.graphql.calls.spans import Attribute
from aftercall.graphql.features.measures import Measure
from aftercall.graphql.features.monitors import Monitor
from aftercall.graphql.fields import EditVersion, Info, Mirror, RequestId, described, given, version_field
from aftercall.graphql.filters import DimensionFilter, MeasureInput, SavedDimensionFilter
from aftercall.graphql.pages import Connection, Page
from aftercall.graphql.payloads import DeletePayload, Payload
from aftercall.graphql.rules import needs
from aftercall.schema.features import alerts as domain
from aftercall.schema.features.alerts import AlertKind, EventKind
from aftercall.schema.team import Right
from aftercall.service.features import alerts as service
from aftercall.service.features import measures

strawberry.enum(
    AlertKind, description="A completion rate, a monitor's or other measure's rate or mean, or calls left waiting."
)


@strawberry.type(description="Something that an alert had to tell, and how its webhook fared.")
class AlertEvent(Mirror):
    id: strawberry.ID = strawberry.field(description="The `webhook-id` header, the same on every try.")
    stored: strawberry.Private[domain.Event]
    at: datetime
    text: str = strawberry.field(name="summary")
    value: float | None
    calls: int
    attempts: int
    delivered_at: datetime | None
    error: str | None = strawberry.field(description="Why the last try failed.")

    @described
    def slice(self) -> Attribute | None:
        """The dimension and value of the calls that explain why the incident opened, if any do."""
        event = self.stored
        return Attribute(key=event.slice_key, value=event.slice_value) if event.slice_value else None


@strawberry.type
class AlertReading(Mirror):
    value: float | None = strawberry.field(description="A rate from 0 to 1, or a mean score. Null for STALLED.")
    calls: int = strawberry.field(description="Judged in the window. For STALLED, waiting for longer than it.")
    breached: bool | None = strawberry.field(
        description="Null when there are too few calls to tell, or the alert has an `idleReason`."
    )


@strawberry.type
class Incident(Mirror):
    stored: strawberry.Private[domain.Incident]
    opened: AlertEvent
    cleared: AlertEvent | None

    @described
    def number(self) -> int:
        """From 1, for each alert."""
        return self.stored.opened.number

    @strawberry.field
    async def alert(self, info: Info) -> "Alert | None":
        return Alert.or_null((await service.current(info.context)).get(self.stored.opened.alert_id))


@strawberry.type
class Alert(Mirror):
    stored: strawberry.Private[domain.Alert]
    id: strawberry.ID
    name: str
    kind: AlertKind
    agent_id: strawberry.ID | None = strawberry.field(description="Null for every agent.")
    goal_name: str | None = strawberry.field(description="Null for every goal.")
    dimensions: list[SavedDimensionFilter]
    percentile: int | None
    below: float | None
    above: float | None
    window_minutes: int
    min_calls: int
    webhook_host: str = strawberry.field(description="The rest of the URL is a secret, and is never shown.")
    enabled: bool
    created_at: datetime
    version = version_field()

    @strawberry.field
    async def monitor(self, info: Info) -> Monitor | None:
        return await Monitor.by_id(info, self.stored.monitor_id)

    @described
    async def measure(self, info: Info) -> Measure | None:
        """What an alert of the kind MEASURE watches."""
        return Measure.or_null(await measures.load(info.context, self.stored.other_measure))

    @described
    async def firing(self, info: Info) -> bool:
        """It has an open incident."""
        last = (await service.latest_events(info.context)).get(self.id)
        return last is not None and last.kind is EventKind.OPENED

    @described
    async def idle_reason(self, info: Info) -> str | None:
        """Why it cannot fire, such as that its monitor is archived."""
        return await service.idle_reason(info.context, self.stored) or None

    @described
    async def reading(self, info: Info) -> AlertReading:
        """Its figure now. Incidents follow on the next sweep."""
        value = await service.value_of(info.context, self.stored)
        idle = await service.idle_reason(info.context, self.stored)
        return AlertReading.of(value, breached=None if idle else self.stored.is_breached(value))

    @described
    async def sessions(self, info: Info, first: int = 50, after: str | None = None) -> Connection[Session] | None:
        """The calls that its reading counts, newest first. Null for STALLED."""
        calls = await service.window(info.context, self.stored)
        return await sessions_page(info, calls, first, after) if calls else None

    @strawberry.field
    async def last_test(self, info: Info) -> AlertEvent | None:
        return AlertEvent.or_null((await service.latest_events(info.context, tests=True)).get(self.id))


@strawberry.type
class AlertQueries:
    @needs(Right.READ_ALL)
    async def alert(self, info: Info, id: strawberry.ID) -> Alert | None:
        return Alert.or_null((await service.current(info.context)).get(id))

    @needs(Right.READ_ALL)
    async def alerts(self, info: Info) -> list[Alert]:
        """Newest first. There are at most 100."""
        known = await service.current(info.context)
        info.context.count_nodes(len(known))
        return Alert.each(known.values())

    @needs(Right.READ_ALL)
    async def incidents(
        self, info: Info, alert_id: strawberry.ID | None = None, first: int = 50, after: str | None = None
    ) -> Connection[Incident]:
        """Newest first."""
        page = Page(info, first, after)
        rows = await service.incidents(info.context, alert_id, page.limit, page.after)
        return page.of(rows, Incident.of, lambda incident: (incident.opened.at, incident.opened.alert_id))


@strawberry.input(description="Fires when the figure over the window is under `below`, or over `above`. Give one.")
class AlertCreateInput:
    name: str
    kind: AlertKind | None = strawberry.field(
        default=None, description="It follows from what is named, or else is GOAL."
    )
    agent_id: strawberry.ID | None = strawberry.field(default=None, description="Every agent when left out.")
    goal_name: str | None = strawberry.field(default=None, description="Every goal when left out.")
    monitor_id: strawberry.ID | None = None
    measure: MeasureInput | None = strawberry.field(default=None, description="Any measure, in place of those two.")
    dimensions: list[DimensionFilter] | None = strawberry.field(default=None, description="Only these calls count.")
    percentile: int | None = strawberry.field(default=None, description="Of a metric, in place of its mean: 1 to 99.")
    below: float | None = strawberry.field(default=None, description="A rate from 0 to 1, or a score.")
    above: float | None = None
    window_minutes: int = strawberry.field(description="For STALLED, how long a call may wait to be judged.")
    min_calls: int = strawberry.field(description="Judged calls needed to tell. For STALLED, waiting calls to fire.")
    webhook_url: str


@strawberry.input(description="What is left out stays as it is. What an alert watches cannot change.")
class AlertUpdateInput:
    name: str | None = None
    below: float | None = None
    above: float | None = None
    window_minutes: int | None = None
    min_calls: int | None = None
    webhook_url: str | None = None
    enabled: bool | None = strawberry.field(default=None, description="Turning it off clears its open incident.")


@strawberry.type
class AlertPayload(Payload):
    alert: Alert | None
    signing_secret: str | None = strawberry.field(description="Verifies its webhooks. Only `alertCreate` shows it.")


@strawberry.type
class AlertMutations:
    @needs(Right.EDIT)
    async def alert_create(self, info: Info, input: AlertCreateInput, request_id: RequestId = None) -> AlertPayload:
        alert = await service.create(info.context, request_id=request_id, **given(input))
        return AlertPayload.of(alert, signing_secret=alert.signing_secret)

    @needs(Right.EDIT)
    async def alert_update(
        self, info: Info, id: strawberry.ID, input: AlertUpdateInput, version: EditVersion = None
    ) -> AlertPayload:
        """Webhooks that are still waiting go to the new URL."""
        return AlertPayload.of(await service.update(info.context, id, version, **given(input)))

    @needs(Right.EDIT)
    async def alert_test(self, info: Info, id: strawberry.ID) -> AlertPayload:
        """Sends one test webhook, with no retry. `lastTest` tells how it went."""
        return AlertPayload.of(await service.send_test(info.context, id))

    @needs(Right.EDIT)
    async def alert_delete(self, info: Info, id: strawberry.ID) -> DeletePayload:
        """Its incidents go with it, and nothing more is sent."""
        return DeletePayload.of(await service.delete(info.context, id))
