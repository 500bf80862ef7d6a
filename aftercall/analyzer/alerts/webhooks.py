"""Delivers each alert's events in order, and keeps trying until the receiver takes them."""

import asyncio
import html
from dataclasses import replace
from datetime import datetime, timedelta

import aiohttp
import orjson
import structlog
from standardwebhooks import Webhook

from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.loops import GRACE_SECONDS, Wakeup, forever, retry_forever
from aftercall.clickhouse.features import alerts
from aftercall.schema.features.alerts import Alert, Event, EventKind
from aftercall.schema.times import doubling_wait, now

log = structlog.get_logger()

TIMEOUT_SECONDS = 10
_LONGEST_WAIT_SECONDS = 300
_HEADLINES = {EventKind.OPENED: "Firing", EventKind.CLEARED: "Cleared", EventKind.TEST: "Test"}


class WebhookSender:
    def __init__(self, writer: CallWriter, wakeup: Wakeup) -> None:
        self._writer = writer
        self._wakeup = wakeup
        self._sending: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        try:
            await forever("Sending webhooks", self._step_and_sleep)
        finally:
            # A webhook that was taken but not noted would be sent again by the next leader.
            if tasks := set(self._sending.values()):
                for late in (await asyncio.wait(tasks, timeout=GRACE_SECONDS))[1]:
                    late.cancel()

    async def _step_and_sleep(self) -> None:
        # Taken before the read: an event that is delivered during it may still be read as waiting.
        self._sending = {id: task for id, task in self._sending.items() if not task.done()}
        waiting = [event for event in await alerts.undelivered(self._writer.db) if event.id not in self._sending]
        rules = await alerts.current(self._writer.db) if waiting else {}
        waits = []
        for event in waiting:
            if alert := rules.get(event.alert_id):
                if (wait := (next_try(alert, event) - now()).total_seconds()) > 0:
                    waits.append(wait)
                else:
                    task = self._sending[event.id] = asyncio.create_task(self._deliver(alert, event))
                    task.add_done_callback(lambda _: self._wakeup.wake())
        await self._wakeup.sleep(min(waits, default=None))

    async def _deliver(self, alert: Alert, event: Event) -> None:
        if not self._writer.db.permitted():
            return  # the next leader sends it
        error = await post(alert, event)
        if error and error != event.error:
            log.warning("a webhook was not delivered", alert=alert.id, error=error)
        tried = replace(
            event, attempts=event.attempts + 1, tried_at=now(), error=error, delivered_at=None if error else now()
        )
        writer = self._writer
        await retry_forever("Noting a webhook", lambda: alerts.save_events(writer.db, [tried], writer.next_version()))


def next_try(alert: Alert, event: Event) -> datetime:
    """After 1, 2, 4… seconds. A change to the alert may have mended its URL, so it ends the wait."""
    if event.tried_at < alert.changed_at <= now():
        return alert.changed_at
    return event.tried_at + timedelta(seconds=doubling_wait(event.attempts, first=1, longest=_LONGEST_WAIT_SECONDS))


def payload(alert: Alert, event: Event) -> bytes:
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


async def post(alert: Alert, event: Event) -> str:
    """Why it was not delivered, or nothing. The URL is a secret, and errors quote it, so their text is never used."""
    try:
        body = payload(alert, event)
        headers = _headers(alert, event, body)
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            aiohttp.request("POST", alert.webhook_url, data=body, headers=headers, allow_redirects=False) as response,
        ):
            status = response.status  # the body is never read
    except TimeoutError:
        return f"The receiver did not answer within {TIMEOUT_SECONDS} s."
    except aiohttp.ClientSSLError:
        return "The TLS handshake failed. Check the receiver's certificate."
    except aiohttp.ClientConnectorError:
        return "The receiver cannot be reached."
    except Exception as error:
        return f"The request failed ({type(error).__name__})."
    if 200 <= status < 300:
        return ""
    return f"The receiver answered {status}." + " Redirects are not followed." * (300 <= status < 400)


def _headers(alert: Alert, event: Event, body: bytes) -> dict[str, str]:
    sent_at = now()
    return {
        "Content-Type": "application/json",
        "User-Agent": "aftercall",
        "webhook-id": event.id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Webhook(alert.signing_secret).sign(event.id, sent_at, body.decode()),
    }
