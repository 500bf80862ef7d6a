"""The review queue, and what its labels say of the judge."""

from dataclasses import dataclass
from typing import Self

import strawberry

from aftercall import stats
from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.features import review_queue
from aftercall.clickhouse.features.experiments import calls_in
from aftercall.clickhouse.features.review_queue import Queue, Stratum
from aftercall.graphql import scopes
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.results import Interval
from aftercall.graphql.scopes import Scope, ScopeInput, digest
from aftercall.graphql.sessions import Session
from aftercall.graphql.user_errors import UserError, attempt_alone, found
from aftercall.schema.errors import Invalid
from aftercall.schema.subjects import Subject, is_score

SUGGESTED_LABELS = 50


@strawberry.type(description="One model on one wording. Each is measured apart.")
class Judge:
    id: strawberry.ID
    model: str = strawberry.field(description="Empty for a rule.")
    description: str | None = strawberry.field(description="The goal's wording. Null for a monitor.")
    judged_count: int

    @classmethod
    def of(cls, judge: review_queue.Judge, subject: Subject) -> Self:
        description = judge.question if isinstance(subject, str) else None
        return cls(id=strawberry.ID(judge.id), model=judge.model, description=description, judged_count=judge.calls)


@strawberry.type(description="The calls that got one answer from the judge, and the drawn labels on them.")
class ReviewCounts:
    judged_count: int
    reviewed_count: int
    agreed_count: int
    skipped_count: int
    remaining_count: int = strawberry.field(description="Calls that the queue can still draw.")

    @classmethod
    def of(cls, stratum: Stratum) -> Self:
        return cls(
            judged_count=stratum.judged,
            reviewed_count=stratum.reviewed,
            agreed_count=stratum.yes if stratum.said_yes else stratum.reviewed - stratum.yes,
            skipped_count=stratum.skipped,
            remaining_count=stratum.remaining,
        )


@strawberry.type
class AccuracyEstimate:
    corrected_rate: float = strawberry.field(description="The share of judged calls to which people would say yes.")
    interval: Interval = strawberry.field(description="Of the corrected rate: 95%, for one look.")
    sensitivity: float | None = strawberry.field(description="The judge's share of yes where people say yes.")
    specificity: float | None = strawberry.field(description="The judge's share of no where people say no.")
    kappa: float | None = strawberry.field(description="Cohen's: 1 is full agreement, and 0 is that of chance.")

    @classmethod
    def of(cls, yes: Stratum, no: Stratum) -> Self | None:
        accuracy = stats.judge_accuracy(
            judged=yes.judged + no.judged,
            judged_yes=yes.judged,
            among_yes=stats.Labels(yes.reviewed, yes.yes),
            among_no=stats.Labels(no.reviewed, no.yes),
        )
        if accuracy is None:
            return None
        return cls(
            corrected_rate=accuracy.rate,
            interval=Interval(low=accuracy.interval.low, high=accuracy.interval.high),
            sensitivity=accuracy.sensitivity,
            specificity=accuracy.specificity,
            kappa=accuracy.kappa,
        )


@strawberry.type(description="Yes is met for a goal, and flagged for a monitor. Only drawn labels count.")
class JudgeAccuracy:
    judge: Judge | None = strawberry.field(description="The one measured. Null before the first verdict.")
    judges: list[Judge] = strawberry.field(description="Up to 20 with verdicts on these calls, the latest first.")
    judge_rate: float | None = strawberry.field(description="Its share of yes.")
    said_yes: ReviewCounts
    said_no: ReviewCounts
    estimate: AccuracyEstimate | None = strawberry.field(description="Null under `minLabels` of either answer.")
    min_labels: int = stats.MIN_LABELS
    suggested_labels: int = strawberry.field(default=SUGGESTED_LABELS, description="Of each answer.")


@strawberry.type
class ReviewDrawPayload:
    session: Session | None = strawberry.field(description="Null, with no errors, when no call is left to draw.")
    user_errors: list[UserError]


@dataclass(frozen=True, slots=True)
class _Choice:
    queue: Queue | None
    """None before the first verdict."""
    judges: list[Judge]


async def _choose(info: Info, given: ScopeInput, judge_id: str | None) -> _Choice:
    scope = await scopes.resolve(info, given)
    if is_score(scope.subject):
        raise Invalid("Accuracy is measured on yes-or-no answers, and this monitor gives scores.", "scope", "monitorId")
    judges = await info.context.once(review_queue.judges, scope.subject, scope.calls)
    judge = next((judge for judge in judges if judge_id in (None, judge.id)), None)
    if judge_id is not None:
        found(judge, "judge of these calls", "judgeId")
    queue = Queue(scope.subject, scope.calls, judge, _pools(scope)) if judge else None
    return _Choice(queue, [Judge.of(judge, scope.subject) for judge in judges])


def _pools(scope: Scope) -> tuple[str, ...]:
    """The scope's own pool, then the wider ones. Their names are stored with each draw."""
    calls = scope.calls
    pools = []
    agents = set(calls.agent_ids or ())
    if scope.experiment:
        for wider in (calls, calls_in(scope.experiment)):
            pools.append(f"versions:{digest(sorted(wider.versions or ()), wider.started_from)}")
        agents = {version.agent_id for version in calls.versions or ()}
    if len(agents) == 1:
        pools.append(f"agent:{agents.pop()}")
    return (*pools, "all")


@strawberry.type
class ReviewQueueQueries:
    @described
    async def judge_accuracy(
        self, info: Info, scope: ScopeInput, judge_id: strawberry.ID | None = None
    ) -> JudgeAccuracy:
        """Of the judge that gave the latest verdict, unless another is named."""
        choice = await _choose(info, scope, judge_id)
        queue = choice.queue
        yes, no = await info.context.once(review_queue.strata, queue) if queue else (Stratum(True), Stratum(False))
        return JudgeAccuracy(
            judge=Judge.of(queue.judge, queue.subject) if queue else None,
            judges=choice.judges,
            judge_rate=yes.judged / (yes.judged + no.judged) if yes.judged or no.judged else None,
            said_yes=ReviewCounts.of(yes),
            said_no=ReviewCounts.of(no),
            estimate=AccuracyEstimate.of(yes, no),
        )


@strawberry.type
class ReviewQueueMutations:
    @described
    async def review_draw(
        self, info: Info, scope: ScopeInput, judge_id: strawberry.ID | None = None
    ) -> ReviewDrawPayload:
        """A call drawn at random. It is the same one until `reviewSubmit` or `reviewSkip` has dealt with it."""

        async def draw() -> Session | None:
            db = info.context.db
            queue = (await _choose(info, scope, judge_id)).queue
            id = await review_queue.draw(db, queue) if queue else None
            call = (await sessions.load(db, [id])).get(id) if id else None
            return Session.of(call) if call else None

        session, errors = await attempt_alone(info, draw())
        return ReviewDrawPayload(session=session, user_errors=errors)
