"""Counts and sums for the rows of an experiment."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from aftercall.clickhouse.calls.measures import MeasureSql, judge_id, measure_sql
from aftercall.clickhouse.calls.selection import has_version, where
from aftercall.clickhouse.engine.database import ALL_THREADS, Database
from aftercall.clickhouse.engine.literals import literal
from aftercall.clickhouse.figures import alike_calls
from aftercall.clickhouse.figures.alike_calls import ONE_CALL
from aftercall.schema.measures import Measure, State
from aftercall.schema.selection import Selection, VersionKey

# To skip a branch for some calls, the engine would copy their arrays, which costs more than the branch.
_EVERY_BRANCH = "short_circuit_function_evaluation = 'disable'"

_Row = dict[str, str]
"""What a call adds to one row of an experiment, as named expressions."""


@dataclass(frozen=True, slots=True)
class Count:
    """The calls of one UTC day that have the same arm, agent, judge and state on one measure."""

    row: int
    """Its place in the list that was asked for. One past the last is the call as a whole, at its worst verdict."""
    state: State
    in_arm_b: bool
    agent: str
    judge: str
    day: date
    calls: int
    total: float
    squares: float
    first_call: datetime
    last_call: datetime
    wording: int
    reworded_at: datetime


async def count(
    db: Database, measures: Sequence[Measure], calls: Selection, arm_b: Sequence[VersionKey]
) -> list[Count]:
    """One read serves all the goals and monitors, so their numbers agree with each other."""
    calls = replace(calls, counted=True)
    verdicts = [_row(place, measure) for place, measure in enumerate(measures) if measure.is_verdict]
    others = [_row(place, measure) for place, measure in enumerate(measures) if not measure.is_verdict]
    worst = f"greatest({', '.join([*(row['state'] for row in verdicts), f'{State.JUDGED}'])})"
    verdicts.append(_parts(len(measures), MeasureSql(state=worst, judged="", value="0", judge="0", digest=""), "0"))

    async def read(rows: list[_Row], source: str, aliases: str = "") -> list[Count]:
        return await db.select("experiment_counts", Count, _sums(rows, arm_b, source, aliases)) if rows else []

    each_call = f"sessions FINAL WHERE {where(calls)}"
    if not (alike := await alike_calls.source(db, calls)):
        return await read(verdicts + others, each_call, ONE_CALL)
    of_verdicts, of_others = await asyncio.gather(read(verdicts, alike), read(others, each_call, ONE_CALL))
    return of_verdicts + of_others


def _row(place: int, measure: Measure) -> _Row:
    sql = measure_sql(measure)
    square = sql.value if measure.is_rate else f"{sql.value} * {sql.value}"
    if measure.is_verdict and not measure.is_rate:
        square = f"if(calls = 1, {square}, squares[indexOf(verdicts.measure, {literal(measure.key)})])"
    return _parts(place, sql, square)


def _parts(place: int, sql: MeasureSql, square: str) -> _Row:
    judged = {"its_judge": sql.judge, "its_wording": sql.wording, "its_rewording": sql.reworded_at}
    return {"row": str(place), "state": sql.state, "value": sql.value, "square": square, **judged}


def _sums(rows: Sequence[_Row], arm_b: Sequence[VersionKey], source: str, aliases: str) -> str:
    arrays = (f"[{', '.join(row[part] for row in rows)}] AS each_{part}" for part in rows[0])
    return f"""
        SELECT row, state, in_arm_b, agent_id AS agent, {judge_id("its_judge")} AS judge, day, sum(calls) AS calls,
            sum(value) AS total, sum(square) AS squares, min(first_call) AS first_call, max(last_call) AS last_call,
            any(its_wording) AS wording, max(its_rewording) AS reworded_at
        FROM (
            {aliases} SELECT {has_version(arm_b)} AS in_arm_b, agent_id, day, calls, first_call, last_call,
                {", ".join(arrays)}
            FROM {source}
        )
        ARRAY JOIN {", ".join(f"each_{part} AS {part}" for part in rows[0])}
        WHERE state != {State.INELIGIBLE}
        GROUP BY row, state, in_arm_b, agent, its_judge, day ORDER BY day
        {ALL_THREADS}, {_EVERY_BRANCH}
    """
