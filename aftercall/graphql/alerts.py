"""Alerts, and their incidents."""

from datetime import datetime
from typing import Self

import strawberry
from pydantic import AwareDatetime
from yarl import URL

from aftercall.clickhouse.features import alert_values, monitors
from aftercall.clickhouse.features import alerts as stored_alerts
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.monitors import Monitor
from aftercall.graphql.pages import Connection, Page
from aftercall.schema import alerts
from aftercall.schema.alerts import AlertKind, EventKind

strawberry.enum(AlertKind, description="A completion rate, a monitor's rate or mean, or calls left waiting.")


@strawberry.type(description="Something that an alert had to tell, and how its webhook fared.")
class AlertEvent:
    id: strawberry.ID = strawberry.field(description="The `webhook-id` header, the same on every try.")
    at: datetime
    summary: str
    value: float | None
    calls: int
    attempts: int
    delivered_at: datetime | None
    error: str | None = strawberry.field(description="Why the last try failed.")

    @classmethod
    def of(cls, event: alerts.Event) -> Self:
        return cls(
            id=strawberry.ID(event.id),
            at=event.at,
            summary=event.summary,
            value=event.value,
            calls=event.calls,
            attempts=event.attempts,
            delivered_at=event.delivered_at,
            error=event.error or None,
        )


@strawberry.type
class AlertReading:
    value: float | None = strawberry.field(description="A rate from 0 to 1, or a mean score. Null for STALLED.")
    calls: int = strawberry.field(description="Judged in the window. For STALLED, waiting for longer than it.")
    breached: bool | None = strawberry.field(description="Null when there are too few calls to tell.")


@strawberry.type
class Incident:
    alert_id: strawberry.Private[str]
    number: int = strawberry.field(description="From 1, for each alert.")
    opened: AlertEvent
    cleared: AlertEvent | None

    @classmethod
    def of(cls, incident: stored_alerts.Incident) -> Self:
        opened, cleared = incident.opened, AlertEvent.of(incident.cleared) if incident.cleared else None
        return cls(alert_id=opened.alert_id, number=opened.number, opened=AlertEvent.of(opened), cleared=cleared)

    @strawberry.field
    async def alert(self, info: Info) -> "Alert | None":
        return await _alert(info, self.alert_id)


@strawberry.type
class Alert:
    stored: strawberry.Private[alerts.Alert]
    id: strawberry.ID
    name: str
    kind: AlertKind
    agent_id: strawberry.ID | None = strawberry.field(description="Null for every agent.")
    goal_name: str | None = strawberry.field(description="Null for every goal.")
    below: float | None
    above: float | None
    window_minutes: int
    min_calls: int
    webhook_host: str = strawberry.field(description="The rest of the URL is a secret, and is never shown.")
    enabled: bool
    created_at: datetime

    @classmethod
    def of(cls, alert: alerts.Alert) -> Self:
        return cls(
            stored=alert,
            id=strawberry.ID(alert.id),
            name=alert.name,
            kind=alert.kind,
            agent_id=strawberry.ID(alert.agent_id) if alert.agent_id else None,
            goal_name=alert.goal_name or None,
            below=alert.below,
            above=alert.above,
            window_minutes=alert.window_minutes,
            min_calls=alert.min_calls,
            webhook_host=URL(alert.webhook_url).host or "",
            enabled=alert.enabled,
            created_at=alert.created_at,
        )

    @strawberry.field
    async def monitor(self, info: Info) -> Monitor | None:
        monitor = (await info.context.once(monitors.current)).get(self.stored.monitor_id)
        return Monitor.of(monitor) if monitor else None

    @described
    async def firing(self, info: Info) -> bool:
        """It has an open incident."""
        last = (await info.context.once(stored_alerts.latest_events)).get(self.id)
        return last is not None and last.kind is EventKind.OPENED

    @described
    async def reading(self, info: Info) -> AlertReading:
        """Its figure now. Incidents follow on the next sweep."""
        monitor = (await info.context.once(monitors.current)).get(self.stored.monitor_id)
        reading = await info.context.once(alert_values.read, self.stored, monitor, info.context.settings.idle_seconds)
        return AlertReading(value=reading.value, calls=reading.calls, breached=self.stored.is_breached(reading))

    @strawberry.field
    async def last_test(self, info: Info) -> AlertEvent | None:
        test = (await info.context.once(stored_alerts.latest_events, tests=True)).get(self.id)
        return AlertEvent.of(test) if test else None


async def _alert(info: Info, id: str) -> Alert | None:
    alert = (await info.context.once(stored_alerts.current)).get(id)
    return Alert.of(alert) if alert else None


@strawberry.type
class AlertQueries:
    @strawberry.field
    async def alert(self, info: Info, id: strawberry.ID) -> Alert | None:
        return await _alert(info, id)

    @described
    async def alerts(self, info: Info) -> list[Alert]:
        """Newest first. There are at most 100."""
        known = await info.context.once(stored_alerts.current)
        info.context.count_nodes(len(known))
        return [*map(Alert.of, known.values())]

    @described
    async def incidents(
        self, info: Info, alert_id: strawberry.ID | None = None, first: int = 50, after: str | None = None
    ) -> Connection[Incident]:
        """Newest first."""
        page = Page(info, first, after, tuple[AwareDatetime, str])
        rows = await info.context.once(stored_alerts.incidents, alert_id, page.limit, page.after)
        return page.of(rows, Incident.of, lambda incident: (incident.opened.at, incident.opened.alert_id))
