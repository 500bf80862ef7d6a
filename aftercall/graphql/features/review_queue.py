"""The review queue, and what its labels say of the judge."""

from typing import Self

import strawberry

from aftercall import stats
from aftercall.graphql.calls.sessions import Session
from aftercall.graphql.features.measures import Interval
from aftercall.graphql.fields import Info, Mirror
from aftercall.graphql.filters import ScopeInput, SessionFilter, scope_of
from aftercall.graphql.payloads import Payload
from aftercall.graphql.rules import needs
from aftercall.schema.calls.conversation import Goal
from aftercall.schema.features import reviews
from aftercall.schema.measures import Measure
from aftercall.schema.team import Right
from aftercall.service.features import review_queue as service


@strawberry.type(description="One model, under one version of the prompt, on one wording. Each is measured apart.")
class Judge(Mirror):
    id: strawberry.ID
    model: str = strawberry.field(description="Empty for a rule.")
    description: str | None = strawberry.field(description="The goal's wording. Null for a monitor.")
    when: str | None = strawberry.field(description="The goal's condition.")
    judged_count: int

    @classmethod
    def on(cls, judge: reviews.Judge, measure: Measure) -> Self:
        goal = Goal.worded(measure.name, "" if measure.monitor else judge.question)
        return cls.of(judge, description=goal.description or None, when=goal.when or None)


@strawberry.type(description="The calls that got one answer from the judge, and the drawn labels on them.")
class ReviewCounts(Mirror):
    judged_count: int
    reviewed_count: int
    agreed_count: int
    skipped_count: int
    remaining_count: int = strawberry.field(description="Calls that the queue can still draw.")


@strawberry.type
class AccuracyEstimate(Mirror):
    rate: float = strawberry.field(
        name="correctedRate", description="The share of judged calls to which people would say yes."
    )
    interval: Interval = strawberry.field(description="Of the corrected rate: 95%, for one look.")
    sensitivity: float | None = strawberry.field(description="The judge's share of yes where people say yes.")
    specificity: float | None = strawberry.field(description="The judge's share of no where people say no.")
    kappa: float | None = strawberry.field(description="Cohen's: 1 is full agreement, and 0 is that of chance.")


@strawberry.type(description="Yes is met for a goal, and flagged for a monitor. Only drawn labels count.")
class JudgeAccuracy(Mirror):
    judge: Judge | None = strawberry.field(description="The one measured. Null before the first verdict.")
    judges: list[Judge] = strawberry.field(description="Up to 20 with verdicts on these calls, the newest first.")
    judge_rate: float | None = strawberry.field(description="Its share of yes.")
    said_yes: ReviewCounts
    said_no: ReviewCounts
    estimate: AccuracyEstimate | None = strawberry.field(
        description="Null until each answer has `minLabels`, or no call left to draw."
    )
    min_labels: int
    suggested_labels: int = strawberry.field(description="Of each answer.")


@strawberry.type
class ReviewDrawPayload(Payload):
    session: Session | None = strawberry.field(description="Null, with no errors, when no call is left to draw.")


@strawberry.type
class ReviewQueueQueries:
    @needs(Right.READ_ALL)
    async def judge_accuracy(
        self, info: Info, scope: ScopeInput, judge_id: strawberry.ID | None = None, filter: SessionFilter | None = None
    ) -> JudgeAccuracy:
        """Of the newest judge that is in use, unless another is named."""
        chosen = await scope_of(info, scope, filter)
        found = await service.accuracy(info.context, chosen, judge_id)
        judges = {j: Judge.on(j, chosen.measure) for j in found.judges}
        labels = {"min_labels": stats.MIN_LABELS, "suggested_labels": service.SUGGESTED_LABELS}
        return JudgeAccuracy.of(found, judge=found.judge and judges[found.judge], judges=[*judges.values()], **labels)


@strawberry.type
class ReviewQueueMutations:
    @needs(Right.EDIT)
    async def review_draw(
        self, info: Info, scope: ScopeInput, judge_id: strawberry.ID | None = None, filter: SessionFilter | None = None
    ) -> ReviewDrawPayload:
        """A call drawn at random. It is the same one until `reviewSubmit` or `reviewSkip` has dealt with it."""
        chosen = await scope_of(info, scope, filter)
        return ReviewDrawPayload.of(await service.draw(info.context, chosen, judge_id))
