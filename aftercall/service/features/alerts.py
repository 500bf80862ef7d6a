"""Creating, changing and testing alerts."""

import base64
import secrets
import uuid
from dataclasses import replace
from typing import Any

from pydantic import HttpUrl, ValidationError

from aftercall.clickhouse.features import alert_values, alerts
from aftercall.schema.alerts import Alert, AlertKind, AlertValue, Event, EventKind
from aftercall.schema.conversation import MAX_ID_BYTES
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.times import now, to_milliseconds
from aftercall.service.checks import LONGEST_NAME, checked_text, found
from aftercall.service.context import Context, edit, once
from aftercall.service.features import monitors

MAX_ALERTS = 100
MAX_WINDOW_MINUTES = 30 * 24 * 60
_LONGEST_URL = 2_000
_NO_LIMIT: dict[str, Any] = {"below": None, "above": None}

current = once(alerts.current)
latest_events = once(alerts.latest_events)
incidents = once(alerts.incidents)


async def value_of(context: Context, alert: Alert) -> AlertValue:
    monitor = (await monitors.current(context)).get(alert.monitor_id)
    return await once(alert_values.read)(context, alert, monitor, context.settings.idle_seconds)


@edit
async def create(
    context: Context,
    /,
    kind: AlertKind | None = None,
    agent_id: str = "",
    goal_name: str = "",
    monitor_id: str = "",
    **rest: Any,
) -> Alert:
    if len(await current(context)) >= MAX_ALERTS:
        raise Invalid(f"There can be at most {MAX_ALERTS} alerts. Delete one first.", code=Mistake.CONFLICT)
    created_at = to_milliseconds(now())
    alert = Alert(
        id=uuid.uuid4().hex,
        kind=kind or (AlertKind.MONITOR if monitor_id else AlertKind.GOAL),
        agent_id=checked_text(agent_id, MAX_ID_BYTES, "input", "agentId", required=False),
        goal_name=checked_text(goal_name, MAX_ID_BYTES, "input", "goalName", required=False),
        monitor_id=monitor_id,
        signing_secret="whsec_" + base64.b64encode(secrets.token_bytes(32)).decode(),
        enabled=True,
        created_at=created_at,
        changed_at=created_at,
        **_NO_LIMIT | rest,
    )
    return await _save(context, await _checked(context, alert))


@edit
async def update(context: Context, /, id: str, **changes: Any) -> Alert:
    if changes.keys() & _NO_LIMIT.keys():
        changes = _NO_LIMIT | changes
    alert = replace(await _load(context, id), changed_at=to_milliseconds(now()), **changes)
    # An alert that its monitor has outgrown can still be turned off.
    return await _save(context, alert if changes == {"enabled": False} else await _checked(context, alert))


async def send_test(context: Context, id: str) -> Alert:
    alert, at = await _load(context, id), now()
    summary = "This is a test, and nothing is wrong."
    test = Event(alert_id=id, number=round(at.timestamp() * 1000), kind=EventKind.TEST, at=at, summary=summary)
    await alerts.save_events(context.db, [test])
    context.service.work_queued()
    return alert


@edit
async def delete(context: Context, id: str) -> str:
    await alerts.delete(context.db, (await _load(context, id)).id)
    return id


async def _load(context: Context, id: str) -> Alert:
    return found((await current(context)).get(id), "alert", "id")


async def _save(context: Context, alert: Alert) -> Alert:
    await alerts.save(context.db, alert)
    context.service.work_queued()
    return alert


async def _checked(context: Context, alert: Alert) -> Alert:
    name = checked_text(alert.name, LONGEST_NAME, "input", "name")
    alert = replace(alert, name=name, webhook_url=_checked_url(alert.webhook_url))
    if not 1 <= alert.window_minutes <= MAX_WINDOW_MINUTES:
        raise Invalid(f"The window must be 1 to {MAX_WINDOW_MINUTES:,} minutes (30 days).", "input", "windowMinutes")
    if alert.min_calls < 1:
        raise Invalid("`minCalls` must be 1 or more.", "input", "minCalls")
    _check_nothing_is_ignored(alert)
    if alert.kind is not AlertKind.STALLED:
        _check_limit(alert, *await _scale(context, alert))
    return alert


def _checked_url(text: str) -> str:
    try:
        return str(HttpUrl(checked_text(text, _LONGEST_URL, "input", "webhookUrl")))
    except ValidationError:
        raise Invalid("`webhookUrl` must be a whole http:// or https:// URL.", "input", "webhookUrl") from None


def _check_nothing_is_ignored(alert: Alert) -> None:
    stalled = alert.kind is AlertKind.STALLED
    ignored = {
        "goalName": alert.goal_name and alert.kind is not AlertKind.GOAL,
        "monitorId": alert.monitor_id and alert.kind is not AlertKind.MONITOR,
        "agentId": alert.agent_id and stalled,
        "below": alert.below is not None and stalled,
        "above": alert.above is not None and stalled,
    }
    for field in filter(ignored.get, ignored):
        raise Invalid(f"A {alert.kind} alert takes no `{field}`.", "input", field)


async def _scale(context: Context, alert: Alert) -> tuple[float, float]:
    if alert.kind is AlertKind.GOAL:
        return 0, 1
    monitor = found((await monitors.current(context)).get(alert.monitor_id), "monitor", "input", "monitorId")
    if alert.agent_id and not monitor.covers(alert.agent_id):
        raise Invalid("The monitor does not check this agent, so the alert could never fire.", "input", "agentId")
    return monitor.check.scale_min, monitor.check.scale_max


def _check_limit(alert: Alert, low: float, high: float) -> None:
    """A limit at or past the end of the scale would fire always, or never."""
    if (alert.below is None) == (alert.above is None):
        raise Invalid("Give either `below` or `above`.", "input", "below")
    hint = " A rate of 80% is 0.8." * ((low, high) == (0, 1))
    if alert.below is not None and not low < alert.below <= high:
        raise Invalid(f"`below` must be over {low:g}, and at most {high:g}.{hint}", "input", "below")
    if alert.above is not None and not low <= alert.above < high:
        raise Invalid(f"`above` must be at least {low:g}, and under {high:g}.{hint}", "input", "above")
