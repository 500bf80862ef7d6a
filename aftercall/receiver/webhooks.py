"""Each platform's post-call webhook. It checks its own credential, since a signature needs the body."""

import asyncio
import hmac
from collections.abc import Callable
from functools import partial

from aiohttp import web

from aftercall.frameworks.platforms import PLATFORMS
from aftercall.frameworks.platforms.platform import Platform, Signing
from aftercall.frameworks.values import Fields, moment
from aftercall.receiver.bodies import chunks, hold_json_values, parsed
from aftercall.receiver.ingest import Ingest
from aftercall.receiver.json_text import parse_json
from aftercall.receiver.limits import MAX_AUDIO_BYTES, MAX_REQUEST_BYTES, WEBHOOK, Hold, refuse_past
from aftercall.receiver.reports import checked_report
from aftercall.receiver.statuses import Unauthenticated
from aftercall.schema.access import Access
from aftercall.schema.calls.evidence import Report
from aftercall.schema.errors import Rejected
from aftercall.schema.team import Right
from aftercall.schema.times import now

_HEAD_BYTES = 256


class _Signature:
    """Checks a webhook's signature. Pass each chunk of the body to `feed` as it arrives."""

    def __init__(self, signing: Signing, secret: str, request: web.Request) -> None:
        if not (sent := signing.form.match(request.headers.get(signing.header, "").strip())):
            raise Unauthenticated(f"The {signing.header} header is missing or malformed.")
        if not (at := moment(sent["time"])) or abs(now() - at) > signing.tolerance:
            raise Unauthenticated("The signature is too old, or this server's clock is wrong.")
        self._sent, self._after_body = sent["digest"].lower(), signing.after_body.format(sent["time"])
        self._hmac = hmac.new(secret.encode(), signing.before_body.format(sent["time"]).encode(), "sha256")
        self.feed: Callable[[bytes], None] = self._hmac.update

    def is_right(self) -> bool:
        self.feed(self._after_body.encode())
        return hmac.compare_digest(self._hmac.hexdigest().encode(), self._sent.encode())


async def receive(platform: Platform, access: Access, ingest: Ingest, request: web.Request, hold: Hold) -> web.Response:
    signature = await _credential(platform, access, request)
    body = await _read(platform, request, hold, signature)
    if signature and not signature.is_right():
        raise Unauthenticated(f"The signature does not match {platform.secret_setting}.")
    await hold_json_values(body, hold)
    reports = await parsed(body, partial(_reports, platform))
    await ingest.report(reports, hold)
    return web.json_response({"accepted": len(reports)})


async def store_fetched(ingest: Ingest, documents: list[Fields]) -> dict[str, str]:
    """For the calls that no webhook brought. Gives the reason for each id that is refused."""
    reports, refused = [], {}
    for document in documents:
        try:
            reports.append(await asyncio.to_thread(checked_report, document))
        except Rejected as error:
            refused[document.get("id", "?")] = str(error)
    with ingest.budget.holding(WEBHOOK) as hold:
        await ingest.report(reports, hold)
    return refused


async def _credential(platform: Platform, access: Access, request: web.Request) -> _Signature | None:
    """Raises unless the request is allowed, or has a signature that is yet to be checked."""
    secret = access.settings.secret(platform.secret_setting)
    if secret and platform.signing:
        return _Signature(platform.signing, secret, request)
    if platform.signing and not access.is_open:
        message = f"This server takes no webhook from {platform.title} until {platform.secret_setting} is set."
        raise Unauthenticated(message)
    offered = (request.headers.get("Authorization", ""), f"Bearer {request.headers.get(platform.token_header, '')}")
    if not (callers := [caller for header in offered if (caller := await access.caller(header))]):
        raise Unauthenticated(f"Send {platform.secret_setting} or an INGEST token as 'Authorization: Bearer <token>'.")
    max(callers, key=lambda caller: Right.SEND in caller.rights).require(Right.SEND)
    return None


async def _read(platform: Platform, request: web.Request, hold: Hold, signature: _Signature | None) -> bytes:
    """A bulky event reads as an empty one. To refuse it would count against the webhook, which is then turned off."""
    body, size, is_bulky = bytearray(), 0, False
    async for chunk in chunks(request):
        size += len(chunk)
        if signature:
            signature.feed(chunk)
        if not is_bulky:
            await hold.add(len(chunk))
            body += chunk
            is_bulky = bool(platform.bulky_event and platform.bulky_event.match(body, endpos=_HEAD_BYTES))
        refuse_past(MAX_AUDIO_BYTES if is_bulky else MAX_REQUEST_BYTES, size, "The request")
    return b"{}" if is_bulky else bytes(body)


def _reports(platform: Platform, body: bytes) -> list[Report]:
    if not isinstance(event := parse_json(body), dict):
        raise Rejected(f"The body must be one of {platform.title}'s events, which is a JSON object.")
    if (record := platform.record_in(event)) is not None:
        return [checked_report(platform.to_report(record))]
    # A call that was sent to the wrong address must not pass for an event of no use.
    if other := next((each for each in PLATFORMS.values() if each.record_in(event) is not None), None):
        raise Rejected(f"This event is from {other.title}, whose webhook is at {other.webhook_path}.")
    return []
