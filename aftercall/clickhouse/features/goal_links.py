"""One measure's values among the calls that met a goal, and among those that did not."""

from aftercall.clickhouse.calls.measures import measure_sql
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import ALL_THREADS, Database
from aftercall.clickhouse.engine.literals import literal
from aftercall.clickhouse.figures.stored_rates import StoredRates
from aftercall.schema.calls.verdicts import GOAL_PREFIX
from aftercall.schema.measures import Measure
from aftercall.schema.selection import CallOutcome, Selection

MAX_GOALS = 50

Sums = tuple[int, float, float]
"""How many values, their sum, and the sum of their squares."""


async def by_goal(db: Database, measure: Measure, calls: Selection) -> list[tuple[str, Sums, Sums]]:
    """Each goal's name, and the sums where it was met and unmet. The goals with the most calls come first."""
    of_goals = f"startsWith(slice_key, '{GOAL_PREFIX}')"
    stored = await StoredRates.of(db, measure, calls, of_goals) if measure.outcome else StoredRates()
    stored_sums = "slice_key, slice_value = '1', [toFloat64(sum(judged)), sum(total), sum(total)]"
    sql = f"""
        SELECT substring(key, {len(GOAL_PREFIX) + 1}) AS goal_name,
            arrayResize(sumForEachIf(sums, is_met), 3) AS met, arrayResize(sumForEachIf(sums, NOT is_met), 3) AS unmet
        FROM (
            SELECT key, ifNull(answer = 1, 0) AS is_met, [toFloat64(count()), sum(value), sum(value * value)] AS sums
            FROM (
                SELECT toFloat64({measure_sql(measure).value}) AS value,
                    verdicts.measure AS keys, verdicts.value AS answers
                FROM sessions FINAL WHERE {where(calls.having(CallOutcome.JUDGED, measure))} AND {stored.rest}
            )
            ARRAY JOIN keys AS key, answers AS answer
            WHERE startsWith(key, '{GOAL_PREFIX}') AND key != {literal(measure.key)} AND answer IS NOT NULL GROUP BY ALL
            {stored.union(stored_sums, "GROUP BY ALL")}
        ) GROUP BY key HAVING sum(sums[1]) > 0 ORDER BY sum(sums[1]) DESC, key LIMIT {MAX_GOALS}
    """
    return await db.tuples("goal_links", tuple[str, Sums, Sums], sql + ALL_THREADS)
