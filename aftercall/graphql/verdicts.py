"""What was asked about one call, and the answers."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Self

import strawberry

from aftercall.clickhouse.features import monitors as stored_monitors
from aftercall.clickhouse.features import reviews as stored_reviews
from aftercall.graphql import monitors
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.schema import conversation, verdicts
from aftercall.schema.conversation import EvaluationKind, GoalSource
from aftercall.schema.session import Session

if TYPE_CHECKING:
    from aftercall.graphql.monitors import Monitor

strawberry.enum(GoalSource, description="Whether the call's tags declared a goal, or it is set on the agent.")
strawberry.enum(EvaluationKind)


@strawberry.type(description="A person's own answer. It changes no rate and no experiment.")
class Review:
    value: float = strawberry.field(description="1 for met or flagged, 0 for not, or the score.")
    agrees: bool = strawberry.field(description="With the verdict as it stands now.")
    note: str | None
    reviewed_at: datetime
    drawn: bool = strawberry.field(description="The review queue drew the call. Otherwise someone picked it.")
    outdated: bool = strawberry.field(description="The question was reworded, or the call grew, after the review.")


async def review_of(info: Info, session_id: str, verdict: verdicts.Verdict) -> Review | None:
    review = (await info.context.load(stored_reviews.of_calls, session_id) or {}).get(verdict.measure)
    if review is None:
        return None
    return Review(
        value=review.value,
        agrees=review.value == verdict.value,
        note=review.note or None,
        reviewed_at=review.reviewed_at,
        drawn=review.drawn and review.fits(verdict.question, verdict.digest),
        outdated=not review.fits(verdict.question, verdict.digest),
    )


@strawberry.interface
class Verdict:
    call: strawberry.Private[Session | None]
    stored: strawberry.Private[verdicts.Verdict]
    reasoning: str
    turns: list[int] = strawberry.field(description="The numbers of the turns relied on.")
    judge_model: str = strawberry.field(description="Empty for a rule.")
    judged_at: datetime
    shortened: bool = strawberry.field(description="Tool payloads were cut to fit the model.")

    @strawberry.field
    async def review(self, info: Info) -> Review | None:
        return await review_of(info, self.call.id, self.stored) if self.call else None


def _evidence(verdict: verdicts.Verdict, call: Session | None) -> dict[str, Any]:
    names = ("reasoning", "turns", "judge_model", "judged_at", "shortened")
    return {"call": call, "stored": verdict, **{name: getattr(verdict, name) for name in names}}


@strawberry.type
class GoalVerdict(Verdict):
    met: bool
    what_went_wrong: str | None


@strawberry.type
class Goal:
    name: str
    description: str
    source: GoalSource
    verdict: GoalVerdict | None

    @classmethod
    def of(cls, goal: conversation.Goal, verdict: verdicts.Verdict | None = None, call: Session | None = None) -> Self:
        shown = None
        if verdict:
            evidence = _evidence(verdict, call)
            shown = GoalVerdict(met=bool(verdict.value), what_went_wrong=verdict.what_went_wrong or None, **evidence)
        return cls(name=goal.name, description=goal.description, source=goal.source, verdict=shown)


@strawberry.type
class MonitorVerdict(Verdict):
    monitor_id: strawberry.ID
    revision: int
    value: float | None = strawberry.field(
        description="1 or 0 for a flag or a rule, or the score. Null when the call lacks what a rule measures."
    )

    @classmethod
    def of(cls, verdict: verdicts.Verdict, call: Session | None = None) -> Self:
        id = strawberry.ID(verdict.name)
        return cls(monitor_id=id, revision=int(verdict.question), value=verdict.value, **_evidence(verdict, call))

    @described
    async def monitor(self, info: Info) -> Annotated["Monitor", strawberry.lazy(".monitors")] | None:
        """Null for a trial, and for a verdict imported from another store."""
        monitor = (await info.context.once(stored_monitors.current)).get(self.monitor_id)
        return monitors.Monitor.of(monitor) if monitor else None


@strawberry.type(description="A judgement that the agent made in its own process.")
class Evaluation:
    kind: EvaluationKind
    name: str
    verdict: str
    reasoning: str | None

    @classmethod
    def of(cls, made: conversation.Evaluation) -> Self:
        return cls(kind=made.kind, name=made.name, verdict=made.verdict, reasoning=made.reasoning or None)
