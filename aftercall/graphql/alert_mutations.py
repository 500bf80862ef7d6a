"""Creating, changing and testing alerts."""

import base64
import secrets
import uuid
from collections.abc import Awaitable
from dataclasses import replace

import strawberry
from pydantic import HttpUrl, ValidationError

from aftercall.clickhouse.features import alerts as stored_alerts
from aftercall.clickhouse.features import monitors
from aftercall.graphql.alerts import Alert
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.user_errors import LONGEST_NAME, DeletePayload, UserError, attempt_alone, checked_text, found
from aftercall.schema import alerts
from aftercall.schema.alerts import AlertKind, Event, EventKind
from aftercall.schema.conversation import MAX_ID_BYTES
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.times import now, to_milliseconds

MAX_ALERTS = 100
MAX_WINDOW_MINUTES = 30 * 24 * 60
_LONGEST_URL = 2_000


@strawberry.input(description="Fires when the figure over the window is under `below`, or over `above`. Give one.")
class AlertCreateInput:
    name: str
    kind: AlertKind | None = strawberry.field(default=None, description="MONITOR if one is named, or else GOAL.")
    agent_id: strawberry.ID | None = strawberry.field(default=None, description="Every agent when left out.")
    goal_name: str | None = strawberry.field(default=None, description="Every goal when left out.")
    monitor_id: strawberry.ID | None = None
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
class AlertPayload:
    alert: Alert | None
    signing_secret: str | None = strawberry.field(description="Verifies its webhooks. Only `alertCreate` shows it.")
    user_errors: list[UserError]


async def _payload(info: Info, change: Awaitable[alerts.Alert], *, with_secret: bool = False) -> AlertPayload:
    alert, errors = await attempt_alone(info, change)
    secret = alert.signing_secret if alert and with_secret else None
    return AlertPayload(alert=Alert.of(alert) if alert else None, signing_secret=secret, user_errors=errors)


@strawberry.type
class AlertMutations:
    @strawberry.field
    async def alert_create(self, info: Info, input: AlertCreateInput) -> AlertPayload:
        return await _payload(info, _create(info, input), with_secret=True)

    @described
    async def alert_update(self, info: Info, id: strawberry.ID, input: AlertUpdateInput) -> AlertPayload:
        """Webhooks that are still waiting go to the new URL."""
        return await _payload(info, _update(info, id, input))

    @described
    async def alert_test(self, info: Info, id: strawberry.ID) -> AlertPayload:
        """Sends one test webhook, with no retry. `lastTest` tells how it went."""
        return await _payload(info, _test(info, id))

    @described
    async def alert_delete(self, info: Info, id: strawberry.ID) -> DeletePayload:
        """Its incidents go with it, and nothing more is sent."""

        async def delete() -> strawberry.ID:
            await stored_alerts.delete(info.context.db, (await _load(info, id)).id)
            return id

        deleted_id, errors = await attempt_alone(info, delete())
        return DeletePayload(deleted_id=deleted_id, user_errors=errors)


async def _load(info: Info, id: str) -> alerts.Alert:
    return found((await stored_alerts.current(info.context.db)).get(id), "alert", "id")


async def _create(info: Info, input: AlertCreateInput) -> alerts.Alert:
    if len(await stored_alerts.current(info.context.db)) >= MAX_ALERTS:
        raise Invalid(f"There can be at most {MAX_ALERTS} alerts. Delete one first.", code=Mistake.CONFLICT)
    created_at = to_milliseconds(now())
    alert = alerts.Alert(
        id=uuid.uuid4().hex,
        name=input.name,
        kind=input.kind or (AlertKind.MONITOR if input.monitor_id else AlertKind.GOAL),
        agent_id=checked_text(input.agent_id, MAX_ID_BYTES, "input", "agentId", required=False),
        goal_name=checked_text(input.goal_name, MAX_ID_BYTES, "input", "goalName", required=False),
        monitor_id=input.monitor_id or "",
        below=input.below,
        above=input.above,
        window_minutes=input.window_minutes,
        min_calls=input.min_calls,
        webhook_url=input.webhook_url,
        signing_secret="whsec_" + base64.b64encode(secrets.token_bytes(32)).decode(),
        enabled=True,
        created_at=created_at,
        changed_at=created_at,
    )
    return await _save(info, await _checked(info, alert))


async def _update(info: Info, id: str, input: AlertUpdateInput) -> alerts.Alert:
    changes = {name: value for name, value in vars(input).items() if value is not None}
    if changes.keys() & {"below", "above"}:
        changes |= {"below": input.below, "above": input.above}
    alert = replace(await _load(info, id), changed_at=to_milliseconds(now()), **changes)
    # An alert that its monitor has outgrown can still be turned off.
    return await _save(info, alert if changes == {"enabled": False} else await _checked(info, alert))


async def _test(info: Info, id: str) -> alerts.Alert:
    alert, at = await _load(info, id), now()
    summary = "This is a test, and nothing is wrong."
    test = Event(alert_id=id, number=round(at.timestamp() * 1000), kind=EventKind.TEST, at=at, summary=summary)
    await stored_alerts.save_events(info.context.db, [test])
    info.context.work_queued()
    return alert


async def _save(info: Info, alert: alerts.Alert) -> alerts.Alert:
    await stored_alerts.save(info.context.db, alert)
    info.context.work_queued()
    return alert


async def _checked(info: Info, alert: alerts.Alert) -> alerts.Alert:
    name = checked_text(alert.name, LONGEST_NAME, "input", "name")
    alert = replace(alert, name=name, webhook_url=_checked_url(alert.webhook_url))
    if not 1 <= alert.window_minutes <= MAX_WINDOW_MINUTES:
        raise Invalid(f"The window must be 1 to {MAX_WINDOW_MINUTES:,} minutes (30 days).", "input", "windowMinutes")
    if alert.min_calls < 1:
        raise Invalid("`minCalls` must be 1 or more.", "input", "minCalls")
    _check_nothing_is_ignored(alert)
    if alert.kind is not AlertKind.STALLED:
        _check_limit(alert, *await _scale(info, alert))
    return alert


def _checked_url(text: str) -> str:
    try:
        return str(HttpUrl(checked_text(text, _LONGEST_URL, "input", "webhookUrl")))
    except ValidationError:
        raise Invalid("`webhookUrl` must be a whole http:// or https:// URL.", "input", "webhookUrl") from None


def _check_nothing_is_ignored(alert: alerts.Alert) -> None:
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


async def _scale(info: Info, alert: alerts.Alert) -> tuple[float, float]:
    if alert.kind is AlertKind.GOAL:
        return 0, 1
    monitor = found((await monitors.current(info.context.db)).get(alert.monitor_id), "monitor", "input", "monitorId")
    if alert.agent_id and not monitor.covers(alert.agent_id):
        raise Invalid("The monitor does not check this agent, so the alert could never fire.", "input", "agentId")
    return monitor.check.scale_min, monitor.check.scale_max


def _check_limit(alert: alerts.Alert, low: float, high: float) -> None:
    """A limit at or past the end of the scale would fire always, or never."""
    if (alert.below is None) == (alert.above is None):
        raise Invalid("Give either `below` or `above`.", "input", "below")
    hint = " A rate of 80% is 0.8." * ((low, high) == (0, 1))
    if alert.below is not None and not low < alert.below <= high:
        raise Invalid(f"`below` must be over {low:g}, and at most {high:g}.{hint}", "input", "below")
    if alert.above is not None and not low <= alert.above < high:
        raise Invalid(f"`above` must be at least {low:g}, and under {high:g}.{hint}", "input", "above")
