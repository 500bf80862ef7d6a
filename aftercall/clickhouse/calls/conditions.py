"""Counts of the calls on which a goal's or a monitor's condition did not hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from aftercall.clickhouse.calls import days
from aftercall.clickhouse.calls.measures import its_rows
from aftercall.clickhouse.calls.rollups import NOT_APPLICABLE
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.params import Params
from aftercall.schema.calls.verdicts import GOAL_PREFIX
from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection


@dataclass(frozen=True, slots=True)
class _ByGoal:
    agent_id: str
    counts: dict[str, int]


async def not_applicable(db: Database, measures: Sequence[Measure], calls: Selection) -> dict[Measure, int]:
    bind = Params()
    sums = ", ".join(f"sumIf(calls, {its_rows(measure, bind)})" for measure in measures)
    source = (await days.of(db, calls.of_agents_in(measures))).source(
        NOT_APPLICABLE, bind, "measure", "question", "calls"
    )
    (counts,) = await db.column("not_applicable", list[int], f"SELECT [{sums}] FROM {source}", **bind.bound)
    return dict(zip(measures, counts, strict=True))


async def goals_not_applicable(db: Database, agent_ids: Sequence[str], calls: Selection) -> dict[str, dict[str, int]]:
    """By agent, then by the goal's name."""
    bind, chosen = Params(), await days.of(db, replace(calls, agent_ids=tuple(agent_ids)))
    source = chosen.source(NOT_APPLICABLE, bind, "measure", "calls", only=f"startsWith(measure, '{GOAL_PREFIX}')")
    name = f"substring(CAST(measure AS String), {len(GOAL_PREFIX) + 1})"
    sql = f"SELECT agent_id, sumMap(map({name}, calls)) AS counts FROM {source} GROUP BY agent_id"
    return {row.agent_id: row.counts for row in await db.select("goals_not_applicable", _ByGoal, sql, **bind.bound)}
