"""The weekly digests that are due or were asked for, as webhooks to send."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import orjson

from aftercall.analyzer.call_writer import CallWriter
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.features import digests
from aftercall.schema.features.digests import Digest, DigestDelivery
from aftercall.schema.team import Caller, TokenRole
from aftercall.schema.times import now
from aftercall.service.context import Service
from aftercall.service.digests import slack, wording

ServiceOn = Callable[[Database], Service]

_READER = Caller("the weekly digest", TokenRole.VIEWER)
# Writing one reads a week of calls, which is too much for every quick retry.
_KEPT_SECONDS = 15 * 60


@dataclass(frozen=True, slots=True)
class _Written:
    body: bytes
    at: float


class DigestOutbox:
    noun = "digest"

    def __init__(self, writer: CallWriter, service_on: ServiceOn) -> None:
        self._writer = writer
        self._service = service_on(writer.db)
        self._written: dict[tuple[Digest, str], _Written] = {}

    async def waiting(self) -> list[tuple[Digest, DigestDelivery]]:
        db, oldest = self._writer.db, time.monotonic() - _KEPT_SECONDS
        self._written = {key: written for key, written in self._written.items() if written.at > oldest}
        if not (known := await digests.current(db)):
            return []
        scheduled, asked = [await digests.latest_deliveries(db, on_request=kind) for kind in (False, True)]
        owed = [digest.owed(scheduled.get(id), now()) for id, digest in known.items()]
        untried = [delivery for id, delivery in asked.items() if id in known and not delivery.attempts]
        return [(known[delivery.digest_id], delivery) for delivery in (*owed, *untried) if delivery]

    async def body(self, digest: Digest, delivery: DigestDelivery) -> bytes:
        if kept := self._written.get((digest, delivery.id)):
            return kept.body
        message = await wording.message(await self._service.context_for(_READER), delivery.week, digest.agent_ids)
        data = {"digest_id": digest.id, "first_day": message.first_day, "last_day": message.last_day}
        event = {"type": f"digest.{'requested' if delivery.on_request else 'weekly'}", "timestamp": delivery.at}
        shown = slack.rendered(digest.name, message, self._service.settings.public_url)
        body = orjson.dumps({**shown, **event, "data": data}, option=orjson.OPT_UTC_Z)
        self._written[digest, delivery.id] = _Written(body, time.monotonic())
        return body

    async def save(self, delivery: DigestDelivery) -> None:
        await digests.save_delivery(self._writer.db, delivery, self._writer.next_version())
