"""Agreeing with a verdict, or correcting it."""

import strawberry

from aftercall.graphql.calls.sessions import Session
from aftercall.graphql.calls.verdicts import Review
from aftercall.graphql.fields import EditVersion, Info, given
from aftercall.graphql.payloads import Payload
from aftercall.graphql.rules import needs
from aftercall.schema.team import Right
from aftercall.service.features import reviews as service


@strawberry.input(description="One call's verdict on a goal or on a monitor.")
class VerdictInput:
    session_id: strawberry.ID
    goal_name: str | None = None
    monitor_id: strawberry.ID | None = None


@strawberry.input
class ReviewSubmitInput(VerdictInput):
    value: float = strawberry.field(description="The right answer: 1 for met or flagged, 0 for not, or the score.")
    note: str | None = strawberry.field(default=None, description="Left out, the earlier note stays. Empty removes it.")
    picked: bool | None = strawberry.field(
        default=None, description="The reviewer saw the verdict, so this answers no draw, even if one is open."
    )


@strawberry.type
class ReviewPayload(Payload):
    review: Review | None
    version: str | None = strawberry.field(description="The verdict's `reviewVersion` now.")
    session: Session | None


async def _payload(info: Info, reviewed: service.Reviewed) -> ReviewPayload:
    call, verdict = reviewed
    review, version = await Review.on(info, call.id, verdict), await service.version_on(info.context, call.id, verdict)
    return ReviewPayload(review=review, version=version, session=Session.of(call))


@strawberry.type
class ReviewMutations:
    @needs(Right.EDIT)
    async def review_submit(self, info: Info, input: ReviewSubmitInput, version: EditVersion = None) -> ReviewPayload:
        """Replaces any earlier review. It counts towards the judge's accuracy only if `reviewDraw` drew the call."""
        return await _payload(info, await service.submit(info.context, version=version, **given(input)))

    @needs(Right.EDIT)
    async def review_delete(self, info: Info, input: VerdictInput, version: EditVersion = None) -> ReviewPayload:
        """A call that was drawn goes back to the head of the queue."""
        return await _payload(
            info, await service.take_back(info.context, restore=False, version=version, **given(input))
        )

    @needs(Right.EDIT)
    async def review_undo(self, info: Info, input: VerdictInput, version: EditVersion = None) -> ReviewPayload:
        """As `reviewDelete`, but the review that this one replaced comes back."""
        return await _payload(
            info, await service.take_back(info.context, restore=True, version=version, **given(input))
        )

    @needs(Right.EDIT)
    async def review_skip(self, info: Info, input: VerdictInput) -> ReviewPayload:
        """Passes over a drawn call. Skips are counted, since many of them bias the figures."""
        return await _payload(info, await service.set_skipped(info.context, True, **given(input)))

    @needs(Right.EDIT)
    async def review_unskip(self, info: Info, input: VerdictInput) -> ReviewPayload:
        """A skipped call goes back to the head of the queue."""
        return await _payload(info, await service.set_skipped(info.context, False, **given(input)))
