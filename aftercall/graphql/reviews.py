"""Agreeing with a verdict, or correcting it."""

from collections.abc import Awaitable

import strawberry

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.features import monitors, reviews
from aftercall.graphql import scopes
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.sessions import Session
from aftercall.graphql.user_errors import UserError, attempt_alone, checked_text, found
from aftercall.graphql.verdicts import Review, review_of
from aftercall.schema import reviews as domain
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.subjects import Subject, is_score, subject_key
from aftercall.schema.times import now
from aftercall.schema.verdicts import Verdict

Answered = tuple[str, Verdict]
_LONGEST_NOTE = 2_000


@strawberry.input(description="One call's verdict on a goal or on a monitor.")
class VerdictInput:
    session_id: strawberry.ID
    goal_name: str | None = None
    monitor_id: strawberry.ID | None = None


@strawberry.input
class ReviewSubmitInput(VerdictInput):
    value: float = strawberry.field(description="The right answer: 1 for met or flagged, 0 for not, or the score.")
    note: str | None = None


@strawberry.type
class ReviewPayload:
    answered: strawberry.Private[Answered | None]
    user_errors: list[UserError]

    @strawberry.field
    async def review(self, info: Info) -> Review | None:
        return await review_of(info, *self.answered) if self.answered else None

    @strawberry.field
    async def session(self, info: Info) -> Session | None:
        call = await info.context.load(sessions.load, self.answered[0]) if self.answered else None
        return Session.of(call) if call else None


async def _payload(info: Info, change: Awaitable[Answered]) -> ReviewPayload:
    answered, errors = await attempt_alone(info, change)
    return ReviewPayload(answered=answered, user_errors=errors)


@strawberry.type
class ReviewMutations:
    @described
    async def review_submit(self, info: Info, input: ReviewSubmitInput) -> ReviewPayload:
        """Replaces any earlier review. It counts towards the judge's accuracy only if `reviewDraw` drew the call."""
        return await _payload(info, _submit(info, input))

    @described
    async def review_delete(self, info: Info, input: VerdictInput) -> ReviewPayload:
        """A call that was drawn goes back to the head of the queue."""

        async def delete() -> Answered:
            _, answered = await _verdict(info, input)
            await reviews.delete(info.context.db, answered[0], answered[1].measure)
            return answered

        return await _payload(info, delete())

    @described
    async def review_skip(self, info: Info, input: VerdictInput) -> ReviewPayload:
        """Passes over a drawn call for good. Skips are counted, since many of them bias the figures."""

        async def skip() -> Answered:
            _, answered = await _verdict(info, input)
            await reviews.skip(info.context.db, answered[0], answered[1].measure)
            return answered

        return await _payload(info, skip())


async def _verdict(info: Info, input: VerdictInput) -> tuple[Subject, Answered]:
    subject = await scopes.subject_of(info, input.goal_name, input.monitor_id, "input")
    if subject is None:
        raise Invalid("Give a goalName or a monitorId.", "input")
    loaded = await sessions.load(info.context.db, [input.session_id])
    call = found(loaded.get(input.session_id), "call", "input", "sessionId")
    if not (verdict := call.verdict_on(subject_key(subject))):
        field = "goalName" if isinstance(subject, str) else "monitorId"
        raise Invalid("This call has no such verdict.", "input", field, code=Mistake.NOT_FOUND)
    return subject, (call.id, verdict)


async def _submit(info: Info, input: ReviewSubmitInput) -> Answered:
    subject, answered = await _verdict(info, input)
    if not isinstance(subject, str) and is_score(subject):
        revisions = (await monitors.revisions(info.context.db, [subject.id]))[subject.id]
        check = next((old.check for old in revisions if str(old.revision) == answered[1].question), subject.check)
        if not check.scale_min <= input.value <= check.scale_max:
            raise Invalid(f"The score must be from {check.scale_min:g} to {check.scale_max:g}.", "input", "value")
    elif input.value not in (0, 1):
        raise Invalid("The value must be 1 for met or flagged, or 0 for not.", "input", "value")
    review = domain.Review(
        session_id=answered[0],
        subject=answered[1].measure,
        question=answered[1].question,
        digest=answered[1].digest,
        value=input.value,
        note=checked_text(input.note, _LONGEST_NOTE, "input", "note", required=False),
        reviewed_at=now(),
    )
    await reviews.save(info.context.db, review)
    return answered
