"""Drawing calls for review, and counting the labels that were drawn."""

import random
from dataclasses import dataclass

from aftercall.clickhouse.conditions import CallFilter, Values
from aftercall.clickhouse.database import Database
from aftercall.clickhouse.late_rows import drop_erased
from aftercall.clickhouse.subjects import JudgedCalls
from aftercall.schema.reviews import Draw, DrawStage
from aftercall.schema.subjects import Subject, subject_key

MAX_JUDGES = 20
_TILT = 0.8


@dataclass(frozen=True, slots=True)
class Judge:
    """One model on one wording."""

    id: str
    model: str
    question: str
    calls: int


@dataclass(frozen=True, slots=True)
class Queue:
    subject: Subject
    calls: CallFilter
    judge: str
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
    remaining: int = 0
    next_call: str = ""
    urgency: int = 0
    """Of the next call: 1 if it is drawn already, and 2 if that was last, as when its review was just taken back."""


async def judges(db: Database, subject: Subject, calls: CallFilter) -> list[Judge]:
    """The one that gave the latest verdict comes first."""
    bind = Values()
    judged = JudgedCalls.of(subject, calls, bind)
    sql = f"""
        SELECT judge AS id, model, question, count() AS calls FROM (
            SELECT {judged.judge} AS judge, {judged.model} AS model, {judged.question} AS question,
                {judged.judged_at} AS judged_at
            FROM sessions FINAL WHERE {judged.where}
        ) GROUP BY judge, model, question ORDER BY max(judged_at) DESC, judge LIMIT {MAX_JUDGES}
    """
    return await db.select("judges", Judge, sql, **bind.bound)


async def strata(db: Database, queue: Queue) -> tuple[Stratum, Stratum]:
    """Where the judge said yes, and where it said no.

    Calls are drawn in the order of a hash. The labels then stay an even sample as calls arrive, and a call that someone
    has reviewed by choice is drawn like any other: to pass over it would hide the judge's known mistakes.
    """
    bind = Values()
    judged = JudgedCalls.of(queue.subject, queue.calls, bind)
    subject, judge = bind(subject_key(queue.subject)), bind(queue.judge)

    def drawn(stage: DrawStage, cut: str = "") -> str:
        return f"""id IN (
            SELECT session_id FROM review_draws FINAL
            WHERE subject = {subject} AND judge = {judge} AND pool IN {bind(queue.pools, "Array(String)")}
                AND stage = {stage} {cut}
        )"""

    def answered(value: str) -> str:
        return f"""(id, {judged.question}, toUInt32(length(turns.role))) IN (
            SELECT session_id, question, turn_count FROM reviews FINAL WHERE subject = {subject} AND value IN ({value})
        )"""

    sql = f"""
        SELECT said_yes, count() AS judged, countIf(is_labelled AND is_answered) AS reviewed,
            countIf(is_labelled AND is_yes) AS yes, countIf(is_skipped AND NOT is_labelled) AS skipped,
            countIf(is_left) AS remaining, argMinIf(id, (-openness, place), is_left) AS next_call,
            maxIf(openness, is_left) AS urgency
        FROM (
            SELECT id, {judged.value} = 1 AS said_yes, cityHash64({subject}, id) AS place,
                ({drawn(DrawStage.OPEN)}) + ({drawn(DrawStage.OPEN, "ORDER BY updated_at DESC LIMIT 1")}) AS openness,
                {drawn(DrawStage.SKIPPED)} AS is_skipped,
                {drawn(DrawStage.LABELLED)} AS is_labelled, {answered("0, 1")} AS is_answered,
                {answered("1")} AS is_yes, NOT is_skipped AND NOT (is_labelled AND is_answered) AS is_left
            FROM sessions FINAL WHERE {judged.where} AND {judged.judge} = {judge}
        ) GROUP BY said_yes
    """
    found = {stratum.said_yes: stratum for stratum in await db.select("review_strata", Stratum, sql, **bind.bound)}
    return found.get(True, Stratum(True)), found.get(False, Stratum(False))


async def draw(db: Database, queue: Queue) -> str | None:
    """The call to review next. It stays the same until it is answered or skipped, so asking again chooses nothing."""
    left = [stratum for stratum in await strata(db, queue) if stratum.remaining]
    if not left:
        return None
    # Taking the two in turn would tell the reviewer what the judge said. Each label of lead only tilts the coin.
    fewest = min(stratum.reviewed for stratum in left)
    (tossed,) = random.choices(left, [_TILT ** (stratum.reviewed - fewest) for stratum in left])
    stratum = max(left, key=lambda stratum: (stratum.urgency, stratum is tossed))
    if not stratum.urgency:
        subject, pool = subject_key(queue.subject), queue.pools[0]
        await db.insert(
            "review_draws", [Draw(session_id=stratum.next_call, subject=subject, judge=queue.judge, pool=pool)]
        )
        await drop_erased(db, "review_draws", [stratum.next_call])
    return stratum.next_call
