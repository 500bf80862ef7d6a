"""The calls that were drawn for review, and those that are next in line."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.calls.measures import judge_id, measure_sql
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.calls.sessions import Key
from aftercall.clickhouse.engine.database import ALL_THREADS, Database
from aftercall.clickhouse.engine.literals import TIME, literal, strings
from aftercall.clickhouse.figures import days, rollups
from aftercall.schema.features.reviews import DrawStage, Judge
from aftercall.schema.measures import Measure
from aftercall.schema.selection import CallOutcome, Selection

MAX_JUDGES = 20

# The latest open draw comes first, as when its review was just taken back.
DRAWS = f"""
    SELECT session_id, groupUniqArray(stage) AS stages, any(agent_id) AS agent_id, any(started_at) AS started_at
    FROM review_draws FINAL
    WHERE subject = {{key:String}} AND judge = {{judge:String}} AND pool IN {{pools:Array(String)}}
    GROUP BY session_id ORDER BY maxIf(updated_at, stage = {DrawStage.OPEN}) DESC
"""
# The table keeps the row with the latest time, so the new one must be later even if the clock has gone back.
RECORD = f"""
    INSERT INTO review_draws (session_id, agent_id, started_at, subject, judge, pool, stage, updated_at)
    SELECT {{id:String}}, {{agent_id:String}}, {{started_at:{TIME}}},
        {{key:String}}, {{judge:String}}, {{pool:String}}, {DrawStage.OPEN},
        greatest(now64(6), addMicroseconds(max(updated_at), 1))
    FROM review_draws WHERE session_id = {{id:String}} AND subject = {{key:String}}
"""
_OF_A_JUDGE = ("judge_model", "judge_prompt", "question")


@dataclass(frozen=True, slots=True)
class Queue:
    measure: Measure
    calls: Selection
    judge: Judge
    pools: tuple[str, ...]
    """Its own pool, then each wider one. A draw from a narrower pool is no fair sample of them."""


@dataclass(frozen=True, slots=True)
class Draws:
    """Of one call, in any of the queue's pools."""

    session_id: str
    stages: set[DrawStage]
    agent_id: str
    started_at: datetime
    """With `agent_id`, where the call was when it was drawn. That saves looking it up, unless it has moved."""


@dataclass(frozen=True, slots=True)
class Answer:
    """What the queue's judge said of one call."""

    id: str
    said_yes: bool
    digest: int
    in_queue: bool


async def judges(db: Database, measure: Measure, calls: Selection) -> list[Judge]:
    """The one that gave the latest verdict comes first."""
    verdicts = (await days.of(db, calls)).verdicts(measure, *_OF_A_JUDGE, "judged", "total", "last_judged")
    sql = f"""
        SELECT {judge_id()} AS id, judge_model AS model, question,
            sum(judged) AS judged_count, toInt64(sum(total)) AS yes_count,
            min(day) AS first_day, max(last_judged) AS last_judged_at
        FROM {verdicts} GROUP BY ALL ORDER BY max(last_judged) DESC, id LIMIT {MAX_JUDGES}
    """
    return await db.select("judges", Judge, sql)


async def first_verdicts(db: Database, measure: Measure, calls: Selection, known: list[Judge]) -> dict[str, datetime]:
    """When each of these judges began. Only the calls of their first days are read."""
    sql = f"""
        SELECT {judge_id(measure_sql(measure).judge)} AS id,
            min(verdicts.judged_at[indexOf(verdicts.measure, {literal(measure.key)})]) AS at
        FROM sessions FINAL WHERE {where(calls.having(CallOutcome.JUDGED, measure))}
            AND toDate(started_at) IN {literal([str(judge.first_day) for judge in known], "Array(Date)")}
        GROUP BY ALL
    """
    return dict(await db.tuples("first_verdicts", tuple[str, datetime], sql + ALL_THREADS))


async def draws(db: Database, queue: Queue) -> list[Draws]:
    return await db.select("draws", Draws, DRAWS, key=queue.measure.key, judge=queue.judge.id, pools=queue.pools)


async def answers(db: Database, queue: Queue, drawn: Collection[Draws]) -> dict[str, Answer]:
    """A call that has left the queue, as by being judged again, is left out."""
    measure = measure_sql(queue.measure)
    columns = f"id, {measure.value} = 1 AS said_yes, {measure.digest} AS digest, {_in(queue)} AS in_queue"

    async def at(keys: Collection[Key]) -> list[Answer]:
        sql = sessions.newest_rows(columns, sessions.ROWS_OF)
        return await db.scan("drawn_calls", Answer, sql, **sessions.values_of(keys))

    found = await at([Key(one.agent_id, one.started_at, one.session_id) for one in drawn])
    if moved := {one.session_id for one in drawn} - {answer.id for answer in found}:
        found += await at(await sessions.keys_of(db, sorted(moved)))
    return {answer.id: answer for answer in found if answer.in_queue}


async def next_in_line(db: Database, queue: Queue, said_yes: bool, settled: list[str]) -> Key | None:
    """Calls are drawn in the order of a hash.

    The labels then stay an even sample as calls arrive, and a call that someone has reviewed by choice is drawn like
    any other: to pass over it would hide the judge's known mistakes.
    """
    verdicts = (await days.of(db, queue.calls)).verdicts(queue.measure, *_OF_A_JUDGE, "said_yes", "first_place")
    # Each day stores the place of its first call in line. Each settled call can use up at most one day.
    sql = f"""
        SELECT agent_id, started_at, id FROM sessions FINAL
        WHERE (agent_id, toDate(started_at)) IN (
            SELECT agent_id, day FROM {verdicts}
            WHERE said_yes = {said_yes} AND {judge_id()} = {literal(queue.judge.id)}
            ORDER BY first_place LIMIT {len(settled) + 1}
        ) AND {_in(queue)} AND ({measure_sql(queue.measure).value} = 1) = {said_yes}
            AND id NOT IN {strings(settled)}
        ORDER BY {rollups.queue_position(literal(queue.measure.key))} LIMIT 1 {ALL_THREADS}
    """
    return await db.first("next_draw", Key, sql)


async def record_draw(db: Database, queue: Queue, call: Key) -> None:
    place = {"key": queue.measure.key, "judge": queue.judge.id, "pool": queue.pools[0]}
    await db.execute("record_draw", RECORD, **asdict(call), **place)


def _in(queue: Queue) -> str:
    judged = where(queue.calls.having(CallOutcome.JUDGED, queue.measure))
    return f"{judged} AND {judge_id(measure_sql(queue.measure).judge)} = {literal(queue.judge.id)}"
