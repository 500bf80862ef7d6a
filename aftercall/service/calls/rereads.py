"""Reading stored calls again: first as a preview, which changes nothing, and then for good."""

import uuid
from dataclasses import replace
from datetime import datetime

from aftercall.clickhouse.engine.row_versions import ABOVE_EVERY_LEADER, BELOW_EVERY_LEADER
from aftercall.clickhouse.work import rereads
from aftercall.clickhouse.work.rereads import Reread, RereadStatus
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.times import now
from aftercall.service.checks import found
from aftercall.service.context import Context, once
from aftercall.service.features import runs
from aftercall.service.features.costs import Cost

__all__ = ["Reread", "RereadStatus", "apply", "cancel", "cost", "latest", "load", "preview"]

load = once(rereads.load)
latest = once(rereads.latest)


async def preview(
    context: Context, agent_id: str | None, started_from: datetime | None, started_before: datetime | None
) -> Reread:
    if started_from and started_before and started_from >= started_before:
        raise Invalid("The period must end after it starts.", "startedBefore")
    async with context.alone("rereads"):
        return await _start(context, agent_id, started_from, started_before, is_preview=True)


async def apply(context: Context, preview_id: str) -> Reread:
    shown = found(await load(context, preview_id), "preview", "previewId")
    if not (shown.is_preview and shown.status is RereadStatus.FINISHED):
        raise Invalid("Only a preview that has finished can be applied.", "previewId", code=Mistake.CONFLICT)
    async with context.alone("rereads"):
        return await _start(context, shown.agent_id, shown.started_from, shown.started_before, is_preview=False)


async def cancel(context: Context, id: str) -> Reread:
    async with context.alone("rereads"):
        return await _stop(context, found(await load(context, id), "reread", "id"))


async def cost(context: Context, reread: Reread) -> Cost:
    return Cost(
        model_requests=reread.model_requests,
        input_tokens=reread.input_tokens,
        output_tokens=round(reread.questions * await runs.tokens_per_answer(context)),
        judge_model=(await runs.leader_state(context)).judge_model,
    )


async def _start(
    context: Context, agent_id: str | None, since: datetime | None, before: datetime | None, *, is_preview: bool
) -> Reread:
    """It takes the place of a preview that is under way."""
    running = await rereads.running(context.db)
    if not all(each.is_preview for each in running):
        raise Invalid("Calls are being read again already. Wait for that, or stop it.", code=Mistake.CONFLICT)
    for each in running:
        await _stop(context, each)
    reread = Reread(
        id=uuid.uuid4().hex,
        created_at=now(),
        is_preview=is_preview,
        agent_id=agent_id,
        started_from=since,
        started_before=before,
    )
    reread = replace(reread, total_calls=await rereads.count(context.db, reread.calls))
    await rereads.save(context.db, reread, BELOW_EVERY_LEADER)
    context.note(subject_id=agent_id or "", calls=reread.total_calls)
    context.service.work_queued()
    return reread


async def _stop(context: Context, reread: Reread) -> Reread:
    if reread.status is RereadStatus.RUNNING:
        await rereads.save(context.db, reread := replace(reread, status=RereadStatus.CANCELLED), ABOVE_EVERY_LEADER)
    return reread
