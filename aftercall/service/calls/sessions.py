"""Listing, reading, exporting and erasing calls."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from aftercall.clickhouse.calls import export, listing, sessions
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.figures import totals
from aftercall.clickhouse.privacy import erasure
from aftercall.clickhouse.telemetry import evidence, limits
from aftercall.frameworks import accounts_named_in
from aftercall.schema.calls.evidence import Evidence, Span
from aftercall.schema.calls.session import Session, UnreadTurns
from aftercall.schema.errors import Rejected
from aftercall.schema.selection import Selection
from aftercall.service.checks import found
from aftercall.service.context import Context, batched, once

MAX_NEWEST = 1_000

load = batched(sessions.load)
page = once(listing.page)
page_of_agent = batched(listing.page_by_agent)
counts = once(totals.overall)


async def with_text(context: Context, call: Session) -> Session | None:
    """Lists leave out the turns and the system prompt. None if the call has been erased since it was listed."""
    return await load(context, call.id) if isinstance(call.turns, UnreadTurns) else call


async def spans(context: Context, id: str) -> list[Span]:
    pieces = await _pieces(context.unfiltered, id) if await _may_see_pieces(context, id) else None
    return pieces.spans if pieces else []


async def _may_see_pieces(context: Context, id: str) -> bool:
    """Another account may have just sent pieces under this id. The stored call says so only after its next assembly."""
    if (account := context.caller.account_id) is None:
        return True
    if not await load(context, id):
        return False
    if not (pieces := await _pieces(context.unfiltered, id)):
        return True
    # Once the first pieces have expired, the rest may name no account.
    return await asyncio.to_thread(accounts_named_in, pieces) <= {account}


@batched
async def _pieces(db: Database, session_ids: Sequence[str]) -> dict[str, Evidence]:
    await limits.refuse_too_many_traces(db, session_ids)
    locations = await evidence.locate(db, session_ids)
    if sum(location.size for location in locations) > limits.MAX_CALL_BYTES:
        raise Rejected(f"These calls hold over {limits.MAX_CALL_BYTES >> 20} MiB of spans. Ask for fewer at once.")
    await evidence.refuse_if_too_large(db, locations)
    return {call.session_id: call for call in await evidence.gather(db, locations)} if locations else {}


async def recording(context: Context, id: str) -> tuple[int, AsyncIterator[bytes]] | None:
    """Its size and its bytes."""
    # Audio that is resent for an erased call is on disk for a moment, and must not be served.
    is_shown = await load(context, id) and await _may_see_pieces(context, id)
    return await context.service.recordings.read(id) if is_shown else None


async def only_newest(context: Context, calls: Selection, count: int) -> Selection:
    """Their agents and their earliest start are named too, so that a read of them skips the older calls."""
    newest = await page(context, calls, count, None)
    return replace(
        calls,
        session_ids=tuple(call.id for call in newest),
        agent_ids=tuple({call.agent_id for call in newest}),
        started_from=min((call.started_at for call in newest), default=None),
    )


def exported(context: Context, calls: Selection) -> AsyncIterator[list[Session]]:
    return export.pages(context.db, calls)


async def erase(context: Context, id: str) -> str:
    found(await erase_all(context, [id]) or None, "call", "id")
    return id


async def erase_all(context: Context, ids: Sequence[str]) -> set[str]:
    """Gives those of the ids that were calls."""
    if erased := await erasure.erase_all(context.db, ids):
        await context.service.recordings.delete([*erased])
        context.service.work_queued()
    context.note(calls=len(erased))
    return erased
