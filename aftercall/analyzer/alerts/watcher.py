"""Checks every alert on each sweep, and records the incidents that open and clear."""

import asyncio
from collections.abc import Callable

import structlog

from aftercall.analyzer.alerts.causes import with_cause
from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.loops import forever, log_failure
from aftercall.clickhouse.features import alert_values, alerts, measures
from aftercall.schema.calls import dimensions
from aftercall.schema.features.alerts import Alert, AlertKind, AlertValue, Event, EventKind
from aftercall.schema.measures import Measure
from aftercall.schema.settings import Settings
from aftercall.schema.text import counted
from aftercall.schema.times import now

log = structlog.get_logger()


async def watch_alerts(writer: CallWriter, settings: Settings, on_event: Callable[[], None]) -> None:
    db = writer.db

    async def check(alert: Alert, last: Event | None, measure: Measure | None) -> None:
        monitor = measure and measure.monitor
        watching = alert.enabled and (alert.kind is not AlertKind.MONITOR or bool(monitor and monitor.enabled))
        reading = await alert_values.read(db, alert, measure, settings.idle_seconds) if watching else None
        if event := next_event(alert, last, reading):
            if reading and reading.value is not None and event.kind is EventKind.OPENED:
                event = await with_cause(db, event, alert, measure, reading, settings.idle_seconds)
            await alerts.save_events(db, [event], writer.next_version())
            log.info(f"an incident {event.kind.lower()}", alert=alert.id, incident=event.number)
            on_event()

    async def sweep() -> None:
        if rules := await alerts.current(db):
            latest = await alerts.latest_events(db)
            known = await measures.load(db, [alert.measure_key for alert in rules.values() if alert.enabled])
            for alert in rules.values():
                try:
                    await check(alert, latest.get(alert.id), known.get(alert.measure_key))
                except Exception as error:  # the other alerts are still checked
                    log_failure("an alert could not be checked", error, alert=alert.id)
        await asyncio.sleep(settings.sweep_seconds)

    await forever("Checking alerts", sweep)


def next_event(alert: Alert, last: Event | None, reading: AlertValue | None) -> Event | None:
    """`reading` is None for an alert that is not watching. Too few calls change nothing: silence is no recovery."""
    is_open = last is not None and last.kind is EventKind.OPENED
    breached = alert.is_breached(reading) if reading else False
    if breached is None or breached == is_open:
        return None
    turned_off = f"The {'monitor' if alert.enabled else 'alert'} was turned off."
    return Event(
        alert_id=alert.id,
        number=(last.number if last else 0) + breached,
        kind=EventKind.OPENED if breached else EventKind.CLEARED,
        at=now(),
        summary=_summary(alert, reading) if reading else turned_off,
        calls=reading.calls if reading else 0,
        value=reading.value if reading else None,
    )


def _summary(alert: Alert, reading: AlertValue) -> str:
    window, calls = _window(alert.window_minutes), counted(reading.calls)
    if reading.value is None:
        return f"{calls} {'has' if reading.calls == 1 else 'have'} waited over {window} for the analyzer."
    shown = reading.spell
    if alert.kind is not AlertKind.GOAL:
        summary = f"p{alert.percentile}" if alert.percentile else "rate" if reading.is_rate else "mean"
        figure = f"The {summary} of “{reading.measure_name}”"
    else:
        figure = "The completion rate" + (f" of “{alert.goal_name}”" if alert.goal_name else "")
    agent = f" for {alert.agent_id}" if alert.agent_id else ""
    agent += f" with {dimensions.describe(alert.dimensions)}" if alert.dimensions else ""
    limit = f"below {shown(alert.below)}" if alert.below is not None else f"above {shown(alert.above or 0)}"
    period = window.removeprefix("1 ")
    return f"{figure}{agent} is {shown(reading.value)} over {calls} in the last {period}. The alert fires {limit}."


def _window(minutes: int) -> str:
    size, unit = next(pair for pair in ((1440, "day"), (60, "hour"), (1, "minute")) if minutes % pair[0] == 0)
    return counted(minutes // size, unit)
