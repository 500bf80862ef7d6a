"""Alerts' events, as webhooks to send. Each alert's go in order."""

import html

import orjson

from aftercall.analyzer.call_writer import CallWriter
from aftercall.clickhouse.features import alerts
from aftercall.schema.features.alerts import Alert, Event, EventKind

_HEADLINES = {EventKind.OPENED: "Firing", EventKind.CLEARED: "Cleared", EventKind.TEST: "Test"}


class AlertOutbox:
    noun = "alert"

    def __init__(self, writer: CallWriter) -> None:
        self._writer = writer

    async def waiting(self) -> list[tuple[Alert, Event]]:
        events = await alerts.undelivered(self._writer.db)
        rules = await alerts.current(self._writer.db) if events else {}
        return [(rules[event.alert_id], event) for event in events if event.alert_id in rules]

    async def body(self, alert: Alert, event: Event) -> bytes:
        return _payload(alert, event)

    async def save(self, event: Event) -> None:
        await alerts.save_events(self._writer.db, [event], self._writer.next_version())


def _payload(alert: Alert, event: Event) -> bytes:
    """Slack shows `text`. Escaping its three control characters keeps a name from being a mention or a link."""
    text = html.escape(f"{_HEADLINES[event.kind]}: {alert.name}. {event.text}", quote=False)
    data = {
        "alert_id": alert.id,
        "name": alert.name,
        "kind": alert.kind,
        "incident": None if event.kind is EventKind.TEST else event.number,
        "agent_id": alert.agent_id or None,
        "goal_name": alert.goal_name or None,
        "monitor_id": alert.monitor_id or None,
        **({"measure": alert.other_measure} if alert.other_measure else {}),
        **({"dimensions": alert.dimensions} if alert.dimensions else {}),
        **({"slice": {"key": event.slice_key, "value": event.slice_value}} if event.slice_value else {}),
        **({"percentile": alert.percentile} if alert.percentile else {}),
        "value": event.value,
        "calls": event.calls,
        "below": alert.below,
        "above": alert.above,
        "window_minutes": alert.window_minutes,
    }
    body = {"text": text, "type": f"alert.{event.kind.lower()}", "timestamp": event.at, "data": data}
    return orjson.dumps(body, option=orjson.OPT_UTC_Z)
