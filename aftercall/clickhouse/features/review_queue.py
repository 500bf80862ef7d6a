"""Drawing calls for review, and counting the labels that were drawn."""

import random
from collections import Counter
from dataclasses import dataclass

from aftercall.clickhouse.calls import days, rollups, sessions
from aftercall.clickhouse.calls.conditions import CallFilter, Params, judge_id
from aftercall.clickhouse.calls.subjects import JudgedCalls
from aftercall.clickhouse.engine.database import ALL_THREADS, Database
from aftercall.clickhouse.privacy.late_rows import drop_erased
from aftercall.schema.reviews import Draw, DrawStage
from aftercall.schema.subjects import Subject, subject_key

MAX_JUDGES = 20
_TILT = 0.8

DRAWS = f"""
    SELECT session_id, stages, question, digest, value FROM (
        SELECT session_id, groupUniqArray(stage) AS stages, maxIf(updated_at, stage = {DrawStage.OPEN}) AS opened_at
        FROM review_draws FINAL
        WHERE subject = {{subject:String}} AND judge = {{judge:String}} AND pool IN {{pools:Array(String)}}
        GROUP BY session_id
    ) AS draws
    LEFT JOIN (SELECT * FROM reviews FINAL WHERE subject = {{subject:String}}) AS answers USING session_id
    ORDER BY opened_at DESC
"""


@dataclass(frozen=True, slots=True)
class Judge:
    """One model on one wording."""

    id: str
    model: str
    question: str
    calls: int
    yes: int


@dataclass(frozen=True, slots=True)
class Queue:
    subject: Subject
    calls: CallFilter
    judge: Judge
    pools: tuple[str, ...]
    """Its own, then each that holds all of its calls. A draw from a narrower pool is no fair sample of them."""


@dataclass(frozen=True, slots=True)
class Stratum:
    """The calls that got one answer from the judge."""

    said_yes: bool
    judged: int = 0
    reviewed: int = 0
    yes: int = 0
    """Of those reviewed, by people's answer."""
    skipped: int = 0

    @property
    def remaining(self) -> int:
        return max(0, self.judged - self.reviewed - self.skipped)


@dataclass(frozen=True, slots=True)
class _Draws:
    """Of one call, in any of the pools, with its review. Without one, `question` is empty."""

    session_id: str
    stages: set[DrawStage]
    question: str
    digest: int
    value: float

    def answer_to(self, question: str, digest: int) -> bool | None:
        fits = DrawStage.LABELLED in self.stages and (self.question, self.digest) == (question, digest)
        return bool(self.value) if fits else None


@dataclass(frozen=True, slots=True)
class _Call:
    id: str
    said_yes: bool
    digest: int


@dataclass(frozen=True, slots=True)
class _Drawn:
    id: str
    said_yes: bool
    answer: bool | None
    """People's, if it is to the question and the transcript as they now stand."""
    skipped: bool
    open: bool

    @property
    def settled(self) -> bool:
        return self.answer is not None or self.skipped


async def judges(db: Database, subject: Subject, calls: CallFilter) -> list[Judge]:
    """The one that gave the latest verdict comes first."""
    bind = Params()
    verdicts = (await days.of(db, calls)).verdicts(
        subject, bind, "judge_model", "judge_prompt", "question", "judged", "total", "last_judged"
    )
    sql = f"""
        SELECT {judge_id()} AS id, judge_model AS model, question,
            sum(judged) AS calls, toInt64(sum(total)) AS yes
        FROM {verdicts} GROUP BY ALL ORDER BY max(last_judged) DESC, id LIMIT {MAX_JUDGES}
    """
    return await db.select("judges", Judge, sql, **bind.bound)


async def strata(db: Database, queue: Queue) -> tuple[Stratum, Stratum]:
    """Where the judge said yes, and where it said no."""
    return _strata(queue.judge, await _drawn(db, queue))


async def draw(db: Database, queue: Queue) -> str | None:
    """The call to review next. It stays the same until it is answered or skipped, so asking again chooses nothing."""
    drawn = await _drawn(db, queue)
    if waiting := next((call for call in drawn if call.open and not call.settled), None):
        return waiting.id
    if not (left := [stratum for stratum in _strata(queue.judge, drawn) if stratum.remaining]):
        return None
    # Taking the two in turn would tell the reviewer what the judge said. Each label of lead only tilts the coin.
    fewest = min(stratum.reviewed for stratum in left)
    (tossed,) = random.choices(left, [_TILT ** (stratum.reviewed - fewest) for stratum in left])
    settled = [call.id for call in drawn if call.settled and call.said_yes == tossed.said_yes]
    if id := await _first_but(db, queue, tossed.said_yes, settled):
        new = Draw(session_id=id, subject=subject_key(queue.subject), judge=queue.judge.id, pool=queue.pools[0])
        await db.insert("review_draws", [new])
        await drop_erased(db, "review_draws", [id])
    return id


def _strata(judge: Judge, drawn: list[_Drawn]) -> tuple[Stratum, Stratum]:
    def stratum(said_yes: bool, judged: int) -> Stratum:
        answers = Counter(call.answer for call in drawn if call.said_yes == said_yes and call.settled)
        return Stratum(said_yes, judged, answers[True] + answers[False], answers[True], skipped=answers[None])

    return stratum(True, judge.yes), stratum(False, judge.calls - judge.yes)


async def _drawn(db: Database, queue: Queue) -> list[_Drawn]:
    """The latest open draw comes first, as when its review was just taken back."""
    pool = {"subject": subject_key(queue.subject), "judge": queue.judge.id, "pools": queue.pools}
    if not (draws := await db.select("draws", _Draws, DRAWS, **pool)):
        return []
    bind = Params()
    judged = JudgedCalls.of(queue.subject, queue.calls, bind)
    in_queue = f"{judged.where} AND {judged.judge} = {bind(queue.judge.id)}"
    columns = f"id, {judged.value} = 1 AS said_yes, {judged.digest} AS digest, {in_queue} AS in_queue"
    sql = f"{sessions.newest_rows(columns, sessions.ROWS_OF)} AND in_queue"
    keys = sessions.values_of(await sessions.keys_of(db, [draw.session_id for draw in draws]))
    calls = {call.id: call for call in await db.scan("drawn_calls", _Call, sql, **keys, **bind.bound)}
    return [
        _Drawn(
            call.id,
            call.said_yes,
            answer=draw.answer_to(queue.judge.question, call.digest),
            skipped=DrawStage.SKIPPED in draw.stages,
            open=DrawStage.OPEN in draw.stages,
        )
        for draw in draws
        if (call := calls.get(draw.session_id))
    ]


async def _first_but(db: Database, queue: Queue, said_yes: bool, settled: list[str]) -> str | None:
    """Calls are drawn in the order of a hash.

    The labels then stay an even sample as calls arrive, and a call that someone has reviewed by choice is drawn like
    any other: to pass over it would hide the judge's known mistakes.
    """
    bind = Params()
    judged, judge = JudgedCalls.of(queue.subject, queue.calls, bind), bind(queue.judge.id)
    verdicts = (await days.of(db, queue.calls)).verdicts(
        queue.subject, bind, "judge_model", "judge_prompt", "question", "said_yes", "first_place"
    )
    # Each day knows its own first call. The settled calls can be those of that many days, and no more.
    sql = f"""
        SELECT id FROM sessions FINAL
        WHERE (agent_id, toDate(started_at)) IN (
            SELECT agent_id, day FROM {verdicts}
            WHERE said_yes = {said_yes} AND {judge_id()} = {judge}
            ORDER BY first_place LIMIT {len(settled) + 1}
        ) AND {judged.where} AND {judged.judge} = {judge} AND ({judged.value} = 1) = {said_yes}
            AND id NOT IN {bind(settled, "Array(String)")}
        ORDER BY {rollups.queue_position(bind(subject_key(queue.subject)))} LIMIT 1 {ALL_THREADS}
    """
    return next(iter(await db.column("next_draw", str, sql, **bind.bound)), None)
