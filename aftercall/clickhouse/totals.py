"""Counts of calls and of goal verdicts, for a batch of agents at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TypeVar

from aftercall.clickhouse import days
from aftercall.clickhouse.conditions import CallFilter, Values
from aftercall.clickhouse.database import Database
from aftercall.schema.monitors import Monitor

TOTALS = ", ".join(f"sum({name}) AS {name}" for name in days.SUMS)
ENDED = ("pending", "judged", "failed", "no_transcript", "nothing_to_judge")
EACH_GOAL = "ARRAY JOIN by_goal.1 AS goal, by_goal.2 AS goal_met, by_goal.3 AS goal_unmet"
GOAL_COUNTS = "sum(goal_met) AS met, sum(goal_unmet) AS unmet"


@dataclass(frozen=True, slots=True, kw_only=True)
class Completion:
    agent_id: str = ""
    met: int = 0
    unmet: int = 0

    @property
    def rate(self) -> float | None:
        judged = self.met + self.unmet
        return self.met / judged if judged else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Totals(Completion):
    open: int = 0
    pending: int = 0
    judged: int = 0
    failed: int = 0
    no_transcript: int = 0
    nothing_to_judge: int = 0
    with_verdicts: int = 0
    goals_pending: int = 0
    goals_failed: int = 0
    goals_without_transcript: int = 0

    @property
    def ended(self) -> int:
        return self.pending + self.judged + self.failed + self.no_transcript + self.nothing_to_judge


@dataclass(frozen=True, slots=True, kw_only=True)
class DayTotals(Completion):
    day: date
    calls: int
    goal: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class GoalTotals(Completion):
    goal: str


@dataclass(frozen=True, slots=True, kw_only=True)
class GoalWording(Completion):
    goal: str
    description: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Activity(Completion):
    mean_duration_ms: float | None
    input_tokens: int | None
    output_tokens: int | None


@dataclass(frozen=True, slots=True)
class MonitorDay:
    place: int
    day: date
    calls: int
    """All ended calls of its agents, judged or not."""
    judged: int
    total: float


Row = TypeVar("Row", bound=Completion)


async def overall(db: Database, calls: CallFilter) -> Totals:
    bind = Values()
    source = await days.source(db, calls, bind, *days.SUMS)
    (row,) = await db.select("totals", Totals, f"SELECT {TOTALS} FROM {source}", **bind.bound)
    return row


async def by_agent(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, Totals]:
    found = await _grouped(db, Totals, agent_ids, calls, TOTALS, summing=[*days.SUMS])
    return {id: rows[0] if rows else Totals() for id, rows in found.items()}


async def activity(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, Activity | None]:
    columns = """
        avgOrNullIf(dateDiff('millisecond', started_at, ended_at), ended AND ended_at > started_at) AS mean_duration_ms,
        sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens
    """
    found = await _grouped(db, Activity, agent_ids, calls, columns)
    return {id: rows[0] if rows else None for id, rows in found.items()}


async def by_day(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, list[DayTotals]]:
    columns = f"day, sum({' + '.join(ENDED)}) AS calls, sum(met) AS met, sum(unmet) AS unmet"
    summing = [*ENDED, "met", "unmet"]
    return await _grouped(db, DayTotals, agent_ids, calls, columns, summing=summing, by=", day", order="day")


async def by_goal(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, list[GoalTotals]]:
    """Worst first."""
    columns, order = f"goal, {GOAL_COUNTS}", "met / (met + unmet), goal LIMIT 200 BY agent_id"
    return await _grouped(db, GoalTotals, agent_ids, calls, columns, ["by_goal"], EACH_GOAL, ", goal", order)


async def by_goal_and_day(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, list[DayTotals]]:
    columns = f"goal, day, {GOAL_COUNTS}, met + unmet AS calls"
    return await _grouped(db, DayTotals, agent_ids, calls, columns, ["by_goal"], EACH_GOAL, ", goal, day", "day")


async def goal_names(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, list[str]]:
    """Each declared goal, judged or not."""
    each, order = "ARRAY JOIN goal_names AS goal", "goal LIMIT 1000 BY agent_id"
    found = await _grouped(db, GoalTotals, agent_ids, calls, "goal", ["goal_names"], each, ", goal", order)
    return {id: [row.goal for row in rows] for id, rows in found.items()}


async def wordings(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, list[GoalWording]]:
    """Each declared goal with its latest description, judged or not."""
    each, order = "ARRAY JOIN goals.name AS goal, goals.description AS wording", "goal LIMIT 1000 BY agent_id"
    columns = "goal, argMax(wording, started_at) AS description"
    return await _grouped(db, GoalWording, agent_ids, calls, columns, each=each, by=", goal", order=order)


async def by_monitor(db: Database, monitors: Sequence[Monitor], calls: CallFilter) -> dict[Monitor, list[MonitorDay]]:
    """Day by day, each at its current revision."""
    bind = Values()
    keys = ", ".join(days.monitor_key(monitor.id, monitor.revision, bind) for monitor in monitors)
    agents = bind([monitor.agent_ids for monitor in monitors], "Array(Array(String))")
    sql = f"""
        WITH indexOf(by_monitor.1, key) AS found
        SELECT place, day, sum(counted) AS calls, sum(by_monitor.2[found]) AS judged, sum(by_monitor.3[found]) AS total
        FROM {await days.source(db, calls, bind, "counted", "by_monitor")}
        ARRAY JOIN [{keys}] AS key, {agents} AS its_agents, range({len(monitors)}) AS place
        WHERE empty(its_agents) OR has(its_agents, agent_id) GROUP BY place, day HAVING calls > 0 ORDER BY day
    """
    rows = await db.select("monitor_days", MonitorDay, sql, **bind.bound)
    return {monitor: [row for row in rows if row.place == place] for place, monitor in enumerate(monitors)}


async def _grouped(
    db: Database,
    row: type[Row],
    agent_ids: Sequence[str],
    calls: CallFilter,
    columns: str,
    summing: Sequence[str] = (),
    each: str = "",
    by: str = "",
    order: str = "agent_id",
) -> dict[str, list[Row]]:
    """Reads the days' columns that it is `summing`, or else the calls themselves."""
    bind, calls = Values(), replace(calls, agent_ids=tuple(agent_ids))
    if summing:
        source = f"{await days.source(db, calls, bind, *summing)} {each}"
    else:
        source = f"sessions FINAL {each} WHERE {calls.sql(bind)}"
    sql = f"SELECT agent_id, {columns} FROM {source} GROUP BY agent_id{by} ORDER BY {order}"
    found: dict[str, list[Row]] = {id: [] for id in agent_ids}
    for totals in await db.select(row.__name__, row, sql, **bind.bound):
        found[totals.agent_id].append(totals)
    return found
