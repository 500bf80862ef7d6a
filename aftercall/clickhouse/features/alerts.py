"""Alert rules, and the events that they have had."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime

from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.clickhouse.engine.literals import TIME, literal
from aftercall.clickhouse.engine.row_versions import BELOW_EVERY_LEADER
from aftercall.schema.features.alerts import Alert, Event, EventKind, Incident

ALERTS = f"SELECT {columns_of(Alert)} FROM alerts FINAL ORDER BY created_at DESC, id DESC"
EVENTS = f"""
    SELECT {columns_of(Event)} FROM alert_events FINAL
    WHERE alert_id IN (SELECT id FROM alerts FINAL)
"""
LATEST = f"{EVENTS} AND (kind = 'TEST') = {{tests:Bool}} ORDER BY number DESC, kind DESC LIMIT 1 BY alert_id"

# Only the oldest of each alert, so that an incident cannot be told to clear before it is told to open.
UNDELIVERED = f"""
    {EVENTS} AND delivered_at IS NULL AND (kind != 'TEST' OR attempts = 0)
    ORDER BY number, kind LIMIT 1 BY alert_id, kind = 'TEST'
"""


async def current(db: Database) -> dict[str, Alert]:
    """Newest first."""
    return {alert.id: alert for alert in await db.select("alerts", Alert, ALERTS)}


async def load(db: Database, id: str) -> Alert | None:
    return (await current(db)).get(id)


async def latest_events(db: Database, tests: bool = False) -> dict[str, Event]:
    """By alert. One whose latest event is OPENED has an open incident."""
    return {event.alert_id: event for event in await db.select("latest_alert_events", Event, LATEST, tests=tests)}


async def undelivered(db: Database) -> list[Event]:
    return await db.select("undelivered_events", Event, UNDELIVERED)


async def save_events(db: Database, events: Sequence[Event], version: int = BELOW_EVERY_LEADER) -> None:
    await db.insert("alert_events", (asdict(event) | {"version": version} for event in events))


async def incidents(
    db: Database, alert_id: str | None, limit: int, after: tuple[datetime, str] | None
) -> list[Incident]:
    """Newest first."""
    its_own = "1" if alert_id is None else f"alert_id = {literal(alert_id)}"
    older = f"(at, alert_id) < ({literal(after[0], TIME)}, {literal(after[1])})" if after else "1"
    sql = f"""
        {EVENTS} AND kind != 'TEST' AND (alert_id, number) IN (
            SELECT alert_id, number FROM ({EVENTS}) WHERE kind = 'OPENED' AND {its_own} AND {older}
            ORDER BY at DESC, alert_id DESC LIMIT {limit:d}
        ) ORDER BY at DESC, alert_id DESC
    """
    events = await db.select("incidents", Event, sql)
    cleared = {(event.alert_id, event.number): event for event in events if event.kind is EventKind.CLEARED}
    opened = (event for event in events if event.kind is EventKind.OPENED)
    return [Incident(event, cleared.get((event.alert_id, event.number))) for event in opened]
