"""Delivers webhooks, and keeps trying until the receiver takes them."""

import asyncio
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Generic, Protocol, TypeVar

import aiohttp
import structlog
from standardwebhooks import Webhook

from aftercall.analyzer.loops import GRACE_SECONDS, Wakeup, forever, log_failure, retry_forever
from aftercall.clickhouse.engine.database import Database, cause_of
from aftercall.schema.features.webhooks import Delivery, Destination
from aftercall.schema.times import doubling_wait, now

log = structlog.get_logger()
To = TypeVar("To", bound=Destination)
Sent = TypeVar("Sent", bound=Delivery)

TIMEOUT_SECONDS = 10
_LONGEST_WAIT_SECONDS = 300


class Outbox(Protocol[To, Sent]):
    """One kind of webhook."""

    noun: str

    async def waiting(self) -> list[tuple[To, Sent]]: ...

    async def body(self, to: To, delivery: Sent, /) -> bytes: ...

    async def save(self, delivery: Sent, /) -> None: ...


class WebhookSender(Generic[To, Sent]):
    def __init__(self, db: Database, outbox: Outbox[To, Sent], wakeup: Wakeup) -> None:
        self._db = db
        self._outbox = outbox
        self._wakeup = wakeup
        self._sending: dict[str, asyncio.Task[None]] = {}
        self._stopping = False

    async def run(self) -> None:
        try:
            await forever(f"Sending {self._outbox.noun}s", self._step_and_sleep)
        finally:
            self._stopping = True
            # A webhook that was taken but not noted would be sent again by the next leader.
            if tasks := set(self._sending.values()):
                for late in (await asyncio.wait(tasks, timeout=GRACE_SECONDS))[1]:
                    late.cancel()

    async def _step_and_sleep(self) -> None:
        # Taken before the read: a webhook that is delivered during it may still be read as waiting.
        self._sending = {id: task for id, task in self._sending.items() if not task.done()}
        waits = []
        for to, delivery in await self._outbox.waiting():
            if delivery.id in self._sending:
                continue
            if (wait := (next_try(to, delivery) - now()).total_seconds()) > 0:
                waits.append(wait)
            else:
                task = self._sending[delivery.id] = asyncio.create_task(self._deliver(to, delivery))
                task.add_done_callback(lambda _: self._wakeup.wake())
        await self._wakeup.sleep(min(waits, default=None))

    async def _deliver(self, to: To, delivery: Sent) -> None:
        about = {self._outbox.noun: to.id}
        try:
            body = await self._outbox.body(to, delivery)
        except Exception as failure:
            if (error := f"Its text could not be written ({cause_of(failure)}).") != delivery.error:
                log_failure("a webhook could not be written", failure, **about)
        else:
            if self._stopping or not self._db.permitted():
                return  # the next leader sends it
            if (error := await post(to, delivery.id, body)) and error != delivery.error:
                log.warning("a webhook was not delivered", **about, error=error)
        tried = replace(
            delivery, attempts=delivery.attempts + 1, tried_at=now(), error=error, delivered_at=None if error else now()
        )
        await retry_forever("Noting a webhook", lambda: self._outbox.save(tried))


def next_try(to: Destination, delivery: Delivery) -> datetime:
    """After 1, 2, 4… seconds. An edit may have mended the URL, so it ends the wait."""
    if delivery.tried_at < to.changed_at <= now():
        return to.changed_at
    wait = doubling_wait(delivery.attempts, first=1, longest=_LONGEST_WAIT_SECONDS)
    return delivery.tried_at + timedelta(seconds=wait)


async def post(to: Destination, id: str, body: bytes) -> str:
    """Why it was not delivered, or nothing. The URL is a secret, and errors quote it, so their text is never used."""
    try:
        headers = _headers(to, id, body)
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            aiohttp.request("POST", to.webhook_url, data=body, headers=headers, allow_redirects=False) as response,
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


def _headers(to: Destination, id: str, body: bytes) -> dict[str, str]:
    sent_at = now()
    return {
        "Content-Type": "application/json",
        "User-Agent": "aftercall",
        "webhook-id": id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Webhook(to.signing_secret).sign(id, sent_at, body.decode()),
    }
