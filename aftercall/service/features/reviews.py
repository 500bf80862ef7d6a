"""Agreeing with a verdict, or correcting it."""

from collections.abc import AsyncIterator
from dataclasses import asdict, replace

from aftercall.clickhouse.calls import sessions as stored_sessions
from aftercall.clickhouse.features import reviews
from aftercall.schema.calls.session import Session
from aftercall.schema.calls.verdicts import Verdict
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.features.reviews import DrawStage, Review
from aftercall.schema.measures import Measure
from aftercall.schema.times import now, to_milliseconds
from aftercall.service import edits
from aftercall.service.calls import sessions
from aftercall.service.checks import checked_text, found
from aftercall.service.context import Context, batched
from aftercall.service.features import monitors, scopes

_LONGEST_NOTE = 2_000
_CALLS_PER_READ = 100
_REVIEW = edits.Editable[Review](
    noun="review", table="reviews", key_columns=("session_id", "subject"), load=reviews.load, as_row=reviews.as_row
)

Reviewed = tuple[Session, Verdict]

of_call = batched(reviews.of_calls)


@edits.retried
async def submit(
    context: Context,
    /,
    session_id: str,
    value: float,
    note: str | None = None,
    picked: bool = False,
    version: str | None = None,
    **named: str,
) -> Reviewed:
    """With no note, the earlier one stays. Someone who `picked` the call saw its verdict, and so answers no draw."""
    measure, call, verdict = await _verdict(context, session_id, **named)
    if not verdict.applies:
        raise Invalid(
            "Its condition did not hold on this call, so there is no verdict to review.", "input", "sessionId"
        )
    if measure.monitor and not measure.is_rate:
        revisions = await monitors.revisions(context, measure.monitor.id) or []
        check = next((old.check for old in revisions if old.question == verdict.question), measure.monitor.check)
        if not check.scale_min <= value <= check.scale_max:
            raise Invalid(f"The score must be from {check.scale_min:g} to {check.scale_max:g}.", "input", "value")
    elif value not in (0, 1):
        raise Invalid("The value must be 1 for met or flagged, or 0 for not.", "input", "value")
    edit = await edits.begin(context, _REVIEW, call.id, verdict.measure, version=version)
    if note is None and edit.stored:
        note = edit.stored.note
    review = Review(
        session_id=call.id,
        subject=verdict.measure,
        question=verdict.question,
        digest=verdict.digest,
        value=value,
        note=checked_text(note, _LONGEST_NOTE, "input", "note", required=False),
        reviewed_at=to_milliseconds(now()),
        earlier=(edit.stored.label,) if edit.stored else (),
    )
    await edit.save(review)
    if not picked:
        await reviews.move_draws(context.db, call.id, verdict.measure, DrawStage.OPEN, DrawStage.LABELLED)
    return call, verdict


@edits.retried
async def take_back(
    context: Context, /, session_id: str, *, restore: bool, version: str | None = None, **named: str
) -> Reviewed:
    """Removes the review or, with `restore`, puts back the one that it replaced."""
    _, call, verdict = await _verdict(context, session_id, **named)
    edit = await edits.begin(context, _REVIEW, call.id, verdict.measure, version=version)
    if restore and edit.stored and edit.stored.earlier:
        await edit.save(replace(edit.stored, **asdict(edit.stored.earlier[0]), earlier=()))
    else:
        await edit.delete()
    # A drawn call goes back to the head of its queue, so that no one can drop the labels that they dislike.
    await reviews.move_draws(context.db, call.id, verdict.measure, DrawStage.LABELLED, DrawStage.OPEN)
    return call, verdict


async def set_skipped(context: Context, skipped: bool, /, session_id: str, **named: str) -> Reviewed:
    _, call, verdict = await _verdict(context, session_id, **named)
    stages = (DrawStage.OPEN, DrawStage.SKIPPED) if skipped else (DrawStage.SKIPPED, DrawStage.OPEN)
    await reviews.move_draws(context.db, call.id, verdict.measure, *stages)
    context.note(subject_id=verdict.measure, session_id=call.id)
    return call, verdict


async def version_on(context: Context, session_id: str, verdict: Verdict) -> str:
    return edits.version_of((await of_call(context, session_id) or {}).get(verdict.measure))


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
        raise Invalid("Choose a goal or a monitor.", "input")
    call = found(await sessions.load(context, session_id), "call", "input", "sessionId")
    if not (verdict := call.verdict_on(measure.key)):
        field = "monitorId" if measure.monitor else "goalName"
        raise Invalid("This call has no such verdict.", "input", field, code=Mistake.NOT_FOUND)
    return measure, call, verdict
