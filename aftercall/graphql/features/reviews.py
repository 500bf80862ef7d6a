"""Agreeing with a verdict, or correcting it."""

from collections.abc import Awaitable

import strawberry

from aftercall.graphql.calls.sessions import Session
from aftercall.graphql.calls.verdicts import Review
from aftercall.graphql.fields import Info, described, given
from aftercall.graphql.user_errors import UserError, attempt
from aftercall.service.features import reviews as service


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
    review: Review | None
    session: Session | None
    user_errors: list[UserError]


async def _payload(info: Info, change: Awaitable[service.Reviewed]) -> ReviewPayload:
    reviewed, errors = await attempt(info, change)
    if not reviewed:
        return ReviewPayload(review=None, session=None, user_errors=errors)
    call, verdict = reviewed
    return ReviewPayload(review=await Review.on(info, call.id, verdict), session=Session.of(call), user_errors=[])


@strawberry.type
class ReviewMutations:
    @described
    async def review_submit(self, info: Info, input: ReviewSubmitInput) -> ReviewPayload:
        """Replaces any earlier review. It counts towards the judge's accuracy only if `reviewDraw` drew the call."""
        return await _payload(info, service.submit(info.context, **given(input)))

    @described
    async def review_delete(self, info: Info, input: VerdictInput) -> ReviewPayload:
        """A call that was drawn goes back to the head of the queue."""
        return await _payload(info, service.delete(info.context, **given(input)))

    @described
    async def review_skip(self, info: Info, input: VerdictInput) -> ReviewPayload:
        """Passes over a drawn call for good. Skips are counted, since many of them bias the figures."""
        return await _payload(info, service.skip(info.context, **given(input)))
