"""Creating, changing and testing alerts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from aftercall.clickhouse.features import alert_values, alerts
from aftercall.schema.calls.call_metrics import METRIC_PREFIX
from aftercall.schema.calls.conversation import MAX_ID_BYTES
from aftercall.schema.calls.dimensions import parse_filters
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.features.alerts import Alert, AlertKind, AlertValue, Event, EventKind
from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection
from aftercall.schema.times import now, to_milliseconds
from aftercall.service import edits, webhooks
from aftercall.service.checks import LONGEST_NAME, checked_text, found
from aftercall.service.context import Context, once
from aftercall.service.features import measures, monitors

MAX_ALERTS = 100
MAX_WINDOW_MINUTES = 30 * 24 * 60
_NO_LIMIT: dict[str, Any] = {"below": None, "above": None}
_ALERT = edits.Editable[Alert](
    noun="alert", table="alerts", load=alerts.load, generated=("signing_secret", "created_at", "changed_at")
)

current = once(alerts.current)
latest_events = once(alerts.latest_events)
incidents = once(alerts.incidents)


async def value_of(context: Context, alert: Alert) -> AlertValue:
    measure = await measures.load(context, alert.measure_key)
    return await once(alert_values.read)(context, alert, measure, context.settings.idle_seconds)


async def window(context: Context, alert: Alert) -> Selection | None:
    """The calls that its figure is over. One that watches for waiting calls has none."""
    if alert.kind is AlertKind.STALLED:
        return None
    measure = await measures.load(context, alert.measure_key)
    return await once(alert_values.window)(context, alert, measure, context.settings.idle_seconds)


async def idle_reason(context: Context, alert: Alert) -> str:
    """Why its monitor gives it nothing to watch. Empty if it does, or if the alert has no monitor."""
    if not (monitor := (await monitors.current(context)).get(alert.monitor_id)):
        return ""
    if not monitor.enabled:
        return f"Its monitor is {'archived' if monitor.archived else 'disabled'}."
    return "Its monitor no longer checks this agent." if alert.agent_id and not monitor.covers(alert.agent_id) else ""


@edits.retried
async def create(
    context: Context,
    /,
    kind: AlertKind | None = None,
    agent_id: str = "",
    goal_name: str = "",
    monitor_id: str = "",
    measure: Mapping[str, str] | None = None,
    dimensions: Sequence[Mapping[str, Any]] = (),
    request_id: str | None = None,
    **rest: Any,
) -> Alert:
    edit = await edits.begin_new(context, _ALERT, request_id)
    created_at, other = to_milliseconds(now()), ""
    if measure is not None:
        if goal_name or monitor_id:
            raise Invalid("Name what it watches once.", "input", "measure")
        named = await measures.named(context, "input", "measure", **measure)
        goal_name, monitor_id = measure.get("goal_name", ""), named.monitor.id if named.monitor else ""
        other = "" if named.is_verdict else checked_text(named.key, MAX_ID_BYTES, "input", "measure")
    alert = Alert(
        id=edit.id,
        kind=kind or (AlertKind.MONITOR if monitor_id else AlertKind.MEASURE if other else AlertKind.GOAL),
        agent_id=checked_text(agent_id, MAX_ID_BYTES, "input", "agentId", required=False),
        goal_name=checked_text(goal_name, MAX_ID_BYTES, "input", "goalName", required=False),
        monitor_id=monitor_id,
        other_measure=other,
        dimensions=parse_filters(dimensions, "input", "dimensions"),
        signing_secret=webhooks.new_signing_secret(),
        enabled=True,
        created_at=created_at,
        changed_at=created_at,
        **_NO_LIMIT | rest,
    )
    alert = await _checked(context, alert)
    if (monitor := (await monitors.current(context)).get(monitor_id)) and monitor.archived:
        raise Invalid("This monitor is archived, so the alert could never fire.", "input", "monitorId")
    async with context.alone("alerts"):
        if len({*await current(context), alert.id}) > MAX_ALERTS:
            raise Invalid(f"There can be at most {MAX_ALERTS} alerts. Delete one first.", code=Mistake.CONFLICT)
        alert = await edit.create(alert)
    context.service.work_queued()
    return alert


@edits.retried
async def update(context: Context, /, id: str, version: str | None = None, **changes: Any) -> Alert:
    edit = await edits.begin(context, _ALERT, id, version=version)
    if changes.keys() & _NO_LIMIT.keys():
        changes = _NO_LIMIT | changes
    alert = replace(edit.old, **changes)
    # An alert that its monitor has outgrown can still be turned off.
    if changes != {"enabled": False}:
        alert = await _checked(context, alert)
    if alert != edit.old:
        alert = await edit.save(replace(alert, changed_at=to_milliseconds(now())))
        context.service.work_queued()
    return alert


async def send_test(context: Context, id: str) -> Alert:
    alert, at = found((await current(context)).get(id), "alert", "id"), now()
    context.note(subject_id=id, subject_name=alert.name)
    summary = "This is a test, and nothing is wrong."
    test = Event(alert_id=id, number=round(at.timestamp() * 1000), kind=EventKind.TEST, at=at, summary=summary)
    await alerts.save_events(context.db, [test])
    context.service.work_queued()
    return alert


async def delete(context: Context, id: str) -> str:
    return await edits.delete(context, _ALERT, id)


async def _checked(context: Context, alert: Alert) -> Alert:
    name = checked_text(alert.name, LONGEST_NAME, "input", "name")
    alert = replace(alert, name=name, webhook_url=webhooks.checked_url(alert.webhook_url))
    if not 1 <= alert.window_minutes <= MAX_WINDOW_MINUTES:
        raise Invalid("The window must be from 1 minute to 30 days.", "input", "windowMinutes")
    if alert.min_calls < 1:
        raise Invalid("The number of calls must be 1 or more.", "input", "minCalls")
    if alert.percentile is not None and not 1 <= alert.percentile <= 99:
        raise Invalid("The percentile must be from 1 to 99.", "input", "percentile")
    _check_nothing_is_ignored(alert)
    if alert.kind is not AlertKind.STALLED:
        _check_limit(alert, await _measure(context, alert))
    return alert


def _check_nothing_is_ignored(alert: Alert) -> None:
    stalled = alert.kind is AlertKind.STALLED
    ignored = {
        ("goalName", "goal"): alert.goal_name and alert.kind is not AlertKind.GOAL,
        ("monitorId", "monitor"): alert.monitor_id and alert.kind is not AlertKind.MONITOR,
        ("measure", "measure"): alert.other_measure and alert.kind is not AlertKind.MEASURE,
        ("percentile", "percentile"): alert.percentile and not alert.other_measure.startswith(METRIC_PREFIX),
        ("agentId", "agent"): alert.agent_id and stalled,
        ("dimensions", "dimensions"): alert.dimensions and stalled,
        ("below", "limit"): alert.below is not None and stalled,
        ("above", "limit"): alert.above is not None and stalled,
    }
    for field, label in filter(ignored.get, ignored):
        raise Invalid(f"This kind of alert takes no {label}.", "input", field)


async def _measure(context: Context, alert: Alert) -> Measure:
    if alert.kind is AlertKind.GOAL:
        return Measure.of_goal(alert.goal_name)
    if alert.kind is AlertKind.MEASURE:
        if not (measure := await measures.load(context, alert.other_measure)):
            raise Invalid("Choose what it watches.", "input", "measure")
        return measure
    monitor = found((await monitors.current(context)).get(alert.monitor_id), "monitor", "input", "monitorId")
    if alert.agent_id and not monitor.covers(alert.agent_id):
        raise Invalid("The monitor does not check this agent, so the alert could never fire.", "input", "agentId")
    return Measure.of_monitor(monitor)


def _check_limit(alert: Alert, measure: Measure) -> None:
    """A limit at or past the end of the scale would fire always, or never."""

    def shown(value: float) -> str:
        return f"{value * 100:,g}%" if measure.is_rate else f"{value:,g}"

    if (alert.below is None) == (alert.above is None):
        raise Invalid("Give one limit: either a lowest or a highest value.", "input", "below")
    if measure.outcome and not measure.outcome.has_fixed_scale:
        return
    low, high = shown(measure.low), shown(measure.high)
    if alert.below is not None and not measure.low < alert.below <= measure.high:
        message = f"The limit must be over {low} and at most {high}, and this is {shown(alert.below)}."
        raise Invalid(message, "input", "below")
    if alert.above is not None and not measure.low <= alert.above < measure.high:
        message = f"The limit must be at least {low} and under {high}, and this is {shown(alert.above)}."
        raise Invalid(message, "input", "above")
