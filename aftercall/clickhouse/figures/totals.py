"""Counts of calls and of their values, for a batch of agents or measures at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from aftercall.clickhouse.calls.measures import its_rows, measure_sql
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import ALL_THREADS, Database
from aftercall.clickhouse.engine.literals import strings
from aftercall.clickhouse.figures import alike_calls, days
from aftercall.clickhouse.figures.rollups import CALLS, NOT_APPLICABLE, OUTCOMES, SUMS, VERDICTS, Rollup, holding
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
_OF_GOALS = f"startsWith(measure, '{GOAL_PREFIX}')"
_TREND_COLUMNS = ("measure", "question", "judged", "total", "last_call")


async def overall(db: Database, calls: Selection) -> Totals:
    source = (await days.of(db, calls)).source(CALLS, *SUMS)
    (row,) = await db.select("totals", Totals, f"SELECT {TOTALS} FROM {source}")
    return row


async def by_agent(db: Database, agent_ids: Sequence[str], calls: Selection) -> dict[str, Totals]:
    source = (await _of_agents(db, agent_ids, calls)).source(CALLS, *SUMS)
    return {row.agent_id: row for row in await db.select("totals", Totals, BY_AGENT % source)}


async def activity(db: Database, agent_ids: Sequence[str], calls: Selection) -> dict[str, Activity]:
    columns = ("timed", "duration_ms", "input_tokens", "output_tokens")
    source = (await _of_agents(db, agent_ids, calls)).source(CALLS, *columns)
    return {row.agent_id: row for row in await db.select("activity", Activity, ACTIVITY % source)}


async def goal_names(db: Database, agent_ids: Sequence[str], calls: Selection) -> dict[str, list[str]]:
    """Each declared goal, judged or not."""
    source = (await _of_agents(db, agent_ids, calls)).source(CALLS, "goal_names")
    return dict(await db.tuples("goals", tuple[str, list[str]], GOAL_NAMES % source))


async def transcript_gaps(db: Database, agent_ids: Sequence[str], calls: Selection) -> dict[str, list[TranscriptGap]]:
    """For each agent, the commonest reasons why its calls lack words."""
    sql = TRANSCRIPT_GAPS % where(replace(calls, agent_ids=tuple(agent_ids)))
    found = defaultdict(list)
    for row in await db.select("transcript_gaps", TranscriptGap, sql):
        found[row.agent_id].append(row)
    return found


async def trends(db: Database, measures: Sequence[Measure], calls: Selection) -> dict[Measure, Trend]:
    """From the stored days where they hold the measure, and otherwise from the calls themselves."""
    found: dict[Measure, Trend] = {}
    for rollup in (VERDICTS, OUTCOMES, None):
        if alike := [measure for measure in measures if holding(measure) is rollup]:
            source = await _stored(db, rollup, alike, calls) if rollup else _from_calls(alike, calls)
            rows = await db.select("trends", Trend, TRENDS % {"by": "measure", "source": source})
            found |= {measure: row for measure in alike for row in rows if row.measure == measure.key}
    return found


async def _stored(db: Database, rollup: Rollup, measures: Sequence[Measure], calls: Selection) -> str:
    only = f"({' OR '.join(its_rows(measure) for measure in measures)})"
    if rollup is VERDICTS and (alike := await alike_calls.source(db, calls)):
        return f"""(
            SELECT day, measure, question, calls AS judged, assumeNotNull(value) AS total, last_call FROM {alike}
            ARRAY JOIN verdicts.measure AS measure, verdicts.question AS question, verdicts.value AS value
            WHERE value IS NOT NULL AND {only}
        )"""
    chosen = await days.of(db, calls.of_agents_in(measures), with_outcomes=rollup is OUTCOMES)
    return chosen.source(rollup, *_TREND_COLUMNS, only=only)


def _from_calls(measures: Sequence[Measure], calls: Selection) -> str:
    parts = [measure_sql(measure) for measure in measures]
    judged = ", ".join(part.judged for part in parts)
    values = ", ".join(part.all_values for part in parts)
    keys = strings([measure.key for measure in measures])
    return f"""(
        SELECT measure, day, sum(length(value)) AS judged, sum(arraySum(value)) AS total,
            '' AS question, day AS last_call
        FROM (
            SELECT toDate(started_at) AS day, [{judged}] AS each_known, [{values}] AS each_value
            FROM sessions FINAL WHERE {where(calls)}
        )
        ARRAY JOIN {keys} AS measure, each_known AS known, each_value AS value
        WHERE known GROUP BY measure, day {ALL_THREADS}
    )"""


async def goal_trends(
    db: Database, agent_ids: Sequence[str], calls: Selection, goal: Measure | None = None
) -> dict[str, list[Trend]]:
    """For each agent, the trend of that goal, or of each of its worst 200, worst first."""
    only = its_rows(goal) if goal else _OF_GOALS
    source = (await _of_agents(db, agent_ids, calls)).source(VERDICTS, *_TREND_COLUMNS, only=only)
    sql = TRENDS % {"by": "agent_id, measure", "source": source}
    found = defaultdict(list)
    for row in await db.select("trends", Trend, f"{sql} ORDER BY total / judged, measure LIMIT 200 BY agent_id"):
        found[row.agent_id].append(row)
    return found


async def not_applicable(db: Database, measures: Sequence[Measure], calls: Selection) -> dict[Measure, int]:
    """The calls on which each measure's condition did not hold."""
    sums = ", ".join(f"sumIf(calls, {its_rows(measure)})" for measure in measures)
    source = (await days.of(db, calls.of_agents_in(measures))).source(NOT_APPLICABLE, "measure", "question", "calls")
    (counts,) = await db.column("not_applicable", list[int], f"SELECT [{sums}] FROM {source}")
    return dict(zip(measures, counts, strict=True))


async def goals_not_applicable(db: Database, agent_ids: Sequence[str], calls: Selection) -> dict[str, dict[str, int]]:
    """The same by agent, then by the goal's name."""
    source = (await _of_agents(db, agent_ids, calls)).source(NOT_APPLICABLE, "measure", "calls", only=_OF_GOALS)
    name = f"substring(CAST(measure AS String), {len(GOAL_PREFIX) + 1})"
    sql = f"SELECT agent_id, sumMap(map({name}, calls)) AS counts FROM {source} GROUP BY agent_id"
    return dict(await db.tuples("goals_not_applicable", tuple[str, dict[str, int]], sql))


async def counted_by_day(
    db: Database, groups: Sequence[tuple[str, ...]], calls: Selection
) -> dict[tuple[str, ...], dict[date, int]]:
    """For each group of agents, its calls that count, judged or not. An empty group is every agent."""
    sums = (f"sumMapIf(map(day, counted), {where(Selection(agent_ids=ids or None))})" for ids in groups)
    sql = f"SELECT [{', '.join(sums)}] FROM {(await days.of(db, calls)).source(CALLS, 'counted')}"
    (found,) = await db.column("counted_by_day", list[dict[date, int]], sql)
    return dict(zip(groups, found, strict=True))


async def _of_agents(db: Database, agent_ids: Sequence[str], calls: Selection) -> days.Days:
    return await days.of(db, replace(calls, agent_ids=tuple(agent_ids)))
