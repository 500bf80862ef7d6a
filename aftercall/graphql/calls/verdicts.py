"""What was asked about one call, and the answers."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Self

import strawberry

from aftercall.graphql.features import monitors
from aftercall.graphql.fields import Info, Mirror, described
from aftercall.schema.calls import conversation
from aftercall.schema.calls import verdicts as domain
from aftercall.schema.calls.conversation import EvaluationKind, GoalSource
from aftercall.service.features import reviews

if TYPE_CHECKING:
    from aftercall.graphql.features.monitors import Monitor

strawberry.enum(GoalSource, description="Whether the call's tags declared a goal, or it is set on the agent.")
strawberry.enum(EvaluationKind)


@strawberry.type(description="A person's own answer. It changes no rate and no experiment.")
class Review(Mirror):
    value: float = strawberry.field(description="1 for met or flagged, 0 for not, or the score.")
    agrees: bool = strawberry.field(description="With the verdict as it stands now.")
    note: str | None
    reviewed_at: datetime
    drawn: bool = strawberry.field(description="The review queue drew the call. Otherwise someone picked it.")
    outdated: bool = strawberry.field(
        description="The question was reworded, or the transcript changed, after the review."
    )

    @classmethod
    async def on(cls, info: Info, session_id: str, verdict: domain.Verdict) -> Self | None:
        if not (review := (await reviews.of_call(info.context, session_id) or {}).get(verdict.measure)):
            return None
        fits = review.fits(verdict.question, verdict.digest)
        return cls.of(review, agrees=review.value == verdict.value, drawn=review.drawn and fits, outdated=not fits)


@strawberry.interface
class Verdict(Mirror):
    stored: strawberry.Private[domain.Verdict]
    session_id: strawberry.Private[str]
    """Empty for a trial."""
    reasoning: str
    turns: list[int] = strawberry.field(description="The numbers of the turns relied on.")
    judge_model: str = strawberry.field(description="Empty for a rule.")
    judged_at: datetime
    shortened: bool = strawberry.field(description="Tool payloads were cut to fit the model.")

    @strawberry.field
    async def review(self, info: Info) -> Review | None:
        return await Review.on(info, self.session_id, self.stored) if self.session_id else None

    @described
    async def review_version(self, info: Info) -> str:
        """Changes with its review. Send it with yours, even if there is none yet."""
        return await reviews.version_on(info.context, self.session_id, self.stored)


@strawberry.type
class GoalVerdict(Verdict):
    what_went_wrong: str | None

    @strawberry.field
    def met(self) -> bool:
        return bool(self.stored.value)


@strawberry.type(description="The judge's finding that a goal's condition does not hold. It takes no review.")
class NotApplicable(Verdict):
    pass


@strawberry.type
class Goal(Mirror):
    stored: strawberry.Private[conversation.Goal]
    name: str
    description: str
    when: str | None = strawberry.field(description="Its condition.")
    source: GoalSource
    call: strawberry.Private[conversation.Conversation | None] = None

    def _answer(self) -> domain.Verdict | None:
        return self.call.verdict_on(self.stored.key) if self.call else None

    @described
    def applies(self) -> bool | None:
        """False when the judge found that `when` did not hold. Then there is no verdict. Null until it is judged."""
        return answer.applies if (answer := self._answer()) else None

    @strawberry.field
    def verdict(self) -> GoalVerdict | None:
        answer = self._answer()
        return GoalVerdict.of(answer, session_id=self.call.id) if self.call and answer and answer.applies else None

    @described
    def not_applicable(self) -> NotApplicable | None:
        """Why `applies` is false."""
        answer = self._answer()
        return NotApplicable.of(answer, session_id="") if answer and not answer.applies else None


@strawberry.type
class MonitorVerdict(Verdict):
    value: float | None = strawberry.field(
        description="1 or 0 for a flag or a rule, or the score. Null if it does not apply, or a rule cannot tell."
    )
    applies: bool = strawberry.field(description="False when the judge found that the monitor's `when` did not hold.")

    @strawberry.field
    def monitor_id(self) -> strawberry.ID:
        return strawberry.ID(self.stored.name)

    @strawberry.field
    def revision(self) -> int:
        return int(self.stored.question)

    @described
    async def monitor(
        self, info: Info
    ) -> Annotated["Monitor", strawberry.lazy("aftercall.graphql.features.monitors")] | None:
        """Null for a trial, and for a verdict imported from another store."""
        return await monitors.Monitor.by_id(info, self.stored.name)


@strawberry.type(description="A judgement that the agent made in its own process.")
class Evaluation(Mirror):
    kind: EvaluationKind
    name: str
    verdict: str
    reasoning: str | None
