"""Creating and changing weekly digests, and asking for one now."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from aftercall.clickhouse.features import digests
from aftercall.schema.calls.conversation import MAX_ID_BYTES
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.features.digests import Digest, DigestDelivery
from aftercall.schema.times import now, to_milliseconds
from aftercall.service import edits, webhooks
from aftercall.service.checks import LONGEST_NAME, checked_text, found
from aftercall.service.context import Context, once

MAX_DIGESTS = 20
MAX_AGENTS = 1_000
_DIGEST = edits.Editable[Digest](
    noun="digest",
    table="digests",
    load=digests.load,
    generated=("signing_secret", "created_at", "changed_at", "scheduled_from"),
)

current = once(digests.current)


async def last_delivery(context: Context, digest: Digest, *, on_request: bool) -> DigestDelivery | None:
    return (await once(digests.latest_deliveries)(context, on_request=on_request)).get(digest.id)


async def next_time(context: Context, digest: Digest) -> datetime | None:
    return digest.next_time(await last_delivery(context, digest, on_request=False), now()) if digest.enabled else None


@edits.retried
async def create(context: Context, /, request_id: str | None = None, **fields: Any) -> Digest:
    edit, time = await edits.begin_new(context, _DIGEST, request_id), to_milliseconds(now())
    times: dict[str, Any] = dict.fromkeys(("created_at", "changed_at", "scheduled_from"), time)
    digest = _checked(Digest(id=edit.id, signing_secret=webhooks.new_signing_secret(), enabled=True, **times, **fields))
    async with context.alone("digests"):
        if len({*await current(context), digest.id}) > MAX_DIGESTS:
            raise Invalid(f"There can be at most {MAX_DIGESTS} digests. Delete one first.", code=Mistake.CONFLICT)
        return await edit.create(digest)


@edits.retried
async def update(context: Context, /, id: str, version: str | None = None, **changes: Any) -> Digest:
    edit, time = await edits.begin(context, _DIGEST, id, version=version), to_milliseconds(now())
    if (digest := _checked(replace(edit.old, **changes))) == edit.old:
        return digest
    if _schedule(digest) != _schedule(edit.old):
        digest = replace(digest, scheduled_from=time)
    digest = await edit.save(replace(digest, changed_at=time))
    context.service.work_queued()
    return digest


async def send_now(context: Context, id: str) -> Digest:
    """A request that is still waiting stands for this one too, so a double click sends one message."""
    digest = found((await current(context)).get(id), "digest", "id")
    context.note(subject_id=id, subject_name=digest.name)
    async with context.alone("digest requests", id):
        last = await last_delivery(context, digest, on_request=True)
        if last is None or last.attempts:
            request = DigestDelivery(digest_id=id, at=to_milliseconds(now()), on_request=True)
            await digests.save_delivery(context.db, request)
    context.service.work_queued()
    return digest


async def delete(context: Context, id: str) -> str:
    return await edits.delete(context, _DIGEST, id)


def checked_agents(ids: Sequence[str], *field: str) -> tuple[str, ...]:
    if len(ids) > MAX_AGENTS:
        raise Invalid(f"A digest can name at most {MAX_AGENTS:,} agents. Name none for all of them.", *field)
    return tuple(sorted({checked_text(id, MAX_ID_BYTES, *field) for id in ids}))


def _checked(digest: Digest) -> Digest:
    if not 0 <= digest.hour <= 23:
        raise Invalid("The hour must be from 0 to 23.", "input", "hour")
    if not (zone := _time_zones().get(digest.time_zone.strip().casefold())):
        raise Invalid("Name a time zone such as UTC, Europe/Madrid or America/New_York.", "input", "timeZone")
    return replace(
        digest,
        name=checked_text(digest.name, LONGEST_NAME, "input", "name"),
        webhook_url=webhooks.checked_url(digest.webhook_url),
        agent_ids=checked_agents(digest.agent_ids, "input", "agentIds"),
        time_zone=zone,
    )


def _schedule(digest: Digest) -> tuple[object, ...]:
    return digest.enabled, digest.weekday, digest.hour, digest.time_zone


@cache
def _time_zones() -> dict[str, str]:
    # "localtime" is whatever each machine is set to, so two leaders could disagree.
    return {name.casefold(): name for name in available_timezones() - {"localtime"}}
