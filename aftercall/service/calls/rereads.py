"""Reading stored calls again: first as a preview, which changes nothing, and then for good."""

import uuid
from dataclasses import replace
from datetime import datetime
from typing import Any

from aftercall.clickhouse.engine.row_versions import ABOVE_EVERY_LEADER, BELOW_EVERY_LEADER
from aftercall.clickhouse.work import rereads
from aftercall.clickhouse.work.rereads import Reread as Reread
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.features.jobs import RunStatus
from aftercall.schema.times import now
from aftercall.service.checks import found
from aftercall.service.context import Context, once
from aftercall.service.features import runs
from aftercall.service.features.costs import Cost

load = once(rereads.load)
latest = once(rereads.latest)


async def preview(
    context: Context, agent_id: str | None, started_from: datetime | None, started_before: datetime | None
) -> Reread:
    if started_from and started_before and started_from >= started_before:
        raise Invalid("The period must end after it starts.", "startedBefore")
    return await _start(
        context, is_preview=True, agent_id=agent_id, started_from=started_from, started_before=started_before
    )


async def apply(context: Context, preview_id: str) -> Reread:
    shown = found(await load(context, preview_id), "preview", "previewId")
    if not (shown.is_preview and shown.status is RunStatus.FINISHED):
        raise Invalid("Only a preview that has finished can be applied.", "previewId", code=Mistake.CONFLICT)
    period = {"started_from": shown.started_from, "started_before": shown.started_before}
    return await _start(context, is_preview=False, agent_id=shown.agent_id, **period)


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


async def _start(context: Context, **fields: Any) -> Reread:
    """It takes the place of a preview that is under way."""
    async with context.alone("rereads"):
        running = await rereads.running(context.db)
        if not all(each.is_preview for each in running):
            raise Invalid("Calls are being read again already. Wait for that, or stop it.", code=Mistake.CONFLICT)
        for each in running:
            await _stop(context, each)
        reread = Reread(id=uuid.uuid4().hex, created_at=now(), **fields)
        reread = replace(reread, total_calls=await rereads.count(context.db, reread.calls))
        await rereads.save(context.db, reread, BELOW_EVERY_LEADER)
    context.note(subject_id=reread.agent_id or "", calls=reread.total_calls)
    context.service.work_queued()
    return reread


async def _stop(context: Context, reread: Reread) -> Reread:
    if reread.status is RunStatus.RUNNING:
        await rereads.save(context.db, reread := replace(reread, status=RunStatus.CANCELLED), ABOVE_EVERY_LEADER)
    return reread
