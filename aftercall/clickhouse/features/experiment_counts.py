"""Counts and sums for the rows of an experiment. One scan serves them all, so their numbers agree with each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from aftercall.clickhouse.calls.measures import MeasureSql, judge_id, measure_sql
from aftercall.clickhouse.calls.selection import has_version, where
from aftercall.clickhouse.engine.database import ALL_THREADS, Database
from aftercall.schema.measures import Measure, State
from aftercall.schema.selection import Selection, VersionKey

_PARTS = ("state", "value", "judge", "wording", "reworded_at")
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
    judging = [f"state_{place}" for place, measure in enumerate(measures) if measure.is_verdict]
    worst = f"greatest({', '.join([*judging, f'{State.JUDGED}'])})"
    rows.append(MeasureSql(state=worst, judged="", value="0", judge="toUInt64(0)", digest=""))
    parts = (f"{getattr(row, part)} AS {part}_{place}" for place, row in enumerate(rows) for part in _PARTS)

    def each_row(expression: str) -> str:
        """With the row's place for each #."""
        return ", ".join(expression.replace("#", str(place)) for place in range(len(rows)))

    # Calls that are alike in every row are summed first, which leaves little to split into rows.
    sql = f"""
        SELECT row, state, in_arm_b, agent, {judge_id("its_judge")} AS judge, day, sum(alike) AS calls,
            sum(its_total) AS total, sum(its_squares) AS squares, min(first) AS first_call, max(last) AS last_call,
            any(its_wording) AS wording, max(its_rewording) AS reworded_at
        FROM (
            WITH {", ".join(parts)}
            SELECT {has_version(arm_b)} AS in_arm_b, agent_id AS agent, toDate(started_at) AS day, count() AS alike,
                min(started_at) AS first, max(started_at) AS last,
                [{each_row("state_#")}] AS states, [{each_row("judge_#")}] AS judges,
                [{each_row("sum(toFloat64(value_#))")}] AS totals,
                [{each_row("sum(toFloat64(value_#) * value_#)")}] AS sums_of_squares,
                [{each_row("any(wording_#)")}] AS wordings, [{each_row("max(reworded_at_#)")}] AS rewordings
            FROM sessions FINAL WHERE {where(replace(calls, counted=True))}
            GROUP BY in_arm_b, agent, day, {each_row("state_#, judge_#")}
        )
        ARRAY JOIN states AS state, judges AS its_judge, totals AS its_total, sums_of_squares AS its_squares,
            wordings AS its_wording, rewordings AS its_rewording, range({len(rows)}) AS row
        WHERE state != {State.INELIGIBLE}
        GROUP BY row, state, in_arm_b, agent, its_judge, day ORDER BY day
        {ALL_THREADS}, {_EVERY_BRANCH}
    """
    return await db.select("experiment_counts", Count, sql)
