"""Counts and sums for the rows of an experiment. One scan serves them all, so their numbers agree with each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from aftercall.clickhouse.calls.measures import MeasureSql, judge_id, measure_sql
from aftercall.clickhouse.calls.selection import has_version, where
from aftercall.clickhouse.engine.database import ALL_THREADS, Database
from aftercall.schema.measures import Measure, State
from aftercall.schema.selection import Selection, VersionKey

# To skip a branch for some calls, the engine would copy their arrays, which costs more than the branch.
_EVERY_BRANCH = "short_circuit_function_evaluation = 'disable'"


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
    rows = [measure_sql(measure) for measure in measures]
    judging = [row.state for row, measure in zip(rows, measures, strict=True) if measure.is_verdict]
    worst = f"greatest({', '.join([*judging, f'{State.JUDGED}'])})"
    rows.append(MeasureSql(state=worst, judged="", value="0", judge="toUInt64(0)", digest=""))

    def of_each_row(part: str) -> str:
        return f"[{', '.join(getattr(row, part) for row in rows)}]"

    sql = f"""
        SELECT row, state, in_arm_b, agent, {judge_id("its_judge")} AS judge, day, count() AS calls,
            sum(value) AS total, sum(value * value) AS squares,
            min(started_at) AS first_call, max(started_at) AS last_call,
            any(its_wording) AS wording, max(its_rewording) AS reworded_at
        FROM (
            SELECT {has_version(arm_b)} AS in_arm_b, agent_id AS agent, started_at, toDate(started_at) AS day,
                {of_each_row("state")} AS states, {of_each_row("value")} AS scores, {of_each_row("judge")} AS judges,
                {of_each_row("wording")} AS wordings, {of_each_row("reworded_at")} AS rewordings
            FROM sessions FINAL WHERE {where(replace(calls, counted=True))}
        )
        ARRAY JOIN states AS state, scores AS value, judges AS its_judge, wordings AS its_wording,
            rewordings AS its_rewording, range({len(rows)}) AS row
        WHERE state != {State.INELIGIBLE}
        GROUP BY row, state, in_arm_b, agent, its_judge, day ORDER BY day
        {ALL_THREADS}, {_EVERY_BRANCH}
    """
    return await db.select("experiment_counts", Count, sql)
