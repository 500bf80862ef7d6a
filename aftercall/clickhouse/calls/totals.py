"""Counts of calls and of verdicts, for a batch of agents or monitors at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple, TypeVar

from aftercall.clickhouse.calls import days
from aftercall.clickhouse.calls.conditions import CallFilter, Params
from aftercall.clickhouse.calls.rollups import CALLS, SUMS, VERDICTS, Rollup
from aftercall.clickhouse.engine.database import Database
from aftercall.schema.monitors import Monitor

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
BY_GOAL = """
    SELECT agent_id, name AS goal, sum(day_met) AS met, sum(calls) - met AS unmet, argMax(wording, day) AS description,
        groupArray((day, calls, day_met, calls - day_met)) AS days
    FROM (
        SELECT agent_id, substring(measure, 6) AS name, day, sum(judged) AS calls, toInt64(sum(total)) AS day_met,
            argMax(question, last_call) AS wording
        FROM %s GROUP BY ALL
    ) GROUP BY agent_id, goal ORDER BY met / (met + unmet), goal LIMIT 200 BY agent_id
"""
GOAL_NAMES = """
    SELECT agent_id, goal FROM %s ARRAY JOIN goal_names AS goal GROUP BY ALL ORDER BY goal LIMIT 1000 BY agent_id
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Completion:
    agent_id: str = ""
    met: int = 0
    unmet: int = 0

    @property
    def rate(self) -> float | None:
        judged = self.met + self.unmet
        return self.met / judged if judged else None


class Day(NamedTuple):
    day: date
    calls: int
    met: int
    unmet: int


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
    days: tuple[Day, ...] = ()
    """Of one agent, in no order."""

    @property
    def ended(self) -> int:
        return self.pending + self.judged + self.failed + self.no_transcript + self.nothing_to_judge


@dataclass(frozen=True, slots=True, kw_only=True)
class GoalTotals(Completion):
    goal: str
    days: tuple[Day, ...] = ()
    description: str = ""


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
    bind = Params()
    source = (await days.of(db, calls)).source(CALLS, bind, *SUMS)
    (row,) = await db.select("totals", Totals, f"SELECT {TOTALS} FROM {source}", **bind.bound)
    return row


async def by_agent(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, Totals]:
    found = await _grouped(db, Totals, BY_AGENT, agent_ids, calls, CALLS, *SUMS)
    return {id: rows[0] for id, rows in found.items()}


async def activity(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, Activity]:
    columns = ("timed", "duration_ms", "input_tokens", "output_tokens")
    found = await _grouped(db, Activity, ACTIVITY, agent_ids, calls, CALLS, *columns)
    return {id: rows[0] for id, rows in found.items()}


async def by_goal(
    db: Database, agent_ids: Sequence[str], calls: CallFilter, only: str | None = None
) -> dict[str, list[GoalTotals]]:
    """Worst first."""
    columns = ("measure", "question", "judged", "total", "last_call")
    return await _grouped(db, GoalTotals, BY_GOAL, agent_ids, calls, VERDICTS, *columns, name=only)


async def goal_names(db: Database, agent_ids: Sequence[str], calls: CallFilter) -> dict[str, list[str]]:
    """Each declared goal, judged or not."""
    found = await _grouped(db, GoalTotals, GOAL_NAMES, agent_ids, calls, CALLS, "goal_names")
    return {id: [row.goal for row in rows] for id, rows in found.items()}


async def by_monitor(db: Database, monitors: Sequence[Monitor], calls: CallFilter) -> dict[Monitor, list[MonitorDay]]:
    """Day by day, each at its current revision."""
    bind, counted = Params(), await days.of(db, calls)
    ids = bind([monitor.key for monitor in monitors], "Array(String)")
    revisions = bind([monitor.question for monitor in monitors], "Array(String)")
    agents = bind([monitor.agent_ids for monitor in monitors], "Array(Array(String))")
    verdicts = counted.source(VERDICTS, bind, "measure", "question", "judged", "total", where=f"measure IN {ids}")
    sql = f"""
        SELECT place, day, sum(counted) AS calls, sum(judged) AS judged, sum(total) AS total FROM (
            SELECT agent_id, day, arrayJoin(arrayEnumerate({ids})) AS place, counted, 0 AS judged, 0 AS total
            FROM {counted.source(CALLS, bind, "counted")}
            UNION ALL
            SELECT agent_id, day, indexOf({ids}, measure) AS place, 0, judged, total FROM {verdicts}
            WHERE question = {revisions}[place]
        ) WHERE empty({agents}[place]) OR has({agents}[place], agent_id)
        GROUP BY place, day HAVING calls > 0 ORDER BY day
    """
    rows = await db.select("monitor_days", MonitorDay, sql, **bind.bound)
    return {monitor: [row for row in rows if row.place == place] for place, monitor in enumerate(monitors, 1)}


async def _grouped(
    db: Database,
    row: type[Row],
    sql: str,
    agent_ids: Sequence[str],
    calls: CallFilter,
    rollup: Rollup,
    *columns: str,
    name: str | None = None,
) -> dict[str, list[Row]]:
    bind = Params()
    counted = await days.of(db, replace(calls, agent_ids=tuple(agent_ids)))
    source = counted.source(
        rollup,
        bind,
        *columns,
        where="1"
        if rollup is CALLS
        else "startsWith(measure, 'goal:')"
        if name is None
        else f"measure = {bind('goal:' + name)}",
    )
    found: dict[str, list[Row]] = {}
    for totals in await db.select(row.__name__, row, sql % source, **bind.bound):
        found.setdefault(totals.agent_id, []).append(totals)
    return found
