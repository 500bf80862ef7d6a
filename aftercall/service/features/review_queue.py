"""Drawing calls for review, and what their labels say of the judge."""

import asyncio
import random
from collections import Counter
from dataclasses import dataclass, replace
from datetime import timedelta

from aftercall import stats
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.features import review_queue, reviews
from aftercall.clickhouse.features.review_queue import Queue
from aftercall.schema.calls.session import Session
from aftercall.schema.errors import Invalid
from aftercall.schema.features.reviews import DrawStage, Judge
from aftercall.schema.opaque import fingerprint
from aftercall.schema.selection import Selection
from aftercall.service.calls import sessions
from aftercall.service.checks import found
from aftercall.service.context import Context, once
from aftercall.service.features.scopes import Scope

SUGGESTED_LABELS = 50
_IN_USE_FOR = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Stratum:
    """The calls that got one answer from the judge."""

    said_yes: bool
    judged_count: int = 0
    reviewed_count: int = 0
    yes_count: int = 0
    """Of those reviewed, by people's answer."""
    skipped_count: int = 0

    @property
    def agreed_count(self) -> int:
        return self.yes_count if self.said_yes else self.reviewed_count - self.yes_count

    @property
    def remaining_count(self) -> int:
        return max(0, self.judged_count - self.reviewed_count - self.skipped_count)

    @property
    def labels(self) -> stats.Labels:
        return stats.Labels(self.reviewed_count, self.yes_count, exhausted=not self.remaining_count)


@dataclass(frozen=True, slots=True)
class Accuracy:
    judge: Judge | None
    judges: list[Judge]
    said_yes: Stratum
    said_no: Stratum

    @property
    def judge_rate(self) -> float | None:
        return self.judge.yes_count / self.judge.judged_count if self.judge else None

    @property
    def estimate(self) -> stats.JudgeAccuracy | None:
        yes, no = self.said_yes, self.said_no
        return stats.judge_accuracy(
            judged=yes.judged_count + no.judged_count,
            judged_yes=yes.judged_count,
            among_yes=yes.labels,
            among_no=no.labels,
        )


@dataclass(frozen=True, slots=True)
class _Drawn:
    id: str
    said_yes: bool
    label: bool | None
    """People's answer, if it is to the question and the transcript as they now stand."""
    stages: set[DrawStage]

    @property
    def settled(self) -> bool:
        return self.label is not None or DrawStage.SKIPPED in self.stages


async def accuracy(context: Context, scope: Scope, judge_id: str | None) -> Accuracy:
    judges, queue = await _queue(context, scope, judge_id)
    if not queue:
        return Accuracy(None, judges, Stratum(True), Stratum(False))
    return Accuracy(queue.judge, judges, *_strata(queue.judge, await _drawn(context, queue)))


async def draw(context: Context, scope: Scope, judge_id: str | None) -> Session | None:
    """The call to review next. It stays the same until it is answered or skipped, so asking again chooses nothing."""
    # A page asks for the accuracy at the same moment, which reads the same judges and draws.
    _, queue = await _queue(context.sharing_answers(), scope, judge_id)
    if not queue:
        return None
    async with context.alone("draw", queue.measure.key, queue.judge.id, queue.pools[0]):
        id = await _next(context, queue)
    context.note(subject_id=queue.measure.key, session_id=id or "")
    return await sessions.load(context, id) if id else None


async def _next(context: Context, queue: Queue) -> str | None:
    drawn = await _drawn(context.sharing_answers(), queue)
    if waiting := next((call for call in drawn if DrawStage.OPEN in call.stages and not call.settled), None):
        return waiting.id
    if not (left := [stratum for stratum in _strata(queue.judge, drawn) if stratum.remaining_count]):
        return None
    # Taking the two in turn would tell the reviewer what the judge said. So each round is a shuffle of `MIN_LABELS`
    # of each, and the first round is always enough for an estimate.
    target = (min(stratum.reviewed_count for stratum in left) // stats.MIN_LABELS + 1) * stats.MIN_LABELS
    (tossed,) = random.choices(left, [max(0, target - stratum.reviewed_count) for stratum in left])
    settled = [call.id for call in drawn if call.settled and call.said_yes == tossed.said_yes]
    if not (call := await review_queue.next_in_line(context.db, queue, tossed.said_yes, settled)):
        return None
    await review_queue.record_draw(context.db, queue, call)
    return call.id


async def _queue(context: Context, scope: Scope, judge_id: str | None) -> tuple[list[Judge], Queue | None]:
    """Every judge of these calls, and the queue of the chosen one. There is none before the first verdict."""
    if not scope.measure.is_rate:
        raise Invalid("Accuracy is measured on yes-or-no answers, and this monitor gives scores.", "scope", "monitorId")
    judges = await _judges(context, scope)
    judge = next((judge for judge in judges if judge_id in (None, judge.id)), None)
    if judge_id is not None:
        found(judge, "judge of these calls", "judgeId")
    return judges, Queue(scope.measure, scope.calls, judge, _pools(scope)) if judge else None


async def _judges(context: Context, scope: Scope) -> list[Judge]:
    """Those in use come first, the newest ahead. By latest verdict, two in use would swap places with every call."""
    judges = await once(review_queue.judges)(context, scope.measure, scope.calls)
    in_use = [judge for judge in judges if judge.last_judged_at > judges[0].last_judged_at - _IN_USE_FOR]
    if len(in_use) < 2:
        return judges
    began = await review_queue.first_verdicts(context.db, scope.measure, scope.calls, in_use)
    newest_first = sorted(in_use, key=lambda judge: (began.get(judge.id, judge.last_judged_at), judge.id), reverse=True)
    return newest_first + judges[len(in_use) :]


def _pools(scope: Scope) -> tuple[str, ...]:
    """The scope's own pool, then the wider ones. Their names are stored with each draw."""
    pools, agents = [], set(scope.calls.agent_ids or ())
    if scope.experiment:
        for wider in (scope.calls, scope.experiment.calls()):
            pools.append(f"versions:{fingerprint(sorted(wider.versions or ()), wider.started_from)}")
        agents = {version.agent_id for version in scope.calls.versions or ()}
    elif replace(scope.calls, agent_ids=None, simulated=None) != Selection():
        pools.append(f"filter:{fingerprint(scope.topic, scope.calls.started_from, scope.calls.started_before)}")
    if len(agents) == 1:
        pools.append(f"agent:{agents.pop()}")
    return (*pools, "all")


@once
async def _drawn(db: Database, queue: Queue) -> list[_Drawn]:
    if not (draws := await review_queue.draws(db, queue)):
        return []
    ids = [one.session_id for one in draws]
    answers, reviewed = await asyncio.gather(review_queue.answers(db, queue, draws), reviews.of_calls(db, ids))
    drawn = []
    for one in draws:
        if answer := answers.get(one.session_id):
            review = reviewed.get(answer.id, {}).get(queue.measure.key) if DrawStage.LABELLED in one.stages else None
            label = bool(review.value) if review and review.fits(queue.judge.question, answer.digest) else None
            drawn.append(_Drawn(answer.id, answer.said_yes, label, one.stages))
    return drawn


def _strata(judge: Judge, drawn: list[_Drawn]) -> tuple[Stratum, Stratum]:
    """Where the judge said yes, and where it said no."""

    def stratum(said_yes: bool, judged: int) -> Stratum:
        labels = Counter(call.label for call in drawn if call.said_yes == said_yes and call.settled)
        return Stratum(said_yes, judged, labels[True] + labels[False], labels[True], labels[None])

    return stratum(True, judge.yes_count), stratum(False, judge.judged_count - judge.yes_count)
