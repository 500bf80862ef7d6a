"""Counts of calls and of their values, for a batch of agents or measures at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from aftercall.clickhouse.calls import days
from aftercall.clickhouse.calls.measures import its_rows, measure_sql
from aftercall.clickhouse.calls.rollups import CALLS, OUTCOMES, SUMS, VERDICTS, Rollup, holding
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import ALL_THREADS, Database
from aftercall.clickhouse.engine.params import Params
from aftercall.schema.calls.verdicts import GOAL_PREFIX
from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection
from aftercall.schema.totals import Activity, Totals, TranscriptGap, Trend

TOTALS = ", ".join(f"sum({name}) AS {name}" for name in SUMS)
# Without the last sum, a day whose calls are all open would be dropped.
BY_AGENT = f"""
    WITH sumMap([day], [pending + judged + failed + no_transcript + nothing_to_judge], [met], [unmet], [1]) AS by_day
    SELECT agent_id, {TOTALS}, arrayZip(by_day.1, by_day.2, by_day.3, by_day.4) AS days FROM %s GROUP BY agent_id
"""
ACTIVITY = """
    SELECT agent_id, sum(duration_ms) / nullIf(sum(timed), 0) AS mean_duration_ms,
        sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens
    FROM %s GROUP BY agent_id
"""
GOAL_NAMES = """
    SELECT agent_id, arraySlice(arraySort(groupUniqArrayArray(goal_names)), 1, 1000) AS names FROM %s GROUP BY agent_id
"""
TRANSCRIPT_GAPS = """
    SELECT agent_id, content_hint AS hint, count() AS calls FROM sessions FINAL
    WHERE status = 'NO_TRANSCRIPT' AND content_hint != '' AND %s
    GROUP BY ALL ORDER BY calls DESC, hint LIMIT 10 BY agent_id
"""
TRENDS = """
    SELECT %(by)s, sum(calls) AS judged, sum(day_total) AS total, argMax(wording, day) AS question,
        arraySort(groupArray((day, calls, day_total))) AS days
    FROM (
        SELECT %(by)s, day, sum(judged) AS calls, sum(total) AS day_total, argMax(question, last_call) AS wording
        FROM %(source)s GROUP BY ALL HAVING calls > 0
    ) GROUP BY %(by)s
"""
_TREND_COLUMNS = ("measure", "question", "judged", "total", "last_call")


@dataclass(frozen=True, slots=True)
class _GoalNames:
    agent_id: str
    names: list[str]


async def overall(db: Database, calls: Selection) -> Totals:
    bind = Params()
    source = (await days.of(db, calls)).source(CALLS, bind, *SUMS)
    (row,) = await db.select("totals", Totals, f"SELECT {TOTALS} FROM {source}", **bind.bound)
    return row


async def by_agent(db: Database, agent_ids: Sequence[str], calls: Selection) -> dict[str, Totals]:
    bind = Params()
    source = (await _of_agents(db, agent_ids, calls)).source(CALLS, bind, *SUMS)
    return {row.agent_id: row for row in await db.select("totals", Totals, BY_AGENT % source, **bind.bound)}


async def activity(db: Database, agent_ids: Sequence[str], calls: Selection) -> dict[str, Activity]:
    bind, columns = Params(), ("timed", "duration_ms", "input_tokens", "output_tokens")
    source = (await _of_agents(db, agent_ids, calls)).source(CALLS, bind, *columns)
    return {row.agent_id: row for row in await db.select("activity", Activity, ACTIVITY % source, **bind.bound)}


async def goal_names(db: Database, agent_ids: Sequence[str], calls: Selection) -> dict[str, list[str]]:
    """Each declared goal, judged or not."""
    bind = Params()
    source = (await _of_agents(db, agent_ids, calls)).source(CALLS, bind, "goal_names")
    return {row.agent_id: row.names for row in await db.select("goals", _GoalNames, GOAL_NAMES % source, **bind.bound)}


async def transcript_gaps(db: Database, agent_ids: Sequence[str], calls: Selection) -> dict[str, list[TranscriptGap]]:
    """For each agent, the commonest reasons why its calls lack words."""
    bind = Params()
    sql = TRANSCRIPT_GAPS % where(replace(calls, agent_ids=tuple(agent_ids)), bind)
    found = defaultdict(list)
    for row in await db.select("transcript_gaps", TranscriptGap, sql, **bind.bound):
        found[row.agent_id].append(row)
    return found


async def trends(db: Database, measures: Sequence[Measure], calls: Selection) -> dict[Measure, Trend]:
    """From the stored days where they hold the measure, and otherwise from the calls themselves."""
    found: dict[Measure, Trend] = {}
    for rollup in (VERDICTS, OUTCOMES, None):
        if alike := [measure for measure in measures if holding(measure) is rollup]:
            bind = Params()
            source = await _stored(db, rollup, alike, calls, bind) if rollup else _from_calls(alike, calls, bind)
            rows = await db.select("trends", Trend, TRENDS % {"by": "measure", "source": source}, **bind.bound)
            found |= {measure: row for measure in alike for row in rows if row.measure == measure.key}
    return found


async def _stored(db: Database, rollup: Rollup, measures: Sequence[Measure], calls: Selection, bind: Params) -> str:
    only = f"({' OR '.join(its_rows(measure, bind) for measure in measures)})"
    chosen = await days.of(db, calls.of_agents_in(measures), with_outcomes=rollup is OUTCOMES)
    return chosen.source(rollup, bind, *_TREND_COLUMNS, only=only)


def _from_calls(measures: Sequence[Measure], calls: Selection, bind: Params) -> str:
    parts = [measure_sql(measure, bind) for measure in measures]
    judged = ", ".join(part.judged for part in parts)
    values = ", ".join(part.values or f"[toFloat64({part.value})]" for part in parts)
    keys = bind([measure.key for measure in measures], "Array(String)")
    return f"""(
        SELECT measure, day, sum(length(value)) AS judged, sum(arraySum(value)) AS total,
            '' AS question, day AS last_call
        FROM (
            SELECT toDate(started_at) AS day, [{judged}] AS each_known, [{values}] AS each_value
            FROM sessions FINAL WHERE {where(calls, bind)}
        )
        ARRAY JOIN {keys} AS measure, each_known AS known, each_value AS value
        WHERE known GROUP BY measure, day {ALL_THREADS}
    )"""


async def goal_trends(
    db: Database, agent_ids: Sequence[str], calls: Selection, goal: Measure | None = None
) -> dict[str, list[Trend]]:
    """For each agent, the trend of that goal, or of each of its worst 200, worst first."""
    bind = Params()
    only = its_rows(goal, bind) if goal else f"startsWith(measure, '{GOAL_PREFIX}')"
    source = (await _of_agents(db, agent_ids, calls)).source(VERDICTS, bind, *_TREND_COLUMNS, only=only)
    sql = TRENDS % {"by": "agent_id, measure", "source": source}
    found = defaultdict(list)
    for row in await db.select(
        "trends", Trend, f"{sql} ORDER BY total / judged, measure LIMIT 200 BY agent_id", **bind.bound
    ):
        found[row.agent_id].append(row)
    return found


async def counted_by_day(
    db: Database, groups: Sequence[tuple[str, ...]], calls: Selection
) -> dict[tuple[str, ...], dict[date, int]]:
    """For each group of agents, its calls that count, judged or not. An empty group is every agent."""
    bind = Params()
    sums = (f"sumMapIf(map(day, counted), {where(Selection(agent_ids=ids or None), bind)})" for ids in groups)
    sql = f"SELECT [{', '.join(sums)}] FROM {(await days.of(db, calls)).source(CALLS, bind, 'counted')}"
    (found,) = await db.column("counted_by_day", list[dict[date, int]], sql, **bind.bound)
    return dict(zip(groups, found, strict=True))


async def _of_agents(db: Database, agent_ids: Sequence[str], calls: Selection) -> days.Days:
    return await days.of(db, replace(calls, agent_ids=tuple(agent_ids)))
