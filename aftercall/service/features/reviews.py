"""Agreeing with a verdict, or correcting it."""

from collections.abc import AsyncIterator

from aftercall.clickhouse.calls import sessions as stored_sessions
from aftercall.clickhouse.features import reviews
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.measures import Measure
from aftercall.schema.reviews import Review
from aftercall.schema.session import Session
from aftercall.schema.times import now
from aftercall.schema.verdicts import Verdict
from aftercall.service.calls import sessions
from aftercall.service.checks import checked_text, found
from aftercall.service.context import Context, batched, edit
from aftercall.service.features import monitors, scopes

_LONGEST_NOTE = 2_000
_CALLS_PER_READ = 100

Reviewed = tuple[Session, Verdict]

of_call = batched(reviews.of_calls)


@edit
async def submit(context: Context, /, session_id: str, value: float, note: str = "", **named: str) -> Reviewed:
    measure, call, verdict = await _verdict(context, session_id, **named)
    if measure.monitor and not measure.is_rate:
        revisions = await monitors.revisions(context, measure.monitor.id) or []
        check = next((old.check for old in revisions if old.question == verdict.question), measure.monitor.check)
        if not check.scale_min <= value <= check.scale_max:
            raise Invalid(f"The score must be from {check.scale_min:g} to {check.scale_max:g}.", "input", "value")
    elif value not in (0, 1):
        raise Invalid("The value must be 1 for met or flagged, or 0 for not.", "input", "value")
    review = Review(
        session_id=call.id,
        subject=verdict.measure,
        question=verdict.question,
        digest=verdict.digest,
        value=value,
        note=checked_text(note, _LONGEST_NOTE, "input", "note", required=False),
        reviewed_at=now(),
    )
    await reviews.save(context.db, review)
    return call, verdict


@edit
async def delete(context: Context, /, session_id: str, **named: str) -> Reviewed:
    _, call, verdict = await _verdict(context, session_id, **named)
    await reviews.delete(context.db, call.id, verdict.measure)
    return call, verdict


@edit
async def skip(context: Context, /, session_id: str, **named: str) -> Reviewed:
    _, call, verdict = await _verdict(context, session_id, **named)
    await reviews.skip(context.db, call.id, verdict.measure)
    return call, verdict


async def calls_with_reviewed_goals(context: Context) -> AsyncIterator[tuple[Session, dict[str, Review]]]:
    """Each with its reviews, by measure. A review of a transcript that has since changed is left out."""
    after = ""
    while ids := await reviews.calls_with_reviewed_goals(context.db, after, _CALLS_PER_READ):
        calls, reviewed = await stored_sessions.load(context.db, ids), await reviews.of_calls(context.db, ids)
        for call in filter(None, map(calls.get, ids)):
            yield call, {key: one for key, one in reviewed.get(call.id, {}).items() if one.digest == call.digest}
        after = ids[-1]


async def _verdict(context: Context, session_id: str, **named: str) -> tuple[Measure, Session, Verdict]:
    if not (measure := await scopes.measure_of(context, "input", **named)):
        raise Invalid("Give a goalName or a monitorId.", "input")
    call = found(await sessions.load(context, session_id), "call", "input", "sessionId")
    if not (verdict := call.verdict_on(measure.key)):
        field = "monitorId" if measure.monitor else "goalName"
        raise Invalid("This call has no such verdict.", "input", field, code=Mistake.NOT_FOUND)
    return measure, call, verdict
